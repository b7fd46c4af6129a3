//! Zeros with evidence against them are located, and other zeros are left alone.

use std::ops::Range;

use itertools::Itertools;

use crate::dumpview;
use crate::support::python::{python, written_by_h5py};
use crate::support::series::{Folder, first_block, overwrite};
use crate::support::{Checked, Scratch, corpus, range_of, read};
use crate::writers::shamrock::Parts;
use crate::writers::vlsv;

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
fn the_only_zeros_of_an_array_are_suspect_until_a_predecessor_has_them_too() {
    for folder in Folder::of_each_format(2) {
        let zeros = folder.zero_values(1, 401..1402);
        Checked::deep(&folder.files[1]).is("suspect").finding_over("data.zero_run", zeros);

        folder.zero_values(0, 450..1350);
        Checked::beside(&folder.files[1], &folder.files[0]).is("ok");
    }
}

#[test]
fn zeros_among_others_need_a_predecessor_to_speak_against_them() {
    for folder in Folder::of_each_format(2) {
        folder.scatter_zeros();
        let zeros = folder.zero_values(1, 401..1402);
        Checked::deep(&folder.files[1]).is("ok");
        Checked::beside(&folder.files[1], &folder.files[0])
            .is("suspect")
            .finding_over("data.zero_run", zeros);
    }
}

#[test]
fn an_unwritten_seventh_of_a_list_or_a_grid_is_named() {
    let script = "
random = np.random.default_rng(1)
for shape in [(70_000,), (7000, 3), (70, 20, 20)]:
    for rank in range(7):
        with h5py.File(f'{len(shape)}-{rank}.h5', 'w') as file:
            array, share = file.create_dataset('a', shape, 'f8'), shape[0] // 7
            for writer in set(range(7)) - {rank}:
                array[writer * share : (writer + 1) * share] = random.normal(size=(share, *shape[1:]))
";
    let Some(scratch) = written_by_h5py(script) else { return };
    for ((axes, share), rank) in
        [(1, 10_000), (2, 1000), (3, 10)].into_iter().cartesian_product(0..7)
    {
        let checked = Checked::deep(&scratch.path(format!("{axes}-{rank}.h5")));
        let lost = checked.is("suspect").finding("data.zero_run")["lost"].as_str().unwrap();
        assert!(lost.contains(&format!("/a[{}:{}", rank * share, (rank + 1) * share)), "{lost}");
    }
}

#[test]
fn an_unwritten_box_of_a_cartesian_decomposition_is_named() {
    let script = "
field = np.random.default_rng(1).normal(size=(40, 40, 60))
field[20:, :20, 20:40] = 0
h5py.File('box.h5', 'w')['a'] = field
";
    let Some(scratch) = written_by_h5py(script) else { return };
    let checked = Checked::deep(&scratch.path("box.h5"));
    assert_eq!(
        checked.is("suspect").finding("data.zero_run")["lost"],
        "probably /a[20:40, 0:20, 20:40]"
    );
}

#[test]
fn a_hole_that_runs_into_an_array_of_zeros_is_suspect() {
    let folder = Folder::shamrock(2);
    let axyz = Parts::of(&read(&folder.files[1])).field(0, "axyz");
    let start = (axyz.end - 20_000) / 4096 * 4096;
    overwrite(&folder.files[1], start, &[0; 64 << 10]);
    for checked in
        [Checked::deep(&folder.files[1]), Checked::beside(&folder.files[1], &folder.files[0])]
    {
        checked.is("suspect").finding_over("data.zero_run", start..axyz.end);
    }
}

#[test]
fn a_share_of_zeros_is_held_against_the_same_cells_after_a_rebalancing() {
    let scratch = Scratch::new();
    let run = |step, ranks| vlsv::Run { cells: [20, 16, 12], ranks, step, ..Default::default() };
    // The first cells are at rest, and so are single ones elsewhere.
    let speed = |id: u64| {
        if id <= 960 || id > 3000 && id.is_multiple_of(3) { 0.0 } else { id as f64 / 7.0 }
    };
    let write = |name: &str, run: vlsv::Run, ids: Vec<u64>, unwritten: Range<usize>| {
        let mut file = run.begin_with(&scratch.path(name), &ids);
        let mut speeds = ids.into_iter().map(speed).collect_vec();
        speeds[unwritten].fill(0.0);
        file.array("VARIABLE", &[("mesh", "SpatialGrid"), ("name", "vg_u")], 1, speeds);
        file.close();
        scratch.path(name)
    };
    let rebalanced = || (961..=1920).chain(1..=960).chain(1921..=3840).collect_vec();
    let previous = write("bulk.1.vlsv", run(400, 3), (1..=3840).collect(), 0..0);
    Checked::beside(&write("whole.vlsv", run(800, 4), rebalanced(), 0..0), &previous).is("ok");

    let in_order = (1921..=2880).chain(2881..=3840).chain(1..=1920).collect();
    let holed = write("holed.vlsv", run(800, 4), in_order, 0..960);
    Checked::deep(&holed).is("ok");
    let checked = Checked::beside(&holed, &previous);
    let lost = checked.is("suspect").finding("data.zero_run")["lost"].as_str().unwrap();
    assert!(lost.contains("vg_u[0:960") && lost.contains("rank 0"), "{lost}");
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
fn a_few_lost_pages_of_a_default_h5py_file_are_suspect() {
    let script = "h5py.File('plain.h5', 'w')['a'] = 1.1 + np.arange(20000)";
    let Some(scratch) = written_by_h5py(script) else { return };
    for pages in 1..=7 {
        let hole = overwrite(&scratch.path("plain.h5"), 16 << 10, &vec![0; pages * 4096]);
        Checked::deep(&scratch.path("plain.h5")).is("suspect").finding_over("data.zero_run", hole);
    }
}

#[test]
fn one_aligned_plane_of_zeros_is_a_note() {
    let script = "
with h5py.File('midplane.h5', 'w', alignment_threshold=1, alignment_interval=4096) as file:
    file['a'] = (1 + np.random.default_rng(1).random((33, 64, 64))) * (np.arange(33) != 16)[:, None, None]
";
    let Some(scratch) = written_by_h5py(script) else { return };
    Checked::deep(&scratch.path("midplane.h5")).is("ok").finding("data.zero_run");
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
