//! A picture in memory that `embedded-graphics` can draw on.

use std::convert::Infallible;

use embedded_graphics::{
    mono_font::{MonoFont, MonoTextStyle},
    pixelcolor::Rgb888,
    prelude::*,
    primitives::Rectangle,
    text::{Baseline, Text},
};
use image::{Rgb, RgbImage};

pub struct Picture(pub RgbImage);

impl Picture {
    pub fn new(size: Size) -> Self {
        Self(RgbImage::new(size.width, size.height))
    }

    pub fn fill(&mut self, area: Rectangle, colour: Rgb888) {
        let Ok(()) = self.fill_solid(&area, colour);
    }

    pub fn write(&mut self, text: &str, top_left: Point, font: &MonoFont, ink: Rgb888) {
        let Ok(_) =
            Text::with_baseline(text, top_left, MonoTextStyle::new(font, ink), Baseline::Top).draw(self);
    }

    /// As braille characters of 2×4 dots each, which fits the panel into an 80×24 terminal.
    pub fn braille_lines(&self) -> impl Iterator<Item = String> {
        const DOTS: [(u32, u32); 8] = [(0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (1, 2), (0, 3), (1, 3)];
        let character = |left: u32, top: u32| {
            let lit = |&(_, (x, y)): &(u32, (u32, u32))| self.0[(left + x, top + y)] != Rgb([0; 3]);
            let dots: u32 = (0..).zip(DOTS).filter(lit).map(|(bit, _)| 1 << bit).sum();
            char::from_u32(0x2800 + dots).expect("the braille block has 256 characters")
        };
        (0..self.0.height() / 4)
            .map(move |row| (0..self.0.width() / 2).map(|column| character(2 * column, 4 * row)).collect())
    }
}

impl OriginDimensions for Picture {
    fn size(&self) -> Size {
        self.0.dimensions().into()
    }
}

impl DrawTarget for Picture {
    type Color = Rgb888;
    type Error = Infallible;

    fn draw_iter<I: IntoIterator<Item = Pixel<Rgb888>>>(&mut self, pixels: I) -> Result<(), Infallible> {
        for Pixel(point, colour) in pixels {
            if let Some(pixel) = point.try_into().ok().and_then(|(x, y)| self.0.get_pixel_mut_checked(x, y)) {
                *pixel = Rgb([colour.r(), colour.g(), colour.b()]);
            }
        }
        Ok(())
    }
}
