//! OpenScop's syntax and its integrity check.

use super::cursor::{Cursor, excerpt};
use super::extensions::body_of;
use super::relation::{Block, Extension, Part, Relation, RelationKind, Row, Statement};
use crate::base::diag::{Diagnostic, Result};
use crate::base::limits;
use crate::exchange::described::{ACCESSES, RANK, Source, TIMES};

pub const START: &str = "<OpenScop>";
const END: &str = "</OpenScop>";

pub const UNION_PARTS: usize = 256;
pub const ROWS: usize = 1024;
const LOCALS: usize = 32;
const EXTENSIONS: usize = 64;

impl Cursor<'_> {
    fn block(&mut self) -> Result<Block> {
        self.mark();
        self.advance(START.len());
        let language = self.line("the language")?.to_owned();
        if language == RelationKind::Context.word() {
            return Err(self.error("expected the language, such as `C`, before the context"));
        }
        let context = self.relation(None)?;
        let params = match self.count("1 or 0, for whether the parameters are named", 1)? {
            0 => None,
            _ => Some(self.parameter_names(context.params)?),
        };
        let count = self.count("the number of statements", limits::STATEMENTS)?;
        let statements = (1..=count).map(|number| self.statement(number, context.params)).collect::<Result<_>>()?;
        let mut extensions = Vec::new();
        while !self.peek().is_some_and(|line| line.starts_with(END)) {
            self.extension(&mut extensions, &format!("an extension or {END} after the {count} statements"))?;
        }
        self.advance(END.len());
        Ok(Block { language, context, params, statements, extensions })
    }

    fn parameter_names(&mut self, count: usize) -> Result<Vec<String>> {
        let mut strings = Vec::new();
        self.extension(&mut strings, "<strings> with the parameters' names")?;
        let mut inside = Cursor::inside(&strings[0], self.source);
        let mut names: Vec<String> = Vec::new();
        while inside.peek().is_some() {
            names.extend(inside.line("a name")?.split_whitespace().map(str::to_owned));
        }
        if strings[0].uri != "strings" {
            return Err(
                self.error(format!("expected <strings> with the parameters' names, found <{}>", strings[0].uri))
            );
        } else if names.len() != count {
            return Err(inside.error(format!("{} parameters are named, but the context has {count}", names.len())));
        } else if let Some(at) = (0..count).find(|&at| names[..at].contains(&names[at])) {
            return Err(inside.error(format!("two parameters are named {}", names[at])));
        }
        Ok(names)
    }

    fn statement(&mut self, number: usize, params: usize) -> Result<Statement> {
        let count = self.count(&format!("the number of relations of statement {number}"), ACCESSES)?;
        let mut statement = Statement { span: self.last, ..Statement::default() };
        for _ in 0..count {
            let relation = self.relation(Some(params))?;
            let (kind, span) = (relation.kind, relation.span);
            let slot = match kind {
                RelationKind::Domain => &mut statement.domain,
                RelationKind::Scattering => &mut statement.scattering,
                _ => {
                    statement.accesses.push(relation);
                    continue;
                }
            };
            if slot.replace(relation).is_some() {
                return Err(self
                    .source
                    .at(span, Diagnostic::new(format!("statement {number} has a second {}", kind.word()))));
            }
        }
        for _ in 0..self.count(&format!("the number of extensions of statement {number}"), EXTENSIONS)? {
            self.extension(&mut statement.extensions, &format!("an extension of statement {number}"))?;
        }
        statement.span.end_line = self.line;
        self.check_iterators(&statement, number)?;
        Ok(statement)
    }

    fn check_iterators(&self, statement: &Statement, number: usize) -> Result<()> {
        let domain = statement.domain.iter().map(|domain| (domain.outputs, domain.kind.word(), domain.span));
        let others = statement.scattering.iter().chain(&statement.accesses).map(|r| (r.inputs, r.kind.word(), r.span));
        let body = body_of(statement, self.source)?.map(|body| (body.iterators.len(), "body", body.span));
        let mut counts = domain.chain(others).chain(body);
        let Some((expected, first, _)) = counts.next() else { return Ok(()) };
        match counts.find(|(count, ..)| *count != expected) {
            Some((count, what, span)) => {
                let message =
                    format!("this {what} has {count} iterators, but the {first} of statement {number} has {expected}");
                Err(self.source.at(span, Diagnostic::new(message)))
            }
            None => Ok(()),
        }
    }

    /// A statement's relation, given the number of parameters, or else the context.
    pub fn relation(&mut self, params: Option<usize>) -> Result<Relation> {
        let wanted = if params.is_some() { "DOMAIN, SCATTERING, READ, WRITE or MAY_WRITE" } else { "CONTEXT" };
        let word = self.line(wanted)?;
        let kind = RelationKind::ALL
            .into_iter()
            .find(|kind| kind.word() == word && (*kind == RelationKind::Context) == params.is_none());
        let kind = kind.ok_or_else(|| self.error(format!("expected {wanted}, found `{}`", excerpt(word))))?;
        let mut relation = Relation { kind, outputs: 0, inputs: 0, params: 0, parts: Vec::new(), span: self.last };
        let is_union = self.peek().is_some_and(|line| !line.contains(char::is_whitespace));
        let count = if is_union { self.count("the number of union parts", UNION_PARTS)? } else { 1 };
        if count == 0 {
            return Err(self.error("a relation needs at least one part"));
        }
        for _ in 0..count {
            let (rows, locals) = self.header(&mut relation, params)?;
            let header = self.last;
            let width = relation.outputs + relation.inputs + locals + relation.params + 2;
            let part = Part { locals, rows: (0..rows).map(|at| self.row(at + 1, rows, width)).collect::<Result<_>>()? };
            let first = relation.parts.first().unwrap_or(&part);
            if kind.is_access() && (part.array_id().is_none() || part.array_id() != first.array_id()) {
                let message = "an access needs one equality that sets its first output to an array id above 0, the same in each part";
                return Err(self.source.at(header, Diagnostic::new(message)));
            }
            relation.parts.push(part);
        }
        Ok(relation)
    }

    /// Checks the line in front of a part's rows, and returns the numbers of rows and locals.
    fn header(&mut self, relation: &mut Relation, context_params: Option<usize>) -> Result<(usize, usize)> {
        let what = "the numbers of rows, columns, outputs, inputs, locals and parameters";
        let numbers: Option<Vec<usize>> =
            self.numbers(what)?.into_iter().map(|n| u32::try_from(n).ok().map(|n| n as usize)).collect();
        let Some(&[rows, columns, outputs, inputs, locals, params]) = numbers.as_deref() else {
            return Err(self.error(format!("expected {what}: six numbers, none negative")));
        };
        let word = relation.kind.word();
        let (outputs_allowed, most_inputs) = match relation.kind {
            RelationKind::Context => (0..=0, 0),
            RelationKind::Domain => (0..=limits::SOURCE_DEPTH, 0),
            RelationKind::Scattering => (0..=TIMES, limits::SOURCE_DEPTH),
            _ => (1..=RANK + 1, limits::SOURCE_DEPTH),
        };
        let sizes = [
            (outputs, outputs_allowed, "outputs"),
            (inputs, 0..=most_inputs, "inputs"),
            (rows, 0..=ROWS, "rows"),
            (locals, 0..=LOCALS, "locals"),
            (params, 0..=limits::PARAMETERS, "parameters"),
        ];
        let fault = if columns != outputs + inputs + locals + params + 2 {
            format!(
                "{columns} columns are not {outputs} outputs + {inputs} inputs + {locals} locals + {params} parameters + 2"
            )
        } else if let Some((count, allowed, name)) = sizes.iter().find(|(count, allowed, _)| !allowed.contains(count)) {
            format!("this {word} has {count} {name}, but can have only {} to {}", allowed.start(), allowed.end())
        } else if let Some(expected) = context_params.filter(|expected| *expected != params) {
            format!("this {word} has {params} parameters, but the context has {expected}")
        } else if !relation.parts.is_empty()
            && (outputs, inputs, params) != (relation.outputs, relation.inputs, relation.params)
        {
            format!("the parts of this {word} differ in their outputs, inputs or parameters")
        } else {
            (relation.outputs, relation.inputs, relation.params) = (outputs, inputs, params);
            return Ok((rows, locals));
        };
        Err(self.error(fault))
    }

    fn row(&mut self, number: usize, rows: usize, width: usize) -> Result<Row> {
        let mut numbers = self.numbers(&format!("row {number} of {rows}"))?;
        if numbers.len() != width {
            return Err(self.error(format!(
                "row {number} of {rows} has {} numbers, but the relation has {width} columns",
                numbers.len()
            )));
        }
        match numbers.remove(0) {
            flag @ (0 | 1) => Ok((flag == 0, numbers)),
            flag => Err(self.error(format!("a row starts with 0 for `= 0` or 1 for `>= 0`, not with {flag}"))),
        }
    }

    pub fn extension(&mut self, list: &mut Vec<Extension>, wanted: &str) -> Result<()> {
        let Some(line) = self.peek() else { return Err(self.error(format!("the file ends before {wanted}"))) };
        self.mark();
        let is_uri = |uri: &&str| !uri.is_empty() && uri.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
        let uri = line.strip_prefix('<').and_then(|rest| Some(rest.split_once('>')?.0)).filter(is_uri);
        let uri = uri.filter(|_| !line.starts_with(START));
        let uri = uri.ok_or_else(|| self.error(format!("expected {wanted}, found `{}`", excerpt(line))))?;
        let (open, close) = (format!("<{uri}>"), format!("</{uri}>"));
        let content = self.rest[open.len()..].split_once(&close).map(|(content, _)| content);
        // Without its own end tag, it would run on to that of the next statement or region.
        let content =
            content.filter(|content| !content.lines().any(|line| [open.as_str(), END].contains(&line.trim())));
        let content = content.ok_or_else(|| self.error(format!("{open} is not closed by {close}")))?;
        if list.iter().any(|other| other.uri == uri) {
            return Err(self.error(format!("there is a second {open}")));
        } else if list.len() == EXTENSIONS {
            return Err(self.error(format!("there are more than {EXTENSIONS} extensions, which is the limit")));
        }
        list.push(Extension { uri: uri.to_owned(), content: content.replace('\r', ""), span: self.last });
        self.advance(open.len() + content.len() + close.len());
        Ok(())
    }
}

/// Every region of the file. Text around the regions is ignored, as the reference library does.
pub fn parse(source: Source) -> Result<Vec<Block>> {
    let mut cursor = Cursor::new(source);
    let (start, mut blocks) = (cursor.last, Vec::new());
    while let Some(line) = cursor.peek() {
        if line.starts_with(START) {
            blocks.push(cursor.block()?);
        } else if cursor.line("its end")? == END {
            return Err(cursor.error(format!("{END} has no {START} before it")));
        }
    }
    if blocks.is_empty() {
        return Err(source.at(start, Diagnostic::new(format!("the file has no {START}"))));
    }
    Ok(blocks)
}
