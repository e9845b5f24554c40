//! Syntax colours, a line at a time, so that only what is on screen costs anything.

use std::cell::RefCell;
use std::collections::HashMap;

use ratatui::style::{Color, Style};
use ratatui::text::Span;
use syntect::easy::HighlightLines;
use syntect::parsing::{SyntaxDefinition, SyntaxSet, SyntaxSetBuilder};

use super::theme::Theme;

const REMEMBERED_LINES: usize = 2000;
/// The rest of a longer line stays plain.
const COLOURED_BYTES: usize = 2000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Language {
    C,
    Ir,
    Isl,
    Assembly,
}

const GRAMMARS: [&str; 4] = [
    include_str!("../../../syntaxes/c.sublime-syntax"),
    include_str!("../../../syntaxes/llvm.sublime-syntax"),
    include_str!("../../../syntaxes/isl.sublime-syntax"),
    include_str!("../../../syntaxes/assembly.sublime-syntax"),
];

/// It remembers colours, so a new theme needs a new one.
pub struct Highlighter {
    syntaxes: SyntaxSet,
    seen: RefCell<HashMap<(Language, String), Vec<Span<'static>>>>,
}

impl Highlighter {
    pub fn new() -> Highlighter {
        let mut builder = SyntaxSetBuilder::new();
        for grammar in GRAMMARS {
            builder.add(SyntaxDefinition::load_from_str(grammar, false, None).expect("built-in grammars are valid"));
        }
        Highlighter { syntaxes: builder.build(), seen: RefCell::default() }
    }

    pub fn line(&self, theme: &Theme, language: Language, text: &str) -> Vec<Span<'static>> {
        let mut seen = self.seen.borrow_mut();
        if seen.len() >= REMEMBERED_LINES {
            seen.clear();
        }
        seen.entry((language, text.to_owned())).or_insert_with(|| self.colour(theme, language, text)).clone()
    }

    fn colour(&self, theme: &Theme, language: Language, text: &str) -> Vec<Span<'static>> {
        let cut = (0..=COLOURED_BYTES.min(text.len())).rfind(|&at| text.is_char_boundary(at)).unwrap_or(0);
        let mut lines = HighlightLines::new(&self.syntaxes.syntaxes()[language as usize], &theme.syntax);
        let Ok(pieces) = lines.highlight_line(&text[..cut], &self.syntaxes) else {
            return vec![Span::raw(text.to_owned())];
        };
        let span = |(style, piece): (syntect::highlighting::Style, &str)| {
            let own = Color::Rgb(style.foreground.r, style.foreground.g, style.foreground.b);
            let statement = piece.strip_prefix('S').and_then(|number| number.parse().ok());
            Span::styled(piece.to_owned(), Style::new().fg(statement.map_or(own, |number| theme.statement(number))))
        };
        pieces.into_iter().map(span).chain([Span::raw(text[cut..].to_owned())]).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_language_colours_its_own_words() {
        let (highlighter, theme) = (Highlighter::new(), Theme::default());
        for (language, text, word) in [
            (Language::C, "for (long i = 0; i < n; i++)", "long"),
            (Language::Ir, "%v = fmul contract <4 x double> splat (double 1.0), poison", "poison"),
            (Language::Isl, "[n] -> { S0[i] : 0 <= i and i < n }", "and"),
            (Language::Assembly, "  vmulpd ymm0, ymm1, ymmword ptr [rax]", "ymm0"),
        ] {
            let spans = highlighter.line(&theme, language, text);
            assert_eq!(spans.iter().map(|span| &*span.content).collect::<String>(), text);
            assert!(spans.iter().any(|span| span.content == word && span.style.fg != Some(theme.text)), "{text}");
        }
    }
}
