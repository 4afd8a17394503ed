//! `layerguard doctor`

use std::io::{self, Write};

use anyhow::{Result, ensure};

use super::places::{ConfigFile, Runtime, State};
use crate::{
    checkup::Check,
    devices::Board,
    doctor::{self, become_the_service},
    service::{self, Folders},
};

#[derive(clap::Args)]
pub struct Doctor {
    /// Also close and open each output. Refused while the service runs, a stop stands or a build may be under way
    #[arg(long)]
    outputs: bool,
    /// Print one JSON object a check
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    file: ConfigFile,
    #[command(flatten)]
    state: State,
    #[command(flatten)]
    runtime: Runtime,
}

impl Doctor {
    pub fn run(self, board: &dyn Board) -> Result<()> {
        let folders = Folders { state: &self.state.state_folder, runtime: &self.runtime.runtime_folder };
        let lock = service::lock_if_allowed(folders.runtime)?;
        let mut failures = 0;
        let mut tell = |check: Check| {
            failures += usize::from(check.has_failed());
            let text = if self.json {
                serde_json::to_string(&check).expect("a check is plain data")
            } else {
                check.to_string()
            };
            // A reader that has gone must not end the test of an output halfway.
            _ = writeln!(io::stdout(), "{text}");
        };
        tell(become_the_service());
        doctor::Doctor {
            config_path: &self.file.config,
            folders,
            board,
            is_alone: lock.is_some(),
            moves_outputs: self.outputs,
        }
        .examine(&mut tell);
        ensure!(failures == 0, "checks that failed: {failures}");
        Ok(())
    }
}
