//! How a format's rules about values take part in the engine's single pass over the data.

use std::any::Any;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Reader, Stats, Values};
use crate::{Array, ArrayId, Block, Findings, Layout};

/// Consecutive elements of one block, decoded and in the cache. It is never empty, and holds whole
/// rows if its block does and a row is at most [`Piece::WHOLE_ROW_LIMIT`] bytes.
pub struct Piece<'a> {
    /// The position of the array in the layout.
    pub array_id: ArrayId,
    /// The array.
    pub array: &'a Array,
    /// The position of the block in the array.
    pub block_position: usize,
    /// The block.
    pub block: &'a Block,
    /// The number, within the block, of the first element here.
    pub first: u64,
    /// The elements as stored, after any filters are undone.
    pub bytes: &'a [u8],
    /// The elements as numbers; none if their type is composite.
    pub values: Values<'a>,
    /// The statistics of `values`. Consult them first: they often settle a rule for free.
    pub stats: &'a Stats,
    /// For the few rows of other arrays that a rule has to see beside these.
    pub reader: &'a Reader<'a>,
}

impl Piece<'_> {
    /// The longest row that is never split between pieces.
    pub const WHOLE_ROW_LIMIT: u64 = 64 << 10;

    /// The row of the array in which the first element lies.
    pub fn first_row(&self) -> u64 {
        self.block.region.index_at(self.first).first().copied().unwrap_or(0)
    }
}

/// The rules of a format that need values, as a fold.
///
/// The file is cut into tiles that depend on nothing but its size. Each tile's pieces are
/// inspected in file order into a fresh `Part`, on any thread or rank, and the parts are merged in
/// file order. Rules and parts are plain data, so that they can travel between MPI ranks. A part
/// must not grow with the bulk data.
pub trait Rules: Serialize + DeserializeOwned + Send + Sync + 'static {
    /// What is remembered of the pieces seen.
    type Part: Default + Serialize + DeserializeOwned + Send + 'static;

    /// Looks at one piece. The engine itself reports NaN, infinity and undecodable blocks.
    fn inspect(&self, piece: &Piece, part: &mut Self::Part);

    /// Adds the part of the tile that follows those in `total`.
    fn merge(&self, total: &mut Self::Part, next: Self::Part);

    /// A copy of what more data cannot take back: the offenders, without any sum. Such copies of
    /// the tiles done so far are merged and concluded while the scan is still running.
    fn breaches(&self, part: &Self::Part) -> Self::Part;

    /// Turns all that was seen into findings. Blocks that are lost or past the end were not seen.
    fn conclude(&self, total: Self::Part, layout: &Layout, findings: &mut Findings);
}

/// The [`Rules::Part`] of some [`AnyRules`].
pub type AnyPart = Box<dyn Any + Send>;

/// [`Rules`] as the engine holds them, without knowing the format.
pub trait AnyRules: Send + Sync {
    /// A part that has seen nothing.
    fn new_part(&self) -> AnyPart;
    /// See [`Rules::inspect`].
    fn inspect_any(&self, piece: &Piece, part: &mut AnyPart);
    /// See [`Rules::merge`].
    fn merge_any(&self, total: &mut AnyPart, next: AnyPart);
    /// See [`Rules::breaches`].
    fn breaches_any(&self, part: &AnyPart) -> AnyPart;
    /// See [`Rules::conclude`].
    fn conclude_any(&self, total: AnyPart, layout: &Layout, findings: &mut Findings);
    /// The rules as bytes, for [`crate::Format::revive_rules`].
    fn encode(&self) -> postcard::Result<Vec<u8>>;
    /// A part as bytes.
    fn encode_part(&self, part: &AnyPart) -> postcard::Result<Vec<u8>>;
    /// The part that [`Self::encode_part`] wrote.
    fn decode_part(&self, encoded: &[u8]) -> postcard::Result<AnyPart>;
}

const OWN_PART: &str = "a part is only given to the rules that made it";

impl<R: Rules> AnyRules for R {
    fn new_part(&self) -> AnyPart {
        Box::<R::Part>::default()
    }

    fn inspect_any(&self, piece: &Piece, part: &mut AnyPart) {
        self.inspect(piece, part.downcast_mut().expect(OWN_PART));
    }

    fn merge_any(&self, total: &mut AnyPart, next: AnyPart) {
        self.merge(total.downcast_mut().expect(OWN_PART), *next.downcast().expect(OWN_PART));
    }

    fn breaches_any(&self, part: &AnyPart) -> AnyPart {
        Box::new(self.breaches(part.downcast_ref().expect(OWN_PART)))
    }

    fn conclude_any(&self, total: AnyPart, layout: &Layout, findings: &mut Findings) {
        self.conclude(*total.downcast().expect(OWN_PART), layout, findings);
    }

    fn encode(&self) -> postcard::Result<Vec<u8>> {
        postcard::to_stdvec(self)
    }

    fn encode_part(&self, part: &AnyPart) -> postcard::Result<Vec<u8>> {
        postcard::to_stdvec(part.downcast_ref::<R::Part>().expect(OWN_PART))
    }

    fn decode_part(&self, encoded: &[u8]) -> postcard::Result<AnyPart> {
        Ok(Box::new(postcard::from_bytes::<R::Part>(encoded)?))
    }
}

/// What a format's [`crate::Format::revive_rules`] calls.
pub fn revive<R: Rules>(encoded: &[u8]) -> postcard::Result<Box<dyn AnyRules>> {
    Ok(Box::new(postcard::from_bytes::<R>(encoded)?))
}

/// For a scan that applies no rule of the format, as `stats` does.
#[derive(Serialize, Deserialize)]
pub struct NoRules;

impl Rules for NoRules {
    type Part = ();
    fn inspect(&self, _: &Piece, (): &mut ()) {}
    fn merge(&self, (): &mut (), (): ()) {}
    fn breaches(&self, (): &()) {}
    fn conclude(&self, (): (), _: &Layout, _: &mut Findings) {}
}
