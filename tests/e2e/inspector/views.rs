//! Every view of a healthy and a damaged file of each format, and random use of them all.

use std::path::{Path, PathBuf};

use dumpview_tui::event::{Event, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use dumpview_tui::{Colours, Options, Theme};

use crate::support::adios2::Output;
use crate::support::inspector::*;
use crate::support::{corpus, files_below, sample};
use crate::writers::shamrock::Random;

/// Each file with a name, and the keys that bring out what is wrong with it.
fn files(folder: &Path) -> [(&'static str, PathBuf, &'static str); 8] {
    [
        ("shamrock", sample(DUMP), ""),
        ("shamrock_cut", cut_dump(folder), ""),
        ("vlsv", sample(BULK), ""),
        ("vlsv_nan", poisoned_bulk(folder, 100).0, "1c"),
        ("hdf5", sample(CHUNKED), ""),
        ("hdf5_cut", cut_chunks(folder), ""),
        ("adios2", sample("adios2/wave.bp4"), ""),
        ("adios2_cut", cut_subfile(folder), ""),
    ]
}

fn cut_subfile(folder: &Path) -> PathBuf {
    let output = Output::copy_of(&sample("adios2/wave.bp5"));
    output.cut("data.0", 600);
    let path = folder.join("wave.bp5");
    std::fs::rename(output.path, &path).unwrap();
    path
}

#[test]
fn every_view_is_as_it_was_reviewed() {
    let folder = folder();
    for (name, path, keys) in files(folder.path()) {
        for size in [SMALL, LARGE] {
            let mut visit = Visit::open(&path, size);
            visit.press(keys);
            let views = ["1", "2", "3", "4", "5", "6", "7"].map(|key| visit.press(key).0.screen());
            let screens =
                views.join("\n").replace(folder.path().to_str().unwrap(), "/scratch/run042");
            insta::assert_snapshot!(format!("{name}_{}x{}", size.0, size.1), screens);
        }
    }
}

#[test]
fn a_folder_is_as_it_was_reviewed() {
    let folder = folder();
    for number in 0..4 {
        altered(folder.path(), &format!("sedov/sedov_000000{number}.sham"), |bytes| {
            bytes.truncate(if number == 3 { 90_000 } else { usize::MAX });
        });
    }
    let screens = [SMALL, LARGE].map(|size| Visit::open(folder.path(), size).press("G").0.screen());
    insta::assert_snapshot!(
        screens.join("\n").replace(folder.path().to_str().unwrap(), "/scratch/run042")
    );
}

/// No `q`, and no `e` or `w`, which would write files: typed text can end up outside its prompt.
const KEYS: &str = "1234567hjklhjklgG \t\t\r\r\x1b[],.<>+-mpLxsvnzcrf()?yMaiRt{}";
const TYPED: [&str; 8] =
    ["/a\r", ":#9\r", ":50%\r", ":[1]\r", ":0\r", "P3\r", "P2 round-robin\r", "P\r"];

fn use_at_random(path: &Path, seed: u64, steps: usize) {
    let mut random = Random(seed);
    let mut below = |limit: usize| (random.fraction() * limit as f64) as usize;
    let colours = [Colours::None, Colours::Named, Colours::Indexed, Colours::True][below(4)];
    let theme = Theme { colours, ascii: below(4) == 0 };
    let (mut visit, mut size) = (Visit::with(path, Options::new(theme), SMALL), SMALL);
    for _ in 0..steps {
        match below(20) {
            0 => {
                let (columns, rows) = [(1, 1), (8, 6), (70, 16), (200, 60)][below(4)];
                size = (1 + below(columns) as u16, 1 + below(rows) as u16);
                visit.0.handle(Event::Resize(size.0, size.1));
            }
            1 | 2 => {
                let (button, modifiers) = (MouseButton::Left, KeyModifiers::NONE);
                let kind = [
                    MouseEventKind::Down(button),
                    MouseEventKind::Drag(button),
                    MouseEventKind::ScrollDown,
                ][below(3)];
                let (column, row) = (below(size.0.into()) as u16, below(size.1.into()) as u16);
                visit.0.handle(Event::Mouse(MouseEvent { kind, column, row, modifiers }));
            }
            3 => TYPED[below(TYPED.len())].chars().for_each(|key| visit.0.handle(event_of(key))),
            _ => visit.0.handle(event_of(KEYS.as_bytes()[below(KEYS.len())].into())),
        }
        // Half of the frames are drawn while answers are still due.
        if below(2) == 0 {
            visit.rest();
        }
        let screen = visit.0.screen();
        assert!(!screen.contains(|c: char| c.is_control() && c != '\n'), "{screen}");
        assert!(!theme.ascii || screen.is_ascii(), "{screen}");
    }
    visit.rest();
}

#[test]
fn random_keys_clicks_and_sizes_never_panic() {
    let folder = folder();
    let others =
        ["sedov", "amr_sod.sham", "sph_disc_sinks.sham", "recover.1.vlsv", "hdf5/unpadded_5.h5"]
            .map(sample);
    let paths = files(folder.path()).into_iter().map(|(_, path, _)| path).chain(others);
    for (seed, path) in (0..).zip(paths) {
        use_at_random(&path, seed, 400);
    }
}

#[test]
fn every_view_of_every_real_file_can_be_drawn() {
    let Some(corpus) = corpus("") else { return };
    let files = [".sham", ".vlsv", ".h5", ".hdf5"].map(|end| files_below(&corpus, end)).concat();
    let indexes = files_below(&corpus, "md.idx");
    for path in files.into_iter().chain(indexes.iter().map(|it| it.parent().unwrap().into())) {
        if path.metadata().unwrap().len() < 300_000
            && dumpview_engine::OpenFile::open(&path, None).is_ok()
        {
            let mut visit = Visit::open(&path, SMALL);
            for keys in ["jlj", "3", "4l", "5G", "6G", "7l", "am", ".", "v", "1"] {
                visit.press(keys).shows(" check");
            }
        }
    }
}
