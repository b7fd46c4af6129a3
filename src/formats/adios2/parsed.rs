//! What an output answers on demand.

use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use itertools::Itertools;

use super::check::{self, ValueRules, extremes::Extremes};
use super::names::View;
use super::output::Output;
use super::tree::Tree;
use super::{datatype, iterations, rescue};
use crate::attributes::Attributes;
use crate::openpmd::{self, Hierarchy, ObjectId, ParticleRule, ROOT, Series};
use crate::rescue::{Evidence, Refusal, Rescue};
use crate::values::{AnyRules, Reader};
use crate::{
    Arrangement, ArrayId, Axis, ByteRange, Constant, Findings, FormatFile, Iterations, Kind,
    Layout, Node, Space, Value,
};

pub struct Parsed {
    pub output: Arc<Output>,
    series: Option<Arc<Series>>,
    tree: Tree,
    groups: OnceLock<Vec<(usize, ObjectId)>>,
}

impl Parsed {
    pub fn new(output: Arc<Output>, series: Option<Arc<Series>>) -> Self {
        Parsed { tree: Tree::new(&output), output, series, groups: OnceLock::new() }
    }

    /// The attributes of an array, and a way to those of its group.
    fn labels(&self, id: ArrayId) -> (Attributes, impl FnOnce() -> Option<Attributes>) {
        let (view, object) = (self.view_of(id), self.output.names.of_arrays[id]);
        let parent = self.output.names.object(object).parent;
        (view.attributes(object), move || Some(view.attributes(parent)))
    }

    fn view_of(&self, id: ArrayId) -> View<'_> {
        self.output.view(self.output.origins[id].step)
    }

    /// Each owner of attributes that is no array, in each step that sets any of them.
    fn changed_groups(&self) -> &[(usize, ObjectId)] {
        self.groups.get_or_init(|| {
            let names = &self.output.names;
            let shown =
                names.object(ROOT).members.iter().filter(|(name, _)| !names.is_hidden(name));
            let objects = [ROOT].into_iter().chain(shown.flat_map(|(_, &id)| names.below(id)));
            let changes = objects.flat_map(|id| {
                names.object(id).attributes.values().flatten().map(move |&(step, _)| (step, id))
            });
            let is_group = |&(step, id): &(usize, _)| self.output.view(step).array_of(id).is_none();
            changes.sorted().dedup().filter(is_group).collect()
        })
    }

    /// The paths that HDF5 would give the arrays. Steps have no place there, but iterations do.
    fn portable_paths(&self) -> HashMap<ArrayId, String> {
        let (output, mut paths) = (&*self.output, HashMap::default());
        let views = iterations::openpmd_views(output);
        let only_step = (views.is_empty() && output.steps.len() == 1).then(|| output.view(0));
        for view in views.into_iter().chain(only_step) {
            let ids = if view.is_cumulative {
                0..output.arrays.len()
            } else {
                output.arrays_of(view.step)
            };
            // Of arrays with the same path, the last has it.
            paths.extend(ids.map(|id| (view.path(output.names.of_arrays[id]), id)));
        }
        paths.into_iter().map(|(path, id)| (id, path)).collect()
    }
}

fn pairs(attributes: Attributes) -> Vec<(String, Value)> {
    attributes.0.into_iter().map(|attribute| (attribute.name, attribute.value)).collect()
}

/// Reports an object and all below it as HDF5 would.
fn visit_below(view: &View, id: ObjectId, visit: &mut dyn FnMut(&str, Value)) {
    let path = view.path(id);
    if view.output.names.object(id).arrays.is_empty() {
        visit(&path, "group".into());
    }
    // In HDF5 the name of the group tells the iteration.
    let has_number = |name: &str| view.output.names.is_openpmd() && name == "snapshot";
    for (name, value) in pairs(view.attributes(id)).into_iter().filter(|it| !has_number(&it.0)) {
        let truth = || if value.as_u64() == Some(0) { "FALSE" } else { "TRUE" }.into();
        let is_boolean = view.output.names.is_boolean(id, &name);
        visit(&format!("{path}@{name}"), if is_boolean { truth() } else { value });
    }
    for (_, member) in view.members(id, &mut |_| true) {
        if view.iteration.is_none_or(|(group, _)| group != member) {
            visit_below(view, member, visit);
        }
    }
}

impl FormatFile for Parsed {
    fn root(&self) -> Node {
        let Output { source, arrays, .. } = &*self.output;
        self.tree.root(self.series.as_ref().map(|series| series.branch(source, arrays)))
    }

    fn path_towards(&self, offset: u64) -> Vec<usize> {
        self.tree.path_towards(offset)
    }

    fn visit_structures(&self, visit: &mut dyn FnMut(ByteRange, Kind)) {
        self.tree.visit_structures(visit);
    }

    fn visit_metadata(&self, visit: &mut dyn FnMut(&str, Value)) {
        let output = &*self.output;
        let views = iterations::openpmd_views(output);
        let Some(last) = output.steps.len().checked_sub(1) else { return };
        let whole = View { is_cumulative: true, ..output.view(last) };
        visit_below(views.last().unwrap_or(&whole), ROOT, visit);
        let numbered = views.iter().filter_map(|view| Some((view, view.iteration?)));
        for (view, (group, _)) in numbered.rev().unique_by(|(_, iteration)| *iteration) {
            visit_below(view, group, visit);
        }
        if let Some((group, _)) = views.last().and_then(|view| view.iteration) {
            visit(&output.names.path(group), "group".into());
        }
        if views.is_empty() {
            for (id, object) in (0..).zip(&output.names.objects) {
                for (name, values) in &object.attributes {
                    let value =
                        |&(step, at): &(usize, usize)| &output.steps[step].attributes[at].value;
                    let earlier = values.iter().map(value).dedup().cloned().collect_vec();
                    if let [earlier @ .., _] = &earlier[..]
                        && !earlier.is_empty()
                    {
                        visit(
                            &format!("{}@{name}[earlier]", whole.path(id)),
                            Value::List(earlier.into()),
                        );
                    }
                }
            }
        }
    }

    fn attributes(&self, array: ArrayId) -> Vec<(String, Value)> {
        pairs(self.labels(array).0)
    }

    fn unit(&self, array: ArrayId) -> Option<String> {
        let (own, group) = self.labels(array);
        openpmd::unit(&own, group).or_else(|| own.unit())
    }

    fn axes(&self, _: &Reader, array: ArrayId) -> Vec<Axis> {
        let (own, group) = self.labels(array);
        openpmd::axes(&own, group, &self.output.arrays[array].shape).unwrap_or_default()
    }

    fn constants(&self, array: ArrayId) -> Vec<Constant> {
        self.series.as_ref().map(|series| series.constants_beside(array)).unwrap_or_default()
    }

    fn groups(&self) -> Vec<(usize, String)> {
        let Output { steps, names, .. } = &*self.output;
        let path =
            |&(step, id): &(usize, ObjectId)| format!("/{}{}", steps[step].number, names.path(id));
        self.changed_groups().iter().map(path).enumerate().collect()
    }

    fn group_attributes(&self, group: usize) -> Vec<(String, Value)> {
        let (step, id) = self.changed_groups()[group];
        pairs(self.output.view(step).attributes(id))
    }

    fn decode(&self, array: ArrayId, bytes: &[u8]) -> Value {
        datatype::decode(&self.output.arrays[array].element, bytes)
    }

    fn arrangement(&self) -> Arrangement {
        let (arrays, paths) = (&self.output.arrays, self.portable_paths());
        let path_of = |id| paths.get(&id).unwrap_or(&arrays[id].path).clone();
        let of_series = self.series.as_ref().map(|series| series.arrangement_of(arrays, path_of));
        let bookkeeping = self.output.rank_tables().collect();
        let portable_paths = paths.into_iter().collect();
        Arrangement { bookkeeping, portable_paths, ..of_series.unwrap_or_default() }
    }

    fn writer_hosts(&self) -> Option<Vec<String>> {
        self.output.hosts()
    }

    fn iterations(&self) -> Iterations {
        iterations::of(&self.output)
    }

    fn space(&self, reader: &Reader, array: ArrayId) -> Option<Space> {
        self.series.as_ref()?.space_of(reader, array)
    }

    fn prepare_rules(&self, layout: &Layout, findings: &mut Findings) -> Box<dyn AnyRules> {
        check::groups::check(&self.output, findings);
        let particles = self.series.as_ref().map(|it| ParticleRule::new(it, &layout.reader()));
        let extremes = Extremes::of(&self.output);
        Box::new(ValueRules { extremes, openpmd: particles.unwrap_or_default() })
    }

    fn rescue<'a>(&'a self, _: &Layout, evidence: Evidence<'a>) -> Result<Rescue<'a>, Refusal> {
        rescue::plan(&self.output, evidence)
    }
}
