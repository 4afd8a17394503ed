//! The steps between convolutions, on channel-last u8. They only move and compare bytes.

use rayon::prelude::*;

use super::kernel::LANES;

/// Pixels a task.
const RUN: usize = 16_384;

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
                copies.chunks_mut(channels).for_each(|copy| copy_pixel(pixel, copy));
            }
            others.chunks_mut(output_row).for_each(|other| other.copy_from_slice(first));
        },
    );
}

/// Joins the channels of pictures of one size, each given with its number of channels.
pub fn concat(inputs: &[(&[u8], usize)], output: &mut [u8]) {
    let total: usize = inputs.iter().map(|(_, channels)| channels).sum();
    output.par_chunks_mut(RUN * total).enumerate().for_each(|(run, output)| {
        let mut first = 0;
        for &(input, channels) in inputs {
            for (pixel, joined) in
                input[run * RUN * channels..].chunks_exact(channels).zip(output.chunks_exact_mut(total))
            {
                copy_pixel(pixel, &mut joined[first..first + channels]);
            }
            first += channels;
        }
    });
}

/// A copy of a length that is known when compiling is one move, and any other a call.
#[inline(always)]
fn copy_pixel(from: &[u8], to: &mut [u8]) {
    match (<&[u8; LANES]>::try_from(from), to.first_chunk_mut()) {
        (Ok(from), Some(to)) => *to = *from,
        _ => to.copy_from_slice(from),
    }
}
