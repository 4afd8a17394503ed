//! How often layers come, and when one is missing (rule 10).

use std::time::Duration;

use heapless::HistoryBuf;

/// So many usual layer times without a layer are too long.
const OVERDUE: u32 = 3;

pub struct Pace {
    /// The usual layer time is never taken to be shorter.
    least: Duration,
    intervals: HistoryBuf<Duration, 8>,
    last_layer: Option<Duration>,
    /// The last layer, missed layer or moment at which the machine could not run.
    waiting_since: Duration,
    /// Recoats seen in the pictures since then.
    recoats: u32,
    has_missed: bool,
}

impl Pace {
    /// `learnt` is the usual time before a restart.
    pub fn new(least: Duration, learnt: Duration, now: Duration) -> Self {
        Self {
            least,
            intervals: HistoryBuf::new_with(learnt),
            last_layer: None,
            waiting_since: now,
            recoats: 0,
            has_missed: false,
        }
    }

    /// The longest of late, because a layer's time follows its area.
    pub fn usual(&self) -> Duration {
        self.intervals.iter().copied().fold(self.least, Duration::max)
    }

    pub fn overdue_after(&self) -> Duration {
        OVERDUE * self.usual()
    }

    pub fn layer_came(&mut self, now: Duration) {
        if let Some(last) = self.last_layer.replace(now) {
            // One pause of hours must not make the watch slack.
            self.intervals.write((now - last).min(2 * self.usual()));
        }
        self.restart(now);
    }

    pub fn recoat_seen(&mut self) {
        self.recoats += 1;
    }

    pub fn restart(&mut self, now: Duration) {
        (self.waiting_since, self.recoats, self.has_missed) = (now, 0, false);
    }

    /// True once for each layer that is given up. A machine that only says it runs may be busy with one long layer,
    /// so it gets the full time again.
    pub fn has_lost_a_layer(&mut self, runs: bool, now: Duration) -> bool {
        // The last layer's own recoat may have been seen after its trigger.
        let recoating = self.recoats > u32::from(!self.has_missed);
        let limit = if self.has_missed && recoating { self.usual() } else { self.overdue_after() };
        if now - self.waiting_since < limit {
            return false;
        }
        self.restart(now);
        self.has_missed = runs || recoating;
        self.has_missed
    }
}
