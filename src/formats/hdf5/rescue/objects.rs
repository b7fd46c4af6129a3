//! Reading each object once more, for all that it takes to make it again.

use super::datasets::{DatasetSurvey, Planned};
use super::{Body, Object, Target, Type, attributes, types};
use crate::ArrayId;
use crate::hdf5::catalog::{Catalog, ObjectId, ObjectKind};
use crate::hdf5::dataset::Dataset;
use crate::hdf5::disk::cursor::before_nul;
use crate::hdf5::disk::header::Header;
use crate::hdf5::disk::message;
use crate::hdf5::disk::message::datatype::Datatype;
use crate::hdf5::disk::message::link::{self, Link};
use crate::hdf5::fault::{Fault, Loss, Read};
use crate::hdf5::object;
use crate::hdf5::probe::Probe;
use crate::hdf5::search::{RecoveredGroup, is_made_up};

/// An object before its attributes and its fill value are fetched.
pub struct Draft<'a> {
    pub object: Object,
    pub attributes: Vec<attributes::Found>,
    pub survey: Option<DatasetSurvey<'a>>,
    pub has_complex: bool,
    /// The links that cannot be made again, with the reason.
    pub lost_links: Vec<(String, &'static str)>,
    /// The links that get another name.
    pub renamed: Vec<(String, String)>,
}

/// Reads an object, or says why it cannot be made again. Lesser faults go to the probe's log.
pub fn read<'a>(
    probe: &Probe,
    catalog: &Catalog,
    id: ObjectId,
    plan: &dyn Fn(ArrayId, Dataset, Type) -> Planned<'a>,
) -> Result<Draft<'a>, String> {
    fn readable<T>(read: Read<T>) -> Result<T, String> {
        read.map_err(|fault| fault.message)
    }
    let entry = catalog.object(id);
    let recovered = catalog.file.recovery.groups.get(&entry.header.to);
    let header = match (Header::read(probe, entry.header), recovered) {
        (Err(fault), Some(recovered)) => {
            return Ok(without_header(probe, catalog, id, recovered, fault));
        }
        (read, _) => readable(read)?,
    };
    let respelt = |datatype: &Datatype| {
        types::obstacle(datatype).map_or(Ok(()), Err)?;
        readable(header.parse_first(message::DATATYPE, types::read))?.ok_or_else(String::new)
    };
    let (mut survey, mut has_complex) = (None, false);
    let (mut lost_links, mut renamed) = (Vec::new(), Vec::new());
    let body = match entry.kind {
        ObjectKind::Group => {
            if header.find(message::SYMBOL_TABLE).is_none() {
                header.report_faults(Loss::Members);
            }
            let links = object::links(&header);
            group(
                catalog,
                recovered.map_or(links, |it| it.links.clone()),
                &mut lost_links,
                &mut renamed,
            )
        }
        ObjectKind::Dataset(array) => {
            let found = readable(Dataset::read(&header))?;
            has_complex = types::has_complex(&found.datatype);
            let datatype = respelt(&found.datatype)?;
            let (dataset, kept) = plan(array as usize, found, datatype)?;
            survey = Some(kept);
            Body::Dataset(dataset.into())
        }
        ObjectKind::Datatype => {
            let datatype = readable(header.parse_first(message::DATATYPE, Datatype::read))?;
            let datatype = datatype.ok_or_else(String::new)?;
            has_complex = types::has_complex(&datatype);
            Body::Datatype(respelt(&datatype)?)
        }
        ObjectKind::Lost => return Err("its header is damaged".into()),
    };
    header.report_faults(Loss::Attributes);
    let attributes = attributes::read(&header);
    has_complex |= attributes.iter().any(|attribute| types::has_complex(&attribute.datatype));
    let comment = header.find(message::COMMENT).map(|it| before_nul(header.body(it).rest()).into());
    let object = Object {
        body,
        attributes: Vec::new(),
        orders_attributes: header.tracks_order(),
        comment: comment.unwrap_or_default(),
    };
    Ok(Draft { object, attributes, survey, has_complex, lost_links, renamed })
}

/// A group of which only a search knows.
fn without_header<'a>(
    probe: &Probe,
    catalog: &Catalog,
    id: ObjectId,
    recovered: &RecoveredGroup,
    fault: Box<Fault>,
) -> Draft<'a> {
    if id == 0 || !is_made_up(catalog.object(id).header) {
        probe.report(fault.clone(), Loss::Members);
        probe.report(fault, Loss::Attributes);
    }
    let (mut lost_links, mut renamed, attributes) = Default::default();
    let object =
        Object::bare(group(catalog, recovered.links.clone(), &mut lost_links, &mut renamed));
    Draft { object, attributes, survey: None, has_complex: false, lost_links, renamed }
}

fn group(
    catalog: &Catalog,
    mut found: Vec<Link>,
    lost: &mut Vec<(String, &'static str)>,
    renamed: &mut Vec<(String, String)>,
) -> Body {
    let orders_links = found.iter().any(|link| link.order.is_some());
    let is_taken = |name: &[u8]| found.binary_search_by(|link| link.name[..].cmp(name)).is_ok();
    // libhdf5 would take such a name for a path, which might even lead to another file.
    let usable_name = |(position, link): (usize, &Link)| {
        let is_path = *link.name == *b"." || link.name.contains(&b'/');
        let mut name = is_path.then(|| format!("(renamed {position})"))?;
        while is_taken(name.as_bytes()) {
            name.push('_');
        }
        Some((position, name))
    };
    for (position, name) in found.iter().enumerate().filter_map(usable_name).collect::<Vec<_>>() {
        renamed.push((found[position].component().into(), name.clone()));
        found[position].name = name.into_bytes().into();
    }
    found.sort_by_key(|link| link.order);
    let links = found.iter().filter_map(|link| {
        let target = target(catalog, link).map_err(|why| lost.push((link.component().into(), why)));
        Some((link.name.to_vec(), target.ok()?))
    });
    Body::Group { links: links.collect(), orders_links }
}

fn target(catalog: &Catalog, link: &Link) -> Result<Target, &'static str> {
    const NOWHERE: &str = "where it leads is not known";
    match (&link.target, &link.paths[..]) {
        (link::Target::Hard(at), _) => {
            catalog.by_address.get(&at.to).map(|&id| Target::Hard(id as usize)).ok_or(NOWHERE)
        }
        (_, paths) if paths.iter().any(Vec::is_empty) => Err(NOWHERE),
        (_, [path]) => Ok(Target::Soft(path.clone())),
        (_, [file, path]) => Ok(Target::External(file.clone(), path.clone())),
        _ => Err("only the program that defined its kind can make it"),
    }
}
