//! Finding the arrays of a file without a footer, after a sound file of the same run and kind.
//!
//! Arrays lie back to back in the order of writing. Only the numbers of velocity blocks change from
//! file to file, and each file states its own before it stores the blocks.

use std::collections::HashMap;

use itertools::Itertools;

use super::assemble::Listed;
use super::loss_of;
use crate::rescue::{Account, Refusal};
use crate::source::ZeroFinder;
use crate::vlsv::container::Entry;
use crate::vlsv::container::footer::OPENING;
use crate::vlsv::container::header::HEADER;
use crate::vlsv::numbers::Numbers;
use crate::vlsv::{File, naming};
use crate::{ByteRange, Layout, PAGE, Role, Severity, text, volume};

const BLOCK_TAGS: [&str; 2] = ["BLOCKIDS", "BLOCKVARIABLE"];
const FIXED_TAGS: [&str; 5] =
    ["MESH_BBOX", "MESH_NODE_CRDS", "MESH_DECOMPOSITION", "VERSION", "CONFIG"];
const FIXED_PARAMETERS: [&str; 4] = ["min", "max", "cells_ini", "numWritingRanks"];
/// More of an array than this is not compared.
const COMPARED: u64 = 16 << 20;

/// The arrays that the file has whole, in the order of a footer, and where they end.
pub fn lay_out(
    file: &File,
    sibling: &File,
    layout: &Layout,
    account: &mut Account,
) -> Result<(Vec<Listed>, u64), Refusal> {
    check_sibling(file, sibling, layout).map_err(Refusal::Sibling)?;
    let entries = &sibling.container.entries;
    let walk = Walk::of(file, sibling);
    let data = walk.data(file, sibling);
    let is_there = |bytes: &ByteRange| bytes.end <= data.end;
    let mut whole = walk.places.iter().take_while(|(_, _, bytes)| is_there(bytes)).collect_vec();

    let mut compared = 0;
    for &&(id, _, bytes) in whole.iter().filter(|(id, ..)| is_fixed(&entries[*id])) {
        let start_of = |file: &File, all: ByteRange| {
            file.source.read_vec(ByteRange::at(all.start, all.len().min(COMPARED)))
        };
        if start_of(file, bytes) != start_of(sibling, entries[id].range()) {
            return Err(Refusal::Sibling(format!(
                "its {} is not at {bytes} of the damaged file, so the two differ in grid, ranks, \
                 settings or build, or the damage lies there",
                entries[id].path
            )));
        }
        compared += 1;
    }
    let ends_right = walk.check_end(file, data).map_err(Refusal::Sibling)?;
    if compared == 0 && !ends_right {
        return Err(Refusal::Sibling(
            "nothing in the damaged file shows that the two are alike".into(),
        ));
    }
    walk.check_own_elements(file, sibling).map_err(Refusal::Sibling)?;
    let rest = ByteRange::new(data.end, file.container.data.end.max(data.end));
    if !rest.is_empty()
        && !file.container.is_whole
        && !opens_footer(file, rest.start)
        && !is_zeros(file, rest.clipped_to(rest.start + PAGE))
    {
        account.doubts.push(format!(
            "no footer begins at byte {}, where the arrays end; bytes may have been added to them, \
             dropped or overwritten",
            text::count(rest.start)
        ));
    }

    // Ranks write side by side, so the last array can have its length before it has its values.
    let last = whole.iter().rposition(|(_, _, bytes)| !bytes.is_empty());
    let unwritten = last.filter(|&last| {
        let &(id, _, bytes) = whole[last];
        is_unfinished(file)
            && bytes.end == file.source.size()
            && lacks_a_share(file, bytes, sibling, id)
    });
    whole.truncate(unwritten.unwrap_or(whole.len()));

    let surviving = file.container.entries.iter().filter(|entry| !entry.lost).count();
    account.inferred.push(format!(
        "the names, types and places of {}, after {}: {} that a run does not change are equal in both{}",
        text::counted(whole.len().saturating_sub(surviving), "array"),
        sibling.source.path().display(),
        text::counted(compared, "array"),
        if ends_right { ", and the arrays end where the data does" } else { "" },
    ));
    let order = writing_order(entries);
    account.lost.extend(order.iter().enumerate().skip(whole.len()).map(|(nth, &id)| {
        let is_begun = walk.places.get(nth).is_some_and(|(_, _, bytes)| bytes.start < data.end);
        let state = match is_begun {
            _ if unwritten == Some(nth) => "unwritten for some ranks",
            true => "cut short",
            false => "past the end of the file",
        };
        loss_of(&entries[id], state)
    }));
    let listed = whole.iter().sorted_by_key(|(id, ..)| id).map(|&&(id, rows, bytes)| {
        match file.container.entry(&entries[id].path).filter(|own| !own.lost) {
            Some(own) => Listed::new(&file.source, own, rows, bytes),
            None => Listed::borrowed(&sibling.source, &entries[id], rows, bytes, &file.source),
        }
    });
    Ok((listed.try_collect()?, whole.last().map_or(HEADER.end, |(_, _, bytes)| bytes.end)))
}

fn check_sibling(file: &File, sibling: &File, layout: &Layout) -> Result<(), String> {
    let order = |file: &File| file.container.header.map(|header| header.order);
    let name = file.source.path().file_name().unwrap_or_default().to_string_lossy();
    let roles = [naming::convention(&name).unwrap_or_default().role, layout.summary.identity.role];
    let container = &sibling.container;
    if !container.is_whole
        || !container.gaps().is_empty()
        || layout.findings.worst() == Some(Severity::Error)
    {
        Err("it is itself damaged, or has bytes that its footer does not list".into())
    } else if sibling.run.populations.iter().any(|population| population.compression.is_some()) {
        Err("its distributions are compressed, and so of a length that cannot be foreseen".into())
    } else if order(file) != order(sibling) {
        Err("it has another byte order".into())
    } else if roles.contains(&Role::Restart) && roles.contains(&Role::Output) {
        Err("one of the two is a restart, and the other a bulk file".into())
    } else {
        Ok(())
    }
}

/// Whether its writer stopped before it came to the footer.
fn is_unfinished(file: &File) -> bool {
    let container = &file.container;
    container.footer.is_none() && container.header.is_some_and(|header| header.footer_offset() == 0)
}

/// Whether a rank's share of these bytes is zeros, unlike its share of the sibling's array. The
/// shares of distributions differ from file to file; the deep check holds those against the moments.
fn lacks_a_share(file: &File, bytes: ByteRange, sibling: &File, id: usize) -> bool {
    let entry = &sibling.container.entries[id];
    entry.tag() == "VARIABLE"
        && sibling.arrays[id].blocks().any(|share| {
            let own =
                ByteRange::at(bytes.start + (share.bytes.start - entry.offset), share.bytes.len());
            is_zeros(file, own) && !is_zeros(sibling, share.bytes)
        })
}

fn opens_footer(file: &File, offset: u64) -> bool {
    let start = ByteRange::at(offset, OPENING.len() as u64).clipped_to(file.source.size());
    file.source.bytes(start).is_ok_and(|bytes| OPENING.as_bytes().starts_with(&bytes))
}

fn is_zeros(file: &File, range: ByteRange) -> bool {
    ZeroFinder::new(&file.source, range.len()).after(range.start).covers(range)
}

/// Whether every file of a run and kind holds the same in this array.
fn is_fixed(entry: &Entry) -> bool {
    let is_box =
        entry.is_parameter() && FIXED_PARAMETERS.iter().any(|end| entry.name().ends_with(end));
    is_box || FIXED_TAGS.iter().any(|tag| entry.tag().starts_with(tag))
}

/// An empty array shares its offset with the next, and a population's blocks precede the next one's cells.
fn writing_order(entries: &[Entry]) -> Vec<usize> {
    let key = |entry: &Entry| {
        (entry.offset, !entry.range().is_empty(), !BLOCK_TAGS.contains(&entry.tag()))
    };
    (0..entries.len()).sorted_by_key(|&id| key(&entries[id])).collect()
}

/// The sibling's arrays laid end to end over the damaged file.
struct Walk {
    /// Each array's id in the sibling, its rows and its bytes, up to the first whose size is lost.
    places: Vec<(usize, u64, ByteRange)>,
    /// Where the last array ends, if all sizes are known.
    end: Option<u64>,
}

impl Walk {
    fn of(file: &File, sibling: &File) -> Self {
        let entries = &sibling.container.entries;
        let (mut places, mut offset) = (Vec::new(), HEADER.end);
        // By population: its number of blocks, unless the file ends before it says.
        let mut blocks: HashMap<&str, Option<u64>> = HashMap::new();
        for id in writing_order(entries) {
            let entry = &entries[id];
            let counted = blocks.get(entry.name()).or(blocks.get(""));
            let rows = match counted.filter(|_| BLOCK_TAGS.contains(&entry.tag())) {
                Some(None) => return Walk { places, end: None },
                Some(Some(rows)) => *rows,
                None => entry.rows,
            };
            let bytes = ByteRange::at(offset, volume(&[rows, entry.width, entry.size]));
            if entry.tag() == "BLOCKSPERCELL" {
                let counts = sibling.container.numbers_of(id).filter(|_| file.source.holds(bytes));
                let mut sum = 0u64;
                let add = |_, count| sum = sum.saturating_add(count);
                let read = counts.and_then(|counts| {
                    Numbers { offset, ..counts }.each_integer(&file.source, add)
                });
                blocks.insert(entry.name(), read.map(|()| sum));
            }
            places.push((id, rows, bytes));
            offset = bytes.end;
        }
        Walk { places, end: Some(offset) }
    }

    /// The damaged file's data, without what is left of its footer.
    fn data(&self, file: &File, sibling: &File) -> ByteRange {
        let data = file.container.data;
        let stated = file.container.header.map(|header| header.footer_offset());
        let footer_size = sibling.source.size() - sibling.container.data.end;
        let is_zeroed_footer = |end| {
            let rest = ByteRange::new(end, data.end);
            rest.len().abs_diff(footer_size) <= footer_size / 16 && is_zeros(file, rest)
        };
        match self.end {
            Some(end)
                if end < data.end
                    && (stated == Some(end)
                        || opens_footer(file, end)
                        || is_zeroed_footer(end)) =>
            {
                ByteRange::new(data.start, end)
            }
            _ => data,
        }
    }

    /// Whether the walk ends where the file shows that its data does; an error if it ends elsewhere.
    fn check_end(&self, file: &File, data: ByteRange) -> Result<bool, String> {
        let Some(end) = self.end else { return Ok(false) };
        let stated = file.container.header.map_or(0, |header| header.footer_offset());
        let is_cut_copy = file.container.footer.is_none() && stated > file.source.size();
        let true_end = if is_cut_copy && end != data.end { stated } else { data.end };
        if end == true_end || end > true_end && is_unfinished(file) {
            return Ok(end == true_end);
        }
        Err(format!(
            "laid out like it, the arrays end at byte {}, but the damaged file's data ends at byte {}",
            text::count(end),
            text::count(true_end)
        ))
    }

    /// What is left of the file's own footer must say the same as the walk.
    fn check_own_elements(&self, file: &File, sibling: &File) -> Result<(), String> {
        let places =
            self.places.iter().map(|&(id, _, bytes)| (&sibling.container.entries[id].path, bytes));
        let places: HashMap<_, _> = places.collect();
        let mut own = file.container.entries.iter().filter(|entry| !entry.lost);
        match own.find(|entry| places.get(&entry.path) != Some(&entry.range())) {
            Some(entry) => Err(format!(
                "it does not lead to {} at {}, where the damaged file's footer has it",
                entry.path,
                entry.range()
            )),
            None => Ok(()),
        }
    }
}
