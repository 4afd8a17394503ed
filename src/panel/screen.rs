//! The status screen: the state from two metres; what, where and since when from close by.

use std::{fmt::Write, time::Duration};

use embedded_graphics::{
    mono_font::{
        MonoFont, MonoTextStyle,
        iso_8859_1::{FONT_5X8, FONT_6X10, FONT_10X20},
    },
    pixelcolor::BinaryColor,
    prelude::*,
    primitives::{Line, PrimitiveStyle, Rectangle},
    text::{Baseline, Text},
};

use crate::{
    bed::Blindness,
    geometry::BedBox,
    inspect::Kind,
    monitor::Verdict,
    policy::{Cause, Reason, State},
};

pub const SIZE: Size = Size::new(128, 64);
const BANNER: Rectangle = Rectangle::new(Point::zero(), Size::new(128, 22));
const MAP: Rectangle = Rectangle::new(Point::new(92, 25), Size::new(36, 36));
const ON: BinaryColor = BinaryColor::On;

/// As many characters as fit beside the map, at up to two bytes each.
type Label = heapless::String<32>;

macro_rules! label {
    ($($format:tt)*) => {{
        let mut label = Label::new();
        // Text that is too long loses its end, which beats showing nothing.
        let _ = write!(label, $($format)*);
        label
    }};
}

pub struct Screen<'a> {
    /// `None` until the first layer.
    pub verdict: Option<&'a Verdict>,
    /// On the verdict's clock.
    pub now: Duration,
}

impl Screen<'_> {
    pub fn draw<D: DrawTarget<Color = BinaryColor>>(&self, display: &mut D) -> Result<(), D::Error> {
        display.clear(BinaryColor::Off)?;
        self.draw_banner(display)?;
        self.draw_pulse(display)?;
        let Some(verdict) = self.verdict else {
            return write(display, "no build yet", Point::new(0, 25), &FONT_6X10, ON);
        };
        for (row, line) in (0..).zip(describe(&verdict.decision.reason)) {
            write(display, &line, Point::new(0, 23 + 10 * row), &FONT_6X10, ON)?;
        }
        draw_map(display, verdict)
    }

    /// Whatever needs a technician has a lit banner, which reads from further away than any word. A stop's flashes.
    fn draw_banner<D: DrawTarget<Color = BinaryColor>>(&self, display: &mut D) -> Result<(), D::Error> {
        let (word, lit) = match self.verdict.map_or(State::Idle, |verdict| verdict.decision.state) {
            State::Idle => ("IDLE", false),
            State::Warmup => ("WARM-UP", false),
            State::Ok => ("OK", false),
            State::Warn => ("WARN", true),
            State::Blind => ("BLIND", true),
            State::Stop => ("STOP", self.now.subsec_millis() < 700),
        };
        let paper = BinaryColor::from(lit);
        display.fill_solid(&BANNER, paper)?;
        // Twice, a pixel apart, for a heavier stroke.
        for x in [3, 4] {
            write(display, word, Point::new(x, 2), &FONT_10X20, paper.invert())?;
        }
        let Some(verdict) = self.verdict else { return Ok(()) };
        let age = match self.now.saturating_sub(verdict.time).as_secs() {
            seconds @ ..100 => label!("{seconds} s ago"),
            seconds @ ..6000 => label!("{} min ago", seconds / 60),
            seconds => label!("{} h ago", seconds / 3600),
        };
        for (text, y) in [(label!("layer {}", verdict.layer), 2), (age, 12)] {
            write(display, &text, Point::new(127 - 5 * text.len() as i32, y), &FONT_5X8, paper.invert())?;
        }
        Ok(())
    }

    /// A dash that crawls along the bottom edge: a hung program would leave its last screen standing.
    fn draw_pulse<D: DrawTarget<Color = BinaryColor>>(&self, display: &mut D) -> Result<(), D::Error> {
        let x = (self.now.as_millis() / 250 % 31) as i32 * 4;
        display.fill_solid(&Rectangle::new(Point::new(x, 63), Size::new(8, 1)), ON)
    }
}

fn write<D: DrawTarget<Color = BinaryColor>>(
    display: &mut D,
    text: &str,
    at: Point,
    font: &MonoFont,
    ink: BinaryColor,
) -> Result<(), D::Error> {
    Text::with_baseline(text, at, MonoTextStyle::new(font, ink), Baseline::Top).draw(display).map(drop)
}

/// What, how much or what to check, where, and since when: 15 characters each.
fn describe(reason: &Reason) -> [Label; 4] {
    let size = |area_mm2: f32| match reason.part {
        Some(part) => label!("part {part} {area_mm2:.0}mm²"),
        None => label!("{area_mm2:.0} mm²"),
    };
    let (what, detail) = match &reason.cause {
        Cause::Clear => (label!("no defect seen"), Label::new()),
        Cause::FirstCoats => (label!("first coats"), Label::new()),
        Cause::OnlyExposure { .. } => (label!("no recoat seen"), Label::new()),
        Cause::Deformed => {
            (label!("deformed"), reason.part.map(|part| label!("part {part}")).unwrap_or_default())
        }
        Cause::Seen { kind: Kind::Hopping, area_mm2 } => (label!("blade hopping"), size(*area_mm2)),
        Cause::Seen { kind, area_mm2 } | Cause::Severe { kind, area_mm2 } => {
            (label!("{kind}"), size(*area_mm2))
        }
        Cause::EdgeRising { area_mm2 } => (label!("edge rising"), size(*area_mm2)),
        Cause::PowderShort { .. } => (label!("short feed"), label!("check powder")),
        Cause::Bare => (label!("no powder seen"), label!("check recoater")),
        Cause::Unseen(blindness) => {
            (label!("{}", in_brief(blindness).0), label!("{}", in_brief(blindness).1))
        }
        Cause::MonitorFault { last, .. } => (label!("monitor fault"), label!("{}", in_brief(last).0)),
    };
    let place = reason.place.map(|place| place.centre()).map(|(x, y)| label!("x{x:.0} y{y:.0} mm"));
    [
        what,
        detail,
        place.unwrap_or_default(),
        reason.since.map(|since| label!("since {since}")).unwrap_or_default(),
    ]
}

fn in_brief(blindness: &Blindness) -> (&'static str, &'static str) {
    match blindness {
        Blindness::Dark => ("too dark", "check the lamp"),
        Blindness::Glare => ("glare", "check the door"),
        Blindness::NoGrain => ("blurred/covered", "check window"),
        Blindness::Moved => ("camera moved", "put it back"),
        Blindness::Frozen => ("picture frozen", "check camera"),
        Blindness::NoFrame => ("no picture", "check camera"),
        Blindness::Noise | Blindness::Unreadable(_) => ("bad picture", "check camera"),
        Blindness::Resized { .. } | Blindness::TooSmall(..) | Blindness::ImpossibleSize { .. } => {
            ("wrong size", "check settings")
        }
        Blindness::AllExcluded => ("all excluded", "check settings"),
        Blindness::NetFailed(_) => ("program fault", "restart the box"),
    }
}

/// The plate with its parts, and cross-hairs on the place that the reason names.
fn draw_map<D: DrawTarget<Color = BinaryColor>>(display: &mut D, verdict: &Verdict) -> Result<(), D::Error> {
    let Some(bed) = verdict.mapping.map(|mapping| mapping.layout.extent()) else { return Ok(()) };
    let scale = (MAP.size.width - 1) as f32 / bed.width().max(bed.height());
    let point = |(x, y): (f32, f32)| {
        MAP.top_left + Point::new((x * scale).round() as i32, (y * scale).round() as i32)
    };
    let rectangle = |area: BedBox| {
        Rectangle::with_corners(point((area.left, area.top)), point((area.right, area.bottom)))
    };
    let stroke = PrimitiveStyle::with_stroke(ON, 1);
    for area in verdict.findings.parts.iter().map(|part| part.place).chain([bed]) {
        rectangle(area).into_styled(stroke).draw(display)?;
    }
    let Some((x, y)) = verdict.decision.reason.place.map(|place| place.centre()) else { return Ok(()) };
    for (from, to) in [((0.0, y), (bed.right, y)), ((x, 0.0), (x, bed.bottom))] {
        Line::new(point(from), point(to)).into_styled(stroke).draw(display)?;
    }
    display.fill_solid(&Rectangle::with_center(point((x, y)), Size::new(5, 5)), ON)
}
