//! The threads that show the guard's status: one for each stop line, and the panel's.

use std::{
    sync::mpsc,
    thread::{self, Thread},
    time::Duration,
};

use anyhow::Result;

use super::{Bulletin, crew::Crew};
use crate::{
    clock,
    config::{Config, TriggerSource},
    devices::Board,
    guard::{Device, Event},
    panel,
    stop_line::{Contacts, Relay, Sender, SerialLine},
};

const FRAME_TIME: Duration = Duration::from_millis(250);

/// Gives the threads to wake when the status changes, the most urgent first.
pub fn start_stop_lines(
    crew: &mut Crew,
    board: &'static dyn Board,
    config: &'static Config,
    bulletin: &Bulletin,
    events: &mpsc::Sender<Event>,
) -> Result<Vec<Thread>> {
    let mut threads = Vec::new();
    if let Some(contacts) = &config.contacts {
        let bulletin = bulletin.clone();
        let step = move |contacts: &mut Contacts| {
            let now = clock::now();
            let (pause, trouble) = contacts.step(bulletin.load().roles_at(now), now)?;
            thread::park_timeout(pause);
            Ok(trouble)
        };
        threads.push(
            crew.hire(Device::Contacts, false, move |pulse| {
                pulse.tend(|| Contacts::open(board, contacts), step)
            })?
            .1,
        );
    }
    if let Some(relay) = &config.relay {
        let bulletin = bulletin.clone();
        let step = move |relay: &mut Relay| {
            let roles = bulletin.load().roles_at(clock::now());
            thread::park_timeout(relay.step(roles)?);
            Ok(relay.trouble())
        };
        threads
            .push(crew.hire(Device::Relay, false, move |pulse| pulse.tend(|| Relay::open(relay), step))?.1);
    }
    if let Some(serial) = &config.serial {
        // The sender outlives the port, so that what was pending when a cable was pulled is still delivered.
        let (bulletin, events, mut sender) = (bulletin.clone(), events.clone(), Sender::default());
        let step = move |line: &mut SerialLine| {
            line.exchange(&mut sender, &bulletin.load_full(), |signal| {
                _ = events.send(Event::Signal(signal))
            })?;
            Ok(sender.trouble(clock::now()))
        };
        let is_trigger = config.trigger.source == TriggerSource::Serial;
        crew.hire(Device::Serial, is_trigger, move |pulse| {
            pulse.tend(|| SerialLine::open(&serial.port, serial.baud), step)
        })?;
    }
    Ok(threads)
}

pub fn start_panel(
    crew: &mut Crew,
    board: &'static dyn Board,
    config: &'static Config,
    bulletin: &Bulletin,
) -> Result<Option<Thread>> {
    let (Some(config), bulletin) = (&config.panel, bulletin.clone()) else { return Ok(None) };
    let (_, thread) = crew.hire(Device::Panel, false, move |pulse| {
        pulse.tend(
            || board.panel(config),
            |glass| {
                let (status, now) = (bulletin.load_full(), clock::now());
                // The moving dot must not outlive the guard.
                glass.show(&panel::draw(glass.form(), &status, now.min(status.at + FRAME_TIME)))?;
                thread::park_timeout((now + FRAME_TIME).saturating_sub(clock::now()));
                Ok(None)
            },
        );
    })?;
    Ok(Some(thread))
}
