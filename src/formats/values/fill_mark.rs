//! The value that marks an element as never written, or as missing on purpose.

use serde::{Deserialize, Serialize};

use super::{Scalar, Values};
use crate::with_values;

/// A value that the readers of an array take for no value at all.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum FillMark {
    /// The lower 64 bits of an integer.
    Integer(u64),
    /// A float. NaN stands for every NaN.
    Float(f64),
}

impl FillMark {
    /// Calls `found` with the position of each number that is this mark.
    #[inline]
    pub fn find_in(self, values: Values, mut found: impl FnMut(usize)) {
        with_values!(values, slice => {
            for (position, value) in slice.iter().map(|value| value.get()).enumerate() {
                let is_mark = match self {
                    FillMark::Integer(mark) => value.to_i128() as u64 == mark,
                    FillMark::Float(mark) if mark.is_nan() => value.to_f64().is_nan(),
                    FillMark::Float(mark) => value.to_f64() == mark,
                };
                if is_mark {
                    found(position);
                }
            }
        });
    }
}
