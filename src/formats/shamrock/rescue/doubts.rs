//! Bytes that were dropped or added, where nothing shows that the rest is as it was written.

use itertools::Itertools;

use crate::shamrock::dump::Dump;
use crate::shamrock::frame::{Header, MAX_HEADER};
use crate::shamrock::payload::Payload;
use crate::{ByteRange, text};

/// JSON with a digit more or less is still JSON, so a header's length is the only witness to its
/// text. The offset table is left out, as the payloads bear witness to it.
pub fn resized_headers(dump: &Dump) -> impl Iterator<Item = String> {
    let doubt = |header: &Header| {
        let stated = u64::from_le_bytes(dump.source.array(header.length_bytes().start).ok()?);
        let (found, name) = (header.text.len(), header.name);
        // No header ever had such a length, so it is the length that is wrong.
        (stated != found && (1..=MAX_HEADER).contains(&stated)).then(|| {
            let bytes = text::counted(stated.abs_diff(found), "byte");
            let change = if found < stated { "shorter" } else { "longer" };
            format!(
                "the {name} is {bytes} {change} than its length says; if it is the text that \
                 changed, nothing tells which setting is wrong"
            )
        })
    };
    dump.headers.iter().take(2).filter_map(doubt)
}

/// Bytes that were added within a payload push its last ones out of it.
pub fn left_over(dump: &Dump, payloads: &[Payload]) -> Option<String> {
    let stored = payloads.iter().filter(|it| !it.bytes.is_empty()).sorted_by_key(|it| it.bytes);
    let next = stored.clone().skip(1).map(Some).chain([None]);
    let gaps = stored.zip(next).filter_map(|(payload, next)| {
        let end = next.map_or(dump.source.size(), |next| next.bytes.start);
        let gap = (payload.bytes.end < end).then(|| ByteRange::new(payload.bytes.end, end))?;
        // Each rank works out where to write from its own copy of the headers.
        let is_between_ranks = next.is_some_and(|next| next.owner != payload.owner)
            && dump.source.zeros_from(gap.start).covers(gap);
        (!is_between_ranks).then_some((payload.id, gap))
    });
    let (ids, gaps): (Vec<u64>, Vec<ByteRange>) = gaps.unzip();
    (!gaps.is_empty()).then(|| {
        let size = text::size(gaps.iter().map(|gap| gap.len()).sum());
        format!(
            "{size} after patch {} belong to nothing; if they were added within it, its values are shifted",
            text::some_of(ids, 4)
        )
    })
}
