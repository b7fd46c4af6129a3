//! Following what a file names in other files: virtual datasets, external storage and links.
//!
//! Each file is parsed once and closed again. What is kept of it suffices to read its values later.

mod ahead;
mod arrays;
mod files;
mod flaw;
mod links;
mod locate;
mod lookup;
mod stored;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use dumpview_formats::{FileId, Followed, Format, Layout};

use ahead::Wanted;
pub(crate) use files::Files;
pub(crate) use flaw::{Flaw, Hit};
use lookup::Explorer;
pub(crate) use stored::{raw_arrays, split};

/// The number of the file that was opened by name.
pub(crate) const MAIN: FileId = 0;

/// A file and all that it leads to.
pub(crate) struct Sources {
    pub files: Arc<Files>,
    /// The folders that were allowed beside the main file's own.
    pub further: Vec<PathBuf>,
    /// One for each file that describes itself, which raw files do not.
    pub trails: BTreeMap<FileId, Trail>,
    /// The objects behind the main file's links.
    pub grafts: Vec<Graft>,
    /// Whether those links may lead to more arrays than are listed.
    pub hides_arrays: bool,
}

/// What following one file's references has shown.
#[derive(Default)]
pub(crate) struct Trail {
    /// The simulated time that it states.
    pub time: Option<f64>,
    pub followed: Followed,
    /// The files that it names, each with the paths of the arrays and links that do so.
    pub uses: BTreeMap<FileId, Vec<String>>,
    /// Where each of its links ends, by its path.
    pub links: BTreeMap<String, LinkEnd>,
    pub flaws: BTreeMap<Flaw, Hit>,
}

/// How far a link leads.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum LinkEnd {
    Nowhere,
    /// Its file is there, which shows that the link is meant to have a target.
    DamagedFile,
    Object,
}

/// An object of some file, as the main file has it under another path.
pub(crate) struct Graft {
    pub path: String,
    pub file: FileId,
    pub target: String,
}

impl Sources {
    /// Follows the references of a file, into its own folder and the `further` ones.
    pub fn follow(layout: &Layout, format: &'static dyn Format, further: &[PathBuf]) -> Self {
        let mut explorer = Explorer::new(layout, format, further);
        while let Some(file) = explorer.pending.pop_front() {
            if let Ok(outline) = explorer.outline(file) {
                explorer.look_ahead(file, || Wanted::of(&outline.references));
            }
            explorer.follow_arrays(file);
            explorer.follow_links(file);
        }
        let (grafts, hides_arrays) = explorer.graft_links();
        let Explorer { files, trails, .. } = explorer;
        Sources { files, further: further.into(), trails, grafts, hides_arrays }
    }

    pub fn main(&self) -> &Trail {
        &self.trails[&MAIN]
    }
}
