//! Damage to ADIOS2 outputs, each kind with its file and range.

use std::ops::Range;

use crate::dumpview;
use crate::support::adios2::{Output, SAMPLE_OUTPUTS};
use crate::support::{Checked, Scratch, range_of, sample};

const ALL: Range<usize> = 0..usize::MAX;

/// Gives a test fresh copies of 4 ranks' 3 steps in 2 subfiles, and tells it which is BP5.
fn in_both_engines(test: impl Fn(&Output, bool)) {
    for engine in ["bp4", "bp5"] {
        let Some(output) = Output::of_corpus(&format!("{engine}/ranks4-sub2.bp")) else { return };
        test(&output, engine == "bp5");
    }
}

fn zero(output: &Output, file: &str, range: Range<usize>) {
    output.change(file, |bytes| bytes[range].fill(0));
}

#[test]
fn the_quick_check_finds_a_cut_subfile_whether_or_not_it_was_closed() {
    for (name, flag) in itertools::iproduct!(SAMPLE_OUTPUTS, [0, 1]) {
        let output = Output::copy_of(&sample(name));
        output.change("md.idx", |bytes| bytes[if name.ends_with('4') { 38 } else { 39 }] = flag);
        let (file, block) = output.block("/2/fields/rho", 1);
        output.cut(&file, output.size(&file) - block.start - 8);
        let checked = Checked::quick(&output.path);
        let finding = checked.is("damaged").finding_in("adios2.truncated", &file, block.clone());
        assert_eq!(range_of(finding).start, block.start + 8);
        assert!(finding["arrays"].as_array().unwrap().contains(&"/2/fields/rho".into()));
        dumpview!("stats", output.path, "/2/fields/rho").exits(1).tells("could not be read");
        dumpview!("stats", output.path, "/1/fields/rho").exits(0);
    }
}

#[test]
fn a_missing_file_is_named() {
    for (file, code) in [
        ("data.1", "adios2.missing_subfile"),
        ("md.0", "adios2.metadata_cut"),
        ("md.idx", "adios2.no_step"),
    ] {
        in_both_engines(|output, _| {
            output.remove(file);
            Checked::quick(&output.path).is("damaged").finding_in(code, file, 0..1);
        });
    }
}

#[test]
fn an_index_that_lost_its_last_record_is_an_error() {
    for is_zeroed in [false, true] {
        in_both_engines(|output, is_bp5| {
            let (len, size) = (if is_bp5 { 65 } else { 64 }, output.size("md.idx"));
            match is_zeroed {
                true => zero(output, "md.idx", size - len..size),
                false => drop(output.cut("md.idx", len)),
            }
            let (checked, end) = (Checked::quick(&output.path), output.size("md.0"));
            checked.is("damaged").finding_in("adios2.unlisted_steps", "md.0", end - 1..end);
            if is_zeroed {
                checked.finding_in("adios2.index", "md.idx", size - len..size);
            }
        });
    }
}

#[test]
fn a_record_that_was_appended_to_a_torn_one_is_an_error() {
    in_both_engines(|output, _| {
        let size = output.size("md.idx");
        output.change("md.idx", |bytes| drop(bytes.drain(size - 100..size - 70)));
        Checked::quick(&output.path).is("damaged").finding_in("adios2.index", "md.idx", ALL);
    });
}

#[test]
fn cut_metadata_is_found() {
    in_both_engines(|output, _| {
        let lost = output.cut("md.0", 500);
        let checked = Checked::quick(&output.path);
        assert_eq!(range_of(checked.finding_in("adios2.metadata_cut", "md.0", ALL)), lost);
        assert_eq!(checked.is("damaged").alarms(), ["adios2.metadata_cut"]);
    });
}

#[test]
fn zeros_anywhere_in_the_metadata_are_found() {
    in_both_engines(|output, _| {
        let original = std::fs::read(output.path.join("md.0")).unwrap();
        let size = original.len();
        let holes = (0..size - 512).step_by(701).map(|start| start..start + 512);
        for hole in holes.chain(std::iter::once(size - 4096..size)) {
            output.change("md.0", |bytes| *bytes = original.clone());
            zero(output, "md.0", hole.clone());
            let checked = Checked::deep(&output.path);
            assert_eq!(checked.0["verdict"], "damaged", "{hole:?}");
            let near = hole.start.saturating_sub(1500)..hole.end + 1500;
            checked.finding_in("adios2.metadata", "md.0", near);
        }
    });
}

#[test]
fn damage_to_the_descriptions_is_found() {
    let changes: [fn(&Output); 4] = [
        |output| _ = output.cut("mmd.0", output.size("mmd.0") / 2),
        |output| output.change("mmd.0", Vec::clear),
        |output| output.remove("mmd.0"),
        |output| {
            output.change("mmd.0", |bytes| {
                let doubles = bytes.windows(6).position(|it| it == b"_8_10_").unwrap();
                bytes[doubles + 3..][..2].copy_from_slice(b"04");
            });
        },
    ];
    for change in changes {
        let output = Output::copy_of(&sample("adios2/wave.bp5"));
        change(&output);
        Checked::quick(&output.path).is("damaged").finding_in("adios2.descriptions", "mmd.0", ALL);
    }
}

#[test]
fn swapped_subfiles_are_found() {
    in_both_engines(|output, is_bp5| {
        for [from, to] in [["data.0", "aside"], ["data.1", "data.0"], ["aside", "data.1"]] {
            std::fs::rename(output.path.join(from), output.path.join(to)).unwrap();
        }
        let checked = Checked::deep(&output.path);
        let code = if is_bp5 { "adios2.extremes" } else { "adios2.block_header" };
        checked.is("damaged").finding_in(code, "data.0", ALL);
    });
}

#[test]
fn the_noted_extremes_reveal_zeros_in_a_block() {
    in_both_engines(|output, _| {
        let (file, block) = output.block("/1/fields/rho", 2);
        zero(output, &file, block.start + 64..block.start + 128);
        Checked::quick(&output.path).is("ok");
        let checked = Checked::deep(&output.path);
        let finding = checked.is("damaged").finding_in("adios2.extremes", "data.1", ALL);
        assert_eq!((range_of(finding), &finding["arrays"][0]), (block, &"/1/fields/rho".into()));
    });
}

#[test]
fn a_position_that_is_off_by_8_is_found() {
    let Some(output) = Output::of_corpus("bp5/ranks4-sub2.bp") else { return };
    let size = output.size("md.idx");
    output.change("md.idx", |bytes| bytes[size - 16] += 8);
    Checked::quick(&output.path).is("damaged").finding_in("adios2.misplaced", "data.1", ALL);
    output.change("md.idx", |bytes| {
        let position = u64::from_le_bytes(*bytes[size - 16..].first_chunk().unwrap());
        bytes[size - 16..][..8].copy_from_slice(&(position - 16).to_le_bytes());
    });
    Checked::deep(&output.path).is("damaged").finding_in("adios2.extremes", "data.1", ALL);
}

#[test]
fn zeros_in_compressed_data_are_found() {
    for (name, skipped) in [("bzip2", 100), ("bzip2", 0), ("blosc2", 0), ("blosc2", 23), ("zfp", 0)]
    {
        for engine in ["bp4", "bp5"] {
            let Some(output) = Output::of_corpus(&format!("{engine}/{name}.bp")) else { return };
            let (file, block) = output.block("/0/fields/rho", 0);
            zero(&output, &file, block.start + skipped..block.start + skipped + 32);
            Checked::deep(&output.path).is("damaged").finding_in("data.undecodable", &file, block);
        }
    }
}

#[test]
fn an_unknown_operator_is_unchecked() {
    let Some(output) = Output::of_corpus("bp5/zfp.bp") else { return };
    let (file, block) = output.block("/0/fields/rho", 0);
    output.change(&file, |bytes| bytes[block.start] = 3);
    let checked = Checked::deep(&output.path);
    assert!(checked.is("inconclusive").0["unchecked"].to_string().contains("MGARD"));
}

#[test]
fn ranks_that_disagree_on_a_shape_are_found() {
    in_both_engines(|output, is_bp5| {
        let words: &[u64] = if is_bp5 { &[4, 6, 5] } else { &[2, 4, 2, 3, 6, 3] };
        let shape: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        let mut at = 0;
        output.change("md.0", |bytes| {
            at = bytes.windows(shape.len()).rposition(|it| it == shape).unwrap() + 8;
            bytes[at] += 1;
        });
        Checked::quick(&output.path).is("damaged").finding_in(
            "adios2.disagreement",
            "md.0",
            at..at + 1,
        );
    });
}

#[test]
fn bp3_and_single_files_of_an_output_are_refused_by_name() {
    let scratch = Scratch::new();
    let footer = [&[7; 500][..], b"ADIOS-BP v2.7.1", &[0; 41]].concat();
    dumpview!("check", scratch.write("old.dat", footer)).exits(2).tells("BP3");
    dumpview!("check", sample("adios2/wave.bp5/md.0")).exits(2).tells("name the folder");
}
