//! Holding the files of a folder against its inventory, and its seals against its files.

use std::collections::{BTreeMap, HashSet};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use dumpview_formats::{Basis, Finding, Remedy, Severity, Source, Stamp, codes, format_of_folder};
use itertools::Itertools;

use super::walk::Walk;
use super::{Content, Entry, Inventory, Kind, NAME, UNSTEADY, path_for};
use crate::check::completed;
use crate::seal::{self, Seal, SealError};
use crate::shell::folder_of;
use crate::work::{Threads, WorkError};
use crate::{CheckOptions, Depth, Report, Verdict};

const RESTORE: Remedy = Remedy::Advice(
    "restore the file from a copy; if it was changed on purpose, `dumpview seal --force {dir}`",
);
const REMOVE_SEAL: Remedy = Remedy::Ignorable(
    "restore the file from a copy; if it was removed on purpose, remove its seal too",
);

/// The inventories among the files that a listing has found, and the seals that lack their file.
#[derive(Default)]
pub struct FolderSeals {
    /// Folders before their subfolders. Each inventory is read when it is first needed.
    sealed: Vec<(PathBuf, OnceLock<Result<Inventory, SealError>>)>,
    lone_seals: Vec<PathBuf>,
}

impl FolderSeals {
    pub(crate) fn among<'a>(files: impl Iterator<Item = &'a Path> + Clone) -> Self {
        let inventories = files.clone().filter(|path| path.ends_with(NAME));
        let folders = inventories.map(|path| folder_of(path).to_owned()).sorted();
        let mut seals: BTreeMap<_, _> =
            files.clone().filter_map(|path| Some((seal::file_of(path)?, path))).collect();
        files.for_each(|path| _ = seals.remove(path));
        FolderSeals {
            sealed: folders.map(|folder| (folder, OnceLock::new())).collect(),
            lone_seals: seals.into_values().map(Into::into).collect(),
        }
    }

    /// Whether any folder was sealed as a whole.
    pub fn has_inventory(&self) -> bool {
        !self.sealed.is_empty()
    }

    fn inventories(&self) -> impl Iterator<Item = (&Path, &Result<Inventory, SealError>)> {
        self.sealed.iter().map(|(folder, inventory)| {
            let read =
                || Inventory::of(folder).unwrap_or(Err(SealError::Unreadable("it is gone".into())));
            (&**folder, inventory.get_or_init(read))
        })
    }

    fn listed(&self, path: &Path) -> Option<Listed<'_>> {
        self.inventories().find_map(|(folder, inventory)| {
            let entry = *inventory.as_ref().ok()?.0.get(path.strip_prefix(folder).ok()?)?;
            Some(Listed { folder, entry })
        })
    }

    /// Lets the inventory stand in for a seal that a checkpoint has lost.
    pub(crate) fn stand_in(
        &self,
        report: &mut Report,
        options: &CheckOptions,
        threads: &Threads,
    ) -> Result<(), WorkError> {
        let has_own = report.findings.iter().any(|finding| {
            finding.code.basis == Basis::Seal && *finding.code != codes::SEAL_UNREADABLE
        });
        let listed = (!has_own).then(|| self.listed(&report.path)).flatten();
        let listed = listed.filter(|listed| listed.entry.kind == Kind::Checkpoint);
        listed.map_or(Ok(()), |listed| listed.add_to(report, options, threads))
    }
}

pub(super) fn is_gone(path: &Path) -> bool {
    let is_absent = |kind| matches!(kind, ErrorKind::NotFound | ErrorKind::NotADirectory);
    path.metadata().map_or_else(
        |error| is_absent(error.kind()),
        |found| !found.is_file() && format_of_folder(path).is_none(),
    )
}

/// A file's entry, and the folder whose inventory has it.
#[derive(Clone, Copy)]
struct Listed<'a> {
    folder: &'a Path,
    entry: Entry,
}

impl Listed<'_> {
    fn advising(self, options: &CheckOptions) -> CheckOptions {
        CheckOptions { run_folder: Some(self.folder.into()), ..options.clone() }
    }

    /// What there is to say of the file, or why that cannot be told.
    fn compare(
        self,
        path: &Path,
        depth: Depth,
        threads: &Threads,
    ) -> Result<Result<Finding, String>, WorkError> {
        let sealed = self.entry.content;
        let size = match Stamp::at(path) {
            _ if is_gone(path) => {
                let message = "it was sealed with its folder, and is gone";
                return Ok(Ok(Finding::nowhere(&codes::SEAL_MISSING_FILE, message)));
            }
            Ok(stamp) => stamp.size,
            Err(error) => return Ok(Err(format!("cannot open it: {error}"))),
        };
        let changed =
            Finding::nowhere(&codes::SEAL_MISMATCH, sealed.difference(size)).remedy(RESTORE);
        if size != sealed.size {
            return Ok(Ok(changed));
        } else if depth == Depth::Quick {
            let message = "the size matches its folder's seal; its bytes were not verified";
            let verify = Remedy::Advice("`dumpview check --deep {dir}` verifies every byte");
            return Ok(Ok(Finding::nowhere(&codes::SEAL_UNVERIFIED, message).remedy(verify)));
        }
        Ok(match Source::open(path) {
            Ok(source) => match Content::read(&source, size, threads)? {
                Some(content) if content == sealed => Ok(seal::verified()),
                Some(_) => Ok(changed),
                None => Err(UNSTEADY.into()),
            },
            Err(error) => Err(format!("cannot open it: {error}")),
        })
    }

    fn add_to(
        self,
        report: &mut Report,
        options: &CheckOptions,
        threads: &Threads,
    ) -> Result<(), WorkError> {
        match self.compare(&report.path, report.depth, threads)? {
            Ok(finding) => {
                // Of a later seal of its own, which the folder's overrules.
                report.findings.retain(|it| !codes::is_seal_match(it.code));
                report.add([finding], &self.advising(options));
            }
            Err(cause) => report.leave_unchecked(format!("its folder's seal: {cause}")),
        }
        Ok(())
    }
}

/// The outcome for a file that was not checked as a checkpoint.
pub struct OtherReport {
    /// Its path.
    pub path: PathBuf,
    /// Its size when it was sealed, if that is known.
    pub size: Option<u64>,
    /// What there is to say of it, or why that cannot be told.
    pub outcome: Result<Finding, String>,
}

impl OtherReport {
    /// What that makes of it.
    pub fn verdict(&self) -> Verdict {
        self.outcome.as_ref().map_or(Verdict::Inconclusive, |finding| Verdict::of(finding.severity))
    }
}

/// What an audit has found beside the checkpoints.
#[derive(Default)]
pub struct Audited {
    /// Whether any folder has an inventory.
    pub is_sealed: bool,
    /// The other files on record, and inventories that cannot be read.
    pub others: Vec<OtherReport>,
    /// The files of sealed folders that are on no record.
    pub unlisted: Vec<PathBuf>,
}

/// Goes along with the check of some folders, and then verifies what that has left.
pub struct Audit<'a> {
    seals: Vec<&'a FolderSeals>,
    options: &'a CheckOptions,
    threads: &'a Threads,
    done: HashSet<PathBuf>,
}

impl<'a> Audit<'a> {
    /// An audit at the depth of these options.
    pub fn new(
        seals: Vec<&'a FolderSeals>,
        options: &'a CheckOptions,
        threads: &'a Threads,
    ) -> Self {
        Audit { seals, options, threads, done: HashSet::new() }
    }

    /// Passes over the other files on record, unless they are of concern.
    pub(crate) fn confine(&mut self, is_of_concern: impl Fn(&Path) -> bool) {
        for seals in &self.seals {
            let listed = seals.inventories().flat_map(|(folder, inventory)| {
                inventory.iter().flat_map(|it| it.0.keys()).map(|name| folder.join(name))
            });
            let gone = seals.lone_seals.iter().map(|seal| seal.with_extension(""));
            self.done.extend(listed.chain(gone).filter(|path| !is_of_concern(path)));
        }
    }

    /// Adds to the report of a file, and to those of its sources, where their own seals do not
    /// vouch for what the inventory has.
    pub fn judge(&mut self, report: &mut Report) {
        report.sources.iter_mut().for_each(|source| self.judge(source));
        let Some(listed) = self.seals.iter().find_map(|seals| seals.listed(&report.path)) else {
            return;
        };
        let has = |code| report.findings.iter().any(|finding| finding.code == code);
        let is_other_seal = || {
            let own = Seal::beside(&report.path).and_then(Result::ok);
            own.is_some_and(|own| Content::of_seal(&own) != listed.entry.content)
        };
        let passes = report.findings.iter().any(|finding| codes::is_seal_match(finding.code));
        let is_told = has(&codes::SEAL_MISMATCH) || passes && !is_other_seal();
        // The only error is the cancellation, which `finish` passes on.
        if is_told || listed.add_to(report, self.options, self.threads).is_ok() {
            self.done.insert(report.path.clone());
        }
    }

    /// Verifies the files that no report was about.
    pub fn finish(mut self) -> Result<Audited, WorkError> {
        let (options, threads) = (self.options, self.threads);
        let mut audited = Audited::default();
        let mut walked: Vec<&Path> = Vec::new();
        let mut due = Vec::new();
        for (folder, inventory) in self.seals.iter().flat_map(|seals| seals.inventories()) {
            audited.is_sealed = true;
            let mut inventory = match inventory {
                Ok(inventory) => inventory.clone(),
                Err(error) => {
                    let outcome =
                        Err(format!("it {error}, so missing and changed files go unnoticed"));
                    audited.others.push(OtherReport {
                        path: path_for(folder),
                        size: None,
                        outcome,
                    });
                    continue;
                }
            };
            let walk = Walk::of(folder, threads);
            inventory.follow_set_aside(&walk);
            if !walked.iter().any(|above| folder.starts_with(above)) {
                audited.unlisted.extend(walk.files.keys().map(|name| folder.join(name)));
                walked.push(folder);
            }
            let listed = inventory
                .0
                .into_iter()
                .map(|(name, entry)| (folder.join(name), Listed { folder, entry }));
            due.extend(listed.filter(|(path, _)| self.done.insert(path.clone())));
        }
        audited.unlisted.retain(|path| !self.done.contains(path));

        let report = |(path, listed): (PathBuf, Listed), threads: &Threads| {
            let outcome = listed.compare(&path, options.depth, threads)?;
            let outcome = outcome.map(|it| completed(it, &path, &listed.advising(options)));
            Ok(OtherReport { path, size: Some(listed.entry.content.size), outcome })
        };
        let is_one_read = |(_, listed): &(_, Listed)| {
            options.depth == Depth::Quick || listed.entry.content.size <= super::READ_AT_ONCE
        };
        let (small, large): (Vec<_>, Vec<_>) = due.into_iter().partition(is_one_read);
        let crowd = threads.for_files(&small.iter().map(|(path, _)| path).collect_vec());
        let small = crowd.map(small, |file| report(file, threads));
        for other in small.into_iter().chain(large.into_iter().map(|file| report(file, threads))) {
            audited.others.push(other?);
        }

        for lone in self.seals.iter().flat_map(|seals| &seals.lone_seals) {
            let path = lone.with_extension("");
            if is_gone(&path) && seal::is_one(lone) && self.done.insert(path.clone()) {
                let gone = Finding::nowhere(
                    &codes::SEAL_MISSING_FILE,
                    "its seal is there, but it is gone",
                );
                let gone = gone.severity(Severity::Warning).remedy(REMOVE_SEAL);
                let size = Seal::beside(&path).and_then(Result::ok).map(|seal| seal.size());
                let outcome = Ok(completed(gone, &path, options));
                audited.others.push(OtherReport { path, size, outcome });
            }
        }
        audited.others.sort_by(|a, b| a.path.cmp(&b.path));
        threads.control.proceed().map(|()| audited)
    }
}
