//! What systemd and the log are told. Either may be slow to listen, so a thread of its own does the telling.

use std::{thread, time::Duration};

use sd_notify::NotifyState;

use super::Bulletin;
use crate::{
    clock,
    guard::{Fault, Status, Trouble},
};

const PERIOD: Duration = Duration::from_millis(500);

/// The watchdog is fed only while the guard's status is live (rule 18).
pub fn start(bulletin: Bulletin) {
    thread::spawn(move || {
        _ = sd_notify::notify(&[NotifyState::Ready]);
        loop {
            let status = bulletin.load_full();
            if status.is_live(clock::now()) {
                let summary = format!("{}, {}: {status}", status.mode.name(), status.state.name());
                _ = sd_notify::notify(&[NotifyState::Watchdog, NotifyState::Status(&summary)]);
            }
            thread::sleep(PERIOD);
        }
    });
}

pub fn log_changes(before: &Status, now: &Status) {
    let is_real = |fault: &Fault| fault.trouble != Trouble::Starting;
    if now.mode != before.mode {
        log::warn!("the mode is now {}", now.mode.name());
    }
    if before.latch.stop.is_some() && before.latch != now.latch {
        log::warn!("stop {} was acknowledged", before.latch.stops);
    }
    if (now.state, now.would_stop, now.latch.stops) != (before.state, before.would_stop, before.latch.stops) {
        log::info!("layer {}: {}: {now}", now.layer(), now.state.name());
    }
    for fault in now.faults.iter().filter(|fault| is_real(fault) && !before.faults.contains(fault)) {
        log::warn!("{fault}");
    }
    for fault in before
        .faults
        .iter()
        .filter(|fault| is_real(fault) && now.faults.iter().all(|other| other.device != fault.device))
    {
        log::info!("{} works", fault.device);
    }
}
