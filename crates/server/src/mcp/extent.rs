//! What JSON will cost once it is parsed, found without parsing it. Small objects take 90 times their text.

/// A node of serde_json's map, however few its fields.
const BYTES_AN_OBJECT: usize = 640;
const BYTES_A_VALUE: usize = 64;

pub(crate) struct Extent {
    pub depth: usize,
    /// Roughly the bytes of its tree, to which the time to make that is in proportion.
    pub weight: usize,
}

impl Extent {
    pub fn of(json: &[u8]) -> Self {
        let mut extent = Self { depth: 0, weight: json.len() };
        let mut depth = 0_usize;
        let mut in_string = false;
        let mut is_escaped = false;
        for byte in json {
            match (in_string, byte) {
                (true, _) if is_escaped => is_escaped = false,
                (true, b'\\') => is_escaped = true,
                (_, b'"') => in_string = !in_string,
                (false, b'[' | b'{') => {
                    depth += 1;
                    extent.depth = extent.depth.max(depth);
                    extent.weight += if *byte == b'{' { BYTES_AN_OBJECT } else { 2 * BYTES_A_VALUE };
                }
                (false, b']' | b'}') => depth = depth.saturating_sub(1),
                (false, b',') => extent.weight += BYTES_A_VALUE,
                _ => {}
            }
        }
        extent
    }
}
