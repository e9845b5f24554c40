//! ScopLib, which came before OpenScop. It has functions where that has relations, and is read into the same blocks.

use std::collections::BTreeMap;

use super::cursor::Cursor;
use super::extensions::{self, array_names, body_of};
use super::parse::{ROWS, UNION_PARTS};
use super::relation::{Block, Extension, Part, Relation, RelationKind, Row, Statement, numbered, row_text};
use crate::base::diag::{Result, Span, bail};
use crate::base::limits;
use crate::exchange::described::{RANK, Source, TIMES};
use crate::model::statement_name;

pub const START: &str = "SCoP";

/// Each row with the number in its first column.
struct Matrix {
    columns: usize,
    rows: Vec<(i128, Vec<i128>)>,
    span: Span,
}

impl Matrix {
    fn relation(&self, kind: RelationKind, [outputs, inputs, params]: [usize; 3], rows: Vec<Row>) -> Relation {
        Relation { kind, outputs, inputs, params, parts: vec![Part { locals: 0, rows }], span: self.span }
    }

    fn constraints(&self) -> Vec<Row> {
        self.rows.iter().map(|(flag, row)| (*flag == 0, row.clone())).collect()
    }

    fn function(&self, kind: RelationKind, rows: &[(i128, Vec<i128>)], params: usize) -> Relation {
        let equation = |(output, (_, value)): (usize, &(i128, Vec<i128>))| {
            (true, (0..rows.len()).map(|at| -i128::from(at == output)).chain(value.iter().copied()).collect())
        };
        self.relation(
            kind,
            [rows.len(), self.columns - 2 - params, params],
            rows.iter().enumerate().map(equation).collect(),
        )
    }
}

impl Cursor<'_> {
    /// The first column of each row is at most `most`.
    fn matrix(&mut self, what: &str, widths: std::ops::RangeInclusive<usize>, most: i128) -> Result<Matrix> {
        let sizes = self.numbers(&format!("the rows and columns of {what}"))?;
        let &[count @ 0..=4096, columns] = sizes.as_slice() else {
            return Err(self.error(format!("expected the rows and columns of {what}: two numbers")));
        };
        let Some(columns) = usize::try_from(columns).ok().filter(|columns| widths.contains(columns) || count == 0)
        else {
            let allowed =
                if widths.start() == widths.end() { String::new() } else { format!("{} to ", widths.start()) };
            return Err(self.error(format!("{what} has {columns} columns, but must have {allowed}{}", widths.end())));
        };
        if count as usize > ROWS {
            return Err(self.error(format!("{what} has {count} rows; the limit is {ROWS}")));
        }
        let mut matrix =
            Matrix { columns: columns.clamp(*widths.start(), *widths.end()), rows: Vec::new(), span: self.last };
        for number in 1..=count {
            let mut row = self.numbers(&format!("row {number} of {what}"))?;
            if row.len() != columns {
                return Err(self.error(format!("this row has {} numbers, but {what} has {columns} columns", row.len())));
            } else if !(0..=most).contains(&row[0]) {
                return Err(self.error(format!("a row of {what} cannot start with {}", row[0])));
            }
            matrix.rows.push((row.remove(0), row));
        }
        Ok(matrix)
    }

    fn is_given(&mut self, what: &str) -> Result<bool> {
        Ok(self.count(&format!("1 or 0, for whether {what} given"), 1)? == 1)
    }

    fn names(&mut self, what: &str, count: usize) -> Result<Vec<String>> {
        let line = if count == 0 { "" } else { self.line(&format!("the names of the {what}"))? };
        let names: Vec<String> = line.split_whitespace().map(str::to_owned).collect();
        match (0..names.len()).find(|&at| names[..at].contains(&names[at])) {
            _ if names.len() != count => {
                Err(self.error(format!("{} {what} are named, but there are {count}", names.len())))
            }
            Some(at) => Err(self.error(format!("two {what} are named {}", names[at]))),
            None => Ok(names),
        }
    }

    fn scoplib_statement(&mut self, number: usize, params: usize) -> Result<Statement> {
        let of = |part: &str| format!("the {part} of statement {number}");
        // The first version had no unions, and so no count.
        let is_counted = self.peek().is_some_and(|line| !line.contains(char::is_whitespace));
        let count = if is_counted { self.count(&of("number of parts in the domain"), UNION_PARTS)? } else { 1 };
        if count == 0 {
            return Err(self.error("a domain needs at least one part"));
        }
        let first = self.matrix(&of("domain"), params + 2..=params + 2 + limits::SOURCE_DEPTH, 1)?;
        let (width, depth) = (|| first.columns..=first.columns, first.columns - params - 2);
        let mut domain = first.relation(RelationKind::Domain, [depth, 0, params], first.constraints());
        for _ in 1..count {
            domain.parts.push(Part { locals: 0, rows: self.matrix(&of("domain"), width(), 1)?.constraints() });
        }
        let mut statement = Statement { domain: Some(domain), span: first.span, ..Statement::default() };
        if self.is_given("a scattering is")? {
            let matrix = self.matrix(&of("scattering"), width(), 0)?;
            if matrix.rows.len() > TIMES {
                return Err(self.error(format!("a scattering has at most {TIMES} rows")));
            }
            statement.scattering = Some(matrix.function(RelationKind::Scattering, &matrix.rows, params));
        }
        if !self.is_given("accesses are")? {
            return Err(self.error(format!("statement {number} does not say what it reads and writes")));
        }
        for (kind, part) in [(RelationKind::Read, "reads"), (RelationKind::Write, "writes")] {
            let matrix = self.matrix(&of(part), width(), i64::MAX.into())?;
            for rows in matrix.rows.chunk_by(|_, next| next.0 == 0) {
                if rows[0].0 == 0 || rows.len() > RANK {
                    self.last = matrix.span;
                    return Err(self.error(format!("an access starts with an array's id, and has at most {RANK} rows")));
                }
                statement.accesses.push(matrix.function(kind, rows, params).with_array_id(rows[0].0));
            }
        }
        if self.is_given("a body is")? {
            let iterators = self.names("iterators", depth)?;
            let body = extensions::body(&iterators, self.line(&of("body"))?);
            // The text is the extension's last line, which is where its errors should point.
            let line = self.last.line.saturating_sub(body.content.lines().count() as u32 - 1).max(1);
            statement.extensions.push(Extension { span: Span { line, ..self.last }, ..body });
        }
        statement.span.end_line = self.line;
        Ok(statement)
    }
}

pub fn parse(source: Source) -> Result<Block> {
    let mut cursor = Cursor::new(source);
    if cursor.line(START)? != START {
        return Err(cursor.error(format!("expected `{START}`")));
    }
    let language = cursor.line("the language")?.to_owned();
    let matrix = cursor.matrix("the context", 2..=2 + limits::PARAMETERS, 1)?;
    let count = matrix.columns - 2;
    let context = matrix.relation(RelationKind::Context, [0, 0, count], matrix.constraints());
    let params =
        cursor.is_given("the parameters' names are")?.then(|| cursor.names("parameters", count)).transpose()?;
    let statements = 1..=cursor.count("the number of statements", limits::STATEMENTS)?;
    let statements: Vec<_> = statements.map(|number| cursor.scoplib_statement(number, count)).collect::<Result<_>>()?;
    let mut extensions = Vec::new();
    while cursor.peek().is_some() {
        cursor.extension(&mut extensions, &format!("an option after the {} statements", statements.len()))?;
    }
    extensions.retain(|extension| extension.uri == "arrays");
    let mut block = Block { language, context, params, statements, extensions };
    with_scalars(&mut block, source)?;
    Ok(block)
}

/// ScopLib writes a scalar as element 0 of an array. It is one unless a body gives it a subscript.
fn with_scalars(block: &mut Block, source: Source) -> Result<()> {
    let (names, mut bodies, mut is_scalar) = (array_names(block, source)?, String::new(), BTreeMap::new());
    for statement in &block.statements {
        bodies.extend(
            body_of(statement, source)?.into_iter().flat_map(|body| [body.text.replace(" [", "["), " ".into()]),
        );
        for access in &statement.accesses {
            let is_zero = access.outputs == 2 && access.parts[0].rows[1].1[2..].iter().all(|value| *value == 0);
            *is_scalar.entry(access.array_id()).or_insert(true) &= is_zero;
        }
    }
    let in_name = |c: char| c.is_alphanumeric() || c == '_';
    let is_subscripted =
        |name: &String| bodies.match_indices(&format!("{name}[")).any(|(at, _)| !bodies[..at].ends_with(in_name));
    for access in block.statements.iter_mut().flat_map(|statement| &mut statement.accesses) {
        if is_scalar[&access.array_id()] && !names.get(&access.array_id()).is_some_and(is_subscripted) {
            let rows = &mut access.parts[0].rows;
            rows.truncate(1);
            rows[0].1.remove(1);
            access.outputs = 1;
        }
    }
    Ok(())
}

/// The coefficients of an output, if it is a function.
type Value = Option<Vec<i128>>;

/// For each output, its value in the inputs, the parameters and 1, if an equation gives it. Then the other rows.
fn solved(relation: &Relation) -> Option<(Vec<Value>, Vec<&Row>)> {
    let [Part { locals: 0, rows }] = relation.parts.as_slice() else { return None };
    let (mut values, mut others) = (vec![None; relation.outputs], Vec::new());
    for row in rows {
        let (own, rest) = row.1.split_at(relation.outputs);
        let mut outputs = own.iter().enumerate().filter(|(_, factor)| **factor != 0);
        match (row.0, outputs.next(), outputs.next()) {
            (true, Some((at, sign @ (1 | -1))), None) => values[at] = Some(rest.iter().map(|it| -sign * it).collect()),
            _ => others.push(row),
        }
    }
    let is_apart = |row: &&Row| values.iter().zip(&row.1).all(|(value, factor)| value.is_none() || *factor == 0);
    others.iter().all(is_apart).then_some((values, others))
}

fn matrix(rows: &[(i128, Vec<i128>)], names: &[String], comment: impl Fn(i128, &Row) -> String) -> String {
    let line = |(first, row): &(i128, Vec<i128>)| {
        let numbers: String = row.iter().map(|number| format!(" {number:4}")).collect();
        format!("{first:4}{numbers}    ## {}\n", comment(*first, &(*first == 0, row.clone())))
    };
    format!("{} {}\n{}", rows.len(), names.len() + 2, rows.iter().map(line).collect::<String>())
}

/// What is no function of the iterators, such as a tile or the quotient of a stride, becomes a further iterator.
fn statement(own: &Statement, number: usize, params: &[String], lost: &mut Vec<String>) -> Result<String> {
    let (name, nowhere) = (statement_name(number), Source { name: "", text: "" });
    let Some(domain) = &own.domain else { bail!("{name} has no domain, which ScopLib needs") };
    let (depth, locals) = (domain.outputs, domain.parts[0].locals);
    let times = own.scattering.as_ref().map(solved);
    if domain.parts.len() > 1 && domain.parts.iter().any(|part| part.locals > 0) || matches!(times, Some(None)) {
        bail!("ScopLib cannot hold the loops of {name}, which are in pieces; OpenScop can");
    }
    let (values, bounds) = times.clone().flatten().unwrap_or_default();
    let tiles: Vec<usize> = (0..values.len()).filter(|&at| values[at].is_none()).collect();
    let body = body_of(own, nowhere)?;
    let mut names = body.as_ref().map_or_else(|| numbered("i", depth), |body| body.iterators.clone());
    for _ in 0..locals + tiles.len() {
        let is_free = |name: &String| !names.contains(name) && !params.contains(name);
        names.push(crate::model::numbered("tile").find(is_free).unwrap_or_default());
    }
    lost.extend(
        (names.len() > depth).then(|| format!("the tiles and strides of {name} are written as further iterators")),
    );
    let (iterators, zeros) = (names.join(" "), vec![0; locals + tiles.len()]);
    names.extend_from_slice(params);
    let widened = |row: &[i128], at: usize, with: &[i128]| [&row[..at], with, &row[at..]].concat();
    let value = |_, row: &Row| row_text(&(true, row.1.clone()), &names).trim_end_matches(" = 0").to_owned();

    let mut text =
        format!("# {} Statement {}\n# Iteration domain\n{}\n", "=".repeat(40), number + 1, domain.parts.len());
    for part in &domain.parts {
        let own = part.rows.iter().map(|(is_equal, row)| (*is_equal, widened(row, depth + locals, &zeros[locals..])));
        let of_tiles = bounds.iter().map(|(is_equal, row)| {
            let factors: Vec<i128> = zeros[..locals].iter().copied().chain(tiles.iter().map(|&at| row[at])).collect();
            (*is_equal, widened(&row[values.len()..], depth, &factors))
        });
        let rows: Vec<_> = own.chain(of_tiles).map(|(is_equal, row)| (i128::from(!is_equal), row)).collect();
        text += &matrix(&rows, &names, |_, row| row_text(row, &names));
    }
    let time = |(at, value): (usize, &Option<Vec<i128>>)| match value {
        Some(value) => (0, widened(value, depth, &zeros)),
        None => {
            let column = depth + locals + tiles.iter().filter(|&&tile| tile < at).count();
            (0, (0..=names.len()).map(|at| i128::from(at == column)).collect())
        }
    };
    text += &match times {
        Some(_) => format!(
            "# Scattering function\n1\n{}",
            matrix(&values.iter().enumerate().map(time).collect::<Vec<_>>(), &names, value)
        ),
        None => "# No scattering function\n0\n".to_owned(),
    };
    let (mut reads, mut writes) = (Vec::new(), Vec::new());
    for access in &own.accesses {
        let subscripts = solved(access).filter(|(_, others)| others.is_empty());
        let Some(subscripts) =
            subscripts.and_then(|(values, _)| values.into_iter().skip(1).collect::<Option<Vec<_>>>())
        else {
            bail!(
                "ScopLib cannot hold an access of {name}, which is no affine function of its iterators; OpenScop can"
            );
        };
        let mut rows: Vec<_> = subscripts.iter().map(|row| (0, widened(row, depth, &zeros))).collect();
        rows.extend(subscripts.is_empty().then(|| (0, vec![0; names.len() + 1])));
        rows[0].0 = access.array_id();
        // A write that may not happen passes the old value on.
        reads.extend(rows.iter().filter(|_| access.kind != RelationKind::Write).cloned());
        writes.extend(rows.into_iter().filter(|_| access.kind != RelationKind::Read));
    }
    text += &format!(
        "# Accesses\n1\n# Reads\n{}# Writes\n{}",
        matrix(&reads, &names, value),
        matrix(&writes, &names, value)
    );
    Ok(text
        + &body.filter(|body| !body.text.is_empty()).map_or("# No body\n0\n\n".to_owned(), |body| {
            format!("# Body\n1\n# Iterators\n{iterators}\n# Text\n{}\n\n", body.text)
        }))
}

/// `lost` gets what the format cannot hold.
pub fn print(block: &Block, lost: &mut Vec<String>) -> Result<String> {
    let params = block.params.clone().unwrap_or_else(|| numbered("P", block.context.params));
    let context: Vec<_> = match block.context.parts.as_slice() {
        [Part { locals: 0, rows }] => rows.iter().map(|(is_equal, row)| (i128::from(!is_equal), row.clone())).collect(),
        _ => bail!("ScopLib cannot hold this region's condition on its parameters; OpenScop can"),
    };
    let mut text = format!("# Written by scopex\n{START}\n\n# Language\n{}\n\n# Context\n", block.language);
    text += &matrix(&context, &params, |_, row| row_text(row, &params));
    text += &format!("\n# Parameters' names\n{}\n{}\n", u8::from(!params.is_empty()), params.join(" "));
    text += &format!("\n# Number of statements\n{}\n\n", block.statements.len());
    for (number, own) in block.statements.iter().enumerate() {
        text += &statement(own, number, &params, lost)?;
    }
    for Extension { uri, content, .. } in &block.extensions {
        match uri.as_str() {
            "arrays" => text += &format!("# Options\n<arrays>{content}</arrays>\n"),
            "loop" => lost.push("ScopLib cannot mark parallel and vector loops".to_owned()),
            "symbols" | crate::exchange::extras::KEY => lost.push("ScopLib has no types or sizes".to_owned()),
            _ => {}
        }
    }
    lost.dedup();
    Ok(text)
}
