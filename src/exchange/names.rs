//! Identifiers for what a file names in its own way.

/// `name`, changed as little as makes it an identifier that is not `taken`.
pub fn identifier(name: &str, taken: &dyn Fn(&str) -> bool) -> String {
    let mut name = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    if name.chars().next().is_none_or(|first| first.is_ascii_digit()) {
        name.insert(0, '_');
    }
    while taken(&name) {
        name.push('_');
    }
    name
}

/// Distinct identifiers for `names`.
pub fn identifiers<'a>(names: impl IntoIterator<Item = &'a String>, taken: &dyn Fn(&str) -> bool) -> Vec<String> {
    names.into_iter().fold(Vec::new(), |mut chosen: Vec<String>, name| {
        chosen.push(identifier(name, &|name| taken(name) || chosen.iter().any(|other| other == name)));
        chosen
    })
}
