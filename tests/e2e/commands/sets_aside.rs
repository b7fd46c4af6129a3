//! What `latest` does not go back past, and what `--set-aside` moves.

use std::fs::File;

use crate::support::in_repository;
use crate::support::sets::Runs;

#[test]
fn what_cannot_be_judged_ends_the_search_and_nothing_moves() {
    let Some(runs) = Runs::written("
for run in ('filter', 'link'):
    for step in (1, 2):
        put(f'{run}/d_{step:03}.h5', step)
    put(f'{run}/d_004.h5', 4)
    cut(f'{run}/d_004.h5')
with h5py.File('filter/d_003.h5', 'w') as file:
    file.attrs['time'] = 3
    rho = file.create_dataset('rho', (300,), 'f8', chunks=(300,), compression=31999, allow_unknown_filter=True)
    rho.id.write_direct_chunk((0,), os.urandom(2400))
os.symlink('/unmounted/d_003.h5', 'link/d_003.h5')
") else { return };
    let before = runs.files("");
    runs.refuses("--set-aside filter", 3)
        .tells("cannot judge filter/d_003.h5")
        .tells("--allow-unchecked");
    runs.refuses("--set-aside --allow-unchecked link", 3).tells("cannot judge link/d_003.h5");
    assert_eq!(runs.files(""), before);
    runs.latest("--allow-unchecked --set-aside filter", "filter/d_003.h5").tells("unchecked");
    assert_eq!(runs.files("filter/set-aside"), ["d_004.h5"]);
}

#[test]
fn a_read_that_fails_in_a_file_or_its_source_is_no_reason_to_move_it() {
    let Some(runs) = Runs::written(
        "
for step in (1, 2):
    put(f'plain/d_{step:03}.h5', step, rows=50000)
    put(f'masters/data/d{step}.h5', step, rows=50000)
    with h5py.File(f'masters/all_{step:03}.h5', 'w') as file:
        file.attrs['time'] = step
        file['rho'] = h5py.ExternalLink(f'data/d{step}.h5', '/rho')
",
    ) else {
        return;
    };
    let source = in_repository("tests/e2e/mpi/faulty_storage.c");
    runs.shell(&format!("cc -shared -fPIC -o faulty.so '{}'", source.display())).exits(0);
    let before = runs.files("");
    let failing = "LD_PRELOAD=./faulty.so OMPI_COMM_WORLD_RANK=0 FAULTY_RANK=0 FAULT=read FAULTY_FROM=8000 FAULTY_TO=9999999";
    for run in ["plain", "masters"] {
        let refusal =
            runs.shell(&format!("{failing} dumpview latest --set-aside --allow-unchecked {run}"));
        assert_eq!(refusal.exits(3).tells("Input/output error").stdout, "");
    }
    assert_eq!(runs.files(""), before);
}

#[test]
fn whole_sets_move_but_no_source_that_others_share() {
    let Some(runs) = Runs::written(
        "
put('masters/grid.h5', names=['x'])
for step in (1, 2):
    for rank in range(2):
        put(f'spread/rank{rank}/d_{step:03}.h5', step)
        put(f'folders/step_{step}/{[\"e\", \"b\"][rank]}.h5', step)
        put(f'masters/data/d{step}_{rank}.h5', step)
    open(f'folders/step_{step}/notes.txt', 'w').close()
    with h5py.File(f'masters/all_{step:03}.h5', 'w') as file:
        file.attrs['time'] = step
        file['x'] = h5py.ExternalLink('grid.h5', '/x')
        whole = h5py.VirtualLayout((2, 300), 'f8')
        for rank in range(2):
            whole[rank] = h5py.VirtualSource(f'data/d{step}_{rank}.h5', 'rho', (300,))
        file.create_virtual_dataset('rho', whole)
for path in ('spread/rank1/d_002.h5', 'folders/step_2/b.h5', 'masters/data/d2_1.h5'):
    cut(path)
",
    ) else {
        return;
    };
    runs.run("check -r masters").exits(1).prints("2 checkpoints: 1 ok, 1 damaged; 7 files checked");
    for (run, answer, moved) in [
        ("spread", "rank0/d_001.h5", &["rank0/d_002.h5", "rank1/d_002.h5"][..]),
        ("folders", "step_1", &["step_2/b.h5", "step_2/e.h5", "step_2/notes.txt"]),
        ("masters", "all_001.h5", &["all_002.h5", "data/d2_0.h5", "data/d2_1.h5"]),
    ] {
        runs.latest(&format!("--set-aside {run}"), &format!("{run}/{answer}"));
        assert_eq!(runs.files(&format!("{run}/set-aside")), moved);
        assert!(!runs.latest(run, &format!("{run}/{answer}")).stderr.contains("passed over"));
    }
}

const ONE_PART_CUT: &str = "
for step in (1, 2):
    for rank in range(20):
        put(f'run/d_{step:03}_{rank}.h5', step)
cut('run/d_002_7.h5')
";

#[test]
fn two_at_once_print_the_same_path() {
    let Some(runs) = Runs::written(ONE_PART_CUT) else { return };
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| runs.latest("--set-aside run", "run/d_001_0.h5"));
        }
    });
    assert_eq!(runs.files("run/set-aside").len(), 20);
}

#[test]
fn a_set_with_a_stalled_writer_is_passed_over_and_left_alone() {
    let Some(runs) = Runs::written(ONE_PART_CUT) else { return };
    let _writer = File::options().append(true).open(runs.0.path("run/d_002_7.h5")).unwrap();
    runs.latest("--set-aside run", "run/d_001_0.h5").tells("still changing");
    assert!(!runs.0.path("run/set-aside").exists());
}

#[test]
fn there_is_no_advice_to_ignore_evidence_of_a_loss() {
    let Some(runs) = Runs::written(
        "
for step in (1, 2):
    file = h5py.File(f'd_{step:03}.h5', 'w')
    file.attrs['time'] = step
    rho = file.create_dataset('rho', (4, 100), 'f8', chunks=(1, 100))
    rho[:6 - 2 * step] = 1
    file.flush()
    if step == 1:
        file.close()
os._exit(0)
",
    ) else {
        return;
    };
    let run =
        runs.latest(".", "./d_001.h5").tells("series.missing_chunks").tells("hdf5.not_closed");
    assert!(!run.stderr.contains("--ignore") && !run.stderr.contains("--allow"), "{}", run.stderr);
}
