//! The inspector as a process: what it does to a terminal, and how it leaves it.

use std::path::Path;
use std::time::Duration;

use dumpview_tui::Options;

use crate::support::inspector::{
    BULK, MONOCHROME, SMALL, altered, cut_dump, folder, poisoned_bulk,
};
use crate::support::mpi::{Core, endless_dump};
use crate::support::series::{Folder, overwrite};
use crate::support::{BINARY, Scratch, read, sample, signal};
use crate::terminal::{self, Terminal};

fn inspect(path: &Path, flags: &[&str], environment: &[(&str, &str)]) -> Terminal {
    let mut command = terminal::command(BINARY);
    command.arg(path);
    command.args(flags);
    environment.iter().for_each(|(name, value)| command.env(name, value));
    Terminal::start(command, SMALL)
}

#[test]
fn it_opens_on_the_damage_goes_to_its_bytes_and_leaves_the_terminal_as_it_was() {
    let scratch = Scratch::new();
    let mut terminal = inspect(&cut_dump(scratch.dir()), &[], &[]);
    terminal.shows(" DAMAGED ").shows("shamrock.truncated");
    assert!(!terminal.is_as_it_was());
    terminal.press("2g").shows("Byte").press("]").shows("Byte 150,000").shows("is past the end");
    assert!(terminal.press("q").end().success());
    assert!(terminal.is_as_it_was());
    assert_eq!(terminal.text(), "");
}

#[test]
fn a_signal_ends_it_by_that_signal_with_the_terminal_as_it_was() {
    for name in ["TERM", "INT", "HUP"] {
        let mut terminal = inspect(&sample("sph_4ranks.sham"), &[], &[]);
        signal(name, terminal.shows(" OK ").pid());
        assert!(terminal.end().signal().is_some(), "{name}");
        assert!(terminal.is_as_it_was(), "{name}");
    }
}

/// The product has no way to panic on request, so this test runs itself again in a terminal, with
/// the inspector on one thread and a panic on another.
#[test]
fn a_panic_on_any_thread_is_printed_on_the_terminal_as_it_was() {
    const TRIGGER: &str = "PANIC_WHEN_THIS_FILE_EXISTS";
    if let Some(trigger) = std::env::var_os(TRIGGER) {
        std::thread::spawn(move || {
            while !Path::new(&trigger).exists() {
                std::thread::sleep(Duration::from_millis(10));
            }
            panic!("on purpose");
        });
        return dumpview_tui::run(&sample("sph_4ranks.sham"), Options::new(MONOCHROME)).unwrap();
    }
    let scratch = Scratch::new();
    let mut command = terminal::command(std::env::current_exe().unwrap());
    command.args(["--exact", "--nocapture", std::thread::current().name().unwrap()]);
    command.env(TRIGGER, scratch.path("now"));
    command.env("RUST_BACKTRACE", "0");
    let mut terminal = Terminal::start(command, SMALL);
    terminal.shows(" OK ");
    scratch.write("now", "");
    assert_eq!(terminal.end().exit_code(), 101);
    assert!(terminal.is_as_it_was() && terminal.text().contains("on purpose"));
}

#[test]
fn ctrl_z_gives_the_terminal_back_until_it_is_continued() {
    let mut terminal = inspect(&sample("sph_4ranks.sham"), &[], &[]);
    terminal.shows(" OK ").press("\x1a").until("the shell's screen", Terminal::is_as_it_was);
    let state = format!("/proc/{}/stat", terminal.pid());
    terminal.until("the stop", |_| {
        std::fs::read_to_string(&state).map_or(true, |state| state.contains(") T "))
    });
    signal("CONT", terminal.pid());
    assert!(terminal.shows(" OK ").press("\x03").end().success());
    assert!(terminal.is_as_it_was());
}

#[test]
fn it_follows_a_resize_and_the_mouse_and_is_silent_when_idle() {
    let mut terminal = inspect(&sample("sph_4ranks.sham"), &[], &[]);
    // Only a wide screen has the list of arrays.
    for _ in 0..10 {
        terminal.shows(" OK ").resize((160, 50)).press("6").shows("arrays ─");
        terminal.resize(SMALL).press("2").shows("─ Structure ─");
    }
    terminal.press("\x1b[<0;30;2M\x1b[<0;30;2m").shows("a cell");
    while terminal.listen(Duration::from_millis(500)) {}
    assert!(!terminal.listen(Duration::from_millis(300)));
}

#[test]
fn a_copy_reaches_the_clipboard_and_the_screen() {
    let mut terminal = inspect(&sample("sph_4ranks.sham"), &[], &[]);
    terminal.shows(" OK ").press(":0x100\ryo").shows("copied: 256");
    assert!(String::from_utf8_lossy(&terminal.output).contains("\x1b]52;c;MjU2"));
}

#[test]
fn plain_terminals_get_no_more_than_they_can_show() {
    let scratch = Scratch::new();
    let output_of = |flags, environment| {
        let mut terminal = inspect(&cut_dump(scratch.dir()), flags, environment);
        terminal.shows("DAMAGED").press("4").shows("per rank").press("7").shows("histogram");
        String::from_utf8(terminal.output.clone()).unwrap()
    };
    assert!(output_of(&[], &[]).contains("38;2;"));
    assert!(output_of(&["--ascii"], &[]).is_ascii());
    assert!(!output_of(&["--no-mouse"], &[]).contains("?1002h"));
    assert!(!output_of(&[], &[("COLORTERM", "")]).contains("8;2;"));
    let named = output_of(&[], &[("COLORTERM", ""), ("TERM", "xterm")]);
    assert!(!named.contains("8;5;") && named.contains("\x1b[97;41m DAMAGED "), "{named:?}");
    let colourless = output_of(&[], &[("NO_COLOR", "1")]);
    assert!(!colourless.contains("8;2;") && !colourless.contains("8;5;"));
}

#[test]
fn what_is_no_checkpoint_is_refused_as_by_any_command() {
    let scratch = Scratch::new();
    let mut terminal = inspect(&scratch.write("notes.txt", "hello"), &[], &[]);
    assert_eq!(terminal.end().exit_code(), 2);
    assert!(terminal.is_as_it_was());
    assert!(terminal.text().replace('\n', "").contains("not a checkpoint"), "{}", terminal.text());
}

#[test]
fn a_file_cut_while_it_is_open_does_not_bring_it_down() {
    let scratch = Scratch::new();
    let path = scratch.write("dump.sham", read(&sample("sph_4ranks.sham")));
    let mut terminal = inspect(&path, &[], &[]);
    terminal.shows(" OK ");
    std::fs::File::options().write(true).open(&path).unwrap().set_len(100).unwrap();
    terminal.press("jjljjl6c").shows(" INCONCLUSIVE ").press("r").shows(" DAMAGED ");
    assert!(terminal.press("q").end().success());
}

fn inspect_on_ranks(core: &Core, path: &Path) -> Terminal {
    let (on_ranks, mut command) = (core.on(2), terminal::command(BINARY));
    command.args(on_ranks.get_args());
    command.arg(path);
    for (name, value) in on_ranks.get_envs() {
        value.into_iter().for_each(|value| command.env(name, value));
    }
    Terminal::start(command, SMALL)
}

#[test]
fn with_np_the_deep_check_runs_on_the_core_and_measures_the_blocks() {
    let Some(core) = Core::find() else { return };
    let folder = folder();
    let path = poisoned_bulk(folder.path(), 100).0;
    let mut terminal = inspect_on_ranks(&core, &path);
    terminal.shows(" OK ").press("1c").shows("deep check: suspect").shows("data.nan");
    terminal.press("5").shows("max");
    altered(folder.path(), BULK, |bytes| bytes.truncate(1000));
    terminal.press("c").shows("the file has changed");
}

#[test]
fn with_np_a_folder_is_still_held_against_its_predecessors() {
    let Some(core) = Core::find() else { return };
    let run = Folder::shamrock(2);
    overwrite(&run.files[1], run.dense_bytes(1).start + 24 * 401, &[0; 24 * 1001]);
    let mut terminal = inspect_on_ranks(&core, run.dir());
    terminal.shows("passes the quick check").press("c").shows("passes the deep check");
    terminal.shows("RESTART FROM  dump_0000000.sham").shows("suspect (deep)");
}

/// Sees NaNs around this byte of an endless dump arrive, beside its positions of zero.
fn tells_before_the_end(around: u64, start: impl Fn(&Path) -> Terminal) {
    let scratch = Scratch::new();
    let path = endless_dump(&scratch);
    for step in 0..16 {
        overwrite(&path, (around - (16 << 20) + step * (2 << 20)) as usize, &[0xff; 16]);
    }
    let mut terminal = start(&path);
    terminal.shows("quick check").press("1c").shows(" NaN").shows("zero in all three");
    terminal.shows("░ deep check").press("c").shows("cancelled").shows("quick check");
    assert!(terminal.press("q").end().success());
}

#[test]
fn findings_arrive_while_threads_scan() {
    tells_before_the_end(17 << 20, |path| inspect(path, &[], &[]));
}

#[test]
fn findings_arrive_from_the_last_rank_while_the_first_is_far_from_them() {
    let Some(core) = Core::find() else { return };
    tells_before_the_end(250_000_000_000, |path| inspect_on_ranks(&core, path));
}
