use dumpview_formats::codec::Filter;
use dumpview_formats::{Array, BlockKind, Chunks, IndexBox, Number, Partition, Storage};
use itertools::Itertools;
use proptest::prelude::{Just, ProptestConfig, Strategy as Generator, any, prop, prop_oneof};
use proptest::test_runner::RngSeed;
use proptest::{prop_assert, prop_assert_eq, proptest};

use super::*;
use crate::scan::Tile;

fn strategy(name: &str) -> Strategy {
    name.parse().unwrap()
}

fn readers(count: usize) -> Readers {
    Readers::new(count).unwrap()
}

/// Up to three arrays of up to three axes, each cut into an uneven grid with some empty cells.
fn any_table() -> impl Generator<Value = Table> {
    let grid = prop::collection::vec(prop::collection::vec(0..6u64, 1..4), 0..4);
    let traits = prop::collection::vec((prop::option::of(0..6u32), any::<bool>(), 0..99u64), 81);
    (prop::collection::vec(grid, 0..4), traits).prop_map(|(grids, mut traits)| {
        let mut table = Table::default();
        for (array, grid) in grids.iter().enumerate() {
            table.shapes.push(grid.iter().map(|sizes| sizes.iter().sum()).collect());
            for cell in grid.iter().map(|sizes| 0..sizes.len()).multi_cartesian_product() {
                let axes = cell.iter().zip(grid);
                let (start, extent) =
                    axes.map(|(&at, sizes)| (sizes[..at].iter().sum::<u64>(), sizes[at])).unzip();
                let (region, (source, is_plain, place)) =
                    (IndexBox { start, extent }, traits.pop().unwrap());
                let size = if is_plain { 2000 * region.volume() } else { 100 * place };
                let bytes = ByteRange::at(place << 32, size);
                table.chunks.push(Chunk { array, region, source, bytes, is_plain });
            }
        }
        table
    })
}

/// One array of one axis, in chunks of these sizes at a byte an element.
fn line(sizes: &[u64], is_plain: bool) -> Table {
    let mut end = 0;
    let chunks = sizes.iter().map(|&size| {
        let (region, bytes) = (IndexBox::new(&[end], &[size]), ByteRange::at(end, size));
        end += size;
        Chunk { array: 0, region, source: None, bytes, is_plain }
    });
    Table { chunks: chunks.collect(), shapes: vec![[end][..].into()] }
}

fn any_complete_strategy() -> impl Generator<Value = Strategy> {
    let plain = Strategy::choices(false).flat_map(Strategy::methods).collect_vec();
    let method = prop_oneof![
        3 => prop::sample::select(plain),
        1 => Just(Method::Balanced),
        1 => (1..4usize).prop_map(|axis| Method::Slice { axis }),
        1 => (1..4usize).prop_map(|axis| Method::BinPacking { axis }),
    ];
    (method.clone(), prop::option::of(method)).prop_map(|methods| match methods {
        (method, None) => Strategy::Plain(method),
        (within, Some(fallback)) => Strategy::ByHostname { within, fallback },
    })
}

fn any_readers() -> impl Generator<Value = Readers> {
    let hosts = |count| prop::collection::vec((0..4).prop_map(|host| format!("n{host}")), count);
    (hosts(1..12), hosts(0..6)).prop_map(|(own, writers)| Readers::on_hosts(own, writers).unwrap())
}

fn elements(chunk: usize, region: &IndexBox) -> impl Iterator<Item = (usize, Vec<u64>)> {
    (0..region.volume()).map(move |element| (chunk, region.index_at(element).to_vec()))
}

fn loads(table: &Table, name: &str, count: usize) -> Vec<u64> {
    let all = strategy(name).assign(table, &readers(count)).unwrap();
    all.iter().map(|shares| shares.iter().map(|share| share.region.volume()).sum()).collect()
}

/// The least that the largest of `count` consecutive groups can be, by trying every division.
fn best_maximum(sizes: &[u64], count: usize) -> u64 {
    let with_first =
        |len| sizes[..len].iter().sum::<u64>().max(best_maximum(&sizes[len..], count - 1));
    if count == 1 { sizes.iter().sum() } else { (0..=sizes.len()).map(with_first).min().unwrap() }
}

/// Merging as openPMD-api describes it, in cubic time.
fn merge_by_search(mut boxes: Vec<(IndexBox, usize)>) -> Vec<(IndexBox, usize)> {
    let union = |a: &IndexBox, b: &IndexBox| {
        (0..a.start.len()).find_map(|axis| {
            let (x, y) = (a.along(axis), b.along(axis));
            let fits = (x.end == y.start || y.end == x.start) && a.with(axis, y.clone()) == *b;
            fits.then(|| a.with(axis, x.start.min(y.start)..x.end.max(y.end)))
        })
    };
    loop {
        let mut pairs = (0..boxes.len()).tuple_combinations();
        let found = pairs.find_map(|(i, j)| Some((i, j, union(&boxes[i].0, &boxes[j].0)?)));
        let Some((i, j, joined)) = found else { return boxes };
        boxes.remove(j);
        let (_, source) = boxes.remove(i);
        boxes.push((joined, source));
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 500,
        rng_seed: RngSeed::Fixed(6),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_complete_strategy_loses_or_doubles_an_element(
        table in any_table(), strategy in any_complete_strategy(), readers in any_readers(),
    ) {
        let shares = strategy.assign(&table, &readers).unwrap().concat();
        let given = shares.iter().flat_map(|share| elements(share.chunk, &share.region));
        let all = table.chunks.iter().enumerate().flat_map(|(at, chunk)| elements(at, &chunk.region));
        prop_assert_eq!(given.sorted().collect_vec(), all.collect_vec());
    }

    #[test]
    fn every_tile_has_one_reader(
        tiles in prop::collection::vec((0..50u64, prop::option::of(0..6u32)), 0..30),
        strategy in any_complete_strategy(),
        readers in any_readers(),
    ) {
        let tile = |(bytes, writer)| Tile { range: ByteRange::default(), bytes, writer };
        let tiles = tiles.into_iter().map(tile).collect_vec();
        let owned = assign_tiles(&tiles, strategy, &readers).unwrap();
        prop_assert!(owned.iter().all(|own| own.is_sorted()));
        prop_assert!(owned.concat().into_iter().sorted().eq(0..tiles.len()));
    }

    #[test]
    fn bin_packing_stays_within_twice_the_ideal(
        sizes in prop::collection::vec(1..300u64, 20..60), count in 1..20usize,
    ) {
        let ideal = sizes.iter().sum::<u64>() / count as u64;
        let loads = loads(&line(&sizes, true), "bin-packing", count);
        prop_assert!(loads.iter().all(|load| *load <= 2 * ideal), "{loads:?}");
    }

    #[test]
    fn balanced_is_the_best_division_into_runs(
        sizes in prop::collection::vec(0..300u64, 0..10), count in 1..6usize,
    ) {
        let whole = loads(&line(&sizes, false), "balanced", count);
        prop_assert_eq!(whole.into_iter().max(), Some(best_maximum(&sizes, count)));
        let cut = loads(&line(&sizes, true), "balanced", count);
        prop_assert!(cut.iter().max().unwrap() - cut.iter().min().unwrap() <= 1, "{cut:?}");
    }

    #[test]
    fn balanced_keeps_file_order_and_filtered_chunks_whole(table in any_table(), count in 1..40usize) {
        let shares = Strategy::default().assign(&table, &readers(count)).unwrap().concat();
        let whole = |share: &Share| &table.chunks[share.chunk];
        prop_assert!(shares.is_sorted_by_key(|s| (whole(s).bytes.start, s.chunk, s.region.start.clone())));
        prop_assert!(shares.iter().all(|s| whole(s).is_plain || whole(s).region == s.region));
    }

    #[test]
    fn merging_equals_the_search_for_the_first_pair(
        boxes in prop::collection::vec(([0..4u64, 0..4u64], [0..3u64, 1..3u64]), 0..40),
    ) {
        let boxes = boxes.iter().map(|(start, extent)| IndexBox::new(start, extent)).zip(0..).collect_vec();
        prop_assert_eq!(merge(boxes.clone()), merge_by_search(boxes));
    }

    #[test]
    fn a_strategy_reads_back_from_its_name(strategy in any_complete_strategy()) {
        prop_assert_eq!(strategy.to_string().parse(), Ok(strategy));
    }
}

#[test]
fn names_of_openpmd_are_understood_and_others_explained() {
    assert_eq!(strategy("ByCuboidSlice:2").to_string(), "slice:2");
    assert_eq!(strategy("ByHostname,round_robin").to_string(), "by-hostname,round-robin,balanced");
    for wrong in ["", "blocks:1", "slice:x", "blocks,fail", "by-hostname,fail,fail,fail"] {
        let message = wrong.parse::<Strategy>().unwrap_err().to_string();
        assert!(message.contains("is not a strategy; choose from balanced, "), "{message}");
    }
}

#[test]
fn what_cannot_be_assigned_is_refused_by_name() {
    assert_eq!(Readers::new(0).unwrap_err(), AssignError::ReaderCount);
    let by_host = strategy("by-hostname").assign(&line(&[1], true), &readers(2));
    assert_eq!(by_host, Err(AssignError::NoHosts));
    let tiles = [Tile { range: ByteRange::at(0, 9), bytes: 9, writer: None }];
    let dropped = assign_tiles(&tiles, strategy("discard"), &readers(2));
    assert_eq!(dropped, Err(AssignError::Unassigned(1)));
}

/// 5 x 4 doubles at byte 1000, in chunks of 4 x 4 that each take `size` bytes.
fn chunked(filters: Vec<Filter>, size: u64) -> Array {
    let stored = [0, 1].map(|number| dumpview_formats::Chunk {
        number,
        bytes: ByteRange::at(1000 + number * size, size),
        skipped_filters: 0,
    });
    let chunks = Chunks { shape: [4, 4][..].into(), filters, stored: stored.into(), lost: vec![] };
    Array::new("/a".into(), Number::F64.into(), [5, 4][..].into(), Storage::Chunked(chunks.into()))
}

fn contiguous(shape: &[u64], partition: Option<Partition>) -> Array {
    let storage = Storage::Contiguous { offset: 1000, partition: partition.map(Into::into) };
    Array::new("/a".into(), Number::F64.into(), shape.into(), storage)
}

fn plan(array: Array, name: &str, count: usize) -> Plan {
    Plan::new(&[array], &[0], strategy(name), &readers(count)).unwrap()
}

fn described(reads: &[Read]) -> String {
    let one = |read: &Read| format!("{} {:?} {}", read.region, read.range.indices(), read.bytes);
    reads.iter().map(one).join("; ")
}

#[test]
fn a_part_of_a_plain_block_costs_its_elements_and_of_a_filtered_one_everything() {
    let plain = plan(chunked(Vec::new(), 128), "slice:1", 2);
    assert_eq!(described(&plain.reads[1]), "[0:4, 2:4] 1016..1128 64; [4:5, 2:4] 1144..1160 16");
    let deflate = Filter { id: 1, name: String::new(), parameters: Vec::new() };
    let filtered = plan(chunked(vec![deflate], 50), "slice:1", 2);
    assert_eq!(described(&filtered.reads[1]), "[0:4, 2:4] 1000..1050 50; [4:5, 2:4] 1050..1100 50");
    assert_eq!((filtered.balance.read_bytes(), filtered.balance.imbalance()), (200, 2.0));
}

#[test]
fn balanced_cuts_within_long_rows_only() {
    let long = plan(contiguous(&[3, 1000], None), "balanced", 2);
    let expected = "[1:2, 500:1000] 13000..17000 4000; [2:3, 0:1000] 17000..25000 8000";
    assert_eq!(described(&long.reads[1]), expected);
    assert_eq!(plan(contiguous(&[3, 3], None), "balanced", 5).balance.bytes, [24, 24, 24, 0, 0]);
}

#[test]
fn lost_and_empty_blocks_are_not_read() {
    let blocks = [(0, None, 2), (1, None, 0), (2, None, 5), (3, None, 4)];
    let mut partition = Partition::new(BlockKind::Patch, "particle", blocks);
    partition.blocks[2].lost = true;
    let array = contiguous(&[11], Some(partition));
    let reads = plan(array.clone(), "blocks", 1).reads;
    assert_eq!(described(&reads[0]), "[0:2] 1000..1016 16; [7:11] 1056..1088 32");
    assert_eq!(plan(array, "discard", 1).balance.unassigned_blocks, 2);
}

#[test]
fn shapes_too_large_to_count_are_planned_or_refused() {
    for shape in [&[u64::MAX][..], &[u64::MAX, u64::MAX], &[3, 1 << 62, 5], &[1 << 60]] {
        for strategy in Strategy::choices(false) {
            match Plan::new(&[contiguous(shape, None)], &[0], strategy, &readers(7)) {
                Ok(plan) => assert_eq!(plan.balance.unassigned_blocks, 0),
                Err(error) => assert_eq!(error, AssignError::TooManyCuts),
            }
        }
    }
}
