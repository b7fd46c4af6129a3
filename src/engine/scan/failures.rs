//! Blocks that did not decode.

use std::collections::BTreeMap;

use dumpview_formats::codec::DecodeError;
use dumpview_formats::{ArrayId, Finding, Findings, Layout, codes, text};
use serde::{Deserialize, Serialize};

/// By array, and by whether the fault is the file's: the first error and the blocks that failed.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Failures(BTreeMap<(ArrayId, bool), (DecodeError, Vec<usize>)>);

impl Failures {
    pub(super) fn add(&mut self, array: ArrayId, block: usize, error: DecodeError) {
        let (_, blocks) = self.0.entry((array, error.is_damage())).or_insert((error, Vec::new()));
        if blocks.last() != Some(&block) {
            blocks.push(block);
        }
    }

    pub(super) fn merge(&mut self, next: Failures) {
        for ((array, _), (error, blocks)) in next.0 {
            blocks.into_iter().for_each(|block| self.add(array, block, error.clone()));
        }
    }

    pub(super) fn report(&self, layout: &Layout, findings: &mut Findings) {
        for (&(id, is_damage), (error, positions)) in &self.0 {
            let array = &layout.arrays[id];
            if !is_damage {
                findings.leave_unchecked(format!("{}: {error}", array.path));
                continue;
            }
            let blocks = || positions.iter().map(|&position| array.block(position));
            let first = array.block(positions[0]);
            let (name, path) = (array.block_name(&first), &array.path);
            let message = match positions.len() {
                1 => format!("{name} of {path} is unreadable: {error}"),
                failed => format!(
                    "{} of {path} are unreadable; the first is {name}: {error}",
                    text::counted(failed, array.block_noun())
                ),
            };
            let lost = format!(
                "{path} {} ({} of {})",
                text::some_of(blocks().map(|block| block.region), 6),
                text::count(blocks().map(|block| u128::from(block.elements())).sum::<u128>()),
                text::counted(array.elements(), "value"),
            );
            let finding = Finding::new(&codes::UNDECODABLE, first.bytes, message).losing(lost);
            findings.push(finding.at_spots(blocks().map(|block| block.bytes)).hitting([path]));
        }
    }
}
