//! What the screen looks like.

use vt100::Color;

use crate::pty::{Home, Terminal};
use crate::{LARGE, SMALL, STENCIL};

/// The screen without the text of the IR, which depends on LLVM's version.
fn snapshot(terminal: &Terminal) -> String {
    let Some((title, top)) = terminal.find("6 IR [") else { return terminal.text() };
    let bottom = terminal.find("─ Verdict").unwrap().1;
    let line = |(line, row): (&str, u16)| match (top + 1..bottom - 1).contains(&row) {
        true => line.chars().take(usize::from(title) - 2).chain(['\n']).collect(),
        false => format!("{line}\n"),
    };
    terminal.text().lines().zip(0..).map(line).collect()
}

fn colours(terminal: &Terminal) -> Vec<Color> {
    let (rows, columns) = terminal.screen().size();
    let cells = (0..rows).flat_map(|row| (0..columns).map(move |column| terminal.screen().cell(row, column).unwrap()));
    cells.flat_map(|cell| [cell.fgcolor(), cell.bgcolor()]).collect()
}

#[test]
fn a_tiled_and_vectorized_nest() {
    let terminal = Home::new().open(LARGE, &["gemm", "-e", "tile i j k 32; vectorize j 4"]);
    insta::assert_snapshot!(snapshot(&terminal));
}

#[test]
fn an_illegal_step_with_its_repair() {
    let terminal = Home::new().open(SMALL, &["jacobi-1d", "-e", "fuse i"]);
    insta::assert_snapshot!(snapshot(&terminal));
}

#[test]
fn a_preview_on_the_command_line() {
    let home = Home::new();
    let mut terminal = home.open(SMALL, &["matmul"]);
    insta::assert_snapshot!(snapshot(terminal.press("t").see("k_t")));
}

#[test]
fn colours_and_characters_are_those_that_the_terminal_has() {
    let home = Home::new();
    let with = |name: &str, value: &str| {
        let mut command = home.scopex(&["jacobi-1d", "-e", "fuse i; tile t i 4"]);
        command.env(name, value);
        let mut terminal = Terminal::run(LARGE, command);
        terminal.see("illegal since step 1");
        terminal
    };
    assert!(colours(&with("COLORTERM", "truecolor")).iter().all(|colour| matches!(colour, Color::Rgb(..))));
    assert!(colours(&with("COLORTERM", "")).iter().all(|colour| matches!(colour, Color::Idx(_))));
    let plain = with("NO_COLOR", "1");
    assert!(colours(&plain).iter().all(|&colour| colour == Color::Default));
    let (column, row) = plain.find("▌").unwrap();
    assert!(plain.screen().cell(row, column + 1).unwrap().inverse());
    let ascii = with("LC_ALL", "C");
    assert!(ascii.bytes.is_ascii());
    assert_eq!(ascii.text().matches('?').count(), 1, "only the help key is a question mark:\n{}", ascii.text());
}

#[test]
fn themes_come_from_the_config_folder_too() {
    let home = Home::new();
    let light = include_str!("../../themes/light.toml");
    home.write(".config/scopex/themes/paper.toml", &light.replace("#fcfbf7", "#fff0e0"));
    home.write(".config/scopex/themes/faulty.toml", &light.replace("#fcfbf7", "whitish"));
    home.write(
        ".config/scopex/themes/night.tmTheme",
        r#"<?xml version="1.0"?><plist version="1.0"><dict><key>settings</key><array>
           <dict><key>settings</key><dict><key>background</key><string>#010203</string></dict></dict>
           <dict><key>scope</key><string>keyword</string>
                 <key>settings</key><dict><key>foreground</key><string>#abcdef</string></dict></dict>
           </array></dict></plist>"#,
    );
    let mut terminal = home.open(SMALL, &["transpose", "--theme", "paper"]);
    assert!(colours(&terminal).contains(&Color::Rgb(0xff, 0xf0, 0xe0)));
    let night = [Color::Rgb(1, 2, 3), Color::Rgb(0xab, 0xcd, 0xef)];
    terminal.press(":theme night\r").until("its colours", |it| night.iter().all(|colour| colours(it).contains(colour)));
    terminal.press(":theme faulty\r").see("faulty.toml:2:14:");
}

#[test]
fn control_characters_in_a_file_or_its_name_never_reach_the_terminal() {
    let (home, name) = (Home::new(), "a\x1b]0;title\x07.c");
    home.write(name, &STENCIL.replace("j++)", "j++) /* \x1b[41m \u{9b}2J \x07 */"));
    let mut terminal = home.open(LARGE, &[]);
    terminal.see("]0;title").press("\r").see("✓ legal").press("1z").see("[41m");
    let written = String::from_utf8_lossy(&terminal.bytes);
    assert!(!written.contains("\x1b[41m") && !written.contains("\x1b]0") && !written.contains(['\x07', '\u{9b}']));
}
