//! Telling tags apart by their text, since a program may write different ones into one buffer.

pub fn mix(state: u64, word: u64) -> u64 {
    let product = u128::from(state ^ word) * 0x9e37_79b9_7f4a_7c15;
    product as u64 ^ (product >> 64) as u64
}

/// Never 0.
#[inline(always)]
pub fn hash(tag: &[u8]) -> u64 {
    let (mut state, mut rest) = (mix(0x243f_6a88_85a3_08d3, tag.len() as u64), tag);
    while let Some((word, after @ [_, ..])) = rest.split_first_chunk() {
        (state, rest) = (mix(state, u64::from_le_bytes(*word)), after);
    }
    mix(state, last_word(tag)).max(1)
}

/// The last eight bytes, or all of a shorter tag. Loads that overlap are cheaper than single bytes.
#[inline(always)]
fn last_word(tag: &[u8]) -> u64 {
    if let Some(word) = tag.last_chunk() {
        u64::from_le_bytes(*word)
    } else if let Some((low, high)) = tag.first_chunk().zip(tag.last_chunk()) {
        u64::from(u32::from_le_bytes(*high)) << 32 | u64::from(u32::from_le_bytes(*low))
    } else {
        tag.iter().fold(0, |word, &byte| word << 8 | u64::from(byte))
    }
}
