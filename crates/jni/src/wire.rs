//! Messages to and from Java: little-endian 64-bit numbers, and bytes and lists after their length.
//! The twin of `Wire.java`.

use jni::{Env, objects::JByteArray};
use orcsieve::{ColumnPath, ScanOptions};

use crate::guard::{Result, internal, invalid};

#[derive(Default)]
pub struct Writer(Vec<u8>);

impl Writer {
    pub fn number(&mut self, number: impl TryInto<i64>) -> &mut Self {
        self.0.extend(number.try_into().unwrap_or(i64::MAX).to_le_bytes());
        self
    }

    pub fn text(&mut self, text: &str) -> &mut Self {
        self.bytes(text.as_bytes())
    }

    pub fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.number(bytes.len()).0.extend(bytes);
        self
    }

    pub fn list<T>(
        &mut self,
        items: &[T],
        write: impl for<'a> Fn(&'a mut Self, &T) -> &'a mut Self,
    ) -> &mut Self {
        self.number(items.len());
        items.iter().fold(self, write)
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn to_java<'local>(&self, env: &mut Env<'local>) -> Result<JByteArray<'local>> {
        Ok(env.byte_array_from_slice(&self.0)?)
    }
}

pub struct Reader {
    bytes: Vec<u8>,
    position: usize,
}

impl Reader {
    pub fn new(env: &Env, message: &JByteArray) -> Result<Self> {
        Ok(Self::of(env.convert_byte_array(message)?))
    }

    pub fn of(bytes: Vec<u8>) -> Self {
        Self { bytes, position: 0 }
    }

    fn take(&mut self, length: usize) -> Result<&[u8]> {
        let bytes = self.bytes[self.position..].get(..length).ok_or_else(|| internal("a short message"))?;
        self.position += length;
        Ok(bytes)
    }

    pub fn number<T: TryFrom<i64>>(&mut self) -> Result<T> {
        let number = i64::from_le_bytes(self.take(8)?.try_into().map_err(internal)?);
        number.try_into().map_err(|_| invalid(format!("{number} is out of range")))
    }

    pub fn flag(&mut self) -> Result<bool> {
        Ok(self.number::<i64>()? != 0)
    }

    pub fn bytes(&mut self) -> Result<Vec<u8>> {
        let length = self.number()?;
        Ok(self.take(length)?.to_vec())
    }

    pub fn text(&mut self) -> Result<String> {
        String::from_utf8(self.bytes()?).map_err(internal)
    }

    pub fn list<T>(&mut self, mut read: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        (0..self.number::<usize>()?).map(|_| read(self)).collect()
    }

    /// A list of none or one.
    pub fn optional<T>(&mut self, read: impl FnMut(&mut Self) -> Result<T>) -> Result<Option<T>> {
        Ok(self.list(read)?.pop())
    }

    pub fn column(&mut self) -> Result<ColumnPath> {
        self.list(Self::text).map(ColumnPath::new)
    }

    pub fn settings(&mut self) -> Result<Vec<(String, String)>> {
        self.list(|input| Ok((input.text()?, input.text()?)))
    }

    pub fn scan_settings(&mut self) -> Result<ScanOptions> {
        let set = |options: ScanOptions, (name, value): &(String, String)| options.with_setting(name, value);
        Ok(self.settings()?.iter().try_fold(ScanOptions::default(), set)?)
    }
}

pub fn text(env: &Env, utf8: &JByteArray) -> Result<String> {
    String::from_utf8(env.convert_byte_array(utf8)?).map_err(internal)
}

/// The 128-bit number that Java keeps as two longs.
pub fn wide(low: i64, high: i64) -> i128 {
    i128::from(high) << 64 | i128::from(low.cast_unsigned())
}
