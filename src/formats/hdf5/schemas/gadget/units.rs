//! The units that Gadget-4, Arepo and SWIFT state for each dataset.

use itertools::Itertools;

use crate::attributes::Attributes;
use crate::text;

/// One stored unit in cgs, with the powers of the scale factor and of h: `3.08568e21 a h^-1 cm`.
pub fn unit(dataset: &Attributes) -> Option<String> {
    let number = |keys: &[&str]| keys.iter().find_map(|key| dataset.number(key));
    let factor = number(&[
        "to_cgs",
        "CGS conversion factor",
        "Conversion factor to CGS (not including cosmological corrections)",
    ])?;
    let power = |keys: &[&str]| number(keys).unwrap_or(0.0);
    let velocity = power(&["velocity_scaling"]);
    let powers = [
        ("a", power(&["a_scaling", "a-scale exponent"])),
        ("h", power(&["h_scaling", "h-scale exponent"])),
        ("g", power(&["mass_scaling"])),
        ("cm", power(&["length_scaling"]) + velocity),
        ("s", -velocity),
    ];
    // SWIFT writes `a  U_L  [ cm ]`.
    let expression = ["Conversion factor", "Expression for physical CGS units"]
        .iter()
        .find_map(|key| dataset.text(key));
    let named =
        expression.as_deref().and_then(|words| Some(words.split_once('[')?.1.split_once(']')?.0));
    let powers = text::unit_of_powers(powers);
    let words = powers.split(' ').chain(named.unwrap_or_default().split(' '));
    let unit = words.filter(|word| !["", "-"].contains(word)).join(" ");
    // A factor of 0 marks what has no unit, such as ids.
    (factor != 0.0).then(|| text::scaled_unit(factor, &unit))
}
