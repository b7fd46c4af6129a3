//! What `rescue` makes of HDF5 files, as h5py reads it.

use std::ops::Range;
use std::process::Command;

use serde_json::{Value as Json, json};

use crate::dumpview;
use crate::support::concat::Folder;
use crate::support::hdf5::{Specimen, assert_says, bytes_of};
use crate::support::{self, Checked, Run, corpus, in_repository, read, sample};

const VERSIONS: [&str; 2] = ["earliest", "latest"];

/// A folder in which `in.h5`, a damaged `healthy.h5`, is rescued to `out.h5`.
struct Case(Folder);

impl Case {
    fn new() -> Option<Self> {
        Folder::new().map(Case)
    }

    /// With a healthy file of a kind that the peer makes.
    fn of(kind: &str, version: &str) -> Option<(Self, Specimen)> {
        let case = Self::new()?;
        case.h5py(&format!("make {kind} {version}"));
        let specimen = Specimen::of(&case.0.scratch.path("healthy.h5"));
        Some((case, specimen))
    }

    fn of_sample(name: &str) -> Option<(Self, Specimen)> {
        let (case, specimen) = (Self::new()?, Specimen::sample(name));
        case.0.scratch.write("healthy.h5", &specimen.bytes);
        Some((case, specimen))
    }

    #[track_caller]
    fn h5py(&self, words: &str) -> Run {
        let mut python = Command::new("python3");
        python.arg(in_repository("tests/e2e/commands/rescue_peer.py")).args(words.split(' '));
        Run::of(python.current_dir(self.0.scratch.dir())).exits(0)
    }

    fn run(&self, mut program: Command, flags: &str) -> Run {
        program.args(["rescue", "in.h5", "--json"]).args(flags.split(' '));
        Run::of(program.current_dir(self.0.scratch.dir()))
    }

    /// The account of a rescue with losses or doubts, which a dry run has to foretell.
    #[track_caller]
    fn rescue_by(&self, program: Command, bytes: &[u8]) -> Json {
        let input = self.0.scratch.write("in.h5", bytes);
        let dry = self.run(without_core(), "--dry-run").exits(1).object();
        let account = self.run(program, "-o out.h5 --force").exits(1).object();
        for key in ["restored", "inferred", "lost", "doubts"] {
            assert_eq!(dry[key], account[key]);
        }
        assert!(read(&input) == bytes, "the input has changed");
        self.0.scratch.write("account.json", account.to_string());
        account
    }

    #[track_caller]
    fn rescue(&self, bytes: &[u8]) -> Json {
        self.rescue_by(self.0.core.dumpview(), bytes)
    }

    #[track_caller]
    fn assert_suspect(&self) {
        let path = self.0.scratch.path("out.h5");
        for checked in [Checked::quick(&path), Checked::deep(&path)] {
            checked.is("suspect").finding("rescue.lossy");
        }
    }
}

/// `dumpview`, unable to start ranks.
fn without_core() -> Command {
    let mut command = support::command();
    command.env("DUMPVIEW_LAUNCHER", "false");
    command
}

fn zeroed(bytes: &[u8], hole: &Range<usize>) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    bytes[hole.clone()].fill(0);
    bytes
}

/// The byte in the middle of a dataset's middle block.
fn middle_of(specimen: &Specimen, path: &str) -> usize {
    let array = specimen.healthy.layout.arrays.iter().find(|array| array.path == path).unwrap();
    let block = array.block_bytes(array.block_count() / 2);
    block.start.midpoint(block.end) as usize
}

#[test]
fn a_cut_file_loses_just_what_lay_past_the_cut() {
    for version in VERSIONS {
        let Some((case, specimen)) = Case::of("fields", version) else { return };
        for name in ["deflated", "lzf", "growing", "counts", "plain"] {
            let cut = middle_of(&specimen, &format!("/step/{name}")) + 3;
            case.rescue(&specimen.bytes[..cut]);
            case.h5py(&format!("judge {cut} {}", specimen.bytes.len())).prints("5 datasets");
            case.assert_suspect();
        }
    }
}

#[test]
fn groups_whose_headers_go_on_past_the_cut_keep_their_members() {
    let Some((case, specimen)) = Case::of("late", "earliest") else { return };
    let cut = middle_of(&specimen, "/tail");
    let account = case.rescue(&specimen.bytes[..cut]);
    assert_says(&account, "attributes of /group");
    case.h5py(&format!("judge {cut} {}", specimen.bytes.len()))
        .prints("2 datasets, 13500 values kept");
    case.assert_suspect();
}

#[test]
fn a_hole_in_the_data_loses_just_what_lay_in_it() {
    for (version, ranks) in VERSIONS.into_iter().zip([1, 3]) {
        let Some((case, specimen)) = Case::of("fields", version) else { return };
        for (name, fate) in [("deflated", "NaN"), ("growing", "its fill value"), ("plain", "NaN")] {
            let start = middle_of(&specimen, &format!("/step/{name}")) / 4096 * 4096;
            let bytes = zeroed(&specimen.bytes, &(start..start + 32768));
            assert_says(&case.rescue_by(case.0.core.on(ranks), &bytes), &format!("read as {fate}"));
            // Zeros of the neighbouring numbers cannot be told from those of the hole.
            let from = bytes[..start].iter().rposition(|&byte| byte != 0).unwrap() + 1;
            let to = start + bytes[start..].iter().position(|&byte| byte != 0).unwrap();
            case.h5py(&format!("judge {from} {to}"));
            case.assert_suspect();
        }
    }
}

#[test]
fn lost_metadata_costs_only_what_hangs_below_it() {
    for (version, index) in VERSIONS.into_iter().zip(["B-tree node", "fixed array data block"]) {
        let Some((case, specimen)) = Case::of("fields", version) else { return };
        let first = |path, kind| bytes_of(&specimen.structures(path, kind)[0]);
        let account =
            case.rescue(&zeroed(&specimen.bytes, &first("/step/counts", "object header")));
        assert_eq!(account["lost"][0]["what"], "/step/counts and anything below it");
        case.h5py("judge").prints("4 datasets, 72000 values kept, 0 lost");

        let start = first("/step/lzf", index).start;
        let account = case.rescue(&zeroed(&specimen.bytes, &(start..start + 32)));
        assert_eq!(account["lost"][0]["ranges"], json!([{"start": [0, 0], "extent": [90, 200]}]));
        case.h5py("judge").prints("5 datasets, 72000 values kept, 18000 lost");
        case.assert_suspect();
    }
}

#[test]
fn every_kind_of_object_is_carried_over_and_no_other_file() {
    for version in VERSIONS {
        let Some((case, specimen)) = Case::of("kinds", version) else { return };
        let others = || ["other.h5", "other.raw"].map(|name| read(&case.0.scratch.path(name)));
        let before = others();
        let account = case.rescue(&specimen.bytes[..specimen.bytes.len() - 4000]);
        let what = "500 of 9,000 values of /last, which read as NaN";
        let ranges = json!([{"start": [8500], "extent": [500]}]);
        assert_eq!(account["lost"], json!([{"what": what, "arrays": ["/last"], "ranges": ranges}]));
        case.h5py("judge").prints("21 datasets");
        assert_eq!(others(), before);
    }
}

#[test]
fn a_reference_to_a_lost_object_is_a_loss_too() {
    let Some((case, specimen)) = Case::of("kinds", "latest") else { return };
    let mut bytes = specimen.bytes.clone();
    bytes[bytes_of(&specimen.structures("/sparse", "object header")[0]).start] ^= 1;
    let account = case.rescue(&bytes);
    assert_eq!(account["lost"][1]["arrays"], json!(["/regions"]));
    assert_eq!(account["lost"][1]["ranges"], json!([{"start": [1], "extent": [1]}]));
    case.h5py("judge").prints("20 datasets");
}

#[test]
fn damaged_definitions_do_not_reach_libhdf5() {
    let Some((case, mut specimen)) = Case::of("kinds", "earliest") else { return };
    let room = specimen.message_field("/external", "external data files message", "data size");
    specimen.set(room, 5);
    // The size of a character follows the eight bytes of the string type and four of its own.
    let string = specimen.message_field("/words", "datatype message", "class and version");
    specimen.bytes[string.start + 13] = 1;
    let account = case.rescue(&specimen.bytes[..specimen.bytes.len() - 8]);
    assert_says(&account, "/external: the list of its sources is damaged");
    case.h5py("judge").prints("20 datasets");
}

#[test]
fn strings_are_lost_with_their_part_of_the_heap() {
    let Some((case, specimen)) = Case::of("strings", "earliest") else { return };
    let place = |index: usize| {
        let text = format!("{index:04}").repeat(50);
        specimen.bytes.windows(200).position(|found| found == text.as_bytes()).unwrap()
    };
    let lost_in = |account: Json| -> Vec<usize> {
        let boxes = account["lost"][0]["ranges"].as_array().unwrap().iter();
        let first = |list: &Json| list[0].as_u64().unwrap() as usize;
        boxes.flat_map(|it| (first(&it["start"])..).take(first(&it["extent"]))).collect()
    };
    let cut = place(200) + 50;
    let expected: Vec<_> = (0..600).filter(|&index| place(index) + 200 > cut).collect();
    assert_eq!(lost_in(case.rescue(&specimen.bytes[..cut])), expected);
    case.h5py("judge").prints(&format!("{} lost", expected.len()));

    // The hole breaks off the collection, and spoils the string in which it begins.
    let lost = lost_in(case.rescue(&zeroed(&specimen.bytes, &(cut..cut + 1000))));
    assert!(lost.contains(&200) && lost.iter().all(|index| expected.contains(index)));
    case.h5py("judge");
    case.assert_suspect();
}

#[test]
fn the_newest_format_and_narrow_addresses_are_carried_over() {
    for name in ["format_2x.h5", "offsets4_lengths8_v3.h5", "superblock_v1.h5"] {
        let Some((case, specimen)) = Case::of_sample(name) else { return };
        case.0.scratch.write("vds_source.h5", read(&sample("hdf5/vds_source.h5")));
        let arrays = specimen.healthy.layout.arrays.iter();
        let blocks = arrays.flat_map(|array| array.blocks());
        let cut = blocks.map(|block| block.bytes.end).max().unwrap() as usize - 1;
        case.rescue(&specimen.bytes[..cut]);
        case.h5py("judge");
    }
}

#[test]
fn an_openpmd_file_with_lost_patches_is_only_suspect() {
    let Some((case, specimen)) = Case::of_sample("unpadded_5.h5") else { return };
    let mut arrays = specimen.healthy.layout.arrays.iter();
    let counts =
        arrays.find(|array| array.path.ends_with("electrons/particlePatches/numParticles"));
    let mut bytes = specimen.bytes.clone();
    bytes
        [specimen.message_field(&counts.unwrap().path, "data layout message", "address").end - 2] =
        1;
    case.rescue(&bytes);
    case.h5py("judge");
    case.assert_suspect();
    Checked::quick(&case.0.scratch.path("out.h5")).finding("openpmd.patches");
}

#[test]
fn what_a_killed_writer_flushed_is_saved_without_the_core() {
    let Some((written, case)) = corpus("hdf5/written").zip(Case::new()) else { return };
    let kinds =
        itertools::iproduct!(["v0", "v2", "v3"], ["after_flush", "after_flush_more_writes"]);
    for (version, moment) in kinds.chain([("v3", "swmr")]) {
        let input = written.join(format!("killed_{version}_{moment}.h5"));
        assert_says(Checked::quick(&input).finding("hdf5.not_closed"), "dumpview rescue");
        let account = case.rescue_by(without_core(), &read(&input));
        assert_eq!((&account["lost"], &account["doubts"][1]), (&json!([]), &Json::Null));
        // The mark outlasts being opened for writing.
        case.h5py("flushed");
        assert_eq!(Checked::deep(&case.0.scratch.path("out.h5")).alarms(), ["rescue.lossy"]);
    }
    let unflushed = written.join("killed_v3_before_flush.h5");
    dumpview!("rescue", unflushed, "--dry-run").exits(1).tells("the root group is lost");
}

#[test]
fn a_stale_end_is_moved_and_concat_keeps_the_mark() {
    let Some((case, _)) = Case::of("live", "latest") else { return };
    case.rescue_by(without_core(), &read(&case.0.scratch.path("in.h5")));
    case.h5py("judge").prints("4000 values kept");
    case.assert_suspect();

    case.0.concat(1, "healthy.h5 out.h5 -o joined.h5").exits(0);
    Checked::deep(&case.0.scratch.path("joined.h5")).is("suspect").finding("rescue.lossy");
}

#[test]
fn a_sound_file_is_copied_and_one_cut_in_unused_space_is_not_marked() {
    let Some((case, mut specimen)) = Case::of_sample("superblock_v1.h5") else { return };
    let output = case.0.scratch.path("out.h5");
    case.0.scratch.write("in.h5", &specimen.bytes);
    case.run(without_core(), "-o out.h5").exits(0);
    assert!(read(&output) == specimen.bytes);

    let superblock = dumpview_formats::hdf5::Hdf5::superblock(&specimen.healthy.layout.source);
    specimen.set(superblock.unwrap().end_of_file_at.indices(), specimen.bytes.len() as u64 + 99);
    case.0.scratch.write("in.h5", &specimen.bytes);
    let run = case.run(case.0.core.dumpview(), "-o out.h5 --force").exits(0);
    case.0.scratch.write("account.json", run.stdout);
    case.h5py("judge").prints(" 0 lost");
    Checked::deep(&output).is("ok");
}
