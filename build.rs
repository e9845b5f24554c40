fn main() {
    // libLLVM carries Polly's own isl; hiding ours keeps the two copies apart.
    if std::env::var("CARGO_CFG_TARGET_OS").as_deref() == Ok("linux") {
        println!("cargo:rustc-link-arg=-Wl,--exclude-libs,ALL");
    }
    println!("cargo:rerun-if-changed=build.rs");
    // Embedded folders: a new file must trigger a rebuild.
    for folder in ["kernels", "themes", "lessons"] {
        println!("cargo:rerun-if-changed={folder}");
    }
}
