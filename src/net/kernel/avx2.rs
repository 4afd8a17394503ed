//! AVX2. Its byte multiply saturates, so even and odd bytes are widened and multiplied as words instead.
#![allow(unsafe_code)]

use std::arch::x86_64::*;

use bytemuck::cast;

use super::{Filters, Row, Tile};

/// Two registers a pixel, which leaves room for the weights.
const PIXELS: usize = 4;

/// # Safety
/// Every quad that `row` describes for `output`'s pixels must lie inside its input.
#[target_feature(enable = "avx2")]
pub unsafe fn convolve(row: Row, filters: &Filters, output: &mut [Tile]) {
    let (low, high) = filters.limits();
    let (low, high) = (_mm256_set1_ps(low), _mm256_set1_ps(high));
    let (scales, zero_point): ([__m256; 2], _) =
        (cast(filters.scale), _mm256_set1_epi32(filters.zero_point.into()));
    for (index, pixels) in output.as_flattened_mut().as_chunks_mut::<PIXELS>().0.iter_mut().enumerate() {
        let mut sums: [[__m256i; 2]; PIXELS] = [cast(filters.bias); PIXELS];
        for (offset, weights) in row.offsets.iter().zip(&filters.weights) {
            let halves: [__m256i; 2] = cast(weights.0);
            let even_weights = halves.map(|half| _mm256_srai_epi16::<8>(_mm256_slli_epi16::<8>(half)));
            let odd_weights = halves.map(|half| _mm256_srai_epi16::<8>(half));
            let first = row.input.as_ptr().wrapping_add(index * PIXELS * row.step + offset);
            for (x, sums) in sums.iter_mut().enumerate() {
                // SAFETY: the caller promises that this quad lies inside the input.
                let quad =
                    _mm256_set1_epi32(unsafe { first.add(x * row.step).cast::<i32>().read_unaligned() });
                let (even, odd) =
                    (_mm256_and_si256(quad, _mm256_set1_epi16(0xff)), _mm256_srli_epi16::<8>(quad));
                for (half, sum) in sums.iter_mut().enumerate() {
                    let (even, odd) = (
                        _mm256_madd_epi16(even, even_weights[half]),
                        _mm256_madd_epi16(odd, odd_weights[half]),
                    );
                    *sum = _mm256_add_epi32(*sum, _mm256_add_epi32(even, odd));
                }
            }
        }
        for (pixel, sums) in pixels.iter_mut().zip(sums) {
            let [first, second] = [0, 1].map(|half| {
                let scaled = _mm256_mul_ps(_mm256_cvtepi32_ps(sums[half]), scales[half]);
                _mm256_add_epi32(
                    _mm256_cvtps_epi32(_mm256_min_ps(_mm256_max_ps(scaled, low), high)),
                    zero_point,
                )
            });
            // Packing works within each 128-bit half, so the quarters are put back in order.
            let [front, back]: [__m128i; 2] =
                cast(_mm256_permute4x64_epi64::<0b11_01_10_00>(_mm256_packs_epi32(first, second)));
            *pixel = cast(_mm_packus_epi16(front, back));
        }
    }
}
