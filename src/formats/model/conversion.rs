//! Turning elements of one type into those of another, as libhdf5 does for a virtual dataset.

use std::collections::HashMap;
use std::ops::Range;

use crate::{ElementType, Makeup, Number};

/// A source's elements may be so many times as large, which bounds the memory of a read.
const MOST_SHRINKAGE: u64 = 64;

/// How to convert one element. Members that the source lacks are zeros.
pub struct Conversion<'a> {
    sizes: [usize; 2],
    steps: Vec<(Range<usize>, Range<usize>, Step<'a>)>,
}

enum Step<'a> {
    Copy,
    Numbers(Number, Number),
    /// With the padding of each side.
    Text(u8, u8),
    /// From the bytes of each name in the source to those of the same name.
    Names(HashMap<&'a [u8], &'a [u8]>),
}

impl<'a> Conversion<'a> {
    /// None if libhdf5 has no such conversion, or if it would cut text.
    pub fn between(from: &'a ElementType, to: &'a ElementType) -> Option<Self> {
        let sizes = [from, to].map(|element| element.size() as usize);
        let mut conversion = Conversion { sizes, steps: Vec::new() };
        conversion.add([from, to], [0, 0])?;
        (from.size() / MOST_SHRINKAGE <= to.size()).then_some(conversion)
    }

    fn add(&mut self, [from, to]: [&'a ElementType; 2], offsets: [u64; 2]) -> Option<()> {
        let step = match (from, to) {
            _ if from == to => Step::Copy,
            (ElementType::Number(from), ElementType::Number(to)) => Step::Numbers(*from, *to),
            (ElementType::Composite(a), ElementType::Composite(b)) => {
                match (&a.makeup, &b.makeup) {
                    (Makeup::Text { padding: old }, Makeup::Text { padding })
                        if a.size <= b.size =>
                    {
                        Step::Text(*old, *padding)
                    }
                    (Makeup::Numbers(old, shape), Makeup::Numbers(new, same)) if shape == same => {
                        Step::Numbers(*old, *new)
                    }
                    (Makeup::Names(old), Makeup::Names(new)) => {
                        let new: HashMap<_, _> =
                            new.iter().map(|(name, it)| (name, &it[..])).collect();
                        let pairs =
                            old.iter().map(|(name, bytes)| Some((&bytes[..], *new.get(name)?)));
                        Step::Names(pairs.collect::<Option<_>>()?)
                    }
                    (Makeup::Members(old), Makeup::Members(new)) => {
                        let old: HashMap<_, _> = old.iter().map(|it| (&it.name, it)).collect();
                        let mut shared =
                            new.iter().filter_map(|new| Some((old.get(&new.name)?, new)));
                        return shared.try_for_each(|(old, new)| {
                            let offsets = [offsets[0] + old.offset, offsets[1] + new.offset];
                            self.add([&old.element, &new.element], offsets)
                        });
                    }
                    _ => return None,
                }
            }
            _ => return None,
        };
        let bytes = |side: usize, element: &ElementType| {
            let end = offsets[side].checked_add(element.size())? as usize;
            (end <= self.sizes[side]).then_some(offsets[side] as usize..end)
        };
        let (from, to) = (bytes(0, from)?, bytes(1, to)?);
        self.steps.push((from, to, step));
        Some(())
    }

    /// Converts whole elements.
    pub(crate) fn apply(&self, bytes: &[u8]) -> Vec<u8> {
        let [old_size, new_size] = self.sizes;
        let mut converted = vec![0; bytes.len() / old_size * new_size];
        for (old, new) in bytes.chunks_exact(old_size).zip(converted.chunks_exact_mut(new_size)) {
            for (from, to, step) in &self.steps {
                step.apply(&old[from.clone()], &mut new[to.clone()]);
            }
        }
        converted
    }
}

impl Step<'_> {
    fn apply(&self, old: &[u8], new: &mut [u8]) {
        match self {
            Step::Copy => new.copy_from_slice(old),
            Step::Numbers(from, to) => to.convert(*from, old, new),
            Step::Text(old_padding, padding) => {
                let len = match old_padding {
                    0 => old.iter().position(|&byte| byte == 0).unwrap_or(old.len()),
                    _ => old.iter().rposition(|byte| byte != old_padding).map_or(0, |at| at + 1),
                };
                new.fill(*padding);
                new[..len].copy_from_slice(&old[..len]);
            }
            Step::Names(pairs) => match pairs.get(old).filter(|bytes| bytes.len() == new.len()) {
                Some(bytes) => new.copy_from_slice(bytes),
                None => new.fill(0xff),
            },
        }
    }
}
