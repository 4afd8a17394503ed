//! SmallNet's set: post-recoat tiles, with the truth for each cell.

use anyhow::Result;

use super::{
    Example, Plan, Set,
    scene::{EXTENT, RealBed, SIDE_PIXELS, Scene},
};
use crate::{
    bed::{self, CELL_PIXELS, light},
    geometry::BedBox,
    grid::{Grid, Layout},
    lab::labels::{Labels, PIXEL_MM},
    sim::{self, Answers, Canvas, Dice, Metal, Truth},
};

const SIDE_CELLS: usize = SIDE_PIXELS / CELL_PIXELS;
/// In the `metal` and `cover` planes: nothing is to be learnt from this cell.
const UNKNOWN: u8 = 255;
/// Fewer pixels of a defect than this leave a cell's answer open.
const LEAST_PIXELS: usize = 4;

pub(super) fn plan(labels: &Labels, tiles: u64) -> Result<Plan<'_>> {
    let real = RealBed::open_all(&labels.beds)?;
    let draw = move |_, dice: &mut Dice| {
        let scene = Scene::draw(&real, dice, 0.55, |canvas, dice| drop(sim::jumble(canvas, dice)));
        let mut evened = light::even(&scene.bed());
        let excluded = dice.chance(0.1).then(|| BedBox::around(dice.point(EXTENT), dice.spread(6.0, 40.0)));
        if let Some(area) = excluded {
            bed::blank(&mut evened, area, PIXEL_MM);
        }
        let cells = cells(&scene, excluded);
        let label = cells.layout().cells().flat_map(|cell| cells[cell]).collect();
        Ok(vec![Example { picture: evened.into_raw(), label, split: scene.split }])
    };
    Ok(Plan {
        set: Set::Smallnet,
        picture_shape: [SIDE_PIXELS, SIDE_PIXELS, 1],
        label_shape: [SIDE_CELLS, SIDE_CELLS, 3],
        pieces: tiles,
        draw: Box::new(draw),
    })
}

/// For each cell: the set of right answers, whether metal shows, and how many of its pixels the defect covers.
pub(super) fn cells(scene: &Scene, excluded: Option<BedBox>) -> Grid<[u8; 3]> {
    let layout = Layout { columns: SIDE_CELLS, rows: SIDE_CELLS, cell_mm: CELL_PIXELS as f32 * PIXEL_MM };
    let pixels = Layout { columns: CELL_PIXELS, rows: CELL_PIXELS, cell_mm: PIXEL_MM };
    Grid::from_fn(layout, |cell| {
        let BedBox { left, top, .. } = layout.bounds(&[cell]);
        let truths = |canvas: &Canvas| -> [Truth; CELL_PIXELS * CELL_PIXELS] {
            std::array::from_fn(|pixel| {
                let (x, y) = pixels.centre(pixel);
                let hidden = excluded.is_some_and(|area| area.contains((left + x, top + y)));
                if hidden { Truth::POWDER } else { canvas.spot_at((left + x, top + y)).truth }
            })
        };
        // A real picture's labels are too rough to say how much of a cell is covered.
        let rough = scene.labelled.iter().flat_map(truths).any(|truth| truth.answers != Answers::CLEAN);
        let [answers, metal, cover] = summarise(&truths(&scene.canvas));
        [answers, metal, if rough { UNKNOWN } else { cover }]
    })
}

fn summarise(pixels: &[Truth]) -> [u8; 3] {
    let count = |test: &dyn Fn(&Truth) -> bool| pixels.iter().filter(|truth| test(truth)).count();
    let gravest = pixels.iter().fold(Answers::CLEAN, |all, truth| all.with(truth.answers));
    let all = pixels.iter().fold(Answers(0), |all, truth| all | truth.answers);
    let sure = count(&|truth| truth.answers == gravest);
    let answers = if gravest.excludes_clean() && sure >= LEAST_PIXELS { gravest } else { all };
    let likeliest = gravest.kind().or(answers.gravest());
    let cover = likeliest.filter(|_| !answers.allows_machine()).map_or(UNKNOWN, |kind| {
        // A doubtful mark counts for a quarter of its size, so that severity grows smoothly from rim to raised edge.
        let plain = count(&|truth| truth.answers.kind() == Some(kind));
        ((3 * plain + count(&|truth| truth.answers.allows(kind))) / 4) as u8
    });
    let metal = match count(&|truth| truth.metal == Metal::Showing) {
        showing if showing >= 2 * LEAST_PIXELS => 1,
        _ if count(&|truth| truth.metal == Metal::Hidden) == pixels.len() => 0,
        _ => UNKNOWN,
    };
    [answers.0, metal, cover]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::inspect::Kind;

    #[test]
    fn cover_counts_only_the_marks_of_the_cells_own_kind() {
        let (raised, streak) = (Answers::only(Kind::SuperElevation), Answers::only(Kind::Streak));
        let cover = |marks: &[(Answers, usize)]| {
            let answers = marks.iter().flat_map(|&(answers, pixels)| vec![answers; pixels]);
            summarise(&answers.map(|answers| Truth { answers, ..Truth::POWDER }).collect::<Vec<_>>())[2]
        };
        assert_eq!(cover(&[(raised | Answers::CLEAN, 8), (streak | Answers::CLEAN, 56)]), 2);
        assert_eq!(cover(&[(raised, 20), (raised | Answers::CLEAN, 8), (Answers::CLEAN, 36)]), 22);
        assert_eq!(cover(&[(Answers::CLEAN, 64)]), UNKNOWN);
    }
}
