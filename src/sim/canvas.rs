//! The surface that the simulator paints: how much light each spot gives back, and what it really is.

use rayon::prelude::*;

use super::{
    dice::{Point, mix},
    truth::{Answers, Metal, Truth},
};
use crate::geometry::BedBox;

#[derive(Clone, Copy, Debug)]
pub struct Spot {
    /// Relative to clean powder.
    pub brightness: f32,
    pub truth: Truth,
}

impl Spot {
    /// Covers `share` of the spot with something of this brightness.
    pub fn cover(&mut self, brightness: f32, share: f32) {
        self.brightness = mix(self.brightness, brightness, share);
    }

    pub fn shade(&mut self, change: f32) {
        self.brightness *= (1.0 + change).max(0.03);
    }

    pub fn mark(&mut self, answers: Answers) {
        self.truth.answers = self.truth.answers.with(answers);
    }

    pub fn show(&mut self, metal: Metal) {
        self.truth.metal = self.truth.metal.max(metal);
    }
}

#[derive(Clone)]
pub struct Canvas {
    pub width: usize,
    pub height: usize,
    pub pixel_mm: f32,
    /// The bed's own extent. The canvas may reach past it, to show the machine around it.
    pub bed: BedBox,
    pub extent: BedBox,
    pub spots: Vec<Spot>,
}

impl Canvas {
    pub fn new(bed: BedBox, extent: BedBox, pixel_mm: f32) -> Self {
        let pixels = |mm: f32| (mm / pixel_mm).round() as usize;
        let (width, height) = (pixels(extent.width()), pixels(extent.height()));
        let spots = vec![Spot { brightness: 1.0, truth: Truth::POWDER }; width * height];
        Self { width, height, pixel_mm, bed, extent, spots }
    }

    /// The nearest spot, if the point lies off the canvas.
    pub fn spot_at(&self, (x, y): Point) -> Spot {
        let index = |mm: f32, size: usize| ((mm / self.pixel_mm) as usize).min(size - 1);
        self.spots
            [index(y - self.extent.top, self.height) * self.width + index(x - self.extent.left, self.width)]
    }

    pub fn paint(&mut self, area: BedBox, brush: impl Fn(Point, &mut Spot) + Sync) {
        let (extent, pixel_mm) = (self.extent, self.pixel_mm);
        let span = |from: f32, to: f32, size: usize| {
            let end = ((to / pixel_mm).ceil() as usize).min(size);
            ((from / pixel_mm) as usize).min(end)..end
        };
        let columns = span(area.left - extent.left, area.right - extent.left, self.width);
        let rows = span(area.top - extent.top, area.bottom - extent.top, self.height);
        let lines = self.spots[rows.start * self.width..rows.end * self.width].par_chunks_mut(self.width);
        lines.with_min_len(64).zip(rows).for_each(|(line, row)| {
            let y = extent.top + (row as f32 + 0.5) * pixel_mm;
            for column in columns.clone() {
                brush((extent.left + (column as f32 + 0.5) * pixel_mm, y), &mut line[column]);
            }
        });
    }

    pub fn paint_all(&mut self, brush: impl Fn(Point, &mut Spot) + Sync) {
        self.paint(self.extent, brush);
    }
}
