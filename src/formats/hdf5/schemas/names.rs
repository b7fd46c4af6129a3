//! Taking file names apart.

use std::ops::Range;

/// Where each run of digits stands in a name that fits a pattern. In the pattern `#` is a whole
/// run of digits, and one `*` at the very start is any text.
pub fn numbers_in(name: &str, pattern: &str) -> Option<Vec<Range<usize>>> {
    let open_pattern = pattern.strip_prefix('*');
    let mut rest = name;
    let mut numbers = Vec::new();
    for (position, text) in open_pattern.unwrap_or(pattern).rsplit('#').enumerate() {
        if position > 0 {
            let before = rest.trim_end_matches(|c: char| c.is_ascii_digit());
            numbers.push(Some(before.len()..rest.len()).filter(|digits| !digits.is_empty())?);
            rest = before;
        }
        rest = rest.strip_suffix(text)?;
    }
    numbers.reverse();
    (open_pattern.is_some() || rest.is_empty()).then_some(numbers)
}

#[cfg(test)]
mod tests {
    use super::numbers_in;

    #[test]
    fn a_pattern_fits_the_whole_name() {
        assert_eq!(numbers_in("m12_003.10.hdf5", "*_#.#.hdf5"), Some(vec![4..7, 8..10]));
        assert_eq!(numbers_in("dump-1-22.h5", "dump-#-#.h5"), Some(vec![5..6, 7..9]));
        assert_eq!(numbers_in("old-dump-1-22.h5", "dump-#-#.h5"), None);
        assert_eq!(numbers_in("snap_.0.hdf5", "*_#.#.hdf5"), None);
    }
}
