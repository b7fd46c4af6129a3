//! How many zeros an array has, and whether they all lie in one place.

use std::ops::Range;

use dumpview_formats::values::Piece;
use dumpview_formats::{Array, IndexBox, ravel, unravel};
use serde::{Deserialize, Serialize};

use super::runs::{SHORTEST, is_blank, leading_zeros, trailing_zeros};

/// A tensor has no more components than this.
const MOST_COMPONENTS: u64 = 9;

/// The zeros of one array.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Census {
    zeros: u64,
    /// The row-major positions from the first stretch of zeros to the end of the last.
    span: Option<Range<u64>>,
}

impl Census {
    /// None if the piece has no zeros, or its array has no room for a run of them.
    pub fn of(piece: &Piece) -> Option<Self> {
        let size = piece.array.element.size();
        let has_room = || piece.array.elements() >= u128::from(2 * SHORTEST / size);
        (piece.stats.zeros > 0 && has_room()).then(|| {
            let position = |byte: usize| {
                let index = piece.block.region.index_at(piece.first + byte as u64 / size);
                ravel(&index, &piece.array.shape)
            };
            let span = stretches(piece).map(|bytes| {
                let first = bytes.start.next_multiple_of(size as usize);
                position(first)..position(bytes.end - size as usize).saturating_add(1)
            });
            Census { zeros: piece.stats.zeros as u64, span }
        })
    }

    pub fn append(&mut self, next: Census) {
        self.zeros += next.zeros;
        let spans = self.span.take().into_iter().chain(next.span);
        self.span = spans.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end));
    }

    /// Whether the array has no other zeros than so many, but for a stray one, and for components
    /// that are zero throughout, as the third one of a plane flow is.
    pub fn is_all(&self, array: &Array, counted: u64) -> bool {
        self.blank_components(array, counted).is_some()
    }

    /// How many such components it has, if so.
    pub fn blank_components(&self, array: &Array, counted: u64) -> Option<u64> {
        let elements = u64::try_from(array.elements()).unwrap_or(u64::MAX);
        let strays = (counted / 16).min(elements / 1000).max(2);
        let last_axis = array.shape.last().copied().filter(|&last| last <= MOST_COMPONENTS);
        let components = last_axis.unwrap_or(1).max(1);
        let rest = elements.saturating_sub(counted) / components;
        (0..components)
            .find(|blank| self.zeros.abs_diff(counted.saturating_add(blank * rest)) <= strays)
    }

    /// All the zeros, if they are consecutive or fill one box.
    pub fn boxes(&self, array: &Array) -> Option<Vec<IndexBox>> {
        let span = self.span.clone()?;
        let [low, high] = [span.start, span.end - 1].map(|at| unravel(at, &array.shape));
        let solid: IndexBox = low.iter().zip(&high).map(|(&low, &high)| low..high + 1).collect();
        if self.is_all(array, span.end - span.start) {
            Some(IndexBox::whole(&array.shape).boxes_of(span).collect())
        } else {
            (solid.volume() > 0 && self.is_all(array, solid.volume())).then(|| vec![solid])
        }
    }
}

/// The bytes from the first stretch of zeros to the end of the last. Single zeros do not count.
fn stretches(piece: &Piece) -> Option<Range<usize>> {
    const LINE: usize = 64;
    let bytes = piece.bytes;
    let size = piece.array.element.size() as usize;
    if (piece.stats.zeros as usize).saturating_mul(size) < LINE || 2 * size > LINE {
        return None;
    }
    let lines = bytes.as_chunks::<LINE>().0;
    let first = LINE * lines.iter().position(is_blank)?;
    let last = LINE * lines.iter().rposition(is_blank)?;
    let end = last + leading_zeros(&bytes[last..]);
    Some(first - trailing_zeros(&bytes[..first])..end - end % size)
}
