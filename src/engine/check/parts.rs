//! What the deep checks of the parts of a checkpoint add up to: unique ids, and totals.

use dumpview_formats::Total;
use itertools::Itertools;

use super::{CheckOptions, Report, ids};
use crate::evidence::without_numbers;
use crate::open::OpenFile;
use crate::scan::Runner;
use crate::shell::name_of;
use crate::work::{WorkError, contain};

/// Finishes the reports of files that were checked as parts. Each comes with the number by which
/// `open` opens its file again, in rising order. Few files are open at a time.
pub(crate) fn join_parts(
    reports: Vec<(usize, &mut Report)>,
    open: impl Fn(usize) -> Option<OpenFile>,
    options: &CheckOptions,
    runner: &dyn Runner,
) -> Result<(), WorkError> {
    // A part of another moment, or of another kind of output, has the same particles again.
    let siblings = reports.into_iter().into_group_map_by(|(_, report)| {
        let time = report.identity.time.map(f64::to_bits);
        (without_numbers(&name_of(&report.path)), time, report.identity.part.map(|part| part.count))
    });
    for ((.., declared), mut parts) in siblings.into_iter().sorted_by(|a, b| a.0.cmp(&b.0)) {
        let found = Some(parts.len() as u64);
        let together = if found <= declared { parts.len() } else { 1 };
        for parts in parts.chunks_mut(together) {
            search_ids(parts, &open, options, runner)?;
        }
        if found == declared && parts.len() > 1 {
            let sums = sums(&parts);
            parts.iter_mut().for_each(|(_, part)| part.checkpoint_totals.clone_from(&sums));
        }
    }
    Ok(())
}

fn search_ids(
    parts: &mut [(usize, &mut Report)],
    open: impl Fn(usize) -> Option<OpenFile>,
    options: &CheckOptions,
    runner: &dyn Runner,
) -> Result<(), WorkError> {
    let steady = parts.iter_mut().filter(|(_, part)| part.mishap.is_none());
    let sets = steady.flat_map(|(file, part)| part.id_sets.drain(..).map(|set| (*file, set)));
    let sets = sets.collect_vec();
    let outcome = contain(|| ids::search(&sets, open, runner))
        .unwrap_or_else(|panic| Ok(Err(format!("please report this bug: {panic}"))))?;
    for (number, part) in parts {
        match &outcome {
            Ok(found) => {
                let own = found.iter().filter(|(file, _)| file == number);
                part.add(own.map(|(_, finding)| finding.clone()), options);
            }
            Err(cause) => part.leave_unchecked(ids::unchecked(cause)),
        }
    }
    Ok(())
}

/// The sum of each total that all parts have.
fn sums(parts: &[(usize, &mut Report)]) -> Vec<Total> {
    let sum = |Total { name, .. }: &Total| {
        let share = |part: &Report| Some(part.totals.iter().find(|own| own.name == *name)?.value);
        let value: f64 = parts.iter().map(|(_, part)| share(part)).sum::<Option<_>>()?;
        value.is_finite().then(|| Total { name: name.clone(), value })
    };
    parts[0].1.totals.iter().filter_map(sum).collect()
}
