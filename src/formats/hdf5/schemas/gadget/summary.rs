//! What `info` shows of a snapshot, and the totals of a deep check.

use itertools::Itertools;

use super::Species;
use super::header::{Header, Writer};
use crate::hdf5::schemas::{Handle, Reading};
use crate::{ArrayId, Role, Value, text};

/// A mass that needs no values, and the arrays whose sums come on top.
type Mass = (f64, Vec<(ArrayId, f64)>);

pub fn describe(root: &Handle, header: &Header, all: &[Species], reading: &mut Reading) {
    let kind = format!("{} snapshot", header.writer.name());
    match (header.writer, reading.summary.identity.role) {
        (Writer::Swift, _) => reading.describe_as(kind, "no: SWIFT restarts from its .rst files"),
        (_, Role::Restart) => reading.describe_as(kind, "yes, with restart flag 2"),
        _ => reading.describe(kind),
    }
    let summary = &mut reading.summary;
    if let Some(redshift) = header.attributes.number("Redshift") {
        let parameters = root.get("Parameters");
        let mut sources = parameters.iter().map(Handle::attributes).chain([header.attributes]);
        let is_scale_factor = sources.any(|from| from.count("ComovingIntegrationOn") == Some(1));
        let remark = if is_scale_factor { "; the time is the scale factor" } else { "" };
        if is_scale_factor || redshift != 0.0 {
            summary.add_worded("redshift", redshift, [text::short_float(redshift) + remark]);
        }
    }
    if let Some(sides) = box_sides(root, header) {
        let words = sides.iter().map(|&side| text::short_float(side)).join(" x ");
        summary.add_worded("box", Value::list(sides), [words]);
    }
    summary.add("particles", particles(all));
    if header.is_one_of_several() && !header.whole.is_empty() {
        let whole = header.whole.iter().copied().fold(0, u64::saturating_add);
        summary.add("particles_in_all_parts", whole);
    }
    let value = |species: &Species| {
        Value::record([
            ("type", species.number.into()),
            ("particles", species.count.into()),
            ("particle_mass", header.common_mass(species.number).into()),
        ])
    };
    let line = |species: &Species| {
        let mass = header.common_mass(species.number).map(text::short_float);
        let mass = mass.map(|mass| format!(" of mass {mass}")).unwrap_or_default();
        format!("{}: {}{mass}", species.group.name, text::counted(species.count, "particle"))
    };
    summary.add_worded("types", Value::list(all.iter().map(value)), all.iter().map(line));
    let is_known = |(_, arrays): &Mass| arrays.is_empty() && particles(all) > 0;
    if let Some((mass, _)) = mass_of(header, all).filter(is_known) {
        summary.add_worded("mass", mass, [text::short_float(mass)]);
    }
}

/// The build options `LONG_X` and so on stretch the box, and `LONG_X_BITS` shrinks it.
fn box_sides(root: &Handle, header: &Header) -> Option<Vec<f64>> {
    let sides = header.attributes.numbers("BoxSize")?;
    let config = root.get("Config");
    let option = |name: String| config.as_ref()?.attributes().number(&name);
    let stretch = |axis| {
        let halvings = option(format!("LONG_{axis}_BITS")).unwrap_or(0.0);
        option(format!("LONG_{axis}")).unwrap_or(1.0) / halvings.exp2()
    };
    let sides = match sides[..] {
        [side] => ["X", "Y", "Z"].map(|axis| side * stretch(axis)).into(),
        _ => sides,
    };
    (sides.len() <= 3 && sides.iter().any(|&side| side > 0.0)).then_some(sides)
}

fn particles(all: &[Species]) -> u64 {
    all.iter().map(|species| species.count).fold(0, u64::saturating_add)
}

fn mass_of<'a>(header: &Header, all: impl IntoIterator<Item = &'a Species<'a>>) -> Option<Mass> {
    let mut known = 0.0;
    let mut arrays = Vec::new();
    for species in all.into_iter().filter(|species| species.count > 0) {
        match header.common_mass(species.number) {
            Some(mass) => known += mass * species.count as f64,
            None => arrays.push((species.masses?, 1.0)),
        }
    }
    Some((known, arrays))
}

pub fn add_totals(header: &Header, all: &[Species], reading: &mut Reading) {
    // With a group lost, the rest would pass for the whole.
    if !reading.is_whole {
        return;
    }
    let totals = &mut reading.rules.totals;
    totals.add("particles", particles(all) as f64, Vec::new());
    if let Some((known, arrays)) = mass_of(header, all) {
        totals.add("mass", known, arrays);
    }
    // Each part names all types of the snapshot, so that a total that it lacks is one unknown.
    let of_type = |number| all.iter().find(|species| species.number == number);
    let is_elsewhere = |number| header.is_one_of_several() && header.whole.get(number) > Some(&0);
    let types = (0..header.here.len()).filter(|&at| of_type(at).is_some() || is_elsewhere(at));
    let types = types.collect_vec();
    for &number in types.iter().filter(|_| types.len() > 1) {
        if let Some((known, arrays)) = mass_of(header, of_type(number)) {
            totals.add(format!("mass of type {number}"), known, arrays);
        }
    }
}
