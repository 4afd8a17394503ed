//! From SmallNet's readings to findings: defects, parts and raised metal. It knows nothing of warm-up.

mod context;
mod defects;
mod kind;
pub mod overlay;
mod parts;
mod raised;

pub use self::{
    context::reaches_stroke_end,
    defects::Defect,
    kind::Kind,
    parts::{Part, PartTracker},
    raised::{PLACE_MM, deformation, raised_around},
};
use crate::{geometry::BedBox, grid::Grid, net::Reading};

/// What one layer shows.
#[derive(Clone, Debug, Default)]
pub struct Findings {
    /// False where a cell is excluded or cannot be seen; nothing is found there.
    pub judged: Grid<bool>,
    /// The gravest kind first, then the largest.
    pub defects: Vec<Defect>,
    pub parts: Vec<Part>,
    /// For each cell, the area of metal that stands above the powder; `None` where there is no powder to judge by.
    pub raised_mm2: Grid<Option<f32>>,
    /// Where plate or machinery shows in place of powder.
    pub bare: Option<BedBox>,
}

impl Findings {
    pub fn new(readings: &Grid<Reading>, judged: Grid<bool>, tracker: &mut PartTracker) -> Self {
        let bare = context::bare_middle(readings, &judged);
        let readings = context::correct(readings, &judged, bare.is_some());
        Self {
            defects: defects::find(&readings),
            parts: tracker.follow(&readings, &judged),
            raised_mm2: raised::per_cell(&readings, &judged),
            bare,
            judged,
        }
    }
}
