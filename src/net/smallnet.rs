//! SmallNet: an evened post-recoat bed in, a reading for each cell out.

use anyhow::{Result, ensure};
use image::GrayImage;

use super::network::Network;
use crate::{
    grid::{Grid, Layout},
    inspect::Kind,
};

/// The log-odds against clean powder of each kind and of bare machine, then those of metal showing and of cover.
const OUTPUTS: usize = Kind::ALL.len() + 3;

/// What the net makes of one cell.
#[derive(Clone, Copy, Debug, Default)]
pub struct Reading {
    /// Each kind's probability.
    pub kinds: [f32; Kind::ALL.len()],
    /// The probability of bare plate or machinery, which is no defect.
    pub machine: f32,
    /// The probability that a part's solid metal shows.
    pub metal: f32,
    /// The share of the cell that its defect covers, if it has one.
    pub cover: f32,
}

impl Reading {
    /// The probability that the cell shows one of `kinds`.
    pub fn chance(&self, kinds: &[Kind]) -> f32 {
        kinds.iter().map(|&kind| self.kinds[kind as usize]).sum()
    }

    pub fn lacks_powder(&self) -> bool {
        self.machine + self.chance(&[Kind::ShortFeed]) >= 0.5
    }

    /// The paper's P(ERROR).
    pub fn error(&self) -> f32 {
        self.kinds.iter().sum()
    }
}

pub struct SmallNet(pub Network);

impl SmallNet {
    pub fn read(&self, evened: &GrayImage, layout: Layout) -> Result<Grid<Reading>> {
        let (shape, odds) = self.0.run(evened, f32::exp)?;
        ensure!(
            shape == [OUTPUTS, layout.rows, layout.columns],
            "SmallNet gave an output of shape {shape:?}"
        );
        Ok(Grid::from_fn(layout, |cell| {
            let [kinds @ .., machine, metal, cover]: [f32; OUTPUTS] =
                std::array::from_fn(|plane| odds[plane * layout.cells().len() + cell]);
            let total = 1.0 + machine + kinds.iter().sum::<f32>();
            Reading {
                kinds: kinds.map(|odds| odds / total),
                machine: machine / total,
                metal: metal / (1.0 + metal),
                cover: cover / (1.0 + cover),
            }
        }))
    }
}
