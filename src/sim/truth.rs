//! What a pixel really shows.
//!
//! Some marks have no single right name: a rim between thin and raised, a streak at the limit of sight. So the
//! truth is the *set* of right answers, and training counts any of them as correct.

use std::ops::BitOr;

use crate::inspect::Kind;

/// A set of right answers. Bit 0 is clean powder, the kinds follow in their order, and bit 7 is bare machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Answers(pub u8);

impl Answers {
    pub const CLEAN: Self = Self(1);
    pub const MACHINE: Self = Self(0x80);

    pub const fn only(kind: Kind) -> Self {
        Self(2 << kind as u8)
    }

    /// `kind` if `strength` is at least `plain`, clean if it is under `faint`, and either in between.
    pub fn graded(kind: Kind, strength: f32, faint: f32, plain: f32) -> Self {
        match strength {
            _ if strength >= plain => Self::only(kind),
            _ if strength >= faint => Self::only(kind) | Self::CLEAN,
            _ => Self::CLEAN,
        }
    }

    pub fn allows(self, kind: Kind) -> bool {
        self.0 & Self::only(kind).0 != 0
    }

    pub fn allows_machine(self) -> bool {
        self.0 & Self::MACHINE.0 != 0
    }

    pub fn excludes_clean(self) -> bool {
        self.0 & Self::CLEAN.0 == 0
    }

    pub fn gravest(self) -> Option<Kind> {
        Kind::ALL.into_iter().find(|&kind| self.allows(kind))
    }

    /// The gravest kind, if the pixel is surely a defect.
    pub fn kind(self) -> Option<Kind> {
        self.gravest().filter(|_| self.excludes_clean() && !self.allows_machine())
    }

    /// Two marks in one place: a sure defect beats a doubtful one, and a grave one a mild one.
    pub fn with(self, other: Self) -> Self {
        match (self.excludes_clean(), other.excludes_clean()) {
            (false, false) => self | other,
            (true, true) if self.0.trailing_zeros() <= other.0.trailing_zeros() => self,
            (true, false) => self,
            _ => other,
        }
    }
}

impl BitOr for Answers {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// Whether a part's solid metal can be seen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Metal {
    #[default]
    Hidden,
    Unsure,
    Showing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Truth {
    pub answers: Answers,
    pub metal: Metal,
}

impl Truth {
    pub const POWDER: Self = Self { answers: Answers::CLEAN, metal: Metal::Hidden };
}
