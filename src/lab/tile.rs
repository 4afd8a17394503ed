//! One training example: a square of bed, prepared exactly as the monitor would, with the truth for each cell.

use image::{GrayImage, Luma, codecs::jpeg::JpegEncoder};

use super::labels::RealBed;
use crate::{
    bed::{self, CELL_PIXELS, light},
    geometry::BedBox,
    sim::{self, Answers, Canvas, Dice, Metal, Optics, Spot, Truth},
};

/// The scale that SmallNet is trained at: three pixels across the narrowest raised edge.
pub const PIXEL_MM: f32 = 1.0 / 3.0;
pub const TILE_PIXELS: usize = 512;
pub const TILE_CELLS: usize = TILE_PIXELS / CELL_PIXELS;
/// In the `metal` and `cover` planes: nothing is to be learnt from this cell.
const UNKNOWN: u8 = 255;
/// Fewer pixels of a defect than this leave a cell's answer open.
const LEAST_PIXELS: usize = 4;

pub struct Tile {
    pub evened: GrayImage,
    /// For each cell: the set of right answers, whether metal shows, and how many of its pixels the defect covers.
    pub cells: Vec<[u8; 3]>,
}

impl Tile {
    pub fn simulated(dice: &mut Dice) -> Self {
        let bed = square(TILE_PIXELS as f32 * PIXEL_MM);
        let mut canvas = Canvas::new(bed, bed, dice.spread(0.22, 0.42));
        sim::powder(&mut canvas, &mut dice.split(), &mut dice.split());
        sim::jumble(&mut canvas, dice);
        let mut frame = Optics::random(dice).photograph(&canvas, dice.sign(), dice);
        if dice.chance(0.4) {
            frame = compressed(&frame, dice.count(45, 92) as u8);
        }
        Self::prepare(&frame, &canvas, None, dice)
    }

    /// A part of a real bed at another scale and gamma, often with simulated marks drawn over it.
    pub fn real(real: &RealBed, dice: &mut Dice) -> Self {
        let source = &real.canvas;
        let side = ((TILE_PIXELS as f32 * PIXEL_MM / source.pixel_mm * dice.spread(0.78, 1.3)) as usize)
            .min(source.width)
            .min(source.height);
        // Pushed against the edges more often than not, because the hard cases lie there.
        let mut start =
            |size: usize| (dice.between(-0.5, 1.5).clamp(0.0, 1.0) * (size - side) as f32) as usize;
        let (left, top) = (start(source.width), start(source.height));
        let bed = square(TILE_PIXELS as f32 * PIXEL_MM);
        let mut photographed = Canvas::new(bed, bed, bed.width() / side as f32);
        for (row, line) in photographed.spots.chunks_mut(side).enumerate() {
            line.copy_from_slice(&source.spots[(top + row) * source.width + left..][..side]);
        }
        let mut canvas = photographed.clone();
        canvas.paint_all(|_, spot| spot.brightness = 1.0);
        if dice.chance(0.55) {
            sim::jumble(&mut canvas, dice);
        }
        let gamma = dice.spread(0.7, 1.5);
        let frame = GrayImage::from_fn(side as u32, side as u32, |x, y| {
            let index = y as usize * side + x as usize;
            let grey = photographed.spots[index].brightness * canvas.spots[index].brightness;
            Luma([(100.0 * (grey / 100.0).powf(gamma)).round() as u8])
        });
        Self::prepare(&frame, &canvas, Some(&photographed), dice)
    }

    /// `labelled` holds the labels of a real picture, which are too rough to say how much of a cell is covered.
    fn prepare(frame: &GrayImage, canvas: &Canvas, labelled: Option<&Canvas>, dice: &mut Dice) -> Self {
        let mut evened = light::even(&bed::resize(frame, None, (TILE_PIXELS as u32, TILE_PIXELS as u32)));
        let excluded =
            dice.chance(0.1).then(|| BedBox::around(dice.point(canvas.bed), dice.spread(6.0, 40.0)));
        if let Some(area) = excluded {
            bed::blank(&mut evened, area, PIXEL_MM);
        }
        let cells = (0..TILE_CELLS * TILE_CELLS).map(|cell| {
            let pixels = |index: usize| {
                (
                    cell % TILE_CELLS * CELL_PIXELS + index % CELL_PIXELS,
                    cell / TILE_CELLS * CELL_PIXELS + index / CELL_PIXELS,
                )
            };
            let truths = |canvas: &Canvas| -> [Truth; CELL_PIXELS * CELL_PIXELS] {
                std::array::from_fn(|index| {
                    let (x, y) = pixels(index);
                    let hidden = excluded
                        .is_some_and(|area| area.contains((x as f32 * PIXEL_MM, y as f32 * PIXEL_MM)));
                    if hidden { Truth::POWDER } else { spot_under(canvas, x, y).truth }
                })
            };
            let rough =
                labelled.is_some_and(|real| truths(real).iter().any(|truth| truth.answers.excludes_clean()));
            let [answers, metal, cover] = summarise(&truths(canvas));
            [answers, metal, if rough { UNKNOWN } else { cover }]
        });
        Self { cells: cells.collect(), evened }
    }
}

fn square(side: f32) -> BedBox {
    BedBox { left: 0.0, top: 0.0, right: side, bottom: side }
}

fn spot_under(canvas: &Canvas, x: usize, y: usize) -> Spot {
    let scaled = |position: usize| (2 * position + 1) * canvas.width / (2 * TILE_PIXELS);
    canvas.spots[scaled(y) * canvas.width + scaled(x)]
}

fn compressed(frame: &GrayImage, quality: u8) -> GrayImage {
    let mut jpeg = Vec::new();
    JpegEncoder::new_with_quality(&mut jpeg, quality).encode_image(frame).expect("a grey picture encodes");
    image::load_from_memory(&jpeg).expect("and decodes").into_luma8()
}

fn summarise(pixels: &[Truth]) -> [u8; 3] {
    let count = |test: &dyn Fn(&Truth) -> bool| pixels.iter().filter(|truth| test(truth)).count();
    let gravest = pixels.iter().fold(Answers::CLEAN, |all, truth| all.with(truth.answers));
    let all = pixels.iter().fold(Answers(0), |all, truth| all | truth.answers);
    let sure = count(&|truth| truth.answers == gravest);
    let answers = if gravest.excludes_clean() && sure >= LEAST_PIXELS { gravest } else { all };
    let cover = match gravest.kind() {
        Some(_) => sure as u8,
        None if all == Answers::CLEAN || all.0 & Answers::MACHINE.0 != 0 => UNKNOWN,
        // A doubtful defect counts for half its size, so that severity grows smoothly from rim to raised edge.
        None => count(&|truth| truth.answers != Answers::CLEAN) as u8 / 2,
    };
    let metal = match count(&|truth| truth.metal == Metal::Showing) {
        showing if showing >= 2 * LEAST_PIXELS => 1,
        _ if count(&|truth| truth.metal == Metal::Hidden) == pixels.len() => 0,
        _ => UNKNOWN,
    };
    [answers.0, metal, cover]
}
