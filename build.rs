use std::path::Path;

fn main() {
    // libLLVM carries Polly's own isl; hiding ours keeps the two copies apart.
    if std::env::var("CARGO_CFG_TARGET_OS").as_deref() == Ok("linux") {
        println!("cargo:rustc-link-arg=-Wl,--exclude-libs,ALL");
    }
    println!("cargo:rerun-if-changed=build.rs");
    // A new file in an embedded folder must trigger a rebuild. Watching a missing folder would trigger one every time.
    for folder in ["kernels", "lessons", "syntaxes", "themes"].into_iter().filter(|folder| Path::new(folder).exists()) {
        println!("cargo:rerun-if-changed={folder}");
    }
}
