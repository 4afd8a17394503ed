//! `calibrate`, and a monitor that goes by its result.

use std::{fs, path::Path};

use image::imageops;
use imageproc::filter::gaussian_blur_f32;
use layerguard::{
    bed::{Blindness, Exclusion, resize},
    calibration::{Calibration, CameraPictures, Corners, Plate},
    camera::{Frame, Front, Join, file::encode_jpeg},
    checkup::Grade,
    config::{Config, Settings},
    geometry::{BedBox, Zone},
    inspect::Kind,
    monitor::{Monitor, Verdict},
    policy::State,
    sim::{Build, Story},
};
use tempfile::tempdir;

use crate::{
    mounting::{Mounted, PAIR, SINGLE, overhead, overhead_pixel},
    support::{NETS, layerguard, step, stop, watch},
};

const PLATE: Plate = Plate { width_mm: 250.0, depth_mm: 250.0, front: Front::Bottom };

/// Powder hides the plate by then, and no part shows yet.
fn clean(build: &Build) -> [Frame; 2] {
    [15, 16].map(|layer| build.recoat(layer))
}

fn with_grid(build: &Build, cameras: &[Mounted], front: Front) -> Calibration {
    let pictures = |camera: &Mounted| CameraPictures {
        clean: clean(build).iter().map(|coat| camera.photograph(build, coat)).collect(),
        grid: Some(camera.grid()),
        corners: None,
    };
    let cameras: Vec<_> = cameras.iter().map(pictures).collect();
    Calibration::measure(&cameras, Plate { front, ..PLATE }, Join::Right, &[], &NETS).unwrap().0
}

fn with_corners(build: &Build, clean: Vec<Frame>) -> Calibration {
    let camera = CameraPictures { clean, grid: None, corners: Some(Corners(build.bed_corners())) };
    Calibration::measure(&[camera], PLATE, Join::Right, &[], &NETS).unwrap().0
}

fn monitor(calibration: &Calibration, excluded: Vec<Exclusion>) -> Monitor<'static> {
    let mut settings = Settings { excluded, ..Settings::default() };
    calibration.apply_to(&mut settings, &NETS).unwrap();
    Monitor::new(&NETS, settings)
}

fn frame(build: &Build, cameras: &[Mounted], overhead: &Frame) -> Frame {
    cameras
        .iter()
        .map(|camera| camera.photograph(build, overhead))
        .reduce(|a, b| Join::Right.abut(&a, &b))
        .unwrap()
}

/// Of every cell of the bed, from where its pixel really looks.
fn worst_miss_mm(calibration: &Calibration, cameras: &[Mounted]) -> f32 {
    let (mapping, shares) = (calibration.bed.mapping, Join::Right.shares(calibration.sizes.clone()));
    let (lines, layout) = (mapping.sightlines(), mapping.layout);
    let miss = |cell| {
        let (x, y) = layout.centre(cell);
        let (line, pixel) = (lines.on((x, y)), lines.to_frame((x, y)));
        let index = shares.iter().position(|share| *share == line.eye.share).unwrap();
        let real = cameras[index].rays()((pixel.0 - shares[index].x as f32, pixel.1));
        (real.0 - x).hypot(250.0 - real.1 - (layout.extent().bottom - y))
    };
    layout.cells().map(miss).fold(0.0, f32::max)
}

#[test]
fn the_grid_finds_every_place_through_any_mounting() {
    let build = overhead(Story::Healthy).next().unwrap();
    let turned = |roll, size| Mounted { roll, size, ..SINGLE };
    let mountings = [
        (vec![SINGLE], Front::Bottom),
        (vec![turned(2.0, SINGLE.size)], Front::Top),
        (vec![turned(1.0, (1200, 1400))], Front::Right),
        (vec![turned(-1.0, (1200, 1400))], Front::Left),
        (PAIR.into(), Front::Bottom),
        (vec![PAIR[1], PAIR[0]], Front::Bottom),
        (
            [70.0, 182.0].map(|y| Mounted { size: (1400, 820), aim_mm: (125.0, y), ..SINGLE }).into(),
            Front::Bottom,
        ),
    ];
    for (cameras, front) in mountings {
        let calibration = with_grid(&build, &cameras, front);
        let miss_mm = worst_miss_mm(&calibration, &cameras);
        println!("{} cameras, front {front:?}: {miss_mm:.2} mm", cameras.len());
        assert!(
            miss_mm < 0.4 && calibration.checks.iter().all(|check| !check.has_failed()),
            "{miss_mm} {:#?}",
            calibration.checks
        );
        let verdict =
            step(&mut monitor(&calibration, vec![]), 30, frame(&build, &cameras, &build.recoat(18)));
        assert_eq!(verdict.decision.state, State::Ok, "{}", verdict.decision.reason);
    }
}

#[test]
fn a_defect_is_placed_within_a_millimetre_through_two_distorting_cameras() {
    let mut misses = Vec::new();
    for build in overhead(Story::Healthy).take(3) {
        let (calibration, pixel) = (with_grid(&build, &PAIR, Front::Bottom), overhead_pixel(&build));
        // Near each corner, on the seam, and between.
        for (x, y) in
            [(21.3, 24.6), (228.8, 22.1), (226.4, 229.7), (23.5, 227.2), (125.6, 31.9), (170.1, 213.4)]
        {
            let mut coat = build.recoat(18);
            paint_lump(&mut coat, pixel((x, y)), 3.5 / build.pixel_mm);
            let verdict = step(&mut monitor(&calibration, vec![]), 30, frame(&build, &PAIR, &coat));
            let said = Zone::of(
                String::new(),
                verdict.decision.reason.place.unwrap(),
                verdict.mapping.unwrap().layout.extent(),
            );
            misses.push(
                (said.x_mm[0].midpoint(said.x_mm[1]) - x)
                    .hypot(said.y_mm[0].midpoint(said.y_mm[1]) - (250.0 - y)),
            );
        }
    }
    println!("{misses:.2?}");
    assert!(misses.iter().all(|&miss| miss < 1.0), "{misses:?}");
}

/// Rough metal: glints and shadows.
fn paint_lump(frame: &mut Frame, centre: (f32, f32), radius: f32) {
    for (x, y, grey) in frame
        .enumerate_pixels_mut()
        .filter(|(x, y, _)| (*x as f32 + 0.5 - centre.0).hypot(*y as f32 + 0.5 - centre.1) < radius)
    {
        let glints = (x / 3 * 7 + y / 3 * 13 + x / 3 * (y / 3)) % 3 == 0;
        grey[0] = (f32::from(grey[0]) * if glints { 2.2 } else { 0.3 }) as u8;
    }
}

#[test]
fn a_camera_that_has_moved_is_noticed_and_one_that_has_not_is_trusted() {
    let calibrated =
        overhead(Story::Torn).take(4).map(|build| (with_grid(&build, &PAIR, Front::Bottom), build));
    let calibrated: Vec<_> =
        calibrated.filter(|(calibration, _)| calibration.bed.landmarks[1].are_enough()).collect();
    assert!(calibrated.len() >= 3);
    for (calibration, build) in calibrated {
        let mut monitor = monitor(&calibration, vec![]);
        for (layer, (by_x, by_y), has_moved) in [
            (2, (0.0, 0.0), false),
            (30, (0.4, 0.0), false),
            (31, (3.0, 0.0), true),
            (32, (0.0, -12.0), true),
            (33, (0.0, 0.0), false),
        ] {
            let knocked = Mounted { aim_mm: (PAIR[1].aim_mm.0 + by_x, PAIR[1].aim_mm.1 + by_y), ..PAIR[1] };
            let seen = frame(&build, &[PAIR[0], knocked], &build.recoat(layer));
            assert_eq!(
                monitor.check_sight(&seen) == Err(Blindness::Moved),
                has_moved,
                "seed {} layer {layer}",
                build.seed
            );
            let unseen = step(&mut monitor, layer, seen).unseen;
            assert!(
                unseen.is_some() == has_moved || layer == 2 && !matches!(unseen, Some((Blindness::Moved, _))),
                "layer {layer}: {unseen:?}"
            );
        }
    }
}

#[test]
fn one_dead_camera_is_blind_and_the_other_still_stops_the_build() {
    let build = overhead(Story::Debris).find(|build| build.failure.unwrap().place.left > 175.0).unwrap();
    let mut monitor = monitor(&with_grid(&build, &PAIR, Front::Bottom), vec![]);
    let half = |layer| {
        Join::Right.abut(
            &Frame::new(PAIR[0].size.0, PAIR[0].size.1),
            &PAIR[1].photograph(&build, &build.recoat(layer)),
        )
    };
    assert_eq!(
        [53, 54].map(|layer| step(&mut monitor, layer, half(layer)).decision.state),
        [State::Blind, State::Stop]
    );
}

#[test]
fn a_window_that_was_already_sooty_when_the_build_began_is_held_against_the_clean_coat() {
    let build = overhead(Story::Healthy).next().unwrap();
    let mut monitor = monitor(&with_corners(&build, clean(&build).into()), vec![]);
    let sooty = |layer| {
        let mut frame = build.recoat(layer);
        frame.iter_mut().for_each(|grey| *grey = *grey / 10 * 3);
        frame
    };
    assert!(matches!(step(&mut monitor, 30, sooty(30)).unseen, Some((Blindness::Dark, _))));
}

#[test]
fn a_fixed_thing_is_learnt_and_zones_stay_on_the_plate_when_the_camera_is_moved() {
    let build = overhead(Story::Healthy).next().unwrap();
    let with_lump_at = |layer, place| {
        let mut coat = build.recoat(layer);
        paint_lump(&mut coat, overhead_pixel(&build)(place), 5.0 / build.pixel_mm);
        coat
    };
    let bolted = with_corners(&build, [15, 16].map(|layer| with_lump_at(layer, (30.0, 220.0))).into());
    assert!(
        bolted.fixed.iter().any(|zone| zone.x_mm[0] < 26.0
            && zone.x_mm[1] > 34.0
            && zone.y_mm[0] < 26.0
            && zone.y_mm[1] < 50.0),
        "{:?}",
        bolted.fixed
    );
    assert_eq!(
        step(&mut monitor(&bolted, vec![]), 30, with_lump_at(18, (30.0, 220.0))).decision.state,
        State::Ok
    );

    let zone = Exclusion::OnPlate(Zone { name: "witness".into(), x_mm: [200.0, 230.0], y_mm: [20.0, 50.0] });
    for (camera, front) in [(SINGLE, Front::Bottom), (Mounted { roll: 2.0, ..SINGLE }, Front::Top)] {
        let calibration = with_grid(&build, &[camera], front);
        for (place, is_excluded) in [((215.0, 215.0), true), ((215.0, 35.0), false)] {
            let verdict = step(
                &mut monitor(&calibration, vec![zone.clone()]),
                30,
                camera.photograph(&build, &with_lump_at(18, place)),
            );
            assert_eq!(verdict.findings.defects.is_empty(), is_excluded);
        }
    }
}

#[test]
fn a_dark_reflection_is_divided_out_and_a_short_feed_still_stops_the_build() {
    for (story, stops) in [(Story::Healthy, false), (Story::Starved, true)] {
        // Its reflection covers a sixth of the bed, and JPEG makes it look like a short feed.
        let build = Build::new(1, story, 60);
        let coat =
            |layer| image::load_from_memory(&encode_jpeg(&build.recoat(layer), 92)).unwrap().into_luma8();
        let mut monitor = monitor(&with_corners(&build, vec![coat(15), coat(16)]), vec![]);
        let verdicts = watch(&mut monitor, 26..=54, coat);
        let is_fed =
            |verdict: &Verdict| verdict.findings.defects.iter().all(|defect| defect.kind != Kind::ShortFeed);
        assert!(verdicts.iter().filter(|verdict| !stops || verdict.layer < 41).all(is_fed));
        assert_eq!(stop(&verdicts).is_some(), stops);
    }
}

#[test]
fn each_fault_of_the_picture_is_named_with_what_to_change() {
    let build = overhead(Story::Healthy).next().unwrap();
    let scaled = |frame: &Frame, gain: &dyn Fn(u32) -> f32| {
        Frame::from_fn(frame.width(), frame.height(), |x, y| {
            [(f32::from(frame[(x, y)][0]) * gain(x)) as u8].into()
        })
    };
    let noisy = |mut frame: Frame| {
        frame
            .iter_mut()
            .zip(0_u32..)
            .for_each(|(grey, index)| *grey += (index.wrapping_mul(2_654_435_761) >> 13) as u8 % 5);
        frame
    };
    type Spoil<'a> = &'a dyn Fn(&Frame) -> Frame;
    let cases: [(&str, &str, Spoil); 4] = [
        ("exposure", "exposure_us", &|frame| scaled(frame, &|_| 0.14)),
        ("light", "lamp", &|frame| scaled(frame, &|x| 1.5 * (x as f32 / frame.width() as f32).powi(2))),
        ("focus", "focus", &|frame| noisy(gaussian_blur_f32(frame, 6.0))),
        ("resolution", "pixels", &|frame| resize(frame, None, (frame.width() / 3, frame.height() / 3))),
    ];
    assert!(with_corners(&build, clean(&build).into()).checks.iter().all(|check| !check.has_failed()));
    for (subject, remedy, spoil) in cases {
        let clean: Vec<Frame> = clean(&build).iter().map(spoil).collect();
        let shrink = clean[0].width() as f32 / build.recoat(1).width() as f32;
        let corners = Some(Corners(build.bed_corners().map(|(x, y)| (x * shrink, y * shrink))));
        let (calibration, _) = Calibration::measure(
            &[CameraPictures { clean, grid: None, corners }],
            PLATE,
            Join::Right,
            &[],
            &NETS,
        )
        .unwrap();
        let check = calibration.checks.iter().find(|check| check.subject == subject).unwrap();
        assert!(check.grade == Grade::Fail && check.remedy.as_ref().unwrap().contains(remedy), "{check}");
    }
}

#[test]
fn two_cameras_without_a_grid_are_joined_by_their_corners() {
    let build = overhead(Story::Healthy).next().unwrap();
    let (bed, whole) = (BedBox::holding(build.bed_corners()), clean(&build));
    let seam = (bed.left + 0.4 * bed.width()) as u32;
    let camera = |from: u32, to: u32, corners: BedBox| CameraPictures {
        clean: whole
            .iter()
            .map(|frame| imageops::crop_imm(frame, from, 0, to - from, frame.height()).to_image())
            .collect(),
        grid: None,
        corners: Some(Corners(corners.corners().map(|(x, y)| (x - from as f32, y)))),
    };
    let cameras = [
        camera(0, seam, BedBox { right: seam as f32, ..bed }),
        camera(seam, whole[0].width(), BedBox { left: seam as f32, ..bed }),
    ];
    let mapping = Calibration::measure(&cameras, PLATE, Join::Right, &[], &NETS).unwrap().0.bed.mapping;
    for x in [10.0, 95.0, 105.0, 240.0] {
        let (said, real) = (
            mapping.sightlines().to_frame((x, mapping.layout.extent().bottom - 50.0)),
            overhead_pixel(&build)((x, 200.0)),
        );
        assert!((said.0 - real.0).hypot(said.1 - real.1) < 1.0, "{x}: {said:?} {real:?}");
    }
}

#[test]
fn the_command_writes_what_replay_and_the_service_take_and_keeps_the_old_file_if_it_fails() {
    let (folder, build) = (tempdir().unwrap(), overhead(Story::Torn).next().unwrap());
    let path = |name: &str| folder.path().join(name);
    fs::create_dir(path("clean")).unwrap();
    fs::create_dir(path("build")).unwrap();
    for layer in [15, 16, 53, 54] {
        let name = format!("{}/layer{layer}.png", if layer < 50 { "clean" } else { "build" });
        SINGLE.photograph(&build, &build.recoat(layer)).save(path(&name)).unwrap();
    }
    SINGLE.grid().save(path("grid.png")).unwrap();
    let config = "mode = 'observe'\nbed.width_mm = 250\ntrigger = { source = 'pictures', spreads = 'both-ways' }\n\
                  camera = [{ device = 'c', format = 'GREY', width_px = 1400, height_px = 1200 }]";
    fs::write(path("layerguard.toml"), config).unwrap();
    let calibrate = |grid: &str| {
        layerguard(&[
            &"calibrate",
            &path("clean"),
            &"--grid",
            &path(grid),
            &"--config",
            &path("layerguard.toml"),
        ])
    };

    let run = calibrate("grid.png");
    assert_eq!(run.status, 0, "{}{}", run.stdout, run.stderr);
    let written = fs::read(path("calibration.json")).unwrap();
    fs::copy(path("calibration.png"), Path::new(env!("CARGO_TARGET_TMPDIR")).join("calibration.png"))
        .unwrap();
    assert_eq!(
        layerguard(&[&"replay", &path("build"), &"--calibration", &path("calibration.json")]).status,
        3
    );

    let run = calibrate("clean/layer15.png");
    assert!(run.status == 1 && run.stderr.contains("the grid was not found"), "{}", run.stderr);
    assert_eq!(fs::read(path("calibration.json")).unwrap(), written);

    let calibrated = |text: &str| Config::parse(text).unwrap().calibrated(&path("layerguard.toml"));
    assert!(calibrated(config).unwrap().calibration.is_some());
    for (from, to) in [("1400", "1280"), ("= 250", "= 280"), ("= 250", "= 250\nbed.front = 'top'")] {
        assert!(
            format!("{:#}", calibrated(&config.replace(from, to)).unwrap_err()).contains("calibrate again")
        );
    }
}

#[test]
fn corners_are_read_in_any_order() {
    let corners = |text: &str| text.parse::<Corners>().map(|corners| corners.to_string());
    assert_eq!(corners("900,800 100,90; 40,820, 880,100").unwrap(), "100,90,880,100,900,800,40,820");
    for wrong in ["1,2,3,4", "0,0,100,0,200,0,300,0", "0,0,900,0,0,900,100,100", "0,0,nan,0,9,9,0,9"] {
        assert!(corners(wrong).is_err(), "{wrong}");
    }
}
