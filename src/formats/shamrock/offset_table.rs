//! The third header: where each patch's payload lies.

use std::collections::HashSet;

use itertools::{Itertools, izip};
use serde::Deserialize;

use super::codes;
use super::json::{Json, finding_at};
use super::patch_list::PatchList;
use crate::source::Use;
use crate::{ByteRange, Finding, Findings, Source, text};

#[derive(Deserialize)]
struct Columns {
    bytecounts: Vec<u64>,
    offsets: Vec<u64>,
    pids: Vec<u64>,
}

#[derive(Clone, Copy, Debug)]
pub struct Entry {
    pub id: u64,
    pub offset: u64,
    pub bytecount: u64,
    /// What the table says instead of `offset`, if the writer summed the sizes in 32 bits.
    pub wrapped: Option<u64>,
}

#[derive(Default)]
pub struct OffsetTable {
    pub entries: Vec<Entry>,
    /// Whether an id occurs twice, so that no payload can be matched with its patch for sure.
    pub has_repeats: bool,
    /// Where offset 0 is in the file.
    pub data_start: u64,
    /// The zeros that old versions left between the headers and the payloads.
    pub legacy_gap: Option<ByteRange>,
}

impl OffsetTable {
    /// `first_word` is what every payload begins with.
    pub fn read(
        json: &Json,
        source: &Source,
        first_word: u64,
        findings: &mut Findings,
    ) -> Option<Self> {
        let Columns { bytecounts, offsets, pids } = serde_json::from_slice(json.bytes())
            .map_err(|error| {
                findings.push(json.refusal("offset table", &error).remedy(codes::MEND))
            })
            .ok()?;
        let lengths = [pids.len(), offsets.len(), bytecounts.len()];
        if pids.is_empty() || !lengths.iter().all_equal() {
            let [pids, offsets, bytecounts] = lengths;
            let message = format!(
                "the offset table has {pids} pids, {offsets} offsets and {bytecounts} bytecounts"
            );
            findings.push(Finding::new(&codes::OFFSET_TABLE, json.range(), message));
            return None;
        }
        let uses = pids.iter().counts();
        let repeated = pids.iter().positions(|id| uses[id] > 1).collect_vec();
        let has_repeats = !repeated.is_empty();
        if has_repeats {
            let patches = text::numbered("patch", repeated.iter().map(|&at| pids[at]));
            let message = format!("the offset table has more than one entry for {patches}");
            findings.push(finding_at(
                &codes::OFFSET_TABLE,
                json.ranges_in("pids", repeated),
                json,
                message,
            ));
        }
        let mut sum = 0u64;
        let entries = izip!(pids, offsets, bytecounts).map(|(id, stored, bytecount)| {
            let cut_short = [sum as i32 as u64, u64::from(sum as u32)];
            let wrapped = (stored != sum && cut_short.contains(&stored)).then_some(stored);
            let offset = if wrapped.is_some() { sum } else { stored };
            sum = sum.saturating_add(bytecount);
            Entry { id, offset, bytecount, wrapped }
        });
        let mut table = OffsetTable {
            entries: entries.collect(),
            has_repeats,
            data_start: json.range().end,
            legacy_gap: None,
        };

        let gap = ByteRange::at(json.range().end, json.range().start);
        if table.is_legacy(source, gap, first_word) {
            (table.data_start, table.legacy_gap) = (gap.end, Some(gap));
            let message = format!(
                "the payloads follow a gap of {}, as in Shamrock v2024.10",
                text::size(gap.len())
            );
            findings.push(Finding::new(&codes::LEGACY_OFFSETS, gap, message));
        }
        Some(table)
    }

    /// The size alone misleads on a cut file, so the payloads' first words vote.
    fn is_legacy(&self, source: &Source, gap: ByteRange, first_word: u64) -> bool {
        const DECISIVE_LEAD: i64 = 16;
        const VOTERS_AT_A_TIME: usize = 32;
        let begins_at = |offset: u64| {
            let mut word = [0; 8];
            source.read_into(offset, &mut word).is_ok() && u64::from_le_bytes(word) == first_word
        };
        let mut legacy_lead = 0i64;
        for (nth, entry) in self.entries.iter().enumerate() {
            if nth % VOTERS_AT_A_TIME == 0 {
                let voters = self.entries[nth..].iter().take(VOTERS_AT_A_TIME);
                let words = voters.flat_map(|entry| {
                    [gap.start, gap.end].map(|at| ByteRange::at(at.saturating_add(entry.offset), 8))
                });
                source.read_ahead(words, Use::Passing);
            }
            legacy_lead += i64::from(begins_at(gap.end.saturating_add(entry.offset)));
            legacy_lead -= i64::from(begins_at(gap.start.saturating_add(entry.offset)));
            if legacy_lead.abs() == DECISIVE_LEAD {
                break;
            }
        }
        legacy_lead > 0
            || legacy_lead == 0 && gap.end.saturating_add(self.total_bytes()) == source.size()
    }

    pub fn total_bytes(&self) -> u64 {
        self.entries.iter().map(|entry| entry.bytecount).fold(0, u64::saturating_add)
    }

    /// Reports patches that only the list or only the table has, and returns those not listed.
    pub fn match_with(
        &self,
        json: &Json,
        list: &PatchList,
        list_json: &Json,
        findings: &mut Findings,
    ) -> HashSet<u64> {
        let stored: HashSet<u64> = self.entries.iter().map(|entry| entry.id).collect();
        let unlisted: HashSet<u64> =
            stored.iter().copied().filter(|&id| list.get(id).is_none()).collect();
        let unstored =
            list.live().map(|patch| patch.id).filter(|id| !stored.contains(id)).collect_vec();
        let mut sides = Vec::new();
        if !unlisted.is_empty() {
            let patches = text::numbered("patch", unlisted.iter().copied());
            sides.push((
                list_json.range_of(&["global"]),
                format!("the patch list lacks {patches} of the offset table"),
            ));
        }
        if !unstored.is_empty() && !findings.has(&codes::OFFSET_TABLE) {
            let patches = text::numbered("patch", unstored);
            sides.push((
                json.range(),
                format!("the offset table lacks {patches} of the patch list"),
            ));
        }
        let (spots, messages): (Vec<_>, Vec<_>) = sides.into_iter().unzip();
        if !spots.is_empty() {
            let finding = finding_at(&codes::PATCH_LIST, spots, json, messages.join(", and "));
            let is_list_short = stored.len() > list.live().count();
            findings.push(if is_list_short { finding } else { finding.remedy(codes::MEND) });
        }
        unlisted
    }

    /// Notes entries that break Shamrock's order, and returns the bytes of their ids.
    pub fn check_order(
        &self,
        json: &Json,
        list: &PatchList,
        findings: &mut Findings,
    ) -> Vec<ByteRange> {
        let key = |entry: &Entry| (list.get(entry.id).and_then(|patch| patch.owner()), entry.id);
        let descents = self.entries.iter().tuple_windows().positions(|(a, b)| key(a) > key(b));
        let positions = descents.flat_map(|at| [at, at + 1]).collect_vec();
        if positions.is_empty() {
            return Vec::new();
        }
        let patches = text::numbered("patch", positions.iter().map(|&at| self.entries[at].id));
        let spots = json.ranges_in("pids", positions);
        let message = format!("the offset table is out of order around {patches}");
        findings.push(finding_at(&codes::TABLE_ORDER, spots.clone(), json, message));
        spots
    }
}
