//! The commands on ADIOS2 outputs, and on openPMD series in them.

use std::process::Command;

use serde_json::json;

use crate::dumpview;
use crate::support::adios2::{Output, SAMPLE_OUTPUTS, file_of};
use crate::support::limits::through_shell;
use crate::support::mpi::Core;
use crate::support::python::python;
use crate::support::sets::Runs;
use crate::support::{Checked, Run, Scratch, command, corpus, in_repository, read, sample};

/// `write(name, **options)` makes the same series with any backend. `E/x` runs away from step 60 on.
const SERIES: &str = r#"
import os
os.chdir(arguments[0])
def write(name, steps=(0, 10, 20), **options):
    series = openpmd_api.Series(name, openpmd_api.Access.create, json.dumps(options))
    series.date = "2026-01-01 00:00:00 +0000"
    for step in steps:
        iteration = series.write_iterations()[step]
        iteration.time = step / 2
        iteration.set_attribute("is_final", False)
        mesh = iteration.meshes["E"]
        mesh.axis_labels, mesh.grid_spacing, mesh.grid_global_offset = ["y", "x"], [1.0] * 2, [0.0] * 2
        for name in "xy":
            values = 1 + np.random.default_rng([step, ord(name)]).random((64, 80))
            values[40, 7] += name == "x" and step >= 60 and 10 ** ((step - 50) / 10)
            mesh[name].reset_dataset(openpmd_api.Dataset(values.dtype, values.shape))
            mesh[name].position = [0.0] * 2
            for row in (0, 32):
                mesh[name].store_chunk(values[row : row + 32].copy(), [row, 0])
        iteration.close()
    series.close()
"#;

fn series(script: &str) -> Option<Runs> {
    let runs = Runs(Scratch::new());
    python("openpmd_api", &[runs.0.dir()], &format!("{SERIES}{script}"));
    runs.shell("find . -type f -exec touch -d '1 hour ago' {} +").exits(0);
    (!runs.files("").is_empty()).then_some(runs)
}

#[test]
fn a_series_is_the_same_in_bp_and_in_hdf5() {
    let script = "
for ending in ('h5', 'bp4', 'bp5'):
    write(f'file_%T.{ending}')
    write(f'group.{ending}', iteration_encoding='group_based')
write('variable.bp5', iteration_encoding='variable_based')
write('other.bp5', steps=(0, 10, 60), iteration_encoding='group_based')
";
    let Some(runs) = series(script) else { return };
    for pair in ["file_10.bp5 file_10.h5", "file_10.h5 file_10.bp4", "group.bp4 group.h5"] {
        runs.run(&format!("diff {pair}")).exits(0).prints("same: ");
    }
    runs.run("diff group.bp5 group.h5").exits(0).prints("30,720 values compared in 6 arrays");
    runs.run("diff variable.bp5 group.h5").exits(1).prints("iterationEncoding");
    runs.run("diff variable.bp5 group.h5 */E/*").exits(0).prints("30,720 values compared");
    runs.run("diff other.bp5 group.h5").exits(1).prints("/data/60/meshes/E/x");
}

#[test]
fn latest_passes_over_a_killed_checkpoint_and_sets_it_aside_whole() {
    let Some(runs) = series("write('run/chk_%T.bp5')") else { return };
    runs.latest("run", "run/chk_20.bp5");
    runs.shell("cd run/chk_20.bp5; truncate -s 0 md.idx md.0; touch -d '1 hour ago' *").exits(0);
    runs.shell("cd run/chk_10.bp5; truncate -s -8000 data.0; touch -d '1 hour ago' *").exits(0);
    runs.latest("run --print step", "0").tells("adios2.no_step").tells("adios2.truncated");
    runs.latest("run --set-aside", "run/chk_0.bp5");
    assert!(runs.files("run").contains(&"set-aside/chk_10.bp5/mmd.0".into()));
    runs.run("check run").exits(0).prints("1 ok");
}

#[test]
fn an_output_of_many_steps_passes_for_its_newest_sound_one() {
    let output = Output::copy_of(&sample("adios2/wave.bp5"));
    dumpview!("latest", "--print", "step", output.path).exits(0).prints("300");
    let (file, block) = output.block("/2/fields/rho", 0);
    output.change(&file, |bytes| bytes[block][..8].copy_from_slice(&f64::NAN.to_le_bytes()));
    dumpview!("latest", output.path).exits(1);
    dumpview!("latest", "--print", "step", output.path).exits(0).prints("200");
    // Now the library reads no step at all.
    output.cut("md.0", 40);
    dumpview!("latest", "--print", "step", output.path).exits(1);
}

#[test]
fn trend_finds_the_onset_in_each_encoding() {
    let script = "
steps = range(0, 100, 10)
write('file/chk_%T.bp5', steps)
write('group.bp4', steps, iteration_encoding='group_based')
write('variable.bp5', steps, iteration_encoding='variable_based')
";
    let Some(runs) = series(script) else { return };
    for path in ["file", "group.bp4", "variable.bp5"] {
        let moments = runs.run(&format!("trend --json {path}")).objects();
        assert_eq!(moments.len(), 10, "{path}");
        let first = moments.iter().find(|it| it["events"] != json!([])).unwrap();
        assert_eq!((&first["step"], &first["events"][0]["index"]), (&json!(60), &json!([40, 7])));
        assert!(first["events"][0]["array"].as_str().unwrap().ends_with("meshes/E/x"), "{first}");
    }
}

#[test]
fn plan_knows_the_writers_and_their_hosts() {
    let Some(folder) = corpus("adios2") else { return };
    let path = folder.join("bp4/ranks4-sub2.bp");
    let plan = ["--readers", "2", "--strategy", "blocks-of-ranks", "--blocks"];
    let run = Run::of(command().arg("plan").arg(path).arg("/0/fields/rho").args(plan)).exits(0);
    run.prints("block 3 (rank 3)").prints("data.1:");

    let path = folder.join("openpmd/file-bp5/sim_000000.bp5");
    let info = dumpview!("info", "--json", path).object();
    let hosts = format!("elsewhere,{}", info["details"]["hosts"][0].as_str().unwrap());
    let run = dumpview!(
        "plan",
        path,
        "--readers",
        "2",
        "--strategy",
        "by-hostname",
        "--reader-hosts",
        hosts
    )
    .exits(0);
    let elsewhere = run.stdout.lines().find(|line| line.contains("on elsewhere")).unwrap();
    assert!(elsewhere.contains(" 0 B "), "{}", run.stdout);
}

#[test]
fn explain_takes_a_file_of_the_output() {
    let output = Output::copy_of(&sample("adios2/wave.bp4"));
    let (file, block) = output.block("/1/particles/id", 0);
    let run = dumpview!("explain", output.path.join(file), (block.start + 16).to_string());
    run.exits(0).prints("/1/particles/id[2]").prints("= 3");
    dumpview!("explain", output.path.join("md.idx"), "38").exits(0).prints("active flag");
}

#[test]
fn a_seal_points_into_the_right_file_and_two_copies_make_one() {
    for name in SAMPLE_OUTPUTS {
        let [one, other] = [(); 2].map(|()| Output::copy_of(&sample(name)));
        dumpview!("seal", one.path).exits(0);
        Checked::deep(&one.path).is("ok").finding("seal.verified");
        let (file, block) = one.block("/1/fields/rho", 1);
        let flip = |output: &Output, file: &str, at: usize| {
            let modified = output.path.join(file).metadata().unwrap().modified().unwrap();
            output.change(file, |bytes| bytes[at] ^= 1);
            std::fs::File::open(output.path.join(file)).unwrap().set_modified(modified).unwrap();
        };
        flip(&one, &file, block.start + 80);
        flip(&other, "md.0", 500);
        let checked = Checked::deep(&one.path);
        assert_eq!(file_of(checked.is("damaged").finding("seal.mismatch")), "data.0");
        let target = one.scratch.path("whole.bp");
        dumpview!("rescue", one.path, "--from", other.path, "-o", target).exits(0);
        Run::of(Command::new("diff").arg("-r").arg(sample(name)).arg(target)).exits(0);
    }
}

#[test]
fn a_version_2_seal_opens_and_is_as_the_manual_specifies() {
    let output = Output::copy_of(&sample("adios2/wave.bp5"));
    let stored = read(&in_repository("tests/e2e/stored/wave.bp5.seal-v2"));
    output.scratch.write("wave.bp5.seal", &stored);
    Checked::deep(&output.path).is("ok").finding("seal.verified");

    let word = |at: usize| u64::from_le_bytes(*stored[at..].first_chunk().unwrap());
    assert_eq!((&stored[..12], word(16)), (&b"DUMPSEAL\x02\0\0\0"[..], 4));
    let (mut entries, mut digests) = (Vec::new(), Vec::new());
    for name in ["md.idx", "md.0", "mmd.0", "data.0"] {
        let bytes = read(&output.path.join(name));
        entries.extend(format!("{name:\0<24}").bytes().chain((bytes.len() as u64).to_le_bytes()));
        digests.extend(bytes.chunks(word(24) as usize).flat_map(|it| *blake3::hash(it).as_bytes()));
    }
    let (body, checksum) = stored.split_at(stored.len() - 32);
    assert_eq!(body[64..], [entries, digests].concat());
    assert_eq!(checksum, blake3::hash(body).as_bytes());
}

#[test]
fn a_sealed_run_misses_a_file_of_an_output() {
    let Some(runs) = series("write('run/chk_%T.bp5')") else { return };
    runs.run("seal run").exits(0);
    runs.shell("cp -r run copy").exits(0);
    runs.run("check --deep copy").exits(0).prints("3 ok");
    runs.shell("rm copy/chk_0.bp5/mmd.0; rm -r copy/chk_10.bp5").exits(0);
    runs.run("check --deep copy").exits(1).prints("mmd.0 is gone").prints("chk_10.bp5");
}

#[test]
fn ranks_find_what_threads_find() {
    let (Some(core), Some(output)) = (Core::find(), Output::of_corpus("bp5/ranks4-sub4.bp")) else {
        return;
    };
    dumpview!("seal", output.path).exits(0);
    let (file, block) = output.block("/1/fields/rho", 2);
    output.change(&file, |bytes| bytes[block][..64].fill(0));
    output.cut("data.3", 100);
    for words in [&["check", "--deep", "--json"][..], &["stats", "--json", "--blocks"]] {
        let alone = Run::of(command().args(words).arg(&output.path)).exits(1);
        for ranks in [2, 3] {
            let shared = Run::of(core.on(ranks).args(words).arg(&output.path)).exits(1);
            assert_eq!(shared.objects(), alone.objects());
        }
    }
}

/// The library needs MPI to write several subfiles, so those of one rank are dealt out here.
#[test]
fn more_subfiles_than_descriptors_are_read() {
    let output = Output::copy_of(&sample("adios2/wave.bp5"));
    let index = read(&output.path.join("md.idx"));
    let (metadata, data) = (read(&output.path.join("md.0")), read(&output.path.join("data.0")));
    let (map, step) = (&index[64..105], &index[105..146]);
    let len = u64::from_le_bytes(*step[17..].first_chunk().unwrap());
    let mut index = index[..64].to_vec();
    for number in 0..300u64 {
        let words = [1, 1, 300, number].map(u64::to_le_bytes).concat();
        let offset = (number * len).to_le_bytes();
        index.extend([&map[..9], &words, &step[..9], &offset, &step[17..]].concat());
        std::fs::write(output.path.join(format!("data.{number}")), &data[..1680]).unwrap();
    }
    output.change("md.idx", |bytes| *bytes = index);
    output.change("md.0", |bytes| *bytes = metadata[..len as usize].repeat(300));
    let mut limited = through_shell(r#"ulimit -n 64; exec "$@""#, &command());
    let run = Run::of(limited.args(["stats", "--json"]).arg(&output.path).arg("*rho")).exits(0);
    assert_eq!(run.objects().iter().filter(|it| it["count"] == 192).count(), 300);
}
