//! How much metal stands above the powder.
//!
//! A camera cannot measure height. But an edge that curls up bares a band that widens as it rises, so the bare area
//! within one small *place* measures it. The place has a fixed size, so that a long thin rim on a large healthy
//! part weighs no more than a short one.

use super::Kind;
use crate::{geometry::BedBox, grid::Grid, net::Reading};

/// The side of a place.
pub const PLACE_MM: f32 = 13.5;
/// Fainter readings are haze, which would add up over a place.
const FAINTEST: f32 = 0.25;
/// The raised area in one place at which a part counts as deformed.
const DEFORMED_MM2: f32 = 10.0;

pub(super) fn per_cell(readings: &Grid<Reading>, judged: &Grid<bool>) -> Grid<Option<f32>> {
    let layout = readings.layout();
    Grid::from_fn(layout, |cell| {
        let reading = readings[cell];
        let chance = reading.chance(&[Kind::SuperElevation, Kind::PartDamage]);
        let area_mm2 = if chance < FAINTEST { 0.0 } else { chance * reading.cover * layout.cell_mm2() };
        (judged[cell] && reading.machine + reading.chance(&[Kind::ShortFeed]) < 0.5).then_some(area_mm2)
    })
}

/// For each cell, the raised area in the place centred on it.
pub fn raised_around(raised_mm2: &Grid<f32>) -> Grid<f32> {
    let layout = raised_mm2.layout();
    let mut around = Grid::filled(layout, 0.0);
    for source in layout.cells().filter(|&cell| raised_mm2[cell] > 0.0) {
        for cell in layout.within(BedBox::around(layout.centre(source), PLACE_MM / 2.0)) {
            around[cell] += raised_mm2[source];
        }
    }
    around
}

/// From 0 to 1, for the worst place in `area`; 0.5 and above means deformed. `None` if none of it can be judged.
pub fn deformation(raised_mm2: &Grid<Option<f32>>, area: BedBox) -> Option<f32> {
    let layout = raised_mm2.layout();
    // Every cell that the area touches, and no neighbour's metal.
    let touched = area.grown(layout.cell_mm / 2.0);
    let in_place = |centre| {
        let place = layout.within(BedBox::around(layout.centre(centre), PLACE_MM / 2.0));
        place
            .filter(|&cell| touched.contains(layout.centre(cell)))
            .filter_map(|cell| raised_mm2[cell])
            .sum::<f32>()
    };
    let worst = layout
        .within(touched)
        .filter(|&cell| raised_mm2[cell].is_some())
        .map(in_place)
        .reduce(f32::max)?
        .powi(2);
    Some(worst / (worst + DEFORMED_MM2.powi(2)))
}
