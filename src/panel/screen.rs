//! The screens: the state from two metres; what, where and since when from close by.

use std::time::Duration;

use embedded_graphics::{
    mono_font::iso_8859_1::FONT_10X20, pixelcolor::Rgb888, prelude::*, primitives::Rectangle,
};
use image::imageops;

use super::{
    Form, Picture,
    form::{AMBER, BLUE, GREEN, GREY, RED, VIOLET},
    graphics,
    words::{self, Label, label},
};
use crate::{
    guard::{Page, Status, Trouble},
    policy::State,
};

const TURN: Duration = Duration::from_secs(2);
const ROWS: usize = 4;

/// `now` is on the status's clock.
pub fn draw(form: &'static Form, status: &Status, now: Duration) -> Picture {
    let mut screen = Screen { form, status, now, picture: Picture::new(form.size) };
    screen.banner();
    screen.strip();
    let plain = |rows: [&str; ROWS]| rows.map(|row| label!("{row}"));
    match status.page {
        Page::State => screen.state(),
        Page::Trend => graphics::trend(&mut screen.picture, form, form.body(), status),
        Page::Devices => screen.devices(),
        Page::NewBuild => screen.rows(plain([
            "New build? Hold ACK",
            "for 2 s. It forgets",
            "all it has seen. Not",
            "while machine runs.",
        ])),
    }
    screen.picture
}

struct Screen<'a> {
    form: &'static Form,
    status: &'a Status,
    now: Duration,
    picture: Picture,
}

impl Screen<'_> {
    fn turn(&self) -> usize {
        (self.now.as_millis() / TURN.as_millis()) as usize
    }

    /// Whatever needs a technician has a lit banner, which reads from further away than any word. A stop's flashes,
    /// and a mode that never stops, or a fault of the box, takes turns with the state.
    fn banner(&mut self) {
        let (Form { banner, banner_font, .. }, state) = (*self.form, self.status.state);
        let is_odd_second = self.now.as_secs() % 2 == 1;
        let has_fault = self.status.faults.iter().any(|fault| fault.trouble != Trouble::Starting);
        let (word, colour, lit) = match (words::mode(self.status.mode), state) {
            (Some(mode), _) if is_odd_second => (mode, VIOLET, true),
            (_, State::Ok | State::Warmup | State::Idle | State::Waiting) if is_odd_second && has_fault => {
                ("FAULT", AMBER, true)
            }
            (_, State::Stop) => (words::state(state), RED, self.now.subsec_millis() < 750),
            (_, State::Warn) => (words::state(state), AMBER, true),
            (_, State::Blind) => (words::state(state), BLUE, true),
            (_, State::Ok | State::Warmup) => (words::state(state), GREEN, false),
            (_, State::Idle | State::Waiting) => (words::state(state), GREY, false),
        };
        let (paper, ink) =
            if lit { (self.form.ink(colour), Rgb888::BLACK) } else { (Rgb888::BLACK, self.form.ink(colour)) };
        self.picture.fill(banner, paper);

        let mut small = Picture::new(Size::new(74, 20));
        small.fill(small.bounding_box(), paper);
        // Twice, a pixel apart, for a heavier stroke.
        (2..4).for_each(|x| small.write(word, Point::new(x, 1), &FONT_10X20, ink));
        let factor = banner.size.height / 20;
        imageops::replace(
            &mut self.picture.0,
            &imageops::resize(&small.0, 74 * factor, 20 * factor, imageops::Nearest),
            0,
            0,
        );

        let outcome = &self.status.outcome;
        let layer = (outcome.state != State::Idle).then(|| label!("layer {}", outcome.layer));
        let age = outcome.time.map(|time| words::age(self.now.saturating_sub(time)));
        let Size { width, height } = banner_font.character_size;
        for (text, top) in [(layer, banner.size.height / 2 - height - 1), (age, banner.size.height / 2 + 1)] {
            let text = text.unwrap_or_default();
            let left = banner.size.width as i32 - (factor + width * text.len() as u32) as i32;
            self.picture.write(&text, Point::new(left, top as i32), banner_font, ink);
        }
    }

    /// Its messages take turns, beside a dot that never rests: a hung program would leave its last screen standing.
    fn strip(&mut self) {
        let Form { strip, strip_font, .. } = *self.form;
        let warnings = words::warnings(self.status).map(|text| (text, true));
        let messages: Vec<_> = warnings.chain(words::hints(self.status).map(|text| (text, false))).collect();
        let (text, lit) = messages.get(self.turn() % messages.len().max(1)).cloned().unwrap_or_default();
        let (paper, ink) =
            if lit { (self.form.ink(AMBER), Rgb888::BLACK) } else { (Rgb888::BLACK, Rgb888::WHITE) };
        self.picture.fill(strip, paper);
        self.picture.write(&text, strip.top_left + Point::new(1, 1), strip_font, ink);

        let half = (strip.size.height / 2 - 1) as i32;
        let (x, y) = [(0, 0), (1, 0), (1, 1), (0, 1)][(self.now.as_millis() / 250 % 4) as usize];
        let corner = strip.top_left + Point::new(strip.size.width as i32 - 1 - (2 - x) * half, 1 + y * half);
        self.picture.fill(Rectangle::new(corner, Size::new_equal(half as u32)), ink);
    }

    fn rows(&mut self, rows: impl IntoIterator<Item = Label>) {
        let Form { text, text_font, .. } = *self.form;
        for (row, line) in (0..ROWS as i32).zip(rows) {
            let top = row * text_font.character_size.height as i32;
            self.picture.write(&line, text.top_left + Point::new(0, top), text_font, Rgb888::WHITE);
        }
    }

    fn state(&mut self) {
        self.rows(words::reason(self.status));
        graphics::map(&mut self.picture, self.form, self.status);
        graphics::photo(&mut self.picture, self.form, self.status);
        if let Some(area) = self.form.trend {
            graphics::trend(&mut self.picture, self.form, area, self.status);
        }
    }

    fn devices(&mut self) {
        let warnings: Vec<Label> = words::warnings(self.status).collect();
        if warnings.is_empty() {
            return self.rows([
                label!("armed"),
                label!("all devices work"),
                label!("version {}", env!("CARGO_PKG_VERSION")),
            ]);
        }
        let (Form { text, strip_font, .. }, height) = (*self.form, self.form.text_font.character_size.height);
        let pages: Vec<_> =
            warnings.chunks((self.form.body().size.height + 1).div_euclid(height) as usize).collect();
        for (row, line) in (0..).zip(pages[self.turn() % pages.len()]) {
            self.picture.write(
                line,
                text.top_left + Point::new(0, row * height as i32 + 1),
                strip_font,
                Rgb888::WHITE,
            );
        }
    }
}
