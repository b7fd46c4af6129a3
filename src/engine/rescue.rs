//! Carrying out a format's plan for a damaged file, and judging the result before it is written.

use std::fs::File;
use std::io::{self, Write};
use std::sync::Arc;

use dumpview_formats::rescue::{self, Account, Evidence, Method, Refusal};
use dumpview_formats::{ByteRange, Code, Finding, Findings, Role, Source, text};

use crate::scan::{Control, ScanError, Threads};
use crate::{CheckOptions, Checkpoint, Report, Verdict, check, codes};

const COPIED_AT_ONCE: u64 = 4 << 20;
/// How often a result is checked and cut down further. Each time takes a pass over it.
const ROUNDS: usize = 4;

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
    #[error("it changed or could not be read meanwhile; is its job still running?")]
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
        sibling: Option<&Checkpoint>,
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
        let Method::Splice(mut splicer) = method else {
            let changes = report.findings.iter().filter(|it| *it.code == codes::SEAL_MISMATCH);
            account.doubts.extend(changes.map(doubt));
            return Ok(Plan { account, content: None, report: None });
        };

        let (mut original, mut result) = (source.clone(), report.clone());
        // Under the input's path, so that its seal can bear witness.
        let content_of = |original: &Arc<Source>, splice| {
            Arc::new(Source::spliced(source.path(), original, splice))
        };
        let is_unchanged = splicer(None).is_all_of(source.range());
        for round in (0..ROUNDS).filter(|_| !is_unchanged) {
            let content = content_of(&original, splicer(mark_for(&account).as_deref()));
            let draft =
                Checkpoint { format: checkpoint.format, layout: checkpoint.format.parse(&content) };
            result = check(&draft, options, threads)?;
            if round + 1 == ROUNDS || !result.findings.iter().any(rescue::tells_of_loss) {
                break;
            }
            // With its metadata mended, a file can show damage to its values.
            let evidence = Evidence { findings: &result.findings, sibling: None };
            let again = draft.layout.meaning.rescue(&draft.layout, evidence)?;
            let (Method::Splice(next), false) = (again.method, again.account.lost.is_empty())
            else {
                break;
            };
            account.amend(again.account);
            (original, splicer) = (content, next);
        }
        steady(source)?;
        let broke_its_seal = has(report, &codes::SEAL_MISMATCH);
        if broke_its_seal && has(&result, &codes::SEAL_VERIFIED) {
            account.restored.push("every byte, as the input's seal proves".into());
        }
        let casts_doubt = |finding: &&Finding| match *finding.code == codes::SEAL_MISMATCH {
            true => broke_its_seal && account.lost.is_empty(),
            false => rescue::tells_of_loss(finding),
        };
        let doubts: Vec<_> = result.findings.iter().filter(casts_doubt).map(doubt).collect();
        if let (true, Some(fault)) = (is_unchanged && account.is_lossless(), doubts.first()) {
            return Err(Refusal::Hopeless(format!(
                "rescue cannot mend this: {fault}; `dumpview extract` reads the file as it is"
            ))
            .into());
        }
        account.doubts.extend(doubts);

        result.findings.retain(|finding| !finding.code.id.starts_with("seal."));
        let mark = mark_for(&account);
        if let Some(mark) = mark.as_deref().filter(|_| !result.is_lossy()) {
            let mut marked = Findings::default();
            marked.push(rescue::marked(ByteRange::default(), mark));
            result = result.with(&marked, options);
        }
        Ok(Plan {
            account,
            content: Some(content_of(&original, splicer(mark.as_deref()))),
            report: Some(result),
        })
    }

    /// The text of the result's mark, if it gets one.
    pub fn mark(&self) -> Option<String> {
        mark_for(&self.account)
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
    for start in (0..content.size()).step_by(COPIED_AT_ONCE as usize) {
        control.proceed()?;
        let piece = &mut buffer[..COPIED_AT_ONCE.min(content.size() - start) as usize];
        content.read_into(start, piece).map_err(|_| RescueError::Unsteady)?;
        output.write_all(piece)?;
        control.advance(piece.len() as u64);
    }
    Ok(())
}

/// An error if what was read from the file cannot be trusted.
pub fn steady(source: &Source) -> Result<(), RescueError> {
    source.disturbance().map_or(Ok(()), |_| Err(RescueError::Unsteady))
}

fn has(report: &Report, code: &Code) -> bool {
    report.findings.iter().any(|finding| finding.code == code)
}

fn doubt(finding: &Finding) -> String {
    format!("{} [{}]", finding.message, finding.code.id)
}

/// The first loss or doubt, and how many more there are.
fn mark_for(account: &Account) -> Option<String> {
    const LONGEST: usize = 300;
    let losses = account.lost.iter().map(|loss| format!("lost {}", loss.what));
    let mut entries = losses.chain(account.doubts.iter().cloned());
    let first: String = text::printable(&entries.next()?).chars().take(LONGEST).collect();
    Some(match entries.count() {
        0 => first,
        more => format!("{first}; and {} more", text::count(more)),
    })
}
