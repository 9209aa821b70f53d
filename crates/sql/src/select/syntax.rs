//! The text of a list as its items.

use datafusion_sql::sqlparser::{
    ast::Expr,
    keywords::Keyword,
    parser::{IsOptional, Parser},
    tokenizer::Token,
};

use crate::{
    error::{Result, invalid},
    syntax::{bad_syntax, expression, label, parse_with, unwrapped},
};

pub(super) enum Item {
    /// `*`, or `* EXCEPT (a, b)`.
    All {
        except: Vec<String>,
    },
    Value {
        syntax: Box<Expr>,
        name: String,
    },
}

pub(super) fn parse(sql: &str) -> Result<Vec<Item>> {
    parse_with(sql, |parser| {
        if parser.parse_keyword(Keyword::SELECT) {
            return Err(invalid("give only the list that would follow SELECT"));
        }
        let mut items = vec![item(parser)?];
        while parser.consume_token(&Token::Comma) {
            items.push(item(parser)?);
        }
        match parser.peek_token_ref().token {
            Token::EOF => Ok(items),
            _ => parser.expected_ref("AS, a comma or the end", parser.peek_token_ref()).map_err(bad_syntax),
        }
    })
}

fn item(parser: &mut Parser) -> Result<Item> {
    if parser.consume_token(&Token::Mul) {
        let names = match parser.parse_one_of_keywords(&[Keyword::EXCEPT, Keyword::EXCLUDE]) {
            Some(_) => {
                parser.parse_parenthesized_column_list(IsOptional::Mandatory, false).map_err(bad_syntax)?
            }
            None => Vec::new(),
        };
        return Ok(Item::All { except: names.into_iter().map(|name| name.value).collect() });
    }
    let syntax = expression(parser)?;
    let name = match parser.parse_keyword(Keyword::AS) {
        true => parser.parse_identifier().map_err(bad_syntax)?.value,
        false => {
            own_name(&syntax).ok_or_else(|| invalid(format!("give `{}` a name with AS", label(&syntax))))?
        }
    };
    Ok(Item::Value { syntax: Box::new(syntax), name })
}

/// That of a column or a field, which a cast keeps.
fn own_name(syntax: &Expr) -> Option<String> {
    match unwrapped(syntax) {
        Expr::Identifier(name) => Some(name.value.clone()),
        Expr::CompoundIdentifier(names) => names.last().map(|name| name.value.clone()),
        Expr::Cast { expr, .. } => own_name(expr),
        _ => None,
    }
}
