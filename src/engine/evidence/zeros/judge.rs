//! Weighing each run of zeros by where it lies in the file.

use std::collections::BTreeMap;

use dumpview_formats::codec::Filter;
use dumpview_formats::values::Reader;
use dumpview_formats::{
    ArrayId, Block, ByteOrder, ByteRange, Finding, Findings, IndexBox, PAGE, PAGE_SLACK, Remedy,
    Severity, codes,
};
use itertools::Itertools;

use super::runs::{Runs, SHORTEST};
use super::solitude::Blank;
use crate::evidence::alignment::{Alignment, End, slacks};
use crate::evidence::grain::{Grain, boxes_within, rows_within};
use crate::evidence::sampling::is_dense;
use crate::evidence::{Case, is_explained};

// Like the limits on alignment, these are choices that the corpus tests hold free of false alarms.

/// With more runs than this, an array is sparse, and its zeros move about from step to step.
const SPARSE: u64 = 8;
/// A long run with one end to go by is suspect if fewer than this many are expected in the file.
/// One such end has a chance of 8 / 4096, so this allows for one other run.
const UNLIKELY_IN_FILE: f64 = 5e-3;
/// An aligned run this long is suspect, however round its position, if its array has no others.
/// It is half of the smallest stripe that Lustre allows.
const LONG: u64 = 32 << 10;
/// The chance that is given to a run which begins within a float and leaves it subnormal. It stands
/// for "next to never", and lets one such end outweigh 19 other runs.
const SUBNORMAL: f64 = 1e-5;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    Aligned,
    ZeroedChecksum,
    HadData,
    NeverWritten,
    /// Only a note: the file system may have made the hole from real zeros.
    MereHole,
    /// Only a note: it is short, and lies at boundaries that its array has too.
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

type Suspects = BTreeMap<Reason, Vec<ByteRange>>;

struct Run {
    bytes: ByteRange,
    is_hole: bool,
    /// Whether it is part of a slab that spans several chunks.
    goes_on_sideways: bool,
    alignment: Alignment,
}

pub struct Judge<'a> {
    case: &'a Case<'a>,
    reader: Reader<'a>,
    runs: Vec<Run>,
    /// The arrays whose zeros all lie together.
    blanks: &'a BTreeMap<ArrayId, Blank<'a>>,
    /// The longest run that the file system stores instead of making a hole of it.
    longest_stored: u64,
    /// How many runs begin or end inside an array, and so could have been aligned by chance.
    rivals: usize,
}

fn alignment(run: ByteRange, runs: &Runs, case: &Case) -> Alignment {
    let mut ends = [0, 1].map(|side| End::of(run, side, case));
    if let End::Aligned { chance, .. } = &mut ends[0]
        && cuts_exponent_off(run, case)
    {
        *chance = SUBNORMAL;
    }
    let owners = [run.start, run.end - 1].into_iter().filter_map(|offset| case.owner(offset));
    let counted =
        owners.map(|(id, _)| id).dedup().filter_map(|id| runs.by_array.get(&id)).collect_vec();
    let itself = u64::from(slacks(run).contains(&None) || run.len() < PAGE);
    Alignment {
        ends,
        unaligned_peers: counted.iter().map(|runs| runs.others.count.saturating_sub(itself)).sum(),
        aligned_peers: counted.iter().map(|runs| runs.aligned.count).max().unwrap_or(0),
    }
}

/// Whether the page boundary at the start of a run lies within a float, whose low bytes are left.
fn cuts_exponent_off(run: ByteRange, case: &Case) -> bool {
    case.blocks_in(ByteRange::at(run.start, 1)).any(|(id, _, block)| {
        let element = &case.layout.arrays[id].element;
        let boundary = run.start.next_multiple_of(PAGE);
        let kept = (boundary - block.bytes.start) % element.size();
        element
            .number()
            .is_some_and(|number| number.is_float() && number.order == ByteOrder::Little)
            && kept >= 2
            && boundary - run.start < kept
            && !block.filtered
    })
}

impl<'a> Judge<'a> {
    pub fn new(case: &'a Case<'a>, all: &Runs, blanks: &'a BTreeMap<ArrayId, Blank<'a>>) -> Self {
        let source = &case.layout.source;
        let holds_values = |run: &ByteRange| {
            case.blocks_in(*run).any(|(id, _, block)| {
                block.filtered
                    || rows_within(&block, *run, case.layout.arrays[id].element.size()).is_some()
            })
        };
        let runs = all.kept().into_iter().filter(holds_values).map(|bytes| Run {
            bytes,
            is_hole: source.next_hole(bytes.start).is_some_and(|hole| hole.overlaps(bytes)),
            goes_on_sideways: case
                .owner(bytes.start)
                .and_then(|(id, _)| all.by_array.get(&id))
                .is_some_and(|runs| case.goes_on_sideways(bytes, &runs.kept().collect_vec())),
            alignment: alignment(bytes, all, case),
        });
        let runs = runs.collect_vec();
        let stored = runs.iter().filter(|run| !run.is_hole).map(|run| run.bytes.len());
        let is_rival =
            |run: &&Run| run.alignment.ends != [End::AtEdge; 2] && run.bytes.len() >= PAGE;
        Judge {
            case,
            reader: case.layout.reader(),
            blanks,
            longest_stored: stored.max().unwrap_or(0),
            rivals: runs.iter().filter(is_rival).count(),
            runs,
        }
    }

    /// Reports the runs with evidence against them, and returns those that are worth a note. One
    /// that explains a finding already made widens that finding instead: one cause, one finding.
    pub fn report(&self, findings: &mut Findings) -> Suspects {
        let mut suspects = Suspects::new();
        for run in &self.runs {
            let reason = self.weigh(run);
            let is_hard = reason.is_some_and(|reason| reason < Reason::MereHole);
            let has_aligned_end = run.bytes.len() >= PAGE
                && run.alignment.ends.iter().any(|end| matches!(end, End::Aligned { .. }));
            if (is_hard || has_aligned_end) && self.explains_a_finding(run.bytes, is_hard, findings)
            {
                continue;
            }
            if let Some(reason) = reason {
                suspects.entry(reason).or_default().push(run.bytes);
            }
        }
        let notes = suspects.split_off(&Reason::MereHole);
        findings.extend(suspects.iter().map(|(reason, runs)| self.finding(*reason, runs)));
        notes
    }

    /// The notes on those runs that no warning has covered since.
    pub fn notes(&self, suspects: Suspects, findings: &Findings) -> Vec<Finding> {
        let notes = suspects.into_iter().filter_map(|(reason, mut runs)| {
            runs.retain(|&run| !is_explained(run, findings));
            (!runs.is_empty()).then(|| self.finding(reason, &runs))
        });
        notes.collect()
    }

    fn weigh(&self, run: &Run) -> Option<Reason> {
        let &Run { bytes, is_hole, ref alignment, .. } = run;
        let fills_a_page = bytes.len() >= PAGE;
        if fills_a_page && self.is_like_lost_pages(run) {
            return Some(Reason::Aligned);
        }
        if self.covers_a_checksum(bytes) {
            return Some(Reason::ZeroedChecksum);
        }
        if alignment.unaligned_peers <= SPARSE && self.had_data(bytes) {
            return Some(Reason::HadData);
        }
        let has_other_data = |(id, ..): (ArrayId, usize, Block)| {
            let array = &self.case.layout.arrays[id];
            array.block_count() == 1 && !bytes.covers(array.block_bytes(0))
                || array.block_count() > 1
        };
        if !is_hole
            || alignment.unaligned_peers > 0
            || !self.case.blocks_in(bytes).any(has_other_data)
        {
            return (fills_a_page && alignment.stands_out()).then_some(Reason::MereAlignment);
        }
        let stores_zeros = self.longest_stored >= bytes.len();
        Some(if stores_zeros { Reason::NeverWritten } else { Reason::MereHole })
    }

    fn is_like_lost_pages(&self, run: &Run) -> bool {
        let &Run { bytes: run, goes_on_sideways, ref alignment, .. } = run;
        let is_long_and_alone = run.len() >= LONG && alignment.unaligned_peers == 0;
        let blanks = || self.case.blocks_in(run).filter_map(|(id, ..)| self.blanks.get(&id));
        let are_amid = |data: bool| blanks().any(|blank| blank.is_amid_data(&self.reader) == data);
        let is_round = alignment.chance() >= 1.0;
        // A list may be boxes of any size end to end, so there a round position is a seam too.
        let is_out_of_place = || {
            let is_grid = |(id, ..): (ArrayId, usize, Block)| {
                !Grain::of(&self.case.layout.arrays[id]).is_list()
            };
            !is_round || self.case.blocks_in(run).any(is_grid) || are_amid(true)
        };
        let stands_out = alignment.stands_out()
            // A mask or a coordinate is zero in round stretches by nature.
            && !(is_round && are_amid(false))
            && match alignment.cuts_through() {
                true => is_long_and_alone || is_out_of_place(),
                false => is_long_and_alone && self.is_like_stripes(run),
            };
        let has_one_end =
            is_long_and_alone && self.rivals.max(1) as f64 * alignment.chance() < UNLIKELY_IN_FILE;
        alignment.is_beyond_chance()
            || (stands_out || has_one_end) && !goes_on_sideways && !self.was_blank(run)
    }

    /// Whether whole planes have the length of stripes, and no place that physics would single out.
    fn is_like_stripes(&self, run: ByteRange) -> bool {
        let arrays = &self.case.layout.arrays;
        let by_array = self.case.blocks_in(run).into_group_map_by(|(id, ..)| *id);
        let is_symmetric = |(id, blocks): (ArrayId, Vec<(ArrayId, usize, Block)>)| {
            let (array, size) = (&arrays[id], arrays[id].element.size());
            let boxes = blocks.iter().flat_map(|(.., block)| boxes_within(block, run, size));
            let boxes = IndexBox::merged(boxes.collect());
            boxes.iter().all(|zeros| Grain::of(array).is_symmetric(array, zeros))
        };
        run.len() % LONG <= 2 * PAGE_SLACK && !by_array.into_iter().all(is_symmetric)
    }

    /// Whether the previous checkpoint has zeros at both ends of the run too.
    fn was_blank(&self, run: ByteRange) -> bool {
        const ASKED: u64 = 256;
        [run.start + ASKED, run.end - 2 * ASKED].into_iter().all(|at| {
            let before = self.case.values_before(at, ASKED);
            before.is_some_and(|bytes| bytes.iter().all(|&byte| byte == 0))
        })
    }

    fn covers_a_checksum(&self, run: ByteRange) -> bool {
        let covered = self.case.blocks_in(run).filter(|(id, _, block)| {
            let blind =
                self.case.layout.arrays[*id].filters().iter().any(Filter::is_blind_to_zeros);
            blind && block.filtered && block.bytes.len() >= PAGE && run.covers(block.bytes)
        });
        covered.into_group_map_by(|(id, ..)| *id).into_iter().any(|(id, chunks)| {
            let array = &self.case.layout.arrays[id];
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
        let Some(previous) = self.case.previous.open() else { return false };
        let layout = self.case.layout;
        let shares = self.case.blocks_in(run).filter(|(_, _, block)| {
            block
                .bytes
                .intersection(run)
                .is_some_and(|shared| 2 * shared.len() >= SHORTEST.min(block.bytes.len()))
        });
        shares.into_group_map_by(|(id, ..)| *id).into_iter().sorted_by_key(|(id, _)| *id).any(
            |(id, blocks)| {
                let (mut zeros, size) = (0, layout.arrays[id].element.size());
                let stride = blocks.len().div_ceil(BLOCKS_ASKED);
                let all_dense = blocks.iter().step_by(stride).all(|(_, _, block)| {
                    let Some(rows) = rows_within(block, run, size) else { return true };
                    zeros += rows.volume().saturating_mul(size);
                    previous.had_data(layout, id, &rows) == Some(true)
                });
                all_dense && zeros * stride as u64 >= SHORTEST
            },
        )
    }

    /// With `is_hard` evidence, any warning or error inside the run is its consequence; else only
    /// an error is.
    pub fn explains_a_finding(
        &self,
        run: ByteRange,
        is_hard: bool,
        findings: &mut Findings,
    ) -> bool {
        let least = if is_hard { Severity::Warning } else { Severity::Error };
        let follows_from_run = |place: &ByteRange| {
            let is_lost_block = || {
                self.case
                    .blocks
                    .overlapping(*place)
                    .filter_map(|span| span.block())
                    .any(|(id, at)| self.case.layout.arrays[id].block(at).lost)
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
            let place = self.case.layout.source.describe(run);
            finding.lost.get_or_insert_with(|| format!("probably the values in {place}"));
        }
        if !finding.places().iter().any(|place| place.covers(run)) {
            finding.blame_on(run, self.case.paths(&[run]), &self.case.layout.source);
        }
        true
    }

    fn finding(&self, reason: Reason, runs: &[ByteRange]) -> Finding {
        let fault = format!("are zeros, and {}", reason.words());
        let finding = self.case.finding(&codes::ZERO_RUN, runs, &fault);
        let remedy = match reason {
            Reason::MereHole => Remedy::Nothing(
                "nothing, if the file system compresses or the file was copied sparsely; else it was never written",
            ),
            Reason::MereAlignment => Remedy::Advice(
                "chance can explain so short a run; `--previous FILE` shows whether an earlier checkpoint has data there",
            ),
            _ => return finding,
        };
        Finding { lost: None, ..finding }.severity(Severity::Note).remedy(remedy)
    }
}
