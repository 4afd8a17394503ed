//! `layerguard demo`

use std::{
    io::Write,
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use anyhow::{Result, bail, ensure};
use console::{Style, Term, truncate_str};

use crate::{
    config::Config,
    guard::{Event, Guard, Health, Outcome, Status},
    journal::Latch,
    monitor::Monitor,
    net::Nets,
    panel::{self, Form},
    policy::State,
    sim::{Build, Controller, Halt, Story},
    stop_line::{HEARTBEAT, Packet, Sender},
    trigger::Signal,
};

/// No device is opened.
const CONFIG: &str = r#"
bed.width_mm = 250
camera = [{ device = "simulated", format = "GREY", width_px = 900, height_px = 900 }]
trigger.source = "serial"
serial = { port = "controller", supervised = true }
"#;
const LAYERS: u32 = 110;
/// On the printer's clock, and as it is shown.
const LAYER_TIME: Duration = Duration::from_secs(20);
const SHOWN_FOR: Duration = Duration::from_millis(180);

#[derive(clap::Args)]
pub struct Demo {
    /// Chooses the machine, the light and the parts
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

impl Demo {
    pub fn run(self) -> Result<()> {
        let build = Build::new(self.seed, Story::Curling, LAYERS);
        let crash = build.failure.map_or(LAYERS, |failure| failure.crash);
        let nets = Nets::load(None)?;
        let config = Config::parse(CONFIG)?;
        let (mut monitor, mut outcome) = (Monitor::new(&nets, config.settings(&nets)?), Outcome::default());
        let (mut sender, mut controller, mut now) =
            (Sender::default(), Controller::default(), Duration::ZERO);
        let mut guard = Guard::new(config, Latch::default(), Arc::default(), now);
        _ = guard.handle(Event::Sight(Some(monitor.check_sight(&build.recoat(1)))), now);
        let mut terminal = Terminal::new();
        writeln!(
            terminal.term,
            "A simulated build. One part curls up, and the recoater will tear it off at layer {crash}."
        )?;

        let halt = loop {
            let layer = match controller.recoat(now) {
                Ok(layer) => layer,
                Err(halt) => break halt,
            };
            ensure!(layer < crash, "the recoater crashed at layer {crash}");
            _ = guard.handle(Event::Signal(Signal::Recoated { layer: Some(layer) }), now);
            let verdict = monitor.step(layer, [Ok(build.recoat(layer))], now);
            outcome = outcome.followed_by(&verdict);
            _ = guard.handle(Event::Judged(outcome.clone().into()), now);
            let mut packets = Vec::new();
            while now < verdict.time + LAYER_TIME {
                now += HEARTBEAT;
                _ = guard.tick(Health { alive: true, faults: Vec::new() }, now);
                let status = guard.status(now);
                for sent in sender.poll(&status, now) {
                    for (packet, answer) in controller.receive(sent.encode().as_bytes(), now) {
                        answer.bytes().for_each(|byte| _ = sender.receive(byte, &status, now));
                        packets.push(packet);
                    }
                }
            }
            if monitor.wants_exposure(layer) {
                monitor.adopt(monitor.segment(layer, &build.exposure(layer))?.mask);
            }
            terminal.show(&guard.status(now), &packets)?;
        };
        let Halt::Told(notice) = halt else {
            bail!("the controller halted without a stop message: {halt:?}")
        };
        writeln!(terminal.term, "The controller decoded STOP: {}", notice.text.as_str())?;
        writeln!(
            terminal.term,
            "It halted after layer {}, {} layers before the crash.",
            notice.layer,
            crash - notice.layer
        )?;
        Ok(terminal.term.flush()?)
    }
}

/// A terminal gets every layer, redrawn in place at a pace that can be followed. A pipe gets each change of state.
struct Terminal {
    term: Term,
    shown: Option<(State, Instant, usize)>,
}

impl Terminal {
    fn new() -> Self {
        Self { term: Term::buffered_stdout(), shown: None }
    }

    fn show(&mut self, status: &Status, packets: &[Packet]) -> Result<()> {
        let state = status.state;
        match self.shown {
            Some((_, at, lines)) if self.term.is_term() => {
                thread::sleep(SHOWN_FOR.saturating_sub(at.elapsed()));
                self.term.clear_last_lines(lines)?;
            }
            Some((shown, ..)) if shown == state => return Ok(()),
            _ => {}
        }
        let picture = panel::draw(&Form::SMALL, status, status.outcome.time.unwrap_or_default());
        let ink = match state {
            State::Stop => Style::new().red(),
            State::Warn | State::Blind => Style::new().yellow(),
            State::Idle | State::Waiting | State::Warmup | State::Ok => Style::new().green(),
        };
        let rule = "─".repeat(Form::SMALL.size.width as usize / 2);
        let mut lines = vec![format!("┌{rule}┐")];
        lines.extend(picture.braille_lines().map(|line| format!("│{}│", ink.apply_to(line))));
        lines.push(format!("└{rule}┘"));
        lines.push(format!(
            "layer {}  {}  {status}",
            status.layer(),
            ink.apply_to(state.name().to_uppercase())
        ));
        lines.extend(packets.first().map(|packet| format!("serial  {}", packet.encode().trim_end())));
        let width = self.term.size_checked().map_or(usize::MAX, |(_, columns)| columns.into());
        for line in &lines {
            self.term.write_line(&truncate_str(line, width, "…"))?;
        }
        self.shown = Some((state, Instant::now(), lines.len()));
        Ok(self.term.flush()?)
    }
}
