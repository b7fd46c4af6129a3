//! An object: a group, a dataset or a named datatype, with its attributes.

use super::dataset::Dataset;
use super::disk::cursor::Pointer;
use super::disk::dense;
use super::disk::header::Header;
use super::disk::message::attribute::Attribute;
use super::disk::message::datatype::Datatype;
use super::disk::message::link::Link;
use super::disk::message::{self, filters};
use super::disk::symbol_table;
use super::fault::{Loss, Read};
use super::heap_refs;
use super::probe::Probe;

pub enum Object {
    /// With its links, sorted by name.
    Group(Vec<Link>),
    Dataset(Dataset),
    Datatype(Datatype),
}

impl Object {
    /// Reads and checks every structure of the object at an address.
    pub fn read(probe: &Probe, at: Pointer) -> Option<Self> {
        let header = probe.or_lose(Loss::Object, Header::read(probe, at))?;
        let object = header.or_lose(Loss::Object, Self::of(&header));
        header.report_faults(Loss::Attributes);
        if matches!(object, Some(Object::Group(_))) && header.find(message::SYMBOL_TABLE).is_none()
        {
            header.report_faults(Loss::Members);
        }
        visit_attributes(&header, &mut |attribute| {
            probe.or_lose(Loss::Attributes, heap_refs::verify_attribute(probe, &attribute));
        });
        for message in header.messages.iter().filter(|message| message::is_minor(message.kind)) {
            let read = message::read_minor(message.kind, message.flags, &mut header.body(message));
            header.or_lose(Loss::Nothing, read);
        }
        object
    }

    fn of(header: &Header) -> Read<Self> {
        let has = |kind| header.find(kind).is_some();
        if has(message::SYMBOL_TABLE) || has(message::LINK_INFO) {
            header.or_lose(Loss::Nothing, header.parse_first(message::FILTERS, filters::read));
            return Ok(Object::Group(links(header)));
        }
        if has(message::LAYOUT) || has(message::DATASPACE) {
            return Dataset::read(header).map(Object::Dataset);
        }
        let datatype =
            header.parse_first(message::DATATYPE, Datatype::read)?.filter(|_| header.is_whole());
        datatype.map(Object::Datatype).ok_or_else(|| header.lacks("message that says what it is"))
    }
}

/// The links of a group, sorted by name.
pub fn links(header: &Header) -> Vec<Link> {
    let mut links = Vec::new();
    for message in &header.messages {
        let read = match message.kind {
            message::SYMBOL_TABLE => symbol_table::read(&mut header.body(message), &mut links),
            message::LINK_INFO => dense::read_links(&mut header.body(message), &mut links),
            message::LINK => Link::read(&mut header.body(message)).map(|link| links.push(link)),
            _ => continue,
        };
        header.or_lose(Loss::Members, read);
    }
    if !links.is_sorted_by(|a, b| a.name < b.name) {
        links.sort_by(|a, b| a.name.cmp(&b.name));
        links.dedup_by(|a, b| a.name == b.name);
    }
    links
}

/// Visits the attributes of an object in their stored order.
pub fn visit_attributes(header: &Header, visit: &mut dyn FnMut(Attribute)) {
    for message in &header.messages {
        let read = match message.kind {
            message::ATTRIBUTE => {
                let order = header.order_of(message);
                header.parse(message, |body| Attribute::read(body, order).map(&mut *visit))
            }
            message::ATTRIBUTE_INFO => dense::read_attributes(&mut header.body(message), visit),
            _ => continue,
        };
        header.or_lose(Loss::Attributes, read);
    }
}
