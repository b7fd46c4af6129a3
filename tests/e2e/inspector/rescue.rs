//! `R`: the account of a rescue, and writing it.

use crate::dumpview;
use crate::support::inspector::*;
use crate::support::mpi::Core;
use crate::support::series::Folder;
use crate::support::{BINARY, Checked, Scratch, read, sample};
use crate::terminal::{self, Terminal};

#[test]
fn the_account_comes_first_and_the_result_is_that_of_the_command() {
    let (folder, scratch) = (folder(), Scratch::new());
    let dump = cut_dump(folder.path());
    let [inside, outside] = ["inside.sham", "outside.sham"].map(|name| scratch.path(name));
    let account = dumpview!("rescue", "--json", dump, "-o", outside).exits(1).object();
    let mut visit = Visit::open(&dump, (200, 50));
    visit.shows("R rescue").press("R").shows("would be for analysis only");
    visit.shows(account["restored"][0].as_str().unwrap());
    visit.press("w").shows("rescued-sph_4ranks.sham").press("\x1b").shows("a dry run");
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    visit.press(&format!("w{}\r", dump.display())).shows("exists already");
    assert_eq!(read(&dump).len(), 150_000);
    visit.press(&format!("w{}\r", inside.display())).shows("Rescue: wrote").lacks("write it");
    assert_eq!(read(&inside), read(&outside));
    Visit::open(&sample(DUMP), SMALL).press("R").shows("nothing to rescue").lacks("write it");
}

#[test]
fn the_predecessor_lends_a_footer_and_shows_lost_values() {
    let run = Folder::vlsv(2);
    let bytes = read(&run.files[1]);
    let footer = u64::from_le_bytes(bytes[8..16].try_into().unwrap()) as usize;
    std::fs::write(&run.files[1], &bytes[..footer]).unwrap();
    Visit::open(&run.files[1], LARGE)
        .press("R")
        .shows("would be fit for a restart")
        .shows(" like ");

    let Some(run) = Folder::hdf5(2) else { return };
    run.scatter_zeros();
    run.zero_values(1, 401..1402);
    Visit::open(&run.files[1], LARGE).press("R").shows("would be for analysis only");
}

#[test]
fn the_core_writes_what_takes_libhdf5() {
    let Some(_) = Core::find() else { return };
    let scratch = Scratch::new();
    let mut command = terminal::command(BINARY);
    command.arg(cut_chunks(scratch.dir()));
    command.cwd(scratch.dir());
    let mut terminal = Terminal::start(command, SMALL);
    terminal.shows("DAMAGED").press("R").shows("write it to a new file").press("w\r");
    terminal.shows("Rescue: wrote rescued-vortex.h5").shows("for analysis only");
    assert_eq!(Checked::deep(&scratch.path("rescued-vortex.h5")).alarms(), ["rescue.lossy"]);
}
