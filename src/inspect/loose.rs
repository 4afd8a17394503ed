//! Tells a loose sliver from a raised edge or the plate's gap, which a straight stretch of it resembles.
//!
//! An edge belongs to a part and rises over many layers. So metal that was not there a layer ago is debris, if it
//! lies clear of every part in the mask or in one piece with what is plainly debris.

use serde::{Deserialize, Serialize};

use super::{Kind, Sections, context::middle};
use crate::{
    grid::{Cell, Grid},
    net::Reading,
};

/// The two recoat directions light an edge differently, so more than the last layer counts.
const REMEMBERED_LAYERS: u8 = 3;
const FAINTEST: f32 = 0.25;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct LooseMetal {
    layer: Option<u32>,
    /// For each cell, for how many more layers it counts as having shown metal.
    shown: Grid<u8>,
}

impl LooseMetal {
    /// The readings, with loose metal as debris.
    pub(super) fn sort(
        &mut self,
        layer: u32,
        readings: &Grid<Reading>,
        judged: &Grid<bool>,
        exposed: Option<&Sections>,
    ) -> Grid<Reading> {
        let (layout, mut sorted) = (readings.layout(), readings.clone());
        // After a gap, nothing is known to be new.
        let follows =
            self.layer.replace(layer).is_some_and(|last| last.abs_diff(layer) <= REMEMBERED_LAYERS.into());
        let has_past = follows && self.shown.layout() == layout;
        if !has_past {
            self.shown = Grid::filled(layout, 0);
        }
        let is_inland = |cell: Cell| middle(layout).contains(layout.centre(cell));
        let debris = |cell: Cell| readings[cell].chance(&[Kind::Debris]);
        let lookalike = |cell: Cell| readings[cell].chance(&[Kind::SuperElevation]) + readings[cell].machine;
        for piece in layout.clusters(|cell| judged[cell] && debris(cell) + lookalike(cell) >= 0.5) {
            let holds_debris = has_past && piece.iter().any(|&cell| debris(cell) >= 0.5);
            for cell in piece {
                let around = || layout.around(cell);
                let off_parts = exposed.is_some_and(|sections| around().all(|cell| sections[cell].is_none()));
                if (off_parts || holds_debris) && around().all(|cell| self.shown[cell] == 0) {
                    let Reading { kinds, machine, .. } = &mut sorted[cell];
                    let raised = std::mem::take(&mut kinds[Kind::SuperElevation as usize]);
                    kinds[Kind::Debris as usize] +=
                        raised + *machine * f32::from(holds_debris && is_inland(cell));
                }
            }
        }
        for cell in layout.cells().filter(|&cell| judged[cell]) {
            self.shown[cell] = if lookalike(cell) >= FAINTEST {
                REMEMBERED_LAYERS
            } else {
                self.shown[cell].saturating_sub(1)
            };
        }
        sorted
    }
}
