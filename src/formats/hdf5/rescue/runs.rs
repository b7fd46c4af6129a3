//! Sets of numbers as sorted runs, and sets of indices as boxes.

use std::ops::Range;

use crate::{Dims, joined};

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

/// Joins the boxes that share a whole face. Each is a start and an extent.
pub fn merged_boxes(mut boxes: Vec<(Dims, Dims)>) -> Vec<(Dims, Dims)> {
    for axis in (0..boxes.first().map_or(0, |(start, _)| start.len())).rev() {
        let face = |(start, extent): &(Dims, Dims)| {
            let mut face = (start.clone(), extent.clone());
            (face.0[axis], face.1[axis]) = (0, 0);
            face
        };
        boxes.sort_by_cached_key(|it| (face(it), it.0[axis]));
        boxes.dedup_by(|next, last| {
            let fits = last.0[axis] + last.1[axis] == next.0[axis] && face(last) == face(next);
            if fits {
                last.1[axis] += next.1[axis];
            }
            fits
        });
    }
    boxes.sort();
    boxes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gap_can_span_several_runs() {
        assert_eq!(without(&[0..4, 6..9, 12..20], &[2..13, 15..16]), [0..2, 13..15, 16..20]);
    }

    #[test]
    fn a_column_of_chunks_is_one_box() {
        let at = |row: u64, column: u64| (Dims::from_slice(&[row, column]), Dims::from_elem(2, 2));
        let column = (Dims::from_slice(&[0, 4]), Dims::from_slice(&[6, 2]));
        assert_eq!(merged_boxes(vec![at(0, 4), at(2, 0), at(2, 4), at(4, 4)]), [column, at(2, 0)]);
    }
}
