//! Checkpoints and their series: finding them among files, checking their files together, and
//! choosing the one to restart from.
//!
//! `listing` finds the files and puts like-named ones into a `family`, whose numbers `counters` and
//! `runs` sort into parts, steps and runs, unless a `pattern` does. `joining` then brings together
//! what is named differently, and `order` makes a [`Series`] of each result.

mod adoption;
mod archives;
mod batch;
mod checker;
mod completeness;
mod counters;
mod family;
mod glance;
mod joining;
mod latest;
mod listing;
mod masters;
mod name;
mod open_files;
mod order;
mod pattern;
mod runs;
mod selection;
mod set_aside;
mod single;
mod step_folders;
mod walk;
mod watch;
mod writers;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use dumpview_formats::Format;

use crate::inventory::FolderSeals;
pub use batch::{Task, check_all};
pub use checker::{FileOutcome, SeriesChecker, SetReport, Unopened};
pub use completeness::note_if_part;
pub use glance::{ListedFile, Moment};
pub use latest::{Acceptance, Choice, Judgement, PassedOver, Stop, choose};
pub use listing::{Listing, Search};
pub use pattern::Pattern;
pub use selection::{ChoiceError, Selection, Standing, restart_series};
pub use set_aside::{FolderLock, SetAside, set_aside};
pub(crate) use single::namesake;
pub use single::{NotSingle, Single};
pub use watch::Watch;

/// One moment of a run: a file, or several that pass or fail together. The sources of a master are
/// not among them; its check finds those.
#[derive(Clone)]
pub struct Checkpoint {
    /// What it is known by: what its code is given, or else its first part, or else its folder.
    pub path: PathBuf,
    /// Its files, in the order of their names; never empty.
    pub parts: Vec<ListedFile>,
    /// Its time and step, by its first and its last file.
    pub moment: Moment,
    /// The counter in its name.
    pub number: Option<u64>,
    /// Whether it is in its series for its content alone, its name being unlike the others.
    pub is_named_otherwise: bool,
    /// The folder that holds it and no other checkpoint of its series.
    folder: Option<PathBuf>,
    /// Whether it is made of parts, even if only one is there.
    is_set: bool,
    /// The numbers by which its name sorts; none if the name says nothing about the order.
    key: Option<Vec<u64>>,
    /// False for one that was listed only to judge its neighbours, which the user has named.
    pub is_candidate: bool,
}

impl Checkpoint {
    /// Its first file.
    pub fn first(&self) -> &ListedFile {
        &self.parts[0]
    }

    /// The size of its first or its last file, whichever is larger. The others are not looked at.
    pub fn part_size(&self) -> u64 {
        let ends = [self.parts.first(), self.parts.last()].into_iter().flatten();
        ends.map(|part| part.glance().size).max().unwrap_or(0)
    }

    /// The folder that its step's folder, or else all of its parts, lie in.
    fn home(&self) -> &Path {
        let start = self.folder.as_ref().unwrap_or(&self.first().path);
        let holds_all =
            |folder: &&Path| self.parts.iter().all(|part| part.path.starts_with(folder));
        start.ancestors().skip(1).find(holds_all).unwrap_or(Path::new(""))
    }
}

/// What the division into checkpoints and their order rest on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grounds {
    /// The times in the files, or the user's pattern.
    Content,
    /// The names, as no file has a time.
    NamesWithoutTime,
    /// The names, as all files have one time. They could as well be the parts of one checkpoint.
    NamesAtOneTime,
    /// Nothing tells rank from step.
    Unclear,
}

/// Checkpoints that follow one another in one run.
#[derive(Clone)]
pub struct Series {
    /// Its names below the folder as a shell pattern, such as `dump_*.sham`.
    pub pattern: String,
    /// The same for `--pattern`. Where the grounds leave it open, it takes a number for a part's.
    pub template: String,
    /// The format of its files.
    pub format: &'static dyn Format,
    /// How likely a restart is to come from it.
    pub standing: Standing,
    /// What its division and its order rest on.
    pub grounds: Grounds,
    /// Whether its names have a counter. If not, it is a file that stands alone.
    pub is_numbered: bool,
    /// Whether its checkpoints lie in a subfolder, not side by side in the folder given.
    pub is_nested: bool,
    /// The oldest first; never empty.
    pub checkpoints: Vec<Checkpoint>,
    /// The folder that holds all its checkpoints, if they have one in common.
    home: Option<PathBuf>,
    /// Whether its checkpoints are surely of one run, so that each can be held against the last.
    is_comparable: bool,
    /// The positions of the checkpoints whose names tell their order, in that order.
    by_name: Vec<usize>,
    /// For the position of each of those, its place in `by_name`.
    ranks: HashMap<usize, usize>,
    /// Whether any of its checkpoints has a companion.
    has_companions: bool,
    /// Companions that are named as those of its checkpoints, but whose checkpoint is gone.
    orphans: Vec<PathBuf>,
    /// Those of its listing.
    seals: Arc<FolderSeals>,
}
