//! A quantized convolution on channel-last u8, as ONNX's `QLinearConv` defines it.
//!
//! With channels last, a kernel row's inputs lie side by side in memory, so they are read in place: no im2col.

use rayon::prelude::*;

use super::kernel::{Filters, Kernel, LANES, QUAD, Row, TILE, Tile, Weights};

/// Output rows a task: enough to pay for copying the rows they share, few enough to stay in cache.
const BAND: usize = 8;

/// A convolution's geometry along the height or the width.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Axis {
    pub kernel: usize,
    pub stride: usize,
    pub dilation: usize,
    pub padding: (usize, usize),
}

impl Axis {
    /// How many padded inputs this many outputs read.
    fn reach(&self, outputs: usize) -> usize {
        (outputs - 1) * self.stride + (self.kernel - 1) * self.dilation + 1
    }

    pub fn outputs(&self, inputs: usize) -> usize {
        (inputs + self.padding.0 + self.padding.1)
            .checked_sub(self.reach(1))
            .map_or(0, |room| room / self.stride + 1)
    }
}

/// A convolution as the model file gives it.
pub struct Description<'a> {
    pub rows: Axis,
    pub columns: Axis,
    pub channels: usize,
    /// By filter, channel, row and column.
    pub weights: &'a [i8],
    pub bias: Vec<i32>,
    /// For each filter: input scale × weight scale ÷ output scale.
    pub scales: Vec<f32>,
    pub input_zero_point: u8,
    pub output_zero_point: u8,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Convolution {
    pub rows: Axis,
    pub columns: Axis,
    channels: usize,
    pub filter_count: usize,
    input_zero_point: u8,
    /// Where each quad starts: its kernel row, and its byte within that row of input.
    quads: Vec<(usize, usize)>,
    groups: Vec<Filters>,
    kernel: Kernel,
}

impl Convolution {
    pub fn new(description: &Description, kernel: Kernel) -> Self {
        let &Description { rows, columns, channels, input_zero_point, .. } = description;
        // The column and channel that a byte of an input row stands for, unless dilation skips it.
        let tap = |byte: usize| {
            let (pixel, channel) = (byte / channels, byte % channels);
            (pixel % columns.dilation == 0 && pixel < columns.reach(1))
                .then_some((pixel / columns.dilation, channel))
        };
        let starts = (0..columns.reach(1) * channels)
            .step_by(QUAD)
            .filter(|&start| (start..start + QUAD).any(|byte| tap(byte).is_some()));
        let quads: Vec<_> =
            (0..rows.kernel).flat_map(|row| starts.clone().map(move |start| (row, start))).collect();

        let filters: Vec<&[i8]> =
            description.weights.chunks(channels * rows.kernel * columns.kernel).collect();
        let pack = |first: usize| {
            let weight = |lane: usize, row: usize, byte: usize| {
                let (filter, (column, channel)) = filters.get(first + lane).zip(tap(byte))?;
                Some(filter[(channel * rows.kernel + row) * columns.kernel + column])
            };
            let quad = |&(row, start): &(usize, usize)| {
                Weights(std::array::from_fn(|lane| {
                    std::array::from_fn(|byte| weight(lane, row, start + byte).unwrap_or(0))
                }))
            };
            // Padding holds the zero point too, so taking it off the bias once serves every pixel.
            let bias = |filter: usize| {
                let sum: i32 = filters.get(filter)?.iter().map(|&weight| i32::from(weight)).sum();
                Some(description.bias[filter].wrapping_sub(sum.wrapping_mul(input_zero_point.into())))
            };
            Filters {
                weights: quads.iter().map(quad).collect(),
                bias: std::array::from_fn(|lane| bias(first + lane).unwrap_or(0)),
                scale: std::array::from_fn(|lane| {
                    description.scales.get(first + lane).copied().unwrap_or(0.0)
                }),
                zero_point: description.output_zero_point,
            }
        };
        let groups = (0..filters.len()).step_by(LANES).map(pack).collect();
        Self { rows, columns, channels, filter_count: filters.len(), input_zero_point, quads, groups, kernel }
    }

    /// Convolves one picture of `width` pixels a row, filling all of `output`.
    pub fn run(&self, input: &[u8], width: usize, output: &mut [u8]) {
        let output_width = self.columns.outputs(width);
        let tiles = output_width.div_ceil(TILE);
        // Wide enough for whole tiles, and for the last quad's overhang.
        let pitch =
            self.columns.reach(tiles * TILE).max(self.columns.padding.0 + width) * self.channels + QUAD;
        let offsets: Vec<usize> =
            self.quads.iter().map(|(row, start)| row * self.rows.dilation * pitch + start).collect();
        let output_row = output_width * self.filter_count;

        let scratch =
            || (vec![self.input_zero_point; self.rows.reach(BAND) * pitch], vec![Tile::default(); tiles]);
        output.par_chunks_mut(BAND * output_row).enumerate().for_each_init(
            scratch,
            |(padded, computed), (band, output)| {
                self.pad_rows(input, width, band * BAND * self.rows.stride, padded, pitch);
                for (y, output) in output.chunks_mut(output_row).enumerate() {
                    let input = &padded[y * self.rows.stride * pitch..];
                    let row = Row { input, step: self.columns.stride * self.channels, offsets: &offsets };
                    for (group, filters) in self.groups.iter().enumerate() {
                        self.kernel.convolve(row, filters, computed);
                        self.store(computed.as_flattened(), group * LANES, output);
                    }
                }
            },
        );
    }

    /// Copies input rows into `padded`, whose margins already hold the zero point. `first` counts padded rows.
    fn pad_rows(&self, input: &[u8], width: usize, first: usize, padded: &mut [u8], pitch: usize) {
        let (bytes, margin) = (width * self.channels, self.columns.padding.0 * self.channels);
        for (y, row) in (first..).zip(padded.chunks_mut(pitch)) {
            let row = &mut row[margin..margin + bytes];
            match y.checked_sub(self.rows.padding.0).and_then(|y| input.get(y * bytes..(y + 1) * bytes)) {
                Some(source) => row.copy_from_slice(source),
                None => row.fill(self.input_zero_point),
            }
        }
    }

    fn store(&self, computed: &[[u8; LANES]], first_filter: usize, output: &mut [u8]) {
        if self.filter_count == LANES {
            return output.copy_from_slice(&computed.as_flattened()[..output.len()]);
        }
        let lanes = LANES.min(self.filter_count - first_filter);
        for (pixel, computed) in output.chunks_mut(self.filter_count).zip(computed) {
            pixel[first_filter..first_filter + lanes].copy_from_slice(&computed[..lanes]);
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};

    use super::*;

    /// Straight from the ONNX definition.
    fn obvious(conv: &Description, input: &[u8], (height, width): (usize, usize)) -> Vec<u8> {
        let source = |axis: Axis, output: usize, tap: usize, size: usize| {
            (output * axis.stride + tap * axis.dilation).checked_sub(axis.padding.0).filter(|&at| at < size)
        };
        let mut output = Vec::new();
        for y in 0..conv.rows.outputs(height) {
            for x in 0..conv.columns.outputs(width) {
                for (filter, weights) in conv.weights.chunks(conv.weights.len() / conv.bias.len()).enumerate()
                {
                    let mut sum = conv.bias[filter];
                    for (index, &weight) in weights.iter().enumerate() {
                        let (column, rest) = (index % conv.columns.kernel, index / conv.columns.kernel);
                        let (row, channel) = (rest % conv.rows.kernel, rest / conv.rows.kernel);
                        if let Some((y, x)) =
                            source(conv.rows, y, row, height).zip(source(conv.columns, x, column, width))
                        {
                            let value = input[(y * width + x) * conv.channels + channel];
                            sum += (i32::from(value) - i32::from(conv.input_zero_point)) * i32::from(weight);
                        }
                    }
                    output.push(
                        ((sum as f32 * conv.scales[filter]).round_ties_even()
                            + f32::from(conv.output_zero_point)) as u8,
                    );
                }
            }
        }
        output
    }

    #[test]
    fn every_kernel_matches_the_definition_bit_for_bit() {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
        for case in 0..150 {
            let mut axis = || Axis {
                kernel: random.random_range(1..=5),
                stride: random.random_range(1..=3),
                dilation: random.random_range(1..=3),
                padding: (random.random_range(0..=4), random.random_range(0..=4)),
            };
            let (rows, columns) = (axis(), axis());
            let (channels, filters) = ([1, 3, 16, 18][case % 4], [1, 8, 16, 35, 32][case % 5]);
            let size = (random.random_range(13..30), random.random_range(13..50));
            // Every third case is all extremes, where a saturating multiply would show.
            let extreme = case % 3 == 0;
            let mut byte = || {
                if extreme { [0x7f, 0x80, 0xff][random.random_range(0..3)] } else { random.random::<u8>() }
            };
            let weights: Vec<i8> =
                (0..filters * channels * rows.kernel * columns.kernel).map(|_| byte() as i8).collect();
            let input: Vec<u8> = (0..size.0 * size.1 * channels).map(|_| byte()).collect();
            let conv = Description {
                rows,
                columns,
                channels,
                weights: &weights,
                bias: (0..filters).map(|_| random.random_range(-9000..9000)).collect(),
                // Powers of two make exact halves, which must round to even.
                scales: (0..filters).map(|_| 0.5_f32.powi(random.random_range(6..12))).collect(),
                input_zero_point: random.random(),
                output_zero_point: random.random(),
            };
            let expected = obvious(&conv, &input, size);
            for kernel in Kernel::available() {
                let mut output = vec![0; expected.len()];
                Convolution::new(&conv, kernel).run(&input, size.1, &mut output);
                assert!(output == expected, "{kernel:?}, case {case}");
            }
        }
    }
}
