//! Zeros with evidence against them.
//!
//! Lost and unwritten storage reads as zeros without an error. Healthy files hold long runs too, so
//! each run is weighed by where it lies in the file, and then the zeros of each array as a whole.

mod census;
mod judge;
mod runs;
mod solitude;

use std::collections::BTreeMap;

use dumpview_formats::values::Piece;
use dumpview_formats::{ArrayId, ByteRange, Finding, Findings, codes, text};
use serde::{Deserialize, Serialize};

use super::{Case, Evidence, Stored, is_explained};
use census::Census;
use judge::Judge;
use runs::Runs;
use solitude::Blank;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Zeros {
    runs: Runs,
    censuses: BTreeMap<ArrayId, Census>,
}

impl Zeros {
    pub fn longest_runs(&self) -> Vec<ByteRange> {
        self.runs.clone().finished().kept()
    }
}

impl Evidence for Zeros {
    fn see_stored(&mut self, stored: &Stored) {
        self.runs.see(stored.array_id, stored.range, stored.bytes, stored.may_have_zeros);
    }

    fn see_values(&mut self, piece: &Piece) {
        if let Some(census) = Census::of(piece) {
            self.censuses.entry(piece.array_id).or_default().append(census);
        }
    }

    fn append(&mut self, next: Self) {
        self.runs.append(next.runs);
        for (id, census) in next.censuses {
            self.censuses.entry(id).or_default().append(census);
        }
    }

    fn so_far(&self) -> Self {
        Zeros { runs: self.runs.complete(), censuses: BTreeMap::new() }
    }

    fn report(self, case: &Case, findings: &mut Findings) {
        let runs = self.runs.finished();
        let blanks = self.censuses.iter();
        let blanks: BTreeMap<ArrayId, Blank> = blanks
            .filter_map(|(&id, census)| {
                Some((id, Blank::of(id, census, runs.by_array.get(&id), case)?))
            })
            .collect();
        let judge = Judge::new(case, &runs, &blanks);
        let notes = judge.report(findings);
        for blank in blanks.values() {
            report_blank(blank, &judge, case, findings);
        }
        findings.extend(judge.notes(notes, findings));
    }
}

/// Reports the only zeros of an array, unless they look natural or have been told of.
fn report_blank(blank: &Blank, judge: &Judge, case: &Case, findings: &mut Findings) {
    let largest = blank.boxes.iter().max_by_key(|zeros| zeros.volume());
    let had_data = case
        .previous
        .open()
        .zip(largest)
        .and_then(|(previous, zeros)| previous.had_data(case.layout, blank.id, zeros));
    let reason = match had_data {
        Some(true) => "the previous checkpoint has data there".into(),
        // One that looks the same clears the doubt.
        Some(false) => return,
        None => match blank.shape(&case.layout.reader()) {
            Some(shape) => format!("the array has no others; {}", shape.words()),
            None => return,
        },
    };
    let places = blank.places();
    let Some(&first) = places.first() else { return };
    if places.iter().any(|&place| {
        is_explained(place, findings) || judge.explains_a_finding(place, true, findings)
    }) {
        return;
    }
    let path = &case.layout.arrays[blank.id].path;
    let message =
        format!("{} of {path} are zeros, and {reason}", text::counted(blank.count(), "value"));
    let boxes = blank.boxes.iter().map(|zeros| case.name(blank.id, zeros));
    let finding = Finding::new(&codes::ZERO_RUN, first, message).at_spots(places).hitting([path]);
    findings.push(finding.losing(format!("probably {}", text::some_of(boxes, 4))));
}
