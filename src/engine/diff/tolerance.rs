//! When two values count as different, and by how much.

use dumpview_formats::Value;
use serde::{Deserialize, Serialize};

/// Numbers are the same if `|a - b| <= atol + rtol * |b|`, as for NumPy's `isclose`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tolerance {
    /// Relative to the value in the second file.
    pub rtol: f64,
    /// Absolute.
    pub atol: f64,
}

/// How far apart two values are that are not the same.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize, Deserialize)]
pub(super) enum Gap {
    /// They are not both finite numbers.
    Unmeasured,
    /// The nearest double, and for two integers the exact difference.
    Of(f64, Option<u128>),
}

impl Gap {
    pub fn value(self) -> Option<Value> {
        let Gap::Of(nearest, exact) = self else { return None };
        Some(exact.and_then(|exact| exact.try_into().ok()).map_or(nearest.into(), Value::Int))
    }
}

impl Tolerance {
    /// NaN equals NaN, and an infinity only itself.
    #[inline(always)]
    pub(super) fn floats(self, a: f64, b: f64) -> Option<Gap> {
        if a == b || a.is_nan() && b.is_nan() {
            None
        } else if a.is_finite() && b.is_finite() {
            let gap = (a - b).abs();
            (gap > self.atol + self.rtol * b.abs()).then_some(Gap::Of(gap, None))
        } else {
            Some(Gap::Unmeasured)
        }
    }

    pub(super) fn integers(self, a: i128, b: i128) -> Option<Gap> {
        let gap = a.abs_diff(b);
        let allowed = || (self.atol + self.rtol * (b as f64).abs()) as u128;
        (gap > 0 && gap > allowed()).then_some(Gap::Of(gap as f64, Some(gap)))
    }

    /// The largest gap between corresponding members.
    pub(super) fn values(self, a: &Value, b: &Value) -> Option<Gap> {
        let is_whole = |float: f64| float.fract() == 0.0 && float.abs() < 1e38;
        match (a, b) {
            (&Value::Int(a), &Value::Int(b)) => self.integers(a, b),
            (&Value::Int(a), &Value::Float(b)) if is_whole(b) => self.integers(a, b as i128),
            (&Value::Float(a), &Value::Int(b)) if is_whole(a) => self.integers(a as i128, b),
            (Value::List(a), Value::List(b)) if a.len() == b.len() => self.largest(a.iter().zip(b)),
            (Value::Record(a), Value::Record(b)) if names(a).eq(names(b)) => {
                self.largest(a.iter().zip(b).map(|((_, a), (_, b))| (a, b)))
            }
            _ => match a.as_f64().zip(b.as_f64()) {
                Some((a, b)) => self.floats(a, b),
                None => (a != b).then_some(Gap::Unmeasured),
            },
        }
    }

    fn largest<'a>(self, pairs: impl Iterator<Item = (&'a Value, &'a Value)>) -> Option<Gap> {
        let gaps = pairs.filter_map(|(a, b)| self.values(a, b));
        gaps.reduce(|largest, gap| if gap > largest { gap } else { largest })
    }
}

fn names(members: &[(String, Value)]) -> impl Iterator<Item = &String> {
    members.iter().map(|(name, _)| name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_are_exact_and_no_tolerance_hides_a_nan() {
        let (exact, loose) = (Tolerance::default(), Tolerance { rtol: 1e300, atol: 1e300 });
        let odd = Value::Int((1 << 53) + 1);
        assert_eq!(exact.values(&odd, &Value::Float(2f64.powi(53))), Some(Gap::Of(1.0, Some(1))));
        assert_eq!([exact.floats(f64::NAN, -f64::NAN), exact.floats(0.0, -0.0)], [None, None]);
        assert_eq!(loose.floats(1.0, f64::NAN), Some(Gap::Unmeasured));
        assert_eq!(loose.floats(1.0, f64::INFINITY), Some(Gap::Unmeasured));
        let tenth = Tolerance { rtol: 0.1, atol: 0.0 };
        assert_eq!([tenth.integers(90, 100), tenth.floats(9.0, 10.0)], [None, None]);
        assert_eq!(tenth.floats(10.0, 9.0), Some(Gap::Of(1.0, None)));
    }
}
