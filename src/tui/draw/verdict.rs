//! The box below the panes: the verdict, or what a key has just had to say. And a lesson's goals.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Stylize;
use ratatui::text::Span;

use super::text::{Spans, colour, hints, padded, prose, put_lines, sign, tinted, width, wrap};
use super::{frame, remark};
use crate::base::diag::Diagnostic;
use crate::script::{Command, one_line};
use crate::tui::keys::{Action, hint};
use crate::tui::layout::{Pane, inside};
use crate::tui::state::app::{App, Mode};
use crate::tui::state::notice::Notice;
use crate::view::{Rating, Verdict};

struct Content {
    title: &'static str,
    rating: Option<Rating>,
    /// The first has the rating's sign.
    paragraphs: Vec<String>,
    /// Worth showing if there is room.
    asides: Vec<String>,
    /// What to press; it is never cut.
    offer: Option<Spans>,
}

impl Content {
    fn new(title: &'static str, rating: Option<Rating>, first: impl Into<String>) -> Content {
        Content { title, rating, paragraphs: vec![first.into()], asides: Vec::new(), offer: None }
    }

    fn of(title: &'static str, notice: &Notice) -> Content {
        let mut content = Content::new(title, notice.rating, &notice.headline);
        content.paragraphs.extend(notice.details.iter().cloned());
        content
    }

    fn lines(&self, app: &App, room: u16) -> Vec<Spans> {
        let first = self.rating.map(|rating| sign(&app.theme, rating));
        let indent = Span::raw(if first.is_some() { "  " } else { "" });
        let leads = first.into_iter().chain(std::iter::repeat(indent));
        self.paragraphs
            .iter()
            .zip(leads)
            .flat_map(|(text, lead)| wrap(vec![lead], prose(&app.theme, text), room))
            .collect()
    }
}

/// An error in place of a pane's content.
pub fn problem(buffer: &mut Buffer, app: &App, area: Rect, error: &Diagnostic) {
    put_lines(buffer, area, &Content::of("", &Notice::from(error)).lines(app, area.width));
}

pub fn draw(buffer: &mut Buffer, app: &App) {
    let (theme, area) = (&app.theme, app.areas.verdict);
    let Some(content) = content(app).filter(|_| !area.is_empty()) else { return };
    let shade = content.rating.filter(|&rating| rating != Rating::Good).map(|rating| colour(theme, rating));
    let title = vec![tinted(content.title, shade.unwrap_or(theme.text)).bold()];
    frame(buffer, area, shade.unwrap_or(theme.border), false, title);
    let inner = padded(inside(area));
    let mut offer =
        content.offer.clone().map(|offer| wrap(vec![Span::raw("  ")], offer, inner.width)).unwrap_or_default();
    offer.truncate(usize::from(inner.height / 2));
    let (mut lines, room) = (content.lines(app, inner.width), usize::from(inner.height) - offer.len());
    if lines.len() > room {
        remark(buffer, area, &hints(theme, &[(hint(Action::Info).0, "all of it")], 1, area.width));
    }
    let aside = |text: &String| wrap(vec![Span::raw("  ")], vec![tinted(text, theme.dim)], inner.width);
    for text in &content.asides {
        if lines.len() < room {
            lines.extend(aside(text));
        }
    }
    // What does not fit runs on in the last line, which then ends in an ellipsis.
    let rest = lines.split_off(room.min(lines.len())).into_iter();
    let rest = rest.flat_map(|line| [Span::raw(" ")].into_iter().chain(line.into_iter().skip(1)));
    if let Some(last) = lines.last_mut() {
        last.extend(rest);
    }
    lines.extend(offer);
    put_lines(buffer, inner, &lines);
}

fn content(app: &App) -> Option<Content> {
    let document = &app.document;
    if let Some(notice) = &app.notice {
        return Some(Content::of("Message", notice));
    }
    document.region.as_ref()?;
    if let Some(question) = question(app) {
        return Some(question);
    }
    if let Some(problem) = &document.problem {
        return Some(Content::of("Verdict", &Notice::from(problem)));
    }
    if app.explaining && matches!(app.focus(), Pane::Ast | Pane::Ir) {
        return Some(explanation(app));
    }
    let title = if document.is_previewing() { "Preview" } else { "Verdict" };
    let mut content = match document.verdict() {
        None => return Some(Content::new(title, None, "  Checking…")),
        Some(Verdict::Legal) if document.shown.is_empty() => {
            Content::new(title, Some(Rating::Good), "The input's own order.")
        }
        Some(Verdict::Legal) => {
            Content::new(title, Some(Rating::Good), "Legal: every dependence is kept, at all sizes.")
        }
        Some(Verdict::Unknown(why)) => Content::new(title, Some(Rating::Mixed), format!("Not proved legal: {why}")),
        Some(Verdict::Illegal(violations)) => {
            let mut content = Content::new(title, Some(Rating::Bad), "");
            let room = usize::from(padded(inside(app.areas.verdict)).width).saturating_sub(2);
            content.paragraphs = match violations.first() {
                Some(first) if first.lines.iter().all(|line| line.len() <= room) => first.lines.to_vec(),
                first => first.iter().map(|first| first.lines.join(" ")).collect(),
            };
            content.asides = violations.iter().skip(1).map(|violation| violation.lines.join(" ")).collect();
            // Once a lesson's goal is met, Enter goes on to the next.
            content.offer = (!document.is_previewing() && !document.goals_are_met()).then(|| repair(app));
            content
        }
    };
    let notes = document.outline.iter().flat_map(|outline| &outline.notes);
    let notes = notes.chain(document.ast.listing.current().into_iter().flat_map(|ast| &ast.notes));
    let notes = notes.map(String::as_str).collect::<Vec<_>>().join("; ");
    match (notes.is_empty(), document.is_illegal()) {
        (true, _) => {}
        (false, true) => content.asides.push(format!("Last step: {notes}.")),
        (false, false) => content.paragraphs.push(format!("Last step: {notes}.")),
    }
    content.asides.extend(asides(app));
    Some(content)
}

/// The question that is being answered on the command line.
fn question(app: &App) -> Option<Content> {
    let Mode::Prompt(prompt) = &app.mode else { return None };
    let number: usize = prompt.text().strip_prefix("answer ")?.split(' ').next()?.parse().ok()?;
    let question = app.document.lesson.as_ref()?.questions.get(number.checked_sub(1)?)?;
    let earlier = app.document.answers.get(&number).map(|answer| format!("You answered: {answer}"));
    let asides = [format!("Write {}.", question.form())].into_iter().chain(earlier).collect();
    Some(Content { asides, ..Content::new("Question", None, format!("{number}. {}", question.ask)) })
}

/// About what is in view or selected.
fn asides(app: &App) -> Vec<String> {
    let document = &app.document;
    let cycles = document.cycles.current().filter(|cycles| !cycles.is_empty()).cloned();
    let job = app.running_job().map(|job| format!("{}: {}", job.name(), app.job.progress.text));
    let wrong = document.answers.keys().filter_map(|&number| document.mark(number)).find(|mark| !mark.met);
    let wrong =
        wrong.map(|mark| format!("Not right yet, {}: {}.", mark.what, mark.remark.as_deref().unwrap_or_default()));
    let unmarked = document.marks.error().or(document.goals.error()).map(|error| Notice::from(error).headline);
    let is_flat = document.shown.last().is_some_and(Command::is_flat);
    let retell =
        is_flat.then(|| "`:study steps` says what it did, and `:retell` makes ordinary steps of it.".to_owned());
    let first = [job, cycles, unmarked, wrong, retell];
    let labels = document.ir.listing.current().into_iter().flat_map(|ir| ir.notes.clone());
    let selected = document.link.loops.first().and_then(|&id| document.facts.current()?.loops.get(id));
    let assumptions =
        document.region.iter().flat_map(|region| &region.assumptions).map(|text| format!("Assumes: {text}"));
    let chosen = document.region.iter().filter(|_| document.shown.is_empty()).flat_map(|region| {
        let others =
            if region.is_c { format!(" {} lists the regions.", hint(Action::Regions).0) } else { String::new() };
        (!region.notes.is_empty()).then(|| format!("Note: {}.{others}", region.notes.join("; ")))
    });
    first
        .into_iter()
        .flatten()
        .chain(labels)
        .chain(selected.map(|facts| facts.details.clone()))
        .chain(chosen)
        .chain(assumptions)
        .collect()
}

fn repair(app: &App) -> Spans {
    let (theme, document) = (&app.theme, &app.document);
    let key = |action| tinted(hint(action).0, theme.accent).bold();
    match document.repair.current() {
        _ if !document.may_offer_steps() => {
            vec![
                tinted("This lesson offers no repair; ", theme.dim),
                key(Action::Undo),
                tinted(" undoes it.", theme.dim),
            ]
        }
        Some(Some(script)) => {
            let kept = script.iter().zip(&document.shown).take_while(|(new, old)| new == old).count();
            let steps = one_line(&script[kept..]);
            let how =
                if kept == document.shown.len() { "add".to_owned() } else { format!("from step {}, use", kept + 1) };
            let mut offer = [vec![key(Action::Accept)], prose(theme, &format!("repairs it: {how} `{steps}`"))];
            offer[0].push(Span::raw(" "));
            let (offer, checked) = (offer.concat(), tinted(" (checked legal)", theme.text));
            let fits = width(&offer) + checked.width() + 6 <= app.areas.verdict.width.into();
            offer.into_iter().chain(fits.then_some(checked)).collect()
        }
        _ if document.outline.as_ref().is_some_and(|outline| outline.needs_fastmath) => {
            prose(theme, "It is a reduction: `fastmath on` allows this, and other rounding.")
        }
        None if !document.repair.fresh => vec![tinted("Looking for a repair…", theme.dim)],
        _ => vec![
            tinted("No repair was found. A later step may still mend it, or ", theme.dim),
            key(Action::Undo),
            tinted(" undoes it.", theme.dim),
        ],
    }
}

fn explanation(app: &App) -> Content {
    let (document, code) = (&app.document, app.document.code(app.focus()));
    let ast = document.ast.listing.latest().map_or(&[][..], |listing| &listing.lines);
    let line = code.ast_line(code.text.cursor).and_then(|number| ast.get((number as usize).checked_sub(1)?));
    if app.focus() == Pane::Ast {
        return Content::new("Explain", None, line.map_or("", |line| &line.explanation));
    }
    let asides = line.iter().map(|line| format!("It comes from: {}", line.text.trim())).collect();
    Content { asides, ..Content::new("Explain", None, document.explanation.current().map_or("", String::as_str)) }
}
