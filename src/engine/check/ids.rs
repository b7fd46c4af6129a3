//! From the ids that scans have seen, in one file or in all parts of a checkpoint, to findings.

use std::borrow::Borrow;

use dumpview_formats::values::{IdColumn, IdSet};
use dumpview_formats::{Finding, Findings, Layout, text};
use itertools::Itertools;

use crate::open::OpenFile;
use crate::repeats::{Repeat, Search};
use crate::scan::Runner;
use crate::shell::name_of;
use crate::work::WorkError;

const CHANGED: &str = "a file could not be opened again as it was";

/// The findings, each with the number of its file, or why the ids could not be searched.
pub(super) type Outcome = Result<Vec<(usize, Finding)>, String>;

/// Searches the ids that the rules of one file have asked for. Those that a part shares with its
/// siblings are left for them all to be searched at once.
pub(super) fn within(
    file: &OpenFile,
    is_part: bool,
    runner: &dyn Runner,
    findings: &mut Findings,
) -> Result<(), WorkError> {
    let is_due = |set: &mut IdSet| !(is_part && set.spans_parts);
    let due = findings.id_sets().extract_if(.., is_due).collect_vec();
    for set in due {
        match search(&[(0, set)], |_| Some(file), runner)? {
            Ok(found) => findings.extend(found.into_iter().map(|(_, finding)| finding)),
            // The report tells what has happened to the file.
            Err(_) if file.layout.source.disturbance().is_some() => {}
            Err(cause) => findings.leave_unchecked(unchecked(&cause)),
        }
    }
    Ok(())
}

pub(super) fn unchecked(cause: &str) -> String {
    format!("whether the ids are unique: {cause}")
}

/// Searches sets of ids together. Each comes with the number of its file, in rising order.
pub(super) fn search<F: Borrow<OpenFile>>(
    sets: &[(usize, IdSet)],
    open: impl Fn(usize) -> Option<F>,
    runner: &dyn Runner,
) -> Result<Outcome, WorkError> {
    let Some(searches) = plan(sets, &open) else { return Ok(Err(CHANGED.into())) };
    let mut repeats = Vec::new();
    for search in searches {
        match search.locate(runner.find_repeats(&search)?) {
            Ok(firsts) => repeats.extend(firsts),
            Err(cause) => return Ok(Err(cause)),
        }
    }
    repeats.sort_by_key(|repeat| (repeat.file, repeat.array, repeat.row));
    let findings = repeats.chunk_by(|a, b| a.file == b.file).map(|all| {
        let first = &all[0];
        let (_, set) = sets.iter().find(|(file, _)| *file == first.file)?;
        let count = all.iter().map(|repeat| repeat.count).sum();
        let mut finding = finding(set, count, first, &open(first.file)?.borrow().layout)?;
        if first.origin != first.file {
            let origin = name_of(open(first.origin)?.borrow().path());
            finding.message += &format!(", which {origin} has too");
        }
        Some((first.file, finding))
    });
    Ok(findings.collect::<Option<_>>().ok_or(CHANGED.into()))
}

/// A search for each group of columns whose ranges overlap, unless they fill their range.
fn plan<F: Borrow<OpenFile>>(
    sets: &[(usize, IdSet)],
    open: impl Fn(usize) -> Option<F>,
) -> Option<Vec<Search>> {
    let columns = sets.iter().flat_map(|(file, set)| set.columns.iter().map(|&seen| (*file, seen)));
    let mut groups: Vec<Vec<(usize, IdColumn)>> = Vec::new();
    let mut reached = None;
    for (file, seen) in columns.sorted_by_key(|(_, seen)| seen.least) {
        if reached < Some(seen.least) {
            groups.push(Vec::new());
        }
        reached = reached.max(Some(seen.most));
        groups.last_mut()?.push((file, seen));
    }
    let mut searches = Vec::new();
    let mut members = Vec::new();
    for group in groups {
        let all = group.iter().map(|&(_, seen)| seen).collect_vec();
        if !IdColumn::fill_their_range(&all) {
            members.extend(group.iter().map(|(file, seen)| (*file, seen.array, searches.len())));
            searches.push(Search::new(&all));
        }
    }
    members.sort_unstable();
    for of_file in members.chunk_by(|a, b| a.0 == b.0) {
        let file = open(of_file[0].0)?;
        let layout = &file.borrow().layout;
        for &(number, array, search) in of_file {
            layout.arrays.get(array).filter(|array| array.row_len() == 1)?;
            searches[search].add(number, layout, array);
            if sets.len() > 1 {
                searches[search].close_files();
            }
        }
    }
    Some(searches)
}

fn finding(set: &IdSet, count: u64, first: &Repeat, layout: &Layout) -> Option<Finding> {
    let array = layout.arrays.get(first.array)?;
    let index = dumpview_formats::unravel(first.row, &array.shape);
    let block = array.block(array.block_holding(&index)?);
    let element = block.region.position_of(&index);
    let slab = layout.reader().rows(first.array, first.row..first.row + 1);
    let id = layout.decode(first.array, slab.elements().next()?);
    let place = layout.describe_element(first.array, &block, element);
    let (owner, within) = match set.columns.len() {
        1 => (array.path.as_str(), ""),
        _ => ("the file", array.path.as_str()),
    };
    let repeats = text::counted(count, "repeated id");
    let message = format!("{owner} has {repeats}; the first is {id} at {within}{place}");
    let bytes = block.bytes_of(element, array.element.size());
    Some(Finding::new(set.code, bytes, message).hitting([&array.path]))
}
