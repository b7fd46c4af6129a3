//! The nbit filter: only the significant bits of each number, end to end. Its parameters describe
//! the datatype.

use super::bits::Bits;
use super::stage::{Fault, ODD_PARAMETERS, Output, Undone};

const NUMBER: usize = 1;
const ARRAY: usize = 2;
const COMPOUND: usize = 3;
const VERBATIM: usize = 4;
const MAX_DEPTH: usize = 32;

struct Datatype {
    size: usize,
    /// How many bits one value takes in the stream; never 0.
    packed_bits: u64,
    class: Class,
}

enum Class {
    Number { big_endian: bool, lowest_bit: u64 },
    Array(Box<Datatype>),
    Compound(Vec<(usize, Datatype)>),
}

pub fn undo(parameters: &[u32], input: &[u8], output: Output) -> Result<Undone, Fault> {
    let &[_, nothing_to_pack, count, ref description @ ..] = parameters else {
        return Err(ODD_PARAMETERS);
    };
    if nothing_to_pack != 0 {
        return Ok(Undone::InPlace(input.len()));
    }
    let datatype = Description(description).datatype(0).ok_or(ODD_PARAMETERS)?;
    let mut bits = Bits::new(input);
    bits.check(datatype.packed_bits.saturating_mul(count.into()))?;
    let output = output.exactly(u64::from(count) * datatype.size as u64)?;
    output.fill(0);
    datatype.unpack_all(&mut bits, output);
    Ok(Undone::Written(output.len()))
}

/// The parameters that have not been read yet.
struct Description<'a>(&'a [u32]);

impl Description<'_> {
    fn next(&mut self) -> Option<usize> {
        self.0.split_off_first().map(|value| *value as usize)
    }

    fn datatype(&mut self, depth: usize) -> Option<Datatype> {
        let (class, size) = (self.next()?, self.next()?);
        let all_bits = 8 * size as u64;
        let (packed_bits, class) = match class {
            _ if depth > MAX_DEPTH => return None,
            NUMBER => {
                let (order, precision, offset) = (self.next()?, self.next()?, self.next()?);
                let (precision, lowest_bit) = (precision as u64, offset as u64);
                (order <= 1 && lowest_bit + precision <= all_bits).then_some(())?;
                (precision, Class::Number { big_endian: order == 1, lowest_bit })
            }
            VERBATIM => (all_bits, Class::Number { big_endian: true, lowest_bit: 0 }),
            ARRAY => self.array(size, depth)?,
            COMPOUND => self.compound(size, depth)?,
            _ => return None,
        };
        (1..=all_bits).contains(&packed_bits).then_some(Datatype { size, packed_bits, class })
    }

    fn array(&mut self, size: usize, depth: usize) -> Option<(u64, Class)> {
        let item = self.datatype(depth + 1)?;
        // After an array of arrays or compounds, libhdf5 loses its place in the parameters, and
        // does not write the members that follow as they are described.
        if !matches!(item.class, Class::Number { .. }) {
            self.0 = &[];
        }
        Some(((size / item.size) as u64 * item.packed_bits, Class::Array(item.into())))
    }

    fn compound(&mut self, size: usize, depth: usize) -> Option<(u64, Class)> {
        let mut unused = size;
        let members = (0..self.next()?).map(|_| {
            let (offset, member) = (self.next()?, self.datatype(depth + 1)?);
            unused = unused.checked_sub(member.size)?;
            (offset.checked_add(member.size)? <= size).then_some((offset, member))
        });
        let members: Vec<_> = members.collect::<Option<_>>()?;
        Some((members.iter().map(|(_, member)| member.packed_bits).sum(), Class::Compound(members)))
    }
}

impl Datatype {
    fn unpack_all(&self, bits: &mut Bits, values: &mut [u8]) {
        for value in values.chunks_exact_mut(self.size) {
            match &self.class {
                &Class::Number { big_endian, lowest_bit } => {
                    unpack_number(bits, value, lowest_bit, lowest_bit + self.packed_bits);
                    if big_endian {
                        value.reverse();
                    }
                }
                Class::Array(item) => item.unpack_all(bits, value),
                Class::Compound(members) => members.iter().for_each(|(offset, member)| {
                    member.unpack_all(bits, &mut value[*offset..][..member.size]);
                }),
            }
        }
    }
}

/// Sets bits `low..high` of a little-endian number, and clears the rest.
#[inline]
fn unpack_number(bits: &mut Bits, value: &mut [u8], low: u64, high: u64) {
    for (position, word) in value.chunks_mut(8).enumerate().rev() {
        let within = |bit: u64| bit.saturating_sub(64 * position as u64).min(64) as u32;
        let filled = bits.take(within(high) - within(low)).unbounded_shl(within(low));
        word.iter_mut().zip(filled.to_le_bytes()).for_each(|(byte, new)| *byte = new);
    }
}
