//! `io.orcsieve.Predicate` and `Matcher`.

use jni::{
    Env,
    objects::{JByteArray, JClass, JObject, JObjectArray},
};
use orcsieve::{
    AddressRanges, Comparison, ListFile, Matcher, Predicate, Value,
    arrow::{
        array::{Array, ArrayRef},
        compute::prep_null_mask_filter,
        datatypes::Schema,
    },
};

use crate::{
    guard::{Result, internal, natives},
    handle::Handle,
    rows::Rows,
    types::read_schema,
    wire::{Reader, wide},
};

const NANOSECONDS: i128 = 1_000_000_000;

/// What the SQL in a predicate is planned with.
#[cfg_attr(not(feature = "sql"), expect(dead_code, reason = "only SQL needs them"))]
pub struct Context<'a> {
    pub env: &'a Env<'a>,
    pub class: &'a JClass<'a>,
    /// A `ListSource[]`.
    pub lists: &'a JObject<'a>,
    pub schema: &'a Schema,
}

impl Context<'_> {
    pub fn predicate(&self, input: &mut Reader) -> Result<Predicate> {
        let parts = |input: &mut Reader| input.list(|input| self.predicate(input));
        Ok(match input.text()?.as_str() {
            "and" => Predicate::and(parts(input)?),
            "or" => Predicate::or(parts(input)?),
            "not" => !parts(input)?.pop().ok_or_else(|| internal("NOT of nothing"))?,
            "constant" => Predicate::constant(input.number::<i64>().map(|n| (n >= 0).then_some(n > 0))?),
            #[cfg(feature = "sql")]
            "sql" => Handle(input.number()?).get::<crate::sql::Sql>()?.plan(self, input.number()?)?,
            test => leaf(test, input)?,
        })
    }
}

fn leaf(test: &str, input: &mut Reader) -> Result<Predicate> {
    let column = input.column()?;
    let comparison = match test {
        "null" => return Ok(Predicate::is_null(column)),
        "like" => return Ok(Predicate::like(column, input.text()?)),
        "regex" => return Ok(Predicate::regex(column, input.text()?)),
        "ranges" => {
            let list = ListFile::parse(&input.text()?, input.bytes()?)?;
            return Ok(Predicate::in_address_ranges(column, AddressRanges::from_list(&list)?.into()));
        }
        "in" => return Ok(Predicate::in_list(column, input.list(value)?)),
        "values" => {
            let (values, _list_source) = (Handle(input.number()?), input.number::<i32>()?);
            return Ok(Predicate::in_array(column, values.get::<ArrayRef>()?.clone()));
        }
        "=" => Comparison::Equal,
        "<>" => Comparison::NotEqual,
        "<" => Comparison::Less,
        "<=" => Comparison::LessOrEqual,
        ">" => Comparison::Greater,
        ">=" => Comparison::GreaterOrEqual,
        "<=>" => Comparison::NullSafeEqual,
        other => return Err(internal(format!("unknown test {other}"))),
    };
    Ok(Predicate::compare(column, comparison, value(input)?))
}

fn value(input: &mut Reader) -> Result<Value> {
    Ok(match input.text()?.as_str() {
        "null" => Value::Null,
        "boolean" => Value::Boolean(input.flag()?),
        "integer" => Value::Integer(input.number()?),
        "float" => Value::Float(f64::from_bits(input.number::<i64>()?.cast_unsigned())),
        "decimal" => {
            Value::Decimal { unscaled: wide(input.number()?, input.number()?), scale: input.number()? }
        }
        "string" => Value::String(input.text()?),
        "binary" => Value::Binary(input.bytes()?),
        "date" => Value::Date(input.number()?),
        "timestamp" => Value::Timestamp(input.number::<i128>()? * NANOSECONDS + input.number::<i128>()?),
        other => return Err(internal(format!("unknown value {other}"))),
    })
}

natives! {
    fn valuesCreate(env, _, rows: JObjectArray<'local>) -> Handle {
        Ok(Handle::new(Rows::new(env, &rows)?.batch.column(0).clone()))
    }

    fn matcherCreate(env, class, message: JByteArray<'local>, lists: JObject<'local>) -> Handle {
        let mut input = Reader::new(env, &message)?;
        let schema = read_schema(&mut input)?;
        let filter = Context { env, class, lists: &lists, schema: &schema }.predicate(&mut input)?;
        Ok(Handle::new(Matcher::new(&filter, &schema)?))
    }

    fn matcherTest(env, _, matcher: Handle, rows: JObjectArray<'local>) -> JByteArray<'local> {
        let mut mask = matcher.get::<Matcher>()?.evaluate(&Rows::new(env, &rows)?.batch)?;
        if mask.null_count() > 0 {
            mask = prep_null_mask_filter(&mask);
        }
        let mut bits = vec![0_u8; mask.len().div_ceil(8)];
        mask.values().set_indices().for_each(|row| bits[row / 8] |= 1 << (row % 8));
        Ok(env.byte_array_from_slice(&bits)?)
    }
}

#[cfg(not(feature = "sql"))]
natives! {
    fn sqlParse(_, _, _text: JByteArray<'local>, _has_lists: bool) -> Handle {
        let message = "this build of orcsieve has no SQL filters";
        Err(orcsieve::Error::new(orcsieve::ErrorKind::Unsupported, message).into())
    }
}
