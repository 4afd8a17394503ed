//! `layerguard manual`: the manual pages and shell completions, for the package.

use std::{fs, path::PathBuf};

use anyhow::{Context, Result};
use clap::CommandFactory;
use clap_complete::Shell;

#[derive(clap::Args)]
pub struct Manual {
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

impl Manual {
    pub fn run(self) -> Result<()> {
        let write = || {
            fs::create_dir_all(&self.folder)?;
            for shell in [Shell::Bash, Shell::Fish, Shell::Zsh] {
                clap_complete::generate_to(shell, &mut super::Cli::command(), "layerguard", &self.folder)?;
            }
            clap_mangen::generate_to(super::Cli::command(), &self.folder)
        };
        write().with_context(|| format!("cannot write to {}", self.folder.display()))
    }
}
