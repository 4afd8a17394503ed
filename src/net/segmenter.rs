//! The segmenter: an evened post-exposure bed in, its parts out.

use anyhow::{Result, ensure};
use image::{GrayImage, Luma};

use super::network::Network;

/// From this value, a pixel of the segmenter's picture is likelier a part than powder.
pub const PART: u8 = 128;

pub struct Segmenter(pub Network);

impl Segmenter {
    /// Each pixel's probability of being a part, from 0 to 255.
    pub fn segment(&self, evened: &GrayImage) -> Result<GrayImage> {
        let (shape, planes) = self.0.run(evened, |log_odds| (256.0 / (1.0 + (-log_odds).exp())) as u8)?;
        let (width, height) = (evened.width() as usize / 2, evened.height() as usize / 2);
        ensure!(shape == [4, height, width], "the segmenter gave an output of shape {shape:?}");
        // Each plane holds one pixel of every 2 × 2 square.
        Ok(GrayImage::from_fn(evened.width(), evened.height(), |x, y| {
            let (x, y) = (x as usize, y as usize);
            Luma([planes[((y % 2 * 2 + x % 2) * height + y / 2) * width + x / 2]])
        }))
    }
}
