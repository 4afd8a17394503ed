//! Training sets. `docs/training.md` describes the files.

mod crops;
mod dense;
mod exposed;
mod patches;
mod scene;

use std::{
    fs::{self, File},
    io::{BufWriter, Write},
    path::Path,
};

use anyhow::{Context, Result};
use image::{GrayImage, imageops};
use rayon::prelude::*;

pub use self::patches::Sampling;
use super::labels::{Labels, PIXEL_MM};
use crate::{inspect::Kind, sim::Dice};

/// The split of whatever shows no real picture.
const SIMULATED: &str = "simulated";

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Set {
    /// Post-recoat tiles, with the truth for each cell
    Smallnet,
    /// Post-exposure tiles, with their parts
    Segmenter,
    /// Crops of healthy and deformed parts
    Deformation,
    /// As deformation, with only the first 14 deformed layers of each real part, over-sampled
    EarlyOnset,
    /// The SmallNet paper's dataset #1: each 50 px square, three times
    Squares1,
    /// Its dataset #2: 50, 112 and 224 px around each square
    Squares2,
    /// Its dataset #3: as #2, after the recoat and after the exposure
    Squares3,
}

struct Example {
    picture: Vec<u8>,
    label: Vec<u8>,
    split: String,
}

fn flip(picture: &mut GrayImage, [across, down]: [bool; 2]) {
    if across {
        imageops::flip_horizontal_in_place(picture);
    }
    if down {
        imageops::flip_vertical_in_place(picture);
    }
}

/// Gives the examples of one numbered piece of a set.
type Draw<'a> = Box<dyn Fn(u64, &mut Dice) -> Result<Vec<Example>> + Sync + 'a>;

pub struct Plan<'a> {
    set: Set,
    /// Height, width and channels.
    picture_shape: [usize; 3],
    label_shape: [usize; 3],
    pub pieces: u64,
    draw: Draw<'a>,
}

impl<'a> Plan<'a> {
    pub fn new(set: Set, labels: &'a Labels, tiles: u64, seed: u64, sampling: Sampling) -> Result<Self> {
        match set {
            Set::Smallnet => dense::plan(labels, tiles),
            Set::Segmenter => exposed::plan(labels, tiles),
            Set::Deformation | Set::EarlyOnset => crops::plan(set, labels, tiles),
            Set::Squares1 | Set::Squares2 | Set::Squares3 => {
                patches::plan(set, labels, tiles, seed, sampling)
            }
        }
    }

    /// Gives the number of examples.
    pub fn write(&self, folder: &Path, seed: u64, progress: impl Fn(u64)) -> Result<usize> {
        let unwritable = || format!("cannot write to {}", folder.display());
        let description = folder.join("dataset.json");
        fs::create_dir_all(folder).with_context(unwritable)?;
        // Emptied first and filled last, so that a set that was cut short cannot be trained on.
        File::create(&description).with_context(unwritable)?;
        let create =
            |name: &str| File::create(folder.join(name)).map(BufWriter::new).with_context(unwritable);
        let mut files = [create("pictures.u8")?, create("labels.u8")?, create("splits.u16")?];

        let (dice, batch) = (Dice::new(seed), 4 * rayon::current_num_threads());
        let (mut splits, mut count) = (vec![SIMULATED.to_owned()], 0);
        for first in (0..self.pieces).step_by(batch) {
            let numbers = first..self.pieces.min(first + batch as u64);
            let pieces =
                numbers.clone().into_par_iter().map(|number| (self.draw)(number, &mut dice.numbered(number)));
            for Example { picture, label, split } in pieces.collect::<Result<Vec<_>>>()?.into_iter().flatten()
            {
                let known = splits.iter().position(|known| *known == split);
                let index = u16::try_from(known.unwrap_or(splits.len())).context("too many splits")?;
                splits.extend(known.is_none().then_some(split));
                for (file, bytes) in files.iter_mut().zip([&picture[..], &label, &index.to_le_bytes()]) {
                    file.write_all(bytes).with_context(unwritable)?;
                }
                count += 1;
            }
            progress(numbers.end);
        }
        files.iter_mut().try_for_each(Write::flush).with_context(unwritable)?;
        let fields = serde_json::json!({
            "set": self.set, "seed": seed, "examples": count, "picture_shape": self.picture_shape,
            "label_shape": self.label_shape, "splits": splits, "pixel_mm": PIXEL_MM, "kinds": Kind::ALL,
        });
        fs::write(description, format!("{fields:#}\n")).with_context(unwritable)?;
        Ok(count)
    }
}
