//! The files of an output in the structure tree.

use std::sync::Arc;

use itertools::Itertools;

use crate::adios2::bp4::entries;
use crate::adios2::bp4::index::Row;
use crate::adios2::bp5::frame::Frame;
use crate::adios2::check::subfiles::expected_files;
use crate::adios2::cursor::Cursor;
use crate::adios2::files::{self, DESCRIPTIONS, FIRST_SUBFILE, INDEX, MARK, METADATA};
use crate::adios2::header::{self, Header};
use crate::adios2::output::{Output, Structure};
use crate::{ByteMap, ByteRange, Kind, Node, NodeList, RangeSet, Value, text};

pub fn branch(output: &Arc<Output>) -> Node {
    let (output, ranges) = (output.clone(), Arc::<[_]>::from(expected_files(output)));
    let (count, listed) = (ranges.len(), ranges.clone());
    let find = move |address| Some(ranges.partition_point(|file| file.end <= address));
    let all = NodeList::generated(count, move |at| file(&output, listed[at])).found_by(find);
    Node::group("files").note(text::count(count)).with(all)
}

fn file(output: &Arc<Output>, range: ByteRange) -> Node {
    let (number, output) = (range.out_of_file().0, output.clone());
    let note = match output.source.file_size(number) {
        None => "missing".into(),
        Some(size) if size < range.len() => {
            format!("{}, but should have {}", text::size(size), text::size(range.len()))
        }
        Some(size) => text::size(size),
    };
    let kind =
        [Kind::Index, Kind::Header, Kind::Header, Kind::Header].get(number as usize).copied();
    let node = Node::new(files::name_of(number), kind.unwrap_or(Kind::Data), range).note(note);
    node.with_deferred(move || {
        let parts = match number {
            INDEX => index(&output),
            METADATA => metadata(&output),
            DESCRIPTIONS => descriptions(&output),
            MARK => Vec::new(),
            _ => segments(&output, number),
        };
        header_of(&output, number).into_iter().chain(parts).collect_vec()
    })
}

fn header_of(output: &Output, file: u32) -> Option<Node> {
    let bytes = output.source.read_vec(header::RANGE.in_file(file)).ok()?;
    let header = Header::read(&bytes).ok()?;
    let field = |name: &str, range: ByteRange, value: Value| {
        Node::new(name, Kind::Header, range.in_file(file)).value(value)
    };
    let title = String::from_utf8_lossy(&bytes[..32]).trim_end_matches('\0').into();
    let fields = vec![
        field("title", ByteRange::at(0, 32), title),
        field("library", ByteRange::at(32, 3), header.library_version().into()),
        field("byte order", ByteRange::at(36, 1), "little".into()),
        field("format", ByteRange::at(37, 1), header.engine.to_string().into()),
        field("active flag", header.engine.active_flag(), header.is_active.into()),
    ];
    Some(Node::new("header", Kind::Header, header::RANGE.in_file(file)).with(fields))
}

/// A record of `md.idx`, whose words from byte `first` on have these names.
fn record(
    output: &Arc<Output>,
    name: String,
    range: ByteRange,
    first: u64,
    words: &'static [&str],
) -> Node {
    let (output, range) = (output.clone(), range.in_file(INDEX));
    Node::new(name, Kind::Index, range).with_deferred(move || {
        let count = (range.len() - first) / 8;
        NodeList::generated(count as usize, move |nth| {
            let word = ByteRange::at(range.start + first + 8 * nth as u64, 8);
            let name = match nth.checked_sub(words.len() - 1) {
                Some(rest) => format!("{} {rest}", words[words.len() - 1]),
                None => words[nth].into(),
            };
            let value = output.source.array(word.start).ok().map(u64::from_le_bytes);
            Node::new(name, Kind::Index, word).value(value)
        })
    })
}

fn index(output: &Arc<Output>) -> Vec<Node> {
    const MAP: &[&str] = &["length", "writers", "aggregators", "subfiles", "subfile of rank"];
    const STEP: &[&str] = &["length", "offset in md.0", "length in md.0", "flushes", "place"];
    const ROW: &[&str] =
        &["step", "rank", "groups", "variables", "attributes", "end", "time of writing", "unused"];
    let (first, words, maps) = match &output.structure {
        Structure::Bp5(structure) => (1, STEP, &structure.index.maps[..]),
        _ => (0, ROW, &[][..]),
    };
    let maps = maps.iter().map(|map| record(output, "writer map".into(), map.range, 1, MAP));
    let steps = output.steps.iter().flat_map(|step| {
        let name = format!("step {}", step.number);
        step.index.iter().map(move |&range| record(output, name.clone(), range, first, words))
    });
    maps.chain(steps).sorted_by_key(|node| node.range).collect()
}

fn metadata(output: &Arc<Output>) -> Vec<Node> {
    let ranges =
        output.steps.iter().flat_map(|step| step.metadata.iter().map(move |it| (step, *it)));
    let nodes = ranges.enumerate().map(|(nth, (step, range))| {
        let (output, writers) = (output.clone(), step.writers as usize);
        Node::new(format!("step {}", step.number), Kind::Header, range).with_deferred(move || {
            let bytes = output.source.read_vec(output.source.clip(range)).unwrap_or_default();
            let bytes = Cursor::new(&bytes, range.out_of_file().1.start);
            match &output.structure {
                Structure::Bp4(structure) => indexes(&structure.index.rows[nth], bytes),
                _ => Frame::read(bytes, range.len(), writers).map(records).unwrap_or_default(),
            }
        })
    });
    nodes.collect()
}

fn in_metadata(name: impl Into<String>, kind: Kind, range: ByteRange) -> Node {
    Node::new(name, kind, range.in_file(METADATA))
}

fn records(frame: Frame) -> Vec<Node> {
    let variables = frame.variables.into_iter().enumerate();
    let variables = variables.map(|(rank, range)| (format!("variables of rank {rank}"), range));
    let attributes = frame.attributes.into_iter().map(|range| ("attributes".into(), range));
    let records = variables.chain(attributes).filter(|(_, range)| !range.is_empty());
    let table = in_metadata("lengths of the records", Kind::Index, frame.table);
    [table]
        .into_iter()
        .chain(records.map(|(name, at)| in_metadata(name, Kind::Header, at)))
        .collect()
}

fn indexes(row: &Row, bytes: Cursor) -> Vec<Node> {
    let groups = entries::groups(bytes.within(row.groups)).unwrap_or_default().into_iter();
    let groups = groups.map(|it| in_metadata(format!("rank {}", it.rank), Kind::Index, it.range));
    let index = |what, range: ByteRange| {
        let mut listed = Vec::new();
        // What cannot be read has a finding.
        let _ = entries::visit(bytes.within(range), range.len(), what, |entry| {
            listed.push(
                in_metadata(entry.name.text(), Kind::Header, entry.range)
                    .note(entry.datatype.name()),
            );
            Ok(())
        });
        in_metadata(what, Kind::Index, range).with(listed)
    };
    let groups = in_metadata("groups", Kind::Index, row.groups).with(groups.collect_vec());
    vec![groups, index("variables", row.variables), index("attributes", row.attributes)]
}

fn descriptions(output: &Output) -> Vec<Node> {
    let Structure::Bp5(structure) = &output.structure else { return Vec::new() };
    let entries = structure.descriptions.entries.iter().map(|entry| {
        let node = Node::new("description", Kind::Header, entry.range.in_file(DESCRIPTIONS));
        let state =
            if entry.description.is_some() { "its id" } else { "an id that does not match" };
        node.value(Value::Bytes(entry.id.into())).note(state)
    });
    entries.collect()
}

fn segments(output: &Output, file: u32) -> Vec<Node> {
    let all =
        output.steps.iter().flat_map(|step| step.segments.iter().map(move |it| (step.number, it)));
    let nodes = all.filter(|(_, segment)| segment.file == file).map(|(step, segment)| {
        let rank = segment.rank.map(|rank| format!(", rank {rank}")).unwrap_or_default();
        Node::new(format!("step {step}{rank}"), Kind::Data, segment.bytes)
            .note(text::size(segment.bytes.len()))
    });
    nodes.sorted_by_key(|node| node.range).collect()
}

pub fn visit_structures(output: &Output, blocks: &ByteMap, visit: &mut dyn FnMut(ByteRange, Kind)) {
    let source = &output.source;
    for step in &output.steps {
        step.index.iter().for_each(|&range| visit(range, Kind::Index));
        step.metadata.iter().for_each(|&range| visit(range, Kind::Header));
    }
    visit(ByteRange::new(0, source.file_size(MARK).unwrap_or(0)).in_file(MARK), Kind::Header);
    let between_blocks = match &output.structure {
        Structure::Unknown => return,
        Structure::Bp4(_) => {
            visit(source.clip(header::RANGE.in_file(METADATA)), Kind::Header);
            Kind::Header
        }
        Structure::Bp5(structure) => {
            structure
                .index
                .maps
                .iter()
                .for_each(|map| visit(map.range.in_file(INDEX), Kind::Index));
            let entries = structure.descriptions.entries.iter();
            entries.for_each(|entry| visit(entry.range.in_file(DESCRIPTIONS), Kind::Header));
            Kind::Padding
        }
    };
    visit(header::RANGE.in_file(INDEX), Kind::Header);
    let values: RangeSet = blocks.spans().iter().map(|span| span.range).collect();
    // The last group of a BP4 subfile ends at a place that only the subfile itself tells.
    let is_closed_bp4 =
        between_blocks == Kind::Header && output.header.is_some_and(|it| !it.is_active);
    for (file, end) in output.subfile_ends().into_iter().filter(|(file, _)| *file >= FIRST_SUBFILE)
    {
        let end = source.file_size(file).filter(|_| is_closed_bp4).unwrap_or(end);
        let gaps = values.gaps_in(ByteRange::new(0, end).in_file(file));
        gaps.into_iter().for_each(|gap| visit(gap, between_blocks));
    }
}
