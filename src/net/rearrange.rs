//! The steps between convolutions, on channel-last u8. They only move and compare bytes.

use rayon::prelude::*;

/// The maximum of each `size` × `size` square. Squares that reach past the edge count.
pub fn pool(size: usize, input: &[u8], width: usize, channels: usize, output: &mut [u8]) {
    let (row, output_row) = (width * channels, width.div_ceil(size) * channels);
    let mut highest = vec![0; row];
    for (rows, output) in input.chunks(size * row).zip(output.chunks_mut(output_row)) {
        keep_highest(rows, &mut highest);
        for (pixels, output) in highest.chunks(size * channels).zip(output.chunks_mut(channels)) {
            keep_highest(pixels, output);
        }
    }
}

fn keep_highest(runs: &[u8], highest: &mut [u8]) {
    highest.fill(0);
    for run in runs.chunks(highest.len()) {
        highest.iter_mut().zip(run).for_each(|(highest, &value)| *highest = value.max(*highest));
    }
}

/// Repeats each pixel `factor` times across and down.
pub fn upsample(factor: usize, input: &[u8], width: usize, channels: usize, output: &mut [u8]) {
    let output_row = factor * width * channels;
    input.par_chunks(width * channels).zip(output.par_chunks_mut(factor * output_row)).for_each(
        |(row, rows)| {
            let (first, others) = rows.split_at_mut(output_row);
            for (pixel, copies) in row.chunks(channels).zip(first.chunks_mut(factor * channels)) {
                copies.chunks_mut(channels).for_each(|copy| copy.copy_from_slice(pixel));
            }
            others.chunks_mut(output_row).for_each(|other| other.copy_from_slice(first));
        },
    );
}

/// Joins the channels of pictures of one size, each given with its number of channels.
pub fn concat(inputs: &[(&[u8], usize)], output: &mut [u8]) {
    let (total, mut first) = (inputs.iter().map(|(_, channels)| channels).sum(), 0);
    for &(input, channels) in inputs {
        for (pixel, joined) in input.chunks(channels).zip(output.chunks_mut(total)) {
            joined[first..first + channels].copy_from_slice(pixel);
        }
        first += channels;
    }
}
