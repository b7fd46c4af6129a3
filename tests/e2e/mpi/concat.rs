//! What `concat` writes, as h5py reads it.

use std::os::unix::fs::PermissionsExt;

use crate::support::concat::Folder;
use crate::support::{Checked, Run, corpus, read};

const FOUR: &str = "0.h5 1.h5 2.h5 3.h5";

/// ph5concat's four NOvA inputs, and as `oracle.h5` what it makes of them with `-k evt`.
fn nova() -> Option<Folder> {
    let (hdf5, folder) = (corpus("hdf5")?, Folder::new()?);
    for number in 0..4 {
        let input = hdf5.join(format!("public/ph5concat/sample_r11981_s0{}.h5.gz", number + 6));
        folder.scratch.write(format!("{number}.h5"), read(&input));
    }
    folder.scratch.write("oracle.h5", read(&hdf5.join("written/ph5concat_1.1.0_k_evt.h5.gz")));
    Some(folder)
}

#[test]
fn the_nova_files_come_out_as_from_ph5concat() {
    let Some(folder) = nova() else { return };
    for (ranks, strategy) in itertools::iproduct!([1, 3, 5], [1, 2]) {
        folder.concat(ranks, &format!("{FOUR} -k evt -t {strategy} --force")).exits(0);
        folder.h5py("same out.h5 oracle.h5").prints("28 datasets");
    }
    folder.assert_joined(FOUR).prints("24 datasets and 4 keys");
}

#[test]
fn two_nova_files_and_two_appended_equal_four_at_once() {
    let Some(folder) = nova() else { return };
    folder.concat(2, "0.h5 1.h5 -k evt").exits(0);
    folder.concat(3, "2.h5 3.h5 -k evt -a").exits(0).prints("appended 2 files");
    folder.h5py("same out.h5 oracle.h5").prints("28 datasets");
}

#[test]
fn chunks_that_line_up_pass_through_on_any_ranks() {
    let Some(folder) = Folder::of("columns", 4) else { return };
    for (ranks, strategy) in [(1, 2), (2, 2), (3, 1), (8, 2)] {
        let run = folder.concat(ranks, &format!("{FOUR} -k evt -t {strategy} --force --json"));
        let summary = run.exits(0).object();
        // Two columns have three whole chunks before the first file that ends within one.
        assert_eq!([&summary["chunks_passed"], &summary["ranks"]], [6, ranks], "{summary}");
        folder.assert_joined(FOUR).prints("4 datasets and 2 keys");
    }
    let other_level = folder.concat(1, &format!("{FOUR} -z 1 --force --json")).exits(0);
    assert_eq!(other_level.object()["chunks_passed"], 0);
}

#[test]
fn any_depth_rank_and_filter_is_joined_within_a_small_buffer() {
    let Some(folder) = Folder::of("meshes", 4) else { return };
    for (ranks, flags, cube) in [
        (1, "", "cube (16, 301, 131) 6"),
        (3, "-b 1 -t 1", "cube (1, 38, 131) 6"),
        (2, "-b 1 -c", "cube None None"),
        (2, "--keep-chunks", "cube (2, 64, 50) 6"),
    ] {
        folder.concat(ranks, &format!("{FOUR} {flags} --force")).exits(0);
        folder.h5py(&format!("joined out.h5 {FOUR}")).prints("7 datasets");
        folder.h5py("storage out.h5").prints(cube);
    }
    folder.h5py("storage out.h5").prints("s/never (262144,) 6 0");
}

#[test]
fn strings_and_all_other_types_are_kept_whole() {
    let Some(folder) = Folder::of("types", 3) else { return };
    for (ranks, flags) in [(1, "-c"), (2, "-b 1")] {
        let run = folder.concat(ranks, &format!("0.h5 1.h5 2.h5 {flags} --force")).exits(0);
        assert_eq!(run.stderr, "");
        folder.assert_joined("0.h5 1.h5 2.h5").prints("12 datasets");
    }
}

#[test]
fn attributes_and_links_are_kept_and_no_link_is_followed() {
    let Some(folder) = Folder::of("annotated", 2) else { return };
    // Whoever opened it would wait for ever.
    Run::of(std::process::Command::new("mkfifo").arg(folder.scratch.path("secret.h5"))).exits(0);
    let run = folder.concat(2, "0.h5 1.h5").exits(0);
    run.tells("differ in /@run, /g@late;").tells("/z/far is a link to /secret in secret.h5");
    Checked::deep(&folder.scratch.path("out.h5")).is("inconclusive");
    std::fs::remove_file(folder.scratch.path("secret.h5")).unwrap();
    folder.assert_joined("0.h5 1.h5").prints("2 datasets");
}

#[test]
fn the_storage_flags_mean_what_they_do_in_ph5concat() {
    let Some(folder) = Folder::of("columns", 2) else { return };
    for (flags, stored) in [
        ("-z 0", ["hits/x (262144, 1) None 4194304", "spill/evt.seq (262144, 1) None"]),
        ("-z 9 -m 3", ["hits/x (262144, 1) 9", "hits/plain None None 786509"]),
        ("-m 99", ["hits/x None None", "spill/evt.seq (262144, 1) 6"]),
        ("-c", ["hits/x None None", "spill/evt.seq None None"]),
    ] {
        folder.concat(2, &format!("0.h5 1.h5 -k evt {flags} --force")).exits(0);
        folder.h5py("storage out.h5").prints(stored[0]).prints(stored[1]);
        folder.assert_joined("0.h5 1.h5");
    }
}

#[test]
fn the_core_stands_in_for_ph5_concat_in_a_script() {
    let Some(folder) = Folder::of("events", 3) else { return };
    std::fs::rename(folder.scratch.path("1.h5"), folder.scratch.path("run #1.h5")).unwrap();
    folder.scratch.write("list.txt", "\u{feff}# runs\r\n2.h5 \r\n\r\nrun #1.h5\r\n  #0.h5\r\n0.h5");
    let flags = "-qpdrs -b 512 -b0 -t1 -k evt";
    let run = Run::of(&mut folder.with(folder.core.under_mpirun(5), flags)).exits(0);
    assert_eq!((&*run.stdout, &*run.stderr), ("", ""));
    std::fs::rename(folder.scratch.path("run #1.h5"), folder.scratch.path("1.h5")).unwrap();
    folder.assert_joined("2.h5 1.h5 0.h5").prints("7 datasets and 3 keys");
}

#[test]
fn appending_grows_empty_and_contiguous_datasets_and_strings() {
    let Some(folder) = Folder::of("events", 4) else { return };
    for flags in ["", "-c"] {
        folder.concat(1, &format!("0.h5 1.h5 -k evt -o real.h5 --force {flags}")).exits(0);
        let (real, link) = (folder.scratch.path("real.h5"), folder.scratch.path("out.h5"));
        std::fs::set_permissions(&real, PermissionsExt::from_mode(0o640)).unwrap();
        std::os::unix::fs::symlink(&real, &link).unwrap();
        folder.concat(2, "2.h5 3.h5 -k evt -a").exits(0);
        folder.assert_joined(FOUR).prints("3 keys");
        assert!(link.is_symlink());
        assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
        std::fs::remove_file(link).unwrap();
    }
}

#[test]
fn appending_keeps_the_old_chunks_as_they_are() {
    let Some(folder) = Folder::of("columns", 4) else { return };
    folder.concat(1, "0.h5 1.h5 -k evt -z 2").exits(0);
    let summary = folder.concat(2, "2.h5 3.h5 -k evt -a --json").exits(0).object();
    // Three whole chunks in each of four columns of hits, and one in each of two of the spill.
    assert_eq!(summary["chunks_passed"], 14);
    folder.h5py("storage out.h5").prints("hits/x (262144, 1) 2");
    folder.assert_joined(FOUR);
}

#[test]
fn what_is_odd_but_can_be_joined_draws_a_warning() {
    let Some(folder) = Folder::of("events", 1) else { return };
    folder.h5py("flawed .");
    let run = folder.concat(2, "0.h5 disorder.h5 ./0.h5 -k evt").exits(0);
    run.tells("disorder.h5: /hits/evt goes back to an earlier event in row 5")
        .tells("./0.h5: it is given more than once");
    Checked::deep(&folder.scratch.path("out.h5")).is("suspect");
    folder.concat(1, "0.h5 rows.h5 --allow-uneven --force").exits(0);
    folder.assert_joined("0.h5 rows.h5");
    folder.concat(1, "0.h5 -k label --force").exits(2).tells("not one column of integers");
}
