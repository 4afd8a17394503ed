//! What `calibrate` and `doctor` find, each with what to do about it.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::text::one_line;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Grade {
    Ok,
    /// It works, but not as well as it could; or it was not tried.
    Note,
    Fail,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Check {
    pub grade: Grade,
    pub subject: String,
    pub finding: String,
    pub remedy: Option<String>,
}

impl Check {
    /// The remedy is kept only if one is needed.
    pub fn new(
        grade: Grade,
        subject: impl fmt::Display,
        finding: impl fmt::Display,
        remedy: impl fmt::Display,
    ) -> Self {
        let remedy = (grade != Grade::Ok).then(|| remedy.to_string());
        Self { grade, subject: subject.to_string(), finding: finding.to_string(), remedy }
    }

    pub fn ok(subject: impl fmt::Display, finding: impl fmt::Display) -> Self {
        Self::new(Grade::Ok, subject, finding, "")
    }

    pub fn note(subject: impl fmt::Display, finding: impl fmt::Display, remedy: impl fmt::Display) -> Self {
        Self::new(Grade::Note, subject, finding, remedy)
    }

    /// An error is given with its causes.
    pub fn fail(subject: impl fmt::Display, finding: impl fmt::Display, remedy: impl fmt::Display) -> Self {
        Self::new(Grade::Fail, subject, format!("{finding:#}"), remedy)
    }

    pub fn of(
        subject: impl fmt::Display,
        result: anyhow::Result<impl fmt::Display>,
        remedy: impl fmt::Display,
    ) -> Self {
        match result {
            Ok(finding) => Self::ok(subject, finding),
            Err(error) => Self::fail(subject, error, remedy),
        }
    }

    pub fn has_failed(&self) -> bool {
        self.grade == Grade::Fail
    }
}

impl Grade {
    pub fn by(is_good: bool, is_usable: bool) -> Self {
        match (is_good, is_usable) {
            (_, false) => Self::Fail,
            (false, _) => Self::Note,
            _ => Self::Ok,
        }
    }
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let grade = ["ok", "note", "FAIL"][self.grade as usize];
        let finding: Vec<String> = self.finding.lines().map(one_line).collect();
        write!(f, "{grade:<5} {:<20} {}", self.subject, finding.join(&format!("\n{:27}", "")))?;
        self.remedy.iter().try_for_each(|remedy| write!(f, "\n{:26} -> {remedy}", ""))
    }
}
