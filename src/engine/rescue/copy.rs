//! Taking the spans that a file's seal rejects from another copy of it.

use std::sync::Arc;

use dumpview_formats::rescue::Refusal;
use dumpview_formats::{ByteRange, Finding, Source, Splice, batches, codes, format_named, text};

use super::{PROVEN, RescueError, Rescued, has, steady};
use crate::seal::{Seal, path_for};
use crate::work::Control;
use crate::{CheckOptions, OpenFile};

/// What a copy has put right in a damaged file.
pub struct Mending {
    taken: Option<String>,
}

impl Mending {
    /// Gives the mended content under the damaged file's path. Of the copy it reads only the spans
    /// that are needed.
    pub fn of(
        own: Source,
        copy: Source,
        control: &Control,
    ) -> Result<(OpenFile, Self), RescueError> {
        let (own, copy) = (Arc::new(own), Arc::new(copy));
        let unusable = |why: &dyn std::fmt::Display| {
            Refusal::Copy(format!(
                "only a seal tells which copy is right, and {} {why}",
                path_for(own.path()).display()
            ))
        };
        let seal = Seal::beside(own.path()).ok_or_else(|| unusable(&"does not exist"))?;
        let seal = seal.map_err(|error| unusable(&error))?;
        let format =
            format_named(&seal.format).ok_or_else(|| unusable(&"is of an unknown format"))?;

        if own.is_folder() != seal.extents.is_folder() {
            return Err(unusable(&"is that of another kind of checkpoint").into());
        }

        control.expect(seal.size());
        let (mut all, mut taken) = (Splice::default(), 0u64);
        let mut digests = seal.digests.iter();
        for file in seal.extents.files() {
            let splice = if own.is_folder() { all.file(file.number) } else { &mut all };
            let mut is_cut = false;
            for (span, digest) in batches(file.range.into(), seal.span).zip(&mut digests) {
                control.proceed()?;
                let span = ByteRange::from(span);
                let matches = |source: &Source| {
                    source.holds(span)
                        && source.read_vec(span).is_ok_and(|bytes| blake3::hash(&bytes) == *digest)
                };
                if is_cut {
                    continue;
                } else if !matches(&own) && matches(&copy) {
                    splice.borrow(&copy, span);
                    taken += 1;
                } else {
                    splice.keep(own.clip(span));
                    is_cut = !own.holds(span);
                }
                control.advance(span.len());
            }
        }
        steady(&own)?;
        steady(&copy)?;
        let taken = (taken > 0).then(|| {
            let (taken, size) = (text::counted(taken, "piece"), text::size(seal.span));
            format!("{taken} of up to {size} from {}, as they were sealed", copy.path().display())
        });
        let source = Arc::new(Source::spliced(own.path(), &own, all));
        Ok((OpenFile::parse(&source, format), Mending { taken }))
    }

    /// Makes the outcome of rescuing the mended content that of the damaged file.
    pub fn complete(self, rescued: &mut Rescued, options: &CheckOptions) {
        let account = &mut rescued.account;
        let Some(taken) = self.taken else { return };
        account.restored.push(taken);
        if has(&rescued.input, &codes::SEAL_VERIFIED) {
            account.restored.push(PROVEN.into());
        }
        let mismatch = Finding::nowhere(&codes::SEAL_MISMATCH, "it changed since it was sealed");
        rescued.input.add([mismatch], options);
    }
}
