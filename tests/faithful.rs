//! Programs that mean more than they seem to. Each comes back through both back ends with its own output.
//!
//! A program's first comment has its `script`, the options to `read` it with, its `build` flags, lines that `emit c`
//! `keeps`, and `or: refuse` where a refusal with a place will do.

mod common;

use std::fs;
use std::path::Path;
use std::process::Command;

use common::{Run, scopex_in};

fn output(folder: &Path, files: &[&str], flags: &[&str]) -> Result<String, String> {
    let built = Run::of(
        Command::new("gcc").current_dir(folder).args(["-O1", "-ffp-contract=off"]).args(flags).args(files).arg("-lm"),
    );
    if built.status != Some(0) {
        return Err(built.stderr);
    }
    let run = Run::of(Command::new(folder.join("a.out")).env("OMP_NUM_THREADS", "3"));
    if run.status == Some(0) { Ok(run.stdout) } else { Err(format!("it ends with {:?}", run.status)) }
}

fn check(file: &Path) -> Result<(), String> {
    let (text, folder) = (fs::read_to_string(file).unwrap(), tempfile::tempdir().unwrap());
    let values = |key: &'static str| {
        let lines =
            text.lines().take_while(|line| !line.starts_with('#')).map(|line| line.trim_start_matches(['/', '*', ' ']));
        lines
            .filter_map(move |line| line.strip_prefix(key))
            .map(move |it| if key == "keeps:" { it } else { it.trim_end_matches("*/") }.trim())
    };
    let words = |key| values(key).flat_map(str::split_whitespace).collect::<Vec<_>>();
    let (folder, flags) = (folder.path(), words("build:"));
    fs::write(folder.join("k.c"), &text).unwrap();
    let options = [vec!["k.c", "-e", values("script:").next().unwrap_or_default()], words("read:")].concat();
    let scopex = |command: &[&str]| {
        let run = scopex_in(folder, &[command, &options].concat());
        if run.status == Some(0) { Ok(run.stdout) } else { Err(format!("{command:?}: {}{}", run.stdout, run.stderr)) }
    };
    let emitted = match scopex(&["emit", "c"]) {
        Err(refusal)
            if words("or:") == ["refuse"] && (refusal.contains("k.c:") || refusal.contains("not proved legal")) =>
        {
            return Ok(());
        }
        emitted => emitted?,
    };
    if let Some(lost) = values("keeps:").find(|line| !emitted.contains(line)) {
        return Err(format!("`{lost}` is lost in:\n{emitted}"));
    }
    fs::write(folder.join("loops.c"), emitted).unwrap();
    scopex(&["emit", "caller", "-o", "caller.c"])?;
    scopex(&["emit", "asm", "-o", "module.s"])?;
    let expected = output(folder, &["k.c"], &flags)?;
    for files in [&["loops.c"][..], &["caller.c", "module.s"]] {
        let found = output(folder, files, &flags).map_err(|error| format!("{files:?}: {error}"))?;
        if found != expected {
            return Err(format!("{files:?} prints {found}, not {expected}"));
        }
    }
    scopex(&["verify", "--back-end", if text.len() % 2 == 0 { "c" } else { "ir" }]).map(drop)
}

#[test]
fn every_program_keeps_its_meaning() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/faithful");
    let files: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(files.len() > 40);
    let fault = |file: &std::path::PathBuf| check(file).err().map(|fault| format!("{}: {fault}", file.display()));
    let faults: Vec<String> = std::thread::scope(|scope| {
        let threads: Vec<_> = files
            .chunks(files.len().div_ceil(2))
            .map(|some| scope.spawn(|| some.iter().filter_map(fault).collect::<Vec<_>>()))
            .collect();
        threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    });
    assert!(faults.is_empty(), "{}", faults.join("\n\n"));
}

#[test]
fn static_functions_of_one_name_get_two_symbols() {
    let folder = tempfile::tempdir().unwrap();
    for (name, factor) in [("a", 2), ("b", 3)] {
        let source = format!(
            "static void scale(int n, int *v) {{ for (int i = 0; i < n; i++) v[i] *= {factor}; }}\nvoid {name}(int *v) {{ scale(2, v); }}\n"
        );
        fs::write(folder.path().join(format!("{name}.c")), source).unwrap();
        for (what, ending) in [("caller", "2.c"), ("obj", ".o")] {
            scopex_in(folder.path(), &["emit", what, &format!("{name}.c"), "-o", &format!("{name}{ending}")]).ok();
        }
    }
    let main = "#include <stdio.h>\nvoid a(int *), b(int *);\nint main(void) { int v[2] = {1, 5}; a(v); b(v); printf(\"%d\", v[1]); }\n";
    fs::write(folder.path().join("main.c"), main).unwrap();
    assert_eq!(output(folder.path(), &["main.c", "a2.c", "b2.c", "a.o", "b.o"], &[]).unwrap(), "30");
}

#[test]
fn a_file_is_read_for_the_processor_that_the_code_is_for() {
    let folder = tempfile::tempdir().unwrap();
    let source = "#include <math.h>\n#include <stdint.h>\n#include <stdio.h>\n_Static_assert(sizeof(intptr_t) == 8, \"\");\n\
                  void widen(int n, const char *from, int *to) { for (int i = 0; i < n; i++) to[i] = from[i]; }\n";
    fs::write(folder.path().join("k.c"), source).unwrap();
    let ir = |cpu| scopex_in(folder.path(), &["emit", "ir", "k.c", "--cpu", cpu]).ok();
    assert!(ir("neon").contains("zext i8") && ir("avx2").contains("sext i8"));
}

#[test]
fn a_pragma_whose_words_another_macro_supplies_is_not_dropped() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/faithful");
    let refusal = scopex_in(&folder, &["emit", "c", "pragma_in_macro.c", "--function", "kernel", "-e", "unroll i 2"]);
    assert!(refusal.status != Some(0) && refusal.stderr.contains("ATOMIC"), "{refusal:?}");
}
