//! What the screen looks like.

use vt100::Color;

use crate::pty::{ESC, Home, Terminal};
use crate::{LARGE, SMALL, STENCIL};

const SIZES: [(u16, u16); 4] = [SMALL, (100, 30), LARGE, (160, 45)];

/// The screen without the text of the IR, which depends on LLVM's version.
fn snapshot(terminal: &Terminal) -> String {
    let Some((title, top)) = terminal.find("6 IR [") else { return terminal.text() };
    let rows = top + 1..=top + terminal.pane("6 IR").len() as u16;
    let line = |(line, row): (&str, u16)| match rows.contains(&row) {
        true => line.chars().take(usize::from(title) - 2).chain(['\n']).collect(),
        false => format!("{line}\n"),
    };
    terminal.text().lines().zip(0..).map(line).collect()
}

fn colours(terminal: &Terminal) -> Vec<Color> {
    terminal.cells().flat_map(|cell| [cell.fgcolor(), cell.bgcolor()]).collect()
}

/// WCAG's ratio, from 1 to 21.
fn contrast(a: Color, b: Color) -> f64 {
    let luminance = |colour| {
        let Color::Rgb(r, g, b) = colour else { panic!("{colour:?} is not a full colour") };
        let [r, g, b] = [r, g, b].map(|part| (f64::from(part) / 255.0).powf(2.2));
        0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05
    };
    (luminance(a) / luminance(b)).max(luminance(b) / luminance(a))
}

#[test]
fn a_tiled_and_vectorized_nest() {
    for size in SIZES {
        let home = Home::new();
        let mut terminal = home.open(size, &["gemm", "-e", "tile i j k 32; vectorize j 4"]);
        let dark = snapshot(&terminal);
        insta::assert_snapshot!(format!("tiled_and_vectorized_{}x{}", size.0, size.1), dark);
        assert!(terminal.find("4 Domain S1").is_some() && terminal.selected("5 AST").contains("S1(i,"));
        let ir = terminal.selected("6 IR");
        assert!(ir.contains("fadd <4 x double>") && ir.contains("store <4 x double>"), "{}", terminal.text());
        assert!(!ir.contains("align") && !ir.contains("getelementptr"));
        for theme in ["dark", "light"] {
            terminal = home.open(size, &["gemm", "-e", "tile i j k 32; vectorize j 4", "--theme", theme]);
            assert_eq!(snapshot(&terminal), dark);
            for cell in terminal.cells().filter(|cell| cell.contents().contains(char::is_alphanumeric)) {
                assert!(contrast(cell.fgcolor(), cell.bgcolor()) > 2.0, "{theme}: {cell:?}");
            }
        }
    }
}

#[test]
fn no_loop_header_load_or_store_is_cut() {
    let script = "skew i t 1; skew j t 1; skew j i 1; tile t i j 32; unroll j 2";
    let home = Home::new();
    let mut terminal = home.open(LARGE, &["seidel-2d", "-e", script]);
    let squeezed = |text: &str| text.replace([' ', '\n', '▎', '▌', '+'], "");
    let mut seen = String::new();
    terminal.press("5g").see("for (t_t");
    for _ in 0..4 {
        for pane in ["1 Source", "5 AST", "6 IR"] {
            assert!(!terminal.pane(pane).concat().contains('…'), "{}", terminal.text());
        }
        seen += &squeezed(&terminal.pane("5 AST").concat());
        // The help shows that the keys before it have been handled.
        terminal.press("jjjjjj?").see("Esc close").press(ESC).lose("Esc close");
    }
    let exported = std::process::Command::new(env!("CARGO_BIN_EXE_scopex"))
        .args(["emit", "ast", "seidel-2d", "-e", script])
        .output()
        .unwrap();
    let exported = String::from_utf8(exported.stdout).unwrap();
    let clauses =
        exported.lines().filter_map(|line| line.trim().strip_prefix("for (")).flat_map(|it| it.split(';').take(2));
    let bounds: Vec<&str> = clauses.filter_map(|clause| Some(clause.split_once("= ")?.1)).collect();
    assert!(bounds.len() >= 12, "{exported}");
    bounds.iter().for_each(|bound| assert!(seen.contains(&squeezed(bound)), "{bound} is not in {seen}"));
    terminal.press("/S0(\rW").see("getelementptr").see("align 8").lose("_end");
}

#[test]
fn a_loop_that_counts_down_has_one_distance_and_says_whether_it_is_parallel() {
    let home = Home::new();
    home.write(
        "down.c",
        "void down(int n, double A[n][n]) {
  for (int i = n - 2; i >= 0; i--)
    for (int j = 2; j < n; j++)
      A[i][j] = A[i + 1][j - 2];
}",
    );
    let mut terminal = home.open(LARGE, &["down.c"]);
    terminal.see("distance (1, 2)").see("d=(1,2)").see("down carries A").press(":reverse j\r").see("down parallel");
    terminal.see("d=(1,-2)").press("2g").see("distance (1, -2)");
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
        command.env_remove("COLORTERM");
        command.env(name, value);
        let mut terminal = Terminal::run(LARGE, command);
        terminal.see("illegal since step 1");
        terminal
    };
    assert!(colours(&with("COLORTERM", "truecolor")).iter().all(|colour| matches!(colour, Color::Rgb(..))));
    assert!(colours(&with("COLORTERM", "")).iter().all(|colour| matches!(colour, Color::Idx(_))));
    assert!(colours(&with("TERM", "vte-256color")).iter().any(|colour| matches!(colour, Color::Idx(16..))));
    for term in ["xterm-mono", "vt100"] {
        assert!(colours(&with("TERM", term)).iter().all(|&colour| colour == Color::Default), "{term}");
    }
    let basic = with("TERM", "linux");
    assert!(colours(&basic).iter().all(|colour| matches!(colour, Color::Idx(..16))));
    assert!(colours(&basic).contains(&Color::Idx(9)) && !String::from_utf8_lossy(&basic.bytes).contains("8;5;"));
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
