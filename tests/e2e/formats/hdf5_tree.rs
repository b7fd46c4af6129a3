//! The structure tree of HDF5 files: it accounts for their bytes, and no mutation breaks it.

use std::path::{Path, PathBuf};

use dumpview_engine::OpenFile;
use dumpview_formats::{ByteRange, IndexBox, Kind, Layout, Node, Owner, Severity};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::TestRunner;

use crate::dumpview;
use crate::support::hdf5::{Specimen, reseal};
use crate::support::{corpus, deep_check, files_below, open_in_memory, read, sample, seeded};

/// Small files that between them have nearly every kind of structure.
const VARIED: [&str; 14] = [
    "public/hdfgroup/2_vds.h5",
    "public/hdfgroup/h5fc_ext3_isf.h5",
    "public/hdfgroup/h5repack_int32le_1d_ex.h5",
    "public/hdfgroup/h5stat_tsohm.h5",
    "public/hdfgroup/tall.h5",
    "public/hdfgroup/tdatareg.h5",
    "public/hdfgroup/tnamed_dtype_attr.h5",
    "public/hdfgroup/tordergr.h5",
    "public/hdfgroup/tvldtypes3.h5",
    "public/jhdf/compound_datasets_latest.hdf5",
    "public/jhdf/implicit_index_datasets.hdf5",
    "public/jhdf/test_attribute_latest.hdf5",
    "public/jhdf/test_enum_datasets_latest.hdf5",
    "written/userblock_v3.h5",
];

fn specimens() -> Vec<PathBuf> {
    let public = corpus("hdf5").into_iter().flat_map(|root| VARIED.map(|name| root.join(name)));
    files_below(&sample("hdf5"), ".h5").into_iter().chain(public).collect()
}

#[test]
fn explain_names_the_structure_and_field() {
    let specimen = Specimen::sample("superblock_v1.h5");
    let field = specimen.message_field("/g/contiguous", "dataspace message", "dimension size");
    let explained =
        dumpview!("explain", "--json", specimen.write(), field.start.to_string()).object();
    let names: Vec<_> =
        explained["structures"].as_array().unwrap().iter().map(|node| &node["name"]).collect();
    assert_eq!(
        names,
        [
            "/",
            "g",
            "contiguous",
            "(structures)",
            "object header",
            "dataspace message",
            "dimension size"
        ]
    );
    assert_eq!(explained["value"], 7);
}

#[test]
fn every_claimed_byte_can_be_located() {
    for path in specimens() {
        let layout = OpenFile::open(&path, None).unwrap().layout;
        for span in layout
            .byte_map()
            .spans()
            .iter()
            .filter(|span| span.owner != Owner::Structure(Kind::Gap))
        {
            for offset in [span.range.start, span.range.end - 1] {
                let node = layout.locate(offset).nodes.pop();
                let node =
                    node.unwrap_or_else(|| panic!("{}: nothing at {offset}", path.display()));
                assert!(
                    node.range.is_some_and(|range| range.contains(offset)),
                    "{}: {offset} in {}",
                    path.display(),
                    node.name
                );
                if let Some((array, _)) = span.block() {
                    assert_eq!(node.data.map(|data| data.array), Some(array));
                }
            }
        }
    }
}

#[test]
fn no_structure_is_left_in_a_gap() {
    const SIGNATURES: [&[u8]; 7] = [b"OHDR", b"OCHK", b"GCOL", b"FHDB", b"BTLF", b"FSHD", b"FSSE"];
    for path in specimens() {
        let (layout, bytes) = (OpenFile::open(&path, None).unwrap().layout, read(&path));
        for gap in layout
            .byte_map()
            .spans()
            .iter()
            .filter(|span| span.owner == Owner::Structure(Kind::Gap))
        {
            let found =
                bytes[gap.range.indices()].windows(4).find(|word| SIGNATURES.contains(word));
            assert_eq!(found, None, "{}: {}", path.display(), gap.range);
        }
    }
}

fn unfold(node: &Node) {
    const WIDEST: usize = 24;
    node.table.iter().for_each(|table| drop(table.row(0)));
    node.children().iter().take(WIDEST).for_each(|child| unfold(&child));
}

/// Does all that any command does with a file.
fn exercise(bytes: Vec<u8>, probes: impl Iterator<Item = u64>) {
    let Some(checkpoint) = open_in_memory("mutant.h5", bytes) else { return };
    let layout: &Layout = &checkpoint.layout;
    checkpoint.format.identify(&layout.source);
    unfold(layout.root());
    layout.parsed.visit_metadata(&mut |_, _| ());
    layout.byte_map();
    probes.for_each(|offset| drop(layout.locate(offset)));
    for (id, array) in
        layout.arrays.iter().enumerate().filter(|(_, array)| array.element.size() < 1 << 16)
    {
        if !array.shape.contains(&0) {
            let first = IndexBox::whole(&array.shape).leading(0, 1);
            layout.decode(id, &layout.reader().read_box(id, &first).bytes);
        }
    }
    deep_check(&checkpoint);
}

/// The metadata in use in a file, and whether each piece ends with a checksum.
fn structures(path: &Path) -> Vec<(ByteRange, bool)> {
    let (bytes, mut all) = (read(path), Vec::new());
    OpenFile::open(path, None).unwrap().layout.parsed.visit_structures(&mut |range, _| {
        let is_sealed = |len: &u64| {
            let mut copy = bytes[ByteRange::at(range.start, *len).indices()].to_vec();
            reseal(&mut copy);
            bytes[range.start as usize..].starts_with(&copy)
        };
        let sealed =
            (8..=range.len().min(300)).chain([range.len()]).filter(|&len| len >= 8).find(is_sealed);
        let used =
            bytes[range.indices()].iter().rposition(|&byte| byte != 0).unwrap_or(0) as u64 + 1;
        all.push((ByteRange::at(range.start, sealed.unwrap_or(used.min(512))), sealed.is_some()));
    });
    all
}

#[test]
fn no_mutation_of_metadata_causes_a_panic_or_a_hang() {
    let value = prop_oneof![
        0..40u64,
        any::<u64>(),
        (0..64u32).prop_map(|bit| 1 << bit),
        (0..9u64).prop_map(|less| u64::MAX - less)
    ];
    let change = (any::<Index>(), any::<Index>(), prop::sample::select(vec![1, 1, 2, 4, 8]), value);
    for path in specimens() {
        let (healthy, structures) = (read(&path), structures(&path));
        let cases = (400_000 / healthy.len()).clamp(10, 60) as u32;
        let outcome = TestRunner::new(seeded(cases)).run(
            &prop::collection::vec(change.clone(), 1..4),
            |changes| {
                let (mut bytes, mut places) = (healthy.clone(), Vec::new());
                for (structure, place, width, value) in changes {
                    let (range, is_sealed) = *structure.get(&structures);
                    let place = range.start as usize + place.index(range.len() as usize);
                    bytes[place..]
                        .iter_mut()
                        .zip(&value.to_le_bytes()[..width])
                        .for_each(|(to, from)| *to = *from);
                    // Otherwise the checksum would keep the change from the parser.
                    if is_sealed {
                        reseal(&mut bytes[range.indices()]);
                    }
                    places.push(place as u64);
                }
                exercise(bytes, places.into_iter());
                Ok(())
            },
        );
        outcome.unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    }
}

#[test]
fn a_cut_anywhere_is_exactly_one_error() {
    for path in specimens() {
        let healthy = read(&path);
        let first = healthy.windows(4).position(|word| word == b"\x89HDF").unwrap() + 8;
        for len in (first..healthy.len()).step_by(healthy.len() / 150 + 1) {
            let layout = open_in_memory("cut.h5", healthy[..len].to_vec()).unwrap().layout;
            let errors: Vec<_> =
                layout.findings.list().iter().filter(|f| f.severity == Severity::Error).collect();
            assert!(
                matches!(errors[..], [only] if only.code.id == "hdf5.truncated"),
                "{} at {len}: {errors:#?}",
                path.display()
            );
        }
        exercise(healthy[..healthy.len() / 2].to_vec(), [0, 200].into_iter());
    }
}

#[test]
fn every_flipped_bit_under_a_checksum_is_an_error() {
    let path = sample("hdf5/offsets4_lengths8_v3.h5");
    let healthy = read(&path);
    for (range, _) in structures(&path).into_iter().filter(|(_, is_sealed)| *is_sealed) {
        for place in range.indices() {
            let mut bytes = healthy.clone();
            bytes[place] ^= 1 << (place % 8);
            let findings = open_in_memory("flipped.h5", bytes).unwrap().layout.findings;
            assert_eq!(findings.worst(), Some(Severity::Error), "byte {place}");
        }
    }
}
