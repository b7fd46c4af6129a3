//! Checking one snapshot as a member of its series.

use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use dumpview_formats::{Finding, Format, Severity, Value, codes, text};
use itertools::Itertools;
use serde::de::IgnoredAny;

use super::naming::Name;
use super::{Checkpoint, ListedFile, Series, name_of};
use crate::work::WorkError;
use crate::{CheckOptions, OpenFile, Report, Request, Verdict};

/// How far back to look for a predecessor that is not itself damaged.
const LOOK_BACK: usize = 3;
/// How many checkpoints on each side are asked whether the run writes companions.
const NEIGHBOURS: usize = 12;

/// A file that could not be opened.
#[derive(Clone, Debug)]
pub struct Unopened {
    /// Its path.
    pub path: PathBuf,
    /// Why not.
    pub error: String,
}

/// The outcome for one file.
pub type FileOutcome = Result<Report, Unopened>;

pub(super) fn open(path: &Path, format: Option<&'static dyn Format>) -> Result<OpenFile, Unopened> {
    OpenFile::open(path, format)
        .map_err(|error| Unopened { path: path.into(), error: error.to_string() })
}

/// The companion file that a checkpoint may have.
pub(super) fn companion_of(listed: &ListedFile) -> Option<PathBuf> {
    Some(listed.path.with_extension(listed.format.series_rules().companion_extension?))
}

/// Checks the snapshots of series. It keeps the files of its last check open, as the next one mostly
/// needs one of them again: the same file more deeply, or a neighbour as the predecessor.
#[derive(Default)]
pub struct SeriesChecker {
    recent: Vec<OpenFile>,
}

impl SeriesChecker {
    fn open(&mut self, listed: &ListedFile) -> Result<OpenFile, Unopened> {
        let kept = self.recent.extract_if(.., |kept| kept.path() == listed.path).next();
        match kept.filter(|kept| kept.layout.source.disturbance().is_none()) {
            Some(kept) => Ok(kept),
            // A file that is known only by its name has to say itself what it is.
            None => open(&listed.path, listed.modified.and(Some(listed.format))),
        }
    }

    /// Checks each part of the snapshot at a position, beside its predecessor and its siblings.
    /// `check` carries out the request for one part, here or on the MPI core.
    pub fn check(
        &mut self,
        series: &Series,
        position: usize,
        options: &CheckOptions,
        mut check: impl FnMut(Request) -> Result<Report, WorkError>,
    ) -> Result<Vec<FileOutcome>, WorkError> {
        let checkpoint = &series.checkpoints[position];
        let mut parts = Vec::new();
        let mut declared_parts = None;
        for listed in &checkpoint.parts {
            let earlier = series.predecessors(position, listed);
            let is_needed =
                |path: &Path| earlier.iter().take(1).chain([&listed]).any(|one| one.path == path);
            self.recent.retain(|kept| is_needed(kept.path()));
            parts.push(match self.open(listed) {
                Err(unopened) => Err(unopened),
                Ok(file) => {
                    if checkpoint.is_multi_file && declared_parts.is_none() {
                        declared_parts = declared_part_count(&file);
                    }
                    let previous = (earlier.iter().filter_map(|other| self.open(other).ok()))
                        .find(|previous| previous.layout.findings.worst() < Some(Severity::Error));
                    let report = check(Request {
                        previous: previous.as_ref(),
                        is_part: checkpoint.is_multi_file,
                        ..Request::new(&file, options)
                    })?;
                    self.recent.extend(previous.into_iter().chain([file]));
                    Ok(report)
                }
            });
        }
        let shared = [
            series.time_backwards(position),
            series.missing_companion(position),
            series.missing_parts(position, declared_parts),
        ];
        let worst_part = worst_part(&parts);
        for report in parts.iter_mut().flatten() {
            report.add(shared.iter().flatten().cloned(), options);
            if let Some((verdict, name)) =
                worst_part.as_ref().filter(|(verdict, _)| *verdict > report.verdict())
            {
                let message =
                    format!("{name}, another part of this snapshot, is {}", verdict.name());
                let finding = Finding::nowhere(&codes::PART_FAILED, message);
                match verdict {
                    Verdict::Damaged => report.add([finding], options),
                    Verdict::Inconclusive => report.leave_unchecked(finding.message),
                    _ => report.add([finding.severity(Severity::Warning)], options),
                }
            }
        }
        Ok(parts)
    }
}

impl Series {
    /// The files that may serve as the predecessor of a member, the nearest first.
    fn predecessors(&self, position: usize, listed: &ListedFile) -> Vec<&ListedFile> {
        // Two such names are too little to go on: they are as likely two unrelated files.
        if self.checkpoints.len() == 2 && Name::of_member(listed).has_only_incidental_numbers() {
            return Vec::new();
        }
        let part_of = |listed: &ListedFile| {
            Name::of_member(listed).part().filter(|_| self.checkpoints[position].is_multi_file)
        };
        let earlier = self.checkpoints[..position].iter().rev().take(LOOK_BACK);
        let alike = earlier.filter_map(|Checkpoint { parts, .. }| {
            Some(&parts[parts.binary_search_by_key(&part_of(listed), part_of).ok()?])
        });
        alike.filter(|other| other.identity.role == listed.identity.role).collect()
    }

    fn time_backwards(&self, position: usize) -> Option<Finding> {
        let time = self.checkpoints[position].time()?;
        let mut named_before =
            self.around_by_name(position).0.iter().rev().map(|&other| &self.checkpoints[other]);
        let (before, its_time) =
            named_before.find_map(|checkpoint| Some((checkpoint, checkpoint.time()?)))?;
        let message = format!(
            "the time goes back from {} in {} to {}",
            text::float(its_time),
            before.first().name(),
            text::float(time)
        );
        (time < its_time).then(|| Finding::nowhere(&codes::TIME_BACKWARDS, message))
    }

    fn missing_companion(&self, position: usize) -> Option<Finding> {
        let companion = companion_of(self.checkpoints[position].first())?;
        let name = name_of(&companion);
        if companion.is_file() {
            let text = BufReader::new(File::open(&companion).ok()?);
            let error = serde_json::from_reader::<_, IgnoredAny>(text).err()?;
            return Some(Finding::nowhere(
                &codes::COMPANION,
                format!("its companion {name} is not valid JSON: {error}"),
            ));
        }
        let (before, after) = self.around_by_name(position);
        let listed = |&other: &usize| self.checkpoints[other].first();
        let has_one = |listed: &&ListedFile| companion_of(listed).is_some_and(|path| path.exists());
        let earlier = before.iter().rev().take(NEIGHBOURS).map(listed).find(has_one);
        let other = earlier.or_else(|| after.iter().take(NEIGHBOURS).map(listed).find(has_one))?;
        let finding = Finding::nowhere(
            &codes::COMPANION,
            format!("its companion {name} is missing, though {} has one", other.name()),
        );
        // If only later dumps have them, companions may have been switched on since.
        Some(if earlier.is_some() { finding } else { finding.severity(Severity::Warning) })
    }

    fn missing_parts(&self, position: usize, declared: Option<u64>) -> Option<Finding> {
        let numbers_of = |checkpoint: &Checkpoint| {
            checkpoint.parts.iter().filter_map(|part| Name::of_member(part).part()).collect_vec()
        };
        let checkpoint =
            Some(&self.checkpoints[position]).filter(|checkpoint| checkpoint.is_multi_file)?;
        let present = numbers_of(checkpoint);
        let certain = declared.unwrap_or(0).max(present.last()?.saturating_add(1));
        let usual = position
            .checked_sub(1)
            .filter(|_| declared.is_none())
            .map_or(0, |before| self.checkpoints[before].parts.len() as u64);
        let expected = certain.max(usual);
        let missing = (0..expected)
            .filter(|number| present.binary_search(number).is_err())
            .take(1000)
            .collect_vec();
        let first = *missing.first()?;
        let finding = Finding::nowhere(
            &codes::MISSING_PARTS,
            format!("the snapshot lacks {} of {expected}", text::numbered("part", missing)),
        );
        Some(if first < certain { finding } else { finding.severity(Severity::Warning) })
    }
}

fn worst_part(parts: &[FileOutcome]) -> Option<(Verdict, String)> {
    let verdicts = parts.iter().map(|part| match part {
        Ok(report) => (report.verdict(), name_of(&report.path)),
        Err(unopened) => (Verdict::Inconclusive, name_of(&unopened.path)),
    });
    verdicts.rev().max_by_key(|(verdict, _)| *verdict)
}

/// The number of parts, where a part says it.
fn declared_part_count(part: &OpenFile) -> Option<u64> {
    let (names, mut count) = (part.format.series_rules().part_count_attributes, None);
    part.layout.parsed.visit_metadata(&mut |key, value| {
        if names.iter().any(|name| key.ends_with(name)) {
            count = match value {
                Value::List(items) => items.first().and_then(Value::as_u64),
                _ => value.as_u64(),
            };
        }
    });
    count
}
