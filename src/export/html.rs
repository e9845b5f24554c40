//! An exploration as one page: the source, then each step with its verdict, picture, loops and IR.

use similar::{Algorithm, DiffTag};

use super::escaped;
use super::figure::{Figure, Panels};
use crate::base::diag::Result;
use crate::emit::llvm;
use crate::explore::{Session, State};
use crate::legality::Verdict;

use crate::script::{Command, script_text};
use crate::view::picture::{Request, View};

/// The room for each picture, in the character cells that the Domain pane counts.
const ROOM: (u16, u16) = (56, 19);
/// Lines of source that are shown before the first statement.
const CONTEXT: usize = 8;

/// `request` gives the view; each step's picture chooses its own slice.
pub fn html(session: &Session, script: &[Command], request: &Request) -> Result<String> {
    let view = View { cursor: None, lead: None, corner: None, ..request.view.clone() };
    let request = Request { width: ROOM.0, height: ROOM.1, view, ..Request::default() };
    let (mut contents, mut steps, mut loops_before) = (String::new(), String::new(), None);
    for number in 0..=script.len() {
        let state = session.state(&script[..number])?;
        let title = match number.checked_sub(1) {
            Some(at) => format!("{number}. <code>{}</code>", escaped(&script[at].to_string())),
            None => "The original order".to_owned(),
        };
        let (class, word, explanation) = verdict(&state);
        let badge = format!(r#"<span class="badge {class}">{word}</span>"#);
        contents += &format!("<li><a href=\"#step{number}\">{title}</a> {badge}</li>\n");
        let notes = state.notes().iter().chain(&explanation).map(|note| format!("<p>{}</p>\n", escaped(note)));
        let drawing = Figure::new(session, &state, &request, Panels::After).map(|figure| figure.svg());
        let loops = state.listing().map(|listing| listing.text());
        steps += &format!(
            "<section id=\"step{number}\">\n<h2>{title} {badge}</h2>\n{}<div class=\"panes\">\n<figure>{}</figure>\n{}</div>\n{}</section>\n",
            notes.collect::<String>(),
            or_why_not(drawing),
            or_why_not(loops.clone().map(|loops| marked(&loops, loops_before.as_deref()))),
            folded("LLVM IR", or_why_not(ir(&state))),
        );
        loops_before = loops.ok();
    }
    let name = escaped(&session.opened().name);
    let saved = format!("<pre>{}</pre>", escaped(&script_text(&session.state(script)?.script())));
    Ok(format!(
        r#"<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{name}: a scopex exploration</title>
<style>
{style}</style>
</head>
<body>
<h1>{name}</h1>
<div class="panes">
<nav><ul>
{contents}</ul></nav>
{source}</div>
{steps}{script}<footer>Made with scopex {version}.</footer>
</body>
</html>
"#,
        style = include_str!("page.css"),
        source = source(session),
        script = folded("The steps as a script, for scopex -s", saved),
        version = env!("CARGO_PKG_VERSION"),
    ))
}

/// A class for the style sheet, a word, and sentences.
fn verdict(state: &State) -> (&'static str, &'static str, Vec<String>) {
    let judgement = state.judgement();
    match &judgement.verdict {
        Verdict::Legal => ("legal", "✓ legal", judgement.notes.clone()),
        Verdict::Unknown(reason) => ("unknown", "? not proved", vec![reason.clone()]),
        Verdict::Illegal(violations) => {
            let sentence = format!("The schedule {}", violations[0].explanation(state.scop()).join(" "));
            ("illegal", "✗ illegal", vec![sentence])
        }
    }
}

/// One part that fails does not cost the whole page.
fn or_why_not(part: Result<String>) -> String {
    part.unwrap_or_else(|error| format!("<p class=\"absent\">{}</p>\n", escaped(&error.message)))
}

fn folded(summary: &str, content: String) -> String {
    format!("<details><summary>{summary}</summary>\n{content}</details>\n")
}

fn ir(state: &State) -> Result<String> {
    let code = llvm::ir(&*state.ast()?, &llvm::Options::default())?;
    Ok(format!("<pre>{}</pre>\n", code.lines.iter().map(|line| escaped(&line.text) + "\n").collect::<String>()))
}

/// The text with the lines marked that the text before did not have.
fn marked(text: &str, before: Option<&str>) -> String {
    let [old, new] = [before.unwrap_or(text), text].map(|text| text.lines().map(str::trim).collect::<Vec<_>>());
    let lines: Vec<&str> = text.lines().collect();
    let mut html = String::new();
    for change in similar::capture_diff_slices(Algorithm::Patience, &old, &new) {
        for line in lines[change.new_range()].iter().map(|line| escaped(line)) {
            html +=
                &if change.tag() == DiffTag::Equal { format!("{line}\n") } else { format!("<mark>{line}</mark>\n") };
        }
    }
    format!("<pre>{html}</pre>\n")
}

/// The lines around the statements, with their names; for an input without places, the statements alone.
fn source(session: &Session) -> String {
    let opened = session.opened();
    let statements = &opened.scop.statements;
    let label = |number: usize| format!("<b>{:<4}</b>", format!("S{number}"));
    let lines = || {
        statements
            .iter()
            .flat_map(|s| [s.span.line, s.span.end_line])
            .map(|line| line as usize)
            .filter(|&line| line > 0)
    };
    let text: String = match (&opened.origin, lines().min().zip(lines().max())) {
        (crate::exchange::Origin::C(_), Some((first, last))) => {
            let shown = (1..).zip(opened.text.lines()).filter(|(line, _)| first <= line + CONTEXT && *line <= last + 2);
            let starts = |line: usize| statements.iter().position(|statement| statement.span.line as usize == line);
            shown
                .map(|(line, text)| format!("{}{}\n", starts(line).map_or("    ".to_owned(), label), escaped(text)))
                .collect()
        }
        _ => statements.iter().enumerate().map(|(at, s)| format!("{}{}\n", label(at), escaped(&s.text))).collect(),
    };
    format!("<pre>{text}</pre>\n")
}
