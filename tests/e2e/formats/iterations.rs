//! A verdict for each iteration of a file, and which one a restart can use.

use dumpview_engine::{CheckOptions, Verdict};
use dumpview_formats::{Finding, codes};
use serde_json::json;

use crate::dumpview;
use crate::support::hdf5::{Specimen, bytes_of};
use crate::support::iterations::four_iterations;
use crate::support::python::python;
use crate::support::{Checked, deep_check, open_in_memory, sample};

fn specimen(change: &str) -> Option<Specimen> {
    Some(Specimen::of(&four_iterations(change)?.path("run.h5")))
}

/// The verdicts of a deep check, and the step of the newest iteration that is ok.
fn judged(specimen: &Specimen) -> (String, Option<u64>) {
    let report = deep_check(&open_in_memory("run.h5", specimen.bytes.clone()).unwrap());
    let verdicts: Vec<_> = report.iterations.iter().map(|one| one.verdict.name()).collect();
    (verdicts.join(" "), report.newest_sound_iteration(Verdict::Ok).and_then(|one| one.step))
}

/// Asserts whether libhdf5 reads the density of iteration 20.
fn assert_libhdf5_opens(specimen: &Specimen, opens: bool) {
    let script = format!(
        "try: opens = int(h5py.File(arguments[0])['data/20/meshes/rho'][5, 3] == 20)\n\
         except OSError: opens = 0\n\
         assert opens == {}",
        u8::from(opens)
    );
    python("h5py", &[&specimen.write()], &script);
}

#[test]
fn iterations_are_listed_by_step_and_a_file_of_one_has_none() {
    assert_eq!(Checked::quick(&sample("hdf5/unpadded_5.h5")).0["iterations"], json!([]));
    let Some(specimen) = specimen("") else { return };
    let expected = [5, 10, 20, 100].map(
        |step| json!({"step": step, "time": f64::from(step) / 2.0, "verdict": "ok", "loadable": true}),
    );
    assert_eq!(specimen.deep().0["iterations"], json!(expected));
    dumpview!("info", specimen.write()).exits(0).prints("by iteration: 5 to 100 ok\n");
    assert_eq!(judged(&specimen).1, Some(100));
}

#[test]
fn bad_values_count_against_their_own_iteration_only() {
    let Some(mut specimen) = specimen("f['data/100/meshes/E/x'][1, 1, 1] = np.nan") else { return };
    assert_eq!(judged(&specimen), ("ok ok ok suspect".into(), Some(20)));
    let report = deep_check(&specimen.healthy);
    assert_eq!(report.newest_sound_iteration(Verdict::Suspect).unwrap().time, Some(50.0));

    for path in ["/data/10/meshes/rho", "/data/100/meshes/rho"] {
        let array = specimen.healthy.layout.arrays.iter().find(|array| array.path == path).unwrap();
        specimen.bytes[array.block_bytes(1).indices()].fill(0);
    }
    assert_eq!(judged(&specimen), ("ok damaged ok damaged".into(), Some(20)));
    assert_libhdf5_opens(&specimen, true);
    dumpview!("check", "--deep", specimen.write())
        .exits(1)
        .prints("by iteration: 5 ok, 10 damaged, 20 ok, 100 damaged\n");
}

#[test]
fn a_cut_file_has_sound_iterations_but_none_to_restart_from() {
    let Some(mut specimen) = specimen("f['data/100/extra'] = np.arange(1.0, 999.0)") else {
        return;
    };
    specimen.bytes.truncate(specimen.bytes.len() - 8);
    assert_eq!(judged(&specimen), ("ok ok ok damaged".into(), None));
    assert_libhdf5_opens(&specimen, false);
    assert_eq!(specimen.quick().0["iterations"][0]["loadable"], false);
    dumpview!("check", specimen.write()).exits(1).prints("may refuse all of them");
}

#[test]
fn lost_metadata_damages_the_iterations_that_need_it() {
    let Some(mut specimen) = specimen("") else { return };
    let healthy = specimen.bytes.clone();
    for (path, structure, verdicts) in [
        ("/data/20", "object header", "ok ok damaged ok"),
        ("/data/10/meshes", "local heap", "ok damaged ok ok"),
    ] {
        specimen.bytes.clone_from(&healthy);
        let start = bytes_of(&specimen.structures(path, structure)[0]).start;
        specimen.bytes[start] ^= 0x55;
        assert_eq!(judged(&specimen), (verdicts.into(), None), "{path}");
    }
}

#[test]
fn a_file_that_was_never_closed_casts_doubt_on_its_last_iteration() {
    const STATUS_FLAGS: usize = 20;
    let Some(mut specimen) = specimen("") else { return };
    specimen.bytes[STATUS_FLAGS] = 1;
    assert_eq!(judged(&specimen), ("ok ok ok suspect".into(), Some(20)));
    assert_libhdf5_opens(&specimen, true);
}

#[test]
fn what_cannot_be_placed_counts_against_every_iteration() {
    let Some(outside) = specimen("f['seed'] = [1.0, np.nan]") else { return };
    assert_eq!(judged(&outside), ("suspect suspect suspect suspect".into(), None));

    let mut report = outside.healthy.quick_report(&[]);
    report.add([Finding::nowhere(&codes::SIZE_DROP, "it shrank")], &CheckOptions::default());
    assert_eq!(report.newest_sound_iteration(Verdict::Ok), None);
    report.judge_iterations(&outside.healthy.layout);
    assert!(report.iterations.iter().all(|one| one.verdict == Verdict::Suspect));
    report.leave_unchecked("something".into());
    assert_eq!(report.newest_sound_iteration(Verdict::Suspect), None);
}

#[test]
fn an_iteration_shares_the_faults_of_what_it_links_to() {
    let change = "f['data/10/meshes/E/x'][0, 0, 0] = np.inf; \
        del f['data/100/meshes/E']; f['data/100/meshes/E'] = h5py.SoftLink('/data/10/meshes/E'); \
        del f['data/5/meshes/E']; f['data/5/meshes/E'] = f['data/10/meshes/E']";
    let Some(specimen) = specimen(change) else { return };
    assert_eq!(judged(&specimen), ("suspect suspect ok suspect".into(), Some(20)));
}

#[test]
fn an_iteration_shares_the_faults_of_the_sources_of_its_virtual_datasets() {
    let change = "source = f.create_dataset('data/10/raw', data=[1.0, np.nan]); \
        layout = h5py.VirtualLayout((2,), 'f8'); layout[:] = h5py.VirtualSource(source); \
        f.create_virtual_dataset('data/100/view', layout)";
    let Some(specimen) = specimen(change) else { return };
    assert_eq!(judged(&specimen), ("ok suspect ok suspect".into(), Some(20)));
}
