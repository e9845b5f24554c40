//! The file's bytes: places in it, its comments and its preprocessor directives.

use std::ops::Range;

use crate::base::diag::{Diagnostic, Result, Span, bail};
pub use crate::base::patch::Edit;
use crate::base::{files, patch};

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

#[derive(Clone)]
pub struct Source {
    pub name: String,
    pub bytes: Vec<u8>,
    /// Those that the user wrote: all of them, unless a function had to be put around a bare nest.
    pub own: Range<usize>,
    /// `bytes`, with comments, continuations and the contents of quotes turned into spaces.
    code: Vec<u8>,
    line_starts: Vec<usize>,
    pub directives: Vec<Directive>,
    /// What `#if` leaves out.
    pub skipped: Vec<Range<usize>>,
}

/// The identifiers and numbers in some code.
pub fn words(code: &[u8]) -> impl Iterator<Item = &str> {
    let all = code.split(|byte| byte.is_ascii() && !byte.is_ascii_alphanumeric() && !b"_$".contains(byte));
    all.filter(|word| !word.is_empty()).filter_map(|word| std::str::from_utf8(word).ok())
}

#[derive(Clone)]
pub struct Directive {
    /// From the `#` up to the line's end.
    pub range: Range<usize>,
    pub words: Vec<String>,
}

impl Directive {
    /// Its name, such as `define`, or with `at` above 0 a later word.
    pub fn word(&self, at: usize) -> &str {
        self.words.get(at).map_or("", String::as_str)
    }

    pub fn starts_with(&self, words: &[&str]) -> bool {
        self.words.len() >= words.len() && self.words.iter().zip(words).all(|(word, wanted)| word == wanted)
    }
}

fn is_newline(byte: u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

/// The length of the backslash and line end that `rest` starts with.
fn continuation(rest: &[u8]) -> Option<usize> {
    [&b"\\\r\n"[..], b"\\\n", b"\\\r"].into_iter().find(|splice| rest.starts_with(splice)).map(<[u8]>::len)
}

/// The length of a line comment or a quote: up to its line's end or an unescaped `closing` byte.
fn run_length(rest: &[u8], closing: Option<u8>) -> usize {
    let mut at = 1;
    while at < rest.len() && !is_newline(rest[at]) && Some(rest[at]) != closing {
        at += continuation(&rest[at..]).unwrap_or(if closing.is_some() && rest[at] == b'\\' { 2 } else { 1 });
    }
    at.min(rest.len())
}

/// The length of the comment that `rest` starts with.
fn comment_length(rest: &[u8]) -> Option<usize> {
    match rest {
        [b'/', b'*', inside @ ..] => {
            Some(inside.windows(2).position(|pair| pair == b"*/").map_or(rest.len(), |end| end + 4))
        }
        [b'/', b'/', ..] => Some(run_length(rest, None)),
        _ => None,
    }
}

fn code_of(bytes: &[u8]) -> Vec<u8> {
    let mut code = bytes.to_vec();
    let mut at = 0;
    while at < bytes.len() {
        let rest = &bytes[at..];
        let (blank, skipped) = match rest {
            [b'/', ..] => comment_length(rest).map_or((0..0, 1), |length| (0..length, length)),
            [quote @ (b'"' | b'\''), ..] => (1..run_length(rest, Some(*quote)), run_length(rest, Some(*quote)) + 1),
            _ if at == 0 && rest.starts_with(BYTE_ORDER_MARK) => (0..3, 3),
            [b'\\', ..] => continuation(rest).map_or((0..0, 1), |length| (0..length, length)),
            _ => (0..0, 1),
        };
        code[at + blank.start..at + blank.end].fill(b' ');
        at += skipped;
    }
    code
}

fn directives_of(code: &[u8]) -> Vec<Directive> {
    let mut directives = Vec::new();
    let mut start = 0;
    for line in code.split(|byte| is_newline(*byte)) {
        if let [b'#', rest @ ..] = line.trim_ascii_start() {
            let end = start + line.len();
            directives
                .push(Directive { range: end - rest.len() - 1..end, words: words(rest).map(Into::into).collect() });
        }
        start += line.len() + 1;
    }
    directives
}

impl Source {
    pub fn new(name: &str, bytes: &[u8]) -> Source {
        let code = code_of(bytes);
        let ends_line = |at: &usize| bytes[*at] == b'\n' || bytes[*at] == b'\r' && bytes.get(at + 1) != Some(&b'\n');
        let first = if bytes.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
        let line_starts = std::iter::once(first).chain((0..bytes.len()).filter(ends_line).map(|at| at + 1)).collect();
        let (name, bytes, directives) = (name.to_owned(), bytes.to_vec(), directives_of(&code));
        Source { name, own: 0..bytes.len(), bytes, directives, code, line_starts, skipped: Vec::new() }
    }

    /// `nest` between two texts, with its lines numbered as they were.
    pub fn inside(head: &str, nest: &Source, tail: &str) -> Source {
        let mut source = Source::new(&nest.name, &[head.as_bytes(), &nest.bytes, tail.as_bytes()].concat());
        source.own = head.len()..head.len() + nest.bytes.len();
        source.line_starts.retain(|start| *start >= head.len());
        source
    }

    pub fn is_bare(&self) -> bool {
        self.own.start > 0
    }

    /// Where the user's text starts, after any byte-order mark.
    pub fn start(&self) -> usize {
        self.line_starts[0]
    }

    pub fn code(&self) -> &[u8] {
        &self.code
    }

    pub fn line(&self, offset: usize) -> u32 {
        self.line_starts.partition_point(|&start| start <= offset).max(1) as u32
    }

    pub fn line_start(&self, offset: usize) -> usize {
        self.line_starts[self.line(offset) as usize - 1].min(offset)
    }

    /// Where the next line starts, or the file ends.
    pub fn next_line(&self, offset: usize) -> usize {
        self.line_starts.get(self.line(offset) as usize).copied().unwrap_or(self.bytes.len())
    }

    pub fn span(&self, range: &Range<usize>) -> Span {
        let before = String::from_utf8_lossy(&self.bytes[self.line_start(range.start)..range.start]);
        let end_line = self.line(range.end.saturating_sub(1).max(range.start));
        Span { line: self.line(range.start), column: before.chars().count() as u32 + 1, end_line }
    }

    pub fn place(&self, error: Diagnostic, offset: usize) -> Diagnostic {
        let end = self.own.start + self.bytes[self.own.clone()].trim_ascii_end().len();
        let offset = offset.clamp(self.own.start, end);
        let span = self.span(&(offset..offset));
        let line =
            String::from_utf8_lossy(self.bytes[self.line_start(offset)..self.next_line(offset)].trim_ascii_end());
        error.at(&self.name, &("\n".repeat(span.line as usize - 1) + &line), span.line, span.column)
    }

    /// The first byte from `offset` on that is neither space nor comment, and where it is.
    pub fn next_code(&self, offset: usize) -> Option<(usize, u8)> {
        let at = offset + self.code.get(offset..)?.iter().position(|byte| !byte.is_ascii_whitespace())?;
        Some((at, self.code[at]))
    }

    pub fn directives_in(&self, range: &Range<usize>) -> &[Directive] {
        let from = |offset: usize| self.directives.partition_point(|directive| directive.range.start < offset);
        &self.directives[from(range.start)..from(range.end.max(range.start))]
    }

    pub fn is_skipped(&self, offset: usize) -> bool {
        self.skipped.iter().any(|skipped| skipped.contains(&offset))
    }

    /// The directive that `offset` is in.
    pub fn directive_at(&self, offset: usize) -> Option<&Directive> {
        self.directives_in(&(0..offset + 1)).last().filter(|directive| directive.range.contains(&offset))
    }

    /// What a directive says after its name, on one line and without comments.
    pub fn argument(&self, directive: &Directive) -> String {
        let code = String::from_utf8_lossy(&self.code[directive.range.clone()]);
        let after = code.split_once(directive.word(0)).map_or("", |(_, after)| after);
        after.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    /// The white space that the line of `offset` starts with.
    pub fn indent(&self, offset: usize) -> &[u8] {
        let line = &self.bytes[self.line_start(offset)..offset];
        &line[..line.len() - line.trim_ascii_start().len()]
    }

    /// The comment lines right above a statement, and the comment behind it on its last line.
    pub fn comments(&self, statement: &Range<usize>) -> [&[u8]; 2] {
        let whole = |text: &[u8]| code_of(&[text, b"\n;"].concat()).trim_ascii() == b";";
        let previous = self.code[..statement.start].trim_ascii_end().len();
        let above = self.next_line(previous.saturating_sub(1)).min(statement.start)..statement.start;
        let is_own = whole(&self.bytes[previous.min(above.start)..above.start]);
        let behind = &self.bytes[statement.end..self.next_line(statement.end)];
        [if is_own { &self.bytes[above] } else { &[] }, behind]
            .map(|text| if whole(text) { text.trim_ascii() } else { &[] })
    }

    /// The comments that start in a stretch of code that holds no string.
    pub fn comments_in(&self, range: &Range<usize>) -> Vec<Range<usize>> {
        let (mut comments, mut at) = (Vec::new(), range.start);
        while at < range.end {
            let length = comment_length(&self.bytes[at..]).filter(|_| self.code[at] == b' ');
            comments.extend(length.map(|length| at..at + length));
            at += length.unwrap_or(1);
        }
        comments
    }

    /// As [`Source::edited`], without the indentation of its first line of code, and with plain line ends.
    pub fn unindented(&self, range: &Range<usize>, edits: Vec<Edit>) -> Vec<u8> {
        let first = self.directives_in(range).iter().fold(range.start, |at, it| match self.next_code(at) {
            Some((next, _)) if next == it.range.start => it.range.end,
            _ => at,
        });
        let is_comment = comment_length(&self.bytes[range.start..]).is_some();
        let indent = self.indent(self.next_code(first).filter(|_| !is_comment).map_or(range.start, |(at, _)| at));
        let text = self.edited(range, edits);
        let lines = text.split(|byte| *byte == b'\n').map(|line| line.strip_suffix(b"\r").unwrap_or(line));
        lines.map(|line| line.strip_prefix(indent).unwrap_or(line)).collect::<Vec<_>>().join(&b'\n')
    }

    /// The code on one line; none if a directive or a quote would make that misleading.
    pub fn one_line(&self, range: &Range<usize>) -> Option<String> {
        let text = String::from_utf8_lossy(&self.code[range.clone()]);
        (!text.contains(['#', '\'', '"'])).then(|| text.split_whitespace().collect::<Vec<_>>().join(" "))
    }

    /// The range with its lines and what it tells the preprocessor, but without its code.
    pub fn without_code(&self, range: &Range<usize>) -> Vec<u8> {
        let newlines = |range: Range<usize>| self.bytes[range].iter().copied().filter(|byte| is_newline(*byte));
        let mut kept = Vec::new();
        let mut at = range.start;
        for directive in self.directives_in(range) {
            if !directive.starts_with(&["pragma"]) && !directive.starts_with(&["include"]) {
                kept.extend(newlines(at..directive.range.start));
                kept.extend(&self.bytes[directive.range.clone()]);
                at = directive.range.end;
            }
        }
        kept.extend(newlines(at.min(range.end)..range.end));
        kept
    }

    /// `range` with each edit's stretch replaced. No two overlap.
    pub fn edited(&self, range: &Range<usize>, edits: Vec<Edit>) -> Vec<u8> {
        patch::edited(&self.bytes, range, edits)
    }

    /// The user's own bytes, unless the file holds others by now, so that no patch would fit it.
    pub fn as_on_disk(&self) -> Result<&[u8]> {
        let (own, path) = (&self.bytes[self.own.clone()], std::path::Path::new(&self.name));
        match path.is_file().then(|| files::read(path)).transpose()? {
            Some(now) if now.contains(&0) => {
                bail!("{} is not in an encoding that compilers or patches take; save it as UTF-8", self.name)
            }
            Some(now) if now != own => bail!("{} has changed since it was read, so it is left as it is", self.name),
            _ => Ok(own),
        }
    }

    /// Generated text with the file's own line ends.
    pub fn with_line_ends(&self, text: &[u8]) -> Vec<u8> {
        let end: &[u8] = if self.bytes[..self.next_line(self.start())].ends_with(b"\r\n") { b"\r\n" } else { b"\n" };
        let lines = text.split(|byte| *byte == b'\n').map(|line| line.strip_suffix(b"\r").unwrap_or(line));
        lines.collect::<Vec<_>>().join(end)
    }
}
