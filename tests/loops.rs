//! Loops as people write them, each in a function `kernel`. Each gets its verdict, and comes back through both back
//! ends with its own output, as it is and under its fix.

mod common;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use common::{Run, scopex_in};

fn output(folder: &Path, files: &[&str]) -> Result<String, String> {
    let compiler = if files[0].ends_with(".cpp") { "g++" } else { "gcc" };
    let built =
        Run::of(Command::new(compiler).current_dir(folder).args(["-O1", "-ffp-contract=off"]).args(files).arg("-lm"));
    if built.status != Some(0) {
        return Err(built.stderr);
    }
    let run = Run::of(&mut Command::new(folder.join("a.out")));
    if run.status == Some(0) { Ok(run.stdout) } else { Err(format!("it ends with {:?}", run.status)) }
}

fn check(file: &Path) -> Result<(), String> {
    let (text, folder) = (fs::read_to_string(file).unwrap(), tempfile::tempdir().unwrap());
    let (folder, extension) = (folder.path(), file.extension().unwrap().to_str().unwrap());
    let [source, loops, caller] = ["k", "loops", "caller"].map(|name| format!("{name}.{extension}"));
    fs::write(folder.join(&source), &text).unwrap();
    let scopex = |command: &[&str], script: &str| {
        let run = scopex_in(folder, &[command, &[&source, "--function", "kernel", "-e", script]].concat());
        if run.status == Some(0) {
            Ok(run.stdout)
        } else {
            Err(format!("{command:?} {script}: {}{}", run.stdout, run.stderr))
        }
    };
    let report: serde_json::Value = serde_json::from_str(&scopex(&["report", "--json"], "")?).unwrap();
    let innermost = report["loops"].as_array().unwrap().last().ok_or("no loop")?;
    let expected = text.strip_prefix("// expect: ").unwrap().split([' ', ':', '\n']).next().unwrap();
    if innermost["verdict"] != expected && expected != "fix" || expected != "blocked" && innermost["fix"].is_null() {
        return Err(format!("{expected} with a fix was expected: {innermost:#}"));
    }
    let printed = output(folder, &[&source])?;
    let fix = innermost["fix"].as_str().unwrap_or_default();
    let exact = if fix.contains("fastmath") { "" } else { fix };
    for script in ["", exact].into_iter().take(1 + usize::from(!exact.is_empty())) {
        for (what, file) in [("c", &*loops), ("caller", &caller), ("asm", "module.s")] {
            scopex(&["emit", what, "-o", file], script)?;
        }
        for files in [&[&*loops][..], &[&caller, "module.s"]] {
            let found = output(folder, files).map_err(|error| format!("{files:?} {script}: {error}"))?;
            if found != printed {
                return Err(format!("{files:?} {script}: prints {found}, not {printed}"));
            }
        }
    }
    let verified = scopex(&["verify"], fix)?;
    if verified.contains("never ran") { Err(verified) } else { Ok(()) }
}

fn check_all(folder: &Path) {
    let files: Vec<PathBuf> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(files.len() > 20);
    let fault = |file: &PathBuf| check(file).err().map(|fault| format!("{}: {fault}", file.display()));
    let faults: Vec<String> = std::thread::scope(|scope| {
        let halves = files.chunks(files.len().div_ceil(2));
        let threads: Vec<_> =
            halves.map(|some| scope.spawn(|| some.iter().filter_map(fault).collect::<Vec<_>>())).collect();
        threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    });
    assert!(faults.is_empty(), "{}", faults.join("\n\n"));
}

#[test]
fn our_own_loops_keep_their_meaning() {
    check_all(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/loops"));
}

#[test]
fn the_shared_loops_keep_their_meaning() {
    common::shared("review").iter().for_each(|folder| check_all(folder));
}
