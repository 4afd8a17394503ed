//! Groups cells into defects.

use serde::{Deserialize, Serialize};

use super::{Kind, Part};
use crate::{
    geometry::BedBox,
    grid::{Cell, Grid, Layout},
    net::Reading,
};

/// A defect spreads over the cells that are likelier faulty than clean, but needs one that is nearly sure.
pub(super) const LIKELY: f32 = 0.5;
pub(super) const SURE: f32 = 0.9;
/// What is this large needs no such cell.
const VAST_MM2: f32 = 5000.0;
/// Far behind its front, a short feed looks much like powder, and must still be followed to the bed's edge.
const FAINT_FEED: f32 = 0.33;
/// The edges of small parts line up by chance over no more than this.
const ROW_MM: f32 = 80.0;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Defect {
    pub kind: Kind,
    /// The mean probability over its area.
    pub score: f32,
    pub area_mm2: f32,
    pub place: BedBox,
    pub cells: Vec<Cell>,
}

/// Kinds that are grouped together, and the least area that is worth a technician's look. A torn part sheds debris,
/// and splitting one wreck between the two would hide its size.
const FAMILIES: [(&[Kind], f32); 5] = [
    (&[Kind::PartDamage, Kind::Debris], 6.0),
    (&[Kind::SuperElevation], 6.0),
    (&[Kind::ShortFeed], 150.0),
    (&[Kind::Hopping], 500.0),
    (&[Kind::Streak], 40.0),
];

pub(super) fn find(readings: &Grid<Reading>) -> Vec<Defect> {
    let layout = readings.layout();
    let chance = |cell: Cell, kinds: &[Kind]| readings[cell].chance(kinds);
    let likeliest = Grid::from_fn(layout, |cell| {
        let is_faulty = readings[cell].error() >= LIKELY || chance(cell, &[Kind::ShortFeed]) >= FAINT_FEED;
        let families = FAMILIES.iter().map(|(kinds, _)| *kinds).filter(|_| is_faulty);
        families.max_by(|a, b| chance(cell, a).total_cmp(&chance(cell, b)))
    });

    let mut defects = Vec::new();
    for (family, least_mm2) in FAMILIES {
        let member = |cell| likeliest[cell] == Some(family);
        // A straight stretch of a sliver reads as a raised edge, and must not cut it in two.
        let is_wreckage = family.contains(&Kind::Debris);
        for cells in if is_wreckage { layout.clusters(member) } else { layout.regions(member) } {
            let area = |cell: &Cell| readings[*cell].cover * layout.cell_mm2();
            let area_mm2: f32 = cells.iter().map(area).sum();
            // Up close, an even line may as well be the plate's gap.
            let is_sure = |reading: Reading| {
                reading.error() + reading.machine * f32::from(family == [Kind::Streak]) >= SURE
            };
            let is_plain = area_mm2 >= VAST_MM2 || cells.iter().any(|&cell| is_sure(readings[cell]));
            if area_mm2 < least_mm2 || !is_plain {
                continue;
            }
            let score = |kinds: &[Kind]| {
                cells.iter().map(|cell| area(cell) * chance(*cell, kinds)).sum::<f32>() / area_mm2
            };
            let kind = family
                .iter()
                .copied()
                .max_by(|&a, &b| score(&[a]).total_cmp(&score(&[b])))
                .unwrap_or(family[0]);
            defects.push(Defect {
                kind,
                score: score(family),
                area_mm2,
                place: layout.weighed_bounds(&cells, |cell| area(&cell) * chance(cell, family)),
                cells,
            });
        }
    }
    defects.sort_by(|a, b| a.kind.cmp(&b.kind).then(b.area_mm2.total_cmp(&a.area_mm2)));
    defects
}

/// A blade draws its streak on over open powder. A short line that keeps to the parts is a row of struts or edges.
pub(super) fn drop_rows(defects: &mut Vec<Defect>, parts: &[Part], layout: Layout) {
    let on_part = Grid::marking(layout, parts.iter().flat_map(|part| &part.cells));
    let is_open = |&&cell: &&Cell| layout.around(cell).all(|cell| !on_part[cell]);
    defects.retain(|Defect { kind, place, cells, .. }| {
        *kind != Kind::Streak
            || place.width().max(place.height()) > ROW_MM
            || 5 * cells.iter().filter(is_open).count() > cells.len()
    });
}
