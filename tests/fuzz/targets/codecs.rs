//! Any bytes through any pipeline of filters.
//!
//! An input is a line `FILTERS SKIPPED SIZE`, spelt as in `src/formats/codec/chunks.txt`, and then
//! the stored chunk.
#![no_main]

use dumpview_formats::codec::{Decoder, Filter};
use libfuzzer_sys::{Corpus, fuzz_target};

/// As in HDF5.
const MOST_FILTERS: usize = 32;
/// A flat chunk can really be this large; the tests try larger ones, which would slow the search.
const LARGEST: u64 = 1 << 22;

fuzz_target!(|input: &[u8]| -> Corpus {
    let Some((filters, skipped, size, stored)) = parse(input) else { return Corpus::Reject };
    let mut decoder = Decoder::default();
    let first = decoder.decode(&filters, skipped, stored, size).map(<[u8]>::to_vec);
    if let Ok(decoded) = &first {
        assert_eq!(decoded.len() as u64, size);
    }
    // Buffers are never cleared, so a decoder that skips a byte would show an earlier chunk.
    let shuffle = Filter { id: 2, name: String::new(), parameters: vec![2] };
    let other = vec![0xa5; size.min(1 << 16) as usize];
    let mut used = Decoder::default();
    used.decode(&[shuffle.clone(), shuffle], 0, &other, other.len() as u64).unwrap();
    assert!(used.decode(&filters, skipped, stored, size).map(<[u8]>::to_vec) == first);
    Corpus::Keep
});

fn parse(input: &[u8]) -> Option<(Vec<Filter>, u32, u64, &[u8])> {
    let (line, rest) = input.split_at(input.iter().position(|&byte| byte == b'\n')?);
    let mut words = str::from_utf8(line).ok()?.split(' ');
    let filters = words.next()?.split('+').take(MOST_FILTERS).map(|filter| {
        let mut numbers = filter.split(',');
        let id = numbers.next()?.parse().ok()?;
        let parameters = numbers.map(|number| number.parse().ok()).collect::<Option<_>>()?;
        Some(Filter { id, name: String::new(), parameters })
    });
    let (skipped, size) = (words.next()?.parse().ok()?, words.next()?.parse::<u64>().ok()?);
    Some((filters.collect::<Option<_>>()?, skipped, size.min(LARGEST), &rest[1..]))
}
