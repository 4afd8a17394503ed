//! `layerguard dataset`

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::progress_bar;
use crate::lab::{dataset, labels};

#[derive(clap::Args)]
pub struct Dataset {
    /// The folder to write to; a tile takes 268 kB
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    #[arg(long, default_value_t = 1000, value_parser = clap::value_parser!(u64).range(1..=1_000_000))]
    tiles: u64,
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Label files for real pictures [default: simulated pictures only]
    #[arg(long, value_name = "JSON", num_args = 1.., requires = "data")]
    labels: Vec<PathBuf>,
    /// The folder that the label files' paths start from
    #[arg(long, value_name = "DIR", requires = "labels")]
    data: Option<PathBuf>,
}

impl Dataset {
    pub fn run(self) -> Result<()> {
        let (data, name) = (self.data.unwrap_or_default(), self.folder.display());
        let mut real = Vec::new();
        for file in &self.labels {
            real.extend(labels::load(file, &data).with_context(|| file.display().to_string())?);
        }
        let progress = progress_bar(self.tiles, "tiles");
        dataset::write(&self.folder, self.seed, self.tiles, &real, |done| progress.set_position(done))
            .with_context(|| format!("cannot write to {name}"))?;
        progress.finish_and_clear();
        println!("Wrote {} tiles to {name}, from the simulator and {} real pictures", self.tiles, real.len());
        Ok(())
    }
}
