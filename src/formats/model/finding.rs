use std::collections::HashMap;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::{ByteRange, joined};

/// How bad a finding is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Worth knowing; healthy files have these.
    Note,
    /// Readable, but worth a look.
    Warning,
    /// The owning code would fail on the file, or restart wrongly.
    Error,
}

impl Severity {
    /// `note`, `warning` or `error`.
    pub fn name(self) -> &'static str {
        match self {
            Severity::Note => "note",
            Severity::Warning => "warning",
            Severity::Error => "error",
        }
    }
}

/// A kind of finding. The manual's list of findings is generated from these.
#[derive(Debug, PartialEq, Eq)]
pub struct Code {
    /// The stable name that scripts rely on, such as `shamrock.truncated`.
    pub id: &'static str,
    /// Its usual severity; `cause` says when it has another.
    pub severity: Severity,
    /// What it means and how it comes about.
    pub cause: &'static str,
    /// What to do next. `{file}` and `{dir}` stand for the file's path and its folder.
    pub remedy: &'static str,
}

/// Declares [`Code`]s as statics, and `ALL`, which lists them.
#[macro_export]
macro_rules! codes {
    ($($name:ident: $severity:ident $id:literal, $cause:expr, $remedy:expr;)*) => {
        $(
            #[doc = concat!("The finding `", $id, "`.")]
            pub static $name: $crate::Code = $crate::Code {
                id: $id,
                severity: $crate::Severity::$severity,
                cause: $cause,
                remedy: $remedy,
            };
        )*
        /// Every code of this module.
        pub static ALL: &[&$crate::Code] = &[$(&$name),*];
    };
}

/// Something wrong or noteworthy in a file.
#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    /// Its kind.
    pub code: &'static Code,
    /// How bad it is.
    pub severity: Severity,
    /// One line that sets what was expected against what was found.
    pub message: String,
    /// The bytes concerned, as tightly as the evidence allows; past the end for a missing tail.
    pub range: ByteRange,
    /// The separate places concerned, if there are several. The list may be cut short.
    pub spots: Vec<ByteRange>,
    /// The paths of the arrays that are hit.
    pub arrays: Vec<String>,
    /// What is lost, in the user's terms.
    pub lost: Option<String>,
    /// What to do next, with the placeholders of [`Code::remedy`].
    pub hint: String,
    /// How many more findings of this code were folded into this one.
    pub repeats: u64,
}

impl Finding {
    /// The most places that a finding lists.
    pub const MAX_SPOTS: usize = 1024;

    /// A finding with the severity and the remedy of its code.
    pub fn new(code: &'static Code, range: ByteRange, message: impl Into<String>) -> Self {
        Finding {
            code,
            severity: code.severity,
            message: message.into(),
            range,
            spots: Vec::new(),
            arrays: Vec::new(),
            lost: None,
            hint: code.remedy.into(),
            repeats: 0,
        }
    }

    /// A finding about the file as a whole, which concerns no bytes.
    pub fn nowhere(code: &'static Code, message: impl Into<String>) -> Self {
        Finding::new(code, ByteRange::default(), message)
    }

    /// Replaces the code's usual severity.
    pub fn severity(self, severity: Severity) -> Self {
        Finding { severity, ..self }
    }

    /// Adds arrays that are hit.
    pub fn hitting<S: Into<String>>(mut self, paths: impl IntoIterator<Item = S>) -> Self {
        self.arrays.extend(paths.into_iter().map(Into::into));
        self
    }

    /// Says what is lost.
    pub fn losing(self, lost: impl Into<String>) -> Self {
        Finding { lost: Some(lost.into()), ..self }
    }

    /// Replaces the code's remedy with advice that fits this file.
    pub fn hint(self, hint: impl Into<String>) -> Self {
        Finding { hint: hint.into(), ..self }
    }

    /// Lists the separate places concerned, and widens the range to cover them all.
    pub fn at_spots(mut self, spots: impl IntoIterator<Item = ByteRange>) -> Self {
        for spot in spots {
            self.range = self.range.hull(spot);
            let room = self.spots.len() < Self::MAX_SPOTS;
            match self.spots.last_mut() {
                Some(last) if !room || last.end == spot.start => *last = last.hull(spot),
                _ => self.spots.push(spot),
            }
        }
        self
    }

    /// Adds a place that is concerned too, and the arrays there.
    pub fn widen(&mut self, place: ByteRange, paths: Vec<String>) {
        self.spots = joined(self.places().iter().copied().chain([place]));
        self.range = self.range.hull(place);
        self.arrays = std::mem::take(&mut self.arrays).into_iter().chain(paths).unique().collect();
    }

    /// The places concerned: the spots, or else the whole range.
    pub fn places(&self) -> &[ByteRange] {
        if self.spots.is_empty() { std::slice::from_ref(&self.range) } else { &self.spots }
    }
}

/// The findings of one file, and what could not be checked. Repeats are capped with a count.
#[derive(Clone, Debug, Default)]
pub struct Findings {
    list: Vec<Finding>,
    /// For each code and severity: how many are listed, and where the last one is.
    listed: HashMap<(&'static str, Severity), (usize, usize)>,
    unchecked: Vec<String>,
}

impl Findings {
    /// How many findings of one code and severity are listed in full.
    pub const MAX_PER_CODE: usize = 20;

    /// Adds a finding. Past the cap it only adds its place and arrays to the last of its kind.
    pub fn push(&mut self, finding: Finding) {
        let (count, last) = self.listed.entry((finding.code.id, finding.severity)).or_default();
        if *count < Self::MAX_PER_CODE {
            (*count, *last) = (*count + 1, self.list.len());
            self.list.push(finding);
            return;
        }
        let last = &mut self.list[*last];
        last.repeats += 1 + finding.repeats;
        if last.spots.is_empty() {
            last.spots.push(last.range);
        }
        let room = Finding::MAX_SPOTS.saturating_sub(last.spots.len());
        last.spots.extend(finding.places().iter().take(room));
        for path in finding.arrays {
            if last.arrays.last() != Some(&path) {
                last.arrays.push(path);
            }
        }
    }

    /// Records something that was due but could not be checked, which rules out `ok`.
    pub fn leave_unchecked(&mut self, what: impl Into<String>) {
        self.unchecked.push(what.into());
    }

    /// The findings, in the order they were made.
    pub fn list(&self) -> &[Finding] {
        &self.list
    }

    /// The findings, for adding what was learnt later about their cause.
    pub fn list_mut(&mut self) -> &mut [Finding] {
        &mut self.list
    }

    /// What could not be checked.
    pub fn unchecked(&self) -> &[String] {
        &self.unchecked
    }

    /// Whether any finding has this code.
    pub fn has(&self, code: &Code) -> bool {
        self.list.iter().any(|finding| finding.code.id == code.id)
    }

    /// The highest severity.
    pub fn worst(&self) -> Option<Severity> {
        self.list.iter().map(|finding| finding.severity).max()
    }
}

impl Extend<Finding> for Findings {
    fn extend<I: IntoIterator<Item = Finding>>(&mut self, findings: I) {
        findings.into_iter().for_each(|finding| self.push(finding));
    }
}
