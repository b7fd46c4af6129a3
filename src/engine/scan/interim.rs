//! What a scan has found before its end.

use std::collections::BTreeMap;

use dumpview_formats::{ByteRange, Finding, Findings, Layout};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{Scan, Tally, Totals, non_finite};
use crate::seal::Seal;
use crate::zeros::{self, Runs};
use crate::{CheckOptions, Report, report_encoding};

/// What is known when the scan of a watched check begins.
pub(crate) struct Outset {
    /// Those of the quick check, and then those of the first phase.
    pub findings: Findings,
    /// The seal to hold the digests against.
    pub seal: Option<Seal>,
}

/// What a deep check has found so far, beyond the quick check.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Interim {
    /// Their counts may yet grow, and the rest of the file may excuse a run of zeros.
    #[serde(with = "report_encoding::findings")]
    pub findings: Vec<Finding>,
}

impl Interim {
    /// The report of the quick check with these findings too.
    pub fn added_to(self, quick: &Report, options: &CheckOptions) -> Report {
        let mut report = quick.clone();
        report.add(self.findings, options);
        report
    }

    /// From the totals of the first so many tiles, and the tallies of some later ones.
    pub(super) fn of(
        scan: &Scan,
        layout: &Layout,
        (totals, added): (&Totals, usize),
        later: &BTreeMap<usize, Tally>,
    ) -> Option<Self> {
        let Outset { findings, seal } = scan.outset.as_ref()?;
        let mut findings = findings.clone();
        let (mut not_finite, mut failures) = (totals.non_finite.clone(), totals.failures.clone());
        let mut breaches = scan.rules.breaches_any(&totals.rules);
        for tally in later.values() {
            not_finite.merge(tally.seen.non_finite.clone());
            failures.merge(tally.seen.failures.clone());
            scan.rules.merge_any(&mut breaches, scan.rules.breaches_any(&tally.rules));
        }
        failures.report(layout, &mut findings);
        non_finite::report(&not_finite, layout, &mut findings);
        scan.rules.conclude_any(breaches, layout, &mut findings);

        let mut census = totals.zeros.clone();
        for (_, neighbours) in &later.iter().enumerate().chunk_by(|(nth, (tile, _))| **tile - nth) {
            let mut runs = Runs::default();
            neighbours.for_each(|(_, (_, tally))| runs.append(tally.seen.zeros.clone()));
            census.add_apart(runs, scan.blocks());
        }
        zeros::report(&census, scan.blocks(), layout, None, &mut findings);

        if let Some(seal) = seal {
            let start =
                ByteRange::new(0, scan.tiles()[..added].last().map_or(0, |tile| tile.range.end));
            let hashed =
                later.iter().map(|(&tile, tally)| (scan.tiles()[tile].range, &tally.seen.digests));
            let changed = std::iter::once((start, &totals.digests))
                .chain(hashed)
                // After a read that failed, the digests are out of step.
                .filter(|(range, digests)| digests.len() as u64 == range.len().div_ceil(seal.span))
                .flat_map(|(range, digests)| seal.changed_spans(range.start, digests, seal.size));
            findings.extend(seal.mismatch(layout, changed.collect()));
        }
        Some(Interim { findings: findings.list()[layout.findings.list().len()..].to_vec() })
    }
}
