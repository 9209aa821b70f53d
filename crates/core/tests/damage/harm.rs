//! Ways to damage bytes, blindly or as a protobuf message.

use prost::encoding::{decode_varint, encode_varint};
use rand::{Rng, rngs::StdRng, seq::IndexedRandom};

/// Flips, overwrites or moves a few bytes, and leaves the length alone.
pub fn overwrite(bytes: &mut [u8], random: &mut StdRng) {
    if bytes.is_empty() {
        return;
    }
    let at = random.random_range(0..bytes.len());
    let end = bytes.len().min(at + random.random_range(1..12));
    match random.random_range(0..6) {
        0 | 1 => bytes[at] ^= 1 << random.random_range(0..8),
        2 => bytes[at] = random.random(),
        3 => bytes[at..end].fill(*[0, 0x7f, 0x80, 0xff].choose(random).unwrap()),
        4 => random.fill(&mut bytes[at..end]),
        _ => bytes.copy_within(at..end, random.random_range(0..=bytes.len() - (end - at))),
    }
}

/// [`overwrite`], or else cuts the bytes short, drops some or turns a varint into another.
pub fn damage(bytes: &mut Vec<u8>, random: &mut StdRng) {
    let at = random.random_range(0..=bytes.len());
    match random.random_range(0..8) {
        0 => bytes.truncate(at),
        1 => drop(bytes.drain(at..bytes.len().min(at + random.random_range(1..9)))),
        2 | 3 => {
            let (mut rest, mut changed) = (&bytes[at..], bytes[..at].to_vec());
            encode_varint(another(decode_varint(&mut rest).unwrap_or(0), random), &mut changed);
            *bytes = [&changed, rest].concat();
        }
        _ => overwrite(bytes, random),
    }
}

/// A number near `number`, or at the edge of some width.
fn another(number: u64, random: &mut StdRng) -> u64 {
    let edge = 1u64.checked_shl(*[7, 8, 16, 20, 24, 26, 31, 32, 62, 63, 64].choose(random).unwrap());
    match random.random_range(0..5) {
        0 => random.random_range(0..20),
        1 => number.wrapping_add_signed(random.random_range(-2..3)),
        2 => number ^ 1 << random.random_range(0..64),
        _ => edge.unwrap_or(0).wrapping_sub(random.random_range(0..3)),
    }
}

#[derive(Clone)]
pub enum Field {
    Number(u64),
    Bytes(Vec<u8>),
    Fixed([u8; 8]),
}

/// The tags and values of any protobuf message.
#[derive(Clone, Default)]
pub struct Message(pub Vec<(u64, Field)>);

impl Message {
    pub fn parse(mut bytes: &[u8]) -> Option<Self> {
        let mut fields = Vec::new();
        while !bytes.is_empty() {
            let key = decode_varint(&mut bytes).ok()?;
            let field = match key & 7 {
                0 => Field::Number(decode_varint(&mut bytes).ok()?),
                1 => Field::Fixed(bytes.split_off(..8)?.try_into().ok()?),
                2 => {
                    let size = usize::try_from(decode_varint(&mut bytes).ok()?).ok()?;
                    Field::Bytes(bytes.split_off(..size)?.to_vec())
                }
                _ => return None,
            };
            fields.push((key >> 3, field));
        }
        Some(Self(fields))
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut out = Vec::new();
        for (tag, field) in &self.0 {
            let (wire, number, bytes) = match field {
                Field::Number(number) => (0, Some(*number), &[][..]),
                Field::Fixed(bytes) => (1, None, &bytes[..]),
                Field::Bytes(bytes) => (2, Some(bytes.len() as u64), &bytes[..]),
            };
            [tag << 3 | wire].into_iter().chain(number).for_each(|number| encode_varint(number, &mut out));
            out.extend(bytes);
        }
        out
    }

    pub fn number(&self, tag: u64) -> usize {
        match self.0.iter().find(|(field_tag, _)| *field_tag == tag) {
            Some((_, Field::Number(number))) => usize::try_from(*number).unwrap(),
            _ => 0,
        }
    }

    pub fn with_number(mut self, tag: u64, number: usize) -> Self {
        self.0.retain(|(field_tag, _)| *field_tag != tag);
        self.0.insert(0, (tag, Field::Number(number as u64)));
        self
    }

    pub fn with_message(mut self, tag: u64, inner: &Self) -> Self {
        self.0.push((tag, Field::Bytes(inner.to_bytes())));
        self
    }

    /// Takes out the messages of a repeated field.
    pub fn take_all(&mut self, tag: u64) -> Vec<Self> {
        let inner = |(_, field)| if let Field::Bytes(bytes) = field { Self::parse(&bytes) } else { None };
        self.0.extract_if(.., |(field_tag, _)| *field_tag == tag).filter_map(inner).collect()
    }
}

/// Changes, drops, adds or repeats one field at any depth, and leaves the message well formed.
pub fn damage_message(bytes: &mut Vec<u8>, random: &mut StdRng) {
    let Some(Message(mut fields)) = Message::parse(bytes).filter(|message| !message.0.is_empty()) else {
        return damage(bytes, random);
    };
    // By tag first, or the long lists of types and statistics would get nearly all the damage.
    let mut tags: Vec<_> = fields.iter().map(|(tag, _)| *tag).collect();
    tags.dedup();
    let tag = *tags.choose(random).unwrap();
    let places: Vec<_> = (0..fields.len()).filter(|at| fields[*at].0 == tag).collect();
    let at = *places.choose(random).unwrap();
    match (random.random_range(0..12), &mut fields[at].1) {
        (0, _) => drop(fields.remove(at)),
        (1, _) => fields.insert(at, fields[at].clone()),
        (2, _) => fields.push((random.random_range(1..13), Field::Number(another(0, random)))),
        (_, Field::Number(number)) => *number = another(*number, random),
        (_, Field::Bytes(inner)) => damage_message(inner, random),
        (_, Field::Fixed(inner)) => overwrite(inner, random),
    }
    *bytes = Message(fields).to_bytes();
}
