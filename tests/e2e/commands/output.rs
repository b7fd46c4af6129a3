//! What the commands print and how they end, on the samples.

use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};

use crate::dumpview;
use crate::support::{Checked, Run, Scratch, command, open_in_memory, read, sample};
use crate::writers::shamrock::{Parts, SphDump};

fn in_samples(arguments: &[&str]) -> Run {
    Run::of(command().current_dir(sample("")).args(arguments))
}

#[test]
fn text_for_people() {
    let field = Parts::of(&read(&sample("sph_4ranks.sham"))).field(3, "vxyz").start + 35;
    let commands: [&[&str]; 6] = [
        &["sph_disc_sinks.sham"],
        &["ls", "amr_sod.sham"],
        &["ls", "sph_4ranks.sham", "hpart", "--blocks"],
        &["stats", "amr_sod.sham"],
        &["explain", "sph_4ranks.sham", &field.to_string()],
        &["explain", "sph_4ranks.sham", "0x1000"],
    ];
    let transcript = commands.map(|words| {
        format!("$ dumpview {}\n{}", words.join(" "), in_samples(words).exits(0).stdout)
    });
    insta::assert_snapshot!(transcript.join("\n"));
}

#[test]
fn explain_gives_the_element_that_an_independent_reading_finds() {
    let (path, bytes) = (sample("sph_4ranks.sham"), read(&sample("sph_4ranks.sham")));
    let parts = Parts::of(&bytes);
    let at = parts.field(1, "vxyz").start + 8 * (3 * 5 + 2);
    let explained = dumpview!("explain", "--json", path, (at + 3).to_string()).exits(0).object();
    assert_eq!(explained["array"], "/vxyz");
    assert_eq!(explained["index"], serde_json::json!([parts.field(0, "hpart").len() / 8 + 5, 2]));
    assert_eq!(explained["value"], f64::from_le_bytes(*bytes[at..].first_chunk().unwrap()));
    dumpview!("explain", path, bytes.len().to_string()).exits(2).tells("there is no byte");
}

#[test]
fn every_byte_of_a_dump_belongs_to_a_node() {
    let checkpoint = open_in_memory("a.sham", read(&sample("sph_disc_sinks.sham"))).unwrap();
    for offset in (0..checkpoint.layout.source.size()).step_by(97) {
        let place = checkpoint.layout.locate(offset);
        assert!(
            place
                .nodes
                .last()
                .and_then(|node| node.range)
                .is_some_and(|range| range.contains(offset)),
            "{offset}"
        );
    }
}

#[test]
fn results_do_not_depend_on_the_number_of_threads() {
    let scratch = Scratch::new();
    let path = scratch.path("dump.sham");
    SphDump::of_size(3_000_000).write(&path);
    let mut bytes = read(&path);
    let uint = Parts::of(&bytes).field(2, "uint");
    bytes[uint.start + 800..uint.end + 30_000].fill(0xff);
    scratch.write("dump.sham", bytes);
    for words in [["stats", "--blocks"], ["check", "--deep"]] {
        let [one, two, many] = ["1", "2", "7"]
            .map(|threads| dumpview!(words[0], words[1], "--json", "-j", threads, path).stdout);
        assert!(one.contains("/uint") && one == two && one == many);
    }
}

#[test]
fn exit_codes_follow_the_worst_file() {
    let scratch = Scratch::new();
    let (good, bytes) = (sample("amr_sod.sham"), read(&sample("amr_sod.sham")));
    let cut = scratch.write("cut.sham", &bytes[..50_000]);
    let longer = scratch.write("longer.sham", [&bytes[..], b"tail"].concat());
    let absent = scratch.path("absent.sham");
    dumpview!("check", good, longer).exits(0);
    dumpview!("check", "--strict", good, longer).exits(1);
    dumpview!("check", "--strict", "--ignore", "shamrock.stray_bytes", longer).exits(0);
    dumpview!("check", "--ignore", "shamrock.truncated", cut).exits(1);
    dumpview!("check", "--ignore", "no.such", good).exits(2).tells("no finding has this code");
    dumpview!("check", good, absent).exits(2).tells("No such file");
    dumpview!("check", absent, cut, good).exits(1);
    dumpview!("info", cut).exits(1).prints("but should be");
    dumpview!("--json", "ls", good, "rho").exits(0).prints("\"path\":\"/rho\"");
    dumpview!("ls", good, "vel").exits(2).tells("did you mean /rhovel");
}

#[test]
fn files_are_recognised_by_content_and_others_are_named() {
    let scratch = Scratch::new();
    Checked::quick(&scratch.write("renamed.vlsv", read(&sample("amr_sod.sham")))).is("ok");
    let notes = scratch.write("notes.txt", "not a checkpoint, though long enough to hold a length");
    dumpview!("check", notes).exits(2).tells("not a checkpoint of a known format");
    dumpview!("check", "--format", "shamrock", notes).exits(1);
    dumpview!("check", scratch.write("a.sham", b"\x1f\x8b\x08\0\0\0\0\0")).exits(2).tells("gzip");
    dumpview!("check", scratch.write("b.sham", "version https://git-lfs.github.com/spec/v1\n"))
        .exits(2)
        .tells("Git LFS");
    Run::of(Command::new("mkfifo").arg(scratch.path("pipe.sham"))).exits(0);
    dumpview!("check", scratch.path("pipe.sham")).exits(2).tells("a pipe");
}

#[test]
fn text_from_a_file_or_its_name_never_reaches_the_terminal_raw() {
    let scratch = Scratch::new();
    let mut parts = Parts::of(&read(&sample("amr_sod.sham")));
    parts.patches["patchdata_layout"][2]["field_name"] = "\x1b]0;x\x07\u{9b}".into();
    let path = scratch
        .write(std::ffi::OsStr::from_bytes(b"a \x1b[2J\xff/-x.sham"), &parts.bytes()[..90_000]);
    for words in [
        &["info"][..],
        &["ls"],
        &["stats", "--blocks"],
        &["check"],
        &["ls", "--json"],
        &["info", "--json"],
    ] {
        let run = Run::of(command().args(words).arg(&path)).exits(1);
        assert!(!(run.stdout + &run.stderr).contains(['\x1b', '\x07', '\u{9b}']), "{words:?}");
    }
}

#[test]
fn a_closed_pipe_keeps_the_verdict_and_a_full_disk_is_reported() {
    let scratch = Scratch::new();
    let cut = scratch.write("cut.sham", &read(&sample("amr_sod.sham"))[..50_000]);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    assert_eq!(Run::of(command().arg("check").arg(cut).stdout(writer)).exits(1).stderr, "");
    let full = std::fs::File::create("/dev/full").unwrap();
    Run::of(command().arg("ls").arg(sample("amr_sod.sham")).stdout(full))
        .exits(2)
        .tells("No space left");
}

/// A deep check that would take many seconds, once it is reading the data.
fn endless_check(scratch: &Scratch) -> std::process::Child {
    let path = scratch.path("huge.sham");
    SphDump { sparse: true, ..SphDump::of_size(60 << 30) }.write(&path);
    let child = command()
        .args(["check", "--deep", "--json"])
        .arg(path)
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let bytes_read = || {
        let account = std::fs::read_to_string(format!("/proc/{}/io", child.id())).unwrap();
        account.split_whitespace().nth(1).unwrap().parse::<u64>().unwrap()
    };
    while bytes_read() < 4 << 20 {
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    child
}

#[test]
fn ctrl_c_stops_a_scan_without_a_verdict() {
    let scratch = Scratch::new();
    let child = endless_check(&scratch);
    Run::of(Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())])).exits(0);
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.signal(), &output.stdout[..]), (Some(2), &b""[..]));
    assert!(String::from_utf8_lossy(&output.stderr).contains("interrupted"));
}

#[test]
fn a_file_cut_during_the_check_is_inconclusive() {
    let scratch = Scratch::new();
    let child = endless_check(&scratch);
    std::fs::File::options()
        .write(true)
        .open(scratch.path("huge.sham"))
        .unwrap()
        .set_len(100)
        .unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(3));
    assert!(
        String::from_utf8_lossy(&output.stdout)
            .contains("the file changed while it was being read")
    );
}

#[test]
fn the_manual_page_and_completions_name_the_flags() {
    dumpview!("generate", "man").exits(0).prints("DUMPVIEW CHECK").prints("\\-\\-deep");
    dumpview!("generate", "bash").exits(0).prints("--strict");
}
