//! Reads a picture of the colour panel, by looking for a text's exact shape.

use embedded_graphics::{
    mono_font::{MonoFont, iso_8859_1::FONT_10X20},
    pixelcolor::Rgb888,
    prelude::*,
};
use image::{RgbImage, imageops};
use layerguard::panel::{Form, Picture};

pub fn shows(panel: &RgbImage, text: &str) -> bool {
    let banner = imageops::resize(&*imageops::crop_imm(panel, 0, 0, 222, 60), 74, 20, imageops::Nearest);
    let fonts = [Form::COLOUR.text_font, Form::COLOUR.strip_font, Form::COLOUR.caption_font];
    holds(&banner, &shape(text, &FONT_10X20, 2))
        || fonts.iter().any(|font| holds(panel, &shape(text, font, 1)))
}

fn shape(text: &str, font: &MonoFont, strokes: u32) -> RgbImage {
    let Size { width, height } = font.character_size;
    // Without the last row, which the strip and the banner cut off.
    let mut picture = Picture::new(Size::new(width * text.chars().count() as u32, height - 1));
    (0..strokes).for_each(|x| picture.write(text, Point::new(x as i32, 0), font, Rgb888::WHITE));
    picture.0
}

fn holds(panel: &RgbImage, shape: &RgbImage) -> bool {
    let mut pixels: Vec<_> = shape.enumerate_pixels().map(|(x, y, colour)| (x, y, colour[0] > 0)).collect();
    let ink = *pixels.iter().find(|pixel| pixel.2).unwrap();
    pixels.rotate_left(shape.len() / 6);
    let lies_at = |left: u32, top: u32| {
        let colour = panel[(left + ink.0, top + ink.1)];
        pixels.iter().all(|&(x, y, is_ink)| (panel[(left + x, top + y)] == colour) == is_ink)
    };
    let room = |whole: u32, part: u32| 0..(whole + 1).saturating_sub(part);
    room(panel.height(), shape.height())
        .any(|top| room(panel.width(), shape.width()).any(|left| lies_at(left, top)))
}
