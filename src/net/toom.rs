//! Toom and Cook's shortcut, down the picture: six rows of output from three rows of weights take 8 rows of
//! multiplications in place of 18. It is exact, because it stays in integers, but it needs values wider than a byte.
//!
//! Inputs and weights are taken as polynomials, and multiplied at the points 0, ±1, ±2, ±½ and ∞.

use std::num::Wrapping;

use super::kernel::{LANES, STRIP, Sums};

pub const OUTPUTS: usize = 6;
pub const TAPS: usize = 3;
pub const POINTS: usize = OUTPUTS + TAPS - 1;
/// The results come out 360 = 45 × 8 times too large, modulo 2³². The 45 has an inverse, and the 8 costs three bits.
pub const LARGEST_SUM: i64 = 1 << 28;
const INVERSE_OF_45: i32 = 0xa4fa_4fa5_u32 as i32;

/// Each tap's factor in the weight at each point.
pub const FACTORS: [[i16; TAPS]; POINTS] =
    [[90, 0, 0], [-20, -20, -20], [-20, 20, -20], [1, 2, 4], [1, -2, 4], [4, 2, 1], [4, -2, 1], [0, 0, 90]];

/// `points` gets a row for each point, as long as each of `rows`.
#[inline(always)]
pub fn evaluate(rows: [&[[u8; LANES]]; POINTS], points: &mut [[i16; LANES]]) {
    let length = points.len() / POINTS;
    for index in 0..length {
        let (mut inputs, mut values) = ([[0; LANES]; POINTS], [[0; LANES]; POINTS]);
        for (input, row) in inputs.iter_mut().zip(rows) {
            *input = row[index];
        }
        for lane in 0..LANES {
            let at = |row: usize| i16::from(inputs[row][lane]);
            let (a, b, c, d, e, f, g, h) = (at(0), at(1), at(2), at(3), at(4), at(5), at(6), at(7));
            let ones = (4 * (c + g) - 17 * e, 4 * (b + f) - 17 * d);
            let twos = (c - 5 * e + 4 * g, 2 * b - 10 * d + 8 * f);
            let halves = (8 * c - 10 * e + 2 * g, 4 * b - 5 * d + f);
            values[0][lane] = 4 * (a - g) + 21 * (e - c);
            (values[1][lane], values[2][lane]) = (ones.0 + ones.1, ones.0 - ones.1);
            (values[3][lane], values[4][lane]) = (twos.0 + twos.1, twos.0 - twos.1);
            (values[5][lane], values[6][lane]) = (halves.0 + halves.1, halves.0 - halves.1);
            values[7][lane] = 4 * (h - b) + 21 * (d - f);
        }
        for (point, values) in values.into_iter().enumerate() {
            points[point * length + index] = values;
        }
    }
}

/// The first `pixels` sums at each point become those of each row of output.
#[inline(always)]
#[expect(clippy::needless_range_loop, reason = "the pixel is the second index")]
pub fn interpolate(sums: &mut [[Sums; STRIP]; POINTS], pixels: usize) {
    for x in 0..pixels.min(STRIP) {
        for lane in 0..LANES {
            let at = |point: usize| Wrapping(sums[point][x].0[lane]);
            let even = (at(1) + at(2), at(3) + at(4), at(5) + at(6));
            let odd = (at(1) - at(2), at(3) - at(4), at(5) - at(6));
            let rows = [
                even.0 + even.1 + (even.2 << 5) + at(0),
                odd.0 + (odd.1 << 1) + (odd.2 << 4),
                even.0 + (even.1 << 2) + (even.2 << 3),
                odd.0 + (odd.1 << 3) + (odd.2 << 2),
                even.0 + (even.1 << 4) + (even.2 << 1),
                odd.0 + (odd.1 << 5) + odd.2 + at(7),
            ];
            for (row, sum) in rows.into_iter().enumerate() {
                sums[row][x].0[lane] = sum.0.wrapping_mul(INVERSE_OF_45) >> 3;
            }
        }
    }
}
