//! Where the user's own files live, by the XDG convention.

use std::path::PathBuf;

use etcetera::BaseStrategy;

pub fn config() -> Option<PathBuf> {
    Some(etcetera::choose_base_strategy().ok()?.config_dir().join("scopex"))
}

pub fn state() -> Option<PathBuf> {
    Some(etcetera::choose_base_strategy().ok()?.state_dir()?.join("scopex"))
}
