//! The parts of structs, maps and arrays. Core finds those of a map or an array at a constant key.

use datafusion_expr::{Expr, expr::ScalarFunction, lit};
use orcsieve::{Subscript, Value, arrow::datatypes::DataType, find_column};

use super::{Planner, comparisons::is_lossless, patterns::constant_text};
use crate::{
    error::{Result, invalid},
    functions::{self, Kernel},
    literal::{self, type_name},
};

fn constant(expr: &Expr) -> Option<Value> {
    expr.as_literal().and_then(literal::from_scalar).filter(|value| *value != Value::Null)
}

impl Planner<'_> {
    /// A field of a struct, a value of a map or an element of an array; null if there is none.
    pub(super) fn element(&self, whole: Expr, key: Expr) -> Result<Expr> {
        let whole_type = self.type_of(&whole)?;
        match (&whole_type, constant_text(&key)) {
            (DataType::Struct(fields), Some(name)) => {
                let name = fields[find_column(fields, name)?].name();
                self.built_in("get_field", vec![whole, lit(name)])
            }
            (DataType::Map(..), _) => {
                let values = self.built_in("map_extract", vec![whole, key])?;
                match self.at_constant_key(&values, &whole_type) {
                    Some(value) => Ok(value),
                    None => self.element(values, lit(1_i64)),
                }
            }
            // Spark counts subscripts from 0, so this is a mistake that would silently match nothing.
            (DataType::List(_), _) if key == lit(0_i64) => {
                Err(invalid("the first element of an array is [1]"))
            }
            (DataType::List(_), None) => {
                let element = self.built_in("array_element", vec![whole, key])?;
                Ok(self.at_constant_key(&element, &whole_type).unwrap_or(element))
            }
            (other, _) => {
                let (kind, key_kind) = (type_name(other), type_name(&self.type_of(&key)?));
                Err(invalid(format!("a value of type {kind} has no parts to look up by {key_kind}")))
            }
        }
    }

    /// Core's look-up in place of DataFusion's `call`, which has given the key its type.
    fn at_constant_key(&self, call: &Expr, whole_type: &DataType) -> Option<Expr> {
        let Expr::ScalarFunction(ScalarFunction { args, .. }) = call else { return None };
        let [whole, key] = &args[..] else { return None };
        let whole = match whole {
            Expr::Cast(cast) if self.type_of(whole).ok()? != *whole_type => &cast.expr,
            _ => whole,
        };
        let key = constant(key)?;
        let subscript = Subscript::new(whole_type, &key).ok()?;
        let element_type = subscript.element_type().clone();
        let look_up = move |arrays: &[_], _| Ok(subscript.elements(&arrays[0])?);
        Some(
            Kernel::new("element", vec![whole_type.clone()], element_type, look_up)
                .with_key(key)
                .call(vec![whole.clone()]),
        )
    }

    /// What is under a cast of an array that changes no element, or else `expr` itself.
    fn under_lossless_cast<'e>(&self, expr: &'e Expr) -> &'e Expr {
        if let Expr::Cast(cast) = expr
            && let (Ok(DataType::List(from)), DataType::List(to)) =
                (self.type_of(&cast.expr), cast.field.data_type())
            && (from.data_type() == to.data_type() || is_lossless(from.data_type(), to.data_type()))
        {
            return &cast.expr;
        }
        expr
    }

    /// The array and the constant, if `value` asks whether the one holds the other and core can tell.
    pub(super) fn as_search(&self, value: &Expr) -> Option<(Expr, Value)> {
        let Expr::ScalarFunction(ScalarFunction { func, args }) = value else { return None };
        let [array, sought] = &args[..] else { return None };
        if func.name() != "array_has" || functions::built_in("array_has").as_ref() != Some(func) {
            return None;
        }
        // DataFusion tells the two zeros of a float apart, and must mean the same by a constant as by a column.
        if self.type_of(sought).ok()?.is_floating() {
            return None;
        }
        let array = self.under_lossless_cast(array);
        let DataType::List(element) = self.type_of(array).ok()? else { return None };
        let sought = literal::coerce(constant(sought)?, element.data_type())?;
        Some((array.clone(), sought))
    }
}
