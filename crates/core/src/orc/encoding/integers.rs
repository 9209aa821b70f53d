//! Integer run-length encoding, versions 1 and 2.
//!
//! A run without a kept value is skipped by its header, and a few values are taken from a packed
//! run without unpacking the rest.

use super::{
    Mark, Rows,
    short_runs::{self, Extent},
    unpack::{Lane, WIDTHS, extract, to_signed, unpack},
    varint::read_varint,
};
use crate::{Error, Result, orc::compression::Stream};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Version {
    One,
    Two,
}

/// Past one kept value in this many, unpacking a run is faster than extracting each.
const UNPACK_DENSITY: usize = 6;

/// Past one kept value in this many, decoding all short runs is faster than stopping at those with one.
const SHORT_RUN_DENSITY: usize = 32;

/// Short runs of which only some values are kept are decoded this many values at a time.
const PICKED_VALUES: usize = 1000;

/// Counts may be damaged, so room for more values than this is taken only as they arrive.
const MAX_RESERVED_VALUES: usize = 1 << 16;

#[derive(Clone, Copy)]
enum Run {
    Linear {
        first: i64,
        step: i64,
    },
    /// The values are in `IntegerDecoder::values`.
    Decoded,
    /// The values are at the head of the stream, which moves on when the run is used up.
    Packed {
        width: usize,
    },
    Skipped,
}

pub(crate) struct IntegerDecoder<T> {
    stream: Stream,
    version: Version,
    signed: bool,
    run: Run,
    run_length: usize,
    run_used: usize,
    values: Vec<T>,
    /// Left by a seek, to skip before the next read.
    pending_skip: usize,
}

impl<T: Lane> IntegerDecoder<T> {
    pub fn new(stream: Stream, version: Version, signed: bool) -> Self {
        Self {
            stream,
            version,
            signed,
            run: Run::Skipped,
            run_length: 0,
            run_used: 0,
            values: Vec::new(),
            pending_skip: 0,
        }
    }

    pub fn seek(&mut self, mark: Mark) {
        self.stream.seek(mark.position);
        (self.run, self.run_length, self.run_used, self.pending_skip) = (Run::Skipped, 0, 0, mark.run_values);
    }

    /// Appends the kept values to `out`.
    pub fn read(&mut self, rows: Rows, out: &mut Vec<T>) -> Result<()> {
        if self.pending_skip > 0 && rows.count > 0 {
            let count = std::mem::take(&mut self.pending_skip);
            self.read(Rows::skip(count), out)?;
        }
        if rows.picks.is_none() {
            out.reserve(rows.count.min(MAX_RESERVED_VALUES) + short_runs::FILL_VALUES);
        }
        let (mut done, mut picks) = (0, rows.picks);
        while done < rows.count {
            let next_wanted = |done: usize| match picks {
                None => done,
                Some(picks) => picks.first().map_or(rows.count, |&pick| pick as usize),
            };
            if self.run_used == self.run_length {
                self.end_run();
                let (left, signed) = (rows.count - done, self.signed);
                match picks {
                    None => done += self.short_runs(|bytes| short_runs::decode(bytes, signed, left, out))?,
                    Some(picks) if picks.len() * SHORT_RUN_DENSITY > left => self.join_short_runs(left)?,
                    Some(_) => {
                        done += self.short_runs(|bytes| short_runs::skip(bytes, next_wanted(done) - done))?
                    }
                }
                if done == rows.count {
                    break;
                }
            }
            let unwanted = next_wanted(done) - done;
            if self.run_used == self.run_length {
                self.start_run(unwanted)?;
            }
            let count = (self.run_length - self.run_used).min(rows.count - done);
            match &mut picks {
                None => self.take(count, out)?,
                Some(_) if unwanted >= count => {}
                Some(picks) => {
                    let inside =
                        picks[..count.min(picks.len())].partition_point(|&p| (p as usize) < done + count);
                    self.pick(&picks[..inside], self.run_used.wrapping_sub(done), out)?;
                    *picks = &picks[inside..];
                }
            }
            self.run_used += count;
            done += count;
        }
        Ok(())
    }

    /// Lets `take` use up short runs, and says how many values they had. It sees only the bytes that are
    /// in the buffer, so nothing is read from storage for it.
    #[inline]
    fn short_runs(&mut self, take: impl FnOnce(&[u8]) -> Extent) -> Result<usize> {
        if self.version == Version::One || self.stream.available() == 0 {
            return Ok(0);
        }
        let taken = take(self.stream.window(1)?);
        self.stream.skip(taken.bytes);
        Ok(taken.values)
    }

    /// Makes one run, which may be empty, of the short runs among the next `count` values.
    #[inline]
    fn join_short_runs(&mut self, count: usize) -> Result<()> {
        let (mut values, signed, count) =
            (std::mem::take(&mut self.values), self.signed, count.min(PICKED_VALUES));
        values.clear();
        let length = self.short_runs(|bytes| short_runs::decode(bytes, signed, count, &mut values))?;
        (self.run, self.run_length, self.run_used, self.values) = (Run::Decoded, length, 0, values);
        Ok(())
    }

    #[inline]
    fn take(&mut self, count: usize, out: &mut Vec<T>) -> Result<()> {
        let (start, end) = (self.run_used, self.run_used + count);
        match self.run {
            Run::Linear { first, step: 0 } => out.resize(out.len() + count, T::wrap(first)),
            Run::Linear { first, step } => out.extend((start..end).map(|at| linear::<T>(first, step, at))),
            Run::Decoded => out.extend_from_slice(&self.values[start..end]),
            Run::Packed { width } => {
                let (signed, bytes) = (self.signed, self.stream.window((end * width).div_ceil(8))?);
                let aligned = start.next_multiple_of(8).min(end);
                out.extend((start..aligned).map(|at| T::wrap(to_signed(extract(bytes, width, at), signed))));
                unpack(&bytes[aligned / 8 * width..], width, signed, end - aligned, out);
            }
            Run::Skipped => {}
        }
        Ok(())
    }

    /// `picks` is not empty, and adding `shift` to one gives its place in the run.
    #[inline]
    fn pick(&mut self, picks: &[u32], shift: usize, out: &mut Vec<T>) -> Result<()> {
        let places = picks.iter().map(|&pick| (pick as usize).wrapping_add(shift));
        match self.run {
            Run::Linear { first, step } => out.extend(places.map(|at| linear::<T>(first, step, at))),
            Run::Decoded => out.extend(places.map(|at| self.values[at])),
            Run::Packed { width } => {
                let end = places.clone().next_back().unwrap_or(0) + 1;
                let (signed, bytes) = (self.signed, self.stream.window((end * width).div_ceil(8))?);
                if picks.len() * UNPACK_DENSITY > end + 16 {
                    self.values.clear();
                    unpack(bytes, width, signed, end, &mut self.values);
                    let values = &self.values[..];
                    out.extend(places.map(|at| values[at]));
                } else {
                    out.extend(places.map(|at| T::wrap(to_signed(extract(bytes, width, at), signed))));
                }
            }
            Run::Skipped => {}
        }
        Ok(())
    }

    #[inline]
    fn end_run(&mut self) {
        if let Run::Packed { width } = std::mem::replace(&mut self.run, Run::Skipped) {
            self.stream.skip((self.run_length * width).div_ceil(8));
        }
    }

    /// Reads the next run's header. A run of at most `unwanted` values need not be decoded.
    #[inline]
    fn start_run(&mut self, unwanted: usize) -> Result<()> {
        let header = usize::from(self.stream.byte()?);
        self.run_used = 0;
        if self.version == Version::One {
            return self.start_run_v1(header);
        }
        if header >> 6 == 0 {
            let size = (header >> 3) + 1;
            let first = to_signed(self.read_big_endian(size)?, self.signed);
            (self.run, self.run_length) = (Run::Linear { first, step: 0 }, (header & 7) + 3);
            return Ok(());
        }
        let width_code = header >> 1 & 31;
        self.run_length = ((header & 1) << 8 | usize::from(self.stream.byte()?)) + 1;
        let skip = self.run_length <= unwanted;
        self.run = match header >> 6 {
            1 => Run::Packed { width: WIDTHS[width_code] },
            2 => self.read_patched_base(WIDTHS[width_code], skip)?,
            _ => self.read_delta(width_code, skip)?,
        };
        Ok(())
    }

    fn start_run_v1(&mut self, header: usize) -> Result<()> {
        if header < 128 {
            let step = self.stream.byte()?.cast_signed().into();
            let first = to_signed(read_varint(&mut self.stream)?, self.signed);
            (self.run, self.run_length) = (Run::Linear { first, step }, header + 3);
            return Ok(());
        }
        (self.run, self.run_length) = (Run::Decoded, 256 - header);
        self.values.clear();
        for _ in 0..self.run_length {
            self.values.push(T::wrap(to_signed(read_varint(&mut self.stream)?, self.signed)));
        }
        Ok(())
    }

    #[inline]
    fn read_big_endian(&mut self, size: usize) -> Result<u64> {
        let value = extract(self.stream.window(size)?, size * 8, 0);
        self.stream.skip(size);
        Ok(value)
    }

    fn read_delta(&mut self, width_code: usize, skip: bool) -> Result<Run> {
        let first = to_signed(read_varint(&mut self.stream)?, self.signed);
        let step = to_signed(read_varint(&mut self.stream)?, true);
        if width_code == 0 || self.run_length <= 2 {
            return Ok(Run::Linear { first, step });
        }
        let (width, deltas) = (WIDTHS[width_code], self.run_length - 2);
        let size = (deltas * width).div_ceil(8);
        if !skip {
            let mut value = first.wrapping_add(step);
            self.values.clear();
            self.values.extend([T::wrap(first), T::wrap(value)]);
            unpack(self.stream.window(size)?, width, false, deltas, &mut self.values);
            let direction = if step < 0 { -1 } else { 1 };
            for slot in &mut self.values[2..] {
                value = value.wrapping_add(slot.widen().wrapping_mul(direction));
                *slot = T::wrap(value);
            }
        }
        self.stream.skip(size);
        Ok(if skip { Run::Skipped } else { Run::Decoded })
    }

    fn read_patched_base(&mut self, width: usize, skip: bool) -> Result<Run> {
        let (third, fourth) = (usize::from(self.stream.byte()?), usize::from(self.stream.byte()?));
        let (base_bytes, patch_width) = ((third >> 5) + 1, WIDTHS[third & 31]);
        let (gap_width, patches) = ((fourth >> 5) + 1, fourth & 31);
        let entry_width = WIDTHS.into_iter().find(|&fixed| fixed >= patch_width + gap_width);
        let entry_width =
            entry_width.ok_or_else(|| Error::corrupt("a run's patches are wider than 64 bits"))?;
        // The base is a sign bit and a magnitude.
        let (base, sign) = (self.read_big_endian(base_bytes)?, 1 << (base_bytes * 8 - 1));
        let base = if base & sign == 0 { base.cast_signed() } else { -(base ^ sign).cast_signed() };
        let data_bytes = (self.run_length * width).div_ceil(8);
        let size = data_bytes + (patches * entry_width).div_ceil(8);
        if !skip {
            let bytes = self.stream.window(size)?;
            self.values.clear();
            unpack(bytes, width, false, self.run_length, &mut self.values);
            let mut at = 0;
            for entry in (0..patches).map(|index| extract(&bytes[data_bytes..], entry_width, index)) {
                at += crate::sizes::to_usize(entry >> patch_width);
                let slot =
                    self.values.get_mut(at).ok_or_else(|| Error::corrupt("a patch lies outside its run"))?;
                let patch = (entry & ((1 << patch_width) - 1)) << (width % 64);
                *slot = T::wrap(slot.widen() | patch.cast_signed());
            }
            self.values.iter_mut().for_each(|slot| *slot = T::wrap(slot.widen().wrapping_add(base)));
        }
        self.stream.skip(size);
        Ok(if skip { Run::Skipped } else { Run::Decoded })
    }
}

#[inline]
fn linear<T: Lane>(first: i64, step: i64, at: usize) -> T {
    T::wrap(first.wrapping_add(step.wrapping_mul(at as i64)))
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng, rngs::StdRng};

    use super::*;

    /// Reads `bytes` whole, then in every way of skipping a prefix and keeping every n-th value.
    fn check(version: Version, bytes: &[u8], expected: &[i64]) {
        let (bytes, expected) = (bytes.repeat(3), expected.repeat(3));
        for (skipped, every) in
            (0..expected.len()).flat_map(|skipped| [1, 2, 11].map(|every| (skipped, every)))
        {
            let picks: Vec<u32> = (0..).take(expected.len() - skipped).step_by(every).collect();
            let mut decoder = IntegerDecoder::<i64>::new(Stream::of(&bytes), version, false);
            let mut out = Vec::new();
            decoder.read(Rows::skip(skipped), &mut out).unwrap();
            let rows = Rows { count: expected.len() - skipped, picks: (every > 1).then_some(&picks) };
            decoder.read(rows, &mut out).unwrap();
            assert_eq!(out, expected[skipped..].iter().copied().step_by(every).collect::<Vec<_>>());
            assert_eq!(decoder.read(Rows::all(1), &mut out).unwrap_err().kind(), crate::ErrorKind::Corrupt);
        }
    }

    /// A run of version 2 with random contents, and its length.
    fn random_run(random: &mut StdRng) -> (Vec<u8>, usize) {
        let length: usize = if random.random_ratio(1, 8) {
            random.random_range(1..=512)
        } else {
            random.random_range(1..=20)
        };
        let header = |kind: u8, width_code: u8| {
            let [low, high, ..] = (length - 1).to_le_bytes();
            vec![kind << 6 | width_code << 1 | high, low]
        };
        let (mut run, length, random_bytes) = match random.random_range(0..3) {
            0 => {
                let header = random.random_range(0..64u8);
                (vec![header], usize::from(header & 7) + 3, usize::from(header >> 3) + 1)
            }
            1 => {
                let code = random.random_range(0..32u8);
                (header(1, code), length, (length * WIDTHS[usize::from(code)]).div_ceil(8))
            }
            _ => {
                let mut run = header(3, 0);
                run.extend((0..random.random_range(0..9)).map(|_| random.random_range(128..=255u8)));
                run.extend([random.random_range(0..128u8), random.random_range(0..2u8)]);
                (run, length, 0)
            }
        };
        run.extend((0..random_bytes).map(|_| random.random::<u8>()));
        (run, length)
    }

    fn check_short_runs<T: Lane>(signed: bool) {
        let mut random = StdRng::seed_from_u64(1);
        let (runs, lengths): (Vec<_>, Vec<_>) = (0..600).map(|_| random_run(&mut random)).unzip();
        // A decoder's first run finds the buffer empty, and so takes the plain way.
        let mut all = Vec::<T>::new();
        for (run, length) in runs.iter().zip(lengths) {
            IntegerDecoder::new(Stream::of(run), Version::Two, signed)
                .read(Rows::all(length), &mut all)
                .unwrap();
        }
        for block_bytes in [100, 1 << 16] {
            let mut decoder = IntegerDecoder::<T>::new(
                Stream::in_blocks(&runs.concat(), block_bytes),
                Version::Two,
                signed,
            );
            let mut rest = &all[..];
            while !rest.is_empty() {
                let (count, every) =
                    (random.random_range(1..2000).min(rest.len()), [1, 2, 9, 100][random.random_range(0..4)]);
                let picks: Vec<u32> = (0..).take(count).step_by(every).collect();
                let rows = Rows { count, picks: (every > 1).then_some(&picks) };
                let (mut read, mut expected) = (Vec::new(), Vec::new());
                decoder.read(rows, &mut read).unwrap();
                rows.gather(&rest[..count], &mut expected);
                assert_eq!(read, expected);
                rest = &rest[count..];
            }
            assert!(decoder.read(Rows::all(1), &mut Vec::new()).is_err());
        }
    }

    #[test]
    fn short_runs_read_together_agree_with_reading_each_alone() {
        for signed in [false, true] {
            check_short_runs::<i32>(signed);
            check_short_runs::<i64>(signed);
        }
    }

    #[test]
    fn version_one_runs_and_literals() {
        check(
            Version::One,
            &[0x02, 0xfe, 0x14, 0xfd, 0x01, 0xac, 0x02, 0x00],
            &[20, 18, 16, 14, 12, 1, 300, 0],
        );
    }

    #[test]
    fn version_two_short_repeat_direct_and_delta() {
        check(Version::Two, &[0x09, 0x01, 0x02], &[258; 4]);
        check(Version::Two, &[0x46, 0x09, 0x12, 0x34, 0x56, 0x78, 0x9f], &[1, 2, 3, 4, 5, 6, 7, 8, 9, 15]);
        check(Version::Two, &[0xc6, 0x04, 0x64, 0x03, 0x15, 0x90], &[100, 98, 97, 92, 83]);
        check(Version::Two, &[0xc0, 0x03, 0x05, 0x06], &[5, 8, 11, 14]);
    }

    #[test]
    fn version_two_patched_base_with_a_negative_base() {
        // Four 4-bit values on base -3; the third gains 0x2a above its own bits.
        check(Version::Two, &[0x86, 0x03, 0x05, 0x21, 0x83, 0x01, 0x2f, 0xaa], &[-3, -2, 0x2a2 - 3, 12]);
    }
}
