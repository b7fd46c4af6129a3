//! The dataspace message: a shape, and how far it may grow.

use crate::hdf5::disk::cursor::Cursor;
use crate::hdf5::fault::Read;
use crate::{Dims, text, volume};

pub const MAX_RANK: u64 = 32;
pub const UNLIMITED: u64 = u64::MAX;

#[derive(Clone, Debug)]
pub struct Dataspace {
    /// Empty for a scalar, and `[0]` for a null dataspace.
    pub shape: Dims,
    pub max_shape: Dims,
    pub is_null: bool,
}

impl Dataspace {
    pub fn read(body: &mut Cursor) -> Read<Self> {
        const NULL: u64 = 2;
        let version = body.version(1..=2)?;
        let rank = body.uint("dimensionality", 1)?;
        body.ensure(rank <= MAX_RANK, || format!("has {rank} dimensions; the most is {MAX_RANK}"))?;
        let has_maximum = body.uint("flags", 1)? & 1 != 0;
        if version == 1 {
            body.reserved(5)?;
        } else if body.choice("type", &["scalar", "simple", "null"])? == NULL {
            let shape = Dims::from_elem(0, 1);
            return Ok(Dataspace { max_shape: shape.clone(), shape, is_null: true });
        }
        let shape: Dims = (0..rank).map(|_| body.length("dimension size")).collect::<Read<_>>()?;
        let mut max_shape = shape.clone();
        for extent in max_shape.iter_mut().filter(|_| has_maximum) {
            let width = body.probe.geometry.length_size;
            let most = body.optional("maximum size", width, "unlimited")?.unwrap_or(UNLIMITED);
            body.ensure(*extent <= most, || {
                let (extent, most) = (text::count(*extent), text::count(most));
                format!("has a dimension of {extent}, above its maximum of {most}")
            })?;
            *extent = most;
        }
        Ok(Dataspace { shape, max_shape, is_null: false })
    }

    /// The bytes that all elements take, saturating.
    pub fn bytes(&self, element_size: u64) -> u64 {
        volume(&self.shape).saturating_mul(element_size)
    }
}
