//! Cuts a script into commands, words and comments.

use crate::base::diag::{Diagnostic, Result};

/// A character with its place in the text.
#[derive(Clone, Copy)]
pub struct Letter {
    pub value: char,
    pub line: u32,
    pub column: u32,
}

#[derive(Clone)]
pub struct Word {
    pub text: String,
    /// Of its first character, or its opening quote.
    pub line: u32,
    pub column: u32,
    pub letters: Vec<Letter>,
}

pub struct Comment {
    /// From its `#` on.
    pub text: String,
    pub line: u32,
}

impl Word {
    fn at(letter: Letter) -> Word {
        Word { text: String::new(), line: letter.line, column: letter.column, letters: Vec::new() }
    }

    fn push(&mut self, letter: Letter) {
        self.text.push(letter.value);
        self.letters.push(letter);
    }

    /// The parts between its commas.
    pub fn parts(&self) -> Vec<Word> {
        let word = |letters: &[Letter]| {
            let text = letters.iter().map(|letter| letter.value).collect();
            Some(Word { text, letters: letters.to_vec(), ..Word::at(*letters.first()?) })
        };
        match self.text.contains(',') {
            true => self.letters.split(|letter| letter.value == ',').filter_map(word).collect(),
            false => vec![self.clone()],
        }
    }
}

/// The quotes that close a typographic one. Word processors and slides pair them in every way.
pub fn closers(open: char) -> Option<&'static str> {
    ["‘’‚‛′'", "“”„‟″\""].into_iter().find(|family| !open.is_ascii() && family.contains(open))
}

/// Mathematics as it is typeset, in the characters that it is typed with.
pub fn plain(text: &str) -> String {
    let mut typed = String::new();
    for c in text.chars() {
        match crate::base::typography::typed(c) {
            Some(plain) => typed += plain,
            None => typed.push(c),
        }
    }
    typed
}

pub fn split(file: &str, text: &str) -> Result<(Vec<Vec<Word>>, Vec<Comment>)> {
    let mut comments: Vec<Comment> = Vec::new();
    let mut commands: Vec<Vec<Word>> = Vec::new();
    let (mut words, mut word) = (Vec::new(), None::<Word>);
    let (mut closing, mut in_comment) = (None::<&str>, false);
    let (mut line, mut column) = (1, 0);
    for c in text.chars().chain(['\n']) {
        column += 1;
        let letter = Letter { value: if c == '\n' { ' ' } else { c }, line, column };
        if c == '#' && closing.is_none() && !std::mem::replace(&mut in_comment, true) {
            comments.push(Comment { text: String::new(), line });
        }
        in_comment &= c != '\n';
        // Inside a word, a typographic quote is an apostrophe.
        let opened = match c {
            '\'' => Some("'"),
            '"' => Some("\""),
            _ => closers(c).filter(|_| word.is_none()),
        };
        match (closing, c) {
            _ if in_comment => comments.last_mut().into_iter().for_each(|comment| comment.text.push(c)),
            (Some(quotes), _) if quotes.contains(c) => closing = None,
            (None, _) if opened.is_some() => {
                word.get_or_insert(Word::at(letter));
                closing = opened;
            }
            (None, ';' | '\n') => {
                words.extend(word.take());
                commands.push(std::mem::take(&mut words));
            }
            (None, _) if c.is_whitespace() || c == '\u{200b}' => words.extend(word.take()),
            _ => word.get_or_insert(Word::at(letter)).push(letter),
        }
        if c == '\n' {
            (line, column) = (line + 1, 0);
        }
    }
    if let (Some(_), Some(word)) = (closing, word) {
        return Err(Diagnostic::new("this quote is never closed").at(file, text, word.line, word.column));
    }
    commands.retain(|words| !words.is_empty());
    Ok((commands, comments))
}
