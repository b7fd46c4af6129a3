//! Series of checkpoints: finding them in folders, checking them together, and choosing the one
//! to restart from.

mod batch;
mod checker;
mod latest;
mod listing;
mod naming;
mod order;
mod set_aside;

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::SystemTime;

use dumpview_formats::{Format, Identity, Role};

use crate::shell::name_of;
pub use batch::{Task, check_all};
pub use checker::{FileOutcome, SeriesChecker, Unopened};
pub use latest::{Acceptance, Choice, ChoiceError, PassedOver, choose, restart_series};
pub use listing::{Listing, folders_below};
pub use set_aside::{SetAside, set_aside};

/// A file of a series, as a glance at its headers shows it.
#[derive(Clone)]
pub struct ListedFile {
    /// Its path, beginning as the user typed it.
    pub path: PathBuf,
    /// Its format.
    pub format: &'static dyn Format,
    /// Its size in bytes.
    pub size: u64,
    /// When it was last written; none if it could not be opened, and is known only by its name.
    pub modified: Option<SystemTime>,
    /// Its time, step and role, as far as they can be read.
    pub identity: Identity,
}

impl ListedFile {
    fn name(&self) -> String {
        name_of(&self.path)
    }
}

/// One moment of a run: a file, or the parts of a multi-file snapshot.
#[derive(Clone)]
pub struct Checkpoint {
    /// Its files, in the order of their part numbers; never empty.
    pub parts: Vec<ListedFile>,
    /// Whether it is named as a multi-file snapshot, even if only one part is there.
    pub is_multi_file: bool,
}

impl Checkpoint {
    /// The file that stands for it.
    pub fn first(&self) -> &ListedFile {
        &self.parts[0]
    }

    /// Its simulated time.
    pub fn time(&self) -> Option<f64> {
        self.parts.iter().find_map(|part| part.identity.time)
    }

    /// The bytes of all its parts.
    pub fn size(&self) -> u64 {
        self.parts.iter().map(|part| part.size).sum()
    }
}

/// Snapshots that follow one another in one run.
#[derive(Clone)]
pub struct Series {
    /// Its file names as a shell pattern, such as `dump_*.sham`.
    pub pattern: String,
    /// The format of its files.
    pub format: &'static dyn Format,
    /// What its files are good for.
    pub role: Role,
    /// Whether its names have a counter. If not, it is a file that stands alone.
    pub is_numbered: bool,
    /// The oldest first; never empty.
    pub checkpoints: Vec<Checkpoint>,
    /// The positions of the snapshots whose names tell their order, in that order.
    by_name: Vec<usize>,
    /// For the position of each of those, its place in `by_name`.
    ranks: HashMap<usize, usize>,
    /// Companions that are named as those of its checkpoints, but whose checkpoint is gone.
    orphans: Vec<PathBuf>,
}
