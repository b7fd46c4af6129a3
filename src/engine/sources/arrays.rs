//! Working out the shape and the storage of an array from its sources, as libhdf5 does on opening.

use std::sync::Arc;

use dumpview_formats::{
    Array, ArrayId, Borrowed, Borrower, ByteRange, Cells, Conversion, Dims, FileId, Lender, Mapped,
    MappedShare, Mapping, RawStretch, Selection, Storage, text,
};
use itertools::Itertools;

use super::Flaw;
use super::ahead::Wanted;
use super::lookup::{Explorer, Gap};

/// The most virtual arrays that a value passes through.
const MAX_DEPTH: usize = 32;
/// The most mappings, at all depths, behind one array.
const MAX_MAPPINGS: u64 = 1 << 22;
/// Reading an array may move this much, and so many times the size of all its files: deflate packs
/// about 1,000 to 1 at best.
const FREE_BYTES: f64 = (1u64 << 30) as f64;
const MAX_EXPANSION: f64 = 1024.0;

/// An array that is ready to lend its values.
#[derive(Clone)]
pub(super) struct Resolved {
    pub lender: Lender,
    is_complete: bool,
    depth: usize,
    mappings: u64,
    /// How many elements are moved for each that is read.
    effort: f64,
}

/// One array whose sources are being looked up.
struct Task<'a> {
    explorer: &'a mut Explorer,
    file: FileId,
    borrower: &'a Borrower,
    array: &'a Array,
    depth: usize,
    obstacle: Option<String>,
}

/// A mapping, or one block of a numbered one, with its source unless that is lost.
struct Pairing<'a> {
    mapping: &'a Mapping,
    to: Cells,
    source: Option<Resolved>,
}

impl Explorer {
    pub(super) fn follow_arrays(&mut self, file: FileId) {
        let Ok(outline) = self.outline(file) else { return };
        for id in outline.references.arrays.iter().map(|borrower| borrower.array) {
            if let Some(resolved) = self.resolve(file, id, 0) {
                self.trail(file).followed.arrays.insert(id, Array::clone(&resolved.lender.array));
            }
        }
    }

    /// None if the array is waiting for this very answer.
    pub(super) fn resolve(&mut self, file: FileId, id: ArrayId, depth: usize) -> Option<Resolved> {
        let outline = self.outline(file).ok()?;
        let (array, is_complete) = outline.arrays[id].clone();
        let borrowers = &outline.references.arrays;
        let Ok(position) = borrowers.binary_search_by_key(&id, |borrower| borrower.array) else {
            let lender = Lender { file, id, array };
            return Some(Resolved { lender, is_complete, depth: 0, mappings: 0, effort: 1.0 });
        };
        if let Some(known) = self.resolved.get(&(file, id)) {
            return known.clone();
        }
        self.resolved.insert((file, id), None);
        let borrower = &borrowers[position];
        let task = Task { explorer: self, file, borrower, array: &array, depth, obstacle: None };
        let resolved = Some(task.run());
        self.resolved.insert((file, id), resolved.clone());
        resolved
    }

    /// An array of another file, under a path of the main one.
    pub(super) fn linked(&self, path: String, source: &Resolved) -> Array {
        let Lender { file, id, array } = &source.lender;
        let all = Selection::new(&Cells::All, &array.shape, 0);
        let share = |all: Selection| MappedShare {
            to: all.clone(),
            from: Some((source.lender.clone(), all)),
        };
        let mapped = Mapped {
            words: format!("are {} of {}", array.path, self.files.get(*file).path.display()),
            obstacle: (array.obstacle().map(Into::into)).or_else(|| self.excess(array, 1.0)),
            is_complete: source.is_complete,
            shares: all.map(share).into_iter().collect(),
            stretches: Vec::new(),
            decoded_as: array.mapped().and_then(|it| it.decoded_as).or(Some((*file, *id))),
            files: Some(self.files.clone()),
        };
        let storage = Storage::Mapped(mapped.into());
        Array {
            shapeless: array.shapeless,
            fill: array.fill.clone(),
            non_finite: array.non_finite,
            ..Array::new(path, array.element.clone(), array.shape.clone(), storage)
        }
    }

    /// The obstacle of an array that takes far more work than its files account for.
    fn excess(&self, array: &Array, effort: f64) -> Option<String> {
        let moved = array.elements() as f64 * array.element.size() as f64 * effort;
        (moved > FREE_BYTES + MAX_EXPANSION * self.bytes as f64)
            .then(|| format!("are past the limit of {MAX_EXPANSION} times what their files store"))
    }
}

impl<'a> Task<'a> {
    fn run(mut self) -> Resolved {
        let mut array = self.array.clone();
        let (mut shares, mut stretches, mut sources) = (Vec::new(), Vec::new(), Vec::new());
        match &self.borrower.from {
            Borrowed::Bytes(named) => stretches = self.stretches(named),
            Borrowed::Arrays(mappings) => {
                let pairings = mappings.iter().flat_map(|it| self.pairings(it)).collect_vec();
                if self.obstacle.is_none() {
                    array.shape = grown_shape(&array.shape, &pairings);
                }
                for pairing in pairings {
                    let Some(share) = self.share(&pairing, &array.shape) else { continue };
                    let source = pairing.source.filter(|_| share.from.is_some());
                    sources.extend(source.map(|source| (share.to.count(), source)));
                    shares.push(share);
                }
            }
        }

        let each = || sources.iter().map(|(_, source)| source);
        let depth = 1 + each().map(|source| source.depth).max().unwrap_or(0);
        let mappings = each().map(|it| it.mappings).fold(shares.len() as u64, u64::saturating_add);
        let moved: f64 = sources.iter().map(|(count, it)| *count as f64 * it.effort).sum();
        let effort = (moved / array.elements().max(1) as f64).max(1.0);
        if depth > MAX_DEPTH {
            self.give_up(too_deep());
        }
        if mappings > MAX_MAPPINGS {
            self.give_up(format!("more mappings than the limit of {}", text::count(MAX_MAPPINGS)));
        }
        let decoded_as = self.decoded_as(each());
        let inherited = each().find_map(|source| source.lender.array.obstacle()).map(Into::into);
        let is_unfollowed = self.obstacle.is_some();
        let obstacle = self.obstacle.or(inherited).or_else(|| self.explorer.excess(&array, effort));
        let is_whole = sources.len() == shares.len()
            && each().all(|source| source.is_complete)
            && stretches.iter().all(|stretch| stretch.file.is_some());
        // What is not followed is not known to be incomplete.
        let is_complete = is_whole || is_unfollowed;
        if obstacle.is_some() {
            shares.clear();
        }
        let words = array.obstacle().unwrap_or_default().into();
        let files = Some(self.explorer.files.clone() as _);
        let mapped = Mapped { words, obstacle, is_complete, shares, stretches, decoded_as, files };
        array.storage = Storage::Mapped(mapped.into());
        let lender = Lender { file: self.file, id: self.borrower.array, array: Arc::new(array) };
        Resolved { lender, is_complete, depth, mappings, effort }
    }

    fn flag(&mut self, flaw: Flaw) {
        let hit = self.explorer.flag(self.file, flaw, &self.array.path);
        hit.origin.get_or_insert((self.borrower.at, self.borrower.when_absent));
    }

    /// Leaves the array unchecked and unread, because its values come from `what`.
    fn give_up(&mut self, what: String) {
        self.obstacle.get_or_insert(format!("come from {what}"));
        self.flag(Flaw::Unfollowed(what));
    }

    fn report(&mut self, gap: Gap) {
        match gap {
            Gap::Absent(what) => self.flag(Flaw::Absent(what)),
            Gap::Barred(what) => self.give_up(what),
            Gap::Lost => {}
        }
    }

    fn other_file(&mut self, name: &str) -> Result<FileId, Gap> {
        let other = self.explorer.file(self.file, name, self.borrower.search)?;
        self.explorer.note_use(self.file, other, &self.array.path);
        Ok(other)
    }

    fn stretches(&mut self, named: &[(String, ByteRange)]) -> Vec<RawStretch> {
        let size = self.array.elements().saturating_mul(self.array.element.size().into());
        let size = u64::try_from(size).unwrap_or(u64::MAX);
        let (mut stretches, mut done) = (Vec::new(), 0);
        for (name, range) in named {
            let (offset, len) = (range.start, range.len().min(size - done));
            if len == 0 {
                continue;
            }
            let file = self.other_file(name).map_err(|gap| self.report(gap)).ok();
            let has = file.map(|file| self.explorer.files.get(file).size);
            let present = has.map_or(0, |has| has.saturating_sub(offset).min(len));
            if let Some(has) = has.filter(|_| present < len) {
                let (has, needed) = (text::counted(has, "byte"), text::count(offset + len));
                self.flag(Flaw::Misfit(format!("{name}, which has {has} of the {needed} needed")));
            }
            stretches.push(RawStretch { bytes: done..done + present, file, offset });
            stretches.push(RawStretch { bytes: done + present..done + len, file: None, offset });
            done += len;
        }
        if done < size {
            let (done, size) = (text::count(done), text::counted(size, "byte"));
            self.flag(Flaw::Misfit(format!("files that are listed for {done} of their {size}")));
        }
        stretches.push(RawStretch { bytes: done..size, file: None, offset: 0 });
        stretches.retain(|stretch| !stretch.bytes.is_empty());
        stretches
    }

    fn source(&mut self, mapping: &Mapping, number: u64) -> Result<Resolved, Gap> {
        let file = match &mapping.file {
            Some(name) => self.other_file(&name.with(number))?,
            None => self.file,
        };
        let path = mapping.array.with(number);
        let object = self.explorer.object(file, &path)?;
        let id = object.array.ok_or_else(|| Gap::Absent(format!("{path} (not a dataset)")))?;
        if self.depth >= MAX_DEPTH {
            return Err(Gap::Barred(too_deep()));
        }
        self.explorer.resolve(object.file, id, self.depth + 1).ok_or_else(|| {
            self.flag(Flaw::Cycle);
            Gap::Lost
        })
    }

    fn pairings(&mut self, mapping: &'a Mapping) -> Vec<Pairing<'a>> {
        let Some((axis, stripes)) = mapping.to.growth().filter(|_| mapping.is_numbered()) else {
            let source = self.source(mapping, 0).map_err(|gap| self.report(gap)).ok();
            return vec![Pairing { mapping, to: mapping.to.clone(), source }];
        };
        let declared = self.array.shape.get(axis).map_or(0, |&all| stripes.slices_before(all));
        let steps = if let Cells::Blocks(_, corners) = &mapping.from { corners.len() } else { 1 };
        let mut pairings = Vec::new();
        for number in 0.. {
            let search = self.borrower.search;
            self.explorer.look_ahead(self.file, || Wanted::numbered(mapping, search, number));
            let to = mapping.to.nth_block(number);
            match self.explorer.spend(steps.max(1)).and_then(|()| self.source(mapping, number)) {
                Ok(source) => pairings.push(Pairing { mapping, to, source: Some(source) }),
                // The series ends at the first that is absent, unless there is a sign of more.
                Err(Gap::Absent(_))
                    if stripes.slices_before(start_along(&to, axis)) >= declared
                        && self.source(mapping, number + 1).is_err() =>
                {
                    break;
                }
                Err(gap) => {
                    self.report(gap);
                    pairings.push(Pairing { mapping, to, source: None });
                    break;
                }
            }
        }
        pairings
    }

    fn share(&mut self, pairing: &Pairing, shape: &[u64]) -> Option<MappedShare> {
        let growth = pairing.to.growth();
        let room = growth.and_then(|(axis, it)| Some(it.slices_before(*shape.get(axis)?)));
        let slices = pairing.slices().or(room).unwrap_or(0);
        let lender = pairing.source.as_ref().map(|source| &source.lender);
        let select = |it: &Lender| Selection::new(&pairing.mapping.from, &it.array.shape, slices);
        let to = Selection::new(&pairing.to, shape, slices);
        let to = to.filter(|to| to.count() == 0 || to.bounds.start.len() == shape.len());
        let (Some(to), from @ (None | Some(Some(_)))) = (to, lender.map(select)) else {
            self.give_up("a selection in a form that dumpview does not know".into());
            return None;
        };
        let Some((lender, from)) = lender.zip(from.flatten()) else {
            return Some(MappedShare { to, from: None });
        };

        let (source, files) = (&lender.array, self.explorer.files.clone());
        let name = || format!("{} in {}", source.path, files.get(lender.file).path.display());
        // The shape of a source that is not followed itself may not be the true one.
        if source.obstacle().is_none() {
            if !from.fits(&source.shape) || from.count() != to.count() {
                let taken = match pairing.mapping.from {
                    Cells::All => text::counted(to.count(), "value"),
                    _ => from.bounds.to_string(),
                };
                let has = text::shape(&source.shape);
                self.flag(Flaw::Misfit(format!(
                    "{}, whose shape is {has}, not fit for {taken}",
                    name()
                )));
                return Some(MappedShare { to, from: None });
            }
            if room.is_some_and(|room| slices < room) && self.obstacle.is_none() {
                self.flag(Flaw::EndsEarly(name()));
            }
        }
        let (own, other) = (&self.array.element, &source.element);
        // Elements with pointers are decoded by the type that their own file gives them.
        if own != other && (self.borrower.has_pointers || Conversion::between(other, own).is_none())
        {
            let (own, other) = (own.name(), other.name());
            self.give_up(format!("{}, and dumpview does not convert {other} to {own}", name()));
        }
        Some(MappedShare { to, from: Some((lender.clone(), from)) })
    }

    /// The array of the one other file that the elements point into, if they do.
    fn decoded_as<'r>(
        &mut self,
        sources: impl Iterator<Item = &'r Resolved>,
    ) -> Option<(FileId, ArrayId)> {
        let home = |Lender { file, id, array }: &Lender| {
            array.mapped().and_then(|mapped| mapped.decoded_as).unwrap_or((*file, *id))
        };
        let homes = sources.filter(|_| self.borrower.has_pointers).map(|it| home(&it.lender));
        match homes.dedup_by(|a, b| a.0 == b.0).at_most_one() {
            Ok(home) => home.filter(|(file, _)| *file != self.file),
            Err(_) => {
                let why = "are of variable length and lie in several files; read them there";
                self.obstacle.get_or_insert(why.into());
                None
            }
        }
    }
}

impl Pairing<'_> {
    /// How many indices the source has along an axis without end.
    fn slices(&self) -> Option<u64> {
        let (axis, stripes) = self.mapping.from.growth()?;
        Some(stripes.slices_before(*self.source.as_ref()?.lender.array.shape.get(axis)?))
    }
}

fn too_deep() -> String {
    format!("virtual datasets that nest deeper than the limit of {MAX_DEPTH}")
}

fn start_along(cells: &Cells, axis: usize) -> u64 {
    if let Cells::Regular(axes) = cells { axes[axis][0] } else { 0 }
}

/// Sets each axis without end to the furthest that any source reaches.
fn grown_shape(stored: &Dims, pairings: &[Pairing]) -> Dims {
    let mut shape = stored.clone();
    let growing = pairings.iter().filter_map(|it| it.mapping.to.growth()).map(|(axis, _)| axis);
    for axis in growing.unique().filter(|&axis| axis < stored.len()) {
        let end = |pairing: &Pairing| {
            let to = Selection::new(&pairing.to, stored, pairing.slices().unwrap_or(0))?;
            Some(to.bounds.along(axis).end)
        };
        shape[axis] = pairings.iter().filter_map(end).max().unwrap_or(0);
    }
    shape
}
