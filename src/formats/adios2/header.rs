//! The 64 bytes that begin `md.idx`, and in BP4 every other file too.

use std::fmt;

use super::cursor::{Cursor, Fault, Read, demand};
use crate::ByteRange;

pub const MAGIC: &[u8] = b"ADIOS-BP v";
pub const SIZE: u64 = 64;
pub const RANGE: ByteRange = ByteRange { start: 0, end: SIZE };

/// The layout of an output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Engine {
    Bp4,
    Bp5,
}

impl Engine {
    /// Where the flag is that a writer sets while it has the output open.
    pub fn active_flag(self) -> ByteRange {
        ByteRange::at(if self == Engine::Bp4 { 38 } else { 39 }, 1)
    }
}

impl fmt::Display for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Engine::Bp4 { "BP4" } else { "BP5" })
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Header {
    pub engine: Engine,
    /// The major, minor and patch version of the library that wrote it.
    pub library: [u8; 3],
    pub is_active: bool,
    /// BP5 only: whether shapes have their first axis fastest.
    pub is_fortran: bool,
    /// BP5 only: whether the library shows all steps as one.
    pub is_flattened: bool,
}

impl Header {
    /// Reads the start of a file.
    pub fn read(file: &[u8]) -> Read<Self> {
        let bytes: [u8; SIZE as usize] = Cursor::new(file, 0).array("the header")?;
        let byte = |at: u64| ByteRange::at(at, 1);
        demand(bytes.starts_with(MAGIC), RANGE, || "it does not begin with `ADIOS-BP v`".into())?;
        let engine = match (bytes[37], bytes[38]) {
            (4, _) => Engine::Bp4,
            (5, 2) => Engine::Bp5,
            (5, minor @ (1 | 3..)) => {
                return Err(Fault::limit(byte(38), format!("it is version {minor} of BP5, not 2")));
            }
            (5, _) => return Err(Fault::new(byte(38), "its minor version is 0")),
            (other @ (3 | 6..=9), _) => {
                return Err(Fault::limit(byte(37), format!("it is BP{other}")));
            }
            (other, _) => {
                return Err(Fault::new(byte(37), format!("its format is {other}, not 4 or 5")));
            }
        };
        let flag = |at: u64, what: &str| match bytes[at as usize] {
            flag @ (0 | 1) => Ok(flag == 1),
            other => Err(Fault::new(byte(at), format!("{what} is {other}, not 0 or 1"))),
        };
        if flag(36, "its byte order")? {
            return Err(Fault::limit(byte(36), "it is from a big-endian machine"));
        }
        Ok(Header {
            engine,
            library: [32, 33, 34].map(|at| bytes[at].wrapping_sub(b'0')),
            is_active: flag(engine.active_flag().start, "its active flag")?,
            is_fortran: engine == Engine::Bp5 && bytes[40] == b'y',
            is_flattened: engine == Engine::Bp5 && bytes[41] == 1,
        })
    }

    /// `2.12.1`.
    pub fn library_version(&self) -> String {
        itertools::join(self.library, ".")
    }
}
