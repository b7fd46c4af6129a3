//! What `rescue` calls fit for a restart is the original, unless no check can see the damage.

use crate::dumpview;
use crate::support::adios2::{Output, SAMPLE_OUTPUTS};
use crate::support::{Checked, Run, Scratch, command, files_below, read, sample};
use crate::writers::shamrock::Random;

/// Each sample, and a sibling of it.
const SAMPLES: [(&str, Option<&str>); 6] = [
    ("sph_4ranks.sham", None),
    ("amr_sod.sham", None),
    ("recover.2.vlsv", None),
    ("recover.2.vlsv", Some("recover.0.vlsv")),
    ("hdf5/special_values.h5", None),
    ("hdf5/vortex.h5", None),
];
const CASES_PER_SAMPLE: usize = 48;

/// Cuts, zeroes, adds or drops some bytes, and says what it did.
fn damage(bytes: &mut Vec<u8>, kind: usize, random: &mut Random) -> String {
    // The metadata is at either end.
    let place = (0.5 - 0.5 * (std::f64::consts::PI * random.fraction()).cos()) * bytes.len() as f64;
    let len = [1, 2, 8, 24, 4096][(5.0 * random.fraction()) as usize];
    let hit = place as usize..bytes.len().min(place as usize + len);
    match kind % 4 {
        0 => bytes.truncate(hit.start),
        1 => bytes[hit.clone()].fill(0),
        2 => drop(bytes.splice(hit.start..hit.start, bytes[hit.clone()].to_vec())),
        _ => drop(bytes.drain(hit.clone())),
    }
    format!("{} {hit:?}", ["cut", "zeroed", "doubled", "dropped"][kind % 4])
}

#[test]
fn an_adios2_output_that_is_fit_for_a_restart_is_the_original_or_passed_as_it_was() {
    let (mut random, mut exact, mut unseen) = (Random(2026), 0, 0);
    for (name, case) in itertools::iproduct!(SAMPLE_OUTPUTS, 0..2 * CASES_PER_SAMPLE) {
        let (input, files) = (Output::copy_of(&sample(name)), files_below(&sample(name), ""));
        let file = files[case / 4 % files.len()].file_name().unwrap().to_str().unwrap();
        let (output, mut done) = (input.scratch.path("new.bp"), String::new());
        input.change(file, |bytes| done = damage(bytes, case, &mut random));
        let run = dumpview!("rescue", "--json", input.path, "-o", output);
        if !run.stdout.contains("\"fit_for\":\"restart\"") {
            continue;
        } else if dumpview!("diff", sample(name), output).code == Some(0) {
            exact += 1;
        } else {
            let verdict = &Checked::deep(&input.path).0["verdict"];
            assert_eq!(verdict, "ok", "{name}/{file}, {done}: {}", run.stdout);
            unseen += 1;
        }
    }
    println!("fit for a restart: {exact} outputs equal the original, {unseen} passed as they were");
    assert!(exact > 0);
}

#[test]
fn a_result_that_is_fit_for_a_restart_is_the_original_or_passed_as_it_was() {
    let (scratch, mut random) = (Scratch::new(), Random(2026));
    let (mut exact, mut unseen, mut wrong) = (0, 0, Vec::new());
    for (name, sibling) in SAMPLES {
        let (original, output) = (read(&sample(name)), scratch.path("output"));
        for case in 0..CASES_PER_SAMPLE {
            let mut bytes = original.clone();
            let done = damage(&mut bytes, case, &mut random);
            let input = scratch.write(name, bytes);
            let mut rescue = command();
            // A file that the core has to rebuild is always marked.
            rescue.env("DUMPVIEW_MPI_CORE", "false").args(["rescue", "--json", "--force"]);
            rescue.args(sibling.iter().flat_map(|name| ["--like".into(), sample(name)]));
            let run = Run::of(rescue.arg(&input).arg("-o").arg(&output));
            if !run.stdout.contains("\"fit_for\":\"restart\"") {
                continue;
            } else if read(&output) == original {
                exact += 1;
            } else if Checked::deep(&input).0["verdict"] == "ok" {
                unseen += 1;
            } else {
                wrong.push(format!("{name} after {sibling:?}, {done}: {}", run.stdout));
            }
        }
    }
    println!(
        "fit for a restart: {exact} equal the original, {unseen} passed the deep check as they were"
    );
    assert_eq!(wrong, [""; 0]);
    assert!(exact > 0);
}
