//! The kinds of defect.

use std::fmt;

use serde::{Deserialize, Serialize};

/// In the order of SmallNet's outputs, which is also from the gravest to the mildest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    PartDamage,
    Debris,
    SuperElevation,
    ShortFeed,
    Hopping,
    Streak,
}

impl Kind {
    pub const ALL: [Self; 6] =
        [Self::PartDamage, Self::Debris, Self::SuperElevation, Self::ShortFeed, Self::Hopping, Self::Streak];

    pub fn is_wreckage(self) -> bool {
        matches!(self, Self::PartDamage | Self::Debris)
    }
}

/// As it is called on the shop floor.
impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::PartDamage => "torn part",
            Self::Debris => "debris",
            Self::SuperElevation => "raised edge",
            Self::ShortFeed => "short feed",
            Self::Hopping => "recoater hopping",
            Self::Streak => "streak",
        })
    }
}
