//! Fitting the user's conditions to the arrays of a file, and testing the values that no scan sees.

use dumpview_formats::values::{NoRules, Scalar, Scratch, Values};
use dumpview_formats::{ArrayId, Finding, Findings, IndexBox, Layout, codes, text, with_values};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::condition::{Condition, Test};
use crate::evidence::without_numbers;
use crate::scan::{Goal, Runner, Scan, Tests};
use crate::select::{SelectError, fits};
use crate::work::WorkError;
use crate::{OpenFile, select_arrays};

/// Why a condition could not be applied to a file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Misfit {
    /// The position of the condition among those given.
    pub condition: usize,
    /// Whether the file merely lacks the array, which another part of its checkpoint may have.
    pub is_absent: bool,
    /// The condition, and what is wrong.
    pub message: String,
}

pub(super) fn fit(conditions: &[Condition], layout: &Layout) -> (Tests, Vec<Misfit>) {
    let (mut tests, mut misfits) = (Tests::new(), Vec::new());
    for (position, condition) in conditions.iter().enumerate() {
        let mut misfit = |is_absent, cause: String| {
            let message = format!("the condition {condition}: {cause}");
            misfits.push(Misfit { condition: position, is_absent, message });
        };
        let ids = match select_arrays(&layout.arrays, std::slice::from_ref(&condition.array)) {
            Ok(ids) => ids,
            // One quantity may have an array for each iteration, box or type of particle.
            Err(SelectError::Ambiguous { candidates, .. })
                if candidates.iter().map(|path| without_numbers(path)).all_equal() =>
            {
                layout.arrays.iter().positions(|it| fits(&condition.array, &it.path)).collect()
            }
            Err(error) => {
                misfit(matches!(error, SelectError::Unknown { .. }), error.to_string());
                continue;
            }
        };
        // A pattern may fit other arrays too, as long as it fits one that can be tested.
        let (fitting, unfit): (Vec<_>, Vec<String>) =
            ids.into_iter().map(|id| Ok((id, condition.test_of(layout, id)?))).partition_result();
        if let Some(cause) = unfit.into_iter().next().filter(|_| fitting.is_empty()) {
            misfit(false, cause);
        }
        fitting.into_iter().for_each(|(id, test)| tests.entry(id).or_default().push(test));
    }
    (tests, misfits)
}

/// Reads the arrays that have tests, for a check that reads no others.
pub(super) fn scan_alone(
    file: &OpenFile,
    tests: &Tests,
    runner: &dyn Runner,
    findings: &mut Findings,
) -> Result<(), WorkError> {
    let layout = &file.layout;
    let goal =
        Goal { arrays: tests.keys().copied().collect(), tests: tests.clone(), ..Goal::default() };
    let scan = Scan::new(layout.arrays.clone(), layout.source.extents(), goal, Box::new(NoRules));
    scan.conclude(runner.run(&scan, file)?, layout, findings);
    Ok(())
}

/// Tests the values that were never written, and those that lie in other arrays or files.
pub(super) fn test_unstored(
    layout: &Layout,
    tests: &Tests,
    runner: &dyn Runner,
    findings: &mut Findings,
) -> Result<(), WorkError> {
    for (&id, tests) in tests {
        let array = &layout.arrays[id];
        for test in tests {
            let (path, typed) = (&array.path, &test.typed);
            let breach = match array.mapped() {
                Some(_) => in_mapped(layout, id, test, runner, findings)?,
                None => in_unwritten(layout, id, test),
            };
            findings.extend(breach.map(|words| {
                let message = format!("{path} is against the condition {typed} {words}");
                Finding::nowhere(&codes::REQUIRED, message).hitting([path])
            }));
        }
    }
    Ok(())
}

fn in_unwritten(layout: &Layout, id: ArrayId, test: &Test) -> Option<String> {
    let array = &layout.arrays[id];
    let index = array.first_unwritten(test.component)?;
    let (fill, mut scratch) = (array.filled(1), Scratch::default());
    let fill = Values::of(array.element.number()?, &fill, &mut scratch);
    with_values!(fill, slice => !test.holds(slice[0].get())).then(|| {
        let (fill, index) = (fill.value(0), index.iter().format(", "));
        format!(
            "where it was never written, and reads as {fill}; the first such value is [{index}]"
        )
    })
}

fn in_mapped(
    layout: &Layout,
    id: ArrayId,
    test: &Test,
    runner: &dyn Runner,
    findings: &mut Findings,
) -> Result<Option<String>, WorkError> {
    let (array, control) = (&layout.arrays[id], runner.threads().control);
    let mut wanted = IndexBox::whole(&array.shape);
    if let Some((axis, component)) = test.component {
        wanted.set(axis, component..component + 1);
    }
    let (mut count, mut first, mut is_whole) = (0u64, None, true);
    let mut scratch = Scratch::default();
    for (start, slab) in layout.reader().batches(id, wanted.clone()) {
        control.proceed()?;
        is_whole &= slab.missing.is_empty();
        with_values!(slab.values(&mut scratch), slice => {
            for at in slab.present().flatten().filter(|&at| !test.holds(slice[at].get())) {
                count += 1;
                first.get_or_insert((start + at as u64, slice[at].get().to_f64()));
            }
        });
        if slab.is_all_missing() && array.obstacle().is_some() {
            break;
        }
    }
    if !is_whole {
        let (path, typed) = (&array.path, &test.typed);
        findings.leave_unchecked(format!("{path}: the condition {typed}, where it cannot be read"));
    }
    Ok(first.map(|(position, value)| {
        let (values, index) = (text::counted(count, "value"), wanted.index_at(position));
        format!(
            "in {values}; the first is {} at [{}]",
            text::float(value),
            index.iter().format(", ")
        )
    }))
}
