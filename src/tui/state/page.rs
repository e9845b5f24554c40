//! Pages of text that open over the panes: help, the region's details, a lesson, a job's report.

use super::document::Document;
use super::notice::Notice;
use crate::base::diag::Diagnostic;
use crate::base::patch::Patch;
use crate::script::{COMMANDS, one_line};

use crate::study::{self, Study, Topic};
use crate::tui::keys::binding::Binding;
use crate::tui::keys::{Action, EDITING, GESTURES, GROUPS, MENU, RESHAPING, hint};
use crate::tui::picture;
use crate::tui::style::highlight::Language;
use crate::view::{Fix, Rating, Report, ReviewedLoop, Verdict};

#[derive(Clone)]
pub enum Part {
    Heading(String),
    /// Words in backticks are set off.
    Text(String),
    Rated(Rating, String),
    /// A key or a name, and what it stands for.
    Entry(String, String),
    Code(Language, String),
    /// A line whose layout matters.
    Line(String),
    /// A line of a diff, with its sign.
    Diff(String),
    Table {
        columns: Vec<String>,
        rows: Vec<Vec<String>>,
    },
    Blank,
}

pub struct Page {
    pub title: String,
    pub parts: Vec<Part>,
    /// The first line shown.
    pub top: usize,
    /// What to copy in place of the whole page.
    clip: Option<String>,
    /// While the page is being searched, the words that each part shown has.
    pub search: Option<String>,
    /// The study that it shows, which the worker provides.
    pub topic: Option<Topic>,
    /// The change that it shows, which Enter offers to make.
    pub patch: Option<Patch>,
}

impl Part {
    fn text(&self) -> String {
        match self {
            Part::Heading(text) | Part::Text(text) | Part::Rated(_, text) | Part::Code(_, text) => text.clone(),
            Part::Entry(name, text) => format!("{name}  {text}"),
            Part::Line(text) | Part::Diff(text) => text.clone(),
            Part::Table { columns, rows } => {
                study::Part::Table { columns: columns.clone(), rows: rows.clone() }.lines().join("\n")
            }
            Part::Blank => String::new(),
        }
    }
}

fn entries<A>(table: &[Binding<A>]) -> impl Iterator<Item = Part> {
    table.iter().map(|binding| Part::Entry(binding.keys.to_owned(), binding.help.to_owned()))
}

impl Page {
    fn new(title: impl Into<String>) -> Page {
        Page { title: title.into(), parts: Vec::new(), top: 0, clip: None, search: None, topic: None, patch: None }
    }

    /// The parts that the search leaves, under their headings.
    pub fn found(&self) -> Vec<Part> {
        let search = self.search.as_deref().unwrap_or_default().to_lowercase();
        if search.trim().is_empty() {
            return self.parts.clone();
        }
        let mut found = Page::new("");
        for section in self.parts.chunk_by(|_, next| !matches!(next, Part::Heading(_))) {
            let (heading, parts) = match section {
                [Part::Heading(heading), parts @ ..] => (heading, parts),
                parts => (&self.title, parts),
            };
            // An entry without a name goes on with the one before.
            let items = parts.chunk_by(|_, next| matches!(next, Part::Entry(name, _) if name.is_empty()));
            let matches = |text: String| {
                let text = format!("{heading} {text}").to_lowercase();
                search.split_whitespace().all(|word| text.contains(word))
            };
            let kept = |item: &[Part]| match item {
                [Part::Blank] => Vec::new(),
                [Part::Table { columns, rows }] => {
                    let rows: Vec<Vec<String>> = rows.iter().filter(|row| matches(row.join(" "))).cloned().collect();
                    (!rows.is_empty()).then(|| Part::Table { columns: columns.clone(), rows }).into_iter().collect()
                }
                _ if matches(item[0].text()) => item.to_vec(),
                _ => Vec::new(),
            };
            found.section(heading, items.flat_map(kept));
        }
        if found.parts.is_empty() { vec![Part::Text("Nothing on this page matches.".to_owned())] } else { found.parts }
    }

    /// An empty section is left out.
    fn section(&mut self, heading: &str, parts: impl IntoIterator<Item = Part>) {
        let mut parts = parts.into_iter().peekable();
        if parts.peek().is_some() {
            self.parts.extend((!self.parts.is_empty()).then_some(Part::Blank));
            self.parts.push(Part::Heading(heading.to_owned()));
            self.parts.extend(parts);
        }
    }

    /// `verbs` are the commands of the interface, each with its summary.
    pub fn help(verbs: Vec<Part>) -> Page {
        let mut page = Page::keys(verbs);
        let steps = COMMANDS.iter().flat_map(|spec| {
            let example = format!("On {}: `{}`", spec.example_kernel, spec.example);
            [Part::Entry(spec.usage.to_owned(), spec.summary.to_owned()), Part::Entry(String::new(), example)]
        });
        page.section("Schedule commands", steps);
        page
    }

    fn keys(verbs: Vec<Part>) -> Page {
        let mut page = Page::new("Help");
        GROUPS.iter().for_each(|(name, table)| page.section(name, entries(table)));
        page.section("In the Domain pane", entries(picture::KEYS));
        page.section("While reshaping", entries(RESHAPING));
        page.section("The mouse in the Domain pane", GESTURES.map(|(how, does)| Part::Entry(how.into(), does.into())));
        page.section("After Space", MENU.iter().map(|(key, name)| Part::Entry(key.to_string(), name.to_string())));
        page.section("On the command line", entries(EDITING));
        page.section("Commands of the interface", verbs);
        page
    }

    pub fn info(document: &Document, notice: Option<Notice>) -> Page {
        let mut page = Page::new("Info");
        let (Some(region), Some(outline)) = (&document.region, &document.outline) else { return page };
        let texts = |texts: &[String]| texts.iter().cloned().map(Part::Text).collect::<Vec<_>>();
        page.section(
            "Message",
            notice.iter().flat_map(|n| [vec![Part::Text(n.headline.clone())], texts(&n.details)]).flatten(),
        );
        let verdict = match document.verdict() {
            Some(Verdict::Legal) => vec![Part::Rated(Rating::Good, "Legal for all sizes.".to_owned())],
            Some(Verdict::Illegal(all)) => {
                all.iter().map(|one| Part::Rated(Rating::Bad, one.lines.join(" "))).collect()
            }
            Some(Verdict::Unknown(why)) => vec![Part::Rated(Rating::Mixed, format!("Not proved legal: {why}"))],
            None => Vec::new(),
        };
        page.section("Verdict", verdict.into_iter().chain(texts(&outline.notes)));
        let loops = document.facts.current().into_iter().flat_map(|facts| &facts.loops);
        page.section("Loops", loops.map(|facts| Part::Text(facts.details.clone())));
        page.section("Assumptions", texts(&region.assumptions));
        page.section("Notes", texts(&region.notes));
        let sizes = region.parameters.iter().map(|(name, value)| Part::Entry(name.clone(), value.to_string()));
        page.section("Sizes for verify and bench", sizes);
        for (number, statement) in outline.statements.iter().enumerate() {
            let sets = [&statement.domain, &statement.schedule].map(|set| Part::Code(Language::Isl, set.clone()));
            page.section(
                &format!("S{number}"),
                [Part::Code(Language::C, statement.text.clone())].into_iter().chain(sets),
            );
        }
        let dependences = document.facts.current().into_iter().flat_map(|facts| &facts.dependences);
        page.section("Dependences", dependences.map(|dependence| Part::Code(Language::Isl, dependence.clone())));
        page
    }

    pub fn of_topic(topic: Topic) -> Page {
        Page { topic: Some(topic), parts: vec![Part::Text("Working…".to_owned())], ..Page::new("Study") }
    }

    pub fn show_study(&mut self, study: &Study) {
        self.parts = vec![Part::Heading(study.title.clone())];
        for part in &study.parts {
            self.parts.extend((!matches!(self.parts[..], [_, .., Part::Heading(_)])).then_some(Part::Blank));
            match part {
                study::Part::Heading(text) => self.parts.push(Part::Heading(text.clone())),
                study::Part::Text(text) => self.parts.push(Part::Text(text.clone())),
                study::Part::Lines(lines) => self.parts.extend(lines.iter().cloned().map(Part::Line)),
                study::Part::Table { columns, rows } => {
                    self.parts.push(Part::Table { columns: columns.clone(), rows: rows.clone() })
                }
            }
        }
    }

    pub fn show_error(&mut self, error: &Diagnostic) {
        let Notice { headline, details, .. } = Notice::from(error);
        self.parts =
            [Part::Rated(Rating::Bad, headline)].into_iter().chain(details.into_iter().map(Part::Text)).collect();
    }

    pub fn with_hint(mut self, hint: &str) -> Page {
        self.section("Hint", (!hint.is_empty()).then(|| Part::Text(hint.to_owned())));
        self
    }

    pub fn of_lesson(document: &Document) -> Option<Page> {
        let lesson = document.lesson.as_ref()?;
        let mut page = Page::new(&lesson.title);
        page.parts.extend(lesson.text.lines().map(|line| match line {
            "" => Part::Blank,
            _ if line.starts_with(char::is_whitespace) => Part::Code(Language::C, line.to_owned()),
            _ => Part::Text(line.to_owned()),
        }));
        page.section("Goal", (!lesson.goal.is_empty()).then(|| Part::Text(lesson.goal.clone())));
        let sizes = crate::view::picture::assignments(&lesson.input.params);
        let rules = [
            ("Sizes", Some(sizes).filter(|sizes| !sizes.is_empty())),
            ("Cache", lesson.cache.map(|shape| format!("{shape}; in Domain, `M` shows it"))),
            (
                "Commands",
                lesson.commands.as_ref().map(|all| if all.is_empty() { "none".to_owned() } else { all.join(", ") }),
            ),
            ("Repairs", (!lesson.repairs).then(|| "none are offered".to_owned())),
        ];
        page.section("Rules", rules.into_iter().filter_map(|(name, rule)| Some(Part::Entry(name.to_owned(), rule?))));
        let questions = (1..).zip(&lesson.questions).flat_map(|(number, question): (usize, _)| {
            let sign = document.mark(number).map_or("", |mark| if mark.met { " ✓" } else { " ✗" });
            let answer =
                document.answers.get(&number).map(|text| Part::Entry(String::new(), format!("`{text}`{sign}")));
            [Part::Entry(number.to_string(), question.ask.clone())].into_iter().chain(answer)
        });
        page.section(&format!("Questions, which {} answers", hint(Action::Answer).0), questions);
        Some(page)
    }

    /// The last line of a good report is a command to copy.
    pub fn of_report(title: &str, report: &Report) -> Page {
        let mut page = Page::new(title);
        page.parts = vec![Part::Rated(report.rating, report.headline.clone()), Part::Blank];
        page.parts.extend(report.details.iter().cloned().map(Part::Text));
        page.clip = report.details.last().map(|command| command.trim_matches('`').to_owned());
        page
    }

    pub fn of_patch(report: &Report, patch: Patch) -> Page {
        let (mut page, diff) = (Page::of_report("Patch", report), String::from_utf8_lossy(&patch.diff()).into_owned());
        let patch = std::path::Path::new(&patch.file).is_file().then_some(patch);
        let next = if patch.is_some() {
            "Enter applies it, after asking; y copies it."
        } else {
            "It is for no file; y copies it."
        };
        page.parts.extend([Part::Text(next.to_owned()), Part::Blank]);
        page.parts.extend(diff.lines().skip(2).map(|line| Part::Diff(line.to_owned())));
        Page { clip: Some(diff), patch, ..page }
    }

    pub fn of_review(loops: &[ReviewedLoop]) -> Page {
        let mut page = Page::new("Review");
        loops.iter().for_each(|reviewed| page.section(&reviewed.name, review_parts(reviewed)));
        page
    }

    pub fn text(&self) -> String {
        self.clip.clone().unwrap_or_else(|| self.found().iter().map(|part| part.text() + "\n").collect())
    }
}

pub fn review_parts(reviewed: &ReviewedLoop) -> Vec<Part> {
    let mut parts = vec![Part::Rated(reviewed.rating, reviewed.reason.clone())];
    for (action, fix) in [(Action::Accept, &reviewed.fix), (Action::Alternative, &reviewed.alternative)] {
        let offer = |fix: &Fix| format!("`{}` (checked legal): {}", one_line(&fix.commands), fix.effect);
        parts.extend(fix.as_ref().map(|fix| Part::Entry(hint(action).0.to_owned(), offer(fix))));
    }
    parts.push(Part::Entry("LLVM".to_owned(), reviewed.llvm.clone()));
    let access = |[kind, text, stride, lowering]: &[String; 4]| {
        Part::Entry(kind.clone(), format!("`{text}`: {stride} stride, {lowering}"))
    };
    parts.extend(reviewed.accesses.iter().map(access));
    let by_lane = |name| Part::Entry("call".to_owned(), format!("`{name}` has no vector form, and runs lane by lane"));
    parts.extend(reviewed.lane_by_lane.iter().map(by_lane));
    parts
}

#[cfg(test)]
mod tests {
    use super::*;

    fn markdown(page: &Page) -> String {
        let mut text =
            "# Keys\n\nGenerated from the tables that the program uses. `?` shows the same in the interface, \
                        and [commands.md](commands.md)\nhas the schedule commands.\n"
                .to_owned();
        let mut column = "";
        for part in &page.parts {
            match part {
                Part::Heading(name) => {
                    column = match name.split(' ').next() {
                        Some("Commands") => "Command",
                        Some("The") => "Drag",
                        _ => "Key",
                    };
                    text += &format!("\n## {name}\n\n| {column} | Does |\n|---|---|\n");
                }
                Part::Entry(name, does) => {
                    let name = match column {
                        "Command" => format!("`{}`", name.replace('|', "\\|")),
                        "Key" => format!("`{}`", name.replace(' ', "` `")),
                        _ => name.clone(),
                    };
                    text += &format!("| {name} | {does} |\n");
                }
                _ => {}
            }
        }
        text
    }

    #[test]
    fn the_manual_lists_the_keys_of_the_tables() {
        let (file, expected) = (
            concat!(env!("CARGO_MANIFEST_DIR"), "/docs/keys.md"),
            markdown(&Page::keys(crate::tui::input::verbs::help())),
        );
        if std::env::var_os("UPDATE_DOCS").is_some() {
            std::fs::write(file, &expected).unwrap();
        }
        assert!(std::fs::read_to_string(file).unwrap() == expected, "docs/keys.md is stale: run with UPDATE_DOCS=1");
    }
}
