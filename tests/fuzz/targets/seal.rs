//! Any bytes as the seal of a healthy checkpoint, and as the inventory of a folder.
#![no_main]

use dumpview_engine::inventory::Inventory;
use dumpview_engine::seal::{Digest, Seal, path_for};
use dumpview_engine::work::Threads;
use dumpview_engine::{CheckOptions, Depth, Mishap, OpenFile, Request, check};
use dumpview_formats::Source;
use libfuzzer_sys::fuzz_target;

const SEALED: &[u8] = include_bytes!("../../../assets/samples/recover.1.vlsv");
const HEADER_SIZE: usize = 64;
const MOST_DIGESTS: u64 = 4096;

thread_local! {
    static BESIDE: (tempfile::TempDir, OpenFile) = {
        let folder = tempfile::tempdir().unwrap();
        let source = Source::in_memory(folder.path().join("sealed.vlsv"), SEALED.into());
        (folder, OpenFile::of_source(source, None).unwrap())
    };
}

fuzz_target!(|bytes: &[u8]| {
    drop(Seal::read(&Source::in_memory("seal", bytes.into())));
    let body = &bytes[..bytes.len().saturating_sub(size_of::<Digest>())];
    let summed = Source::in_memory("summed", [body, blake3::hash(body).as_bytes()].concat());
    drop((Seal::read(&summed), Inventory::read(&summed)));
    let Some(mended) = mended(bytes) else { return };
    let Ok(seal) = Seal::read(&Source::in_memory("seal", mended.clone())) else { return };
    assert!(seal.is_complete());
    BESIDE.with(|(_, checkpoint)| {
        let path = path_for(checkpoint.path());
        std::fs::write(&path, mended).unwrap();
        // A fresh file is waited for.
        std::fs::File::open(path).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
        let options = CheckOptions { depth: Depth::Deep, ..CheckOptions::default() };
        let deep =
            check(Request::new(checkpoint, &options), &Threads::new(Some(1))).unwrap().report;
        for report in [checkpoint.quick_report(&[]), deep] {
            assert_ne!(report.mishap, Some(Mishap::Bug), "{:?}", report.unchecked);
            let verified = report.findings.iter().any(|found| found.code.id == "seal.verified");
            assert!(!verified || seal.size() == SEALED.len() as u64);
        }
    });
});

/// The same seal with the length and the checksum that its header calls for.
fn mended(bytes: &[u8]) -> Option<Vec<u8>> {
    let word = |at: usize| Some(u64::from_le_bytes(*bytes.get(at..)?.first_chunk()?));
    let digests = word(16)?.div_ceil(word(24)?.max(1)).min(MOST_DIGESTS) as usize;
    let mut mended = bytes.to_vec();
    mended.resize(HEADER_SIZE + digests * size_of::<Digest>(), 0);
    mended.extend(blake3::hash(&mended).as_bytes());
    Some(mended)
}
