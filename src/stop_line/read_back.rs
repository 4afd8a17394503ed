//! Holds the `permit` contact's own word against what it was told.

use std::time::Duration;

use crate::guard::Trouble;

/// A watchdog relay, and a timed one, may take this long to follow.
const FOLLOWS_WITHIN: Duration = Duration::from_secs(2);

#[derive(Debug, Default)]
pub(super) struct ReadBack {
    /// What it was told, and since when it has not followed.
    differs: Option<(bool, Duration)>,
    /// A welded contact looks well while it should be closed, so this holds until it is seen to open.
    welded: bool,
}

impl ReadBack {
    pub(super) fn check(&mut self, told: bool, closed: bool, now: Duration) -> Option<Trouble> {
        let since = self.differs.filter(|&(before, _)| before == told).map_or(now, |(_, since)| since);
        self.differs = (told != closed).then_some((told, since));
        let is_late = self.differs.is_some() && now - since >= FOLLOWS_WITHIN;
        self.welded = closed && (self.welded || is_late);
        if self.welded { Some(Trouble::Welded) } else { is_late.then_some(Trouble::StaysOpen) }
    }
}
