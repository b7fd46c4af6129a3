//! Checking one file.

use dumpview_formats::{ByteRange, Code, Findings};
use serde::{Deserialize, Serialize};

use crate::scan::{Detail, Goal, Outset, Runner, Scan, ScanError, Threads};
use crate::seal::{Digest, Seal, Verifier};
use crate::series::{self, Predecessor};
use crate::stats::{ArrayStats, take_stats};
use crate::{Checkpoint, Report, zeros};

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
}

/// Checks a file at the depth that the options give, against its seal if it has one.
pub fn check(
    checkpoint: &Checkpoint,
    options: &CheckOptions,
    runner: &dyn Runner,
) -> Result<Report, ScanError> {
    check_after(checkpoint, None, options, runner)
}

/// The same, and against the checkpoint before it.
pub fn check_after(
    checkpoint: &Checkpoint,
    previous: Option<&Checkpoint>,
    options: &CheckOptions,
    runner: &dyn Runner,
) -> Result<Report, ScanError> {
    check_keeping(checkpoint, previous, options, runner, None)
}

/// What a deep check can keep beside its findings.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Measures {
    /// The statistics of each array of numbers, and of its blocks.
    pub stats: Vec<ArrayStats>,
    /// The longest runs of zeros of each array, harmless ones too.
    pub zero_runs: Vec<ByteRange>,
}

/// Like [`check_after`], keeping what the same pass can measure. While it runs, it answers
/// [`Control::interim`](crate::scan::Control::interim).
pub fn measure(
    checkpoint: &Checkpoint,
    previous: Option<&Checkpoint>,
    options: &CheckOptions,
    runner: &dyn Runner,
) -> Result<(Report, Measures), ScanError> {
    let mut measures = Measures::default();
    Ok((check_keeping(checkpoint, previous, options, runner, Some(&mut measures))?, measures))
}

fn check_keeping(
    checkpoint: &Checkpoint,
    previous: Option<&Checkpoint>,
    options: &CheckOptions,
    runner: &dyn Runner,
    measures: Option<&mut Measures>,
) -> Result<Report, ScanError> {
    let layout = &checkpoint.layout;
    let (mut findings, seal) = (layout.findings.clone(), Verifier::find(layout));
    let previous = previous.map(|previous| Predecessor::new(&previous.layout, layout));
    let span = seal.as_ref().and_then(Verifier::span);
    let watched = measures.map(|measures| (measures, seal.as_ref().and_then(Verifier::undecided)));
    let digests = (options.depth == Depth::Deep)
        .then(|| scan_deeply(checkpoint, previous.as_ref(), span, runner, &mut findings, watched))
        .transpose()?;
    findings.extend(seal.and_then(|seal| seal.finding(digests.as_deref())));
    findings.extend(previous.iter().flat_map(|previous| series::compare(checkpoint, previous)));
    Ok(Report::new(checkpoint, options, &findings))
}

/// The result of the quick check, which opening the file has all but run.
pub fn quick_check(checkpoint: &Checkpoint, ignore: &[&'static Code]) -> Report {
    let options = CheckOptions { depth: Depth::Quick, ignore: ignore.to_vec() };
    check(checkpoint, &options, &Threads::new(Some(1))).expect("only a scan can fail")
}

/// Adds all that the values show to the findings. Returns the digests, if given their span.
/// A `watched` scan keeps its measures, and tells early of a mismatch with this seal.
pub(crate) fn scan_deeply(
    checkpoint: &Checkpoint,
    previous: Option<&Predecessor>,
    digest_span: Option<u64>,
    runner: &dyn Runner,
    findings: &mut Findings,
    watched: Option<(&mut Measures, Option<&Seal>)>,
) -> Result<Vec<Digest>, ScanError> {
    let layout = &checkpoint.layout;
    let rules = layout.meaning.prepare_rules(layout, findings);
    let goal = Goal {
        arrays: (0..layout.arrays.len()).collect(),
        check: true,
        digest_span,
        stats: watched.is_some().then_some(Detail::Blocks),
    };
    let mut scan = Scan::new(layout.arrays.clone(), layout.source.size(), goal, rules);
    scan.outset = watched
        .as_ref()
        .map(|(_, seal)| Outset { findings: findings.clone(), seal: seal.cloned() });
    let mut totals = runner.run(&scan, checkpoint)?;
    let (zeros, digests) = (
        std::mem::take(&mut totals.zeros).finish(scan.blocks()),
        std::mem::take(&mut totals.digests),
    );
    if let Some((measures, _)) = watched {
        *measures = Measures {
            stats: take_stats(&scan, &mut totals, layout),
            zero_runs: zeros.longest().collect(),
        };
    }
    scan.conclude(totals, layout, findings);
    zeros::report(&zeros, scan.blocks(), layout, previous, findings);
    Ok(digests)
}
