//! The simulated time and step of a file, from the places where codes usually put them.

use super::disk::cursor::Pointer;
use super::disk::message::link::{Link, Target};
use super::file::File;
use super::object::Object;
use super::openpmd;
use super::value::Decoding;
use crate::{ByteRange, Identity, Storage, Value};

/// These names are compared in lower case, and the first that is found counts.
const TIMES: [&str; 5] = ["time", "simulation_time", "current_time", "sim_time", "simtime"];
const STEPS: [&str; 8] =
    ["step", "nstep", "nsteps", "iteration", "cycle", "ncycle", "numcycles", "step_number"];
const HEADER_GROUPS: [&str; 3] = ["header", "info", "parameters"];

pub fn identify(file: &File) -> Identity {
    openpmd::identify(file).unwrap_or_else(|| by_usual_names(file))
}

fn by_usual_names(file: &File) -> Identity {
    let (root, links) = (file.superblock.root, file.links(file.superblock.root));
    let named = |name: &str| {
        links.iter().filter(|link| link.name.eq_ignore_ascii_case(name.as_bytes())).find_map(hard)
    };
    // PLUTO keeps each dump in one group that is named after its number.
    let mut dumps =
        links.iter().filter(|link| link.name.starts_with(b"Timestep_")).filter_map(hard);
    let only_dump = dumps.next().filter(|_| dumps.next().is_none());

    let mut identity = Identity::default();
    for group in
        [root].into_iter().chain(HEADER_GROUPS.into_iter().filter_map(named)).chain(only_dump)
    {
        let attributes = file.attributes(group, &|_| None);
        let own_links = if group == root { Vec::new() } else { file.links(group) };
        let members = if group == root { &links } else { &own_links };
        let find = |name: &str| {
            let attribute =
                attributes.iter().find(|attribute| attribute.name.eq_ignore_ascii_case(name));
            let member =
                || members.iter().find(|link| link.name.eq_ignore_ascii_case(name.as_bytes()));
            attribute
                .map(|attribute| attribute.value.clone())
                .or_else(|| only_element(file, hard(member()?)?))
                .map(unwrapped)
        };
        let time = || {
            TIMES.into_iter().find_map(|name| find(name)?.as_f64().filter(|time| time.is_finite()))
        };
        identity.time = identity.time.or_else(time);
        identity.step =
            identity.step.or_else(|| STEPS.into_iter().find_map(|name| find(name)?.as_u64()));
    }
    identity
}

fn hard(link: &Link) -> Option<Pointer> {
    match link.target {
        Target::Hard(at) => Some(at),
        _ => None,
    }
}

/// Many writers store a single number as an array of one.
pub fn unwrapped(value: Value) -> Value {
    match value {
        Value::List(mut items) if items.len() == 1 => unwrapped(items.remove(0)),
        value => value,
    }
}

/// The value of a dataset that has one small element, stored plainly.
fn only_element(file: &File, at: Pointer) -> Option<Value> {
    let probe = file.probe();
    let Object::Dataset(dataset) = Object::read(&probe, at)? else { return None };
    let Storage::Contiguous { offset, .. } = dataset.storage else { return None };
    let size = Some(dataset.datatype.size)
        .filter(|&size| size <= 16 && dataset.dataspace.bytes(1) == 1)?;
    let bytes = file.source.bytes(ByteRange::at(offset, size)).ok()?;
    Some(Decoding::new(&probe).element(&dataset.datatype, &bytes))
}
