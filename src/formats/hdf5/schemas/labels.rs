//! The units and axes of datasets. Each convention is known by its attributes, whoever wrote the file.

use super::{gadget, osiris};
use crate::attributes::Attributes;
use crate::hdf5::catalog::{Catalog, ObjectId};
use crate::values::Reader;
use crate::{ArrayId, Axis, Coordinates, Value, openpmd};

/// The longest dimension scale that is read.
const MOST_COORDINATES: u64 = 1 << 20;

/// A dataset with its attributes.
pub struct Labelled<'a> {
    pub catalog: &'a Catalog,
    pub shape: &'a [u64],
    pub attributes: Attributes,
    object: ObjectId,
}

impl<'a> Labelled<'a> {
    /// There is none for an array behind a link to another file.
    pub fn new(catalog: &'a Catalog, array: ArrayId) -> Option<Self> {
        let object = (!catalog.is_linked(array)).then(|| catalog.origins[array].object)?;
        let attributes = Attributes(catalog.attributes(object));
        Some(Labelled { catalog, shape: &catalog.arrays[array].shape, attributes, object })
    }

    /// The group that it is listed in.
    pub fn group(&self) -> Option<ObjectId> {
        Some(self.catalog.object(self.object).parent?.0)
    }

    fn of_group(&self) -> Option<Attributes> {
        Some(Attributes(self.catalog.attributes(self.group()?)))
    }

    pub fn unit(&self) -> Option<String> {
        let plain = || self.attributes.unit();
        let unit = openpmd::unit(&self.attributes, || self.of_group())
            .or_else(|| gadget::unit(&self.attributes))
            .or_else(plain);
        unit.or_else(|| osiris::unit(self)).map(|unit| unit.trim().into())
    }

    pub fn axes(&self, reader: &Reader) -> Vec<Axis> {
        let of_code = openpmd::axes(&self.attributes, || self.of_group(), self.shape)
            .or_else(|| osiris::axes(self));
        of_code.unwrap_or_else(|| {
            (0..self.shape.len()).map(|axis| self.dimension(reader, axis)).collect()
        })
    }

    /// An axis by HDF5's own labels and dimension scales, which netCDF uses too.
    fn dimension(&self, reader: &Reader, axis: usize) -> Axis {
        let entry = |name| self.attributes.list(name)?.get(axis);
        let scale = entry("DIMENSION_LIST").and_then(|scales| match scales {
            Value::List(scales) => self.scale(reader, scales.first()?.as_text()?, self.shape[axis]),
            _ => None,
        });
        let mut dimension = scale.unwrap_or_default();
        if let Some(label) =
            entry("DIMENSION_LABELS").and_then(Value::as_text).filter(|label| !label.is_empty())
        {
            dimension.name = label.into();
        }
        dimension
    }

    fn scale(&self, reader: &Reader, path: &str, length: u64) -> Option<Axis> {
        let id = self.catalog.arrays.iter().position(|array| array.path == path)?;
        let array = &self.catalog.arrays[id];
        // A netCDF dimension without a variable is a scale that was never written.
        let has_values = array.shape[..] == [length]
            && length <= MOST_COORDINATES
            && array.element.number().is_some()
            && array.unwritten_elements() == 0;
        let values = has_values.then(|| reader.rows(id, 0..length).complete()).flatten();
        Some(Axis {
            name: path.rsplit('/').next()?.into(),
            unit: Labelled::new(self.catalog, id)?.unit().unwrap_or_default(),
            coordinates: values.map(|slab| Coordinates::Listed(slab.floats())),
        })
    }
}
