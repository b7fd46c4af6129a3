//! NumPy's `.npy`: a header, then the elements, each excerpt written where it belongs.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use dumpview_formats::values::{Scratch, Slab, Values};
use dumpview_formats::{
    ByteOrder, ElementType, IndexBox, Number, NumberKind, Value, ravel, volume,
};
use npyz::{DType, Field, WriteOptions, WriterBuilder};
use py_literal::Value as Python;

use crate::boxes::indices;

/// How elements are written.
pub(super) struct NpyType {
    dtype: DType,
    /// The axes of an element that is itself an array.
    inner_shape: Vec<u64>,
    /// The type that numbers become, where NumPy lacks the stored one.
    pub widened: Option<Number>,
    /// The bytes that stand for a missing element, if it can be NaN; otherwise it is zero.
    pub nan: Option<Vec<u8>>,
    pub size: u64,
}

impl NpyType {
    /// None if NumPy has no type that holds every such element exactly.
    pub fn of(element: &ElementType) -> Option<Self> {
        let (descr, widened) = match element {
            ElementType::Composite(composite) => (composite.numpy.clone()?, None),
            ElementType::Number(number) => match number.numpy() {
                Some(descr) => (descr, None),
                None => (wide(*number)?.numpy()?, wide(*number)),
            },
        };
        let (mut dtype, mut inner_shape) = (dtype_of(&descr.parse().ok()?)?, Vec::new());
        while let DType::Array(len, inner) = dtype {
            inner_shape.push(len);
            dtype = *inner;
        }
        let written = widened.map_or_else(|| element.clone(), Into::into);
        Some(NpyType { dtype, inner_shape, widened, nan: nan_of(&written), size: written.size() })
    }

    pub fn boolean() -> Self {
        let dtype = DType::Plain("|b1".parse().expect("a valid type"));
        NpyType { dtype, inner_shape: Vec::new(), widened: None, nan: None, size: 1 }
    }

    /// What comes before the elements of an array of this shape.
    pub fn header(&self, shape: &[u64]) -> io::Result<Vec<u8>> {
        let options = WriteOptions::new_header_only().dtype(self.dtype.clone());
        let options = options.shape(&[shape, &self.inner_shape].concat());
        options.writer(Vec::new()).write_header_only()
    }

    /// The bytes to write for these elements.
    pub fn encode(&self, slab: Slab) -> Vec<u8> {
        let mut bytes = match (self.widened, slab.values(&mut Scratch::default())) {
            (None, _) => slab.bytes,
            (Some(_), values) => widen(values),
        };
        let Some(nan) = &self.nan else { return bytes };
        for position in slab.missing.into_iter().flatten() {
            bytes[position * nan.len()..][..nan.len()].copy_from_slice(nan);
        }
        bytes
    }
}

fn widen(values: Values) -> Vec<u8> {
    let bytes_of = |position| match values.value(position) {
        Value::Int(integer) => (integer as u64).to_le_bytes(),
        _ => values.float(position).to_le_bytes(),
    };
    (0..values.len()).flat_map(bytes_of).collect()
}

/// The 64-bit type that holds every such number exactly.
fn wide(number: Number) -> Option<Number> {
    match number.kind {
        _ if !number.fits_64_bits() => None,
        NumberKind::Integer { signed: true, .. } => Some(Number::signed(8)),
        NumberKind::Integer { signed: false, .. } => Some(Number::unsigned(8)),
        NumberKind::Float(_) => Some(Number::F64),
    }
}

/// An element whose floats are all NaN, if it has any.
fn nan_of(element: &ElementType) -> Option<Vec<u8>> {
    let runs = match element {
        ElementType::Number(number) => vec![(0, 1, *number)],
        ElementType::Composite(composite) => {
            composite.floats.iter().map(|run| (run.offset, run.count, run.number)).collect()
        }
    };
    let (mut bytes, mut has_floats) = (vec![0; element.size() as usize], false);
    for (offset, count, number) in runs {
        let NumberKind::Float(layout) = number.kind else { continue };
        // Every bit of the exponent and the two highest of the mantissa: quiet, also on x87.
        let lowest =
            u32::from(layout.exponent_at).saturating_sub(1 + u32::from(!layout.implied_one));
        let bits =
            !u128::MAX.unbounded_shl(layout.sign_at.into()) & u128::MAX.unbounded_shl(lowest);
        let mut nan = bits.to_le_bytes().get(..number.size.into())?.to_vec();
        if number.order == ByteOrder::Big {
            nan.reverse();
        }
        let targets = bytes.get_mut(offset as usize..)?.chunks_exact_mut(nan.len());
        targets.take(count as usize).for_each(|target| target.copy_from_slice(&nan));
        has_floats = true;
    }
    has_floats.then_some(bytes)
}

fn dtype_of(descr: &Python) -> Option<DType> {
    match descr {
        Python::String(name) => name.parse().ok().map(DType::Plain),
        Python::List(fields) => {
            let field = |field: &Python| match &field.as_tuple()?[..] {
                [name, descr] => {
                    Some(Field { name: name.as_string()?.clone(), dtype: dtype_of(descr)? })
                }
                _ => None,
            };
            fields.iter().map(field).collect::<Option<_>>().map(DType::Record)
        }
        Python::Tuple(pair) => {
            let mut lengths = pair.get(1)?.as_tuple()?.iter().rev();
            lengths.try_fold(dtype_of(pair.first()?)?, |inner, len| {
                Some(DType::Array(len.as_integer()?.try_into().ok()?, Box::new(inner)))
            })
        }
        _ => None,
    }
}

/// Where the elements of a `.npy` file lie.
pub(super) struct NpyFile {
    data_start: u64,
    element_size: u64,
}

impl NpyFile {
    /// Writes the header, and gives the file its whole length in zeros.
    pub fn begin(file: &File, kind: &NpyType, shape: &[u64]) -> io::Result<Self> {
        let header = kind.header(shape)?;
        let data_start = header.len() as u64;
        file.write_all_at(&header, 0)?;
        file.set_len(data_start.saturating_add(volume(shape).saturating_mul(kind.size)))?;
        Ok(NpyFile { data_start, element_size: kind.size })
    }

    /// Writes a box of an array of this shape.
    pub fn write_box(
        &self,
        file: &File,
        shape: &[u64],
        region: &IndexBox,
        bytes: &[u8],
    ) -> io::Result<()> {
        let IndexBox { start: corner, extent } = region;
        let axis = (0..shape.len()).rfind(|&axis| extent[axis] != shape[axis]).unwrap_or(0);
        let runs = bytes.chunks_exact((volume(&extent[axis..]) * self.element_size) as usize);
        for (mut index, run) in indices(&extent[..axis]).zip(runs) {
            index.resize(shape.len(), 0);
            index.iter_mut().zip(corner).for_each(|(at, corner)| *at += corner);
            file.write_all_at(run, self.data_start + ravel(&index, shape) * self.element_size)?;
        }
        Ok(())
    }
}
