//! Zeros with evidence against them are located, and other zeros are left alone.

use crate::dumpview;
use crate::support::python::python;
use crate::support::series::{Folder, first_block, overwrite};
use crate::support::{Checked, Scratch, corpus, range_of, read};
use crate::writers::shamrock::Parts;

#[test]
fn lost_pages_in_dense_data_are_located_in_each_format() {
    for folder in Folder::of_each_format(1) {
        let hole = folder.lose_pages(0);
        Checked::quick(&folder.files[0]).is("ok");
        let checked = Checked::deep(&folder.files[0]);
        assert_eq!(checked.is("suspect").alarms(), ["data.zero_run"]);
        let finding = checked.finding_over("data.zero_run", hole.clone());
        assert!(range_of(finding).len() < hole.len() + 16, "{finding}");
        assert!(finding["arrays"][0].as_str().unwrap().ends_with(folder.dense));
    }
}

#[test]
fn a_tail_lost_from_a_page_boundary_on_is_located() {
    let scratch = Scratch::new();
    let path = scratch.path("tail.h5");
    python(
        "h5py",
        &[&path],
        "
with h5py.File(arguments[0], 'w') as file:
    file['a'] = np.arange(3)
    file['b'] = np.random.default_rng(1).random(20000)
",
    );
    if path.exists() {
        let array = first_block(&path, "b");
        let start = (array.start + 60_000).next_multiple_of(4096);
        let tail = overwrite(&path, start, &vec![0; array.end - start]);
        Checked::deep(&path).is("suspect").finding_over("data.zero_run", tail);
    }
}

#[test]
fn zeros_off_the_page_boundaries_need_a_predecessor_to_speak_against_them() {
    for folder in Folder::of_each_format(2) {
        let zeros =
            overwrite(&folder.files[1], folder.dense_bytes(1).start + 24 * 401, &[0; 24 * 1001]);
        Checked::deep(&folder.files[1]).is("ok");
        let compared =
            dumpview!("check", "--deep", "--json", folder.files[1], "--previous", folder.files[0]);
        Checked::of(&compared).is("suspect").finding_over("data.zero_run", zeros.clone());

        overwrite(&folder.files[0], folder.dense_bytes(0).start + 24 * 450, &[0; 24 * 900]);
        dumpview!("check", "--deep", "--strict", folder.dir()).exits(0);
    }
}

#[test]
fn a_hole_that_breaks_a_rule_is_one_error_over_the_whole_hole() {
    let folder = Folder::shamrock(1);
    let hpart = Parts::of(&read(&folder.files[0])).field(0, "hpart");
    let hole = overwrite(&folder.files[0], hpart.end / 4096 * 4096 - 8192, &[0; 32 << 10]);
    let checked = Checked::deep(&folder.files[0]);
    assert_eq!(checked.is("damaged").alarms(), ["shamrock.smoothing_length"]);
    assert_eq!(
        checked.finding_over("shamrock.smoothing_length", hole)["arrays"],
        serde_json::json!(["/hpart", "/uint"])
    );
}

#[test]
fn a_chunk_zeroed_with_its_checksum_is_suspect_and_natural_slabs_are_not() {
    let scratch = Scratch::new();
    let [summed, slabs] = ["summed.h5", "slabs.h5"].map(|name| scratch.path(name));
    python(
        "h5py",
        &[&summed, &slabs],
        "
with h5py.File(arguments[0], 'w') as file:
    file.create_dataset('a', data=1.5 + np.arange(5000), chunks=(1000,), fletcher32=True)
with h5py.File(arguments[1], 'w', alignment_threshold=1, alignment_interval=4096) as file:
    field = 1 + np.random.default_rng(1).random((32, 16, 512))
    file['walls'] = np.pad(field[1:-1], [(1, 1), (0, 0), (0, 0)])
    file['half'] = np.concatenate([field[:16], 0 * field[16:]])
    file['channel'] = field * (np.arange(16) < 8)[:, None]
",
    );
    if !summed.exists() {
        return;
    }
    Checked::deep(&slabs).is("ok");
    let chunk = range_of(&dumpview!("ls", "--json", "--blocks", summed).object()["block_list"][2]);
    overwrite(&summed, chunk.start, &vec![0; chunk.len()]);
    Checked::deep(&summed).is("suspect").finding_over("data.zero_run", chunk);
}

#[test]
fn a_short_aligned_run_at_round_positions_is_a_note() {
    let scratch = Scratch::new();
    let path = scratch.path("plain.h5");
    python("h5py", &[&path], "h5py.File(arguments[0], 'w')['a'] = 1.1 + np.arange(20000)");
    if path.exists() {
        let hole = overwrite(&path, 16 << 10, &[0; 16 << 10]);
        Checked::deep(&path).is("ok").finding_over("data.zero_run", hole);
    }
}

#[test]
fn a_parallel_writer_killed_after_its_flush_is_suspect_beside_a_complete_predecessor() {
    for version in ["v0", "v3"] {
        let Some(killed) = corpus(&format!("hdf5/written/killed_mpi_{version}_after_flush.h5"))
        else {
            return;
        };
        let scratch = Scratch::new();
        let [complete, killed] =
            ["out_0001.h5", "out_0002.h5"].map(|name| scratch.write(name, read(&killed)));
        let (rho, vel) = (first_block(&complete, "rho"), first_block(&complete, "vel"));
        overwrite(&complete, vel.start, &read(&complete)[rho]);
        let reports = dumpview!("check", "--deep", "--json", scratch.dir()).exits(0).objects();
        Checked(reports[0].clone()).is("ok");
        Checked(reports[1].clone())
            .is("suspect")
            .finding_over("data.zero_run", vel.start..vel.start + vel.len() / 2);
        dumpview!("latest", scratch.dir())
            .exits(0)
            .prints("out_0001.h5")
            .tells(&killed.to_string_lossy());
    }
}

#[test]
fn the_corpus_raises_no_alarm_about_zeros_or_series() {
    let Some(corpus) = corpus("") else { return };
    let reports = dumpview!("check", "-r", "--deep", "--json", corpus).exits(1).objects();
    assert!(reports.len() > 200);
    for checked in reports.into_iter().map(Checked) {
        assert!(
            !checked
                .alarms()
                .iter()
                .any(|code| *code == "data.zero_run" || code.starts_with("series.")),
            "{:#}",
            checked.0
        );
    }
}
