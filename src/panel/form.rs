//! Where each part of a screen lies on a display of each size.

use embedded_graphics::{
    mono_font::{
        MonoFont,
        iso_8859_1::{FONT_5X7, FONT_5X8, FONT_6X9, FONT_6X10, FONT_8X13, FONT_9X15_BOLD, FONT_10X20},
    },
    pixelcolor::Rgb888,
    prelude::*,
    primitives::Rectangle,
};

pub const RED: Rgb888 = Rgb888::new(255, 70, 60);
pub const AMBER: Rgb888 = Rgb888::new(255, 200, 0);
pub const GREEN: Rgb888 = Rgb888::new(60, 220, 120);
pub const BLUE: Rgb888 = Rgb888::new(110, 190, 255);
pub const VIOLET: Rgb888 = Rgb888::new(230, 130, 255);
pub const GREY: Rgb888 = Rgb888::new(200, 200, 200);

#[derive(Clone, Copy)]
pub struct Form {
    pub size: Size,
    pub has_colour: bool,
    /// The state's word, which is enlarged to this height, with the layer and its age.
    pub banner: Rectangle,
    pub banner_font: &'static MonoFont<'static>,
    /// Four rows: what, how much, where and since when.
    pub text: Rectangle,
    pub text_font: &'static MonoFont<'static>,
    pub caption_font: &'static MonoFont<'static>,
    pub map: Rectangle,
    /// Where there is room beside the text.
    pub photo: Option<Rectangle>,
    pub trend: Option<Rectangle>,
    /// The mode, the box's own faults, and the spinner.
    pub strip: Rectangle,
    pub strip_font: &'static MonoFont<'static>,
}

const fn area(left: i32, top: i32, width: u32, height: u32) -> Rectangle {
    Rectangle::new(Point::new(left, top), Size::new(width, height))
}

impl Form {
    pub const SMALL: Self = Self {
        size: Size::new(128, 64),
        has_colour: false,
        banner: area(0, 0, 128, 20),
        banner_font: &FONT_5X8,
        text: area(0, 20, 128, 36),
        text_font: &FONT_6X9,
        caption_font: &FONT_5X7,
        map: area(95, 21, 33, 34),
        photo: None,
        trend: None,
        strip: area(0, 56, 128, 8),
        strip_font: &FONT_5X7,
    };

    pub const COLOUR: Self = Self {
        size: Size::new(320, 240),
        has_colour: true,
        banner: area(0, 0, 320, 60),
        banner_font: &FONT_8X13,
        text: area(4, 63, 312, 80),
        text_font: &FONT_10X20,
        caption_font: &FONT_6X10,
        map: area(4, 147, 72, 73),
        photo: Some(area(196, 86, 120, 134)),
        trend: Some(area(84, 147, 104, 73)),
        strip: area(0, 222, 320, 18),
        strip_font: &FONT_9X15_BOLD,
    };

    /// Colour only ever repeats what a word or a shape says.
    pub fn ink(&self, colour: Rgb888) -> Rgb888 {
        if self.has_colour { colour } else { Rgb888::WHITE }
    }

    /// Between the banner and the strip.
    pub fn body(&self) -> Rectangle {
        Rectangle::new(
            self.text.top_left,
            Size::new(self.text.size.width, (self.strip.top_left.y - self.text.top_left.y - 1) as u32),
        )
    }
}
