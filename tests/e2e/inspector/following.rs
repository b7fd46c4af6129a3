//! The folder view while a job writes.

use std::time::Duration;

use dumpview_tui::Options;

use crate::support::inspector::*;
use crate::support::series::Folder;
use crate::support::sets::Runs;
use crate::support::{Scratch, read};

fn following(folder: &std::path::Path) -> Visit {
    let pause = Duration::from_millis(20);
    Visit::with(folder, Options { pause, trend_limit: 0, ..Options::new(MONOCHROME) }, SMALL)
}

#[test]
fn a_new_checkpoint_is_advised_once_it_is_whole_and_no_longer_once_it_is_cut() {
    let run = Folder::shamrock(4);
    let last = read(&run.files[3]);
    std::fs::remove_file(&run.files[3]).unwrap();
    let mut visit = following(run.dir());
    visit.shows("3 checkpoints").shows("RESTART FROM  dump_0000002");
    std::fs::write(&run.files[3], &last[..last.len() / 2]).unwrap();
    visit.comes_to_show(" damaged ").shows("4 checkpoints").shows("RESTART FROM  dump_0000002");
    std::fs::write(&run.files[3], &last).unwrap();
    visit.comes_to_show("RESTART FROM  dump_0000003");
    run.cut(3);
    visit.comes_to_show("RESTART FROM  dump_0000002");
}

#[test]
fn the_cursor_and_deep_verdicts_stay_with_their_checkpoints() {
    let run = Folder::shamrock(4);
    run.poison(3);
    let mut visit = following(run.dir());
    visit.press("c").shows("RESTART FROM  dump_0000002").press("G").shows("NaN");
    std::fs::remove_file(&run.files[0]).unwrap();
    visit.comes_to_show("3 checkpoints").shows("RESTART FROM  dump_0000002");
    visit.shows("─ dump_0000003.sham ─").shows("NaN");
    run.files[1..].iter().for_each(|file| std::fs::remove_file(file).unwrap());
    visit.comes_to_show("0 checkpoints").shows("NO RESTART");
}

#[test]
fn parts_that_come_into_a_new_folder_are_noticed() {
    let script = "
for step in (1, 2, 3):
    for name in ('fields', 'particles'):
        put(f'step_{step}/{name}.h5', step)
";
    let Some(runs) = Runs::written(script) else { return };
    let aside = Scratch::new();
    std::fs::rename(runs.0.path("step_3"), aside.path("step_3")).unwrap();
    std::fs::create_dir(runs.0.path("step_3")).unwrap();
    runs.shell("touch -d '1 hour ago' . step_*").exits(0);
    let mut visit = following(runs.0.dir());
    let bring = |part| std::fs::rename(aside.path(part), runs.0.path(part)).unwrap();
    visit.shows("2 checkpoints");
    bring("step_3/fields.h5");
    visit.comes_to_show("3 checkpoints").shows("RESTART FROM  step_2");
    bring("step_3/particles.h5");
    visit.comes_to_show("RESTART FROM  step_3");
}

#[test]
fn a_master_is_checked_again_when_only_its_source_changes() {
    let script = "
for step in (1, 2):
    put(f'values_{step}.h5')
    layout = h5py.VirtualLayout((300,), 'f8')
    layout[:] = h5py.VirtualSource(f'values_{step}.h5', 'rho', (300,))
    with h5py.File(f'master_{step}.h5', 'w') as file:
        file.attrs['time'] = step
        file.create_virtual_dataset('rho', layout)
";
    let Some(runs) = Runs::written(script) else { return };
    let mut visit = following(runs.0.dir());
    visit.shows("RESTART FROM  master_2.h5");
    runs.shell("truncate -s -900 values_2.h5").exits(0);
    visit.comes_to_show("RESTART FROM  master_1.h5");
}
