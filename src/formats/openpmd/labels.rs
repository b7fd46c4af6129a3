//! The unit of a record's component, and the axes of a mesh.

use super::{Data, Series, units};
use crate::attributes::Attributes;
use crate::{ArrayId, Axis, Constant, Coordinates, text};

/// Looks at the record that a dataset is, or is a component of, given the attributes of its group.
fn with_record<T>(
    dataset: &Attributes,
    group: impl FnOnce() -> Option<Attributes>,
    look: impl FnOnce(&Attributes) -> Option<T>,
) -> Option<T> {
    if dataset.get("unitDimension").is_some() {
        return look(dataset);
    }
    dataset.get("unitSI").or(dataset.get("position"))?;
    look(&group()?)
}

pub fn unit(dataset: &Attributes, group: impl FnOnce() -> Option<Attributes>) -> Option<String> {
    let powers = with_record(dataset, group, |record| record.numbers("unitDimension"))?;
    Some(text::scaled_unit(dataset.number("unitSI")?, &units::dimension(&powers)))
}

pub fn axes(
    dataset: &Attributes,
    group: impl FnOnce() -> Option<Attributes>,
    shape: &[u64],
) -> Option<Vec<Axis>> {
    with_record(dataset, group, |mesh| {
        let labels = mesh.list("axisLabels")?.iter().enumerate();
        let mut axes = Vec::from_iter(
            labels.map(|(axis, name)| axis_of(dataset, mesh, axis, name.to_string())),
        );
        if mesh.text("dataOrder").as_deref() == Some("F") {
            axes.reverse();
        }
        if axes.len() + 1 == shape.len() && mesh.text("geometry").as_deref() == Some("thetaMode") {
            axes.insert(0, Axis { name: "mode".into(), ..Axis::default() });
        }
        (axes.len() == shape.len()).then_some(axes)
    })
}

fn axis_of(dataset: &Attributes, mesh: &Attributes, axis: usize, name: String) -> Axis {
    let along = |attributes: &Attributes, key| attributes.numbers(key)?.get(axis).copied();
    // Before version 2 one factor serves all axes, and all are lengths.
    let factor = along(mesh, "gridUnitSI").or(mesh.number("gridUnitSI"));
    let powers = mesh.numbers("gridUnitDimension");
    let unit = match powers.as_ref().and_then(|powers| powers.chunks(7).nth(axis)) {
        _ if factor.is_none() => String::new(),
        Some(powers) => units::dimension(powers),
        None if ["x", "y", "z", "r"].contains(&&*name) => "m".into(),
        None => String::new(),
    };
    let factor = factor.unwrap_or(1.0);
    let even = |(offset, spacing): (f64, f64)| {
        let within = along(dataset, "position").unwrap_or(0.0);
        Coordinates::Even { first: (offset + within * spacing) * factor, step: spacing * factor }
    };
    let coordinates = along(mesh, "gridGlobalOffset").zip(along(mesh, "gridSpacing")).map(even);
    Axis { name, unit, coordinates }
}

impl Series {
    /// The constant components of the species that an array belongs to.
    pub(crate) fn constants_beside(&self, array: ArrayId) -> Vec<Constant> {
        let mut constants = Vec::new();
        for record in self.species_of(array).iter().flat_map(|species| &species.records) {
            for component in &record.components {
                if let Data::Constant(value) = &component.data {
                    constants.push(Constant {
                        name: format!("{}/{}", record.name, component.name)
                            .trim_end_matches('/')
                            .into(),
                        value: value.clone(),
                        unit: text::scaled_unit(component.unit_si, &record.unit),
                    });
                }
            }
        }
        constants
    }
}
