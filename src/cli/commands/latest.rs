//! `dumpview latest`.

use std::borrow::Cow;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use dumpview_engine::series::{
    Acceptance, Choice, FileOutcome, Listing, PassedOver, Series, SetAside,
};
use dumpview_engine::series::{SeriesChecker, choose, restart_series, set_aside};
use dumpview_engine::{Depth, Request, Verdict, check};
use dumpview_formats::{Role, Severity, text};
use itertools::Itertools;
use serde::Serialize;

use crate::handover::ScanFlags;
use crate::output::report::{self, ReportJson};
use crate::output::{Line, style};
use crate::{Context, Failure, Outcome, Status};

/// Print the path of the newest checkpoint that is ok under a deep check
///
/// For a job script: restart=$(dumpview latest run/) || exit 1
#[derive(clap::Args)]
pub struct Args {
    /// A run's folder, or some of its checkpoints
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Check only the metadata
    #[arg(long)]
    pub quick: bool,
    /// Accept a checkpoint that has warnings
    #[arg(long)]
    pub allow_suspect: bool,
    /// Move the files passed over, with their companions and seals, into a new subfolder
    #[arg(long)]
    pub set_aside: bool,
    /// How MPI ranks divide and read the files.
    #[command(flatten)]
    pub scan: ScanFlags,
}

#[derive(Serialize)]
struct LatestJson<'a> {
    path: Option<Cow<'a, str>>,
    series: &'a str,
    chosen: Vec<ReportJson<'a>>,
    passed_over: Vec<ReportJson<'a>>,
    set_aside: Vec<MoveJson<'a>>,
    needs_set_aside: bool,
}

#[derive(Serialize)]
struct MoveJson<'a> {
    from: Cow<'a, str>,
    to: Cow<'a, str>,
}

/// Runs the command.
pub fn run(args: &Args, context: &Context) -> Outcome {
    if !args.quick
        && let Some(outcome) = context.hand_over_scan_of("checking", &args.paths)
    {
        return outcome;
    }
    let listing = Listing::of_run(&args.paths, context.common.format, &context.threads)
        .map_err(|(path, error)| Failure::at(&path, error))?;
    let paths = text::some_of(args.paths.iter().map(|path| path.display()), 3);
    let (series, lone) =
        restart_series(&listing).map_err(|error| Failure::Refused(format!("{paths}: {error}")))?;
    if !lone.is_empty() {
        let names = text::some_of(lone.iter().map(|series| &series.pattern), 5);
        context
            .out
            .tell(&format!("looking at {}; left out, having no number: {names}", series.pattern));
    }
    let depth = if args.quick { Depth::Quick } else { Depth::Deep };
    let acceptance = if args.allow_suspect { Acceptance::Suspect } else { Acceptance::Ok };
    let tell = |passed: &PassedOver| {
        context
            .out
            .aside(passed.parts.iter().flat_map(|part| reasons(series, part, passed, acceptance)))
    };
    let mut checker = SeriesChecker::default();
    let check_snapshot = |position, depth| {
        let check_part = |request: Request| Ok(check(request, context.runner())?.report);
        checker.check(series, position, &context.checking(depth), check_part)
    };
    let choice = context
        .with_progress("checking", || choose(series, depth, acceptance, check_snapshot, tell))?;
    mention_warnings(series, &choice, acceptance, context);

    let moves = if args.set_aside { set_aside(series, &choice) } else { SetAside::default() };
    for (from, to) in &moves.moved {
        context.out.tell(&format!("moved {} to {}", from.display(), to.display()));
    }
    for (path, reason) in &moves.left {
        context.out.tell(&format!("did not move {}: {reason}", path.display()));
    }
    let is_blocked = choice.is_blocked && (!args.set_aside || !moves.left.is_empty());
    if is_blocked {
        let remedy = if args.set_aside {
            "so it would not take the good one"
        } else {
            "so --set-aside is needed to move the later files out of its way"
        };
        context.out.tell(&format!(
            "{} restarts from the highest number in the folder, whatever it is told, {remedy}",
            series.format.title()
        ));
    }

    let (path, status) = match &choice.chosen {
        None => {
            context.out.tell(&format!(
                "{paths}: none of {} passes",
                text::counted(series.checkpoints.len(), "checkpoint")
            ));
            (None, Status::Bad)
        }
        Some(_) if is_blocked && args.set_aside => (None, Status::Inconclusive),
        Some((position, _)) => {
            (Some(series.checkpoints[*position].first().path.as_path()), Status::Good)
        }
    };
    if context.common.json {
        context.out.json(&json(path, series, &choice, &moves, is_blocked));
    } else if let Some(path) = path {
        print_path(path, context);
    }
    Ok(status)
}

fn reasons(
    series: &Series,
    part: &FileOutcome,
    passed: &PassedOver,
    acceptance: Acceptance,
) -> Vec<Line> {
    let opening = if passed.is_in_the_way { "passed over " } else { "too damaged to date, " };
    let headline =
        |path: &Path| Line::from(opening).styled(style::STRONG, path.to_string_lossy()).plain(": ");
    match part {
        Err(unopened) => vec![headline(&unopened.path).plain(&unopened.error)],
        Ok(report) if report.identity.role == Role::Output => {
            vec![headline(&report.path).plain("it is output for analysis, not a restart file")]
        }
        Ok(report) if report.is_lossy() => {
            vec![headline(&report.path).plain("`rescue` made it with losses, for analysis only")]
        }
        Ok(report) if acceptance.passes(series, std::slice::from_ref(part)) => {
            vec![headline(&report.path).plain("it has a higher number but an earlier time")]
        }
        Ok(report) => {
            let alarms = report.findings.iter().filter(|finding| finding.severity > Severity::Note);
            let unchecked = report
                .unchecked
                .iter()
                .take(3)
                .map(|what| Line::from(format!("  unchecked: {what}")));
            let headline = headline(&report.path).then(report::verdict(report.verdict()));
            [headline]
                .into_iter()
                .chain(alarms.map(report::finding_headline))
                .chain(unchecked)
                .collect()
        }
    }
}

fn mention_warnings(series: &Series, choice: &Choice, acceptance: Acceptance, context: &Context) {
    let chosen = choice.chosen.iter().flat_map(|(_, parts)| parts).flatten();
    for report in chosen.filter(|report| report.verdict() == Verdict::Suspect) {
        context.out.aside(report::lines(report, Severity::Warning));
    }
    let merely_suspect = choice.passed_over.iter().filter(|passed| {
        !acceptance.passes(series, &passed.parts)
            && Acceptance::Suspect.passes(series, &passed.parts)
    });
    let findings = merely_suspect
        .flat_map(|passed| &passed.parts)
        .flatten()
        .flat_map(|report| &report.findings);
    let codes = findings
        .filter(|finding| finding.severity == Severity::Warning)
        .map(|finding| finding.code.id)
        .unique()
        .join(",");
    if !codes.is_empty() {
        context.out.tell(&format!("only warnings stood in the way of a newer checkpoint; if they are harmless, pass `--ignore {codes}` or `--allow-suspect`"));
    }
}

/// A script gets the path's own bytes; a terminal gets nothing that it would act on.
fn print_path(path: &Path, context: &Context) {
    if context.out.screen().is_terminal {
        context.out.line(&*path.to_string_lossy());
    } else {
        context.out.raw(|out| out.write_all(&[path.as_os_str().as_bytes(), b"\n"].concat()));
    }
}

fn json<'a>(
    path: Option<&'a Path>,
    series: &'a Series,
    choice: &'a Choice,
    moves: &'a SetAside,
    is_blocked: bool,
) -> LatestJson<'a> {
    LatestJson {
        path: path.map(Path::to_string_lossy),
        series: &series.pattern,
        chosen: choice
            .chosen
            .iter()
            .flat_map(|(_, parts)| parts)
            .flatten()
            .map(Into::into)
            .collect(),
        passed_over: choice
            .passed_over
            .iter()
            .flat_map(|passed| &passed.parts)
            .flatten()
            .map(Into::into)
            .collect(),
        set_aside: moves
            .moved
            .iter()
            .map(|(from, to)| MoveJson { from: from.to_string_lossy(), to: to.to_string_lossy() })
            .collect(),
        needs_set_aside: is_blocked,
    }
}
