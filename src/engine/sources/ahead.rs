//! On a network, finding and parsing many named files at a time, before each has its turn.
//!
//! This decides nothing. The files are still numbered and judged in the order in which they are
//! named, and one that could not be read here is tried again then.

use std::collections::HashMap;
use std::path::PathBuf;

use dumpview_formats::{Borrowed, FileId, Mapping, References, Search};
use itertools::Itertools;

use super::Files;
use super::files::Found;
use super::locate::{Located, Reach};
use super::lookup::{Name, Outline};
use crate::open::OpenFile;
use crate::work::{Load, Threads};

/// How far to look ahead in a numbered series, whose end is not stated.
const NUMBERS: u64 = 32;

/// A file that another one names.
pub(super) struct Wanted {
    name: String,
    search: &'static Search,
    describes_itself: bool,
}

impl Wanted {
    /// All that a file names, and of a numbered series the first.
    pub fn of(references: &References) -> Vec<Self> {
        let mut all = Vec::new();
        for borrower in &references.arrays {
            let search = borrower.search;
            match &borrower.from {
                Borrowed::Bytes(named) => all.extend(named.iter().map(|(name, _)| Wanted {
                    name: name.clone(),
                    search,
                    describes_itself: false,
                })),
                Borrowed::Arrays(mappings) => {
                    all.extend(mappings.iter().flat_map(|it| Self::mapped(it, search, 0)))
                }
            }
        }
        all.extend(references.links.iter().map(|link| Wanted {
            name: link.file.clone(),
            search: link.search,
            describes_itself: true,
        }));
        all
    }

    /// The next files of a numbered mapping, if they are due at this number.
    pub fn numbered(mapping: &Mapping, search: &'static Search, number: u64) -> Vec<Self> {
        let next = (number..number + NUMBERS).filter(|_| number.is_multiple_of(NUMBERS));
        next.flat_map(|number| Self::mapped(mapping, search, number)).collect()
    }

    fn mapped(mapping: &Mapping, search: &'static Search, number: u64) -> Option<Self> {
        Some(Wanted { name: mapping.file.as_ref()?.with(number), search, describes_itself: true })
    }

    pub fn key(&self, referrer: FileId) -> Name {
        (referrer, self.search.variable, self.name.clone())
    }
}

/// What is known before it is asked for.
#[derive(Default)]
pub(super) struct Ahead {
    pub places: HashMap<Name, Located>,
    pub outlines: HashMap<PathBuf, Outline>,
    load: Load,
}

impl Ahead {
    /// Looks for the files, and parses those that may be followed and are not known.
    pub fn fetch(
        &mut self,
        wanted: impl Iterator<Item = Wanted>,
        referrer: FileId,
        (files, reach): (&Files, &Reach),
        is_known: impl Fn(&Found) -> bool,
    ) {
        let (alone, from) = (Threads::new(Some(1)), files.get(referrer).path);
        let wanted = wanted.filter(|it| !self.places.contains_key(&it.key(referrer))).collect_vec();
        let places =
            files.map(&alone.waiting(), &wanted, |it| reach.locate(&it.name, it.search, &from));
        let mut unread = Vec::new();
        for (wanted, place) in wanted.iter().zip(places) {
            if let (Located::Allowed(path, metadata), true) = (&place, wanted.describes_itself) {
                unread.push(Found::new(path.clone(), metadata));
            }
            self.places.insert(wanted.key(referrer), place);
        }
        let mut unread =
            unread.into_iter().filter(|it| !is_known(it)).unique_by(|it| it.key).peekable();
        while unread.peek().is_some() {
            let crowd = self.load.crowd(&alone);
            let next = unread.by_ref().take(crowd.as_ref().map_or(1, Load::batch));
            let outlines = files.map(crowd.as_ref().unwrap_or(&alone), next, |found| {
                let source = found.open().ok()??;
                let outline = Outline::of(&OpenFile::parse(&source, files.format).layout);
                self.load.weigh(source.bytes_requested());
                source.failure().is_none().then_some((found.path, outline))
            });
            self.outlines.extend(outlines.into_iter().flatten());
        }
    }
}
