//! Sink particles, from either place where a version of Shamrock keeps them.

use itertools::Itertools;
use serde::Deserialize;

use super::codes;
use super::json::{Json, Members};
use crate::{Finding, Findings, Value};

const VECTOR_EDGES: [&str; 5] =
    ["sink_pos", "sink_vel", "sink_acc_sph", "sink_acc_ext", "sink_angular_momentum"];
const SCALAR_EDGES: [&str; 2] = ["sink_mass", "sink_accretion_radius"];

#[derive(Clone, Debug, Deserialize)]
pub struct Sink {
    pub pos: [f64; 3],
    velocity: [f64; 3],
    sph_acceleration: [f64; 3],
    ext_acceleration: [f64; 3],
    angular_momentum: [f64; 3],
    pub mass: f64,
    accretion_radius: f64,
}

impl Sink {
    pub fn value(&self) -> Value {
        Value::record([
            ("mass", self.mass.into()),
            ("accretion_radius", self.accretion_radius.into()),
            ("pos", Value::list(self.pos)),
            ("velocity", Value::list(self.velocity)),
            ("sph_acceleration", Value::list(self.sph_acceleration)),
            ("ext_acceleration", Value::list(self.ext_acceleration)),
            ("angular_momentum", Value::list(self.angular_momentum)),
        ])
    }
}

pub fn read(edges: &Members, user: Option<&Json>, findings: &mut Findings) -> Vec<Sink> {
    let listed =
        user.and_then(|user| user.get(&["sinks"])).filter(|sinks| sinks.bytes() != b"null");
    let sinks = match listed {
        Some(json) => json.to().ok_or_else(|| not_numbers("sinks", &json).into()),
        None => from_edges(edges),
    };
    sinks.map_err(|finding| findings.push(*finding)).unwrap_or_default()
}

fn not_numbers(name: &str, json: &Json) -> Finding {
    Finding::new(
        &codes::SINKS,
        json.range(),
        format!("`{name}` lacks a value or holds one that is not a finite number"),
    )
}

fn from_edges(edges: &Members) -> Result<Vec<Sink>, Box<Finding>> {
    fn column<T: serde::de::DeserializeOwned>(
        edges: &Members,
        name: &str,
    ) -> Result<Vec<T>, Box<Finding>> {
        edges
            .get(name)
            .map_or(Ok(Vec::new()), |json| json.to().ok_or_else(|| not_numbers(name, json).into()))
    }
    let vectors: Vec<Vec<[f64; 3]>> =
        VECTOR_EDGES.iter().map(|name| column(edges, name)).try_collect()?;
    let scalars: Vec<Vec<f64>> =
        SCALAR_EDGES.iter().map(|name| column(edges, name)).try_collect()?;
    let names = || VECTOR_EDGES.iter().chain(&SCALAR_EDGES);
    let lengths = || vectors.iter().map(Vec::len).chain(scalars.iter().map(Vec::len));
    let Ok(count) = lengths().all_equal_value() else {
        let listing =
            names().zip(lengths()).map(|(name, length)| format!("{name} {length}")).join(", ");
        let range =
            names().filter_map(|name| Some(edges.get(*name)?.range())).reduce(|a, b| a.hull(b));
        let message = format!("the sink arrays differ in length: {listing}");
        return Err(Finding::new(&codes::SINKS, range.unwrap_or_default(), message).into());
    };
    let sink = |at: usize| Sink {
        pos: vectors[0][at],
        velocity: vectors[1][at],
        sph_acceleration: vectors[2][at],
        ext_acceleration: vectors[3][at],
        angular_momentum: vectors[4][at],
        mass: scalars[0][at],
        accretion_radius: scalars[1][at],
    };
    Ok((0..count).map(sink).collect())
}
