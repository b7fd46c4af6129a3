//! `dumpview seal`.

mod folder;

use std::collections::{HashSet, VecDeque};
use std::path::{Path, PathBuf};

use dumpview_engine::inventory::{Plan, Policy};
use dumpview_engine::seal::{Seal, SealError, path_for};
use dumpview_engine::{Checked, Depth, Purpose, Report, Request, Verdict, check, is_plain_folder};
use dumpview_formats::{Severity, text};
use serde::Serialize;

use crate::handover::ScanFlags;
use crate::output::report::{self, ReportJson};
use crate::{Context, Failure, Outcome, Status};

/// Check files deeply and write FILE.seal, by which `check --deep` finds any later change
///
/// Of a folder, every file is sealed and listed in DIR/dumpview.seals. Run again, it reads only what
/// is new.
///
/// --force replaces a seal that exists, and seals a damaged file.
#[derive(clap::Args)]
pub struct Args {
    /// Files or folders; a master brings its sources
    #[arg(required = true, value_name = "PATH")]
    pub files: Vec<PathBuf>,
    /// Take the files that are gone off a folder's list, and remove their seals
    #[arg(long)]
    pub forget_missing: bool,
    /// How MPI ranks divide and read the files.
    #[command(flatten)]
    pub scan: ScanFlags,
}

#[derive(Serialize)]
struct SealJson<'a> {
    #[serde(flatten)]
    report: ReportJson<'a>,
    seal: Option<String>,
    span: u64,
    digests: usize,
}

impl<'a> SealJson<'a> {
    fn new(report: &'a Report, seal: &Seal, is_written: bool) -> Self {
        SealJson {
            report: report.into(),
            seal: is_written.then(|| path_for(&report.path).to_string_lossy().into()),
            span: seal.span,
            digests: seal.digests.len(),
        }
    }
}

/// Runs the command.
pub fn run(args: &Args, context: &Context) -> Outcome {
    if let Some(outcome) = context.hand_over_if_asked("sealing") {
        return outcome;
    }
    let (folders, files): (Vec<_>, Vec<_>) =
        args.files.iter().cloned().partition(|it| is_plain_folder(it));
    let policy = Policy { is_forced: context.common.force, forgets_missing: args.forget_missing };
    let plans = Vec::from_iter(folders.iter().map(|path| folder::plan(path, policy, context)));
    let inputs = context.files_at(&files);
    let scanned = plans.iter().flatten().filter_map(Plan::largest).chain(inputs.iter().cloned());
    let largest = scanned.map(|path| context.size_to_scan(&path)).max().unwrap_or(0);
    if let Some(outcome) = context.hand_over_if_large("sealing", largest) {
        return outcome;
    }
    let mut waiting = VecDeque::from(inputs.clone());
    let mut met: HashSet<PathBuf> =
        inputs.iter().filter_map(|path| path.canonicalize().ok()).collect();
    let mut status = Status::Good;
    context.with_progress("sealing", || {
        for plan in plans {
            status = status.max(context.settle(plan.and_then(|plan| folder::seal(plan, context)))?);
        }
        while let Some(path) = waiting.pop_front() {
            let mut sources = Vec::new();
            status = status.max(context.settle(seal(&path, &inputs, &mut sources, context))?);
            // A source that several masters share may have been sealed with an earlier one.
            let is_due = |source: &PathBuf| context.common.force || !path_for(source).exists();
            let is_new =
                |source: &PathBuf| source.canonicalize().is_ok_and(|source| met.insert(source));
            waiting.extend(sources.into_iter().filter(is_due).filter(is_new));
        }
        Ok(status)
    })
}

/// Seals one file. If that is done, `sources` gets the files that it takes values or objects from.
fn seal(path: &Path, inputs: &[PathBuf], sources: &mut Vec<PathBuf>, context: &Context) -> Outcome {
    let file = context.open(path)?;
    let target = path_for(path);
    // A pattern such as `run/*` names the old seals too, which are no checkpoints to protect.
    let is_seal = Seal::beside(path).is_some_and(|seal| !matches!(seal, Err(SealError::NotASeal)));
    let own = file.layout.input_paths();
    // Before the long read, so that a refusal comes at once.
    let output = match is_seal {
        true => context.create(&target, &own)?,
        false => context.create(&target, &[inputs, &own].concat())?,
    };
    let options = context.checking(Depth::Deep);
    let request = Request { purpose: Purpose::Seal, ..Request::new(&file, &options) };
    let Checked { report, seal, .. } = check(request, context.runner())?;
    let seal = seal.expect("it was asked for");
    let refusal = if report.mishap.is_some() || !seal.is_complete() {
        Some((Status::Inconclusive, "it could not be read as a whole"))
    } else {
        (report.verdict() == Verdict::Damaged && !context.common.force)
            .then_some((Status::Bad, "it is damaged; --force seals it as it is"))
    };
    if refusal.is_none() {
        seal.write(output).map_err(|error| Failure::at(&target, error))?;
        sources.extend(report.sources.iter().map(|source| source.path.clone()));
    }

    if context.common.json {
        context.out.json(&SealJson::new(&report, &seal, refusal.is_none()));
    } else {
        context.out.lines(report::lines(&report, Severity::Warning));
        if refusal.is_none() {
            let digests = text::counted(seal.digests.len(), "digest");
            context.out.line(format!(
                "  sealed in {}: {digests} of {} each",
                target.display(),
                text::size(seal.span)
            ));
        }
    }
    let Some((status, reason)) = refusal else { return Ok(Status::Good) };
    context.out.tell(&format!("{}: not sealed: {reason}", path.display()));
    Ok(status)
}
