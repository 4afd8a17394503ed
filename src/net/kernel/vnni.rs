//! AVX-512 VNNI: one instruction adds a quad's products to all sixteen filters.
#![allow(unsafe_code)]

use std::arch::x86_64::*;

use bytemuck::cast;

use super::{Filters, Row, TILE, Tile};

/// # Safety
/// Every quad that `row` describes for `output`'s pixels must lie inside its input.
#[target_feature(enable = "avx512f,avx512vnni")]
pub unsafe fn convolve(row: Row, filters: &Filters, output: &mut [Tile]) {
    // SAFETY: the caller's promise is passed on.
    unsafe {
        // A constant step turns each pixel's address into a displacement, which frees the scalar units.
        match row.step {
            2 => stepping::<2>(row, filters, output),
            16 => stepping::<16>(row, filters, output),
            32 => stepping::<32>(row, filters, output),
            _ => stepping::<0>(row, filters, output),
        }
    }
}

/// `STEP` is `row.step`, or 0 where that is not known when compiling.
#[target_feature(enable = "avx512f,avx512vnni")]
unsafe fn stepping<const STEP: usize>(row: Row, filters: &Filters, output: &mut [Tile]) {
    let step = if STEP == 0 { row.step } else { STEP };
    let (low, high) = filters.limits();
    let (low, high) = (_mm512_set1_ps(low), _mm512_set1_ps(high));
    let (scale, zero_point) = (cast(filters.scale), _mm512_set1_epi32(filters.zero_point.into()));
    for (index, tile) in output.iter_mut().enumerate() {
        let mut sums: [__m512i; TILE] = [cast(filters.bias); TILE];
        for (offset, weights) in row.offsets.iter().zip(&filters.weights) {
            let first = row.input.as_ptr().wrapping_add(index * TILE * step + offset);
            for (x, sum) in sums.iter_mut().enumerate() {
                // SAFETY: the caller promises that this quad lies inside the input.
                let quad = unsafe { first.add(x * step).cast::<i32>().read_unaligned() };
                *sum = _mm512_dpbusd_epi32(*sum, _mm512_set1_epi32(quad), cast(weights.0));
            }
        }
        for (pixel, sum) in tile.iter_mut().zip(sums) {
            let scaled =
                _mm512_min_ps(_mm512_max_ps(_mm512_mul_ps(_mm512_cvtepi32_ps(sum), scale), low), high);
            *pixel = cast(_mm512_cvtepi32_epi8(_mm512_add_epi32(_mm512_cvtps_epi32(scaled), zero_point)));
        }
    }
}
