//! What `rescue` makes of checkpoints of several files.

use serde_json::Value as Json;

use crate::support::mpi::Core;
use crate::support::sets::Runs;
use crate::support::{Run, read, sample};

/// Three steps in folders, each of four parts and a parameter file.
const STEPS: &str = "
for step in (1, 2, 3):
    for part in range(4):
        put(f'run/step_{step}/part.{part}.h5', step, ('rho', 'u'), rows=3000)
    open(f'run/step_{step}/input.txt', 'w').write('cfl = 0.3')
";

fn on_core(runs: &Runs, words: &str) -> Option<Run> {
    Some(Run::of(Core::find()?.dumpview().current_dir(runs.0.dir()).args(words.split(' '))))
}

fn fates(account: &Json) -> Vec<String> {
    let files = account["files"].as_array().unwrap().iter();
    let word = |file: &Json, key: &str| file[key].as_str().unwrap().to_owned();
    files.map(|file| format!("{} {}", word(file, "name"), word(file, "fate"))).collect()
}

#[test]
fn a_sound_checkpoint_is_copied_whole_and_without_its_seals() {
    let Some(runs) = Runs::written(STEPS) else { return };
    runs.run("seal run").exits(0);
    for (at, input) in ["run/step_3", "run/step_3/part.1.h5"].into_iter().enumerate() {
        let run = runs.run(&format!("rescue {input} -o saved{at}/")).exits(0);
        run.prints("part.0.h5 to part.3.h5 (4 files): copied").prints("fit for a restart");
        runs.shell(&format!("diff -r -x '*.seal' run/step_3 saved{at}")).exits(0);
        assert_eq!(runs.files(&format!("saved{at}")).len(), 5);
    }
    runs.run("rescue run/step_3/part.1.h5 -o alone.h5").exits(0).prints("series.part_alone");
}

#[test]
fn each_part_is_accounted_for() {
    let script = "cut('run/step_3/part.1.h5'); os.truncate('run/step_3/part.2.h5', 0)";
    let Some(runs) = Runs::written(&format!("{STEPS}{script}")) else { return };
    let foretold = runs.run("rescue run/step_3 --dry-run --json").exits(1).object();
    let Some(run) = on_core(&runs, "rescue run/step_3 -o saved --json") else { return };
    let account = run.exits(1).object();
    let expected = [
        "part.0.h5 copied",
        "part.1.h5 rescued",
        "part.2.h5 left_out",
        "part.3.h5 copied",
        "input.txt copied_unchecked",
    ];
    assert_eq!(fates(&account), expected);
    assert_eq!((&foretold["files"], &account["fit_for"]), (&account["files"], &"analysis".into()));
    assert_eq!(account["files"][1]["lost"][0]["arrays"][0], "/u");
    assert_eq!(runs.files("saved"), ["input.txt", "part.0.h5", "part.1.h5", "part.3.h5"]);
    runs.run("diff run/step_3/part.1.h5 saved/part.1.h5 /rho").exits(0);
}

#[test]
fn what_only_the_whole_shows_is_a_doubt_and_leaves_a_mark() {
    for (damage, code) in [
        ("rm run/step_3/part.3.h5", "series.missing_parts"),
        ("cp run/step_2/part.1.h5 run/step_3", "series.mixed_times"),
        ("dumpview seal run && rm run/step_3/input.txt", "seal.missing_file"),
        ("dumpview seal run && echo 'cfl = 3' > run/step_3/input.txt", "seal.mismatch"),
    ] {
        let Some(runs) = Runs::written(STEPS) else { return };
        runs.shell(damage).exits(0);
        let account = runs.run("rescue run/step_3 -o new/step_3 --json");
        account.exits(2).tells("cannot write it");
        runs.shell("mkdir new; cp -a run/step_[12] new").exits(0);
        let account = runs.run("rescue run/step_3 -o new/step_3 --json").exits(1).object();
        assert!(account["doubts"].to_string().contains(code), "{account}");
        assert_eq!(account["files"][0]["marked"], true);
        runs.run("check new/step_3/part.0.h5").prints("rescue.lossy");
        runs.latest(
            "new --ignore rescue.lossy --ignore series.missing_parts",
            "new/step_2/part.0.h5",
        );
    }
}

#[test]
fn two_copies_give_the_checkpoint_back() {
    let Some(runs) = Runs::written(STEPS) else { return };
    runs.shell("dumpview seal run && cp -a run copy && cp -a run/step_3 sound").exits(0);
    runs.shell("truncate -s -900 run/step_3/part.1.h5 copy/step_3/part.2.h5").exits(0);
    let flags = "rescue run/step_3 --from copy/step_3";
    runs.run(&format!("{flags} --dry-run")).exits(3).prints("only once it is written");
    let run = runs.run(&format!("{flags} -o saved")).exits(0);
    run.prints("part.1.h5: rescued without loss").prints("fit for a restart");
    runs.shell("diff -r -x '*.seal' sound saved").exits(0);
}

#[test]
fn a_master_comes_with_its_sources() {
    let script = "
layout = h5py.VirtualLayout((600,), 'f8')
for part in range(2):
    put(f'run/values/p{part}.h5', names=('rho', 'u'))
    layout[300 * part:300 * part + 300] = h5py.VirtualSource(f'values/p{part}.h5', 'rho', (300,))
with h5py.File('run/master.h5', 'w') as file:
    file.create_virtual_dataset('rho', layout)
cut('run/values/p1.h5')
";
    let Some(runs) = Runs::written(script) else { return };
    let alone = runs.run("rescue run/master.h5 --dry-run --json").object();
    assert_ne!(alone["fit_for"], "restart");
    let Some(run) = on_core(&runs, "rescue run/master.h5 -o saved/ --json") else { return };
    let expected = ["master.h5 copied", "values/p0.h5 copied", "values/p1.h5 rescued"];
    assert_eq!(fates(&run.exits(1).object()), expected);
    runs.shell("rm -r run; dumpview extract saved/master.h5 /rho -o rho.npy").exits(0);
    runs.refuses("saved/master.h5", 1);
}

#[test]
fn a_dump_comes_with_its_companion() {
    let Some(runs) = Runs::written("") else { return };
    let dump = read(&sample("sph_4ranks.sham"));
    runs.0.write("dump_0000001.sham", &dump[..150_000]);
    runs.0.write("dump_0000001.json", "{}");
    runs.run("rescue dump_0000001.sham -o saved/").exits(1).prints("rescued, and marked");
    assert_eq!(runs.files("saved"), ["dump_0000001.json", "dump_0000001.sham"]);
}

#[test]
fn nothing_is_guessed_or_replaced() {
    let script = "put('one/a.h5', 1); put('one/b.h5', 1, ('n',))";
    let Some(runs) = Runs::written(&format!("{STEPS}{script}")) else { return };
    runs.run("rescue run -o saved").exits(2).tells("3 checkpoints, not one");
    runs.run("rescue one -o saved").exits(2).tells("--pattern");
    runs.run("rescue one --pattern {part}.h5 -o saved").exits(0).prints("a.h5, b.h5: copied");
    for taken in ["saved", "run/step_3", "one/a.h5"] {
        runs.run(&format!("rescue run/step_3 --force -o {taken}")).exits(2).tells("never replaced");
    }
    runs.shell("truncate -s 0 run/step_3/part.*").exits(0);
    runs.run("rescue run/step_3 -o none").exits(1).tells("no part is left");
    runs.shell("test ! -e none && ! ls -A | grep partial").exits(0);
}
