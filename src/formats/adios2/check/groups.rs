//! Whether the subfiles of BP4 agree with `md.0` about their groups and blocks.

use itertools::Itertools;

use super::subfiles::surplus;
use crate::adios2::bp4::subfile::{self, Stretch};
use crate::adios2::codes;
use crate::adios2::datatype::Datatype;
use crate::adios2::files::{self, METADATA};
use crate::adios2::header::{self, Header};
use crate::adios2::output::{Output, Structure};
use crate::{ArrayId, ByteRange, Finding, Findings, RangeSet, text};

/// A name has at most 64 KiB, and the extremes of a block's parts about twice that.
const LONGEST_HEADER: u64 = 1 << 20;
const HEADERS_AT_ONCE: usize = 512;

pub fn check(output: &Output, findings: &mut Findings) {
    if !matches!(output.structure, Structure::Bp4(_)) {
        return;
    }
    check_headers(output, findings);
    let segments = output.steps.iter().flat_map(|step| &step.segments);
    let listed: RangeSet = segments.map(|segment| segment.bytes).collect();
    let knows_all_data = !output.steps.iter().any(|step| step.is_damaged);
    for (number, end) in output.subfile_ends() {
        let Some(size) = output.source.file_size(number).filter(|&size| size >= end) else {
            continue;
        };
        let stretches = subfile::stretches(&output.source, ByteRange::new(0, size).in_file(number));
        let start = header::RANGE.in_file(number);
        let has_header = output.source.read_vec(start).is_ok_and(|it| Header::read(&it).is_ok());
        let broken = stretches.iter().filter(|it| !it.is_whole).map(|it| it.range);
        let broken = (!has_header).then_some(start).into_iter().chain(broken).collect_vec();
        if let Some(&first) = broken.first() {
            let size = text::size(broken.iter().map(|range| range.len()).sum());
            let message = format!("{} has {size} that are no whole group", files::name_of(number));
            // Their ends alone, as the blocks between them have a check of their own.
            let starts = broken.iter().map(|range| range.clipped_to(range.start + header::SIZE));
            let first = first.clipped_to(first.start + header::SIZE);
            findings.push(Finding::new(&codes::GROUPS, first, message).at_spots(starts));
        }
        let is_surplus = |it: &&Stretch| {
            it.is_whole
                && it.group.is_some_and(|head| head.blocks > 0)
                && !listed.overlaps(it.range)
        };
        let unlisted = stretches.iter().filter(is_surplus).map(|it| it.range).collect_vec();
        findings.extend(
            (knows_all_data && !unlisted.is_empty()).then(|| surplus(output, number, &unlisted)),
        );
    }
}

/// The header of a block with the copy of a single value, its array and its position.
type Headed = (ByteRange, ArrayId, usize);

fn check_headers(output: &Output, findings: &mut Findings) {
    let all = output.origins.iter().enumerate().flat_map(|(id, origin)| {
        origin.notes.iter().enumerate().map(move |(position, notes)| {
            let value = single_value(output, id, position).map_or(0, ByteRange::len);
            (ByteRange::at(notes.header.start, notes.header.len() + value), id, position)
        })
    });
    let present = all.filter(|(range, ..)| output.source.holds(*range)).sorted().collect_vec();
    let wrong = present.chunks(HEADERS_AT_ONCE).flat_map(|batch| {
        output.source.expect_reads(batch.iter().map(|(range, ..)| *range));
        batch.iter().filter(|&&block| !is_right(output, block)).collect_vec()
    });
    for (_, blocks) in &wrong.chunk_by(|(range, ..)| range.out_of_file().0) {
        let blocks = blocks.collect_vec();
        let &(first, id, position) = blocks[0];
        let array = &output.arrays[id];
        let mut message = format!(
            "md.0 places {} of {} at {}, which holds something else",
            array.block_name(&array.block(position)),
            array.path,
            output.source.describe_byte(first.start)
        );
        if blocks.len() > 1 {
            message +=
                &format!("; the same goes for {} more", text::counted(blocks.len() - 1, "block"));
        }
        let paths = blocks.iter().map(|(_, id, _)| &output.arrays[*id].path).unique();
        let finding = Finding::new(&codes::BLOCK_HEADER, first, message).hitting(paths);
        findings
            .push(finding.at_spots(blocks.iter().map(|it| it.0)).losing("probably those blocks"));
    }
}

/// Where `md.0` has the number that a block is, and of which the subfile has a copy.
fn single_value(output: &Output, id: ArrayId, position: usize) -> Option<ByteRange> {
    let is_number =
        matches!(output.origins[id].declared.datatype, Datatype::Number(it) if it.size <= 8);
    let bytes = output.arrays[id].block_bytes(position);
    (is_number && bytes.out_of_file().0 == METADATA).then_some(bytes)
}

fn is_right(output: &Output, (range, id, position): Headed) -> bool {
    let (origin, source) = (&output.origins[id], &output.source);
    let Ok(bytes) = source.read_vec(range.clipped_to(range.start + LONGEST_HEADER)) else {
        return true;
    };
    let Some((header, copy)) = bytes.split_at_checked(origin.notes[position].header.len() as usize)
    else {
        return false;
    };
    let is_named = subfile::block_header(header).is_some_and(|(name, code)| {
        String::from_utf8_lossy(name) == *origin.declared.name
            && Datatype::of_bp4(code).as_ref() == Some(&origin.declared.datatype)
    });
    let value = single_value(output, id, position).and_then(|at| source.bytes(at).ok());
    is_named && value.is_none_or(|value| *value == *copy)
}
