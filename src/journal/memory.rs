//! The evidence so far, as gzipped JSON. A new file takes the old one's place only once it is whole.

use std::{fs, io::ErrorKind, path::Path};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::{
    guard::Outcome,
    monitor::Memory,
    stored::{self, Versioned},
};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Saved {
    pub memory: Memory,
    pub outcome: Outcome,
}

impl Saved {
    /// `None` if there is no such file.
    pub fn read(path: &Path) -> Result<Option<Self>> {
        match fs::read(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            packed => Versioned::parse(&stored::gunzip(&packed?)?).map(Some),
        }
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        Ok(stored::replace(path, &stored::gzip(&serde_json::to_vec(&Versioned::of(self))?))?)
    }
}
