//! Files to hand in or show: the picture as SVG, and an exploration as one HTML page.

mod html;
mod sheet;
mod svg;

pub use html::html;
pub use svg::svg;

/// Text that stays text in XML and HTML, in content and in quoted attributes.
fn escaped(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in crate::base::diag::printable(&text.replace("\r\n", "\n")).chars() {
        match c {
            '&' => safe += "&amp;",
            '<' => safe += "&lt;",
            '>' => safe += "&gt;",
            '"' => safe += "&quot;",
            '\'' => safe += "&#39;",
            '\u{fffe}' | '\u{ffff}' => safe.push('\u{fffd}'),
            c => safe.push(c),
        }
    }
    safe
}
