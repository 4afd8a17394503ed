//! `layerguard run` and `layerguard open-outputs`

use std::{fs, io};

use anyhow::{Context, Result};

use super::places::{ConfigFile, Runtime, State};
use crate::{
    config::Config,
    devices::Board,
    monitor::Record,
    service::{self, Folders, Spool},
};

#[derive(clap::Args)]
pub struct Run {
    #[command(flatten)]
    file: ConfigFile,
    #[command(flatten)]
    state: State,
    #[command(flatten)]
    runtime: Runtime,
    /// Print one JSON object a layer, as replay does
    #[arg(long)]
    json: bool,
    /// Only check the configuration file, and touch no device
    #[arg(long)]
    check: bool,
}

impl Run {
    pub fn run(self, board: &'static dyn Board) -> Result<()> {
        let path = &self.file.config;
        let config = Config::read(path)?.calibrated(path)?;
        if self.check {
            println!("{} is in order", path.display());
            return Ok(());
        }
        let folders = Folders { state: &self.state.state_folder, runtime: &self.runtime.runtime_folder };
        let _lock = service::lock(folders.runtime)?.context("layerguard is running already")?;
        fs::write(service::config_in_use(folders.runtime), &config.text)
            .with_context(|| format!("cannot write to {}", folders.runtime.display()))?;
        // If this fails, so does writing the latch, which stops the printer and says why.
        _ = fs::create_dir_all(folders.state);

        let records = Spool::to(io::stdout());
        let spool = self.json.then(|| records.clone());
        let ended = service::run(config, board, &folders, move |verdict| {
            if let Some(spool) = &spool {
                let json = serde_json::to_string(&Record::new(verdict)).expect("a record is plain data");
                spool.send(format!("{json}\n").into());
            }
        });
        records.drain();
        ended
    }
}

pub fn open_outputs(runtime: &Runtime, board: &dyn Board) -> Result<()> {
    let path = service::config_in_use(&runtime.runtime_folder);
    // With no such file, no output has been closed since boot.
    if path.try_exists()? { service::open_outputs(&Config::read(&path)?, board) } else { Ok(()) }
}
