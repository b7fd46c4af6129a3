//! The moments of a run that one file holds, and which of them a finding hits.

use std::collections::HashMap;

use crate::{Array, ArrayId, ByteRange, Code, Finding, RangeSet};

/// What a file holds of one time step.
#[derive(Clone, Debug, Default)]
pub struct StoredIteration {
    /// The number of the step.
    pub step: Option<u64>,
    /// The simulated time, in the code's units; finite.
    pub time: Option<f64>,
    /// What the paths of its own arrays begin with, and those of no other iteration: `/data/200/`.
    pub prefix: String,
    /// The arrays with values of it alone.
    pub arrays: Vec<ArrayId>,
    /// Its structures and values, with the places where damaged ones should be.
    pub bytes: Vec<ByteRange>,
    /// Whether it also relies on bytes that are not known, or that belong to another iteration.
    pub borrows: bool,
    /// Whether the file still names it, but nothing of it can be read.
    pub is_lost: bool,
}

/// The iterations of a file.
#[derive(Clone, Debug, Default)]
pub struct Iterations {
    /// Oldest first; empty if the format does not tell iterations apart.
    pub list: Vec<StoredIteration>,
    /// The arrays with a row for each of them, which their `bytes` tell apart.
    pub shared_arrays: Vec<ArrayId>,
    /// The bytes that all of them rely on.
    pub shared: Vec<ByteRange>,
    /// The codes that tell of a writer that stopped early, and so hit the newest iteration.
    pub unfinished: Vec<&'static Code>,
    /// The codes whose errors may keep the format's library from opening the file at all.
    pub fatal: Vec<&'static Code>,
}

impl Iterations {
    /// The position of the newest iteration that has values in an array.
    pub fn holding(&self, array: ArrayId) -> Option<usize> {
        self.list.iter().rposition(|iteration| iteration.arrays.contains(&array))
    }

    /// For each iteration, the greatest weight among the findings that hit it. A finding that
    /// cannot be placed hits all.
    pub fn worst<'a, W: Copy + Ord>(
        &self,
        arrays: &[Array],
        weighed: impl IntoIterator<Item = (&'a Finding, W)>,
    ) -> Vec<Option<W>> {
        let mut worst = vec![None; self.list.len()];
        let mut holders = None;
        for (finding, weight) in weighed {
            let holders = holders.get_or_insert_with(|| self.holders(arrays));
            let hit = self.hit_by(finding, holders);
            for (position, worst) in worst.iter_mut().enumerate() {
                if hit.as_ref().is_none_or(|hit| hit[position]) {
                    *worst = Some(weight).max(*worst);
                }
            }
        }
        worst
    }

    /// The positions of the iterations that have values in each array.
    fn holders<'a>(&self, arrays: &'a [Array]) -> HashMap<&'a str, Vec<usize>> {
        let mut holders = vec![Vec::new(); arrays.len()];
        for (position, iteration) in self.list.iter().enumerate() {
            iteration.arrays.iter().for_each(|&id| holders[id].push(position));
        }
        self.shared_arrays.iter().for_each(|&id| holders[id].extend(0..self.list.len()));
        arrays.iter().map(|array| array.path.as_str()).zip(holders).collect()
    }

    /// Whether a finding hits each iteration, unless it cannot be placed.
    fn hit_by(&self, finding: &Finding, holders: &HashMap<&str, Vec<usize>>) -> Option<Vec<bool>> {
        let mut hit = vec![false; self.list.len()];
        if self.unfinished.contains(&finding.code) {
            *hit.last_mut()? = true;
            return Some(hit);
        }
        let places: RangeSet = finding.places().iter().copied().collect();
        let touches = |bytes: &[ByteRange]| bytes.iter().any(|&range| places.overlaps(range));
        let has_all_places = !places.is_empty() && finding.spots.len() < Finding::MAX_SPOTS;
        if touches(&self.shared) {
            return None;
        }
        for path in &finding.arrays {
            match holders.get(path.as_str()).map(Vec::as_slice) {
                Some([]) => return None,
                Some(&[only]) => hit[only] = true,
                _ if has_all_places => {}
                _ => return None,
            }
        }
        // Places were left out, and only a finding that names arrays still tells whose they are.
        if !has_all_places && (finding.arrays.is_empty() || self.fatal.contains(&finding.code)) {
            return None;
        }
        for (hit, iteration) in hit.iter_mut().zip(&self.list) {
            *hit |= touches(&iteration.bytes);
        }
        // A finding on one array may list only some of its places, but those span the rest.
        if let Some(span) = finding.places().iter().copied().reduce(ByteRange::hull)
            && !self.shared_arrays.is_empty()
        {
            for (hit, iteration) in hit.iter_mut().zip(&self.list) {
                *hit |= iteration.bytes.iter().any(|range| range.overlaps(span));
            }
        }
        let is_placed = hit.contains(&true);
        for (hit, iteration) in hit.iter_mut().zip(&self.list) {
            *hit |= iteration.borrows;
        }
        is_placed.then_some(hit)
    }
}
