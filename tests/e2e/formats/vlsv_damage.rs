//! What happens to VLSV files in practice: cuts, holes, lost footers and wrong offsets.

use crate::dumpview;
use crate::support::vlsv::{BLOCK_IDS, CELL_ID, PROTONS, Specimen, assert_says};
use crate::support::{Checked, Scratch, range_of, sample};
use crate::writers::vlsv::Run;

const MIB: usize = 1 << 20;
const MOMENTS: &str = "/VARIABLE/SpatialGrid/moments";

fn listed(file: &Specimen) -> usize {
    dumpview!("ls", "--json", file.save(&Scratch::new())).objects().len()
}

fn stats(file: &Specimen) -> Vec<serde_json::Value> {
    dumpview!("stats", "--json", file.save(&Scratch::new())).figures()
}

#[test]
fn a_cut_is_reported_from_where_the_file_ends() {
    let healthy = Specimen::restart();
    let (footer, line) = (healthy.footer(), healthy.line(CELL_ID));
    for size in
        [0, 9, 50_000, footer.start, footer.start + 3, line.start, line.start + 40, footer.end - 2]
    {
        let mut file = healthy.clone();
        file.bytes.truncate(size);
        let missing = size..footer.start.max(size + 1);
        let missing = if size < 16 { size..16 } else { missing };
        assert_eq!(range_of(&file.sole_at_once("damaged", "vlsv.truncated", missing)).start, size);
    }
}

#[test]
fn the_whole_lines_of_a_cut_footer_are_still_listed() {
    let mut file = Specimen::restart();
    let (footer, line) = (file.footer(), file.line(MOMENTS));
    let lines = file.bytes[footer.start..line.start].iter().filter(|&&byte| byte == b'\n').count();
    file.bytes.truncate(line.start + 40);
    assert_eq!(listed(&file), lines - 1);
}

#[test]
fn a_file_that_was_never_closed_still_tells_its_grid_and_time() {
    let (mut file, scratch) = (Specimen::bulk(), Scratch::new());
    file.set_float("/PARAMETER/time", 0, 12.5);
    file.bytes.truncate(file.footer().start - 999);
    let offset = file.zero(8..16);
    assert_says(
        &file.sole_at_once("damaged", "vlsv.never_closed", offset),
        "message",
        &["never closed"],
    );
    // Without an extension, and with the parameters after 184 cells of a refined grid of 128.
    let info = dumpview!("info", "--json", scratch.write("unnamed", &file.bytes)).object();
    assert_eq!(
        serde_json::json!([info["time"], info["details"]["grid"]]),
        serde_json::json!([12.5, [8, 4, 4]])
    );
}

#[test]
fn a_terabyte_without_a_footer_is_not_read() {
    let scratch = Scratch::new();
    let path = scratch.path("killed.vlsv");
    drop(Run::default().begin(&path));
    std::fs::File::options().write(true).open(&path).unwrap().set_len(1 << 40).unwrap();
    let opened = dumpview_engine::OpenFile::open(&path, None).unwrap();
    assert!(opened.layout.source.bytes_requested() < 4 << 20);
    assert_eq!(Checked::deep(&path).is("damaged").alarms(), ["vlsv.never_closed"]);
}

#[test]
fn a_footer_is_found_whatever_the_header_says() {
    let healthy = Specimen::restart();
    let footer = healthy.footer().start as u64;
    let wrong =
        [footer - 100, footer + 100, footer << 20, 3].map(|offset| (offset, "vlsv.footer_offset"));
    for (offset, code) in wrong.into_iter().chain([(0, "vlsv.never_closed")]) {
        let mut file = healthy.clone();
        file.bytes[8..16].copy_from_slice(&offset.to_le_bytes());
        let finding = file.sole_at_once("damaged", code, 8..16);
        assert_eq!(range_of(&finding), 8..16);
        assert_says(&finding, "message", &["begins at byte 98,536"]);
        assert_says(&finding, "hint", &["dumpview rescue"]);
        assert_eq!(stats(&file), stats(&healthy));
    }
}

#[test]
fn a_footer_at_the_start_costs_the_arrays_under_it() {
    let mut file = Specimen::bulk();
    let footer = file.bytes.split_off(file.footer().start);
    file.bytes[..footer.len()].copy_from_slice(&footer);
    file.zero(8..16);
    file.sole_at_once("damaged", "vlsv.footer_offset", 0..footer.len());
    let stats =
        |path| dumpview!("stats", "--json", path, "vg_rhom").exits(0).object()["max"].clone();
    assert_eq!(stats(file.save(&Scratch::new()).as_path()), stats(&sample("bulk.0000000.vlsv")));
}

#[test]
fn a_wrong_first_byte_is_just_that() {
    for (at, byte, verdict) in [(0, 1, "damaged"), (0, 77, "damaged"), (5, 1, "suspect")] {
        let mut file = Specimen::restart();
        file.bytes[at] = byte;
        file.sole_at_once(verdict, "vlsv.header", at..at + 1);
        assert_eq!(listed(&file), 64);
    }
}

#[test]
fn garbage_in_place_of_the_footer_is_reported_there() {
    let mut file = Specimen::restart();
    let footer = file.footer();
    file.bytes[footer.clone()].fill(0xa5);
    file.sole_at_once("damaged", "vlsv.footer_missing", footer);
}

#[test]
fn holes_in_the_metadata_are_one_finding_of_the_quick_check() {
    let healthy = Specimen::restart_of(Run { blocks_per_cell: 40, ..Run::default() });
    let (footer, end) = (healthy.footer().start, healthy.bytes.len());
    for hole in [
        0..MIB,
        16..16 + MIB,
        end - MIB..end,
        end - 4096..end,
        footer - 999..footer + 999,
        footer + 999..footer + 2000,
    ] {
        let mut file = healthy.clone();
        file.zero(hole.clone());
        file.assert_tight(&file.sole_at_once("damaged", "vlsv.zeroed", hole));
    }
}

#[test]
fn zeroed_distributions_are_an_error_that_names_the_cell_and_the_loss() {
    let mut file = Specimen::restart();
    let hole = file.zero(file.range(PROTONS).start + 1000..file.range(PROTONS).start + 50_000);
    file.quick().is("ok");
    let finding = file.sole("damaged", "vlsv.zeroed", hole);
    file.assert_tight(&finding);
    assert_says(&finding, "message", &["CellID 2,", "rank 0"]);
    assert_says(&finding, "lost", &["2 of 16 stored cells, 55.2%"]);
}

#[test]
fn a_hole_within_one_cell_of_one_population_is_found_by_its_mass() {
    // Each cell has more than a MiB of protons.
    let run = Run { cells: [6, 1, 1], blocks_per_cell: 4200, ..Run::default() };
    let healthy = Specimen::restart_of(run);
    healthy.deep().is("ok");
    let helium = healthy.range("/BLOCKVARIABLE/SpatialGrid/helium").start;
    let fifth = healthy.range(PROTONS).start
        + (0..4).map(|row| 256 * run.blocks_of(0, row) as usize).sum::<usize>();
    for (hole, verdict, cell) in [
        (fifth + 5000..fifth + 5000 + MIB, "damaged", "CellID 5,"),
        (helium + 77..helium + MIB / 2, "damaged", "CellID 1,"),
        (fifth + 5000..fifth + 9500, "suspect", "CellID 5,"),
    ] {
        let mut file = healthy.clone();
        file.zero(hole.clone());
        let finding = file.sole(verdict, "vlsv.zeroed", hole);
        file.assert_tight(&finding);
        assert_says(&finding, "message", &[cell]);
    }
}

#[test]
fn a_lost_storage_target_is_one_finding_even_if_it_hits_every_cell() {
    const STRIPE: usize = 16 << 10;
    let healthy =
        Specimen::restart_of(Run { cells: [8, 4, 1], blocks_per_cell: 512, ..Run::default() });
    // A cell has 8 stripes of protons. With no cell whole, none shows how well they should agree.
    for (targets, verdict) in [(40, "damaged"), (4, "suspect")] {
        let (mut file, scratch) = (healthy.clone(), Scratch::new());
        let protons = file.range(PROTONS);
        let starts = (protons.start + STRIPE..protons.end - STRIPE).step_by(targets * STRIPE);
        let stripes: Vec<_> = starts.map(|start| file.zero(start..start + STRIPE)).collect();
        let finding = file.sole(verdict, "vlsv.zeroed", stripes[0].start..stripes[6].end);
        assert_says(&finding, "message", &[" stretches"]);
        let on = |threads| {
            dumpview!("check", "--deep", "--json", "-j", threads, file.save(&scratch)).stdout
        };
        assert_eq!(on("1"), on("3"));
    }
}

#[test]
fn holes_in_tables_and_moments_are_one_finding() {
    let healthy =
        Specimen::restart_of(Run { cells: [16, 16, 8], blocks_per_cell: 2, ..Run::default() });
    let pressure = "/VARIABLE/SpatialGrid/pressure_r";
    for path in [BLOCK_IDS, CELL_ID, MOMENTS, pressure, "/MESH/SpatialGrid", "/MESH/fsgrid"] {
        let (mut file, start) = (healthy.clone(), healthy.range(path).start);
        let hole = file.zero(start + 1001..start + 3003);
        file.assert_tight(&file.sole("damaged", "vlsv.zeroed", hole));
    }
    let mut file = healthy.clone();
    let hole = file.zero(file.range(BLOCK_IDS).start..file.range(PROTONS).start + 99_000);
    file.sole("damaged", "vlsv.zeroed", hole);
    // What one rank never wrote of the CellIDs shows at once.
    let mut file = healthy;
    let hole = file.zero(file.value(CELL_ID, 512).start..file.value(CELL_ID, 1024).start);
    assert_says(&file.sole_at_once("damaged", "vlsv.zeroed", hole), "message", &["rank 1"]);
}

#[test]
fn an_array_at_a_wrong_offset_is_named_and_read_from_its_true_place() {
    let healthy = Specimen::restart();
    for path in [PROTONS, MOMENTS, CELL_ID, "/VARIABLE/fsgrid/fg_E"] {
        let offset = healthy.range(path).start;
        for wrong in [offset + 4, offset - 8, offset + 9_000_000] {
            let mut file = healthy.clone();
            let at = file.edit(path, &format!(">{offset}<"), &format!(">{wrong}<"));
            let finding = file.sole_at_once("damaged", "vlsv.misplaced_array", at);
            assert_eq!(finding["arrays"], serde_json::json!([path]));
            assert_eq!(stats(&file), stats(&healthy));
        }
    }
}

#[test]
fn an_array_of_a_wrong_length_is_one_finding() {
    for (path, rows, code) in [
        (MOMENTS, "17", "vlsv.misplaced_array"),
        (MOMENTS, "18446744073709551615", "vlsv.misplaced_array"),
        (MOMENTS, "15", "vlsv.row_count"),
        (CELL_ID, "15", "vlsv.row_count"),
        ("/VARIABLE/fsgrid/fg_E", "15", "vlsv.row_count"),
    ] {
        let mut file = Specimen::restart();
        let at = file.edit(path, "\"16\"", &format!("\"{rows}\""));
        assert_eq!(file.sole_at_once("damaged", code, at)["arrays"][0], path);
    }
}

#[test]
fn a_lost_element_is_found_by_the_bytes_that_it_leaves() {
    for (mut file, path, verdict, code) in [
        (
            Specimen::restart(),
            "/VARIABLE/SpatialGrid/vg_drift",
            "damaged",
            "vlsv.restart_incomplete",
        ),
        (Specimen::restart(), MOMENTS, "damaged", "vlsv.restart_incomplete"),
        (Specimen::restart(), PROTONS, "damaged", "vlsv.restart_incomplete"),
        (Specimen::bulk(), "/VARIABLE/fsgrid/fg_b", "suspect", "vlsv.gap"),
    ] {
        file.bytes.drain(file.line(path));
        assert_eq!(range_of(&file.sole_at_once(verdict, code, file.range(path))), file.range(path));
    }
}

#[test]
fn nan_is_an_error_in_what_vlasiator_restarts_from() {
    for (path, position, verdict, place) in [
        (PROTONS, 64 * 170, "damaged", "of rank 1, CellID 3,"),
        ("/VARIABLE/fsgrid/fg_PERB", 30, "damaged", "of rank 1, fsgrid cell [10, 0, 0]"),
        ("/VARIABLE/SpatialGrid/max_r_dt", 1, "suspect", "of rank 0, CellID 2,"),
    ] {
        let mut file = Specimen::restart();
        let at = file.set_float(path, position, f64::NAN);
        let finding = file.sole(verdict, "data.nan", at.clone());
        assert_eq!(range_of(&finding), at);
        assert_says(&finding, "message", &[place]);
    }
}
