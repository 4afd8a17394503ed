//! Corrects readings by surroundings that are wider than the net can see.
//!
//! Up close, a bolt or a patch of machining marks looks like wreckage. What gives it away is that it lies among bare
//! plate or machinery, not in powder.

use super::Kind;
use crate::{
    geometry::BedBox,
    grid::{Cell, Grid},
    net::Reading,
};

/// A cell belongs to what fills this share of the square that reaches this far around it.
const NEAR: Surroundings = Surroundings { reach_mm: 15.0, share: 0.3 };
/// The same for what shows in scattered patches: the plate under the first coats, and a slump between its cracks.
const PATCHY: Surroundings = Surroundings { reach_mm: 25.0, share: 0.08 };
const LEAST_BARE_MM2: f32 = 400.0;
/// Distances from the bed's edge: where bolts and slumps lie, where a line is the plate's gap or the wall's shadow,
/// and where no part is built.
const BORDER_MM: f32 = 35.0;
const LINE_RIM_MM: f32 = 10.0;
const RIM_MM: f32 = 5.0;

struct Surroundings {
    reach_mm: f32,
    share: f32,
}

impl Surroundings {
    fn hold(&self, readings: &Grid<Reading>, cell: Cell, chance: impl Fn(&Reading) -> f32) -> bool {
        let layout = readings.layout();
        let around = layout.within(BedBox::around(layout.centre(cell), self.reach_mm));
        let (count, sum) =
            around.fold((0.0, 0.0), |(count, sum), cell| (count + 1.0, sum + chance(&readings[cell])));
        sum >= self.share * count
    }
}

/// The largest stretch of bare plate or machinery away from the bed's border, where there should be powder.
pub(super) fn bare_middle(readings: &Grid<Reading>, judged: &Grid<bool>) -> Option<BedBox> {
    let layout = readings.layout();
    let middle = layout.extent().grown(-BORDER_MM);
    let bare = layout.regions(|cell| {
        readings[cell].machine >= 0.5 && judged[cell] && middle.contains(layout.centre(cell))
    });
    let largest = bare.into_iter().max_by_key(Vec::len)?;
    (largest.len() as f32 * layout.cell_mm2() >= LEAST_BARE_MM2).then(|| layout.bounds(&largest))
}

/// Cells that are not `judged` read as clean.
pub(super) fn correct(readings: &Grid<Reading>, judged: &Grid<bool>, plate_shows: bool) -> Grid<Reading> {
    let layout = readings.layout();
    let short_feed = |reading: &Reading| reading.chance(&[Kind::ShortFeed]);
    let only_short_feed = |reading: Reading, chance: f32| Reading {
        kinds: Kind::ALL.map(|kind| if kind == Kind::ShortFeed { chance } else { 0.0 }),
        metal: 0.0,
        ..reading
    };
    Grid::from_fn(layout, |cell| {
        let mut reading = readings[cell];
        let within = |edge_mm: f32| !layout.extent().grown(-edge_mm).contains(layout.centre(cell));
        if !judged[cell] || reading.error() + reading.metal < 0.1 {
            return Reading { machine: reading.machine, ..Reading::default() };
        }
        if within(RIM_MM)
            || if plate_shows { PATCHY } else { NEAR }.hold(readings, cell, |reading| reading.machine)
        {
            return only_short_feed(reading, short_feed(&reading));
        }
        if within(BORDER_MM) && NEAR.hold(readings, cell, |reading| reading.machine + short_feed(reading)) {
            return only_short_feed(
                reading,
                reading.error() - reading.chance(&[Kind::Streak, Kind::Hopping]),
            );
        }
        let mut read_as_short_feed = |kind: Kind| {
            reading.kinds[Kind::ShortFeed as usize] += std::mem::take(&mut reading.kinds[kind as usize])
        };
        if within(BORDER_MM) && PATCHY.hold(readings, cell, short_feed) {
            // A crack in slumped powder looks like a bent sliver.
            read_as_short_feed(Kind::Debris);
        }
        if NEAR.hold(readings, cell, short_feed) {
            // Where no powder came, a part is bare without being raised.
            read_as_short_feed(Kind::SuperElevation);
        }
        if within(LINE_RIM_MM) {
            reading.kinds[Kind::Streak as usize] = 0.0;
            reading.kinds[Kind::Hopping as usize] = 0.0;
        }
        // Wreckage shines too, but is no part.
        reading.metal *= 1.0 - reading.chance(&[Kind::PartDamage, Kind::Debris]);
        reading
    })
}
