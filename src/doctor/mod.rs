//! Checks a box from its configuration to its contacts. While the service runs, its devices are left to it.

mod host;
mod outputs;
mod seeing;

use std::{path::Path, thread, time::Duration};

use anyhow::Result;

pub use self::host::become_the_service;
use crate::{
    checkup::{Check, Grade},
    clock,
    config::{Arming, Config},
    control::{NotRunning, Request, Snapshot},
    devices::Board,
    net::Nets,
    policy::State,
    service::Folders,
    stored::sha256,
};

const SETTLING: Duration = Duration::from_secs(6);

pub struct Doctor<'a> {
    pub config_path: &'a Path,
    pub folders: Folders<'a>,
    pub board: &'a dyn Board,
    /// No service runs, or can start meanwhile.
    pub is_alone: bool,
    pub moves_outputs: bool,
}

impl Doctor<'_> {
    /// Each check is told as soon as it is done.
    pub fn examine(&self, tell: &mut dyn FnMut(Check)) {
        let config = match Config::read(self.config_path) {
            Ok(config) => config,
            Err(error) => {
                return tell(Check::fail("configuration", error, "mend the file, and run this again"));
            }
        };
        tell(arming(&config));
        let calibrated = config.clone().calibrated(self.config_path);
        tell(calibration(&calibrated));
        let config = calibrated.unwrap_or(config);
        let nets = Nets::load(config.models.as_deref()).map_err(|error| {
            tell(Check::fail(
                "models",
                error,
                "copy the bundle again, or remove `models` from the configuration",
            ))
        });
        if let Ok(nets) = &nets {
            tell(Check::ok("models", format!("all three pass their self-tests; {}", &nets.sha256[..12])));
            if let Some(fault) = nets.gpu_fault() {
                tell(Check::fail(
                    "GPU",
                    fault,
                    "install JetPack's CUDA and cuDNN, or the package that is built without `cuda`",
                ));
            }
        }
        host::checks(&config, self.folders.state).into_iter().for_each(&mut *tell);

        if !self.is_alone {
            return self.ask_the_service(&config, tell);
        }
        let frame = seeing::cameras(self.board, &config, tell);
        if let Ok(nets) = &nets {
            seeing::judging(&config, nets, frame).into_iter().for_each(&mut *tell);
        }
        outputs::unmoved(self.board, &config, tell);
        match self.moves_outputs {
            true => outputs::moved(self.board, &config, self.folders.state, tell),
            false => tell(Check::note(
                "outputs",
                "none was moved",
                "to try each, run this with --outputs between builds",
            )),
        }
    }

    /// A service that has only just been started has not opened its devices yet.
    fn settled_status(&self) -> Result<Snapshot> {
        let until = clock::now() + SETTLING;
        loop {
            let status = Request::Status.ask(self.folders.runtime);
            if clock::now() > until
                || status
                    .as_ref()
                    .is_ok_and(|status| status.faults.is_empty() && status.state != State::Blind)
            {
                return status;
            }
            thread::sleep(SETTLING / 20);
        }
    }

    fn ask_the_service(&self, config: &Config, tell: &mut dyn FnMut(Check)) {
        let Snapshot { state, reason, mode, faults, .. } = match self.settled_status() {
            Ok(snapshot) => snapshot,
            Err(error) if error.is::<NotRunning>() => {
                return tell(Check::fail(
                    "service",
                    error,
                    "something else holds the devices, or it is starting: try again",
                ));
            }
            Err(error) => return tell(Check::fail("service", error, "read `journalctl -u layerguard`")),
        };
        let sees = state != State::Blind;
        tell(Check::new(
            Grade::by(sees, sees),
            "service",
            format!("{}, {}: {reason}", mode.name(), state.name()),
            "mend what it names",
        ));
        for fault in &faults {
            tell(Check::fail(
                "device",
                fault,
                "check its cable and power; `journalctl -u layerguard` has the cause",
            ));
        }
        if faults.is_empty() {
            tell(Check::ok("devices", "the service finds no fault in any camera, pin, stop line or panel"));
        }
        let (setup, slowest_ms) = host::last_recorded(self.folders.state);
        let calibration_sha256 =
            config.calibration.as_ref().map(|calibration| sha256(&calibration.to_json()));
        if setup.is_some_and(|setup| {
            (setup.config_sha256, setup.calibration_sha256)
                != (Some(sha256(config.text.as_bytes())), calibration_sha256)
        }) {
            let finding = "it or the calibration has changed since the service started";
            tell(Check::note("configuration", finding, "between builds, `systemctl restart layerguard`"));
        }
        // Timing a layer here would take the processor from the service.
        tell(match slowest_ms {
            Some(slowest_ms) => seeing::against_deadline(config, slowest_ms, "this build's slowest"),
            None => Check::note(
                "time a layer",
                "no layer has come yet",
                "to time one now, stop the service and run this again",
            ),
        });
        if self.moves_outputs {
            tell(Check::fail(
                "outputs",
                "they are the service's, so none was moved",
                "between builds, `systemctl stop layerguard` first",
            ));
        }
    }
}

fn arming(config: &Config) -> Check {
    let (finding, remedy) = match config.mode {
        Arming::Observe => ("in order; it only observes", "arm it once `layerguard commission` is clear"),
        Arming::Armed if !config.has_dead_man() => {
            ("in order, but the printer runs on if this box dies", "wire a heartbeat or a timed relay")
        }
        Arming::Armed if config.inputs.acknowledge.is_none() => {
            ("in order, but only `layerguard ack` can clear a stop", "wire a button to inputs.acknowledge")
        }
        Arming::Armed => ("in order, and armed", ""),
    };
    Check::new(Grade::by(remedy.is_empty(), true), "configuration", finding, remedy)
}

fn calibration(config: &Result<Config>) -> Check {
    let (grade, finding) = match config.as_ref().map(|config| config.calibration.as_ref()) {
        Ok(Some(calibration)) => (
            Grade::Ok,
            format!(
                "{} x {} mm; fixed things: {}",
                calibration.plate.width_mm,
                calibration.plate.depth_mm,
                calibration.fixed.len()
            ),
        ),
        Ok(None) => (Grade::Note, "none, so the bed is found anew in each build and places are rough".into()),
        Err(error) => (Grade::Fail, format!("{error:#}")),
    };
    Check::new(grade, "calibration", finding, "run `layerguard calibrate`")
}
