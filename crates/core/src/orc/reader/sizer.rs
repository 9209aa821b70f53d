//! How much memory each row of a column will take, from its nulls, lengths and keys alone.

use arrow::{
    array::{Array, BooleanBufferBuilder},
    datatypes::DataType,
};

use super::{Allowance, Origin, Shape, build::Builder};
use crate::{
    Error, Result,
    orc::{
        encoding::{BitDecoder, ByteDecoder, IntegerDecoder, Rows},
        format::{
            ColumnStreams, Stripe, Wanted,
            proto::{StreamKind, TypeKind},
        },
    },
    schema::children,
    storage::Reservation,
};

/// Elements are measured this many at a time.
const PIECE: usize = 1 << 14;

/// The Arrow bytes that every value of `shape` takes, null or not: all but its text and its elements.
pub(crate) fn fixed_bytes(shape: &Shape) -> usize {
    match &shape.origin {
        Origin::Constant(value) if value.logical_null_count() == 0 => {
            value.to_data().get_slice_memory_size().unwrap_or(0)
        }
        Origin::Member { child, .. } => fixed_bytes(child),
        _ => width(shape.field.data_type()),
    }
}

fn width(data_type: &DataType) -> usize {
    match data_type {
        DataType::Struct(_) | DataType::Union(..) => {
            1 + children(data_type).iter().map(|child| width(child.data_type())).sum::<usize>()
        }
        DataType::Boolean => 1,
        other => other.primitive_width().unwrap_or(size_of::<i32>()),
    }
}

/// Whether values of `shape` can take more than their [`fixed_bytes`].
fn varies(shape: &Shape) -> bool {
    match &shape.origin {
        Origin::Constant(_) => false,
        Origin::Member { child, .. } => varies(child),
        Origin::Stored { decoded, children, .. } => {
            matches!(decoded, DataType::Utf8 | DataType::Binary | DataType::List(_) | DataType::Map(..))
                || children.iter().any(varies)
        }
    }
}

/// Reads a column from the start of its stripe.
pub(crate) struct Sizer {
    present: Option<BitDecoder>,
    values: Values,
    /// For messages.
    name: String,
}

enum Values {
    Fixed,
    Strings { lengths: IntegerDecoder<i32> },
    Dictionary { keys: IntegerDecoder<i32>, entry_lengths: Vec<i32>, _memory: Reservation },
    Structs { fields: Vec<Sizer> },
    Collections { lengths: IntegerDecoder<i32>, element_bytes: usize, children: Vec<Sizer> },
    Unions { tags: ByteDecoder, variants: Vec<Sizer> },
}

impl Sizer {
    /// One for each of `shapes` whose values vary in size. Up to `fetch_bytes` are fetched ahead.
    pub fn open_all(stripe: &Stripe, shapes: &[&Shape], fetch_bytes: u64) -> Result<Vec<Self>> {
        let shapes: Vec<_> = shapes.iter().copied().filter(|shape| varies(shape)).collect();
        let mut all = shapes.iter().map(|shape| streams(stripe, shape)).collect::<Result<Vec<_>>>()?;
        ColumnStreams::fetch_ahead(stripe, &mut all, fetch_bytes)?;
        let allowance = &Allowance::new(0);
        let open =
            |(shape, streams)| Self::new(&Builder { stripe, streams, entries: None, allowance }, shape);
        shapes.into_iter().zip(&all).map(open).collect()
    }

    fn new(builder: &Builder, shape: &Shape) -> Result<Self> {
        let name = shape.field.name().clone();
        let (column, values) = match &shape.origin {
            Origin::Member { column, child } if varies(shape) => {
                (*column, Values::Structs { fields: vec![Self::new(builder, child)?] })
            }
            Origin::Stored { column, decoded, children } if varies(shape) => {
                let values = Values::new(builder, *column, decoded, children);
                (*column, values.map_err(|error| error.in_column(&name))?)
            }
            _ => return Ok(Self { present: None, values: Values::Fixed, name }),
        };
        let present = builder.streams.open(builder.stripe, column, StreamKind::Present);
        Ok(Self { present: present.map(|open| BitDecoder::new(open.stream)), values, name })
    }

    /// Adds to each of `sizes` what the next value takes beyond its [`fixed_bytes`].
    pub fn add_next(&mut self, sizes: &mut [usize]) -> Result<()> {
        self.add_nullable(sizes).map_err(|error| error.in_column(&self.name))
    }

    fn add_nullable(&mut self, sizes: &mut [usize]) -> Result<()> {
        let Some(present) = &mut self.present else { return self.values.add_next(sizes) };
        let mut valid = BooleanBufferBuilder::new(sizes.len());
        present.read(sizes.len())?.append_to(Rows::all(sizes.len()), &mut valid);
        let rows: Vec<_> = valid.finish().set_indices().collect();
        add_at(&rows, sizes, |dense| self.values.add_next(dense))
    }

    fn is_fixed(&self) -> bool {
        matches!(self.values, Values::Fixed)
    }
}

/// The streams of `shape` that hold nulls, lengths, keys and tags.
fn streams(stripe: &Stripe, shape: &Shape) -> Result<ColumnStreams> {
    let (columns, all_groups) = (shape.columns(), 0..stripe.row_groups());
    let wanted = Wanted { groups: vec![all_groups], rows: stripe.rows };
    let streams = ColumnStreams::plan(stripe, &columns, &wanted)?;
    Ok(streams.with_dictionaries(stripe, &columns, stripe.rows).keeping(|column, kind| match kind {
        StreamKind::Present | StreamKind::Length => true,
        StreamKind::Data => {
            stripe.dictionary_size(column).is_some() || stripe.tail.columns[column].kind == TypeKind::Union
        }
        _ => false,
    }))
}

impl Values {
    fn new(builder: &Builder, column: usize, decoded: &DataType, shapes: &[Shape]) -> Result<Self> {
        let children = shapes.iter().map(|shape| Sizer::new(builder, shape)).collect::<Result<_>>()?;
        let runs = |kind| builder.runs::<i32>(column, kind, false).map(|marked| marked.decoder);
        Ok(match (decoded, builder.stripe.dictionary_size(column)) {
            (DataType::Struct(_), _) => Self::Structs { fields: children },
            (DataType::List(_) | DataType::Map(..), _) => {
                let element_bytes = shapes.iter().map(fixed_bytes).sum();
                Self::Collections { lengths: runs(StreamKind::Length)?, element_bytes, children }
            }
            (DataType::Union(..), _) => {
                let tags = builder.marked(column, StreamKind::Data, ByteDecoder::new)?.decoder;
                Self::Unions { tags, variants: children }
            }
            (_, None) => Self::Strings { lengths: runs(StreamKind::Length)? },
            (_, Some(entries)) => {
                let _memory = builder.stripe.storage.meter.reserve(entries * size_of::<i32>())?;
                let entry_lengths = read(&mut runs(StreamKind::Length)?, entries)?;
                Self::Dictionary { keys: runs(StreamKind::Data)?, entry_lengths, _memory }
            }
        })
    }

    fn add_next(&mut self, sizes: &mut [usize]) -> Result<()> {
        match self {
            Self::Fixed => {}
            Self::Strings { lengths } => {
                for (length, size) in read(lengths, sizes.len())?.into_iter().zip(sizes) {
                    *size += unsigned(length);
                }
            }
            Self::Dictionary { keys, entry_lengths, .. } => {
                for (key, size) in read(keys, sizes.len())?.into_iter().zip(sizes) {
                    let length = entry_lengths.get(unsigned(key));
                    *size +=
                        unsigned(*length.ok_or_else(|| Error::corrupt("a key is outside its dictionary"))?);
                }
            }
            Self::Structs { fields } => fields.iter_mut().try_for_each(|field| field.add_next(sizes))?,
            Self::Collections { lengths, element_bytes, children } => {
                let lengths: Vec<_> = read(lengths, sizes.len())?.into_iter().map(unsigned).collect();
                lengths.iter().zip(&mut *sizes).for_each(|(length, size)| *size += length * *element_bytes);
                for child in children.iter_mut().filter(|child| !child.is_fixed()) {
                    add_elements(child, &lengths, sizes)?;
                }
            }
            Self::Unions { tags, variants } => {
                let mut next_tags = Vec::new();
                tags.read(sizes.len(), &mut next_tags)?;
                for (tag, variant) in variants.iter_mut().enumerate() {
                    let rows: Vec<_> =
                        (0..sizes.len()).filter(|&row| usize::from(next_tags[row]) == tag).collect();
                    add_at(&rows, sizes, |dense| variant.add_next(dense))?;
                }
            }
        }
        Ok(())
    }
}

fn unsigned(value: i32) -> usize {
    value.cast_unsigned() as usize
}

fn read(decoder: &mut IntegerDecoder<i32>, count: usize) -> Result<Vec<i32>> {
    let mut values = Vec::new();
    decoder.read(Rows::all(count), &mut values)?;
    Ok(values)
}

/// Lets `add` measure a value for each of `rows`, and adds those to `sizes`.
fn add_at(rows: &[usize], sizes: &mut [usize], add: impl FnOnce(&mut [usize]) -> Result<()>) -> Result<()> {
    let mut dense = vec![0; rows.len()];
    add(&mut dense)?;
    rows.iter().zip(dense).for_each(|(&row, size)| sizes[row] += size);
    Ok(())
}

/// Adds to each of `sizes` those of its next `lengths` elements.
fn add_elements(elements: &mut Sizer, lengths: &[usize], sizes: &mut [usize]) -> Result<()> {
    let mut unread: usize = lengths.iter().sum();
    let mut owners = lengths.iter().enumerate().flat_map(|(row, &length)| std::iter::repeat_n(row, length));
    while unread > 0 {
        let rows: Vec<_> = owners.by_ref().take(PIECE).collect();
        add_at(&rows, sizes, |dense| elements.add_next(dense))?;
        unread -= rows.len();
    }
    Ok(())
}
