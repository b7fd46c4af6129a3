//! Paths that are no checkpoints, awkward names, and files that point at other files.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::process::Command;

use crate::support::mpi::Core;
use crate::support::python::written_by_h5py;
use crate::support::{BINARY, Checked, Run, Scratch, command, files_below, read, sample};

/// Every command that reads a file, which is `FILE`.
const COMMANDS: [&str; 11] = [
    "info FILE",
    "ls FILE",
    "explain FILE 0",
    "check --deep FILE",
    "stats FILE",
    "latest FILE",
    "extract FILE hpart -o out.npy",
    "diff FILE FILE",
    "seal FILE",
    "rescue FILE --force -o saved",
    "plan FILE --readers 2",
];
const CORE_COMMANDS: [&str; 3] =
    ["check --deep --np 2 FILE", "repack FILE --ranks 2 -o out.sham", "concat FILE -o out.h5"];

fn run(mut program: Command, scratch: &Scratch, words: &str, file: impl AsRef<OsStr>) -> Run {
    let words =
        words.split(' ').map(|word| if word == "FILE" { file.as_ref() } else { word.as_ref() });
    Run::of(program.args(words).current_dir(scratch.dir()))
}

/// Runs every command that can run here, and returns each one's words and what it did.
fn run_all(scratch: &Scratch, file: &OsStr) -> Vec<(&'static str, Run)> {
    let own = COMMANDS.map(|words| (words, run(command(), scratch, words, file)));
    let on_core =
        |core: Core| CORE_COMMANDS.map(|words| (words, run(core.dumpview(), scratch, words, file)));
    own.into_iter().chain(Core::find().into_iter().flat_map(on_core)).collect()
}

#[test]
fn every_command_says_what_a_path_is_instead_of_a_checkpoint() {
    let scratch = Scratch::new();
    Run::of(Command::new("mkfifo").arg(scratch.path("fifo.h5"))).exits(0);
    std::os::unix::fs::symlink("purged/a.h5", scratch.path("link.h5")).unwrap();
    scratch.write("packed.h5", b"\x1f\x8b\x08\0\0\0\0\0");
    scratch.write("pointer.h5", "version https://git-lfs.github.com/spec/v1\n");
    scratch.write("nothing", "");
    let cases = [
        ("fifo.h5", "it is a pipe"),
        ("link.h5", "it is a link to purged/a.h5, which does not exist"),
        ("packed.h5", "gzip"),
        ("pointer.h5", "Git LFS"),
        ("nothing", "it is empty"),
    ];
    for (name, message) in cases {
        for (words, run) in run_all(&scratch, name.as_ref()) {
            let is_named = run.stderr.contains(name) && run.stderr.contains(message);
            assert!(is_named && matches!(run.code, Some(1 | 2)), "{words}: {run:?}");
        }
    }
    assert_eq!(scratch.dir().read_dir().unwrap().count(), cases.len());
}

#[test]
fn an_empty_file_with_the_name_of_a_checkpoint_is_a_damaged_one() {
    let scratch = Scratch::new();
    for name in ["a.sham", "a.vlsv", "a.h5"] {
        let said = Checked::deep(&scratch.write(name, "")).is("damaged").0.to_string();
        assert!(said.contains("empty") || said.contains("has 0 bytes"), "{said}");
        for (words, run) in run_all(&scratch, name.as_ref()) {
            let is_explained = run.stdout.contains("byte 0 (0x0) is missing");
            assert!(matches!(run.code, Some(1..=3)) || is_explained, "{words}: {run:?}");
        }
    }
    assert_eq!(scratch.dir().read_dir().unwrap().count(), 3);
}

const AWKWARD: &[u8] = b"-a b'\xff\x1b[2J\n$(touch x)";

#[test]
fn any_bytes_are_a_name() {
    let scratch = Scratch::new();
    let [dump, hdf5] = [".sham", ".h5"].map(|ending| [b"./", AWKWARD, ending.as_bytes()].concat());
    let [dump, hdf5] = [&dump, &hdf5].map(|name| OsStr::from_bytes(name));
    scratch.write(dump, read(&sample("sph_4ranks.sham")));
    for (words, run) in run_all(&scratch, dump) {
        assert_eq!(run.code, Some(if words.starts_with("concat") { 2 } else { 0 }), "{run:?}");
        // A script takes the path from `latest`, so in a pipe it is as it is.
        let shown = if words.starts_with("latest") { run.stderr } else { run.stdout + &run.stderr };
        assert!(!shown.contains('\x1b'), "{words}: {shown:?}");
    }
    let Some(core) = Core::find() else { return };
    run(core.on(2), &scratch, "repack out.sham --ranks 3 --force -o FILE", dump).exits(0);
    scratch.write("a.h5", read(&sample("hdf5/vds_source.h5")));
    run(core.on(2), &scratch, "concat a.h5 -o FILE", hdf5).exits(0);
    run(core.on(2), &scratch, "concat FILE FILE -o b.h5", hdf5).exits(0);
    Checked::deep(&scratch.path("b.h5")).is("ok");
}

#[test]
fn a_hint_can_be_pasted_whatever_the_name() {
    let (scratch, healthy) = (Scratch::new(), read(&sample("sph_4ranks.sham")));
    let folder = std::path::Path::new(OsStr::from_bytes(AWKWARD));
    scratch.write(folder.join("dump_0.sham"), &healthy);
    scratch.write(folder.join("dump_1.sham"), &healthy[..90_000]);
    let checked = run(command(), &scratch, "check --json -- FILE", folder.join("dump_1.sham"));
    let checked = Checked::of(&checked);
    let hint = checked.finding("shamrock.truncated")["hint"].as_str().unwrap();
    let pasted = hint.split('`').find_map(|part| part.strip_prefix("dumpview latest")).unwrap();
    let mut shell = Command::new("bash");
    shell.args(["-c", &format!("\"$0\" latest{pasted}"), BINARY]).current_dir(scratch.dir());
    Run::of(&mut shell).exits(0).prints("dump_0.sham");
    assert_eq!(files_below(scratch.dir(), "").len(), 2);
}

#[test]
fn escape_sequences_in_hdf5_and_vlsv_stay_text() {
    let script = r#"
evil = "\x1b]0;x\x07\x9b\u202e"
with h5py.File("a.h5", "w") as file:
    file.attrs.update({"openPMD": "1.1.0", "software": evil, evil: evil})
    file[evil + "/hpart"] = np.array([(evil.encode(),)], [(evil, "S20")])
    file[evil + "/nan"] = [np.nan]
    file[evil + "/hpart"].attrs[evil] = evil
    file["soft"], file["far"] = h5py.SoftLink("/no" + evil), h5py.ExternalLink(evil, evil)
h5py.File("b.h5", "w").close()
"#;
    let Some(scratch) = written_by_h5py(script) else { return };
    let mut writer = crate::writers::vlsv::Writer::create(&scratch.path("a.vlsv"), false);
    let evil = "\x1b]0;x\x07\u{9b}\u{202e}";
    writer.array("VARIABLE", &[("name", "hpart"), ("mesh", evil), ("unit", evil)], 1, [f64::NAN]);
    writer.close();
    let more = ["extract FILE hpart -o -", "diff FILE b.h5", "ls FILE hpar", "ls FILE --json"];
    for (name, words) in itertools::iproduct!(["a.h5", "a.vlsv"], COMMANDS.iter().chain(&more)) {
        let run = run(command(), &scratch, words, name);
        let shown = run.stdout + &run.stderr;
        assert!(!shown.contains(['\x1b', '\x07', '\u{9b}', '\u{202e}']), "{words}: {shown:?}");
        assert!(*words != "ls FILE" || shown.contains("\\u{1b}]0;x"), "{shown}");
    }
}

#[test]
fn nothing_is_taken_from_a_file_outside_the_folder() {
    let script = r#"
secret = np.full(8, 424242)
secret.tofile("secret.raw")
with h5py.File("secret.h5", "w") as file:
    file["x"] = secret
os.mkdir("run")
os.chdir("run")
with h5py.File("linked.h5", "w") as file:
    file["x"] = h5py.ExternalLink("../secret.h5", "/x")
with h5py.File("external.h5", "w") as file:
    file.create_dataset("x", (8,), "i8", external=[("../secret.raw", 0, 64)])
with h5py.File("virtual.h5", "w") as file:
    layout = h5py.VirtualLayout((8,), "i8")
    layout[:] = h5py.VirtualSource("../secret.h5", "x", (8,))
    file.create_virtual_dataset("x", layout)
with h5py.File("plain.h5", "w") as file:
    file["x"] = np.arange(8)
for name in "linked", "external", "virtual":
    same(h5py.File(name + ".h5")["x"][:], secret)
"#;
    let Some(scratch) = written_by_h5py(script) else { return };
    let core = Core::find();
    for name in ["run/linked.h5", "run/external.h5", "run/virtual.h5"] {
        for words in [
            "extract FILE x -o -",
            "extract FILE x -o x.npy",
            "stats FILE x",
            "diff FILE run/plain.h5",
        ] {
            let run = run(command(), &scratch, words, name);
            let shown = format!("{run:?}").replace(',', "");
            assert!(run.code != Some(0) && !shown.contains("424242"), "{words}: {shown}");
        }
        assert!(!scratch.path("x.npy").exists());
        let Some(core) = &core else { continue };
        let run = run(core.dumpview(), &scratch, "concat FILE -z 0 --force -o out.h5", name);
        run.exits(if name == "run/linked.h5" { 0 } else { 2 });
        let joined = read(&scratch.path("out.h5"));
        assert!(!joined.windows(8).any(|word| word == 424_242u64.to_le_bytes()));
    }
}
