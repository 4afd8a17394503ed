//! Time since boot, which never jumps, and by which V4L2 stamps its frames. The date is only ever written down.

use std::time::Duration;

use jiff::Timestamp;
use rustix::time::{ClockId, clock_gettime};

pub fn now() -> Duration {
    clock_gettime(ClockId::Monotonic).try_into().expect("time since boot is positive")
}

/// `None` if the clock has not been set: a box with no battery starts in 1970, or when its system was built.
pub fn utc() -> Option<Timestamp> {
    const START_OF_2026: i64 = 1_767_225_600;
    Some(Timestamp::now().as_second())
        .filter(|&second| second >= START_OF_2026)
        .and_then(|second| Timestamp::from_second(second).ok())
}
