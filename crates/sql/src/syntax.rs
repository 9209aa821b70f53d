//! Text to a syntax tree of bounded depth, with sqlparser.

use std::{cell::Cell, mem, ops::ControlFlow, thread};

use datafusion_sql::sqlparser::{
    ast::{BinaryOperator, Expr, Query, Value, Visit, VisitMut, Visitor, VisitorMut, visit_expressions},
    dialect::Dialect,
    keywords::Keyword,
    parser::{Parser, ParserError},
    tokenizer::{Token, Tokenizer},
};
use orcsieve::{Error, ErrorKind};

use crate::error::{Fault, Result, invalid};

/// The deepest nesting of operators, calls and parentheses. A run of N `AND`s or `OR`s counts as log₂ N.
const MAX_DEPTH: usize = 128;
/// The most names, keywords, operators and parentheses. Values in lists do not count.
const MAX_STRUCTURE_TOKENS: usize = 1_000_000;
/// The stack for parsing or planning [`MAX_DEPTH`] levels in unoptimised code.
const STACK_BYTES: usize = 32 << 20;
/// The parser makes a run of operators a tree as deep as the run is long, and dropping it recurses.
const STACK_BYTES_PER_TOKEN: usize = 256;
const MAX_LABEL_CHARS: usize = 200;
const MAX_SHORT_NODES: usize = 256;

/// Standard SQL, with Spark's backticks and operators.
#[derive(Debug, Default)]
struct FilterDialect {
    /// How many more operands the parser may start. It reads a call such as `floor(...)` a second
    /// way when the first fails, so a mistake inside N of them would take 2^N steps.
    attempts_left: Cell<usize>,
}

impl Dialect for FilterDialect {
    fn is_identifier_start(&self, ch: char) -> bool {
        ch.is_alphabetic() || ch == '_'
    }

    fn is_identifier_part(&self, ch: char) -> bool {
        ch.is_alphanumeric() || ch == '_'
    }

    /// The parser retries any other keyword as a name after an error, which hides the error.
    fn is_reserved_for_identifier(&self, keyword: Keyword) -> bool {
        matches!(keyword, Keyword::CASE | Keyword::CAST | Keyword::NOT | Keyword::TRY_CAST)
    }

    fn supports_bang_not_operator(&self) -> bool {
        true
    }

    fn supports_bitwise_shift_operators(&self) -> bool {
        true
    }

    fn supports_long_type_as_bigint(&self) -> bool {
        true
    }

    fn supports_nested_comments(&self) -> bool {
        true
    }

    /// `interval` is a column unless an amount follows it.
    fn parse_prefix(&self, parser: &mut Parser) -> Option<std::result::Result<Expr, ParserError>> {
        let Some(attempts_left) = self.attempts_left.get().checked_sub(1) else {
            return Some(Err(ParserError::ParserError("there is a mistake inside nested calls".into())));
        };
        self.attempts_left.set(attempts_left);
        let [first, second, third, fourth] = parser.peek_tokens_ref().map(|token| &token.token);
        // sqlparser would first try to read a type, which takes most of the time of a long list.
        if matches!(
            (first, second),
            (Token::Number(..) | Token::SingleQuotedString(_), Token::Comma | Token::RParen)
        ) {
            return Some(parser.parse_value().map(Expr::Value));
        }
        let has_amount = match (second, third, fourth) {
            (Token::Minus, Token::Number(..), Token::Word(unit)) => {
                !matches!(unit.keyword, Keyword::AND | Keyword::OR)
            }
            _ => matches!(second, Token::Number(..) | Token::SingleQuotedString(_)),
        };
        let is_column =
            matches!(first, Token::Word(word) if word.keyword == Keyword::INTERVAL) && !has_amount;
        is_column.then(|| parser.parse_identifier().map(Expr::Identifier))
    }

    /// sqlparser's own rules for these operators take a following `AND` into the right operand.
    fn parse_infix(
        &self,
        parser: &mut Parser,
        left: &Expr,
        precedence: u8,
    ) -> Option<std::result::Result<Expr, ParserError>> {
        use Keyword::{DISTINCT, DIV, FROM, IS, NOT};
        let build: fn(_, _) -> Expr = if parser.parse_keywords(&[IS, DISTINCT, FROM]) {
            Expr::IsDistinctFrom
        } else if parser.parse_keywords(&[IS, NOT, DISTINCT, FROM]) {
            Expr::IsNotDistinctFrom
        } else if parser.parse_keyword(DIV) {
            |left, right| Expr::BinaryOp { left, op: BinaryOperator::MyIntegerDivide, right }
        } else {
            return None;
        };
        // The operand is only lent, and cloning recurses.
        if Visit::visit(left, &mut Depth(0)).is_break() {
            return Some(Err(ParserError::RecursionLimitExceeded));
        }
        Some(parser.parse_subexpr(precedence).map(|right| build(Box::new(left.clone()), Box::new(right))))
    }
}

/// Stops a walk that goes deeper than [`MAX_DEPTH`].
struct Depth(usize);

impl Visitor for Depth {
    type Break = ();

    fn pre_visit_expr(&mut self, _: &Expr) -> ControlFlow<()> {
        self.0 += 1;
        if self.0 > MAX_DEPTH { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn post_visit_expr(&mut self, _: &Expr) -> ControlFlow<()> {
        self.0 -= 1;
        ControlFlow::Continue(())
    }
}

/// Balances runs of `AND` and `OR`, and refuses subqueries and deep nesting.
struct Shape {
    /// For each open level, its operator if that is `AND` or `OR`.
    path: Vec<Option<BinaryOperator>>,
}

impl VisitorMut for Shape {
    type Break = Fault;

    fn pre_visit_query(&mut self, _: &mut Query) -> ControlFlow<Fault> {
        ControlFlow::Break(invalid(
            "a filter cannot hold a subquery; for a long list use VALUE_EXIST_IN_FILE",
        ))
    }

    fn pre_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<Fault> {
        let junction = match expr {
            Expr::BinaryOp { op: op @ (BinaryOperator::And | BinaryOperator::Or), .. } => Some(op.clone()),
            _ => None,
        };
        if let Some(op) = &junction
            && self.path.last() != Some(&junction)
        {
            let mut parts = take_run(mem::replace(expr, Expr::value(Value::Null)), op);
            let count = parts.len();
            *expr = balanced(&mut parts, count, op);
        }
        self.path.push(junction);
        if self.path.len() > MAX_DEPTH { ControlFlow::Break(too_deep()) } else { ControlFlow::Continue(()) }
    }

    fn post_visit_expr(&mut self, _: &mut Expr) -> ControlFlow<Fault> {
        self.path.pop();
        ControlFlow::Continue(())
    }
}

/// The operands of a run of `junction`, last first. Query builders put parentheses around each step.
fn take_run(run: Expr, junction: &BinaryOperator) -> Vec<Expr> {
    let (mut pending, mut parts) = (vec![run], Vec::new());
    while let Some(expr) = pending.pop() {
        match expr {
            Expr::BinaryOp { left, op, right } if op == *junction => pending.extend([*left, *right]),
            Expr::Nested(inner) if matches!(&*inner, Expr::BinaryOp { op, .. } if op == junction) => {
                pending.push(*inner);
            }
            part => parts.push(part),
        }
    }
    parts
}

/// Joins `count` operands from the end of `parts`.
fn balanced(parts: &mut Vec<Expr>, count: usize, op: &BinaryOperator) -> Expr {
    if count == 1 {
        return parts.pop().unwrap_or(Expr::value(Value::Null));
    }
    let left = Box::new(balanced(parts, count / 2, op));
    Expr::BinaryOp { left, op: op.clone(), right: Box::new(balanced(parts, count - count / 2, op)) }
}

fn too_deep() -> Fault {
    Error::new(ErrorKind::LimitExceeded, format!("the filter is nested more than {MAX_DEPTH} levels deep"))
        .into()
}

pub(crate) fn bad_syntax(error: ParserError) -> Fault {
    match error {
        ParserError::RecursionLimitExceeded => too_deep(),
        ParserError::ParserError(message) | ParserError::TokenizerError(message) => {
            let message = message.replace("Expected: ", "expected ").replace("found: EOF", "found the end");
            let message = message.replace("found: ", "found ").replace("at Line: ", "at line ");
            invalid(format!("bad SQL: {}", message.replace(", Column: ", ", column ")))
        }
    }
}

/// Parses one expression, and nothing after it.
pub(crate) fn parse(sql: &str) -> Result<Expr> {
    parse_with(sql, |parser| {
        match &parser.peek_token_ref().token {
            Token::EOF => return Err(invalid("the filter is empty")),
            Token::Word(word) if matches!(word.keyword, Keyword::SELECT | Keyword::WHERE) => {
                return Err(invalid("a filter is only the condition that would follow WHERE"));
            }
            _ => {}
        }
        let expr = expression(parser)?;
        match parser.peek_token_ref().token {
            Token::EOF => Ok(expr),
            _ => parser.expected_ref("the end of the filter", parser.peek_token_ref()).map_err(bad_syntax),
        }
    })
}

/// The expression that comes next.
pub(crate) fn expression(parser: &mut Parser) -> Result<Expr> {
    let mut expr = parser.parse_expr().map_err(bad_syntax)?;
    match VisitMut::visit(&mut expr, &mut Shape { path: Vec::new() }) {
        ControlFlow::Break(fault) => Err(fault),
        ControlFlow::Continue(()) => Ok(expr),
    }
}

/// Lets `read` parse `sql`, within the limits on its size.
pub(crate) fn parse_with<T: Send>(
    sql: &str,
    read: impl FnOnce(&mut Parser) -> Result<T> + Send,
) -> Result<T> {
    let tokens = Tokenizer::new(&FilterDialect::default(), sql.trim_start_matches('\u{feff}'))
        .tokenize_with_location();
    let tokens = tokens.map_err(|error| bad_syntax(error.into()))?;
    if tokens.iter().any(|token| token.token == Token::Overlap) {
        return Err(invalid("bad SQL: write AND for &&"));
    }
    let is_value = |token: &Token| {
        use Token::{Comma, Number, SingleQuotedString, Whitespace};
        matches!(token, Whitespace(_) | Comma | Number(..) | SingleQuotedString(_))
    };
    let structure = tokens.iter().filter(|token| !is_value(&token.token)).count();
    if structure > MAX_STRUCTURE_TOKENS {
        let message = format!("the filter has more than {MAX_STRUCTURE_TOKENS} names and operators");
        return Err(Error::new(ErrorKind::LimitExceeded, message).into());
    }
    on_own_stack(structure * STACK_BYTES_PER_TOKEN, || {
        let dialect = FilterDialect { attempts_left: Cell::new(tokens.len() * 8 + 1000) };
        let parser = Parser::new(&dialect).with_recursion_limit(MAX_DEPTH);
        read(&mut parser.with_tokens_with_locations(tokens))
    })
}

/// Runs `work` on a thread of its own, and makes a panic an error. The parser and the planner take
/// tens of kilobytes of stack for each level, and a JVM's threads have one megabyte.
pub(crate) fn on_own_stack<T: Send>(
    extra_bytes: usize,
    work: impl FnOnce() -> Result<T> + Send,
) -> Result<T> {
    thread::scope(|scope| {
        let thread = thread::Builder::new().name("orcsieve-sql".into()).stack_size(STACK_BYTES + extra_bytes);
        let running = thread.spawn_scoped(scope, work);
        let running = running.map_err(|error| Error::from(error).at("starting the SQL planner"))?;
        running.join().map_err(|payload| Error::from_panic(&*payload))?
    })
}

/// The operands of a run of `junction` in written order; `expr` itself if it is no such run.
pub(crate) fn operands<'a>(expr: &'a Expr, junction: &BinaryOperator) -> Vec<&'a Expr> {
    let (mut pending, mut parts) = (vec![expr], Vec::new());
    while let Some(expr) = pending.pop() {
        match unwrapped(expr) {
            Expr::BinaryOp { left, op, right } if op == junction => pending.extend([&**right, &**left]),
            _ => parts.push(expr),
        }
    }
    parts
}

/// `expr` without the parentheses around it.
pub(crate) fn unwrapped(mut expr: &Expr) -> &Expr {
    while let Expr::Nested(inner) = expr {
        expr = inner;
    }
    expr
}

/// Whether `expr` has few enough parts to be worth a copy.
pub(crate) fn is_short(expr: &Expr) -> bool {
    let mut nodes = 0;
    let count = |_: &Expr| {
        nodes += 1;
        if nodes > MAX_SHORT_NODES { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    visit_expressions(expr, count).is_continue()
}

/// `expr` as one short line, for plans and messages.
pub(crate) fn label(expr: &Expr) -> String {
    label_of_all(&[expr])
}

/// The `AND` of `parts` as one short line.
pub(crate) fn label_of_all(parts: &[&Expr]) -> String {
    let mut text = parts.iter().map(ToString::to_string).collect::<Vec<_>>().join(" AND ");
    if let Some((end, _)) = text.char_indices().nth(MAX_LABEL_CHARS) {
        text.replace_range(end.., "...");
    }
    text.replace(['\r', '\n'], " ")
}
