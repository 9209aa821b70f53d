//! Calls of functions.

use std::sync::Arc;

use datafusion_expr::{Expr, Volatility, expr::ScalarFunction};
use datafusion_sql::sqlparser::ast::{
    Expr as Sql, Function, FunctionArg, FunctionArgExpr, FunctionArguments,
};
use orcsieve::{AddressRanges, Value, arrow::datatypes::DataType};

use super::{Planner, Term, spark::ADDED};
use crate::{
    condition::{Condition, Test},
    error::{Result, invalid},
    functions,
    lists::ListName,
    literal::type_name,
    syntax::label,
};

/// The functions that are planned here, and how each is called.
const USAGE: [(&str, &str); 7] = [
    ("value_exist_in_file", "VALUE_EXIST_IN_FILE(value, 'path'[, 'column'])"),
    ("ip_in_cidr", "IP_IN_CIDR(address, 'range', ...)"),
    ("ip_in_cidr_file", "IP_IN_CIDR_FILE(address, 'path'[, 'column'])"),
    ("isnull", "isnull(value)"),
    ("isnotnull", "isnotnull(value)"),
    ("if", "if(condition, value, value)"),
    ("element_at", "element_at(array or map, key)"),
];

fn name_of(function: &Function) -> String {
    function.name.to_string().to_lowercase()
}

/// The arguments of a call, unless it has more than a plain list of them.
fn plain_arguments(function: &Function) -> Option<Vec<&Sql>> {
    let Function {
        parameters: FunctionArguments::None, filter: None, null_treatment: None, over: None, ..
    } = function
    else {
        return None;
    };
    match &function.args {
        FunctionArguments::None => Some(Vec::new()),
        FunctionArguments::List(list)
            if list.duplicate_treatment.is_none()
                && list.clauses.is_empty()
                && function.within_group.is_empty() =>
        {
            let arguments = list.args.iter().map(|argument| match argument {
                FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) => Some(expr),
                _ => None,
            });
            arguments.collect()
        }
        _ => None,
    }
}

impl Planner<'_> {
    /// The condition, if `function` is one of those that are tests.
    pub(super) fn condition_by_call(&mut self, function: &Function) -> Result<Option<Condition>> {
        let name = name_of(function);
        let Some(arguments) =
            plain_arguments(function).filter(|_| !self.filter.functions.contains_key(&name))
        else {
            return Ok(None);
        };
        let condition = match (functions::usual_name(&name), arguments.as_slice()) {
            ("isnull" | "isnotnull", [value]) => self.is_null(value)?.negated_if(name == "isnotnull"),
            (name @ ("starts_with" | "ends_with" | "contains"), [text, part]) => {
                self.has_part(name, text, part)?
            }
            ("regexp_like", [text, pattern]) => self.regex(text, pattern, "")?,
            ("regexp_like", [text, pattern, flags]) => {
                let flags = self.constant_string(flags, "the flags")?;
                self.regex(text, pattern, &flags)?
            }
            ("value_exist_in_file", [value, path, column @ ..]) if column.len() < 2 => {
                self.in_file(value, path, column)?
            }
            ("ip_in_cidr", [address, ranges @ ..]) if !ranges.is_empty() => {
                let address = self.address(address)?;
                let texts = ranges.iter().map(|range| self.constant_string(range, "a range"));
                let ranges = AddressRanges::parse(&texts.collect::<Result<Vec<_>>>()?).map_err(invalid)?;
                self.test(address, Test::InRanges(Arc::new(ranges)))?
            }
            ("ip_in_cidr_file", [address, path, column @ ..]) if column.len() < 2 => {
                let (address, list) = (self.address(address)?, self.list_name(path, column)?);
                self.test(address, Test::InRanges(self.filter.lists.ranges(&list)?))?
            }
            _ => return Ok(None),
        };
        Ok(Some(condition))
    }

    pub(super) fn constant_string(&mut self, syntax: &Sql, role: &str) -> Result<String> {
        match self.operand(syntax)?.term {
            Term::Constant(Value::String(text)) => Ok(text),
            _ => Err(invalid(format!("{role} must be a constant string, not `{}`", label(syntax)))),
        }
    }

    fn list_name(&mut self, path: &Sql, column: &[&Sql]) -> Result<ListName> {
        let column =
            column.first().map(|column| self.constant_string(column, "the list's column")).transpose()?;
        Ok(ListName { path: self.constant_string(path, "the path")?, column })
    }

    fn in_file(&mut self, syntax: &Sql, path: &Sql, column: &[&Sql]) -> Result<Condition> {
        let (value, list) = (self.value(syntax)?, self.list_name(path, column)?);
        let Some(subject) = self.subject(syntax, &value)? else {
            let kind = type_name(&self.type_of(&value)?);
            return Err(invalid(format!("`{}` has type {kind}, which a list cannot hold", label(syntax))));
        };
        self.test(subject.expr, Test::InArray(self.filter.lists.values(&list, &subject.data_type)?))
    }

    fn address(&mut self, syntax: &Sql) -> Result<Expr> {
        let value = self.value(syntax)?;
        match self.subject(syntax, &value)? {
            Some(subject) if matches!(subject.data_type, DataType::Utf8 | DataType::Binary) => {
                Ok(subject.expr)
            }
            _ => {
                let (name, kind) = (label(syntax), type_name(&self.type_of(&value)?));
                Err(invalid(format!(
                    "`{name}` has type {kind}, but an IP address must be a string or binary"
                )))
            }
        }
    }

    /// A call that is not a test.
    pub(super) fn call(&mut self, function: &Function) -> Result<Expr> {
        let written = name_of(function);
        let name = functions::usual_name(&written);
        let registered = self.filter.functions.get(&written);
        let usage = USAGE.iter().find(|(known, _)| *known == name).map(|(_, usage)| usage.to_string());
        let added = ADDED.iter().find(|(known, _)| *known == name);
        let usage = usage.or(added.map(|(_, arguments)| format!("{name}({arguments})")));
        if function.over.is_some() {
            return Err(invalid(format!(
                "`{written}` with OVER is a window, and a filter sees one row at a time"
            )));
        }
        if registered.is_none() && usage.is_none() && functions::built_in(name).is_none() {
            let others = self.filter.functions.keys().map(String::as_str);
            return Err(functions::unknown(
                name,
                others.chain(USAGE.map(|(name, _)| name)).chain(ADDED.map(|(name, _)| name)),
            ));
        }
        let arguments = plain_arguments(function)
            .ok_or_else(|| invalid(format!("`{written}` takes a plain list of arguments")))?;
        if let (None, "if", [condition, then, otherwise]) = (registered, name, arguments.as_slice()) {
            let branch = (self.condition(condition)?, self.value(then)?);
            let otherwise = self.value(otherwise)?;
            return self.case(vec![branch], Some(otherwise));
        }
        let values = arguments.iter().map(|argument| self.value(argument)).collect::<Result<Vec<_>>>()?;
        if let Some(kernel) = registered {
            let types = kernel.argument_types();
            if values.len() != types.len() {
                return Err(invalid(format!(
                    "`{written}` takes {} argument(s), not {}",
                    types.len(),
                    values.len()
                )));
            }
            let values = values.into_iter().zip(types).map(|(value, data_type)| self.cast(value, data_type));
            return Ok(self.folded(kernel.clone().call(values.collect::<Result<_>>()?)));
        }
        if let Some(call) = self.spark_call(name, &values)? {
            return Ok(call);
        }
        match (name, values.as_slice(), usage) {
            ("element_at", [whole, key], _) => self.element(whole.clone(), key.clone()),
            (_, _, Some(usage)) => Err(invalid(format!("wrong arguments; the call is {usage}"))),
            _ => self.built_in(name, values),
        }
    }

    /// A call of DataFusion's function `name`.
    pub(super) fn built_in(&self, name: &str, arguments: Vec<Expr>) -> Result<Expr> {
        let function = functions::built_in(name).ok_or_else(|| functions::unknown(name, [].into_iter()))?;
        if function.signature().volatility == Volatility::Volatile {
            return Err(invalid(format!(
                "`{name}` is volatile, and a filter must depend on the row's values alone"
            )));
        }
        Ok(self.folded(self.typed_call(ScalarFunction::new_udf(function, arguments))?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manual_lists_every_function() {
        let page =
            std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/functions.md")).unwrap();
        let page = page.to_lowercase();
        let usable =
            functions::all().filter(|function| function.signature().volatility != Volatility::Volatile);
        let names =
            usable.map(|function| function.name()).chain(USAGE.iter().chain(&ADDED).map(|(name, _)| *name));
        let is_listed =
            |name: &&str| page.contains(&format!("`{name}`")) || page.contains(&format!("`{name}("));
        assert_eq!(Vec::from_iter(names.filter(|name| !is_listed(name))), [""; 0]);
    }
}
