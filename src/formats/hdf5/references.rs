//! What an HDF5 file tells the engine about other files, and what it learns in return.

use std::collections::HashMap;
use std::sync::Arc;

use itertools::Itertools;

use super::catalog::{Catalog, ObjectId, ObjectKind, Origin};
use super::codes;
use super::dataset::Dataset;
use super::disk::cursor::lossy;
use super::disk::message::link::{Link, Target};
use super::sources::{SAME_FILE, SourceFile};
use crate::{
    ArrayId, Borrowed, Borrower, ByteRange, ExternalLink, Followed, Mapping, NamePattern, Named,
    Search,
};

static VIRTUAL: Search = Search { variable: "HDF5_VDS_PREFIX", tries_last_component: true };
static RAW: Search = Search { variable: "HDF5_EXTFILE_PREFIX", tries_last_component: false };
static LINKED: Search = Search { variable: "HDF5_EXT_PREFIX", tries_last_component: true };

/// The sources of a virtual or external dataset.
pub fn borrower(array: ArrayId, dataset: &Dataset) -> Option<Borrower> {
    let sources = dataset.sources.iter();
    let stretch = |source: &SourceFile| {
        source.span.map(|(offset, len)| (source.name.clone(), ByteRange::at(offset, len)))
    };
    let (from, search) = match dataset.sources.first()?.span {
        Some(_) => (Borrowed::Bytes(sources.filter_map(stretch).collect()), &RAW),
        None => (Borrowed::Arrays(sources.filter_map(mapping).collect()), &VIRTUAL),
    };
    Some(Borrower {
        array,
        at: dataset.layout_at,
        from,
        search,
        when_absent: &codes::MISSING_SOURCE,
        has_pointers: dataset.datatype.uses_heap(),
    })
}

fn mapping(source: &SourceFile) -> Option<Mapping> {
    let (from, to) = source.selections.clone()?;
    Some(Mapping {
        file: (source.name != SAME_FILE).then(|| pattern(&source.name)),
        array: pattern(source.dataset.as_ref()?),
        from: from.cells,
        to: to.cells,
    })
}

/// `%b` stands for a number, and `%%` for a percent sign.
fn pattern(name: &str) -> NamePattern {
    let marked = name.split("%%").map(|text| text.replace("%b", "\0")).join("%");
    NamePattern(marked.split('\0').map(Into::into).collect())
}

/// The link, if it is an external one in the group at this path.
pub fn external_link(group: &str, link: &Link) -> Option<ExternalLink> {
    let [file, target] = &link.paths[..] else { return None };
    let path = format!("{group}/{}", link.component());
    Some(ExternalLink { path, file: lossy(file), target: lossy(target), search: &LINKED })
}

impl Catalog {
    /// Every name in the file. The root's is empty.
    pub fn names(&self) -> HashMap<String, Named> {
        let mut names = HashMap::new();
        let path_of = |id: ObjectId| if id == 0 { String::new() } else { self.path(id) };
        for (entry, id) in self.objects.iter().zip(0..) {
            let path = path_of(id);
            if entry.kind == ObjectKind::Group {
                for (link, position) in self.file.links(entry.header).iter().zip(0..) {
                    let is_alias =
                        |&&it: &&ObjectId| self.object(it).parent != Some((id, position));
                    let target = match &link.target {
                        Target::Soft(target) => Some(target.clone()),
                        Target::Hard(at) => {
                            self.by_address.get(&at.to).filter(is_alias).map(|&it| self.path(it))
                        }
                        Target::Foreign(_) => None,
                    };
                    let name = || format!("{path}/{}", link.component());
                    names.extend(target.map(|target| (name(), Named::Alias(target))));
                }
            }
            names.insert(path, self.array_of(id).map_or(Named::Group, Named::Array));
        }
        let links = self.references.links.iter().enumerate();
        names.extend(links.map(|(position, link)| (link.path.clone(), Named::Link(position))));
        names
    }

    /// Gives virtual and external datasets their true shapes, and the means to read them.
    pub fn adopt_sources(&mut self, followed: &Followed) {
        for (&id, array) in &followed.arrays {
            if let Some(own) = Arc::make_mut(&mut self.arrays).get_mut(id) {
                own.clone_from(array);
            }
        }
    }

    /// Lists the arrays behind external links after the file's own. They count as the root's.
    pub fn adopt_linked(&mut self, followed: &Followed) {
        if followed.linked.iter().all(Vec::is_empty) {
            return;
        }
        let mut arrays = self.arrays.to_vec();
        for (link, linked) in self.references.links.iter().zip(&followed.linked) {
            self.linked.insert(link.path.clone(), arrays.len()..arrays.len() + linked.len());
            arrays.extend_from_slice(linked);
        }
        self.origins.resize_with(arrays.len(), Origin::default);
        self.arrays = arrays.into();
    }
}
