//! The SmallNet paper's unit: a square of 50 of its pixels, which is ERROR if over a quarter of it is faulty.

use crate::{
    geometry::BedBox,
    grid::{Grid, Layout},
    inspect::Kind,
    net::Reading,
    sim::Answers,
};

pub const PAPER_PIXEL_MM: f32 = 0.177;
pub const SIDE_PIXELS: usize = 50;
const THRESHOLD: f32 = 0.25;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Label {
    Ok,
    /// With the kind that covers most of it.
    Error(Kind),
    /// ERROR only if its doubtful pixels count as faulty.
    Doubtful,
}

/// The whole squares on a bed, row by row.
pub fn on(bed: BedBox) -> Vec<BedBox> {
    let cell_mm = SIDE_PIXELS as f32 * PAPER_PIXEL_MM;
    let (columns, rows) = ((bed.width() / cell_mm) as usize, (bed.height() / cell_mm) as usize);
    let layout = Layout { columns, rows, cell_mm };
    layout.cells().map(|cell| layout.bounds(&[cell])).collect()
}

fn points(square: BedBox, a_side: usize) -> impl Iterator<Item = (f32, f32)> {
    let layout = Layout { columns: a_side, rows: a_side, cell_mm: square.width() / a_side as f32 };
    layout.cells().map(move |cell| layout.centre(cell)).map(move |(x, y)| (square.left + x, square.top + y))
}

pub fn label(square: BedBox, truth: impl Fn((f32, f32)) -> Answers) -> Label {
    let (mut sure, mut possible) = ([0; Kind::ALL.len()], 0);
    for answers in points(square, SIDE_PIXELS).map(truth) {
        possible += usize::from(answers.gravest().is_some());
        if let Some(kind) = answers.kind() {
            sure[kind as usize] += 1;
        }
    }
    let exceeds = |pixels: usize| pixels as f32 > THRESHOLD * (SIDE_PIXELS * SIDE_PIXELS) as f32;
    match Kind::ALL.into_iter().max_by_key(|&kind| sure[kind as usize]) {
        Some(kind) if exceeds(sure.iter().sum()) => Label::Error(kind),
        _ if exceeds(possible) => Label::Doubtful,
        _ => Label::Ok,
    }
}

/// Each cell's P(ERROR).
pub fn errors(readings: &Grid<Reading>) -> Grid<f32> {
    Grid::from_fn(readings.layout(), |cell| readings[cell].error())
}

/// The value that a quarter of the square reaches: 0.5 or more exactly if the cells' own verdicts make it ERROR.
pub fn score(square: BedBox, cells: &Grid<f32>) -> f32 {
    let value = |point| cells.layout().cell_at(point).map_or(0.0, |cell| cells[cell]);
    let mut values: Vec<f32> = points(square, 20).map(value).collect();
    let rank = (values.len() as f32 * THRESHOLD) as usize;
    *values.select_nth_unstable_by(rank, |a, b| b.total_cmp(a)).1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_square_is_error_only_past_a_quarter() {
        let square = on(BedBox::around((10.0, 10.0), 10.0))[0];
        let up_to =
            |mm: f32, answers: Answers| label(square, |(x, _)| if x < mm { answers } else { Answers::CLEAN });
        let streak = Answers::only(Kind::Streak);
        assert_eq!([up_to(2.1, streak), up_to(2.4, streak)], [Label::Ok, Label::Error(Kind::Streak)]);
        assert_eq!(up_to(2.4, streak | Answers::CLEAN), Label::Doubtful);

        let layout = Layout { columns: 100, rows: 100, cell_mm: 0.1 };
        let scored =
            |mm: f32| score(square, &Grid::from_fn(layout, |cell| f32::from(layout.centre(cell).0 < mm)));
        assert_eq!([scored(2.0), scored(2.6)], [0.0, 1.0]);
    }
}
