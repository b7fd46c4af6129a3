//! The matrix of configurations.

use dumpview_cli::Failure;
use dumpview_cli::commands::bench::{Args, Backend, Compression, Dtype, name_of};
use dumpview_formats::text;
use itertools::{Itertools, iproduct};

use super::division::Division;
use super::shamrock::MAX_PATCHES;

/// One configuration.
pub struct Case {
    pub backend: Backend,
    pub compression: Compression,
    pub dtype: Dtype,
    pub iterations: u32,
    pub division: Division,
}

impl Case {
    /// Every combination of the flags' values that a back end can write, in the order of the flags.
    pub fn all(args: &Args, job_size: usize) -> Result<Vec<Case>, Failure> {
        let combinations = iproduct!(
            formats(args)?,
            args.dtype.iter().copied().unique(),
            rank_counts(args, job_size)?,
            args.iterations.iter().copied().unique()
        );
        let cases = combinations.map(|((backend, compression), dtype, ranks, iterations)| {
            let division = Division::new(args, dtype, ranks)?;
            if backend == Backend::Shamrock && division.most_batches() > MAX_PATCHES {
                return Err(Failure::Refused(format!(
                    "the Shamrock dump would have more than {} patches, the limit; raise --transfer",
                    text::count(MAX_PATCHES)
                )));
            }
            Ok(Case { backend, compression, dtype, iterations, division })
        });
        cases.collect()
    }

    /// The bytes of the values of all iterations.
    pub fn data_bytes(&self) -> u64 {
        self.division.bytes().saturating_mul(self.iterations.into())
    }

    /// A bound on the size of its files.
    pub fn space(&self) -> u64 {
        const HEADERS: u64 = 64 << 10;
        const PER_BATCH: u64 = 2 << 10;
        /// A cell's two ids and its edge, or a particle's position.
        const PER_LAYER: u64 = 24;
        let division = &self.division;
        // A chunk that two batches share is stored anew by the second, and the last one is padded.
        let rewritten = match self.compression {
            Compression::None => 0,
            Compression::Deflate(_) => division.bytes_of(0..division.chunk_layers),
        };
        let parts = [
            HEADERS,
            division.bytes(),
            division.bytes() / 256,
            division.layers().saturating_mul(PER_LAYER),
            division.most_batches().saturating_mul(PER_BATCH + rewritten),
        ];
        parts.into_iter().fold(0, u64::saturating_add).saturating_mul(self.iterations.into())
    }

    /// An openPMD series is one file; the other formats have a file for each iteration.
    pub fn file_names(&self) -> impl Iterator<Item = String> {
        let (extension, count) = match self.backend {
            Backend::Openpmd => ("h5", 1),
            Backend::Vlsv => ("vlsv", self.iterations),
            Backend::Shamrock => ("sham", self.iterations),
        };
        let stem = format!(
            "{}_{}_{}ranks_{}iterations",
            name_of(self.dtype),
            self.compression.to_string().replace(':', ""),
            self.division.ranks,
            self.iterations
        );
        (0..count).map(move |iteration| match self.backend {
            Backend::Openpmd => format!("{stem}.{extension}"),
            _ => format!("{stem}.{iteration:07}.{extension}"),
        })
    }
}

/// Each back end with each compression; one that has none goes once, uncompressed.
fn formats(args: &Args) -> Result<Vec<(Backend, Compression)>, Failure> {
    let compresses = args.compression.iter().any(|kind| *kind != Compression::None);
    if compresses && !args.backend.contains(&Backend::Openpmd) {
        return Err(Failure::Refused("only the back end openpmd takes --compression".into()));
    }
    let pairs = iproduct!(&args.backend, &args.compression).map(|pair| match pair {
        (Backend::Openpmd, &compression) => (Backend::Openpmd, compression),
        (&backend, _) => (backend, Compression::None),
    });
    Ok(pairs.unique().collect())
}

fn rank_counts(args: &Args, job_size: usize) -> Result<Vec<usize>, Failure> {
    let counts = args.ranks.iter().map(|&count| count as usize).unique().collect_vec();
    match counts.iter().max() {
        None => Ok(vec![job_size]),
        Some(&most) if most > job_size => Err(Failure::Refused(format!(
            "--ranks asks for {most}, but the job has {}; start it with --np {most}",
            text::counted(job_size, "rank")
        ))),
        Some(_) => Ok(counts),
    }
}
