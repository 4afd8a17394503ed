//! The service's two folders, and the lock that says who has the devices.

use std::{
    fs::{self, File, TryLockError},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};

pub struct Folders<'a> {
    /// Kept through a power cut.
    pub state: &'a Path,
    /// Emptied at boot.
    pub runtime: &'a Path,
}

/// The file itself may have been edited since the service read it.
pub fn config_in_use(runtime: &Path) -> PathBuf {
    runtime.join("layerguard.toml")
}

/// The devices are its holder's until it is dropped.
pub struct Lock {
    _folder: Option<File>,
}

/// `None` if another has it. A second service would take the first for crashed, and write over its latch.
pub fn lock(runtime: &Path) -> Result<Option<Lock>> {
    let folder = fs::create_dir_all(runtime).and_then(|()| File::open(runtime));
    let folder = folder.with_context(|| format!("cannot open {}", runtime.display()))?;
    match folder.try_lock() {
        Err(TryLockError::WouldBlock) => Ok(None),
        locked => Ok(locked.map(|()| Some(Lock { _folder: Some(folder) }))?),
    }
}

/// For a user who may not make the folder. While it is not there, no service has run since boot.
pub fn lock_if_allowed(runtime: &Path) -> Result<Option<Lock>> {
    match lock(runtime) {
        Err(_) if !runtime.try_exists()? => Ok(Some(Lock { _folder: None })),
        lock => lock,
    }
}
