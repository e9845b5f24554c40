//! What an administrator meets: the set-up script, `doctor`, the man page and the completions.

mod common;

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::Command;

use common::{Run, SCOPEX, scopex};

#[test]
fn doctor_finds_what_the_tests_need() {
    let report = scopex(&["doctor"]).ok();
    for name in ["LLVM", "vectors", "isl", "libclang", "C compiler", "clang", "Polly"] {
        assert!(report.contains(&format!("\nok       {name} ")), "{name}: {report}");
    }
}

#[test]
fn doctor_fails_only_without_a_required_tool() {
    let without = |variable| Run::of(Command::new(SCOPEX).arg("doctor").env(variable, "/no/such/tool"));
    assert!(without("SCOPEX_MCA").ok().contains("warning  llvm-mca    SCOPEX_MCA is set to /no/such/tool"));
    let run = without("SCOPEX_CC");
    assert!(run.status == Some(1) && run.stdout.contains("missing  C compiler"), "{run:?}");
}

#[test]
fn the_man_page_and_completions_cover_the_commands() {
    let page = scopex(&["manual", "man"]).ok();
    for text in [".TH scopex 1", "scopex emit", "budget", "interchange A B", "EXIT STATUS"] {
        assert!(page.contains(text), "{text}");
    }
    assert!(!page.contains("__worker"));
    let complete = "COMP_WORDS=(scopex emit js); COMP_CWORD=2; _scopex scopex js emit; echo \"${COMPREPLY[@]}\"";
    let script = scopex(&["manual", "bash"]).ok() + complete;
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, script).unwrap();
    assert_eq!(Run::of(Command::new("bash").arg(file.path())).ok(), "jscop\n");
    for shell in ["zsh", "fish"] {
        let script = scopex(&["manual", shell]).ok();
        assert!(script.contains("allow-illegal") && !script.contains("__worker"), "{shell}");
    }
}

/// A machine of stand-ins: its PATH has only these programs, so the script cannot reach the real package manager.
struct Machine(tempfile::TempDir);

impl Machine {
    fn with(programs: &[(&str, &str)]) -> Machine {
        let folder = tempfile::tempdir().unwrap();
        for name in ["cat", "env", "printenv"] {
            let real = ["/usr/bin", "/bin"].map(|bin| Path::new(bin).join(name)).into_iter().find(|path| path.exists());
            symlink(real.unwrap(), folder.path().join(name)).unwrap();
        }
        let tools = ["cargo", "cc", "c++", "make", "autoreconf", "automake", "ls"].map(|name| (name, ""));
        for (name, body) in
            tools.iter().chain(&[("llvm-config-19", "echo 19.1.7"), ("id", "echo 1000")]).chain(programs)
        {
            let path = folder.path().join(name);
            fs::write(&path, format!("#!/bin/sh\n{body}\n")).unwrap();
            fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        }
        Machine(folder)
    }

    fn set_up(&self) -> Run {
        let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("scripts/setup");
        Run::of(Command::new("/bin/sh").arg(script).env_clear().env("PATH", self.0.path()).current_dir(self.0.path()))
    }
}

#[test]
fn set_up_installs_what_is_missing_or_names_it() {
    let dpkg = ("dpkg-query", r#"case $* in *libtool | *" clang-19") exit 1 ;; *) printf installed ;; esac"#);
    let apt = ("apt-get", r#"case $1 in update) : >lists ;; *) [ -e lists ] ;; esac"#);
    let (sudo, libtool) = (("sudo", r#"echo "sudo $*"; exec "$@""#), ("libtoolize", ""));

    let run = Machine::with(&[dpkg, apt, sudo, libtool]).set_up();
    assert!(run.stderr.contains("installing libtool clang-19"), "{run:?}");
    let calls = run.ok();
    assert!(calls.starts_with("sudo apt-get update\n") && calls.ends_with("--no-remove libtool clang-19\n"), "{calls}");

    assert!(
        Machine::with(&[dpkg, apt])
            .set_up()
            .fails(1)
            .contains("as root, run: apt-get update && apt-get install libtool")
    );
    assert_eq!(Machine::with(&[("dpkg-query", "printf installed"), apt, sudo, libtool]).set_up().ok(), "");

    let elsewhere = Machine::with(&[]).set_up().fails(1);
    assert!(elsewhere.contains("missing: libtool.") && elsewhere.contains("dnf install"), "{elsewhere}");
    Machine::with(&[libtool]).set_up().ok();
}
