//! A reading plan, as the panes lay it over the blocks of an array.

use std::fmt;
use std::str::FromStr;

use dumpview_engine::assign::{Balance, Method, Plan, Readers, Strategy};
use dumpview_formats::{ArrayId, Layout};

/// What the user asked for: `16`, `16 round-robin`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PlanRequest {
    pub readers: usize,
    pub strategy: Strategy,
}

impl FromStr for PlanRequest {
    type Err = String;

    fn from_str(typed: &str) -> Result<Self, String> {
        let (readers, strategy) = typed.split_once(' ').unwrap_or((typed, ""));
        let readers =
            readers.parse().map_err(|_| format!("`{readers}` is not a number of readers"))?;
        let strategy = match strategy.trim() {
            "" => Strategy::Plain(Method::default()),
            name => name.parse::<Strategy>().map_err(|error| error.to_string())?,
        };
        Ok(PlanRequest { readers, strategy })
    }
}

impl fmt::Display for PlanRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.readers, self.strategy)
    }
}

pub struct Overlay {
    pub request: PlanRequest,
    /// For each block: the first of its readers, and how many it has.
    pub readers: Vec<(u32, u32)>,
    pub balance: Balance,
}

impl Overlay {
    pub fn new(layout: &Layout, id: ArrayId, request: PlanRequest) -> Result<Self, String> {
        let plan = Readers::new(request.readers)
            .and_then(|readers| Plan::new(&layout.arrays, &[id], request.strategy, &readers))
            .map_err(|error| error.to_string())?;
        let mut readers = vec![(0, 0); layout.arrays[id].block_count()];
        for (reader, reads) in plan.reads.iter().enumerate().rev() {
            for read in reads {
                readers[read.block] = (reader as u32, readers[read.block].1 + 1);
            }
        }
        Ok(Overlay { request, readers, balance: plan.balance })
    }

    pub fn reader_of(&self, block: usize) -> Option<u32> {
        let (first, count) = self.readers[block];
        (count > 0).then_some(first)
    }

    /// A block's reader in words: `3`, or `3+` if it is shared with later ones.
    pub fn label(&self, block: usize) -> String {
        match self.readers[block] {
            (_, 0) => "-".into(),
            (only, 1) => only.to_string(),
            (first, _) => format!("{first}+"),
        }
    }
}
