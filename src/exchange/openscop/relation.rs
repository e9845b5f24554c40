//! The parts of an OpenScop file as plain data, and its relations to and from isl's.

use crate::base::diag::{Diagnostic, Result, Span};
use crate::poly::{Affine, Atom, Dim, Map, Rounding, Set, Var};

/// One `<OpenScop>` … `</OpenScop>`.
#[derive(Clone)]
pub struct Block {
    pub language: String,
    pub context: Relation,
    pub params: Option<Vec<String>>,
    pub statements: Vec<Statement>,
    pub extensions: Vec<Extension>,
}

#[derive(Clone, Default)]
pub struct Statement {
    pub domain: Option<Relation>,
    pub scattering: Option<Relation>,
    pub accesses: Vec<Relation>,
    pub extensions: Vec<Extension>,
    pub span: Span,
}

/// `<uri>` … `</uri>`, with everything between the tags as it was.
#[derive(Clone)]
pub struct Extension {
    pub uri: String,
    pub content: String,
    pub span: Span,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RelationKind {
    Context,
    Domain,
    Scattering,
    Read,
    Write,
    MayWrite,
}

#[derive(Clone)]
pub struct Relation {
    pub kind: RelationKind,
    pub outputs: usize,
    pub inputs: usize,
    pub params: usize,
    /// Their union. Never empty.
    pub parts: Vec<Part>,
    pub span: Span,
}

#[derive(Clone, Default)]
pub struct Part {
    pub locals: usize,
    pub rows: Vec<Row>,
}

/// Whether it is `= 0` (or else `>= 0`), and the coefficients of the outputs, inputs, locals,
/// parameters and 1.
pub type Row = (bool, Vec<i128>);

impl RelationKind {
    pub const ALL: [RelationKind; 6] = [
        RelationKind::Context,
        RelationKind::Domain,
        RelationKind::Scattering,
        RelationKind::Read,
        RelationKind::Write,
        RelationKind::MayWrite,
    ];

    pub fn word(self) -> &'static str {
        ["CONTEXT", "DOMAIN", "SCATTERING", "READ", "WRITE", "MAY_WRITE"][self as usize]
    }

    pub fn is_access(self) -> bool {
        matches!(self, RelationKind::Read | RelationKind::Write | RelationKind::MayWrite)
    }
}

impl Extension {
    pub fn new(uri: &str, lines: impl IntoIterator<Item = String>) -> Extension {
        let content = lines.into_iter().fold("\n".to_owned(), |content, line| content + &line + "\n");
        Extension { uri: uri.to_owned(), content, span: Span::default() }
    }
}

pub fn find<'a>(extensions: &'a [Extension], uri: &str) -> Option<&'a Extension> {
    extensions.iter().find(|extension| extension.uri == uri)
}

impl Part {
    /// The array that a part of an access is to, if exactly one row says so and says nothing else.
    pub fn array_id(&self) -> Option<i128> {
        let mut rows = self.rows.iter().filter(|(_, row)| row[0] != 0);
        let ((true, row), None) = (rows.next()?, rows.next()) else { return None };
        let [factor, others @ .., constant] = row.as_slice() else { return None };
        (others.iter().all(|other| *other == 0) && constant % factor == 0)
            .then(|| -constant / factor)
            .filter(|id| *id > 0)
    }
}

/// A row as `2*i - n + 1 >= 0`.
pub fn row_text((equality, row): &Row, names: &[String]) -> String {
    let mut text = String::new();
    for (at, &factor) in row.iter().enumerate().filter(|(_, factor)| **factor != 0) {
        text += [["", "-"], [" + ", " - "]][usize::from(!text.is_empty())][usize::from(factor < 0)];
        text += &match (factor.abs(), names.get(at)) {
            (size, None) => size.to_string(),
            (1, Some(name)) => name.clone(),
            (size, Some(name)) => format!("{size}*{name}"),
        };
    }
    format!("{} {} 0", if text.is_empty() { "0" } else { &text }, if *equality { "=" } else { ">=" })
}

pub fn numbered(stem: &str, count: usize) -> Vec<String> {
    (1..=count).map(|number| format!("{stem}{number}")).collect()
}

impl Relation {
    pub fn array_id(&self) -> i128 {
        self.parts[0].array_id().unwrap_or_default()
    }

    /// From inputs to outputs, with these names for the parameters. An access loses its array id.
    pub fn to_map(&self, params: &[String]) -> Result<Map> {
        let (outputs, inputs, own) =
            (numbered("o", self.outputs), numbered("i", self.inputs), numbered("p", self.params));
        let space = format!("[{}] -> {{ [{}] -> [{}]", own.join(", "), inputs.join(", "), outputs.join(", "));
        let mut union = Map::parse(&format!("{space} : false }}"))?;
        for part in &self.parts {
            let locals = numbered("e", part.locals);
            let names = [outputs.as_slice(), &inputs, &locals, &own].concat();
            let rows = part.rows.iter().fold("0 = 0".to_owned(), |all, row| all + " and " + &row_text(row, &names));
            let rows = if locals.is_empty() { rows } else { format!("exists ({} : {rows})", locals.join(", ")) };
            union = union.union(&Map::parse(&format!("{space} : {rows} }}"))?);
        }
        let named = params.iter().enumerate().fold(union, |map, (at, name)| map.set_dim_name(Dim::Param, at, name));
        named.project_out(Dim::Out, 0, usize::from(self.kind.is_access())).ok()
    }

    pub fn of_map(kind: RelationKind, map: &Map) -> Result<Relation> {
        let (outputs, inputs, params) = (map.dim(Dim::Out)?, map.dim(Dim::In)?, map.dim(Dim::Param)?);
        let mut parts: Vec<Part> =
            map.coalesce().constraints()?.into_iter().map(|(locals, rows)| Part { locals, rows }).collect();
        if parts.is_empty() {
            let never = [vec![0; outputs + inputs + params], vec![-1]].concat();
            parts.push(Part { locals: 0, rows: vec![(false, never)] });
        }
        // Readers hold coefficients in 64 bits. All that a context has beyond those is a type's range.
        let fits = |(_, row): &Row| row.iter().all(|value| value.abs() < i64::MAX.into());
        if kind == RelationKind::Context {
            parts.iter_mut().for_each(|part| part.rows.retain(fits));
        } else if !parts.iter().flat_map(|part| &part.rows).all(fits) {
            return Err(Diagnostic::new(format!("a coefficient of a {} does not fit in 64 bits", kind.word())));
        }
        Ok(Relation { kind, outputs, inputs, params, parts, span: Span::default() })
    }

    pub fn of_set(kind: RelationKind, set: &Set) -> Result<Relation> {
        Relation::of_map(kind, &set.grid(0).cross(set))
    }

    /// The function that gives `values` for the iterators of `domain`. Where it can, it has the
    /// form that Clan and Clay write: a row for each output in order, and two for a tile.
    pub fn of_function(kind: RelationKind, domain: &Set, values: &[Affine]) -> Result<Relation> {
        let (outputs, inputs, params) = (values.len(), domain.dim(Dim::Out)?, domain.dim(Dim::Param)?);
        // `factor * output + value`, if the value is linear.
        let row = |output: usize, factor: i64, value: Affine| {
            let mut row = vec![0; outputs + inputs + params + 1];
            (row[output], row[outputs + inputs + params]) = (factor.into(), value.constant().into());
            for (atom, factor) in value.terms() {
                match atom {
                    Atom::Var(Var::Iter(at)) => row[outputs + at] = (*factor).into(),
                    Atom::Var(Var::Param(at)) => row[outputs + inputs + at] = (*factor).into(),
                    _ => return None,
                }
            }
            Some(row)
        };
        let rows_of = |(output, value): (usize, &Affine)| {
            Some(match as_quotient(value) {
                (dividend, 1) => vec![(true, row(output, -1, dividend)?)],
                (dividend, by) => {
                    vec![(false, row(output, -by, dividend.clone())?), (false, row(output, by, -dividend + (by - 1))?)]
                }
            })
        };
        match values.iter().enumerate().map(rows_of).collect::<Option<Vec<_>>>() {
            Some(rows) => {
                let parts = vec![Part { locals: 0, rows: rows.concat() }];
                Ok(Relation { kind, outputs, inputs, params, parts, span: Span::default() })
            }
            None => Relation::of_map(kind, &domain.universe().map_to(values)),
        }
    }

    /// Puts an array's id in front of the outputs.
    pub fn with_array_id(mut self, id: i128) -> Relation {
        self.outputs += 1;
        for part in &mut self.parts {
            part.rows.iter_mut().for_each(|(_, row)| row.insert(0, 0));
            let others = vec![0; self.outputs - 1 + self.inputs + part.locals + self.params];
            part.rows.insert(0, (true, [vec![-1], others, vec![id]].concat()));
        }
        self
    }
}

/// `value` as `floor(dividend / divisor)`, with nested quotients merged.
fn as_quotient(value: &Affine) -> (Affine, i64) {
    let [(Atom::Div(inner, by, Rounding::Floor), sign @ (1 | -1))] = value.terms() else { return (value.clone(), 1) };
    let (dividend, inner_by) = as_quotient(inner);
    let Some(by) = by.checked_mul(inner_by).filter(|by| *by < 1 << 31) else { return (value.clone(), 1) };
    let dividend = if *sign == 1 { dividend } else { -dividend + (by - 1) };
    (dividend + Affine::from(value.constant()) * by, by)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_function_reads_back_as_itself() {
        let domain = Set::parse("[n] -> { [i, j] }").unwrap();
        let (i, j, n) = (Affine::from(Var::Iter(0)), Affine::from(Var::Iter(1)), Affine::from(Var::Param(0)));
        let tile = |value: Affine, size| value.divided(size, Rounding::Floor);
        for value in [
            n.clone() - i.clone() * 3 + 2,
            tile(i.clone() + j.clone() * 2, 32),
            -tile(tile(n - i.clone(), 4) + 1, 8) + 5,
            tile(i.clone(), 4) + tile(j.clone(), 4),
            i.clone().remainder(3, Rounding::Floor),
            Affine::least([i, j]),
        ] {
            let values = [7.into(), value];
            let written = Relation::of_function(RelationKind::Write, &domain, &values).unwrap().with_array_id(3);
            assert_eq!(written.array_id(), 3);
            assert!(written.to_map(&["n".into()]).unwrap().is_equal(&domain.map_to(&values)).unwrap(), "{values:?}");
        }
    }
}
