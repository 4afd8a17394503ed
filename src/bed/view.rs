//! A frame's bed as the nets take it, with what must not be judged painted out.

use image::GrayImage;

use super::{Blindness, CELL_PIXELS, Mapping, light};
use crate::{
    geometry::{BedBox, FrameBox, Zone},
    grid::{Cell, Grid},
};

/// Whatever hides a region reaches into its neighbours, where its edge would look like a defect.
const FRINGE_MM: f32 = 30.0;

/// What is never judged.
#[derive(Clone, Debug)]
pub enum Exclusion {
    InFrame(FrameBox),
    OnPlate(Zone),
}

impl Exclusion {
    pub fn on(&self, mapping: &Mapping) -> BedBox {
        match self {
            Self::InFrame(area) => mapping.bed_box(*area),
            Self::OnPlate(zone) => zone.on(mapping.layout.extent()),
        }
    }
}

/// One frame, ready for the nets.
pub struct View {
    pub mapping: Mapping,
    pub evened: GrayImage,
    /// False where a cell is excluded or cannot be seen.
    pub judged: Grid<bool>,
    /// Why a part of the bed cannot be seen, and where.
    pub unseen: Option<(Blindness, BedBox)>,
}

impl View {
    pub(super) fn new(
        mut evened: GrayImage,
        mapping: Mapping,
        excluded: Vec<BedBox>,
        mut unseen: Vec<(Blindness, BedBox)>,
    ) -> Result<Self, Blindness> {
        let mut judged = Grid::filled(mapping.layout, true);
        excluded.iter().for_each(|&area| judged.fill(area, false));
        if mapping.layout.cells().all(|cell| !judged[cell]) {
            return Err(Blindness::AllExcluded);
        }
        // A region that is mostly excluded owes its look to what was excluded.
        let cells = |area: BedBox| mapping.layout.within(area);
        unseen
            .retain(|&(_, area)| 2 * cells(area).filter(|&cell| judged[cell]).count() > cells(area).count());

        for area in unseen.iter().map(|(_, area)| area.grown(FRINGE_MM)).chain(excluded) {
            judged.fill(area, false);
            blank(&mut evened, area, mapping.bed_pixel_mm());
        }
        // Glare comes last: it is the one cause that a bare plate can excuse.
        unseen.sort_by_key(|(cause, _)| *cause == Blindness::Glare);
        let unseen = unseen.into_iter().reduce(|(cause, all), (_, area)| (cause, all.union(area)));
        Ok(Self { mapping, evened, judged, unseen })
    }

    pub fn pixels(&self, cell: Cell) -> impl Iterator<Item = u8> {
        let (columns, width) = (self.mapping.layout.columns, self.evened.width() as usize);
        let first = (cell / columns * width + cell % columns) * CELL_PIXELS;
        (0..CELL_PIXELS)
            .flat_map(move |row| &self.evened.as_raw()[first + row * width..][..CELL_PIXELS])
            .copied()
    }
}

/// Paints `area` as clean powder, so that what lies there cannot sway the cells around it.
pub fn blank(evened: &mut GrayImage, area: BedBox, pixel_mm: f32) {
    let (width, height) = (evened.width() as usize, evened.height() as usize);
    let pixel = |mm: f32, size: usize| ((mm / pixel_mm).round() as usize).min(size);
    let columns = pixel(area.left, width)..pixel(area.right, width);
    for row in evened.chunks_mut(width).take(pixel(area.bottom, height)).skip(pixel(area.top, height)) {
        row[columns.clone()].fill(light::POWDER);
    }
}
