//! Statistics in JSON, as `stats` and `trend` give them.

use dumpview_formats::values::Stats;
use dumpview_formats::{Dims, Value};
use serde::Serialize;

/// The figures of some numbers.
#[derive(Serialize)]
#[expect(missing_docs, reason = "the manual specifies the keys")]
pub struct StatsJson {
    pub count: u128,
    pub min: Value,
    pub max: Value,
    pub mean: Option<f64>,
    pub nan: u128,
    pub inf: u128,
    pub zeros: u128,
    pub fill: Option<u128>,
    pub sum: Value,
}

impl StatsJson {
    /// Only an array with a fill mark has a count of those.
    pub fn new(stats: &Stats, has_fill_mark: bool) -> Self {
        let (min, max) = stats.extremes().unwrap_or((Value::Null, Value::Null));
        let Stats { count, nan, inf, zeros, .. } = *stats;
        let fill = has_fill_mark.then_some(stats.fill);
        StatsJson { count, min, max, mean: stats.mean(), nan, inf, zeros, fill, sum: stats.sum() }
    }
}

/// The figures with their places.
#[derive(Serialize)]
pub struct ProfileJson {
    #[serde(flatten)]
    stats: StatsJson,
    min_index: Option<Dims>,
    max_index: Option<Dims>,
    nan_index: Option<Dims>,
    inf_index: Option<Dims>,
}

impl ProfileJson {
    /// The indices are those of the minimum, the maximum, the first NaN and the first infinity.
    pub fn new(stats: StatsJson, indices: [Option<Dims>; 4]) -> Self {
        let [min_index, max_index, nan_index, inf_index] = indices;
        ProfileJson { stats, min_index, max_index, nan_index, inf_index }
    }
}
