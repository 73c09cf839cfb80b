//! Traditional characters as simplified ones, by OpenCC's table: see this crate's NOTICE.

/// Sorted lines of two characters, each of three bytes.
static TABLE: &str = include_str!("traditional.txt");
const CHAR_BYTES: usize = 3;
const LINE_BYTES: usize = 2 * CHAR_BYTES + 1;

/// Several characters may have one simplified form, so this is no ground for calling two names the same.
pub(crate) fn simplified(c: char) -> char {
    if c.len_utf8() != CHAR_BYTES {
        return c;
    }
    let mut wanted = [0; CHAR_BYTES];
    c.encode_utf8(&mut wanted);
    let (lines, _) = TABLE.as_bytes().as_chunks::<LINE_BYTES>();
    match lines.binary_search_by_key(&wanted, |line| [line[0], line[1], line[2]]) {
        Ok(line) => TABLE[line * LINE_BYTES + CHAR_BYTES..].chars().next().unwrap_or(c),
        Err(_) => c,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_line_is_found_and_leads_no_further() {
        for line in TABLE.lines() {
            let [from, to] = line.chars().collect::<Vec<_>>()[..] else { panic!("{line}") };
            assert_eq!([simplified(from), simplified(to)], [to, to], "{line}");
        }
    }
}
