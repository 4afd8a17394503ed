//! Fixed reflections and shadows on the powder. Their edges are too sharp for the evening of the light, and a dark one
//! passes for a short feed.

use image::GrayImage;
use imageproc::filter::median_filter;
use serde::{Deserialize, Serialize};

use super::light::{contrast, even};
use crate::stored;

/// What is much smaller may be a crumb, and would leave its negative in every later layer.
const RADIUS_PIXELS: u32 = 15;
/// In log brightness. What is fainter is left alone, and what is stronger is a thing, to be excluded.
const FAINTEST: f32 = 0.02;
const STRONGEST: f32 = 0.35;
const UNCHANGED: u8 = 128;

/// For each pixel of the bed, its gain in 128ths.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shading(#[serde(with = "stored::packed")] Vec<u8>);

impl Shading {
    /// As much as all the clean coats have in common, so that one coat's own marks are not learnt.
    pub fn find(coats: &[GrayImage]) -> Self {
        let smooth: Vec<_> =
            coats.iter().map(|coat| median_filter(&even(coat), RADIUS_PIXELS, RADIUS_PIXELS)).collect();
        let gain = |pixel: usize| {
            let codes = || smooth.iter().map(|coat| coat.as_raw()[pixel]);
            let (darkest, brightest) = (codes().min().unwrap_or_default(), codes().max().unwrap_or_default());
            let common = 0.0_f32.clamp(contrast(darkest), contrast(brightest)).clamp(-STRONGEST, STRONGEST);
            let share = (common.abs() / FAINTEST - 1.0).clamp(0.0, 1.0);
            (f32::from(UNCHANGED) * (-common * share).exp()).round() as u8
        };
        Self((0..coats[0].len()).map(gain).collect())
    }

    pub fn remove(&self, bed: &mut GrayImage) {
        for (grey, &gain) in bed.iter_mut().zip(&self.0) {
            *grey = ((u16::from(*grey) * u16::from(gain) + 64) / u16::from(UNCHANGED)).min(255) as u8;
        }
    }
}
