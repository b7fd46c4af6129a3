//! What can be saved of a dump: the intact patches as they are, and the others as empty ones.

mod assemble;
mod doubts;
mod walk;

use std::collections::HashSet;

use itertools::Itertools;

use super::dump::Dump;
use super::json::Json;
use super::losses::{name_all, with_zeros_before};
use super::patch_list::PatchList;
use super::payload::{Payload, State};
use super::{codes, frame};
use crate::rescue::{Account, Evidence, Loss, Refusal, Rescue};
use crate::{ByteRange, RangeSet, text};
use assemble::{Assembly, Content};
use walk::Walk;

pub fn plan<'a>(dump: &Dump, evidence: Evidence) -> Result<Rescue<'a>, Refusal> {
    if evidence.sibling.is_some() {
        return Err(Refusal::Sibling("a Shamrock dump is rescued by its own headers".into()));
    }
    let metadata = dump.headers.get(1).and_then(|header| Json::read(&dump.source, header.text));
    let metadata = metadata.filter(|json| json.members().is_ok() && !dump.fields.0.is_empty());
    let (Some(metadata), Some(list)) = (metadata, &dump.list) else {
        return Err(Refusal::Hopeless(format!(
            "its {}, which alone says what the patches are, is lost or broken",
            frame::NAMES[1]
        )));
    };
    let has = |code| evidence.faults().any(|fault| fault.code == code);
    let mut account = Account::default();
    // Exchanged ids show in the order of the table, and in where the objects lie.
    let is_walked = !has_usable_table(dump, list)
        || walk::is_shifted(dump)
        || !dump.disordered_ids.is_empty() && has(&codes::OUTSIDE_PATCH);
    // What was found by a table that is wrong says nothing; the result is checked in its turn.
    let Walk { payloads, spoilt, start, .. } = match is_walked {
        true => walked(dump, list, &mut account)?,
        false => as_listed(dump, evidence),
    };
    let damage = RangeSet::from_iter(spoilt);
    // The count of a patch that the walk missed is only its load.
    let is_empty = |payload: &Payload| {
        payload.objects == 0 && dump.fields.objects_in(payload.bytes.len()).is_some()
    };
    let (kept, lost): (Vec<&Payload>, Vec<_>) =
        payloads.iter().partition(|payload| is_empty(payload) || is_intact(dump, payload, &damage));
    let objects = kept.iter().map(|payload| payload.objects).sum();
    if objects == 0 && !lost.is_empty() {
        return Err(Refusal::Hopeless(format!(
            "no patch with {}s is intact; `dumpview extract` reads what is left of each field",
            dump.object_noun()
        )));
    }
    let patches = text::counted(kept.len(), "patch");
    account.restored.push(format!("{patches} with {}, byte for byte", dump.counted(objects)));
    if !lost.is_empty() {
        account.lost.insert(0, loss(dump, &lost, is_walked));
    }
    account.doubts.extend(doubts::resized_headers(dump));
    let has_wrong_length = has(&codes::HEADER_LENGTH) && account.doubts.is_empty();
    tell_of_repairs(dump, list, &kept, has_wrong_length && !is_walked, &mut account);

    let is_sound =
        account.restored.len() == 1 && account.inferred.is_empty() && account.is_lossless();
    // A lost patch accounts for bytes that are left over.
    if !is_sound && lost.is_empty() {
        account.doubts.extend(doubts::left_over(dump, &payloads));
    }
    let lost: HashSet<u64> = lost.iter().map(|payload| payload.id).collect();
    let content = |payload: &Payload| match payload.state {
        _ if lost.contains(&payload.id) => Content::Emptied,
        _ if has_sound_prefix(dump, payload) => Content::Whole(payload.bytes),
        _ => Content::Data(payload.objects, data_of(dump, payload)),
    };
    let contents = payloads.iter().map(|payload| (payload.id, content(payload)));
    let assembly = Assembly::new(dump, &metadata, contents, start);
    let whole = is_sound.then(|| dump.source.range());
    Ok(Rescue::Splice(account, Box::new(move |mark| assembly.splice(whole, mark))))
}

/// Whether the metadata alone shows that no patch can be saved.
pub fn is_hopeless(dump: &Dump) -> bool {
    let Some(list) = dump.list.as_ref().filter(|_| !dump.fields.0.is_empty()) else { return true };
    let is_gone = |it: &Payload| {
        it.objects == 0 && has_sound_prefix(dump, it)
            || matches!(it.state, State::Unwritten | State::Misplaced | State::Overwritten)
            || !dump.source.holds(it.bytes)
    };
    let has_only_headers =
        dump.headers.last().is_some_and(|last| last.text.end >= dump.source.size());
    has_only_headers
        || dump.objects() > 0 && dump.payloads.iter().all(is_gone) && has_usable_table(dump, list)
}

/// Whether it has one entry for each live patch, and they keep clear of each other.
fn has_usable_table(dump: &Dump, list: &PatchList) -> bool {
    let stored = dump.payloads.iter().map(|payload| payload.id).sorted_unstable();
    stored.eq(list.live().map(|patch| patch.id).sorted_unstable())
        && !dump.payloads.iter().tuple_windows().any(|(a, b)| a.bytes.overlaps(b.bytes))
}

/// The payloads by the offset table.
fn as_listed(dump: &Dump, evidence: Evidence) -> Walk {
    let unwritten =
        dump.payloads.iter().filter(|it| matches!(it.state, State::Unwritten | State::Garbled));
    let mut spoilt = evidence.damaged_places();
    spoilt.extend(unwritten.map(|payload| with_zeros_before(dump, payload.bytes)));
    let payloads = dump.payloads.iter().cloned().sorted_by_key(|it| it.entry).collect();
    Walk { payloads, spoilt, strays: Vec::new(), start: None }
}

fn walked(dump: &Dump, list: &PatchList, account: &mut Account) -> Result<Walk, Refusal> {
    let Some(sim_box) = &dump.sim_box else {
        return Err(Refusal::Hopeless("its offset table and its box are both broken".into()));
    };
    let patches = list.live().sorted_by_key(|patch| (patch.owner(), patch.id)).collect_vec();
    let walk = walk::walk(dump, &patches, sim_box);
    account.inferred.push(format!(
        "the offset table, by walking the payloads and giving each to the patch that its {}s lie in",
        dump.object_noun()
    ));
    account.lost.extend(walk.strays.iter().map(|bytes| Loss {
        what: format!("the payload in {bytes}, which belongs to no listed patch"),
        ..Loss::default()
    }));
    Ok(walk)
}

fn data_of(dump: &Dump, payload: &Payload) -> ByteRange {
    ByteRange::new(payload.bytes.start.saturating_add(dump.fields.prefix_size()), payload.bytes.end)
}

fn has_sound_prefix(dump: &Dump, payload: &Payload) -> bool {
    let fits = matches!(payload.state, State::Sound | State::WrongOffset | State::WrongBytecount);
    fits && dump.source.holds(payload.bytes)
}

fn is_intact(dump: &Dump, payload: &Payload, damage: &RangeSet) -> bool {
    let data = data_of(dump, payload);
    // Zeros that have taken the last count need not have stopped there.
    let zeros_reach_data =
        || dump.source.array(data.start - 8).is_ok_and(|bytes: [u8; 9]| bytes == [0; 9]);
    dump.source.holds(payload.bytes)
        && !payload.is_lost()
        && !damage.overlaps(data)
        && (has_sound_prefix(dump, payload) || !zeros_reach_data())
}

fn loss(dump: &Dump, lost: &[&Payload], is_by_load: bool) -> Loss {
    let objects =
        dump.counted(lost.iter().map(|payload| payload.objects).fold(0, u64::saturating_add));
    let about = if is_by_load { "about " } else { "" };
    Loss {
        what: format!("{} ({about}{objects}), now empty", name_all(lost.iter().copied())),
        arrays: dump.fields.0.iter().map(|field| format!("/{}", field.name)).collect(),
        boxes: Vec::new(),
    }
}

fn tell_of_repairs(
    dump: &Dump,
    list: &PatchList,
    kept: &[&Payload],
    has_wrong_length: bool,
    account: &mut Account,
) {
    let named = |is_meant: &dyn Fn(&Payload) -> bool| {
        let payloads = kept.iter().copied().filter(|payload| is_meant(payload)).collect_vec();
        (!payloads.is_empty()).then(|| name_all(payloads))
    };
    if has_wrong_length {
        account.restored.push("the lengths of the headers, from their JSON".into());
    }
    if let Some(patches) =
        named(&|it| matches!(it.state, State::WrongOffset | State::WrongBytecount))
    {
        account.restored.push(format!("the offset table for {patches}, from the payloads"));
    }
    if let Some(patches) = named(&|payload| !has_sound_prefix(dump, payload)) {
        account
            .inferred
            .push(format!("the object counts of {patches}, from the sizes in the offset table"));
    }
    if let dead @ 1.. = list.patches.len() - list.live().count() {
        let dead = text::counted(dead, "dead patch");
        account.restored.push(format!("the patch list, without {dead} that held no data"));
    }
}
