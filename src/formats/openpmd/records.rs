//! Reading and checking meshes, species and their records.

use itertools::Itertools;

use super::checklist::{self, Type};
use super::reading::{NamedObject, Reading};
use super::{Component, Data, Record, Species, units};
use crate::{Dims, Value};

const GEOMETRIES: [&str; 5] = ["cartesian", "thetaMode", "cylindrical", "spherical", "other"];
const PATCHES: &str = "particlePatches";

impl Reading<'_> {
    pub fn meshes(&mut self, group: &NamedObject) -> Vec<Record> {
        let members = self.members(group);
        if self.dialect.has("ED-PIC") && !members.is_empty() {
            self.complaints.apply_ed_pic(checklist::ED_PIC_MESHES, group);
        }
        members.iter().map(|member| self.mesh(member)).collect()
    }

    fn mesh(&mut self, member: &NamedObject) -> Record {
        let attributes = &member.attributes;
        self.complaints.apply(checklist::MESH, member);
        if self.complaints.is_version1 {
            self.complaints.apply(checklist::MESH_1, member);
        }
        if self.dialect.has("ED-PIC") {
            self.complaints.apply_ed_pic(checklist::ED_PIC_MESH, member);
        }
        let geometry = attributes.text("geometry");
        let modes = usize::from(geometry.as_deref() == Some("thetaMode"));
        let mut record = self.record(member, &mut |reading, part, component| {
            reading.complaints.apply(checklist::MESH_COMPONENT, part);
            let position = part.attributes.numbers("position").unwrap_or_default();
            let is_in_cell = position.iter().all(|at| (0.0..1.0).contains(at));
            reading.complaints.unless(is_in_cell, part, "`position` lies outside [0, 1)");
            let rank = component.shape.as_ref().map_or(position.len(), |shape| shape.len());
            let fits = part.attributes.entries("position").is_none()
                || (rank.saturating_sub(modes)..=rank).contains(&position.len());
            reading.complaints.unless(fits, part, "`position` does not have one entry per axis");
        });
        if let Some(shape) = record.components.iter().find_map(|component| component.shape.clone())
        {
            self.check_axes(member, shape.len().saturating_sub(modes));
            self.check_geometry(member, geometry.as_deref(), &shape);
        }
        self.check_mesh_components(member, &record);
        let axes = attributes
            .list("axisLabels")
            .map(|labels| format!(" ({})", labels.iter().format(", ")));
        record.grid = geometry.map(|geometry| geometry + &axes.unwrap_or_default());
        record
    }

    fn check_axes(&mut self, mesh: &NamedObject, axes: usize) {
        for name in ["axisLabels", "gridSpacing", "gridGlobalOffset"] {
            if let Some(count) = mesh.attributes.entries(name).filter(|&count| count != axes as u64)
            {
                self.complaints.add(
                    mesh,
                    format!(
                        "`{name}` has {} for {axes} axes",
                        crate::text::counted(count, "entry")
                    ),
                );
            }
        }
        match mesh.attributes.text("dataOrder").as_deref() {
            Some("C" | "F") => {}
            Some(other) => {
                self.complaints.add(mesh, format!("`dataOrder` is \"{other}\" instead of C or F"))
            }
            None => self.complaints.unless(
                axes < 2 || !self.complaints.is_version1,
                mesh,
                "`dataOrder` is missing",
            ),
        }
    }

    fn check_geometry(&mut self, mesh: &NamedObject, geometry: Option<&str>, shape: &[u64]) {
        let Some(geometry) = geometry else { return };
        if !GEOMETRIES.contains(&geometry) && !geometry.starts_with("other:") {
            self.complaints.add(
                mesh,
                format!("`geometry` is \"{geometry}\", which the standard does not know"),
            );
        }
        if geometry != "thetaMode" {
            return;
        }
        let Some(parameters) = mesh.attributes.text("geometryParameters") else {
            return self
                .complaints
                .add(mesh, "`geometryParameters` is missing, which thetaMode needs");
        };
        let modes = parameters
            .split(';')
            .find_map(|part| part.trim().strip_prefix("m=")?.parse::<u32>().ok());
        // Writers count the modes with or without mode 0, and editions of the standard differ too.
        let fits = |modes: u32| {
            shape.first().is_some_and(|stored| stored.abs_diff(2 * u64::from(modes)) == 1)
        };
        self.complaints.unless(
            modes.is_none_or(fits),
            mesh,
            "`geometryParameters` gives another number of modes than is stored",
        );
    }

    pub fn all_species(&mut self, group: NamedObject) -> Vec<Species> {
        let members = self.members(&group);
        if self.dialect.is_beam_physics() && members.iter().any(|member| member.name == "position")
        {
            // Such a file may have one species and no group for it.
            let name = group.attributes.text("speciesType").unwrap_or_else(|| "particles".into());
            return vec![self.species(&NamedObject { name, ..group })];
        }
        let groups =
            members.iter().filter(|member| self.tree.array_of(member.id).is_none()).collect_vec();
        groups.into_iter().map(|member| self.species(member)).collect()
    }

    fn species(&mut self, group: &NamedObject) -> Species {
        let (patches, members): (Vec<_>, Vec<_>) =
            self.members(group).into_iter().partition(|m| m.name == PATCHES);
        let records = members.iter().map(|member| self.particle_record(member)).collect();
        let (name, path) = (group.name.clone(), self.tree.path(group.id));
        let mut species = Species { name, path, particles: 0, records, patches: None };
        let mut needed = vec!["position", "positionOffset"];
        if self.dialect.has("ED-PIC") {
            self.complaints.apply_ed_pic(checklist::ED_PIC_SPECIES, group);
            needed.extend(["momentum", "charge", "mass", "weighting"]);
        }
        for name in needed.into_iter().filter(|name| species.record(name).is_none()) {
            self.complaints.add(group, format!("the record {name} is missing"));
        }
        let are_lengths_equal = self.settle_length(group, &mut species);
        self.check_species_components(group, &species);
        match patches.first() {
            Some(patches) => species.patches = self.patches(patches, &species, are_lengths_equal),
            None => self.complaints.omit(group, PATCHES),
        }
        species
    }

    fn particle_record(&mut self, member: &NamedObject) -> Record {
        self.complaints.apply(checklist::PARTICLE_RECORD, member);
        let record = self.record(member, &mut |_, _, _| ());
        if member.name == "id" && self.complaints.is_version1 {
            self.demand_u64(member);
        }
        if self.dialect.has("ED-PIC") {
            self.complaints.apply(checklist::ED_PIC_RECORD, member);
            for name in ["macroWeighted", "weightingPower", "unitSI"] {
                let is_one = member.name != "weighting"
                    || member.attributes.number(name).is_none_or(|n| n == 1.0);
                self.complaints.unless(
                    is_one,
                    member,
                    &format!("`{name}` of a weighting should be 1"),
                );
            }
            let is_pure = member.name != "weighting" || record.unit.is_empty();
            self.complaints.unless(
                is_pure,
                member,
                "`unitDimension` of a weighting should be all 0",
            );
        }
        record
    }

    pub fn demand_u64(&mut self, member: &NamedObject) {
        let element = self.tree.array_of(member.id).map(|id| &self.arrays[id].element);
        if let Some(element) =
            element.filter(|element| !element.number().is_some_and(|n| Type::U64.admits(n)))
        {
            self.complaints
                .add(member, format!("the values are {} instead of u64", element.name()));
        }
    }

    /// Reads a record, and lets `check` see each of its components.
    pub fn record(
        &mut self,
        member: &NamedObject,
        check: &mut dyn FnMut(&mut Self, &NamedObject, &Component),
    ) -> Record {
        let powers = member.attributes.numbers("unitDimension");
        self.complaints.unless(
            powers.as_ref().is_none_or(|powers| powers.len() == 7),
            member,
            "`unitDimension` does not have 7 entries",
        );
        self.check_name(member);
        let parts =
            if self.component(member).is_some() { Vec::new() } else { self.members(member) };
        let mut components = Vec::new();
        for part in std::iter::once(member).chain(&parts) {
            let Some(mut component) = self.component(part) else { continue };
            self.complaints.apply(checklist::COMPONENT, part);
            if component.array().is_none() {
                self.complaints.apply(checklist::CONSTANT, part);
            }
            if !parts.is_empty() {
                self.check_name(part);
                component.name = part.name.clone();
            }
            check(self, part, &component);
            components.push(component);
        }
        self.complaints.unless(!components.is_empty(), member, "the record has no components");
        Record {
            name: member.name.clone(),
            unit: units::dimension(&powers.unwrap_or_default()),
            grid: None,
            components,
        }
    }

    fn check_name(&mut self, member: &NamedObject) {
        let is_plain = member.name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        self.complaints.unless(
            is_plain,
            member,
            "the name has other characters than letters, digits and _",
        );
    }

    /// The object as a nameless component, if it is a dataset or a group with a value.
    pub fn component(&self, member: &NamedObject) -> Option<Component> {
        let attributes = &member.attributes;
        let (data, shape, shape_at) = match self.tree.array_of(member.id) {
            Some(id) => (Data::Array(id), Some(self.arrays[id].shape.clone()), None),
            None => {
                let shape = attributes
                    .list("shape")
                    .and_then(|all| all.iter().map(Value::as_u64).collect::<Option<Dims>>());
                (
                    Data::Constant(attributes.scalar("value")?),
                    shape,
                    attributes.get("shape").map(|shape| shape.range),
                )
            }
        };
        let (unit_si, shape_at) =
            (attributes.number("unitSI").unwrap_or(1.0), shape_at.unwrap_or(member.range));
        Some(Component { name: String::new(), data, shape, unit_si, object: member.id, shape_at })
    }
}
