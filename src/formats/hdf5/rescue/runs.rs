//! Sets of numbers as sorted runs, and sets of indices as boxes.

use std::ops::Range;

use crate::joined;

/// The same numbers in sorted runs that do not touch.
pub fn merged(mut runs: Vec<Range<u64>>) -> Vec<Range<u64>> {
    runs.retain(|run| !run.is_empty());
    joined(runs)
}

/// The numbers of `runs` that are not in `taken`. Both are merged.
pub fn without(runs: &[Range<u64>], taken: &[Range<u64>]) -> Vec<Range<u64>> {
    let mut left = Vec::new();
    for run in runs {
        let mut start = run.start;
        let from = &taken[taken.partition_point(|gap| gap.end <= run.start)..];
        for gap in from.iter().take_while(|gap| gap.start < run.end) {
            left.push(start..gap.start);
            start = gap.end;
        }
        left.push(start..run.end);
    }
    left.retain(|run| !run.is_empty());
    left
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gap_can_span_several_runs() {
        assert_eq!(without(&[0..4, 6..9, 12..20], &[2..13, 15..16]), [0..2, 13..15, 16..20]);
    }
}
