//! openPMD: a convention that lays meshes and particles out in groups and attributes.

mod arrangement;
mod checklist;
pub mod codes;
mod hierarchy;
mod labels;
mod lengths;
mod nodes;
mod particles;
mod patches;
mod reading;
mod records;
mod root;
mod space;
mod summary;
mod units;

pub(crate) use hierarchy::{Hierarchy, ObjectId, ROOT};
pub(crate) use labels::{axes, unit};
pub(crate) use particles::ParticleRule;
pub use patches::{Patch, PatchTable};
pub(crate) use reading::read;
pub(crate) use root::{Dialect, Iterations, is_variable_based};

use crate::values::Reader;
use crate::{ArrayId, ByteRange, Dims, Value};

/// The iterations that one file holds.
#[derive(Clone, Debug)]
pub struct Series {
    /// The version of the standard: `1.1.0`.
    pub version: String,
    /// The names of its extensions: `ED-PIC`.
    pub extensions: Vec<String>,
    /// How iterations are told apart: `fileBased`, `groupBased`.
    pub encoding: Option<String>,
    /// The writing code and its version.
    pub software: Option<String>,
    /// By increasing index.
    pub iterations: Vec<Iteration>,
}

/// The state at one time step.
#[derive(Clone, Debug)]
pub struct Iteration {
    /// The number of the step, if the file gives one.
    pub index: Option<u64>,
    /// The time, in the code's units.
    pub time: Option<f64>,
    /// That unit in seconds.
    pub time_unit: Option<f64>,
    /// Its mesh records.
    pub meshes: Vec<Record>,
    /// Its particle species.
    pub species: Vec<Species>,
}

/// Particles of one kind.
#[derive(Clone, Debug)]
pub struct Species {
    /// Its name.
    pub name: String,
    /// The path of its group.
    pub path: String,
    /// How many particles it has, as most of its components say.
    pub particles: u64,
    /// Their properties.
    pub records: Vec<Record>,
    /// Which rows lie in which region of space.
    pub patches: Option<PatchTable>,
}

/// A physical quantity.
#[derive(Clone, Debug)]
pub struct Record {
    /// Its name.
    pub name: String,
    /// Its dimension in SI base units, such as `m kg s^-1`; empty if it has none.
    pub unit: String,
    /// For a mesh, its geometry and axes: `cartesian (z, y, x)`.
    pub grid: Option<String>,
    /// Its components; a scalar has one, whose name is empty.
    pub components: Vec<Component>,
}

/// One array of a record.
#[derive(Clone, Debug)]
pub struct Component {
    /// Its name within the record.
    pub name: String,
    /// Its values.
    pub data: Data,
    /// Its shape, which a constant need not state.
    pub shape: Option<Dims>,
    /// The factor from its values to SI units.
    pub unit_si: f64,
    object: ObjectId,
    /// The bytes that state its shape.
    shape_at: ByteRange,
}

/// Where the values of a component are.
#[derive(Clone, Debug)]
pub enum Data {
    /// In this array.
    Array(ArrayId),
    /// Nowhere: all are this one.
    Constant(Value),
}

impl Series {
    /// The species that an array is a component of.
    fn species_of(&self, array: ArrayId) -> Option<&Species> {
        let holds = |record: &Record| record.components.iter().any(|c| c.array() == Some(array));
        let mut all = self.iterations.iter().flat_map(|iteration| &iteration.species);
        all.find(|species| species.records.iter().any(holds))
    }
}

impl Species {
    /// The record of this name.
    pub fn record(&self, name: &str) -> Option<&Record> {
        self.records.iter().find(|record| record.name == name)
    }
}

impl Record {
    /// The component of this name.
    pub fn component(&self, name: &str) -> Option<&Component> {
        self.components.iter().find(|component| component.name == name)
    }
}

impl Component {
    /// The array that holds its values, unless it is constant.
    pub fn array(&self) -> Option<ArrayId> {
        match self.data {
            Data::Array(id) => Some(id),
            Data::Constant(_) => None,
        }
    }

    /// Its extent along the first axis.
    pub fn rows(&self) -> Option<u64> {
        self.shape.as_ref()?.first().copied()
    }

    /// Its first `count` numbers, if it is a column that has them and all can be read.
    fn column(&self, reader: &Reader, count: u64) -> Option<Vec<Value>> {
        let id = match &self.data {
            Data::Constant(value) => {
                return Some(vec![value.as_f64().and(Some(value.clone()))?; count as usize]);
            }
            Data::Array(id) => *id,
        };
        let array = &reader.arrays[id];
        let number =
            array.element.number().filter(|_| array.row_len() == 1 && array.rows() >= count)?;
        Some(
            reader
                .rows(id, 0..count)
                .complete()?
                .elements()
                .map(|bytes| number.value(bytes))
                .collect(),
        )
    }
}
