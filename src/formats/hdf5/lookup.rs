//! Reading single objects on demand, without a walk over the file.

use super::disk::cursor::{Pointer, lossy};
use super::disk::header::Header;
use super::disk::message::datatype::Class;
use super::disk::message::link::{Link, Target};
use super::file::File;
use super::object;
use super::value::Decoding;
use crate::attributes::{self, Attribute};

/// As many soft links as libhdf5 follows for one path.
const MAX_SOFT_LINKS: u32 = 16;

impl File {
    /// The links of a group, sorted by name; none for any other object.
    pub fn links(&self, group: Pointer) -> Vec<Link> {
        if let Some(recovered) = self.recovery.groups.get(&group.to) {
            return recovered.links.clone();
        }
        let probe = self.probe();
        Header::read(&probe, group).map(|header| object::links(&header)).unwrap_or_default()
    }

    /// The attributes of an object, sorted by name. `namer` gives the path for an address.
    pub fn attributes(&self, at: Pointer, namer: &dyn Fn(u64) -> Option<String>) -> Vec<Attribute> {
        self.attributes_where(at, namer, &|_| true)
    }

    /// Those of them whose names are wanted. No other is decoded.
    pub fn attributes_where(
        &self,
        at: Pointer,
        namer: &dyn Fn(u64) -> Option<String>,
        is_wanted: &dyn Fn(&[u8]) -> bool,
    ) -> Vec<Attribute> {
        let (probe, mut all) = (self.probe(), Vec::new());
        let Ok(header) = Header::read(&probe, at) else { return all };
        object::visit_attributes(&header, &mut |attribute| {
            if !is_wanted(attribute.name) {
                return;
            }
            let (datatype, dataspace) = (attribute.datatype, attribute.dataspace);
            let value =
                Decoding::new(&probe).naming(namer).array(&datatype, &dataspace, attribute.data);
            all.push(Attribute {
                name: lossy(attribute.name),
                class: match datatype.class {
                    Class::Number(number) => attributes::Class::Number(number),
                    Class::String { .. } => attributes::Class::Text,
                    _ => attributes::Class::Other,
                },
                type_name: datatype.name(),
                shape: dataspace.shape,
                value,
                range: attribute.range,
            });
        });
        all.sort_by(|a, b| a.name.cmp(&b.name));
        all
    }

    /// The object at a path from a group, following soft links.
    pub fn resolve(&self, group: Pointer, path: &str) -> Option<Pointer> {
        self.resolve_within(group, path, &mut { MAX_SOFT_LINKS })
    }

    fn resolve_within(&self, group: Pointer, path: &str, soft_links: &mut u32) -> Option<Pointer> {
        const MAX_COMPONENTS: usize = 256;
        let start = if path.starts_with('/') { self.superblock.root } else { group };
        let mut components = path.split('/').filter(|name| !matches!(*name, "" | "."));
        let end =
            components.by_ref().take(MAX_COMPONENTS).try_fold(start, |group, name| {
                match self
                    .links(group)
                    .into_iter()
                    .find(|link| *link.name == *name.as_bytes())?
                    .target
                {
                    Target::Hard(at) => Some(at),
                    Target::Soft(path) => {
                        *soft_links = soft_links.checked_sub(1)?;
                        self.resolve_within(group, &path, soft_links)
                    }
                    Target::Foreign(_) => None,
                }
            });
        end.filter(|_| components.next().is_none())
    }
}
