//! `layerguard run` and `layerguard open-outputs`

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};

use crate::{
    config::Config,
    devices::Board,
    monitor::Record,
    service::{self, Folders, Spool},
};

#[derive(clap::Args)]
pub struct Run {
    #[arg(long, value_name = "FILE", default_value = "/etc/layerguard/layerguard.toml")]
    config: PathBuf,
    /// Where the latch and the evidence are kept
    #[arg(long, value_name = "DIR", env = "STATE_DIRECTORY", default_value = "/var/lib/layerguard")]
    state_folder: PathBuf,
    #[command(flatten)]
    runtime: Runtime,
    /// Print one JSON object a layer, as replay does
    #[arg(long)]
    json: bool,
    /// Only check the configuration file, and touch no device
    #[arg(long)]
    check: bool,
}

#[derive(clap::Args)]
pub struct Runtime {
    /// A folder that is emptied at boot
    #[arg(long, value_name = "DIR", env = "RUNTIME_DIRECTORY", default_value = "/run/layerguard")]
    runtime_folder: PathBuf,
}

fn read(path: &Path) -> Result<(Config, String)> {
    let text = fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok((Config::parse(&text).with_context(|| path.display().to_string())?, text))
}

impl Run {
    pub fn run(self, board: &'static dyn Board) -> Result<()> {
        let (config, text) = read(&self.config)?;
        if self.check {
            println!("{} is in order", self.config.display());
            return Ok(());
        }
        let folders = Folders { state: &self.state_folder, runtime: &self.runtime.runtime_folder };
        fs::create_dir_all(folders.runtime)
            .with_context(|| format!("cannot make {}", folders.runtime.display()))?;
        // A second service would take the first for crashed, and write over its latch.
        let lock = fs::File::open(folders.runtime)?;
        lock.try_lock().context("layerguard is running already")?;
        fs::write(self.runtime.config_in_use(), text)
            .with_context(|| format!("cannot write to {}", folders.runtime.display()))?;
        // If this fails, so does writing the latch, which stops the printer and says why.
        _ = fs::create_dir_all(folders.state);

        let records = Spool::to(io::stdout());
        let spool = self.json.then(|| records.clone());
        let ended = service::run(config, board, &folders, move |verdict| {
            if let Some(spool) = &spool {
                spool.send(
                    format!(
                        "{}\n",
                        serde_json::to_string(&Record::new(verdict)).expect("a record is plain data")
                    )
                    .into(),
                );
            }
        });
        records.drain();
        ended
    }
}

impl Runtime {
    /// The file itself may have been edited since the service read it.
    fn config_in_use(&self) -> PathBuf {
        self.runtime_folder.join("layerguard.toml")
    }

    pub fn open_outputs(&self, board: &dyn Board) -> Result<()> {
        let path = self.config_in_use();
        // With no such file, no output has been closed since boot.
        if path.try_exists()? { service::open_outputs(&read(&path)?.0, board) } else { Ok(()) }
    }
}
