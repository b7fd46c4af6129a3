//! Learning from a file's own cells how closely distributions and moments should agree.

use itertools::Itertools;

use super::plasma::{Comparison, Sample, Standing, Term};

/// The share of its density by which a cell may differ.
pub const TOLERANCE: f64 = 0.01;
/// The same in a file whose cells agree to rounding, if a stretch of zeros explains the loss.
const FINE_TOLERANCE: f64 = 2e-5;

/// How well the ordinary cells of a file agree, which decides how much a difference means.
pub struct Survey {
    compared: u64,
    close: u64,
    exact: u64,
    /// For each term, whether every ordinary cell has some of it.
    pub is_everywhere: Vec<bool>,
}

impl Survey {
    pub fn of(samples: impl Iterator<Item = Sample>, terms: &[Term]) -> Self {
        let mut survey =
            Survey { compared: 0, close: 0, exact: 0, is_everywhere: vec![true; terms.len()] };
        for sample in samples.filter(|sample| sample.standing == Standing::Ordinary) {
            let absent =
                terms.iter().positions(|term| term.sums.of(sample.cell) == 0.0).collect_vec();
            absent.iter().for_each(|&term| survey.is_everywhere[term] = false);
            let difference = sample.deficit().abs();
            let is_close = difference <= TOLERANCE;
            // A cell in which a whole population is zero may lie in a hole, and has no say.
            if sample.stated > 0.0 && (is_close || absent.is_empty()) {
                survey.compared += 1;
                survey.close += u64::from(is_close);
                survey.exact += u64::from(difference <= FINE_TOLERANCE / 10.0);
            }
        }
        survey
    }

    /// The least loss that counts. There is none if most cells disagree: the masses are unknown.
    pub fn tolerance(&self, comparison: &Comparison) -> Option<f64> {
        if !comparison.is_restart {
            Some(TOLERANCE)
        } else if !comparison.is_current || self.close == 0 || 2 * self.close < self.compared {
            None
        } else if 10 * self.exact >= 9 * self.close {
            Some(FINE_TOLERANCE)
        } else {
            Some(TOLERANCE)
        }
    }
}
