//! Weighing each run of zeros, and reporting those with evidence against them.
//!
//! No format here checksums its data, so lost storage reads as zeros without an error. Healthy
//! files hold long runs too, so a run is only reported when something speaks against it.

mod alignment;
mod density;

use std::collections::BTreeMap;

use dumpview_formats::codec::Filter;
use dumpview_formats::values::Reader;
use dumpview_formats::{
    ArrayId, Block, ByteMap, ByteRange, Finding, Findings, Layout, PAGE, Remedy, Severity, codes,
    text,
};
use itertools::{Itertools, izip};

use super::predecessor::Predecessor;
use crate::scan::ZeroRunCounts;
use alignment::Alignment;
use density::{is_dense, rows_within};

/// With more runs than this, an array is sparse, and its zeros move about from step to step. Like
/// the limits on alignment, it is a choice that the corpus tests hold free of false alarms.
const SPARSE: u64 = 8;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reason {
    Aligned,
    ZeroedChecksum,
    HadData,
    NeverWritten,
    /// Only a note: the file system may have made the hole from real zeros.
    MereHole,
    /// Only a note: it is short, and lies at round positions of its array too.
    MereAlignment,
}

impl Reason {
    fn words(self) -> &'static str {
        match self {
            Reason::Aligned | Reason::MereAlignment => {
                "they lie on 4 KiB boundaries amid data, as lost storage does"
            }
            Reason::ZeroedChecksum => {
                "they cover a chunk together with its checksum, between chunks full of data"
            }
            Reason::HadData => "the previous checkpoint has data there",
            Reason::NeverWritten | Reason::MereHole => "the file system has a hole there",
        }
    }
}

struct ZeroRunJudge<'a> {
    layout: &'a Layout,
    reader: Reader<'a>,
    blocks: &'a ByteMap,
    previous: Option<&'a Predecessor<'a>>,
    /// The longest run that the file system stores instead of making a hole of it.
    longest_stored: u64,
    /// How many runs begin or end inside an array.
    rivals: usize,
}

/// Reports the runs with evidence against them. One that explains a finding already made widens
/// that finding instead: one cause, one finding.
pub fn report(
    counts: &ZeroRunCounts,
    blocks: &ByteMap,
    layout: &Layout,
    previous: Option<&Predecessor>,
    findings: &mut Findings,
) {
    let runs = counts.kept();
    let is_hole =
        |run: ByteRange| layout.source.next_hole(run.start).is_some_and(|hole| hole.overlaps(run));
    let holes = runs.iter().map(|&run| is_hole(run)).collect_vec();
    let stored = runs.iter().zip(&holes).filter(|(_, hole)| !**hole).map(|(run, _)| run.len());
    let alignments =
        runs.iter().map(|&run| Alignment::of(run, &layout.arrays, blocks, counts)).collect_vec();
    let judge = ZeroRunJudge {
        rivals: alignments.iter().filter(|alignment| alignment.has_inner_end()).count(),
        layout,
        reader: layout.reader(),
        blocks,
        previous,
        longest_stored: stored.max().unwrap_or(0),
    };

    let mut suspects: BTreeMap<Reason, Vec<ByteRange>> = BTreeMap::new();
    for (run, is_hole, alignment) in izip!(runs, holes, alignments) {
        let evidence = judge.weigh(run, is_hole, &alignment);
        let is_hard = evidence.is_some_and(|evidence| evidence < Reason::MereHole);
        if (is_hard || alignment.has_aligned_end())
            && judge.explains_a_finding(run, is_hard, findings)
        {
            continue;
        }
        if let Some(evidence) = evidence {
            suspects.entry(evidence).or_default().push(run);
        }
    }
    findings.extend(suspects.iter().map(|(evidence, runs)| judge.finding(*evidence, runs)));
}

impl ZeroRunJudge<'_> {
    fn blocks_in(&self, run: ByteRange) -> impl Iterator<Item = (ArrayId, usize, Block)> {
        let spans = self.blocks.overlapping(run).filter_map(|span| span.block());
        spans
            .map(|(id, position)| (id, position, self.layout.arrays[id].block(position)))
            .filter(|(_, _, block)| !block.lost)
    }

    fn weigh(&self, run: ByteRange, is_hole: bool, alignment: &Alignment) -> Option<Reason> {
        if alignment.is_beyond_chance(self.rivals) {
            return Some(Reason::Aligned);
        }
        if self.covers_a_checksum(run) {
            return Some(Reason::ZeroedChecksum);
        }
        if alignment.unaligned_peers <= SPARSE && self.had_data(run) {
            return Some(Reason::HadData);
        }
        let has_other_data = |(id, ..): (ArrayId, usize, Block)| {
            let array = &self.layout.arrays[id];
            array.block_count() == 1 && !run.covers(array.block_bytes(0)) || array.block_count() > 1
        };
        if !is_hole || alignment.unaligned_peers > 0 || !self.blocks_in(run).any(has_other_data) {
            return alignment.stands_out().then_some(Reason::MereAlignment);
        }
        let stores_zeros = self.longest_stored >= run.len();
        Some(if stores_zeros { Reason::NeverWritten } else { Reason::MereHole })
    }

    fn covers_a_checksum(&self, run: ByteRange) -> bool {
        let covered = self.blocks_in(run).filter(|(id, _, block)| {
            let blind = self.layout.arrays[*id].filters().iter().any(Filter::is_blind_to_zeros);
            blind && block.filtered && block.bytes.len() >= PAGE && run.covers(block.bytes)
        });
        covered.into_group_map_by(|(id, ..)| *id).into_iter().any(|(id, chunks)| {
            let array = &self.layout.arrays[id];
            let (first, last) = chunks
                .iter()
                .map(|(_, position, _)| *position)
                .minmax()
                .into_option()
                .unwrap_or_default();
            let neighbours =
                [first.checked_sub(1), Some(last + 1).filter(|&next| next < array.block_count())];
            // The run may reach into a neighbour, whose own neighbour then has to speak for it.
            let is_full = |position: usize| {
                let block = array.block(position);
                is_dense(&self.reader, id, &block.region)
                    || block.bytes.overlaps(run) && !run.covers(block.bytes)
            };
            neighbours.into_iter().all(|neighbour| neighbour.is_some_and(is_full))
        })
    }

    fn had_data(&self, run: ByteRange) -> bool {
        const BLOCKS_ASKED: usize = 16;
        let Some(previous) = self.previous else { return false };
        let shares = self.blocks_in(run).filter(|(_, _, block)| {
            block
                .bytes
                .intersection(run)
                .is_some_and(|shared| 2 * shared.len() >= PAGE.min(block.bytes.len()))
        });
        shares.into_group_map_by(|(id, ..)| *id).into_iter().any(|(id, blocks)| {
            let (mut zeros, size) = (0, self.layout.arrays[id].element.size());
            let all_dense =
                blocks.iter().step_by(blocks.len().div_ceil(BLOCKS_ASKED)).all(|(_, _, block)| {
                    let Some(rows) = rows_within(block, run, size) else { return true };
                    zeros += rows.volume().saturating_mul(size);
                    previous
                        .same_place(self.layout, id, block, rows)
                        .is_some_and(|(id, rows)| is_dense(&previous.layout.reader(), id, &rows))
                });
            all_dense && 2 * zeros * blocks.len().div_ceil(BLOCKS_ASKED) as u64 >= PAGE
        })
    }

    /// With `is_hard` evidence, any warning or error inside the run is its consequence; else only
    /// an error is.
    fn explains_a_finding(&self, run: ByteRange, is_hard: bool, findings: &mut Findings) -> bool {
        let least = if is_hard { Severity::Warning } else { Severity::Error };
        let follows_from_run = |place: &ByteRange| {
            let is_lost_block = || {
                self.blocks
                    .overlapping(*place)
                    .filter_map(|span| span.block())
                    .any(|(id, at)| self.layout.arrays[id].block(at).lost)
            };
            let adjoins = place.start == run.end || place.end == run.start;
            place.intersection(run).is_some_and(|shared| 2 * shared.len() >= place.len())
                || adjoins && is_lost_block()
        };
        let about_zeros =
            |finding: &Finding| ![&codes::NAN, &codes::INFINITY].contains(&finding.code);
        let consequences = findings.list_mut().iter_mut().filter(|finding| {
            finding.severity >= least
                && about_zeros(finding)
                && finding.places().iter().any(follows_from_run)
        });
        let Some(finding) = consequences.max_by_key(|finding| finding.severity) else {
            return false;
        };
        if finding.severity == Severity::Warning {
            finding.lost.get_or_insert_with(|| format!("probably the values in {run}"));
        }
        if !finding.places().iter().any(|place| place.covers(run)) {
            finding.blame_on(run, self.paths(&[run]));
        }
        true
    }

    fn paths(&self, runs: &[ByteRange]) -> Vec<String> {
        let ids = runs.iter().flat_map(|&run| self.blocks_in(run)).map(|(id, ..)| id).unique();
        ids.map(|id| self.layout.arrays[id].path.clone()).collect()
    }

    fn finding(&self, evidence: Reason, runs: &[ByteRange]) -> Finding {
        let paths = self.paths(runs);
        let places =
            if runs.len() > 1 { format!(", in {} runs", runs.len()) } else { String::new() };
        let size = text::size(runs.iter().map(|run| run.len()).sum());
        let message = format!(
            "{size} of {} are zeros{places}, and {}",
            text::some_of(&paths, 4),
            evidence.words()
        );
        let parts = runs.iter().flat_map(|&run| {
            self.blocks_in(run).map(move |(id, _, block)| {
                let array = &self.layout.arrays[id];
                let rows = rows_within(&block, run, array.element.size());
                let rows = rows.unwrap_or_else(|| block.region.clone());
                let ends = [0, rows.volume().saturating_sub(1)].map(|at| rows.index_at(at));
                let owner = self.layout.name_boxes(id, [ends]);
                let owner = owner.or_else(|| array.partition().map(|_| array.block_name(&block)));
                let owner = owner.map(|owner| format!(" of {owner}")).unwrap_or_default();
                format!("{}{rows}{owner}", array.path)
            })
        });
        let finding = Finding::new(&codes::ZERO_RUN, runs[0], message)
            .at_spots(runs.iter().copied())
            .hitting(paths);
        match evidence {
            Reason::MereHole => finding.severity(Severity::Note).remedy(Remedy::Nothing("nothing, if the file system compresses or the file was copied sparsely; else it was never written")),
            Reason::MereAlignment => finding.severity(Severity::Note).remedy(Remedy::Advice("chance can explain so short a run; `--previous FILE` shows whether an earlier checkpoint has data there")),
            _ => finding.losing(format!("probably {}", text::some_of(parts, 4))),
        }
    }
}
