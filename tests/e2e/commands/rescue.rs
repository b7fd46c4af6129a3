//! What `rescue` does for every format: outputs, the account, the mark, seals.

use crate::dumpview;
use crate::support::rescue::Rescued;
use crate::support::series::{Folder, overwrite};
use crate::support::vlsv::Specimen;
use crate::support::{Checked, Run, Scratch, read, sample};
use crate::writers::shamrock::Parts;

fn cut_dump() -> Vec<u8> {
    let mut bytes = read(&sample("sedov/sedov_0000003.sham"));
    bytes.truncate(bytes.len() - 100);
    bytes
}

fn unclosed_restart() -> Vec<u8> {
    let mut bytes = read(&sample("recover.2.vlsv"));
    bytes[8..16].fill(0);
    bytes
}

#[test]
fn the_account_says_plainly_what_the_result_is_fit_for() {
    let scratch = Scratch::new();
    scratch.write("cut.sham", cut_dump());
    scratch.write("open.vlsv", unclosed_restart());
    let account = |arguments: &[&str], code| {
        let mut command = crate::support::command();
        Run::of(command.current_dir(scratch.dir()).arg("rescue").args(arguments)).exits(code).stdout
    };
    insta::assert_snapshot!(
        [
            account(&["cut.sham", "--dry-run"], 1),
            account(&["cut.sham", "-o", "saved.sham"], 1),
            account(&["open.vlsv", "-o", "closed.vlsv"], 0),
        ]
        .join("\n")
    );
    for name in ["cut.sham", "open.vlsv"] {
        dumpview!("check", scratch.path(name)).exits(1).prints("`dumpview rescue ");
    }
}

#[test]
fn a_sound_file_comes_out_as_it_is() {
    for name in ["sph_disc_sinks.sham", "amr_sod.sham", "recover.1.vlsv"] {
        let bytes = read(&sample(name));
        let rescued = Rescued::of(name, &bytes, None, 0);
        rescued.is(&bytes);
        assert_eq!(rescued.account["fit_for"], "restart");
    }
    let bulk = read(&sample("bulk.0000000.vlsv"));
    assert_eq!(Rescued::of("bulk.vlsv", &bulk, None, 0).account["fit_for"], "analysis");
}

#[test]
fn latest_never_offers_a_result_with_losses_and_no_rescue_takes_its_mark_off() {
    let scratch = Scratch::new();
    let older = scratch.write("run/d_2.sham", read(&sample("sedov/sedov_0000002.sham")));
    let (cut, saved) = (scratch.write("cut.sham", cut_dump()), scratch.path("run/d_3.sham"));
    dumpview!("rescue", cut, "-o", saved).exits(1);
    let run =
        dumpview!("latest", "--allow-suspect", "--ignore", "rescue.lossy", scratch.path("run"));
    assert_eq!(run.exits(0).tells("for analysis only").stdout.trim_end(), older.to_str().unwrap());
    dumpview!("latest", "--allow-suspect", "--quick", saved).exits(1);

    let again = Rescued::of("again.sham", &read(&saved), None, 1);
    assert!(again.losses().is_empty());
    assert_eq!(Parts::of(&read(&again.output)).payloads, Parts::of(&read(&saved)).payloads);
}

#[test]
fn a_seal_proves_a_restoration_or_casts_doubt_on_it() {
    let scratch = Scratch::new();
    let (path, output) =
        (scratch.write("r.vlsv", read(&sample("recover.2.vlsv"))), scratch.path("new.vlsv"));
    dumpview!("seal", path).exits(0);
    let mut bytes = unclosed_restart();
    scratch.write("r.vlsv", &bytes);
    dumpview!("rescue", path, "--dry-run").exits(0).prints("as the input's seal proves");
    // The last digit of a pressure, which no rule can miss.
    bytes[5072] ^= 1;
    scratch.write("r.vlsv", &bytes);
    dumpview!("rescue", path, "-o", output).exits(1).prints("in doubt").prints("seal.mismatch");
    assert_eq!(Checked::deep(&output).is("suspect").alarms(), ["rescue.lossy"]);

    let mut bytes = read(&sample("sph_4ranks.sham"));
    let dump = scratch.write("d.sham", &bytes);
    dumpview!("seal", dump).exits(0);
    bytes[95_366] ^= 1;
    scratch.write("d.sham", &bytes[..150_000]);
    dumpview!("rescue", dump, "--dry-run")
        .exits(1)
        .prints("  lost: ")
        .prints("changed since it was sealed");
}

#[test]
fn two_differently_damaged_copies_give_the_original() {
    for folder in Folder::of_each_format(1) {
        let (path, whole) = (&folder.files[0], read(&folder.files[0]));
        let (copy, output) = (folder.scratch.write("copy", &whole), folder.scratch.path("output"));
        let rescue = || dumpview!("rescue", path, "--from", copy, "-o", output, "--force");
        rescue().exits(2).tells("only a seal tells which copy is right");
        dumpview!("seal", path).exits(0);
        overwrite(path, 0, &[0; 5000]);
        folder.cut(0);
        overwrite(&copy, whole.len() / 2, b"other bytes");
        rescue().exits(0).prints(": damaged").prints("as the input's seal proves");
        assert!(read(&output) == whole);
        dumpview!("rescue", path, "--from", copy, "-o", copy, "--force").exits(2);

        overwrite(&copy, whole.len() - 1, &[!whole[whole.len() - 1]]);
        let run = dumpview!("rescue", path, "--from", copy, "--dry-run").exits(1);
        assert!(!run.stdout.contains("proves"), "{run:?}");
    }
}

#[test]
fn a_plausible_change_that_only_a_seal_locates_costs_its_span() {
    let Some(folder) = Folder::hdf5(1) else { return };
    let path = &folder.files[0];
    dumpview!("seal", path).exits(0);
    overwrite(path, 10 * 4096, &1.5f64.to_le_bytes());
    let account = dumpview!("rescue", "--json", "--dry-run", path).exits(1).object();
    let lost = serde_json::json!([{"start": [19, 0], "extent": [2, 256]}]);
    assert_eq!(account["lost"][0]["ranges"], lost);
}

#[test]
fn zeros_that_only_a_predecessor_speaks_against_are_lost_if_it_is_given() {
    for folder in Folder::of_each_format(2) {
        let [previous, file] = &folder.files[..] else { unreachable!() };
        folder.scatter_zeros();
        folder.zero_values(1, 401..1402);
        dumpview!("rescue", file, "--dry-run").exits(0);
        let run = dumpview!("rescue", file, "--dry-run", "--previous", previous).exits(1);
        // Those dumps have a single patch.
        match file.extension().unwrap() == "sham" {
            true => run.tells("no patch with particles is intact"),
            false => run.prints("  lost: "),
        };
    }
}

#[test]
fn arrays_that_only_the_predecessor_has_are_never_called_no_loss() {
    let (scratch, bulk) = (Scratch::new(), Specimen::bulk());
    let mut renamed = bulk.clone();
    renamed.edit("/VARIABLE/SpatialGrid/vg_rhom", "vg_rhom", "vg_rhoq");
    let previous = scratch.write("previous.vlsv", &renamed.bytes);
    dumpview!("rescue", bulk.save(&scratch), "--previous", previous, "--dry-run")
        .exits(1)
        .tells("series.missing_arrays");
}

#[test]
fn no_input_is_replaced_and_a_failure_leaves_nothing_behind() {
    let scratch = Scratch::new();
    let input = scratch.write("open.vlsv", unclosed_restart());
    let sibling = scratch.write("sibling.vlsv", read(&sample("recover.0.vlsv")));
    let (old, link) = (scratch.write("old.vlsv", "old"), scratch.path("link.vlsv"));
    std::fs::hard_link(&input, &link).unwrap();
    for output in [&input, &link, &sibling] {
        dumpview!("rescue", input, "--like", sibling, "--force", "-o", output)
            .exits(2)
            .tells("also an input");
    }
    dumpview!("rescue", input, "-o", old).exits(2).tells("--force replaces it");
    dumpview!("rescue", input).exits(2).tells("--output");
    dumpview!("rescue", scratch.write("empty.sham", ""), "--force", "-o", old)
        .exits(1)
        .tells("nothing was written");
    assert_eq!((read(&old), read(&input)), (b"old".into(), unclosed_restart()));
    assert_eq!(scratch.dir().read_dir().unwrap().count(), 5);
}
