//! Each rule on VLSV files, broken by itself.

use crate::support::vlsv::{BLOCK_COUNTS, BLOCK_IDS, CELL_ID, PROTONS, Specimen, assert_says};
use crate::support::{Scratch, range_of};
use crate::writers::vlsv::Run;

const MESH: &str = "/MESH/SpatialGrid";
const DENSITY: &str = "/VARIABLE/SpatialGrid/vg_rhom";

#[test]
fn the_quick_check_finds_a_wrong_value_in_a_small_table() {
    let (restart, bulk) = (Specimen::restart(), Specimen::bulk());
    let float = f64::to_bits;
    for (healthy, path, position, value, verdict, code) in [
        (&bulk, "/MESH_BBOX/SpatialGrid", 1, 0, "damaged", "vlsv.mesh"),
        (&bulk, "/MESH_BBOX/fsgrid", 0, 17, "damaged", "vlsv.mesh"),
        (&bulk, "/MESH_NODE_CRDS_Y/proton", 3, float(-1e9), "damaged", "vlsv.mesh"),
        (&bulk, "/PARAMETER/ycells_ini", 0, 5, "suspect", "vlsv.mesh_disagrees"),
        (&bulk, "/PARAMETER/zmax", 0, float(2.001e7), "suspect", "vlsv.mesh_disagrees"),
        (&bulk, "/PARAMETER/dt", 0, float(-1.0), "damaged", "vlsv.parameter"),
        (&bulk, "/PARAMETER/time", 0, float(f64::NAN), "damaged", "vlsv.parameter"),
        (&bulk, "/MESH_DOMAIN_SIZES/SpatialGrid", 2, 113, "damaged", "vlsv.domains"),
        (&bulk, "/MESH_DOMAIN_SIZES/SpatialGrid", 3, 200, "damaged", "vlsv.domains"),
        (&bulk, "/MESH_DOMAIN_SIZES/fsgrid", 2, 511, "damaged", "vlsv.domains"),
        (&bulk, "/PARAMETER/numWritingRanks", 0, 4, "damaged", "vlsv.fsgrid"),
        (&bulk, "/MESH_DECOMPOSITION/fsgrid", 1, 2, "damaged", "vlsv.fsgrid"),
        (&restart, "/PARAMETER/velocity_block_width", 0, 8, "damaged", "vlsv.block_tables"),
        (&restart, BLOCK_COUNTS, 1, 79, "damaged", "vlsv.block_tables"),
    ] {
        let mut file = healthy.clone();
        let at = file.set(path, position, value);
        file.sole_at_once(verdict, code, at);
    }
}

#[test]
fn the_deep_check_finds_the_very_value_in_a_large_table() {
    let (restart, bulk) = (Specimen::restart(), Specimen::bulk());
    let stored = "/CELLSWITHBLOCKS/SpatialGrid/proton";
    for (healthy, path, position, value, verdict, code) in [
        (&restart, CELL_ID, 5, 0, "damaged", "vlsv.cell_ids"),
        (&restart, CELL_ID, 5, 17, "damaged", "vlsv.cell_ids"),
        (&restart, CELL_ID, 5, 2, "damaged", "vlsv.cell_ids"),
        (&restart, CELL_ID, 5, 12, "damaged", "vlsv.cell_ids"),
        (&bulk, CELL_ID, 3, 1152, "damaged", "vlsv.cell_ids"),
        (&bulk, MESH, 110, 7, "damaged", "vlsv.cell_ids"),
        (&bulk, "/MESH_GHOST_DOMAINS/SpatialGrid", 70, 4, "damaged", "vlsv.ghosts"),
        (&bulk, "/VARIABLE/SpatialGrid/vg_rank", 100, 1, "suspect", "vlsv.rank"),
        (&bulk, "/MESH/fsgrid", 600, 5, "damaged", "vlsv.fsgrid"),
        (&restart, stored, 4, 6, "damaged", "vlsv.block_tables"),
        (&restart, BLOCK_IDS, 100, 512, "damaged", "vlsv.block_ids"),
        (&restart, BLOCK_IDS, 100, restart.integer(BLOCK_IDS, 90), "damaged", "vlsv.block_ids"),
    ] {
        let mut file = healthy.clone();
        let at = file.set(path, position, value);
        file.quick().is("ok");
        assert_eq!(range_of(&file.sole(verdict, code, at.clone())), at, "{path} {value}");
    }
}

#[test]
fn a_ghost_must_be_the_cell_that_it_points_to() {
    let places = "/MESH_GHOST_LOCALIDS/SpatialGrid";
    let healthy = Specimen::bulk();
    for (path, position, value) in
        [(places, 9, 46), (places, 9, healthy.integer(places, 9) ^ 1), (MESH, 50, 1)]
    {
        let mut file = healthy.clone();
        let at = file.set(path, position, value);
        file.sole("damaged", "vlsv.ghosts", at);
    }
}

#[test]
fn cells_must_fill_the_box_once_even_if_the_mesh_agrees_with_them() {
    let healthy = Specimen::restart_of(Run::default());
    // One cell of 192 becomes an eighth of itself, or of its neighbour.
    for (id, fault) in [(193, "covers 1,529 of the 1,536"), (195, "within a coarser cell")] {
        let mut file = healthy.clone();
        let at = file.set(CELL_ID, 0, id);
        file.set(MESH, 0, id - 1);
        file.edit(MESH, "level=\"0", "level=\"1");
        let checked = file.deep();
        assert_eq!(checked.is("damaged").alarms(), ["vlsv.cell_ids", "vlsv.mesh_disagrees"]);
        assert_says(checked.finding_over("vlsv.cell_ids", at), "message", &[fault]);
    }
}

#[test]
fn the_fsgrid_must_be_divided_as_it_states() {
    let (mut file, sizes) = (Specimen::bulk(), "/MESH_DOMAIN_SIZES/fsgrid");
    let at = file.set(sizes, 0, 448).start..file.set(sizes, 2, 576).end;
    file.sole_at_once("damaged", "vlsv.fsgrid", at);
}

#[test]
fn an_unstated_decomposition_is_inferred_and_checked() {
    let mut file = Specimen::bulk();
    file.edit("/MESH_DECOMPOSITION/fsgrid", "\"fsgrid\"", "\"unused\"");
    file.deep().is("ok");
    for position in [600, 512] {
        let mut file = file.clone();
        let at = file.set("/MESH/fsgrid", position, 1023);
        file.sole("damaged", "vlsv.fsgrid", at);
    }
}

#[test]
fn a_block_repeated_across_two_reads_is_found() {
    let (scratch, own) = (Scratch::new(), [("mesh", "SpatialGrid"), ("name", "proton")]);
    let path = scratch.path("bulk.vlsv");
    let mut file = Run::default().begin(&path);
    file.array("CELLSWITHBLOCKS", &own, 1, [7u64, 9]);
    file.array("BLOCKSPERCELL", &own, 1, [100u32, 300_000]);
    file.array("MESH_BBOX", &[("mesh", "proton")], 1, [100u32, 100, 100, 4, 4, 4]);
    // More than a MiB lies between the two uses of id 0 in the second cell.
    file.array("BLOCKIDS", &own, 1, (0..100).chain(0..299_999).chain([0u32]));
    let end = file.close().arrays[BLOCK_IDS].end as usize;
    let finding = Specimen::of(&path).sole("damaged", "vlsv.block_ids", end - 4..end);
    assert_says(&finding, "message", &["1 value", "CellID 9,"]);
}

#[test]
fn a_changed_distribution_that_holds_no_zeros_is_suspect() {
    let mut file = Specimen::restart();
    let at = file.set_float(PROTONS, 64 * 170, 1e-8);
    assert_says(&file.sole("suspect", "vlsv.density", at), "message", &["CellID 3,"]);
}

#[test]
fn an_edited_element_is_reported_at_its_text() {
    let (restart, bulk) = (Specimen::restart(), Specimen::bulk());
    let long = format!("unit=\"{}", "x".repeat(1024));
    for (healthy, path, old, new, verdict, code) in [
        (&bulk, DENSITY, "datasize", "datasighs", "damaged", "vlsv.footer_element"),
        (&bulk, DENSITY, "kg/m^3", "5\" disks", "damaged", "vlsv.footer_element"),
        (&bulk, DENSITY, "</VARIABLE>", "</VARIABEL>", "damaged", "vlsv.footer_element"),
        (&bulk, DENSITY, "kg/m^3", "R&D", "suspect", "vlsv.footer_not_xml"),
        (&bulk, DENSITY, "unit=\"", &long, "damaged", "vlsv.footer_long_text"),
        (&bulk, DENSITY, "\"float\"", "\"real\"", "damaged", "vlsv.datatype"),
        (&bulk, DENSITY, "\"float\"", "\"unknown\"", "suspect", "vlsv.datatype"),
        (&bulk, DENSITY, "vectorsize=\"1", "vectorsize=\"0", "damaged", "vlsv.datatype"),
        (&bulk, DENSITY, "vg_rhom", "vg_rank", "suspect", "vlsv.duplicate_array"),
        (
            &bulk,
            "/PARAMETER/version",
            "arraysize=\"1\" datasize=\"4\" datatype=\"float",
            "arraysize=\"4\" datasize=\"1\" datatype=\"uint",
            "suspect",
            "vlsv.parameter",
        ),
        (&restart, PROTONS, "vectorsize=\"64", "vectorsize=\"32", "damaged", "vlsv.block_tables"),
        (
            &restart,
            "/VARIABLE/SpatialGrid/moments_v",
            "vectorsize=\"5",
            "vectorsize=\"4",
            "damaged",
            "vlsv.restart_incomplete",
        ),
    ] {
        let mut file = healthy.clone();
        let at = file.edit(path, old, new);
        file.sole_at_once(verdict, code, at);
    }
}

#[test]
fn tables_of_the_wrong_length_or_type_are_reported_at_their_bytes() {
    let (restart, bulk) = (Specimen::restart(), Specimen::bulk());
    for (healthy, path, old, new, code) in [
        (&bulk, "/MESH_GHOST_DOMAINS/SpatialGrid", "\"248\"", "\"247\"", "vlsv.ghosts"),
        (&restart, BLOCK_COUNTS, "\"16\"", "\"15\"", "vlsv.block_tables"),
    ] {
        let mut file = healthy.clone();
        file.edit(path, old, new);
        file.sole_at_once("damaged", code, file.value(path, 0));
    }
    let mut file = restart;
    file.edit(BLOCK_IDS, "datasize=\"4", "datasize=\"2");
    file.quick().is("damaged").finding_over("vlsv.restart_incomplete", file.value(BLOCK_IDS, 0));
}

#[test]
fn a_restart_has_no_ghosts() {
    let (mut file, sizes) = (Specimen::bulk(), "/MESH_DOMAIN_SIZES/SpatialGrid");
    file.edit(DENSITY, "vg_rhom", "moments");
    assert_says(
        file.quick().finding_over("vlsv.domains", file.range(sizes)),
        "message",
        &["ghosts"],
    );
}

#[test]
fn only_white_space_may_follow_the_footer() {
    let mut file = Specimen::bulk();
    file.bytes.extend(b" \r\n");
    file.deep().is("ok");
    let end = file.bytes.len();
    file.bytes.extend(b"\0\0junk");
    file.sole_at_once("suspect", "vlsv.trailing_bytes", end..end + 6);
}
