//! A compiler's command line, reduced to what decides how a file is read and optimised.

use std::path::Path;

use crate::base::diag::{Result, bail};
use crate::base::input::is_cpp_name;
use crate::base::{files, toolchain};

/// How deeply response files may name others.
const RESPONSE_DEPTH: usize = 16;
/// Programs that run the compiler which follows them.
const LAUNCHERS: &str = "ccache sccache distcc icecc buildcache gomacc env time";
/// Each takes a folder, joined to it or as the next word.
const FOLDERS: &str = "-I -isystem -iquote -idirafter -isysroot --sysroot= --sysroot --gcc-toolchain=";
/// They are dropped, with the word that follows them.
const WITH_A_VALUE: &str = "-o -MF -MT -MQ -MJ -L -l -T -u -z -B -arch -mllvm -include-pch -dumpdir -dumpbase \
    -aux-info -framework -Xlinker -Xassembler --param --serialize-diagnostics";
const KEPT: &str = "-f -m -O -std= --std= -stdlib= -ansi -nostdinc -pthread -trigraphs -undef";
/// These write files, load code, instrument, put off optimising, rename paths, or concern only messages and linking.
const DROPPED: &str = "-fplugin -fpass-plugin -flto -fno-lto -fthinlto -fthin-link -ffat-lto -fno-fat-lto -fprofile \
    -fcs-profile -fmemory-profile -fcoverage -ftest-coverage -fsanitize -fno-sanitize -finstrument -fxray \
    -fdiagnostics -fcolor -fno-color -fmessage -ftime -fproc-stat -fsave -foptimization-record -fopt-info -fdump \
    -fstack-usage -fcallgraph -fcrash -fmodule -fdeps -fpch -fdebug -ffile-prefix -ffile-compilation -fsyntax-only \
    -fuse-l -fvisibility -fPIC -fpic -fPIE -fpie -fno-pic -fno-PIC -fno-pie -fno-PIE -fpermissive -fmax-errors";

fn has(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|known| known == word)
}

fn starts_with_one_of(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|start| word.starts_with(start))
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Flags {
    /// `NAME` or `NAME=VALUE`.
    pub defines: Vec<String>,
    /// Folders, forced headers and `-U`. Paths are absolute.
    pub preprocessor: Vec<String>,
    /// The dialect, target and optimisation, one word each. clang may not know them all.
    pub options: Vec<String>,
    /// What `-x` or the compiler's name says.
    pub language: Option<String>,
    /// The compiler's name says that it is gcc, or leaves that to the system.
    pub is_for_gcc: bool,
    /// Words that are neither a flag nor its value.
    pub operands: Vec<String>,
}

impl Flags {
    /// `words` were given to a compiler that ran in `folder`.
    pub fn parse(words: &[String], folder: &Path) -> Result<Flags> {
        let mut flags = Flags::default();
        let mut words = expanded(words, folder, RESPONSE_DEPTH)?.into_iter();
        while let Some(word) = words.next() {
            let mut value = |name: &str| match &word[name.len()..] {
                "" => match words.next() {
                    Some(value) => Ok(value),
                    None => bail!("the compiler flag {name} needs a value"),
                },
                joined => Ok(joined.to_owned()),
            };
            let starts = |name: &&str| word.starts_with(name);
            if has(WITH_A_VALUE, &word) {
                value(&word)?;
            } else if let Some(name) = FOLDERS.split(' ').find(starts) {
                let path = folder.join(value(name)?);
                let name = if name == "--sysroot" { "--sysroot=" } else { name };
                flags.preprocessor.push(format!("{name}{}", path.display()));
            } else if let Some(name) = ["-include", "-imacros"].into_iter().find(starts) {
                // If it is not in the folder, it is on the search path.
                let header = value(name)?;
                let path = Some(folder.join(&header)).filter(|path| path.is_file());
                flags.preprocessor.extend([name.to_owned(), path.map_or(header, |path| path.display().to_string())]);
            } else if starts(&"-D") {
                flags.defines.push(value("-D")?);
            } else if starts(&"-U") {
                let name = value("-U")?;
                flags.undefine(&name);
                flags.preprocessor.push(format!("-U{name}"));
            } else if starts(&"-x") {
                flags.language = Some(value("-x")?).filter(|language| language != "none");
            } else if let Some(name) = ["--target=", "--target", "-target"].into_iter().find(starts) {
                flags.options.push(format!("--target={}", value(name)?));
            } else if !word.starts_with('-') {
                flags.operands.push(word);
            } else if starts_with_one_of(KEPT, &word) && !starts_with_one_of(DROPPED, &word) {
                flags.options.push(word);
            }
        }
        Ok(flags)
    }

    /// A whole command, from its launcher or compiler on, that builds `file`.
    pub fn of_command(command: &[String], folder: &Path, file: &Path) -> Result<Flags> {
        let name = |word: &str| word.rsplit('/').next().unwrap_or(word).to_owned();
        let launches = |word: &&String| has(LAUNCHERS, &name(word)) || !word.starts_with('-') && word.contains('=');
        let [compiler, words @ ..] = &command[command.iter().take_while(launches).count()..] else {
            bail!("the command for {} names no compiler", file.display());
        };
        let (compiler, mut flags) = (name(compiler), Flags::parse(words, folder)?);
        flags.is_for_gcc = !compiler.contains("clang")
            && (compiler.contains("gcc") || compiler.contains("g++") || has("cc c++", &compiler));
        if compiler.contains("++") && !is_cpp_name(file) {
            flags.language.get_or_insert_with(|| "c++".to_owned());
        }
        // A cross compiler is named after its target, as `aarch64-linux-gnu-gcc-12` is.
        let tool = ["-gcc", "-g++", "-clang", "-cc", "-c++"].into_iter().find_map(|tool| compiler.find(tool));
        if let Some(triple) = tool.map(|at| &compiler[..at]).filter(|triple| triple.contains('-')) {
            flags.options.insert(0, format!("--target={triple}"));
        }
        Ok(flags)
    }

    /// These and then `later`, as if on one line.
    pub fn then(mut self, later: &Flags) -> Flags {
        later.preprocessor.iter().filter_map(|flag| flag.strip_prefix("-U")).for_each(|name| self.undefine(name));
        self.defines.extend_from_slice(&later.defines);
        self.preprocessor.extend_from_slice(&later.preprocessor);
        self.options.extend_from_slice(&later.options);
        Flags { language: later.language.clone().or(self.language), ..self }
    }

    fn undefine(&mut self, name: &str) {
        self.defines.retain(|define| define.split(['=', '(']).next() != Some(name));
    }
}

/// With response files read, and what is passed on to a stage of the compiler unwrapped.
fn expanded(words: &[String], folder: &Path, depth: usize) -> Result<Vec<String>> {
    let mut all = Vec::new();
    let mut words = words.iter();
    while let Some(word) = words.next() {
        if let Some(file) = word.strip_prefix('@') {
            if depth == 0 {
                bail!("the response file {file} names itself, or lies more than {RESPONSE_DEPTH} deep");
            }
            let text = files::read_text(&folder.join(file))?.replace('\r', "");
            all.extend(expanded(&toolchain::words(&text).map_err(|error| error.context(file))?, folder, depth - 1)?);
        } else if let Some(list) = word.strip_prefix("-Wp,") {
            all.extend(list.split(',').map(String::from));
        } else if word == "-Xclang" {
            // Of clang's inner options only these mean the same outside. CMake forces a precompiled header so.
            all.extend(words.next().filter(|inner| inner.starts_with("-include") || !inner.starts_with('-')).cloned());
        } else if word != "-Xpreprocessor" {
            all.push(word.clone());
        }
    }
    Ok(all)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(command: &str) -> Flags {
        Flags::of_command(&toolchain::words(command).unwrap(), Path::new("/b"), Path::new("a.c")).unwrap()
    }

    #[test]
    fn only_what_decides_the_code_is_kept() {
        let flags =
            of("CCACHE_DIR=/x ccache /usr/bin/aarch64-linux-gnu-g++-12 -I inc -isystem/s -DA -D B=2 -UA -Wall \
            -Wp,-DC,-MD,a.d -MT -fake -MF a.d -o a.o -c a.c -O2 -g -flto=auto -fplugin=x.so -Xclang -load -Xclang x.so \
            --param l=1 -ffast-math -fPIE -Xclang -include-pch -Xclang p.pch -Xclang -include -Xclang p.h");
        assert_eq!(flags.preprocessor, ["-I/b/inc", "-isystem/s", "-UA", "-include", "p.h"]);
        assert_eq!(flags.defines, ["B=2", "C"]);
        assert_eq!(flags.options, ["--target=aarch64-linux-gnu", "-O2", "-ffast-math"]);
        assert_eq!(flags.language.as_deref(), Some("c++"));
        assert_eq!(of("clang-19 -c a.c").options, [""; 0]);
    }
}
