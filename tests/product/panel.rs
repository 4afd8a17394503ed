//! The panel's screens, against `docs/panel.png`. `UPDATE_SNAPSHOTS=1` redraws that picture.

use std::time::Duration;

use embedded_graphics::draw_target::DrawTargetExt;
use image::{Rgb, RgbImage, imageops};
use layerguard::{
    bed::{Blindness, Mapping, Outline, Scale},
    geometry::BedBox,
    inspect::{Findings, Kind, Part},
    monitor::Verdict,
    panel::{Picture, SIZE, Screen},
    policy::{Cause, Decision, Reason, State},
};

const SNAPSHOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/panel.png");

fn verdict(state: State, layer: u32, reason: Reason) -> Verdict {
    let part =
        |(id, centre)| Part { id, place: BedBox::around(centre, 11.0), cells: Vec::new(), deformation: None };
    let parts = (1..).zip([(60.0, 70.0), (90.0, 180.0), (171.0, 98.0)]).map(part).collect();
    Verdict {
        layer,
        time: Duration::ZERO,
        decision: Decision { state, reason, actions: Default::default() },
        findings: Findings { parts, ..Findings::default() },
        asked: Vec::new(),
        mask_layer: None,
        mapping: Mapping::new(
            &Outline::default(),
            (900, 900),
            Scale { frame_pixel_mm: None, bed_pixel_mm: 1.0 / 3.0 },
        )
        .ok(),
    }
}

fn draw(verdict: Option<&Verdict>, now: Duration) -> RgbImage {
    let mut picture = Picture::new(SIZE);
    let Ok(()) = Screen { verdict, now }.draw(&mut picture.color_converted());
    picture.0
}

fn examples() -> [Option<Verdict>; 6] {
    let on_part = |cause| Reason {
        cause,
        part: Some(3),
        place: Some(BedBox::around((171.0, 98.0), 5.0)),
        since: Some(571),
    };
    [
        None,
        Some(verdict(State::Warmup, 12, Cause::FirstCoats.into())),
        Some(verdict(State::Ok, 1204, Cause::Clear.into())),
        Some(verdict(State::Warn, 590, on_part(Cause::Seen { kind: Kind::SuperElevation, area_mm2: 12.0 }))),
        Some(verdict(State::Stop, 622, on_part(Cause::EdgeRising { area_mm2: 26.0 }))),
        Some(verdict(
            State::Blind,
            433,
            Reason { since: Some(432), ..Cause::Unseen(Blindness::Dark).into() },
        )),
    ]
}

#[test]
fn the_screens_are_those_in_the_manual() {
    let (width, height) = (SIZE.width + 6, SIZE.height + 6);
    let mut sheet = RgbImage::from_pixel(3 * width, 2 * height, Rgb([90; 3]));
    for (index, verdict) in (0..).zip(examples()) {
        let screen = draw(verdict.as_ref(), Duration::from_secs(4));
        imageops::replace(
            &mut sheet,
            &screen,
            (index % 3 * width + 3).into(),
            (index / 3 * height + 3).into(),
        );
    }
    let sheet = imageops::resize(&sheet, 6 * width, 4 * height, imageops::Nearest);
    if std::env::var_os("UPDATE_SNAPSHOTS").is_some() {
        sheet.save(SNAPSHOT).unwrap();
    }
    assert!(sheet == image::open(SNAPSHOT).unwrap().into_rgb8());
}

#[test]
fn something_moves_on_every_screen() {
    for verdict in examples() {
        assert!(draw(verdict.as_ref(), Duration::ZERO) != draw(verdict.as_ref(), Duration::from_millis(250)));
    }
}
