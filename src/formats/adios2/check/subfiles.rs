//! Whether the subfiles have room for what the metadata places in them, and for no more.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::adios2::codes;
use crate::adios2::files::{self, FIRST_SUBFILE, INDEX, METADATA};
use crate::adios2::output::{Output, Structure};
use crate::adios2::step::Segment;
use crate::{ArrayId, ByteRange, Finding, Findings, text};

impl Output {
    /// For each subfile of the listed steps, where their last data in it ends.
    pub fn subfile_ends(&self) -> BTreeMap<u32, u64> {
        let mut ends = BTreeMap::new();
        if let Structure::Bp5(structure) = &self.structure {
            ends.extend(
                structure.index.maps.iter().flat_map(|map| &map.files).map(|&file| (file, 0)),
            );
        }
        for Segment { file, bytes, .. } in self.steps.iter().flat_map(|step| &step.segments) {
            let end = ends.entry(*file).or_insert(0);
            *end = bytes.out_of_file().1.end.max(*end);
        }
        ends
    }

    /// Each block in a subfile that has bytes: those, its array and its position.
    fn stored_blocks(&self) -> impl Iterator<Item = (ByteRange, ArrayId, usize)> {
        let all = self.arrays.iter().enumerate().flat_map(|(id, array)| {
            let stored = array.boxes().into_iter().flat_map(|boxes| boxes.stored()).enumerate();
            stored.filter(|(_, one)| !one.lost).map(move |(at, one)| (one.bytes, id, at))
        });
        all.filter(|(bytes, ..)| !bytes.is_empty() && bytes.out_of_file().0 >= FIRST_SUBFILE)
    }
}

/// The addresses of each file that the output has or should have, with any missing tail.
pub fn expected_files(output: &Output) -> Vec<ByteRange> {
    let mut ends = output.subfile_ends();
    ends.retain(|_, end| *end > 0);
    ends.extend([(INDEX, 0), (METADATA, output.metadata_size())]);
    for file in output.source.files() {
        let end = ends.entry(file.number).or_insert(0);
        *end = file.range.len().max(*end);
    }
    ends.into_iter().map(|(file, end)| ByteRange::new(0, end).in_file(file)).collect()
}

/// Returns the [`expected_files`].
pub fn check(output: &Output, findings: &mut Findings) -> Vec<ByteRange> {
    let source = &output.source;
    let cut = output.stored_blocks().filter(|(bytes, ..)| !source.holds(*bytes));
    let mut cut = cut.map(|(bytes, id, _)| (bytes.out_of_file().0, id)).into_group_map();
    let knows_all_data = matches!(output.structure, Structure::Bp5(_))
        && !output.steps.iter().any(|it| it.is_damaged);
    for (file, end) in output.subfile_ends() {
        let size = source.file_size(file);
        match size.unwrap_or(0) {
            short if short < end => {
                let blocks = cut.remove(&file).unwrap_or_default();
                findings.push(lack(output, file, size, end, &blocks));
            }
            long if long > end && knows_all_data && !output.steps.is_empty() => {
                findings.push(surplus(output, file, &[ByteRange::new(end, long).in_file(file)]));
            }
            _ => {}
        }
    }
    check_overlaps(output, findings);
    expected_files(output)
}

/// The finding for places of one subfile that no step claims.
pub fn surplus(output: &Output, file: u32, places: &[ByteRange]) -> Finding {
    let size = text::size(places.iter().map(|place| place.len()).sum());
    let message =
        format!("{} has {size} of data that belong to no listed step", files::name_of(file));
    let finding =
        Finding::new(&codes::SURPLUS_DATA, places[0], message).at_spots(places.iter().copied());
    let is_closed = output.header.is_some_and(|header| !header.is_active);
    if is_closed { finding.remedy(codes::APPENDED) } else { finding }
}

/// `blocks` has the array of each block that the subfile lacks.
fn lack(output: &Output, file: u32, size: Option<u64>, end: u64, blocks: &[ArrayId]) -> Finding {
    let name = files::name_of(file);
    let (code, message) = match size {
        None => (
            &codes::MISSING_SUBFILE,
            format!("{name} is missing; it should have {}", text::size(end)),
        ),
        Some(size) => {
            let (early, size, end) = (text::size(end - size), text::count(size), text::count(end));
            (&codes::TRUNCATED, format!("{name} ends {early} early, at byte {size} of {end}"))
        }
    };
    let ids = blocks.iter().copied().dedup().collect_vec();
    let paths = ids.iter().map(|&id| &output.arrays[id].path);
    let steps = ids.iter().map(|&id| output.steps[output.origins[id].step].number).dedup();
    let lost = match blocks.len() {
        0 => "only padding, or the copy of a single value".into(),
        count => format!(
            "{} of {}: {}",
            text::counted(count, "block"),
            text::numbered("step", steps),
            text::some_of(paths.clone(), 6)
        ),
    };
    let missing = ByteRange::new(size.unwrap_or(0), end).in_file(file);
    Finding::new(code, missing, message).hitting(paths).losing(lost)
}

/// Each range that begins before an earlier one has ended, with that one and their shared bytes.
fn overlapping<T: Copy>(mut all: Vec<(ByteRange, T)>) -> impl Iterator<Item = (ByteRange, [T; 2])> {
    all.sort_by_key(|(range, _)| range.start);
    let mut furthest: Option<(ByteRange, T)> = None;
    all.into_iter().filter_map(move |(range, owner)| {
        let shared =
            furthest.and_then(|(other, its)| Some((other.intersection(range)?, [its, owner])));
        furthest = furthest.filter(|(other, _)| other.end >= range.end).or(Some((range, owner)));
        shared
    })
}

fn check_overlaps(output: &Output, findings: &mut Findings) {
    let blocks = output.stored_blocks().map(|(bytes, id, at)| (bytes, (id, at)));
    let mut has_any = false;
    for (shared, owners) in overlapping(blocks.collect()) {
        let arrays = owners.map(|(id, at)| (&output.arrays[id], at));
        let [one, other] =
            arrays.map(|(it, at)| format!("{} of {}", it.block_name(&it.block(at)), it.path));
        let message = format!("{one} and {other} both claim {}", output.source.describe(shared));
        let finding = Finding::new(&codes::MISPLACED, shared, message).losing("one of the two");
        findings.push(finding.hitting(arrays.iter().map(|(array, _)| &array.path).dedup()));
        has_any = true;
    }
    let segments = output.steps.iter().filter(|_| !has_any).flat_map(|step| {
        step.segments.iter().map(move |segment| (segment.bytes, (step.number, segment.rank)))
    });
    for (shared, owners) in overlapping(segments.collect()) {
        let [one, other] = owners.map(|(step, rank)| match rank {
            Some(rank) => format!("rank {rank} in step {step}"),
            None => format!("a rank in step {step}"),
        });
        let message = format!("{one} and {other} both claim {}", output.source.describe(shared));
        findings.push(
            Finding::new(&codes::MISPLACED, shared, message).losing("the data of one of the two"),
        );
    }
}
