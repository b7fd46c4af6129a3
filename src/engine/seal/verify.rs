//! Holding a checkpoint against its seal.

use dumpview_formats::{ByteRange, Extents, Finding, Layout, codes, text};
use itertools::Itertools;

use super::{Seal, SealError, SpanDigest, path_for, spans_in};

pub(crate) fn verified() -> Finding {
    Finding::nowhere(&codes::SEAL_VERIFIED, "every byte is as it was sealed")
}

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
        let extents = self.layout.source.extents();
        let is_resized = *extents != seal.extents;
        // A read that failed is reported as that.
        let digests =
            digests.filter(|digests| digests.len() as u64 == spans_in(extents, seal.span));
        let changed = digests.map(|digests| seal.changed_spans(digests, extents));

        // Damage can hit the stored time too, but then little else differs.
        let much_differs = is_resized || changed.as_ref().is_none_or(|spans| spans.len() > 1);
        let now = self.layout.summary.identity;
        if let Some(difference) = seal.other_moment(now.time, now.step).filter(|_| much_differs) {
            let message = format!("the seal is of an earlier content of this file: {difference}");
            return Some(Finding::nowhere(&codes::SEAL_STALE, message));
        }
        let Some(spots) = changed.or(is_resized.then(Vec::new)) else {
            return Some(Finding::nowhere(
                &codes::SEAL_UNVERIFIED,
                "the size matches the seal; its digests were not verified",
            ));
        };
        Some(seal.mismatch(self.layout, spots).unwrap_or_else(verified))
    }

    /// The seal, if nothing but its digests can speak against the file.
    pub fn undecided(&self) -> Option<&Seal> {
        self.seal.as_ref().ok().filter(|_| {
            self.finding(None).is_some_and(|quick| quick.code == &codes::SEAL_UNVERIFIED)
        })
    }
}

impl Seal {
    /// Whether a later seal of its file is of another moment, by the rule for a stale seal.
    pub(crate) fn is_outdated_by(&self, later: &Seal) -> bool {
        let changed = self.digests.iter().zip(&later.digests).filter(|(then, now)| then != now);
        self.other_moment(later.time, later.step).is_some()
            && (self.extents != later.extents || changed.count() > 1)
    }

    /// How a time or a step differs from the sealed one, where both are known.
    fn other_moment(&self, time: Option<f64>, step: Option<u64>) -> Option<String> {
        let time = self.time.zip(time).filter(|(then, now)| then != now);
        let step = self.step.zip(step).filter(|(then, now)| then != now);
        let by_time = time.map(|(then, now)| {
            format!("it is for time {}, and the file is at {}", text::float(then), text::float(now))
        });
        by_time
            .or(step.map(|(then, now)| format!("it is for step {then}, and the file is at {now}")))
    }

    /// The spans that differ, among those that have the same extent then and now.
    pub(crate) fn changed_spans(&self, digests: &[SpanDigest], now: &Extents) -> Vec<ByteRange> {
        let mut sealed = self.extents.pieces(self.span).zip(&self.digests).peekable();
        let changed = digests.iter().filter_map(|(number, digest)| {
            let span = now.clip(ByteRange::at(number * self.span, self.span));
            while sealed.next_if(|(then, _)| then.start < span.start).is_some() {}
            sealed.peek().filter(|&&(then, its)| then == span && its != digest).map(|_| span)
        });
        changed.collect()
    }

    /// The finding of these changed spans, and of a changed size.
    pub(crate) fn mismatch(&self, layout: &Layout, mut spots: Vec<ByteRange>) -> Option<Finding> {
        let source = &layout.source;
        let mut faults = Vec::new();
        if !spots.is_empty() {
            let pieces = text::counted_of(spots.len(), "piece", self.span);
            faults.push(format!("the file changed since it was sealed, in {pieces}"));
        }
        let files =
            self.extents.files().merge_join_by(source.files(), |a, b| a.number.cmp(&b.number));
        let resized =
            files.filter(|both| both.as_ref().both().is_none_or(|(then, now)| then != now));
        let resized = resized.map(|both| {
            let start = both.clone().into_left().range.start;
            let (then, now) =
                both.map_any(|it| it.range.len(), |it| it.range.len()).left_and_right();
            let ends = [then, now].map(|size| start + size.unwrap_or(0));
            spots.push(ByteRange::new(ends[0].min(ends[1]), ends[0].max(ends[1])));
            let name = source.name_at(start).unwrap_or("the file".into());
            match (then, now) {
                (Some(then), Some(now)) => {
                    let (now, then) = (text::counted(now, "byte"), text::count(then));
                    format!("{name} has {now}, but had {then} when it was sealed")
                }
                (Some(_), None) => format!("{name} is gone"),
                _ => format!("{name} was not there when it was sealed"),
            }
        });
        faults.extend(Some(text::some_of(resized.collect_vec(), 3)).filter(|all| !all.is_empty()));
        spots.sort();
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
