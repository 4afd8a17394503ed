//! Plain Rust: the definition that the other kernels must match.

use super::{Filters, QUAD, Row, Tile};

pub fn convolve(row: Row, filters: &Filters, output: &mut [Tile]) {
    let (low, high) = filters.limits();
    for (x, pixel) in output.as_flattened_mut().iter_mut().enumerate() {
        let mut sums = filters.bias;
        for (offset, weights) in row.offsets.iter().zip(&filters.weights) {
            let quad = &row.input[x * row.step + offset..][..QUAD];
            for (sum, weights) in sums.iter_mut().zip(weights.0) {
                *sum = sum.wrapping_add((0..QUAD).map(|i| i32::from(quad[i]) * i32::from(weights[i])).sum());
            }
        }
        for ((value, sum), scale) in pixel.iter_mut().zip(sums).zip(filters.scale) {
            *value = ((sum as f32 * scale).clamp(low, high).round_ties_even() - low) as u8;
        }
    }
}
