//! The cameras, what they see, and how long a layer takes to judge.

use std::time::{Duration, Instant};

use crate::{
    bed::{Blindness, resize},
    camera::{Frame, Snapshot},
    checkup::{Check, Grade},
    config::Config,
    devices::Board,
    monitor::Monitor,
    net::Nets,
    sim::{Build, Mount, Story},
};

/// A controller that waits for the verdict loses this much on every layer.
const BRISK_MS: u32 = 1000;

/// Gives their frame, if all of them work.
pub fn cameras(board: &dyn Board, config: &Config, tell: &mut dyn FnMut(Check)) -> Option<Frame> {
    let mut take = |(number, camera): (u32, &crate::config::Camera)| {
        let subject = format!("camera {number}");
        let remedy = "check its cable, and [[camera]] against `v4l2-ctl --list-devices` and `v4l2-ctl --list-formats-ext`; it must belong to the group video";
        let Snapshot { frame, frames_per_s } =
            Snapshot::take(board, camera).map_err(|error| tell(Check::fail(&subject, error, remedy))).ok()?;
        // A picture at rest takes up to three frames.
        let grade =
            Grade::by(frames_per_s >= 4.5, frames_per_s * config.trigger.window().as_secs_f32() >= 3.0);
        let finding = format!(
            "{}x{} {:?} at {frames_per_s:.0} frames a second",
            camera.width_px, camera.height_px, camera.format
        );
        tell(Check::new(
            grade,
            subject,
            finding,
            "the laser must wait for its frames: raise frames_per_s, shorten exposure_us, or use a faster port",
        ));
        Some(frame)
    };
    let frames: Vec<Option<Frame>> = (1..).zip(&config.cameras).map(&mut take).collect();
    let frame = frames.into_iter().reduce(|first, second| Some(config.joined(first?, second?)))?;
    frame.map(|frame| config.upright(frame))
}

pub fn judging(config: &Config, nets: &Nets, frame: Option<Frame>) -> Vec<Check> {
    let mut settings = match config.settings(nets) {
        Ok(settings) => settings,
        Err(error) => return vec![Check::fail("calibration", error, "run `layerguard calibrate`")],
    };
    let sight = frame.as_ref().map(|frame| {
        let sight = Monitor::new(nets, settings.clone())
            .check_sight(frame)
            .map(|()| "the bed can be judged")
            .map_err(Into::into);
        Check::of("sight", sight, "until then the service keeps permit open")
    });

    // The chamber may be empty or dark, so a simulated layer with parts and defects is timed, at the camera's size.
    let size = frame.map_or((config.cameras[0].crop().width, config.cameras[0].crop().height), |frame| {
        frame.dimensions()
    });
    let build = (1..)
        .map(|seed| Build::new(seed, Story::Blemished, 100))
        .find(|build| build.mount == Mount::FillsPicture)
        .expect("a third of the seeds are so");
    let frames = [80, 81].map(|layer| resize(&build.recoat(layer), None, size));
    if let Some(calibrated) = settings.calibrated.as_mut().map(std::sync::Arc::make_mut) {
        (calibrated.references, calibrated.landmarks) = Default::default();
    }
    let mut monitor = Monitor::new(nets, settings);
    let time = |(layer, frame): (u32, &Frame)| {
        let start = Instant::now();
        match monitor.step(layer, [Ok(frame.clone())], Duration::ZERO).unseen {
            Some((cause, None)) => Err(cause),
            _ => Ok(start.elapsed().as_millis() as u32),
        }
    };
    let times: Result<Vec<u32>, Blindness> = (80..84).zip(frames.iter().cycle()).map(time).collect();
    let time = match times {
        Ok(times) => against_deadline(
            config,
            times.into_iter().max().unwrap_or_default(),
            "the slowest of four simulated",
        ),
        Err(cause) => Check::note(
            "time a layer",
            format!("not timed: {cause}"),
            "mend the failures above, and run this again",
        ),
    };
    sight.into_iter().chain([time]).collect()
}

pub fn against_deadline(config: &Config, judged_ms: u32, which: &str) -> Check {
    let deadline_ms = 1000 * config.trigger.hung_after_s.min(config.trigger.layer_time_s);
    Check::new(
        Grade::by(judged_ms <= BRISK_MS, 2 * judged_ms <= deadline_ms),
        "time a layer",
        format!("{judged_ms} ms from frame to verdict, {which}; the deadline is {deadline_ms} ms"),
        "put the box in its fastest power mode and close other programs; the deadline is trigger.hung_after_s, and should be twice this time",
    )
}
