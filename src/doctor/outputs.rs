//! The pins, the panel and the stop lines.

use std::{
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    thread,
    time::Duration,
};

use anyhow::{Result, bail, ensure};
use embedded_graphics::{pixelcolor::Rgb888, prelude::*};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use crate::{
    checkup::Check,
    clock,
    config::{self, Config, ROLES},
    devices::Board,
    guard::{Mode, Roles, Trouble},
    journal::{Files, Latch, Saved},
    panel::Picture,
    policy::State,
    stop_line::{Contacts, Relay, SerialLine},
};

/// Longer than a read-back contact may take to follow.
const HOLD: Duration = Duration::from_millis(2800);
const PIN_REMEDY: &str =
    "check its chip and line against `gpioinfo`; /dev/gpiochip* must belong to the group layerguard";
const PORT_REMEDY: &str =
    "check the adapter, and its name in /dev/serial/by-id; it must belong to the group dialout";

/// Whether each is there and may be opened.
pub fn unmoved(board: &dyn Board, config: &Config, tell: &mut dyn FnMut(Check)) {
    for (key, pin) in config.pins() {
        let found =
            board.find(pin).and_then(|()| match key.starts_with("inputs") || key.ends_with("read_back") {
                true => Ok(if board.input(pin)?.is_active()? { "active now" } else { "not active now" }),
                false => Ok("free"),
            });
        tell(Check::of(key, found, PIN_REMEDY));
    }
    if let Some(relay) = &config.relay {
        let answers = Relay::open(relay).and_then(|mut relay| {
            ensure!(relay.answers()?, "the module does not answer");
            Ok("the module answers")
        });
        tell(Check::of(
            "relay",
            answers,
            format!("check the module's power, its A and B wires, address and baud rate; {PORT_REMEDY}"),
        ));
    }
    if let Some(serial) = &config.serial {
        tell(Check::of(
            "serial",
            SerialLine::open(&serial.port, serial.baud).map(|_| "the port opens"),
            PORT_REMEDY,
        ));
    }
    tell(match &config.panel {
        Some(panel) => Check::of(
            "panel",
            greet(board, panel),
            "check its wires and its device; `i2cdetect` shows an SSD1306's address, and SPI must be switched on",
        ),
        None => Check::note(
            "panel",
            "none is configured",
            "a technician then has only `layerguard status`: add a [panel] section",
        ),
    });
}

fn greet(board: &dyn Board, panel: &config::Panel) -> Result<&'static str> {
    let mut glass = board.panel(panel)?;
    let (form, mut picture) = (glass.form(), Picture::new(glass.form().size));
    picture.write("Panel test.\nThe monitor is off.", form.text.top_left, form.text_font, Rgb888::WHITE);
    glass.show(&picture).map(|()| "it should say \"Panel test\" now")
}

/// A closed `permit` would let a stopped or unguarded build go on.
fn check_no_build(board: &dyn Board, config: &Config, state: &Path) -> Result<()> {
    let files = Files::within(state);
    let (latch, saved) =
        (Latch::read(&files.latch)?.unwrap_or_default(), Saved::read(&files.memory)?.unwrap_or_default());
    ensure!(latch.stop.is_none(), "stop {} stands", latch.stops);
    ensure!(
        saved.outcome.state == State::Idle,
        "a build is at layer {}, and may only be paused",
        saved.outcome.layer
    );
    ensure!(!latch.was_running, "the controller last said that it runs");
    config.inputs.running.iter().try_for_each(|pin| {
        ensure!(!board.input(pin)?.is_active()?, "the controller says that it runs");
        Ok(())
    })
}

pub fn moved(board: &dyn Board, config: &Config, state: &Path, tell: &mut dyn FnMut(Check)) {
    let is_interrupted = Arc::new(AtomicBool::new(false));
    let watch = |signal| signal_hook::flag::register(signal, is_interrupted.clone()).map(drop);
    if let Err(error) = check_no_build(board, config, state)
        .and_then(|()| Ok([SIGINT, SIGTERM, SIGHUP].into_iter().try_for_each(watch)?))
    {
        let remedy = "once the build is over: with the service running, acknowledge any stop and `layerguard job --new NAME`; then stop it, and run this again";
        return tell(Check::fail("outputs", error.context("none was moved"), remedy));
    }
    let mut trial = Trial { is_interrupted: &is_interrupted, tell };
    if let Some(contacts) = &config.contacts {
        let mut wired = contacts.roles().map(|pin| pin.is_some());
        wired[0] |= contacts.heartbeat.is_some();
        let step = |contacts: &mut Contacts, roles| contacts.step(roles, clock::now());
        trial.each_role(
            "contacts",
            Contacts::open(board, contacts),
            step,
            wired,
            contacts.read_back.is_some(),
        );
    }
    if let Some(relay) = &config.relay {
        let step = |relay: &mut Relay, roles| Ok((relay.step(roles)?, relay.trouble()));
        trial.each_role(
            "relay",
            Relay::open(relay),
            step,
            relay.roles().map(|number| number.is_some()),
            relay.read_back_input.is_some(),
        );
    }
    if let Some((relay, permit)) = config
        .relay
        .as_ref()
        .and_then(|relay| Some((relay, relay.permit?)))
        .filter(|_| !is_interrupted.load(Relaxed))
    {
        let tried = Relay::open(relay).and_then(|mut module| {
            match module.try_dead_man(permit, relay.read_back_input)? {
                (false, _) => bail!("permit does not stay closed while its timer is restarted"),
                (_, false) => bail!("permit stays closed when nobody restarts its timer"),
                _ => Ok("permit stays closed while it is told to, and then opens by itself"),
            }
        });
        (trial.tell)(Check::of(
            "relay's timer",
            tried,
            "use a module whose timed close can be restarted, or a heartbeat and a watchdog relay",
        ));
    }
    if let Some(serial) = &config.serial {
        let answered = SerialLine::open(&serial.port, serial.baud).and_then(|mut line| {
            ensure!(line.is_answered(Mode::Armed)?, "the controller does not acknowledge a BEAT");
            Ok("the controller acknowledges a BEAT")
        });
        (trial.tell)(Check::of(
            "serial",
            answered,
            "check the baud rate, that TX goes to RX, and the controller's program",
        ));
    }
}

struct Trial<'a> {
    is_interrupted: &'a AtomicBool,
    tell: &'a mut dyn FnMut(Check),
}

impl Trial<'_> {
    /// Closes each and opens it again. Whatever goes wrong, the last word is "open".
    fn each_role<T>(
        &mut self,
        name: &str,
        line: Result<T>,
        step: impl Fn(&mut T, Roles) -> Result<(Duration, Option<Trouble>)>,
        wired: [bool; 4],
        has_read_back: bool,
    ) {
        let mut line = match line {
            Ok(line) => line,
            Err(error) => return (self.tell)(Check::fail(name, error, "mend the failures above first")),
        };
        let mut hold = |roles: Roles, time: Duration| {
            let until = clock::now() + time;
            loop {
                ensure!(roles == Roles::default() || !self.is_interrupted.load(Relaxed), "interrupted");
                match step(&mut line, roles)? {
                    (pause, _) if clock::now() < until => thread::sleep(pause),
                    (_, Some(trouble)) => bail!(trouble),
                    (_, None) => return Ok(()),
                }
            }
        };
        for (index, role) in ROLES.into_iter().enumerate().filter(|&(index, _)| wired[index]) {
            let is_read_back = index == 0 && has_read_back;
            let (subject, time) = (format!("{name}.{role}"), if index == 0 { HOLD } else { HOLD / 2 });
            (self.tell)(match hold(Roles::only(index), time).and(hold(Roles::default(), time)) {
                Ok(()) if is_read_back => {
                    Check::ok(subject, "it closed and opened, and its read-back followed")
                }
                Ok(()) => Check::note(
                    subject,
                    "told to close and to open, with no read-back",
                    "see that the controller's input followed",
                ),
                Err(error) => Check::fail(
                    &subject,
                    error,
                    "check the relay's supply and wires, and active_low on the read-back; replace a relay that is welded",
                ),
            });
        }
    }
}
