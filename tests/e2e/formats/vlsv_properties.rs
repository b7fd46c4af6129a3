//! What holds for any damage to a VLSV file.

use std::sync::{Arc, LazyLock};

use dumpview_engine::{OpenFile, Verdict};
use dumpview_formats::{Kind, Node, Source};
use proptest::prelude::*;
use proptest::sample::Index;

use crate::support::{deep_check, open_in_memory, read, sample, seeded};

static SAMPLES: LazyLock<[Vec<u8>; 2]> =
    LazyLock::new(|| ["recover.2.vlsv", "bulk.0000000.vlsv"].map(|name| read(&sample(name))));

fn open(bytes: Vec<u8>) -> OpenFile {
    open_in_memory("file.vlsv", bytes).unwrap()
}

fn footer_start(bytes: &[u8]) -> usize {
    u64::from_le_bytes(bytes[8..16].try_into().unwrap()) as usize
}

fn walk(node: &Node) {
    if let Some(table) = &node.table {
        (0..table.rows)
            .for_each(|row| assert_eq!(table.row(row).unwrap().0.len(), table.columns.len()));
    }
    node.children().iter().for_each(|child| walk(&child));
}

/// Asks a file for all that the commands and the inspector can.
fn exercise(bytes: Vec<u8>) {
    let checkpoint = open(bytes.clone());
    let layout = &checkpoint.layout;
    let identity = checkpoint.format.identify(&Arc::new(Source::in_memory("file.vlsv", bytes)));
    assert_eq!(identity, layout.summary.identity);
    walk(layout.root());
    layout.parsed.visit_metadata(&mut |_, _| {});
    for offset in (0..layout.source.size()).step_by(2503) {
        assert!(!layout.locate(offset).nodes.is_empty(), "no node holds byte {offset}");
        assert!(layout.byte_map().at(offset).is_some());
    }
    for (id, array) in layout.arrays.iter().enumerate() {
        for row in [0, array.rows() / 2, array.rows().saturating_sub(1)] {
            layout.parsed.row_identity(&layout.reader(), id, row);
        }
    }
    deep_check(&checkpoint);
}

#[test]
fn every_byte_of_a_healthy_file_has_its_node() {
    for bytes in SAMPLES.iter() {
        let layout = open(bytes.clone()).layout;
        for span in layout.byte_map().spans() {
            for offset in [span.range.start, span.range.end - 1] {
                let node = layout.locate(offset).nodes.pop().unwrap();
                assert!(node.range.unwrap().contains(offset) && node.kind != Kind::Gap);
                assert_eq!(node.data.map(|data| data.array), span.block().map(|block| block.0));
            }
        }
    }
}

#[test]
fn a_cut_at_any_byte_is_one_finding_and_never_ok() {
    let bytes = &SAMPLES[0];
    let (footer, end) = (footer_start(bytes), bytes.len());
    let everywhere = (0..footer).step_by(997).chain((footer..end).step_by(61));
    for size in everywhere.chain(0..80).chain(footer - 3..footer + 140).chain(end - 60..end) {
        let report = deep_check(&open(bytes[..size].to_vec()));
        let codes: Vec<_> = report.findings.iter().map(|finding| finding.code.id).collect();
        assert_eq!(codes, ["vlsv.truncated"], "cut at {size}");
        assert_eq!(report.findings[0].places()[0].start, size as u64);
        // Only the line end after `</VLSV>` can go without harm.
        assert_eq!(
            report.verdict(),
            if size + 1 == end { Verdict::Suspect } else { Verdict::Damaged }
        );
    }
}

fn extreme() -> impl Strategy<Value = u64> {
    let edges = vec![u64::MAX, 1 << 63, (1 << 61) + 1, 1 << 32, u32::MAX.into(), 1 << 31, 21, 64];
    prop_oneof![0..20u64, proptest::sample::select(edges), any::<u64>()]
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn no_value_in_a_table_makes_a_panic(
        sample in 0..2usize,
        changes in prop::collection::vec((any::<Index>(), any::<Index>(), extreme()), 1..4),
    ) {
        let mut bytes = SAMPLES[sample].clone();
        let arrays = open(bytes.clone()).layout.arrays;
        for (array, position, value) in changes {
            let array = array.get(&arrays);
            let (range, size) = (array.single_extent().unwrap(), array.element.size() as usize);
            let values: Vec<_> = bytes[range.indices()].chunks_mut(size).collect();
            let chosen = position.index(values.len().max(1));
            values.into_iter().skip(chosen).take(1).for_each(|at| at.copy_from_slice(&value.to_le_bytes()[..size]));
        }
        exercise(bytes);
    }

    #[test]
    fn no_number_in_the_footer_makes_a_panic(
        sample in 0..2usize,
        changes in prop::collection::vec((any::<Index>(), extreme()), 1..5),
    ) {
        let mut bytes = SAMPLES[sample].clone();
        for (number, value) in changes {
            let is_start = |&at: &usize| bytes[at].is_ascii_digit() && b"\">".contains(&bytes[at - 1]);
            let starts: Vec<_> = (footer_start(&bytes)..bytes.len()).filter(is_start).collect();
            let start = *number.get(&starts);
            let digits = bytes[start..].iter().take_while(|byte| byte.is_ascii_digit()).count();
            bytes.splice(start..start + digits, value.to_string().bytes());
        }
        exercise(bytes);
    }

    #[test]
    fn no_overwritten_stretch_makes_a_panic(
        sample in 0..2usize,
        changes in prop::collection::vec((0..3usize, any::<Index>(), 0..13u32, any::<u8>()), 1..4),
    ) {
        let mut bytes = SAMPLES[sample].clone();
        let regions = [0..2000, 0..bytes.len(), footer_start(&bytes)..bytes.len()];
        for (region, start, power, byte) in changes {
            let start = regions[region].start + start.index(regions[region].len());
            let byte = [0, 0xff, b'<', b'"', byte][usize::from(byte) % 5];
            bytes[start..].iter_mut().take(1 << power).for_each(|at| *at = byte);
        }
        exercise(bytes);
    }
}
