//! Carrying out a format's plan for a damaged file, and judging the result before it is written.

mod copy;
mod draft;
mod members;
mod set;
mod words;

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use dumpview_formats::hdf5::rescue::Blueprint;
use dumpview_formats::rescue::{self, Account, Evidence, Refusal, Rescue};
use dumpview_formats::{
    Basis, ByteRange, Code, Finding, RangeSet, Role, Source, SourceFile, batches, codes,
};

use crate::scan::Runner;
use crate::seal::Seal;
use crate::work::{Control, Threads, WorkError};
use crate::{CheckOptions, OpenFile, Report, Request, Verdict, check};
pub use copy::Mending;
use draft::Draft;
pub use members::Members;
pub use set::{Fate, RescuedFile, RescuedSet, SetRescuer};
pub use words::{Outlook, sections};

const PROVEN: &str = "every byte, as the input's seal proves";
const COPIED_AT_ONCE: u64 = 4 << 20;

/// Why there is no result.
#[derive(Debug, thiserror::Error)]
pub enum RescueError {
    /// The format has no plan.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// The check or the copy stopped.
    #[error(transparent)]
    Scan(#[from] WorkError),
    /// The input cannot be relied on.
    #[error("it changed while it was being read, or a read failed; is its job still running?")]
    Unsteady,
    /// A file that belongs to the checkpoint cannot be opened.
    #[error("cannot read {}: {}", .0.display(), .1)]
    Read(PathBuf, String),
    /// The output could not be written.
    #[error("cannot write it: {0}")]
    Write(#[from] io::Error),
    /// libhdf5 could not write something, for the reason given.
    #[error("cannot write {0}: {1}")]
    Rebuild(String, String),
    /// The result has to be rebuilt, and this process cannot.
    #[error("it takes the MPI core")]
    NeedsCore,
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

/// Builds the fresh file of a blueprint at a path, with a mark of this text if there is one.
pub type Rebuild<'a> = &'a dyn Fn(&Blueprint, Option<&str>, &Path) -> Result<(), RescueError>;

/// A file to rescue, and the means.
pub struct Rescuer<'a> {
    /// The damaged file.
    pub file: &'a OpenFile,
    /// A file to take lost metadata from.
    pub sibling: Option<&'a OpenFile>,
    /// A file to weigh zeros against.
    pub previous: Option<&'a OpenFile>,
    /// How to check the file and the result; deeply.
    pub options: &'a CheckOptions,
    /// What scans files.
    pub runner: &'a dyn Runner,
    /// What scans a result that is not written yet.
    pub threads: &'a Threads,
    /// Only the MPI core has one.
    pub rebuild: Option<Rebuild<'a>>,
}

/// What became of a file.
pub struct Rescued {
    /// The deep check of the damaged file.
    pub input: Report,
    /// What became of its content.
    pub account: Account,
    /// The result's deep check. The dry run of a rebuild has none.
    pub report: Option<Report>,
}

impl Rescuer<'_> {
    /// Checks the file, plans its rescue, and fills the empty file or folder at `output`.
    pub fn run(&self, output: Option<&Path>) -> Result<Rescued, RescueError> {
        self.run_as(output, None)
    }

    /// A part comes with the doubts about its set, and is kept even if nothing in it can be mended.
    fn run_as(
        &self,
        output: Option<&Path>,
        of_set: Option<&[String]>,
    ) -> Result<Rescued, RescueError> {
        let Rescuer { file, previous, options, .. } = *self;
        let layout = &file.layout;
        let lacks_means = output.is_some() && self.rebuild.is_none();
        // The core checks for itself, so what the metadata already shows saves a pass.
        let quick = file.quick_report(&options.ignore);
        if lacks_means && layout.parsed.needs_rebuild(Evidence::of(&quick.findings)) {
            return Err(RescueError::NeedsCore);
        }
        if let Some(file) = &file.searched_in_full() {
            return Rescuer { file, ..*self }.run_as(output, of_set);
        }
        let input = check(Request { previous, ..Request::new(file, options) }, self.runner)?.report;
        steady(&layout.source)?;
        if let Some(other) = self.sibling.filter(|other| other.format.id() != file.format.id()) {
            let cause = format!("it is {}, not {}", other.format.title(), file.format.title());
            return Err(Refusal::Sibling(cause).into());
        }
        let sibling = self.sibling.map(|sibling| &sibling.layout);
        let changed = &unexplained_spans(&input);
        let evidence = Evidence { findings: &input.findings, sibling, changed };
        let inherited =
            input.is_lossy().then(|| "the file is itself what an earlier rescue saved".into());
        let (account, report) = match layout.parsed.rescue(layout, evidence)? {
            Rescue::Splice(mut account, splicer) => {
                account.doubts.extend(inherited);
                let draft = Draft { account, original: layout.source.clone(), splicer };
                self.splice(draft, &input, output, of_set)?
            }
            Rescue::Rebuild(_) if lacks_means => return Err(RescueError::NeedsCore),
            Rescue::Rebuild(draw) => {
                let mut blueprint = draw();
                blueprint.account.doubts.extend(inherited);
                blueprint.account.doubts.extend(of_set.unwrap_or_default().iter().cloned());
                blueprint.account.doubts.extend(outside_evidence(&input).map(Finding::cited));
                let report = self.build(&blueprint, output)?;
                (blueprint.account, report)
            }
        };
        steady(&layout.source)?;
        self.threads.control.proceed()?;
        Ok(Rescued { input, account, report })
    }

    fn splice(
        &self,
        mut draft: Draft,
        input: &Report,
        output: Option<&Path>,
        of_set: Option<&[String]>,
    ) -> Result<(Account, Option<Report>), RescueError> {
        let has_only_doubts = draft.account.lost.is_empty() && !draft.account.is_lossless();
        if has_only_doubts && has(input, &codes::SEAL_MISMATCH) && !input.is_lossy() {
            draft.try_seal(self.file.format, self.options, self.threads)?;
        }
        draft.account.doubts.extend(of_set.unwrap_or_default().iter().cloned());
        let is_unchanged = draft.is_unchanged();
        let mut result = match is_unchanged {
            true => input.clone(),
            false => draft.settle(self.file.format, self.previous, self.options, self.threads)?,
        };
        steady(&self.file.layout.source)?;
        let was_lossless = draft.account.is_lossless();
        take_note(input, &result, &mut draft.account);
        if is_unchanged
            && was_lossless
            && of_set.is_none()
            && let Some(fault) = draft.account.doubts.first()
        {
            let cause = format!(
                "rescue cannot mend this: {fault}; `dumpview extract` reads the file as it is"
            );
            return Err(Refusal::Hopeless(cause).into());
        }

        // The file that is written has the mark, and no seal.
        result.findings.retain(|finding| finding.code.basis != Basis::Seal);
        if let Some(mark) = draft.account.mark().filter(|_| !result.is_lossy()) {
            result.add([rescue::marked(None, &mark)], self.options);
        }
        if let Some(output) = output {
            write(&draft.content(), output, &self.threads.control)?;
        }
        Ok((draft.account, Some(result)))
    }

    fn build(
        &self,
        blueprint: &Blueprint,
        output: Option<&Path>,
    ) -> Result<Option<Report>, RescueError> {
        let Some((path, rebuild)) = output.zip(self.rebuild) else { return Ok(None) };
        rebuild(blueprint, blueprint.account.mark().as_deref(), path)?;
        let result =
            OpenFile::open_alone(path, Some(self.file.format)).map_err(io::Error::other)?;
        Ok(Some(check(Request::new(&result, self.options), self.runner)?.report))
    }
}

impl Rescued {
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

/// Fills the empty file or folder at a path.
fn write(content: &Source, output: &Path, control: &Control) -> Result<(), RescueError> {
    control.expect(content.size());
    let mut buffer = vec![0; COPIED_AT_ONCE.min(content.size()) as usize];
    for SourceFile { range, .. } in content.files() {
        let member = content.name_at(range.start).map(|name| output.join(name));
        let mut file = File::create(member.as_deref().unwrap_or(output))?;
        for batch in batches(range.into(), COPIED_AT_ONCE) {
            control.proceed()?;
            let bytes = &mut buffer[..(batch.end - batch.start) as usize];
            content.read_into(batch.start, bytes).map_err(|_| RescueError::Unsteady)?;
            file.write_all(bytes)?;
            control.advance(bytes.len() as u64);
        }
        member.map_or(Ok(()), |_| file.sync_all())?;
    }
    Ok(())
}

/// An error if what was read from the file cannot be trusted.
fn steady(source: &Source) -> Result<(), RescueError> {
    source.disturbance().map_or(Ok(()), |_| Err(RescueError::Unsteady))
}

/// Adds what the checks of the input and the result show to the account.
fn take_note(input: &Report, result: &Report, account: &mut Account) {
    let broke_its_seal = has(input, &codes::SEAL_MISMATCH);
    if broke_its_seal && has(result, &codes::SEAL_VERIFIED) {
        account.restored.push(PROVEN.into());
    }
    // A result with losses differs from the seal and the predecessor in any case.
    let compared = if account.lost.is_empty() { result } else { input };
    let outside =
        outside_evidence(compared).filter(|it| broke_its_seal || *it.code != codes::SEAL_MISMATCH);
    let inside = result.findings.iter().filter(|it| it.tells_of_loss() && !is_from_outside(it));
    account.doubts.extend(inside.chain(outside).map(Finding::cited));
}

/// The spans that the seal rejects and no other finding touches. If the size has changed, they may
/// hold sound bytes that have only moved.
fn unexplained_spans(report: &Report) -> Vec<ByteRange> {
    let is_resized = || {
        Seal::beside(&report.path)
            .and_then(Result::ok)
            .is_none_or(|seal| seal.size() != report.size)
    };
    let faults = Evidence::of(&report.findings).faults();
    let (broken, others): (Vec<_>, Vec<_>) =
        faults.partition(|it| *it.code == codes::SEAL_MISMATCH);
    let Some(broken) = broken.first().filter(|_| !is_resized()) else { return Vec::new() };
    let told = RangeSet::from_iter(others.iter().flat_map(|it| it.places()).copied());
    broken.places().iter().copied().filter(|&span| !told.overlaps(span)).collect()
}

/// What its seal or its predecessor says that a file has lost.
fn outside_evidence(report: &Report) -> impl Iterator<Item = &Finding> {
    report.findings.iter().filter(|finding| finding.tells_of_loss() && is_from_outside(finding))
}

fn is_from_outside(finding: &Finding) -> bool {
    matches!(finding.code.basis, Basis::Seal | Basis::Predecessor | Basis::Series)
}

fn has(report: &Report, code: &Code) -> bool {
    report.findings.iter().any(|finding| finding.code == code)
}
