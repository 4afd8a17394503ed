//! The one clock: time since boot, which never jumps, and by which V4L2 stamps its frames.

use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

pub fn now() -> Duration {
    clock_gettime(ClockId::Monotonic).try_into().expect("time since boot is positive")
}
