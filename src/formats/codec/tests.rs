use std::sync::LazyLock;

use itertools::Itertools;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use super::*;

/// A chunk that libhdf5 encoded, and the CRC-32 of what libhdf5 decodes it to.
#[derive(Clone, Debug)]
struct Sample {
    name: &'static str,
    filters: Vec<Filter>,
    skipped: u32,
    size: u64,
    crc: u32,
    stored: Vec<u8>,
}

static SAMPLES: LazyLock<Vec<Sample>> = LazyLock::new(|| {
    let lines = include_str!("chunks.txt").lines();
    lines.filter(|line| !line.starts_with('#')).map(Sample::parse).collect()
});

impl Sample {
    fn parse(line: &'static str) -> Self {
        let (name, filters, skipped, size, crc, hex) = line.split(' ').collect_tuple().unwrap();
        let filters = filters.split('+').map(|numbers| {
            let numbers: Vec<u32> = numbers.split(',').map(|text| text.parse().unwrap()).collect();
            filter(numbers[0], &numbers[1..])
        });
        let byte = |at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap();
        Sample {
            name,
            filters: filters.collect(),
            skipped: skipped.parse().unwrap(),
            size: size.parse().unwrap(),
            crc: u32::from_str_radix(crc, 16).unwrap(),
            stored: (0..hex.len()).step_by(2).map(byte).collect(),
        }
    }

    fn named(name: &str) -> Self {
        SAMPLES.iter().find(|sample| sample.name == name).unwrap().clone()
    }

    fn crc_by(&self, decoder: &mut Decoder) -> Result<u32, DecodeError> {
        let decoded = decoder.decode(&self.filters, self.skipped, &self.stored, self.size)?;
        assert_eq!(decoded.len() as u64, self.size);
        Ok(libdeflater::crc32(decoded))
    }

    fn error(&self) -> DecodeError {
        self.crc_by(&mut Decoder::default()).expect_err(self.name)
    }
}

fn filter(id: u32, parameters: &[u32]) -> Filter {
    Filter { id, name: String::new(), parameters: parameters.into() }
}

#[test]
fn chunks_decode_as_libhdf5_decodes_them() {
    let mut decoder = Decoder::default();
    let both_ways = SAMPLES.iter().chain(SAMPLES.iter().rev());
    let wrong = both_ways.filter_map(|sample| match sample.crc_by(&mut decoder) {
        Ok(crc) if crc == sample.crc => None,
        result => Some(format!("{}: {result:?}", sample.name)),
    });
    assert_eq!(wrong.unique().join("\n"), "");
    let used = SAMPLES.iter().flat_map(|sample| &sample.filters).map(|filter| filter.id);
    let of_hdf5 = SUPPORTED.iter().filter(|(id, _)| *id < super::adios2::OPERATOR);
    assert_eq!(used.unique().count(), of_hdf5.count());
}

#[test]
fn a_chunk_cut_in_half_is_damaged() {
    for mut sample in SAMPLES.iter().cloned() {
        sample.stored.truncate(sample.stored.len() / 2);
        assert!(sample.error().is_damage(), "{}: {}", sample.name, sample.error());
    }
}

#[test]
fn a_chunk_of_another_size_is_damaged() {
    for sample in SAMPLES.iter() {
        for size in [sample.size - 1, sample.size + 1, MAX_DECODED_SIZE] {
            let error = Sample { size, ..sample.clone() }.error();
            assert!(error.is_damage(), "{} as {size} bytes: {error}", sample.name);
        }
    }
}

#[test]
fn a_zeroed_chunk_is_damaged_if_it_was_compressed() {
    let compressors = [DEFLATE, SZIP, SCALEOFFSET, BZIP2, LZF, BLOSC, LZ4, ZSTD, BLOSC2];
    for mut sample in SAMPLES.iter().cloned() {
        let is_compressed = (sample.stored.len() as u64) < sample.size;
        if is_compressed && sample.filters.iter().any(|filter| compressors.contains(&filter.id)) {
            sample.stored.fill(0);
            assert!(sample.error().is_damage(), "{}: {}", sample.name, sample.error());
        }
    }
}

#[test]
fn limits_and_unknown_filters_are_not_damage() {
    let sample = Sample::named("shuffle-deflate-fletcher32");
    let size = MAX_DECODED_SIZE + 1;
    assert_eq!(Sample { size, ..sample.clone() }.error(), DecodeError::TooLarge(size));

    let mut unknown = sample.clone();
    unknown.filters[0] = Filter { name: "sz\x1b; see elsewhere".into(), ..filter(32017, &[]) };
    assert_eq!(unknown.error().to_string(), "filter 32017 (sz\\u{1b}) is not supported");
    unknown.stored[9] ^= 1;
    assert_eq!(unknown.error(), DecodeError::Checksum("fletcher32".into()));

    let odd = Sample { filters: vec![filter(BITSHUFFLE, &[0, 4, 4, 0, 9])], ..sample };
    assert_eq!(odd.error().to_string(), "bitshuffle with this compressor is not supported");
}

#[test]
fn zeros_in_place_of_a_zfp_stream_of_varying_rate_are_damage() {
    let mut sample = Sample::named("zfp-reversible-f4");
    sample.stored.fill(0);
    assert_eq!(
        sample.error().to_string(),
        "zfp cannot decode it: the stream goes on after its last value"
    );
}

#[test]
fn later_versions_and_plug_ins_of_zfp_and_blosc2_are_not_damage() {
    let mut zfp = Sample::named("zfp-rate-1d");
    zfp.filters[0].parameters[1] += 1 << 24;
    assert_eq!(zfp.error().to_string(), "zfp in this version is not supported");

    const CHUNK_AT: usize = 97;
    for (at, byte) in [(0, 6), (2, 0xc5), (16, 35), (31, 1)] {
        let mut blosc2 = Sample::named("blosc2-zstd");
        blosc2.stored[CHUNK_AT + at] = byte;
        assert!(!blosc2.error().is_damage(), "byte {at}: {}", blosc2.error());
    }
}

#[test]
fn a_claim_beyond_the_stream_is_refused_before_room_is_made() {
    let stored = [&MAX_DECODED_SIZE.to_be_bytes()[..], &[0, 0, 1, 0], &[0; 100]].concat();
    let error = Decoder::default().decode(&[filter(LZ4, &[])], 0, &stored, MAX_DECODED_SIZE).err();
    let expected = "lz4 cannot decode it: its header claims more than the stream can hold";
    assert_eq!(error.unwrap().to_string(), expected);
}

#[test]
fn fletcher32_has_its_known_values_in_both_stored_forms() {
    assert_eq!(fletcher32::checksum(b"abcde"), 0x4ff0_29c7);
    assert_eq!(fletcher32::checksum(&[0xff; 100_000]), 0xffff_ffff);
    assert_eq!(fletcher32::checksum(&[0; 1000]), 0);
    for stored in [b"abcde\xc7\x29\xf0\x4f", b"abcde\x29\xc7\x4f\xf0"] {
        let filters = [filter(FLETCHER32, &[])];
        assert_eq!(Decoder::default().decode(&filters, 0, stored, 5), Ok(&b"abcde"[..]));
    }
}

fn any_sample() -> impl Strategy<Value = Sample> {
    any::<Index>().prop_map(|index| index.get(&SAMPLES).clone())
}

fn seeded(cases: u32) -> ProptestConfig {
    let rng_seed = RngSeed::Fixed(4);
    ProptestConfig { cases, rng_seed, failure_persistence: None, ..ProptestConfig::default() }
}

proptest! {
    #![proptest_config(seeded(4000))]

    #[test]
    fn changed_bytes_never_panic_nor_pass_a_checksum(
        mut sample in any_sample(),
        changes in prop::collection::vec((any::<Index>(), any::<bool>(), any::<u8>()), 1..4),
    ) {
        let (intact, len) = (sample.clone(), sample.stored.len());
        for (index, in_header, byte) in changes {
            sample.stored[index.index(if in_header { len.min(24) } else { len })] = byte;
        }
        let mut decoder = Decoder::default();
        let result = sample.crc_by(&mut decoder);
        let is_summed = |filter: &Filter| [DEFLATE, BZIP2, FLETCHER32].contains(&filter.id);
        if sample.skipped == 0 && sample.filters.iter().any(is_summed) {
            prop_assert!(result.is_err() || result == Ok(sample.crc));
        }
        prop_assert_eq!(intact.crc_by(&mut decoder), Ok(intact.crc));
    }

    #[test]
    fn changed_pipelines_never_panic_nor_show_an_earlier_chunk(
        mut sample in any_sample(),
        other in any_sample(),
        (which, position) in any::<(Index, Index)>(),
        value in prop_oneof![0..70u32, any::<u32>(), Just(u32::MAX)],
        skipped in prop_oneof![3 => Just(0), 1 => 0..8u32],
        extended in prop::bool::weighted(0.2),
    ) {
        let parameters = &mut which.get_mut(&mut sample.filters).parameters;
        if !parameters.is_empty() {
            *position.get_mut(parameters) = value;
        }
        sample.skipped = skipped;
        if extended {
            sample.filters.splice(..0, other.filters.clone());
        }
        let mut used = Decoder::default();
        prop_assert_eq!(other.crc_by(&mut used), Ok(other.crc));
        prop_assert_eq!(sample.crc_by(&mut used), sample.crc_by(&mut Decoder::default()));
    }
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn fletcher32_in_lanes_equals_the_plain_sums(len in 1..60_000usize, step in 1..=255u8) {
        let data = (0..len).map(|i| ((i * i / 7) as u8).wrapping_mul(step) | 1).collect_vec();
        let (mut first, mut second) = (0, 0);
        for word in data.chunks(2) {
            first += u32::from(word[0]) << 8 | u32::from(*word.get(1).unwrap_or(&0));
            first = (first & 0xffff) + (first >> 16);
            second += first;
            second = (second & 0xffff) + (second >> 16);
        }
        prop_assert_eq!(fletcher32::checksum(&data), second << 16 | first);
    }
}
