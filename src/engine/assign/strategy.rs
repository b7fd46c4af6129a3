//! The strategies, and their names on the command line.

use std::fmt;
use std::str::FromStr;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

/// One way to divide chunks among a group of readers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Method {
    /// Equal stored bytes, each reader's in one stretch of the file.
    #[default]
    Balanced,
    /// Chunks in turn.
    RoundRobin,
    /// Writers in turn.
    RoundRobinOfRanks,
    /// Equally many consecutive chunks.
    Blocks,
    /// Equally many consecutive writers.
    BlocksOfRanks,
    /// Equal slices of the array.
    Slice {
        /// The axis that is divided.
        axis: usize,
    },
    /// Largest pieces first, up to twice an even share of the elements.
    BinPacking {
        /// The axis along which chunks are cut.
        axis: usize,
    },
    /// An error if there is any chunk.
    Fail,
    /// Nobody reads them.
    Discard,
}

/// How chunks are assigned to readers. It is written `METHOD[:AXIS]`, or
/// `by-hostname[,WITHIN[,FALLBACK]]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Strategy {
    /// One method for all chunks and readers.
    Plain(Method),
    /// openPMD-api's `FromPartialStrategy(ByHostname(within), fallback)`.
    ByHostname {
        /// Divides the chunks written on a host among the readers there.
        within: Method,
        /// Divides the remaining chunks among all readers.
        fallback: Method,
    },
}

/// A text that names no strategy.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "`{0}` is not a strategy; choose from {names} and {BY_HOSTNAME}[,WITHIN[,FALLBACK]]",
    names = NAMES.iter().map(|(method, name, _)| method.usage(name)).join(", ")
)]
pub struct UnknownStrategy(String);

const BY_HOSTNAME: &str = "by-hostname";

/// Each method, its name, and its name in openPMD-api, which is understood too.
const NAMES: [(Method, &str, &str); 9] = [
    (Method::Balanced, "balanced", "balanced"),
    (Method::RoundRobin, "round-robin", "RoundRobin"),
    (Method::RoundRobinOfRanks, "round-robin-of-ranks", "RoundRobinOfSourceRanks"),
    (Method::Blocks, "blocks", "Blocks"),
    (Method::BlocksOfRanks, "blocks-of-ranks", "BlocksOfSourceRanks"),
    (Method::Slice { axis: 0 }, "slice", "ByCuboidSlice"),
    (Method::BinPacking { axis: 0 }, "bin-packing", "BinPacking"),
    (Method::Fail, "fail", "FailingStrategy"),
    (Method::Discard, "discard", "DiscardingStrategy"),
];

/// Whether two names differ at most in case, hyphens and underscores.
fn is_same_name(one: &str, other: &str) -> bool {
    one.replace(['-', '_'], "").eq_ignore_ascii_case(&other.replace(['-', '_'], ""))
}

impl Method {
    /// Whether every element gets a reader.
    pub fn is_complete(self) -> bool {
        !matches!(self, Method::Fail | Method::Discard)
    }

    /// The axis that it cuts along, if it takes one.
    pub fn axis(self) -> Option<usize> {
        match self {
            Method::Slice { axis } | Method::BinPacking { axis } => Some(axis),
            _ => None,
        }
    }

    fn along(self, axis: usize) -> Option<Self> {
        match self {
            Method::Slice { .. } => Some(Method::Slice { axis }),
            Method::BinPacking { .. } => Some(Method::BinPacking { axis }),
            _ => None,
        }
    }

    fn usage(self, name: &str) -> String {
        format!("{name}{}", if self.axis().is_some() { "[:AXIS]" } else { "" })
    }

    fn parse(text: &str) -> Option<Self> {
        if let Some((name, axis)) = text.rsplit_once(':') {
            return Self::named(name)?.along(axis.parse().ok()?);
        }
        Self::named(text)
    }

    fn named(text: &str) -> Option<Self> {
        let mut names = NAMES.iter();
        let found =
            names.find(|(_, ours, theirs)| is_same_name(text, ours) || is_same_name(text, theirs));
        found.map(|(method, ..)| *method)
    }
}

impl Strategy {
    /// The strategies worth comparing: each complete method, and `by-hostname` if hosts are known.
    pub fn choices(with_hosts: bool) -> impl Iterator<Item = Self> {
        let methods = NAMES.into_iter().map(|(method, ..)| method);
        let (within, fallback) = Default::default();
        let by_hostname = with_hosts.then_some(Strategy::ByHostname { within, fallback });
        methods.filter(|method| method.is_complete()).map(Strategy::Plain).chain(by_hostname)
    }

    /// The methods that it uses.
    pub fn methods(self) -> Vec<Method> {
        match self {
            Strategy::Plain(method) => vec![method],
            Strategy::ByHostname { within, fallback } => vec![within, fallback],
        }
    }
}

impl Default for Strategy {
    fn default() -> Self {
        Strategy::Plain(Method::default())
    }
}

impl FromStr for Strategy {
    type Err = UnknownStrategy;

    fn from_str(text: &str) -> Result<Self, UnknownStrategy> {
        let method = |name: &str| Method::parse(name).ok_or_else(|| UnknownStrategy(name.into()));
        let mut words = text.splitn(3, ',');
        if !words.next().is_some_and(|first| is_same_name(first, BY_HOSTNAME)) {
            return method(text).map(Strategy::Plain);
        }
        let within = words.next().map_or(Ok(Method::default()), method)?;
        let fallback = words.next().map_or(Ok(Method::default()), method)?;
        Ok(Strategy::ByHostname { within, fallback })
    }
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let listed = self.along(0).unwrap_or(*self);
        let (_, name, _) = NAMES.iter().find(|(method, ..)| *method == listed).ok_or(fmt::Error)?;
        match self.axis() {
            None | Some(0) => f.write_str(name),
            Some(axis) => write!(f, "{name}:{axis}"),
        }
    }
}

impl fmt::Display for Strategy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Strategy::Plain(method) => method.fmt(f),
            Strategy::ByHostname { within, fallback } => {
                write!(f, "{BY_HOSTNAME},{within},{fallback}")
            }
        }
    }
}
