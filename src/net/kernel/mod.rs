//! The innermost loop of a convolution, once per instruction set. All give the same bits.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "aarch64")]
mod neon;
mod portable;
#[cfg(target_arch = "x86_64")]
mod vnni;

/// Filters computed together.
pub const LANES: usize = 16;
/// Neighbouring input bytes that one instruction multiplies and adds.
pub const QUAD: usize = 4;
/// Rows are computed in runs of this many pixels.
pub const TILE: usize = 16;

/// One quad's weights for each filter.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(align(64))]
pub struct Weights(pub [[i8; QUAD]; LANES]);

/// Up to `LANES` filters, with what turns their sums into u8.
#[derive(Clone, Debug, PartialEq)]
pub struct Filters {
    pub weights: Vec<Weights>,
    pub bias: [i32; LANES],
    pub scale: [f32; LANES],
    pub zero_point: u8,
}

impl Filters {
    /// Scaled sums are clamped to this before rounding, so that no conversion overflows.
    fn limits(&self) -> (f32, f32) {
        (-f32::from(self.zero_point), f32::from(u8::MAX - self.zero_point))
    }
}

/// The input for one row of output: pixel `x` reads a quad at `x * step + offset` for each offset.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub input: &'a [u8],
    pub step: usize,
    pub offsets: &'a [usize],
}

pub type Tile = [[u8; LANES]; TILE];

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Kernel {
    Portable,
    Avx2,
    Avx512Vnni,
    Neon,
    NeonDot,
}

impl Kernel {
    /// Those that this processor runs, slowest first.
    pub fn available() -> impl Iterator<Item = Self> {
        [Self::Portable, Self::Avx2, Self::Avx512Vnni, Self::Neon, Self::NeonDot]
            .into_iter()
            .filter(|kernel| kernel.is_available())
    }

    pub fn fastest() -> Self {
        Self::available().last().unwrap_or(Self::Portable)
    }

    pub fn is_available(self) -> bool {
        match self {
            Self::Portable => true,
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 => is_x86_feature_detected!("avx2"),
            #[cfg(target_arch = "x86_64")]
            Self::Avx512Vnni => is_x86_feature_detected!("avx512f") && is_x86_feature_detected!("avx512vnni"),
            #[cfg(target_arch = "aarch64")]
            Self::Neon => true,
            #[cfg(target_arch = "aarch64")]
            Self::NeonDot => std::arch::is_aarch64_feature_detected!("dotprod"),
            _ => false,
        }
    }

    #[allow(unsafe_code)]
    pub fn convolve(self, row: Row, filters: &Filters, output: &mut [Tile]) {
        let furthest = row.offsets.iter().max().unwrap_or(&0);
        assert!((output.len() * TILE).saturating_sub(1) * row.step + furthest + QUAD <= row.input.len());
        assert!(self.is_available());
        match self {
            #[cfg(target_arch = "x86_64")]
            // SAFETY: the instruction set and the input's length are asserted above.
            Self::Avx2 => unsafe { avx2::convolve(row, filters, output) },
            #[cfg(target_arch = "x86_64")]
            // SAFETY: as above.
            Self::Avx512Vnni => unsafe { vnni::convolve(row, filters, output) },
            #[cfg(target_arch = "aarch64")]
            // SAFETY: the instruction set and the input's length are asserted above.
            Self::Neon => unsafe { neon::convolve(row, filters, output) },
            #[cfg(target_arch = "aarch64")]
            // SAFETY: as above.
            Self::NeonDot => unsafe { neon::convolve_dot(row, filters, output) },
            _ => portable::convolve(row, filters, output),
        }
    }
}
