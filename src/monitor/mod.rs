//! One step a layer: `bed`, then `net` and `inspect`, then `policy`. Every command judges through it.

mod exposure;
mod record;

use std::time::Duration;

use anyhow::Result;
use image::GrayImage;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub use self::{exposure::Exposure, record::Record};
use crate::{
    bed::{Bed, Blindness, Mapping, Scale, View},
    camera::Frame,
    config::Settings,
    geometry::{BedBox, FrameBox},
    inspect::{Findings, PartMask, Tracker, crops, foreign, prefilter},
    net::Nets,
    policy::{Decision, Observation, Policy, Reason},
};

pub struct Verdict {
    pub layer: u32,
    /// As it was given to `step`.
    pub time: Duration,
    pub decision: Decision,
    /// Empty if no frame could be judged.
    pub findings: Findings,
    /// The boxes that the settings ask about, each with its deformation score if it could be seen.
    pub asked: Vec<(FrameBox, Option<f32>)>,
    /// The layer whose exposure gave the part mask, if there is one.
    pub mask_layer: Option<u32>,
    /// Where the bed lies in the frame, once it has been found.
    pub mapping: Option<Mapping>,
    /// The evenly lit bed, if any of it was judged.
    pub picture: Option<GrayImage>,
    /// The camera's frame that was judged, or else the last one that was refused.
    pub frame: Option<Frame>,
    /// Why not all was seen, and where, unless it is everywhere.
    pub unseen: Option<(Blindness, Option<BedBox>)>,
    pub excluded: Vec<BedBox>,
    /// How near the worst edge is to the floor: 1 is there.
    pub severity: f32,
}

impl Verdict {
    /// With nothing that was seen.
    pub fn bare(layer: u32, time: Duration, decision: Decision) -> Self {
        Self {
            layer,
            time,
            decision,
            findings: Findings::default(),
            asked: Vec::new(),
            mask_layer: None,
            mapping: None,
            picture: None,
            frame: None,
            unseen: None,
            excluded: Vec::new(),
            severity: 0.0,
        }
    }
}

/// All that is remembered between layers. Its size is bounded by the bed's.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Memory {
    bed: Bed,
    mask: Option<PartMask>,
    metal: Tracker,
    pub policy: Policy,
}

#[derive(Clone)]
pub struct Monitor<'a> {
    nets: &'a Nets,
    settings: Settings,
    pub memory: Memory,
}

impl<'a> Monitor<'a> {
    pub fn new(nets: &'a Nets, settings: Settings) -> Self {
        Self { nets, settings, memory: Memory::default() }
    }

    /// Judges a layer by the first of its post-recoat `frames` that shows the whole bed, and takes no more of them.
    /// Giving a layer's number again means that it was recoated again.
    pub fn step(
        &mut self,
        layer: u32,
        frames: impl IntoIterator<Item = Result<Frame, Blindness>>,
        time: Duration,
    ) -> Verdict {
        self.memory.mask.take_if(|mask| !mask.holds_at(layer));
        let mut asked: Vec<_> = self.settings.asked.iter().map(|&area| (area, None)).collect();
        let (view, frame) = self.best_view(layer, frames);
        let inspected = view.and_then(|view| {
            Ok((in_pool(|| self.inspect(layer, &view, &mut asked)).map_err(net_failed)?, view))
        });
        let (findings, unseen, mapping, picture) = match inspected {
            Ok((findings, View { mapping, evened, unseen, .. })) => (
                Some(findings),
                unseen.map(|(cause, place)| (cause, Some(place))),
                Some(mapping),
                Some(evened),
            ),
            Err(blindness) => (None, Some((blindness, None)), self.mapping(), None),
        };
        let observation = Observation { findings: findings.as_ref(), unseen: unseen.clone() };
        Verdict {
            layer,
            time,
            decision: self.memory.policy.decide(layer, &observation, &self.settings.limits),
            findings: findings.unwrap_or_default(),
            asked,
            mask_layer: self.memory.mask.as_ref().map(|mask| mask.layer),
            mapping,
            picture,
            frame,
            unseen,
            excluded: mapping
                .iter()
                .flat_map(|mapping| self.settings.excluded.iter().map(|each| each.on(mapping)))
                .collect(),
            severity: self.memory.policy.severity(&self.settings.limits),
        }
    }

    /// A layer that should have come.
    pub fn miss(&mut self, cause: Blindness) -> Decision {
        self.memory.policy.miss(cause, &self.settings.limits)
    }

    /// Accepts the place that `reason` names, and gives the next reason to stop in the same layer, if there is one.
    pub fn acknowledge(&mut self, reason: &Reason) -> Option<Reason> {
        self.memory.policy.acknowledge(reason, &self.settings.limits)
    }

    /// Why a layer could not be judged from this camera now. It changes nothing.
    pub fn check_sight(&self, frame: &Frame) -> Result<(), Blindness> {
        match &self.settings.calibrated {
            Some(calibrated) => calibrated.check_sight(&self.memory.bed, frame),
            None => self.memory.bed.check_sight(frame, self.scale()),
        }
    }

    fn mapping(&self) -> Option<Mapping> {
        self.settings.calibrated.as_ref().map(|calibrated| calibrated.mapping).or(self.memory.bed.mapping())
    }

    fn view(&mut self, layer: u32, frame: &Frame) -> Result<View, Blindness> {
        let (scale, Settings { calibrated, excluded, limits, .. }) = (self.scale(), &self.settings);
        match calibrated {
            Some(calibrated) => {
                calibrated.view(&mut self.memory.bed, frame, excluded, limits.is_warmup(layer))
            }
            None => self.memory.bed.view(frame, scale, excluded, limits.is_warmup(layer)),
        }
    }

    /// Failing a whole view, a partial one; failing that, the last frame's fault.
    fn best_view(
        &mut self,
        layer: u32,
        frames: impl IntoIterator<Item = Result<Frame, Blindness>>,
    ) -> (Result<View, Blindness>, Option<Frame>) {
        let mut best = (Err(Blindness::NoFrame), None);
        for frame in frames {
            let view =
                frame.as_ref().map_err(Clone::clone).and_then(|frame| in_pool(|| self.view(layer, frame)));
            // After the laser, frames show melted metal, which would pass for raised.
            let is_last = matches!(view, Ok(View { unseen: None, .. }) | Err(Blindness::Laser));
            // That a second try shows the same says nothing of why the first was refused.
            let is_repeat = matches!(view, Err(Blindness::Frozen)) && best.1.is_some();
            if view.is_ok() || best.0.is_err() && !is_repeat {
                best = (view, frame.ok());
            }
            if is_last {
                break;
            }
        }
        best
    }

    fn scale(&self) -> Scale {
        Scale { ruler: self.settings.ruler, bed_pixel_mm: self.nets.pixel_mm }
    }

    fn inspect(
        &mut self,
        layer: u32,
        view: &View,
        asked: &mut [(FrameBox, Option<f32>)],
    ) -> Result<Findings> {
        let (layout, smallnet) = (view.mapping.layout, &self.nets.smallnet);
        let exposed = self.memory.mask.as_ref().map(|mask| mask.sections(&view.mapping));
        let readings = match exposed.as_ref().filter(|_| self.settings.only_near_parts) {
            Some(sections) => prefilter::read(smallnet, view, prefilter::window(view, sections))?,
            None => smallnet.read(&view.evened, layout)?,
        };
        let mut findings =
            Findings::new(layer, &readings, view.judged.clone(), exposed.as_ref(), &mut self.memory.metal);
        findings.bare = findings.bare.or_else(|| foreign::find(view, exposed.as_ref()));

        let deformation = |areas: Vec<BedBox>| {
            let mut cells = areas.iter().flat_map(|area| layout.within(area.grown(layout.cell_mm / 2.0)));
            let crops = cells
                .any(|cell| view.judged[cell])
                .then(|| crops::of(&view.evened, &areas, self.nets.pixel_mm));
            self.nets.deformation.score(&crops.unwrap_or_default())
        };
        if self.settings.scores_parts {
            findings.parts.par_iter_mut().try_for_each(|part| {
                deformation(part.areas(layout).collect()).map(|score| part.deformation = score)
            })?;
        }
        for (area, score) in asked {
            *score = deformation(vec![view.mapping.bed_box(*area)])?;
        }
        Ok(findings)
    }
}

/// From outside the pool, each parallel loop would have to wake a worker and then be woken by it.
fn in_pool<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    rayon::scope(|_| work())
}

fn net_failed(error: anyhow::Error) -> Blindness {
    Blindness::NetFailed(format!("{error:#}"))
}
