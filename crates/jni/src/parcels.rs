//! `io.orcsieve.Packer` and `Unpacker`.

use std::{
    io::BufWriter,
    sync::{Arc, Mutex},
};

use jni::{
    objects::{JByteArray, JIntArray, JObject, JObjectArray},
    sys::{jint, jlong},
};
use orcsieve::{
    Error, WriterOptions,
    arrow::datatypes::{Field, Schema, SchemaRef},
    partition::{KeyColumn, KeySpec, Plan},
    write::parcels::{Cell, Layout, Packer, Roles, TimeKind, Unpacker},
};

use crate::{
    guard::{Result, internal, natives},
    handle::{Handle, exclusive},
    heap_columns,
    host::{self, with_host},
    types::{read_schema, read_stored_schema},
    wire::{Reader, Writer},
};

/// What a request to `Unpacker.answer` starts with.
const WRITE: u8 = 0;
const REBASE_DAYS: u8 = 1;
const REBASE_MICROS: u8 = 2;

/// The most that is copied to the Java heap at once.
const MAX_WRITE_BYTES: usize = 256 << 10;

struct Packing {
    schema: SchemaRef,
    packer: Mutex<Packer>,
}

/// The host's `OutputStream`.
struct Stream;

impl std::io::Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        let piece = &bytes[..bytes.len().min(MAX_WRITE_BYTES)];
        host::ask(&[&[WRITE], piece].concat()).map(|_| piece.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

fn rebase(kind: TimeKind, values: &[i64]) -> orcsieve::Result<Vec<i64>> {
    let mut request = vec![if matches!(kind, TimeKind::Days) { REBASE_DAYS } else { REBASE_MICROS }];
    request.extend(values.iter().flat_map(|value| value.to_le_bytes()));
    let answer = host::ask(&request).map_err(Error::from)?;
    Ok(answer.as_chunks().0.iter().map(|bytes| i64::from_le_bytes(*bytes)).collect())
}

/// The same columns, called by their positions.
fn numbered(schema: &Schema) -> SchemaRef {
    let fields = schema
        .fields()
        .iter()
        .enumerate()
        .map(|(at, field)| Field::new(at.to_string(), field.data_type().clone(), true));
    Arc::new(Schema::new(fields.collect::<Vec<_>>()))
}

fn read_layout(input: &mut Reader) -> Result<Layout> {
    let (schema, stored_columns, carried_columns) =
        (read_stored_schema(input)?, input.number()?, input.number()?);
    let (all, first) = (numbered(&schema), |count: usize| Vec::from_iter(0..count));
    let column = |input: &mut Reader| -> Result<_> {
        all.fields().get(input.number::<usize>()?).cloned().ok_or_else(|| internal("no such column"))
    };
    let folder_types = input.list(|input| Ok(column(input)?.data_type().clone()))?;
    let order = input.list(|input| {
        let field = column(input)?;
        let key = KeyColumn::new(field.name(), field.data_type())?;
        Ok(key.with_descending(input.flag()?).with_nulls_first(input.flag()?))
    })?;
    let max_file_rows = input.number()?;
    let mut options = WriterOptions::default();
    for (name, value) in input.settings()? {
        options = options.with_setting(&name, &value)?;
    }
    let (user_metadata, zone_name) = (input.settings()?, input.text()?);
    let offsets = input.list(|input| Ok((input.number()?, input.number()?)))?;
    Ok(Layout {
        carried: all.project(&first(carried_columns))?.into(),
        stored: schema.project(&first(stored_columns))?.into(),
        folder_types,
        order: KeySpec::new(Vec::new(), order)?,
        max_file_rows,
        options: options.like_apache_orc(zone_name, offsets, user_metadata),
    })
}

fn write_cell<'a>(output: &'a mut Writer, cell: &Cell) -> &'a mut Writer {
    match cell {
        Cell::Null => output.text("null"),
        Cell::Number(number) => output.text("number").bytes(&number.to_be_bytes()),
        Cell::Bytes(bytes) => output.text("bytes").bytes(bytes),
    }
}

natives! {
    fn packerCreate(env, _, message: JByteArray<'local>) -> Handle {
        let mut input = Reader::new(env, &message)?;
        let schema = numbered(&*read_stored_schema(&mut input)?);
        let carried = input.number()?;
        let mut positions = || input.list(Reader::number::<usize>);
        let roles = Roles { carried, keys: positions()?, hashed: positions()?, folders: positions()? };
        let (plan, key_schema) = (Plan::from_bytes(&input.bytes()?)?, read_schema(&mut input)?);
        let packer = Packer::new(&schema, roles, (&plan, key_schema), input.number()?, input.number()?)?;
        Ok(Handle::new(Packing { schema, packer: Mutex::new(packer) }))
    }

    fn packerAdd(env, _, packer: Handle, lengths: JIntArray<'local>, buffers: JObjectArray<'local>) -> bool {
        let Packing { schema, packer } = packer.get()?;
        let batch = heap_columns::read(env, schema, &lengths, &buffers)?;
        Ok(exclusive(packer, "packer")?.add(&batch)?)
    }

    // Zeros fill the parcel up to a multiple of 8 bytes, the last four of which are its task.
    fn packerNext(env, _, packer: Handle) -> JByteArray<'local> {
        let Some(mut parcel) = exclusive(&packer.get::<Packing>()?.packer, "packer")?.next_parcel()? else {
            return Ok(JByteArray::default());
        };
        parcel.bytes.resize((parcel.bytes.len() + 4).next_multiple_of(8) - 4, 0);
        parcel.bytes.extend(parcel.task.to_le_bytes());
        Ok(env.byte_array_from_slice(&parcel.bytes)?)
    }

    fn unpackerCreate(env, _, message: JByteArray<'local>) -> Handle {
        let mut input = Reader::new(env, &message)?;
        let unpacker = Unpacker::new(read_layout(&mut input)?, input.number()?, input.text()?.into())?;
        Ok(Handle::new(Mutex::new(unpacker)))
    }

    fn unpackerAdd(env, _, unpacker: Handle, parcel: JByteArray<'local>, length: jint) -> () {
        let bytes = heap_columns::bytes(env, &parcel, usize::try_from(length).map_err(internal)?)?;
        Ok(exclusive(unpacker.get::<Mutex<Unpacker>>()?, "unpacker")?.add(&bytes)?)
    }

    fn unpackerNextFolder(env, _, unpacker: Handle) -> JByteArray<'local> {
        match exclusive(unpacker.get::<Mutex<Unpacker>>()?, "unpacker")?.next_folder()? {
            Some(cells) => Writer::default().list(&cells, write_cell).to_java(env),
            None => Ok(JByteArray::default()),
        }
    }

    fn unpackerWriteFile(env, class, unpacker: Handle, host: JObject<'local>) -> jlong {
        let mut unpacker = exclusive(unpacker.get::<Mutex<Unpacker>>()?, "unpacker")?;
        let write = || unpacker.write_file(BufWriter::with_capacity(MAX_WRITE_BYTES, Stream), &rebase);
        Ok(with_host(env, class, &host, write)?.cast_signed())
    }

    fn unpackerSpilledBytes(_, _, unpacker: Handle) -> jlong {
        Ok(exclusive(unpacker.get::<Mutex<Unpacker>>()?, "unpacker")?.spilled_bytes().cast_signed())
    }
}
