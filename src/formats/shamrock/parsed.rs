//! What the rest of dumpview may ask of a dump.

use std::sync::Arc;

use super::dump::Dump;
use super::json::Json;
use super::nodes;
use super::rules::ValueRules;
use crate::rescue::{Evidence, Refusal, Rescue};
use crate::values::{AnyRules, Reader};
use crate::{ArrayId, ByteRange, Findings, FormatFile, Kind, Layout, Node, Value};

impl FormatFile for Arc<Dump> {
    fn root(&self) -> Node {
        nodes::root(self)
    }

    fn visit_structures(&self, visit: &mut dyn FnMut(ByteRange, Kind)) {
        self.headers
            .iter()
            .zip(nodes::HEADER_KINDS)
            .for_each(|(header, kind)| visit(header.whole(), kind));
        self.table.legacy_gap.into_iter().for_each(|gap| visit(gap, Kind::Padding));
        for (position, payload) in self.payloads.iter().enumerate() {
            visit(ByteRange::at(payload.bytes.start, self.fields.prefix_size()), Kind::Index);
            let padding = (0..self.arrays.len())
                .filter_map(|field| nodes::padding_after(self, field, position));
            padding.for_each(|range| visit(range, Kind::Padding));
        }
    }

    fn visit_metadata(&self, visit: &mut dyn FnMut(&str, Value)) {
        let clock = [
            ("time", self.clock.time),
            ("dt", self.clock.dt),
            ("cfl_multiplier", self.clock.cfl_multiplier),
        ];
        clock.into_iter().for_each(|(key, number)| visit(key, number.into()));
        if let Some(sim_box) = &self.sim_box {
            visit("box", Value::list(sim_box.bounds.map(Value::list)));
        }
        for (number, sink) in self.sinks.iter().enumerate() {
            flatten(&format!("sinks[{number}]"), sink.value(), visit);
        }
        match self
            .headers
            .first()
            .and_then(|header| Json::read(&self.source, header.text))
            .map(|json| json.value())
        {
            Some(Value::Record(members)) => {
                for (key, value) in members.into_iter().filter(|(key, _)| key != "sinks") {
                    flatten(&key, value, visit);
                }
            }
            other => visit("user metadata", other.into()),
        }
    }

    fn attributes(&self, array: ArrayId) -> Vec<(String, Value)> {
        let field = &self.fields.0[array];
        vec![("type".into(), field.type_name.as_str().into()), ("nvar".into(), field.nvar.into())]
    }

    fn unit(&self, array: ArrayId) -> Option<String> {
        super::units::of(self, &self.fields.0[array].name)
    }

    fn row_identity(&self, reader: &Reader, array: ArrayId, row: u64) -> Vec<(String, Value)> {
        let ids = self.id_field().filter(|&ids| ids != array);
        let id = ids
            .and_then(|ids| reader.rows(ids, row..row + 1).complete()?.integers().first().copied());
        id.map(|id| ("part_id".into(), id.into())).into_iter().collect()
    }

    fn arrangement(&self) -> crate::Arrangement {
        super::arrangement::of(self)
    }

    fn space(&self, _: &Reader, array: ArrayId) -> Option<crate::Space> {
        super::space::of(self, array)
    }

    fn prepare_rules(&self, _: &Layout, _: &mut Findings) -> Box<dyn AnyRules> {
        Box::new(ValueRules::of(self))
    }

    fn prepare_rules_and_totals(&self, _: &Layout, _: &mut Findings) -> Box<dyn AnyRules> {
        Box::new(ValueRules::with_totals(self))
    }

    fn rescue<'a>(&'a self, _: &Layout, evidence: Evidence<'a>) -> Result<Rescue<'a>, Refusal> {
        super::rescue::plan(self, evidence)
    }
}

impl Dump {
    /// The field that identifies particles, if there is one.
    pub fn id_field(&self) -> Option<ArrayId> {
        let is_id = |&id: &ArrayId| self.arrays.get(id).is_some_and(|array| array.row_len() == 1);
        self.fields
            .position("part_id")
            .filter(is_id)
            .filter(|&id| !self.fields.0[id].number.is_float())
    }
}

fn flatten(key: &str, value: Value, visit: &mut dyn FnMut(&str, Value)) {
    match value {
        // The clock is visited by itself, wherever this version keeps it.
        _ if key == "solver_config.time_state" => {}
        Value::Record(members) => members
            .into_iter()
            .for_each(|(name, value)| flatten(&format!("{key}.{name}"), value, visit)),
        _ => visit(key, value),
    }
}
