//! Files to hand in or show: the picture as SVG or TikZ, and an exploration as one HTML page.

mod figure;
mod html;
mod sheet;
mod svg;
mod tikz;

pub use figure::{Figure, Panels};
pub use html::html;

/// Text that stays text in XML and HTML, in content and in quoted attributes.
fn escaped(text: &str) -> String {
    let text = crate::base::diag::printable(&text.replace("\r\n", "\n")).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    html_escape::encode_quoted_attribute(&text).into_owned()
}
