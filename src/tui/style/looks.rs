//! Reduces a finished screen to the colours and characters that the terminal has.

use std::env;

use ratatui::buffer::{Buffer, Cell};
use ratatui::style::{Color, Modifier};
use unicode_width::UnicodeWidthStr;

use super::theme::Theme;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Colours {
    Full,
    #[value(name = "256")]
    Indexed,
    None,
}

impl Colours {
    pub fn detect() -> Colours {
        let variable = |name| env::var(name).unwrap_or_default();
        if !variable("NO_COLOR").is_empty() || variable("TERM").starts_with("vt") {
            Colours::None
        } else if matches!(variable("COLORTERM").as_str(), "truecolor" | "24bit") {
            Colours::Full
        } else {
            Colours::Indexed
        }
    }
}

/// Whether the locale names a character set other than UTF-8.
pub fn locale_is_ascii() -> bool {
    let locale = ["LC_ALL", "LC_CTYPE", "LANG"].iter().find_map(|name| env::var(name).ok().filter(|v| !v.is_empty()));
    locale.is_some_and(|locale| !locale.to_lowercase().replace('-', "").contains("utf8"))
}

pub fn reduce(buffer: &mut Buffer, theme: &Theme, colours: Colours) {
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
            Colours::Indexed => (cell.fg, cell.bg) = (indexed(cell.fg), indexed(cell.bg)),
            Colours::None => colourless(cell, theme),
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
    const LEVELS: [i32; 6] = [0, 95, 135, 175, 215, 255];
    let Color::Rgb(r, g, b) = colour else { return colour };
    let wanted = [r, g, b].map(i32::from);
    let distance = |shown: [i32; 3]| -> i32 { wanted.iter().zip(shown).map(|(a, b)| (a - b).pow(2)).sum() };
    let cube = wanted.map(|value| if value < 48 { 0 } else { ((value - 35) / 40).max(1) });
    let grey = ((wanted.iter().sum::<i32>() / 3 - 3) / 10).clamp(0, 23);
    match distance(cube.map(|level| LEVELS[level as usize])) < distance([8 + 10 * grey; 3]) {
        true => Color::Indexed((16 + 36 * cube[0] + 6 * cube[1] + cube[2]) as u8),
        false => Color::Indexed(232 + grey as u8),
    }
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
    fn every_theme_keeps_its_cursor_visible_in_256_colours() {
        for name in Theme::names() {
            let theme = Theme::load(&name).unwrap();
            assert_ne!(indexed(theme.selection), indexed(theme.background), "{name}");
        }
    }
}
