//! The lines that show how far a lesson has come.

use ratatui::buffer::Buffer;
use ratatui::style::Stylize;
use ratatui::text::Span;
use ratatui::widgets::{Clear, Widget};

use super::text::{Spans, padded, prose, put, put_right, tinted, width};
use crate::tui::state::app::App;

pub fn draw(buffer: &mut Buffer, app: &App) {
    let (theme, document) = (&app.theme, &app.document);
    let Some(lesson) = &document.lesson else { return };
    Clear.render(app.areas.goals, buffer);
    buffer.set_style(app.areas.goals, theme.base().bg(theme.bar));
    let goal = |(text, met): &(String, bool)| match met {
        true => tinted(format!("✓ {text}   "), theme.good),
        false => tinted(format!("○ {text}   "), theme.text),
    };
    let has_goal = document.goals.latest().is_some_and(|goals| !goals.is_empty());
    let reached = if has_goal { "✓ Reached. " } else { "" };
    let progress = match (document.goals_are_met(), document.open_question()) {
        (true, Some(number)) => vec![tinted(format!("{reached}Enter asks question {number}."), theme.good).bold()],
        (true, None) => vec![tinted(format!("{reached}Enter goes to the next lesson."), theme.good).bold()],
        (false, _) => document.goals.latest().into_iter().flatten().map(goal).collect(),
    };
    let lead = tinted("Goal  ", theme.accent).bold();
    let lines = match app.areas.goals.height {
        1 => vec![[vec![lead], progress].concat()],
        _ => vec![[vec![lead], prose(theme, &lesson.goal)].concat(), [vec![Span::raw("      ")], progress].concat()],
    };
    let marks = marks(app, lesson.questions.len());
    for (mut row, line) in padded(app.areas.goals).rows().zip(&lines) {
        if row.bottom() == app.areas.goals.bottom() {
            put_right(buffer, row, &marks);
            row.width = row.width.saturating_sub(width(&marks) as u16);
        }
        put(buffer, row, line, 0);
    }
}

/// A sign for each question.
fn marks(app: &App, questions: usize) -> Spans {
    let (theme, document) = (&app.theme, &app.document);
    let mark = |number: usize| match document.mark(number).map(|mark| mark.met) {
        Some(true) => tinted(format!(" ✓{number}"), theme.good),
        Some(false) => tinted(format!(" ✗{number}"), theme.bad),
        None => tinted(format!(" ○{number}"), theme.text),
    };
    let lead = (questions > 0).then(|| tinted(" Questions", theme.accent).bold());
    lead.into_iter().chain((1..=questions).map(mark)).collect()
}
