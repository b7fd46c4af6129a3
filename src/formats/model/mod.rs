//! The model that every format produces and everything else consumes.

mod arrangement;
mod array;
mod axis;
mod blank;
mod boxes;
mod byte_map;
mod code;
mod conversion;
mod data_nodes;
mod element;
mod finding;
mod index_box;
mod iterations;
mod layout;
mod mapped;
mod mesh;
mod node;
mod number;
mod range;
mod reference;
mod selection;
mod series_rules;
mod space;
mod storage;
mod summary;
mod value;

pub use arrangement::{Arrangement, BoxedGrid, RefinedGrid, RowKey, RowSet};
pub use array::{Array, ArrayId, NonFinite, Provenance};
pub use axis::{Axis, Coordinates};
pub use boxes::{Boxes, Coverage, StoredBox};
pub use byte_map::{ByteMap, Owner, Span};
pub(crate) use code::declare_codes;
pub use code::{Basis, Code, Remedy};
pub use conversion::Conversion;
pub use element::{Composite, CompositeMember, ElementType, FloatRun, Makeup};
pub use finding::{Finding, Findings, OtherFile, Severity, Total};
pub use index_box::{Dims, IndexBox, ravel, unravel, volume};
pub use iterations::{Iterations, StoredIteration};
pub use layout::{Constant, ElementDescription, FormatFile, Layout, Place};
pub use mapped::{FileId, Lender, Mapped, MappedShare, OtherFiles, RawStretch};
pub use mesh::{
    BoxFinder, BoxValues, Geometry, GhostCells, Mesh, MeshArray, MeshBox, Packing, Triple, Variable,
};
pub use node::{DataRef, Kind, Node, NodeList, Table};
pub use number::{ByteOrder, FloatBits, Number, NumberKind};
pub use range::{ByteRange, RangeSet, batches, joined};
pub use reference::{
    Borrowed, Borrower, ExternalLink, Followed, Mapping, NamePattern, Named, References, Search,
};
pub use selection::{Cells, Selection, Stripes};
pub use series_rules::{Convention, SeriesRules};
pub use space::{
    Bounds, Cell, Content, Marker, Placer, Point, Space, Spread, Subdomain, VelocitySpace,
};
pub use storage::{Block, BlockKind, Chunk, Chunks, Partition, RowBlock, Storage};
pub use summary::{Fact, Identity, PartOf, Role, ShareOfTotal, Summary};
pub use value::Value;
