//! What the indices along an axis of an array stand for.

/// An axis of an array, as its file describes it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Axis {
    /// Its name; empty if it has none.
    pub name: String,
    /// The unit of its coordinates; empty if the file gives none.
    pub unit: String,
    /// Where each index lies, if the file says.
    pub coordinates: Option<Coordinates>,
}

/// A coordinate for each index along an axis.
#[derive(Clone, Debug, PartialEq)]
pub enum Coordinates {
    /// They are evenly spaced.
    Even {
        /// That of index 0.
        first: f64,
        /// From one index to the next.
        step: f64,
    },
    /// They are stored.
    Listed(Vec<f64>),
}

impl Axis {
    /// The coordinate of an index, if it has a finite one.
    pub fn coordinate(&self, index: u64) -> Option<f64> {
        let at = match self.coordinates.as_ref()? {
            Coordinates::Even { first, step } => first + step * index as f64,
            Coordinates::Listed(all) => *all.get(index as usize)?,
        };
        at.is_finite().then_some(at)
    }
}
