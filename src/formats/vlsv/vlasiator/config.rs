//! The run's settings, which Vlasiator stores as text since version 5.2.

use crate::Source;
use crate::vlsv::container::Container;

/// The masses, in kilograms, as Vlasiator has them.
const PROTON_MASS: f64 = 1.672_621_58e-27;
const ELECTRON_MASS: f64 = 9.109_381_88e-31;

/// The text of the configuration file; empty if there is none.
pub struct Config(String);

impl Config {
    pub fn read(container: &Container, source: &Source) -> Self {
        let entry = container.entries.iter().find(|entry| entry.tag() == "CONFIG");
        Config(entry.and_then(|entry| container.text(source, entry)).unwrap_or_default())
    }

    /// The value of a key; the keys before any section have the section `""`.
    pub fn get(&self, section: &str, key: &str) -> Option<&str> {
        let mut current = "";
        for line in self.0.lines().filter_map(|line| line.split('#').next()).map(str::trim) {
            if let Some(name) = line.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
                current = name;
            } else if let Some((found, value)) = line.split_once('=')
                && (current, found.trim()) == (section, key)
            {
                return Some(value.trim());
            }
        }
        None
    }

    /// The mass of a population's particles, if the settings or its name give it.
    pub fn particle_mass(&self, population: &str) -> Option<f64> {
        let section = format!("{population}_properties");
        let mass: f64 = match self.get(&section, "mass") {
            Some(mass) => mass.parse().ok()?,
            None => matches!(population, "proton" | "avgs").then_some(1.0)?,
        };
        let is_electron = self.get(&section, "mass_units") == Some("ELECTRON");
        Some(mass * if is_electron { ELECTRON_MASS } else { PROTON_MASS })
    }
}
