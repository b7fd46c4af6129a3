//! The time and the time step, from either place where a version of Shamrock keeps them.

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::codes;
use super::frame::{self, MAX_HEADER};
use super::json::{Json, Members};
use crate::{ByteRange, Finding, Findings, Remedy, Severity, Source};

const EDGE_TYPES: [&str; 3] = [
    "IDataEdgeSerializable<f64>",
    "IDataEdgeSerializable<std::vector<f64>>",
    "IDataEdgeSerializable<std::vector<sycl::vec<f64,3>>>",
];

#[derive(Deserialize)]
#[expect(dead_code, reason = "the loader requires all four keys")]
struct Edge {
    data: IgnoredAny,
    label: String,
    tex_symbol: String,
    #[serde(rename = "type")]
    type_name: String,
}

/// The `data` of each edge of `synchronized_data`, by name.
pub fn read_edges(synchronized: &Json, findings: &mut Findings) -> Members {
    let Some(edges) = synchronized.get(&["edges"]).and_then(|edges| edges.members().ok()) else {
        findings.push(Finding::new(
            &codes::HEADER_JSON,
            synchronized.range(),
            "`synchronized_data` has no `edges`",
        ));
        return Members::new();
    };
    let data_of = |(name, json): (String, Json)| {
        let edge = json.require::<Edge>(&format!("value `{name}`"), findings);
        if let Some(edge) = edge.filter(|edge| !EDGE_TYPES.contains(&edge.type_name.as_str())) {
            let message = format!("the value `{name}` has the unknown type `{}`", edge.type_name);
            findings.push(Finding::new(&codes::UNKNOWN_EDGE, json.range(), message));
        }
        Some((name, json.get(&["data"])?))
    };
    edges.into_iter().filter_map(data_of).collect()
}

#[derive(Default)]
pub struct Clock {
    pub time: Option<f64>,
    /// The next time step.
    pub dt: Option<f64>,
    pub cfl_multiplier: Option<f64>,
}

impl Clock {
    /// If the dump must have a clock, `expected_in` is where a missing one should have been.
    pub fn read(
        edges: &Members,
        user: Option<&Json>,
        expected_in: Option<ByteRange>,
        findings: &mut Findings,
    ) -> Self {
        let state = user.and_then(|user| user.get(&["solver_config", "time_state"]));
        let mut read = |keys: &[&str], label: &str, expected_in: Option<ByteRange>| {
            let older = || keys.iter().find_map(|key| state.as_ref()?.get(&[key]));
            let Some(json) = edges.get(keys[0]).cloned().or_else(older) else {
                let range = state.as_ref().map_or(expected_in?, Json::range);
                findings.extend(expected_in.map(|_| {
                    Finding::new(&codes::TIME, range, format!("the dump has no {label}"))
                }));
                return None;
            };
            let number = json.to::<f64>();
            let stored = String::from_utf8_lossy(json.bytes());
            let finding =
                Finding::new(&codes::TIME, json.range(), format!("the {label} is {stored}"));
            match number {
                None => findings.push(finding),
                Some(number) if number < 0.0 => {
                    findings.push(finding.severity(Severity::Warning).remedy(Remedy::Ignorable(
                        "if the run is meant to be there, pass `--ignore shamrock.time`",
                    )))
                }
                Some(_) => {}
            }
            number
        };
        Clock {
            time: read(&["time"], "time", expected_in),
            dt: read(&["dt", "dt_sph"], "time step", expected_in),
            cfl_multiplier: read(&["cfl_multiplier"], "CFL multiplier", None),
        }
    }

    pub fn has_stepped(&self) -> bool {
        self.dt.is_some_and(|dt| dt > 0.0)
    }
}

/// The time, without reading the long middle of the patch metadata if that can be avoided.
pub fn time_only(source: &Source) -> Option<f64> {
    const TAIL: u64 = 256 << 10;
    let headers = frame::declared(source);
    let read = |range: ByteRange| {
        Json::read(source, Some(range).filter(|range| range.len() <= MAX_HEADER)?)
    };
    let in_patch_metadata = |last_bytes: u64| {
        let text = headers.get(1)?.text;
        let tail =
            read(ByteRange::new(text.end.saturating_sub(last_bytes).max(text.start), text.end))?;
        tail.search("synchronized_data")?.get(&["edges", "time", "data"])?.to()
    };
    in_patch_metadata(TAIL)
        .or_else(|| {
            read(headers.first()?.text)?.get(&["solver_config", "time_state", "time"])?.to()
        })
        .or_else(|| in_patch_metadata(MAX_HEADER))
}
