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

pub(super) fn per_cell(readings: &Grid<Reading>, judged: &Grid<bool>) -> Grid<Option<f32>> {
    let layout = readings.layout();
    Grid::from_fn(layout, |cell| {
        let reading = readings[cell];
        // A ragged edge can read as debris, and debris that stays and grows is no less in the blade's way.
        let chance = reading.chance(&[Kind::SuperElevation, Kind::PartDamage, Kind::Debris]);
        let area_mm2 = if chance < FAINTEST { 0.0 } else { chance * reading.cover * layout.cell_mm2() };
        (judged[cell] && !reading.lacks_powder()).then_some(area_mm2)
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
