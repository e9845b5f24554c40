//! Where the user's own files live, by the XDG convention.

use std::env;
use std::path::PathBuf;

fn folder(variable: &str, under_home: &str) -> Option<PathBuf> {
    let named = env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    Some(named.or_else(|| Some(env::home_dir()?.join(under_home)))?.join("scopex"))
}

pub fn config() -> Option<PathBuf> {
    folder("XDG_CONFIG_HOME", ".config")
}

pub fn state() -> Option<PathBuf> {
    folder("XDG_STATE_HOME", ".local/state")
}
