//! Driving the inspector in this process, where a test knows when every answer has arrived.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use dumpview_engine::OpenFile;
use dumpview_tui::event::{Event, KeyCode};
use dumpview_tui::{Colours, Inspector, Options, Theme};

use crate::support::{read, sample};

pub const SMALL: (u16, u16) = (80, 24);
pub const LARGE: (u16, u16) = (160, 50);
pub const MONOCHROME: Theme = Theme { colours: Colours::None, ascii: false };

pub const DUMP: &str = "sph_4ranks.sham";
pub const BULK: &str = "bulk.0000000.vlsv";
pub const CHUNKED: &str = "hdf5/vortex.h5";

pub struct Visit(pub Inspector);

impl Visit {
    pub fn open(path: &Path, size: (u16, u16)) -> Self {
        Self::with(path, Options::new(MONOCHROME), size)
    }

    /// A folder whose checkpoints get only the quick check until a key asks for more.
    pub fn without_trend(path: &Path, size: (u16, u16)) -> Self {
        Self::with(path, Options { trend_limit: 0, ..Options::new(MONOCHROME) }, size)
    }

    pub fn with(path: &Path, options: Options, size: (u16, u16)) -> Self {
        let mut visit = Visit(Inspector::new(path, options, size));
        visit.rest();
        visit
    }

    /// Types these keys all at once. The arrows are `hjkl`.
    pub fn press(&mut self, keys: &str) -> &mut Self {
        keys.chars().for_each(|key| self.0.handle(event_of(key)));
        self.rest()
    }

    /// Waits until no worker has anything left to do.
    pub fn rest(&mut self) -> &mut Self {
        let deadline = Instant::now() + Duration::from_secs(120);
        loop {
            let was_idle = !self.0.is_busy();
            if self.0.settle(Duration::from_secs(1)) && was_idle && !self.0.is_busy() {
                return self;
            }
            assert!(Instant::now() < deadline, "it never came to rest:\n{}", self.0.screen());
            std::thread::yield_now();
        }
    }

    /// Waits for text that no key has asked for.
    #[track_caller]
    pub fn comes_to_show(&mut self, text: &str) -> &mut Self {
        let deadline = Instant::now() + Duration::from_secs(60);
        while !self.rest().0.screen().contains(text) && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(5));
        }
        self.shows(text)
    }

    #[track_caller]
    pub fn lacks(&mut self, text: &str) -> &mut Self {
        let screen = self.0.screen();
        assert!(!screen.contains(text), "{text:?} is on the screen:\n{screen}");
        self
    }

    #[track_caller]
    pub fn shows(&mut self, text: &str) -> &mut Self {
        let screen = self.0.screen();
        assert!(screen.contains(text), "{text:?} is not on the screen:\n{screen}");
        self
    }
}

pub fn event_of(key: char) -> Event {
    let code = match key {
        '\r' => KeyCode::Enter,
        '\t' => KeyCode::Tab,
        '\x1b' => KeyCode::Esc,
        '\x08' => KeyCode::Backspace,
        _ => KeyCode::Char(key),
    };
    Event::Key(code.into())
}

/// A folder whose path has the same length everywhere, since findings quote it.
pub fn folder() -> tempfile::TempDir {
    tempfile::tempdir_in("/tmp").unwrap()
}

/// A changed copy of a sample.
pub fn altered(folder: &Path, name: &str, change: impl FnOnce(&mut Vec<u8>)) -> PathBuf {
    let (mut bytes, path) =
        (read(&sample(name)), folder.join(Path::new(name).file_name().unwrap()));
    change(&mut bytes);
    std::fs::write(&path, bytes).unwrap();
    path
}

/// The dump with the payloads of its last rank, and the end of one more, cut off.
pub fn cut_dump(folder: &Path) -> PathBuf {
    altered(folder, DUMP, |bytes| bytes.truncate(150_000))
}

/// The file without its last 12 chunks, and with half of the one before.
pub fn cut_chunks(folder: &Path) -> PathBuf {
    altered(folder, CHUNKED, |bytes| bytes.truncate(bytes.len() - 12 * 1536 - 768))
}

/// The bulk file with a NaN in this row of its density, and the CellID of that row.
pub fn poisoned_bulk(folder: &Path, row: usize) -> (PathBuf, u64) {
    let layout = OpenFile::open(&sample(BULK), None).unwrap().layout;
    let array = |name| layout.arrays.iter().find(|array| array.path.ends_with(name)).unwrap();
    let start = |name| array(name).single_extent().unwrap().start as usize;
    let size = array("vg_rho").element.size() as usize;
    let at = start("vg_rho") + row * size;
    let path = altered(folder, BULK, |bytes| bytes[at..at + size].fill(0xff));
    let id = read(&path)[start("/CellID") + 8 * row..][..8].try_into().unwrap();
    (path, u64::from_le_bytes(id))
}
