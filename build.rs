use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The settings for isl's `configure`.
const SITE: &str = ".cargo/isl.site";

fn main() {
    // libLLVM carries Polly's own isl; hiding ours keeps the two copies apart.
    if env::var("CARGO_CFG_TARGET_OS").as_deref() == Ok("linux") {
        println!("cargo:rustc-link-arg=-Wl,--exclude-libs,ALL");
    }
    println!("cargo:rerun-if-env-changed=CONFIG_SITE");
    // A new file in an embedded folder must trigger a rebuild. Watching a missing folder would trigger one every time.
    let watched = ["build.rs", SITE, "kernels", "lessons", "syntaxes", "themes"];
    for path in watched.into_iter().filter(|path| Path::new(path).exists()) {
        println!("cargo:rerun-if-changed={path}");
    }
    let site = Path::new(SITE).canonicalize().expect("the package holds isl's settings");
    if env::var_os("CONFIG_SITE").and_then(|given| Path::new(&given).canonicalize().ok()) != Some(site.clone()) {
        match isl_sources() {
            Some(sources) => link_own_isl(&sources, &site),
            None => println!("cargo:warning=isl is built with its slow integers; set CONFIG_SITE={}", site.display()),
        }
    }
}

/// Where cargo has unpacked the isl that isl-rs holds.
fn isl_sources() -> Option<PathBuf> {
    let version = include_str!("Cargo.lock").split_once("name = \"isl-rs\"\nversion = \"")?.1.split('"').next()?;
    let home = env::var_os("CARGO_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cargo")))?;
    let registries = home.join("registry/src").read_dir().ok()?.flatten();
    registries.map(|registry| registry.path().join(format!("isl-rs-{version}/isl"))).find(|sources| sources.is_dir())
}

/// Cargo reads `.cargo/config.toml` only inside the checkout, and nothing else reaches a dependency's build. So by any
/// other route isl is built once more, and linked whole ahead of the one in isl-rs, of which nothing is then used.
fn link_own_isl(sources: &Path, site: &Path) {
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it"));
    let steps = r#"rm -rf isl && cp -R "$1" isl && cd isl && ./autogen.sh && ./configure --with-pic --disable-shared &&
        make -j "$NUM_JOBS" noinst_PROGRAMS= && cp .libs/libisl.a ../libisl_fast.a"#;
    let mut build = Command::new("sh");
    let status = build.args(["-c", steps, "sh"]).arg(sources).current_dir(&out).env("CONFIG_SITE", site).status();
    assert!(status.is_ok_and(|status| status.success()), "cannot build isl; it needs autoconf, automake and libtool");
    println!("cargo:rustc-link-search=native={}", out.display());
    println!("cargo:rustc-link-lib=static:+whole-archive=isl_fast");
}
