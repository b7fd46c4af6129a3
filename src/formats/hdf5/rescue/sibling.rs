//! Laying the tree of a sound sibling over that of a damaged file, to see what it can supply.

use std::collections::VecDeque;
use std::path::Path;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use crate::hdf5::catalog::{Catalog, ObjectId, ObjectKind};
use crate::hdf5::disk::message::link::{Link, Target};
use crate::hdf5::disk::symbol_table;
use crate::hdf5::fault::Owner;
use crate::{Array, ByteRange, Provenance, RangeSet, text};

/// How two files correspond.
pub struct Fit<'a> {
    pub sibling: &'a Catalog,
    /// The objects that both have: the damaged file's, and the sibling's.
    pub pairs: Vec<(ObjectId, ObjectId)>,
    /// The links that damaged groups lack, each with the damaged file's group and the new name.
    pub lacking: Vec<(ObjectId, Vec<u8>, Link)>,
    /// Whether the sibling's addresses hold for the damaged file too.
    pub has_same_addresses: bool,
    /// The bytes of the damaged file that something in it accounts for.
    pub claimed: RangeSet,
    faulty: HashSet<Owner>,
    /// A number in the sibling's names, and the one that stands for it in the damaged file's.
    numbers: HashMap<String, String>,
}

impl<'a> Fit<'a> {
    /// The error says why the sibling does not fit.
    pub fn of(own: &Catalog, sibling: &'a Catalog) -> Result<Self, String> {
        let names = [sibling, own].map(|it| numbers_in_name(it.file.source.path()));
        let numbers =
            names[0].iter().cloned().zip(names[1].iter().cloned()).filter(|(a, b)| a != b);
        let (pairs, lacking, claimed) = (Vec::new(), Vec::new(), claimed(own));
        let mut fit = Fit {
            sibling,
            pairs,
            lacking,
            has_same_addresses: false,
            claimed,
            faulty: own.faults.iter().map(|(owner, _)| *owner).collect(),
            numbers: numbers.collect(),
        };
        let mut waiting = VecDeque::from([(0, 0)]);
        while let Some((id, theirs)) = waiting.pop_front() {
            fit.pairs.push((id, theirs));
            if sibling.object(theirs).kind == ObjectKind::Group {
                waiting.extend(fit.pair_members(own, id, theirs)?);
            }
        }
        fit.has_same_addresses = fit.are_addresses_the_same(own);
        if fit.pairs.len() == 1 && !fit.has_same_addresses && !own.has_root() {
            let [own, theirs] = [own, sibling].map(|it| text::count(it.file.source.size()));
            return Err(format!(
                "no metadata is left to compare, and the values do not lie as in the sibling (the \
                 file has {own} bytes, the sibling {theirs})"
            ));
        }
        Ok(fit)
    }

    /// A name of the sibling as the damaged file would have it.
    pub fn renumbered(&self, name: &[u8]) -> Vec<u8> {
        let renumber = |run: &[u8]| {
            let number = str::from_utf8(run).ok().map(unpadded).and_then(|it| self.numbers.get(it));
            let width = if run[0] == b'0' && run.len() > 1 { run.len() } else { 0 };
            number.map_or(run.to_vec(), |number| format!("{number:0>width$}").into_bytes())
        };
        runs(name).flat_map(renumber).collect()
    }

    /// Pairs the members of two groups, and notes those that the damaged one lacks.
    fn pair_members(
        &mut self,
        own: &Catalog,
        id: ObjectId,
        theirs: ObjectId,
    ) -> Result<Vec<(ObjectId, ObjectId)>, String> {
        let sibling = self.sibling;
        let header = own.objects.get(id as usize).map(|entry| entry.header);
        let links = header.map(|at| own.file.links(at)).unwrap_or_default();
        let their_links = sibling.file.links(sibling.object(theirs).header);
        let position_of =
            |name: &[u8]| their_links.binary_search_by(|it| it.name[..].cmp(name)).ok();
        let mut is_taken = vec![false; their_links.len()];
        links.iter().filter_map(|it| position_of(&it.name)).for_each(|at| is_taken[at] = true);
        // Names that differ in their numbers alone are those of other steps.
        let by_form =
            their_links.iter().enumerate().map(|(at, it)| (form(&it.name), at)).into_group_map();
        let mut untaken: HashMap<_, VecDeque<_>> = by_form
            .iter()
            .map(|(form, all)| (form, all.iter().copied().filter(|&at| !is_taken[at]).collect()))
            .collect();
        let (mut pairs, mut has_lost_member) = (Vec::new(), HashSet::default());
        for (link, position) in links.iter().zip(0..) {
            let member = first_named(own, id, position, link);
            let is_stray = member.is_some_and(|it| own.provenance(it) == Provenance::Stray);
            if is_stray || symbol_table::is_nameless(&link.name) {
                continue;
            }
            let form = form(&link.name);
            let counterpart = position_of(&link.name)
                .or_else(|| untaken.get_mut(&form)?.pop_front())
                .or_else(|| by_form.get(&form)?.last().copied());
            let path = || format!("{}/{}", own.path(id).trim_end_matches('/'), link.component());
            let at = counterpart.ok_or_else(|| format!("it has nothing like {}", path()))?;
            is_taken[at] = true;
            let other = &their_links[at];
            let Some((member, other_member)) = member.zip(object_of(sibling, other)) else {
                continue;
            };
            if own.object(member).kind == ObjectKind::Lost {
                has_lost_member.insert(at);
                self.lacking.push((id, link.name.to_vec(), other.clone()));
            } else {
                compare(own, member, sibling, other_member)?;
                pairs.push((member, other_member));
            }
        }

        let is_whole = own.objects.get(id as usize).is_some_and(|entry| {
            let recovered = own.file.recovery.groups.get(&entry.header.to);
            let is_faulty = self.faulty.contains(&Owner::Object(id));
            (id != 0 || own.has_root())
                && recovered.map_or(!is_faulty, |it| it.is_complete && it.has_all_names)
        });
        let forms: HashSet<_> = links.iter().map(|link| form(&link.name)).collect();
        for link in their_links.iter().zip(is_taken).filter(|(_, it)| !it).map(|(link, _)| link) {
            if !is_whole {
                let name = self.renumbered(&link.name);
                let is_free = links.binary_search_by(|it| it.name[..].cmp(&name)).is_err();
                self.lacking.extend(is_free.then(|| (id, name, link.clone())));
            } else if !own.file.superblock.geometry.is_unclosed
                && !forms.contains(&form(&link.name))
            {
                let (name, group) = (link.component(), own.path(id));
                return Err(format!(
                    "it has `{name}` in {group}, which the damaged file never had"
                ));
            }
        }
        Ok(pairs)
    }

    fn are_addresses_the_same(&self, own: &Catalog) -> bool {
        let (sibling, source) = (self.sibling, &own.file.source);
        let place = |catalog: &Catalog, id| {
            let values =
                catalog.array_of(id).and_then(|array| catalog.arrays[array].single_extent());
            (catalog.object(id).header.to, values)
        };
        let is_in_place =
            |&(id, theirs): &(ObjectId, ObjectId)| place(own, id) == place(sibling, theirs);
        let (size, their_size) = (source.size(), sibling.file.source.size());
        let superblock = &own.file.superblock;
        if !self.pairs[1..].iter().all(is_in_place) {
            return false;
        } else if !superblock.geometry.is_unclosed {
            return superblock.expected_size == Some(their_size);
        }
        // A killed writer leaves zeros where its metadata would have gone, and ends after an array.
        let is_blank_or_alike = |range: ByteRange| {
            let [ours, theirs] =
                [source, &sibling.file.source].map(|it| it.read_vec(range).unwrap_or_default());
            ours.iter().all(|&byte| byte == 0) || ours.get(..4) == theirs.get(..4)
        };
        let ends_here = |array: &Array| array.stored_ranges().map(|it| it.end).max() == Some(size);
        let structures = sibling.extents.iter().map(|extent| extent.range.clipped_to(size));
        (size == their_size || sibling.arrays.iter().any(ends_here))
            && structures.filter(|it| !it.is_empty()).all(is_blank_or_alike)
    }
}

fn claimed(catalog: &Catalog) -> RangeSet {
    let structures = catalog.extents.iter().filter(|it| it.used > 0).map(|it| it.range);
    structures.chain(catalog.arrays.iter().flat_map(Array::stored_ranges)).collect()
}

pub fn object_of(catalog: &Catalog, link: &Link) -> Option<ObjectId> {
    let Target::Hard(at) = link.target else { return None };
    catalog.by_address.get(&at.to).copied()
}

/// The object that a link leads to, unless an earlier link has.
fn first_named(catalog: &Catalog, group: ObjectId, position: u32, link: &Link) -> Option<ObjectId> {
    object_of(catalog, link).filter(|&id| catalog.object(id).parent == Some((group, position)))
}

/// Fails unless two objects are of one kind, type and rank.
pub fn compare(
    own: &Catalog,
    id: ObjectId,
    sibling: &Catalog,
    theirs: ObjectId,
) -> Result<(), String> {
    let [ours, other] =
        [(own, id), (sibling, theirs)].map(|(catalog, id)| match catalog.object(id).kind {
            ObjectKind::Dataset(array) => {
                let array = &catalog.arrays[array as usize];
                format!(
                    "{} with {}",
                    array.element.name(),
                    text::counted(array.shape.len(), "dimension")
                )
            }
            ObjectKind::Datatype => "a named type".into(),
            ObjectKind::Group | ObjectKind::Lost => "a group".into(),
        });
    match ours == other {
        true => Ok(()),
        false => Err(format!("its {} is {other}, not {ours}", sibling.path(theirs))),
    }
}

/// The runs of digits in a name, and those between them.
fn runs(name: &[u8]) -> impl Iterator<Item = &[u8]> {
    name.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit())
}

/// A name with one zero for each of its numbers.
fn form(name: &[u8]) -> Vec<u8> {
    runs(name).flat_map(|run| if run[0].is_ascii_digit() { b"0" } else { run }).copied().collect()
}

fn numbers_in_name(path: &Path) -> Vec<String> {
    let stem = path.file_stem().unwrap_or_default().as_encoded_bytes();
    let numbers = runs(stem).filter(|run| run[0].is_ascii_digit());
    numbers.filter_map(|run| Some(unpadded(str::from_utf8(run).ok()?).to_owned())).collect()
}

fn unpadded(number: &str) -> &str {
    let digits = number.trim_start_matches('0');
    if digits.is_empty() { "0" } else { digits }
}
