//! The types and sizes that `<symbols>` gives.

use super::cursor::Cursor;
use super::relation::{Block, Extension, find};
use crate::base::diag::Result;
use crate::exchange::described::{Description, RANK, Source};
use crate::model::Type;
use crate::poly::{Dim, Syntax, Var};

const SYMBOLS: usize = 100_000;

/// Gives them to the variables and parameters of the same names. Says whether each variable has got a type.
pub fn declare(block: &Block, source: Source, description: &mut Description) -> Result<bool> {
    let Some(extension) = find(&block.extensions, "symbols") else { return Ok(false) };
    let params: Vec<String> = description.params.iter().map(|param| param.name.clone()).collect();
    let mut cursor = Cursor::inside(extension, source);
    for _ in 0..cursor.count("the number of symbols", SYMBOLS)? {
        cursor.line("a symbol's kind")?;
        cursor.count("1 or 0, for whether a symbol is generated", 1)?;
        cursor.count("a symbol's number of dimensions", RANK)?;
        let mut parts = Vec::new();
        for what in ["identifier", "type", "scope", "extent"] {
            let mut one = Vec::new();
            cursor.extension(&mut one, &format!("a symbol's {what}"))?;
            parts.append(&mut one);
        }
        let words =
            |part: &Extension| Cursor::inside(part, source).peek().filter(|_| part.uri == "strings").map(str::to_owned);
        let (Some(name), spelling) = (words(&parts[0]), words(&parts[1])) else { continue };
        let ty = spelling.as_ref().and_then(|spelling| Type::from_c_name(&spelling.replace('*', " ")));
        if let Some(param) = description.params.iter_mut().find(|param| param.name == name) {
            param.ty = ty.filter(|ty| !ty.is_float()).unwrap_or(param.ty);
        }
        let Some(variable) = description.variables.iter_mut().find(|variable| variable.name == name) else { continue };
        variable.element = ty;
        variable.sizes = match parts[3].uri.as_str() {
            "relation" => Some(sizes(&parts[3], source, &params)?),
            _ => words(&parts[3]).map(|line| line.split_whitespace().map(str::to_owned).collect()),
        };
        if let (Some(spelling), None) = (spelling, ty) {
            description.notes.push(format!("{name} has the type `{spelling}`, and is shown as double"));
        }
    }
    Ok(description.variables.iter().all(|variable| variable.element.is_some()))
}

/// From an access relation that holds all the elements.
fn sizes(extent: &Extension, source: Source, params: &[String]) -> Result<Vec<String>> {
    let relation = Cursor::inside(extent, source).relation(Some(params.len()))?;
    let elements = relation.to_map(params).map_err(|error| source.at(relation.span, error))?.range();
    let name = |var| if let Var::Param(at) = var { params[at].clone() } else { String::new() };
    let size =
        |at| elements.dim_max(at).expression().map_or("*".to_owned(), |last| (last + 1).show(Syntax::Math, &name));
    Ok((0..elements.dim(Dim::Out)?).map(size).collect())
}
