//! ORC's bloom filter hashes, as the specification fixes them.

/// The hash of an integer, a date, or the bits of a double: Thomas Wang's 64-bit mix, with Java's
/// sign-extending shifts.
pub(crate) fn hash_integer(value: i64) -> i64 {
    let mut key = (!value).wrapping_add(value << 21);
    key = (key ^ (key >> 24)).wrapping_mul(265);
    key = (key ^ (key >> 14)).wrapping_mul(21);
    key ^= key >> 28;
    key.wrapping_add(key << 31)
}

/// The hash of a string or binary value: one 64-bit lane of MurmurHash3, which no crate offers.
pub(crate) fn hash_bytes(bytes: &[u8]) -> i64 {
    let scramble = |word: [u8; 8]| {
        let word = u64::from_le_bytes(word).wrapping_mul(0x87c3_7b91_1142_53d5);
        word.rotate_left(31).wrapping_mul(0x4cf5_ad43_2745_937f)
    };
    let (words, rest) = bytes.as_chunks();
    let mut hash = words.iter().fold(104_729, |hash: u64, word| {
        (hash ^ scramble(*word)).rotate_left(27).wrapping_mul(5).wrapping_add(0x52dc_e729)
    });
    let mut last = [0; 8];
    last[..rest.len()].copy_from_slice(rest);
    hash ^= scramble(last) ^ bytes.len() as u64;
    hash = (hash ^ (hash >> 33)).wrapping_mul(0xff51_afd7_ed55_8ccd);
    hash = (hash ^ (hash >> 33)).wrapping_mul(0xc4ce_b9fe_1a85_ec53);
    (hash ^ (hash >> 33)).cast_signed()
}

/// The bits that `hash` sets in a filter of `bits` bits, which must not be zero.
#[expect(clippy::cast_possible_truncation, reason = "the format splits the hash into two halves")]
pub(crate) fn bit_positions(hash: i64, functions: u32, bits: usize) -> impl Iterator<Item = usize> {
    let (low, high) = (hash as i32, (hash >> 32) as i32);
    (1..=functions).map(move |n| {
        let mixed = low.wrapping_add(n.cast_signed().wrapping_mul(high));
        (if mixed < 0 { !mixed } else { mixed }).cast_unsigned() as usize % bits
    })
}
