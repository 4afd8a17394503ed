//! Corrects readings by surroundings that are wider than the net can see.
//!
//! Up close, a bolt or a patch of machining marks looks like wreckage. What gives it away is that it lies among bare
//! plate or machinery, not in powder.

use super::{
    Kind,
    defects::{LIKELY, SURE},
};
use crate::{
    geometry::BedBox,
    grid::{Cell, Grid, Layout, Means},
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

/// What reads as short feed within this of the bed's edge may be powder that ran out.
const STROKE_END_MM: f32 = 25.0;
/// A smaller island of what reads as short feed is a reflection, or thin powder over a part.
const LEAST_ISLAND_MM2: f32 = 4000.0;
const FRONT_SHARE: f32 = 0.05;
const LEAST_RIM_MM: f32 = 120.0;

struct Surroundings {
    reach_mm: f32,
    share: f32,
}

impl Surroundings {
    fn hold(&self, cell: Cell, chances: &[&Means]) -> bool {
        chances.iter().map(|each| each.around(cell, self.reach_mm)).sum::<f32>() >= self.share
    }
}

/// The bed within its border.
pub fn middle(layout: Layout) -> BedBox {
    layout.extent().grown(-BORDER_MM)
}

fn reaches_stroke_end(layout: Layout, place: BedBox) -> bool {
    let inner = layout.extent().grown(-STROKE_END_MM);
    !place.corners().iter().all(|&corner| inner.contains(corner))
}

/// For each cell: the chance of a short feed with doubtful ones and small islands left out, and with all islands left out.
fn short_feeds(readings: &Grid<Reading>) -> Grid<(f32, f32)> {
    let (layout, chance) = (readings.layout(), |cell| readings[cell].chance(&[Kind::ShortFeed]));
    let mut feeds = Grid::filled(layout, (0.0, 0.0));
    for cells in layout.clusters(|cell| chance(cell) >= 0.2) {
        let ran_out = reaches_stroke_end(layout, layout.bounds(&cells));
        let is_large = cells.len() as f32 * layout.cell_mm2() >= LEAST_ISLAND_MM2;
        if (ran_out || is_large) && is_plain_feed(readings, &cells) {
            cells
                .into_iter()
                .for_each(|cell| feeds[cell] = (chance(cell), chance(cell) * f32::from(ran_out)));
        }
    }
    feeds
}

/// It has a sure front, or a long stretch of the bed's rim lies in it. A large part that shows through has neither.
fn is_plain_feed(readings: &Grid<Reading>, cells: &[Cell]) -> bool {
    let (layout, inner) = (readings.layout(), readings.layout().extent().grown(-RIM_MM));
    let sure = cells.iter().filter(|&&cell| readings[cell].error() >= SURE).count();
    let is_rim = |&&cell: &&Cell| !inner.contains(layout.centre(cell)) && readings[cell].error() >= LIKELY;
    let rim_mm = cells.iter().filter(is_rim).count() as f32 * layout.cell_mm2() / RIM_MM;
    sure as f32 >= FRONT_SHARE * cells.len() as f32 || rim_mm >= LEAST_RIM_MM
}

/// The corrected readings, and where the bed's middle is bare, if it is.
pub fn in_context(readings: &Grid<Reading>, judged: &Grid<bool>) -> (Grid<Reading>, Option<BedBox>) {
    let bare = bare_middle(readings, judged);
    (correct(readings, judged, bare.is_some()), bare)
}

/// The largest stretch of bare plate or machinery away from the bed's border, where there should be powder.
fn bare_middle(readings: &Grid<Reading>, judged: &Grid<bool>) -> Option<BedBox> {
    let layout = readings.layout();
    let middle = middle(layout);
    let is_bare =
        |cell| readings[cell].machine >= 0.5 && judged[cell] && middle.contains(layout.centre(cell));
    layout.largest_region(is_bare, LEAST_BARE_MM2)
}

/// Cells that are not `judged` read as clean.
fn correct(readings: &Grid<Reading>, judged: &Grid<bool>, plate_shows: bool) -> Grid<Reading> {
    let layout = readings.layout();
    let feeds = short_feeds(readings);
    let machine = &Means::of(layout, |cell| readings[cell].machine);
    let ran_out = &Means::of(layout, |cell| feeds[cell].1);
    let only_short_feed = |reading: Reading, chance: f32| Reading {
        kinds: Kind::ALL.map(|kind| if kind == Kind::ShortFeed { chance } else { 0.0 }),
        metal: 0.0,
        ..reading
    };
    Grid::from_fn(layout, |cell| {
        let mut reading = readings[cell];
        reading.kinds[Kind::ShortFeed as usize] = feeds[cell].0;
        let within = |edge_mm: f32| !layout.extent().grown(-edge_mm).contains(layout.centre(cell));
        if !judged[cell] || reading.error() + reading.metal < 0.1 {
            return Reading { machine: reading.machine, cover: reading.cover, ..Reading::default() };
        }
        if within(RIM_MM) || if plate_shows { PATCHY } else { NEAR }.hold(cell, &[machine]) {
            return only_short_feed(reading, feeds[cell].0);
        }
        if within(BORDER_MM) && NEAR.hold(cell, &[machine, ran_out]) {
            return only_short_feed(
                reading,
                reading.error() - reading.chance(&[Kind::Streak, Kind::Hopping]),
            );
        }
        let mut read_as_short_feed = |kind: Kind| {
            reading.kinds[Kind::ShortFeed as usize] += std::mem::take(&mut reading.kinds[kind as usize])
        };
        if within(BORDER_MM) && PATCHY.hold(cell, &[ran_out]) {
            // A crack in slumped powder looks like a bent sliver.
            read_as_short_feed(Kind::Debris);
        }
        if NEAR.hold(cell, &[ran_out]) {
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
