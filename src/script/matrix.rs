//! Reads the matrix of the `matrix` command: `[[1,1],[0,1]]`, or `[1 1; 0 1]`.

use num_traits::{One, Signed, Zero};

use super::words::{Letter, Word, plain};
use crate::base::limits;
use crate::poly::determinant;

/// What is wrong, and the character at which it shows.
pub struct Mistake {
    pub message: String,
    pub at: Letter,
}

struct Reader {
    /// Each bracket, separator or number, with its first character.
    tokens: Vec<(String, Letter)>,
    next: usize,
    end: Letter,
    size: usize,
}

/// The rows of a unimodular matrix for `size` loops. There is at least one word.
pub fn read(words: &[Word], size: usize) -> Result<Vec<Vec<i64>>, Mistake> {
    let mut tokens: Vec<(String, Letter)> = Vec::new();
    let start = Letter { value: ' ', line: words[0].line, column: words[0].column };
    let mut end = start;
    for word in words {
        let mut in_number = false;
        for &letter in &word.letters {
            let is_digit = !letter.value.is_whitespace() && !"[](),;".contains(letter.value);
            match tokens.last_mut().filter(|_| in_number && is_digit) {
                Some((number, _)) => number.push(letter.value),
                None if letter.value.is_whitespace() => {}
                None => tokens.push((letter.value.to_string().replace('(', "[").replace(')', "]"), letter)),
            }
            (in_number, end) = (is_digit, Letter { column: letter.column + 1, ..letter });
        }
    }
    let rows = Reader { tokens, next: 0, end, size }.matrix()?;
    let message = match determinant(&rows) {
        found if found.abs().is_one() => return Ok(rows),
        found if found.is_zero() => "its determinant is 0, so different instances would get the same time".to_owned(),
        found => format!("its determinant is {found}, so the new loops would have holes; it must be 1 or -1"),
    };
    Err(Mistake { message: format!("the matrix is not unimodular: {message}"), at: start })
}

fn counted(count: usize, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}

impl Reader {
    fn peek(&self) -> Option<&str> {
        self.tokens.get(self.next).map(|(text, _)| text.as_str())
    }

    fn place(&self) -> Letter {
        self.tokens.get(self.next).map_or(self.end, |(_, letter)| *letter)
    }

    fn take(&mut self, token: &str) -> bool {
        let found = self.peek() == Some(token);
        self.next += usize::from(found);
        found
    }

    fn expected(&self, what: &str) -> Mistake {
        let found = self.peek().map(|token| format!(", found `{token}`")).unwrap_or_default();
        Mistake { message: format!("expected {what}{found}"), at: self.place() }
    }

    fn require(&mut self, token: &str) -> Result<(), Mistake> {
        if self.take(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    fn matrix(mut self) -> Result<Vec<Vec<i64>>, Mistake> {
        let (start, mut rows) = (self.place(), Vec::new());
        self.require("[")?;
        let bracketed = self.peek() == Some("[");
        loop {
            let at = self.place();
            bracketed.then(|| self.require("[")).transpose()?;
            let row = self.row()?;
            bracketed.then(|| self.require("]")).transpose()?;
            if row.len() != self.size {
                let (found, loops) = (counted(row.len(), "entry", "entries"), counted(self.size, "loop", "loops"));
                return Err(Mistake { message: format!("row {} has {found} for {loops}", rows.len() + 1), at });
            }
            rows.push(row);
            if !(self.take(",") || self.take(";") || self.peek() == Some("[")) {
                break;
            }
        }
        self.require("]")?;
        if self.peek().is_some() {
            return Err(self.expected("nothing after the matrix"));
        }
        if rows.len() != self.size {
            let (found, loops) = (counted(rows.len(), "row", "rows"), counted(self.size, "loop", "loops"));
            return Err(Mistake { message: format!("the matrix has {found} for {loops}"), at: start });
        }
        Ok(rows)
    }

    fn row(&mut self) -> Result<Vec<i64>, Mistake> {
        let (mut row, most) = (Vec::new(), limits::FACTOR);
        loop {
            let entry = self.peek().and_then(|token| plain(token).parse().ok()).filter(|n| (-most..=most).contains(n));
            row.push(entry.ok_or_else(|| self.expected(&format!("a whole number from -{most} to {most}")))?);
            self.next += 1;
            if !self.take(",") && matches!(self.peek(), None | Some("]" | ";" | "[")) {
                return Ok(row);
            }
        }
    }
}
