//! Parts, as the places where solid metal keeps showing through the powder.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::{
    geometry::BedBox,
    grid::{Cell, Grid},
    net::Reading,
};

const SHOWING: f32 = 0.8;
/// A sighting adds this much to a cell's credit, and each layer without one takes 1. A cell belongs to a part while
/// it holds a sighting's worth: a single glint counts for its own layer alone, a steady one for 50 more.
const SIGHTING: u8 = 10;
const MOST_CREDIT: u8 = 60;
const LEAST_MM2: f32 = 20.0;

#[derive(Clone, Debug)]
pub struct Part {
    pub id: u32,
    pub place: BedBox,
    pub cells: Vec<Cell>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Trace {
    credit: u8,
    /// Outlasts the credit, so that a part that shows again has its old number.
    part: Option<u32>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PartTracker {
    traces: Grid<Trace>,
    last_id: u32,
}

impl PartTracker {
    pub(super) fn follow(&mut self, readings: &Grid<Reading>, judged: &Grid<bool>) -> Vec<Part> {
        let layout = readings.layout();
        if self.traces.layout() != layout {
            *self = Self { traces: Grid::filled(layout, Trace::default()), last_id: 0 };
        }
        for cell in layout.cells() {
            let credit = &mut self.traces[cell].credit;
            if readings[cell].metal >= SHOWING {
                *credit = MOST_CREDIT.min(*credit + SIGHTING);
            } else if judged[cell] {
                *credit = credit.saturating_sub(1);
            }
        }

        // A part may show only at its corners.
        let mut regions = layout.clusters(|cell| self.traces[cell].credit >= SIGHTING);
        regions.retain(|cells| cells.len() as f32 * layout.cell_mm2() >= LEAST_MM2);
        // Where a part splits, the largest piece keeps the number.
        regions.sort_by_key(|cells| std::cmp::Reverse(cells.len()));
        let mut taken = BTreeSet::new();
        let mut parts = Vec::new();
        for cells in regions {
            let oldest = cells
                .iter()
                .filter_map(|&cell| self.traces[cell].part)
                .filter(|id| !taken.contains(id))
                .min();
            let id = oldest.unwrap_or(self.last_id + 1);
            self.last_id = self.last_id.max(id);
            taken.insert(id);
            cells.iter().for_each(|&cell| self.traces[cell].part = Some(id));
            parts.push(Part { id, place: layout.bounds(&cells), cells });
        }
        parts.sort_by_key(|part| part.id);
        parts
    }
}
