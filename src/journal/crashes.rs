//! Counts the service's crashes since boot (rule 19). A start that finds the last run unfinished is one.

use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

const SPAN: Duration = Duration::from_secs(600);
const TOO_MANY: usize = 3;

#[derive(Default, Serialize, Deserialize)]
pub struct Crashes {
    #[serde(skip)]
    path: PathBuf,
    unfinished: bool,
    times: Vec<Duration>,
}

impl Crashes {
    /// `folder` must be emptied at boot, as `/run` is.
    pub fn start(folder: &Path, now: Duration) -> Result<Self> {
        let path = folder.join("crashes.json");
        let Self { unfinished, mut times, .. } =
            fs::read(&path).ok().and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default();
        times.extend(unfinished.then_some(now));
        times.retain(|&time| now.abs_diff(time) < SPAN);
        let crashes = Self { path, unfinished: true, times };
        crashes.write().map(|()| crashes)
    }

    pub fn are_too_many(&self) -> bool {
        self.times.len() >= TOO_MANY
    }

    pub fn finish(self) -> Result<()> {
        Self { unfinished: false, times: Vec::new(), ..self }.write()
    }

    fn write(&self) -> Result<()> {
        fs::write(&self.path, serde_json::to_vec(self)?)
            .with_context(|| format!("cannot write {}", self.path.display()))
    }
}
