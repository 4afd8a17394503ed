//! The SmallNet paper's pre-filter: run the net only around the parts.
//!
//! Debris and short feeds start elsewhere, so the window also takes in whatever is not plain powder. What it can
//! miss is fainter than anything that stops a build.

use anyhow::Result;
use image::imageops;

use super::exposed::Sections;
use crate::{
    bed::{CELL_PIXELS, View, light::POWDER},
    geometry::BedBox,
    grid::{Cell, Grid, Layout},
    net::{Reading, SmallNet},
};

/// As far as the net and its context look around a cell.
const MARGIN_MM: f32 = 33.0;
/// In the evened picture, how far a plain cell's mean may stray from powder (3 %), and its pixels from it (25 %).
const PLAIN_MEAN: usize = 10;
const PLAIN_PIXEL: u8 = 55;
/// Fewer stray pixels than this are a speck.
const LEAST_PIXELS: usize = 6;

/// The part of the bed that SmallNet has to read, on whole cells; `None` if it is all plain and has no part.
pub fn window(view: &View, sections: &Sections) -> Option<BedBox> {
    let layout = view.mapping.layout;
    let wanted: Vec<Cell> =
        layout.cells().filter(|&cell| sections[cell].is_some() || !is_plain(view, cell)).collect();
    let cells: Vec<Cell> = layout.within(layout.bounds(&wanted).grown(MARGIN_MM)).collect();
    (!wanted.is_empty()).then(|| layout.bounds(&cells))
}

fn is_plain(view: &View, cell: Cell) -> bool {
    let (sum, strays) = view.pixels(cell).fold((0, 0), |(sum, strays), pixel| {
        (sum + usize::from(pixel), strays + usize::from(pixel.abs_diff(POWDER) > PLAIN_PIXEL))
    });
    (sum / (CELL_PIXELS * CELL_PIXELS)).abs_diff(POWDER.into()) <= PLAIN_MEAN && strays < LEAST_PIXELS
}

/// Outside the `window`, every cell reads as clean.
pub fn read(net: &SmallNet, view: &View, window: Option<BedBox>) -> Result<Grid<Reading>> {
    let layout = view.mapping.layout;
    let mut readings = Grid::filled(layout, Reading::default());
    if let Some(window) = window {
        let [left, top, columns, rows] = [window.left, window.top, window.width(), window.height()]
            .map(|mm| (mm / layout.cell_mm).round() as usize);
        let [x, y, width, height] = [left, top, columns, rows].map(|cells| (cells * CELL_PIXELS) as u32);
        let crop = imageops::crop_imm(&view.evened, x, y, width, height).to_image();
        let inside = net.read(&crop, Layout { columns, rows, ..layout })?;
        layout.within(window).enumerate().for_each(|(index, cell)| readings[cell] = inside[index]);
    }
    Ok(readings)
}
