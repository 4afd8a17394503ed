//! A square of bed to train on, simulated or cut from a real picture, with the truth for each spot.

use anyhow::Result;
use image::{GrayImage, Luma};
use imageproc::filter::gaussian_blur_f32;
use rayon::prelude::*;

use super::SIMULATED;
use crate::{
    bed,
    camera::file::through_jpeg,
    geometry::BedBox,
    lab::labels::{LabelledBed, PIXEL_MM},
    sim::{self, Canvas, Dice, Optics},
};

pub const SIDE_PIXELS: usize = 512;
pub const SIDE_MM: f32 = SIDE_PIXELS as f32 * PIXEL_MM;
pub const EXTENT: BedBox = BedBox { left: 0.0, top: 0.0, right: SIDE_MM, bottom: SIDE_MM };
/// The share of scenes that are cut from real beds, if there are any.
const REAL_SHARE: f32 = 0.45;

/// A real bed, seen square on. Its canvas's brightness is in grey levels.
pub struct RealBed<'a> {
    canvas: Canvas,
    labelled: &'a LabelledBed,
}

impl<'a> RealBed<'a> {
    pub fn open_all(beds: &'a [LabelledBed]) -> Result<Vec<Self>> {
        beds.par_iter().map(|labelled| Ok(Self { canvas: labelled.canvas()?, labelled })).collect()
    }
}

pub struct Scene {
    pub frame: GrayImage,
    pub canvas: Canvas,
    /// A real picture's own labels, without what was drawn over it.
    pub labelled: Option<Canvas>,
    pub split: String,
}

impl Scene {
    /// `paint` draws on all simulated powder, and on this share of real powder.
    pub fn draw(
        real: &[RealBed],
        dice: &mut Dice,
        overpainted: f32,
        paint: impl FnOnce(&mut Canvas, &mut Dice),
    ) -> Self {
        let mut left =
            dice.between(0.0, real.iter().map(|bed| bed.labelled.weight).sum::<f32>() / REAL_SHARE);
        let chosen = real.iter().find(|bed| {
            left -= bed.labelled.weight;
            left < 0.0
        });
        match chosen {
            Some(bed) => Self::real(bed, dice, overpainted, paint),
            None => Self::simulated(dice, paint),
        }
    }

    fn simulated(dice: &mut Dice, paint: impl FnOnce(&mut Canvas, &mut Dice)) -> Self {
        let mut canvas = Canvas::new(EXTENT, EXTENT, dice.spread(0.22, 0.42));
        sim::powder(&mut canvas, &mut dice.split(), &mut dice.split());
        paint(&mut canvas, dice);
        let mut optics = Optics::random(dice);
        optics.level *= dice.spread(0.5, 1.15);
        let frame = perhaps_compressed(optics.photograph(&canvas, dice.sign(), dice), dice);
        Self { frame, canvas, labelled: None, split: SIMULATED.into() }
    }

    /// At another scale and gamma, and through a worse camera.
    fn real(
        real: &RealBed,
        dice: &mut Dice,
        overpainted: f32,
        paint: impl FnOnce(&mut Canvas, &mut Dice),
    ) -> Self {
        let source = &real.canvas;
        let side = ((SIDE_MM / source.pixel_mm * dice.spread(0.78, 1.3)) as usize)
            .min(source.width)
            .min(source.height);
        let (left, top) = (start(dice, source.width - side), start(dice, source.height - side));
        let mut photographed = Canvas::new(EXTENT, EXTENT, SIDE_MM / side as f32);
        for (row, line) in photographed.spots.chunks_mut(side).enumerate() {
            line.copy_from_slice(&source.spots[(top + row) * source.width + left..][..side]);
        }
        let mut canvas = photographed.clone();
        canvas.paint_all(|_, spot| spot.brightness = 1.0);
        if dice.chance(overpainted) {
            paint(&mut canvas, dice);
        }
        let (gamma, light, noise) =
            (dice.spread(0.6, 1.6), dice.spread(0.55, 1.1), dice.sometimes(0.4, 0.5, 2.5));
        let frame = GrayImage::from_fn(side as u32, side as u32, |x, y| {
            let index = y as usize * side + x as usize;
            let grey = light * photographed.spots[index].brightness * canvas.spots[index].brightness;
            with_gamma((grey + noise * dice.normal()).max(0.0), gamma)
        });
        let frame = if dice.chance(0.3) {
            gaussian_blur_f32(&frame, dice.between(0.1, 0.3) / canvas.pixel_mm)
        } else {
            frame
        };
        let frame = perhaps_compressed(frame, dice);
        Self { frame, canvas, labelled: Some(photographed), split: real.labelled.photo.split.clone() }
    }

    /// At the model's scale, as the monitor would even it.
    pub fn bed(&self) -> GrayImage {
        bed::resize(&self.frame, None, (SIDE_PIXELS as u32, SIDE_PIXELS as u32))
    }
}

/// Where to cut, given this much room: against an edge more often than not, because the hard cases lie there.
pub fn start(dice: &mut Dice, room: usize) -> usize {
    (dice.between(-0.5, 1.5).clamp(0.0, 1.0) * room as f32) as usize
}

pub fn with_gamma(grey: f32, gamma: f32) -> Luma<u8> {
    Luma([(100.0 * (grey / 100.0).powf(gamma)).round() as u8])
}

fn perhaps_compressed(frame: GrayImage, dice: &mut Dice) -> GrayImage {
    if dice.chance(0.5) { frame } else { through_jpeg(&frame, dice.count(40, 95) as u8) }
}
