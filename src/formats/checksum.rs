//! Bob Jenkins's lookup3 hash, with which HDF5 and ADIOS2 guard their metadata.

/// The hash of `bytes` with seed 0.
pub fn lookup3(bytes: &[u8]) -> u32 {
    lookup3_pair(bytes)[0]
}

/// Both results of the hash, as `hashlittle2` gives them.
pub fn lookup3_pair(bytes: &[u8]) -> [u32; 2] {
    let mut state = [0xdead_beef_u32.wrapping_add(bytes.len() as u32); 3];
    let Some(last_byte) = bytes.len().checked_sub(1) else { return [state[2]; 2] };
    // The last block is finished rather than mixed, even when it is full.
    let (body, tail) = bytes.split_at(last_byte / 12 * 12);
    for block in body.as_chunks().0 {
        absorb(&mut state, block);
        mix(&mut state);
    }
    let mut padded = [0; 12];
    padded[..tail.len()].copy_from_slice(tail);
    absorb(&mut state, &padded);
    finish(state)
}

fn absorb(state: &mut [u32; 3], block: &[u8; 12]) {
    for (word, bytes) in state.iter_mut().zip(block.as_chunks().0) {
        *word = word.wrapping_add(u32::from_le_bytes(*bytes));
    }
}

fn mix(state: &mut [u32; 3]) {
    for rotation in [4, 6, 8, 16, 19, 4] {
        let [a, b, c] = *state;
        *state = [b, c.wrapping_add(b), a.wrapping_sub(c) ^ c.rotate_left(rotation)];
    }
}

fn finish([a, mut b, c]: [u32; 3]) -> [u32; 2] {
    let (mut target, mut next) = (c, a);
    for rotation in [14, 11, 25, 16, 4, 14, 24] {
        (target, next, b) = (next, b, (target ^ b).wrapping_sub(b.rotate_left(rotation)));
    }
    [b, next]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hashes_match_the_published_vectors() {
        assert_eq!(lookup3(b""), 0xdead_beef);
        assert_eq!(lookup3(b"Four score and seven years ago"), 0x1777_0551);
        assert_eq!(lookup3(b"123456789012"), 0xb578_f5b0);
        assert_eq!(lookup3_pair(b"Four score and seven years ago"), [0x1777_0551, 0xce72_26e6]);
    }
}
