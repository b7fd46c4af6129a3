//! The units of the particle fields, if the run has a system of units.

use super::dump::Dump;
use crate::text;

/// Fields with their powers of length and of time.
const DIMENSIONS: [(&[&str], i32, i32); 8] = [
    (&["xyz", "hpart"], 1, 0),
    (&["vxyz", "soundspeed"], 1, -1),
    (&["axyz", "axyz_ext"], 1, -2),
    (&["uint"], 2, -2),
    (&["duint"], 2, -3),
    (&["divv", "curlv"], 0, -1),
    (&["dtdivv"], 0, -2),
    (&["dt_part"], 0, 1),
];

/// One stored unit of a field in SI: `4743.72 m s^-1`.
pub fn of(dump: &Dump, field: &str) -> Option<String> {
    let &(_, length, time) = DIMENSIONS.iter().find(|(names, ..)| names.contains(&field))?;
    let scale =
        |key| dump.solver.config["unit_sys"][key].as_f64().filter(|_| dump.solver.has_particles());
    let factor = scale("unit_length")?.powi(length) * scale("unit_time")?.powi(time);
    Some(text::scaled_unit(
        factor,
        &text::unit_of_powers([("m", length.into()), ("s", time.into())]),
    ))
}
