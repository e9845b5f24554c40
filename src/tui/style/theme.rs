//! Themes: the built-in ones, and the user's own `.toml` and `.tmTheme` files.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use include_dir::{Dir, include_dir};
use ratatui::style::{Color, Style};
use serde::Deserialize;
use syntect::highlighting as syn;

use crate::base::diag::{Diagnostic, Result, bail};
use crate::base::files;
use crate::script::suggest;

static BUILT_IN: Dir = include_dir!("$CARGO_MANIFEST_DIR/themes");

/// Widgets always draw in full colour and Unicode; `looks` reduces the finished screen to what the terminal has.
#[derive(Clone, Debug)]
pub struct Theme {
    pub name: String,
    /// Only ASCII will reach the terminal, so a widget may pick better stand-ins than the general ones.
    pub ascii: bool,
    pub background: Color,
    pub text: Color,
    pub dim: Color,
    pub border: Color,
    pub accent: Color,
    pub good: Color,
    pub warning: Color,
    pub bad: Color,
    /// The background of the cursor.
    pub selection: Color,
    /// The background of what belongs to the selection.
    pub linked: Color,
    /// The background of the top and bottom lines, and of pop-ups.
    pub bar: Color,
    pub flow: Color,
    pub anti: Color,
    pub output: Color,
    statements: Vec<Color>,
    tiles: Vec<Color>,
    pub syntax: syn::Theme,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
struct Rgb(syn::Color);

impl TryFrom<String> for Rgb {
    type Error = String;

    fn try_from(text: String) -> std::result::Result<Rgb, String> {
        match Color::from_str(&text) {
            Ok(Color::Rgb(r, g, b)) => Ok(Rgb(syn::Color { r, g, b, a: 255 })),
            _ => Err(format!("expected a colour such as \"#7aa8ff\", found \"{text}\"")),
        }
    }
}

impl From<Rgb> for Color {
    fn from(Rgb(colour): Rgb) -> Color {
        Color::Rgb(colour.r, colour.g, colour.b)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ThemeFile {
    background: Rgb,
    text: Rgb,
    dim: Rgb,
    border: Rgb,
    accent: Rgb,
    good: Rgb,
    warning: Rgb,
    bad: Rgb,
    selection: Rgb,
    linked: Rgb,
    bar: Rgb,
    statements: Vec<Rgb>,
    tiles: Vec<Rgb>,
    flow: Rgb,
    anti: Rgb,
    output: Rgb,
    syntax: SyntaxColours,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SyntaxColours {
    keyword: Rgb,
    r#type: Rgb,
    function: Rgb,
    number: Rgb,
    string: Rgb,
    variable: Rgb,
    attribute: Rgb,
    comment: Rgb,
}

impl SyntaxColours {
    fn theme(&self, text: Rgb) -> syn::Theme {
        let scopes = [
            ("keyword", self.keyword),
            ("storage.type", self.r#type),
            ("entity.name", self.function),
            ("constant", self.number),
            ("string", self.string),
            ("variable", self.variable),
            ("storage.modifier", self.attribute),
            ("comment", self.comment),
        ];
        let item = |(scope, Rgb(colour)): (&str, Rgb)| syn::ThemeItem {
            scope: scope.parse().expect("a plain scope name"),
            style: syn::StyleModifier { foreground: Some(colour), ..Default::default() },
        };
        let settings = syn::ThemeSettings { foreground: Some(text.0), ..Default::default() };
        syn::Theme { settings, scopes: scopes.map(item).into(), ..Default::default() }
    }
}

impl Default for Theme {
    fn default() -> Theme {
        Theme::built_in("dark").expect("the dark theme is built in")
    }
}

impl Theme {
    /// A foreground colour for a statement's number.
    pub fn statement(&self, statement: usize) -> Color {
        self.statements[statement % self.statements.len()]
    }

    /// A background colour for a tile's number.
    pub fn tile(&self, tile: usize) -> Color {
        self.tiles[tile % self.tiles.len()]
    }

    pub fn base(&self) -> Style {
        Style::new().fg(self.text).bg(self.background)
    }

    /// The built-in themes, then the user's.
    pub fn names() -> Vec<String> {
        let built_in = BUILT_IN.files().map(|file| file.path().to_owned());
        let mut names: Vec<String> = built_in.chain(user_files()).map(|path| stem(&path)).collect();
        let mut seen = std::collections::HashSet::new();
        names.retain(|name| seen.insert(name.clone()));
        names
    }

    /// The theme with this name, the user's before a built-in one, or the one in this file.
    pub fn load(name: &str) -> Result<Theme> {
        let given = Some(PathBuf::from(name)).filter(|path| is_theme(path));
        match given.or_else(|| user_files().into_iter().find(|path| stem(path) == name)) {
            Some(path) => Theme::read(&path),
            None => Theme::built_in(name).ok_or_else(|| {
                Diagnostic::new(format!("unknown theme `{name}`")).note(suggest(name, "themes", &Theme::names()))
            }),
        }
    }

    fn built_in(name: &str) -> Option<Theme> {
        let file = BUILT_IN.get_file(format!("{name}.toml"))?;
        Some(Theme::from_toml(file.path(), file.contents_utf8()?).expect("built-in themes are valid"))
    }

    fn read(path: &Path) -> Result<Theme> {
        let text = files::read_text(path)?;
        if path.extension().is_some_and(|extension| extension == "toml") {
            return Theme::from_toml(path, &text);
        }
        match syn::ThemeSet::load_from_reader(&mut std::io::Cursor::new(text)) {
            Ok(syntax) => Ok(Theme::around(stem(path), syntax)),
            Err(error) => bail!("{} is not a TextMate theme: {error}", path.display()),
        }
    }

    fn from_toml(path: &Path, text: &str) -> Result<Theme> {
        let file: ThemeFile = toml::from_str(text).map_err(|error| {
            let before = &text[..error.span().map_or(0, |span| span.start)];
            let line = before.matches('\n').count() + 1;
            let column = before.chars().rev().take_while(|&c| c != '\n').count() + 1;
            Diagnostic::new(error.message()).at(&path.display().to_string(), text, line as u32, column as u32)
        })?;
        if file.statements.is_empty() || file.tiles.is_empty() {
            bail!("{}: `statements` and `tiles` each need at least one colour", path.display());
        }
        Ok(Theme {
            name: stem(path),
            ascii: false,
            background: file.background.into(),
            text: file.text.into(),
            dim: file.dim.into(),
            border: file.border.into(),
            accent: file.accent.into(),
            good: file.good.into(),
            warning: file.warning.into(),
            bad: file.bad.into(),
            selection: file.selection.into(),
            linked: file.linked.into(),
            bar: file.bar.into(),
            flow: file.flow.into(),
            anti: file.anti.into(),
            output: file.output.into(),
            statements: file.statements.into_iter().map(Color::from).collect(),
            tiles: file.tiles.into_iter().map(Color::from).collect(),
            syntax: file.syntax.theme(file.text),
        })
    }

    /// A TextMate theme colours only code, so the rest comes from the light or dark theme, tinted to match.
    fn around(name: String, mut syntax: syn::Theme) -> Theme {
        let background = syntax.settings.background.unwrap_or(syn::Color::WHITE);
        let is_light = u32::from(background.r) + u32::from(background.g) + u32::from(background.b) > 384;
        let text =
            *syntax.settings.foreground.get_or_insert(if is_light { syn::Color::BLACK } else { syn::Color::WHITE });
        let (background, text) = (Color::from(Rgb(background)), Color::from(Rgb(text)));
        let base = Theme::built_in(if is_light { "light" } else { "dark" }).unwrap_or_default();
        Theme {
            name,
            background,
            text,
            dim: blend(background, text, 60),
            border: blend(background, text, 25),
            selection: blend(background, base.accent, 28),
            linked: blend(background, base.accent, 10),
            bar: blend(background, text, 8),
            tiles: base.statements.iter().take(4).map(|&colour| blend(background, colour, 14)).collect(),
            syntax,
            ..base
        }
    }
}

/// The colour `percent` of the way from one to the other.
pub fn blend(from: Color, to: Color, percent: u16) -> Color {
    let mix = |a: u8, b: u8| ((u16::from(a) * (100 - percent) + u16::from(b) * percent) / 100) as u8;
    match (from, to) {
        (Color::Rgb(r, g, b), Color::Rgb(to_r, to_g, to_b)) => Color::Rgb(mix(r, to_r), mix(g, to_g), mix(b, to_b)),
        _ => from,
    }
}

fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

fn is_theme(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "toml" || extension == "tmTheme")
}

fn user_files() -> Vec<PathBuf> {
    let entries = crate::base::folders::config().and_then(|folder| folder.join("themes").read_dir().ok());
    let mut paths: Vec<PathBuf> = entries.into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.retain(|path| is_theme(path));
    paths.sort();
    paths
}
