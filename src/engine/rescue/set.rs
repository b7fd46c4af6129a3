//! Rescuing the files of one checkpoint together, into a new folder.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use dumpview_formats::rescue::{Account, Loss, Refusal};
use dumpview_formats::{Basis, Finding, Format, Role, Severity, Source, Stamp, codes};
use itertools::Itertools;

use super::members::Members;
use super::{Fitness, Mending, Rebuild, RescueError, Rescued, Rescuer, has, steady, write};
use crate::inventory::Audit;
use crate::scan::Runner;
use crate::series::{Search, SeriesChecker, SetReport, Single, namesake};
use crate::shell::folder_of;
use crate::{CheckOptions, OpenFile, OpenOptions, Report, Verdict, WholeOutput, WriteError, seal};

const UNWRITTEN: &str = "what was mended is checked as a whole only once it is written";

/// A checkpoint of several files to rescue, and the means.
pub struct SetRescuer<'a> {
    /// The damaged checkpoint.
    pub set: &'a Single,
    /// The files of a checkpoint to take lost metadata from.
    pub siblings: &'a [PathBuf],
    /// The files of a checkpoint to weigh zeros against.
    pub previous: &'a [PathBuf],
    /// The files of another copy of the checkpoint.
    pub copies: &'a [PathBuf],
    /// How files are found and opened.
    pub search: Search<'a>,
    /// How to check the files and the result; deeply.
    pub options: &'a CheckOptions,
    /// What scans files.
    pub runner: &'a dyn Runner,
    /// Only the MPI core has one.
    pub rebuild: Option<Rebuild<'a>>,
}

/// What became of one file.
pub enum Fate {
    /// Its check found no fault of its own, and it was copied.
    Copied,
    /// It is no checkpoint, and was copied unchecked.
    Carried,
    /// It went through a rescue.
    Rescued(Box<Rescued>),
    /// The result lacks it, for this reason.
    LeftOut(String),
}

/// One file of a rescued checkpoint.
pub struct RescuedFile {
    /// Where it was.
    pub path: PathBuf,
    /// Its path below the new folder.
    pub name: PathBuf,
    /// What became of it.
    pub fate: Fate,
}

/// What became of a checkpoint of several files.
pub struct RescuedSet {
    /// What the damaged checkpoint is known by.
    pub path: PathBuf,
    /// The format of its parts.
    pub format: &'static dyn Format,
    /// Its verdict under a deep check.
    pub verdict: Verdict,
    /// Its parts, its sources, and then what else belongs to it.
    pub files: Vec<RescuedFile>,
    /// What is lost or in doubt beyond the accounts of single files.
    pub account: Account,
    /// What keeps a result without losses from being `ok`.
    pub reservations: Vec<String>,
    is_output: bool,
}

/// An error, and the file that it is about.
type Failure = (PathBuf, RescueError);

impl SetRescuer<'_> {
    /// Checks the checkpoint, and fills the folder if there is one.
    pub fn run(&self, output: Option<&Path>) -> Result<RescuedSet, Failure> {
        let whole = |error: RescueError| (self.set.checkpoint().path.clone(), error);
        let members = Members::of(self.set, self.search).map_err(whole)?;
        let states = || members.all().map(|path| Stamp::at(path).ok()).collect_vec();
        let before = states();
        let (input, doubts) = self.check_input(&members).map_err(whole)?;
        if let Some(report) = input.reports().find(|report| report.mishap.is_some()) {
            return Err((report.path.clone(), RescueError::Unsteady));
        }
        let mut rescued = self.rescue_files(&members, &input, output)?;
        rescued.account.doubts.extend(doubts);
        if !rescued.files.iter().any(RescuedFile::is_kept_data) {
            let first = rescued.account.lost.iter().map(|loss| &loss.what).take(1).join("");
            return Err(whole(Refusal::Hopeless(format!("no part is left; {first}")).into()));
        }
        // Sound files come last, so that a refusal does not wait for their copies.
        for file in &rescued.files {
            if let (Some(folder), Fate::Copied | Fate::Carried) = (output, &file.fate) {
                self.copy(file, folder).map_err(|error| (file.path.clone(), error))?;
            }
        }
        if rescued.is_lossless() && rescued.accounts().next().is_some() {
            match output {
                Some(folder) => self.check_result(&members, &mut rescued, folder).map_err(whole)?,
                None => rescued.reservations.push(UNWRITTEN.into()),
            }
        }
        // What is wrong with the set is in the report of every part.
        for list in [&mut rescued.account.doubts, &mut rescued.reservations] {
            *list = list.drain(..).unique().collect();
        }
        self.mark(&members, &mut rescued, output)?;
        if let Some(at) = before.iter().zip(states()).position(|(before, now)| *before != now) {
            return Err((
                members.all().nth(at).cloned().unwrap_or_default(),
                RescueError::Unsteady,
            ));
        }
        Ok(rescued)
    }

    /// Also gives what the seal of its folder has against the files that are no checkpoints, or are gone.
    fn check_input(&self, members: &Members) -> Result<(SetReport, Vec<String>), RescueError> {
        let mut input = self.check(self.set, self.search.opening)?;
        let mut audit = Audit::new(vec![self.set.seals()], self.options, self.search.threads);
        audit.confine(|path| members.concern(path));
        input.parts.iter_mut().flatten().for_each(|report| audit.judge(report));
        let others = audit.finish()?.others.into_iter().filter(|it| it.verdict() > Verdict::Ok);
        let doubts = others.map(|other| {
            let cause = other.outcome.map_or_else(|cause| cause, |finding| finding.cited());
            format!("{}: {cause}", other.path.display())
        });
        Ok((input, doubts.collect()))
    }

    fn check(&self, set: &Single, opening: &OpenOptions) -> Result<SetReport, RescueError> {
        let mut checker = SeriesChecker::new(opening);
        Ok(checker.check_on(&set.series, set.position, self.options, self.runner)?)
    }

    fn rescue_files(
        &self,
        members: &Members,
        input: &SetReport,
        output: Option<&Path>,
    ) -> Result<RescuedSet, Failure> {
        let mut rescued = RescuedSet {
            path: input.path.clone(),
            format: self.set.series.format,
            verdict: input.verdict(),
            files: Vec::new(),
            account: Account::default(),
            reservations: Vec::new(),
            is_output: input.parts.iter().flatten().all(|it| it.identity.role == Role::Output),
        };
        let mut fates = HashMap::new();
        for report in input.reports() {
            let fate = match faults(report).any(is_own) {
                true => self.rescue(members, &report.path, &[], output)?,
                false => Fate::Copied,
            };
            let name = members.name(&report.path);
            rescued.take_note(report, &name, &fate);
            fates.insert(name, fate);
        }
        for unopened in input.unopened() {
            fates.insert(members.name(&unopened.path), Fate::LeftOut(unopened.error.clone()));
        }
        for path in members.all() {
            let name = members.name(path);
            let fate = fates.remove(&name).unwrap_or(Fate::Carried);
            if let Fate::LeftOut(why) = &fate {
                let what = format!("{}: {why}", name.display());
                rescued.account.lost.push(Loss { what, ..Loss::default() });
            }
            rescued.files.push(RescuedFile { path: path.clone(), name, fate });
        }
        Ok(rescued)
    }

    /// Rescues one file, which takes a mark for these doubts too.
    fn rescue(
        &self,
        members: &Members,
        path: &Path,
        doubts: &[String],
        output: Option<&Path>,
    ) -> Result<Fate, Failure> {
        let target = output.map(|folder| folder.join(members.name(path)));
        match self.rescue_to(members, path, doubts, target.as_deref()) {
            Ok(rescued) => Ok(Fate::Rescued(Box::new(rescued))),
            Err(RescueError::Refused(Refusal::Hopeless(cause))) => Ok(Fate::LeftOut(cause)),
            Err(error) => Err((path.into(), error)),
        }
    }

    fn rescue_to(
        &self,
        members: &Members,
        path: &Path,
        doubts: &[String],
        target: Option<&Path>,
    ) -> Result<Rescued, RescueError> {
        let (opening, threads) = (self.search.opening, self.search.threads);
        let among = |others| namesake(path, &members.data, others);
        let helper = |others| OpenFile::open_alone(among(others)?, opening.format).ok();
        let copy = among(self.copies).filter(|_| seal::path_for(path).exists());
        let (file, mending) = match copy {
            Some(copy) => Mending::of(open(path)?, open(copy)?, &threads.control)
                .map(|(file, mending)| (file, Some(mending)))?,
            None => {
                // A part that has lost its start has the format of the others.
                let format = Some(self.set.series.format);
                let opened = OpenFile::open_with(path, &OpenOptions { format, ..opening.clone() });
                (opened.map_err(|error| Refusal::Hopeless(error.to_string()))?.alone(), None)
            }
        };
        let (sibling, previous) = (helper(self.siblings), helper(self.previous));
        let output = target.map(|target| create(&file.layout.source, target)).transpose()?;
        let rescuer = Rescuer {
            file: &file,
            sibling: sibling.as_ref(),
            previous: previous.as_ref(),
            options: self.options,
            runner: if mending.is_some() { threads } else { self.runner },
            threads,
            rebuild: self.rebuild,
        };
        let mut rescued =
            rescuer.run_as(output.as_ref().map(WholeOutput::temporary_path), Some(doubts))?;
        if let Some(mending) = mending {
            mending.complete(&mut rescued, self.options);
        }
        output.map_or(Ok(()), commit)?;
        Ok(rescued)
    }

    fn copy(&self, file: &RescuedFile, folder: &Path) -> Result<(), RescueError> {
        let source = open(&file.path)?;
        let output = create(&source, &folder.join(&file.name))?;
        write(&source, output.temporary_path(), &self.search.threads.control)?;
        steady(&source)?;
        commit(output)
    }

    /// Files that were mended one by one have yet to show that they belong together.
    fn check_result(
        &self,
        members: &Members,
        rescued: &mut RescuedSet,
        folder: &Path,
    ) -> Result<(), RescueError> {
        let mut opening = self.search.opening.clone();
        opening.follow.push(folder.into());
        let moved = self.set.moved(|path| folder.join(members.name(path)));
        let result = self.check(&moved, &opening)?;
        rescued.reservations = result.unopened().map(|it| it.error.clone()).collect();
        for report in result.reports() {
            let name = report.path.strip_prefix(folder).unwrap_or(&report.path);
            rescued.take_note(report, name, &Fate::Copied);
        }
        Ok(())
    }

    /// Without a mark in one of its files, a checkpoint that lacks something could pass for whole.
    fn mark(
        &self,
        members: &Members,
        rescued: &mut RescuedSet,
        output: Option<&Path>,
    ) -> Result<(), Failure> {
        let is_marked = rescued.accounts().any(|alone| !alone.is_lossless());
        let Some(mark) = rescued.account.mark().filter(|_| !is_marked) else { return Ok(()) };
        let doubt = [format!("its checkpoint is not whole: {mark}")];
        let Some(first) = rescued.files.iter_mut().find(|it| it.is_kept_data()) else {
            return Ok(());
        };
        match self.rescue(members, &first.path, &doubt, output)? {
            Fate::LeftOut(cause) => Err((
                first.path.clone(),
                Refusal::Hopeless(format!("it takes no mark: {cause}")).into(),
            )),
            fate => {
                first.fate = fate;
                Ok(())
            }
        }
    }
}

impl RescuedFile {
    fn is_kept_data(&self) -> bool {
        matches!(self.fate, Fate::Copied | Fate::Rescued(_))
    }
}

impl RescuedSet {
    /// Notes what the check of the whole has against a file, and its own rescue has not dealt with.
    fn take_note(&mut self, report: &Report, name: &Path, fate: &Fate) {
        let is_settled = |finding: &Finding| match fate {
            // Once another copy has mended a file, its own check no longer shows the damage.
            Fate::Rescued(alone) => {
                has(&alone.input, finding.code)
                    || is_own(finding) && has(&alone.input, &codes::SEAL_VERIFIED)
            }
            Fate::LeftOut(_) => is_own(finding),
            Fate::Copied | Fate::Carried => false,
        };
        for finding in faults(report).filter(|finding| !is_settled(finding)) {
            let words = match is_own(finding) {
                true => format!("{}: {}", name.display(), finding.cited()),
                false => finding.cited(),
            };
            match finding.tells_of_loss() {
                true => self.account.doubts.push(words),
                false => self.reservations.push(words),
            }
        }
        let unchecked = report.unchecked.first();
        self.reservations.extend(unchecked.map(|what| format!("{}: {what}", name.display())));
    }

    fn accounts(&self) -> impl Iterator<Item = &Account> {
        self.files.iter().filter_map(|file| match &file.fate {
            Fate::Rescued(alone) => Some(&alone.account),
            _ => None,
        })
    }

    /// Whether nothing was lost, nor may have been.
    pub fn is_lossless(&self) -> bool {
        self.account.is_lossless() && self.accounts().all(Account::is_lossless)
    }

    /// Whether anything is known to be lost.
    pub(super) fn has_losses(&self) -> bool {
        !self.account.lost.is_empty() || self.accounts().any(|alone| !alone.lost.is_empty())
    }

    /// What the result is good for.
    pub fn fitness(&self) -> Fitness {
        match () {
            _ if !self.is_lossless() || self.is_output => Fitness::Analysis,
            _ if self.reservations.is_empty() => Fitness::Restart,
            _ => Fitness::Unknown,
        }
    }
}

/// Its findings above a note, but for those that only repeat another file's verdict.
fn faults(report: &Report) -> impl Iterator<Item = &Finding> {
    report.findings.iter().filter(|finding| {
        finding.severity > Severity::Note
            && !codes::is_echo(finding.code)
            && *finding.code != codes::SOURCE_FAILED
    })
}

/// Whether a finding is about its file alone.
fn is_own(finding: &Finding) -> bool {
    finding.code.basis != Basis::Series
}

fn open(path: &Path) -> Result<Source, RescueError> {
    Source::open(path).map_err(|error| RescueError::Read(path.into(), error.to_string()))
}

/// It replaces what an earlier step of the same rescue has put there.
fn create(original: &Source, target: &Path) -> Result<WholeOutput, RescueError> {
    fs::create_dir_all(folder_of(target))?;
    if target.is_dir() {
        fs::remove_dir_all(target)?;
    }
    Ok(WholeOutput::like(original, target, &[] as &[&Path], true).map_err(unwritten)?)
}

fn commit(output: WholeOutput) -> Result<(), RescueError> {
    Ok(output.commit().map_err(unwritten)?)
}

fn unwritten(error: WriteError) -> io::Error {
    match error {
        WriteError::Io(error) => error,
        other => io::Error::other(other),
    }
}
