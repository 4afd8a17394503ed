//! Evens out the light without flattening a wide short feed.
//!
//! Dividing by a local mean would remove both. But light changes gently everywhere, while a short feed is a step
//! along one line. So a smooth surface is fitted to the *slopes* between neighbouring blocks, and the few steps
//! count as outliers: what lies behind a step keeps its full depth, however wide it is.

use std::sync::LazyLock;

use image::GrayImage;
use nalgebra::{SMatrix, SVector};
use rayon::prelude::*;

use crate::{
    statistics::median,
    vectors::{nearest, vectorised},
};

/// The value of clean powder in an evened picture.
pub const POWDER: u8 = 128;

const BLOCKS: usize = 24;
const DEGREE: usize = 6;
/// Every product of powers of x and y up to the degree, less the constant, of which slopes say nothing.
const TERMS: usize = (DEGREE + 1) * (DEGREE + 2) / 2 - 1;
/// Each pass of the fit trusts a slope less if it is further than this from the last pass's surface.
const TOLERANCES: [f64; 4] = [1.0, 0.04, 0.015, 0.008];
/// Log brightness is held as an integer, in this many steps per factor of e.
const STEPS: f32 = 256.0;
const RANGE: i32 = 512;
/// Fine steps up to this contrast, and coarse ones for glints and shadows.
const KNEE: f32 = 0.12;
const CODES: f32 = 40.0;
/// In log brightness. A wall's shadow is fainter, or lies along fewer sides.
const LEAST_STEP: f64 = 0.12;

type Terms = SVector<f64, TERMS>;

static BLOCK_TERMS: LazyLock<Vec<Terms>> = LazyLock::new(|| {
    let terms = |block: usize| {
        let (x, y) = (centred(block % BLOCKS, BLOCKS), centred(block / BLOCKS, BLOCKS));
        Terms::from_iterator(powers().map(|(i, j)| x.powi(i as i32) * y.powi(j as i32)))
    };
    (0..BLOCKS * BLOCKS).map(terms).collect()
});

/// Each pixel's contrast against the powder around it, as the nets take it.
pub fn even(grey: &GrayImage) -> GrayImage {
    divide(grey, &Light::fit(&block_levels(grey)))
}

/// As `even`, where one melted part may cover most of the bed.
pub fn even_exposed(grey: &GrayImage) -> GrayImage {
    let levels = block_levels(grey);
    let mut light = Light::fit(&levels);
    light.level += light.step_to_margin(&levels);
    divide(grey, &light)
}

fn divide(grey: &GrayImage, light: &Light) -> GrayImage {
    static LOG: LazyLock<[i16; 256]> =
        LazyLock::new(|| std::array::from_fn(|grey| (log(grey as f32) * STEPS).round() as i16));
    static CODE: LazyLock<Vec<u8>> = LazyLock::new(|| {
        let code = |contrast: f32| f32::from(POWDER) + CODES * (contrast / KNEE).asinh();
        (-RANGE..=RANGE).map(|steps| code(steps as f32 / STEPS).round() as u8).collect()
    });
    let (log, code) = (&*LOG, &CODE[..=2 * RANGE as usize]);
    let (width, height) = (grey.width() as usize, grey.height() as usize);
    let xs: Vec<f32> = (0..width).map(|x| centred(x, width) as f32).collect();

    let mut evened = grey.clone();
    evened.par_chunks_mut(width).enumerate().for_each_init(
        || vec![0; width],
        |lit, (y, row)| {
            let along_row = light.along_row(centred(y, height));
            vectorised(
                #[inline(always)]
                || {
                    for (lit, x) in lit.iter_mut().zip(&xs) {
                        let light = along_row.iter().rev().fold(0.0, |sum, term| sum * x + term) * STEPS;
                        *lit = nearest(light.clamp(-8192.0, 8192.0));
                    }
                },
            );
            for (pixel, &lit) in row.iter_mut().zip(lit.iter()) {
                let contrast = i32::from(log[usize::from(*pixel)]) - lit;
                *pixel = code[(contrast.clamp(-RANGE, RANGE) + RANGE) as usize];
            }
        },
    );
    evened
}

/// The log brightness against the powder's that an evened pixel stands for.
pub fn contrast(code: u8) -> f32 {
    KNEE * ((f32::from(code) - f32::from(POWDER)) / CODES).sinh()
}

fn log(grey: f32) -> f32 {
    (grey + 1.0).ln()
}

/// The middle of one of `count` equal spans, on a scale from -1 to 1.
fn centred(index: usize, count: usize) -> f64 {
    (2 * index + 1) as f64 / count as f64 - 1.0
}

fn block_levels(grey: &GrayImage) -> Vec<f64> {
    let (width, height) = (grey.width() as usize, grey.height() as usize);
    let span = |block: usize, size: usize| block * size / BLOCKS..(block + 1) * size / BLOCKS;
    let pixels: &[u8] = grey;
    (0..BLOCKS * BLOCKS)
        .map(|block| {
            let (columns, rows) = (span(block % BLOCKS, width), span(block / BLOCKS, height));
            let count = columns.len() * rows.len();
            let sum: u32 = rows
                .map(|y| {
                    pixels[y * width..][columns.clone()].iter().map(|&grey| u32::from(grey)).sum::<u32>()
                })
                .sum();
            log(sum as f32 / count as f32).into()
        })
        .collect()
}

/// Log brightness of clean powder over the bed.
struct Light {
    weights: Terms,
    level: f64,
}

impl Light {
    fn fit(levels: &[f64]) -> Self {
        let terms = &*BLOCK_TERMS;
        let across = (0..levels.len()).filter(|block| block % BLOCKS > 0).map(|block| (block - 1, block));
        let down = (BLOCKS..levels.len()).map(|block| (block - BLOCKS, block));
        let slopes: Vec<_> =
            across.chain(down).map(|(a, b)| (terms[b] - terms[a], levels[b] - levels[a])).collect();

        let mut weights = Terms::zeros();
        for tolerance in TOLERANCES {
            let (mut normal, mut target) = (SMatrix::<f64, TERMS, TERMS>::identity() * 1e-9, Terms::zeros());
            vectorised(
                #[inline(always)]
                || {
                    // Four at a time, so that each sum is loaded and stored a quarter as often.
                    for four in slopes.as_chunks::<4>().0 {
                        let mut trusted = [[0.0; TERMS]; 4];
                        for (trusted, (terms, slope)) in trusted.iter_mut().zip(four) {
                            let trust = 1.0 / (1.0 + ((slope - terms.dot(&weights)) / tolerance).powi(2));
                            *trusted = (terms * trust).into();
                        }
                        let [a, b, c, d] = &trusted;
                        for (index, column) in normal.data.0.iter_mut().chain(&mut target.data.0).enumerate()
                        {
                            let factor = |each: usize| *four[each].0.get(index).unwrap_or(&four[each].1);
                            let (p, q, r, s) = (factor(0), factor(1), factor(2), factor(3));
                            for row in 0..TERMS {
                                column[row] += p * a[row] + q * b[row] + (r * c[row] + s * d[row]);
                            }
                        }
                    }
                },
            );
            weights = normal.cholesky().map_or(weights, |normal| normal.solve(&target));
        }
        // Above the median, because most faults are darker than powder and may cover half of the bed.
        let mut rest: Vec<f64> =
            levels.iter().zip(terms).map(|(level, terms)| level - terms.dot(&weights)).collect();
        let level = *rest.select_nth_unstable_by(levels.len() * 3 / 5, f64::total_cmp).1;
        Self { weights, level }
    }

    /// Powder lies all round a part. So if all four sides differ from the level in one way, that is the part's level.
    fn step_to_margin(&self, levels: &[f64]) -> f64 {
        let off = |block: usize| (levels[block] - BLOCK_TERMS[block].dot(&self.weights) - self.level) as f32;
        let sides = [(0, 1), (0, BLOCKS), (BLOCKS - 1, BLOCKS), (BLOCKS * (BLOCKS - 1), 1)];
        let steps = sides
            .map(|(first, stride)| f64::from(median((0..BLOCKS).map(|index| off(first + index * stride)))));
        let is_ringed = [1.0, -1.0].iter().any(|sign| steps.iter().all(|step| sign * step > LEAST_STEP));
        if is_ringed { steps.iter().sum::<f64>() / 4.0 } else { 0.0 }
    }

    /// The coefficients of 1, x, x² and so on at height `y`.
    fn along_row(&self, y: f64) -> [f32; DEGREE + 1] {
        let mut row = [0.0; DEGREE + 1];
        row[0] = self.level;
        for ((i, j), weight) in powers().zip(&self.weights) {
            row[i] += weight * y.powi(j as i32);
        }
        row.map(|term| term as f32)
    }
}

fn powers() -> impl Iterator<Item = (usize, usize)> {
    (0..=DEGREE).flat_map(|i| (0..=DEGREE - i).map(move |j| (i, j))).skip(1)
}

#[cfg(test)]
mod tests {
    use image::Luma;

    use super::*;

    fn lamp(x: u32, y: u32) -> f32 {
        180.0 * (-((x as f32 - 200.0).powi(2) + (y as f32 - 400.0).powi(2)) / 300_000.0).exp()
    }

    #[test]
    fn uneven_light_becomes_level() {
        let evened = even(&GrayImage::from_fn(600, 600, |x, y| Luma([lamp(x, y).round() as u8])));
        assert!(evened.iter().all(|value| value.abs_diff(POWDER) <= 4));
    }

    #[test]
    fn a_melted_part_that_fills_the_plate_is_not_taken_for_powder() {
        let melted = |x, y| if (45..555).contains(&x) && (45..555).contains(&y) { 1.35 } else { 1.0 };
        let evened = even_exposed(&GrayImage::from_fn(600, 600, |x, y| {
            Luma([(lamp(x, y) * melted(x, y)).round() as u8])
        }));
        assert!(evened[(300, 300)][0] > POWDER + 40, "{:?}", evened[(300, 300)]);
        assert!(evened[(10, 300)][0].abs_diff(POWDER) < 10, "{:?}", evened[(10, 300)]);
    }

    #[test]
    fn a_wide_short_feed_keeps_its_depth_far_from_its_front() {
        let fed = |x, y| if x + y / 3 < 330 { 0.88 } else { 1.0 };
        let evened =
            even(&GrayImage::from_fn(600, 600, |x, y| Luma([(lamp(x, y) * fed(x, y)).round() as u8])));
        assert!(evened[(40, 300)][0] < POWDER - 28, "{:?}", evened[(40, 300)]);
        assert!(evened[(500, 300)][0].abs_diff(POWDER) < 6, "{:?}", evened[(500, 300)]);
    }
}
