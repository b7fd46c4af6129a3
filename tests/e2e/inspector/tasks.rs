//! What people come to the inspector to do.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use dumpview_engine::Measures;
use dumpview_formats::{Severity, rescue};
use dumpview_tui::event::{Event, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use dumpview_tui::{Colours, Options, Theme};

use crate::dumpview;
use crate::support::inspector::*;
use crate::support::python::written_by_h5py;
use crate::support::series::Folder;
use crate::support::sets::Runs;
use crate::support::{Scratch, deep_check, read, sample};
use crate::writers::shamrock::{Parts, SphDump};

#[test]
fn the_first_screen_of_a_cut_dump_names_the_rank_and_the_map_agrees() {
    let folder = folder();
    let mut visit = Visit::open(&cut_dump(folder.path()), SMALL);
    visit.shows("DAMAGED").shows("patches 4-5 of rank 3").shows("╱╱╱╱");
    visit.press("4j").shows("patch 5: rank 3, 106 particles").shows("missing: patches 4-5");
}

#[test]
fn a_nan_leads_to_its_cell_to_its_bytes_and_back() {
    let folder = folder();
    let (path, id) = poisoned_bulk(folder.path(), 100);
    let cell = format!("CellID {id},");
    let mut visit = Visit::open(&path, SMALL);
    visit.press("n").shows("[100] = NaN").shows(&cell);
    visit.press("\r").shows("ff ff").shows("= NaN");
    visit.press("\r").shows("[100] = NaN").press("7").shows("N NaN");
    Visit::open(&path, SMALL)
        .press("1c")
        .shows("deep check")
        .shows("data.nan")
        .press("6")
        .shows(&cell);
}

#[test]
fn the_chunks_that_a_cut_file_lost_are_listed_and_drawn() {
    let folder = folder();
    let mut visit = Visit::open(&cut_chunks(folder.path()), SMALL);
    visit.press("5").shows("missing: chunks 36-47; damaged: chunk 35");
    visit.press("4j").shows("chunk 43 [80:96, 72:96]: 384 values, 1.5 KiB, missing");
}

#[test]
fn particle_patches_show_their_loads() {
    let mut visit = Visit::open(&sample("hdf5/unpadded_5.h5"), SMALL);
    visit.press("/electrons/position/x\r4").shows("particles per patch").shows("imbalance 2.00");
}

#[test]
fn a_hole_is_found_as_a_run_of_zeros() {
    let folder = folder();
    let hpart = Parts::of(&read(&sample(DUMP))).field(2, "hpart");
    let path = altered(folder.path(), DUMP, |bytes| bytes[hpart.start + 80..][..400].fill(0));
    Visit::open(&path, SMALL).press("/hpart\rz").shows("50 zeros in a row in /hpart");
}

#[test]
fn blocks_sort_by_what_the_deep_check_measured() {
    let mut visit = Visit::open(&sample(DUMP), LARGE);
    visit.press("/hpart\r5llls").shows("particles▴").press("g6").shows("patch 3,");
    let stats = dumpview!("stats", "--json", sample(DUMP), "hpart").object();
    let max = dumpview_formats::text::short_float(stats["max"].as_f64().unwrap());
    let screen = visit.press("5c").press("lllsg").shows("max▾").0.screen();
    assert!(screen.lines().nth(4).unwrap().contains(&max), "{max} does not lead:\n{screen}");
}

#[test]
fn a_plan_lies_over_the_patches_as_the_command_makes_it() {
    let mut visit = Visit::open(&sample(DUMP), SMALL);
    visit.press("4P2 round-robin\r").shows("patches by reader").shows("plan: 2 round-robin");
    visit.press("yc").shows("--readers").press("P0\r").shows("error: the number of readers");
}

#[test]
fn an_extraction_equals_that_of_the_command_and_replaces_nothing() {
    let scratch = Scratch::new();
    let [inside, outside, raw] =
        ["inside.npy", "outside.npy", "raw.bin"].map(|name| scratch.path(name));
    let to = |path: &std::path::Path| format!("e{}\r", path.display());
    let mut visit = Visit::open(&sample(DUMP), LARGE);
    visit.press("/hpart\r5jj").press(&to(&inside)).shows("wrote patch 2 of /hpart");
    dumpview!("extract", sample(DUMP), "hpart", "--block", "2", "-o", outside).exits(0);
    assert_eq!(read(&inside), read(&outside));
    visit.press("j").press(&to(&inside)).shows("exists already");
    assert_eq!(read(&inside), read(&outside));
    visit.press(":8\rvlll").shows("Selected: bytes 8-11").press(&to(&raw));
    assert_eq!(read(&raw), read(&sample(DUMP))[8..12]);
}

#[test]
fn the_mouse_selects_bytes() {
    let mut visit = Visit::open(&sample(DUMP), SMALL);
    let screen = visit.press(":0\r").0.screen();
    let row = screen.lines().position(|line| line.contains("000008")).unwrap() as u16;
    for (kind, column) in [(MouseEventKind::Down as fn(_) -> _, 45), (MouseEventKind::Drag, 52)] {
        let (kind, modifiers) = (kind(MouseButton::Left), KeyModifiers::NONE);
        visit.0.handle(Event::Mouse(MouseEvent { kind, column, row, modifiers }));
    }
    visit.rest().shows("Selected: bytes 8-10");
}

#[test]
fn a_click_on_a_letter_selects_its_byte() {
    let mut visit = Visit::open(&sample(DUMP), SMALL);
    let screen = visit.press(":0\r").0.screen();
    let (row, line) = (0..).zip(screen.lines()).find(|(_, line)| line.contains("000008")).unwrap();
    // Byte 8 opens the first JSON header.
    let column = line[..line.rfind('{').unwrap()].chars().count() as u16;
    let (kind, modifiers) = (MouseEventKind::Down(MouseButton::Left), KeyModifiers::NONE);
    visit.0.handle(Event::Mouse(MouseEvent { kind, column, row, modifiers }));
    visit.rest().shows("Byte 8 ");
}

#[test]
fn a_folder_advises_as_latest_does_and_steps_with_the_selection_kept() {
    let folder = folder();
    for number in 0..4 {
        altered(folder.path(), &format!("sedov/sedov_000000{number}.sham"), |bytes| match number {
            3 => bytes.truncate(90_000),
            2 => {
                let at = Parts::of(bytes).field(0, "uint").start;
                bytes[at..at + 8].fill(0xff);
            }
            _ => {}
        });
    }
    dumpview!("latest", folder.path()).prints("sedov_0000001.sham");
    let mut visit = Visit::without_trend(folder.path(), SMALL);
    visit
        .shows("RESTART FROM  sedov_0000002.sham")
        .press("c")
        .shows("RESTART FROM  sedov_0000001.sham");
    visit.press("\r/vxyz\r:[7, 2]\r(").shows("sedov_0000000.sham").shows("/vxyz").shows("[7, 2] =");
    visit.press("(").shows("no earlier checkpoint").press("))").shows("DAMAGED  deep check");
    visit.press("f").shows("← restart");
}

#[test]
fn a_folder_never_advises_a_lossy_rescue_even_if_its_warning_is_ignored() {
    let mut options = Options::new(MONOCHROME);
    options.on_ranks = Some(Arc::new(|request, _| {
        let mut report = deep_check(request.file);
        let mark = rescue::marked(None, "a patch").severity(Severity::Note);
        report.findings.extend(request.file.path().ends_with("sedov_0000003.sham").then_some(mark));
        Ok((report, Measures::default()))
    }));
    let mut visit = Visit::with(&sample("sedov"), options, SMALL);
    visit.shows("RESTART FROM  sedov_0000003.sham").press("c");
    visit.shows("RESTART FROM  sedov_0000002.sham").shows("passes the deep check");
}

#[test]
fn a_file_that_only_its_predecessor_makes_suspect_stays_suspect() {
    let Some(run) = Folder::hdf5(2) else { return };
    run.scatter_zeros();
    run.zero_values(1, 401..1402);
    dumpview!("check", "--deep", run.files[1]).prints(": ok");
    let mut visit = Visit::without_trend(run.dir(), SMALL);
    visit.press("c").shows("RESTART FROM  snap_0.h5").press("j\r").shows("SUSPECT  deep check");
    for keys in ["c", "rc"] {
        visit.press(keys).shows("SUSPECT  deep check").shows("deep check: suspect, 1 finding");
    }

    // What a check of the file alone says is no advice for its folder.
    let mut visit = Visit::without_trend(&run.files[1], SMALL);
    visit.press("c").shows("OK  deep check").press("f").shows("passes the quick check");
}

#[test]
fn a_folder_counts_checkpoints_and_folds_their_parts() {
    let Some(runs) = Runs::written(
        "
for step in (1, 2, 3):
    for name in ('fields', 'particles'):
        put(f'step_{step}/{name}.h5', step)
cut('step_3/particles.h5')
",
    ) else {
        return;
    };
    let mut visit = Visit::open(runs.0.dir(), SMALL);
    visit.shows("RESTART FROM  step_2").shows("3 checkpoints").shows("step_3 ▸ 2 files");
    visit.press("j").shows("─ step_3/particles.h5 ─").shows("the file ends");
    visit
        .press("\r")
        .shows("  step_3/fields.h5")
        .press("j\r")
        .shows("DAMAGED")
        .shows("another part");
    visit
        .press("c")
        .shows("DAMAGED  deep check")
        .press("(")
        .shows(" OK ")
        .press("f")
        .shows("← restart");

    let mut visit = Visit::open(&runs.0.path("step_2/particles.h5"), SMALL);
    visit.press(")").shows("particles.h5").shows("DAMAGED");
}

#[test]
fn a_reload_keeps_the_place() {
    let folder = folder();
    let mut visit = Visit::open(&cut_dump(folder.path()), SMALL);
    visit.press("/crit_patch_split\r").shows("DAMAGED").shows("─ crit_patch_split ─");
    altered(folder.path(), DUMP, |_| ());
    visit.press("r").shows(" OK ").shows("─ crit_patch_split ─");
}

#[test]
fn thousands_of_patches_fold_and_can_still_be_found() {
    let scratch = Scratch::new();
    SphDump { depth: 3, particles_per_patch: 1, ..SphDump::of_size(0) }
        .write(&scratch.path("many.sham"));
    let mut visit = Visit::open(&scratch.path("many.sham"), SMALL);
    visit
        .press("jjjjl")
        .shows("patch 100 … patch 199")
        .press("/patch 345\r")
        .shows("─ patch 345 ─");
}

#[test]
fn text_from_the_file_stays_text() {
    let mut parts = Parts::of(&read(&sample(DUMP)));
    parts.patches["patchdata_layout"][1]["field_name"] = "\x1b]0;owned\x07\u{202e}".into();
    let scratch = Scratch::new();
    let mut visit = Visit::open(&scratch.write("\x1b[2J.sham", parts.bytes()), LARGE);
    for keys in ["/owned\r", "3", "4", "5", "6", "7", "y", "pf"] {
        let screen = visit.press(keys).shows("\\u{1b}").0.screen();
        assert!(!screen.contains(['\x1b', '\x07', '\u{202e}']), "{screen}");
    }
}

#[test]
fn a_deep_check_goes_to_the_ranks_and_can_be_cancelled() {
    let hangs = Arc::new(AtomicBool::new(true));
    let mut options = Options::new(MONOCHROME);
    options.on_ranks = Some(Arc::new({
        let hangs = hangs.clone();
        move |request, control| {
            while hangs.load(SeqCst) {
                control.proceed().map_err(|error| error.to_string())?;
                std::thread::yield_now();
            }
            let mut report = deep_check(request.file);
            report.unchecked.push("said by the ranks".into());
            Ok((report, Measures::default()))
        }
    }));
    let mut visit = Visit::with(&sample(DUMP), options, SMALL);
    visit.press("1cc").shows("cancelled").shows("quick check");
    hangs.store(false, SeqCst);
    visit.press("c").shows("INCONCLUSIVE  deep check").shows("said by the ranks");
}

#[test]
fn the_findings_view_selects_the_array_of_a_finding_that_came_in_another_view() {
    let Some(run) = Folder::hdf5(1) else { return };
    run.poison(0);
    let mut visit = Visit::open(&run.files[0], LARGE);
    visit.press("c").shows("deep check: suspect").press("1").shows("/rho: blocks by health");
}

#[test]
fn the_header_tells_of_a_nan_that_was_seen_until_a_deep_check_has_weighed_it() {
    let folder = folder();
    let (path, _) = poisoned_bulk(folder.path(), 100);
    let theme = Theme { colours: Colours::Named, ascii: false };
    for keys in ["n", "/vg_rho\r7", "/vg_rho\r:[99]\r", "/vg_v\r:[100]\ra"] {
        let mut visit = Visit::with(&path, Options::new(theme), SMALL);
        let sound = visit.lacks("was seen").0.frame()[(1, 0)].bg;
        visit.press(keys).shows(" OK  quick check, but a NaN was seen");
        assert_ne!(visit.0.frame()[(1, 0)].bg, sound);
        visit.press("2").shows("a NaN was seen").press("c").shows("SUSPECT").lacks("was seen");
    }
}

#[test]
fn what_the_file_lacks_is_not_offered_for_extraction() {
    let folder = folder();
    let mut visit = Visit::open(&cut_dump(folder.path()), LARGE);
    visit.lacks("e extract").press("e").shows("the file has none of these bytes").lacks("write ");
    visit.press("/hpart\r5G").lacks("e extract").press("e").shows("none of these values");
    visit.press("g").shows("e extract").press("e").shows("write patch 0 of /hpart to");
    visit.press("\x1b:149998\rvlllle").shows("write bytes 149,998-149,999 to");
}

#[test]
fn escape_stops_a_search_through_many_chunks() {
    let script =
        "h5py.File('many.h5', 'w').create_dataset('rho', data=np.ones(100000), chunks=(1,))";
    let Some(scratch) = written_by_h5py(script) else { return };
    let mut visit = Visit::open(&scratch.path("many.h5"), SMALL);
    for keys in ["/\x1b", "/superblock\r\x1b"] {
        visit.press(keys).lacks("search:");
        // Had the search gone on, the next would have all nodes at hand at once.
        visit.0.handle(event_of('/'));
        visit.shows("Searching…");
        while !visit.0.screen().contains("/rho  f64") {
            visit.0.settle(std::time::Duration::from_millis(1));
        }
        visit.shows("Searching…").press("\x1b");
    }
    // An array of just that name need not wait for the nodes.
    visit.press("6/rho\r").shows("─ /rho").lacks("search:");
}

#[test]
fn the_advice_of_a_folder_is_wrapped() {
    let script = "
for name in ('a_series_with_quite_a_long_name', 'and_another_run_with_a_long_name'):
    for step in (1, 2):
        put(f'{name}_{step}.h5', step)
";
    let Some(runs) = Runs::written(script) else { return };
    let words = |size| {
        let screen = Visit::open(runs.0.dir(), size).shows("NO RESTART").0.screen();
        screen.split('─').next().unwrap().split_whitespace().collect::<Vec<_>>().join(" ")
    };
    assert!(words((400, 24)).len() > 100, "{}", words((400, 24)));
    assert_eq!(words(SMALL), words((400, 24)));
}
