//! Damage with many symptoms is reported as its one cause.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use dumpview_formats::hdf5::Hdf5;
use serde_json::json;

use crate::dumpview;
use crate::support::hdf5::{Specimen, assert_says, only, reseal};
use crate::support::python::written_by_h5py;
use crate::support::{Checked, Run, Scratch, corpus, read};
use crate::writers::shamrock::{BYTES_PER_PARTICLE, Parts, SphDump};

/// Writes `bare`, `early` and `torn` files of both formats, as they are on disk while still open.
const KILLED_WRITERS: &str = r#"
import shutil
for form in ["earliest", "latest"]:
    with h5py.File("open.h5", "w", libver=form) as file:
        shutil.copy("open.h5", f"bare-{form}.h5")
        file["large"] = np.arange(1.0, 20000)
        shutil.copy("open.h5", f"early-{form}.h5")
        for number in range(260):
            file[f"dataset_{number * 37 % 260}"] = np.arange(1.0, 9)
            if number == 60:
                file.flush()
                cache = file.id.get_mdc_config()
                cache.set_initial_size = True
                cache.initial_size = cache.min_size = cache.max_size = 16384
                file.id.set_mdc_config(cache)
        shutil.copy("open.h5", f"torn-{form}.h5")
"#;

/// A copy without the status flags, as `h5clear` or the MPI-IO driver leaves it.
fn cleared(path: &Path) -> Specimen {
    let mut specimen = Specimen::of(path);
    let superblock = Hdf5::superblock(&specimen.healthy.layout.source).unwrap();
    specimen.set(superblock.flags_at.indices(), 0);
    if superblock.checksum_at.is_some() {
        reseal(&mut specimen.bytes[superblock.range.indices()]);
    }
    specimen
}

#[track_caller]
fn assert_never_flushed(checked: &Checked) {
    let finding = only(checked.is("damaged"), "hdf5.never_flushed");
    assert!(!finding.to_string().contains("copy it again"), "{finding:#}");
}

#[track_caller]
fn assert_torn(checked: &Checked, code: &str) {
    let finding = only(checked.is("damaged"), code);
    assert_says(finding, "stopped after its last flush");
    assert_says(finding, "members of /");
    let words = format!("{} {}", finding["message"], finding["lost"]);
    assert!(!words.contains("nameless") && !words.contains('\\'), "{words}");
}

#[test]
fn a_killed_writer_is_named_with_or_without_its_flag() {
    let Some(folder) = written_by_h5py(KILLED_WRITERS) else { return };
    for form in ["earliest", "latest"] {
        let [bare, early, torn] =
            ["bare", "early", "torn"].map(|when| folder.path(format!("{when}-{form}.h5")));
        assert_never_flushed(&Checked::quick(&bare));
        assert_never_flushed(&Checked::quick(&early));
        assert_never_flushed(&cleared(&early).quick());
        assert_torn(&Checked::quick(&torn), "hdf5.not_closed");
        dumpview!("rescue", "--dry-run", torn).prints("of different ages");
    }
    assert_torn(&cleared(&folder.path("torn-earliest.h5")).quick(), "hdf5.past_end");
}

#[test]
fn a_hole_is_not_blamed_on_the_writer() {
    let mut closed = Specimen::sample("vortex.h5");
    closed.bytes[96..2048].fill(0);
    only(&closed.quick(), "hdf5.zeroed_metadata");

    let mut open = Specimen::sample("superblock_v1.h5");
    open.set(Hdf5::superblock(&open.healthy.layout.source).unwrap().flags_at.indices(), 1);
    open.bytes[1024..1536].fill(0);
    open.bytes.extend([7; 4000]);
    assert_eq!(open.quick().alarms(), ["hdf5.zeroed_metadata", "hdf5.not_closed"]);
}

/// A sparse dump of eight patches of 700 MiB, with offsets as `store` spells them. Each payload's
/// prefix is written where `place` puts it, given its stored and its true offset.
fn wrapped(scratch: &Scratch, store: fn(u64) -> u64, place: fn(u64, u64) -> u64) -> PathBuf {
    let path = scratch.path("wrapped.sham");
    SphDump::of_size(1 << 16).write(&path);
    let mut parts = Parts::of(&read(&path));
    let particles = (700 << 20) / BYTES_PER_PARTICLE;
    let prefix: Vec<u8> =
        [72].into_iter().chain([particles; 9]).flat_map(u64::to_le_bytes).collect();
    let size = prefix.len() as u64 + particles * BYTES_PER_PARTICLE;
    let offsets: [u64; 8] = std::array::from_fn(|patch| patch as u64 * size);
    parts.table["bytecounts"] = json!(vec![size; 8]);
    parts.table["offsets"] = json!(offsets.map(store));
    for patch in parts.patches["patchlist"]["global"].as_array_mut().unwrap() {
        patch["load_value"] = json!(particles);
    }
    let (file, headers) = (File::create(&path).unwrap(), parts.headers());
    file.write_all_at(&headers, 0).unwrap();
    let places = offsets.map(|offset| place(store(offset), offset));
    for offset in places.into_iter().filter(|&offset| offset as i64 >= 0) {
        let start = headers.len() as u64 + offset;
        file.write_all_at(&prefix, start).unwrap();
        file.write_all_at(&[1], start + size - 1).unwrap();
    }
    path
}

#[test]
fn offsets_that_wrapped_are_not_a_cut() {
    let scratch = Scratch::new();
    let signed = |offset| offset as i32 as u64;
    let says = |path: &Path, words: [&str; 2]| {
        let checked = Checked::quick(path);
        for words in words {
            assert_says(only(checked.is("damaged"), "shamrock.offset_table"), words);
        }
    };
    // Patches 3 to 5 have negative offsets, and 6 and 7 land on 0 to 2.
    says(&wrapped(&scratch, signed, |stored, _| stored), ["wrapped at 2 GiB", "patches 0-7 "]);
    let unsigned = wrapped(&scratch, |offset| u64::from(offset as u32), |stored, _| stored);
    says(&unsigned, ["wrapped at 4 GiB", "patches 0-2, 6-7 "]);
    let path = wrapped(&scratch, signed, |_, own| own);
    says(&path, ["wrapped at 2 GiB", "for Shamrock, patches 3-7 "]);

    File::options().write(true).open(&path).unwrap().set_len(1 << 30).unwrap();
    assert_eq!(Checked::quick(&path).alarms(), ["shamrock.offset_table", "shamrock.truncated"]);
}

#[test]
fn the_recorded_cases_get_their_causes() {
    let Some(cases) = corpus("../cases").filter(|cases| cases.is_dir()) else { return };
    assert_never_flushed(&Checked::quick(&cases.join("cleared-never-flushed.h5")));
    assert_torn(&Checked::quick(&cases.join("killed-after-flush.h5")), "hdf5.not_closed");
    only(&Checked::quick(&cases.join("root-header-lost.h5")), "hdf5.zeroed_metadata");

    let scratch = Scratch::new();
    let archive = cases.join("wrapped-offsets.tar.gz");
    Run::of(Command::new("tar").arg("-Sxzf").arg(archive).current_dir(scratch.dir())).exits(0);
    let checked = Checked::quick(&scratch.path("wrapped.sham"));
    assert_says(only(&checked, "shamrock.offset_table"), "wrapped at 2 GiB");
    assert_says(&checked.0, "patches 4-5 of rank 3");
}
