//! `md5` and `sha2`, as lower-case hexadecimal text.

use std::{fmt::LowerHex, sync::Arc};

use datafusion_expr::Expr;
use md5::Md5;
use orcsieve::{
    Value,
    arrow::{
        array::{ArrayRef, AsArray, StringArray},
        datatypes::DataType,
    },
};
use sha2::{Digest, Sha224, Sha256, Sha384, Sha512, digest::Output};

use crate::{
    error::{Result, invalid},
    functions::Kernel,
    literal,
    plan::Planner,
};

fn digests<D: Digest>(arrays: &[ArrayRef], _: usize) -> Result<ArrayRef>
where
    Output<D>: LowerHex,
{
    let texts = arrays[0].as_binary::<i32>().iter().map(|bytes| Some(format!("{:x}", D::digest(bytes?))));
    Ok(Arc::new(StringArray::from_iter(texts)))
}

impl Planner<'_> {
    pub(super) fn digest_call(&self, name: &str, arguments: &[Expr]) -> Result<Option<Expr>> {
        let (value, body): (_, fn(&[ArrayRef], usize) -> _) = match (name, arguments) {
            ("md5", [value]) => (value, digests::<Md5>),
            ("sha2", [value, bits]) => match bits.as_literal().and_then(literal::from_scalar) {
                Some(Value::Integer(224)) => (value, digests::<Sha224>),
                Some(Value::Integer(0 | 256)) => (value, digests::<Sha256>),
                Some(Value::Integer(384)) => (value, digests::<Sha384>),
                Some(Value::Integer(512)) => (value, digests::<Sha512>),
                _ => return Err(invalid("the bits of `sha2` must be 224, 256, 384 or 512")),
            },
            _ => return Ok(None),
        };
        let bytes = match self.type_of(value)? {
            DataType::Binary => value.clone(),
            _ => self.cast(self.as_text(value)?, &DataType::Binary)?,
        };
        Ok(Some(
            self.folded(Kernel::new(name, vec![DataType::Binary], DataType::Utf8, body).call(vec![bytes])),
        ))
    }
}
