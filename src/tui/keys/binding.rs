//! A row of the key table.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

#[derive(Clone, Copy, Debug)]
pub struct Binding<A> {
    /// As [`key_name`] spells them, separated by spaces.
    pub keys: &'static str,
    pub action: A,
    /// A word or two for the bottom line; empty to leave the key to the help screen.
    pub hint: &'static str,
    pub help: &'static str,
}

pub const fn bind<A>(keys: &'static str, action: A, hint: &'static str, help: &'static str) -> Binding<A> {
    Binding { keys, action, hint, help }
}

pub fn lookup<A: Copy>(table: &[Binding<A>], key: &str) -> Option<A> {
    table.iter().find(|binding| binding.keys.split(' ').any(|name| name == key)).map(|binding| binding.action)
}

/// Such as `t`, `T`, `Space`, `Left`, `Shift-Left`, `PageUp`, `Enter` or `Ctrl-r`.
pub fn key_name(key: KeyEvent) -> String {
    let name = match key.code {
        KeyCode::Char(' ') => "Space".to_owned(),
        KeyCode::Char(c) => c.to_string(),
        KeyCode::BackTab => "Shift-Tab".to_owned(),
        KeyCode::F(number) => format!("F{number}"),
        code if key.modifiers.contains(KeyModifiers::SHIFT) => format!("Shift-{code:?}"),
        code => format!("{code:?}"),
    };
    match key.modifiers {
        held if held.contains(KeyModifiers::CONTROL) => format!("Ctrl-{name}"),
        held if held.contains(KeyModifiers::ALT) => format!("Alt-{name}"),
        _ => name,
    }
}
