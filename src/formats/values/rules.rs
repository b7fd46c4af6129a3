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
    /// For the few rows of the [consulted](Rules::consulted) arrays that a rule has to see beside these.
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
/// inspected in file order into a fresh `State`, on any thread or rank, and the states are merged in
/// file order. Rules and states are plain data, so that they can travel between MPI ranks. A state
/// must not grow with the bulk data.
pub trait Rules: Serialize + DeserializeOwned + Send + Sync + 'static {
    /// What is remembered of the pieces seen.
    type State: Default + Serialize + DeserializeOwned + Send + 'static;

    /// Looks at one piece. The engine itself reports NaN, infinity and undecodable blocks.
    fn inspect(&self, piece: &Piece, state: &mut Self::State);

    /// The arrays that [`Self::inspect`] reads through [`Piece::reader`]. Every MPI rank holds all
    /// their blocks, and of any other array only those that it scans.
    fn consulted(&self, _arrays: &[Array]) -> Vec<ArrayId> {
        Vec::new()
    }

    /// Adds the state of the tile that follows those in `total`.
    fn merge(&self, total: &mut Self::State, next: Self::State);

    /// A copy of what more data cannot take back: the offenders, without any sum. Such copies of
    /// the tiles done so far are merged and concluded while the scan is still running.
    fn breaches(&self, state: &Self::State) -> Self::State;

    /// Turns all that was seen into findings. Blocks that are lost or past the end were not seen.
    fn conclude(&self, total: Self::State, layout: &Layout, findings: &mut Findings);
}

/// The [`Rules::State`] of some [`AnyRules`].
pub type AnyState = Box<dyn Any + Send>;

/// [`Rules`] as the engine holds them, without knowing the format.
pub trait AnyRules: Send + Sync {
    /// A state that has seen nothing.
    fn new_state(&self) -> AnyState;
    /// See [`Rules::inspect`].
    fn inspect_any(&self, piece: &Piece, state: &mut AnyState);
    /// See [`Rules::consulted`].
    fn consulted_any(&self, arrays: &[Array]) -> Vec<ArrayId>;
    /// See [`Rules::merge`].
    fn merge_any(&self, total: &mut AnyState, next: AnyState);
    /// See [`Rules::breaches`].
    fn breaches_any(&self, state: &AnyState) -> AnyState;
    /// See [`Rules::conclude`].
    fn conclude_any(&self, total: AnyState, layout: &Layout, findings: &mut Findings);
    /// The rules as bytes, for [`crate::Format::revive_rules`].
    fn encode(&self) -> postcard::Result<Vec<u8>>;
    /// A state as bytes.
    fn encode_state(&self, state: &AnyState) -> postcard::Result<Vec<u8>>;
    /// The state that [`Self::encode_state`] wrote.
    fn decode_state(&self, encoded: &[u8]) -> postcard::Result<AnyState>;
}

const OWN_STATE: &str = "a state is only given to the rules that made it";

impl<R: Rules> AnyRules for R {
    fn new_state(&self) -> AnyState {
        Box::<R::State>::default()
    }

    fn inspect_any(&self, piece: &Piece, state: &mut AnyState) {
        self.inspect(piece, state.downcast_mut().expect(OWN_STATE));
    }

    fn consulted_any(&self, arrays: &[Array]) -> Vec<ArrayId> {
        self.consulted(arrays)
    }

    fn merge_any(&self, total: &mut AnyState, next: AnyState) {
        self.merge(total.downcast_mut().expect(OWN_STATE), *next.downcast().expect(OWN_STATE));
    }

    fn breaches_any(&self, state: &AnyState) -> AnyState {
        Box::new(self.breaches(state.downcast_ref().expect(OWN_STATE)))
    }

    fn conclude_any(&self, total: AnyState, layout: &Layout, findings: &mut Findings) {
        self.conclude(*total.downcast().expect(OWN_STATE), layout, findings);
    }

    fn encode(&self) -> postcard::Result<Vec<u8>> {
        postcard::to_stdvec(self)
    }

    fn encode_state(&self, state: &AnyState) -> postcard::Result<Vec<u8>> {
        postcard::to_stdvec(state.downcast_ref::<R::State>().expect(OWN_STATE))
    }

    fn decode_state(&self, encoded: &[u8]) -> postcard::Result<AnyState> {
        Ok(Box::new(postcard::from_bytes::<R::State>(encoded)?))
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
    type State = ();
    fn inspect(&self, _: &Piece, (): &mut ()) {}
    fn merge(&self, (): &mut (), (): ()) {}
    fn breaches(&self, (): &()) {}
    fn conclude(&self, (): (), _: &Layout, _: &mut Findings) {}
}

/// Declares [`Rules`] that apply several kinds, each of which does nothing by default.
macro_rules! combine_rules {
    ($all:ident; $($name:ident: $kind:ty,)+) => {
        #[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
        pub struct $all {
            $(pub $name: $kind,)+
        }

        #[derive(Default, serde::Serialize, serde::Deserialize)]
        pub struct Seen {
            $($name: <$kind as $crate::values::Rules>::State,)+
        }

        impl $crate::values::Rules for $all {
            type State = Seen;

            fn inspect(&self, piece: &$crate::values::Piece, seen: &mut Seen) {
                $(self.$name.inspect(piece, &mut seen.$name);)+
            }

            fn consulted(&self, arrays: &[$crate::Array]) -> Vec<$crate::ArrayId> {
                [$(self.$name.consulted(arrays),)+].concat()
            }

            fn merge(&self, total: &mut Seen, next: Seen) {
                $(self.$name.merge(&mut total.$name, next.$name);)+
            }

            fn breaches(&self, seen: &Seen) -> Seen {
                Seen { $($name: self.$name.breaches(&seen.$name),)+ }
            }

            fn conclude(&self, total: Seen, layout: &$crate::Layout, found: &mut $crate::Findings) {
                $(self.$name.conclude(total.$name, layout, found);)+
            }
        }
    };
}
pub(crate) use combine_rules;
