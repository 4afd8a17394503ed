//! Settings, with the defaults that the documented figures were measured with.

mod check;
mod file;
mod load;
mod mistake;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use self::file::*;
use crate::{
    bed::{Calibrated, Exclusion, Ruler},
    geometry::FrameBox,
};

#[derive(Clone, Debug)]
pub struct Settings {
    pub ruler: Ruler,
    /// With this, the ruler is not needed.
    pub calibrated: Option<Arc<Calibrated>>,
    pub excluded: Vec<Exclusion>,
    /// Scored by the deformation net, whether or not a part is found there.
    pub asked: Vec<FrameBox>,
    /// Whether the deformation net scores the parts that are found.
    pub scores_parts: bool,
    /// Whether a part mask limits where SmallNet runs.
    pub only_near_parts: bool,
    pub slicing: Slicing,
    pub limits: Limits,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            ruler: None.into(),
            calibrated: None,
            excluded: Vec::new(),
            asked: Vec::new(),
            scores_parts: true,
            only_near_parts: false,
            slicing: Slicing::DEFAULT,
            limits: Limits::default(),
        }
    }
}

/// How fast a part's outline can move from layer to layer.
#[derive(Clone, Copy, Debug)]
pub struct Slicing {
    pub layer_um: f32,
    /// Of the flattest overhang, from the *vertical*; shops often quote it from the horizontal.
    pub overhang_degrees: f32,
}

impl Slicing {
    pub const DEFAULT: Self = Self { layer_um: 30.0, overhang_degrees: 45.0 };
    /// Parts begin and end, however steep their walls.
    const MOST_LAYERS_BETWEEN_MASKS: u32 = 20;

    /// The SmallNet paper's equation 8: how many layers an outline takes to move by one pixel.
    pub fn layers_between_masks(&self, pixel_mm: f32) -> u32 {
        let step_um = self.layer_um * self.overhang_degrees.to_radians().tan();
        ((1000.0 * pixel_mm / step_um) as u32).clamp(1, Self::MOST_LAYERS_BETWEEN_MASKS)
    }
}

/// The policy's numbers. Areas are in mm² and times in layers, so that they mean the same on every machine.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// Up to this layer the plate may show through.
    pub last_warmup_layer: Option<u32>,
    /// The raised area in one place that a rising edge must pass to stop the build.
    pub edge_floor_mm2: f32,
    /// The same on a part that the deformation net keeps calling deformed.
    pub deformed_floor_mm2: f32,
    /// The same for an edge that leapt up and then drew a streak.
    pub scoring_floor_mm2: f32,
    /// How much of a place's raised area must be growth.
    pub edge_growth_share: f32,
    /// From this raised area in one place, a part stands raised.
    pub edge_standing_mm2: f32,
    /// A step in the layer numbers beyond this is a gap.
    pub longest_step_layers: u32,
    /// Torn metal or debris of this area stops the build at once.
    pub severe_mm2: f32,
    /// A short feed counts if it covers this share of the bed, or this area of parts.
    pub short_feed_bed_share: f32,
    pub short_feed_part_mm2: f32,
    /// This many layers of short feed stop the build, if they fall within the span.
    pub short_feed_layers: usize,
    pub short_feed_span_layers: u32,
    /// How often one layer's recoat is asked for again.
    pub recoat_retries: u32,
    /// This many blind layers in a row, or among the last ten, are a monitor fault.
    pub blind_in_a_row: u32,
    pub blind_in_ten: u32,
    pub on_monitor_fault: OnMonitorFault,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum OnMonitorFault {
    /// Stop the build.
    Pause,
    /// Call for a technician and let the build run unguarded.
    Alarm,
}

impl Limits {
    pub fn is_warmup(&self, layer: u32) -> bool {
        self.last_warmup_layer.is_some_and(|last| layer <= last)
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            last_warmup_layer: Some(25),
            edge_floor_mm2: 22.0,
            deformed_floor_mm2: 20.0,
            scoring_floor_mm2: 6.0,
            edge_growth_share: 0.25,
            edge_standing_mm2: 8.0,
            longest_step_layers: 10,
            severe_mm2: 50.0,
            short_feed_bed_share: 1.0 / 3.0,
            short_feed_part_mm2: 40.0,
            short_feed_layers: 3,
            short_feed_span_layers: 50,
            recoat_retries: 2,
            blind_in_a_row: 3,
            blind_in_ten: 5,
            on_monitor_fault: OnMonitorFault::Pause,
        }
    }
}
