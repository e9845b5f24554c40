//! C's tokens, and macros.

use std::collections::HashMap;

use crate::base::diag::{Result, bail};

/// Expressions are trees that later stages recurse over.
const TOKENS: usize = 2000;
const MACRO_DEPTH: usize = 32;

/// Longest first.
const SYMBOLS: [&str; 21] = [
    "<<=", ">>=", "->", "++", "--", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "+=", "-=", "*=", "/=", "%=", "&=",
    "|=", "^=",
];

/// Clan leaves macros as they are. These are PolyBench's, for its default type, and CLooG's.
const CUSTOMARY: [&str; 5] = [
    "SCALAR_VAL(x)=x",
    "SQRT_FUN(x)=sqrt(x)",
    "EXP_FUN(x)=exp(x)",
    "POW_FUN(x,y)=pow(x,y)",
    "ceild(x,y)=(-floord(-(x),y))",
];

pub fn is_name(token: &str) -> bool {
    token.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
}

pub fn is_number(token: &str) -> bool {
    token.strip_prefix('.').unwrap_or(token).starts_with(|c: char| c.is_ascii_digit())
}

pub fn tokens(text: &str) -> Vec<String> {
    let mut all = Vec::new();
    let mut rest = text.trim_start();
    while let Some(first) = rest.chars().next().filter(|_| !rest.starts_with("//")) {
        if let Some((_, after)) = rest.strip_prefix("/*").and_then(|comment| comment.split_once("*/")) {
            rest = after.trim_start();
            continue;
        }
        let in_word = |(at, c): &(usize, char)| {
            let exponent = matches!(c, '+' | '-') && rest[..*at].ends_with(['e', 'E']);
            c.is_ascii_alphanumeric() || *c == '_' || (is_number(rest) && (*c == '.' || exponent))
        };
        let length = match is_name(rest) || is_number(rest) {
            true => rest.char_indices().take_while(in_word).count(),
            false => SYMBOLS.iter().find(|symbol| rest.starts_with(**symbol)).map_or(first.len_utf8(), |s| s.len()),
        };
        all.push(rest[..length].to_owned());
        rest = rest[length..].trim_start();
    }
    all
}

struct Macro {
    params: Option<Vec<String>>,
    body: Vec<String>,
}

#[derive(Default)]
pub struct Macros(HashMap<String, Macro>);

impl Macros {
    /// The customary macros, and then the user's `-D` options.
    pub fn with(defines: &[String]) -> Macros {
        let define = |text: &str| {
            let (head, body) = text.split_once('=').unwrap_or((text, "1"));
            let mut names = tokens(head).into_iter().filter(|token| is_name(token));
            Some((names.next()?, Macro { params: head.contains('(').then(|| names.collect()), body: tokens(body) }))
        };
        Macros(CUSTOMARY.into_iter().chain(defines.iter().map(String::as_str)).filter_map(define).collect())
    }

    /// The tokens of `text`, with every macro replaced whose name is not `taken`.
    pub fn expand(&self, text: &str, taken: &dyn Fn(&str) -> bool) -> Result<Vec<String>> {
        self.replace(&tokens(text), taken, 0, &mut (4 * TOKENS))
    }

    fn replace(
        &self,
        text: &[String],
        taken: &dyn Fn(&str) -> bool,
        depth: usize,
        fuel: &mut usize,
    ) -> Result<Vec<String>> {
        let mut all = Vec::new();
        let mut rest = text;
        while let [token, after @ ..] = rest {
            *fuel = fuel.saturating_sub(1);
            if *fuel == 0 || all.len() > TOKENS || depth > MACRO_DEPTH {
                bail!("it has more than {TOKENS} tokens, or macros more than {MACRO_DEPTH} deep");
            }
            rest = after;
            let replacement = match self.0.get(token).filter(|_| !taken(token)) {
                Some(Macro { params: None, body }) => body.clone(),
                Some(Macro { params: Some(params), body }) if after.first().is_some_and(|next| next == "(") => {
                    let args = arguments(&mut rest);
                    if args.len() != params.len().max(1) {
                        bail!("the macro `{token}` takes {} arguments", params.len());
                    }
                    let value = |word: &String| match params.iter().position(|param| param == word) {
                        Some(at) => args[at].to_vec(),
                        None => vec![word.clone()],
                    };
                    body.iter().flat_map(value).collect()
                }
                _ => {
                    all.push(token.clone());
                    continue;
                }
            };
            all.extend(self.replace(&replacement, taken, depth + 1, fuel)?);
        }
        Ok(all)
    }
}

/// Takes a parenthesised list off the front of `rest`. An unclosed one has no arguments.
fn arguments<'a>(rest: &mut &'a [String]) -> Vec<&'a [String]> {
    let (mut args, mut depth, mut start) = (Vec::new(), 0, 1);
    for (at, token) in rest.iter().enumerate() {
        depth += i32::from(token == "(") - i32::from(token == ")");
        if depth == 0 || (depth == 1 && token == ",") {
            args.push(&rest[start..at]);
            start = at + 1;
        }
        if depth == 0 {
            *rest = &rest[start..];
            return args;
        }
    }
    Vec::new()
}
