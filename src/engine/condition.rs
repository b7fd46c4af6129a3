//! Conditions on values, as `--require` and `--where` take them: `rho>0`, `abs(vx)<1e3`, `xyz[0]<=2`.

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

use dumpview_formats::values::{Scalar, Stats};
use dumpview_formats::{ArrayId, Layout, NumberKind, text, volume};
use serde::{Deserialize, Serialize};

/// What ends a name that is not in quotes.
const ENDS_NAME: &str = "<>=!≤≥≠()[]|'\"";
/// What a word processor makes of quotes, and a shell leaves in place.
const CURLY_QUOTES: [char; 4] = ['‘', '’', '“', '”'];

/// A condition as typed.
#[derive(Clone, Debug, PartialEq)]
pub struct Condition {
    /// The name of the array.
    pub array: String,
    component: Option<u64>,
    comparison: Comparison,
    typed: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Comparison {
    is_absolute: bool,
    /// Whether it holds for a value below, at and above the bound.
    holds: [bool; 3],
    bound: f64,
    /// The bound if it is a whole number, which a double may not hold exactly.
    integer: Option<i128>,
}

/// A mistake in a condition. It shows the condition, with a mark below the place.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{problem}\n\n  {}\n  {}^", text::printable(.typed), " ".repeat(text::printable(&.typed[..*.at]).chars().count()))]
pub struct ConditionError {
    typed: String,
    at: usize,
    problem: &'static str,
}

struct Parser<'a> {
    typed: &'a str,
    rest: &'a str,
}

impl<'a> Parser<'a> {
    fn take(&mut self, token: &str) -> bool {
        self.rest.strip_prefix(token).map(|rest| self.rest = rest.trim_start()).is_some()
    }

    /// The same for a sequence, in any case and with any space between.
    fn take_all(&mut self, tokens: &[&str]) -> bool {
        let after = tokens.iter().try_fold(self.rest, |rest, token| {
            let (start, rest) = rest.split_at_checked(token.len())?;
            start.eq_ignore_ascii_case(token).then(|| rest.trim_start())
        });
        after.map(|rest| self.rest = rest).is_some()
    }

    /// The text up to the first character that ends it, if that means something.
    fn word<T>(
        &mut self,
        ends: impl Fn(char) -> bool,
        meaning: impl Fn(&'a str) -> Option<T>,
        problem: &'static str,
    ) -> Result<T, ConditionError> {
        let (word, rest) = self.rest.split_at(self.rest.find(ends).unwrap_or(self.rest.len()));
        let meant = meaning(word.trim_end()).ok_or_else(|| self.mistake(problem))?;
        self.rest = rest.trim_start();
        Ok(meant)
    }

    fn expect(&mut self, token: &str, problem: &'static str) -> Result<(), ConditionError> {
        if self.take(token) { Ok(()) } else { Err(self.mistake(problem)) }
    }

    fn mistake(&self, problem: &'static str) -> ConditionError {
        ConditionError { typed: self.typed.into(), at: self.typed.len() - self.rest.len(), problem }
    }

    fn name(&mut self) -> Result<&'a str, ConditionError> {
        const NO_NAME: &str = "a condition begins with the name of an array, as in rho>0";
        if self.rest.starts_with(CURLY_QUOTES) {
            return Err(self.mistake("a shell knows only straight quotes, ' and \""));
        } else if self.rest.starts_with('|') {
            return Err(self.mistake("a magnitude is written as in abs(vx)<1e3"));
        }
        if let Some(quote) = ["\"", "'"].into_iter().find(|quote| self.take(quote)) {
            let is_quote = |next| quote.starts_with(next);
            let name =
                self.word(is_quote, |name| Some(name).filter(|it| !it.is_empty()), NO_NAME)?;
            return self.expect(quote, "the closing quote is missing").map(|()| name);
        }
        let start = self.rest;
        let is_name = |name: &&str| !name.is_empty() && !name.parse().is_ok_and(f64::is_finite);
        let name =
            self.word(|next| ENDS_NAME.contains(next), |it| Some(it).filter(is_name), NO_NAME)?;
        if self.rest.starts_with('(') {
            self.rest = start;
            return Err(
                self.mistake("the only function is abs; put a name with brackets in quotes")
            );
        }
        Ok(name)
    }

    fn component(&mut self) -> Result<Option<u64>, ConditionError> {
        if !self.take("[") {
            return Ok(None);
        }
        let problem = "the number of a component, from 0, belongs here";
        let number = self.word(|next| !next.is_ascii_digit(), |it| it.parse().ok(), problem)?;
        self.expect("]", "`]` belongs here").map(|()| Some(number))
    }
}

impl FromStr for Condition {
    type Err = ConditionError;

    fn from_str(typed: &str) -> Result<Self, ConditionError> {
        const RELATIONS: [(&[&str], [bool; 3]); 9] = [
            (&["<", "="], [true, true, false]),
            (&["≤"], [true, true, false]),
            (&[">", "="], [false, true, true]),
            (&["≥"], [false, true, true]),
            (&["=", "="], [false, true, false]),
            (&["!", "="], [true, false, true]),
            (&["≠"], [true, false, true]),
            (&["<"], [true, false, false]),
            (&[">"], [false, false, true]),
        ];
        let mut parser = Parser { typed, rest: typed.trim_start() };
        let is_absolute = parser.take_all(&["abs", "("]);
        let (array, component) = (parser.name()?.to_owned(), parser.component()?);
        if is_absolute {
            parser.expect(")", "`)` belongs here")?;
        }
        let Some((_, holds)) = RELATIONS.into_iter().find(|(sign, _)| parser.take_all(sign)) else {
            return Err(parser.mistake(match parser.rest {
                "" if array.contains(['<', '>']) => "the condition has one pair of quotes too many",
                "" => "a comparison is missing; put the condition in quotes, as the shell takes < and > for itself",
                _ => "one of <, <=, >, >=, == and != belongs here",
            }));
        };
        let sign = if parser.take("-") || parser.take("−") { "-" } else { "" };
        let number = |digits: &str| {
            // Fortran writes 1d3.
            let digits = format!("{sign}{digits}").replace(['d', 'D'], "e").replace('−', "-");
            let bound = digits.parse().ok().filter(|bound: &f64| !bound.is_nan())?;
            Some((bound, digits.parse().ok()))
        };
        let ends = |next: char| !next.is_alphanumeric() && !"+-−._".contains(next);
        let (bound, integer) = parser.word(ends, number, "a number belongs here")?;
        if !parser.rest.is_empty() {
            return Err(parser.mistake(match parser.rest.as_bytes() {
                [b',', b'0'..=b'9', ..] => "a number has no comma; write 1.5 or 1500",
                [b'*' | b'^' | b'/' | b'+' | b'-', ..] => "there is no arithmetic; write 2.5e3",
                _ => "the condition should end here; repeat the flag for another",
            }));
        }
        let comparison = Comparison { is_absolute, holds, bound, integer };
        Ok(Condition { array, component, comparison, typed: typed.trim().into() })
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.typed)
    }
}

/// A condition that has been fitted to an array.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Test {
    /// The condition as typed.
    pub(crate) typed: String,
    /// The axis of the components, and the one that is meant.
    pub(crate) component: Option<(usize, u64)>,
    comparison: Comparison,
    is_of_integers: bool,
}

impl Condition {
    /// The test of an array's values, or why they cannot be tested.
    pub(crate) fn test_of(&self, layout: &Layout, id: ArrayId) -> Result<Test, String> {
        let array = &layout.arrays[id];
        let unfit = |reason: &str| format!("{} ({}) {reason}", array.path, array.signature());
        let number = array.element.number().ok_or_else(|| unfit("does not hold plain numbers"))?;
        let component = self.component.map(|component| {
            let axis = layout.component_axis(id).ok_or_else(|| unfit("has no components"))?;
            let lacks = || unfit(&format!("has no component {component}; they count from 0"));
            (component < array.shape[axis]).then_some((axis, component)).ok_or_else(lacks)
        });
        let mut comparison = self.comparison;
        // A stored 0.1 is to equal a typed 0.1, as in NumPy.
        if number.is_float() && number.size == 4 && (comparison.bound as f32).is_normal() {
            comparison.bound = (comparison.bound as f32).into();
        }
        let is_of_integers = matches!(number.kind, NumberKind::Integer { bits: ..=64, .. });
        Ok(Test {
            typed: self.to_string(),
            component: component.transpose()?,
            comparison,
            is_of_integers,
        })
    }
}

impl Test {
    /// Whether a value meets it. NaN meets only `!=`.
    #[inline]
    pub(crate) fn holds<T: Scalar>(&self, value: T) -> bool {
        let Comparison { is_absolute, holds: [below, at, above], bound, integer } = self.comparison;
        let order = match integer.filter(|_| self.is_of_integers) {
            Some(bound) if is_absolute => Some(value.to_i128().abs().cmp(&bound)),
            Some(bound) => Some(value.to_i128().cmp(&bound)),
            None if is_absolute => value.to_f64().abs().partial_cmp(&bound),
            None => value.to_f64().partial_cmp(&bound),
        };
        match order {
            Some(Ordering::Less) => below,
            Some(Ordering::Equal) => at,
            Some(Ordering::Greater) => above,
            None => below && above,
        }
    }

    /// Whether the statistics of some numbers show that they all meet it.
    pub(crate) fn is_settled_by(&self, stats: &Stats) -> bool {
        let Comparison { is_absolute, holds: [below, _, above], bound, .. } = self.comparison;
        let Some((min, max)) = stats.bounds().filter(|_| stats.all_finite()) else { return false };
        let (min, max) =
            if is_absolute { (min.max(-max).max(0.0), max.max(-min)) } else { (min, max) };
        below && max < bound || above && min > bound
    }

    /// Tells whether it concerns the element at a position in a box with this start and extent.
    pub(crate) fn concerns(&self, start: &[u64], extent: &[u64]) -> impl Fn(u64) -> bool + use<> {
        let along = self.component.map(|(axis, component)| {
            (volume(&extent[axis + 1..]), extent[axis], component.wrapping_sub(start[axis]))
        });
        move |position| along.is_none_or(|(stride, count, own)| position / stride % count == own)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_parts_of_a_condition_are_told_apart() {
        let parsed = |typed: &str| {
            let Condition { array, component, comparison, .. } = typed.parse().unwrap();
            (array, component, comparison.is_absolute, comparison.bound)
        };
        assert_eq!(parsed("B/rho>0"), ("B/rho".into(), None, false, 0.0));
        assert_eq!(parsed(" abs( xyz[2] ) <= -1e+3 "), ("xyz".into(), Some(2), true, -1e3));
        assert_eq!(parsed("'rho it=0'!=.5"), ("rho it=0".into(), None, false, 0.5));
        assert_eq!(parsed("absorption<inf"), ("absorption".into(), None, false, f64::INFINITY));
    }

    #[test]
    fn spacing_case_and_typography_change_nothing() {
        let meaning = |typed: &str| {
            let Condition { array, component, comparison, .. } = typed.parse().unwrap();
            (array, component, comparison)
        };
        for typed in
            ["ABS (v[1])<=-2E-3", "\tAbs  ( v [ 1 ] ) < = - 2d-3\r\n", "abs(v[1])\u{a0}≤ −2e−3"]
        {
            assert_eq!(meaning(typed), meaning("abs(v[1])<=-0.002"), "{typed}");
        }
    }

    #[test]
    fn a_mistake_is_pointed_at() {
        for (typed, at, words) in [
            ("rho", 3, "quotes"),
            ("rho=1", 3, "one of"),
            ("rho>>0", 4, "a number"),
            ("rho>1x", 4, "a number"),
            ("rho>nan", 4, "a number"),
            ("rho>1,5", 5, "comma"),
            ("rho>10^3", 6, "arithmetic"),
            ("|v|<1", 0, "abs(vx)"),
            ("‘rho>0’", 0, "straight quotes"),
            ("'rho>0'", 7, "too many"),
            ("0<rho", 0, "begins with"),
            ("log(rho)>0", 0, "only function"),
            ("abs(v<1", 5, "`)`"),
            ("v[x]<1", 2, "component"),
            ("v[0<1", 3, "`]`"),
            ("'v<1", 4, "closing quote"),
            ("ρ>0 and v<1", 5, "repeat the flag"),
        ] {
            let error = typed.parse::<Condition>().unwrap_err();
            assert!(error.at == at && error.problem.contains(words), "{error:?}");
        }
        assert!("ρ>x".parse::<Condition>().unwrap_err().to_string().ends_with("\n  ρ>x\n    ^"));
    }
}
