//! Whether the components of a species, or of a mesh, fit together.

use itertools::Itertools;

use super::codes;
use super::reading::{NamedObject, Reading};
use super::{Component, Data, Record, Species};
use crate::{Code, Finding, Severity, text};

fn component_names(record: &Record) -> Vec<&str> {
    record.components.iter().map(|component| component.name.as_str()).collect()
}

impl Reading<'_> {
    /// Reports a finding about some components.
    pub fn blame<'c>(
        &mut self,
        code: &'static Code,
        components: impl IntoIterator<Item = &'c Component>,
        message: String,
    ) {
        let components = components.into_iter().collect_vec();
        let spots = components.iter().map(|component| component.shape_at).sorted().collect_vec();
        let arrays = components.iter().filter_map(|component| component.array());
        let finding = Finding::new(code, spots.first().copied().unwrap_or_default(), message)
            .at_spots(spots)
            .hitting(arrays.map(|id| &self.arrays[id].path));
        // Their groups may hold more than records, so a misfit proves less.
        let ceiling =
            if self.dialect.is_beam_physics() { Severity::Warning } else { Severity::Error };
        self.findings.push(finding.severity(code.severity.min(ceiling)));
    }

    /// Sets the number of particles to what most components say, and tells whether all agree.
    pub fn settle_length(&mut self, group: &NamedObject, species: &mut Species) -> bool {
        let all = species.records.iter().flat_map(|record| &record.components);
        // FBPIC and Warp give every constant the shape [1], and PIConGPU its mass and charge [0].
        // A dataset without elements is such a constant too, but its value is 0.
        let is_token = |component: &&Component| match &component.data {
            Data::Constant(value) if component.rows() == Some(0) => value.as_f64() != Some(0.0),
            Data::Constant(_) => component.rows() == Some(1),
            Data::Array(_) => false,
        };
        let (tokens, sized): (Vec<_>, Vec<_>) =
            all.filter(|component| component.rows().is_some()).partition(is_token);
        let votes = sized.iter().filter_map(|component| component.rows()).counts();
        let winner = votes.into_iter().max_by_key(|&(rows, votes)| (votes, rows));
        let stated = tokens.iter().filter_map(|component| component.rows());
        let particles = winner.map(|(rows, _)| rows).or(stated.clone().max()).unwrap_or(0);
        if let Some(rows) = stated.filter(|&rows| rows != particles).max() {
            let words = format!(
                "constant components have the shape [{rows}] instead of the number of particles"
            );
            self.complaints.add(group, words);
        }

        let odd =
            sized.into_iter().filter(|component| component.rows() != Some(particles)).collect_vec();
        let are_equal = odd.is_empty();
        if !are_equal {
            let lengths = odd.iter().map(|component| {
                format!(
                    "{} has {}",
                    self.tree.path(component.object),
                    text::count(component.rows().unwrap_or(0))
                )
            });
            let (usual, lengths) =
                (text::counted(particles, "particle"), text::some_of(lengths, 4));
            self.blame(
                &codes::UNEQUAL_LENGTH,
                odd,
                format!("the other components of {} have {usual}, but {lengths}", species.path),
            );
        }
        species.particles = particles;
        are_equal
    }

    pub fn check_species_components(&mut self, group: &NamedObject, species: &Species) {
        let arrays = self.arrays;
        let all = species.records.iter().flat_map(|record| &record.components);
        let gaps = all
            .filter_map(|c| Some((c, &arrays[c.array()?])))
            .filter(|(_, array)| array.unwritten_elements() > 0)
            .collect_vec();
        if !gaps.is_empty() {
            let parts = gaps.iter().map(|(_, array)| {
                format!(
                    "{} of {} of {}",
                    text::count(array.unwritten_elements()),
                    text::counted(array.elements(), "value"),
                    array.path
                )
            });
            let message =
                format!("particles are declared but not stored: {}", text::some_of(parts, 3));
            self.blame(
                &codes::UNSTORED_PARTICLES,
                gaps.into_iter().map(|(component, _)| component),
                message,
            );
        }

        let Some(position) =
            species.record("position").filter(|_| self.is_whole && !self.dialect.is_beam_physics())
        else {
            return;
        };
        let axes = component_names(position);
        if let Some(offset) =
            species.record("positionOffset").filter(|offset| component_names(offset) != axes)
        {
            let (axes, others) = (axes.join(", "), component_names(offset).join(", "));
            let message = format!(
                "{} has the components ({axes}) in position, but ({others}) in positionOffset",
                species.path
            );
            self.blame(
                &codes::MISSING_COMPONENT,
                position.components.iter().chain(&offset.components),
                message,
            );
        }
        for record in species.records.iter().filter(|record| !record.name.starts_with("position")) {
            let names = component_names(record);
            if names.len() < axes.len()
                && !names.is_empty()
                && names.iter().all(|name| axes.contains(name))
            {
                self.complaints.add(
                    group,
                    format!(
                        "the record {} has only the components ({})",
                        record.name,
                        names.join(", ")
                    ),
                );
            }
        }
    }

    pub fn check_mesh_components(&mut self, mesh: &NamedObject, record: &Record) {
        let labels = mesh
            .attributes
            .list("axisLabels")
            .unwrap_or_default()
            .iter()
            .filter_map(|label| label.as_text());
        let names = component_names(record);
        let (present, absent): (Vec<_>, Vec<_>) = labels.partition(|label| names.contains(label));
        if !present.is_empty() && !absent.is_empty() {
            self.complaints
                .add(mesh, format!("the record has no component {}", absent.join(" or ")));
        }

        // On a staggered grid, components differ by one point along an axis.
        let is_near = |a: &[u64], b: &[u64]| {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.abs_diff(*b) <= 1)
        };
        let stored = || {
            record.components.iter().filter_map(|c| {
                Some((c, c.shape.as_ref().filter(|shape| c.array().is_some() || shape[..] != [1])?))
            })
        };
        let Some((_, first)) = stored().next() else { return };
        if !stored().all(|(_, shape)| is_near(first, shape)) {
            let shapes = stored()
                .map(|(component, shape)| format!("{} is {}", component.name, text::shape(shape)));
            let message = format!(
                "the components of {} differ in shape: {}",
                self.tree.path(mesh.id),
                text::some_of(shapes, 6)
            );
            self.blame(&codes::UNEQUAL_LENGTH, stored().map(|(component, _)| component), message);
        }
    }
}
