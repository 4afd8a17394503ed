//! Writes a dense training set. `docs/training.md` describes the files.

use std::{
    fs::{self, File},
    io::Write,
    path::Path,
};

use anyhow::Result;
use rayon::prelude::*;

use super::{
    labels::RealBed,
    tile::{PIXEL_MM, TILE_CELLS, TILE_PIXELS, Tile},
};
use crate::{inspect::Kind, sim::Dice};

/// The share of tiles that are cut from real beds, if there are any.
const REAL_SHARE: f32 = 0.45;
const BATCH: u64 = 32;

pub fn write(folder: &Path, seed: u64, tiles: u64, real: &[RealBed], progress: impl Fn(u64)) -> Result<()> {
    fs::create_dir_all(folder)?;
    let (mut pictures, mut cells) =
        (File::create(folder.join("pictures.u8"))?, File::create(folder.join("cells.u8"))?);
    let dice = Dice::new(seed);
    for first in (0..tiles).step_by(BATCH as usize) {
        let numbers = first..tiles.min(first + BATCH);
        let batch: Vec<Tile> =
            numbers.clone().into_par_iter().map(|number| draw(real, &mut dice.numbered(number))).collect();
        for tile in batch {
            pictures.write_all(&tile.evened)?;
            cells.write_all(tile.cells.as_flattened())?;
        }
        progress(numbers.end);
    }
    let description = serde_json::json!({
        "seed": seed, "tiles": tiles, "tile_pixels": TILE_PIXELS, "tile_cells": TILE_CELLS,
        "pixel_mm": PIXEL_MM, "kinds": Kind::ALL, "real_pictures": real.len(),
    });
    Ok(fs::write(folder.join("dataset.json"), format!("{description:#}\n"))?)
}

fn draw(real: &[RealBed], dice: &mut Dice) -> Tile {
    let mut left = dice.between(0.0, real.iter().map(|bed| bed.weight).sum::<f32>() / REAL_SHARE);
    let chosen = real.iter().find(|bed| {
        left -= bed.weight;
        left < 0.0
    });
    match chosen {
        Some(bed) => Tile::real(bed, dice),
        None => Tile::simulated(dice),
    }
}
