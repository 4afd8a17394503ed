//! The segmenter's set: post-exposure tiles, with the share of each pixel that is a part.

use anyhow::Result;
use image::{GrayImage, Luma, imageops};
use imageproc::map::map_pixels;
use rayon::prelude::*;

use super::{
    Example, Plan, Set,
    scene::{RealBed, SIDE_PIXELS, Scene, start, with_gamma},
};
use crate::{
    bed::{light, resize},
    lab::labels::{LabelledExposure, Labels},
    sim::{self, Dice, Metal},
};

const SIZE: (u32, u32) = (SIDE_PIXELS as u32, SIDE_PIXELS as u32);
/// A label runs from 0 for powder to this for a part; `u8::MAX` is unknown.
const FULL: u8 = 254;
/// The share of tiles that are cut from real post-exposure pictures, if there are any.
const REAL_SHARE: f32 = 0.45;

/// A bed and its parts, both seen square on.
struct RealExposure<'a> {
    grey: GrayImage,
    parts: GrayImage,
    split: &'a str,
}

pub(super) fn plan(labels: &Labels, tiles: u64) -> Result<Plan<'_>> {
    let powder = RealBed::open_all(&labels.beds)?;
    let real: Vec<RealExposure> =
        labels.exposures.par_iter().map(RealExposure::open).collect::<Result<_>>()?;
    let draw = move |_, dice: &mut Dice| {
        // A job's layers are near copies, so each job is drawn equally often, however many it has.
        let jobs: Vec<&[RealExposure]> = real.chunk_by(|a, b| a.split == b.split).collect();
        Ok(vec![if !jobs.is_empty() && dice.chance(REAL_SHARE) {
            let job = *dice.pick(&jobs);
            dice.pick(job).tile(dice)
        } else {
            drawn(&Scene::draw(&powder, dice, 1.0, sim::jumble_exposed))
        }])
    };
    let shape = [SIDE_PIXELS, SIDE_PIXELS, 1];
    Ok(Plan {
        set: Set::Segmenter,
        picture_shape: shape,
        label_shape: shape,
        pieces: tiles,
        draw: Box::new(draw),
    })
}

fn drawn(scene: &Scene) -> Example {
    let share = |metal: Metal| {
        let white =
            |x, y| scene.canvas.spots[y as usize * scene.canvas.width + x as usize].truth.metal == metal;
        let (width, height) = scene.frame.dimensions();
        resize(&GrayImage::from_fn(width, height, |x, y| Luma([u8::MAX * u8::from(white(x, y))])), None, SIZE)
    };
    let (parts, unsure) = (share(Metal::Showing), share(Metal::Unsure));
    let label = parts
        .iter()
        .zip(unsure.iter())
        .map(|(&part, &unsure)| if unsure > 127 { u8::MAX } else { part.min(FULL) });
    Example {
        picture: light::even_exposed(&scene.bed()).into_raw(),
        label: label.collect(),
        split: scene.split.clone(),
    }
}

impl<'a> RealExposure<'a> {
    fn open(labelled: &'a LabelledExposure) -> Result<Self> {
        let (frame, view, mask) = labelled.open()?;
        let (grey, parts) = (view.mapping.rectify(&frame), view.mapping.rectify(&mask));
        Ok(Self { grey, parts, split: &labelled.photo.split })
    }

    /// At another gamma, and often at another scale. It is never mirrored: the lamp's side says where an edge lies.
    fn tile(&self, dice: &mut Dice) -> Example {
        let (width, height) = self.grey.dimensions();
        let zoom = if dice.chance(0.5) { 1.0 } else { dice.spread(0.7, 1.35) };
        let side = ((SIDE_PIXELS as f32 * zoom) as u32).min(width).min(height);
        let [left, top] = [width, height].map(|size| start(dice, (size - side) as usize) as u32);
        let cut =
            |picture| resize(&imageops::crop_imm(picture, left, top, side, side).to_image(), None, SIZE);
        let gamma = dice.spread(0.55, 1.4);
        let grey = map_pixels(&cut(&self.grey), |Luma([grey])| with_gamma(grey.into(), gamma));
        let label = cut(&self.parts).iter().map(|&part| part.min(FULL)).collect();
        Example { picture: light::even_exposed(&grey).into_raw(), label, split: self.split.into() }
    }
}
