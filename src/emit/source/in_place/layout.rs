//! A stretch's new loops as edits, laid out as its author lays out loops.

use std::ops::Range;

use super::nests::{Nest, NewLoop};
use super::outline::{Piece, Stretch};
use crate::emit::source::lines::{Line, QUOTE, code, indentation, print, with_quotes};
use crate::front::source::{Edit, Source};

pub struct Layout<'a> {
    pub source: &'a Source,
    pub stretch: &'a Stretch<'a>,
    /// Those that the pieces' own loops get.
    pub inner_edits: &'a [Edit],
    /// The pragmas in front of a new loop.
    pub pragmas: &'a dyn Fn(&NewLoop) -> Option<Vec<String>>,
}

/// Lines in front of whatever starts at `at`.
pub fn lines_before(source: &Source, at: usize, lines: &[String]) -> Vec<u8> {
    let (indent, is_first) = (source.indent(at), source.line_start(at) + source.indent(at).len() == at);
    let mut text = if is_first || lines.is_empty() { Vec::new() } else { [b"\n", indent].concat() };
    lines.iter().for_each(|line| text.extend([line.as_bytes(), b"\n", indent].concat()));
    source.with_line_ends(&text)
}

impl Layout<'_> {
    pub fn edits(&self, nests: &[Nest]) -> Option<Vec<Edit>> {
        match self.perfect_nest(nests) {
            Some(loops) => self.new_headers(&loops),
            None => self.new_text(nests).map(|edit| vec![edit]),
        }
    }

    /// The loops, if they are one nest around all that the source's had inside, and no fewer.
    fn perfect_nest<'n>(&self, nests: &'n [Nest<'n>]) -> Option<Vec<&'n NewLoop<'n>>> {
        let (mut inside, mut loops) = (nests, Vec::new());
        while let [Nest::For(own)] = inside {
            inside = &own.body;
            loops.push(own);
        }
        let ([Nest::Piece(piece, bindings)], [_]) = (inside, &self.stretch.pieces[..]) else { return None };
        let is_perfect = piece.headers.windows(2).all(|pair| pair[0].stmt.bodies()[0].statements().len() == 1);
        let is_whole = piece.headers.last()?.stmt.bodies()[0].statements().len() == piece.text.len();
        (bindings.is_empty() && is_perfect && is_whole && loops.len() >= piece.headers.len()).then_some(loops)
    }

    /// Further loops stand in front at the same depth, so that no other line changes.
    fn new_headers(&self, loops: &[&NewLoop]) -> Option<Vec<Edit>> {
        let headers = &self.stretch.pieces[0].headers;
        let (mut edits, mut before) = (self.inner_edits.to_vec(), Vec::new());
        for (at, own) in loops.iter().enumerate() {
            before.extend((self.pragmas)(own)?);
            match (at + headers.len()).checked_sub(loops.len()).map(|at| headers[at].range.clone()) {
                None => before.push(own.header.clone()),
                Some(range) => {
                    let start =
                        if edits.len() == self.inner_edits.len() { self.stretch.site.range.start } else { range.start };
                    let is_pragma = start < range.start;
                    let margin = if is_pragma {
                        &self.source.indent(range.start)
                            [self.source.indent(start).len().min(self.source.indent(range.start).len())..]
                    } else {
                        b""
                    };
                    let lines = lines_before(self.source, range.start, &std::mem::take(&mut before));
                    let keeps_margin = is_pragma && lines.starts_with(b"#");
                    let text = [if keeps_margin { b"" } else { margin }, &lines[..], own.header.as_bytes()].concat();
                    edits.push(Edit { range: start..range.end, text });
                }
            }
        }
        Some(edits)
    }

    fn new_text(&self, nests: &[Nest]) -> Option<Edit> {
        let (site, range) = (&self.stretch.site, self.stretch.site.range.clone());
        let text = &self.source.bytes[range.clone()];
        if self.stretch.pieces.iter().any(Piece::continues) || !crate::emit::source::lines::can_be_indented(text) {
            return None;
        }
        let (mut quotes, [indent, step]) = (Vec::new(), indentation(site));
        let mut lines = self.lines(nests, &mut quotes)?;
        let last = self.stretch.pieces.last().map_or(range.start, |piece| self.with_comment(piece).end);
        quotes.extend(self.comments(last.min(range.end)..range.end).into_iter().inspect(|_| lines.push(code(QUOTE))));
        let is_in_block = site.path.last().is_some_and(|(stmt, _)| stmt.is_block());
        if !is_in_block && (lines.len() != 1 || nests[0].as_loop().is_none()) {
            lines = vec![Line::Block(String::new(), lines)];
        }
        let text = with_quotes(print(&lines, &indent, &step).as_bytes(), quotes);
        let is_first = self.source.line_start(range.start) + self.source.indent(range.start).len() == range.start;
        let start = if is_first { self.source.line_start(range.start) } else { range.start };
        let text = if is_first { text } else { [b"\n", &text[..]].concat() };
        // A comment at the end must not take in what follows on the line.
        let (end, rest) = (range.end.max(last), self.source.next_line(range.end.max(last)));
        let text = if self.source.bytes[end..rest].trim_ascii().is_empty() { text.trim_ascii_end() } else { &text };
        Some(Edit { range: start..end, text: self.source.with_line_ends(text) })
    }

    /// A piece with the comment that follows it on its line.
    fn with_comment(&self, piece: &Piece) -> Range<usize> {
        let [_, behind] = self.source.comments(&piece.range);
        let line = &self.source.bytes[piece.range.end..self.source.next_line(piece.range.end)];
        piece.range.start..piece.range.end + if behind.is_empty() { 0 } else { line.trim_ascii_end().len() }
    }

    fn comments(&self, range: Range<usize>) -> Vec<Vec<u8>> {
        self.source
            .comments_in(&range)
            .into_iter()
            .map(|comment| self.source.unindented(&comment, Vec::new()))
            .collect()
    }

    /// Each [`QUOTE`] among the lines stands for the next of `quotes`.
    fn lines(&self, nests: &[Nest], quotes: &mut Vec<Vec<u8>>) -> Option<Vec<Line>> {
        let mut lines = Vec::new();
        for nest in nests {
            match nest {
                Nest::For(own) => {
                    lines.extend((self.pragmas)(own)?.into_iter().map(code));
                    let (body, braces) = (self.lines(&own.body, quotes)?, &own.model.stmt.bodies()[0]);
                    let is_one = |piece: &Piece| {
                        piece.text.len() == 1
                            && piece.text[0].declarations().is_empty()
                            && piece.range.start == piece.text[0].range.start
                    };
                    let needs_none = !braces.is_block()
                        && body.len() == 1
                        && own.body[0].piece().is_none_or(is_one)
                        && !matches!(own.body[0], Nest::If { .. });
                    let at = braces.range.start;
                    match body {
                        mut body if needs_none => {
                            lines.push(Line::Governed(own.header.clone(), Box::new(body.remove(0))))
                        }
                        body if braces.is_block() && self.source.line(at) > self.source.line(own.model.range.end) => {
                            lines.push(Line::Block(format!("{}\n", own.header), body));
                        }
                        body => lines.push(Line::Block(own.header.clone(), body)),
                    }
                }
                Nest::If { cond, then, otherwise } => {
                    lines.push(Line::Block(format!("if ({cond})"), self.lines(then, quotes)?));
                    let otherwise = self.lines(otherwise, quotes)?;
                    lines.extend((!otherwise.is_empty()).then(|| Line::Block("else".to_owned(), otherwise)));
                }
                Nest::Piece(piece, bindings) => {
                    let before = quotes.len();
                    self.quote(piece, quotes);
                    let own: Vec<Line> =
                        bindings.iter().map(code).chain(quotes[before..].iter().map(|_| code(QUOTE))).collect();
                    let declares =
                        piece.text.iter().any(|stmt| !stmt.declarations().is_empty()) || !piece.declarations.is_empty();
                    let needs_block =
                        (declares || !bindings.is_empty()) && (nests.len() > 1 || self.bounds_nothing(piece));
                    lines.extend(if needs_block { vec![Line::Block(String::new(), own)] } else { own });
                }
            }
        }
        Some(lines)
    }

    fn bounds_nothing(&self, piece: &Piece) -> bool {
        piece.loops.is_empty() || piece.headers.is_empty()
    }

    /// The declarations that a piece needs, the comments since the piece before it, and its text.
    fn quote(&self, piece: &Piece, quotes: &mut Vec<Vec<u8>>) {
        let before =
            self.stretch.pieces.iter().map(|it| self.with_comment(it).end).filter(|end| *end <= piece.range.start);
        let gap = before.max().unwrap_or(self.stretch.site.range.start)..piece.range.start;
        quotes.extend(piece.declarations.iter().map(|stmt| self.source.unindented(&stmt.range, Vec::new())));
        quotes.extend(self.comments(gap));
        let edits = self.inner_edits.iter().filter(|edit| piece.range.contains(&edit.range.start));
        quotes.push(self.source.unindented(&self.with_comment(piece), edits.cloned().collect()));
    }
}
