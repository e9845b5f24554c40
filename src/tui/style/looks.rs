//! Reduces a finished screen to the colours and characters that the terminal has.

use std::env;
use std::process::{Command, Stdio};

use anstyle::{Ansi256Color, RgbColor};
use ratatui::buffer::{Buffer, Cell};
use ratatui::style::{Color, Modifier};
use unicode_width::UnicodeWidthStr;

use super::theme::Theme;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Colours {
    Full,
    #[value(name = "256")]
    Indexed,
    #[value(name = "16")]
    Basic,
    None,
}

impl Colours {
    pub fn detect() -> Colours {
        let variable = |name| env::var(name).unwrap_or_default();
        if !variable("NO_COLOR").is_empty() || is_monochrome(&variable("TERM")) {
            return Colours::None;
        }
        match supports_color::on(supports_color::Stream::Stdout) {
            Some(level) if level.has_16m => Colours::Full,
            Some(level) if level.has_256 => Colours::Indexed,
            // The environment says only that this is a terminal.
            Some(_) => Colours::in_terminfo().unwrap_or(Colours::Basic),
            None => Colours::None,
        }
    }

    fn in_terminfo() -> Option<Colours> {
        let output = Command::new("tput").arg("colors").stdin(Stdio::null()).output().ok()?;
        Some(match String::from_utf8_lossy(&output.stdout).trim().parse::<i64>().ok()? {
            ..8 => Colours::None,
            8..256 => Colours::Basic,
            _ => Colours::Indexed,
        })
    }
}

/// By terminfo's naming conventions. Such a name outweighs a `COLORTERM` that an outer terminal has left.
fn is_monochrome(term: &str) -> bool {
    let is_dec = term.strip_prefix("vt").is_some_and(|model| model.starts_with(|c: char| c.is_ascii_digit()));
    (is_dec && !term.contains("color")) || term.split('-').skip(1).any(|variant| ["m", "mono"].contains(&variant))
}

/// Whether the locale names a character set other than UTF-8.
pub fn locale_is_ascii() -> bool {
    let locale = ["LC_ALL", "LC_CTYPE", "LANG"].iter().find_map(|name| env::var(name).ok().filter(|v| !v.is_empty()));
    locale.is_some_and(|locale| !locale.to_lowercase().replace('-', "").contains("utf8"))
}

pub fn reduce(buffer: &mut Buffer, theme: &Theme, colours: Colours) {
    // Finding the nearest colour searches the palette, and a screen has few colours.
    let mut known: Vec<(Color, Color)> = Vec::new();
    let mut nearest = |colour: Color| match known.iter().find(|(wanted, _)| *wanted == colour) {
        Some(&(_, shown)) => shown,
        None => {
            let shown = if colours == Colours::Basic { basic(colour, theme) } else { indexed(colour) };
            known.push((colour, shown));
            shown
        }
    };
    for cell in &mut buffer.content {
        if cell.symbol().contains(char::is_control) {
            cell.set_char('\u{fffd}');
        }
        if theme.ascii && !cell.symbol().is_ascii() {
            let stand_in = ascii(cell.symbol().chars().next().unwrap_or(' '));
            cell.set_symbol(&stand_in.to_string().repeat(cell.symbol().width().max(1)));
        }
        match colours {
            Colours::Full => {}
            Colours::Indexed => (cell.fg, cell.bg) = (nearest(cell.fg), nearest(cell.bg)),
            Colours::Basic => {
                let colour = match cell.bg {
                    bg if cell.fg == theme.background => bg,
                    bg if bg == theme.selection => theme.text,
                    _ => cell.fg,
                };
                colourless(cell, theme);
                (cell.fg, cell.bg) = (nearest(colour), Color::Indexed(if is_light(theme) { 15 } else { 0 }));
            }
            Colours::None => colourless(cell, theme),
        }
        if colours != Colours::Full {
            cell.underline_color = Color::Reset;
        }
    }
}

fn colourless(cell: &mut Cell, theme: &Theme) {
    if cell.bg == theme.selection || cell.fg == theme.background {
        cell.modifier.insert(Modifier::REVERSED);
    }
    (cell.fg, cell.bg) = (Color::Reset, Color::Reset);
}

/// The nearest of xterm's colour cube and grey ramp.
fn indexed(colour: Color) -> Color {
    let Color::Rgb(r, g, b) = colour else { return colour };
    Color::Indexed(anstyle_lossy::rgb_to_xterm(RgbColor(r, g, b)).index())
}

fn is_light(theme: &Theme) -> bool {
    matches!(theme.background, Color::Rgb(r, g, b) if u32::from(r) + u32::from(g) + u32::from(b) > 384)
}

/// One of the 16 colours that can be read on the theme's background. Pale ones are nearest to grey, so the hue decides.
fn basic(colour: Color, theme: &Theme) -> Color {
    const YELLOW: u8 = 3;
    const MAGENTA: u8 = 5;
    const GREY: u8 = 8;
    const LEAST_CHROMA: u8 = 48;
    let plain = if is_light(theme) { 0 } else { 7 };
    let Color::Rgb(r, g, b) = colour else { return Color::Indexed(plain) };
    let (low, chroma) = (r.min(g).min(b), r.max(g).max(b) - r.min(g).min(b));
    Color::Indexed(match chroma {
        _ if colour == theme.text => plain,
        ..LEAST_CHROMA => GREY,
        _ => {
            let [r, g, b] = [r, g, b].map(|part| (u16::from(part - low) * 170 / u16::from(chroma)) as u8);
            let hue =
                Ansi256Color::from_ansi(anstyle_lossy::rgb_to_ansi(RgbColor(r, g, b), anstyle_lossy::palette::VGA));
            match hue.index() % 8 {
                0 | 7 => plain,
                YELLOW if is_light(theme) => MAGENTA,
                hue if is_light(theme) => hue,
                hue => hue + 8,
            }
        }
    })
}

/// crossterm writes even the 16 basic colours with the codes for 256, which a terminal with 16 does not know.
pub fn with_basic_codes(frame: &str) -> String {
    let mut sequences = frame.split('\x1b');
    let mut written = sequences.next().unwrap_or_default().to_owned();
    for sequence in sequences {
        written.push('\x1b');
        let colours = sequence.split_once('m').and_then(|(codes, rest)| {
            let ["[38", "5", fg, "48", "5", bg] = codes.split(';').collect::<Vec<_>>()[..] else { return None };
            let [fg, bg] = [fg, bg].map(|index| index.parse::<u8>().ok().filter(|&index| index < 16));
            let code = |index: u8| if index < 8 { 30 + index } else { 82 + index };
            Some(format!("[{};{}m{rest}", code(fg?), code(bg?) + 10))
        });
        written += colours.as_deref().unwrap_or(sequence);
    }
    written
}

fn ascii(glyph: char) -> char {
    const STAND_INS: [(&str, char); 17] = [
        ("─┄┈╌–—−", '-'),
        ("━═", '='),
        ("│┆┊╎▏▎⋮", '|'),
        ("┃▐█▉▊▋▍■▓▒", '#'),
        ("▌▸▶›→≥⇒", '>'),
        ("◂◀‹←≤", '<'),
        ("↑▲▴", '^'),
        ("↓▼▾", 'v'),
        ("↗↙", '/'),
        ("↘↖", '\\'),
        ("✓±", '+'),
        ("✗×", 'x'),
        ("●◆•★", '*'),
        ("○◇", 'o'),
        ("·…░⋯", '.'),
        ("≈", '~'),
        ("└", '`'),
    ];
    let listed = STAND_INS.iter().find(|(glyphs, _)| glyphs.contains(glyph));
    listed.map_or(if ('\u{2500}'..='\u{257f}').contains(&glyph) { '+' } else { '?' }, |(_, stand_in)| *stand_in)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn colours_of_the_palette_map_to_themselves() {
        assert_eq!(indexed(Color::Rgb(255, 0, 0)), Color::Indexed(196));
        assert_eq!(indexed(Color::Rgb(95, 135, 175)), Color::Indexed(67));
        assert_eq!(indexed(Color::Rgb(128, 128, 128)), Color::Indexed(244));
    }

    #[test]
    fn every_theme_tells_good_from_bad_in_16_colours() {
        for name in Theme::names() {
            let theme = Theme::load(&name).unwrap();
            let shown = [theme.text, theme.dim, theme.good, theme.bad].map(|colour| basic(colour, &theme));
            assert!(shown[2] != shown[3] && !shown[2..].contains(&shown[0]), "{name}: {shown:?}");
        }
    }

    #[test]
    fn every_theme_keeps_its_cursor_visible_in_256_colours() {
        for name in Theme::names() {
            let theme = Theme::load(&name).unwrap();
            assert_ne!(indexed(theme.selection), indexed(theme.background), "{name}");
        }
    }
}
