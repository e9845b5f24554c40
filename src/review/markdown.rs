//! The user's text inside Markdown, also in the cell of a table.

/// Keeps C's brackets and operators from being read as Markdown.
pub fn prose(text: &str) -> String {
    let is_paired = text.matches('`').count().is_multiple_of(2) && !text.contains("``");
    let mut in_code = false;
    let escaped = |c: char| {
        in_code ^= c == '`' && is_paired;
        let is_active = c == '|' || c == '`' && !is_paired || !in_code && "*[]<>\\&".contains(c);
        is_active.then_some('\\').into_iter().chain([if c.is_control() { ' ' } else { c }])
    };
    text.chars().flat_map(escaped).collect()
}

pub fn code(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let (fence, space) = ("`".repeat(longest + 1), if longest > 0 { " " } else { "" });
    format!("{fence}{space}{}{space}{fence}", text.replace('|', "\\|").replace(char::is_control, " "))
}
