//! What can be saved of a VLSV file: the arrays that are intact, under a footer that lists them.

mod assemble;
mod sibling;

use std::any::Any;
use std::sync::Arc;

use itertools::Itertools;

use super::container::Entry;
use super::container::footer::{CLOSING, Footer};
use super::container::header::HEADER;
use super::{File, codes};
use crate::rescue::{Account, Evidence, Loss, Refusal, Rescue};
use crate::{ByteRange, Finding, PAGE, RangeSet, Severity, text};
use assemble::{Assembly, Listed};

const GIVE_A_SIBLING: &str =
    "`--like SIBLING` rebuilds it after a sound file of the same run and kind";

pub fn plan<'a>(file: &File, evidence: Evidence) -> Result<Rescue<'a>, Refusal> {
    let container = &file.container;
    let Some(header) = container.header.filter(|_| file.source.size() > HEADER.end) else {
        return Err(Refusal::Hopeless("it holds no data".into()));
    };
    let footer = container.footer.as_ref();
    let is_at_start = footer.is_some_and(|footer| footer.range.start == 0);
    let is_all_listed = container.is_whole && container.gaps().is_empty();
    let sibling = evidence.sibling.filter(|_| !is_all_listed && !is_at_start);
    let sibling =
        sibling.and_then(|it| Some((it, (&*it.parsed as &dyn Any).downcast_ref::<Arc<File>>()?)));

    let mut account = Account::default();
    let (listed, data_end) = match (sibling, footer) {
        (Some((layout, sibling)), _) => sibling::lay_out(file, sibling, layout, &mut account)?,
        (None, Some(footer)) => {
            (own_arrays(file, footer, evidence, &mut account)?, container.data.end)
        }
        (None, None) => {
            return Err(Refusal::Hopeless(format!("it has no footer; {GIVE_A_SIBLING}")));
        }
    };
    if listed.is_empty() && !account.is_lossless() {
        let worst = evidence.faults().find(|fault| fault.severity == Severity::Error);
        let cause = worst.map(|fault| format!(": {}", fault.cited())).unwrap_or_default();
        return Err(Refusal::Hopeless(format!("no array can be kept{cause}")));
    }
    account.doubts.extend(shift(file, header.footer_offset()));
    let bytes = text::size(listed.iter().map(|array| array.bytes.len()).sum());
    account
        .restored
        .insert(0, format!("{} ({bytes}), byte for byte", text::counted(listed.len(), "array")));
    if account.lost.is_empty() && header.bytes != header.pointing_to(data_end) {
        let at = text::count(data_end);
        account.restored.push(format!("the header, which now points to the footer at byte {at}"));
    }

    let is_as_listed =
        sibling.is_none() && container.entries.iter().all(|it| it.offset == it.element.offset);
    let has_end = |footer: &&Footer| {
        footer.is_whole() && !evidence.faults().any(|it| *it.code == codes::TRUNCATED)
    };
    let own_footer = footer.filter(has_end).filter(|_| is_as_listed && account.lost.is_empty());
    if let Some(rest) =
        own_footer.map(|it| file.source.size() - it.range.end).filter(|&rest| rest > 0)
    {
        account.restored.push(format!(
            "the end of the file, without the {} after its footer",
            text::size(rest)
        ));
    }
    let assembly = Assembly {
        header,
        listed,
        data_end: account.lost.is_empty().then_some(data_end),
        own_footer: own_footer.map(|footer| footer.range),
    };
    Ok(Rescue::Splice(account, Box::new(move |mark| assembly.splice(mark))))
}

/// If the header and the elements agree on where the footer was written, and it is elsewhere now,
/// the data has changed its length.
fn shift(file: &File, written_at: u64) -> Option<String> {
    let found_at = file.container.footer.as_ref()?.range.start;
    let end_of = |entry: &Entry| entry.element.offset.saturating_add(entry.range().len());
    let is_moved = ![0, written_at].contains(&found_at)
        && file.container.entries.iter().map(end_of).max() == Some(written_at);
    is_moved.then(|| {
        let size = text::size(found_at.abs_diff(written_at));
        let change = if found_at < written_at { "dropped" } else { "added" };
        format!("the data had {size} {change}, and nothing says where; all values after that place are shifted")
    })
}

/// Whether a place reaches into an array by more than the zero bytes that its numbers begin or end
/// with. Only storage that is lost up to a page boundary ends within a number.
fn hits(place: ByteRange, entry: &Entry) -> bool {
    place.intersection(entry.range()).is_some_and(|shared| {
        let is_overhang = shared != place && shared.len() < entry.size;
        !is_overhang || shared.start / PAGE != shared.end / PAGE
    })
}

/// The intact arrays that the file's own footer lists, or what is left of it.
fn own_arrays(
    file: &File,
    footer: &Footer,
    evidence: Evidence,
    account: &mut Account,
) -> Result<Vec<Listed>, Refusal> {
    let container = &file.container;
    // Which of two arrays on the same bytes is wrong has been settled in the entries.
    let of_values = evidence.findings.iter().filter(|it| *it.code != codes::MISPLACED);
    let of_values: Vec<Finding> = of_values.cloned().collect();
    let damage =
        RangeSet::from_iter(Evidence { findings: &of_values, ..evidence }.damaged_places());
    let is_intact = |entry: &&Entry| {
        let is_readable = entry.faults().iter().all(|fault| fault.severity < Severity::Error);
        !entry.lost && is_readable && !damage.iter().any(|&place| hits(place, entry))
    };
    let (kept, lost): (Vec<_>, Vec<_>) = container.entries.iter().partition(is_intact);
    account.lost.extend(lost.iter().map(|entry| loss_of(entry, "damaged")));
    for moved in kept.iter().filter(|entry| entry.offset != entry.element.offset) {
        account
            .inferred
            .push(format!("the offset of {}, from the one gap that it fills", moved.path));
    }

    let lacks_elements = footer.elements.len() > container.entries.len()
        || footer.unreadable.iter().any(|stretch| stretch.len() > CLOSING.len() as u64);
    // Other codes leave gaps on purpose.
    let is_missed = |fault: &Finding| {
        *fault.code == codes::RESTART_INCOMPLETE
            || *fault.code == codes::GAP && file.kind.has_rules()
    };
    let lacks_required = evidence.faults().any(is_missed);
    let gaps = container.gaps();
    if !gaps.is_empty() && (lacks_elements || lacks_required || !footer.closed) {
        let what = format!(
            "the arrays in {} that the footer no longer lists; {GIVE_A_SIBLING}",
            text::size(gaps.iter().map(|gap| gap.len()).sum())
        );
        account.lost.push(Loss { what, ..Loss::default() });
    } else if lacks_elements {
        account
            .doubts
            .push("part of the footer is unreadable, and may have listed empty arrays".into());
    } else if evidence.faults().any(|fault| *fault.code == codes::TRUNCATED) || !footer.is_whole() {
        account.restored.push("the end of the footer, whose elements cover all the data".into());
    }
    kept.into_iter()
        .map(|entry| Listed::new(&file.source, entry, entry.rows, entry.range()))
        .try_collect()
}

fn loss_of(entry: &Entry, state: &str) -> Loss {
    Loss {
        what: format!("{}, which is {state}", entry.path),
        arrays: vec![entry.path.clone()],
        boxes: Vec::new(),
    }
}
