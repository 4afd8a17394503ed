//! Which of a layer's defects count, given what else looks like them in that place.

use crate::{
    config::Limits,
    geometry::BedBox,
    grid::Grid,
    inspect::{Defect, Findings, Kind, Part, middle},
};

/// Powder that runs out stays out to the end of the stroke. A reflection or a part that shows through ends sooner.
const STROKE_END_MM: f32 = 10.0;
/// Less of a part is only its fringe. Where a large one shows through, its own corner passes for a front.
const FRINGE_SHARE: f32 = 0.05;
const CORNER_MM: f32 = 25.0;
/// Slumped powder cracks within this of the bed's edge, and a crack looks like a sliver.
const CRACKING_MM: f32 = 15.0;
/// Its cracks may lie this far from the part of it that reads as a short feed.
const SLUMP_MM: f32 = 40.0;
/// Nothing of the plate's own, such as a bolt or its gap, is larger.
const FIXTURE_MM2: f32 = 1000.0;

/// The largest short feed, if this layer's short feeds lie over a part or over much of the bed.
pub fn starving_feed<'a>(findings: &'a Findings, limits: &Limits) -> Option<&'a Defect> {
    let layout = findings.judged.layout();
    let inner = layout.extent().grown(-STROKE_END_MM);
    // What is excluded or unseen may hide the rest of it.
    let runs_out = |&cell: &_| {
        !inner.contains(layout.centre(cell)) || layout.around(cell).any(|cell| !findings.judged[cell])
    };
    let is_feed = |defect: &&Defect| defect.kind == Kind::ShortFeed && defect.cells.iter().any(runs_out);
    let feeds: Vec<&Defect> = findings.defects.iter().filter(is_feed).collect();
    let largest = *feeds.first()?;

    let starved = Grid::marking(layout, feeds.iter().flat_map(|feed| &feed.cells));
    if is_margin(&starved) {
        return None;
    }
    let starved_cells = |part: &Part| {
        let cells = part.cells.iter().filter(|&&cell| starved[cell]).count();
        if cells as f32 >= FRINGE_SHARE * part.cells.len() as f32 { cells } else { 0 }
    };
    // The wall that a slump has bared passes for a part along the bed's rim.
    let parts = findings.parts.iter().filter(|part| inner.overlaps(&part.place));
    let over_parts: usize = parts.map(starved_cells).sum();
    let share = feeds.iter().map(|feed| feed.cells.len()).sum::<usize>() as f32 / layout.cells().len() as f32;
    (over_parts as f32 * layout.cell_mm2() >= limits.short_feed_part_mm2
        || share >= limits.short_feed_bed_share)
        .then_some(largest)
}

/// Powder runs out at one end. What fills all four corners, and spares the middle, is the powder around one large part.
fn is_margin(starved: &Grid<bool>) -> bool {
    let layout = starved.layout();
    let fills = |corner| layout.within(BedBox::around(corner, CORNER_MM)).any(|cell| starved[cell]);
    let inside = || layout.within(middle(layout));
    layout.extent().corners().into_iter().all(fills)
        && 4 * inside().filter(|&cell| starved[cell]).count() < inside().count()
}

/// Wreckage on no part, where slumped powder cracks.
pub fn is_crack(findings: &Findings, Defect { kind, place, .. }: &Defect) -> bool {
    let layout = findings.judged.layout();
    let is_beside_it =
        |other: &Defect| other.kind == Kind::ShortFeed && other.place.grown(SLUMP_MM).overlaps(place);
    let is_in_slump =
        || !middle(layout).contains(place.centre()) && findings.defects.iter().any(is_beside_it);
    kind.is_wreckage()
        && (!layout.extent().grown(-CRACKING_MM).overlaps(place) || is_in_slump())
        && findings.part_at(*place).is_none()
}

/// What can stop the build in this layer, if it is large enough.
pub fn wreckage(findings: &Findings, is_warmup: bool) -> impl Iterator<Item = &Defect> {
    findings.defects.iter().filter(move |defect| {
        // Its glints and machining marks show only while nothing is tall enough to tear.
        let is_plate = is_warmup && findings.bare.is_some_and(|bare| bare.overlaps(&defect.place));
        defect.kind.is_wreckage() && !is_plate && !is_crack(findings, defect)
    })
}

/// Whether it is of a size and in a place to be a bolt or the plate's gap, which show under the first coats.
pub fn may_be_fixture(findings: &Findings, place: BedBox, area_mm2: f32) -> bool {
    area_mm2 < FIXTURE_MM2 && !middle(findings.judged.layout()).contains(place.centre())
}
