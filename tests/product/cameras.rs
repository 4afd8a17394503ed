//! From a camera's buffer to one picture of the bed, and which picture shows a fresh layer.

use image::{Luma, codecs::jpeg::JpegEncoder, imageops};
use layerguard::{
    bed::Blindness,
    camera::{Encoding, Format, Frame, Front, Join},
    policy::{Cause, State},
    sim::{Mount, Story},
    trigger::{Cue, Spreads, Strokes},
};

use crate::support::{build, monitor, step, watch};

const SIZE: (u32, u32) = (256, 64);

fn ramp() -> Frame {
    Frame::from_fn(SIZE.0, SIZE.1, |x, y| Luma([(x + y).min(255) as u8]))
}

fn format(encoding: Encoding, row_bytes: usize) -> Format {
    Format { encoding, size: SIZE, row_bytes, sample_bits: None, limited_range: false }
}

#[test]
fn every_raw_format_gives_the_same_grey_past_its_padding() {
    let word = |shift: u32| move |grey: u8| ((u16::from(grey) << shift) | 1).to_le_bytes().to_vec();
    type Sample<'a> = &'a dyn Fn(u8) -> Vec<u8>;
    let cases: [(Format, Sample); 7] = [
        (format(Encoding::Grey, 300), &|grey| vec![grey]),
        (format(Encoding::Y10, 576), &word(2)),
        (format(Encoding::Y12, 576), &word(4)),
        (format(Encoding::Y16, 512), &word(8)),
        (Format { sample_bits: Some(14), ..format(Encoding::Y10, 576) }, &word(6)),
        (format(Encoding::Yuyv, 576), &|grey| vec![grey, 99]),
        (Format { limited_range: true, ..format(Encoding::Yuyv, 576) }, &|grey| {
            vec![(16.5 + f32::from(grey) * 219.0 / 255.0) as u8, 99]
        }),
    ];
    let expected = imageops::crop_imm(&ramp(), 2, 0, 254, 64).to_image();
    for (format, sample) in cases {
        let mut bytes = Vec::new();
        for row in ramp().chunks(SIZE.0 as usize) {
            bytes.extend(row.iter().flat_map(|&grey| sample(grey)));
            bytes.resize(bytes.len().next_multiple_of(format.row_bytes), 0xff);
        }
        let grey = format.grey(&bytes, [2, 0, 254, 64].into()).unwrap();
        assert!(
            grey.iter().zip(&*expected).all(|(a, b)| a.abs_diff(*b) <= format.limited_range.into()),
            "{format:?}"
        );
        assert_eq!(grey[(253, 63)][0], 255);
        assert!(format.grey(&bytes[..bytes.len() - 100], [2, 0, 254, 64].into()).is_err());
    }
}

#[test]
fn mjpeg_needs_no_huffman_tables_but_must_be_whole() {
    let mut jpeg = Vec::new();
    JpegEncoder::new_with_quality(&mut jpeg, 95)
        .encode_image(&image::DynamicImage::from(ramp()).into_rgb8())
        .unwrap();
    // The encoder uses the standard tables, which webcams leave out.
    let (mut bare, mut rest) = (jpeg[..2].to_vec(), &jpeg[2..]);
    while rest[1] != 0xda {
        let (segment, after) = rest.split_at(2 + usize::from(u16::from_be_bytes([rest[2], rest[3]])));
        bare.extend(segment.iter().filter(|_| segment[1] != 0xc4));
        rest = after;
    }
    bare.extend(rest);
    let grey = |bytes: &[u8]| format(Encoding::Mjpeg, 0).grey(bytes, [0, 0, 256, 64].into());
    assert!(bare.len() < jpeg.len() - 400);
    for bytes in [&jpeg, &bare, &[bare.as_slice(), &[0; 900]].concat()] {
        assert!(grey(bytes).unwrap().iter().zip(&*ramp()).all(|(a, b)| a.abs_diff(*b) <= 2));
    }
    assert!(grey(&bare[..bare.len() - 300]).is_err());
}

#[test]
fn two_unequal_cameras_join_without_a_defect_at_the_seam() {
    let build = build(Story::Healthy, Mount::FillsPicture);
    for join in [Join::Right, Join::Below] {
        let joined = |layer| {
            let frame = build.recoat(layer);
            let (side, half) = (frame.width(), frame.width() / 2);
            let share = |start| match join {
                Join::Right => imageops::crop_imm(&frame, start, 0, half, side).to_image(),
                Join::Below => imageops::crop_imm(&frame, 0, start, side, half).to_image(),
            };
            let mut second = share(half);
            second.iter_mut().for_each(|grey| *grey = (f32::from(*grey) * 0.8).round() as u8);
            join.join(
                &share(0),
                layerguard::bed::resize(&second, None, (second.width() * 5 / 4, second.height() * 5 / 4)),
            )
        };
        assert!(
            watch(&mut monitor(), 30..=33, joined).iter().all(|verdict| verdict.decision.state == State::Ok),
            "{join:?}"
        );
    }
}

#[test]
fn the_side_that_is_the_front_comes_to_the_bottom() {
    for (front, lit) in
        [(Front::Bottom, (1, 2)), (Front::Top, (1, 0)), (Front::Left, (0, 1)), (Front::Right, (2, 1))]
    {
        assert_eq!(
            front.turn_down(Frame::from_fn(3, 3, |x, y| Luma([((x, y) == lit).into()])))[(1, 2)][0],
            1
        );
    }
}

fn with_blade(frame: &Frame, at: f32) -> Frame {
    Frame::from_fn(frame.width(), frame.height(), |x, y| {
        if (x as f32 / frame.width() as f32 - at).abs() < 0.03 {
            Luma([frame[(400, 400)][0] / 3])
        } else {
            frame[(x, y)]
        }
    })
}

fn with_laser(frame: &Frame, at: f32) -> Frame {
    Frame::from_fn(frame.width(), frame.height(), |x, y| {
        let away = (x as f32 - at * frame.width() as f32).hypot(y as f32 - 400.0);
        Luma([(f32::from(frame[(x, y)][0]) + 900.0 * (-away / 9.0).exp()) as u8])
    })
}

#[test]
fn rule_09_a_frame_with_the_recoater_or_the_laser_is_not_judged() {
    let build = build(Story::Healthy, Mount::FillsPicture);
    let mut monitor = monitor();
    watch(&mut monitor, 30..=34, |layer| build.recoat(layer));
    let mut cause = |layer, frames: &[Frame]| {
        monitor.step(layer, frames.iter().cloned().map(Ok), Default::default()).decision.reason.cause
    };
    assert_eq!(cause(35, &[with_blade(&build.recoat(35), 0.5)]), Cause::Unseen(Blindness::Recoater));
    assert_eq!(cause(36, &[with_blade(&build.recoat(36), 0.8), build.recoat(37)]), Cause::Clear);
    assert_eq!(
        cause(37, &[with_laser(&build.recoat(38), 0.5), build.exposure(38)]),
        Cause::Unseen(Blindness::Laser)
    );
}

#[test]
fn rule_09_a_fixed_reflection_is_no_laser() {
    let (build, mut monitor) = (build(Story::Healthy, Mount::FillsPicture), monitor());
    let states = [30, 31, 32]
        .map(|layer| step(&mut monitor, layer, with_laser(&build.recoat(layer), 0.5)).decision.state);
    assert_eq!(states.map(|state| state == State::Blind), [true, false, false]);
}

#[test]
fn rule_09_a_white_tip_that_glows_in_some_layers_is_no_laser() {
    let (build, mut monitor) = (build(Story::Healthy, Mount::FillsPicture), monitor());
    watch(&mut monitor, 30..=33, |layer| {
        let mut frame = build.recoat(layer);
        let corner = i64::from(frame.width() / 2) - 2;
        imageops::replace(&mut frame, &Frame::from_pixel(4, 4, Luma([255])), corner, 398);
        frame
    });
    assert_ne!(step(&mut monitor, 34, with_laser(&build.recoat(34), 0.5)).decision.state, State::Blind);
}

#[test]
fn rule_19_melted_parts_are_no_fault_of_sight_but_a_dark_or_moved_bed_is() {
    let (build, mut monitor) = (build(Story::Healthy, Mount::BesideRecoater), monitor());
    watch(&mut monitor, 30..=35, |layer| build.recoat(layer));
    let melted = build.exposure(35);
    let (width, height) = melted.dimensions();
    let sight = |grey: &dyn Fn(u32, u32) -> u8| {
        monitor.check_sight(&Frame::from_fn(width, height, |x, y| Luma([grey(x, y)])))
    };
    assert_eq!(
        sight(&|x, y| if x.abs_diff(width / 2) < 150 && y.abs_diff(height / 2) < 150 {
            9
        } else {
            melted[(x, y)][0]
        }),
        Ok(())
    );
    assert_eq!(sight(&|x, y| melted[(x, y)][0] / 5), Err(Blindness::Dark));
    assert_eq!(sight(&|x, y| melted[(x.saturating_sub(30), y)][0]), Err(Blindness::Moved));
}

/// The cues, as letters, for a story: strokes `<` and `>`, the laser `*`, a dimmed lamp `d`, and `.` for rest.
fn cues(spreads: Spreads, story: &str) -> String {
    let bed = build(Story::Healthy, Mount::FillsPicture).recoat(30);
    let frames = |letter: char| -> Vec<Frame> {
        let steps = (0..8).map(|step| 0.05 + step as f32 * 0.125);
        match letter {
            '>' => steps.map(|at| with_blade(&bed, at)).collect(),
            '<' => steps.rev().map(|at| with_blade(&bed, at)).collect(),
            '*' => steps.map(|at| with_laser(&bed, at)).collect(),
            'd' => vec![imageproc::map::map_pixels(&bed, |Luma([grey])| Luma([grey / 2]))],
            _ => vec![bed.clone(); 4],
        }
    };
    let mut strokes = Strokes::new(spreads);
    let cues = story.chars().flat_map(frames).filter_map(|frame| strokes.look(frame));
    let letter = |cue| match cue {
        Cue::Recoated(Ok(frame)) if frame == bed => 'R',
        Cue::Exposed(frame) if frame == bed => 'E',
        Cue::Recoated(Err(Blindness::Laser)) => 'x',
        _ => '?',
    };
    cues.map(letter).collect()
}

#[test]
fn pictures_trigger_once_the_recoater_has_passed_and_all_is_still() {
    assert_eq!(cues(Spreads::BothWays, ".>.*.<.*.*.>."), "RERER");
    assert_eq!(cues(Spreads::Rightward, ".>.*.<.>.*.<>."), "RERER", "a return stroke spreads nothing");
    assert_eq!(cues(Spreads::Rightward, ".><."), "R");
    assert_eq!(cues(Spreads::BothWays, ".*.d.*."), "");
    assert_eq!(cues(Spreads::BothWays, ".>*."), "x", "melted metal must not be judged as a fresh layer");
}
