//! `(` and `)` within a file of several iterations, and on to its neighbours.

use crate::support::corpus;
use crate::support::inspector::{LARGE, Visit};
use crate::support::iterations::four_iterations;

#[test]
fn stepping_keeps_the_array_and_goes_on_to_the_next_file() {
    let change = "del f['data/10/meshes/rho']; f['data/20/meshes/E/x'][0, 0, 0] = np.nan; \
        f.flush(); __import__('shutil').copy('run.h5', 'run2.h5'); g = h5py.File('run2.h5', 'r+'); \
        [g.move(f'data/{n}', f'data/{n + 200}') for n in (5, 10, 20, 100)]; \
        [group.attrs.modify('time', int(n) / 2) for n, group in g['data'].items()]; g.close()";
    let Some(folder) = four_iterations(change) else { return };
    std::fs::rename(folder.path("run.h5"), folder.path("run1.h5")).unwrap();
    let mut visit = Visit::open(&folder.path("run1.h5"), LARGE);
    visit
        .press("c")
        .press("//data/5/meshes/rho")
        .press("\r6")
        .shows("iteration 5 (1 of 4), t = 2.5: ok");
    visit.press("(").shows("there is no earlier checkpoint");
    visit.press(")").shows("iteration 10 (2 of 4), t = 5: ok; it has no meshes/rho");
    visit.press(")").shows("iteration 20 (3 of 4), t = 10: suspect").shows("─ /data/20/meshes/rho");
    visit.press("))").shows("run2.h5").shows("─ /data/205/meshes/rho");
    visit.press("(").shows("run1.h5").shows("─ /data/100/meshes/rho");
    visit.press("r").shows("─ /data/100/meshes/rho");
}

#[test]
fn stepping_keeps_the_array_between_the_files_of_a_series() {
    let Some(first) = corpus("hdf5/written/openpmd/file_000000.h5") else { return };
    let mut visit = Visit::open(&first, LARGE);
    visit.press("/meshes/rho").press("\r6)").shows("─ /data/100/meshes/rho");
    visit.press("2)6").shows("─ /data/200/meshes/rho");
    visit.press("7(").shows("─ /data/100/meshes/rho").press("l(").shows("─ /data/0/meshes/rho");
    visit.press(")").shows("─ /data/100/meshes/rho");
}
