//! `layerguard eval`

use std::{
    io::{self, Write},
    path::{Path, PathBuf},
};

use anyhow::Result;

use super::{dataset::LabelOptions, progress_bar};
use crate::{
    lab::eval::{self, Named, Reference, Report, builds, prefiltered},
    net::Nets,
    sim::LEAST_LAYERS,
};

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("subject").args(["labels", "builds"]).required(true).multiple(true)))]
pub struct Eval {
    /// The folder to write the report to
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    #[command(flatten)]
    real: LabelOptions,
    /// A bundle to score, or "built-in"; may be repeated. In DIR, {} stands for each split of the labels
    #[arg(long, value_name = "[NAME=]DIR", default_value = "built-in")]
    models: Vec<Named>,
    /// Another classifier's scores for the same squares; may be repeated
    #[arg(long, value_name = "[NAME=]FILE", requires = "labels")]
    reference: Vec<Named>,
    /// Watch this many simulated builds, half of which fail
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=100_000))]
    builds: Option<u32>,
    /// Of each simulated build
    #[arg(long, default_value_t = 80, value_parser = clap::value_parser!(u32).range(i64::from(LEAST_LAYERS)..=100_000))]
    layers: u32,
    /// Of the first simulated build
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

impl Eval {
    pub fn run(self) -> Result<()> {
        let (labels, mut report) = (self.real.read()?, Report::new(&self.folder)?);
        let references: Vec<Reference> = self.reference.iter().map(Reference::read).collect::<Result<_>>()?;
        // The whole monitor needs one bundle for all pictures, which folds are not.
        let whole = self
            .models
            .iter()
            .map(|each| each.path.as_deref())
            .find(|path| !path.is_some_and(|path| path.contains("{}")));

        eval::score_nets(&labels, &self.models, &references, &mut report)?;
        let has_both_phases = labels.beds.iter().any(|bed| bed.exposure.is_some());
        if has_both_phases || self.builds.is_some() {
            let nets = Nets::load(whole.flatten().map(Path::new))?;
            if has_both_phases {
                prefiltered::evaluate(&nets, &labels.beds, &mut report)?;
            }
            if let Some(count) = self.builds {
                let progress = progress_bar(count.into(), "builds");
                builds::evaluate(&nets, self.seed, count as usize, self.layers, &mut report, || {
                    progress.inc(1)
                })?;
                progress.finish_and_clear();
            }
        }
        let path = report.save()?;
        Ok(writeln!(io::stdout(), "{}\nWrote {}", report.page, path.display())?)
    }
}
