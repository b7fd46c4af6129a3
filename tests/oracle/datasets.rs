//! Random datasets: shape, layout, chunk index, filters, and which parts get written.

use std::ops::Range;

use dumpview_formats::Value;
use fastrand::Rng;
use hdf5::dataset::{AllocTime, ChunkOpts, FillTime, Layout};
use hdf5::filters::{Filter, SZip, ScaleOffset};
use hdf5::{Dataset, Extent, Extents, Group, Hyperslab, Result, SliceOrIndex};
use itertools::Itertools;
use ndarray::{ArrayD, IxDyn};

use crate::types::{Class, Sample};
use crate::{one_in, pick};

/// A range along each axis.
pub type Part = Vec<Range<usize>>;

/// A dataset with more elements is written and compared only in parts.
pub const MOST_WHOLE: usize = 4000;

/// A dataset that was written.
pub struct Written {
    pub path: String,
    pub parts: Vec<Part>,
    /// Has libhdf5 read a part of it.
    pub read: fn(&Dataset, &Part) -> Vec<Value>,
}

/// The shapes and settings from which libhdf5 chooses each way of storing. Before the format of
/// version 1.10, all chunked ones get a version 1 B-tree.
#[derive(Clone, Copy, PartialEq)]
enum Storing {
    Compact,
    Contiguous,
    SingleChunk,
    Implicit,
    FixedArray,
    ExtensibleArray,
    BTree,
}

pub fn write<T: Sample>(group: &Group, name: &str, random: &mut Rng) -> Result<Written> {
    use Storing::*;
    let growing = [FixedArray, ExtensibleArray, BTree];
    let storings = [&[Compact, Contiguous, SingleChunk, Implicit][..], &growing, &growing].concat();
    let (storing, (datatype, class)) = (pick(random, &storings), T::stored(random)?);
    let is_sparse = growing.contains(&storing) && one_in(random, 8);
    let shape = shape(storing, is_sparse, random);
    let chunk = chunk(storing, &shape, is_sparse, random);

    let mut builder = group.new_dataset_builder().empty_as(&datatype);
    if let Some(chunk) = chunk.as_ref().filter(|_| storing != Implicit) {
        builder = builder.set_filters(&filters(class, chunk.iter().product(), random));
    }
    builder = builder.fill_time(FillTime::Alloc).obj_track_times(random.bool());
    if class != Class::Variable && random.bool() {
        builder = builder.fill_value(T::draw(random));
    }
    if storing == Implicit || (!is_sparse && one_in(random, 8)) {
        builder = builder.alloc_time(Some(AllocTime::Early));
    }
    builder = match chunk {
        Some(chunk) if one_in(random, 8) => {
            builder.chunk(chunk).chunk_opts(ChunkOpts::DONT_FILTER_PARTIAL_CHUNKS)
        }
        Some(chunk) => builder.chunk(chunk),
        None if storing == Compact => builder.layout(Layout::Compact),
        None => builder,
    };
    let limits = limits(storing, &shape, random);
    let dataset = builder.shape(extents(&shape, &limits)).create(name)?;

    let mut parts = fill::<T>(&dataset, random)?;
    if growing.contains(&storing) && !is_sparse && one_in(random, 3) {
        let resized =
            |(len, most): (&usize, &Option<usize>)| random.usize(..=most.unwrap_or(len + 9));
        dataset.resize(shape.iter().zip(&limits).map(resized).collect_vec())?;
        parts.extend(fill::<T>(&dataset, random)?);
    }
    Ok(Written { path: dataset.name(), parts, read: read::<T> })
}

/// A sparse dataset has so many chunks that its index has several levels, or pages.
fn shape(storing: Storing, is_sparse: bool, random: &mut Rng) -> Vec<usize> {
    let least_axes = match storing {
        Storing::Compact | Storing::Contiguous => 0,
        Storing::BTree => 2,
        _ => 1,
    };
    let axes = random.usize(least_axes..=if is_sparse { 2 } else { 4 });
    let longest = match storing {
        _ if is_sparse => [0, 400_000, 700],
        Storing::Compact => [0, 200, 14],
        _ => [0, 3000, 50],
    };
    let longest =
        longest.get(axes).copied().unwrap_or(if storing == Storing::Compact { 4 } else { 8 });
    (0..axes).map(|_| random.usize(1..=longest)).collect()
}

fn chunk(
    storing: Storing,
    shape: &[usize],
    is_sparse: bool,
    random: &mut Rng,
) -> Option<Vec<usize>> {
    let any = |&len: &usize| match is_sparse || one_in(random, 4) {
        true => random.usize(1..=len.min(3)),
        false => random.usize(1..=len),
    };
    match storing {
        Storing::Compact | Storing::Contiguous => None,
        Storing::SingleChunk => Some(shape.into()),
        _ => Some(shape.iter().map(any).collect()),
    }
}

/// How far each axis may grow; `None` is without limit.
fn limits(storing: Storing, shape: &[usize], random: &mut Rng) -> Vec<Option<usize>> {
    let unlimited = match storing {
        Storing::Implicit | Storing::FixedArray => 0,
        Storing::ExtensibleArray => 1,
        Storing::BTree => random.usize(2..=shape.len()),
        _ => return shape.iter().copied().map(Some).collect(),
    };
    let mut limits = shape.iter().map(|len| Some(len + pick(random, &[0, 0, 1, 5]))).collect_vec();
    let mut axes = (0..shape.len()).collect_vec();
    random.shuffle(&mut axes);
    axes[..unlimited].iter().for_each(|&axis| limits[axis] = None);
    limits
}

fn extents(shape: &[usize], limits: &[Option<usize>]) -> Extents {
    match shape {
        [] => Extents::Scalar,
        _ => shape
            .iter()
            .zip(limits)
            .map(|(&len, &most)| Extent::new(len, most))
            .collect_vec()
            .into(),
    }
}

fn filters(class: Class, chunk_len: usize, random: &mut Rng) -> Vec<Filter> {
    let coding = pick(random, &[SZip::Entropy, SZip::NearestNeighbor]);
    let szip = Filter::SZip(coding, 2 * random.u8(1..=16));
    let first = match (class, random.u32(..5)) {
        (Class::Integer | Class::Float, 0) if chunk_len >= 32 => return vec![szip],
        (Class::Integer, 1) => Some(Filter::ScaleOffset(ScaleOffset::Integer(0))),
        (Class::Float, 1) => Some(Filter::ScaleOffset(ScaleOffset::FloatDScale(random.u8(..5)))),
        (Class::OddInteger | Class::Composite, 0..2) => Some(Filter::NBit),
        _ => None,
    };
    let mut rest = vec![Filter::Shuffle, Filter::Deflate(random.u8(..=9))];
    if class != Class::Variable && !matches!(first, Some(Filter::ScaleOffset(_))) {
        rest.insert(pick(random, &[0, 2, 2]), Filter::Fletcher32);
    }
    first.into_iter().chain(rest.into_iter().filter(|_| one_in(random, 3))).collect()
}

/// A random part of a shape that is not empty, of at most about [`MOST_WHOLE`] elements.
pub fn any_part(shape: &[usize], random: &mut Rng) -> Part {
    let longest = (MOST_WHOLE as f64).powf(1.0 / shape.len() as f64) as usize;
    let along = |&len: &usize| {
        let start = random.usize(..len);
        start..random.usize(start + 1..=len.min(start + longest))
    };
    shape.iter().map(along).collect()
}

/// Writes all of it, some parts, or nothing.
fn fill<T: Sample>(dataset: &Dataset, random: &mut Rng) -> Result<Vec<Part>> {
    let shape = dataset.shape();
    let parts = match dataset.size() {
        0 => Vec::new(),
        ..=MOST_WHOLE if random.bool() => vec![shape.iter().map(|&len| 0..len).collect()],
        _ => (0..random.usize(..4)).map(|_| any_part(&shape, random)).collect_vec(),
    };
    for part in &parts {
        let extent = part.iter().map(Range::len).collect_vec();
        let values = ArrayD::from_shape_simple_fn(extent, || T::draw(random));
        dataset.write_slice(&values, selection(part))?;
    }
    Ok(parts)
}

fn read<T: Sample>(dataset: &Dataset, part: &Part) -> Vec<Value> {
    dataset.read_slice::<T, _, IxDyn>(selection(part)).unwrap().iter().map(T::value).collect()
}

fn selection(part: &Part) -> Hyperslab {
    part.iter().cloned().map(SliceOrIndex::from).collect_vec().into()
}
