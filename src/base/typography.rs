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

/// `a, b or c`, with `last` for the word before the last.
pub fn listed(items: &[impl AsRef<str>], last: &str) -> String {
    match items.iter().map(AsRef::as_ref).collect::<Vec<&str>>().split_last() {
        Some((end, others @ [_, ..])) => format!("{} {last} {end}", others.join(", ")),
        only => only.map_or(String::new(), |(end, _)| (*end).to_owned()),
    }
}

/// To three digits, as `12.3 M`.
pub fn rounded(value: f64) -> String {
    const PREFIXES: [&str; 7] = ["", " k", " M", " G", " T", " P", " E"];
    let step = (((value / 0.9995).log10() / 3.0) as usize).min(PREFIXES.len() - 1);
    let scaled = value / 1000_f64.powi(step as i32);
    let decimals = if value == 0.0 { 0 } else { usize::from(scaled < 99.95) + usize::from(scaled < 9.995) };
    format!("{scaled:.decimals$}{}", PREFIXES[step])
}
