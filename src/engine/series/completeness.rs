//! Whether a checkpoint has all its files, and all of one moment.

use std::collections::BTreeSet;
use std::path::Path;

use dumpview_formats::{Finding, Remedy, Severity, ShareOfTotal, codes, text};
use itertools::Itertools;

use super::checker::LOOK_BACK;
use super::counters::declared_position;
use super::name::Name;
use super::step_folders::is_same_step;
use super::{Checkpoint, FileOutcome, ListedFile, Moment, Series};
use crate::shell::{folder_of, name_of};
use crate::{CheckOptions, Report};

/// A finding lists no more missing parts than this, whatever a file claims.
const MOST_LISTED: usize = 1000;

/// What is wrong with the checkpoint at a position as a set, given the outcome of each of its files
/// and their shares of the totals.
pub(super) fn findings(
    series: &Series,
    position: usize,
    outcomes: &[FileOutcome],
    shares: &[ShareOfTotal],
) -> Vec<Finding> {
    let checkpoint = &series.checkpoints[position];
    if !checkpoint.is_set {
        return Vec::new();
    }
    let files = checkpoint.parts.iter().zip(outcomes).collect_vec();
    let like_named = files.chunk_by(|(a, _), (b, _)| a.stem == b.stem);
    let mut findings =
        like_named.filter_map(|alike| missing_numbers(series, position, alike)).collect_vec();
    findings.extend(missing_names(series, position));
    findings.extend(other_moments(&files));
    let is_all_there = findings.is_empty()
        && outcomes.iter().all(|outcome| {
            outcome.as_ref().is_ok_and(|report| report.verdict() <= crate::Verdict::Suspect)
        });
    findings.extend(wrong_total(shares).filter(|_| is_all_there));
    findings
}

/// The parts of a checkpoint that have this stem and a number.
fn numbered<'a>(
    checkpoint: &'a Checkpoint,
    stem: &'a str,
) -> impl Iterator<Item = (u64, &'a ListedFile)> + Clone {
    let alike = checkpoint.parts.iter().filter(move |part| &*part.stem == stem);
    alike.filter_map(|part| Some((part.number?, part)))
}

/// The positions of the checkpoints to hold one against: those just before it, the nearest first,
/// and later ones in the place of those that the start of the series lacks.
fn neighbours(series: &Series, position: usize) -> impl Iterator<Item = usize> {
    (0..position).rev().chain(position + 1..series.checkpoints.len()).take(LOOK_BACK)
}

fn missing_numbers(
    series: &Series,
    position: usize,
    alike: &[(&ListedFile, &FileOutcome)],
) -> Option<Finding> {
    let stem = &*alike[0].0.stem;
    let checkpoint = &series.checkpoints[position];
    let present: BTreeSet<u64> = numbered(checkpoint, stem).map(|(number, _)| number).collect();
    let (&lowest, &highest) = present.first().zip(present.last())?;
    let others = neighbours(series, position).map(|other| {
        numbered(&series.checkpoints[other], stem)
            .map(|(number, _)| number)
            .collect::<BTreeSet<_>>()
    });
    let others = others.collect_vec();
    let of = if stem.is_empty() { String::new() } else { format!(" of {stem}") };
    let lacking = |numbers: &mut dyn Iterator<Item = u64>| {
        let missing =
            numbers.filter(|number| !present.contains(number)).take(MOST_LISTED).collect_vec();
        (!missing.is_empty()).then(|| text::numbered("part", missing))
    };
    let finding = |missing: String, rest: String| {
        Finding::nowhere(&codes::MISSING_PARTS, format!("the checkpoint lacks {missing}{rest}"))
            .losing(format!("{missing}{of}"))
    };

    let declared = alike.iter().filter_map(|(_, outcome)| outcome.as_ref().ok()?.identity.part);
    if let Some(count) = declared.map(|part| part.count).max() {
        let base = u64::from(lowest > 0 && highest == count);
        let missing = lacking(&mut (base..count.saturating_add(base)))
            .filter(|_| (present.len() as u64) < count)?;
        return Some(finding(missing, format!(" of {count}{of}")));
    }

    // Ranks are numbered without a gap, but the nodes of a job or every sixteenth rank are not.
    let all: BTreeSet<u64> = others.iter().flatten().chain(&present).copied().collect();
    let is_by_convention = series
        .format
        .convention(&name_of(&alike[0].0.path))
        .is_some_and(|convention| convention.part.is_some());
    // A code that counts from 0 is taken at its word, until other checkpoints begin at 1 too.
    let base = if is_by_convention && others.is_empty() { 0 } else { *all.first()? };
    let strides = present.iter().tuple_windows().map(|(a, b)| b - a);
    let is_strided =
        present.len() > 2 && strides.dedup().count() == 1 && !others.is_empty() && all == present;
    let is_dense =
        base <= 1 && (is_by_convention || all.len() as u64 > all.last()? / 2 && !is_strided);
    if let Some(missing) = is_dense.then(|| lacking(&mut (base..highest))).flatten() {
        let may_count_from_one =
            lowest == 1 && others.is_empty() && highest == present.len() as u64;
        let finding = finding(missing, format!("{of}, though it has part {highest}"));
        return Some(if may_count_from_one { in_doubt(finding) } else { finding });
    }

    let (other, theirs) = neighbours(series, position)
        .zip(&others)
        .find(|(_, theirs)| theirs.len() > present.len())?;
    let fuller = &series.checkpoints[other];
    let missing = lacking(&mut theirs.iter().copied())?;
    let finding = finding(
        missing,
        format!(
            "{of}: it has {}, and {} has {}",
            present.len(),
            fuller.path.display(),
            theirs.len()
        ),
    );
    match holds_as_much(checkpoint, fuller, stem) {
        true if other > position => None,
        true => (others[0] != present).then(|| in_doubt(finding)),
        false if other > position => Some(in_doubt(finding)),
        false => Some(finding),
    }
}

/// Makes a finding of missing parts one that the run's owner has to settle.
fn in_doubt(finding: Finding) -> Finding {
    let remedy =
        "if the run is meant to have these files and no more, `--ignore series.missing_parts`";
    Finding { lost: None, ..finding }.severity(Severity::Warning).remedy(Remedy::Ignorable(remedy))
}

/// Whether fewer parts have grown to hold what more did, as they do when a job has fewer ranks.
/// Parts that are lost leave the others as they were, so the line is drawn halfway between the two.
fn holds_as_much(fewer: &Checkpoint, more: &Checkpoint, stem: &str) -> bool {
    let measure = |checkpoint| {
        let sizes = numbered(checkpoint, stem)
            .map(|(_, part)| part.path.metadata().map_or(0, |metadata| metadata.len()));
        // By the median, since a part of either may be cut.
        let sizes = sizes.sorted_unstable().collect_vec();
        (sizes.len() as f64, sizes.len() as f64 * sizes[sizes.len() / 2] as f64)
    };
    let (count, bytes) = measure(fewer);
    let (count_before, bytes_before) = measure(more);
    let if_lost = count / count_before;
    (bytes / bytes_before - 1.0).abs() < (1.0 - if_lost) / 2.0
}

/// The unlike files that a step's folder lacks, though those before it have them.
fn missing_names(series: &Series, position: usize) -> Option<Finding> {
    let own = &series.checkpoints[position];
    let others = neighbours(series, position).map(|other| &series.checkpoints[other]);
    let files = others.filter(|other| are_named_alike(own, other)).flat_map(|other| &other.parts);
    let lacking = files.filter(|file| !file.stem.is_empty() && !has_stem(own, &file.stem));
    let judged = lacking
        .unique_by(|file| &file.stem)
        .filter_map(|file| Some((&*file.stem, is_surely_due(series, position, file)?)));
    let (sure, doubtful): (Vec<_>, Vec<_>) = judged.partition(|&(_, is_sure)| is_sure);
    let missing = if sure.is_empty() { &doubtful } else { &sure };
    let names = Some(text::some_of(missing.iter().map(|(stem, _)| stem), 6))
        .filter(|_| !missing.is_empty())?;
    let message = format!("the checkpoint lacks {names}, which others of its run have");
    let finding = Finding::nowhere(&codes::MISSING_PARTS, message).losing(names);
    Some(if sure.is_empty() { in_doubt(finding) } else { finding })
}

/// A code may give its dumps by time and by redshift different names, and then none lacks the other's.
fn are_named_alike(a: &Checkpoint, b: &Checkpoint) -> bool {
    a.parts.iter().any(|part| has_stem(b, &part.stem))
}

fn has_stem(checkpoint: &Checkpoint, stem: &str) -> bool {
    checkpoint.parts.binary_search_by(|part| (*part.stem).cmp(stem)).is_ok()
}

/// Whether the checkpoint at a position surely ought to have a file like this one of a neighbour.
/// There is no answer if it need not: the file is written once, or in few steps, or only now and then.
fn is_surely_due(series: &Series, position: usize, file: &ListedFile) -> Option<bool> {
    let own = &series.checkpoints[position];
    let alike = |all: &[Checkpoint]| {
        all.iter()
            .filter(|other| are_named_alike(own, other))
            .map(|other| has_stem(other, &file.stem))
            .collect_vec()
    };
    let has = alike(&series.checkpoints);
    let having = has.iter().filter(|&&has| has).count();
    let lacking = has.len() - having;
    let is_written_once = having == 1 && own.moment.is_known() && !file.moment().is_known();
    let was_there = alike(&series.checkpoints[..position]).contains(&true);
    let comes_back = has.iter().tuple_windows().any(|(earlier, later)| !earlier && *later);
    match () {
        _ if is_written_once || lacking > having + 1 => None,
        _ if !comes_back || lacking == 1 => Some(was_there),
        // Two losses of the same file are rare, and three are a habit.
        _ => (lacking == 2).then_some(false),
    }
}

/// The files that are of another moment than most.
fn other_moments(files: &[(&ListedFile, &FileOutcome)]) -> Option<Finding> {
    let reports =
        files.iter().filter_map(|(listed, outcome)| Some((*listed, outcome.as_ref().ok()?)));
    // What was read from a moving or failing file is no evidence.
    let steady = reports.filter(|(file, report)| report.mishap.is_none() && !file.has_own_clock);
    let dated = steady
        .map(|(listed, report)| (listed, Moment::from(report.identity)))
        .filter(|(_, moment)| moment.is_known());
    let dated = dated.sorted_by(|(_, a), (_, b)| a.order(b)).collect_vec();
    let (usual_file, usual) =
        dated.chunk_by(|(_, a), (_, b)| a.is(*b)).max_by_key(|alike| alike.len())?[0];
    let differs = |(file, moment): &&(&ListedFile, Moment)| match file.stem == usual_file.stem {
        true => moment.compare(usual).is_some_and(|order| order.is_ne()),
        false => !is_same_step(*moment, usual),
    };
    let others = dated.iter().filter(differs).collect_vec();
    let (first, moment) = others.first()?;
    let more = match others.len() - 1 {
        0 => String::new(),
        more => format!("; the same goes for {}", text::counted(more, "more part")),
    };
    let message = format!(
        "{} is of {moment}, but {} of {usual}{more}",
        name_of(&first.path),
        name_of(&usual_file.path)
    );
    let names = text::some_of(others.iter().map(|(file, _)| name_of(&file.path)), 4);
    Some(Finding::nowhere(&codes::MIXED_TIMES, message).losing(format!("what {names} should hold")))
}

fn wrong_total(shares: &[ShareOfTotal]) -> Option<Finding> {
    let by_name = shares
        .iter()
        .into_group_map_by(|share| &share.name)
        .into_iter()
        .sorted_by_key(|(name, _)| *name);
    let wrong = by_name.filter_map(|(name, shares)| {
        let held: u128 = shares.iter().map(|share| u128::from(share.here)).sum();
        let whole =
            shares.iter().map(|share| share.whole).find(|&whole| u128::from(whole) != held)?;
        Some(format!(
            "{} of the {} {name} that they declare",
            text::count(held),
            text::count(whole)
        ))
    });
    let wrong = wrong.collect_vec();
    let message = format!("the parts hold {}", text::some_of(&wrong, 3));
    (!wrong.is_empty()).then(|| Finding::nowhere(&codes::WRONG_TOTAL, message))
}

/// Notes in the report of a file that was checked by itself that it is one part of a checkpoint,
/// if it says so, is named so, or shares its moment with the file whose last number is next to its own.
pub fn note_if_part(report: &mut Report, options: &CheckOptions) {
    let file_name = name_of(&report.path);
    let name = Name::of(&file_name);
    let convention = report.format.convention(&file_name).unwrap_or_default();
    let is_in_step_folder = !Name::of(&name_of(folder_of(&report.path))).digits.is_empty();
    let is_alongside = |by: i64| {
        let last = name.digits.len().checked_sub(1).filter(|&it| it > 0 || is_in_step_folder)?;
        let number = name.numbers()[last].checked_add_signed(by)?;
        let sibling = name.with(|position| {
            (position == last).then(|| format!("{number:0width$}", width = name.digits[last].len()))
        });
        let sibling =
            ListedFile::new(Path::with_file_name(&report.path, sibling), Some(report.format));
        sibling.moment().is(report.identity.into()).then_some(())
    };
    let what = match report.identity.part {
        _ if !report.format.series_rules().may_have_parts => return,
        Some(part) if declared_position(&name, &file_name, &convention, part).is_some() => {
            format!("one of {} parts", part.count)
        }
        None if convention.part.is_some()
            || (0..name.digits.len()).any(|position| name.names_a_writer(position))
            || [1, -1].into_iter().any(|by| is_alongside(by).is_some()) =>
        {
            "one part".into()
        }
        _ => return,
    };
    let message =
        format!("this file is {what} of a checkpoint, and was checked without the others");
    report.add([Finding::nowhere(&codes::PART_ALONE, message)], options);
}
