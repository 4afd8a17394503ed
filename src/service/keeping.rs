//! The two threads that write to disk. Each writes only the newest of what it is given, and tries until it has.

use std::{
    path::PathBuf,
    sync::Arc,
    thread::{self, Thread},
};

use anyhow::{Context, Result};
use arc_swap::ArcSwapOption;

use super::{
    Bulletin,
    crew::{Crew, IDLE},
};
use crate::{
    guard::{Device, Trouble},
    journal::Saved,
};

pub struct Keeper {
    newest: Arc<ArcSwapOption<Saved>>,
    thread: Thread,
}

impl Keeper {
    pub fn start(crew: &mut Crew, path: PathBuf) -> Result<Self> {
        let newest = Arc::new(ArcSwapOption::<Saved>::empty());
        let given = newest.clone();
        let (_, thread) = crew.hire(Device::Memory, false, move |pulse| {
            let mut unwritten = None;
            pulse.tend(
                || Ok(()),
                |()| {
                    thread::park_timeout(IDLE);
                    unwritten = given.swap(None).or(unwritten.take());
                    if let Some(saved) = &unwritten {
                        saved
                            .write(&path)
                            .with_context(|| path.display().to_string())
                            .context(Trouble::Unwritable)?;
                    }
                    unwritten = None;
                    Ok(None)
                },
            );
        })?;
        Ok(Self { newest, thread })
    }

    pub fn keep(&self, saved: Saved) {
        self.newest.store(Some(Arc::new(saved)));
        self.thread.unpark();
    }
}

/// The latch has a writer of its own, so that it never waits behind the memory (rule 13).
pub fn start_latch_writer(crew: &mut Crew, bulletin: &Bulletin, path: PathBuf) -> Result<Thread> {
    let bulletin = bulletin.clone();
    let (_, thread) = crew.hire(Device::Latch, false, move |pulse| {
        pulse.tend(
            || Ok(None),
            |written| {
                let latch = bulletin.load().latch.clone();
                if written.as_ref() != Some(&latch) {
                    latch
                        .write(&path)
                        .with_context(|| path.display().to_string())
                        .context(Trouble::Unwritable)?;
                    *written = Some(latch);
                }
                thread::park_timeout(IDLE);
                Ok(None)
            },
        );
    })?;
    Ok(thread)
}
