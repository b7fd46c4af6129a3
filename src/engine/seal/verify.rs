//! Holding a checkpoint against its seal.

use dumpview_formats::{ByteRange, Finding, Layout, codes, text};
use itertools::Itertools;

use super::{Seal, SealError, SpanDigest, path_for};

/// A checkpoint and the seal that lies beside it.
pub struct Verifier<'a> {
    layout: &'a Layout,
    seal: Result<Seal, SealError>,
}

impl<'a> Verifier<'a> {
    /// There is none for a checkpoint without a seal.
    pub fn find(layout: &'a Layout) -> Option<Self> {
        Some(Verifier { layout, seal: Seal::beside(layout.source.path())? })
    }

    /// The span for which a scan has to take digests.
    pub fn span(&self) -> Option<u64> {
        self.seal.as_ref().ok().map(|seal| seal.span)
    }

    /// Compares the size, and the digests if a deep check has taken them.
    pub fn finding(&self, digests: Option<&[SpanDigest]>) -> Option<Finding> {
        let seal = match &self.seal {
            Ok(seal) => seal,
            Err(error) => {
                let name = path_for(self.layout.source.path());
                let message =
                    format!("{} {error}, so nothing was verified", name.file_name()?.display());
                return Some(Finding::nowhere(&codes::SEAL_UNREADABLE, message));
            }
        };
        let size = self.layout.source.size();
        // A read that failed is reported as that.
        let digests = digests.filter(|digests| digests.len() as u64 == size.div_ceil(seal.span));
        let changed = digests.map(|digests| seal.changed_spans(digests, size));

        // Damage can hit the stored time too, but then little else differs.
        let much_differs =
            size != seal.size || changed.as_ref().is_none_or(|spans| spans.len() > 1);
        if let Some(difference) = self.other_moment(seal).filter(|_| much_differs) {
            let message = format!("the seal is of an earlier content of this file: {difference}");
            return Some(Finding::nowhere(&codes::SEAL_STALE, message));
        }
        let Some(spots) = changed.or((size != seal.size).then(Vec::new)) else {
            return Some(Finding::nowhere(
                &codes::SEAL_UNVERIFIED,
                "the size matches the seal; its digests were not verified",
            ));
        };
        let verified = || Finding::nowhere(&codes::SEAL_VERIFIED, "every byte is as it was sealed");
        Some(seal.mismatch(self.layout, spots).unwrap_or_else(verified))
    }

    /// The seal, if nothing but its digests can speak against the file.
    pub fn undecided(&self) -> Option<&Seal> {
        self.seal.as_ref().ok().filter(|_| {
            self.finding(None).is_some_and(|quick| quick.code == &codes::SEAL_UNVERIFIED)
        })
    }

    /// How the time or the step differs from the sealed one, where both are known.
    fn other_moment(&self, seal: &Seal) -> Option<String> {
        let now = self.layout.summary.identity;
        let time = seal.time.zip(now.time).filter(|(then, now)| then != now);
        let step = seal.step.zip(now.step).filter(|(then, now)| then != now);
        let by_time = time.map(|(then, now)| {
            format!("it is for time {}, and the file is at {}", text::float(then), text::float(now))
        });
        by_time
            .or(step.map(|(then, now)| format!("it is for step {then}, and the file is at {now}")))
    }
}

impl Seal {
    /// The spans that differ, among those that have the same extent then and now.
    pub(crate) fn changed_spans(&self, digests: &[SpanDigest], size: u64) -> Vec<ByteRange> {
        let differs = |(number, now): &&SpanDigest| {
            self.digests.get(*number as usize).is_some_and(|then| then != now)
        };
        let spans = digests
            .iter()
            .filter(differs)
            .map(|(number, _)| ByteRange::at(number * self.span, self.span));
        spans
            .filter(|span| span.clipped_to(size) == span.clipped_to(self.size))
            .map(|span| span.clipped_to(size))
            .collect()
    }

    /// The finding of these changed spans, and of a changed size.
    pub(crate) fn mismatch(&self, layout: &Layout, mut spots: Vec<ByteRange>) -> Option<Finding> {
        let size = layout.source.size();
        let mut faults = Vec::new();
        if !spots.is_empty() {
            let pieces = text::counted(spots.len(), &format!("{} piece", text::size(self.span)));
            faults.push(format!("{pieces} of the file changed since it was sealed"));
        }
        if size != self.size {
            faults.push(format!(
                "the file has {}, but had {} when it was sealed",
                text::counted(size, "byte"),
                text::count(self.size)
            ));
            spots.push(ByteRange::new(size.min(self.size), size.max(self.size)));
        }
        let first = *spots.first()?;
        let finding =
            Finding::new(&codes::SEAL_MISMATCH, first, faults.join(", and ")).at_spots(spots);
        let arrays = finding
            .places()
            .iter()
            .flat_map(|&place| layout.arrays_in(place))
            .unique()
            .collect_vec();
        let lost = if arrays.is_empty() {
            "metadata or unused bytes only".into()
        } else {
            format!("possibly values of {}", text::some_of(&arrays, 8))
        };
        Some(finding.hitting(arrays).losing(lost))
    }
}
