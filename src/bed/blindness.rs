//! Why a frame, or a part of it, cannot be judged. Each message says what to check.

use serde::{Deserialize, Serialize};

use super::resample::SIDE_LIMITS_MM;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
pub enum Blindness {
    #[error("unreadable picture: {0}")]
    Unreadable(String),
    #[error("the network failed: {0}")]
    NetFailed(String),
    #[error("the whole bed is excluded")]
    AllExcluded,
    #[error("no frame came: check the camera")]
    NoFrame,
    #[error("too dark or covered: check the lamp and the window")]
    Dark,
    #[error("glare, too bright: check the exposure and the door")]
    Glare,
    #[error("out of focus or covered, no powder grain: check the lens and the window")]
    NoGrain,
    #[error("only noise: check the lamp and the camera's cable")]
    Noise,
    #[error("frozen, the same picture as before: check the camera")]
    Frozen,
    #[error("the camera has moved: put it back, or calibrate again")]
    Moved,
    #[error("the recoater is over the bed: trigger later")]
    Recoater,
    #[error("the laser is burning: leave time for a picture after the recoat")]
    Laser,
    #[error("the scene never came to rest: leave time for a picture after the recoat")]
    Moving,
    #[error("the layer came before the last one was judged: check the trigger")]
    Late,
    #[error("the machine runs, but no layer comes: check the trigger")]
    NoLayer,
    #[error("the monitor is not running")]
    Ended,
    #[error("the picture is {}x{}, not {}x{} as before: check the camera's settings", now.0, now.1, before.0, before.1)]
    Resized { now: (u32, u32), before: (u32, u32) },
    #[error("the picture is {0}x{1}, too small to show a bed")]
    TooSmall(u32, u32),
    #[error(
        "the bed would be {width_mm:.0} x {height_mm:.0} mm, outside {} to {} mm a side: check the pixel size",
        SIDE_LIMITS_MM.start(), SIDE_LIMITS_MM.end()
    )]
    ImpossibleSize { width_mm: f32, height_mm: f32 },
}
