//! Wounding an HDF5 file where that sets off the search for lost objects.

use dumpview_engine::OpenFile;
use dumpview_formats::{Provenance, Source, format_named};

use super::Dice;
use super::exercise::{exercise, plan_rescue};

/// The structures that other objects or chunks hang from.
const SIGNATURES: [&[u8]; 12] = [
    b"OHDR", b"SNOD", b"TREE", b"HEAP", b"FRHP", b"FHIB", b"BTHD", b"BTIN", b"BTLF", b"FAHD",
    b"EAHD", b"EAIB",
];

/// Wounds a file, and puts it through everything, with its former self as the sibling. Returns how
/// many arrays the search found.
pub fn exercise_search(bytes: &[u8]) -> usize {
    let wounded = wounded(bytes);
    exercise("hdf5", &wounded);
    let [file, sibling] = [&wounded[..], bytes].map(|bytes| {
        let source = Source::in_memory("/nonexistent/mutant", bytes.into());
        OpenFile::of_source(source, format_named("hdf5")).unwrap()
    });
    plan_rescue(&file, Some(&sibling));

    let found = file.layout.arrays.iter().filter(|array| array.provenance != Provenance::Linked);
    for array in found.clone().filter(|array| array.provenance == Provenance::Stray) {
        assert!(array.path.starts_with("/lost+found"), "{} passes for current", array.path);
    }
    found.count()
}

fn wounded(bytes: &[u8]) -> Vec<u8> {
    let mut dice = Dice(bytes.iter().map(|&byte| u64::from(byte)).sum());
    let is_signature = |at: &usize| SIGNATURES.iter().any(|it| bytes[*at..].starts_with(it));
    let starts: Vec<_> = (0..bytes.len()).filter(is_signature).collect();
    let (start, len) = match dice.below(8) {
        // The superblock, with and without the root group.
        0 => (0, [96, 800][dice.below(2)]),
        // Where the old format has the root group.
        1 => (96, 704),
        _ => {
            let start = starts.get(dice.below(starts.len()));
            (start.copied().unwrap_or(0), [16, 16, 4096][dice.below(3)])
        }
    };
    let mut wounded = bytes.to_vec();
    wounded.iter_mut().skip(start).take(len).for_each(|byte| *byte = 0);
    // As if the writer had gone on after its last flush.
    wounded.extend((dice.below(4) == 0).then_some([1; 64]).into_iter().flatten());
    wounded
}
