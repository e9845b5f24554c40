//! The lines at the top and the bottom: status, tabs, key hints and the command line.

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::Span;
use ratatui::widgets::{Clear, Widget};
use unicode_width::UnicodeWidthStr;

use super::text::{Spans, after, bar, colour, hints, put, put_right, sign, tinted, width};
use crate::script::one_line;
use crate::study::Topic;
use crate::tui::keys::{Action, EDITING, Hint, RESHAPING, Reshaping, hint, hint_of};
use crate::tui::layout::Pane;
use crate::tui::picture;
use crate::tui::state::app::{App, Mode, Question};
use crate::tui::state::gesture::Gesture;
use crate::tui::state::page::Page;
use crate::tui::state::prompt::Prompt;
use crate::view::{Rating, Verdict};

const PROGRESS_CELLS: usize = 12;

fn blank(buffer: &mut Buffer, app: &App, area: Rect) {
    Clear.render(area, buffer);
    buffer.set_style(area, app.theme.base().bg(app.theme.bar));
}

pub fn header(buffer: &mut Buffer, app: &App) {
    let (theme, document, area) = (&app.theme, &app.document, app.areas.header);
    blank(buffer, app, area);
    let name = match (&app.opening, &document.region) {
        (Some(opening), _) => format!(" opening {}", opening.source.input.name),
        (None, Some(region)) => format!(" {}", region.file.rsplit('/').next().unwrap_or_default()),
        (None, None) => String::new(),
    };
    let mut left = vec![tinted(" scopex ", theme.background).bg(theme.accent).bold(), tinted(name, theme.text).bold()];
    left.extend(document.has_unsaved_steps().then(|| tinted("*", theme.dim)));
    left.extend(document.lesson.as_ref().map(|lesson| tinted(format!("  {}", lesson.title), theme.dim)));
    let mut right = status(app);
    while right.len() > 1 && width(&right.concat()) + 10 > area.width.into() {
        right.remove(0);
    }
    let mut right = right.concat();
    right.push(tinted(if app.waiting { "…" } else { " " }, theme.dim));
    let is_roomy = width(&right) + 10 <= area.width.into();
    let mut room = if is_roomy { area.width - width(&right) as u16 } else { 0 };
    let tabs = app.areas.tabs();
    if document.region.is_some() && tabs.last().is_some_and(|(.., last)| last.right() <= room) {
        tabs.iter().for_each(|(_, text, area)| put(buffer, *area, &[tinted(text, theme.dim)], 0));
        room = tabs[0].2.x;
    }
    put(buffer, Rect { width: room, ..area }, &left, 0);
    put_right(buffer, area, &right);
}

/// The least important first.
fn status(app: &App) -> Vec<Spans> {
    let (theme, document) = (&app.theme, &app.document);
    let rated = |rating, text: &str| vec![sign(theme, rating), tinted(text, colour(theme, rating)).bold()];
    let entry = document.history.entry(&document.shown);
    let speed = entry.and_then(|entry| Some(entry.timing?.speedup)).map(|speedup| match speedup < 1.0 {
        true => vec![tinted(format!("{speedup:.2}×, slower"), theme.bad)],
        false => vec![tinted(format!("{speedup:.2}×"), theme.good)],
    });
    let verified = entry.and_then(|entry| entry.verified).map(|rating| match rating {
        Rating::Bad => rated(rating, "outputs differ"),
        _ => rated(rating, "verified"),
    });
    let job = app.running_job().map(|job| {
        let done = tinted(bar(app.job.progress.done, PROGRESS_CELLS), theme.accent).bg(theme.border);
        vec![tinted(format!("{} [", job.name()), theme.text), done, tinted("]", theme.text)]
    });
    let verdict = match document.verdict() {
        Some(Verdict::Legal) => Some(rated(Rating::Good, "legal")),
        Some(Verdict::Illegal(_)) => Some(rated(Rating::Bad, &illegal_since(app))),
        None if document.problem.is_none() => document.region.as_ref().map(|_| vec![tinted("checking", theme.dim)]),
        _ => Some(rated(Rating::Mixed, "not proved legal")),
    };
    let mut parts: Vec<Spans> = [speed, verified, job, verdict].into_iter().flatten().collect();
    parts.iter_mut().rev().skip(1).for_each(|part| part.push(Span::raw("   ")));
    parts
}

fn illegal_since(app: &App) -> String {
    let (shown, history) = (&app.document.shown, &app.document.history);
    let known = history.legalities(shown);
    let legality = |steps: usize| known.get(steps).copied().flatten();
    match (0..shown.len()).rfind(|&steps| legality(steps) != Some(Rating::Bad)) {
        Some(steps) if legality(steps).is_some() && app.areas.header.width >= 50 => {
            format!("illegal since step {}", steps + 1)
        }
        _ => "illegal".to_owned(),
    }
}

/// Returns where the terminal's cursor belongs, if anything is being typed.
pub fn footer(buffer: &mut Buffer, app: &App) -> Option<Position> {
    let (theme, area) = (&app.theme, app.areas.footer);
    blank(buffer, app, area);
    let shown: Vec<Hint> = match &app.mode {
        Mode::Prompt(prompt) => return command_line(buffer, app, prompt),
        Mode::Question(question) => return ask(buffer, app, question),
        Mode::Menu => vec![("letter", "choose"), ("Esc", "cancel")],
        Mode::Reshaping(gesture) => return reshaping(buffer, app, gesture),
        Mode::Page(Page { search: Some(search), .. }) => {
            let line = [tinted("/", theme.accent).bold(), tinted(search, theme.text)];
            let free = after(area, width(&line));
            put(buffer, area, &line, 0);
            put_right(buffer, free, &hints(theme, &[("↑↓", "scroll"), ("Esc", "show all")], 1, free.width));
            return (!free.is_empty()).then(|| free.as_position());
        }
        Mode::Page(Page { topic: Some(topic), .. }) => {
            let retell = (*topic == Topic::Steps).then_some(("Enter", "take these steps"));
            let others = [("↑↓", "scroll"), hint(Action::Search), hint(Action::Copy), ("Esc", "close")];
            [("←→", "topic")].into_iter().chain(retell).chain(others).collect()
        }
        Mode::Page(_) => {
            vec![("↑↓", "scroll"), ("Space", "page"), hint(Action::Search), hint(Action::Copy), ("Esc", "close")]
        }
        Mode::Picker(_) => {
            let leave = if app.document.region.is_some() { ("Esc", "back") } else { hint(Action::Quit) };
            vec![("↑↓", "choose"), ("Enter", "open"), ("letters", "narrow"), hint(Action::Help), leave]
        }
        Mode::Panes => pane_hints(app),
    };
    // With no room for the box below the panes, its messages come here.
    match app.notice.as_ref().filter(|_| app.areas.verdict.is_empty()) {
        Some(notice) => put(buffer, area, &[tinted(&notice.headline, theme.warning)], 0),
        None => put(buffer, area, &hints(theme, &shown, 3, area.width), 0),
    }
    None
}

/// The command that a gesture stands for, as it would be typed.
fn reshaping(buffer: &mut Buffer, app: &App, gesture: &Gesture) -> Option<Position> {
    let (theme, area) = (&app.theme, app.areas.footer);
    let line = match gesture.preview.is_empty() {
        true => vec![tinted(format!(" ←↓↑→ {}", gesture.advice()), theme.text)],
        false => vec![tinted(":", theme.accent).bold(), tinted(one_line(&gesture.preview), theme.text).bold()],
    };
    let others = RESHAPING.iter().filter(|it| !it.hint.is_empty() && it.action != Reshaping::Take(gesture.tool));
    let keys: Vec<Hint> = match app.dragging {
        Some(_) => vec![("let go", "apply"), ("Esc", "cancel")],
        None => others.map(hint_of).collect(),
    };
    let free = after(area, width(&line) + 1);
    put(buffer, area, &line, 0);
    put_right(buffer, free, &hints(theme, &keys, 2, free.width));
    None
}

/// The keys that matter most just now come first; the last three always stay.
fn pane_hints(app: &App) -> Vec<Hint> {
    use Action::*;
    let document = &app.document;
    let transforms = [Prefill("tile"), Prefill("interchange"), Prefill("vectorize"), Undo, Study, Menu, Reshape];
    let sizes = [Resize { up: true }, Resize { up: false }];
    let mut actions = Vec::new();
    actions.extend((app.running_job().is_some() || document.comparison.is_some()).then_some(Cancel));
    actions.extend(document.lesson.as_ref().map(|_| Lesson));
    actions.extend(document.lesson.as_ref().filter(|lesson| !lesson.questions.is_empty()).map(|_| Answer));
    actions.extend((app.wants_hand_in() && document.has_unsaved_steps()).then_some(Save));
    let has_others = document.region.as_ref().is_some_and(|region| region.is_c && !region.notes.is_empty());
    actions.extend((has_others && document.shown.is_empty() && app.focus() != Pane::Source).then_some(Regions));
    actions.extend([Witness, Undo].into_iter().filter(|_| document.is_illegal()));
    match app.focus() {
        Pane::Source => actions.extend([&[Edit, Search, Regions][..], &transforms, &[Info, Zoom]].concat()),
        Pane::Schedule => actions.extend(
            [&transforms[..], &[Verify, Bench, Focus(Pane::Review), Type("export "), NextPane(1), Compare, Polly]]
                .concat(),
        ),
        Pane::Steps => {
            actions.extend([&[Accept, Compare, DeleteStep][..], &sizes, &[Undo, Redo, Bench, Save]].concat())
        }
        Pane::Domain => actions.extend([Zoom, Undo]),
        Pane::Ast => actions.extend([&[Explain, Compare, Fold, Search, Zoom][..], &transforms, &[Copy]].concat()),
        Pane::Ir => actions.extend([
            NextForm,
            WholeCode,
            Explain,
            Type("cpu "),
            Compare,
            Zoom,
            LlvmVectorizers,
            DebugInfo,
            Search,
            Fold,
            Copy,
        ]),
        Pane::Review => actions.extend([Accept, Patch, Undo, NextForm, Bench, Verify, Copy, Cancel]),
    }
    let actions = (0..actions.len()).filter(|&at| !actions[..at].contains(&actions[at])).map(|at| actions[at]);
    let own =
        picture::KEYS.iter().filter(|binding| app.focus() == Pane::Domain && !binding.hint.is_empty()).map(hint_of);
    let reshape = (app.focus() == Pane::Domain).then(|| hint(Reshape));
    reshape.into_iter().chain(own).chain(actions.chain([Type(""), Help, Quit]).map(hint)).collect()
}

fn ask(buffer: &mut Buffer, app: &App, question: &Question) -> Option<Position> {
    let overwrite: &[Hint] = &[("y", "overwrite"), ("n", "keep it")];
    let (text, answers): (String, &[Hint]) = match question {
        Question::Quit => ("Quit without saving the steps?".into(), &[("s", "save"), ("y", "quit"), ("n", "stay")]),
        Question::Leave(_) => ("Leave the steps unsaved?".into(), &[("s", "save"), ("y", "leave"), ("n", "stay")]),
        Question::Apply(patch) => (format!("Change {}?", patch.file), &[("y", "apply the patch"), ("n", "leave it")]),
        Question::OverwriteHandIn(file) => {
            (format!("{} exists.", file.display()), &[("y", "put this work in it"), ("n", "keep it")])
        }
        Question::Overwrite { file, .. } | Question::OverwritePolly(file) => {
            (format!("{} exists.", file.display()), overwrite)
        }
    };
    let (area, text) = (app.areas.footer, [tinted(format!(" {text} "), app.theme.warning).bold()]);
    let answers = hints(&app.theme, answers, 3, area.width);
    let room = area.width.saturating_sub(width(&answers) as u16);
    put(buffer, Rect { width: room, ..area }, &text, 0);
    put(buffer, after(area, width(&text).min(room.into())), &answers, 0);
    None
}

fn command_line(buffer: &mut Buffer, app: &App, prompt: &Prompt) -> Option<Position> {
    let (theme, area) = (&app.theme, app.areas.footer);
    let split = if prompt.suggesting { prompt.word_start() } else { prompt.text().len() };
    let line = [
        tinted(if prompt.search_from.is_some() { "/" } else { ":" }, theme.accent).bold(),
        tinted(&prompt.text()[..split], theme.text),
        tinted(&prompt.text()[split..], theme.text).bg(theme.selection),
    ];
    let column = 1 + prompt.before_cursor().width();
    let left = (column + 2).saturating_sub(area.width.into());
    put(buffer, area, &line, left);
    let mut keys: Vec<Hint> = EDITING.iter().filter(|binding| !binding.hint.is_empty()).map(hint_of).collect();
    match prompt.search_from {
        Some(_) => keys = vec![("Enter", "done"), ("Esc", "cancel")],
        None if prompt.ends_in_number() => keys[0] = ("↑↓", "change"),
        None => {}
    }
    let free = after(area, width(&line) + 2);
    if free.width >= 12 {
        put_right(buffer, free, &hints(theme, &keys, 2, free.width));
    }
    if prompt.search_from.is_none() && area.y > app.areas.header.bottom() {
        usage(buffer, app, prompt, Rect { y: area.y - 1, ..area });
    }
    (!area.is_empty()).then(|| Position::new(area.x + (column.saturating_sub(left) as u16), area.y))
}

/// Above the command line: how the command goes, and what may come next.
fn usage(buffer: &mut Buffer, app: &App, prompt: &Prompt, area: Rect) {
    let (theme, Some((usage, about))) = (&app.theme, &prompt.usage) else { return };
    blank(buffer, app, area);
    let mut line = vec![tinted(format!(" {usage}  "), theme.accent)];
    let first = prompt.chosen.map_or(0, |chosen| chosen.saturating_sub(2));
    let offered = prompt.candidates.iter().enumerate().skip(first).filter(|_| !prompt.ends_in_number());
    for (at, candidate) in offered {
        let style = if prompt.chosen == Some(at) { Style::new().bg(theme.selection) } else { Style::new() };
        line.push(tinted(format!(" {} ", candidate.word), theme.text).patch_style(style));
        line.extend((!candidate.about.is_empty()).then(|| tinted(format!("{} ", candidate.about), theme.dim)));
    }
    line.push(tinted(format!(" {about}"), theme.dim));
    put(buffer, area, &line, 0);
}
