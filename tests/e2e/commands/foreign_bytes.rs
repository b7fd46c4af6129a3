//! Text, noise, copies and absurd values are located, and healthy files that look like them pass.

use std::ops::Range;
use std::process::Command;

use serde_json::Value as Json;

use crate::dumpview;
use crate::support::concat;
use crate::support::python::{has_modules, python, written_by_h5py};
use crate::support::series::{Folder, first_block, overwrite};
use crate::support::{Checked, Run, Scratch, corpus, in_repository, range_of, read};
use crate::writers::shamrock::Random;

const PAGE: usize = 4096;
const LOG_LINE: &str = "step 1200: t = 3.25e+01, all ranks done\n";

/// Two steps of a field that changes everywhere.
const TWO_STEPS: &str = "
for step in (1, 2):
    with h5py.File(f'out_{step}.h5', 'w') as file:
        file.attrs['time'] = step
        file['a'] = np.random.default_rng(step).normal(size=300_000)
";

fn noise(len: usize) -> Vec<u8> {
    let mut random = Random(7);
    // With its top bits all set, a value would be NaN.
    (0..len).map(|_| (255.0 * random.fraction()) as u8).map(|it| it - u8::from(it == 127)).collect()
}

/// The one alarm of a file, which may reach so far beyond the damage.
#[track_caller]
fn located<'a>(checked: &'a Checked, code: &str, damage: Range<usize>, margin: usize) -> &'a Json {
    assert_eq!(checked.is("suspect").alarms(), [code]);
    let finding = checked.finding_over(code, damage.clone());
    assert!(range_of(finding).len() <= damage.len() + 2 * margin, "{finding}");
    finding
}

#[test]
fn a_page_of_text_or_noise_is_located_in_each_format() {
    let text = &LOG_LINE.repeat(200).into_bytes()[..PAGE];
    for (code, page) in [("data.text", text), ("data.random_bytes", &noise(PAGE))] {
        for folder in Folder::of_each_format(1) {
            let at = (folder.dense_bytes(0).start + 2 * PAGE).next_multiple_of(PAGE);
            let damage = overwrite(&folder.files[0], at, page);
            located(&Checked::deep(&folder.files[0]), code, damage, 0);
        }
    }
}

#[test]
fn a_log_written_anywhere_into_an_array_is_quoted() {
    let Some(scratch) = written_by_h5py(TWO_STEPS) else { return };
    let path = scratch.path("out_1.h5");
    let damage = overwrite(&path, 100_003, &LOG_LINE.repeat(30_000).as_bytes()[..1 << 20]);
    let checked = Checked::deep(&path);
    let message = located(&checked, "data.text", damage, 128)["message"].as_str().unwrap();
    assert!(message.contains(LOG_LINE.trim()), "{message}");
}

#[test]
fn a_lone_absurd_velocity_is_located() {
    let folder = Folder::shamrock(1);
    let at = folder.dense_bytes(0).start + 8 * 1234;
    let value = overwrite(&folder.files[0], at, &(-4.6e299f64).to_le_bytes());
    let checked = Checked::deep(&folder.files[0]);
    let message = located(&checked, "data.absurd_value", value, 0)["message"].as_str().unwrap();
    assert!(message.contains("-4.6e299"), "{message}");
}

#[test]
fn a_stripe_of_the_previous_checkpoint_is_located_and_passed_over() {
    let Some(scratch) = written_by_h5py(TWO_STEPS) else { return };
    let [previous, path] = ["out_1.h5", "out_2.h5"].map(|name| scratch.path(name));
    let stripe = overwrite(&path, 40 * PAGE, &read(&previous)[40 * PAGE..56 * PAGE]);
    Checked::deep(&path).is("ok");
    located(&Checked::beside(&path, &previous), "data.stale_bytes", stripe, 0);
    dumpview!("latest", scratch.dir()).exits(0).prints("out_1.h5").tells("previous checkpoint");
}

#[test]
fn a_damaged_copy_as_predecessor_makes_nothing_stale() {
    let Some(scratch) = written_by_h5py(TWO_STEPS) else { return };
    let path = scratch.path("out_2.h5");
    let copy = scratch.write("copy.h5", read(&path));
    for page in [40, 57] {
        overwrite(&copy, page * PAGE, &noise(PAGE));
    }
    Checked::beside(&path, &copy).is("ok");
}

#[test]
fn a_repeated_stripe_names_both_places_unless_the_predecessor_repeats_it_too() {
    let Some(scratch) = written_by_h5py(TWO_STEPS) else { return };
    let [previous, path] = ["out_1.h5", "out_2.h5"].map(|name| scratch.path(name));
    let repeat = |path| overwrite(path, 300 * PAGE, &read(path)[40 * PAGE..56 * PAGE]);
    let copy = repeat(&path);
    located(&Checked::beside(&path, &previous), "data.repeated_bytes", 40 * PAGE..copy.end, 0);
    repeat(&previous);
    Checked::beside(&path, &previous).is("ok");
}

#[test]
fn a_rescued_hdf5_file_has_nan_in_place_of_foreign_bytes() {
    let (Some(core), Some(scratch)) = (concat::Folder::new(), written_by_h5py(TWO_STEPS)) else {
        return;
    };
    let [previous, whole, path, saved] =
        ["out_1.h5", "out_2.h5", "in.h5", "saved.h5"].map(|name| scratch.path(name));
    std::fs::copy(&whole, &path).unwrap();
    assert_eq!(first_block(&path, "a").start, 2048);
    overwrite(&path, 10 * PAGE, &noise(PAGE));
    overwrite(&path, 40 * PAGE, &read(&previous)[40 * PAGE..56 * PAGE]);
    let mut rescue = core.core.dumpview();
    rescue.arg("rescue").arg(&path).arg("--previous").arg(&previous).arg("-o").arg(&saved);
    Run::of(&mut rescue).exits(1).prints("8,704 of 300,000 values");
    let script = "
whole, saved = (h5py.File(path)['a'][:] for path in arguments)
for first, end in [(10, 11), (40, 56)]:
    whole[512 * first - 256 : 512 * end - 256] = np.nan
same(saved, whole)
";
    python("h5py", &[&whole, &saved], script);
}

/// The alarms of the evidence and of the comparison with predecessors, in all files below a folder.
fn alarms_below(folder: &std::path::Path, fewest_files: usize) -> Vec<String> {
    let evidence =
        ["zero_run", "text", "random_bytes", "stale_bytes", "repeated_bytes", "absurd_value"];
    let is_asked = |code: &&str| {
        code.starts_with("series.") || evidence.contains(&code.trim_start_matches("data."))
    };
    let reports = dumpview!("check", "-r", "--deep", "--json", folder).objects();
    assert!(reports.len() >= fewest_files);
    let alarms = reports.into_iter().map(Checked).flat_map(|checked| {
        let codes = checked.alarms().into_iter().filter(is_asked);
        Vec::from_iter(
            codes.map(|code| format!("{}: {}", checked.0["path"], checked.finding(code))),
        )
    });
    alarms.collect()
}

#[test]
fn the_corpus_raises_no_alarm_about_evidence_or_series() {
    let Some(corpus) = corpus("") else { return };
    let mut alarms = alarms_below(&corpus, 200);
    // There, unrelated runs are named like steps, and an iteration lacks a mesh on purpose.
    alarms.retain(|alarm| !(alarm.contains("/adios2/") && alarm.contains(r#""code":"series."#)));
    assert_eq!(alarms, [""; 0]);
}

#[test]
fn healthy_arrays_that_look_like_damage_raise_no_alarm() {
    if has_modules("h5py") {
        let (scratch, mut python) = (Scratch::new(), Command::new("python3"));
        python.arg("-B").arg(in_repository("tests/damage/healthy.py")).arg(scratch.dir());
        Run::of(python.args(["5", "32"])).exits(0);
        assert_eq!(alarms_below(scratch.dir(), 400), [""; 0]);
    }
}
