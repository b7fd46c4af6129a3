//! The hierarchy that the `/` in the names of variables and attributes stands for.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::datatype::Datatype;
use super::header::Engine;
use super::output::{Origin, Output};
use super::step::{self, Step};
use crate::attributes::{Attribute, Attributes, Class};
use crate::openpmd::{Hierarchy, Iterations, ObjectId, ROOT};
use crate::values::Reader;
use crate::{ArrayId, ByteRange, Dims, Value};

/// Any further components of a name are taken for one.
const DEEPEST: usize = 32;
/// Below this name openPMD-api notes the last step in which each group existed.
const GROUP_TABLE: &str = "__openPMD_groups";
/// Below this one it repeats the name of each attribute that stands for true or false.
const BOOLEANS: &str = "__is_boolean__";
/// BP4 cannot tell an array of one from a single value. These are arrays by the openPMD standard.
const OPENPMD_ARRAYS: [&str; 6] =
    ["shape", "axisLabels", "gridSpacing", "gridGlobalOffset", "position", "snapshot"];

/// Every name of any step.
pub struct Names {
    pub objects: Vec<Object>,
    /// The object of each array.
    pub of_arrays: Vec<ObjectId>,
}

#[derive(Default)]
pub struct Object {
    pub parent: ObjectId,
    name: String,
    pub members: BTreeMap<String, ObjectId>,
    /// Each value that an attribute has had: the position of its step, and its own there.
    pub attributes: BTreeMap<String, Vec<(usize, usize)>>,
    /// The variable of this name, step by step.
    pub arrays: Vec<ArrayId>,
    /// The position of the first step that has it.
    pub first_step: usize,
}

impl Names {
    pub fn of(steps: &[Step], origins: &[Origin]) -> Self {
        let mut names = Names { objects: vec![Object::default()], of_arrays: Vec::new() };
        let mut origins = origins.iter().enumerate().peekable();
        for (step, Step { attributes, .. }) in steps.iter().enumerate() {
            while let Some((id, origin)) = origins.next_if(|(_, origin)| origin.step == step) {
                let object = names.add(&origin.declared.name, step);
                names.objects[object as usize].arrays.push(id);
                names.of_arrays.push(object);
            }
            for (position, attribute) in attributes.iter().enumerate() {
                let (owner, name) =
                    attribute.name.rsplit_once('/').unwrap_or(("", &attribute.name));
                let object = names.add(owner, step);
                let all = &mut names.objects[object as usize].attributes;
                all.entry(name.into()).or_default().push((step, position));
            }
        }
        names
    }

    fn add(&mut self, path: &str, first_step: usize) -> ObjectId {
        components(path).fold(ROOT, |parent, name| {
            self.object(parent).members.get(name).copied().unwrap_or_else(|| {
                let id = self.objects.len() as ObjectId;
                self.objects[parent as usize].members.insert(name.into(), id);
                self.objects.push(Object {
                    parent,
                    name: name.into(),
                    first_step,
                    ..Object::default()
                });
                id
            })
        })
    }

    pub fn object(&self, id: ObjectId) -> &Object {
        &self.objects[id as usize]
    }

    pub fn find(&self, group: ObjectId, path: &str) -> Option<ObjectId> {
        components(path).try_fold(group, |id, name| self.object(id).members.get(name).copied())
    }

    /// That of the root is empty.
    pub fn path(&self, id: ObjectId) -> String {
        let upwards = std::iter::successors(Some(id), |&id| Some(self.object(id).parent));
        let names =
            upwards.take_while(|&id| id != ROOT).map(|id| &self.object(id).name).collect_vec();
        names.into_iter().rev().flat_map(|name| ["/", name]).collect()
    }

    /// An object and all below it.
    pub fn below(&self, top: ObjectId) -> Vec<ObjectId> {
        let (mut all, mut next) = (vec![top], 0);
        while let Some(&id) = all.get(next) {
            all.extend(self.object(id).members.values());
            next += 1;
        }
        all
    }

    pub fn is_openpmd(&self) -> bool {
        self.object(ROOT).attributes.contains_key("openPMD")
    }

    pub fn is_boolean(&self, owner: ObjectId, attribute: &str) -> bool {
        let noted = self.find(ROOT, BOOLEANS).and_then(|all| self.find(all, &self.path(owner)));
        noted.is_some_and(|noted| self.object(noted).attributes.contains_key(attribute))
    }

    /// Whether it is only a note that openPMD-api keeps for itself.
    pub fn is_hidden(&self, name: &str) -> bool {
        name.starts_with("__") && self.is_openpmd()
    }
}

fn components(path: &str) -> impl Iterator<Item = &str> {
    path.splitn(DEEPEST, '/').filter(|name| !name.is_empty())
}

/// The hierarchy as it is in one step.
#[derive(Clone)]
pub struct View<'a> {
    pub output: &'a Output,
    /// The position of the step.
    pub step: usize,
    /// Whether it still has the variables of earlier steps.
    pub is_cumulative: bool,
    /// The group that all iterations share, and the number of the one that it now stands for.
    pub iteration: Option<(ObjectId, u64)>,
}

impl Output {
    pub fn view(&self, step: usize) -> View<'_> {
        View { output: self, step, is_cumulative: false, iteration: None }
    }
}

impl View<'_> {
    fn object(&self, id: ObjectId) -> &Object {
        self.output.names.object(id)
    }

    /// The last value of an attribute up to this step.
    fn latest(&self, values: &[(usize, usize)]) -> Option<(usize, &step::Attribute)> {
        let &(step, at) = values[..values.partition_point(|it| it.0 <= self.step)].last()?;
        Some((step, &self.output.steps[step].attributes[at]))
    }

    /// Attributes are never removed, so they do not show that their owner is still there.
    pub fn has(&self, id: ObjectId) -> bool {
        let object = self.object(id);
        let has_members = || object.members.values().any(|&member| self.has(member));
        let is_in_table = || {
            let table = self.output.names.find(ROOT, GROUP_TABLE)?;
            let owner = self.output.names.find(table, &self.output.names.path(object.parent))?;
            Some(self.latest(self.object(owner).attributes.get(&object.name)?)?.0 == self.step)
        };
        object.first_step <= self.step
            && (self.is_cumulative
                || self.array_of(id).is_some()
                || has_members()
                || is_in_table().unwrap_or(object.arrays.is_empty() && object.members.is_empty()))
    }

    fn attribute(&self, name: &str, stored: &step::Attribute) -> Attribute {
        let Output { header, names, .. } = self.output;
        let is_bp4 = header.is_some_and(|header| header.engine == Engine::Bp4);
        let value = match stored.value.clone() {
            list @ Value::List(_) => list,
            one if is_bp4 && OPENPMD_ARRAYS.contains(&name) && names.is_openpmd() => {
                Value::list([one])
            }
            one => one,
        };
        let class = match stored.datatype {
            Datatype::Number(number) => Class::Number(number),
            Datatype::Text => Class::Text,
            _ => Class::Other,
        };
        let shape = match &value {
            Value::List(items) => Dims::from_slice(&[items.len() as u64]),
            _ => Dims::new(),
        };
        let (name, type_name) = (name.into(), stored.datatype.name());
        Attribute { name, class, type_name, shape, value, range: stored.range }
    }

    pub fn find_iterations(&self, root: &Attributes) -> Iterations<ObjectId> {
        let members = |group| self.members(group, &mut |_| true).into_iter();
        Iterations::find(
            root,
            |base| self.output.names.find(ROOT, base),
            |group| self.attributes(group),
            |group| members(group).map(|(name, id)| (name, Some(id))).collect(),
        )
    }
}

impl Hierarchy for View<'_> {
    fn reader(&self) -> Reader<'_> {
        self.output.reader()
    }

    fn iterations(&self, root: &Attributes) -> Iterations<Option<ObjectId>> {
        self.find_iterations(root).map(Some)
    }

    fn members(
        &self,
        group: ObjectId,
        afford: &mut dyn FnMut(u64) -> bool,
    ) -> Vec<(String, ObjectId)> {
        let all = self.object(group).members.iter().take_while(|_| afford(1));
        let shown = all.filter(|&(name, &id)| !self.output.names.is_hidden(name) && self.has(id));
        shown.map(|(name, &id)| (name.clone(), id)).collect()
    }

    fn resolve(&self, group: ObjectId, path: &str) -> Option<Option<ObjectId>> {
        self.output.names.find(group, path).filter(|&id| self.has(id)).map(Some)
    }

    fn attributes(&self, id: ObjectId) -> Attributes {
        let all = self.object(id).attributes.iter();
        let shown = all.filter(|(name, _)| !self.output.names.is_hidden(name));
        let current =
            shown.filter_map(|(name, values)| Some(self.attribute(name, self.latest(values)?.1)));
        Attributes(current.collect())
    }

    fn array_of(&self, id: ObjectId) -> Option<ArrayId> {
        let (all, step_of) = (&self.object(id).arrays, |id: ArrayId| self.output.origins[id].step);
        let last = all[..all.partition_point(|&id| step_of(id) <= self.step)].last().copied();
        last.filter(|&id| self.is_cumulative || step_of(id) == self.step)
    }

    /// The path that the object has where each iteration has a group of its own.
    fn path(&self, id: ObjectId) -> String {
        let path = self.output.names.path(id);
        let numbered = self.iteration.and_then(|(group, number)| {
            let base = self.output.names.path(group);
            let rest =
                path.strip_prefix(&base).filter(|it| it.is_empty() || it.starts_with('/'))?;
            Some(format!("{base}/{number}{rest}"))
        });
        numbered.unwrap_or(if id == ROOT { "/".into() } else { path })
    }

    fn header(&self, id: ObjectId) -> ByteRange {
        let declared = self.array_of(id).map(|array| self.output.origins[array].declared.range);
        let step = || self.output.steps.get(self.step)?.index.first().copied();
        declared.or_else(step).unwrap_or_default()
    }

    fn weight(&self, id: ObjectId) -> u64 {
        1 + self.object(id).attributes.len() as u64
    }

    fn has_steps(&self) -> bool {
        true
    }
}
