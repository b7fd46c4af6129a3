//! Checking a result before it exists, and cutting it down to what passes.

use std::sync::Arc;

use dumpview_formats::rescue::{Account, Evidence, Rescue, Splicer};
use dumpview_formats::{Finding, Format, Source, codes};

use super::{RescueError, has};
use crate::work::Threads;
use crate::{CheckOptions, OpenFile, Report, Request, check};

/// How often a result is checked. Each time takes a pass over it.
const ROUNDS: usize = 4;

/// A result as it stands.
pub(super) struct Draft {
    pub account: Account,
    /// The damaged file, or an earlier draft.
    pub original: Arc<Source>,
    pub splicer: Splicer,
}

impl Draft {
    /// Whether it is the original, but for any mark.
    pub fn is_unchanged(&self) -> bool {
        (self.splicer)(None).is_all_of(&self.original)
    }

    /// Its bytes, under the input's path so that the input's seal can bear witness.
    pub fn content(&self) -> Arc<Source> {
        let splice = (self.splicer)(self.account.mark().as_deref());
        Arc::new(Source::spliced(self.original.path(), &self.original, splice))
    }

    /// Drops its doubts if the input's seal shows that it is the original after all.
    pub fn try_seal(
        &mut self,
        format: &'static dyn Format,
        options: &CheckOptions,
        threads: &Threads,
    ) -> Result<(), RescueError> {
        let doubts = std::mem::take(&mut self.account.doubts);
        let unmarked = OpenFile::parse(&self.content(), format);
        if !has(&check(Request::new(&unmarked, options), threads)?.report, &codes::SEAL_VERIFIED) {
            self.account.doubts = doubts;
        }
        Ok(())
    }

    /// Gives its deep check. With its metadata mended a file can show damage to its values, and is
    /// then rescued in its turn.
    pub fn settle(
        &mut self,
        format: &'static dyn Format,
        previous: Option<&OpenFile>,
        options: &CheckOptions,
        threads: &Threads,
    ) -> Result<Report, RescueError> {
        let mut round = 0;
        loop {
            let content = self.content();
            let draft = OpenFile::parse(&content, format);
            // Once something is left out, the two differ by design.
            let previous = previous.filter(|_| self.account.lost.is_empty());
            let report =
                check(Request { previous, ..Request::new(&draft, options) }, threads)?.report;
            round += 1;
            if round == ROUNDS || !report.findings.iter().any(Finding::tells_of_loss) {
                return Ok(report);
            }
            let evidence = Evidence::of(&report.findings);
            let again = match draft.layout.parsed.rescue(&draft.layout, evidence)? {
                Rescue::Splice(account, splicer) => Some((account, splicer)),
                Rescue::Rebuild(_) => None,
            };
            match again {
                Some((account, splicer)) if !account.lost.is_empty() => {
                    self.account.amend(account);
                    self.original = content;
                    self.splicer = splicer;
                }
                _ => return Ok(report),
            }
        }
    }
}
