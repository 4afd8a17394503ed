//! What happened beside the layers, in words.

use serde::Serialize;

use super::story::{Story, time};
use crate::{
    guard::Mode,
    journal::{Acknowledgement, Entry, Line, Witness},
};

#[derive(Serialize)]
pub struct Event {
    pub time: String,
    pub after_layer: u32,
    pub what: &'static str,
    pub who: String,
    pub detail: String,
}

impl Event {
    /// `story` is what came before it.
    pub fn of(line: &Line, story: &Story) -> Option<Self> {
        let is_blind = || {
            story
                .events
                .iter()
                .rev()
                .map(|event| event.what)
                .find(|what| ["blind", "seeing again"].contains(what))
                == Some("blind")
        };
        let mut who = String::new();
        let (what, detail) = match &line.entry {
            Entry::Setup(setup) if story.setups.is_empty() => {
                ("journal begun", setup.mode.map_or("replay", Mode::name).into())
            }
            Entry::Setup(setup) => {
                let has_ended = story.events.last().is_some_and(|event| event.what == "monitor ended");
                let cause = if has_ended { "" } else { ", after a power cut, a crash or a disk error" };
                let change = if story.setups.last() == Some(setup) { "" } else { ", with another set-up" };
                ("monitor started", format!("{}{cause}{change}", setup.mode?.name()))
            }
            Entry::Job(name) => ("job named", name.clone()),
            Entry::Stopped { stop, reason, .. } => {
                ("stopped", format!("stop {stop}: {}", reason.on(story.plate)))
            }
            Entry::Acknowledged(Acknowledgement {
                stop,
                witness: Witness { who: name, account, why },
                ..
            }) => {
                who = account.as_ref().map_or(name.clone(), |account| format!("{name} (account {account})"));
                let stop =
                    stop.map_or("a stop that the mode held back".into(), |stop| format!("stop {stop}"));
                ("acknowledged", if why.is_empty() { stop } else { format!("{stop}: {why}") })
            }
            Entry::Cancelled(reason) => ("part ignored", reason.on(story.plate).to_string()),
            Entry::Mode(mode) => ("mode changed", mode.name().into()),
            Entry::Missed(cause) => ("layer missed", cause.to_string()),
            Entry::Blind(reason) => ("blind", reason.on(story.plate).to_string()),
            Entry::Seeing if is_blind() => ("seeing again", String::new()),
            Entry::Fault(fault) => ("device failed", fault.clone()),
            Entry::Mended(device) => ("device mended", device.clone()),
            Entry::Ended => ("monitor ended", String::new()),
            Entry::Layer(_) | Entry::Frame { .. } | Entry::Accepted | Entry::Seeing | Entry::Lost { .. } => {
                return None;
            }
        };
        Some(Self {
            time: time(line.utc),
            after_layer: story.rows.last().map_or(0, |row| row.layer.number),
            what,
            who,
            detail,
        })
    }
}
