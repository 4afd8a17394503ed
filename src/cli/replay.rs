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
    judging::{Options, positive, print_json, unreadable},
    progress_bar,
};
use crate::{
    camera::{file::read_frame, folder::Recording},
    config::{Settings, Slicing},
    monitor::{Monitor, Record, Verdict},
    policy::{Action, Reason, State},
};

#[derive(clap::Args)]
pub struct Replay {
    /// A folder of pictures, one or two a layer; subfolders are searched too
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// In micrometres; with the overhang, it sets how often the parts are found again
    #[arg(long, value_name = "UM", default_value_t = Slicing::DEFAULT.layer_um, value_parser = positive)]
    layer_thickness: f32,
    /// The flattest overhang, in degrees from the vertical
    #[arg(long, value_name = "DEGREES", default_value_t = Slicing::DEFAULT.overhang_degrees as u8, value_parser = clap::value_parser!(u8).range(1..90))]
    overhang: u8,
    #[command(flatten)]
    options: Options,
}

impl Replay {
    /// Gives whether the build was stopped.
    pub fn run(self) -> Result<bool> {
        let recording = Recording::open(&self.folder)?;
        let nets = self.options.nets()?;
        let slicing = Slicing { layer_um: self.layer_thickness, overhang_degrees: self.overhang.into() };
        let mut monitor = Monitor::new(&nets, Settings { slicing, ..self.options.settings() });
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
                    progress.suspend(|| print_json(&Record::new(&verdict)))?;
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
                if let Some(path) = recording.exposure_path(layer).filter(|_| monitor.wants_exposure(layer)) {
                    match read_frame(path)
                        .map_err(unreadable)
                        .and_then(|frame| monitor.segment(layer, &frame))
                    {
                        Ok(exposure) => monitor.adopt(exposure.mask),
                        Err(cause) => {
                            progress.suspend(|| log::warn!("layer {layer}'s exposure was not used: {cause}"))
                        }
                    }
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
