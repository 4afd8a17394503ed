//! The deformation net, and what the policy makes of its score.

use image::{Luma, imageops};
use layerguard::{
    bed::resize,
    camera::Frame,
    config::Settings,
    geometry::{BedBox, FrameBox},
    inspect::DEFORMED,
    monitor::Monitor,
    policy::{Cause, State},
    sim::{self, Canvas, Curl, Dice, Finish, Mount, Optics, Part, Shape, Story},
};

use crate::{
    sketch::{Bench, MIDDLE, Sketch},
    support::{NETS, build, step},
};

const PIXEL_MM: f32 = 0.28;

fn score(frame: Frame, area: FrameBox) -> Option<f32> {
    step(&mut Monitor::new(&NETS, Settings { asked: vec![area], ..Settings::default() }), 50, frame).asked[0]
        .1
}

/// One square part on a simulated bed, darker than the powder, with a rim that is bare over `lift_mm`.
fn score_part(seed: u64, centre: (f32, f32), side_mm: f32, lift_mm: f32, brightness: f32) -> f32 {
    let (bed, dice) = (BedBox::around((125.0, 125.0), 125.0), &mut Dice::new(seed));
    let mut canvas = Canvas::new(bed, bed, PIXEL_MM);
    sim::powder(&mut canvas, &mut dice.split(), &mut dice.split());
    let shape =
        Shape { centre, half: (side_mm / 2.0, side_mm / 2.0), facing: (1.0, 0.0), rounding: 0.0, wall: None };
    let finish = Finish::random(dice);
    Part { ghost: -0.2, lift_mm, curl: Curl::Rim(1.0), ..Part::hidden(dice, shape, finish) }
        .paint_recoated(&mut canvas, dice);
    let frame = Optics::random(dice).photograph(&canvas, 1.0, dice);
    let mean = frame.iter().map(|&grey| f32::from(grey)).sum::<f32>() / frame.len() as f32;
    let frame = imageproc::map::map_pixels(&frame, |Luma([grey])| {
        Luma([(f32::from(grey) * brightness / mean) as u8])
    });
    let area = shape.bounds().grown(2.0);
    score(frame, [area.left, area.top, area.width(), area.height()].map(|mm| (mm / PIXEL_MM) as u32).into())
        .unwrap()
}

#[test]
fn the_score_follows_the_rim_and_not_the_parts_size_place_or_brightness() {
    let places = [(125.0, 125.0), (75.0, 170.0), (175.0, 75.0)];
    for (index, side_mm) in [8.0, 14.0, 25.0, 50.0, 110.0].into_iter().enumerate() {
        for (other, brightness) in [35.0, 90.0, 170.0].into_iter().enumerate() {
            let (seed, centre) = ((3 * index + other) as u64, places[(index + other) % 3]);
            let [healthy, deformed] =
                [0.2, 2.5].map(|lift_mm| score_part(seed, centre, side_mm, lift_mm, brightness));
            println!(
                "{side_mm} mm at {centre:?}, grey {brightness}: healthy {healthy:.3}, deformed {deformed:.3}"
            );
            assert!(healthy < 0.25 && deformed >= DEFORMED);
        }
    }
}

#[test]
fn any_box_is_scored_and_a_neighbour_does_not_sway_it() {
    let build = build(Story::Curling, Mount::FillsPicture);
    let (frame, place) = (build.recoat(92), build.places()[0]);
    let [x, y, width, height] =
        [place.left, place.top, place.width(), place.height()].map(|mm| (mm / build.pixel_mm) as u32);
    let of = |area: [u32; 4]| score(frame.clone(), area.into()).unwrap();
    for around_it in [[x, y, width, height], [0, y, 99_999, height], [0, 0, frame.width(), frame.height()]] {
        assert!(of(around_it) > 0.5, "{around_it:?}");
    }
    for beside_it in [[x + width + 6, y, 12, height], [3, 3, 1, 1], [0, 20, 99_999, 2]] {
        assert!(of(beside_it) < 0.25, "{beside_it:?}");
    }
    let turned = resize(&imageops::rotate180(&frame), None, (2 * frame.width(), 2 * frame.height()));
    let area =
        [frame.width() - x - width, frame.height() - y - height, width, height].map(|pixels| 2 * pixels);
    assert!(score(turned, area.into()) > Some(0.5));
}

#[test]
fn a_box_that_cannot_be_seen_has_no_score() {
    let build = build(Story::Healthy, Mount::BesideRecoater);
    assert_eq!(score(build.recoat(50), [0, 0, 10, 10].into()), None);
    assert_eq!(score(Frame::new(900, 900), [400, 400, 50, 50].into()), None);
}

#[test]
fn rule_02_a_deformed_part_has_a_lower_floor_and_a_healthy_score_delays_nothing() {
    let stop = |deformation| {
        Bench::default()
            .run(100..200, |layer| {
                Sketch::clean().part(MIDDLE).raised(layer as f32 - 100.0).scored(deformation)
            })
            .unwrap()
    };
    assert!(stop(Some(0.9)) < stop(None));
    assert_eq!(stop(Some(0.0)), stop(None));
}

#[test]
fn rule_02_the_deformation_net_warns_of_a_faint_edge_if_it_recurs_and_never_stops() {
    let (mut bench, part) =
        (Bench::default(), |score| Sketch::clean().part(MIDDLE).raised(3.0).scored(Some(score)));
    assert!((1..=25).all(|layer| bench.decide(layer, &part(1.0)).state == State::Warmup));
    bench = Bench::default();
    for layer in 100..130 {
        assert_eq!(bench.decide(layer, &part(f32::from(layer % 3 == 0))).state, State::Ok);
    }
    assert_eq!(bench.run(130..300, |_| part(1.0)), None);
    let flat = Sketch::clean().part(MIDDLE).scored(Some(1.0));
    let mut unraised = Bench::default();
    assert!((100..130).all(|layer| unraised.decide(layer, &flat).state == State::Ok));
    let decision = bench.decide(300, &part(1.0));
    assert_eq!(
        (decision.state, decision.reason.cause, decision.reason.part),
        (State::Warn, Cause::Deformed, Some(1))
    );
}
