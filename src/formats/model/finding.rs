use std::collections::HashMap;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::values::IdSet;
use crate::{ByteRange, Code, Remedy, Source, joined, text};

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

/// Something wrong or noteworthy in a file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    /// Its kind.
    pub code: &'static Code,
    /// How bad it is.
    pub severity: Severity,
    /// One line that sets what was expected against what was found.
    pub message: String,
    /// The bytes concerned, as tightly as the evidence allows; past the end for a missing tail.
    /// There are none if it is about the file as a whole.
    pub range: Option<ByteRange>,
    /// The separate places concerned, if there are several. The list may be cut short.
    pub spots: Vec<ByteRange>,
    /// The file that it is about, if that is not the one that was checked.
    pub other_file: Option<Box<OtherFile>>,
    /// The paths of the arrays that are hit.
    pub arrays: Vec<String>,
    /// What is lost, in the user's terms.
    pub lost: Option<String>,
    /// A run of zeros that turned out to be its cause, and reaches beyond its own bytes.
    pub zeros: Option<ByteRange>,
    /// What to do next.
    pub remedy: Remedy<String>,
    /// How many more findings of this code were folded into this one.
    pub repeats: u64,
}

/// Where a finding lies in another file than the one that was checked.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OtherFile {
    /// The file.
    pub path: String,
    /// The bytes concerned there.
    pub range: Option<ByteRange>,
}

impl Finding {
    /// The most places that a finding lists.
    pub const MAX_SPOTS: usize = 1024;

    /// A finding with the severity and the remedy of its code.
    pub fn new(code: &'static Code, range: ByteRange, message: impl Into<String>) -> Self {
        Finding { range: Some(range), ..Finding::nowhere(code, message) }
    }

    /// A finding about the file as a whole, which concerns no bytes.
    pub fn nowhere(code: &'static Code, message: impl Into<String>) -> Self {
        Finding {
            code,
            severity: code.severity,
            message: message.into(),
            range: None,
            spots: Vec::new(),
            other_file: None,
            arrays: Vec::new(),
            lost: None,
            zeros: None,
            remedy: code.remedy.reworded(str::to_owned),
            repeats: 0,
        }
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

    /// Makes it a finding about another file, whose bytes are not to be taken for this one's.
    pub fn in_file(self, path: &std::path::Path) -> Self {
        let other = OtherFile { path: path.to_string_lossy().into(), range: self.range };
        let other_file = Some(other.into());
        Finding { other_file, range: None, spots: Vec::new(), zeros: None, ..self }
    }

    /// Says what is lost.
    pub fn losing(self, lost: impl Into<String>) -> Self {
        Finding { lost: Some(lost.into()), ..self }
    }

    /// Replaces the code's remedy with one that fits this file.
    pub fn remedy(self, remedy: Remedy) -> Self {
        Finding { remedy: remedy.reworded(str::to_owned), ..self }
    }

    /// Lists the separate places concerned, and widens the range to cover them all.
    pub fn at_spots(mut self, spots: impl IntoIterator<Item = ByteRange>) -> Self {
        for spot in spots {
            self.cover(spot);
            let room = self.spots.len() < Self::MAX_SPOTS;
            match self.spots.last_mut() {
                Some(last) if !room || last.end == spot.start => *last = last.hull(spot),
                _ => self.spots.push(spot),
            }
        }
        self
    }

    /// Takes in a run of zeros that caused it, and the arrays there. The message names the first.
    pub fn blame_on(&mut self, run: ByteRange, paths: Vec<String>, source: &Source) {
        if self.zeros.is_none() {
            self.zeros = Some(run);
            let (size, place) = (text::size(run.len()), source.describe(run));
            self.message += &format!("; there are {size} of zeros in {place}");
        }
        self.spots = joined(self.places().iter().copied().chain([run]));
        self.cover(run);
        self.arrays = std::mem::take(&mut self.arrays).into_iter().chain(paths).unique().collect();
    }

    fn cover(&mut self, place: ByteRange) {
        self.range = Some(self.range.map_or(place, |range| range.hull(place)));
    }

    /// Whether its range shares a byte with this one.
    pub fn overlaps(&self, other: ByteRange) -> bool {
        self.range.is_some_and(|range| range.overlaps(other))
    }

    /// Its message and its code, to quote in another text.
    pub fn cited(&self) -> String {
        format!("{} [{}]", self.message, self.code.id)
    }

    /// Whether it is an error, or a warning that data is probably lost.
    pub fn tells_of_loss(&self) -> bool {
        self.severity == Severity::Error
            || self.severity == Severity::Warning && self.lost.is_some()
    }

    /// The places concerned: the spots, or else the whole range.
    pub fn places(&self) -> &[ByteRange] {
        if self.spots.is_empty() { self.range.as_slice() } else { &self.spots }
    }
}

/// A sum over the values of a file that a physicist knows by name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Total {
    /// What it is: `mass`, `mass of type 0`.
    pub name: String,
    /// How much, in the code's units; finite.
    pub value: f64,
}

impl Total {
    /// A total of this name.
    pub fn new(name: &str, value: f64) -> Self {
        Total { name: name.into(), value }
    }

    /// The momentum along x, y and z.
    pub fn momentum([x, y, z]: [f64; 3]) -> [Self; 3] {
        [Self::new("momentum_x", x), Self::new("momentum_y", y), Self::new("momentum_z", z)]
    }

    /// These totals, and `energy` if they have both of its parts.
    pub fn with_energy(totals: Vec<Self>) -> impl Iterator<Item = Self> {
        let part = |name: &str| Some(totals.iter().find(|total| total.name == name)?.value);
        let parts = part("kinetic_energy").zip(part("thermal_energy"));
        totals
            .into_iter()
            .chain(parts.map(|(kinetic, thermal)| Self::new("energy", kinetic + thermal)))
    }
}

/// The findings of one file, and what could not be checked. Repeats are capped with a count.
#[derive(Clone, Debug, Default)]
pub struct Findings {
    list: Vec<Finding>,
    /// For each code and severity: how many are listed, and where the last one is.
    listed: HashMap<(&'static str, Severity), (usize, usize)>,
    unchecked: Vec<String>,
    totals: Vec<Total>,
    id_sets: Vec<IdSet>,
    has_met_a_bug: bool,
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
            last.spots.extend(last.range);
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

    /// Records a total that a deep check has summed, unless it is not finite.
    pub fn add_total(&mut self, total: Total) {
        self.totals.extend(Some(total).filter(|total| total.value.is_finite()));
    }

    /// The totals that a deep check has summed.
    pub fn totals(&self) -> &[Total] {
        &self.totals
    }

    /// Asks the engine to search these ids for repeats, which takes its threads or ranks.
    pub fn expect_unique(&mut self, ids: IdSet) {
        self.id_sets.extend(Some(ids).filter(|ids| !ids.columns.is_empty()));
    }

    /// The ids that have yet to be searched for repeats.
    pub fn id_sets(&mut self) -> &mut Vec<IdSet> {
        &mut self.id_sets
    }

    /// Records that dumpview itself failed on the file, as the panic's message tells.
    pub fn give_up(&mut self, panic: &str) {
        self.has_met_a_bug = true;
        self.leave_unchecked(format!(
            "the rest of the file, on which dumpview itself failed; please report this bug: {panic}"
        ));
    }

    /// Whether the check was [given up](Self::give_up).
    pub fn has_met_a_bug(&self) -> bool {
        self.has_met_a_bug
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
