//! Checking one file.

use dumpview_formats::Code;
use serde::{Deserialize, Serialize};

use crate::scan::{Goal, Runner, Scan, ScanError};
use crate::{Checkpoint, Report};

/// How much of a file a check reads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Depth {
    /// The metadata, and a few small probes per block.
    #[default]
    Quick,
    /// Every value too.
    Deep,
}

impl Depth {
    /// `quick` or `deep`.
    pub fn name(self) -> &'static str {
        match self {
            Depth::Quick => "quick",
            Depth::Deep => "deep",
        }
    }
}

/// How to check.
#[derive(Clone, Debug, Default)]
pub struct CheckOptions {
    /// How much to read.
    pub depth: Depth,
    /// Codes whose warnings count as notes.
    pub ignore: Vec<&'static Code>,
}

/// Checks a file at the depth that the options give.
pub fn check(
    checkpoint: &Checkpoint,
    options: &CheckOptions,
    runner: &dyn Runner,
) -> Result<Report, ScanError> {
    let layout = &checkpoint.layout;
    let mut findings = layout.findings.clone();
    if options.depth == Depth::Deep {
        let rules = layout.meaning.prepare_rules(layout, &mut findings);
        let goal =
            Goal { arrays: (0..layout.arrays.len()).collect(), check: true, ..Goal::default() };
        let scan = Scan::new(layout.arrays.clone(), layout.source.size(), goal, rules);
        let totals = runner.run(&scan, checkpoint)?;
        scan.conclude(totals, layout, &mut findings);
    }
    Ok(Report::new(checkpoint, options, &findings))
}

/// The result of the quick check, which opening the file has already run.
pub fn quick_check(checkpoint: &Checkpoint, ignore: &[&'static Code]) -> Report {
    let options = CheckOptions { depth: Depth::Quick, ignore: ignore.to_vec() };
    Report::new(checkpoint, &options, &checkpoint.layout.findings)
}
