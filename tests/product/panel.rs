//! The panel's screens, against the pictures in `docs/`, and its displays at their buses. `UPDATE_SNAPSHOTS=1` redraws them.

use std::{cell::RefCell, convert::Infallible, rc::Rc, time::Duration};

use embedded_hal::{i2c, spi};
use image::{Rgb, RgbImage, imageops};
use layerguard::{
    bed::Blindness,
    config::{Pin, SpiModel, SpiPanel},
    devices::Output,
    geometry::BedBox,
    guard::{Device, Event, Mode, Outcome, PHOTO_PIXELS, Page, Status, Trouble},
    inspect::Kind,
    panel::{self, Form, Glass, Oled},
    policy::{Cause, Reason, State},
};

use crate::guard::Post;

/// A part with a bright rim and its shadow.
fn photo() -> Vec<u8> {
    let grey = |(x, y): (u32, u32)| match (x, y) {
        (78..86, 34..86) => 250,
        (86..92, 36..88) => 40,
        (34..78, 34..86) => 100,
        _ => 120 + ((x * 7919 + y * y * 104_729) % 17) as u8,
    };
    (0..PHOTO_PIXELS * PHOTO_PIXELS).map(|index| grey((index % PHOTO_PIXELS, index / PHOTO_PIXELS))).collect()
}

fn status(layer: u32, state: State, reason: Reason, before: impl Fn(&mut Post)) -> Status {
    let mut post = Post::new();
    before(&mut post);
    let level =
        |age: u32| (layer - age).saturating_sub(545) * 3 / 2 * u32::from(reason.part.is_some()) + age % 3;
    let outcome = Outcome {
        layer,
        state,
        plate: Some(BedBox::around((125.0, 125.0), 125.0)),
        parts: [(60.0, 70.0), (90.0, 180.0), (171.0, 98.0)].map(|centre| BedBox::around(centre, 11.0)).into(),
        trend: (0..layer.min(100))
            .rev()
            .map(|age| (state != State::Blind || age > 1).then_some(level(age) as u8))
            .collect(),
        excluded: vec![BedBox::around((25.0, 225.0), 20.0); usize::from(state == State::Waiting)],
        photo: reason.place.map(|_| (30.0, photo())),
        reason,
        time: Some(post.now),
        ..Outcome::default()
    };
    post.tell(Event::Judged(outcome.into()));
    post.status()
}

fn examples() -> [Status; 12] {
    let on_part = |cause| Reason {
        cause,
        part: Some(3),
        place: Some(BedBox::around((171.0, 98.0), 5.0)),
        since: Some(551),
    };
    let (raised, rising) =
        (Cause::Seen { kind: Kind::SuperElevation, area_mm2: 12.0 }, Cause::EdgeRising { area_mm2: 36.0 });
    let warning = status(570, State::Warn, on_part(raised), |_| {});
    let troubled = status(1204, State::Ok, Cause::Clear.into(), |post| {
        post.fail(Device::Serial, Trouble::NoAnswer);
        post.fail(Device::Contacts, Trouble::Welded);
    });
    [
        Post::new().status(),
        status(12, State::Warmup, Cause::FirstCoats.into(), |_| {}),
        status(1204, State::Ok, Cause::Clear.into(), |_| {}),
        warning.clone(),
        status(615, State::Stop, on_part(rising.clone()), |_| {}),
        status(
            433,
            State::Blind,
            Reason { since: Some(432), ..Cause::Unseen(Blindness::Dark).into() },
            |_| {},
        ),
        status(1204, State::Waiting, Cause::NoNewLayer.into(), |_| {}),
        status(615, State::Stop, on_part(rising), |post| _ = post.tell(Event::Bypass(true))),
        troubled.clone(),
        Status { page: Page::Trend, ..warning.clone() },
        Status { page: Page::Devices, has_dead_man: false, ..troubled },
        Status { page: Page::NewBuild, ..warning },
    ]
}

fn draw(form: &'static Form, status: &Status, milliseconds: u64) -> RgbImage {
    panel::draw(form, status, Duration::from_millis(milliseconds)).0
}

#[test]
fn the_screens_are_those_in_the_manual() {
    for (form, name, factor) in [(&Form::SMALL, "small", 2), (&Form::COLOUR, "colour", 1)] {
        let (width, height) = (form.size.width + 6, form.size.height + 6);
        let mut sheet = RgbImage::from_pixel(3 * width, 4 * height, Rgb([90; 3]));
        for (index, status) in (0..).zip(examples()) {
            let (x, y) = (index % 3 * width + 3, index / 3 * height + 3);
            imageops::replace(&mut sheet, &draw(form, &status, 5200), x.into(), y.into());
        }
        let sheet =
            imageops::resize(&sheet, factor * sheet.width(), factor * sheet.height(), imageops::Nearest);
        let path = format!("{}/docs/panel-{name}.png", env!("CARGO_MANIFEST_DIR"));
        if std::env::var_os("UPDATE_SNAPSHOTS").is_some() {
            sheet.save(&path).unwrap();
        }
        assert!(sheet == image::open(path).unwrap().into_rgb8(), "{name}");
    }
}

#[test]
fn something_moves_on_every_screen() {
    for (form, status) in
        [&Form::SMALL, &Form::COLOUR].into_iter().flat_map(|form| examples().map(|status| (form, status)))
    {
        assert!(draw(form, &status, 1000) != draw(form, &status, 1250));
    }
}

#[test]
fn no_state_or_mode_is_told_by_colour_alone() {
    let states = State::ALL.map(|state| Status { state, ..Post::new().status() });
    let modes = [Mode::Observe, Mode::Bypass].map(|mode| Status { mode, ..Post::new().status() });
    let shape = |status: &Status| {
        draw(&Form::COLOUR, status, 1000)
            .pixels()
            .take(320 * 60)
            .map(|colour| colour.0 != [0; 3])
            .collect::<Vec<_>>()
    };
    let shapes: std::collections::BTreeSet<_> = states.iter().chain(&modes).map(shape).collect();
    assert_eq!(shapes.len(), 9);
}

/// Each with the I2C address, or the level of the data-or-command pin.
type Writes = Vec<(u8, Vec<u8>)>;

#[derive(Clone, Default)]
struct Bus(Rc<RefCell<(u8, Writes)>>);

impl Bus {
    fn take(&self) -> Writes {
        std::mem::take(&mut self.0.borrow_mut().1)
    }
}

impl i2c::ErrorType for Bus {
    type Error = Infallible;
}

impl i2c::I2c for Bus {
    fn transaction(&mut self, address: u8, operations: &mut [i2c::Operation]) -> Result<(), Infallible> {
        let [i2c::Operation::Write(bytes)] = operations else { panic!("a panel is only written to") };
        self.0.borrow_mut().1.push((address, bytes.to_vec()));
        Ok(())
    }
}

impl spi::ErrorType for Bus {
    type Error = Infallible;
}

impl spi::SpiDevice for Bus {
    fn transaction(&mut self, operations: &mut [spi::Operation<u8>]) -> Result<(), Infallible> {
        let ([spi::Operation::Write(bytes)], (level, writes)) = (operations, &mut *self.0.borrow_mut())
        else {
            panic!("a panel is only written to")
        };
        writes.push((*level, bytes.to_vec()));
        Ok(())
    }
}

impl Output for Bus {
    fn set(&mut self, active: bool) -> anyhow::Result<()> {
        self.0.borrow_mut().0 = active.into();
        Ok(())
    }
}

#[test]
fn the_oled_gets_the_screen_in_pages_of_eight_rows() {
    let (bus, picture) = (Bus::default(), panel::draw(&Form::SMALL, &examples()[4], Duration::ZERO));
    let mut oled = Oled::new(bus.clone(), 0x3d, false).unwrap();
    assert!(bus.take().contains(&(0x3d, vec![0x00, 0xaf])), "it is switched on");
    oled.show(&picture).unwrap();
    let data: Vec<u8> = bus
        .take()
        .into_iter()
        .filter(|(_, bytes)| bytes[0] == 0x40)
        .flat_map(|(_, bytes)| bytes[1..].to_vec())
        .collect();
    assert_eq!(data.len(), 1024);
    assert!(
        picture
            .0
            .enumerate_pixels()
            .all(|(x, y, colour)| data[(y / 8 * 128 + x) as usize] >> (y % 8) & 1 == colour[0] / 255)
    );
}

#[test]
fn a_colour_panel_gets_the_screen_as_rgb565_in_transfers_that_spidev_takes() {
    let picture = panel::draw(&Form::COLOUR, &examples()[4], Duration::ZERO);
    for model in [SpiModel::St7789, SpiModel::Ili9341] {
        let (bus, data_command) = (Bus::default(), Pin { chip: String::new(), line: 0, active_low: false });
        let config = SpiPanel { device: "".into(), model, data_command, clock_mhz: 16, upside_down: false };
        let mut glass = panel::colour_panel(&config, bus.clone(), Box::new(bus.clone())).unwrap();
        assert!(bus.take().contains(&(0, vec![0x29])), "it is switched on");
        glass.show(&picture).unwrap();
        let writes = bus.take();
        let window = [
            (0, vec![0x2a]),
            (1, vec![0, 0, 1, 63]),
            (0, vec![0x2b]),
            (1, vec![0, 0, 0, 239]),
            (0, vec![0x2c]),
        ];
        assert_eq!(writes[..5], window);
        assert!(writes[5..].iter().all(|(level, bytes)| *level == 1 && bytes.len() <= 4096));
        let data: Vec<u8> = writes[5..].iter().flat_map(|(_, bytes)| bytes.clone()).collect();
        assert_eq!(data.len(), 2 * 320 * 240);
        for (&word, &Rgb([red, green, blue])) in data.as_chunks().0.iter().zip(picture.0.pixels()) {
            let word = u16::from_be_bytes(word);
            let pairs = [(word >> 11, red >> 3), (word >> 5 & 63, green >> 2), (word & 31, blue >> 3)];
            assert!(pairs.iter().all(|&(sent, drawn)| sent.abs_diff(drawn.into()) <= 1));
        }
    }
}
