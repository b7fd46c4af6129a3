//! The stored arrays that a mapped one is made of, which a scan can read like any others.

use std::sync::Arc;

use dumpview_formats::{Array, Dims, FileId, MappedShare, RawStretch, Selection, Storage};
use itertools::Itertools;

/// All that can be read of an array, in no order.
#[derive(Default)]
pub(crate) struct Split<'a> {
    pub stored: Vec<(FileId, Arc<Array>)>,
    /// Arrays, each with how many of the elements are its fill value.
    pub fills: Vec<(&'a Array, u128)>,
}

/// None unless the array takes each of its sources whole and as it is.
pub(crate) fn split(array: &Array) -> Option<Split<'_>> {
    let mut split = Split::default();
    split.add(array).map(|()| split)
}

impl<'a> Split<'a> {
    fn add(&mut self, array: &'a Array) -> Option<()> {
        let mapped = array.mapped()?;
        if mapped.obstacle.is_some() {
            return Some(());
        }
        if !mapped.stretches.is_empty() {
            let (stored, is_all) = raw_arrays(array);
            self.stored.extend(stored);
            return is_all.then_some(());
        }
        let selections = mapped.shares.iter().map(|share| &share.to);
        let mut unmapped = Some(array.elements()).filter(|_| are_apart(selections.collect()))?;
        for MappedShare { to, from } in &mapped.shares {
            unmapped = unmapped.checked_sub(to.count().into()).filter(|_| to.fits(&array.shape))?;
            let Some((lender, from)) = from else { continue };
            let source = &lender.array;
            if source.element != array.element || source.elements() != from.count().into() {
                return None;
            }
            match source.mapped() {
                Some(_) => self.add(source)?,
                None => self.stored.push((lender.file, source.clone())),
            }
        }
        self.fills.push((array, unmapped));
        Some(())
    }
}

/// Whether no two have overlapping bounds.
fn are_apart(mut selections: Vec<&Selection>) -> bool {
    selections.retain(|selection| selection.count() > 0);
    let rank = selections.first().map_or(0, |first| first.bounds.start.len());
    let starts = |&axis: &usize| selections.iter().map(|it| it.bounds.start[axis]).unique().count();
    let axis = (0..rank).max_by_key(starts).unwrap_or(0);
    selections.sort_by_key(|selection| selection.bounds.along(axis).start);
    selections.iter().enumerate().all(|(position, one)| {
        let end = one.bounds.along(axis).end;
        let later = selections[position + 1..].iter();
        !later
            .take_while(|it| it.bounds.along(axis).start < end)
            .any(|it| it.may_touch(&one.bounds))
    })
}

/// What each plain file has of an array, as an array in that file; and whether no element is left
/// out for lying in two stretches.
pub(crate) fn raw_arrays(array: &Array) -> (Vec<(FileId, Arc<Array>)>, bool) {
    let size = array.element.size();
    let stretches = array.mapped().map_or(&[][..], |mapped| &mapped.stretches);
    let stored = stretches.iter().filter_map(|stretch| {
        let (first, end) = (stretch.bytes.start.div_ceil(size), stretch.bytes.end / size);
        let count = end.checked_sub(first).filter(|&count| count > 0)?;
        let offset = stretch.offset.saturating_add(first * size - stretch.bytes.start);
        let storage = Storage::Contiguous { offset, partition: None };
        let mut part = Array { storage, ..array.clone() };
        if u128::from(count) < array.elements() {
            part.path += &format!(".flat[{first}:{end}]");
            part.shape = Dims::from_elem(count, 1);
        }
        Some((stretch.file?, Arc::new(part)))
    });
    let is_split = |(a, b): (&RawStretch, &RawStretch)| {
        a.file.and(b.file).is_some() && !a.bytes.end.is_multiple_of(size)
    };
    (stored.collect(), !stretches.iter().tuple_windows().any(is_split))
}
