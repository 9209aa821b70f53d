//! Floats and doubles among other numbers. They compare as in Spark, and a constant takes their width.

use std::sync::Arc;

use datafusion_expr::Expr;
use orcsieve::arrow::{
    array::{ArrayRef, AsArray},
    datatypes::{DataType, Float64Type},
};

use super::Planner;
use crate::{error::Result, functions::Kernel, literal};

/// Whether DataFusion's function of this name compares its arguments, or gives them back unchanged.
pub(super) fn compares_or_chooses(name: &str) -> bool {
    name.starts_with("array_")
        || matches!(
            name,
            "coalesce" | "greatest" | "least" | "make_array" | "nanvl" | "nullif" | "nvl" | "nvl2"
        )
}

/// The type of an array's elements, or else `data_type` itself.
fn element_type(data_type: &DataType) -> &DataType {
    match data_type {
        DataType::List(element) => element.data_type(),
        _ => data_type,
    }
}

/// Whether DataFusion could not join this type with a `float` and keep both.
fn is_double_or_decimal(data_type: &DataType) -> bool {
    *data_type == DataType::Float64 || data_type.is_decimal()
}

impl Planner<'_> {
    /// Makes floats of the fractional constants among `exprs`, if the other fractions there are
    /// floats. Otherwise `coalesce(x, 0.0)` would be a double, and differ from 19.99 where `x` does not.
    pub(super) fn constants_as_floats(&self, exprs: Vec<Expr>) -> Result<Vec<Expr>> {
        let mut varying_types = Vec::new();
        for expr in exprs.iter().filter(|expr| expr.any_column_refs()) {
            varying_types.push(element_type(&self.type_of(expr)?).clone());
        }
        if !varying_types.contains(&DataType::Float32) || varying_types.iter().any(is_double_or_decimal) {
            return Ok(exprs);
        }
        exprs.into_iter().map(|expr| self.constant_as_float(expr)).collect()
    }

    fn constant_as_float(&self, expr: Expr) -> Result<Expr> {
        let data_type = self.type_of(&expr)?;
        if !is_double_or_decimal(element_type(&data_type)) {
            return Ok(expr);
        }
        if matches!(data_type, DataType::List(_)) {
            return self.cast(expr, &DataType::new_list(DataType::Float32, true));
        }
        let constant = expr.as_literal().and_then(literal::from_scalar);
        match constant.and_then(|constant| constant.nearest_float()) {
            Some(_) => self.cast(expr, &DataType::Float32),
            None => Ok(expr),
        }
    }

    /// Makes the decimals among `exprs` doubles if a float is among them too. DataFusion would make
    /// the float a decimal, which has no NaN.
    pub(super) fn let_floats_win(&self, exprs: Vec<Expr>) -> Result<Vec<Expr>> {
        let types = exprs.iter().map(|expr| self.type_of(expr)).collect::<Result<Vec<_>>>()?;
        if !types.iter().any(|data_type| element_type(data_type).is_floating()) {
            return Ok(exprs);
        }
        let convert = |(expr, data_type): (Expr, &DataType)| match data_type {
            DataType::List(element) if element.data_type().is_decimal() => {
                self.cast(expr, &DataType::new_list(DataType::Float64, true))
            }
            _ if data_type.is_decimal() => self.cast(expr, &DataType::Float64),
            _ => Ok(expr),
        };
        exprs.into_iter().zip(&types).map(convert).collect()
    }

    /// A number as a double with one NaN and one zero, which Arrow's total order compares as Spark does.
    pub(super) fn canonical_double(&self, expr: Expr) -> Result<Expr> {
        let body = |arrays: &[ArrayRef], _| {
            let canonical = |number: f64| if number.is_nan() { f64::NAN } else { number + 0.0 };
            Ok(Arc::new(arrays[0].as_primitive::<Float64Type>().unary::<_, Float64Type>(canonical)) as _)
        };
        let kernel = Kernel::new("canonical", vec![DataType::Float64], DataType::Float64, body);
        Ok(self.folded(kernel.call(vec![self.cast(expr, &DataType::Float64)?])))
    }

    /// [`Planner::canonical_double`] in a float's own width. Any other value stays as it is.
    pub(super) fn canonical(&self, expr: Expr) -> Result<Expr> {
        let data_type = self.type_of(&expr)?;
        if data_type.is_floating() { self.cast(self.canonical_double(expr)?, &data_type) } else { Ok(expr) }
    }
}
