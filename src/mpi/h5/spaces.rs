//! Dataspaces and selections, from their description in a blueprint.

use std::ptr::null;

use dumpview_formats::hdf5::rescue::{Cells, Mapping, Shape};
use dumpview_formats::{Dims, volume};
use hdf5::{Dataspace, PropertyList, Result};
use hdf5_sys::h5p::H5Pset_virtual;
use hdf5_sys::h5s::H5S_seloper_t::{H5S_SELECT_OR, H5S_SELECT_SET};
use hdf5_sys::h5s::*;

use super::c_name;

/// The dataspace of a dataset or an attribute.
pub fn of(shape: &Shape) -> Result<Dataspace> {
    match &shape.dims {
        None => adopt!(Dataspace, H5Screate(H5S_class_t::H5S_NULL)),
        Some(dims) => simple(dims, &shape.limits),
    }
}

/// A dataspace of this extent, which can grow up to the limits.
pub fn simple(dims: &[u64], limits: &[u64]) -> Result<Dataspace> {
    if dims.len() != limits.len() {
        return Err("a shape and its limits differ in rank".into());
    }
    let rank = c_rank(dims)?;
    // SAFETY: `dims` and `limits` each have `rank` numbers. The identifier is new.
    unsafe { hdf5::from_id(checked!(H5Screate_simple(rank, dims.as_ptr(), limits.as_ptr()))?) }
}

/// The number of axes of a shape, as libhdf5 takes it.
pub fn c_rank(shape: &[u64]) -> Result<i32> {
    shape.len().try_into().map_err(|_| "a shape has too many axes".into())
}

/// libhdf5 is never told the length of an index: it reads a number for each axis of the dataspace.
pub fn ensure_rank(space: &Dataspace, rank: usize) -> Result<()> {
    let axes = call!(H5Sget_simple_extent_ndims(space.id()))?;
    if axes as usize == rank { Ok(()) } else { Err("an index has the wrong rank".into()) }
}

/// The dataspace of a dataset, with these cells selected.
pub fn selected(shape: &Shape, cells: &Cells) -> Result<Dataspace> {
    let space = of(shape)?;
    let id = space.id();
    if let Some(rank) = cells.rank() {
        ensure_rank(&space, rank)?;
    }
    match cells {
        Cells::All => {}
        Cells::Regular(axes) => select_slab(&space, H5S_SELECT_SET, axes)?,
        Cells::Points(rank @ 1.., points) if !points.is_empty() => {
            let count = points.len() / rank;
            // SAFETY: the space has `rank` axes, and `points` has that many numbers `count` times.
            unsafe { checked!(H5Sselect_elements(id, H5S_SELECT_SET, count, points.as_ptr())) }?;
        }
        Cells::Blocks(rank @ 1.., corners) => {
            call!(H5Sselect_none(id))?;
            for block in corners.chunks_exact(2 * rank) {
                let axis = |(&first, &last): (&u64, &u64)| {
                    [first, 1, 1, last.saturating_add(1).saturating_sub(first)]
                };
                let axes = Vec::from_iter(block.iter().zip(&block[*rank..]).map(axis));
                select_slab(&space, H5S_SELECT_OR, &axes)?;
            }
        }
        Cells::Nothing | Cells::Points(..) | Cells::Blocks(..) => {
            call!(H5Sselect_none(id)).map(drop)?
        }
    }
    Ok(space)
}

/// Selects by the start, stride, count and block of each axis.
fn select_slab(space: &Dataspace, operation: H5S_seloper_t, axes: &[[u64; 4]]) -> Result<()> {
    ensure_rank(space, axes.len())?;
    let fields: [Dims; 4] = [0, 1, 2, 3].map(|at| axes.iter().map(|axis| axis[at]).collect());
    let [start, stride, count, block] = fields.each_ref().map(|field| field.as_ptr());
    // SAFETY: each field has a number for each axis of the space.
    unsafe { checked!(H5Sselect_hyperslab(space.id(), operation, start, stride, count, block)) }
        .map(drop)
}

/// Selects one box of a dataspace. A scalar's is selected already.
pub fn select_box(space: &Dataspace, start: &[u64], extent: &[u64]) -> Result<()> {
    ensure_rank(space, start.len())?;
    ensure_rank(space, extent.len())?;
    if !start.is_empty() {
        let (start, count) = (start.as_ptr(), extent.as_ptr());
        // SAFETY: both have a number for each axis of the space. A null stride or block means 1.
        unsafe {
            checked!(H5Sselect_hyperslab(space.id(), H5S_SELECT_SET, start, null(), count, null()))
        }?;
    }
    Ok(())
}

/// Adds a source to the definition of a virtual dataset.
pub fn map(properties: &PropertyList, shape: &Shape, mapping: &Mapping) -> Result<()> {
    let to = selected(shape, &mapping.to)?;
    // The extent of a source is not stored: any will do that has the right number of elements.
    let dims = match (mapping.from.rank(), &mapping.to) {
        (Some(rank), _) => Dims::from_elem(1, rank),
        (None, Cells::Regular(axes)) => {
            let once = |count| if count == H5S_UNLIMITED { 1 } else { count };
            axes.iter().map(|&[_, _, count, block]| volume(&[once(count), block])).collect()
        }
        (None, _) => Dims::from_elem(call!(H5Sget_select_npoints(to.id()))? as u64, 1),
    };
    let source = Shape { limits: Dims::from_elem(H5S_UNLIMITED, dims.len()), dims: Some(dims) };
    let from = selected(&source, &mapping.from)?;
    let (file, dataset) = (c_name(mapping.file.as_bytes())?, c_name(mapping.dataset.as_bytes())?);
    call!(H5Pset_virtual(properties.id(), to.id(), &file, &dataset, from.id())).map(drop)
}
