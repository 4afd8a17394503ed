//! `layerguard report`

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};

use super::places::State;
use crate::{
    report::{Headline, Story, export, page, write_tables},
    text::{one_line, slug},
};

#[derive(clap::Args)]
pub struct Report {
    /// A build's number, or its folder, or a journal's [default: the last build]
    build: Option<PathBuf>,
    /// [default: build-NUMBER-JOB.html, unless --csv or --export is given]
    #[arg(long, short, value_name = "HTML")]
    output: Option<PathBuf>,
    /// Write layers.csv, parts.csv and events.csv here
    #[arg(long, value_name = "DIR")]
    csv: Option<PathBuf>,
    /// Copy the whole build into this new folder, with its report, its tables and checksums
    #[arg(long, value_name = "DIR")]
    export: Option<PathBuf>,
    /// Only list the builds
    #[arg(long, conflicts_with_all = ["output", "csv", "export"])]
    list: bool,
    #[command(flatten)]
    state: State,
}

impl Report {
    pub fn run(self) -> Result<()> {
        if self.list {
            return self.list();
        }
        let build = self.state.build(self.build.as_deref())?;
        let story = Story::read(&build)?;
        let words =
            [Some("build".into()), build.number().map(|number| number.to_string()), story.job.clone()];
        let usual = PathBuf::from(format!(
            "{}.html",
            slug(&words.into_iter().flatten().collect::<Vec<String>>().join(" "))
        ));
        let output = self.output.or((self.csv.is_none() && self.export.is_none()).then_some(usual));
        output.iter().try_for_each(|path| write_page(&story, path))?;
        self.csv.iter().try_for_each(|folder| write_tables(&story, folder))?;
        self.export.iter().try_for_each(|folder| export(&build, folder))?;
        println!("{}", summary(&story));
        [output, self.csv, self.export]
            .into_iter()
            .flatten()
            .for_each(|path| println!("Wrote {}", path.display()));
        Ok(())
    }

    fn list(&self) -> Result<()> {
        for build in self.state.builds(self.build.as_deref())? {
            let line = Story::read(&build).map_or_else(
                |error| format!("{error:#}"),
                |story| format!("{}  {}", story.began(), summary(&story)),
            );
            writeln!(io::stdout(), "{:>5}  {line}", build.number().unwrap_or_default())?;
        }
        Ok(())
    }
}

fn summary(story: &Story) -> String {
    let Headline { title, lead, .. } = Headline::of(story);
    format!("{}: {title}. {lead}", one_line(&story.name()))
}

pub fn write_page(story: &Story, path: &Path) -> Result<()> {
    fs::write(path, page(story)?).with_context(|| format!("cannot write {}", path.display()))
}
