//! `layerguard replay`

use std::{
    io::{self, Write},
    path::PathBuf,
    sync::mpsc,
    thread,
    time::Instant,
};

use anyhow::Result;

use super::{
    judging::{Options, print_json, unreadable},
    progress_bar,
};
use crate::{
    camera::folder::Recording,
    monitor::{Monitor, Record, Verdict},
    net::SmallNet,
    policy::{Action, Reason, State},
};

#[derive(clap::Args)]
pub struct Replay {
    /// A folder of pictures, one or two a layer; subfolders are searched too
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    #[command(flatten)]
    options: Options,
}

impl Replay {
    /// Gives whether the build was stopped.
    pub fn run(self) -> Result<bool> {
        let recording = Recording::open(&self.folder)?;
        let net = SmallNet::embedded()?;
        let mut monitor = Monitor::new(&net, self.options.settings());
        let progress = progress_bar(recording.layer_count() as u64, "layers");
        let (mut summary, start) = (Summary::default(), Instant::now());

        thread::scope(|scope| {
            let (decoded, frames) = mpsc::sync_channel(2);
            let recording = &recording;
            scope.spawn(move || recording.frames().try_for_each(|frame| decoded.send(frame)));
            for (layer, frame) in frames {
                let verdict = monitor.step(layer, [frame.map_err(unreadable)], start.elapsed());
                self.options.check_against(&verdict)?;
                let (is_news, state) = (summary.add(&verdict), verdict.decision.state.name());
                if self.options.json {
                    progress.suspend(|| print_json(&Record::new(&verdict, &[])))?;
                } else if is_news {
                    let request = if verdict.decision.actions.contains(&Action::Recoat) {
                        "; recoat asked for"
                    } else {
                        ""
                    };
                    progress.suspend(|| {
                        writeln!(
                            io::stdout(),
                            "layer {layer:>5}  {state:<6}  {}{request}",
                            verdict.decision.reason
                        )
                    })?;
                }
                progress.set_message(state);
                progress.inc(1);
            }
            anyhow::Ok(())
        })?;

        progress.finish_and_clear();
        if self.options.json {
            eprintln!("{summary}");
        } else {
            writeln!(io::stdout(), "{summary}")?;
        }
        Ok(summary.stop.is_some())
    }
}

#[derive(Default)]
struct Summary {
    layers: usize,
    warned: usize,
    blind: usize,
    last_state: Option<State>,
    stop: Option<(u32, Reason)>,
}

impl Summary {
    /// Gives whether the layer is worth a line: a new state, an action, or a layer that was not seen.
    fn add(&mut self, Verdict { layer, decision, .. }: &Verdict) -> bool {
        self.layers += 1;
        self.warned += usize::from(decision.state == State::Warn);
        self.blind += usize::from(decision.state == State::Blind);
        if decision.actions.contains(&Action::Stop) {
            self.stop = Some((*layer, decision.reason.clone()));
        }
        let changed = self.last_state.replace(decision.state) != Some(decision.state);
        changed || decision.state == State::Blind || !decision.actions.is_empty()
    }
}

impl std::fmt::Display for Summary {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { layers, warned, blind, .. } = self;
        match &self.stop {
            Some((layer, reason)) => write!(f, "Stopped at layer {layer}: {reason}"),
            None => write!(f, "Not stopped. Layers: {layers}, with a warning: {warned}, not seen: {blind}"),
        }
    }
}
