use std::sync::Arc;

use dumpview_formats::rescue::{Evidence, Refusal, Rescue};
use dumpview_formats::values::{AnyRules, NoRules};
use dumpview_formats::*;

use super::*;
use crate::work::Control;

struct Bare;

impl FormatFile for Bare {
    fn rescue(&self, _: &Layout, _: Evidence) -> Result<Rescue<'_>, Refusal> {
        unreachable!("pictures rescue nothing")
    }

    fn root(&self) -> Node {
        Node::group("file")
    }
    fn visit_structures(&self, _: &mut dyn FnMut(ByteRange, Kind)) {}
    fn visit_metadata(&self, _: &mut dyn FnMut(&str, Value)) {}
    fn attributes(&self, _: ArrayId) -> Vec<(String, Value)> {
        Vec::new()
    }
    fn prepare_rules(&self, _: &Layout, _: &mut Findings) -> Box<dyn AnyRules> {
        Box::new(NoRules)
    }
}

/// A file of these doubles, with arrays of this shape at these offsets.
fn layout(values: impl IntoIterator<Item = f64>, shape: &[u64], offsets: &[u64]) -> Layout {
    let source = Source::in_memory("file", values.into_iter().flat_map(f64::to_le_bytes).collect());
    let arrays = offsets.iter().map(|&offset| {
        Array::new(
            format!("/{offset}"),
            Number::F64.into(),
            shape.into(),
            Storage::Contiguous { offset, partition: None },
        )
    });
    Layout::new(
        &Arc::new(source),
        Summary::default(),
        arrays.collect(),
        Findings::default(),
        0,
        Bare,
    )
}

fn looking(room: (usize, usize)) -> Viewpoint {
    Viewpoint { room, ..Viewpoint::default() }
}

#[test]
fn one_byte_of_gap_or_overlap_shows_in_the_map() {
    let layout = layout(vec![1.0; 3000], &[1000], &[0, 8001, 16000]);
    let map = FileMap::new(
        &layout,
        &Damage::new(&[], layout.source.extents()),
        ByteRange::new(0, 30000),
        6000,
    );
    let found = |of: fn(&MapStretch) -> Option<ByteRange>| {
        Vec::from_iter(map.stretches.iter().filter_map(of))
    };
    assert_eq!(found(|stretch| stretch.gap), [ByteRange::at(8000, 1)]);
    assert_eq!(found(|stretch| stretch.overlap), [ByteRange::at(16000, 1)]);
    assert_eq!(map.stretches.iter().position(|stretch| stretch.missing), Some(4));
}

#[test]
fn a_slice_averages_what_shares_a_pixel_and_keeps_its_nan() {
    let values = (0..8 * 8 * 8).map(|at| if at == 3 * 64 + 63 { f64::NAN } else { f64::from(at) });
    let layout = layout(values, &[8, 8, 8], &[0]);
    let (field, reader) = (Field::new(&layout, 0, 0).unwrap(), layout.reader());
    let point = field.point_of(&reader, &[3, 0, 0]);
    let heat =
        field.picture(&reader, &looking((4, 4)), point, &[3, 0, 0], &Control::default()).unwrap();
    assert_eq!((heat.layer.clone(), heat.pixels[1].count), (3.0..4.0, 4));
    assert!((heat.pixels[1].mean - (194 + 195 + 202 + 203) as f64 / 4.0).abs() < 1e-9);
    assert_eq!(
        (heat.pixels[15].not_finite.is_some(), heat.pixels[15].element),
        (true, Some((0, 255)))
    );
}

#[test]
fn a_window_keeps_proportions_and_zooms_towards_its_point() {
    let domain = Bounds::sized([0.0; 3], [4.0, 1.0, 4.0]);
    let view = Viewpoint { pixel_height: Some(2.0), ..looking((100, 20)) };
    let whole = Window::new(&domain, &view, [4.0; 3], true);
    assert_eq!((whole.plane.0, whole.width, whole.height), ([0, 2, 1], 40, 20));
    assert_eq!(whole.pixel_at(whole.point), Some(39));
    let near = Window::new(&domain, &Viewpoint { zoom: 2, ..view }, [4.0; 3], true);
    assert_eq!((near.bounds.low, near.width), ([1.5, 0.0, 3.0], 100));
}

#[test]
fn a_histogram_counts_what_the_file_has() {
    let layout = layout([1.0, 10.0, 10.0, 1000.0, 0.0, f64::NAN], &[8], &[0]);
    let all = Distribution::of(&layout.reader(), 0, 0..8, &Control::default()).unwrap();
    assert_eq!((all.stats.count, all.stats.nan, all.missing), (6, 1, 2));
    assert_eq!(
        (all.histogram(4, false).1, all.histogram(4, true).1),
        (vec![4, 0, 0, 1], vec![1, 2, 0, 1])
    );
}

#[test]
fn a_search_skips_the_run_that_it_is_in_and_goes_round() {
    let value =
        |at| if (10..40).contains(&at) || (50..55).contains(&at) || at >= 180 { 0.0 } else { 1.0 };
    let layout = layout((0..200).map(value), &[50, 2], &[0, 800]);
    let next = |array, index: [u64; 2], inclusive| {
        let found = seek(&layout, Sought::Zeros, (array, &index), inclusive, &Control::default());
        found.map(|found| (found.array, found.index.to_vec(), found.count)).unwrap()
    };
    assert_eq!(next(0, [5, 0], true), (0, vec![5, 0], 30));
    assert_eq!(next(0, [5, 0], false), (1, vec![40, 0], 20));
    assert_eq!(next(1, [45, 1], true), (0, vec![5, 0], 30));
    assert_eq!(seek(&layout, Sought::NotFinite, (0, &[0, 0]), true, &Control::default()), None);
}
