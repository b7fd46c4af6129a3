//! Checking one file. The command line, the inspector and the MPI core all do so through [`check`].

mod ghost_cells;
mod ids;
mod iterations;
mod parts;
mod regridding;
mod report;
mod required;
mod sources;
mod stale;
mod succession;

use std::cell::LazyCell;

use dumpview_formats::{ArrayId, ByteRange, Code, Findings, Provenance};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::condition::Condition;
use crate::evidence::{Case, Evidence, Predecessor, Previous};
use crate::open::OpenFile;
use crate::scan::{Axes, Detail, Goal, Runner, Scan, Tests, Totals, Watcher};
use crate::seal::{Seal, Verifier};
use crate::stats::{ArrayStats, take_stats};
use crate::work::{Threads, WorkError, contain};
pub use ghost_cells::PartOutlines;
pub use iterations::Iteration;
pub(crate) use parts::join_parts;
pub(crate) use report::completed;
pub use report::{Mishap, Report, Verdict};
pub use required::Misfit;

/// How much of a file a check reads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Depth {
    /// The metadata, and a few small probes per block.
    #[default]
    Quick,
    /// Every value too.
    Deep,
}

impl Depth {
    /// `quick` or `deep`.
    pub fn name(self) -> &'static str {
        match self {
            Depth::Quick => "quick",
            Depth::Deep => "deep",
        }
    }
}

/// How to check.
#[derive(Clone, Debug, Default)]
pub struct CheckOptions {
    /// How much to read.
    pub depth: Depth,
    /// Codes whose warnings count as notes.
    pub ignore: Vec<&'static Code>,
    /// The folder that advice is to name as the run's, if that is not the file's own.
    pub run_folder: Option<std::path::PathBuf>,
    /// What the values have to meet. Their arrays are read at either depth.
    pub require: Vec<Condition>,
}

/// What a check is for.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose<'a> {
    /// The verdict alone.
    Verdict,
    /// The [`Measures`] too. Meanwhile the check answers [`Control::interim`](crate::work::Control::interim).
    Measures,
    /// The statistics too, along these axes, and all totals that the format knows.
    Trend(&'a Axes),
    /// A new seal too. Any seal that the file has is ignored.
    Seal,
    /// A verdict on the values of these arrays, and on nothing else in the file.
    Values(&'a [ArrayId]),
}

/// One file to check, and how.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// The file.
    pub file: &'a OpenFile,
    /// The file before it in its series, to compare it with.
    pub previous: Option<&'a OpenFile>,
    /// Gives that file where `previous` does not. It is only asked if there is evidence to weigh.
    pub previous_on_demand: Option<&'a dyn Fn() -> Option<&'a OpenFile>>,
    /// Whether it is one of several parts of a checkpoint, whose ids the caller searches together.
    pub is_part: bool,
    /// How to check.
    pub options: &'a CheckOptions,
    /// What for.
    pub purpose: Purpose<'a>,
}

impl<'a> Request<'a> {
    /// A request for the verdict on a file by itself.
    pub fn new(file: &'a OpenFile, options: &'a CheckOptions) -> Self {
        Request {
            file,
            previous: None,
            previous_on_demand: None,
            is_part: false,
            options,
            purpose: Purpose::Verdict,
        }
    }
}

/// What a deep check can keep beside its findings.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Measures {
    /// The statistics of each array of numbers, and of its blocks.
    pub stats: Vec<ArrayStats>,
    /// The longest runs of zeros of each array, harmless ones too.
    pub zero_runs: Vec<ByteRange>,
}

/// What a check found.
pub struct Checked {
    /// The findings and the verdict.
    pub report: Report,
    /// Empty but for [`Purpose::Measures`] and [`Purpose::Trend`].
    pub measures: Measures,
    /// For [`Purpose::Seal`], the new seal, which a failed read leaves incomplete.
    pub seal: Option<Seal>,
}

/// Whether the check of a file of some size is better given one thread, beside others.
pub(crate) fn is_small(
    options: &CheckOptions,
    runner: &dyn Runner,
    size: impl FnOnce() -> u64,
) -> bool {
    /// From this size on, one file keeps all threads busy.
    const LARGE: u64 = 32 << 20;
    options.depth == Depth::Quick || runner.yields_small_files() && size() < LARGE
}

/// Checks a file at the depth that the options give, against its seal and its predecessor, and with
/// the files that it leads to.
pub fn check(request: Request, runner: &dyn Runner) -> Result<Checked, WorkError> {
    let (tests, misfits) = required::fit(&request.options.require, &request.file.layout);
    let (mut findings, measures, seal) = findings_of(request, &tests, runner)?;
    let mut report = Report::new(request.file, request.options, &findings);
    report.misfits = misfits;
    report.id_sets = std::mem::take(findings.id_sets());
    if let Some(sources) = &request.file.sources {
        sources::add(&mut report, request, sources, runner)?;
    }
    Ok(Checked { report, measures, seal })
}

/// Checks what the file itself holds.
fn findings_of(
    request: Request,
    tests: &Tests,
    runner: &dyn Runner,
) -> Result<(Findings, Measures, Option<Seal>), WorkError> {
    let Request { file, previous, previous_on_demand, is_part, options, purpose } = request;
    let layout = &file.layout;
    let mut findings = match purpose {
        Purpose::Values(_) => Findings::default(),
        _ => layout.findings.clone(),
    };
    let verifier = match purpose {
        Purpose::Verdict | Purpose::Measures | Purpose::Trend(_) => Verifier::find(layout),
        Purpose::Seal | Purpose::Values(_) => None,
    };
    let predecessor = LazyCell::new(|| {
        Some(Predecessor::new(&previous.or_else(|| previous_on_demand?())?.layout, layout))
    });
    let mut measures = Measures::default();
    let mut digests = None;

    if options.depth == Depth::Deep
        && let Some(scan) = guarded(&mut findings, |findings| {
            plan_scan(request, verifier.as_ref(), tests, findings)
        })
    {
        let mut totals = runner.run(&scan, file)?;
        digests = Some(std::mem::take(&mut totals.digests));
        measures.stats = take_stats(&scan, &mut totals, layout);
        if purpose == Purpose::Measures {
            measures.zero_runs = totals.notes.zero_runs();
        }
        if !matches!(purpose, Purpose::Values(_)) {
            let unlike = |_: &mut _| ghost_cells::within(layout, &runner.threads());
            let found = guarded(&mut findings, unlike).transpose()?;
            findings.extend(found.into_iter().flatten());
        }
        guarded(&mut findings, |findings| {
            let previous = &predecessor;
            let case = Case { layout, blocks: scan.blocks(), previous, threads: &runner.threads() };
            let search = |findings: &mut _| ids::within(file, is_part, runner, findings);
            conclude(&scan, totals, &case, search, findings)
        })
        .transpose()?;
    } else if !tests.is_empty() {
        guarded(&mut findings, |it| required::scan_alone(file, tests, runner, it)).transpose()?;
    }
    guarded(&mut findings, |it| required::test_unstored(layout, tests, runner, it)).transpose()?;
    guarded(&mut findings, |findings| {
        findings.extend(verifier.and_then(|verifier| verifier.finding(digests.as_deref())));
        findings.extend(
            previous
                .and_then(|_| predecessor.open())
                .into_iter()
                .flat_map(|previous| succession::compare(file, previous, is_part)),
        );
    });
    guarded(&mut findings, |_| layout.iterations());
    let digests = digests.unwrap_or_default();
    let seal = (purpose == Purpose::Seal).then(|| Seal::new(file.format, layout, &digests));
    Ok((findings, measures, seal))
}

impl OpenFile {
    /// The report of a [`check`] at the quick depth, which opening the file has all but run.
    pub fn quick_report(&self, ignore: &[&'static Code]) -> Report {
        let options = CheckOptions { ignore: ignore.to_vec(), ..CheckOptions::default() };
        let checked = check(Request::new(self, &options), &Threads::new(Some(1)));
        checked.expect("only a scan can fail").report
    }
}

/// Runs a step of the check, unless a bug has ended it. A panic in the step ends it too.
fn guarded<T>(findings: &mut Findings, step: impl FnOnce(&mut Findings) -> T) -> Option<T> {
    if findings.has_met_a_bug() {
        return None;
    }
    contain(|| step(findings)).inspect_err(|panic| findings.give_up(panic)).ok()
}

/// Runs the first phase of the format's rules, and plans the second.
fn plan_scan(
    request: Request,
    verifier: Option<&Verifier>,
    tests: &Tests,
    findings: &mut Findings,
) -> Scan {
    let layout = &request.file.layout;
    let size = layout.source.size();
    let mut goal = Goal {
        arrays: layout.arrays.iter().positions(|it| it.provenance != Provenance::Stray).collect(),
        check: true,
        digest_span: verifier.and_then(Verifier::span),
        tests: tests.clone(),
        ..Goal::default()
    };
    let mut of_other_arrays = Findings::default();
    let mut findings = findings;
    match request.purpose {
        Purpose::Verdict => {}
        Purpose::Measures => goal.stats = Some(Detail::Blocks),
        Purpose::Trend(axes) => (goal.stats, goal.axes) = (Some(Detail::Arrays), axes.clone()),
        Purpose::Seal => goal.digest_span = Some(Seal::span_for(size)),
        Purpose::Values(arrays) => {
            goal.arrays = arrays.to_vec();
            findings = &mut of_other_arrays;
        }
    }
    let rules = match request.purpose {
        Purpose::Trend(_) => layout.parsed.prepare_rules_and_totals(layout, findings),
        _ => layout.parsed.prepare_rules(layout, findings),
    };
    let mut scan = Scan::new(layout.arrays.clone(), layout.source.extents(), goal, rules);
    if request.purpose == Purpose::Measures {
        let seal = verifier.and_then(Verifier::undecided).cloned();
        scan.watcher = Some(watcher(findings.clone(), seal));
    }
    scan
}

/// Adds all that the totals of a scan show to the findings. The evidence comes last, as it may show
/// the cause of the rest.
fn conclude(
    scan: &Scan,
    mut totals: Totals,
    case: &Case,
    search_ids: impl FnOnce(&mut Findings) -> Result<(), WorkError>,
    findings: &mut Findings,
) -> Result<(), WorkError> {
    let notes = std::mem::take(&mut totals.notes);
    scan.conclude(totals, case.layout, findings);
    search_ids(findings)?;
    notes.report(case, findings);
    case.threads.control.proceed()
}

/// Concludes a scan that is still running, and leaves out what the quick check has told.
fn watcher(before_scan: Findings, seal: Option<Seal>) -> Watcher {
    Box::new(move |scan, totals, layout| {
        let mismatch = seal.as_ref().and_then(|seal| {
            seal.mismatch(layout, seal.changed_spans(&totals.digests, &seal.extents))
        });
        let mut findings = before_scan.clone();
        let threads = &Threads::new(Some(1));
        let case =
            Case { layout, blocks: scan.blocks(), previous: &LazyCell::new(|| None), threads };
        let _ = conclude(scan, totals, &case, |_| Ok(()), &mut findings);
        findings.extend(mismatch);
        findings.list()[layout.findings.list().len()..].to_vec()
    })
}
