//! The deformation net: a part's crops in, the probability that it is deformed out.

use anyhow::{Result, bail};
use image::GrayImage;
use rayon::prelude::*;

use super::network::Network;

pub struct DeformationNet(pub Network);

impl DeformationNet {
    /// The score of the worst crop, if there is one.
    pub fn score(&self, crops: &[GrayImage]) -> Result<Option<f32>> {
        let score = |crop| match self.0.run(crop, |log_odds| log_odds)?.1[..] {
            [healthy, deformed] => Ok(1.0 / (1.0 + (healthy - deformed).exp())),
            ref other => bail!("the deformation net gave {} outputs, not two", other.len()),
        };
        Ok(crops.par_iter().map(score).collect::<Result<Vec<f32>>>()?.into_iter().reduce(f32::max))
    }
}
