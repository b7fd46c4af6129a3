//! What the inspector shows, as numbers on a grid of pixels. Nothing here knows a terminal.

mod block_map;
mod boxes;
mod card;
mod damage;
mod distribution;
mod field;
mod file_map;
mod heat;
mod jump;
mod raster;
mod seek;

#[cfg(test)]
mod tests;
mod window;

pub use block_map::{BlockMap, Load, PlacedBlock, Placement};
pub use boxes::{MeshView, pictured_array};
pub use card::{Card, Cards, Entry};
pub use damage::{Damage, Health};
pub use distribution::{Distribution, Scale};
pub use field::{Field, Style};
pub use file_map::{FileMap, MapStretch};
pub use heat::{Heat, Pixel};
pub use jump::{Identified, peak_of, row_with_id};
pub use raster::Raster;
pub use seek::{Found, Sought, seek};
pub use window::{Plane, Viewpoint, Window};
