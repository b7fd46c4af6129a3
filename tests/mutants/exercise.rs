//! All that the commands and the inspector ask of a file. Whatever its bytes, this has to return.

use std::collections::VecDeque;
use std::hint::black_box;
use std::sync::LazyLock;

use dumpview_engine::extract::{Extraction, Scope, Slice};
use dumpview_engine::work::{Control, Threads};
use dumpview_engine::{
    CheckOptions, Depth, Mishap, OpenFile, Purpose, Report, Request, check, diff, explain, rescue,
};
use dumpview_formats::{ArrayId, Layout, RangeSet, Source, format_named};

use super::folder::unpack;

// Links make a tree endless and a fill value makes any shape legal, so these parts are sampled.
const NODES: usize = 400;
const CHILDREN: usize = 24;
const PLACES: usize = 6;
const ARRAYS: usize = 4;
const EXTRACTED_BYTES: u64 = 16 << 10;

static SIBLING: LazyLock<OpenFile> = LazyLock::new(|| {
    let bytes = include_bytes!("../../assets/samples/recover.0.vlsv");
    OpenFile::of_source(Source::in_memory("/nonexistent/sibling", bytes.into()), None).unwrap()
});

/// Reads the bytes as this format, and returns the report of a deep check.
pub fn exercise(format: &str, bytes: &[u8]) -> Report {
    let format = format_named(format).unwrap();
    let source = match format.folder_rules() {
        Some(rules) => unpack(bytes, rules),
        None => Source::in_memory("/nonexistent/mutant", bytes.into()),
    };
    black_box(format.likeness(&source));
    let checkpoint = OpenFile::of_source(source, Some(format)).unwrap();
    let (layout, threads) = (&checkpoint.layout, Threads::new(Some(1)));
    black_box(format.identify(&layout.source));

    let options = CheckOptions { depth: Depth::Deep, ..CheckOptions::default() };
    let request = Request { purpose: Purpose::Measures, ..Request::new(&checkpoint, &options) };
    let report = check(request, &threads).unwrap().report;
    assert_no_bug(&report);

    // Any change to the file moves the samples, so that in time they fall everywhere.
    let turn = bytes.iter().fold(0u32, |sum, &byte| sum.wrapping_add(byte.into())) as usize;
    walk_tree(layout, turn);
    explain_places(layout, turn);
    layout.parsed.visit_metadata(&mut |_, value| drop(black_box(value.to_string())));
    spread(layout.arrays.len(), ARRAYS, turn).for_each(|id| read_array(layout, id));
    match turn % 4 {
        0 => compare_with_itself(&checkpoint, &threads),
        1 => plan_rescue(&checkpoint, None),
        2 if format.id() == "vlsv" => plan_rescue(&checkpoint, Some(&SIBLING)),
        _ => {}
    }
    report
}

/// A dry run of `rescue`.
pub(super) fn plan_rescue(file: &OpenFile, sibling: Option<&OpenFile>) {
    let options = &CheckOptions { depth: Depth::Deep, ..CheckOptions::default() };
    let threads = &Threads::new(Some(1));
    let rescuer = rescue::Rescuer {
        file,
        sibling,
        previous: None,
        options,
        runner: threads,
        threads,
        rebuild: None,
    };
    if let Some(result) = rescuer.run(None).ok().and_then(|rescued| rescued.report) {
        assert_no_bug(&result);
    }
}

/// A check catches panics, which would otherwise go unseen.
fn assert_no_bug(report: &Report) {
    assert_ne!(report.mishap, Some(Mishap::Bug), "{:?}", report.unchecked);
}

/// At most `count` positions below `len`, evenly apart.
fn spread(len: usize, count: usize, turn: usize) -> impl Iterator<Item = usize> {
    let step = len.div_ceil(count).max(1);
    (turn % step..len).step_by(step)
}

fn walk_tree(layout: &Layout, turn: usize) {
    let mut waiting = VecDeque::from([layout.root().clone()]);
    for _ in 0..NODES {
        let next = if turn.is_multiple_of(2) { waiting.pop_front() } else { waiting.pop_back() };
        let Some(node) = next else { break };
        black_box(node.value.as_ref().map(ToString::to_string));
        if let Some(table) = &node.table {
            for position in spread(table.rows, 2, turn) {
                assert_eq!(table.row(position).unwrap().0.len(), table.columns.len());
            }
        }
        let children = node.children();
        let chosen = spread(children.len(), CHILDREN, turn).map(|at| children.get(at).unwrap());
        waiting.extend(chosen);
    }
}

fn explain_places(layout: &Layout, turn: usize) {
    let spans = layout.byte_map().spans();
    let owned: RangeSet = spans.iter().map(|span| span.range).collect();
    for file in layout.source.files() {
        assert_eq!(owned.gaps_in(file.range), [], "these bytes have no owner");
    }
    for range in spread(spans.len(), PLACES, turn).map(|at| spans[at].range) {
        let offset = range.start + turn as u64 % range.len();
        assert!(explain(layout, offset).span.is_some_and(|span| span.range.contains(offset)));
    }
}

fn read_array(layout: &Layout, id: ArrayId) {
    let (array, reader) = (&layout.arrays[id], layout.reader());
    black_box((layout.parsed.attributes(id), array.signature(), array.stored_bytes()));
    if let Some(space) = layout.parsed.space(&reader, id) {
        black_box((space.place)(&reader, 0..array.rows().min(16)));
    }
    let corner = vec!["-2:"; array.shape.len()].join(",").parse().unwrap_or_default();
    for (scope, slice) in [(Scope::Stored, corner), (Scope::Global, Slice::default())] {
        let Ok(extraction) = Extraction::plan(layout, id, scope, &slice) else { continue };
        if extraction.elements().saturating_mul(array.element.size()) <= EXTRACTED_BYTES {
            drop(extraction.write_csv(std::io::sink(), &Control::default()));
        }
    }
}

fn compare_with_itself(checkpoint: &OpenFile, threads: &Threads) {
    let (only, exclude) = Default::default();
    let options = diff::Options { tolerance: Default::default(), only, exclude, memory: 64 << 20 };
    let compared = diff::diff([checkpoint; 2], &options, threads).unwrap();
    assert!(compared.likeness() != diff::Likeness::Different, "the file differs from itself");
}
