//! Many short integer runs of version 2 in one loop.
//!
//! Writers end a run wherever three values repeat, so flags, keys of small dictionaries and the scales
//! of decimals come a handful to a run. Their cost is then in the headers. This loop takes the usual
//! kinds of run straight from the buffer, and leaves all others to the decoder, its plain twin.

use super::{
    unpack::{Lane, WIDTHS, extract, to_signed, unpack},
    varint::first_varint,
};
use crate::orc::compression::PADDING;

/// Repeats are written this many at a time, so their output needs as much spare room.
pub(super) const FILL_VALUES: usize = 16;

/// How much some runs hold.
pub(super) struct Extent {
    pub values: usize,
    pub bytes: usize,
}

/// The values of one run.
enum Run<'a> {
    Repeated { stored: u64 },
    Packed { padded: &'a [u8], width: usize },
}

/// Passes the whole runs that start a stream window, as long as each is of a usual kind and they have
/// at most `count` values in all.
#[inline]
pub(super) fn skip(padded: &[u8], count: usize) -> Extent {
    for_each_run(padded, count, |_, _| ())
}

/// Appends the values that [`skip`] would pass.
#[inline]
pub(super) fn decode<T: Lane>(padded: &[u8], signed: bool, count: usize, out: &mut Vec<T>) -> Extent {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        // SAFETY: the processor has AVX2.
        return unsafe { decode_avx2(padded, signed, count, out) };
    }
    for_each_run(padded, count, |run, length| match run {
        Run::Repeated { stored } => repeat(to_signed(stored, signed), length, out),
        Run::Packed { padded, width } => unpack(padded, width, signed, length, out),
    })
}

/// The same with the vector kernel inlined, since a call would cost more than a short run's values.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
fn decode_avx2<T: Lane>(padded: &[u8], signed: bool, count: usize, out: &mut Vec<T>) -> Extent {
    use super::unpack::avx2;
    for_each_run(padded, count, |run, length| match run {
        Run::Repeated { stored } => repeat(to_signed(stored, signed), length, out),
        Run::Packed { padded, width } if avx2::handles(width) => {
            avx2::unpack(padded, width, signed, length, out)
        }
        Run::Packed { padded, width } => unpack(padded, width, signed, length, out),
    })
}

/// `take` gets each run and its length.
#[inline(always)]
fn for_each_run(padded: &[u8], count: usize, mut take: impl FnMut(Run, usize)) -> Extent {
    /// The first byte of a direct run of up to 256 values, without its width.
    const DIRECT: usize = 0b0100_0000;
    /// That of a delta run of up to 256 values that all differ by the same step.
    const FIXED_STEP: usize = 0b1100_0000;
    let (mut rest, mut values) = (padded, 0);
    while let Some(head) = rest.first_chunk::<PADDING>() {
        let (header, length) = (usize::from(head[0]), usize::from(head[1]) + 1);
        let (run, length, size) = if header >> 6 == 0 {
            let value_bytes = (header >> 3) + 1;
            (
                Run::Repeated { stored: extract(&head[1..], value_bytes * 8, 0) },
                (header & 7) + 3,
                1 + value_bytes,
            )
        } else if header & 0b1100_0001 == DIRECT {
            let width = WIDTHS[header >> 1 & 31];
            (Run::Packed { padded: &rest[2..], width }, length, 2 + (length * width).div_ceil(8))
        } else if header == FIXED_STEP
            && let Some((stored, value_bytes)) = first_varint(&head[2..])
            && head[2 + value_bytes] == 0
        {
            (Run::Repeated { stored }, length, 3 + value_bytes)
        } else {
            break;
        };
        if values + length > count || size + PADDING > rest.len() {
            break;
        }
        take(run, length);
        (rest, values) = (&rest[size..], values + length);
    }
    Extent { values, bytes: padded.len() - rest.len() }
}

/// Writing too many and cutting them off spares a branch on the length, which nothing predicts.
#[inline(always)]
fn repeat<T: Lane>(value: i64, length: usize, out: &mut Vec<T>) {
    let end = out.len() + length;
    while out.len() < end {
        out.extend_from_slice(&[T::wrap(value); FILL_VALUES]);
    }
    out.truncate(end);
}
