//! The characters that slides and papers print in place of operators, and plurals.

const PLAIN: [(&str, &str); 10] = [
    ("−‐‑‒–—―﹣－", "-"),
    ("×·⋅∗✕", "*"),
    ("≤⩽", "<="),
    ("≥⩾", ">="),
    ("≠", "!="),
    ("→↦", "->"),
    ("∧", "&&"),
    ("∨", "||"),
    ("\u{a0}\u{2009}\u{202f}", " "),
    ("\u{200b}", ""),
];

/// What one would type for a printed character.
pub fn typed(printed: char) -> Option<&'static str> {
    PLAIN.iter().find(|(forms, _)| forms.contains(printed)).map(|(_, plain)| *plain)
}

/// `1 loop` or `2 loops`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
