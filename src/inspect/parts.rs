//! Parts: what the last exposure melted, and wherever else solid metal keeps showing through the powder.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{context::middle, exposed::Sections, identity::Identities};
use crate::{
    geometry::BedBox,
    grid::{Cell, Grid, Layout},
    net::Reading,
};

const SHOWING: f32 = 0.8;
/// A sighting adds this much to a cell's credit, and each layer without one takes 1. A cell belongs to a part while
/// it holds a sighting's worth: a single glint counts for its own layer alone, a steady one for 50 more.
const SIGHTING: u8 = 10;
const MOST_CREDIT: u8 = 60;
const LEAST_MM2: f32 = 20.0;
/// A piece this large is a part by itself, however near the next one lies.
const SOLID_MM2: f32 = 100.0;
const SCRAP_REACH_MM: f32 = 20.0;
/// A slump reads as one only in patches, this far apart.
const SLUMP_REACH_MM: f32 = 12.0;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Part {
    pub id: u32,
    pub place: BedBox,
    pub cells: Vec<Cell>,
    /// The deformation net's score, unless the part could not be seen.
    pub deformation: Option<f32>,
}

impl Part {
    /// Its rows of cells, with a margin of half a cell: a curled edge and its shadow reach past the cross-section.
    pub fn areas(&self, layout: Layout) -> impl Iterator<Item = BedBox> {
        let runs = self.cells.chunk_by(move |&a, &b| a + 1 == b && b % layout.columns > 0);
        runs.map(move |run| layout.bounds(run).grown(layout.cell_mm / 2.0))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct PartTracker {
    credit: Grid<u8>,
    identities: Identities,
}

impl PartTracker {
    pub(super) fn follow(
        &mut self,
        readings: &Grid<Reading>,
        judged: &Grid<bool>,
        exposed: Option<&Sections>,
    ) -> Vec<Part> {
        let layout = readings.layout();
        if self.credit.layout() != layout {
            self.credit = Grid::filled(layout, 0);
        }
        for cell in layout.cells() {
            let credit = &mut self.credit[cell];
            if readings[cell].metal >= SHOWING {
                *credit = MOST_CREDIT.min(*credit + SIGHTING);
            } else if judged[cell] {
                *credit = credit.saturating_sub(1);
            }
        }

        let showing = |cell: Cell| self.credit[cell] >= SIGHTING;
        let section = Grid::from_fn(layout, |cell| {
            let sections = exposed?;
            sections[cell]
                .or_else(|| showing(cell).then(|| layout.around(cell).find_map(|cell| sections[cell]))?)
        });
        let mut melted: BTreeMap<u16, Vec<Cell>> = BTreeMap::new();
        for (cell, section) in layout.cells().filter_map(|cell| Some((cell, section[cell]?))) {
            melted.entry(section).or_default().push(cell);
        }
        // A bolt or a shiny wall that a slump has bared looks melted, but never lay in powder.
        let unpowdered = |cell: Cell| readings[cell].lacks_powder();
        let is_bared = |&&cell: &&Cell| {
            let centre = layout.centre(cell);
            !middle(layout).contains(centre)
                && !self.identities.has_held(layout, cell)
                && layout.within(BedBox::around(centre, SLUMP_REACH_MM)).any(unpowdered)
        };
        let mut groups: Vec<Vec<Cell>> = melted.into_values().collect();
        groups.retain(|cells| 2 * cells.iter().filter(is_bared).count() < cells.len());
        groups.extend(group_showing(layout, |cell| showing(cell) && section[cell].is_none()));

        let ids = self.identities.assign(layout, &groups, exposed.is_some());
        let part = |(id, cells): (u32, Vec<Cell>)| Part {
            id,
            place: layout.bounds(&cells),
            cells,
            deformation: None,
        };
        let mut parts: Vec<Part> = ids.into_iter().zip(groups).map(part).collect();
        parts.sort_by_key(|part| part.id);
        parts
    }
}

/// A part may show only at its corners, so scraps join what lies near them.
fn group_showing(layout: Layout, showing: impl Fn(Cell) -> bool) -> Vec<Vec<Cell>> {
    let area_mm2 = |cells: &[Cell]| cells.len() as f32 * layout.cell_mm2();
    let mut solid = Grid::filled(layout, None);
    for (number, piece) in
        layout.regions(&showing).iter().filter(|piece| area_mm2(piece) >= SOLID_MM2).enumerate()
    {
        piece.iter().for_each(|&cell| solid[cell] = Some(number));
    }
    let mut groups = Vec::new();
    for cluster in layout.clusters(showing).into_iter().filter(|cluster| area_mm2(cluster) >= LEAST_MM2) {
        let nearest = |cell: Cell| {
            let (x, y) = layout.centre(cell);
            let distance = |other: Cell| (layout.centre(other).0 - x).hypot(layout.centre(other).1 - y);
            let around = layout.within(BedBox::around((x, y), SCRAP_REACH_MM));
            let solids =
                around.filter(|other| solid[*other].is_some() && cluster.binary_search(other).is_ok());
            solid[solids.min_by(|&a, &b| distance(a).total_cmp(&distance(b)))?]
        };
        let mut by_piece: BTreeMap<Option<usize>, Vec<Cell>> = BTreeMap::new();
        cluster
            .iter()
            .for_each(|&cell| by_piece.entry(solid[cell].or_else(|| nearest(cell))).or_default().push(cell));
        groups.extend(by_piece.into_values());
    }
    groups
}
