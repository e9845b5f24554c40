//! Files to hand in or show: the picture as SVG, and an exploration as one HTML page.

mod html;
mod sheet;
mod svg;

pub use html::html;
pub use svg::svg;

/// Text that stays text in XML and HTML, in content and in quoted attributes.
fn escaped(text: &str) -> String {
    let text = crate::base::diag::printable(&text.replace("\r\n", "\n")).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    html_escape::encode_quoted_attribute(&text).into_owned()
}
