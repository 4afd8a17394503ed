//! One value per square cell of the bed, and the regions that cells form.

use std::{
    borrow::Borrow,
    iter::repeat_n,
    ops::{Index, IndexMut, Range},
};

use image::{GrayImage, Luma};
use imageproc::region_labelling::{Connectivity, connected_components};
use serde::{Deserialize, Serialize, Serializer};

use crate::geometry::BedBox;

/// Well past the largest bed.
const MOST_CELLS_A_SIDE: usize = 2048;

/// A cell's position in its grid, counted row by row.
pub type Cell = usize;

/// How a bed is divided into cells.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Layout {
    pub columns: usize,
    pub rows: usize,
    pub cell_mm: f32,
}

impl Layout {
    pub fn cells(&self) -> Range<Cell> {
        0..self.columns * self.rows
    }

    /// For some bed and some bundle.
    pub fn is_plausible(&self) -> bool {
        (0.5..=10.0).contains(&self.cell_mm) && self.columns.min(self.rows) > 0
    }

    pub fn cell_mm2(&self) -> f32 {
        self.cell_mm * self.cell_mm
    }

    pub fn extent(&self) -> BedBox {
        let (right, bottom) = (self.columns as f32 * self.cell_mm, self.rows as f32 * self.cell_mm);
        BedBox { left: 0.0, top: 0.0, right, bottom }
    }

    pub fn centre(&self, cell: Cell) -> (f32, f32) {
        let (column, row) = (cell % self.columns, cell / self.columns);
        ((column as f32 + 0.5) * self.cell_mm, (row as f32 + 0.5) * self.cell_mm)
    }

    pub fn cell_at(&self, point: (f32, f32)) -> Option<Cell> {
        let index = |mm: f32, count: usize| ((mm / self.cell_mm) as usize).min(count - 1);
        self.extent()
            .contains(point)
            .then(|| index(point.1, self.rows) * self.columns + index(point.0, self.columns))
    }

    pub fn bounds(&self, cells: &[Cell]) -> BedBox {
        BedBox::holding(cells.iter().map(|&cell| self.centre(cell))).grown(self.cell_mm / 2.0)
    }

    /// Their bounds, moved by under half a cell towards where their weight lies, which places them far finer than a cell.
    pub fn weighed_bounds(&self, cells: &[Cell], weight: impl Fn(Cell) -> f32) -> BedBox {
        let bounds = self.bounds(cells);
        let [total, across, down] =
            cells.iter().fold([f32::EPSILON, 0.0, 0.0], |[total, across, down], &cell| {
                let (weight, (x, y)) = (weight(cell), self.centre(cell));
                [
                    total + weight,
                    across + weight * (x - bounds.centre().0),
                    down + weight * (y - bounds.centre().1),
                ]
            });
        let [dx, dy] =
            [across, down].map(|moment| (moment / total).clamp(-0.49 * self.cell_mm, 0.49 * self.cell_mm));
        BedBox::holding(bounds.corners().map(|(x, y)| (x + dx, y + dy))).intersection(self.extent())
    }

    /// The cells whose centres lie in `area`.
    pub fn within(&self, area: BedBox) -> impl Iterator<Item = Cell> + use<> {
        let (columns, rows) = self.spans(area);
        let stride = self.columns;
        rows.flat_map(move |row| columns.clone().map(move |column| row * stride + column))
    }

    /// The cell and those that touch it.
    pub fn around(&self, cell: Cell) -> impl Iterator<Item = Cell> + use<> {
        self.within(BedBox::around(self.centre(cell), 1.5 * self.cell_mm))
    }

    fn spans(&self, area: BedBox) -> (Range<usize>, Range<usize>) {
        let first_from = |mm: f32, count: usize| ((mm / self.cell_mm - 0.5).ceil() as usize).min(count);
        (
            first_from(area.left, self.columns)..first_from(area.right, self.columns),
            first_from(area.top, self.rows)..first_from(area.bottom, self.rows),
        )
    }

    /// As `regions`, but gaps of up to two cells do not divide a group.
    pub fn clusters(&self, member: impl Fn(Cell) -> bool) -> Vec<Vec<Cell>> {
        let near = Grid::marking(
            *self,
            self.cells().filter(|&cell| member(cell)).flat_map(|cell| self.around(cell)),
        );
        let mut clusters = self.regions(|cell| near[cell]);
        clusters.iter_mut().for_each(|cells| cells.retain(|&cell| member(cell)));
        clusters
    }

    /// The bounds of the largest of `regions`, if it has this area.
    pub fn largest_region(&self, member: impl Fn(Cell) -> bool, least_mm2: f32) -> Option<BedBox> {
        let largest = self.regions(member).into_iter().max_by_key(Vec::len)?;
        (largest.len() as f32 * self.cell_mm2() >= least_mm2).then(|| self.bounds(&largest))
    }

    /// The cells that pass `member`, grouped where they touch, if only at a corner.
    pub fn regions(&self, member: impl Fn(Cell) -> bool) -> Vec<Vec<Cell>> {
        let (mask, mut regions) = (self.cells().map(|cell| member(cell).into()).collect(), Vec::new());
        let mask = GrayImage::from_raw(self.columns as u32, self.rows as u32, mask).expect("a byte a cell");
        if !mask.contains(&1) {
            return regions;
        }
        let labels = connected_components(&mask, Connectivity::Eight, Luma([0]));
        for (cell, &label) in labels.iter().enumerate().filter(|(_, label)| **label > 0) {
            regions.resize(regions.len().max(label as usize), Vec::new());
            regions[label as usize - 1].push(cell);
        }
        regions
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(try_from = "Runs<T>", bound = "T: Clone + Deserialize<'de>")]
pub struct Grid<T> {
    layout: Layout,
    values: Vec<T>,
}

/// A grid as it is stored. Most of a bed is alike, so a value stands once with its count, which is 1 if it has none.
#[derive(Serialize, Deserialize)]
struct Runs<T> {
    layout: Layout,
    values: Vec<T>,
    #[serde(default)]
    counts: Vec<u32>,
}

impl<T: PartialEq + Serialize> Serialize for Grid<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (values, counts) = self.values.chunk_by(T::eq).map(|run| (&run[0], run.len() as u32)).unzip();
        Runs { layout: self.layout, values, counts }.serialize(serializer)
    }
}

impl<T: Clone> TryFrom<Runs<T>> for Grid<T> {
    type Error = &'static str;

    fn try_from(Runs { layout, values, mut counts }: Runs<T>) -> Result<Self, Self::Error> {
        counts.resize(values.len(), 1);
        let cells: usize = counts.iter().map(|&count| count as usize).sum();
        if layout.columns.max(layout.rows) > MOST_CELLS_A_SIDE || cells != layout.cells().len() {
            return Err("a grid does not have a value for each cell");
        }
        let mut all = Vec::with_capacity(cells);
        values.into_iter().zip(counts).for_each(|(value, count)| all.extend(repeat_n(value, count as usize)));
        Ok(Self { layout, values: all })
    }
}

impl<T> Grid<T> {
    pub fn from_fn(layout: Layout, value: impl FnMut(Cell) -> T) -> Self {
        Self { layout, values: layout.cells().map(value).collect() }
    }

    pub fn filled(layout: Layout, value: T) -> Self
    where
        T: Clone,
    {
        Self::from_fn(layout, |_| value.clone())
    }

    pub fn layout(&self) -> Layout {
        self.layout
    }

    pub fn fill(&mut self, area: BedBox, value: T)
    where
        T: Clone,
    {
        self.layout.within(area).for_each(|cell| self.values[cell] = value.clone());
    }
}

impl Grid<bool> {
    pub fn marking(layout: Layout, cells: impl IntoIterator<Item = impl Borrow<Cell>>) -> Self {
        let mut marked = Self::filled(layout, false);
        cells.into_iter().for_each(|cell| marked[*cell.borrow()] = true);
        marked
    }
}

/// A value of each cell, whose mean over any box takes four steps.
pub struct Means {
    layout: Layout,
    /// For each corner of a cell, the sum above it and to its left.
    sums: Vec<f64>,
}

impl Means {
    pub fn of(layout: Layout, value: impl Fn(Cell) -> f32) -> Self {
        let mut sums = vec![0.0; layout.columns + 1];
        for row in 0..layout.rows {
            let mut in_row = 0.0;
            sums.push(0.0);
            for cell in row * layout.columns..(row + 1) * layout.columns {
                in_row += f64::from(value(cell));
                sums.push(in_row + sums[sums.len() - layout.columns - 1]);
            }
        }
        Self { layout, sums }
    }

    pub fn around(&self, cell: Cell, reach_mm: f32) -> f32 {
        let (columns, rows) = self.layout.spans(BedBox::around(self.layout.centre(cell), reach_mm));
        let above = |row: usize| {
            let line = &self.sums[row * (self.layout.columns + 1)..];
            line[columns.end] - line[columns.start]
        };
        (above(rows.end) - above(rows.start)) as f32 / (columns.len() * rows.len()) as f32
    }
}

impl<T> Index<Cell> for Grid<T> {
    type Output = T;

    fn index(&self, cell: Cell) -> &T {
        &self.values[cell]
    }
}

impl<T> IndexMut<Cell> for Grid<T> {
    fn index_mut(&mut self, cell: Cell) -> &mut T {
        &mut self.values[cell]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LAYOUT: Layout = Layout { columns: 4, rows: 3, cell_mm: 2.0 };

    #[test]
    fn a_box_past_the_edge_holds_only_real_cells() {
        assert_eq!(LAYOUT.within(BedBox::around((8.0, 0.0), 4.0)).collect::<Vec<_>>(), [2, 3, 6, 7]);
    }

    #[test]
    fn a_mean_counts_only_real_cells() {
        assert_eq!(Means::of(LAYOUT, |cell| cell as f32).around(3, 2.5), (2 + 3 + 6 + 7) as f32 / 4.0);
    }

    #[test]
    fn a_stored_grid_comes_back_whole_or_not_at_all() {
        let grid = Grid::from_fn(LAYOUT, |cell| cell / 5);
        let json = serde_json::to_string(&grid).unwrap();
        assert_eq!(serde_json::from_str::<Grid<usize>>(&json).unwrap(), grid);
        assert!(serde_json::from_str::<Grid<usize>>(&json.replace("[5,5,2]", "[5,5,4000000000]")).is_err());
    }

    #[test]
    fn clusters_bridge_short_gaps() {
        let row = Layout { columns: 12, rows: 1, cell_mm: 1.0 };
        assert_eq!(row.clusters(|cell| [0, 3, 7].contains(&cell)), [vec![0, 3], vec![7]]);
    }

    #[test]
    fn regions_join_at_corners_but_not_around_the_edge() {
        assert_eq!(LAYOUT.regions(|cell| [3, 4, 9].contains(&cell)), [vec![3], vec![4, 9]]);
    }
}
