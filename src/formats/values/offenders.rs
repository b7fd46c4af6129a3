//! Remembering, in bounded memory, which elements break a rule.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{Piece, Scalar};
use crate::{ArrayId, Code, Finding, Layout, text, with_values};

const MAX_CLUSTERS: usize = 64;
/// Offenders of one block with at most this many elements between them share a cluster.
const CLUSTER_GAP: u64 = 512;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Cluster {
    block: usize,
    first: u64,
    last: u64,
}

/// The elements of one array that break one rule, in file order.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Offenders {
    count: u64,
    first_value: f64,
    /// The first clusters, and always the very last.
    clusters: Vec<Cluster>,
    abridged: bool,
}

impl Offenders {
    /// Adds an element of the block at this position, which comes after those added so far.
    #[inline]
    pub fn add(&mut self, block: usize, element: u64, value: f64) {
        if self.count == 0 {
            self.first_value = value;
        }
        self.count += 1;
        self.append(Cluster { block, first: element, last: element });
    }

    #[inline]
    fn append(&mut self, next: Cluster) {
        let full = self.clusters.len() == MAX_CLUSTERS;
        match self.clusters.last_mut() {
            Some(last)
                if last.block == next.block && next.first.abs_diff(last.last) <= CLUSTER_GAP =>
            {
                (last.first, last.last) = (last.first.min(next.first), last.last.max(next.last));
            }
            Some(last) if full => (*last, self.abridged) = (next, true),
            _ => self.clusters.push(next),
        }
    }

    /// Adds those found further on in the file.
    pub fn merge(&mut self, next: Offenders) {
        if self.count == 0 {
            self.first_value = next.first_value;
        }
        self.count += next.count;
        self.abridged |= next.abridged;
        for cluster in next.clusters {
            self.append(cluster);
        }
    }

    /// How many there are.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// Whether the first of them is exactly zero, as a value that was lost is.
    pub fn begin_with_zero(&self) -> bool {
        self.count > 0 && self.first_value == 0.0
    }

    /// A finding that names the first offender and locates all. `fault` completes "3 values
    /// are": `NaN`, `not positive`. There is none if there are no offenders.
    pub fn finding(
        &self,
        code: &'static Code,
        layout: &Layout,
        id: ArrayId,
        fault: &str,
    ) -> Option<Finding> {
        let array = &layout.arrays[id];
        let size = array.element.size();
        let first = self.clusters.first()?;
        let block = array.block(first.block);
        let bytes = block.bytes_of(first.first, size);

        let (verb, which) = if self.count == 1 { ("is", ":") } else { ("are", "; the first is") };
        let count = text::counted(self.count, "value");
        let mut message = format!("{count} of {} {verb} {fault}{which} ", array.path);
        if self.first_value.is_finite() {
            message += &format!("{} at ", text::float(self.first_value));
        }
        message += &layout.describe_element(id, &block, first.first).to_string();
        if array.boxes().is_some() {
            message += &format!(", in {}", array.block_name(&block));
        }
        let byte = layout.source.describe_byte(bytes.start);
        message += &match block.filtered && array.chunks().is_some() {
            true => format!(", in the chunk at {byte}"),
            false => format!(", at {byte}"),
        };
        let blocks = self.clusters.iter().map(|cluster| cluster.block).dedup().collect_vec();
        let others = if self.abridged { " among others" } else { "" };
        let runs = self.clusters.iter().map(|cluster| {
            let region = array.block(cluster.block).region;
            [cluster.first, cluster.last].map(|element| region.index_at(element))
        });
        if let Some(boxes) = layout.name_boxes(id, runs) {
            if layout
                .name_boxes(id, [[(); 2].map(|()| block.region.index_at(first.first))])
                .as_ref()
                != Some(&boxes)
            {
                message += &format!("; they lie within {boxes}{others}");
            }
        } else if blocks.len() > 1 {
            let ids = blocks.into_iter().map(|position| array.block(position).id);
            message +=
                &format!("; they lie in {}{others}", text::numbered(array.block_noun(), ids));
        }

        let spots = self.clusters.iter().map(|cluster| {
            let block = array.block(cluster.block);
            block.bytes_of(cluster.first, size).hull(block.bytes_of(cluster.last, size))
        });
        Some(Finding::new(code, bytes, message).at_spots(spots).hitting([&array.path]))
    }
}

/// [`Offenders`] by rule and array: the usual content of a [`super::Rules::State`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Breaches<Rule: Ord>(BTreeMap<(Rule, ArrayId), Offenders>);

impl<Rule: Ord> Default for Breaches<Rule> {
    fn default() -> Self {
        Breaches(BTreeMap::new())
    }
}

impl<Rule: Ord> Breaches<Rule> {
    /// The offenders against a rule in an array.
    pub fn of(&mut self, rule: Rule, array: ArrayId) -> &mut Offenders {
        self.0.entry((rule, array)).or_default()
    }

    /// Records the number at a position in the piece.
    pub fn flag(&mut self, rule: Rule, piece: &Piece, position: usize) {
        let (element, value) = (piece.first + position as u64, piece.values.float(position));
        self.of(rule, piece.array_id).add(piece.block_position, element, value);
    }

    /// Records each number of the piece for which `offends(position, value)` holds. This is the
    /// slow path: take it only when the piece's statistics leave room for an offender.
    pub fn flag_where(&mut self, rule: Rule, piece: &Piece, offends: impl Fn(usize, f64) -> bool) {
        let mut found = Offenders::default();
        with_values!(piece.values, slice => {
            for (position, value) in slice.iter().map(|value| value.get().to_f64()).enumerate() {
                if offends(position, value) {
                    found.add(piece.block_position, piece.first + position as u64, value);
                }
            }
        });
        if found.count > 0 {
            self.of(rule, piece.array_id).merge(found);
        }
    }

    /// Adds those found further on in the file.
    pub fn merge(&mut self, next: Self) {
        for ((rule, array), offenders) in next.0 {
            self.of(rule, array).merge(offenders);
        }
    }

    /// Each rule and array that has offenders.
    pub fn iter(&self) -> impl Iterator<Item = (&Rule, ArrayId, &Offenders)> {
        let broken = self.0.iter().filter(|(_, offenders)| offenders.count > 0);
        broken.map(|((rule, array), offenders)| (rule, *array, offenders))
    }
}
