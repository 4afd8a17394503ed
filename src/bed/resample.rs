//! From the camera's frame to a square-on picture of the bed, at a fixed number of millimetres a pixel.

use fast_image_resize::{FilterType, ResizeAlg, ResizeOptions, Resizer};
use image::{GrayImage, imageops::interpolate_bilinear};
use imageproc::geometric_transformations::Projection;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Blindness, CELL_PIXELS, Outline, Ruler, Scale};
use crate::{
    camera::Frame,
    geometry::{BedBox, FrameBox, corners},
    grid::Layout,
};

pub const SIDE_LIMITS_MM: std::ops::RangeInclusive<f32> = 20.0..=1500.0;

/// Where the bed lies in the frame, and how large it is.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mapping {
    pub frame_size: (u32, u32),
    pub corners: [(f32, f32); 4],
    pub layout: Layout,
}

impl Mapping {
    pub fn new(outline: &Outline, frame_size: (u32, u32), scale: Scale) -> Result<Self, Blindness> {
        let corners = outline.corners(frame_size);
        let (width, height) = size_of(corners);
        let pixel_mm = match scale.ruler {
            Ruler::PixelMm(pixel_mm) => pixel_mm,
            Ruler::BedWidthMm(width_mm) => width_mm / width,
        };
        let (width_mm, height_mm) = (width * pixel_mm, height * pixel_mm);
        if !SIDE_LIMITS_MM.contains(&width_mm) || !SIDE_LIMITS_MM.contains(&height_mm) {
            return Err(Blindness::ImpossibleSize { width_mm, height_mm });
        }
        let cell_mm = scale.bed_pixel_mm * CELL_PIXELS as f32;
        let cells = |mm: f32| (mm / cell_mm).round() as usize;
        Ok(Self {
            frame_size,
            corners,
            layout: Layout { columns: cells(width_mm), rows: cells(height_mm), cell_mm },
        })
    }

    /// Takes millimetres on the bed to pixels of the frame.
    pub fn to_frame(&self) -> Projection {
        Projection::from_control_points(self.layout.extent().corners(), self.corners)
            .expect("an outline's sides never cross")
    }

    /// Gives the box in the frame that holds an area of the bed.
    pub fn frame_boxes(&self) -> impl Fn(BedBox) -> FrameBox + use<> {
        let (to_frame, (width, height)) = (self.to_frame(), self.frame_size);
        move |area| {
            let held = BedBox::holding(area.corners().map(|corner| to_frame * corner));
            let (x, y) =
                ((held.left.round() as u32).min(width - 1), (held.top.round() as u32).min(height - 1));
            let right = (held.right.round() as u32).clamp(x + 1, width);
            let bottom = (held.bottom.round() as u32).clamp(y + 1, height);
            FrameBox { x, y, width: right - x, height: bottom - y }
        }
    }

    pub fn bed_box(&self, area: FrameBox) -> BedBox {
        let to_bed = self.to_frame().invert();
        let (width, height) = (self.frame_size.0 as f32, self.frame_size.1 as f32);
        BedBox::holding(area.corners().map(|(x, y)| to_bed * (x.min(width), y.min(height))))
    }

    pub fn bed_pixel_mm(&self) -> f32 {
        self.layout.cell_mm / CELL_PIXELS as f32
    }

    /// How much of the bed a pixel of the frame covers, on average.
    pub fn frame_pixel_mm(&self) -> f32 {
        self.layout.extent().width() / size_of(self.corners).0
    }

    /// A picture of the bed as it lies in the frame, black around it.
    pub fn unrectify(&self, bed: &GrayImage) -> GrayImage {
        let (to_bed, extent, pixel_mm) =
            (self.to_frame().invert(), self.layout.extent(), self.bed_pixel_mm());
        let within = |mm: f32, size: u32| (mm / pixel_mm - 0.5).clamp(0.0, size as f32 - 1.0);
        let mut frame = GrayImage::new(self.frame_size.0, self.frame_size.1);
        frame.par_chunks_mut(self.frame_size.0 as usize).enumerate().for_each(|(y, row)| {
            for (x, pixel) in row.iter_mut().enumerate() {
                let point = to_bed * (x as f32 + 0.5, y as f32 + 0.5);
                let (x, y) = (within(point.0, bed.width()), within(point.1, bed.height()));
                *pixel = interpolate_bilinear(bed, x, y)
                    .filter(|_| extent.contains(point))
                    .map_or(0, |grey| grey[0]);
            }
        });
        frame
    }

    pub fn rectify(&self, frame: &Frame) -> GrayImage {
        self.rectify_at(frame, self.bed_pixel_mm())
    }

    /// Shrinking comes first, because a warp alone would skip pixels and turn grain into noise.
    pub fn rectify_at(&self, frame: &Frame, pixel_mm: f32) -> GrayImage {
        let extent = self.layout.extent();
        let [width, height] = [extent.width(), extent.height()].map(|mm| (mm / pixel_mm).round() as u32);
        let whole =
            BedBox { left: 0.0, top: 0.0, right: frame.width() as f32, bottom: frame.height() as f32 };
        let crop = BedBox::holding(self.corners).intersection(whole);
        let shrunk = resize(frame, Some(crop), (width, height));
        if self.corners == crop.corners() {
            return shrunk;
        }
        let (width, height) = (width as f32, height as f32);
        let in_shrunk = self
            .corners
            .map(|(x, y)| ((x - crop.left) * width / crop.width(), (y - crop.top) * height / crop.height()));
        let projection = Projection::from_control_points(corners(0.0, 0.0, width, height), in_shrunk);
        warp(&shrunk, projection.expect("an outline's sides never cross"))
    }
}

/// The mean width and height of a four-sided figure.
fn size_of(corners: [(f32, f32); 4]) -> (f32, f32) {
    let side =
        |from: usize, to: usize| (corners[to].0 - corners[from].0).hypot(corners[to].1 - corners[from].1);
    (side(0, 1).midpoint(side(3, 2)), side(0, 3).midpoint(side(1, 2)))
}

pub fn resize(picture: &GrayImage, crop: Option<BedBox>, (width, height): (u32, u32)) -> GrayImage {
    let mut options = ResizeOptions::new().resize_alg(ResizeAlg::Convolution(FilterType::Hamming));
    if let Some(BedBox { left, top, right, bottom }) = crop {
        let (left, top) = (f64::from(left), f64::from(top));
        options = options.crop(left, top, f64::from(right) - left, f64::from(bottom) - top);
    }
    let mut resized = GrayImage::new(width, height);
    Resizer::new().resize(picture, &mut resized, &options).expect("the crop lies inside the picture");
    resized
}

/// Bilinear, with the projection solved only at the ends of each cell's row: it is all but linear between them.
fn warp(source: &GrayImage, to_source: Projection) -> GrayImage {
    let (width, height) = (source.width() as usize, source.height() as usize);
    let pixels: &[u8] = source;
    let fixed =
        |position: f32, size: usize| ((position - 0.5).clamp(0.0, size as f32 - 1.01) * 65536.0) as i32;
    let mut warped = GrayImage::new(source.width(), source.height());
    warped.par_chunks_mut(width).enumerate().for_each(|(y, row)| {
        let source_of = |x: usize| {
            let (x, y) = to_source * (x as f32 + 0.5, y as f32 + 0.5);
            (fixed(x, width), fixed(y, height))
        };
        let mut from = source_of(0);
        for (cell, run) in row.chunks_mut(CELL_PIXELS).enumerate() {
            let to = source_of((cell + 1) * CELL_PIXELS);
            for (step, out) in (0..).zip(run) {
                let between =
                    |from: i32, to: i32| ((from + (to - from) * step / CELL_PIXELS as i32) >> 8) as usize;
                let (x, y) = (between(from.0, to.0), between(from.1, to.1));
                let at = (y >> 8) * width + (x >> 8);
                let mix = |a: usize, b: usize, share: usize| a * (256 - share) + b * share;
                let pair = |at: usize| mix(pixels[at].into(), pixels[at + 1].into(), x & 255);
                *out = ((mix(pair(at), pair(at + width), y & 255) + (1 << 15)) >> 16) as u8;
            }
            from = to;
        }
    });
    warped
}
