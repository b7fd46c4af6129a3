//! Random files: format version, file settings, groups, links and attributes.

use std::path::Path;

use dumpview_formats::Value;
use fastrand::Rng;
use hdf5::file::{
    FileSpaceStrategy, LibraryVersion, SharedMessageIndex, SharedMessageType, Sizeof, SizeofInfo,
};
use hdf5::plist::group_create::{AttrCreationOrder, LinkCreationOrder};
use hdf5::{Attribute, File, Group, Location, Result};
use itertools::Itertools;

use crate::datasets::{self, write as write_dataset};
use crate::types::Sample;
use crate::{one_in, pick, with_any_type};

/// What a file holds in the end.
#[derive(Default)]
pub struct Written {
    pub datasets: Vec<datasets::Written>,
    pub attributes: Vec<WrittenAttribute>,
    /// The paths of its groups, and of the links that are not an object's first name.
    pub others: Vec<String>,
}

pub struct WrittenAttribute {
    pub object: String,
    pub name: String,
    /// Has libhdf5 read it.
    pub read: fn(&Attribute) -> Value,
}

pub fn write(path: &Path, random: &mut Rng) -> Result<Written> {
    let file = create(path, random)?;
    let (mut written, mut groups) = (Written::default(), vec![file.group("/")?]);
    for number in 0..random.usize(..5) {
        let parent = pick(random, &groups);
        groups.push(create_group(&parent, &name("group", number, random), random)?);
    }
    for number in 0..random.usize(3..12) {
        let (group, name) = (pick(random, &groups), name("data", number, random));
        let dataset = with_any_type!(random, write_dataset(&group, &name, random))?;
        // Deleting leaves free space, which later objects move into.
        if one_in(random, 8) {
            group.unlink(&name)?;
        } else {
            let object = file.dataset(&dataset.path)?;
            add_attributes(&object, &mut written, random)?;
            written.datasets.push(dataset);
        }
    }
    for group in &groups {
        written.others.push(group.name());
        add_attributes(group, &mut written, random)?;
        add_soft_links(group, &mut written, random)?;
    }
    if let Some(dataset) = written.datasets.first() {
        file.link_hard(&dataset.path, "second name")?;
        written.others.push("/second name".into());
    }
    Ok(written)
}

fn name(kind: &str, number: usize, random: &mut Rng) -> String {
    let ending = pick(random, &["", "", " ρ☉", ".%s", &"x".repeat(300)]).to_owned();
    format!("{kind}{number}{ending}")
}

fn create(path: &Path, random: &mut Rng) -> Result<File> {
    use LibraryVersion::{Earliest, V18};
    let latest = LibraryVersion::latest();
    let mut options = File::with_options();
    options.fapl().libver_bounds(pick(random, &[Earliest, V18, latest, latest]), latest);
    let settings = options.fcpl();
    if one_in(random, 4) {
        settings.userblock(4096 << random.u32(..2));
    }
    if one_in(random, 4) {
        settings.sizes(SizeofInfo { sizeof_addr: Sizeof::Bytes4, sizeof_size: Sizeof::Bytes8 });
    }
    if one_in(random, 3) {
        // Small nodes make deep trees.
        settings.sym_k(random.u32(2..5), random.u32(1..4)).istore_k(random.u32(2..5));
    }
    if one_in(random, 4) {
        let all = SharedMessageIndex { message_types: SharedMessageType::ALL, min_message_size: 8 };
        let (max_list, min_btree) = pick(random, &[(50, 40), (2, 1)]);
        settings.shared_mesg_indexes(&[all]).shared_mesg_phase_change(max_list, min_btree);
    }
    if one_in(random, 3) {
        let (paged, persist) = (random.bool(), random.bool());
        let strategy = FileSpaceStrategy::FreeSpaceManager { paged, persist, threshold: 1 };
        settings.file_space_strategy(strategy);
    } else if one_in(random, 4) {
        options.fapl().alignment(pick(random, &[64, 1024]), pick(random, &[64, 512, 4096]));
    }
    options.create(path)
}

fn create_group(parent: &Group, name: &str, random: &mut Rng) -> Result<Group> {
    let mut builder = parent.create_group_builder().obj_track_times(random.bool());
    if one_in(random, 3) {
        let links = pick(random, &[LinkCreationOrder::Tracked, LinkCreationOrder::Indexed]);
        let attributes = pick(random, &[AttrCreationOrder::Tracked, AttrCreationOrder::Indexed]);
        builder.gcpl().link_creation_order(links).attr_creation_order(attributes);
    }
    builder.create(name)
}

/// Mostly few, but at times enough to move them from the object's header to a heap.
fn how_many(random: &mut Rng, most: usize) -> usize {
    let most = if one_in(random, 8) { most } else { 2 };
    random.usize(..=most)
}

fn add_soft_links(group: &Group, written: &mut Written, random: &mut Rng) -> Result<()> {
    let names = (0..how_many(random, 300)).map(|number| name("link", number, random)).collect_vec();
    names.iter().try_for_each(|name| group.link_soft("/", name))?;
    for name in names {
        match one_in(random, 4) {
            true => group.unlink(&name)?,
            false => written.others.push(format!("{}/{name}", group.name().trim_end_matches('/'))),
        }
    }
    Ok(())
}

fn add_attributes(object: &Location, written: &mut Written, random: &mut Rng) -> Result<()> {
    for number in 0..how_many(random, 30) {
        let name = name("attribute", number, random);
        let read = with_any_type!(random, write_attribute(object, &name, random))?;
        match one_in(random, 8) {
            true => object.delete_attr(&name)?,
            false => {
                written.attributes.push(WrittenAttribute { object: object.name(), name, read })
            }
        }
    }
    Ok(())
}

fn write_attribute<T: Sample>(
    object: &Location,
    name: &str,
    random: &mut Rng,
) -> Result<fn(&Attribute) -> Value> {
    // Above 4 KiB, a heap stores an attribute apart from the others.
    let shape = pick(random, &[&[][..], &[], &[], &[1], &[7], &[2, 3], &[2, 1, 2], &[700]]);
    let builder = object.new_attr_builder().empty_as(T::stored(random)?.0);
    let attribute = builder.shape(shape).create(name)?;
    attribute.write_raw(&(0..attribute.size()).map(|_| T::draw(random)).collect_vec())?;
    Ok(|attribute| {
        let values = attribute.read_raw::<T>().unwrap();
        nested(&values.iter().map(T::value).collect_vec(), &attribute.shape())
    })
}

fn nested(values: &[Value], shape: &[usize]) -> Value {
    match shape {
        [] => values[0].clone(),
        [len, inner @ ..] => {
            Value::list(values.chunks(values.len() / len).map(|row| nested(row, inner)))
        }
    }
}
