//! Whether the ranks agree on each variable, and their blocks fill it.

use itertools::izip;

use crate::adios2::codes;
use crate::adios2::output::{Origin, Output};
use crate::adios2::step::VariableKind;
use crate::{Array, Boxes, Finding, Findings, StoredBox, text};

pub fn check(output: &Output, findings: &mut Findings) {
    // Each of the steps that are shown as one may hold just a part of an array.
    let is_flattened = output.header.is_some_and(|header| header.is_flattened);
    for (array, origin) in output.arrays.iter().zip(&output.origins) {
        let (path, declared) = (&array.path, &origin.declared);
        if let Some(other) = &origin.contradiction {
            let message = format!(
                "{path} is {} to one rank, but {} to another",
                declared.words(),
                other.words()
            );
            findings.push(Finding::new(&codes::DISAGREEMENT, other.range, message).hitting([path]));
        } else if let Some(boxes) = array.boxes() {
            findings.extend(outside(array, boxes, origin));
            if declared.kind == VariableKind::GlobalArray {
                check_coverage(array, boxes, origin, is_flattened, findings);
            }
        }
    }
}

fn outside(array: &Array, boxes: &Boxes, origin: &Origin) -> Option<Finding> {
    let sticks_out = |(_, StoredBox { region, .. }): &(usize, &StoredBox)| {
        let mut axes = izip!(&region.start, &region.extent, &array.shape);
        region.volume() > 0 && axes.any(|(start, extent, all)| start.saturating_add(*extent) > *all)
    };
    let mut outside = boxes.stored().iter().enumerate().filter(sticks_out);
    let (position, first) = outside.next()?;
    let others = match outside.count() {
        0 => String::new(),
        more => format!(", as do {} more", text::count(more)),
    };
    let (name, shape) = (array.block_name(&array.block(position)), text::shape(&array.shape));
    let message = format!(
        "{name} of {} is {}, and so reaches beyond its shape of {shape}{others}",
        array.path, first.region
    );
    Some(Finding::new(&codes::OUTSIDE_SHAPE, origin.declared.range, message).hitting([&array.path]))
}

fn check_coverage(
    array: &Array,
    boxes: &Boxes,
    origin: &Origin,
    may_have_gaps: bool,
    findings: &mut Findings,
) {
    let (coverage, path) = (boxes.coverage(&array.shape), &array.path);
    let mut report = |code, message| {
        findings.push(Finding::new(code, origin.declared.range, message).hitting([path]))
    };
    // Of a derived variable, the library may store the extremes alone.
    let is_due = !may_have_gaps && !boxes.is_incomplete() && !boxes.stored().is_empty();
    if let Some(gap) = coverage.first_gap.as_ref().filter(|_| is_due) {
        let (count, all) =
            (text::count(coverage.uncovered), text::counted(array.elements(), "value"));
        report(
            &codes::UNCOVERED,
            format!("no block holds {count} of the {all} of {path}; the first gap is {gap}"),
        );
    }
    if let Some(positions) = coverage.overlap {
        let [one, other] = positions.map(|position| array.block(position));
        let shared = one.region.intersection(&other.region).unwrap_or(one.region.clone());
        let [one, other] = [one, other].map(|block| array.block_name(&block));
        report(&codes::OVERLAP, format!("{one} and {other} of {path} both hold {shared}"));
    }
    if !coverage.is_exact {
        findings.leave_unchecked(format!("{path}: its blocks are too tangled to search for gaps"));
    }
}
