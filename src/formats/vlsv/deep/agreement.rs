//! Learning from a file's own cells how closely distributions and moments should agree.

use itertools::Itertools;

use super::plasma::{Comparison, Sample, Standing, Term};

/// The share of its density by which a cell may differ.
pub const TOLERANCE: f64 = 0.01;
/// The same among cells that agree to rounding, if a stretch of zeros explains the loss.
const FINE_TOLERANCE: f64 = 2e-5;

/// How many cells of one standing agree with their moments.
#[derive(Default)]
struct Agreement {
    compared: u64,
    close: u64,
    exact: u64,
}

/// How well the cells of a file agree, which decides how much a difference means.
pub struct FileAgreement {
    ordinary: Agreement,
    boundary: Agreement,
    /// For each term, whether every ordinary cell has some of it.
    pub is_everywhere: Vec<bool>,
}

impl FileAgreement {
    pub fn of(samples: impl Iterator<Item = Sample>, terms: &[Term]) -> Self {
        let (mut ordinary, mut boundary) = (Agreement::default(), Agreement::default());
        let mut is_everywhere = vec![true; terms.len()];
        for sample in samples {
            let absent = || terms.iter().positions(|term| term.sums.of(sample.cell) == 0.0);
            let agreement = match sample.standing {
                Standing::Ordinary => {
                    absent().for_each(|term| is_everywhere[term] = false);
                    &mut ordinary
                }
                Standing::Boundary => &mut boundary,
                Standing::Stale | Standing::Unused => continue,
            };
            let difference = sample.deficit().abs();
            let is_close = difference <= TOLERANCE;
            // A cell in which a whole population is zero may lie in a hole, and has no say.
            if sample.stated > 0.0 && (is_close || absent().next().is_none()) {
                agreement.compared += 1;
                agreement.close += u64::from(is_close);
                agreement.exact += u64::from(difference <= FINE_TOLERANCE / 10.0);
            }
        }
        FileAgreement { ordinary, boundary, is_everywhere }
    }

    /// The least loss that counts in a cell. There is none if most cells like it disagree: then
    /// the file's moments may mean something else.
    pub fn tolerance(&self, comparison: &Comparison, standing: Standing) -> Option<f64> {
        let Agreement { compared, close, exact } = match standing {
            Standing::Ordinary => &self.ordinary,
            Standing::Boundary => &self.boundary,
            Standing::Stale | Standing::Unused => return None,
        };
        if !comparison.is_restart {
            Some(TOLERANCE)
        } else if !comparison.is_current || *close == 0 || 2 * close < *compared {
            None
        } else if *exact > 0 && 10 * (exact + 2) >= 9 * close {
            // Allowing for the cells at the two ends of a hole, which count in a small run.
            Some(FINE_TOLERANCE)
        } else {
            Some(TOLERANCE)
        }
    }
}
