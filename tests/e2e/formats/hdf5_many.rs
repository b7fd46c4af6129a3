//! The short cuts of the walk through very many objects change no result.

use std::process::Command;

use crate::support::hdf5::{Specimen, bytes_of, only, reseal};
use crate::support::python::written_by_h5py;
use crate::support::{BINARY, Run, open_in_memory};

const TWINS: &str = r#"
for form in ["earliest", "latest"]:
    with h5py.File(f"{form}.h5", "w", libver=form) as file:
        for number, name in enumerate("abcdef"):
            kind = "<i4" if name in "bd" else "<f8"
            file.create_dataset(name, data=np.arange(1, 5, dtype=kind) + number, fillvalue=7)
    with h5py.File(f"{form}.h5") as file, open(f"{form}.txt", "w") as listing:
        for name, dataset in file.items():
            print(dataset.name, dataset.id.get_offset(), dataset.nbytes, dataset.fillvalue.tobytes().hex(), file=listing)
"#;

#[test]
fn datasets_with_like_headers_keep_their_own_places() {
    let Some(folder) = written_by_h5py(TWINS) else { return };
    for form in ["earliest", "latest"] {
        let path = folder.path(format!("{form}.h5"));
        let specimen = Specimen::of(&path);
        specimen.deep().is("ok");
        let lines = specimen.healthy.layout.arrays.iter().map(|array| {
            let bytes = array.single_extent().unwrap();
            let fill: Vec<_> = array.fill.iter().map(|byte| format!("{byte:02x}")).collect();
            format!("{} {} {} {}", array.path, bytes.start, bytes.len(), fill.concat())
        });
        let listing = std::fs::read_to_string(path.with_extension("txt")).unwrap();
        assert_eq!(lines.collect::<Vec<_>>(), listing.lines().collect::<Vec<_>>());
    }
}

#[test]
fn a_changed_byte_counts_in_a_repeated_header_as_in_the_first() {
    let Some(folder) = written_by_h5py(TWINS) else { return };
    for form in ["earliest", "latest"] {
        let specimen = Specimen::of(&folder.path(format!("{form}.h5")));
        let header = |path| bytes_of(&specimen.structures(path, "object header")[0]);
        let outcome = |path: &str, at: usize| {
            let mut bytes = specimen.bytes.clone();
            bytes[at] ^= 0x80;
            let layout = open_in_memory("changed.h5", bytes).unwrap().layout;
            let array = layout.arrays.iter().find(|array| array.path == path);
            (layout.findings.list().is_empty(), array.map(|it| (it.signature(), it.fill.clone())))
        };
        let address = specimen.message_field("/a", "data layout message", "address");
        for (first, again) in header("/a").zip(header("/e")).filter(|it| !address.contains(&it.0)) {
            assert_eq!(outcome("/a", first), outcome("/e", again), "{form}, byte {again}");
        }
    }
}

#[test]
fn the_address_in_a_repeated_header_is_checked() {
    let Some(folder) = written_by_h5py(TWINS) else { return };
    for form in ["earliest", "latest"] {
        let mut specimen = Specimen::of(&folder.path(format!("{form}.h5")));
        let address = specimen.message_field("/e", "data layout message", "address");
        let header = bytes_of(&specimen.structures("/e", "object header")[0]);
        for (value, code) in [
            (0, "hdf5.invalid_field"),
            (specimen.bytes.len() - 8, "hdf5.past_end"),
            (specimen.data("/a").start, "hdf5.overlap"),
        ] {
            specimen.set(address.clone(), value as u64);
            if form == "latest" {
                only(&specimen.quick(), "hdf5.bad_checksum");
                reseal(&mut specimen.bytes[header.clone()]);
            }
            only(&specimen.quick(), code);
        }
    }
}

#[cfg(target_os = "linux")]
#[test]
fn many_attributes_are_not_read_at_random() {
    let script = r#"
with h5py.File("attributes.h5", "w", libver="latest") as file:
    attributes = file.create_group("group").attrs
    for number in range(8000):
        attributes[f"a{number}"] = np.arange(400.0)
"#;
    let Some(folder) = written_by_h5py(script) else { return };
    let path = folder.path("attributes.h5");
    // Under this limit the file is not mapped. A shell counts the reads of its children as its own.
    let counted =
        r#"ulimit -v 8000000 && "$0" check "$1" >&2 && sed -n 's/^rchar: //p' /proc/$$/io"#;
    let run = Run::of(Command::new("sh").args(["-c", counted, BINARY]).arg(&path)).exits(0);
    let (read, size) = (run.stdout.trim().parse::<u64>().unwrap(), path.metadata().unwrap().len());
    assert!((size / 2..3 * size).contains(&read), "{read} bytes were read of {size}");
}
