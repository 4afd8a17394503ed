//! `layerguard dataset`

use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::progress_bar;
use crate::lab::{
    labels::Labels,
    sets::{Plan, Sampling, Set},
};

#[derive(clap::Args)]
pub struct Dataset {
    /// The folder to write to
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    #[arg(long, value_enum, default_value_t = Set::Smallnet)]
    set: Set,
    /// How many squares of bed, 171 mm a side, to draw [default: 1000, or 10 for the paper's squares]
    #[arg(long, value_parser = clap::value_parser!(u64).range(0..=1_000_000))]
    tiles: Option<u64>,
    #[arg(long, default_value_t = 1)]
    seed: u64,
    #[command(flatten)]
    real: LabelOptions,
    #[command(flatten)]
    sampling: Sampling,
}

#[derive(clap::Args)]
pub struct LabelOptions {
    /// Label files for real pictures
    #[arg(long, value_name = "JSON", num_args = 1.., requires = "data")]
    pub labels: Vec<PathBuf>,
    /// The folder that the label files' paths start from
    #[arg(long, value_name = "DIR", requires = "labels")]
    data: Option<PathBuf>,
}

impl LabelOptions {
    pub fn read(&self) -> Result<Labels> {
        Labels::read(&self.labels, &self.data.clone().unwrap_or_default())
    }
}

impl Dataset {
    pub fn run(self) -> Result<()> {
        let of_squares = matches!(self.set, Set::Squares1 | Set::Squares2 | Set::Squares3);
        ensure!(
            of_squares || !self.sampling.under_sample && !self.sampling.augment,
            "--under-sample and --augment are for the sets of squares"
        );
        let (labels, tiles) = (self.real.read()?, self.tiles.unwrap_or(if of_squares { 10 } else { 1000 }));
        let plan = Plan::new(self.set, &labels, tiles, self.seed, self.sampling)?;
        ensure!(plan.pieces > 0, "the set would be empty: give --tiles, or labels that suit it");
        let progress = progress_bar(plan.pieces, "pictures");
        let examples = plan.write(&self.folder, self.seed, |done| progress.set_position(done))?;
        progress.finish_and_clear();
        println!("Wrote {examples} examples to {}", self.folder.display());
        Ok(())
    }
}
