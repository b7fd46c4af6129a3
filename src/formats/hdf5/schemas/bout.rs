//! BOUT++, which writes a netCDF-4 file for each rank.

use super::names::numbers_in;
use super::{Handle, Reading, Schema};
use crate::{Convention, Identity, PartOf, Role};

const NAMES: [(&str, Role); 2] =
    [("BOUT.restart.#.nc", Role::Restart), ("BOUT.dmp.#.nc", Role::Output)];

pub struct Bout;

impl Schema for Bout {
    fn identify(&self, root: &Handle) -> Option<Identity> {
        root.get("BOUT_VERSION")?;
        let last = |name| root.get(name)?.last();
        let role = match (root.has("t_array"), root.has("tt")) {
            (true, _) => Role::Output,
            (false, true) => Role::Restart,
            (false, false) => Role::Unknown,
        };
        Some(Identity {
            time: last("t_array").or_else(|| last("tt")).and_then(|time| time.as_f64()),
            step: last("hist_hi").or_else(|| last("iteration")).and_then(|step| step.as_u64()),
            role,
            part: part(root),
        })
    }

    fn read(&self, root: &Handle, reading: &mut Reading) {
        let is_restart = reading.summary.identity.role == Role::Restart;
        reading.describe(if is_restart { "BOUT++ restart" } else { "BOUT++ output" });
        if let Some(version) = root.get("BOUT_VERSION").and_then(|version| version.last()) {
            reading.summary.add("version", version);
        }
    }

    fn convention(&self, file_name: &str) -> Option<Convention> {
        NAMES.iter().find_map(|&(pattern, role)| {
            let part = numbers_in(file_name, pattern)?.pop();
            Some(Convention { role, part, ..Convention::default() })
        })
    }
}

fn part(root: &Handle) -> Option<PartOf> {
    let count = |name| root.get(name)?.last()?.as_u64();
    // Files that were joined after the run keep a rank's numbers, but span more than its cells.
    for (axis, cells, guards) in [("x", "MXSUB", "MXG"), ("y", "MYSUB", "MYG")] {
        let extent = root.get(axis).and_then(|axis| axis.shape()?.first().copied());
        if let (Some(extent), Some(cells), Some(guards)) = (extent, count(cells), count(guards))
            && extent > cells.saturating_add(guards.saturating_mul(2))
        {
            return None;
        }
    }
    let ranks = crate::volume(&[count("NXPE")?, count("NYPE")?, count("NZPE").unwrap_or(1)]);
    (ranks > 0).then(|| PartOf { index: count("MYPE"), count: ranks })
}
