//! Real dumps, damaged in their bytes: each fault is one finding over the right range.

use std::ops::Range;

use proptest::prelude::*;
use serde_json::Value as Json;

use crate::dumpview;
use crate::support::{
    Checked, Scratch, deep_check, open_in_memory, range_of, read, sample, seeded,
};
use crate::writers::shamrock::Parts;

const SEDOV: &str = "sedov/sedov_0000002.sham";

struct Damaged {
    parts: Parts,
    bytes: Vec<u8>,
}

impl Damaged {
    fn of(name: &str) -> Self {
        let bytes = read(&sample(name));
        let parts = Parts::of(&bytes);
        assert_eq!(parts.bytes().len(), bytes.len());
        Damaged { parts, bytes }
    }

    fn put(&mut self, at: usize, bytes: &[u8]) -> Range<usize> {
        self.bytes[at..at + bytes.len()].copy_from_slice(bytes);
        at..at + bytes.len()
    }

    fn zero(&mut self, range: Range<usize>) -> Range<usize> {
        self.put(range.start, &vec![0; range.len()])
    }

    fn put_value(
        &mut self,
        entry: usize,
        field: &str,
        position: usize,
        value: f64,
    ) -> Range<usize> {
        self.put(self.parts.field(entry, field).start + 8 * position, &value.to_le_bytes())
    }

    fn add_to_count(&mut self, entry: usize, field: usize, change: i32) -> Range<usize> {
        let at = self.parts.payload(entry).start + 8 + 8 * field;
        let count = i32::from_le_bytes(*self.bytes[at..].first_chunk().unwrap());
        self.put(at, &(count + change).to_le_bytes())
    }

    /// Asserts that this is the only alarm, and that it covers the bytes.
    #[track_caller]
    fn gives(
        &self,
        check: fn(&std::path::Path) -> Checked,
        verdict: &str,
        code: &str,
        bytes: Range<usize>,
    ) -> Json {
        let scratch = Scratch::new();
        let checked = check(&scratch.write("dump.sham", &self.bytes));
        assert_eq!(checked.is(verdict).alarms(), [code], "{:#}", checked.0);
        checked.finding_over(code, bytes).clone()
    }
}

#[test]
fn a_cut_names_the_missing_bytes_and_what_they_held() {
    let whole = Damaged::of(SEDOV);
    let (size, last) = (whole.bytes.len(), 7);
    let cuts = [
        size - 8,
        whole.parts.field(last, "hpart").end,
        whole.parts.field(last, "hpart").start,
        whole.parts.payload(5).start,
    ];
    for cut in cuts {
        let damaged = Damaged { bytes: whole.bytes[..cut].into(), parts: whole.parts.clone() };
        assert_eq!(
            range_of(&damaged.gives(Checked::deep, "damaged", "shamrock.truncated", cut..size)),
            cut..size
        );
    }
    for cut in [0, 5, 100, 5000, whole.parts.headers().len() - 1] {
        let damaged = Damaged { bytes: whole.bytes[..cut].into(), parts: whole.parts.clone() };
        damaged.gives(Checked::quick, "damaged", "shamrock.truncated", cut..cut + 1);
    }

    let mut ranks = Damaged::of("sph_4ranks.sham");
    ranks.bytes.truncate(ranks.parts.field(5, "hpart").start + 20);
    let finding =
        ranks.gives(Checked::quick, "damaged", "shamrock.truncated", ranks.parts.payload(7));
    let particles = |entry| ranks.parts.field(entry, "hpart").len() / 8;
    let cut_patch = &ranks.parts.table["pids"][5];
    let lost = finding["lost"].as_str().unwrap();
    assert!(
        lost.contains(&format!("rank 3 ({} of 1,000 particles)", particles(6) + particles(7))),
        "{lost}"
    );
    assert!(
        lost.ends_with(&format!(
            "patch {cut_patch} of rank 2 ({} particles) from field `hpart` on",
            particles(5)
        )),
        "{lost}"
    );
}

#[test]
fn an_unwritten_patch_is_caught_without_reading_the_data() {
    let mut damaged = Damaged::of("sph_4ranks.sham");
    let hole = damaged.zero(damaged.parts.payload(2).start..damaged.parts.payload(3).end);
    for check in [Checked::quick, Checked::deep] {
        let finding = damaged.gives(check, "damaged", "shamrock.unwritten_patch", hole.clone());
        assert_eq!(range_of(&finding), hole);
        assert!(finding["lost"].as_str().unwrap().contains("of rank 1 ("), "{finding}");
    }
}

#[test]
fn a_hole_over_a_first_word_is_followed_back_into_the_patch_before() {
    for length in [108, 130, 4096] {
        let mut damaged = Damaged::of(SEDOV);
        let start = damaged.parts.payload(3).start - 100;
        let hole = damaged.zero(start..start + length);
        let code =
            if length < 4096 { "shamrock.payload_prefix" } else { "shamrock.unwritten_patch" };
        assert_eq!(damaged.gives(Checked::quick, "damaged", code, hole)["offset"], start);
    }
}

#[test]
fn wrong_lengths_and_prefixes_are_located_to_the_word() {
    let huge = (1u64 << 62).to_le_bytes();
    for length in [huge, 700u64.to_le_bytes()] {
        let mut damaged = Damaged::of(SEDOV);
        let word = damaged.put(0, &length);
        assert_eq!(
            range_of(&damaged.gives(Checked::deep, "damaged", "shamrock.header_length", word)),
            0..8
        );
    }
    for first_word in [huge, [0; 8]] {
        let mut damaged = Damaged::of(SEDOV);
        let word = damaged.put(damaged.parts.payload(3).start, &first_word);
        damaged.gives(Checked::quick, "damaged", "shamrock.payload_prefix", word);
    }
    for (field, change) in [(0, -1), (11, -1), (0, 1)] {
        let mut damaged = Damaged::of(SEDOV);
        let count = damaged.add_to_count(3, field, change);
        assert_eq!(
            damaged.gives(Checked::deep, "damaged", "shamrock.object_counts", count)["length"],
            8
        );
    }
    let mut damaged = Damaged::of(SEDOV);
    let start = damaged.parts.payload(3).start;
    let counts = damaged.zero(start + 8..start + 8 + 96);
    damaged.gives(Checked::quick, "damaged", "shamrock.object_counts", counts);
}

#[test]
fn zeros_in_the_headers_are_located() {
    for hole in [0..4096, 4096..8192] {
        let mut damaged = Damaged::of(SEDOV);
        let code = if hole.start == 0 { "shamrock.header_length" } else { "shamrock.header_json" };
        let hole = damaged.zero(hole);
        assert_eq!(range_of(&damaged.gives(Checked::quick, "damaged", code, hole.clone())), hole);
    }
}

#[test]
fn a_zeroed_field_is_found_by_the_rule_that_it_breaks() {
    let cases = [
        ("hpart", "damaged", "shamrock.smoothing_length"),
        ("xyz", "damaged", "shamrock.zeroed_positions"),
        ("uint", "suspect", "shamrock.unphysical"),
        ("duint", "suspect", "shamrock.zero_field"),
    ];
    for (field, verdict, code) in cases {
        let mut damaged = Damaged::of(SEDOV);
        let hole = damaged.zero(damaged.parts.field(2, field));
        assert_eq!(range_of(&damaged.gives(Checked::deep, verdict, code, hole.clone())), hole);
    }
}

#[test]
fn one_bad_value_is_named_with_its_particle_and_byte() {
    let cases = [
        ("xyz", f64::NAN, "damaged", "data.nan"),
        ("vxyz", f64::NAN, "damaged", "data.nan"),
        ("hpart", f64::NAN, "damaged", "data.nan"),
        ("uint", f64::INFINITY, "damaged", "data.infinity"),
        ("divv", f64::NAN, "suspect", "data.nan"),
        ("hpart", -0.1, "damaged", "shamrock.smoothing_length"),
        ("uint", -1.0, "suspect", "shamrock.unphysical"),
        ("uint", f64::from_bits(2.5f64.to_bits() ^ 1 << 62), "suspect", "shamrock.unphysical"),
        ("uint", f64::from_bits(2.5f64.to_bits() ^ 1 << 61), "suspect", "shamrock.unphysical"),
        ("xyz", 7.0, "suspect", "shamrock.outside_domain"),
    ];
    for (field, value, verdict, code) in cases {
        let mut damaged = Damaged::of(SEDOV);
        let bytes = damaged.put_value(4, field, 6, value);
        let finding = damaged.gives(Checked::deep, verdict, code, bytes.clone());
        assert_eq!(
            (range_of(&finding), &finding["arrays"][0]),
            (bytes, &format!("/{field}").into())
        );
        let particle = if field.ends_with("xyz") { 2 } else { 6 };
        assert!(
            finding["message"]
                .as_str()
                .unwrap()
                .contains(&format!("particle {particle} of patch 4 (rank 0)"))
        );
    }
    let mut free = Damaged::of("sph_disc_sinks.sham");
    let bytes = free.put_value(0, "xyz", 0, 21.0);
    free.gives(Checked::deep, "damaged", "shamrock.outside_domain", bytes);
}

#[test]
fn bytes_that_the_loader_ignores_are_warnings() {
    let mut appended = Damaged::of(SEDOV);
    let size = appended.bytes.len();
    appended.bytes.extend([7; 4096]);
    appended.gives(Checked::quick, "suspect", "shamrock.stray_bytes", size..size + 4096);

    let mut junk = Damaged::of(SEDOV);
    let bytes = junk.put(junk.parts.payload(1).start + 12, b"junk");
    junk.gives(Checked::deep, "suspect", "shamrock.stray_bytes", bytes);
}

#[test]
fn amr_blocks_must_have_a_volume_and_fill_the_box() {
    let corner = |damaged: &Damaged, field| {
        let at = damaged.parts.field(1, field).start;
        (at, i64::from_le_bytes(*damaged.bytes[at..].first_chunk().unwrap()))
    };
    for shrink_to_nothing in [true, false] {
        let mut damaged = Damaged::of("amr_sod.sham");
        let ((_, low), (at, high)) = (corner(&damaged, "cell_min"), corner(&damaged, "cell_max"));
        let bytes =
            damaged.put(at, &(if shrink_to_nothing { low } else { high - 1 }).to_le_bytes());
        damaged.gives(Checked::deep, "damaged", "shamrock.amr_blocks", bytes);
    }
    let mut damaged = Damaged::of("amr_sod.sham");
    let bytes = damaged.put_value(1, "rho", 3, 0.0);
    damaged.gives(Checked::deep, "suspect", "shamrock.unphysical", bytes);
}

#[test]
fn a_repeated_particle_id_is_found() {
    let mut damaged = Damaged::of("sph_dust.sham");
    let first_id = damaged.bytes[damaged.parts.field(0, "part_id")][..8].to_vec();
    let bytes = damaged.put(damaged.parts.field(6, "part_id").start + 16, &first_id);
    damaged.gives(Checked::deep, "suspect", "shamrock.repeated_id", bytes);
}

#[test]
fn a_cut_dump_gives_what_it_can_and_says_what_is_missing() {
    let (scratch, whole) = (Scratch::new(), Damaged::of(SEDOV));
    let path = scratch.write("cut.sham", &whole.bytes[..whole.parts.field(7, "hpart").start + 20]);
    let intact = dumpview!("stats", "--json", sample(SEDOV), "xyz").object();
    assert_eq!(
        dumpview!("stats", "--json", path, "xyz").exits(0).tells("shamrock.truncated").object()["max"],
        intact["max"]
    );
    let partial =
        dumpview!("stats", "--json", path, "hpart").exits(1).tells("left out: /hpart").object();
    assert_eq!(partial["missing"], whole.parts.field(7, "hpart").len() / 8 - 2);
    assert_eq!(dumpview!("ls", "--json", path).exits(1).objects().len(), 12);
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn a_dump_cut_at_any_byte_is_damaged(name in prop::sample::select(&[SEDOV, "amr_sod.sham"][..]), in_headers: bool, at: prop::sample::Index) {
        let mut bytes = read(&sample(name));
        bytes.truncate(at.index(if in_headers { 22_000 } else { bytes.len() }));
        let report = deep_check(&open_in_memory("cut.sham", bytes).unwrap());
        prop_assert_eq!(report.findings.iter().map(|finding| finding.code.id).collect::<Vec<_>>(), ["shamrock.truncated"]);
        prop_assert_eq!(report.verdict().name(), "damaged");
    }

    #[test]
    fn a_mangled_dump_ends_in_an_answer_for_every_byte(
        name in prop::sample::select(&[SEDOV, "amr_sod.sham", "sph_dust.sham"][..]),
        edits in prop::collection::vec((0..24_000usize, prop::sample::select(&b"0199999-.e\"[]{},\0"[..])), 1..5),
    ) {
        let mut bytes = read(&sample(name));
        for &(from, byte) in &edits {
            // Most of a header is indentation; digits are where an edit changes its meaning.
            let at = from + bytes[from..].iter().position(u8::is_ascii_digit).unwrap();
            bytes[at] = byte;
        }
        let checkpoint = open_in_memory("mangled.sham", bytes).unwrap();
        prop_assert!(deep_check(&checkpoint).unchecked.is_empty());
        for (offset, _) in edits {
            prop_assert!(dumpview_engine::explain(&checkpoint.layout, offset as u64).span.is_some());
        }
    }
}
