//! What systemd and the log are told. Either may be slow to listen, so a thread of its own does the telling.

use std::{thread, time::Duration};

use sd_notify::NotifyState;

use super::Bulletin;
use crate::{clock, guard::Status, journal::Witness};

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
    if now.mode != before.mode {
        log::warn!("the mode is now {}", now.mode.name());
    }
    if let Some(acknowledgement) = &now.acknowledgement
        && before.latch.stop.is_some()
        && (before.latch.stops != now.latch.stops || now.latch.stop.is_none())
    {
        let Witness { who, why, .. } = &acknowledgement.witness;
        log::warn!("stop {} was acknowledged by {who}. {why}", before.latch.stops);
    }
    if (now.state, now.would_stop, now.latch.stops) != (before.state, before.would_stop, before.latch.stops) {
        log::info!("layer {}: {}: {now}", now.layer(), now.state.name());
    }
    now.faults_since(before).for_each(|fault| log::warn!("{fault}"));
    now.mended_since(before).for_each(|fault| log::info!("{} works", fault.device));
}
