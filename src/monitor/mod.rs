//! One step a layer: `bed`, then `net` and `inspect`, then `policy`. Every command judges through it.

mod record;

use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use self::record::Record;
use crate::{
    bed::{Bed, Blindness, Mapping, Scale, View},
    camera::Frame,
    config::Settings,
    inspect::{Findings, PartTracker},
    net::SmallNet,
    policy::{Decision, Observation, Policy},
};

pub struct Verdict {
    pub layer: u32,
    /// As it was given to `step`.
    pub time: Duration,
    pub decision: Decision,
    /// Empty if no frame could be judged.
    pub findings: Findings,
    /// Where the bed lies in the frame, once it has been found.
    pub mapping: Option<Mapping>,
}

/// All that is remembered between layers. Its size depends on the bed alone.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Memory {
    bed: Bed,
    parts: PartTracker,
    policy: Policy,
}

pub struct Monitor<'a> {
    net: &'a SmallNet,
    settings: Settings,
    pub memory: Memory,
}

impl<'a> Monitor<'a> {
    pub fn new(net: &'a SmallNet, settings: Settings) -> Self {
        Self { net, settings, memory: Memory::default() }
    }

    /// Judges a layer by the first of its post-recoat `frames` that shows the whole bed, and takes no more of them.
    /// Giving a layer's number again means that it was recoated again.
    pub fn step(
        &mut self,
        layer: u32,
        frames: impl IntoIterator<Item = Result<Frame, Blindness>>,
        time: Duration,
    ) -> Verdict {
        let (findings, unseen, mapping) = match self
            .best_view(layer, frames)
            .and_then(|view| self.inspect(view))
        {
            Ok((findings, view)) => {
                (Some(findings), view.unseen.map(|(cause, place)| (cause, Some(place))), Some(view.mapping))
            }
            Err(blindness) => (None, Some((blindness, None)), self.memory.bed.mapping()),
        };
        let observation = Observation { findings: findings.as_ref(), unseen };
        let decision = self.memory.policy.decide(layer, &observation, &self.settings.limits);
        Verdict { layer, time, decision, findings: findings.unwrap_or_default(), mapping }
    }

    /// Failing a whole view, a partial one; failing that, the last frame's fault.
    fn best_view(
        &mut self,
        layer: u32,
        frames: impl IntoIterator<Item = Result<Frame, Blindness>>,
    ) -> Result<View, Blindness> {
        let mut best = Err(Blindness::NoFrame);
        for frame in frames {
            match frame.and_then(|frame| self.view(layer, &frame)) {
                Ok(view) if view.unseen.is_none() => return Ok(view),
                Err(_) if best.is_ok() => {}
                other => best = other,
            }
        }
        best
    }

    fn view(&mut self, layer: u32, frame: &Frame) -> Result<View, Blindness> {
        let scale = Scale { frame_pixel_mm: self.settings.pixel_mm, bed_pixel_mm: self.net.pixel_mm() };
        let first_coats = self.settings.limits.is_warmup(layer);
        self.memory.bed.view(frame, scale, &self.settings.excluded, first_coats)
    }

    fn inspect(&mut self, view: View) -> Result<(Findings, View), Blindness> {
        let readings = self
            .net
            .read(&view.evened, view.mapping.layout)
            .map_err(|error| Blindness::NetFailed(format!("{error:#}")))?;
        Ok((Findings::new(&readings, view.judged.clone(), &mut self.memory.parts), view))
    }
}
