//! Pictures and explorations as SVG and HTML.
