//! IR and assembly as lines to show, each with the line of the AST that it came from.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Code {
    /// The whole file.
    pub text: String,
    /// For display: without metadata, attribute lists and directives.
    pub lines: Vec<Line>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Line {
    pub text: String,
    pub ast_line: Option<u32>,
}

fn number_after(text: &str, key: &str) -> Option<u32> {
    let rest = text.split_once(key)?.1;
    rest[..rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(rest.len())].parse().ok()
}

/// Leaves no blank line at the start or after another.
fn push(lines: &mut Vec<Line>, text: &str, ast_line: Option<u32>) {
    if !text.is_empty() || lines.last().is_some_and(|last| !last.text.is_empty()) {
        lines.push(Line { text: text.to_owned(), ast_line: ast_line.filter(|&line| line > 0) });
    }
}

pub fn of_ir(text: String) -> Code {
    let location = |line: &str| Some((number_after(line, "!")?, number_after(line, "!DILocation(line: ")?));
    let locations: HashMap<u32, u32> = text.lines().filter(|line| line.starts_with('!')).filter_map(location).collect();
    let hidden = ["!", ";", "attributes ", "source_filename", "target "];
    let mut lines = Vec::new();
    for line in text.lines().filter(|line| !hidden.iter().any(|start| line.starts_with(start))) {
        let ast_line = number_after(line, ", !dbg !").and_then(|id| locations.get(&id).copied());
        let code = [", !", " !dbg", "; preds"].iter().fold(line, |code, cut| code.split(cut).next().unwrap_or(code));
        let brace = if line.ends_with('{') && !code.ends_with('{') { " {" } else { "" };
        push(&mut lines, &format!("{}{brace}", code.trim_end()), ast_line);
    }
    // A label belongs with the instruction after it.
    for at in 1..lines.len() {
        if lines[at - 1].text.ends_with(':') {
            lines[at - 1].ast_line = lines[at].ast_line;
        }
    }
    lines.pop_if(|last| last.text.is_empty());
    Code { text, lines }
}

pub fn of_assembly(full: String, debug_info: bool) -> Code {
    let (mut text, mut lines) = (String::new(), Vec::new());
    let (mut ast_line, mut in_debug_section, mut in_code) = (None, false, true);
    for line in full.lines() {
        let words: Vec<&str> = line.split_whitespace().collect();
        match words.as_slice() {
            [".loc", _, number, ..] => ast_line = number.parse().ok(),
            [".section", name, ..] => {
                (in_debug_section, in_code) = (name.starts_with(".debug"), name.starts_with(".text"))
            }
            [".text", ..] => (in_debug_section, in_code) = (false, true),
            [".size", ..] => ast_line = None,
            _ => {}
        }
        let first = words.first().copied().unwrap_or_default();
        let is_debug = in_debug_section || [".loc", ".file"].contains(&first) || first.starts_with(".Ltmp");
        if !is_debug {
            text += line;
            text.push('\n');
        }
        let is_comment = first.starts_with(['#', '/']) && line.starts_with([' ', '\t']);
        if in_code && !is_debug && !is_comment && (!first.starts_with('.') || first.starts_with(".LBB")) {
            push(&mut lines, &spaced(line, &words), ast_line);
        }
    }
    lines.pop_if(|last| last.text.is_empty());
    Code { text: if debug_info { full } else { text }, lines }
}

/// An instruction or label without tabs.
fn spaced(line: &str, words: &[&str]) -> String {
    match words {
        [mnemonic, operands @ ..] if line.starts_with('\t') => {
            format!("  {mnemonic:<8} {}", operands.join(" ")).trim_end().to_owned()
        }
        _ => words.join(" "),
    }
}
