//! C as a tree of lines and blocks, which is indented only when it is printed.

use crate::front::site::Site;
use crate::front::syntax::Stmt;

/// A line that stands for some of the source's own bytes, which need not be text. No source has this byte.
pub const QUOTE: &str = "\0";

#[derive(Clone)]
pub enum Line {
    /// It may span several lines.
    Code(String),
    /// It starts in the first column.
    Directive(String),
    /// What comes in front of the `{`, and what is inside.
    Block(String, Vec<Line>),
    /// A header and the one statement that it governs, without braces.
    Governed(String, Box<Line>),
}

pub fn code(text: impl Into<String>) -> Line {
    Line::Code(text.into())
}

/// `head` with braces around `body`, unless that is a single statement.
pub fn governed(head: impl Into<String>, mut body: Vec<Line>) -> Line {
    match body.as_slice() {
        [Line::Block(inner, _)] if inner.is_empty() => match body.remove(0) {
            Line::Block(_, inside) => Line::Block(head.into(), inside),
            line => line,
        },
        [_] => Line::Governed(head.into(), Box::new(body.remove(0))),
        _ => Line::Block(head.into(), body),
    }
}

/// `body`, in a block with `declarations` if there are any. Old C wants those at the start of a block.
pub fn scoped(declarations: Vec<Line>, body: Vec<Line>) -> Vec<Line> {
    if declarations.is_empty() { body } else { vec![Line::Block(String::new(), [declarations, body].concat())] }
}

/// Each line starts with `indent`, and each level adds `step`.
pub fn print(lines: &[Line], indent: &str, step: &str) -> String {
    let deeper = format!("{indent}{step}");
    let mut text = String::new();
    for line in lines {
        match line {
            Line::Code(code) => text.extend(code.lines().map(|line| format!("{indent}{line}\n"))),
            Line::Directive(directive) => text += &format!("{directive}\n"),
            Line::Block(head, inside) => {
                let opening = format!("{head}{}{{", if head.ends_with('\n') { "" } else { " " });
                match text.strip_suffix("}\n").filter(|_| head == "else") {
                    Some(before) => text = format!("{before}}} {opening}\n"),
                    None => text += &print(&[code(opening.trim_start())], indent, step),
                }
                text += &format!("{}{indent}}}\n", print(inside, &deeper, step));
            }
            Line::Governed(head, body) => {
                text += &format!("{indent}{head}\n{}", print(std::slice::from_ref(body), &deeper, step))
            }
        }
    }
    text
}

/// The indentation of the region, and what the source adds to that for a loop's body.
pub fn indentation(site: &Site) -> [String; 2] {
    let source = site.program.source();
    let indent = source.indent(site.statements.first().map_or(site.range.start, |first| first.range.start));
    let inner = site.statements.iter().find_map(Stmt::as_loop).and_then(|it| it.body.statements().first());
    let step =
        inner.and_then(|inner| source.indent(inner.range.start).strip_prefix(indent)).filter(|step| !step.is_empty());
    [indent, step.unwrap_or(b"  ")].map(|spaces| String::from_utf8_lossy(spaces).into_owned())
}

/// Whether spaces in front of its lines change nothing: none is continued, and none is part of a raw string.
pub fn can_be_indented(text: &[u8]) -> bool {
    !text.windows(2).any(|pair| [&b"\\\n"[..], b"\\\r", b"R\""].contains(&pair))
}

/// `text` with each [`QUOTE`] replaced by the next of `quotes`, indented as it was.
pub fn with_quotes(text: &[u8], quotes: impl IntoIterator<Item = Vec<u8>>) -> Vec<u8> {
    let (mut quotes, mut whole) = (quotes.into_iter(), Vec::new());
    for line in text.split_inclusive(|byte| *byte == b'\n') {
        let Some(indent) = line.strip_suffix(b"\0\n") else {
            whole.extend(line);
            continue;
        };
        for own in quotes.next().unwrap_or_default().trim_ascii().split(|byte| *byte == b'\n') {
            whole.extend([if own.trim_ascii().is_empty() { b"" } else { indent }, own, b"\n"].concat());
        }
    }
    whole
}
