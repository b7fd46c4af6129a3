//! The repeats of a configuration, summed up.

use std::path::PathBuf;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::cache::Cache;
use super::case::Case;
use super::clock::Elapsed;
use crate::world::World;

/// What one repeat took.
pub struct Sample {
    /// From creating the files until they were closed and synced.
    pub write: Elapsed,
    /// The seconds of that which the sync took.
    pub sync: f64,
    pub read: Elapsed,
    pub cache: Cache,
    pub file_bytes: u64,
}

/// The seconds that something took in each repeat, of which there is at least one.
#[derive(Serialize, Deserialize)]
pub struct Times(pub Vec<f64>);

impl Times {
    pub fn median(&self) -> f64 {
        let sorted = self.0.iter().copied().sorted_by(f64::total_cmp).collect_vec();
        sorted[(sorted.len() - 1) / 2].midpoint(sorted[sorted.len() / 2])
    }

    pub fn min(&self) -> f64 {
        self.0.iter().copied().fold(f64::INFINITY, f64::min)
    }

    pub fn max(&self) -> f64 {
        self.0.iter().copied().fold(0.0, f64::max)
    }

    /// The range as a share of the median; one repeat shows none.
    pub fn spread(&self) -> Option<f64> {
        (self.0.len() > 1).then(|| (self.max() - self.min()) / self.median())
    }
}

/// One rank's part, and the medians of its own times.
#[derive(Serialize, Deserialize)]
pub struct RankTimes {
    pub data_bytes: u64,
    pub write: f64,
    pub read: f64,
}

/// The result for one configuration.
pub struct Measurement<'a> {
    pub case: &'a Case,
    pub write: Times,
    pub sync: Times,
    pub read: Times,
    /// The worst of the repeats.
    pub cache: Cache,
    /// The size of the last repeat's files.
    pub file_bytes: u64,
    pub kept: Vec<PathBuf>,
    /// In rank order; only the root has them.
    pub ranks: Vec<RankTimes>,
}

impl<'a> Measurement<'a> {
    /// Collective.
    pub fn gather(case: &'a Case, samples: Vec<Sample>, kept: Vec<PathBuf>, world: World) -> Self {
        let times = |of: fn(&Sample) -> f64| Times(samples.iter().map(of).collect());
        let block = case.division.bytes_of(case.division.block(world.rank()));
        let own = RankTimes {
            data_bytes: block * u64::from(case.iterations),
            write: times(|sample| sample.write.own).median(),
            read: times(|sample| sample.read.own).median(),
        };
        Measurement {
            case,
            write: times(|sample| sample.write.job),
            sync: times(|sample| sample.sync),
            read: times(|sample| sample.read.job),
            cache: samples.iter().map(|sample| sample.cache).fold(Cache::Dropped, Cache::max),
            file_bytes: samples.last().map_or(0, |sample| sample.file_bytes),
            kept,
            ranks: world.gather(own),
        }
    }

    /// The bytes of data per second, in the median of these times.
    pub fn bandwidth(&self, times: &Times) -> f64 {
        self.case.data_bytes() as f64 / times.median()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_outlier_moves_the_spread_but_not_the_median() {
        let (odd, even) = (Times(vec![9.0, 1.0, 2.0]), Times(vec![4.0, 1.0, 100.0, 2.0]));
        assert_eq!((odd.median(), odd.spread()), (2.0, Some(4.0)));
        assert_eq!((even.median(), even.spread()), (3.0, Some(33.0)));
        assert_eq!(Times(vec![5.0]).spread(), None);
    }
}
