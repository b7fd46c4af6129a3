//! Carrying out a format's plan for a damaged file, and judging the result before it is written.

mod draft;

use std::fs::File;
use std::io::{self, Write};
use std::sync::Arc;

use dumpview_formats::rescue::{self, Account, Evidence, Method, Refusal};
use dumpview_formats::{ByteRange, Code, Finding, Role, Source, batches};

use crate::scan::{Control, ScanError, Threads};
use crate::{CheckOptions, Checkpoint, Report, Verdict, codes};
use draft::Draft;

const COPIED_AT_ONCE: u64 = 4 << 20;

/// Why there is no result.
#[derive(Debug, thiserror::Error)]
pub enum RescueError {
    /// The format has no plan.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// The check or the copy stopped.
    #[error(transparent)]
    Scan(#[from] ScanError),
    /// The input cannot be relied on.
    #[error("it changed while it was being read, or a read failed; is its job still running?")]
    Unsteady,
    /// The output could not be written.
    #[error("cannot write it: {0}")]
    Write(#[from] io::Error),
}

/// What a result is good for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fitness {
    /// Nothing was lost, and it passes the deep check.
    Restart,
    /// Something was lost or may have been, or no code restarts from such a file.
    Analysis,
    /// Nothing is known to be lost, but it has warnings or could not all be checked.
    Unknown,
}

/// Other files of the run that the user has named.
#[derive(Clone, Copy, Default)]
pub struct Relatives<'a> {
    /// One to take lost metadata from.
    pub sibling: Option<&'a Checkpoint>,
    /// One to weigh zeros against.
    pub previous: Option<&'a Checkpoint>,
}

/// A rescue, worked out in full.
pub struct Plan {
    /// What becomes of the content.
    pub account: Account,
    /// The result's bytes. There are none if only the MPI core can make it.
    pub content: Option<Arc<Source>>,
    /// The result's deep check, once there are bytes to check.
    pub report: Option<Report>,
}

/// Whether the damage that a check has found already takes the MPI core.
pub fn needs_core(checkpoint: &Checkpoint, report: &Report) -> bool {
    let (layout, evidence) =
        (&checkpoint.layout, Evidence { findings: &report.findings, sibling: None });
    layout.meaning.rescue(layout, evidence).is_ok_and(|plan| matches!(plan.method, Method::Rebuild))
}

impl Plan {
    /// Plans the rescue of a file, given its deep check and the options of that.
    pub fn make(
        checkpoint: &Checkpoint,
        report: &Report,
        Relatives { sibling, previous }: Relatives,
        options: &CheckOptions,
        threads: &Threads,
    ) -> Result<Self, RescueError> {
        let (layout, source) = (&checkpoint.layout, &checkpoint.layout.source);
        steady(source)?;
        if let Some(other) = sibling.filter(|other| other.format.id() != checkpoint.format.id()) {
            let (its, ours) = (other.format.title(), checkpoint.format.title());
            return Err(Refusal::Sibling(format!("it is {its}, not {ours}")).into());
        }
        let evidence =
            Evidence { findings: &report.findings, sibling: sibling.map(|it| &it.layout) };
        let rescue::Rescue { mut account, method } = layout.meaning.rescue(layout, evidence)?;
        if report.is_lossy() {
            account.doubts.push("the file is itself what an earlier rescue saved".into());
        }
        let Method::Splice(splicer) = method else {
            account.doubts.extend(outside_evidence(report).map(doubt));
            return Ok(Plan { account, content: None, report: None });
        };

        let mut draft = Draft { account, original: source.clone(), splicer };
        let is_unchanged = draft.is_unchanged();
        let mut result = match is_unchanged {
            true => report.clone(),
            false => draft.settle(checkpoint.format, previous, options, threads)?,
        };
        steady(source)?;
        let was_lossless = draft.account.is_lossless();
        take_note(report, &result, &mut draft.account);
        if let (true, Some(fault)) = (is_unchanged && was_lossless, draft.account.doubts.first()) {
            let cause = format!(
                "rescue cannot mend this: {fault}; `dumpview extract` reads the file as it is"
            );
            return Err(Refusal::Hopeless(cause).into());
        }

        // The file that is written has the mark, and no seal.
        result.findings.retain(|finding| !finding.code.id.starts_with("seal."));
        if let Some(mark) = draft.account.mark().filter(|_| !result.is_lossy()) {
            result.add([rescue::marked(ByteRange::default(), &mark)], options);
        }
        Ok(Plan { content: Some(draft.content()), account: draft.account, report: Some(result) })
    }

    /// What the result is good for.
    pub fn fitness(&self) -> Fitness {
        match &self.report {
            _ if !self.account.is_lossless() => Fitness::Analysis,
            Some(report) if report.identity.role == Role::Output => Fitness::Analysis,
            Some(report) if report.verdict() == Verdict::Ok => Fitness::Restart,
            Some(report) if report.verdict() == Verdict::Damaged => Fitness::Analysis,
            _ => Fitness::Unknown,
        }
    }
}

/// Writes a plan's content.
pub fn write(content: &Source, mut output: &File, control: &Control) -> Result<(), RescueError> {
    control.expect(content.size());
    let mut buffer = vec![0; COPIED_AT_ONCE.min(content.size()) as usize];
    for batch in batches(0..content.size(), COPIED_AT_ONCE) {
        control.proceed()?;
        let piece = &mut buffer[..(batch.end - batch.start) as usize];
        content.read_into(batch.start, piece).map_err(|_| RescueError::Unsteady)?;
        output.write_all(piece)?;
        control.advance(piece.len() as u64);
    }
    Ok(())
}

/// An error if what was read from the file cannot be trusted.
pub fn steady(source: &Source) -> Result<(), RescueError> {
    source.disturbance().map_or(Ok(()), |_| Err(RescueError::Unsteady))
}

/// Adds what the checks of the input and the result show to the account.
fn take_note(input: &Report, result: &Report, account: &mut Account) {
    let broke_its_seal = has(input, &codes::SEAL_MISMATCH);
    if broke_its_seal && has(result, &codes::SEAL_VERIFIED) {
        account.restored.push("every byte, as the input's seal proves".into());
    }
    // A result with losses differs from the seal and the predecessor in any case.
    let compared = if account.lost.is_empty() { result } else { input };
    let outside =
        outside_evidence(compared).filter(|it| broke_its_seal || *it.code != codes::SEAL_MISMATCH);
    let inside =
        result.findings.iter().filter(|it| rescue::tells_of_loss(it) && !is_from_outside(it));
    account.doubts.extend(inside.chain(outside).map(doubt));
}

/// What its seal or its predecessor says that a file has lost.
fn outside_evidence(report: &Report) -> impl Iterator<Item = &Finding> {
    report
        .findings
        .iter()
        .filter(|finding| rescue::tells_of_loss(finding) && is_from_outside(finding))
}

fn is_from_outside(finding: &Finding) -> bool {
    ["seal.", "series."].iter().any(|prefix| finding.code.id.starts_with(prefix))
}

fn has(report: &Report, code: &Code) -> bool {
    report.findings.iter().any(|finding| finding.code == code)
}

fn doubt(finding: &Finding) -> String {
    format!("{} [{}]", finding.message, finding.code.id)
}
