//! Rule 2's evidence: for each place on the bed, how much metal stands raised and how that has changed.
//!
//! A place's *level* is the raised area that it reached in at least four of its last six layers. That is what
//! "recurs" means, and it takes in both recoat directions, whose light differs. Its *growth* is the level less the
//! lowest level that it has had, which never drifts upward, so no rise is too slow to count. The deformation
//! net is a second witness: where it has called the part deformed just as often, the floor is lower. So is the
//! blade: an edge that leapt up, and then drew a streak, is already being hit, and has the lowest floor.

use heapless::Deque;
use serde::{Deserialize, Serialize};

use super::{accepted::AGAIN, lookalikes::is_crack};
use crate::{
    config::Limits,
    geometry::BedBox,
    grid::{Cell, Grid},
    inspect::{DEFORMED, Findings, Kind, PLACE_MM, Part, raised_around},
};

const WINDOW: usize = 6;
const RECURRENCES: usize = 4;
/// A place's trouble is dated from when its level passed this.
const NOTICED_MM2: f32 = 2.0;
/// An edge leaps if it reaches this level within so many layers. Healthy overhangs take far longer to grow their rims.
const LEAP_MM2: f32 = 5.0;
const LEAP_LAYERS: u32 = 10;
/// For so many layers, a streak can be blamed on it.
const NEW_LAYERS: u32 = 40;
/// Of the last eight layers. A fresh score is faint, and does not show in each.
const SCORINGS: u32 = 4;
/// A nick outlasts the layers in which its streak shows.
const NICK_LAYERS: u32 = 200;
/// An edge takes at least so many layers from showing to reaching the blade.
const REACHING_LAYERS: u32 = 2;
/// A streak hardly shows over its own part, so it may begin this far from the edge that drew it.
const STREAK_REACH_MM: f32 = 90.0;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Place {
    /// This cell's own raised area when it was last seen, so that an unseen cell still weighs on its neighbours.
    own_mm2: f32,
    recent_mm2: Deque<f32, WINDOW>,
    /// Whether the part here was called deformed, one bit a layer, the newest lowest.
    recent_deformed: u8,
    /// Likewise, whether a streak lay in line.
    #[serde(default)]
    recent_scored: u8,
    #[serde(default)]
    last_scored: Option<u32>,
    /// One did before the edge could reach the blade, so the blade was nicked by something else.
    #[serde(default)]
    was_scored_before: bool,
    #[serde(default)]
    has_leapt: bool,
    level_mm2: f32,
    growth_mm2: f32,
    /// False at the start and after a gap, until the window has filled: the level's next change is not growth.
    continuous: bool,
    since: Option<u32>,
    /// The level that a technician has accepted.
    accepted_mm2: f32,
    /// This cell's metal belongs to a cancelled part.
    cancelled: bool,
}

impl Place {
    fn most_mm2(&self) -> f32 {
        self.recent_mm2.iter().copied().fold(0.0, f32::max)
    }

    /// Nothing has shown in a whole window.
    fn is_at_rest(&self) -> bool {
        let is_settled = self.continuous && self.since.is_none() && self.recent_deformed == 0;
        is_settled
            && self.recent_mm2.iter().chain([&self.accepted_mm2, &self.growth_mm2]).all(|&area| area == 0.0)
    }

    fn times_deformed(&self) -> usize {
        (self.recent_deformed % (1 << self.recent_mm2.len())).count_ones() as usize
    }

    fn add(&mut self, raised_mm2: f32, deformed: bool, scored: bool, layer: u32) {
        if self.since.is_none_or(|since| since.abs_diff(layer) < REACHING_LAYERS) {
            self.was_scored_before = self.last_scored.is_some();
        }
        self.last_scored =
            self.last_scored.filter(|last| last.abs_diff(layer) < NICK_LAYERS).max(scored.then_some(layer));
        self.recent_scored = self.recent_scored << 1 | u8::from(scored);
        // Nearly every place is at rest, and stays so.
        if raised_mm2 == 0.0 && !deformed && self.is_at_rest() {
            return;
        }
        self.recent_deformed = self.recent_deformed << 1 | u8::from(deformed);
        if self.recent_mm2.is_full() {
            self.recent_mm2.pop_front();
        }
        self.recent_mm2.push_back(raised_mm2).expect("room was made");
        if self.recent_mm2.is_full() {
            let mut recent: heapless::Vec<f32, WINDOW> = self.recent_mm2.iter().copied().collect();
            let level = *recent.select_nth_unstable_by(WINDOW - RECURRENCES, f32::total_cmp).1;
            let change = if self.continuous { level - self.level_mm2 } else { 0.0 };
            self.growth_mm2 = (self.growth_mm2 + change).clamp(0.0, level);
            (self.level_mm2, self.continuous) = (level, true);
        }
        // An edge that has been dressed starts afresh.
        if self.recent_mm2.is_full() && self.most_mm2() < self.accepted_mm2 / 2.0 {
            self.accepted_mm2 = 0.0;
        }
        let noticed = self.level_mm2.max(self.most_mm2()) >= NOTICED_MM2 || self.times_deformed() > 0;
        self.since = self.since.or(Some(layer)).filter(|_| noticed);
        let leaps = |since: u32| since.abs_diff(layer) <= LEAP_LAYERS && self.level_mm2 >= LEAP_MM2;
        self.has_leapt = self.since.is_some_and(|since| self.has_leapt || leaps(since));
    }

    fn floor_mm2(&self, layer: u32, limits: &Limits) -> f32 {
        let is_new = self.since.is_some_and(|since| since.abs_diff(layer) < NEW_LAYERS);
        let has_scored = !self.was_scored_before && self.recent_scored.count_ones() >= SCORINGS;
        let witnesses = [
            (self.times_deformed() >= RECURRENCES, limits.deformed_floor_mm2),
            (is_new && self.has_leapt && has_scored, limits.scoring_floor_mm2),
        ];
        witnesses
            .into_iter()
            .filter_map(|(holds, floor)| holds.then_some(floor))
            .fold(limits.edge_floor_mm2, f32::min)
    }
}

/// The worst place, by some test.
pub struct Edge {
    pub place: BedBox,
    pub area_mm2: f32,
    pub since: Option<u32>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Edges(Grid<Place>);

impl Edges {
    pub fn add(&mut self, layer: u32, findings: &Findings) {
        let layout = findings.judged.layout();
        if self.0.layout() != layout {
            self.0 = Grid::filled(layout, Place::default());
        }
        let seen = || layout.cells().filter_map(|cell| Some((cell, findings.raised_mm2[cell]?)));
        for (cell, raised_mm2) in seen() {
            self.0[cell].own_mm2 = if self.0[cell].cancelled { 0.0 } else { raised_mm2 };
        }
        for crack in findings.defects.iter().filter(|defect| is_crack(findings, defect)) {
            crack.cells.iter().for_each(|&cell| self.0[cell].own_mm2 = 0.0);
        }
        let around = raised_around(&Grid::from_fn(layout, |cell| self.0[cell].own_mm2));
        let parts = findings.parts.iter().filter(|part| part.deformation >= Some(DEFORMED));
        let deformed =
            Grid::marking(layout, parts.flat_map(|part| &part.cells).flat_map(|&cell| layout.around(cell)));
        let mut scored = Grid::filled(layout, false);
        for streak in findings.defects.iter().filter(|defect| defect.kind == Kind::Streak) {
            scored.fill(in_line_with(streak.place), true);
        }
        seen().for_each(|(cell, _)| self.0[cell].add(around[cell], deformed[cell], scored[cell], layer));
    }

    /// Growth seen so far is kept; the jump across the gap will not add to it.
    pub fn note_gap(&mut self) {
        for cell in self.0.layout().cells() {
            self.0[cell].recent_mm2.clear();
            self.0[cell].continuous = false;
        }
    }

    /// Accepts the whole edge that passes through `area`, as it is now. `sudden` damage has yet to show in the level.
    pub fn accept(&mut self, area: BedBox, sudden: bool) {
        let layout = self.0.layout();
        let regions = layout.regions(|cell| self.0[cell].most_mm2() >= NOTICED_MM2);
        let touches = |cells: &Vec<Cell>| cells.iter().any(|&cell| area.contains(layout.centre(cell)));
        for cell in regions.into_iter().filter(touches).flatten() {
            let place = &mut self.0[cell];
            place.accepted_mm2 = if sudden { place.most_mm2() } else { place.level_mm2 };
        }
    }

    /// The raised metal in these cells no longer counts, so a part beside them is watched as closely as before.
    pub fn cancel(&mut self, cells: &[Cell]) {
        let layout = self.0.layout();
        cells.iter().for_each(|&cell| self.0[cell].cancelled = true);
        let gone = raised_around(&Grid::from_fn(layout, |cell| {
            if self.0[cell].cancelled { std::mem::take(&mut self.0[cell].own_mm2) } else { 0.0 }
        }));
        for cell in layout.cells() {
            let Place { recent_mm2, level_mm2, .. } = &mut self.0[cell];
            recent_mm2.iter_mut().chain([level_mm2]).for_each(|area| *area = (*area - gone[cell]).max(0.0));
        }
    }

    pub fn is_cancelled(&self, cells: &[Cell]) -> bool {
        cells.iter().any(|&cell| self.0[cell].cancelled)
    }

    /// The highest level on the bed, as a share of what would stop the build.
    pub fn severity(&self, limits: &Limits) -> f32 {
        let share = |place: &Place| place.level_mm2 / limits.edge_floor_mm2.max(AGAIN * place.accepted_mm2);
        self.0.layout().cells().map(|cell| share(&self.0[cell])).fold(0.0, f32::max)
    }

    /// An edge that recurs, has grown and has passed the floor.
    pub fn rising(&self, layer: u32, limits: &Limits) -> Option<Edge> {
        self.worst(|place| {
            let grown = place.growth_mm2 >= limits.edge_growth_share * place.level_mm2;
            let floor_mm2 = place.floor_mm2(layer, limits).max(AGAIN * place.accepted_mm2);
            (place.continuous && grown && place.level_mm2 >= floor_mm2).then_some(place.level_mm2)
        })
    }

    /// An edge that has stood raised in most recent layers or, if `counting_latest`, does so now.
    pub fn standing(&self, limits: &Limits, counting_latest: bool) -> Option<Edge> {
        self.worst(|place| {
            let level = place.continuous.then_some(place.level_mm2);
            let latest = place.recent_mm2.back().copied().filter(|_| counting_latest);
            level.into_iter().chain(latest).reduce(f32::max).filter(|&area| area >= limits.edge_standing_mm2)
        })
    }

    /// Since when the part has been deformed, if it is now and was in most recent layers, where some metal stands raised.
    pub fn deformed_since(&self, part: &Part) -> Option<u32> {
        let places = part.cells.iter().map(|&cell| &self.0[cell]);
        let places =
            places.filter(|place| part.deformation >= Some(DEFORMED) && place.most_mm2() >= NOTICED_MM2);
        let mostly =
            |place: &&Place| WINDOW * place.times_deformed() >= RECURRENCES * place.recent_mm2.len().max(1);
        places.filter(mostly).filter_map(|place| place.since).min()
    }

    fn worst(&self, area_mm2: impl Fn(&Place) -> Option<f32>) -> Option<Edge> {
        let layout = self.0.layout();
        let candidates = layout.cells().filter_map(|cell| Some((cell, area_mm2(&self.0[cell])?)));
        let (cell, area_mm2) = candidates.max_by(|a, b| a.1.total_cmp(&b.1))?;
        let window = BedBox::around(layout.centre(cell), PLACE_MM / 2.0);
        let raised: Vec<Cell> = layout.within(window).filter(|&cell| self.0[cell].own_mm2 > 0.0).collect();
        let place = if raised.is_empty() {
            window
        } else {
            layout.weighed_bounds(&raised, |cell| self.0[cell].own_mm2)
        };
        Some(Edge { place, area_mm2, since: self.0[cell].since })
    }
}

/// The centres of the places that a streak would pass through, if it ran on at both ends.
fn in_line_with(streak: BedBox) -> BedBox {
    let (beside, beyond) = (streak.grown(PLACE_MM / 2.0), streak.grown(STREAK_REACH_MM));
    if streak.width() > streak.height() {
        BedBox { left: beyond.left, right: beyond.right, ..beside }
    } else {
        BedBox { top: beyond.top, bottom: beyond.bottom, ..beside }
    }
}
