//! `io.orcsieve.ListFile`.

use std::net::IpAddr;

use jni::{Env, objects::JByteArray};
use orcsieve::{AddressRanges, ListFile};

use crate::{
    guard::{Result, natives},
    wire::{self, Reader, Writer},
};

fn parse(env: &Env, name: &JByteArray, file: &JByteArray) -> Result<ListFile> {
    Ok(ListFile::parse(&wire::text(env, name)?, env.convert_byte_array(file)?)?)
}

/// Each address crosses as its 4 or 16 bytes.
fn bounds_to_java<'local>(env: &mut Env<'local>, ranges: &AddressRanges) -> Result<JByteArray<'local>> {
    let addresses: Vec<IpAddr> = ranges.bounds().flatten().collect();
    let mut message = Writer::default();
    message.list(&addresses, |message, address| match address {
        IpAddr::V4(address) => message.bytes(&address.octets()),
        IpAddr::V6(address) => message.bytes(&address.octets()),
    });
    message.to_java(env)
}

natives! {
    fn listEntries(env, _, name: JByteArray<'local>, file: JByteArray<'local>, are_texts: bool) -> JByteArray<'local> {
        let list = parse(env, &name, &file)?;
        let joined = match are_texts {
            true => list.texts()?.iter().flatten().collect::<Vec<_>>().join("\n"),
            false => list.entries().collect::<Vec<_>>().join("\n"),
        };
        // No entry holds a line break, and this way the message is no longer than the file.
        Ok(env.byte_array_from_slice(joined.as_bytes())?)
    }

    fn listRefuseUnreadable(env, _, name: JByteArray<'local>, file: JByteArray<'local>, message: JByteArray<'local>) -> () {
        let mut input = Reader::new(env, &message)?;
        let expected = input.text()?;
        let unreadable = input.list(Reader::number::<usize>)?;
        Ok(parse(env, &name, &file)?.refuse_unreadable(unreadable, &expected)?)
    }

    fn listRanges(env, _, name: JByteArray<'local>, file: JByteArray<'local>) -> JByteArray<'local> {
        let ranges = AddressRanges::from_list(&parse(env, &name, &file)?)?;
        bounds_to_java(env, &ranges)
    }

    fn rangesParse(env, _, texts: JByteArray<'local>) -> JByteArray<'local> {
        let ranges = AddressRanges::parse(&Reader::new(env, &texts)?.list(Reader::text)?)?;
        bounds_to_java(env, &ranges)
    }
}
