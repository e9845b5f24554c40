//! `scopex grade`

use std::path::PathBuf;

use super::{Answer, Options, output, print, print_json};
use crate::base::diag::{Diagnostic, Result, bail, printable};
use crate::explore::Session;
use crate::lessons::{self, Grade, HandIn, Item, Lesson, Marker, Work};

#[derive(clap::Args)]
pub struct Args {
    /// A lesson's name, its number or the path of its file; or a folder of lessons
    lesson: String,
    /// Files that were handed in, each marked by itself
    #[arg(conflicts_with_all = ["commands", "scripts", "import", "solution", "form"])]
    files: Vec<PathBuf>,
    #[command(flatten)]
    options: Options,
    /// Check the lesson's own solution, and print the answers to its questions
    #[arg(long, conflicts_with_all = ["commands", "scripts", "import"])]
    solution: bool,
    /// Print a file to fill in and hand in
    #[arg(long, conflicts_with_all = ["commands", "scripts", "import", "solution"])]
    form: bool,
    /// Print the marks of the files as one JSON object
    #[arg(long, requires = "files")]
    json: bool,
    /// Print them as a table for a spreadsheet
    #[arg(long, requires = "files", conflicts_with = "json")]
    csv: bool,
}

pub fn run(args: Args) -> Result<Answer> {
    let homework = lessons::homework(&args.lesson, crate::base::folders::config().as_deref())?;
    if args.form {
        return print(&form(&homework)?).map(|()| Answer::Yes);
    }
    if args.files.is_empty() && !args.solution && homework.len() > 1 {
        bail!("{} holds several lessons: give the files that were handed in, or --solution", args.lesson);
    }
    let open = |lesson: Lesson| {
        let mut input = args.options.input(&lesson.input.name)?;
        (input.text, input.params) = (lesson.input.text.clone(), [lesson.input.params.clone(), input.params].concat());
        let session = Session::open(&input).map_err(|error| lesson.blame(error))?;
        Marker::new(lesson, session)
    };
    let mut markers = homework.into_iter().map(open).collect::<Result<Vec<_>>>()?;
    if args.files.is_empty() {
        let met = markers.iter().map(|marker| one_script(&args, marker)).collect::<Result<Vec<bool>>>()?;
        return Ok(met.into_iter().all(|met| met).into());
    }
    let results: Vec<Grade> = args.files.iter().map(|file| lessons::grade(&mut markers, file)).collect();
    match (args.json, args.csv) {
        (true, _) => print_json(&serde_json::json!({ "results": results })),
        (_, true) => output(None, &csv(&results).map_err(|error| Diagnostic::new(error.to_string()))?),
        _ => print(&text(&results)),
    }?;
    Ok(results.iter().all(|grade| grade.met).into())
}

/// Each lesson with its first steps, and its questions as comments.
fn form(homework: &[Lesson]) -> Result<String> {
    let mut file = HandIn::default();
    for lesson in homework {
        let questions =
            (1..).zip(&lesson.questions).map(|(number, it)| format!("{number}. {} ({})", it.ask, it.form()));
        let said: Vec<String> =
            std::iter::once(format!("{}: {}", lesson.title, lesson.goal)).chain(questions).collect();
        let comments: String =
            said.iter().flat_map(|text| text.split(['\n', '\r'])).map(|line| format!("## {line}\n")).collect();
        let comments = crate::script::ScriptFile::parse(&lesson.name, &comments)?.comments;
        let answers = (1..=lesson.questions.len()).map(|number| (number, String::new())).collect();
        file.set(lesson, &Work { steps: lesson.start.clone(), comments, answers, ..Work::default() });
    }
    Ok(file.text())
}

/// Marks the lesson's solution, or what `-s` and `-e` give. Steps without any answer are checked against the goal alone.
fn one_script(args: &Args, Marker { lesson, session, key, .. }: &Marker) -> Result<bool> {
    let work = match (args.solution, args.options.scripts()?) {
        (true, _) => Work { steps: lesson.solution.clone(), answers: key.answers(), ..Work::default() },
        (false, scripts) => {
            let steps = scripts.applied(session)?;
            let answers =
                HandIn::new("-s", &scripts.comments.file(None, &[])).work(lesson)?.unwrap_or_default().answers;
            Work { steps, answers, ..Work::default() }
        }
    };
    let mut items: Vec<Item> = lesson.mark_steps(session, &work.steps)?;
    if items.is_empty() || !work.answers.is_empty() {
        items.extend(key.mark(&work));
    }
    let lines = items.iter().map(|item| {
        let remark = item.remark.as_ref().map(|remark| format!(": {remark}")).unwrap_or_default();
        format!("{:<8} {}{remark}\n", if item.met { "met" } else { "not met" }, item.what)
    });
    print(&format!("{}: {}\n{}", lesson.title, lesson.goal, lines.collect::<String>()))?;
    Ok(items.iter().all(|item| item.met))
}

fn text(results: &[Grade]) -> String {
    let line = |Grade { file, met, reason, points, possible, .. }: &Grade| {
        let (verdict, reason) = if *met { ("met", String::new()) } else { ("not met", format!(": {reason}")) };
        format!("{verdict:<8} {:>7}  {file}{reason}", format!("{points}/{possible}")).replace('\n', " ") + "\n"
    };
    let met = results.iter().filter(|grade| grade.met).count();
    format!("{}{met} of {} meet the goal\n", results.iter().map(line).collect::<String>(), results.len())
}

/// A spreadsheet would run a cell that starts like a formula, and would strip a name such as `007` to a number.
fn cell(text: &str) -> String {
    let is_active = text.trim_start().starts_with(['=', '+', '-', '@']) || text.starts_with(char::is_control);
    let is_number = text.starts_with(|c: char| c.is_ascii_digit())
        && !text.contains(|c: char| c.is_alphabetic() && !"eE".contains(c));
    format!("{}{}", if is_active || is_number { "'" } else { "" }, printable(text))
}

/// A row for each file, with a column for each lesson if there are several.
fn csv(results: &[Grade]) -> csv::Result<Vec<u8>> {
    // With every text in quotes, a program that splits at `;` or a tab finds no cell inside one.
    let mut table = csv::WriterBuilder::new().quote_style(csv::QuoteStyle::NonNumeric).from_writer(Vec::new());
    let parts = |grade: &'_ Grade| if grade.lessons.len() > 1 { 0..grade.lessons.len() } else { 0..0 };
    let lessons = parts(&results[0]).map(|at| cell(&results[0].lessons[at].lesson));
    table.write_record(
        ["file", "met", "points", "possible"]
            .map(str::to_owned)
            .into_iter()
            .chain(lessons)
            .chain(["reason", "comments"].map(str::to_owned)),
    )?;
    for grade in results {
        let own = [cell(&grade.file), grade.met.to_string(), grade.points.to_string(), grade.possible.to_string()];
        let lessons = parts(grade).map(|at| grade.lessons[at].points.to_string());
        let comments: Vec<&str> =
            grade.lessons.iter().flat_map(|lesson| &lesson.comments).map(String::as_str).collect();
        table.write_record(own.into_iter().chain(lessons).chain([cell(&grade.reason), cell(&comments.join(" / "))]))?;
    }
    table.into_inner().map_err(|error| error.into_error().into())
}
