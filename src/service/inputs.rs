//! The threads that tell the guard what happens: one for each input pin, and one that watches the pictures.

use std::{sync::mpsc::Sender, thread, time::Duration};

use anyhow::Result;

use super::{
    cameras::Cameras,
    crew::{Crew, IDLE},
};
use crate::{
    clock,
    config::{Config, Inputs},
    devices::{Board, Input},
    guard::{Button, Device, Event, Trouble},
    trigger::{Signal, Spreads, Strokes},
};

const LOOKS: Duration = Duration::from_millis(200);

/// What a level means, if anything. The second argument says that it was reached by an edge, not found at the start.
type Meaning = fn(bool, bool) -> Option<Event>;

fn pulse(signal: Signal, active: bool, is_edge: bool) -> Option<Event> {
    (active && is_edge).then_some(Event::Signal(signal))
}

fn button(button: Button, down: bool, is_edge: bool) -> Option<Event> {
    is_edge.then_some(Event::Button { button, down })
}

pub fn start_pins(
    crew: &mut Crew,
    board: &'static dyn Board,
    inputs: &'static Inputs,
    events: &Sender<Event>,
) -> Result<()> {
    // Each with the milliseconds for which a level must stand. A new build wipes the evidence, so no glitch may pass for one.
    let pins: [(_, _, u64, Meaning); 8] = [
        ("recoated", &inputs.recoated, 10, |active, edge| {
            pulse(Signal::Recoated { layer: None }, active, edge)
        }),
        ("exposed", &inputs.exposed, 10, |active, edge| pulse(Signal::Exposed, active, edge)),
        ("new_build", &inputs.new_build, 250, |active, edge| pulse(Signal::NewBuild(None), active, edge)),
        ("running", &inputs.running, 30, |active, _| Some(Event::Signal(Signal::Running(active)))),
        ("bypass", &inputs.bypass, 100, |active, _| Some(Event::Bypass(active))),
        ("next_page", &inputs.next_page, 30, |down, edge| button(Button::NextPage, down, edge)),
        ("acknowledge", &inputs.acknowledge, 30, |down, edge| button(Button::Acknowledge, down, edge)),
        ("ignore_part", &inputs.ignore_part, 30, |down, edge| button(Button::IgnorePart, down, edge)),
    ];
    for (name, pin, steady_ms, meaning) in pins {
        let (Some(pin), events) = (pin, events.clone()) else { continue };
        let tell = move |level, is_edge| {
            meaning(level, is_edge).into_iter().for_each(|event| _ = events.send(event))
        };
        crew.hire(Device::Input(name), name == "recoated", move |pulse| {
            let open = || {
                // A key that cannot be read must not leave the box bypassed.
                if name == "bypass" && pulse.trouble() != Some(Trouble::Starting) {
                    tell(false, false);
                }
                let mut input = board.input(pin)?;
                let level = input.is_active()?;
                tell(level, false);
                Ok(Debounced { input, steady: Duration::from_millis(steady_ms), level, pending: None })
            };
            pulse.tend(open, |pin| {
                pin.next_level()?.into_iter().for_each(|level| tell(level, true));
                Ok(None)
            });
        })?;
    }
    Ok(())
}

struct Debounced {
    input: Box<dyn Input>,
    steady: Duration,
    level: bool,
    /// The last edge, until its level has stood for long enough.
    pending: Option<(bool, Duration)>,
}

impl Debounced {
    /// It goes by the edges' own times, so a pulse that is over before this thread runs still counts.
    fn next_level(&mut self) -> Result<Option<bool>> {
        let edge = self.input.edge(if self.pending.is_some() { self.steady } else { IDLE })?;
        let level = match (std::mem::replace(&mut self.pending, edge), edge) {
            (Some((level, since)), Some((_, until))) if until.saturating_sub(since) >= self.steady => level,
            (Some(_), None) => self.input.is_active()?,
            _ => self.level,
        };
        Ok((std::mem::replace(&mut self.level, level) != level).then_some(level))
    }
}

/// Also where the controller gives the trigger: recoats that bring no layer show that its wire has failed (rule 10).
pub fn start_lookout(
    crew: &mut Crew,
    config: &'static Config,
    cameras: Cameras,
    events: Sender<Event>,
) -> Result<()> {
    let open = || Ok(Strokes::new(config.trigger.spreads.unwrap_or(Spreads::BothWays)));
    crew.hire(Device::Trigger, true, move |pulse| {
        pulse.tend(open, |strokes| {
            let now = clock::now();
            // A frame that is already on its way will do.
            if let Ok(frame) =
                cameras.frame(now.saturating_sub(LOOKS / 2), now + config.trigger.window(), pulse)
            {
                strokes.look(frame).into_iter().for_each(|cue| _ = events.send(Event::Seen(cue)));
            }
            thread::sleep((now + LOOKS).saturating_sub(clock::now()));
            Ok(None)
        });
    })?;
    Ok(())
}
