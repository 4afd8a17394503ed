//! The evidence so far, as gzipped JSON. A new file takes the old one's place only once it is whole.

use std::{
    fs::{self, File},
    io::{BufWriter, ErrorKind, Read},
    path::Path,
};

use anyhow::Result;
use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use serde::{Deserialize, Serialize};

use super::{Versioned, sync_folder};
use crate::{guard::Outcome, monitor::Memory};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Saved {
    pub memory: Memory,
    pub outcome: Outcome,
}

impl Saved {
    /// `None` if there is no such file.
    pub fn read(path: &Path) -> Result<Option<Self>> {
        let file = match File::open(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            file => file?,
        };
        let mut json = Vec::new();
        GzDecoder::new(file).read_to_end(&mut json)?;
        Versioned::parse(&json).map(Some)
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        let unfinished = path.with_extension("new");
        let mut packer = BufWriter::new(GzEncoder::new(File::create(&unfinished)?, Compression::fast()));
        serde_json::to_writer(&mut packer, &Versioned::of(self))?;
        packer.into_inner().map_err(|error| error.into_error())?.finish()?.sync_all()?;
        fs::rename(unfinished, path)?;
        sync_folder(path)
    }
}
