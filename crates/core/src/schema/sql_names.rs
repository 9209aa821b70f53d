//! Types under the names that SQL and `--schema` have for them, for messages and descriptions.

use std::{fmt, sync::LazyLock};

use arrow::datatypes::{DataType, FieldRef};
use regex::{Captures, Regex};

use super::{ORC_TYPE_KEY, children, of_file::quoted};

/// Shows a type as SQL names it, such as `array<bigint>`.
///
/// Not promised: it is public only for orcsieve's own crates.
#[doc(hidden)]
pub struct SqlType<'a>(pub &'a DataType);

impl SqlType<'_> {
    /// With the length of a `varchar` or `char`, which only the field knows.
    pub fn of_field(field: &FieldRef) -> String {
        field.metadata().get(ORC_TYPE_KEY).cloned().unwrap_or_else(|| SqlType(field.data_type()).to_string())
    }

    /// Two types that differ. Where SQL has one name for both, they get Arrow's.
    pub fn apart(first: &DataType, second: &DataType) -> [String; 2] {
        let names = [first, second].map(|data_type| SqlType(data_type).to_string());
        if names[0] == names[1] { [first, second].map(DataType::to_string) } else { names }
    }

    /// A message of Arrow's or DataFusion's with SQL's names for types. Quoted values stay as they are.
    pub fn in_message(message: &str) -> String {
        static NAMES: LazyLock<Option<Regex>> = LazyLock::new(|| {
            let plain = r"(?:(?:Large)?Utf8(?:View)?|Int(?:8|16|32|64)|Float(?:32|64)|Date32|Boolean)\b";
            let with_arguments = r"Decimal128(?:\(\d+, \d+\))?|Timestamp\([^()]*\)";
            Regex::new(&format!(r#"(?:^|\s)(?:'.*'|".*")|\b({plain}|{with_arguments})"#)).ok()
        });
        let renamed = |found: &Captures| match found.get(1).and_then(|name| name.as_str().parse().ok()) {
            Some(data_type) => SqlType(&data_type).to_string(),
            None if &found[0] == "Decimal128" => "decimal".to_owned(),
            None => found[0].to_owned(),
        };
        NAMES.as_ref().map_or(message.into(), |names| names.replace_all(message, renamed).into())
    }
}

impl fmt::Display for SqlType<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use DataType::*;
        let inner = || Vec::from_iter(children(self.0).iter().map(Self::of_field)).join(",");
        f.write_str(match self.0 {
            Boolean => "boolean",
            Int8 => "tinyint",
            Int16 => "smallint",
            Int32 => "int",
            Int64 => "bigint",
            UInt8 => "tinyint unsigned",
            UInt16 => "smallint unsigned",
            UInt32 => "int unsigned",
            UInt64 => "bigint unsigned",
            Float16 | Float32 => "float",
            Float64 => "double",
            Utf8 | LargeUtf8 | Utf8View => "string",
            Binary | LargeBinary | BinaryView | FixedSizeBinary(_) => "binary",
            Date32 | Date64 => "date",
            Time32(_) | Time64(_) => "time",
            Timestamp(_, None) => "timestamp",
            Timestamp(_, Some(_)) => "timestamp with local time zone",
            Interval(_) | Duration(_) => "interval",
            Null => "null",
            Decimal32(digits, places)
            | Decimal64(digits, places)
            | Decimal128(digits, places)
            | Decimal256(digits, places) => return write!(f, "decimal({digits},{places})"),
            List(item) | LargeList(item) | FixedSizeList(item, _) | ListView(item) | LargeListView(item) => {
                return write!(f, "array<{}>", Self::of_field(item));
            }
            Map(..) => return write!(f, "map<{}>", inner()),
            Union(..) => return write!(f, "uniontype<{}>", inner()),
            Struct(fields) => {
                let named = |field: &FieldRef| format!("{}:{}", quoted(field.name()), Self::of_field(field));
                return write!(f, "struct<{}>", Vec::from_iter(fields.iter().map(named)).join(","));
            }
            Dictionary(_, values) => return SqlType(values).fmt(f),
            RunEndEncoded(_, values) => return SqlType(values.data_type()).fmt(f),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::parse_schema;

    #[test]
    fn a_type_is_shown_as_a_schema_spells_it() {
        let text = "struct<a:map<varchar(3),array<decimal(12,2)>>,`b c`:uniontype<date,timestamp,binary>>";
        let fields = parse_schema(text).unwrap().fields().clone();
        assert_eq!(SqlType(&DataType::Struct(fields)).to_string(), text);
    }

    #[test]
    fn a_librarys_message_gets_sqls_names_outside_its_quotes() {
        let cases = [
            (
                "Cannot cast string 'it's Utf8' to value of Int32 type",
                "string 'it's Utf8' to value of int type",
            ),
            ("too large to store in a Decimal128 of precision 3", "in a decimal of precision 3"),
            ("Can't cast value 300 to type Int8", "to type tinyint"),
            (
                "from Timestamp(ns) to Decimal128(10, 2) or Utf8View",
                "from timestamp to decimal(10,2) or string",
            ),
        ];
        for (message, ending) in cases {
            assert!(SqlType::in_message(message).ends_with(ending), "{}", SqlType::in_message(message));
        }
    }
}
