//! The heaviest convolutions against this processor's own peak, on one thread.
#![allow(unsafe_code)]

use std::{arch::asm, time::Instant};

use super::{
    Kernel,
    convolution::{Axis, Convolution, Description},
};

/// Each with its input's side on a bed of 768 pixels, its channels, filters, kernel and stride.
const LAYERS: [(&str, [usize; 5]); 7] = [
    ("SmallNet's conv2", [384, 16, 16, 5, 2]),
    ("SmallNet's conv3", [192, 16, 16, 7, 2]),
    ("SmallNet's conv4", [96, 16, 16, 9, 1]),
    ("the segmenter's half2", [384, 16, 16, 3, 1]),
    ("the segmenter's quarter2", [192, 32, 32, 3, 1]),
    ("the segmenter's decoder1", [384, 32, 16, 3, 1]),
    ("the deformation net's conv1", [100, 1, 64, 5, 1]),
];
const ROUNDS: usize = 100_000;

fn fastest_seconds(mut work: impl FnMut()) -> f64 {
    let time = |_| {
        let start = Instant::now();
        work();
        start.elapsed().as_secs_f64()
    };
    (0..100).map(time).fold(f64::MAX, f64::min)
}

/// Multiplications a second, by the widest instructions that multiply bytes and sum them to 32 bits, with no loads.
fn peak() -> f64 {
    let has_vnni = Kernel::Avx512Vnni.is_available();
    let seconds = fastest_seconds(|| {
        for _ in 0..ROUNDS {
            // SAFETY: the processor has these instructions, and they touch only registers that are declared lost.
            unsafe {
                match has_vnni {
                    true => asm!(
                        ".irp n,0,1,2,3,4,5,6,7,8,9,10,11",
                        r"vpdpbusd zmm\n, zmm14, zmm15",
                        ".endr",
                        clobber_abi("C")
                    ),
                    false => asm!(
                        ".irp n,0,1,2,3,4,5,6,7,8,9,10,11",
                        "vpmaddubsw ymm13, ymm14, ymm15",
                        "vpmaddwd ymm13, ymm13, ymm12",
                        r"vpaddd ymm\n, ymm\n, ymm13",
                        ".endr",
                        clobber_abi("C")
                    ),
                }
            }
        }
    });
    (ROUNDS * 12 * if has_vnni { 64 } else { 32 }) as f64 / seconds
}

#[test]
#[ignore = "a benchmark: `make bench`"]
fn of_the_heaviest_layers() {
    assert!(Kernel::Avx2.is_available());
    let (peak, pool) = (peak(), rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap());
    println!("peak: {:.0} G multiplications a second", peak / 1e9);
    for (name, [side, channels, filters, kernel, stride]) in LAYERS {
        let axis = Axis { kernel, stride, dilation: 1, padding: (kernel / 2, kernel / 2) };
        let (weights, pooled) =
            (vec![1; filters * channels * kernel * kernel], if channels == 1 { 10 } else { 1 });
        let (bias, scales) = (vec![0; filters], vec![0.01; filters]);
        let description = Description {
            rows: axis,
            columns: axis,
            channels,
            weights: &weights,
            bias,
            scales,
            input_zero_point: 0,
            output_zero_point: 0,
        };
        let (convolution, outputs) = (Convolution::new(&description, Kernel::fastest()), axis.outputs(side));
        let (input, mut output) =
            (vec![1; side * side * channels], vec![0; (outputs / pooled).pow(2) * filters]);
        let seconds = pool.install(|| fastest_seconds(|| convolution.run(&input, side, pooled, &mut output)));
        let rate = (outputs * outputs * weights.len()) as f64 / seconds;
        println!("{name}: {:.0} G, {:.0} % of the peak", rate / 1e9, 100.0 * rate / peak);
    }
}
