//! The files that a checkpoint leads to, of which few are open at a time.

use std::collections::{BTreeSet, VecDeque};
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use dumpview_formats::{Disturbance, FileId, Format, Layout, OpenError, OtherFiles, Source};

use super::MAIN;
use crate::work::{Threads, contain};

/// How many files stay open for their values, and how many for their metadata.
const KEPT_SOURCES: usize = 16;
const KEPT_LAYOUTS: usize = 2;

/// A file as it was when it was found.
#[derive(Clone)]
pub(crate) struct Found {
    pub path: PathBuf,
    /// Its device and inode.
    pub key: (u64, u64),
    pub size: u64,
    modified: Option<SystemTime>,
}

impl Found {
    pub(super) fn new(path: PathBuf, metadata: &Metadata) -> Self {
        let key = (metadata.dev(), metadata.ino());
        Found { path, key, size: metadata.len(), modified: metadata.modified().ok() }
    }

    /// None if it is no longer the one that was found.
    pub(super) fn open(&self) -> Result<Option<Arc<Source>>, OpenError> {
        let source = Source::open(&self.path)?;
        Ok((!self.has_changed()).then(|| source.into()))
    }

    fn has_changed(&self) -> bool {
        let now = self.path.metadata().map(|metadata| Found::new(PathBuf::new(), &metadata));
        let stamp = |found: &Found| (found.key, found.size, found.modified);
        !now.is_ok_and(|now| stamp(&now) == stamp(self))
    }
}

pub(crate) struct Files {
    pub format: &'static dyn Format,
    main: Arc<Source>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    found: Vec<Found>,
    /// What is named and exists, but is not followed.
    barred: BTreeSet<PathBuf>,
    /// The first file that could not be read, and why.
    failure: Option<(PathBuf, String)>,
    sources: VecDeque<(FileId, Arc<Source>)>,
    layouts: VecDeque<(FileId, Arc<Layout>)>,
}

impl Files {
    pub(super) fn new(main: &Arc<Source>, format: &'static dyn Format) -> Self {
        let path = main.path().to_owned();
        let found = match path.metadata() {
            Ok(metadata) => Found::new(path, &metadata),
            Err(_) => Found { path, key: (0, 0), size: main.size(), modified: None },
        };
        let state = State { found: vec![found], ..State::default() }.into();
        Files { format, main: main.clone(), state }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn add(&self, found: Found) -> FileId {
        let mut state = self.state();
        state.found.push(found);
        state.found.len() - 1
    }

    pub(super) fn bar(&self, path: PathBuf) {
        self.state().barred.insert(path);
    }

    pub(super) fn fail(&self, path: &Path, cause: String) {
        self.state().failure.get_or_insert((path.into(), cause));
    }

    pub fn get(&self, file: FileId) -> Found {
        self.state().found[file].clone()
    }

    /// All but the main file.
    pub fn others(&self) -> Vec<Found> {
        self.state().found[MAIN + 1..].to_vec()
    }

    /// Opens a file anew, if it is still the one that was found. [`Self::trouble`] tells why not.
    pub fn open(&self, file: FileId) -> Option<Arc<Source>> {
        if file == MAIN {
            return Some(self.main.clone());
        }
        let found = self.get(file);
        let fail = |error| self.fail(&found.path, format!("cannot open it: {error}"));
        found.open().map_err(fail).ok()?
    }

    /// Whether each call waits for a server, as it does for the main file.
    pub fn are_remote(&self) -> bool {
        self.main.is_remote()
    }

    /// The result for each item, in their order. The crowd works for one master on a network at a
    /// time: many are checked side by side, and would multiply the threads and the open files.
    pub fn map<T: Send, R: Send>(
        &self,
        crowd: &Threads,
        items: impl IntoIterator<Item = T>,
        work: impl Fn(T) -> R + Sync,
    ) -> Vec<R> {
        static TURN: Mutex<()> = Mutex::new(());
        let items = Vec::from_iter(items);
        // A whole crowd gets on as fast as all the masters would by themselves, so it is worth a wait.
        let is_whole = items.len().min(crowd.count) >= Threads::DEFAULT_LIMIT;
        let take_turn = || if is_whole { TURN.lock().ok() } else { TURN.try_lock().ok() };
        match self.are_remote().then(take_turn).flatten() {
            Some(_turn) => crowd.map(items, work),
            None => items.into_iter().map(work).collect(),
        }
    }

    /// Remembers a failed read of a file that is about to be closed.
    pub fn retire(&self, source: &Source) {
        if let Some(cause) = source.failure() {
            self.fail(source.path(), cause);
        }
    }

    /// Closes all that were kept open.
    pub fn close(&self) {
        let sources = std::mem::take(&mut self.state().sources);
        sources.iter().for_each(|(_, source)| self.retire(source));
        self.state().layouts.clear();
    }

    /// The first of the other files that has changed or could not be read.
    pub fn trouble(&self) -> Option<(PathBuf, Disturbance)> {
        self.close();
        let crowd = Threads::new(Some(1)).waiting();
        let changed = self.map(&crowd, self.others(), |it| Some(it).filter(Found::has_changed));
        let changed = changed.into_iter().flatten().next();
        let failed =
            || self.state().failure.clone().map(|(at, why)| (at, Disturbance::Failed(why)));
        changed.map(|found| (found.path, Disturbance::Changed)).or_else(failed)
    }
}

/// The entry of a file, which then counts as the newest.
fn recall<T>(kept: &mut VecDeque<(FileId, Arc<T>)>, file: FileId) -> Option<Arc<T>> {
    let entry = kept.remove(kept.iter().position(|(id, _)| *id == file)?)?;
    kept.push_front(entry);
    Some(kept[0].1.clone())
}

impl OtherFiles for Files {
    fn source(&self, file: FileId) -> Option<Arc<Source>> {
        if let Some(source) = recall(&mut self.state().sources, file) {
            return Some(source);
        }
        let source = self.open(file)?;
        let mut state = self.state();
        state.sources.push_front((file, source.clone()));
        let oldest = (state.sources.len() > KEPT_SOURCES).then(|| state.sources.pop_back());
        drop(state);
        if let Some((_, oldest)) = oldest.flatten() {
            self.retire(&oldest);
        }
        Some(source)
    }

    fn layout(&self, file: FileId) -> Option<Arc<Layout>> {
        if let Some(layout) = recall(&mut self.state().layouts, file) {
            return Some(layout);
        }
        let source = self.source(file)?;
        let layout = Arc::new(contain(|| self.format.parse(&source)).ok()?);
        let mut state = self.state();
        state.layouts.push_front((file, layout.clone()));
        state.layouts.truncate(KEPT_LAYOUTS);
        Some(layout)
    }

    fn paths(&self) -> Vec<PathBuf> {
        let barred = self.state().barred.clone();
        self.others().into_iter().map(|found| found.path).chain(barred).collect()
    }

    fn disturbance(&self) -> Option<Disturbance> {
        self.trouble().map(|(path, disturbance)| match disturbance {
            Disturbance::Failed(why) => Disturbance::Failed(format!("{}: {why}", path.display())),
            changed => changed,
        })
    }
}
