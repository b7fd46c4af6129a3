//! `sim_box`: the domain, and where a patch lies in it.

use serde::Deserialize;

use super::codes;
use super::fields::parse_type;
use super::json::Json;
use crate::{Finding, Findings, Number};

/// A box on the integer patch grid, both ends included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub struct Extent {
    pub min: [u64; 3],
    pub max: [u64; 3],
}

impl Extent {
    pub fn steps(&self, axis: usize) -> u128 {
        (u128::from(self.max[axis]) + 1).saturating_sub(self.min[axis].into())
    }

    pub fn volume(&self) -> u128 {
        (0..3).fold(1, |volume, axis| volume.saturating_mul(self.steps(axis)))
    }

    /// The extent of child number `4 ix + 2 iy + iz`.
    pub fn octant(&self, child: usize) -> Extent {
        let mut octant = *self;
        for axis in 0..3 {
            let middle = self.min[axis] + (self.steps(axis) / 2) as u64;
            match child >> (2 - axis) & 1 {
                0 => octant.max[axis] = middle.wrapping_sub(1),
                _ => octant.min[axis] = middle,
            }
        }
        octant
    }
}

impl std::fmt::Display for Extent {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:?} to {:?}", self.min, self.max)
    }
}

#[derive(Deserialize)]
struct Stored {
    coordtype: String,
    box_min: [Option<f64>; 3],
    box_max: [Option<f64>; 3],
    patchcoormin: [u64; 3],
    patchcoormax: [u64; 3],
}

/// A box in the coordinates of the main field: lower corner included, upper excluded.
pub type Bounds = [[f64; 3]; 2];

#[derive(Clone, Debug)]
pub struct SimBox {
    pub coordtype: String,
    pub number: Number,
    pub bounds: Bounds,
    /// The part of the patch grid that covers the domain.
    pub grid: Extent,
}

impl SimBox {
    /// The box, if it is one that Shamrock can use.
    pub fn read(json: &Json, findings: &mut Findings) -> Option<Self> {
        let stored: Stored = json.require("`sim_box`", findings)?;
        let checked = SimBox::checked(stored);
        checked
            .map_err(|message| findings.push(Finding::new(&codes::BOX, json.range(), message)))
            .ok()
    }

    fn checked(stored: Stored) -> Result<Self, String> {
        let Some((number, 3)) = parse_type(&stored.coordtype) else {
            return Err(format!(
                "the box has the type `{}`, which is not a 3-vector",
                stored.coordtype
            ));
        };
        let bounds =
            [stored.box_min, stored.box_max].map(|corner| corner.map(|x| x.unwrap_or(f64::NAN)));
        let grid = Extent { min: stored.patchcoormin, max: stored.patchcoormax };
        let sim_box = SimBox { coordtype: stored.coordtype, number, bounds, grid };
        let largest = if number == Number::F32 { f32::MAX.into() } else { f64::MAX };
        if !(0..3).all(|axis| sim_box.width(axis) > 0.0 && sim_box.width(axis) < largest) {
            return Err(format!(
                "the box from {:?} to {:?} is empty or not finite",
                bounds[0], bounds[1]
            ));
        }
        if grid.volume() == 0 {
            return Err(format!("the patch grid from {grid} is empty"));
        }
        let sizes = [0, 1, 2].map(|axis| ((sim_box.width(axis) as u128).max(1), grid.steps(axis)));
        let divides =
            sizes.iter().all(|(w, s)| w % s == 0) || sizes.iter().all(|(w, s)| s % w == 0);
        if !number.is_float() && !divides {
            let (widths, steps) = (sizes.map(|size| size.0), sizes.map(|size| size.1));
            return Err(format!(
                "the integer box of {widths:?} does not divide a patch grid of {steps:?}"
            ));
        }
        Ok(sim_box)
    }

    fn width(&self, axis: usize) -> f64 {
        self.bounds[1][axis] - self.bounds[0][axis]
    }

    /// Where a patch lies.
    pub fn bounds_of(&self, patch: &Extent) -> Bounds {
        let place = |axis: usize, coordinate: f64| {
            let steps = coordinate - self.grid.min[axis] as f64;
            let distance = steps * self.width(axis) / self.grid.steps(axis) as f64;
            self.bounds[0][axis] + if self.number.is_float() { distance } else { distance.floor() }
        };
        [
            std::array::from_fn(|axis| place(axis, patch.min[axis] as f64)),
            std::array::from_fn(|axis| place(axis, patch.max[axis] as f64 + 1.0)),
        ]
    }

    /// How far rounding can put a position beyond a bound: Shamrock may fuse multiply and add.
    pub fn tolerance(&self) -> [f64; 3] {
        let epsilon = match self.number {
            Number::F32 => f32::EPSILON.into(),
            Number::F64 => f64::EPSILON,
            _ => 0.0,
        };
        std::array::from_fn(|axis| {
            8.0 * epsilon * self.bounds[0][axis].abs().max(self.bounds[1][axis].abs())
        })
    }
}
