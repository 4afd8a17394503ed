//! The printer at work in the picture: the recoater over the bed, or the laser's glow.
//!
//! Both move. So whatever looks like them, and did so in the same place in one of the last two frames, is a fixed
//! shadow or reflection. Two, because the recoater parks at each end in turn.

use std::f32::consts::TAU;

use image::GrayImage;
use serde::{Deserialize, Serialize};

use super::{Blindness, CELL_PIXELS};
use crate::{
    geometry::BedBox,
    grid::{Cell, Grid, Layout},
};

/// The recoater is a band of at least this many cells across, dark and smooth along most of the bed.
const BAND_CELLS: usize = 2;
const BAND_SHARE: f32 = 0.6;
/// Against the bed's usual cell. What is darker still is the picture's own border.
const BAND_LEVELS: std::ops::Range<f32> = 0.1..0.55;
const BAND_GRAIN: f32 = 0.35;
const WHITE: u8 = 248;
/// The laser leaves a white core of at least this side, which reaches no further than this.
const CORE_PIXELS: u32 = 4;
const CORE_REACH_PIXELS: usize = 45;
const RAYS: usize = 16;

/// Where the last two frames showed either, the newest first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Intruders([Vec<BedBox>; 2]);

impl Intruders {
    /// A bare plate glints as the laser does, so `first_coats` looks for the recoater alone.
    pub fn check(
        &mut self,
        grey: &GrayImage,
        layout: Layout,
        excluded: &[BedBox],
        first_coats: bool,
    ) -> Result<(), Blindness> {
        let glows = layout.cells().filter(|&cell| !first_coats && glows(grey, layout, cell));
        let found: Vec<_> = glows
            .map(|cell| (Blindness::Laser, layout.bounds(&[cell]).grown(layout.cell_mm)))
            .chain(bands(grey, layout).into_iter().map(|band| (Blindness::Recoater, band)))
            .filter(|(_, place)| !excluded.iter().any(|area| area.contains(place.centre())))
            .collect();
        let is_fixed = |place: &BedBox| self.0.iter().flatten().any(|before| before.contains(place.centre()));
        let moved = found.iter().find(|(_, place)| !is_fixed(place)).map(|(cause, _)| cause.clone());
        self.0.swap(0, 1);
        self.0[0] = found.into_iter().map(|(_, place)| place).collect();
        moved.map_or(Ok(()), Err)
    }
}

fn corner(layout: Layout, cell: Cell) -> (u32, u32) {
    ((cell % layout.columns * CELL_PIXELS) as u32, (cell / layout.columns * CELL_PIXELS) as u32)
}

/// A white core in a halo. Raised metal glints too, but ends sharply and casts a shadow.
fn glows(grey: &GrayImage, layout: Layout, cell: Cell) -> bool {
    let at = |x: u32, y: u32| grey.get_pixel_checked(x, y).map(|pixel| pixel[0]);
    let square = |side: u32| (0..side * side).map(move |index| (index % side, index / side));
    let (left, top) = corner(layout, cell);
    let is_core =
        |&(x, y): &(u32, u32)| square(CORE_PIXELS).all(|(dx, dy)| at(x + dx, y + dy) >= Some(WHITE));
    let mut starts = square(CELL_PIXELS as u32 / 2).map(|(x, y)| (left + 2 * x, top + 2 * y));
    let Some((x, y)) = starts.find(is_core) else { return false };

    let fades = |ray: usize| {
        let (sin, cos) = (TAU * ray as f32 / RAYS as f32).sin_cos();
        let along = |step: usize| {
            let (x, y) = (x as f32 + 2.0 + cos * step as f32, y as f32 + 2.0 + sin * step as f32);
            at(x as u32, y as u32).filter(|_| x.min(y) >= 0.0)
        };
        let edge = (0..CORE_REACH_PIXELS).find(|&step| along(step) < Some(WHITE))?;
        let beyond: Vec<f32> =
            (edge..edge + 32).map(|step| along(step).map(f32::from)).collect::<Option<_>>()?;
        let powder = beyond[20..].iter().sum::<f32>() / 12.0;
        Some(beyond[2] > 1.06 * powder && beyond[..8].iter().all(|&grey| grey > 0.95 * powder))
    };
    4 * (0..RAYS).filter(|&ray| fades(ray) == Some(true)).count() >= 3 * RAYS
}

fn bands(grey: &GrayImage, layout: Layout) -> Vec<BedBox> {
    let (pixels, width) = (grey.as_raw(), grey.width() as usize);
    let looks = Grid::from_fn(layout, |cell| {
        let (left, top) = corner(layout, cell);
        let lines = (0..CELL_PIXELS)
            .step_by(2)
            .map(|row| &pixels[(top as usize + row) * width + left as usize..][..CELL_PIXELS]);
        lines.flat_map(|line| line.array_windows()).fold([0_u16; 2], |[level, grain], &[a, b, c]| {
            let [a, b, c] = [a, b, c].map(u16::from);
            [level + b, grain + (a + c).abs_diff(2 * b)]
        })
    });
    let [level, grain] = [0, 1].map(|measure| {
        let mut values: Vec<u16> = layout.cells().map(|cell| looks[cell][measure]).collect();
        f32::from(*values.select_nth_unstable(layout.cells().len() / 2).1)
    });
    let is_covered = |&cell: &Cell| {
        BAND_LEVELS.contains(&(f32::from(looks[cell][0]) / level))
            && f32::from(looks[cell][1]) < BAND_GRAIN * grain
    };
    let Layout { columns, rows, .. } = layout;
    let down = (0..columns).map(|column| (column..rows * columns).step_by(columns).collect());
    let across = (0..rows).map(|row| (row * columns..(row + 1) * columns).collect());
    let covered = |strip: &Vec<Cell>| {
        strip.iter().copied().filter(is_covered).count() as f32 >= BAND_SHARE * strip.len() as f32
    };
    let bands_of = |strips: Vec<Vec<Cell>>| -> Vec<BedBox> {
        let runs = strips.split(|strip| !covered(strip)).filter(|run| run.len() >= BAND_CELLS);
        runs.map(|run| layout.bounds(&run.concat())).collect()
    };
    [bands_of(down.collect()), bands_of(across.collect())].concat()
}
