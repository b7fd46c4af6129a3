//! One particle or cell: finding it by its id, and its card.

use dumpview_formats::text::short_float;

use crate::support::inspector::*;
use crate::support::python::written_by_h5py;
use crate::support::{Scratch, corpus, read, sample};
use crate::writers::shamrock::Parts;

/// The words that follow a name on the card.
#[track_caller]
fn entry(visit: &Visit, name: &str) -> String {
    let screen = visit.0.screen();
    let mut cards = screen.lines().filter_map(|line| Some(line.rsplit_once('│')?.1.trim()));
    let line = cards.find_map(|line| line.strip_prefix(&format!("{name} ")));
    line.unwrap_or_else(|| panic!("no {name} in\n{screen}")).trim().into()
}

#[test]
fn an_id_leads_to_its_particle_and_the_card_has_its_bytes() {
    let path = sample("sph_dust.sham");
    let bytes = read(&path);
    let word = |name, nth: usize| {
        bytes[Parts::of(&bytes).field(5, name).start + 8 * nth..][..8].try_into().unwrap()
    };
    let id = u64::from_le_bytes(word("part_id", 7));
    let position = [21, 22, 23].map(|nth| short_float(f64::from_le_bytes(word("xyz", nth))));
    let mut visit = Visit::open(&path, LARGE);
    visit.press(&format!(":#{id}\r")).shows(&format!("part_id {id} is in row"));
    assert_eq!(entry(&visit, "position"), position.join(" "));
    assert_eq!(entry(&visit, "part_id"), id.to_string());
    assert_eq!(entry(&visit, "hpart"), short_float(f64::from_le_bytes(word("hpart", 7))));
    visit.press("\tjjjj\r").shows("─ /hpart").shows(&format!("part_id {id}"));
    visit.press("a").lacks("position").press(":id 9999\r").shows("there is no part_id 9999");
    Visit::open(&sample(CHUNKED), SMALL).press(":#1\r").shows("this file has no ids");
}

#[test]
fn a_cell_id_leads_to_its_cell_from_any_array() {
    let folder = folder();
    let (path, id) = poisoned_bulk(folder.path(), 100);
    let mut visit = Visit::open(&path, LARGE);
    visit.press(&format!("/fg_b\r:CellID {id}\r")).shows("cell [100] in ");
    assert_eq!(entry(&visit, "CellID"), id.to_string());
    assert_eq!(entry(&visit, "proton/vg_rho"), "NaN 1/m^3");
    assert!(entry(&visit, "position").ends_with(" m"));
}

#[test]
fn a_cut_dump_says_which_fields_are_missing() {
    let folder = folder();
    let mut visit = Visit::open(&cut_dump(folder.path()), LARGE);
    visit.press("/hpart\raG");
    assert_eq!([entry(&visit, "position"), entry(&visit, "hpart")], ["missing", "missing"]);
}

#[test]
fn a_card_has_one_cell_of_a_block_and_of_a_box() {
    let mut visit = Visit::open(&sample("amr_sod.sham"), LARGE);
    visit.press("/rhoetot\r:[3, 0]\ra").shows("cell [3, 0]");
    let first = entry(&visit, "position");
    assert_eq!(entry(&visit, "rhovel").split(' ').count(), 3);
    assert_ne!(entry(visit.press("l"), "position"), first);

    let script = "
with h5py.File('grid.h5', 'w') as file:
    file['a/rho'] = np.arange(600.).reshape(20, 30)
    file['b/v'] = np.arange(1200.).reshape(20, 30, 2)
    file['other'] = np.ones(20)
";
    let Some(scratch) = written_by_h5py(script) else { return };
    let mut visit = Visit::open(&scratch.path("grid.h5"), LARGE);
    visit.press("/rho\r:[2, 5]\ra").lacks("other");
    assert_eq!([entry(&visit, "a/rho"), entry(&visit, "b/v")], ["65", "130 131"]);
}

#[test]
fn a_card_has_the_constants_of_a_species_and_every_variable_of_a_mesh() {
    let Some(corpus) = corpus("") else { return };
    let mut visit = Visit::open(&corpus.join("hdf5/written/openpmd/file_000100.h5"), LARGE);
    visit.press("/position/x\ra");
    assert!(entry(&visit, "position").ends_with(" m"));
    entry(&visit, "positionOffset/x");

    let flash = corpus.join("codes/public/flash/INS_Rayleigh_hdf5_plt_cnt_0001.gz");
    let scratch = Scratch::new();
    let mut visit = Visit::open(&scratch.unpacked(&flash), LARGE);
    visit.press("/temp\r6a").shows("─ cell (0, 0").shows(" of level ");
    entry(&visit, "temp");
    entry(&visit, "pres");
}
