//! The user metadata: which model wrote the dump, and the settings that the checks depend on.

use serde_json::Value as Config;

use super::clock::Clock;
use super::codes;
use super::fields::Fields;
use super::json::Json;
use crate::{Finding, Findings};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Model {
    Sph,
    Gsph,
    Godunov,
}

impl Model {
    pub fn name(self) -> &'static str {
        match self {
            Model::Sph => "SPH",
            Model::Gsph => "GSPH",
            Model::Godunov => "Godunov",
        }
    }

    fn of_config(config: &Config) -> Option<Self> {
        if config["solver_type"] == "gsph" {
            Some(Model::Gsph)
        } else if config.get("kernel_id").is_some() {
            Some(Model::Sph)
        } else {
            config.get("grid_coord_to_pos_fact").map(|_| Model::Godunov)
        }
    }

    fn of_fields(fields: &Fields) -> Option<Self> {
        let has = |names: &[&str]| names.iter().all(|name| fields.position(name).is_some());
        if has(&["xyz", "vxyz", "axyz", "hpart"]) {
            Some(Model::Sph)
        } else {
            has(&["cell_min", "cell_max", "rho", "rhovel"]).then_some(Model::Godunov)
        }
    }
}

#[derive(Default)]
pub struct Solver {
    /// None for a dump written through the library, whose header can be anything.
    pub model: Option<Model>,
    /// `solver_config`, or null. Its keys change often, so all are optional.
    pub config: Config,
}

impl Solver {
    pub fn read(header: &Json, fields: &Fields, findings: &mut Findings) -> Self {
        let by_fields = Model::of_fields(fields);
        match serde_json::from_slice::<Config>(header.bytes()) {
            Ok(mut metadata) => {
                let config =
                    metadata.get_mut("solver_config").map(Config::take).unwrap_or_default();
                Solver { model: Model::of_config(&config).or(by_fields), config }
            }
            Err(error) => {
                let was_a_model = by_fields.is_some() && !header.bytes().is_empty()
                    || memchr::memmem::find(header.bytes(), b"\"solver_config\"").is_some();
                if was_a_model {
                    findings.push(header.refusal("user metadata", &error));
                }
                Solver { model: by_fields, config: Config::Null }
            }
        }
    }

    /// Whether the header has a model's settings, so that the model's loader will read it.
    pub fn is_configured(&self) -> bool {
        self.model.is_some() && !self.config.is_null()
    }

    pub fn has_particles(&self) -> bool {
        matches!(self.model, Some(Model::Sph | Model::Gsph))
    }

    pub fn is_periodic(&self) -> bool {
        self.config["boundary_config"]["bc_type"]
            .as_str()
            .is_some_and(|kind| kind.ends_with("periodic"))
    }

    /// Whether the pressure depends on `uint`. If not, healthy runs let it drift below zero.
    pub fn uses_internal_energy(&self) -> bool {
        let eos = self.config["eos_config"]["eos_type"].as_str().unwrap_or_default();
        !eos.contains("isothermal") && !["polytropic", "fermi"].contains(&eos)
    }

    /// The adiabatic index, if the sound speed follows from the internal energy.
    pub fn gamma(&self) -> Option<f64> {
        let eos = &self.config["eos_config"];
        eos["gamma"].as_f64().filter(|&gamma| eos["eos_type"] == "adiabatic" && gamma > 1.0)
    }

    pub fn check_particle_mass(&self, header: &Json, clock: &Clock, findings: &mut Findings) {
        if let Some(mass) = self.config.get("gpart_mass")
            && self.has_particles()
            && clock.has_stepped()
            && !mass.as_f64().is_some_and(|mass| mass > 0.0)
        {
            let range = header.range_of(&["solver_config", "gpart_mass"]);
            findings.push(Finding::new(
                &codes::PARTICLE_MASS,
                range,
                format!("`gpart_mass` is {mass}"),
            ));
        }
    }
}
