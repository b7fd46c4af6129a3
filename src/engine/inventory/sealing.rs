//! Sealing a folder, or what is new in it.

use std::io;
use std::path::{Path, PathBuf};

use dumpview_formats::{Source, Stamp};

use super::walk::Walk;
use super::{Content, Entry, Inventory, Kind, UNSTEADY};
use crate::check::is_small;
use crate::open::{OpenError, OpenFile, OpenOptions};
use crate::scan::Runner;
use crate::seal::{self, Seal, SealError};
use crate::whole_file::{WholeFile, WriteError};
use crate::work::{Load, Threads, WorkError};
use crate::{CheckOptions, Checked, Purpose, Report, Request, Verdict, check};

/// What may be forgotten of an earlier sealing.
#[derive(Clone, Copy)]
pub struct Policy {
    /// All: every file is read and sealed as it is.
    pub is_forced: bool,
    /// The files that are gone.
    pub forgets_missing: bool,
}

/// What became of a file.
#[derive(Clone, Debug, PartialEq)]
pub enum Fate {
    /// It is sealed as it was before.
    Kept,
    /// It is sealed for the first time.
    New,
    /// It is sealed anew, for this reason.
    Renewed(String),
    /// It is listed as it is, but gets no seal of its own.
    Damaged,
    /// It differs in this way from what was sealed, which stays on record.
    Changed(String),
    /// It is gone, and stays on record.
    Missing,
    /// It is gone, and so is the record of it.
    Forgotten,
    /// It is left out, because it takes this program's output.
    OwnOutput,
    /// It changed meanwhile, or a read of it failed.
    Unsteady(&'static str),
    /// It cannot be opened, or its seal cannot be written.
    Failed(String),
}

/// A file of the folder, and what became of it.
pub struct Handled {
    /// Its path.
    pub path: PathBuf,
    /// What became of it.
    pub fate: Fate,
    /// If it is a checkpoint and was read, its deep check and the seal of what was read.
    pub checked: Option<(Report, Seal)>,
}

/// What there is to do in a folder.
pub struct Plan {
    folder: PathBuf,
    policy: Policy,
    /// As it is stored, and as it is to be.
    stored: Option<Inventory>,
    inventory: Inventory,
    due: Vec<(PathBuf, Stamp)>,
    /// The files that need no reading.
    settled: Vec<(PathBuf, Fate)>,
}

fn modified(stamp: &Stamp) -> (i64, u32) {
    let since = stamp.modified.and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
    since.map_or((0, 0), |since| (since.as_secs() as i64, since.subsec_nanos()))
}

impl Plan {
    /// Looks at the folder, and reads none of its files but the inventory.
    pub fn of(folder: &Path, policy: Policy, threads: &Threads) -> Result<Self, SealError> {
        let stored = Inventory::of(folder).filter(|read| read.is_ok() || !policy.is_forced);
        let stored = stored.transpose()?;
        let walk = Walk::of(folder, threads);
        let mut inventory = stored.clone().unwrap_or_default();
        inventory.follow_set_aside(&walk);

        let failed = |(path, error): (_, io::Error)| (path, Fate::Failed(error.to_string()));
        let mut settled = Vec::from_iter(walk.failures.into_iter().map(failed));
        settled.extend(walk.outputs.into_iter().map(|path| (path, Fate::OwnOutput)));
        let forgets = policy.is_forced || policy.forgets_missing;
        inventory.0.retain(|name, _| {
            let path = folder.join(name);
            let is_gone = !walk.files.contains_key(name) && super::audit::is_gone(&path);
            if is_gone {
                settled.push((path, if forgets { Fate::Forgotten } else { Fate::Missing }));
            }
            !(is_gone && forgets)
        });
        let looked_at = threads.for_files(&[folder, folder]).map(walk.files, |(name, stamp)| {
            let is_as_listed = inventory.0.get(&name).is_some_and(|entry| {
                (entry.content.size, entry.modified) == (stamp.size, modified(&stamp))
                    && (entry.kind != Kind::Checkpoint
                        || seal::path_for(&folder.join(&name)).exists())
            });
            (name, stamp, is_as_listed && !policy.is_forced)
        });
        let mut due = Vec::new();
        for (name, stamp, is_kept) in looked_at {
            match is_kept {
                true => settled.push((folder.join(name), Fate::Kept)),
                false => due.push((name, stamp)),
            }
        }
        Ok(Plan { folder: folder.into(), policy, stored, inventory, due, settled })
    }

    /// The folder.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The largest file that is to be read.
    pub fn largest(&self) -> Option<PathBuf> {
        let largest = self.due.iter().max_by_key(|(_, stamp)| stamp.size);
        largest.map(|(name, _)| self.folder.join(name))
    }

    /// Whether the folder has no file, and has never had one.
    pub fn is_empty(&self) -> bool {
        self.due.is_empty() && self.settled.is_empty()
    }
}

/// The means to seal files.
pub struct Sealer<'a> {
    /// How to open checkpoints.
    pub opening: &'a OpenOptions,
    /// How to check them; deeply.
    pub options: &'a CheckOptions,
    /// What reads small files side by side, and those that are no checkpoints.
    pub threads: &'a Threads,
}

impl Sealer<'_> {
    /// Tells of each file, writes the inventory, and gives the number of files in that. What has
    /// been done is written even if the work is cancelled.
    pub fn run(
        &self,
        plan: Plan,
        runner: &dyn Runner,
        output: WholeFile,
        mut tell: impl FnMut(Handled),
    ) -> Result<Result<usize, WriteError>, WorkError> {
        let Plan { folder, policy, stored, mut inventory, due, settled } = plan;
        let one_thread = Threads { count: 1, ..self.threads.clone() };
        let is_small = |(_, stamp): &(_, Stamp)| is_small(self.options, runner, || stamp.size);
        let runs = due.chunk_by(|one, next| is_small(one) && is_small(next));
        let mut batches = runs.flat_map(|run| run.chunks(Load::batch(self.threads)));
        let outcome = batches.try_for_each(|batch| {
            let handle = |(name, stamp): &(PathBuf, Stamp), runner: &dyn Runner| {
                let listed = inventory.0.get(name).copied();
                Subject { path: folder.join(name), modified: modified(stamp), listed, policy }
                    .seal(self, runner)
            };
            let done = match batch {
                [only] => vec![handle(only, runner)],
                _ => self.threads.map(batch, |file| handle(file, &one_thread)),
            };
            for ((name, _), done) in batch.iter().zip(done) {
                let (handled, entry) = done?;
                inventory.0.extend(entry.map(|entry| (name.clone(), entry)));
                tell(handled);
            }
            self.threads.control.proceed()
        });
        let is_current = stored.as_ref() == Some(&inventory);
        let written = if is_current { Ok(()) } else { inventory.write(output) };
        for (path, fate) in settled.into_iter().filter(|_| written.is_ok()) {
            let seal = seal::path_for(&path);
            let fate = match fate == Fate::Forgotten && seal::is_one(&seal) {
                true => std::fs::remove_file(seal).map_or_else(
                    |error| Fate::Failed(format!("it is gone, but its seal stays: {error}")),
                    |()| fate,
                ),
                false => fate,
            };
            tell(Handled { path, fate, checked: None });
        }
        outcome.map(|()| written.map(|()| inventory.0.len()))
    }
}

/// A file that is to be read.
struct Subject {
    path: PathBuf,
    modified: (i64, u32),
    listed: Option<Entry>,
    policy: Policy,
}

impl Subject {
    /// There is an entry if the inventory is to take it.
    fn seal(
        self,
        sealer: &Sealer,
        runner: &dyn Runner,
    ) -> Result<(Handled, Option<Entry>), WorkError> {
        let mut checked = None;
        let failed = |error: &dyn ToString| (Fate::Failed(error.to_string()), None);
        let (fate, entry) = match OpenFile::open_with(&self.path, sealer.opening) {
            Ok(file) => {
                let request = Request::new(&file, sealer.options);
                let Checked { report, seal, .. } =
                    check(Request { purpose: Purpose::Seal, ..request }, runner)?;
                let (report, seal) = checked.insert((report, seal.expect("it was asked for")));
                self.checkpoint(report, seal).unwrap_or_else(|error| failed(&error))
            }
            Err(error @ (OpenError::Open(_) | OpenError::Read(_))) => failed(&error),
            Err(_) => match Source::open(&self.path) {
                Ok(source) => self.other_file(&source, &runner.threads())?,
                Err(error) => failed(&error),
            },
        };
        Ok((Handled { path: self.path, fate, checked }, entry))
    }

    fn checkpoint(
        &self,
        report: &Report,
        seal: &Seal,
    ) -> Result<(Fate, Option<Entry>), WriteError> {
        if report.mishap.is_some() || !seal.is_complete() {
            return Ok((Fate::Unsteady(UNSTEADY), None));
        }
        let content = Content::of_seal(seal);
        let own = Seal::beside(&self.path);
        let earlier = own.as_ref().and_then(|own| own.as_ref().ok());
        // What was damaged may only have been unfinished, so nothing is held against what follows it.
        let listed = self.listed.filter(|entry| entry.kind != Kind::Damaged);
        let before = listed.map(|entry| entry.content).or(earlier.map(Content::of_seal));
        let is_rewritten = earlier
            .is_some_and(|it| Some(Content::of_seal(it)) == before && it.is_outdated_by(seal));
        let fate = match before {
            None => Fate::New,
            Some(before) if before == content => Fate::Kept,
            Some(_) if is_rewritten => Fate::Renewed("it was rewritten at another time".into()),
            Some(before) => match self.after_change(before, content.size) {
                refused @ Fate::Changed(_) => {
                    let unread =
                        Entry { kind: Kind::Checkpoint, content: before, modified: (0, 0) };
                    return Ok((refused, Some(listed.unwrap_or(unread))));
                }
                renewed => renewed,
            },
        };
        let entry = |kind| Some(Entry { kind, content, modified: self.modified });
        if report.verdict() == Verdict::Damaged && fate != Fate::Kept && !self.policy.is_forced {
            return Ok((Fate::Damaged, entry(Kind::Damaged)));
        }
        let is_foreign = matches!(own, Some(Err(SealError::NotASeal | SealError::Newer(_))));
        if earlier != Some(seal) {
            let may_replace = !is_foreign || self.policy.is_forced;
            let target = seal::path_for(&self.path);
            seal.write(WholeFile::create(&target, &[&self.path], may_replace)?)?;
        }
        Ok((fate, entry(Kind::Checkpoint)))
    }

    fn other_file(
        &self,
        source: &Source,
        threads: &Threads,
    ) -> Result<(Fate, Option<Entry>), WorkError> {
        let Some(content) = Content::read(source, source.size(), threads)? else {
            return Ok((Fate::Unsteady(UNSTEADY), None));
        };
        let has_grown = |before: Content| {
            Ok::<_, WorkError>(
                before.size < content.size
                    && Content::read(source, before.size, threads)? == Some(before),
            )
        };
        let fate = match self.listed.map(|entry| entry.content) {
            None => Fate::New,
            Some(before) if before == content => Fate::Kept,
            Some(before) if has_grown(before)? => Fate::Renewed("it has only grown".into()),
            Some(before) => self.after_change(before, content.size),
        };
        let entry = Entry { kind: Kind::Other, content, modified: self.modified };
        let is_taken = !matches!(fate, Fate::Changed(_));
        Ok((fate, is_taken.then_some(entry)))
    }

    fn after_change(&self, before: Content, size: u64) -> Fate {
        let fate = if self.policy.is_forced { Fate::Renewed } else { Fate::Changed };
        fate(before.difference(size))
    }
}
