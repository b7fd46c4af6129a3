//! A list of results that are mostly zeros and small numbers, of which there may be millions.

use std::marker::PhantomData;

use serde::Serialize;
use serde::de::DeserializeOwned;

/// Items that are kept encoded, in a fraction of their size, and each have a key to sort them by.
pub struct Packed<T> {
    /// The key of each item, and where it begins.
    index: Vec<(usize, usize)>,
    encoded: Vec<u8>,
    item: PhantomData<T>,
}

impl<T: Serialize + DeserializeOwned> Packed<T> {
    pub(crate) fn new() -> Self {
        Packed { index: Vec::new(), encoded: Vec::new(), item: PhantomData }
    }

    pub(crate) fn push(&mut self, key: usize, item: &T) {
        self.index.push((key, self.encoded.len()));
        let before = std::mem::take(&mut self.encoded);
        self.encoded = postcard::to_extend(item, before).expect("an item is plain data");
    }

    pub(crate) fn sort(&mut self) {
        self.index.sort_unstable();
    }

    /// The item with a key, once they are sorted.
    pub(crate) fn get(&self, key: usize) -> Option<T> {
        let at = self.index.binary_search_by_key(&key, |&(key, _)| key).ok()?;
        Some(self.decode(self.index[at].1))
    }

    /// Whether there is no item.
    pub fn is_empty(&self) -> bool {
        self.index.is_empty()
    }

    /// A copy of each item.
    pub fn iter(&self) -> impl Iterator<Item = T> {
        self.index.iter().map(|&(_, start)| self.decode(start))
    }

    fn decode(&self, start: usize) -> T {
        postcard::from_bytes(&self.encoded[start..]).expect("it was encoded here")
    }
}
