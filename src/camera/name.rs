//! What a picture's path says about its layer and phase.

use std::{path::Path, sync::LazyLock};

use regex_lite::Regex;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    Recoat,
    Exposure,
}

impl Phase {
    pub fn name(self) -> &'static str {
        match self {
            Self::Recoat => "recoat",
            Self::Exposure => "exposure",
        }
    }

    /// The phase that a file's or folder's name gives, if any. "Before" one phase is the other phase.
    pub(super) fn named_in(name: &str) -> Option<Self> {
        static WORD: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?i)(?:(?:^|[^a-z])(pre|before)[ _-]?)?(?:(recoat|spread)|expos)").expect("valid")
        });
        let found = WORD.captures_iter(name).last()?;
        let (before, recoat) = (found.get(1).is_some(), found.get(2).is_some());
        Some(if recoat == before { Self::Exposure } else { Self::Recoat })
    }

    /// As `named_in`, for a name that says nothing else. A whole job may be called "exposure-trial".
    pub(super) fn named_by(name: &str) -> Option<Self> {
        static WHOLE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"(?i)^(pre|before|post|after)?[ _-]?[a-z]+$").expect("valid"));
        Self::named_in(name).filter(|_| WHOLE.is_match(name))
    }
}

/// The number after "layer" in the file's name, else its last number.
pub fn layer_number(path: &Path) -> Option<u32> {
    static NUMBER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?i)layer[ _.#=-]*(\d+)|(\d+)\D*$").expect("valid"));
    let stem = path.file_stem()?.to_string_lossy();
    let found = NUMBER.captures(&stem)?;
    found.get(1).or(found.get(2))?.as_str().parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_layer_follows_the_word_else_is_the_last_number() {
        for (name, layer) in [
            ("2024-05-01_10-00-00_layer_00042.jpg", Some(42)),
            ("Layer7_cam2.PNG", Some(7)),
            ("job 3 frame_ 0012.jpg", Some(12)),
            ("12_recoat.bmp", Some(12)),
            ("overview.png", None),
        ] {
            assert_eq!(layer_number(Path::new(name)), layer, "{name}");
        }
    }

    #[test]
    fn before_one_phase_means_the_other() {
        for (name, phase) in [
            ("Recoating", Some(Phase::Recoat)),
            ("post-EXPOSURE", Some(Phase::Exposure)),
            ("12_pre_exposure", Some(Phase::Recoat)),
            ("before recoat", Some(Phase::Exposure)),
            ("pictures", None),
        ] {
            assert_eq!(Phase::named_in(name), phase, "{name}");
        }
    }
}
