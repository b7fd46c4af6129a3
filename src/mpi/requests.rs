//! Byte ranges, cut to what one MPI-IO call can take.

use dumpview_formats::{ByteRange, text};

/// MPI counts are signed and 32 bits wide.
const LARGEST_REQUEST: u64 = 1 << 30;

/// The most bytes of one call. `DUMPVIEW_MPI_REQUEST_LIMIT` can lower it.
pub fn limit() -> u64 {
    let lowered = std::env::var("DUMPVIEW_MPI_REQUEST_LIMIT").ok();
    let lowered = lowered.and_then(|size| text::parse_offset(&size).ok());
    lowered.map_or(LARGEST_REQUEST, |size| size.clamp(1, LARGEST_REQUEST))
}

/// What one call moves.
#[derive(Debug, Default, PartialEq)]
pub struct Request {
    /// Ascending and disjoint.
    pub ranges: Vec<ByteRange>,
}

impl Request {
    pub fn len(&self) -> u64 {
        self.ranges.iter().map(|range| range.len()).sum()
    }

    pub fn hull(&self) -> ByteRange {
        let ends = self.ranges.first().zip(self.ranges.last());
        ends.map_or(ByteRange::at(0, 0), |(first, last)| first.hull(*last))
    }
}

/// The ranges in their order, as the fewest requests of at most `limit` bytes.
pub fn split(ranges: &[ByteRange], limit: u64) -> Vec<Request> {
    let (mut requests, mut room) = (Vec::<Request>::new(), 0);
    for mut left in ranges.iter().copied() {
        while !left.is_empty() {
            if room == 0 {
                requests.push(Request::default());
                room = limit;
            }
            let taken = ByteRange::at(left.start, left.len().min(room));
            requests.last_mut().expect("one was just begun").ranges.push(taken);
            (left.start, room) = (taken.end, room - taken.len());
        }
    }
    requests
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_are_cut_at_the_limit() {
        let of = |pairs: &[(u64, u64)]| pairs.iter().map(|&(a, b)| ByteRange::new(a, b)).collect();
        let ranges: Vec<_> = of(&[(0, 3), (20, 32)]);
        let expected = [of(&[(0, 3), (20, 23)]), of(&[(23, 29)]), of(&[(29, 32)])];
        assert_eq!(split(&ranges, 6), expected.map(|ranges| Request { ranges }));
    }

    #[test]
    fn no_request_overflows_a_count() {
        let requests = split(&[ByteRange::at(7, 5 << 30)], LARGEST_REQUEST);
        assert!(requests.iter().all(|request| i32::try_from(request.len()).is_ok()));
        assert_eq!(requests.iter().map(Request::len).sum::<u64>(), 5 << 30);
    }
}
