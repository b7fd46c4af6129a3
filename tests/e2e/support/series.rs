//! Folders of checkpoints in each format, and spoiling their files.

use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use crate::dumpview;
use crate::support::python::python;
use crate::support::{Scratch, range_of};
use crate::writers::shamrock::SphDump;
use crate::writers::vlsv;

/// Healthy checkpoints of one run, the oldest first.
pub struct Folder {
    pub scratch: Scratch,
    pub files: Vec<PathBuf>,
    /// An array of doubles that the restart needs, with no zeros and a long first block.
    pub dense: &'static str,
}

impl Folder {
    pub fn shamrock(count: usize) -> Self {
        Self::written(
            count,
            "vxyz",
            |number| format!("dump_{number:07}.sham"),
            |number, path| {
                SphDump {
                    depth: 0,
                    particles_per_patch: 4000,
                    time: number as f64,
                    ..SphDump::of_size(0)
                }
                .write(path);
            },
        )
    }

    pub fn vlsv(count: usize) -> Self {
        let name =
            |number| format!("restart.{:07}.2026-01-01_00-00-0{number}.vlsv", 100 * number + 100);
        Self::written(count, "fg_E", name, |number, path| {
            let run = vlsv::Run {
                cells: [20, 16, 12],
                ranks: 1,
                step: 400 * number as u32 + 400,
                blocks_per_cell: 2,
                big_endian: false,
            };
            run.write_restart(path);
        })
    }

    /// There is none without h5py.
    pub fn hdf5(count: usize) -> Option<Self> {
        let folder = Self::written(count, "rho", |number| format!("snap_{number}.h5"), |_, _| {});
        let paths: Vec<&Path> = folder.files.iter().map(PathBuf::as_path).collect();
        python(
            "h5py",
            &paths,
            "
for number, path in enumerate(arguments):
    with h5py.File(path, 'w') as file:
        file.attrs['time'] = 0.5 * number
        file['rho'] = 1 + np.random.default_rng(number).random((64, 256))
        file['id'] = np.arange(500)
",
        );
        folder.files[0].exists().then_some(folder)
    }

    pub fn of_each_format(count: usize) -> impl Iterator<Item = Folder> {
        [Some(Self::shamrock(count)), Some(Self::vlsv(count)), Self::hdf5(count)]
            .into_iter()
            .flatten()
    }

    fn written(
        count: usize,
        dense: &'static str,
        name: impl Fn(usize) -> String,
        write: impl Fn(usize, &Path),
    ) -> Self {
        let scratch = Scratch::new();
        let files: Vec<PathBuf> = (0..count).map(|number| scratch.path(name(number))).collect();
        files.iter().enumerate().for_each(|(number, path)| write(number, path));
        Folder { scratch, files, dense }
    }

    pub fn dir(&self) -> &Path {
        self.scratch.dir()
    }

    /// The bytes of the dense array's first block.
    pub fn dense_bytes(&self, number: usize) -> Range<usize> {
        first_block(&self.files[number], self.dense)
    }

    /// Zeroes 32 KiB on page boundaries amid the dense array, and returns where.
    pub fn lose_pages(&self, number: usize) -> Range<usize> {
        let start = (self.dense_bytes(number).start + 8192).next_multiple_of(4096);
        overwrite(&self.files[number], start, &[0; 32 << 10])
    }

    /// Zeroes these threes of values of the dense array, and returns where.
    pub fn zero_values(&self, number: usize, threes: Range<usize>) -> Range<usize> {
        let start = self.dense_bytes(number).start + 24 * threes.start;
        overwrite(&self.files[number], start, &vec![0; 24 * threes.len()])
    }

    /// Gives the dense array of every file many lone zeros, among which a run does not stand out.
    pub fn scatter_zeros(&self) {
        for number in 0..self.files.len() {
            let start = self.dense_bytes(number).start;
            for three in (2000..3500).step_by(10) {
                overwrite(&self.files[number], start + 24 * three, &[0; 24]);
            }
        }
    }

    pub fn poison(&self, number: usize) {
        overwrite(
            &self.files[number],
            self.dense_bytes(number).start + 800,
            &f64::NAN.to_le_bytes(),
        );
    }

    pub fn cut(&self, number: usize) {
        let file = std::fs::File::options().write(true).open(&self.files[number]).unwrap();
        file.set_len(file.metadata().unwrap().len() * 2 / 3).unwrap();
    }
}

pub fn first_block(path: &Path, array: &str) -> Range<usize> {
    range_of(&dumpview!("ls", "--json", "--blocks", path, array).object()["block_list"][0])
}

pub fn overwrite(path: &Path, at: usize, bytes: &[u8]) -> Range<usize> {
    std::fs::File::options()
        .write(true)
        .open(path)
        .unwrap()
        .write_all_at(bytes, at as u64)
        .unwrap();
    at..at + bytes.len()
}

pub fn line_of(path: &Path) -> String {
    format!("{}\n", path.display())
}
