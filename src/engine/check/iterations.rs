//! A verdict for each iteration of a file that holds several.

use dumpview_formats::{Array, Basis, Finding, Iterations, Layout, Severity};
use serde::{Deserialize, Serialize};

use super::{Report, Verdict};

/// One of several time steps in a file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Iteration {
    /// The number of the step.
    pub step: Option<u64>,
    /// The simulated time, in the code's units.
    pub time: Option<f64>,
    /// What the findings that hit it add up to.
    pub verdict: Verdict,
}

impl Report {
    /// The newest iteration whose verdict is no worse than `worst`, if the format's library still
    /// opens the file. A file of one iteration has none.
    pub fn newest_sound_iteration(&self, worst: Verdict) -> Option<&Iteration> {
        let opens = !self.may_be_refused && self.mishap.is_none() && !self.is_lossy();
        // What only the whole file's verdict knows of cannot be placed, and so hits them all.
        let is_placed = self.iterations.iter().any(|iteration| iteration.verdict >= self.verdict());
        let usable = opens && (is_placed || self.verdict() <= worst);
        self.iterations.iter().rfind(|iteration| usable && iteration.verdict <= worst)
    }

    /// Gives each iteration of the file the verdict of the findings that hit it.
    pub fn judge_iterations(&mut self, layout: &Layout) {
        self.judge_among(layout.iterations(), &layout.arrays);
    }

    /// The same for any division of the file's arrays.
    pub(crate) fn judge_among(&mut self, stored: &Iterations, arrays: &[Array]) {
        if stored.list.len() < 2 {
            return;
        }
        let weighed = self.findings.iter().map(|finding| (finding, Verdict::of(finding.severity)));
        let worst = stored.worst(arrays, weighed.filter(|(_, verdict)| *verdict > Verdict::Ok));
        let floor = if self.unchecked.is_empty() { Verdict::Ok } else { Verdict::Inconclusive };
        // What was read from a moving or failing file is no evidence of damage.
        let if_lost = if self.verdict() == Verdict::Damaged {
            Verdict::Damaged
        } else {
            Verdict::Inconclusive
        };
        let judged = stored.list.iter().zip(worst).map(|(iteration, worst)| Iteration {
            step: iteration.step,
            time: iteration.time,
            verdict: if iteration.is_lost { if_lost } else { worst.unwrap_or(floor).max(floor) },
        });
        self.iterations = judged.collect();
        // A seal does not tell changed metadata from changed values.
        let is_fatal = |finding: &Finding| {
            finding.severity == Severity::Error
                && (stored.fatal.contains(&finding.code) || finding.code.basis == Basis::Seal)
        };
        self.may_be_refused = self.findings.iter().any(is_fatal);
    }

    /// Lets something that cannot be placed count against every iteration.
    pub(super) fn count_against_all(&mut self, verdict: Verdict) {
        for iteration in &mut self.iterations {
            iteration.verdict = iteration.verdict.max(verdict);
        }
    }
}
