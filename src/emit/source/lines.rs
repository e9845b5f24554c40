//! C as a tree of lines and blocks, which is indented only when it is printed.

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
                let opening = format!("{head} {{");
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
