//! `layerguard demo`

use std::{
    io::Write,
    thread,
    time::{Duration, Instant},
};

use anyhow::{Result, bail, ensure};
use console::{Style, Term, truncate_str};
use embedded_graphics::draw_target::DrawTargetExt;

use crate::{
    config::Settings,
    monitor::{Monitor, Verdict},
    net::Nets,
    panel::{self, Picture, Screen},
    policy::State,
    sim::{Build, Controller, Halt, Story},
    stop_line::{HEARTBEAT, Packet, Sender},
};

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
        let mut monitor = Monitor::new(&nets, Settings::default());
        let (mut sender, mut controller, mut now) =
            (Sender::default(), Controller::default(), Duration::ZERO);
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
            let verdict = monitor.step(layer, [Ok(build.recoat(layer))], now);
            let mut packets = sender.report(layer, &verdict.decision).to_vec();
            packets.iter().for_each(|packet| controller.receive(packet.encode().as_bytes(), now));
            while now < verdict.time + LAYER_TIME {
                now += HEARTBEAT;
                if let Some(beat) = sender.tick(now) {
                    controller.receive(beat.encode().as_bytes(), now);
                    packets.push(beat);
                }
            }
            if monitor.wants_exposure(layer) {
                monitor.adopt(monitor.segment(layer, &build.exposure(layer))?.mask);
            }
            terminal.show(&verdict, &packets)?;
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

    fn show(&mut self, verdict: &Verdict, packets: &[Packet]) -> Result<()> {
        let state = verdict.decision.state;
        match self.shown {
            Some((_, at, lines)) if self.term.is_term() => {
                thread::sleep(SHOWN_FOR.saturating_sub(at.elapsed()));
                self.term.clear_last_lines(lines)?;
            }
            Some((shown, ..)) if shown == state => return Ok(()),
            _ => {}
        }
        let mut picture = Picture::new(panel::SIZE);
        let Ok(()) =
            Screen { verdict: Some(verdict), now: verdict.time }.draw(&mut picture.color_converted());

        let ink = match state {
            State::Stop => Style::new().red(),
            State::Warn | State::Blind => Style::new().yellow(),
            State::Idle | State::Warmup | State::Ok => Style::new().green(),
        };
        let rule = "─".repeat(panel::SIZE.width as usize / 2);
        let mut lines = vec![format!("┌{rule}┐")];
        lines.extend(picture.braille_lines().map(|line| format!("│{}│", ink.apply_to(line))));
        lines.push(format!("└{rule}┘"));
        lines.push(format!(
            "layer {}  {}  {}",
            verdict.layer,
            ink.apply_to(state.name().to_uppercase()),
            verdict.decision.reason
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
