//! A value far beyond all others of its array and beyond any physical quantity, as one changed bit
//! in an exponent leaves.

use std::collections::BTreeMap;

use dumpview_formats::values::{Offenders, Piece, Scalar, Slab};
use dumpview_formats::{
    Array, ArrayId, ByteRange, Findings, NonFinite, Severity, codes, text, with_values,
};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{Case, Evidence};

/// More such values than this are a feature of the array.
const MOST: usize = 4;
/// Fewer values than this say nothing of what is usual.
const FEWEST_VALUES: u128 = 100;

/// From what magnitude on a value can be absurd, and by what factor it must exceed the others.
/// A point explosion of 1e51 erg in cold gas stays below those for doubles.
fn limits(array: &Array) -> Option<(f64, f64)> {
    let number = array.element.number().filter(|number| number.is_float())?;
    match number.size {
        4 => Some((1e30, 1e20)),
        8 => Some((1e70, 1e40)),
        _ => None,
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Giant {
    block: usize,
    element: u64,
    value: f64,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Extremes {
    /// The largest magnitude of the others.
    ordinary: f64,
    /// The first values beyond the limit: at most one more than [`MOST`].
    giants: Vec<Giant>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Absurd(BTreeMap<ArrayId, Extremes>);

impl Evidence for Absurd {
    fn see_values(&mut self, piece: &Piece) {
        let Some((limit, _)) = limits(piece.array) else { return };
        let bounds = piece.stats.bounds().filter(|_| piece.array.elements() >= FEWEST_VALUES);
        let Some((min, max)) = bounds else { return };
        let seen = self.0.entry(piece.array_id).or_default();
        if max.max(-min) < limit {
            seen.ordinary = seen.ordinary.max(max.max(-min));
            return;
        }
        with_values!(piece.values, slice => {
            for (element, value) in (piece.first..).zip(slice.iter().map(|it| it.get().to_f64())) {
                if seen.giants.len() > MOST {
                    break;
                } else if value.abs() < limit {
                    seen.ordinary = seen.ordinary.max(value.abs());
                } else if value.is_finite() {
                    seen.giants.push(Giant { block: piece.block_position, element, value });
                }
            }
        });
    }

    fn append(&mut self, next: Self) {
        for (id, Extremes { ordinary, giants }) in next.0 {
            let seen = self.0.entry(id).or_default();
            seen.ordinary = seen.ordinary.max(ordinary);
            seen.giants.extend(giants);
            seen.giants.truncate(MOST + 1);
        }
    }

    fn report(self, case: &Case, findings: &mut Findings) {
        for (id, Extremes { ordinary, giants }) in self.0 {
            let array = &case.layout.arrays[id];
            let Some((_, factor)) = limits(array) else { continue };
            // A value that comes twice was put there on purpose.
            let is_lone = |giant: &&Giant| {
                giants.iter().filter(|other| other.value.abs() == giant.value.abs()).count() == 1
            };
            let mut offenders = Offenders::default();
            for giant in giants.iter().filter(|_| giants.len() <= MOST).filter(is_lone) {
                let block = array.block(giant.block);
                let index = block.region.index_at(giant.element);
                if ordinary > 0.0
                    && giant.value.abs() / ordinary >= factor
                    && !is_sentinel(array, giant.value)
                    && !is_told(block.bytes_of(giant.element, array.element.size()), findings)
                    && !was_giant(case, id, &index, ordinary * factor)
                {
                    offenders.add(giant.block, giant.element, giant.value);
                }
            }
            let fault =
                format!("absurd beside the others, which reach {}", text::short_float(ordinary));
            findings.extend(offenders.finding(&codes::ABSURD, case.layout, id, &fault));
        }
    }
}

fn is_told(value: ByteRange, findings: &Findings) -> bool {
    let alarms = findings.list().iter().filter(|finding| finding.severity > Severity::Note);
    alarms.flat_map(|finding| finding.places()).any(|place| place.covers(value))
}

/// Whether programs use the value to mean "none" or "no limit".
fn is_sentinel(array: &Array, value: f64) -> bool {
    const NETCDF_FILL: f64 = 9.969_209_968_386_869e36;
    let largest = if array.element.size() == 4 { f32::MAX.into() } else { f64::MAX };
    let digits = format!("{:.5e}", value.abs());
    let digits = digits.chars().take_while(|&it| it != 'e').filter(|it| !".0".contains(*it));
    // The state that a code restarts from has no place for a made-up number.
    let is_round = digits.dedup().count() == 1 && array.non_finite != NonFinite::FATAL;
    let fill = array.element.number().and_then(|number| {
        (array.fill.len() == usize::from(number.size))
            .then(|| number.value(&array.fill).as_f64())?
    });
    let halvings = (largest / value.abs()).log2();
    is_round
        || fill == Some(value)
        || value == NETCDF_FILL
        || halvings < 2.5 && (halvings - halvings.round()).abs() < 0.1
}

/// Whether the previous checkpoint has such a value at the same index.
fn was_giant(case: &Case, id: ArrayId, index: &[u64], least: f64) -> bool {
    let before = case.previous.open().and_then(|previous| previous.values_at(id, index, 1));
    before.iter().flatten().flat_map(Slab::floats).any(|value| value.abs() >= least)
}
