//! Big-endian bit unpacking: an AVX2 kernel chosen at run time, and its plain twin.

use arrow::datatypes::ArrowNativeType;

/// An integer type that runs decode into. Arithmetic wraps, so a narrow lane ends with the low bits
/// of the 64-bit result.
pub(crate) trait Lane: ArrowNativeType {
    fn wrap(value: i64) -> Self;
    fn widen(self) -> i64;
}

impl Lane for i32 {
    #[inline]
    #[expect(clippy::cast_possible_truncation, reason = "lanes wrap")]
    fn wrap(value: i64) -> Self {
        value as i32
    }

    #[inline]
    fn widen(self) -> i64 {
        self.into()
    }
}

impl Lane for i64 {
    #[inline]
    fn wrap(value: i64) -> Self {
        value
    }

    #[inline]
    fn widen(self) -> i64 {
        self
    }
}

/// The bit widths that a run header's five bits stand for.
pub(super) const WIDTHS: [usize; 32] = [
    1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 26, 28, 30, 32,
    40, 48, 56, 64,
];

#[inline]
pub(super) fn to_signed(value: u64, zigzag: bool) -> i64 {
    let sign = u64::from(zigzag);
    ((value >> sign) ^ (value & sign).wrapping_neg()).cast_signed()
}

/// The value at `index`. With any of [`WIDTHS`] it lies within one 8-byte load.
#[inline]
pub(super) fn extract(padded: &[u8], width: usize, index: usize) -> u64 {
    let bit = index * width;
    let mut word = [0; 8];
    word.copy_from_slice(&padded[bit / 8..bit / 8 + 8]);
    (u64::from_be_bytes(word) << (bit % 8)) >> (64 - width)
}

/// Appends the first `count` values of a stream window.
#[inline]
pub(super) fn unpack<T: Lane>(padded: &[u8], width: usize, zigzag: bool, count: usize, out: &mut Vec<T>) {
    #[cfg(target_arch = "x86_64")]
    if avx2::handles(width) && is_x86_feature_detected!("avx2") {
        // SAFETY: the processor has AVX2.
        return unsafe { avx2::unpack(padded, width, zigzag, count, out) };
    }
    unpack_plain(padded, width, zigzag, count, out);
}

fn unpack_plain<T: Lane>(padded: &[u8], width: usize, zigzag: bool, count: usize, out: &mut Vec<T>) {
    /// Eight values fill `WIDTH` bytes, so within a group every shift is a constant.
    fn of_width<T: Lane, const WIDTH: usize>(padded: &[u8], zigzag: bool, out: &mut [T]) {
        for (group, values) in out.as_chunks_mut::<8>().0.iter_mut().enumerate() {
            let bytes = &padded[group * WIDTH..][..WIDTH + 8];
            *values = std::array::from_fn(|at| T::wrap(to_signed(extract(bytes, WIDTH, at), zigzag)));
        }
    }
    let start = out.len();
    out.resize(start + count.next_multiple_of(8), T::default());
    macro_rules! dispatch {
        ($($width:literal)*) => {
            match width {
                $($width => of_width::<T, $width>(padded, zigzag, &mut out[start..]),)*
                _ => of_width::<T, 64>(padded, zigzag, &mut out[start..]),
            }
        };
    }
    dispatch!(1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 26 28 30 32 40 48 56);
    out.truncate(start + count);
}

#[cfg(target_arch = "x86_64")]
pub(super) mod avx2 {
    use std::arch::x86_64::*;

    use super::Lane;

    /// Whether every value of this width lies within four whole bytes.
    pub fn handles(width: usize) -> bool {
        width <= 32 && width != 30
    }

    /// For each width: the bytes that make up each of eight values, four from each 16-byte half,
    /// and the bits above each value that belong to the one before.
    #[expect(clippy::cast_possible_truncation, reason = "byte and bit offsets are below 32")]
    static LAYOUTS: [([u8; 32], [u32; 8]); 33] = {
        let mut layouts = [([0; 32], [0; 8]); 33];
        let mut at = 0;
        while at < 33 * 32 {
            let (width, value, byte) = (at / 32, at % 32 / 4, at % 4);
            let half_start = value / 4 * (width / 2);
            layouts[width].0[at % 32] = (value * width / 8 - half_start + 3 - byte) as u8;
            layouts[width].1[value] = (value * width % 8) as u32;
            at += 1;
        }
        layouts
    };

    #[inline]
    #[target_feature(enable = "avx2")]
    #[expect(clippy::cast_possible_truncation, reason = "the width is at most 32")]
    pub fn unpack<T: Lane>(padded: &[u8], width: usize, zigzag: bool, count: usize, out: &mut Vec<T>) {
        let groups = count.div_ceil(8);
        let input = padded[..groups * width + 16].as_ptr();
        out.reserve(groups * 8);
        let output = out.spare_capacity_mut().as_mut_ptr();
        let (order, above) = &LAYOUTS[width];
        // On some processors a shift by one count for all lanes takes half the time of one by a count for each.
        let below = _mm_cvtsi32_si128(32 - width as i32);
        let (zero, one) = (_mm256_setzero_si256(), _mm256_set1_epi32(1));
        // SAFETY: each table is 32 bytes. A group loads 16 bytes from at most `width / 2` past its
        // start, which the slice above covers, and stores 8 lanes into the capacity just reserved.
        // Lanes are 4 or 8 bytes wide, and the first `count` are written before the length grows.
        unsafe {
            let order = _mm256_loadu_si256(order.as_ptr().cast());
            let above = _mm256_loadu_si256(above.as_ptr().cast());
            for group in 0..groups {
                let start = input.add(group * width);
                let bytes = _mm256_loadu2_m128i(start.add(width / 2).cast(), start.cast());
                let raw =
                    _mm256_srl_epi32(_mm256_sllv_epi32(_mm256_shuffle_epi8(bytes, order), above), below);
                let flip = if zigzag { _mm256_sub_epi32(zero, _mm256_and_si256(raw, one)) } else { zero };
                let values = if zigzag { _mm256_xor_si256(_mm256_srli_epi32::<1>(raw), flip) } else { raw };
                let target = output.add(group * 8).cast::<__m256i>();
                if size_of::<T>() == 4 {
                    _mm256_storeu_si256(target, values);
                } else {
                    // The upper half of each value is its sign if it is zigzagged, and else zero.
                    let low = _mm256_permute4x64_epi64::<0b11_01_10_00>(values);
                    let high = _mm256_permute4x64_epi64::<0b11_01_10_00>(flip);
                    _mm256_storeu_si256(target, _mm256_unpacklo_epi32(low, high));
                    _mm256_storeu_si256(target.add(1), _mm256_unpackhi_epi32(low, high));
                }
            }
            out.set_len(out.len() + count);
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng, rngs::StdRng};

    use super::*;
    use crate::orc::compression::PADDING;

    fn check<T: Lane>() {
        let mut random = StdRng::seed_from_u64(1);
        for (width, count) in
            WIDTHS.into_iter().flat_map(|width| [1, 7, 8, 9, 67].map(|count| (width, count)))
        {
            let bytes: Vec<u8> =
                (0..(width * count).div_ceil(8) + PADDING).map(|_| random.random()).collect();
            let bit = |at: usize| u64::from(bytes[at / 8] >> (7 - at % 8) & 1);
            for zigzag in [false, true] {
                let value = |index| (0..width).fold(0, |value, at| value << 1 | bit(index * width + at));
                let expected: Vec<_> =
                    (0..count).map(|index| T::wrap(to_signed(value(index), zigzag))).collect();
                let (mut chosen, mut plain) = (Vec::<T>::new(), Vec::<T>::new());
                unpack(&bytes, width, zigzag, count, &mut chosen);
                unpack_plain(&bytes, width, zigzag, count, &mut plain);
                assert_eq!((&chosen, &plain), (&expected, &expected), "width {width}");
            }
        }
    }

    #[test]
    fn the_vector_and_plain_kernels_agree_with_reading_bit_by_bit() {
        check::<i32>();
        check::<i64>();
    }
}
