//! Run-length encoders: version 2 for integers, and the one for bytes.
#![expect(clippy::cast_possible_truncation, reason = "headers and packed values are cut into bytes")]

const MAX_RUN: usize = 512;

/// A patch list has 31 entries, and gaps over 255 take up to two of them.
const MAX_PATCHES: usize = 29;

/// The widths that a header can name, in the order of their codes.
const WIDTHS: [u32; 32] = [
    1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 26, 28, 30, 32,
    40, 48, 56, 64,
];

fn width_code(bits: u32) -> u8 {
    WIDTHS.partition_point(|&width| width < bits) as u8
}

fn legal_width(bits: u32) -> u32 {
    WIDTHS[usize::from(width_code(bits))]
}

fn bits_of(value: u64) -> u32 {
    u64::BITS - value.leading_zeros()
}

fn zigzag(value: i64) -> u64 {
    ((value << 1) ^ (value >> 63)).cast_unsigned()
}

pub(super) fn put_varint(mut value: u128, out: &mut Vec<u8>) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

/// Appends `values`, each of which fits `width` bits, most significant bit first.
fn pack(values: impl ExactSizeIterator<Item = u64>, width: u32, out: &mut Vec<u8>) {
    let start = out.len();
    let end = start + (values.len() * width as usize).div_ceil(8);
    out.resize(end + 8, 0);
    if width == 64 {
        let (words, _) = out[start..].as_chunks_mut();
        words.iter_mut().zip(values).for_each(|(word, value)| *word = value.to_be_bytes());
    } else {
        // A whole word is stored for every value, so that the loop has no branch to mispredict.
        let (mut at, mut word, mut held) = (start, 0u64, 0);
        for value in values {
            word = word << width | value;
            held += width;
            out[at..at + 8].copy_from_slice(&(word << (64 - held)).to_be_bytes());
            at += held as usize / 8;
            held %= 8;
        }
    }
    out.truncate(end);
}

/// How to write up to 512 values as one run.
#[derive(Clone, Copy)]
enum RunShape {
    /// All neighbours differ by this step.
    Steady(i64),
    /// Values that never turn back, as steps of this width.
    Monotonic(u32),
    /// Distances from `base` in `width` bits, with a few patched up to `full_width`.
    Based { base: i64, width: u32, full_width: u32 },
    /// The values themselves, in this width.
    Direct(u32),
}

/// The encoder for integers.
pub(super) struct IntegerRuns<'a> {
    /// If not, the values' bits are taken as unsigned.
    pub signed: bool,
    /// Whether an entropy coder follows. It sees skew only in values that keep to byte boundaries,
    /// so widths that are small, or nearly whole bytes, are rounded up.
    pub align: bool,
    pub out: &'a mut Vec<u8>,
}

impl IntegerRuns<'_> {
    pub(super) fn encode(&mut self, values: &[i64]) {
        for window in values.chunks(MAX_RUN) {
            let shape = self.shape(window);
            let (RunShape::Monotonic(width) | RunShape::Based { width, .. } | RunShape::Direct(width)) =
                shape
            else {
                self.put(window, shape);
                continue;
            };
            // A repeat must pay for its own header and value, and for those of the run after it.
            let overhead = 40 + 2 * bits_of(self.stored(window[0]));
            let min_repeat = (overhead / width).max(3) as usize;
            if window.windows(2).filter(|pair| pair[0] == pair[1]).count() + 1 < min_repeat {
                self.put(window, shape);
            } else {
                self.put_around_repeats(window, shape, min_repeat);
            }
        }
    }

    fn put_around_repeats(&mut self, window: &[i64], whole: RunShape, min_repeat: usize) {
        let (mut written, mut seen) = (0, 0);
        for repeat in window.chunk_by(|a, b| a == b) {
            if repeat.len() >= min_repeat {
                self.put_any(&window[written..seen]);
                self.put(repeat, RunShape::Steady(0));
                written = seen + repeat.len();
            }
            seen += repeat.len();
        }
        if written == 0 { self.put(window, whole) } else { self.put_any(&window[written..]) }
    }

    fn put_any(&mut self, values: &[i64]) {
        if !values.is_empty() {
            self.put(values, self.shape(values));
        }
    }

    fn stored(&self, value: i64) -> u64 {
        if self.signed { zigzag(value) } else { value.cast_unsigned() }
    }

    fn width(&self, bits: u32) -> u32 {
        match bits {
            1..=8 if self.align => bits.next_power_of_two(),
            _ if self.align && bits % 8 == 7 => bits + 1,
            _ => legal_width(bits),
        }
    }

    fn shape(&self, values: &[i64]) -> RunShape {
        let (min, max) = values.iter().fold((i64::MAX, i64::MIN), |(min, max), &v| (min.min(v), max.max(v)));
        let direct = self.width(bits_of(self.stored(min) | self.stored(max)));
        if values.len() < 3 || (!self.signed && min < 0) {
            return RunShape::Direct(if !self.signed && min < 0 { 64 } else { direct });
        }
        let Some(span) = max.checked_sub(min) else { return RunShape::Direct(direct) };
        if span == 0 {
            return RunShape::Steady(0);
        }
        // The other shapes spend about a value and a half, and two bytes, on their headers.
        let pays =
            |width: u32| direct.saturating_sub(width) as usize * values.len() > 2 * direct as usize + 16;
        if values.is_sorted() || values.is_sorted_by(|a, b| a >= b) {
            let steps = values.windows(2).map(|pair| pair[0].abs_diff(pair[1]));
            let (least, most) =
                steps.fold((u64::MAX, 0), |(least, most), step| (least.min(step), most.max(step)));
            if least == most {
                return RunShape::Steady(values[1] - values[0]);
            }
            // The code for a width of 1 means "steady" here.
            let width = self.width(bits_of(most).max(2));
            if pays(width) {
                return RunShape::Monotonic(width);
            }
        }
        let full_width = bits_of(span.cast_unsigned());
        // Apache ORC's writer keeps a base below 2^56, so readers are proven only that far.
        if min.unsigned_abs() < 1 << 56 {
            let width = self.width(width_without_outliers(values, min, full_width));
            let patches = if width < full_width { 2 } else { 1 };
            if width <= 56 && legal_width(full_width.saturating_sub(width)) <= 56 && pays(width + patches) {
                return RunShape::Based { base: min, width, full_width };
            }
        }
        RunShape::Direct(direct)
    }

    fn header(&mut self, kind: u8, code: u8, length: usize) {
        self.out.extend([kind << 6 | code << 1 | ((length - 1) >> 8) as u8, (length - 1) as u8]);
    }

    fn put(&mut self, values: &[i64], shape: RunShape) {
        let first = self.stored(values[0]);
        match shape {
            RunShape::Steady(0) if values.len() <= 10 => {
                let bytes = bits_of(first).div_ceil(8).max(1) as usize;
                self.out.push(((bytes - 1) << 3 | (values.len() - 3)) as u8);
                self.out.extend(&first.to_be_bytes()[8 - bytes..]);
            }
            RunShape::Steady(step) => {
                self.header(3, 0, values.len());
                put_varint(first.into(), self.out);
                put_varint(zigzag(step).into(), self.out);
            }
            // The first step gives the direction, so it must not be zero.
            RunShape::Monotonic(_) if values[0] == values[1] => {
                let repeats = values.iter().take_while(|&&value| value == values[0]).count();
                self.put_any(&values[..repeats - 1]);
                self.put_any(&values[repeats - 1..]);
            }
            RunShape::Monotonic(width) => {
                self.header(3, width_code(width), values.len());
                put_varint(first.into(), self.out);
                put_varint(zigzag(values[1] - values[0]).into(), self.out);
                pack(values[1..].windows(2).map(|pair| pair[0].abs_diff(pair[1])), width, self.out);
            }
            RunShape::Based { base, width, full_width } => self.put_based(values, base, width, full_width),
            RunShape::Direct(width) => {
                self.header(1, width_code(width), values.len());
                if self.signed {
                    pack(values.iter().map(|&value| zigzag(value)), width, self.out);
                } else {
                    pack(values.iter().map(|value| value.cast_unsigned()), width, self.out);
                }
            }
        }
    }

    fn put_based(&mut self, values: &[i64], base: i64, width: u32, full_width: u32) {
        let patch_width = legal_width(full_width.saturating_sub(width));
        let (mut patches, mut count) = ([0u64; MAX_PATCHES + 2], 0);
        if width < full_width {
            let mut previous = 0;
            let excess = values.iter().map(|value| value.abs_diff(base) >> width);
            for (at, patch) in (0u64..).zip(excess).filter(|(_, patch)| *patch != 0) {
                while at - previous > 255 {
                    patches[count] = 255 << patch_width;
                    (count, previous) = (count + 1, previous + 255);
                }
                patches[count] = (at - previous) << patch_width | patch;
                (count, previous) = (count + 1, at);
            }
        }
        // Readers need at least one patch, and one of zero changes nothing.
        let patches = &patches[..count.max(1)];
        let base_bytes = (bits_of(base.unsigned_abs()) + 1).div_ceil(8) as usize;
        let sign = u64::from(base < 0) << (8 * base_bytes - 1);
        self.header(2, width_code(width), values.len());
        self.out
            .extend([((base_bytes - 1) << 5) as u8 | width_code(patch_width), 7 << 5 | patches.len() as u8]);
        self.out.extend(&(base.unsigned_abs() | sign).to_be_bytes()[8 - base_bytes..]);
        pack(values.iter().map(|value| value.abs_diff(base) & ((1 << width) - 1)), width, self.out);
        pack(patches.iter().copied(), legal_width(patch_width + 8), self.out);
    }
}

/// The bits that the distances from `base` need, if leaving a few to the patch list saves at least 4.
fn width_without_outliers(values: &[i64], base: i64, full_width: u32) -> u32 {
    let allowed = MAX_PATCHES.min(values.len() / 20);
    let widths = values.iter().map(|value| bits_of(value.abs_diff(base)));
    if widths.clone().filter(|width| width + 4 > full_width).nth(allowed).is_some() {
        return full_width;
    }
    let mut counts = [0; 65];
    widths.for_each(|width| counts[width as usize] += 1);
    let (mut width, mut outliers) = (full_width, 0);
    while width > 1 && outliers + counts[width as usize] <= allowed {
        outliers += counts[width as usize];
        width -= 1;
    }
    width
}

/// Appends `values` as runs of 3 to 130 equal bytes and lists of up to 128 others.
pub(super) fn encode_bytes(values: &[u8], out: &mut Vec<u8>) {
    let put_list = |list: &[u8], out: &mut Vec<u8>| {
        for part in list.chunks(128) {
            out.push((part.len() as u8).wrapping_neg());
            out.extend_from_slice(part);
        }
    };
    let (mut written, mut seen) = (0, 0);
    for run in values.chunk_by(|a, b| a == b).flat_map(|run| run.chunks(130)) {
        if run.len() >= 3 {
            put_list(&values[written..seen], out);
            out.extend([(run.len() - 3) as u8, run[0]]);
            written = seen + run.len();
        }
        seen += run.len();
    }
    put_list(&values[written..], out);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn unsigned(values: &[i64]) -> Vec<u8> {
        let mut out = Vec::new();
        IntegerRuns { signed: false, align: false, out: &mut out }.encode(values);
        out
    }

    #[test]
    fn each_shape_is_chosen_where_it_is_smallest() {
        let noise = |n: i64| n * n * 7919 % 1000;
        let kind_and_size = |values: Vec<i64>| (unsigned(&values)[0] >> 6, unsigned(&values).len());
        assert_eq!(unsigned(&[300; 4]), [0b00_001_001, 1, 44]);
        assert_eq!(kind_and_size((0..512).map(noise).collect()), (1, 2 + 640));
        assert_eq!(kind_and_size((0..512).map(|n| (1 << 30) + noise(n)).collect()), (2, 4 + 4 + 640 + 2));
        let with_outlier = (0..512).map(|n| if n == 400 { 1 << 40 } else { noise(n) });
        assert_eq!(kind_and_size(with_outlier.collect()), (2, 4 + 1 + 640 + 10));
        assert_eq!(kind_and_size((0..512).map(|n| 5 * n).collect()), (3, 4));
        assert_eq!(kind_and_size((0..512).map(|n| 2 * n + n % 2).collect()), (3, 4 + 128));
    }

    #[test]
    fn packing_agrees_with_writing_bit_by_bit() {
        for width in WIDTHS {
            let values: Vec<u64> =
                (1..20u64).map(|n| n.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - width)).collect();
            let bits: Vec<u64> =
                values.iter().flat_map(|value| (0..width).rev().map(move |n| value >> n & 1)).collect();
            let byte =
                |bits: &[u64]| bits.iter().zip((0..8).rev()).map(|(bit, n)| (bit << n) as u8).sum::<u8>();
            let mut packed = Vec::new();
            pack(values.into_iter(), width, &mut packed);
            assert_eq!(packed, bits.chunks(8).map(byte).collect::<Vec<_>>(), "width {width}");
        }
    }
}
