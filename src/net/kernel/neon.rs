//! NEON, with and without the dot product. Both multiply signed bytes, so 128 is taken off each input byte, and
//! 128 times the sum of the weights is put on the bias.
#![allow(unsafe_code)]

use std::arch::{aarch64::*, asm};

use bytemuck::cast;

use super::{Filters, Row, Tile};

/// Four registers a pixel, which leaves room for the weights.
const PIXELS: usize = 4;

/// # Safety
/// Every quad that `row` describes for `output`'s pixels must lie inside its input.
#[target_feature(enable = "neon,dotprod")]
pub unsafe fn convolve_dot(row: Row, filters: &Filters, output: &mut [Tile]) {
    let add = |mut sums: int32x4_t, weights: int8x16_t, quad: int8x16_t| {
        // SAFETY: it touches only its registers. The intrinsic for it is not stable.
        unsafe {
            asm!(
                "sdot {:v}.4s, {:v}.16b, {:v}.16b",
                inout(vreg) sums, in(vreg) weights, in(vreg) quad,
                options(pure, nomem, nostack, preserves_flags)
            );
        }
        sums
    };
    // SAFETY: the caller's promise is passed on.
    unsafe { convolve_with(row, filters, output, add) }
}

/// # Safety
/// As for `convolve_dot`.
#[target_feature(enable = "neon")]
pub unsafe fn convolve(row: Row, filters: &Filters, output: &mut [Tile]) {
    let add = |sums, weights, quad| {
        let (front, back) = (vmull_s8(vget_low_s8(weights), vget_low_s8(quad)), vmull_high_s8(weights, quad));
        vaddq_s32(sums, vpaddq_s32(vpaddlq_s16(front), vpaddlq_s16(back)))
    };
    // SAFETY: the caller's promise is passed on.
    unsafe { convolve_with(row, filters, output, add) }
}

/// `add` adds the products of a repeated quad with four filters' weights to their sums.
#[inline(always)]
unsafe fn convolve_with(
    row: Row,
    filters: &Filters,
    output: &mut [Tile],
    add: impl Fn(int32x4_t, int8x16_t, int8x16_t) -> int32x4_t,
) {
    // SAFETY: every aarch64 processor has NEON, and the caller promises that each quad lies inside the input.
    unsafe {
        let (low, high) = filters.limits();
        let (low, high) = (vdupq_n_f32(low), vdupq_n_f32(high));
        let (scales, zero_point): ([float32x4_t; 4], _) =
            (cast(filters.scale), vdupq_n_s32(filters.zero_point.into()));
        let mut bias: [int32x4_t; 4] = cast(filters.bias);
        for weights in &filters.weights {
            for (bias, weights) in bias.iter_mut().zip(cast::<_, [int8x16_t; 4]>(weights.0)) {
                *bias = vsubq_s32(*bias, add(vdupq_n_s32(0), weights, vdupq_n_s8(i8::MIN)));
            }
        }
        for (index, pixels) in output.as_flattened_mut().as_chunks_mut::<PIXELS>().0.iter_mut().enumerate() {
            let mut sums = [bias; PIXELS];
            for (offset, weights) in row.offsets.iter().zip(&filters.weights) {
                let weights: [int8x16_t; 4] = cast(weights.0);
                let first = row.input.as_ptr().add(index * PIXELS * row.step + offset);
                for (x, sums) in sums.iter_mut().enumerate() {
                    let quad = vdupq_n_u32(first.add(x * row.step).cast::<u32>().read_unaligned());
                    let quad = veorq_s8(vreinterpretq_s8_u32(quad), vdupq_n_s8(i8::MIN));
                    for (sums, weights) in sums.iter_mut().zip(weights) {
                        *sums = add(*sums, weights, quad);
                    }
                }
            }
            for (pixel, sums) in pixels.iter_mut().zip(sums) {
                let [a, b, c, d] = [0, 1, 2, 3].map(|quarter| {
                    let scaled = vmulq_f32(vcvtq_f32_s32(sums[quarter]), scales[quarter]);
                    let rounded = vcvtnq_s32_f32(vminq_f32(vmaxq_f32(scaled, low), high));
                    vreinterpretq_u16_s32(vaddq_s32(rounded, zero_point))
                });
                let [front, back] =
                    [vuzp1q_u16(a, b), vuzp1q_u16(c, d)].map(|words| vreinterpretq_u8_u16(words));
                *pixel = cast(vuzp1q_u8(front, back));
            }
        }
    }
}
