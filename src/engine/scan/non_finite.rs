//! NaN and infinity, in any format.

use dumpview_formats::values::{Breaches, Piece};
use dumpview_formats::{
    Array, ElementType, Finding, Findings, FloatRun, Layout, Remedy, Severity, codes,
};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Oddity {
    Nan,
    Infinity,
}

impl Oddity {
    fn of(value: f64) -> Option<Self> {
        (!value.is_finite()).then_some(if value.is_nan() { Oddity::Nan } else { Oddity::Infinity })
    }
}

pub(super) fn inspect(piece: &Piece, found: &mut Breaches<Oddity>) {
    if piece.stats.nan > 0 {
        found.flag_where(Oddity::Nan, piece, |_, value| value.is_nan());
    }
    if piece.stats.inf > 0 {
        found.flag_where(Oddity::Infinity, piece, |_, value| value.is_infinite());
    }
    if let ElementType::Composite(composite) = &piece.array.element
        && !composite.floats.is_empty()
    {
        for (element, bytes) in
            (piece.first..).zip(piece.bytes.chunks_exact(composite.size as usize))
        {
            if let Some(oddity) = floats_in(&composite.floats, bytes).filter_map(Oddity::of).min() {
                found.of(oddity, piece.array_id).add(piece.block_position, element, f64::NAN);
            }
        }
    }
}

fn floats_in(floats: &[FloatRun], element: &[u8]) -> impl Iterator<Item = f64> {
    floats.iter().flat_map(move |run| {
        let bytes = element.get(run.offset as usize..).unwrap_or_default();
        let numbers = bytes.chunks_exact(run.number.size.max(1).into()).take(run.count as usize);
        numbers.filter_map(|bytes| run.number.value(bytes).as_f64())
    })
}

fn is_fill(array: &Array, oddity: Oddity) -> bool {
    let matches = |value| Oddity::of(value) == Some(oddity);
    match &array.element {
        ElementType::Number(number) => number.value(&array.fill).as_f64().is_some_and(matches),
        ElementType::Composite(composite) => floats_in(&composite.floats, &array.fill).any(matches),
    }
}

pub(super) fn report(found: &Breaches<Oddity>, layout: &Layout, findings: &mut Findings) {
    for (&oddity, id, offenders) in found.iter() {
        let array = &layout.arrays[id];
        let (code, fault, severity) = match oddity {
            Oddity::Nan => (&codes::NAN, "NaN", array.non_finite.nan),
            Oddity::Infinity => (&codes::INFINITY, "infinite", array.non_finite.infinity),
        };
        let Some(finding) = offenders.finding(code, layout, id, fault) else { continue };
        // A rule of the format, such as a finite time, may have met these very bytes.
        let is_same =
            |told: &Finding| told.range == finding.range && told.severity == Severity::Error;
        if layout.findings.list().iter().any(is_same) {
            continue;
        }
        findings.push(match severity {
            _ if is_fill(array, oddity) => finding.severity(Severity::Note).remedy(Remedy::Nothing("nothing: it is the array's fill value")),
            Severity::Note => finding.severity(severity).remedy(Remedy::Nothing("nothing: healthy files have this here")),
            Severity::Warning => finding,
            Severity::Error => finding.severity(severity).remedy(
                Remedy::Advice("do not restart from this file; `dumpview latest {dir}` finds the newest good checkpoint"),
            ),
        });
    }
}
