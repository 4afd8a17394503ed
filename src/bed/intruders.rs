//! The printer at work in the picture: the recoater over the bed, or the laser's glow.
//!
//! Both move, which tells them from a fixed shadow or reflection. So each frame is held against the last two: two,
//! because the recoater parks at each end in turn.

use std::f32::consts::TAU;

use image::GrayImage;
use serde::{Deserialize, Serialize};

use super::{Blindness, CELL_PIXELS};
use crate::{
    geometry::BedBox,
    grid::{Cell, Grid, Layout},
};

/// The recoater is a band of at least this many cells across and as long as the bed. It has less than this share of
/// the light that was there before, and of the bed's usual grain.
const BAND_CELLS: usize = 2;
const BAND_LIGHT: f32 = 0.65;
const BAND_GRAIN: f32 = 0.35;
const WHITE: u8 = 248;
/// The laser leaves a white core of at least this side, which reaches no further than this.
const CORE_PIXELS: u32 = 4;
const CORE_REACH_PIXELS: usize = 45;
const RAYS: usize = 16;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Sighting {
    /// The cells that hold a white pixel; in a frame with the laser, only those that glow.
    #[serde(default)]
    whites: Grid<bool>,
    /// Each column of cells, then each row: its light and its grain, as shares of the bed's.
    strips: [Vec<[f32; 2]>; 2],
}

/// The last two frames, the newest first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Intruders([Sighting; 2]);

impl Intruders {
    /// A bare plate glints as the laser does, so `first_coats` looks for the recoater alone.
    pub fn check(
        &mut self,
        grey: &GrayImage,
        layout: Layout,
        excluded: &[BedBox],
        first_coats: bool,
    ) -> Result<(), Blindness> {
        let is_excluded = |cell: Cell| excluded.iter().any(|area| area.contains(layout.centre(cell)));
        let mut now = Sighting { whites: whites(grey, layout), strips: strips(grey, layout) };
        // A support's tip is white in every layer, but passes for a glow in only some.
        let was_white = |cell: Cell| {
            let mut earlier =
                self.0.iter().map(|before| &before.whites).filter(|whites| whites.layout() == layout);
            earlier.any(|whites| layout.around(cell).any(|cell| whites[cell]))
        };
        let is_laser = |cell: Cell| {
            now.whites[cell] && !was_white(cell) && !is_excluded(cell) && glows(grey, layout, cell)
        };
        let has_laser = !first_coats && layout.cells().any(is_laser);
        if has_laser {
            // What it has just melted must not excuse it in the next frame.
            now.whites = Grid::from_fn(layout, |cell| now.whites[cell] && glows(grey, layout, cell));
        }
        let has_recoater = (0..2).any(|axis| self.has_new_band(axis, &now.strips[axis]));
        self.0.swap(0, 1);
        self.0[0] = now;
        match (has_laser, has_recoater) {
            (true, _) => Err(Blindness::Laser),
            (_, true) => Err(Blindness::Recoater),
            _ => Ok(()),
        }
    }

    fn has_new_band(&self, axis: usize, strips: &[[f32; 2]]) -> bool {
        let was_lighter = |index: usize| {
            self.0.iter().map(|before| &before.strips[axis]).all(|before| {
                before.len() == strips.len() && strips[index][0] < BAND_LIGHT * before[index][0]
            })
        };
        let covered: Vec<bool> =
            (0..strips.len()).map(|index| was_lighter(index) && strips[index][1] < BAND_GRAIN).collect();
        covered.windows(BAND_CELLS).any(|band| !band.contains(&false))
    }
}

fn whites(grey: &GrayImage, layout: Layout) -> Grid<bool> {
    let has_white = |pixels: &[u8]| pixels.iter().fold(0, |most, &grey| grey.max(most)) >= WHITE;
    let mut whites = Grid::filled(layout, false);
    for (y, line) in grey.chunks(grey.width() as usize).enumerate().filter(|(_, line)| has_white(line)) {
        for (column, pixels) in line.chunks(CELL_PIXELS).enumerate() {
            whites[y / CELL_PIXELS * layout.columns + column] |= has_white(pixels);
        }
    }
    whites
}

/// A white core in a halo. Raised metal glints too, but ends sharply and casts a shadow.
fn glows(grey: &GrayImage, layout: Layout, cell: Cell) -> bool {
    let at = |x: u32, y: u32| grey.get_pixel_checked(x, y).map(|pixel| pixel[0]);
    let square = |side: u32| (0..side * side).map(move |index| (index % side, index / side));
    let (left, top) =
        ((cell % layout.columns * CELL_PIXELS) as u32, (cell / layout.columns * CELL_PIXELS) as u32);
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

fn strips(grey: &GrayImage, layout: Layout) -> [Vec<[f32; 2]>; 2] {
    let width = grey.width() as usize;
    let mut looks = Vec::with_capacity(layout.cells().len());
    for band in grey.chunks(CELL_PIXELS * width) {
        let (mut light, mut grain) = (vec![0_u16; width], vec![0_u16; width]);
        for line in band.chunks(width).step_by(2) {
            let triples = line.iter().zip(&line[1..]).zip(&line[2..]);
            for ((light, grain), ((&a, &b), &c)) in light.iter_mut().zip(&mut grain).zip(triples) {
                *light += u16::from(b);
                *grain += (u16::from(a) + u16::from(c)).abs_diff(2 * u16::from(b));
            }
        }
        // The last two triples reach into the next cell.
        let total = |columns: &[u16]| columns[..CELL_PIXELS - 2].iter().sum::<u16>();
        let cells = light.chunks_exact(CELL_PIXELS).zip(grain.chunks_exact(CELL_PIXELS));
        looks.extend(cells.map(|(light, grain)| [total(light), total(grain)]));
    }
    let medians = |cells: Vec<Cell>| {
        [0, 1].map(|measure| {
            let mut values: Vec<u16> = cells.iter().map(|&cell| looks[cell][measure]).collect();
            f32::from(*values.select_nth_unstable(cells.len() / 2).1)
        })
    };
    let usual = medians(layout.cells().collect()).map(|value| value.max(1.0));
    let shares = |cells: Vec<Cell>| {
        let [light, grain] = medians(cells);
        [light / usual[0], grain / usual[1]]
    };
    let Layout { columns, rows, .. } = layout;
    [
        (0..columns).map(|column| shares((column..rows * columns).step_by(columns).collect())).collect(),
        (0..rows).map(|row| shares((row * columns..(row + 1) * columns).collect())).collect(),
    ]
}
