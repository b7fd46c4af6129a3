//! What the command line says where a user could be misled.

use crate::dumpview;
use crate::support::python::written_by_h5py;
use crate::support::series::{first_block, overwrite};
use crate::support::{Checked, Scratch, read, sample};
use crate::writers::shamrock::{Parts, SphDump};

#[test]
fn a_mistyped_command_is_blamed_and_not_the_word_after_it() {
    for (typed, meant) in [("chekc", "check"), ("lastest", "latest"), ("resuce", "rescue")] {
        let advice = format!("did you mean `dumpview {meant}`?");
        dumpview!(typed, "x").exits(2).tells(&advice);
        dumpview!("-j", "2", typed, "--deep", "x").exits(2).tells(&advice);
        dumpview!(typed).exits(2).tells(&advice);
    }
    dumpview!("a", "x").exits(2).tells("`a` is neither a command nor a file");
    let dump = sample("sph_4ranks.sham");
    dumpview!(dump, dump).exits(2).tells("the inspector opens one file or folder");
    dumpview!(dump, "--asci").exits(2).tells("--ascii");
    dumpview!("check", "--deeep", dump).exits(2).tells("--deep");
}

#[test]
fn a_count_does_not_run_into_a_size() {
    let scratch = Scratch::new();
    let dump = scratch.path("dump.sham");
    SphDump::of_size(3 << 20).write(&dump);
    dumpview!("seal", dump).exits(0);
    for at in [1 << 20, 5 << 19] {
        overwrite(&dump, at, &[!read(&dump)[at]]);
    }
    let message = Checked::deep(&dump).finding("seal.mismatch")["message"].to_string();
    let pieces = message.split_once("2 pieces of ").unwrap_or_else(|| panic!("{message}")).1;
    assert!(
        pieces.starts_with(|c: char| c.is_ascii_digit()) && !pieces.contains(".0 "),
        "{message}"
    );
}

#[test]
fn a_failed_chunk_points_to_rescue() {
    let script = "h5py.File('z.h5', 'w').create_dataset('rho', data=np.arange(900.), chunks=(300,), fletcher32=True)";
    let Some(scratch) = written_by_h5py(script) else { return };
    let path = scratch.path("z.h5");
    overwrite(&path, first_block(&path, "rho").start + 16, b"\x01");
    let hint = Checked::deep(&path).finding("data.undecodable")["hint"].to_string();
    assert!(hint.contains(&format!("`dumpview rescue {} -o OUT`", path.display())), "{hint}");
    dumpview!("rescue", "--dry-run", path).exits(1).prints("for analysis only");
}

#[test]
fn no_advice_reassures_beside_an_error() {
    let scratch = Scratch::new();
    let mut bytes = read(&sample("sph_4ranks.sham"));
    let velocities = Parts::of(&bytes).field(0, "vxyz").start;
    bytes.extend(b"stray");
    let dump = scratch.write("dump.sham", &bytes);
    let hint = || Checked::deep(&dump).finding("shamrock.stray_bytes")["hint"].to_string();
    assert!(hint().contains("loads the file as it is"), "{}", hint());
    overwrite(&dump, velocities, &f64::NAN.to_le_bytes());
    assert!(hint().contains("follow the advice on the error"), "{}", hint());
}
