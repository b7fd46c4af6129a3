//! Finding the file and the object that a name stands for.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use dumpview_formats::{Array, ArrayId, FileId, Format, Layout, Named, References, Search, text};
use itertools::Itertools;

use super::ahead::{Ahead, Wanted};
use super::arrays::Resolved;
use super::files::Found;
use super::locate::{Located, Reach};
use super::{Files, Flaw, Hit, MAIN, Trail};
use crate::open::{OpenFile, may_have_lost_arrays};

/// The most files that one checkpoint is followed into.
const MAX_FILES: usize = 1 << 16;
/// As many soft and external links as libhdf5 follows for one path.
pub(super) const MAX_LINKS: usize = 16;
/// The most numbered sources and objects behind links, which a small file can multiply.
const MAX_STEPS: usize = 1 << 20;

/// What is kept of a file while references are followed.
pub(super) struct Outline {
    /// Each with whether the file has all its blocks.
    pub arrays: Vec<(Arc<Array>, bool)>,
    pub names: BTreeMap<String, Named>,
    pub references: References,
    may_have_lost_names: bool,
    time: Option<f64>,
}

impl Outline {
    pub fn of(layout: &Layout) -> Self {
        let kept = |array: &Array| (Arc::new(array.clone()), array.is_complete_in(&layout.source));
        Outline {
            arrays: layout.arrays.iter().map(kept).collect(),
            names: layout.parsed.names().into_iter().collect(),
            references: layout.parsed.references().cloned().unwrap_or_default(),
            may_have_lost_names: may_have_lost_arrays(layout),
            time: layout.summary.identity.time,
        }
    }
}

/// A file that names another, the variable of the search, and the name.
pub(super) type Name = (FileId, &'static str, String);

/// An object of some file.
#[derive(Clone)]
pub(super) struct Object {
    pub file: FileId,
    /// Without any link in it; empty for the root.
    pub path: String,
    pub array: Option<ArrayId>,
}

/// Why a name leads to no object. Texts name what was looked for, and say why.
#[derive(Clone)]
pub(super) enum Gap {
    Absent(String),
    /// The file is damaged or unreadable, which its own check tells.
    Lost,
    Barred(String),
}

pub(super) struct Explorer {
    pub files: Arc<Files>,
    pub trails: BTreeMap<FileId, Trail>,
    /// The files whose references are yet to be followed.
    pub pending: VecDeque<FileId>,
    /// None while an array's own sources are being looked up.
    pub resolved: HashMap<(FileId, ArrayId), Option<Resolved>>,
    /// The size of all files so far.
    pub bytes: u64,
    reach: Reach,
    outlines: HashMap<FileId, Option<Rc<Outline>>>,
    by_key: HashMap<(u64, u64), FileId>,
    by_name: HashMap<Name, Result<FileId, Gap>>,
    ahead: Ahead,
    steps_left: usize,
}

impl Explorer {
    pub fn new(layout: &Layout, format: &'static dyn Format, further: &[PathBuf]) -> Self {
        let files = Arc::new(Files::new(&layout.source, format));
        let mut explorer = Explorer {
            by_key: HashMap::from([(files.get(MAIN).key, MAIN)]),
            files,
            trails: BTreeMap::new(),
            pending: VecDeque::new(),
            resolved: HashMap::new(),
            bytes: layout.source.size(),
            reach: Reach::new(layout.source.path(), further),
            outlines: HashMap::new(),
            by_name: HashMap::new(),
            ahead: Ahead::default(),
            steps_left: MAX_STEPS,
        };
        explorer.admit(MAIN, Outline::of(layout));
        explorer
    }

    fn admit(&mut self, file: FileId, outline: Outline) {
        self.trail(file).time = outline.time;
        self.outlines.insert(file, Some(outline.into()));
        self.pending.push_back(file);
    }

    /// Says that a file is about to ask for these others.
    pub fn look_ahead(&mut self, referrer: FileId, wanted: impl FnOnce() -> Vec<Wanted>) {
        if self.files.are_remote() {
            let room = (MAX_FILES + 1).saturating_sub(self.by_key.len());
            let wanted = wanted().into_iter().unique_by(|it| it.key(referrer));
            let new = wanted.filter(|it| !self.by_name.contains_key(&it.key(referrer))).take(room);
            let is_known = |found: &Found| self.by_key.contains_key(&found.key);
            self.ahead.fetch(new, referrer, (&self.files, &self.reach), is_known);
        }
    }

    pub fn trail(&mut self, file: FileId) -> &mut Trail {
        self.trails.entry(file).or_default()
    }

    /// Parses a file unless that has been done.
    pub fn outline(&mut self, file: FileId) -> Result<Rc<Outline>, Gap> {
        if let Entry::Vacant(unread) = self.outlines.entry(file) {
            unread.insert(None);
            if let Some(outline) = self.ahead.outlines.remove(&self.files.get(file).path) {
                self.admit(file, outline);
            } else if let Some(source) = self.files.open(file) {
                self.admit(file, Outline::of(&OpenFile::parse(&source, self.files.format).layout));
                self.files.retire(&source);
            }
        }
        self.outlines[&file].clone().ok_or(Gap::Lost)
    }

    /// Whether the file is sound as far as its names go.
    pub fn has_all_names(&mut self, file: FileId) -> bool {
        self.outline(file).is_ok_and(|outline| !outline.may_have_lost_names)
    }

    pub fn spend(&mut self, steps: usize) -> Result<(), Gap> {
        let limit = || format!("more objects than the limit of {}", text::count(MAX_STEPS));
        self.steps_left = self.steps_left.checked_sub(steps).ok_or_else(|| Gap::Barred(limit()))?;
        Ok(())
    }

    /// Records a flaw of the array or link at a path.
    pub fn flag(&mut self, file: FileId, flaw: Flaw, path: &str) -> &mut Hit {
        let hit = self.trail(file).flaws.entry(flaw).or_default();
        add_once(&mut hit.paths, path);
        hit
    }

    /// Records that the array or link at a path names another file.
    pub fn note_use(&mut self, file: FileId, other: FileId, path: &str) {
        if other != file {
            add_once(self.trail(file).uses.entry(other).or_default(), path);
        }
    }

    /// The file that another one names.
    pub fn file(&mut self, referrer: FileId, name: &str, search: &Search) -> Result<FileId, Gap> {
        let key = (referrer, search.variable, name.to_owned());
        if let Some(known) = self.by_name.get(&key) {
            return known.clone();
        }
        let locate = || self.reach.locate(name, search, &self.files.get(referrer).path);
        let file = match self.ahead.places.remove(&key).unwrap_or_else(locate) {
            Located::Allowed(path, metadata) => self.number(Found::new(path, &metadata)),
            Located::Barred(path, why) => {
                let gap = Gap::Barred(format!("{}, {why}", path.display()));
                self.files.bar(path);
                Err(gap)
            }
            Located::Unreadable(path, error) => {
                self.files.fail(&path, format!("cannot open it: {error}"));
                Err(Gap::Lost)
            }
            Located::Absent => Err(absent(name, format!("{name} (not found)"))),
        };
        self.by_name.insert(key, file.clone());
        file
    }

    fn number(&mut self, found: Found) -> Result<FileId, Gap> {
        if let Some(&file) = self.by_key.get(&found.key) {
            return Ok(file);
        }
        if self.by_key.len() > MAX_FILES {
            self.files.bar(found.path);
            let limit = text::count(MAX_FILES);
            return Err(Gap::Barred(format!("more files than the limit of {limit}")));
        }
        self.bytes = self.bytes.saturating_add(found.size);
        Ok(*self.by_key.entry(found.key).or_insert(self.files.add(found)))
    }

    /// The object at a path from the root of a file, through any links.
    pub fn object(&mut self, file: FileId, path: &str) -> Result<Object, Gap> {
        self.descend(Object::root(file), path, &mut { MAX_LINKS })
    }

    fn descend(&mut self, from: Object, path: &str, links: &mut usize) -> Result<Object, Gap> {
        let mut at = if path.starts_with('/') { Object::root(from.file) } else { from };
        self.outline(at.file)?;
        for name in path.split('/').filter(|name| !matches!(*name, "" | ".")) {
            let (outline, next) = (self.outline(at.file)?, format!("{}/{name}", at.path));
            at = match outline.names.get(&next) {
                Some(Named::Array(id)) => Object { path: next, array: Some(*id), ..at },
                Some(Named::Group) => Object { path: next, array: None, ..at },
                Some(Named::Alias(target)) if *links > 0 => {
                    *links -= 1;
                    self.descend(at, target, links)?
                }
                Some(Named::Link(position)) if *links > 0 => {
                    *links -= 1;
                    let link = &outline.references.links[*position];
                    let file = self.file(at.file, &link.file, link.search)?;
                    self.descend(Object::root(file), &link.target, links)?
                }
                Some(_) => return Err(Gap::Absent(format!("{path} (behind too many links)"))),
                None if outline.may_have_lost_names => return Err(Gap::Lost),
                None => {
                    let file = self.files.get(at.file).path;
                    return Err(absent(name, format!("{path} (not in {})", file.display())));
                }
            };
        }
        Ok(at)
    }
}

impl Object {
    fn root(file: FileId) -> Self {
        Object { file, path: String::new(), array: None }
    }
}

/// A name that was no UTF-8 has not been looked for as it is stored.
fn absent(name: &str, words: String) -> Gap {
    match name.contains(char::REPLACEMENT_CHARACTER) {
        true => Gap::Barred(format!("{name}, whose name is not UTF-8")),
        false => Gap::Absent(words),
    }
}

fn add_once(paths: &mut Vec<String>, path: &str) {
    if paths.last().is_none_or(|last| last != path) {
        paths.push(path.into());
    }
}
