//! What `ls`, `stats` and `extract` share when they give what they can of a damaged file.

use dumpview_engine::series::note_if_part;
use dumpview_engine::{Depth, Mishap, OpenFile, SelectError, Verdict, is_pattern, select_arrays};
use dumpview_formats::{ArrayId, Finding, Severity, codes};

use crate::output::report;
use crate::{Context, Failure, Status};

/// The arrays named, or all of them, [unless one may be lost](unless_lost).
pub fn select(
    file: &OpenFile,
    names: &[String],
    context: &Context,
) -> Result<Option<Vec<ArrayId>>, Failure> {
    unless_lost(file, select_arrays(&file.layout.arrays, names), context)
}

/// What was selected. An array that a damaged file lacks may well be among its losses: that is a
/// `None`, and incomplete, rather than bad usage.
pub fn unless_lost<T>(
    file: &OpenFile,
    selected: Result<T, SelectError>,
    context: &Context,
) -> Result<Option<T>, Failure> {
    match selected {
        Ok(selected) => Ok(Some(selected)),
        Err(error @ SelectError::Unknown { .. }) if file.may_have_lost_arrays() => {
            tell_of_damage(file, context);
            context.complain(&Failure::at(file.path(), error));
            Ok(None)
        }
        Err(error) => Err(Failure::at(file.path(), error)),
    }
}

/// Says on standard error what is wrong with the file, if anything. The status is that of an
/// answer read from it: inconclusive if it changed meanwhile.
pub fn tell_of_damage(file: &OpenFile, context: &Context) -> Status {
    let mut report = file.quick_report(&context.common.ignore);
    note_if_part(&mut report, &context.checking(Depth::Quick));
    if report.findings.iter().any(|finding| *finding.code == codes::PART_ALONE) {
        context.out.tell(&format!(
            "{} is one part of a checkpoint; the others were not read",
            report.path.display()
        ));
    }
    if report.verdict() >= Verdict::Inconclusive {
        context.out.aside(report::lines(&report, Severity::Error));
    }
    let is_of_search =
        |finding: &&Finding| [&codes::FOUND, &codes::UNSEARCHED].contains(&finding.code);
    for finding in report.findings.iter().filter(is_of_search) {
        let more =
            if *finding.code == codes::FOUND { "" } else { "; `--search all` reads that too" };
        context.out.tell(&format!("{}{more}", finding.message));
    }
    if report.mishap == Some(Mishap::Changed) { Status::Inconclusive } else { Status::Good }
}

/// Tells of any damage, and gives the status of an answer about the arrays of these names, or
/// about all without a name. It is incomplete if it `lacks_values`, or if it is about all or about
/// a pattern and some may be lost.
pub fn conclude(
    file: &OpenFile,
    names: &[String],
    lacks_values: bool,
    context: &Context,
) -> Status {
    let status = tell_of_damage(file, context);
    let is_open_ended = names.is_empty() || names.iter().any(|name| is_pattern(name));
    if lacks_values || is_open_ended && file.may_have_lost_arrays() { Status::Bad } else { status }
}
