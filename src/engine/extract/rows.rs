//! The rows that meet some conditions.

use dumpview_formats::values::{Scratch, Slab};
use dumpview_formats::{ArrayId, Layout, text, volume, with_values};

use super::excerpts::{Excerpt, Order, append, for_each_excerpt};
use super::slice::Stride;
use super::view::View;
use super::{ExtractError, Extraction, unfit};
use crate::Condition;
use crate::work::Control;

/// Each takes two bits.
const MOST_ROWS: u64 = 1 << 33;

/// Which of the rows that an extraction takes are kept.
pub struct Rows {
    /// A bit for each.
    kept: Vec<u64>,
    /// How many are kept before each word, and in all.
    before: Vec<u64>,
    /// How many are left out because a value that a condition needs could not be read.
    pub undecided: u64,
}

impl Rows {
    /// Reads the arrays of the conditions. With several values in a row, all have to meet one.
    pub fn meeting(
        conditions: &[(ArrayId, &Condition)],
        like: &Extraction,
        control: &Control,
    ) -> Result<Self, ExtractError> {
        let (layout, taken) = (like.layout, like.rows()?);
        if taken.count > MOST_ROWS {
            return unfit(format!(
                "conditions can choose among {} rows; --slice takes a part",
                text::count(MOST_ROWS)
            ));
        }
        let tests = conditions.iter().map(|&(id, condition)| {
            let test = condition
                .test_of(layout, id)
                .and_then(|test| same_rows(layout, like.view.id, id).map(|()| test));
            test.map_err(|cause| ExtractError::Unfit(format!("the condition {condition}: {cause}")))
        });
        let tests = tests.collect::<Result<Vec<_>, _>>()?;
        let words = taken.count.div_ceil(64) as usize;
        let (mut broken, mut unread) = (vec![0u64; words], vec![0u64; words]);
        for (&(id, _), test) in conditions.iter().zip(&tests) {
            let view = View::new(layout, id, None);
            let whole = |&count: &u64| Stride { first: 0, step: 1, count, kept: true };
            let mut strides: Vec<_> = view.shape.iter().map(whole).collect();
            if let Some((axis, first)) = test.component {
                if axis == 0 {
                    return unfit(format!("the components of {} are its rows", view.array.path));
                }
                strides[axis] = Stride { first, count: 1, ..strides[axis] };
            }
            strides[0] = taken;
            control.expect(volume(&super::counts(&strides)).saturating_mul(view.element().size()));
            for_each_excerpt(&view, &strides, Order::Any, |Excerpt { region, slab, .. }| {
                control.proceed()?;
                let row_len = volume(&region.extent[1..]);
                let mark = |bits: &mut [u64], position: usize| {
                    let row = region.start[0] + position as u64 / row_len;
                    bits[(row / 64) as usize] |= 1 << (row % 64);
                };
                with_values!(slab.values(&mut Scratch::default()), slice => {
                    let offenders = slab.present().flatten().filter(|&at| !test.holds(slice[at].get()));
                    offenders.for_each(|at| mark(&mut broken, at));
                });
                slab.missing.iter().cloned().flatten().for_each(|at| mark(&mut unread, at));
                control.advance(slab.bytes.len() as u64);
                Ok(())
            })?;
        }
        let (mut undecided, mut count) = (0, 0);
        for (nth, (broken, unread)) in broken.iter_mut().zip(&mut unread).enumerate() {
            let present = u64::MAX >> (64 * (nth as u64 + 1)).saturating_sub(taken.count);
            undecided += u64::from((*unread & !*broken).count_ones());
            let kept = !(*broken | *unread) & present;
            (*broken, *unread) = (kept, count);
            count += u64::from(kept.count_ones());
        }
        unread.push(count);
        Ok(Rows { kept: broken, before: unread, undecided })
    }

    /// How many are kept.
    pub fn count(&self) -> u64 {
        self.before[self.kept.len()]
    }

    fn count_before(&self, row: u64) -> u64 {
        let word = (row / 64) as usize;
        let earlier = self.kept.get(word).map_or(0, |bits| bits & !(u64::MAX << (row % 64)));
        self.before[word] + u64::from(earlier.count_ones())
    }

    /// Leaves the kept rows of an excerpt, whose first row is `skipped` further on than it says.
    pub(super) fn sift(&self, excerpt: &mut Excerpt, skipped: u64) {
        let rows = excerpt.region.along(0);
        let (start, end) = (rows.start + skipped, rows.end + skipped);
        let row_len = volume(&excerpt.region.extent[1..]) as usize;
        let mut kept =
            Slab { element: excerpt.slab.element.clone(), bytes: Vec::new(), missing: Vec::new() };
        for (nth, row) in (start..end).enumerate() {
            if self.kept[(row / 64) as usize] >> (row % 64) & 1 == 1 {
                append(&mut kept, &excerpt.slab, nth * row_len..(nth + 1) * row_len);
            }
        }
        excerpt.region.set(0, self.count_before(start)..self.count_before(end));
        excerpt.slab = kept;
    }
}

/// Why row `i` of one array cannot be taken to go with row `i` of another.
pub(super) fn same_rows(layout: &Layout, a: ArrayId, b: ArrayId) -> Result<(), String> {
    let [first, second] = [a, b].map(|id| &layout.arrays[id]);
    if first.shape.first() != second.shape.first() {
        let [a, b] = [first, second].map(|it| format!("{} ({})", it.path, it.signature()));
        return Err(format!("{a} and {b} do not have the same rows"));
    }
    // Two meshes may have as many cells, in another order.
    let sets = layout.parsed.arrangement().row_sets;
    match [a, b].map(|id| sets.iter().find(|set| set.arrays.contains(&id)).map(|set| &set.name)) {
        [Some(a), Some(b)] if a != b => Err(format!(
            "the rows of {} are those of {a}, and the rows of {} those of {b}",
            first.path, second.path
        )),
        _ => Ok(()),
    }
}
