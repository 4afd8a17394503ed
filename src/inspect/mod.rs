//! From the nets' answers to findings: defects, parts and raised metal. It knows nothing of warm-up.

mod context;
pub mod crops;
mod defects;
mod exposed;
pub mod foreign;
mod identity;
mod kind;
mod loose;
pub mod overlay;
mod parts;
pub mod prefilter;
mod raised;

use serde::{Deserialize, Serialize};

pub use self::{
    context::{in_context, middle},
    defects::Defect,
    exposed::{PartMask, Sections},
    kind::Kind,
    parts::Part,
    raised::{PLACE_MM, raised_around},
};
use self::{loose::LooseMetal, parts::PartTracker};
use crate::{
    geometry::BedBox,
    grid::{Grid, Layout},
    net::Reading,
};

/// From this score of the deformation net, a part counts as deformed.
pub const DEFORMED: f32 = 0.5;

/// The metal that earlier layers showed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tracker {
    parts: PartTracker,
    loose_metal: LooseMetal,
}

/// What one layer shows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Findings {
    /// False where a cell is excluded or cannot be seen; nothing is found there.
    pub judged: Grid<bool>,
    /// The gravest kind first, then the largest.
    pub defects: Vec<Defect>,
    pub parts: Vec<Part>,
    /// For each cell, the area of metal that stands above the powder; `None` where there is no powder to judge by.
    pub raised_mm2: Grid<Option<f32>>,
    /// Where plate, machinery or a tool shows in place of powder.
    pub bare: Option<BedBox>,
}

impl Findings {
    pub fn new(
        layer: u32,
        readings: &Grid<Reading>,
        judged: Grid<bool>,
        exposed: Option<&Sections>,
        tracker: &mut Tracker,
    ) -> Self {
        let (readings, bare) = in_context(readings, &judged);
        let mut defects = defects::find(&tracker.loose_metal.sort(layer, &readings, &judged, exposed));
        let parts = tracker.parts.follow(&readings, &judged, exposed);
        defects::drop_rows(&mut defects, &parts, judged.layout());
        Self { defects, parts, raised_mm2: raised::per_cell(&readings, &judged), bare, judged }
    }

    /// Whether every cell that they name is one of these, which those from a file may not be.
    pub fn lie_on(&self, layout: Layout) -> bool {
        let cells = self
            .defects
            .iter()
            .flat_map(|defect| &defect.cells)
            .chain(self.parts.iter().flat_map(|part| &part.cells));
        [self.judged.layout(), self.raised_mm2.layout()] == [layout; 2]
            && layout.is_plausible()
            && cells.max() < Some(&layout.cells().end)
    }

    /// The part that has most of its metal in `place` or within a cell of it.
    pub fn part_at(&self, place: BedBox) -> Option<u32> {
        let layout = self.judged.layout();
        let near = place.grown(layout.cell_mm);
        let share =
            |part: &Part| part.cells.iter().filter(|&&cell| near.contains(layout.centre(cell))).count();
        let shares =
            self.parts.iter().filter(|part| part.place.overlaps(&near)).map(|part| (share(part), part.id));
        shares.max().filter(|&(cells, _)| cells > 0).map(|(_, id)| id)
    }
}
