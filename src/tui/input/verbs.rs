//! The commands of the command line that are not schedule steps.

use std::path::{Path, PathBuf};

use clap::ValueEnum;
use ratatui::layout::Rect;

use crate::base::diag::{Diagnostic, Result, bail};
use crate::base::{files, kernels};
use crate::lessons::HandIn;
use crate::script::{ScriptFile, parse_script, suggest};
use crate::study::Topic;
use crate::tui::layout::Pane;
use crate::tui::picture;
use crate::tui::state::app::{App, Effect, Mode, Question};
use crate::tui::state::document::Opening;
use crate::tui::state::document::OpeningKind;
use crate::tui::state::notice::Notice;
use crate::tui::state::page::Part;
use crate::tui::state::picker::Picker;
use crate::tui::style::theme::Theme;
use crate::view::picture::{Move, Shape};
use crate::worker::Job;

pub struct Verb {
    pub name: &'static str,
    pub usage: &'static str,
    pub summary: &'static str,
    run: fn(&mut App, &str) -> Result<()>,
}

const fn verb(
    name: &'static str,
    usage: &'static str,
    summary: &'static str,
    run: fn(&mut App, &str) -> Result<()>,
) -> Verb {
    Verb { name, usage, summary, run }
}

pub const VERBS: &[Verb] = &[
    verb("write", "write [FILE]", "Save the steps as a .sched script.", write),
    verb(
        "export",
        "export WHAT [FILE]",
        "Write what `scopex emit` prints, the picture, or a page of all steps.",
        export,
    ),
    verb("load", "load FILE", "Add the steps of a .sched script; in a lesson, go on with a hand-in.", load),
    verb("comment", "comment TEXT", "Add a comment, to be saved below the current step.", |app, text| {
        app.comment(text)
    }),
    verb("study", "study [TOPIC]", "Show dependences, graph, instances, matrices, bounds or steps.", study),
    verb("retell", "retell", "Replace `auto` or an imported schedule by ordinary steps.", |app, _| {
        app.start(Job::Retell)
    }),
    verb(
        "cache",
        "cache [BYTES,WAYS,LINE]",
        "Show the arrays under this cache, or under small ones of one set.",
        cache,
    ),
    verb("tuned", "tuned", "Take the tuned script of a built-in kernel.", tuned),
    verb("patch", "patch", "Show the steps, or else the remedies, as a diff, and apply it.", |app, _| {
        app.start(Job::Patch)
    }),
    verb("verify", "verify", "Run the source and the schedule, and compare.", |app, _| app.start(Job::Verify)),
    verb("bench", "bench", "Time the schedule beside the source.", |app, _| app.start(Job::Bench)),
    verb("tune", "tune [SECONDS]", "Search by measurement for a faster script.", tune),
    verb("polly", "polly [FOLDER]", "Export for Polly, and show the command that builds with it.", polly),
    verb("param", "param NAME=VALUE…", "Set the sizes for verifying and timing.", param),
    verb("cpu", "cpu [NAME]", "Show IR and assembly for this CPU, or for the host.", cpu),
    verb("allow-illegal", "allow-illegal on|off", "Export and run a schedule that breaks a dependence.", allow_illegal),
    verb("open", "open [INPUT]", "Open another kernel or file.", open),
    verb("learn", "learn", "Choose a lesson.", |app, _| app.choose_lesson()),
    verb("answer", "answer N TEXT", "Answer a question of the lesson.", answer),
    verb("hand-in", "hand-in [FILE]", "Save each lesson's steps, answers and comments in one file.", hand_in),
    verb("theme", "theme NAME", "Change the colours.", |app, name| Theme::load(name).map(|theme| app.set_theme(theme))),
    verb("quit", "quit", "Quit; `quit!` does not ask about unsaved steps.", quit),
];

/// What `export` writes, with the ending of its default file.
pub const EXPORTS: &[(&str, &str)] = &[
    ("jscop", "jscop"),
    ("script", "sched"),
    ("c", "scheduled.c"),
    ("patch", "patch"),
    ("ir", "ll"),
    ("openscop", "scop"),
    ("svg", "svg"),
    ("tikz", "tex"),
    ("html", "html"),
    ("ast", "ast"),
    ("caller", "caller.c"),
    ("asm", "s"),
    ("obj", "o"),
    ("schedule", "yaml"),
];

/// The room that an exported picture has, whatever the size of the terminal.
const EXPORTED_PICTURE: Rect = Rect::new(0, 0, 80, 48);

pub fn help() -> Vec<Part> {
    VERBS.iter().map(|verb| Part::Entry(verb.usage.into(), verb.summary.into())).collect()
}

/// Runs the line if it starts with a verb.
pub fn run(app: &mut App, line: &str) -> Option<Result<()>> {
    let (name, rest) = split(line);
    let (name, rest) = match name {
        "w" => ("write", rest),
        "q" => ("quit", rest),
        "q!" | "quit!" => ("quit", "!"),
        _ => (name, rest),
    };
    VERBS.iter().find(|verb| verb.name == name).map(|verb| (verb.run)(app, rest))
}

fn split(line: &str) -> (&str, &str) {
    line.trim().split_once(char::is_whitespace).map_or((line.trim(), ""), |(first, rest)| (first, rest.trim()))
}

fn path(text: &str) -> PathBuf {
    let text = text.trim_matches(['\'', '"']);
    let in_home = text.strip_prefix("~/").and_then(|rest| Some(std::env::home_dir()?.join(rest)));
    in_home.unwrap_or_else(|| text.into())
}

pub fn default_file(app: &App, ending: &str) -> String {
    let input = Path::new(&app.document.source.input.name);
    let stem = input.file_stem().unwrap_or_default().to_string_lossy();
    // Never the input's own name.
    if input.extension().is_some_and(|own| own == ending) {
        format!("{stem}.scheduled.{ending}")
    } else {
        format!("{stem}.{ending}")
    }
}

fn write(app: &mut App, file: &str) -> Result<()> {
    export(app, &format!("script {file}"))
}

fn export(app: &mut App, rest: &str) -> Result<()> {
    let (what, file) = split(rest);
    let Some((what, ending)) = EXPORTS.iter().find(|(name, _)| *name == what) else {
        let names: Vec<String> = EXPORTS.iter().map(|(name, _)| name.to_string()).collect();
        let problem = if what.is_empty() { "say what to export".to_owned() } else { format!("cannot export `{what}`") };
        return Err(Diagnostic::new(problem).note(suggest(what, "exports", &names)));
    };
    let file = if file.is_empty() { default_file(app, ending).into() } else { path(file) };
    files::protect(&file, &app.document.watched)?;
    match file.is_file() {
        true => app.mode = Mode::Question(Question::Overwrite { what, file }),
        false => write_out(app, what, file)?,
    }
    Ok(())
}

/// Exports without asking.
pub fn write_out(app: &mut App, what: &str, file: PathBuf) -> Result<()> {
    if what != "script" {
        return app.start(Job::Export {
            what: what.to_owned(),
            file,
            picture: Box::new(app.document.picture.request(EXPORTED_PICTURE)),
        });
    }
    let document = &mut app.document;
    let text = document.script_file(document.script_to_save());
    files::write(&file, text.as_bytes())?;
    (document.saved, document.comments) = (document.history.current().clone(), ScriptFile::parse("", &text)?.comments);
    document.has_unsaved_notes &= !document.answers.is_empty();
    document.recovery.release(&document.saved);
    app.notice = Some(Notice::good(format!("Wrote {}.", file.display())));
    Ok(())
}

fn load(app: &mut App, file: &str) -> Result<()> {
    if file.is_empty() {
        bail!("say which script to load");
    }
    let text = files::read_text(&path(file))?;
    let hand_in = HandIn::new(file, &text);
    if app.document.lesson.is_some() && hand_in.lessons().next().is_some() {
        return app.resume(&path(file), &hand_in);
    }
    let loaded = ScriptFile::parse(file, &text)?;
    let (document, script) = (&mut app.document, loaded.script());
    let open = document.region.as_ref().map(|region| &region.id);
    match loaded.region {
        Some((recorded, _)) if open.is_some_and(|open| !recorded.may_be(open)) => {
            let opening = Opening::new(document.source.input.at(&recorded), OpeningKind::Chosen);
            app.leave_for(Opening { script, comments: loaded.comments, ..opening });
        }
        _ => {
            document.comments.append(loaded.comments);
            document.history.extend(script);
        }
    }
    Ok(())
}

pub fn topics() -> Vec<String> {
    Topic::value_variants().iter().filter_map(|topic| Some(topic.to_possible_value()?.get_name().to_owned())).collect()
}

fn study(app: &mut App, name: &str) -> Result<()> {
    let unknown = |_| Diagnostic::new(format!("cannot study `{name}`")).note(suggest(name, "topics", &topics()));
    app.study(if name.is_empty() { app.topic } else { Topic::from_str(name, true).map_err(unknown)? });
    Ok(())
}

fn cache(app: &mut App, shape: &str) -> Result<()> {
    let given = (!shape.is_empty()).then(|| shape.parse::<Shape>()).transpose();
    let given = given.map_err(|error| Diagnostic::new(error.message).at("cache", shape, 1, error.column))?;
    app.document.picture.act(picture::Action::Move(Move::Shape(given)));
    app.set_focus(Pane::Domain);
    Ok(())
}

fn answer(app: &mut App, rest: &str) -> Result<()> {
    let (number, answer) = split(rest);
    app.take_answer(number, answer)
}

fn hand_in(app: &mut App, file: &str) -> Result<()> {
    app.hand_in((!file.is_empty()).then(|| path(file)))
}

fn require_offers(app: &App) -> Result<()> {
    if !app.document.may_offer_steps() {
        bail!("this lesson is to be solved with steps of your own");
    }
    Ok(())
}

fn tuned(app: &mut App, _: &str) -> Result<()> {
    require_offers(app)?;
    let kernel = kernels::find(&app.document.source.input.name).filter(|_| app.document.path().is_none());
    let Some(script) = kernel.and_then(|kernel| kernel.tuned) else {
        bail!("only built-in kernels come with a tuned script; `tune` searches for one");
    };
    app.document.history.go(parse_script("tuned", script)?);
    Ok(())
}

fn tune(app: &mut App, seconds: &str) -> Result<()> {
    require_offers(app)?;
    match if seconds.is_empty() { Ok(30) } else { seconds.parse() } {
        Ok(seconds @ 1..=86_400) => app.start(Job::Tune { seconds }),
        _ => bail!("the budget must be a whole number of seconds from 1 to 86400, not `{seconds}`"),
    }
}

pub fn polly(app: &mut App, folder: &str) -> Result<()> {
    let folder = if folder.is_empty() { default_file(app, "polly").into() } else { path(folder) };
    if folder.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
        app.mode = Mode::Question(Question::OverwritePolly(folder));
        return Ok(());
    }
    app.start(Job::Polly { folder })
}

fn param(app: &mut App, settings: &str) -> Result<()> {
    if app.document.lesson.as_ref().is_some_and(|lesson| !lesson.input.params.is_empty()) {
        bail!("this lesson is marked at its own sizes; in Domain, `<` and `>` change those of the picture");
    }
    let mut input = app.document.same_region();
    for setting in settings.split(' ') {
        let Some((name, Ok(value))) = setting.split_once('=').map(|(name, value)| (name, value.parse())) else {
            bail!("expected NAME=VALUE with a whole number, found `{setting}`");
        };
        input.params.retain(|(known, _)| known != name);
        input.params.push((name.to_owned(), value));
    }
    app.open(Opening::new(input, OpeningKind::OtherSizes));
    Ok(())
}

fn cpu(app: &mut App, name: &str) -> Result<()> {
    app.target.cpu = Some(name.to_owned()).filter(|name| !name.is_empty() && name != "host");
    app.show_ir();
    Ok(())
}

fn allow_illegal(app: &mut App, switch: &str) -> Result<()> {
    app.allow_illegal = match switch {
        "on" | "" => true,
        "off" => false,
        other => bail!("expected `on` or `off`, found `{other}`"),
    };
    let may = if app.allow_illegal { "may now" } else { "may not" };
    app.notice = Some(Notice::plain(format!("An illegal schedule {may} be exported and run.")));
    Ok(())
}

fn open(app: &mut App, name: &str) -> Result<()> {
    match name {
        "" => app.mode = Mode::Picker(Picker::of_inputs()),
        _ => app.open_named(&path(name).to_string_lossy()),
    }
    Ok(())
}

fn quit(app: &mut App, force: &str) -> Result<()> {
    match force {
        "!" => app.effects.push(Effect::Quit),
        _ => app.quit(),
    }
    Ok(())
}
