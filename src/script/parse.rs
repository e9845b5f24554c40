//! Reads scripts: commands separated by `;` or newlines, with `#` comments and quotes.

use super::words::{Comment, Letter, Word, plain, split};
use super::{COMMANDS, Command, FastMath, LoopRef, Spec, matrix};
use crate::base::diag::{Diagnostic, Result, Span, bail};
use crate::base::limits;

type Placed = Vec<(Command, Span)>;

/// The commands of `text`. `file` names the text in errors.
pub fn parse_script(file: &str, text: &str) -> Result<Vec<Command>> {
    Ok(parse_with_comments(file, text)?.0.into_iter().map(|(command, _)| command).collect())
}

pub fn parse_with_comments(file: &str, text: &str) -> Result<(Placed, Vec<Comment>)> {
    let text = &text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    let parse = |words: Vec<Word>| {
        let words = without_commas(words);
        let mut parser = Parser { words: &words, next: 1, blamed: 0, blamed_letter: None };
        let span = Span { line: words[0].line, column: words[0].column, end_line: words[words.len() - 1].line };
        parser.command().map(|command| (command, span)).map_err(|error| {
            let (line, column) = match (words.get(parser.blamed), &words[words.len() - 1]) {
                (Some(word), _) => (word.line, word.column),
                (None, last) => (last.line, last.column + last.text.chars().count() as u32),
            };
            let (line, column) = parser.blamed_letter.map_or((line, column), |letter| (letter.line, letter.column));
            error.at(file, text, line, column)
        })
    };
    let (commands, comments) = split(file, text)?;
    Ok((commands.into_iter().map(parse).collect::<Result<_>>()?, comments))
}

/// Drops the commas that people put between arguments. Between a tile's sizes, a comma or `×` stands for `x`.
fn without_commas(words: Vec<Word>) -> Vec<Word> {
    let name = command_name(&words[0]);
    let is_argument = |word: &Word| match name.as_str() {
        "schedule" | "import" | "split" | "preload" | "assume" => false,
        "matrix" | "tile" => word.text.starts_with(|c: char| c.is_alphabetic() || "_$,".contains(c)),
        _ => true,
    };
    let count = 1 + words[1..].iter().take_while(|word| is_argument(word)).count();
    let arguments = words[1..count].iter().flat_map(Word::parts);
    std::iter::once(words[0].clone()).chain(arguments).chain(words[count..].iter().cloned()).collect()
}

fn command_name(word: &Word) -> String {
    word.text.trim_matches(':').to_lowercase()
}

/// A sentence that offers `candidates` in place of an unknown name, the nearest first.
pub fn suggest(unknown: &str, kind: &str, candidates: &[String]) -> String {
    let distance = |name: &&String| strsim::damerau_levenshtein(unknown, name);
    let nearest = candidates.iter().min_by_key(distance);
    let all = format!("the {kind} are: {}", candidates.join(", "));
    match nearest {
        None => format!("there are no {kind}"),
        Some(name) if name.starts_with(unknown) || 3 * distance(&name) <= unknown.len() => {
            format!("did you mean `{name}`? {all}")
        }
        Some(_) => all,
    }
}

fn is_identifier(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit()) && text.chars().all(|c| c.is_alphanumeric() || "_$".contains(c))
}

fn statement_number(text: &str) -> Option<usize> {
    text.strip_prefix(['S', 's']).filter(|digits| digits.bytes().all(|b| b.is_ascii_digit()))?.parse().ok()
}

struct Parser<'a> {
    words: &'a [Word],
    next: usize,
    /// The word that an error points at.
    blamed: usize,
    /// The place inside a word, where that is known.
    blamed_letter: Option<Letter>,
}

impl<'a> Parser<'a> {
    fn command(&mut self) -> Result<Command> {
        let name = &command_name(&self.words[0]);
        let Some(spec) = COMMANDS.iter().find(|spec| spec.name == name) else {
            let names: Vec<String> = COMMANDS.iter().map(|spec| spec.name.to_owned()).collect();
            return Err(Diagnostic::new(format!("unknown command `{name}`")).note(suggest(name, "commands", &names)));
        };
        let Spec { usage, example, .. } = spec;
        self.arguments(name)
            .map_err(|error| error.context(name).note(format!("usage: {usage}")).note(format!("example: {example}")))
    }

    fn arguments(&mut self, name: &str) -> Result<Command> {
        let factor = -limits::FACTOR..=limits::FACTOR;
        let copies = 1..=limits::UNROLLED_COPIES;
        let command = match name {
            "interchange" => Command::Interchange(self.loop_ref()?, self.loop_ref()?),
            "permute" => Command::Permute(self.loop_refs(2)?),
            "matrix" => self.matrix()?,
            "wavefront" => Command::Wavefront(self.loop_refs(2)?),
            "tile" => self.tile()?,
            "diamond" => Command::Diamond { loops: self.loop_refs(2)?, size: self.number("size", 1..=limits::FACTOR)? },
            "vectorize" => {
                Command::Vectorize(self.loop_ref()?, self.optional(|p| p.number("width", 1..=limits::VECTOR_WIDTH))?)
            }
            "reverse" => Command::Reverse(self.loop_ref()?),
            "skew" => Command::Skew(self.loop_ref()?, self.loop_ref()?, self.number("factor", factor)?),
            "shift" => Command::Shift(self.loop_ref()?, self.number("offset", factor)?),
            "fuse" => Command::Fuse(self.loop_ref()?, self.optional(Self::loop_ref)?),
            "distribute" => Command::Distribute(self.loop_ref()?),
            "fission" => Command::Fission(self.loop_ref()?),
            "reorder" => {
                let mut order = vec![self.statement()?, self.statement()?];
                while let Some(statement) = self.optional(Self::statement)? {
                    order.push(statement);
                }
                Command::Reorder(order)
            }
            "unroll" => Command::Unroll(self.loop_ref()?, self.number("factor", copies)?),
            "jam" => Command::Jam(self.loop_ref()?, self.number("factor", copies)?),
            "parallelize" => Command::Parallelize(self.loop_ref()?),
            "peel" => Command::Peel(self.loop_ref()?, self.number("count", factor)?),
            "split" => {
                let (target, ()) = (self.loop_ref()?, self.keyword("at")?);
                Command::Split(target, plain(&self.text_until(None, "an expression")?))
            }
            "separate" => Command::Separate(self.loop_ref()?),
            "rename" => Command::Rename(self.loop_ref()?, self.identifier("a new name")?),
            "pack" | "compute" | "partial" => {
                let (array, (), at) = (self.identifier("an array")?, self.keyword("at")?, self.loop_ref()?);
                match name {
                    "pack" => Command::Pack { array, at },
                    "compute" => Command::Compute { array, at },
                    _ => Command::Partial { array, at },
                }
            }
            "pad" => Command::Pad(self.identifier("an array")?, self.number("count", 0..=limits::FACTOR)?),
            "expand" => Command::Expand(self.identifier("an array")?),
            "privatize" => Command::Privatize(self.identifier("an array")?),
            "contract" => Command::Contract(self.identifier("an array")?),
            "tail" => {
                let (target, word) = (self.loop_ref()?, self.word("a width, or `masked`")?);
                let width = || in_range(word, "width", 1..=limits::UNROLLED_COPIES);
                Command::Tail(target, (!word.eq_ignore_ascii_case("masked")).then(width).transpose()?)
            }
            "embed" => {
                let (statement, ()) = (self.statement()?, self.keyword("in")?);
                Command::Embed(statement, self.identifier("a loop's name")?)
            }
            "transpose" => Command::Transpose(self.identifier("an array")?),
            "preload" => {
                let (access, ()) = (self.text_until(Some("in"), "an access")?, self.keyword("in")?);
                Command::Preload { access: plain(&access), statement: self.statement()? }
            }
            "predicate" => Command::Predicate(self.statement()?),
            "recompute" => Command::Recompute(self.identifier("an array or a scalar")?),
            "assume" => Command::Assume(plain(&self.text_until(None, "a condition")?)),
            "fastmath" => self.fastmath()?,
            "schedule" => Command::Schedule(plain(self.word("a map in quotes")?)),
            "import" => Command::Import(self.word("a file")?.to_owned()),
            _ => self.optional(|p| p.keyword("polly"))?.map_or(Command::Auto, |()| Command::AutoPolly),
        };
        match self.optional(|p| p.word(""))? {
            Some(extra) => bail!("unexpected `{extra}`"),
            None => Ok(command),
        }
    }

    /// At least `least` loops.
    fn loop_refs(&mut self, least: usize) -> Result<Vec<LoopRef>> {
        let mut loops = Vec::new();
        let is_name = |word: &str| word.starts_with(|c: char| c.is_alphabetic() || "_$".contains(c));
        while loops.len() < least || self.peek().is_some_and(is_name) {
            loops.push(self.loop_ref()?);
            if loops.len() > limits::SCHEDULE_DEPTH {
                bail!("no statement is in more than {} loops", limits::SCHEDULE_DEPTH);
            }
        }
        Ok(loops)
    }

    fn matrix(&mut self) -> Result<Command> {
        let (loops, start) = (self.loop_refs(1)?, self.next);
        self.word("a matrix such as '[[1,1],[0,1]]'")?;
        self.next = self.words.len();
        let rows = matrix::read(&self.words[start..], loops.len()).map_err(|mistake| {
            self.blamed_letter = Some(mistake.at);
            Diagnostic::new(mistake.message)
        })?;
        Ok(Command::Matrix { loops, rows })
    }

    fn tile(&mut self) -> Result<Command> {
        const BY: [char; 4] = ['x', 'X', '*', ','];
        let loops = self.loop_refs(1)?;
        let mut levels = Vec::new();
        while levels.is_empty() || self.peek().is_some() {
            let mut level = plain(self.word("a size")?);
            while self.peek().is_some_and(|next| level.ends_with(BY) || plain(next).starts_with(BY)) {
                level += &plain(self.word("a size")?);
            }
            let sizes = level.split(BY).map(|size| in_range(size, "size", 1..=limits::FACTOR));
            let sizes = sizes.collect::<Result<Vec<_>>>()?;
            if sizes.len() != 1 && sizes.len() != loops.len() {
                bail!("{} sizes for {} loops: give one size, or one for each loop", sizes.len(), loops.len());
            }
            levels.push(sizes);
        }
        Ok(Command::Tile { loops, levels })
    }

    fn fastmath(&mut self) -> Result<Command> {
        let on = match self.word("`on` or `off`")?.to_lowercase().as_str() {
            "on" => true,
            "off" => false,
            other => bail!("expected `on` or `off`, found `{other}`"),
        };
        let mut flags = FastMath::default();
        while let Some(name) = self.optional(|p| p.word("a flag"))? {
            let Some(flag) = FastMath::named(name) else {
                let known = FastMath::NAMES.map(str::to_owned);
                return Err(Diagnostic::new(format!("unknown flag `{name}`")).note(suggest(name, "flags", &known)));
            };
            flags = flags.switched(flag, true);
        }
        Ok(Command::FastMath { flags: if flags.any() { flags } else { FastMath::unnamed(on) }, on })
    }

    fn peek(&self) -> Option<&'a str> {
        self.words.get(self.next).map(|word| word.text.as_str())
    }

    fn word(&mut self, expected: &str) -> Result<&'a str> {
        self.blamed = self.next;
        let Some(word) = self.peek() else { bail!("expected {expected}") };
        self.next += 1;
        Ok(word)
    }

    fn optional<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<Option<T>> {
        self.peek().map(|_| read(self)).transpose()
    }

    fn text_until(&mut self, stop: Option<&str>, expected: &str) -> Result<String> {
        let mut parts = vec![self.word(expected)?];
        while self.peek().is_some() && self.peek() != stop {
            parts.push(self.word(expected)?);
        }
        Ok(parts.join(" "))
    }

    fn keyword(&mut self, keyword: &str) -> Result<()> {
        match self.word(&format!("`{keyword}`"))? {
            found if found.eq_ignore_ascii_case(keyword) => Ok(()),
            found => bail!("expected `{keyword}`, found `{found}`"),
        }
    }

    fn identifier(&mut self, expected: &str) -> Result<String> {
        match self.word(expected)? {
            word if is_identifier(word) => Ok(word.to_owned()),
            word => bail!("expected {expected}, found `{word}`"),
        }
    }

    fn statement(&mut self) -> Result<usize> {
        let word = self.word("a statement such as S0")?;
        let Some(number) = statement_number(word) else { bail!("expected a statement such as S0, found `{word}`") };
        Ok(number)
    }

    fn loop_ref(&mut self) -> Result<LoopRef> {
        let word = self.word("a loop")?;
        let (own, beside) = word.split_once('@').map_or((word, None), |(own, beside)| (own, Some(beside.to_owned())));
        let (statement, name) = own.split_once('.').map_or((None, own), |(statement, name)| (Some(statement), name));
        match statement.map(statement_number) {
            Some(None) => bail!("expected a loop such as `j` or `S1.j`, found `{word}`"),
            statement if is_identifier(name) && beside.as_deref().is_none_or(is_identifier) => {
                Ok(LoopRef { beside, ..LoopRef::new(statement.flatten(), name) })
            }
            _ => bail!("expected a loop such as `j` or `S1.j`, found `{word}`"),
        }
    }

    fn number(&mut self, what: &str, range: std::ops::RangeInclusive<i64>) -> Result<i64> {
        in_range(self.word(&format!("the {what}"))?, what, range)
    }
}

fn in_range(text: &str, what: &str, range: std::ops::RangeInclusive<i64>) -> Result<i64> {
    match plain(text).parse() {
        Ok(number) if range.contains(&number) => Ok(number),
        _ => bail!("the {what} must be a whole number from {} to {}, not `{text}`", range.start(), range.end()),
    }
}
