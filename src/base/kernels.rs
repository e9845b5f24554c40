//! The built-in kernels, embedded from `kernels/`.

use include_dir::{Dir, include_dir};

static FOLDER: Dir = include_dir!("$CARGO_MANIFEST_DIR/kernels");

#[derive(Clone, Copy, Debug)]
pub struct Kernel {
    pub name: &'static str,
    pub lesson: &'static str,
    /// A complete C program.
    pub source: &'static str,
    /// The script in `kernels/NAME.sched`.
    pub tuned: Option<&'static str>,
}

/// In alphabetical order.
pub fn all() -> Vec<Kernel> {
    let names = FOLDER.files().filter_map(|file| file.path().to_str()?.strip_suffix(".c"));
    let mut kernels: Vec<Kernel> = names.filter_map(find).collect();
    kernels.sort_by_key(|kernel| kernel.name);
    kernels
}

pub fn find(name: &str) -> Option<Kernel> {
    let file = FOLDER.get_file(format!("{name}.c"))?;
    let source = file.contents_utf8()?;
    Some(Kernel {
        name: file.path().file_stem()?.to_str()?,
        lesson: header(source, "lesson")?.1,
        source,
        tuned: FOLDER.get_file(format!("{name}.sched")).and_then(|script| script.contents_utf8()),
    })
}

/// The line number and value of `// KEY: VALUE` among the comment lines that start a C file.
pub fn header<'a>(source: &'a str, key: &str) -> Option<(u32, &'a str)> {
    let comments = source.lines().map_while(|line| line.trim().strip_prefix("//"));
    let value = |comment: &'a str| Some(comment.trim().strip_prefix(key)?.strip_prefix(':')?.trim());
    (1..).zip(comments).find_map(|(line, comment)| Some((line, value(comment)?)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_file_is_a_kernel_with_a_lesson_and_sizes() {
        let kernels = all();
        assert!(kernels.len() >= 16);
        assert_eq!(kernels.len() + kernels.iter().filter(|k| k.tuned.is_some()).count(), FOLDER.files().count());
        for kernel in kernels {
            assert!(kernel.lesson.ends_with('.'), "{}", kernel.name);
            assert!(header(kernel.source, "sizes").is_some(), "{}", kernel.name);
        }
    }
}
