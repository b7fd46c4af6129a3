//! Smilei's checkpoints: a file for each rank, in slots that are overwritten in turn.

use super::names::numbers_in;
use super::{Handle, Reading, Schema};
use crate::{Convention, Identity, PartOf, Role};

const PATCH_PREFIX: &str = "patch-";

pub struct Smilei;

impl Schema for Smilei {
    fn identify(&self, root: &Handle) -> Option<Identity> {
        let step = root.attributes().count("dump_step")?;
        Some(Identity { time: None, step: Some(step), role: Role::Restart, part: part(root) })
    }

    fn read(&self, _: &Handle, reading: &mut Reading) {
        reading.describe("Smilei checkpoint");
    }

    fn convention(&self, file_name: &str) -> Option<Convention> {
        Some(Convention {
            series: Some("dump-*-*.h5".into()),
            role: Role::Restart,
            cycles: true,
            part: numbers_in(file_name, "dump-#-#.h5").filter(|numbers| is_padded(numbers))?.pop(),
            ..Convention::default()
        })
    }
}

/// Whether a slot and a rank have the widths that Smilei gives them.
fn is_padded(numbers: &[std::ops::Range<usize>]) -> bool {
    numbers.iter().map(ExactSizeIterator::len).eq([5, 10])
}

/// The ranks hold consecutive patches, so a file's first patch tells whose it is.
fn part(root: &Handle) -> Option<PartOf> {
    let counts = root.get("patch_count")?.counts().filter(|counts| !counts.is_empty())?;
    let patches = root.members(|name| name.starts_with(PATCH_PREFIX));
    let first =
        patches.filter_map(|patch| patch.name[PATCH_PREFIX.len()..].parse::<u64>().ok()).min();
    let mut end = 0u64;
    let index = counts.iter().position(|&count| {
        end = end.saturating_add(count);
        first.is_some_and(|first| first < end)
    });
    Some(PartOf { index: index.map(|index| index as u64), count: counts.len() as u64 })
}
