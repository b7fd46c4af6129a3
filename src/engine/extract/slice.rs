//! NumPy's notation for a part of an array.

use std::str::FromStr;

use dumpview_formats::text;

/// Why a slice means nothing, by itself or for an array.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum SliceError {
    /// An item is not NumPy's notation.
    #[error("`{0}` is not an index such as 5 or -1, a range such as 0:10 or ::2, or `...`")]
    Syntax(String),
    /// A step is zero.
    #[error("a step cannot be 0")]
    ZeroStep,
    /// There are several `...`.
    #[error("`...` can stand only once")]
    Ellipses,
    /// There are more items than axes.
    #[error("the slice has {}, but the shape is {}", text::counted(*.0, "item"), text::shape(.1))]
    TooMany(usize, Vec<u64>),
    /// A bare index is past the end of its axis.
    #[error("index {index} is outside axis {axis}, whose length is {}", text::count(*len))]
    Outside {
        /// What was typed.
        index: i128,
        /// The axis, from 0.
        axis: usize,
        /// Its length.
        len: u64,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Item {
    Index(i128),
    Range { start: Option<i128>, stop: Option<i128>, step: i128 },
    Ellipsis,
}

const WHOLE: Item = Item::Range { start: None, stop: None, step: 1 };

/// A part of an array as typed: `0:10,::2`, `-1`, `...,0`. The default is all of it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Slice(Vec<Item>);

/// The evenly spaced indices that are taken along one axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Stride {
    pub first: u64,
    pub step: i128,
    pub count: u64,
    /// Whether the result has this axis, which a bare index drops.
    pub kept: bool,
}

impl Stride {
    /// The index in the array of the `nth` that is taken.
    pub fn at(self, nth: u64) -> u64 {
        (i128::from(self.first) + i128::from(nth) * self.step) as u64
    }

    /// How far apart the indices are.
    pub fn gap(self) -> u64 {
        self.step.unsigned_abs() as u64
    }

    /// The lowest index, and the length from there through the highest. Some must be taken.
    pub fn hull(self) -> (u64, u64) {
        let last = self.at(self.count - 1);
        (self.first.min(last), self.first.abs_diff(last) + 1)
    }

    /// Those from the `nth` on that lie in the same cell, when the axis is cut every `span`.
    pub fn within_cell(self, nth: u64, span: u64) -> Stride {
        let first = self.at(nth);
        let room = if self.step > 0 { span - 1 - first % span } else { first % span };
        Stride { first, count: (room / self.gap() + 1).min(self.count - nth), ..self }
    }
}

impl FromStr for Slice {
    type Err = SliceError;

    fn from_str(typed: &str) -> Result<Self, SliceError> {
        let typed = typed.trim();
        let bare = typed.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(typed);
        let items = bare.split_terminator(',').map(item).collect::<Result<Vec<_>, _>>()?;
        match items.iter().filter(|&&item| item == Item::Ellipsis).count() {
            0 | 1 => Ok(Slice(items)),
            _ => Err(SliceError::Ellipses),
        }
    }
}

fn item(typed: &str) -> Result<Item, SliceError> {
    if typed.trim() == "..." {
        return Ok(Item::Ellipsis);
    }
    let syntax = || SliceError::Syntax(typed.trim().into());
    let longest = i128::from(u64::MAX);
    let number = |digits: &str| match digits.trim() {
        "" => Ok(None),
        digits => digits.parse().map(|n: i128| Some(n.clamp(-longest, longest))),
    };
    match typed.split(':').map(number).collect::<Result<Vec<_>, _>>().map_err(|_| syntax())?[..] {
        [Some(index)] => Ok(Item::Index(index)),
        [_, _, Some(0)] => Err(SliceError::ZeroStep),
        [start, stop] | [start, stop, None] => Ok(Item::Range { start, stop, step: 1 }),
        [start, stop, Some(step)] => Ok(Item::Range { start, stop, step }),
        _ => Err(syntax()),
    }
}

impl Slice {
    /// What it takes along each axis of this shape.
    pub(super) fn strides(&self, shape: &[u64]) -> Result<Vec<Stride>, SliceError> {
        let mut items = self.0.clone();
        let gap = items.iter().position(|&item| item == Item::Ellipsis).unwrap_or(items.len());
        items.retain(|&item| item != Item::Ellipsis);
        let spare = shape.len().checked_sub(items.len());
        let spare = spare.ok_or_else(|| SliceError::TooMany(items.len(), shape.into()))?;
        items.splice(gap..gap, vec![WHOLE; spare]);
        let axes = items.into_iter().zip(shape).enumerate();
        axes.map(|(axis, (item, &len))| item.stride(axis, len)).collect()
    }
}

impl Item {
    fn stride(self, axis: usize, len: u64) -> Result<Stride, SliceError> {
        let end = i128::from(len);
        let from_end = |index: i128| if index < 0 { index + end } else { index };
        match self {
            Item::Index(index) if (0..end).contains(&from_end(index)) => {
                Ok(Stride { first: from_end(index) as u64, step: 1, count: 1, kept: false })
            }
            Item::Index(index) => Err(SliceError::Outside { index, axis, len }),
            Item::Range { start, stop, step } => {
                let (low, high) = if step > 0 { (0, end) } else { (-1, end - 1) };
                let bound = |index: i128| from_end(index).clamp(low, high);
                let (from, to) = if step > 0 { (low, high) } else { (high, low) };
                let (start, stop) = (start.map_or(from, bound), stop.map_or(to, bound));
                let reach = ((stop - start) * step.signum()).max(0).unsigned_abs();
                let count = reach.div_ceil(step.unsigned_abs()) as u64;
                let step = if count > 1 { step } else { 1 };
                Ok(Stride { first: start.max(0) as u64, step, count, kept: true })
            }
            Item::Ellipsis => WHOLE.stride(axis, len),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn taken(typed: &str, shape: &[u64]) -> Result<Vec<Vec<u64>>, SliceError> {
        let strides = typed.parse::<Slice>()?.strides(shape)?;
        Ok(strides.iter().map(|axis| (0..axis.count).map(|nth| axis.at(nth)).collect()).collect())
    }

    #[test]
    fn ranges_are_clamped_and_indices_are_not() {
        assert_eq!(taken("[-2:99, ::-2]", &[4, 5]), Ok(vec![vec![2, 3], vec![4, 2, 0]]));
        assert_eq!(taken("...,-1", &[2, 0, 3]), Ok(vec![vec![0, 1], vec![], vec![2]]));
        assert_eq!(taken("3:-9:-3,", &[5]), Ok(vec![vec![3, 0]]));
        assert_eq!(taken("-6", &[5]), Err(SliceError::Outside { index: -6, axis: 0, len: 5 }));
        assert_eq!(taken("0,0", &[5]), Err(SliceError::TooMany(2, vec![5])));
        assert_eq!(taken("1.5", &[5]), Err(SliceError::Syntax("1.5".into())));
    }
}
