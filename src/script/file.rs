//! A `.sched` file: its commands, the region that they are for, and the user's comments.

use std::fmt::Write;

use serde::{Deserialize, Serialize};
use similar::{Algorithm, DiffTag};

use super::Command;
use super::parse::parse_with_comments;
use super::words::Comment;
use crate::base::diag::{Diagnostic, Result, Span};
use crate::base::input::{LoopMark, RegionId};

/// Starts the comment that records the region. As a comment, it keeps the file readable for every release.
const REGION: &str = "# scopex region:";

#[derive(Clone, Debug, Default)]
pub struct ScriptFile {
    pub region: Option<(RegionId, Span)>,
    pub commands: Vec<(Command, Span)>,
    pub comments: Comments,
}

/// What scripts said beside their commands, to be written back with whatever the commands have become.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Comments {
    steps: Vec<Commented>,
    /// The lines below the last command.
    below: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Commented {
    above: String,
    command: String,
    beside: Option<String>,
}

impl ScriptFile {
    /// `name` names the text in errors.
    pub fn parse(name: &str, text: &str) -> Result<ScriptFile> {
        let (commands, found) = parse_with_comments(name, text)?;
        let (mut region, mut comments) = (None, Comments::default());
        let mut pending = commands.iter().peekable();
        let mut last_line = 0;
        for comment in found.iter().map(Some).chain([None]) {
            let line = comment.map_or(u32::MAX, |comment| comment.line);
            while let Some((command, span)) = pending.next_if(|(_, span)| span.line <= line) {
                comments.gap(span.line, &mut last_line);
                let above = std::mem::take(&mut comments.below);
                comments.steps.push(Commented { above, command: command.to_string(), beside: None });
                last_line = span.end_line;
            }
            let Some(Comment { text: said, .. }) = comment else { break };
            match (said.strip_prefix(REGION), comments.steps.last_mut()) {
                (Some(record), _) => {
                    let id = read_region(record).map_err(|error| error.at(name, text, line, 1))?;
                    region = region.or(Some((id, Span { line, column: 1, end_line: line })));
                    last_line = line;
                }
                (None, Some(step)) if line == last_line => step.beside = Some(said.clone()),
                (None, _) => {
                    comments.gap(line, &mut last_line);
                    comments.below += &format!("{said}\n");
                }
            }
        }
        Ok(ScriptFile { region, commands, comments })
    }

    pub fn script(&self) -> Vec<Command> {
        self.commands.iter().map(|(command, _)| command.clone()).collect()
    }
}

impl Comments {
    /// Keeps one empty line where the file had any before `line`.
    fn gap(&mut self, line: u32, last_line: &mut u32) {
        if (1..line - 1).contains(&std::mem::replace(last_line, line)) {
            self.below.push('\n');
        }
    }

    /// Adds those of a script that is applied next.
    pub fn append(&mut self, mut later: Comments) {
        let next = later.steps.first_mut().map_or(&mut later.below, |step| &mut step.above);
        next.insert_str(0, &self.below);
        self.steps.append(&mut later.steps);
        self.below = later.below;
    }

    /// The file for `commands`. A comment stays with its command, or where that was if it has changed or gone.
    pub fn file(&self, region: Option<&RegionId>, commands: &[Command]) -> String {
        let mut text = region.map_or_else(String::new, |region| format!("{REGION} {}\n", written_region(region)));
        let old: Vec<&String> = self.steps.iter().map(|step| &step.command).collect();
        let new: Vec<String> = commands.iter().map(Command::to_string).collect();
        let mut below = Some(&self.below);
        for change in similar::capture_diff_slices(Algorithm::Myers, &old, &new.iter().collect::<Vec<_>>()) {
            let (tag, was, now) = change.as_tag_tuple();
            if tag == DiffTag::Insert && was.start == old.len() {
                text.extend(below.take().map(String::as_str));
            }
            for at in 0..was.len().max(now.len()) {
                let (step, command) = (self.steps[was.clone()].get(at), new[now.clone()].get(at));
                text.extend(step.map(|step| step.above.as_str()));
                let _ = match (command, step.and_then(|step| step.beside.as_ref())) {
                    (Some(command), Some(comment)) => writeln!(text, "{command}  {comment}"),
                    (Some(line), None) | (None, Some(line)) => writeln!(text, "{line}"),
                    (None, None) => Ok(()),
                };
            }
        }
        text + below.map_or("", String::as_str)
    }
}

fn written_region(region: &RegionId) -> String {
    match region {
        RegionId::Source { function, first_loop: LoopMark { number, digest }, alone } => {
            format!("function={function} {}={number} text={digest}", if *alone { "only-loop" } else { "loop" })
        }
        RegionId::Polly { function, number } => format!("function={function} polly-scop={number}"),
        RegionId::Block(number) => format!("scop={number}"),
    }
}

fn read_region(record: &str) -> Result<RegionId> {
    let value = |key: &str| record.split_whitespace().find_map(|pair| pair.strip_prefix(key)?.strip_prefix('='));
    let number = |key: &str| value(key)?.parse().ok().filter(|&number: &usize| number > 0);
    let function = value("function").map(str::to_owned);
    match (function, number("loop").or(number("only-loop")), number("polly-scop"), number("scop")) {
        (Some(function), Some(number), None, None) => {
            let first_loop = LoopMark { number, digest: value("text").unwrap_or_default().to_owned() };
            Ok(RegionId::Source { function, first_loop, alone: value("only-loop").is_some() })
        }
        (Some(function), None, Some(number), None) => Ok(RegionId::Polly { function, number }),
        (None, None, None, Some(number)) => Ok(RegionId::Block(number)),
        _ => Err(Diagnostic::new("this does not name a region")
            .note(format!("write it as in `{REGION} function=kernel loop=1`, or delete the line"))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const WRITTEN: &str =
        "# Why\n\n# the tiles\ntile i j 8  # fits L1\n\nreverse j\nunroll i 2  # 'quoted'\n# the end\n";

    fn saved(commands: &str) -> String {
        ScriptFile::parse("", WRITTEN).unwrap().comments.file(None, &ScriptFile::parse("", commands).unwrap().script())
    }

    #[test]
    fn a_script_is_saved_as_it_was_written() {
        assert_eq!(saved(WRITTEN), WRITTEN);
        let file = ScriptFile::parse("", &WRITTEN.replace('\n', "\r\n")).unwrap();
        assert_eq!(file.comments.file(None, &file.script()), WRITTEN);
    }

    #[test]
    fn comments_outlive_their_commands() {
        assert_eq!(
            saved("tile i j 16; reverse j; auto; reverse i"),
            "# Why\n\n# the tiles\ntile i j 16  # fits L1\n\nreverse j\nauto  # 'quoted'\nreverse i\n# the end\n"
        );
        assert_eq!(saved(""), "# Why\n\n# the tiles\n# fits L1\n\n# 'quoted'\n# the end\n");
    }

    #[test]
    fn each_kind_of_region_reads_back() {
        let first_loop = LoopMark { number: 2, digest: "00ff".to_owned() };
        for region in [
            RegionId::Source { function: "höhe".to_owned(), first_loop, alone: true },
            RegionId::Polly { function: "f".to_owned(), number: 3 },
            RegionId::Block(2),
        ] {
            let file = ScriptFile::parse("", &Comments::default().file(Some(&region), &[Command::Auto])).unwrap();
            assert_eq!((file.region.unwrap().0, file.comments.file(None, &[])), (region, String::new()));
        }
    }
}
