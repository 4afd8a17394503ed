//! Whether each region of the bed can be judged.

use image::GrayImage;
use serde::{Deserialize, Serialize};

use super::{Blindness, CELL_PIXELS};
use crate::{
    geometry::BedBox,
    grid::{Cell, Layout},
    statistics::median,
};

/// Larger than most parts, so that a dark or shiny part is not taken for a fault of the camera.
const REGION_MM: f32 = 30.0;
/// Grey levels. Below `DARK` a region holds no usable contrast; below `DIM_BED` the bed as a whole does not.
const DARK: f32 = 3.0;
const DIM_BED: f32 = 9.0;
const GLARE: u8 = 252;
/// A region has lost its light or its grain when less than this share of the reference is left.
const LIGHT_LEFT: f32 = 0.35;
const GRAIN_LEFT: f32 = 0.3;
/// Grain, in grey levels: the least that shows powder at all, and as much as plain powder can be relied on to have.
const NO_GRAIN: f32 = 0.12;
const PLAIN_GRAIN: f32 = 1.0;
/// As a share of the brightness, more grain than any powder has.
const ALL_NOISE: f32 = 0.3;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Region {
    area: BedBox,
    level: f32,
    /// How far the brightness of small squares strays from their neighbours'. Defocus and covers take it away.
    grain: f32,
    glare: f32,
    flat: bool,
    fingerprint: u32,
}

/// How a bed looks, region by region.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Look(Vec<Region>);

impl Look {
    pub fn of(grey: &GrayImage, layout: Layout) -> Self {
        let spans = |cells: usize| {
            let count = ((cells as f32 * layout.cell_mm / REGION_MM).round() as usize).max(1);
            (0..count).map(move |index| index * cells / count..(index + 1) * cells / count)
        };
        let regions = spans(layout.rows)
            .flat_map(|rows| spans(layout.columns).map(move |columns| (columns, rows.clone())));
        Self(
            regions
                .map(|(columns, rows)| {
                    let corners: [Cell; 2] = [
                        rows.start * layout.columns + columns.start,
                        (rows.end - 1) * layout.columns + columns.end - 1,
                    ];
                    let lines = grey
                        .chunks(grey.width() as usize)
                        .take(rows.end * CELL_PIXELS)
                        .skip(rows.start * CELL_PIXELS);
                    measure(
                        lines.map(|line| &line[columns.start * CELL_PIXELS..columns.end * CELL_PIXELS]),
                        layout.bounds(&corners),
                    )
                })
                .collect(),
        )
    }

    /// The least that later frames should show. It is capped at what plain powder has, because the first frames
    /// of a build show a bright, textured plate.
    pub fn into_reference(mut self, earlier: Option<&Self>) -> Self {
        let typical = self.median(|region| region.level);
        for (index, region) in self.0.iter_mut().enumerate() {
            let earlier = earlier.map_or(*region, |earlier| earlier.0[index]);
            region.level = region.level.min(typical).min(earlier.level);
            region.grain = region.grain.min(PLAIN_GRAIN).min(earlier.grain);
        }
        self
    }

    /// Each region's place, grey level and grain.
    pub fn regions(&self) -> impl Iterator<Item = (BedBox, f32, f32)> {
        self.0.iter().map(|region| (region.area, region.level, region.grain))
    }

    /// The regions that cannot be judged, or why none can. It is held against the reference that is lit most alike.
    pub fn unseen(
        &self,
        references: &[Self],
        previous: Option<&Self>,
    ) -> Result<Vec<(Blindness, BedBox)>, Blindness> {
        let (level, grain) = (self.median(|region| region.level), self.median(|region| region.grain));
        if self.0.iter().all(|region| region.level < 2.0 * DIM_BED) && level < DIM_BED {
            return Err(Blindness::Dark);
        } else if self.median(|region| region.glare) > 0.5 {
            return Err(Blindness::Glare);
        } else if grain > ALL_NOISE * level.max(DIM_BED) {
            return Err(Blindness::Noise);
        } else if grain < NO_GRAIN && level >= DIM_BED {
            return Err(Blindness::NoGrain);
        }
        let unlikeness =
            |other: &Self| self.0.iter().zip(&other.0).map(|(a, b)| (a.level - b.level).abs()).sum::<f32>();
        let reference = references.iter().min_by(|a, b| unlikeness(a).total_cmp(&unlikeness(b)));
        let fault = |index: usize, region: &Region| {
            let expected = reference.map_or(region, |reference| &reference.0[index]);
            let lost_grain = expected.grain > 0.5 * PLAIN_GRAIN && region.grain < GRAIN_LEFT * expected.grain;
            // Compression can make a smooth region repeat, but never a grainy one.
            let repeated = region.grain > 0.5 * PLAIN_GRAIN
                && previous.and_then(|previous| previous.0.get(index)) == Some(region);
            if region.level < DARK.max(LIGHT_LEFT * expected.level) {
                Some(Blindness::Dark)
            } else if region.glare > 0.5 {
                Some(Blindness::Glare)
            } else if repeated {
                Some(Blindness::Frozen)
            } else {
                (region.flat || lost_grain).then_some(Blindness::NoGrain)
            }
        };
        Ok(self
            .0
            .iter()
            .enumerate()
            .filter_map(|(index, region)| Some((fault(index, region)?, region.area)))
            .collect())
    }

    fn median(&self, measure: impl Fn(&Region) -> f32) -> f32 {
        median(self.0.iter().map(measure))
    }
}

fn measure<'a>(lines: impl Iterator<Item = &'a [u8]>, area: BedBox) -> Region {
    let (mut count, mut sum, mut glaring, mut bends) = (0, 0, 0, 0);
    let (mut darkest, mut brightest) = (u8::MAX, 0);
    let mut fingerprint = crc32fast::Hasher::new();
    for line in lines.step_by(2) {
        fingerprint.update(line);
        count += line.len();
        for &grey in line {
            sum += u32::from(grey);
            glaring += u32::from(grey >= GLARE);
            (darkest, brightest) = (darkest.min(grey), brightest.max(grey));
        }
        let triples = line.iter().zip(&line[2..]).zip(&line[4..]);
        bends += triples
            .map(|((&a, &b), &c)| (u32::from(a) + u32::from(c)).abs_diff(2 * u32::from(b)))
            .sum::<u32>();
    }
    let mean = |total: u32| total as f32 / count as f32;
    Region {
        area,
        level: mean(sum),
        grain: mean(bends) / 2.0,
        glare: mean(glaring),
        flat: darkest == brightest,
        fingerprint: fingerprint.finalize(),
    }
}
