//! Checkpoints of several files: how they are found, and which one `latest` prints.

use std::process::Command;

use itertools::Itertools;

use crate::dumpview;
use crate::support::python::has_modules;
use crate::support::sets::Runs;
use crate::support::{Run, Scratch, corpus, files_below, in_repository, read};

/// Asserts that `latest` never gives a wrong answer for the runs that the peer makes, and returns
/// what was done to those for which it gave none although there was one.
fn unanswered(job: &str, count: usize) -> Option<Vec<String>> {
    has_modules("h5py").then_some(())?;
    let scratch = Scratch::new();
    let mut peer = Command::new("python3");
    peer.arg(in_repository("tests/e2e/commands/sets_peer.py")).arg(job).arg(scratch.dir());
    let cases = Run::of(peer.arg(count.to_string())).exits(0).objects();
    assert_eq!(cases.len(), count);
    let mut unanswered = Vec::new();
    for case in cases {
        let run = dumpview!("latest", case["folder"].as_str().unwrap());
        let allowed = case["allowed"].as_array().unwrap();
        assert_eq!(run.code == Some(0), !run.stdout.is_empty(), "{case}: {run:?}");
        match run.stdout.trim_end() {
            "" if allowed.is_empty() => {}
            "" => unanswered.push(format!("{case}: {}", run.stderr)),
            answer => assert!(allowed.contains(&answer.into()), "{case}: {run:?}"),
        }
    }
    Some(unanswered)
}

#[test]
fn in_every_layout_latest_prints_the_newest_whole_checkpoint_or_nothing() {
    let Some(unanswered) = unanswered("spoilt", 132) else { return };
    assert_eq!(unanswered, [""; 0]);
}

#[test]
fn a_parallel_writer_that_is_killed_at_random_leaves_no_wrong_answer() {
    let Some(unanswered) = unanswered("killed", 50) else { return };
    assert_eq!(unanswered, [""; 0]);
}

#[test]
fn real_checkpoints_with_a_part_cut_or_removed_do_not_pass() {
    for (folder, ending, first, spoilt) in [
        ("carpet", ".h5.gz", "it_64.file_0.h5", "it_64.file_3.h5"),
        ("bout", ".nc", "restart.0.nc", "restart.1.nc"),
    ] {
        let Some(folder) = corpus(&format!("codes/public/{folder}")) else { return };
        let scratch = Scratch::new();
        let copy = |path: &std::path::PathBuf| {
            let name = path.file_name().unwrap().to_str().unwrap().trim_end_matches(".gz");
            scratch.write(name, read(path))
        };
        let parts = files_below(&folder, ending).iter().map(copy).collect_vec();
        dumpview!("latest", scratch.dir()).exits(0).prints(first);
        let part = parts.iter().find(|path| path.to_string_lossy().ends_with(spoilt)).unwrap();
        dumpview!("check", part).exits(0).prints("series.part_alone");
        scratch.write(part, &read(part)[..20_000]);
        dumpview!("latest", scratch.dir()).exits(1).tells(spoilt);
        dumpview!("latest", parts[0]).exits(1).tells(spoilt);
        std::fs::remove_file(part).unwrap();
        dumpview!("latest", scratch.dir()).exits(1).tells("lacks part");
    }
}

#[test]
fn enzo_dumps_of_two_kinds_are_one_series_and_are_known_by_their_parameter_files() {
    let Some(dump) = corpus("codes/public/enzo/DD0010") else { return };
    let scratch = Scratch::new();
    for (name, time) in [("DD0010", "0.5"), ("RD0001", "0.6"), ("DD0011", "0.7")] {
        for path in files_below(&dump, "") {
            let own = path.file_name().unwrap().to_str().unwrap().trim_end_matches(".gz");
            let mut bytes = read(&path);
            if own == "moving7_0010" || own.ends_with(".hierarchy") {
                let text = String::from_utf8(bytes).unwrap().replace("moving7_0010", name);
                let dated = |line: &str| match line.starts_with("InitialTime") {
                    true => format!("InitialTime = {time}\n"),
                    false => format!("{line}\n"),
                };
                bytes = text.lines().map(dated).collect::<String>().into();
            }
            scratch.write(format!("{name}/{}", own.replace("moving7_0010", name)), bytes);
        }
    }
    dumpview!("check", "--strict", scratch.dir())
        .exits(0)
        .prints("3 checkpoints: 3 ok; 6 files checked");
    dumpview!("latest", scratch.dir()).exits(0).prints("DD0011/DD0011\n");
    let boundary = scratch.path("DD0011/DD0011.boundary.hdf");
    scratch.write(&boundary, &read(&boundary)[..30_000]);
    dumpview!("latest", scratch.dir()).exits(0).prints("RD0001/RD0001\n");
    dumpview!("check", scratch.path("DD0011/DD0011"))
        .exits(1)
        .prints("DD0011.boundary.hdf: damaged");
    dumpview!("info", scratch.path("RD0001/RD0001")).exits(0).prints("Enzo");
}

#[test]
fn slots_with_a_rank_cut_or_missing_and_a_final_restart() {
    let Some(cases) = corpus("../cases") else { return };
    for (folder, answer) in [
        ("rank-cut", "dump-00000-0000000000.h5"),
        ("ranks-missing", "dump-00000-0000000000.h5"),
        ("final-restart", "blast.out1.final.rhdf"),
    ] {
        dumpview!("latest", cases.join(folder)).exits(0).prints(answer);
    }
    let checked = dumpview!("check", cases.join("ranks-missing")).exits(1);
    checked.prints("lacks parts 2").prints("2 checkpoints: 1 ok, 1 damaged; 6 files checked");
    let slot_1 = (0..4).map(|rank| cases.join(format!("rank-cut/dump-00001-000000000{rank}.h5")));
    Run::of(crate::support::command().arg("latest").args(slot_1))
        .exits(1)
        .tells("none of 1 checkpoint");
}

#[test]
fn check_counts_checkpoints_and_prints_an_object_for_each_file() {
    let Some(runs) = Runs::written(
        "
for step in (1, 2):
    for name in ('fields', 'particles'):
        put(f'run/step_{step}/{name}.h5', step / 2, [name], step=10 * step)
cut('run/step_2/particles.h5')
put('run/other/out_1.h5', 7)
",
    ) else {
        return;
    };
    insta::assert_snapshot!(runs.run("check run").exits(1).stdout);
    let objects = runs.run("check --json run").objects();
    let gist = objects.iter().map(|file| {
        ["path", "checkpoint", "verdict"].map(|key| file[key].as_str().unwrap()).join(" ")
    });
    let expected = [
        "run/step_1/fields.h5 run/step_1 ok",
        "run/step_1/particles.h5 run/step_1 ok",
        "run/step_2/fields.h5 run/step_2 damaged",
        "run/step_2/particles.h5 run/step_2 damaged",
    ];
    assert_eq!(gist.collect_vec(), expected);
    runs.run("check run/step_1").exits(0).prints("1 checkpoint: 1 ok; 2 files checked");
    runs.latest("run", "run/step_1");
    runs.latest("run/step_2 run/step_1", "run/step_1");
    for (what, value) in [("number", "1"), ("step", "10"), ("TIME", "0.5")] {
        runs.latest(&format!("-r --print {what} run"), value);
    }
}

#[test]
fn info_and_seal_take_a_whole_checkpoint_and_stats_says_that_it_has_one_part() {
    let Some(runs) = Runs::written(
        "
for rank in range(2):
    put(f'step_7/{[\"e\", \"b\"][rank]}.h5', 7)
    put(f'parts/d_007_{rank}.h5', 7)
    with h5py.File(f'all_{rank}.h5', 'w') as file:
        file['rho'] = h5py.ExternalLink('parts/d_007_0.h5', '/rho')
",
    ) else {
        return;
    };
    assert_eq!(runs.run("info --json step_7").exits(0).objects().len(), 2);
    runs.run("stats parts/d_007_1.h5").exits(0).tells("is one part of a checkpoint");
    runs.run("seal step_7 all_0.h5").exits(0);
    runs.run("seal all_1.h5").exits(0);
    let seals =
        runs.files("").into_iter().filter_map(|file| Some(file.strip_suffix(".seal")?.to_owned()));
    assert_eq!(
        seals.collect_vec(),
        ["all_0.h5", "all_1.h5", "parts/d_007_0.h5", "step_7/b.h5", "step_7/e.h5"]
    );
}

#[test]
fn content_makes_a_series_whatever_stands_in_the_names() {
    let Some(runs) = Runs::written(
        "
for time, name in enumerate(['2026-12-28_22', '2026-12-28_23', '2026-12-29_00', '2026-12-29_01']):
    put(f'midnight/state_{name}.h5', time)
    put(f'undated/state_{name}.h5')
for time, name in enumerate(['30-11-2026', '01-12-2026', '02-12-2026']):
    put(f'days/state_{name}.h5', time)
for name, time in dict(a=3, b=2).items():
    put(f'letters/state_{name}.h5', time)
    for rank in range(3):
        put(f'parts/slot{name.upper()}.{rank}.h5', time)
for slot, time in enumerate([4, 5, 3]):
    put(f'turns/state_{slot}.h5', time)
for number in range(3):
    put(f'final/state_{number:04}.h5', number)
    put(f'jobs/output-0000/state_{number:04}.h5', number)
    put(f'jobs/output-0001/state_{number + 2:04}.h5', number + 2)
put('final/the_end.h5', 2.5)
put('final/mesh.h5', 9, ['x'])
",
    ) else {
        return;
    };
    runs.latest("midnight", "midnight/state_2026-12-29_01.h5");
    runs.latest("undated", "undated/state_2026-12-29_01.h5").tells("going by the names");
    runs.latest("days", "days/state_02-12-2026.h5");
    runs.latest("letters", "letters/state_a.h5");
    runs.latest("parts", "parts/slotA.0.h5");
    runs.latest("turns", "turns/state_1.h5");
    runs.run("check --strict turns letters parts days").exits(0);
    runs.latest("jobs", "jobs/output-0001/state_0004.h5");
    runs.latest("final", "final/the_end.h5").tells("mesh.h5");
    runs.refuses("--print number final", 2).tells("its name has no number");

    runs.shell("truncate -s 0 letters/state_a.h5 parts/slotA.1.h5 turns/state_{0,1}.h5").exits(0);
    runs.latest("letters", "letters/state_b.h5");
    runs.latest("parts", "parts/slotB.0.h5");
    runs.latest("turns", "turns/state_2.h5");
}

#[test]
fn checkpoints_go_before_plot_files_backups_and_what_was_set_aside() {
    let Some(runs) = Runs::written(
        "
for number in (7, 8):
    put(f'plots/sim_hdf5_chk_{number:04}', number)
    put(f'plots/sim_hdf5_plt_cnt_{number + 5:04}', number + 0.5)
    put(f'backups/snap_{number:03}.hdf5', number)
    put(f'backups/bak-snap_{number + 1:03}.hdf5', number + 1)
    put(f'deep/a/b/state_{number}.h5', number)
    put(f'deep/a/b/set-aside/state_{number + 2}.h5', number + 2)
    put(f'elsewhere/state_{number}.h5', number)
put('deep/initial.h5', 0, ['x'])
os.mkdir('linked')
os.symlink('../elsewhere', 'linked/checkpoints')
open('plots/sim_hdf5_chk_0009', 'w').close()
",
    ) else {
        return;
    };
    runs.latest("plots", "plots/sim_hdf5_chk_0008").tells("sim_hdf5_chk_0009: damaged");
    runs.run("check plots").exits(1).prints("5 checkpoints: 4 ok, 1 damaged");
    runs.latest("backups", "backups/snap_008.hdf5").tells("left out: bak-snap_*.hdf5");
    runs.latest("deep", "deep/a/b/state_8.h5");
    runs.latest("linked", "linked/checkpoints/state_8.h5");
}

#[test]
fn where_nothing_tells_rank_from_step_the_suggestions_work_and_are_safe() {
    let Some(runs) = Runs::written("
for rank in range(3):
    for step in (10, 20):
        put(f'undated/d-{step}-{rank}.h5')
        put(f'two runs/run{rank}/d_{step}.h5', step)
        put(f'unlike/{[\"e\", \"ions\", \"b{1}\"][rank]}_{step}.h5', step, [f'{rank}' * rank + 'uvw'[rank]])
    put(f'counter/d_{rank}.h5')
    put(f'one-time/d_{rank}.h5', 5)
    put(f'overwritten/d_{rank}.h5', 6 if rank < 2 else 5)
cut('undated/d-20-1.h5')
cut('counter/d_2.h5')
cut('unlike/ions_20.h5')
os.remove('unlike/b{1}_10.h5'), os.remove('unlike/b{1}_20.h5')
") else { return };
    let refusal = runs.refuses("undated", 2).tells("--pattern 'd-{number}-{part}.h5' undated");
    assert_eq!(runs.follow(&refusal), ["undated/d-10-0.h5"]);
    runs.run("check undated").exits(1).tells("each file is checked alone");
    runs.run("check --pattern d-{NUMBER}-{part}.h5 undated")
        .prints("2 checkpoints: 1 ok, 1 damaged");
    assert_eq!(runs.follow(&runs.refuses("unlike", 2)), ["unlike/e_10.h5"]);
    let refusal = runs.shell("dumpview latest 'two runs'").exits(2);
    assert_eq!(
        runs.follow(&refusal),
        (0..3).map(|run| format!("two runs/run{run}/d_20.h5")).collect_vec()
    );

    runs.latest("counter", "counter/d_1.h5").tells("going by the names");
    runs.latest("one-time", "one-time/d_2.h5").tells("going by the names");
    runs.shell("truncate -s 3000 one-time/d_0.h5").exits(0);
    for folder in ["one-time", "overwritten"] {
        assert_eq!(runs.follow(&runs.refuses(folder, 2).tells("d_{part}.h5")), [""]);
    }
    runs.refuses("--pattern d-{step}.h5 undated", 2).tells("`{step}` means nothing");
    runs.refuses("--pattern x{number} undated", 2).tells("matches x{number}");
}

#[test]
fn the_number_of_ranks_may_change_where_the_files_declare_it() {
    let Some(runs) = Runs::written("
def snapshot(name, time, parts, declared, total=None):
    for part in parts:
        put(name.format(part), names=['PartType1/Potential'], rows=1200 // declared)
        with h5py.File(name.format(part), 'a') as file:
            file.create_group('Header').attrs.update(Time=time, BoxSize=1.0, MassTable=[0, 1.0],
                NumFilesPerSnapshot=declared, NumPart_ThisFile=[0, 1200 // declared], NumPart_Total=[0, total or 1200])
for number, parts in enumerate([2, 4, 3]):
    snapshot(f'changed/snap_{number:03}.{{}}.hdf5', number, range(parts), parts)
snapshot('lacking/snap_000.{}.hdf5', 0, range(4), 4)
snapshot('lacking/snap_001.{}.hdf5', 1, range(3), 4)
snapshot('total/snap_000.{}.hdf5', 0, range(2), 2, 5000)
snapshot('slot/snap_000.{}.hdf5', 1, range(4), 4)
snapshot('slot/snap_000.{}.hdf5', 2, range(2), 2)
for step, ranks in enumerate([8, 8, 4, 4]):
    for rank in range(ranks):
        put(f'undeclared/d_{step:03}_{rank}.h5', step, rows=80000 // ranks)
") else { return };
    runs.run("check --strict changed").exits(0).prints("3 checkpoints: 3 ok; 9 files checked");
    runs.latest("lacking", "lacking/snap_000.0.hdf5").tells("lacks part 3 of 4");
    runs.run("check total").prints("the parts hold 1,200 of the 5,000");
    runs.latest("--print time slot", "2");

    runs.latest("undeclared", "undeclared/d_003_0.h5");
    runs.shell("rm undeclared/d_003_*").exits(0);
    runs.refuses("--set-aside undeclared", 3).tells("pass `--ignore series.missing_parts`");
    runs.latest("--ignore series.missing_parts undeclared", "undeclared/d_002_0.h5");
}

#[test]
fn a_part_is_held_against_its_own_predecessor_where_it_has_zeros_or_has_shrunk() {
    let Some(runs) = Runs::written(
        "
for run in ('zeros', 'shrunk'):
    for step in (1, 2):
        for rank in range(4):
            put(f'{run}/d_{step:03}_{rank}.h5', step, rows=20000)
with h5py.File('zeros/d_002_2.h5', 'a') as file:
    file['rho'][5021:9133] = 0
with h5py.File('shrunk/d_001_2.h5', 'a') as file:
    file['tracers'] = np.ones(50)
",
    ) else {
        return;
    };
    runs.latest("zeros", "zeros/d_001_0.h5").tells("the previous checkpoint has data there");
    runs.latest("shrunk", "shrunk/d_001_0.h5").tells("series.missing_arrays");
}

#[test]
fn names_that_only_look_like_something_else() {
    let Some(runs) = Runs::written(
        "
for step in (1, 2, 3):
    for rank in range(3):
        put(f'repeated/step_{step}00/dump_{step}00_{rank}.h5', step)
        put(f'from-one/chk_{step}00.{rank + 1}.h5', step)
        put(f'final-parts/chk_{[100, 200, \"final\"][step - 1]}.{rank}.h5', step)
        put(f'unfinished/step_{step}{\".tmp\" * (step == 3)}/d_{rank}.h5', step)
    for name in ('rho', 'electron_temp', 'u_old'):
        put(f'fields/step_{step}/{name}.h5', step, [name])
        put(f'final-folder/{[\"step_1\", \"step_2\", \"final\"][step - 1]}/{name}.h5', step, [name])
    put(f'physics/low_temp_dump_{step}.h5', step)
    put(f'below/old_star/diags/dump_{step}.h5', step)
    put(f'repeated-at-exit/state_{step}00.h5', min(step, 2))
    put(f'decimal/state_t{[0.5, 2.0, 2.25][step - 1]}.h5')
    put(f'jobs/job_44{step // 2}/chk_{step}00.h5', step)
    put(f'ics/output/snap_{step:03}.h5', step)
    put(f'continued/chk_{step:03}.h5', step)
    put(f'continued/more/chk_{step + 3:03}.h5', step + 3)
for run in ('physics', 'below'):
    put(f'{run}/mesh.h5', names=['x'])
put('jobs/chk_000.h5', 0)
put('ics/ics_128.h5', 0)
cut('fields/step_3/electron_temp.h5')
os.symlink('nowhere', 'physics/low_temp_dump_latest.h5')
for rank in range(4):
    put(f'half-written/slotA.{rank}.h5', 3 if rank < 2 else 1)
    put(f'half-written/slotB.{rank}.h5', 2)
    put(f'emptied/d-0-{rank}.h5', 2)
    open(f'emptied/d-1-{rank}.h5', 'w').close()
put('links/data/d1.h5', 1)
for step in (1, 2, 3):
    with h5py.File(f'links/all_{step}.h5', 'w') as file:
        file.attrs['time'] = step
        file['rho'] = h5py.ExternalLink(f'data/d{step}.h5', '/rho')
for step in range(1, 8):
    for name in ['fields'] + ['spectra'] * (step % 2 == 0):
        put(f'now-and-then/step_{step}/{name}.h5', step, [name])
",
    ) else {
        return;
    };
    for (run, answer) in [
        ("repeated", "step_300/dump_300_0.h5"),
        ("from-one", "chk_300.1.h5"),
        ("final-parts", "chk_final.0.h5"),
        ("unfinished", "step_2/d_0.h5"),
        ("fields", "step_2"),
        ("final-folder", "final"),
        ("physics", "low_temp_dump_3.h5"),
        ("below", "old_star/diags/dump_3.h5"),
        ("repeated-at-exit", "state_300.h5"),
        ("decimal", "state_t2.25.h5"),
        ("jobs", "job_441/chk_300.h5"),
        ("ics", "output/snap_003.h5"),
        ("continued", "more/chk_006.h5"),
        ("half-written", "slotB.0.h5"),
        ("emptied", "d-0-0.h5"),
        ("links", "all_1.h5"),
        ("now-and-then", "step_7"),
    ] {
        runs.latest(run, &format!("{run}/{answer}"));
    }
    runs.refuses("--print number decimal", 2);
    runs.shell("truncate -s 0 links/data/d1.h5").exits(0);
    runs.refuses("links", 1).tells("source.broken_link");
    runs.shell("rm repeated/step_300/*_2.h5; dumpview check repeated/step_*")
        .exits(1)
        .prints("lacks part 2");
    runs.shell("dumpview check repeated/step_300/*")
        .exits(0)
        .tells("2 parts of larger checkpoints");
}

#[test]
fn simulations_side_by_side_and_ranks_of_two_times_get_no_answer() {
    let Some(runs) = Runs::written(
        "
for number, time in enumerate([5, 3, 9], 1):
    put(f'cases/case{number}/restart.h5', number)
    put(f'sizes/N{64 << number}/restart.h5', time)
for rank in range(2):
    put(f'ranks/restart_rank{rank}.h5', 2 - rank)
for slot, rank, time in [(0, 0, 3), (1, 0, 4), (2, 1, 2)]:
    put(f'remains/d-{slot}-{rank}.h5', time)
open('remains/d-2-0.h5', 'w').close()
put('begun-from/restart_0001.h5', 1)
for step in (2, 3):
    put(f'begun-from/dump_{step}.h5', step)
",
    ) else {
        return;
    };
    for run in ["cases", "sizes"] {
        assert_eq!(runs.follow(&runs.refuses(run, 2).tells("3 unrelated series")).len(), 3);
    }
    runs.refuses("ranks", 1).tells("series.mixed_times");
    runs.refuses("begun-from", 2);
    runs.refuses("remains", 2);
}

#[test]
fn a_rollback_is_mentioned_and_changes_nothing() {
    let Some(runs) = Runs::written(
        "
import time
for step in range(250, 310, 10):
    put(f'run/state_{step}.h5', step)
    if step not in (260, 270):
        os.utime(f'run/state_{step}.h5', (time.time() - 3 * 86400,) * 2)
",
    ) else {
        return;
    };
    let told = "state_260.h5 to state_270.h5 came long after state_280.h5 to state_300.h5";
    runs.latest("run", "run/state_300.h5").tells(told);
}

#[test]
fn a_file_of_many_iterations_passes_for_its_newest_sound_one() {
    let Some(runs) = Runs::written("
with h5py.File('all.h5', 'w') as file:
    text = np.bytes_
    file.attrs.update(openPMD=text('1.1.0'), openPMDextension=np.uint32(0), basePath=text('/data/%T/'),
        meshesPath=text('meshes/'), iterationEncoding=text('groupBased'), iterationFormat=text('/data/%T/'))
    for step in (10, 20, 30):
        file[f'data/{step}/meshes/rho'] = np.full(400, np.nan if step == 30 else 1.0)
        file[f'data/{step}'].attrs.update(time=step / 8, dt=0.125, timeUnitSI=1.0)
") else { return };
    runs.refuses("all.h5", 1);
    runs.latest("--print step all.h5", "20").tells("data.nan");
    runs.latest("--print time all.h5", "2.5");
    runs.latest("--print step --allow-suspect all.h5", "30");
    runs.shell("truncate -s -100 all.h5").exits(0);
    runs.refuses("--print step all.h5", 1);
}
