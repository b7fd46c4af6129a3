//! Variable-length elements: the global heap holds their values, and those are finite.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::hdf5::catalog::Catalog;
use crate::hdf5::codes;
use crate::hdf5::disk::message::datatype::{Class, Datatype};
use crate::hdf5::fault::Cause;
use crate::hdf5::heap_refs;
use crate::hdf5::probe::{Geometry, Probe};
use crate::values::{Breaches, Piece, Rules, Scratch, Stats, Values};
use crate::{ArrayId, ByteRange, Finding, Findings, Layout, Source};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct HeapRule {
    geometry: Option<Geometry>,
    datatypes: BTreeMap<ArrayId, Arc<Datatype>>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Rule {
    Readable,
    Finite,
    WithinLimits,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Seen {
    breaches: Breaches<Rule>,
    /// For each array, the first fault in the heap and where it lies.
    faults: BTreeMap<ArrayId, (String, Option<ByteRange>)>,
    /// For each array, the first damaged collection that it points into, and where the damage is.
    flaws: BTreeMap<ArrayId, (String, ByteRange)>,
}

impl HeapRule {
    pub fn new(catalog: &Catalog) -> Self {
        let datatypes = catalog.heap_users().map(|(id, datatype)| (id, datatype.clone())).collect();
        HeapRule { geometry: Some(catalog.file.superblock.geometry), datatypes }
    }
}

impl Rules for HeapRule {
    type State = Seen;

    fn inspect(&self, piece: &Piece, seen: &mut Seen) {
        let Some((datatype, geometry)) = self.datatypes.get(&piece.array_id).zip(self.geometry)
        else {
            return;
        };
        let probe = Probe::new(piece.reader.source, geometry, &[]);
        for (number, bytes) in (piece.first..).zip(piece.bytes.chunks_exact(datatype.size as usize))
        {
            let place = piece.block.bytes_of(number, datatype.size);
            let (element, mut is_finite) = (heap_refs::elements(&probe, bytes, place.start), true);
            let verdict = heap_refs::verify(datatype, element.cursor(), &mut |base, range| {
                is_finite &= are_finite(probe.source, base, range);
            });
            let broken = match verdict {
                Ok(()) if is_finite => continue,
                Ok(()) => Rule::Finite,
                Err(fault) if matches!(fault.cause, Cause::Unsupported | Cause::Unreadable) => {
                    Rule::WithinLimits
                }
                Err(fault) => {
                    let in_heap = Some(fault.range).filter(|range| {
                        range.start != place.start && fault.cause != Cause::PastEnd
                    });
                    seen.faults.entry(piece.array_id).or_insert((fault.message, in_heap));
                    Rule::Readable
                }
            };
            seen.breaches.of(broken, piece.array_id).add(piece.block_position, number, f64::NAN);
        }
        for flaw in probe.collections.flaws() {
            seen.flaws.entry(piece.array_id).or_insert((flaw.message, flaw.range));
        }
    }

    fn breaches(&self, seen: &Seen) -> Seen {
        seen.clone()
    }

    fn merge(&self, total: &mut Seen, next: Seen) {
        total.breaches.merge(next.breaches);
        for (array, fault) in next.faults {
            total.faults.entry(array).or_insert(fault);
        }
        for (array, flaw) in next.flaws {
            total.flaws.entry(array).or_insert(flaw);
        }
    }

    fn conclude(&self, total: Seen, layout: &Layout, findings: &mut Findings) {
        for (id, (cause, place)) in total.flaws.iter().filter(|it| !total.faults.contains_key(it.0))
        {
            let path = &layout.arrays[*id].path;
            let message = format!("{path}: libhdf5 cannot read its values, as {cause}");
            findings.push(Finding::new(&codes::HEAP_REFERENCE, *place, message).hitting([path]));
        }
        for (rule, id, offenders) in total.breaches.iter() {
            match rule {
                Rule::Readable => {
                    let finding =
                        offenders.finding(&codes::HEAP_REFERENCE, layout, id, "unreadable");
                    findings.extend(finding.zip(total.faults.get(&id)).map(
                        |(finding, (cause, place))| {
                            let finding = Finding {
                                message: format!("{}: {cause}", finding.message),
                                ..finding
                            };
                            finding.at_spots(*place)
                        },
                    ));
                }
                Rule::Finite => findings.extend(offenders.finding(
                    &codes::SEQUENCE_NOT_FINITE,
                    layout,
                    id,
                    "not finite throughout",
                )),
                Rule::WithinLimits => findings.leave_unchecked(format!(
                    "{}: some variable-length values are nested beyond the limits",
                    layout.arrays[id].path
                )),
            }
        }
    }
}

fn are_finite(source: &Source, base: &Datatype, items: ByteRange) -> bool {
    const BATCH_BYTES: u64 = 1 << 20;
    let runs = base.floats().unwrap_or_default();
    let (batch, mut scratch) = (BATCH_BYTES.next_multiple_of(base.size), Scratch::default());
    let mut starts = (items.start..items.end).step_by(batch as usize);
    runs.is_empty()
        || starts.all(|start| {
            let bytes =
                source.bytes(ByteRange::at(start, batch).clipped_to(items.end)).unwrap_or_default();
            let stride = if matches!(base.class, Class::Number(_)) { batch } else { base.size };
            bytes.chunks(stride as usize).all(|item| {
                runs.iter().all(|run| {
                    let len = if stride == base.size {
                        run.count * u64::from(run.number.size)
                    } else {
                        stride
                    };
                    let floats = &item
                        [ByteRange::at(run.offset, len).clipped_to(item.len() as u64).indices()];
                    Stats::of(Values::of(run.number, floats, &mut scratch)).all_finite()
                })
            })
        })
}
