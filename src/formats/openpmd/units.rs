//! Physical units as people write them.

use crate::text;

const BASE_UNITS: [&str; 7] = ["m", "kg", "s", "A", "K", "mol", "cd"];
/// With their powers of metre, kilogram, second and ampere.
const DERIVED_UNITS: [(&str, [f64; 4]); 9] = [
    ("V/m", [1.0, 1.0, -3.0, -1.0]),
    ("T", [0.0, 1.0, -2.0, -1.0]),
    ("V", [2.0, 1.0, -3.0, -1.0]),
    ("J", [2.0, 1.0, -2.0, 0.0]),
    ("J/m^3", [-1.0, 1.0, -2.0, 0.0]),
    ("C", [0.0, 0.0, 1.0, 1.0]),
    ("C/m^3", [-3.0, 0.0, 1.0, 1.0]),
    ("A/m^2", [-2.0, 0.0, 0.0, 1.0]),
    ("kg m/s", [1.0, 1.0, -1.0, 0.0]),
];

/// The SI unit with these powers of the base units.
pub fn dimension(powers: &[f64]) -> String {
    let is_named = |known: &[f64; 4]| {
        powers.strip_prefix(known).is_some_and(|rest| rest.iter().all(|&power| power == 0.0))
    };
    if let Some((name, _)) = DERIVED_UNITS.iter().find(|(_, known)| is_named(known)) {
        return (*name).into();
    }
    text::unit_of_powers(BASE_UNITS.into_iter().zip(powers.iter().copied()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dimensions_get_their_usual_names() {
        assert_eq!(dimension(&[1.0, 1.0, -3.0, -1.0, 0.0, 0.0, 0.0]), "V/m");
        assert_eq!(dimension(&[1.0, 1.0, -3.0, -1.0, 0.5, 0.0, 0.0]), "m kg s^-3 A^-1 K^0.5");
        assert_eq!(
            [(1e-6, "m"), (1.0, ""), (2.0, "")]
                .map(|(factor, unit)| text::scaled_unit(factor, unit)),
            ["1e-6 m", "", "2"]
        );
    }
}
