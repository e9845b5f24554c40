//! The structure of the generated IR. Each kind of vector code is also run against the source.

mod common;
mod region;

use std::process::Command;

use common::{Run, scopex};
use region::Region;

const ARRAYS: &str = "int n, double *restrict a, double *restrict b, int *restrict p, int *restrict q";

/// The IR of `for (i = 0; i < n; i++) BODY` in four lanes, which must give the source's results.
#[track_caller]
fn in_lanes(parameters: &str, body: &str, expected: &[&str]) -> String {
    let region = Region::new(parameters, &format!("for (int i = 0; i < n; i++) {body}"));
    let ir = region.run(&["emit", "ir"], "vectorize i 4").ok();
    for part in expected {
        assert!(ir.contains(part), "no `{part}` in\n{ir}");
    }
    assert!(region.run(&["verify"], "vectorize i 4").ok().contains("bit for bit"));
    ir
}

fn instructions(ir: &str) -> impl Iterator<Item = &str> {
    ir.lines().filter(|line| line.starts_with("  "))
}

#[test]
fn each_stride_has_its_own_form() {
    let parts = ["load <4 x double>", "store <4 x double>", "zeroinitializer", "<i32 3, i32 2, i32 1, i32 0>", "lane3"];
    let ir = in_lanes(
        &format!("{ARRAYS}, double *restrict c"),
        "{ a[i] = b[0] + b[n - i] + b[3 * i]; c[2 * i] = a[i]; }",
        &parts,
    );
    assert!(!ir.contains("gather") && !ir.contains("scatter"), "{ir}");
}

#[test]
fn indirect_reads_are_gathered() {
    in_lanes(ARRAYS, "a[i] = b[p[i]] + b[i / 3];", &["@llvm.masked.gather"]);
}

#[test]
fn conditions_on_data_mask_loads_stores_and_divisions() {
    let body = "if (q[i] != 0) { p[i] /= q[i]; a[n - i] = b[i] + b[0]; } else a[n - i] = 1;";
    in_lanes(ARRAYS, body, &["@llvm.masked.load", "@llvm.masked.store", "%divisor = select"]);
}

#[test]
fn a_load_that_the_source_guards_is_not_speculated() {
    in_lanes(ARRAYS, "a[i] = i > 0 && i < n - 2 ? b[i - 1] + b[i + 2] : 0;", &["@llvm.masked.load"]);
}

#[test]
fn safe_arms_become_a_select() {
    let ir = in_lanes(ARRAYS, "a[i] = a[i] > b[i] ? a[i] : -b[i];", &["select <4 x i1>"]);
    assert!(!ir.contains("masked"), "{ir}");
}

#[test]
fn types_convert_as_in_c() {
    let parameters = "int n, float *restrict f, unsigned char *restrict c, short *restrict s, unsigned *restrict u, \
                      _Bool *restrict t, long *restrict l";
    let body = "{ f[i] = f[i] * 0.1 + u[i]; c[i] = (c[i] + s[i]) >> 1; s[i] = s[i] % 7 - (u[i] > 9) + !t[i]; \
                t[i] = f[i] - 1; l[i] = u[i] / 3 + (s[i] >> 2) + (long)f[i] + ~c[i]; }";
    in_lanes(parameters, body, &["uitofp <4 x i32>", "fptrunc", "zext <4 x i8>", "sext <4 x i16>", "udiv", "srem"]);
}

#[test]
fn exact_functions_are_intrinsics_and_others_are_called_in_each_lane() {
    let body = "a[i] = sqrt(fabs(b[i])) + fmax(floor(b[i]), a[i]) + exp(b[i]) + pow(2.0, a[i]) + abs(p[i]);";
    let ir = in_lanes(ARRAYS, body, &["@llvm.sqrt.v4f64", "@llvm.floor.v4f64", "@llvm.abs.v4i32"]);
    assert_eq!(ir.matches("call double @exp(").count(), 4 + 1, "{ir}");
}

#[test]
fn integer_reductions_always_get_accumulators() {
    let body = "{ q[0] += p[i]; q[1] ^= p[i]; q[2] *= p[i]; q[3] = p[i] > q[3] ? p[i] : q[3]; }";
    in_lanes(ARRAYS, body, &["reduce.add", "reduce.xor", "reduce.mul", "reduce.smax", "phi <4 x i32>"]);
}

#[test]
fn fastmath_flags_show_one_by_one() {
    let flags = |script: &str| {
        let ir = scopex(&["emit", "ir", "matmul", "-e", script]).ok();
        ir.split("= fmul ").nth(1).unwrap().split("double").next().unwrap().trim().to_owned()
    };
    assert_eq!(flags(""), "");
    for flag in ["reassoc", "contract", "nnan", "ninf", "nsz", "arcp"] {
        assert_eq!(flags(&format!("fastmath on {flag}")), flag);
    }
}

#[test]
fn every_instruction_has_a_location_until_they_are_stripped() {
    let args = ["emit", "ir", "matmul", "-e", "tile i j 8; jam i 2; vectorize j 4; parallelize i_t"];
    let ir = scopex(&args).ok();
    assert_eq!(instructions(&ir).find(|line| !line.contains("!dbg")), None);
    assert!(ir.contains("discriminator: 100") && !ir.contains("DILocation(line: 0"), "{ir}");
    assert!(ir.contains("noalias readonly") && ir.contains("add nsw i64") && ir.contains("inbounds"), "{ir}");
    assert!(!scopex(&[args.as_slice(), &["--strip-debug"]].concat()).ok().contains("!dbg"));
}

#[test]
fn a_register_tile_is_a_clean_kernel() {
    let script = "fastmath on; tile i j 6x8; jam i 6; vectorize j 8";
    let assembly = scopex(&["emit", "asm", "matmul", "--cpu", "avx2", "-e", script]).ok();
    let is_kernel = |block: &&str| block.matches("vfmadd").count() >= 12 && block.contains("%ymm");
    let kernel = assembly.split("\n.LBB").find(is_kernel).unwrap_or_else(|| panic!("{assembly}"));
    let trip = kernel.split("\n\tj").next().unwrap();
    assert!(!trip.lines().any(|line| line.contains("%ymm") && line.contains("%rsp")), "vectors are spilt:\n{trip}");
}

#[test]
fn assembly_is_for_the_named_processor() {
    let assembly = |cpu: &str| scopex(&["emit", "asm", "matmul", "-e", "interchange j k; vectorize j 8", "--cpu", cpu]);
    assert!(assembly("avx512").ok().contains("%zmm"));
    assert!(!assembly("haswell").ok().contains("%zmm"));
    assert!(assembly("neon").ok().contains(".2d"));
    assert!(assembly("apple-m1").ok().contains(".2d"));
    let message = assembly("haswel").fails(2);
    assert!(message.contains("unknown CPU `haswel`") && message.contains("`haswell`"), "{message}");
}

#[test]
fn a_parallel_object_links_with_and_without_openmp() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let file = |name: &str| folder.join(name).to_str().unwrap().to_owned();
    std::fs::write(file("source.c"), scopex(&["kernels", "--source", "gemm"]).ok()).unwrap();
    for (what, name) in [("obj", "region.o"), ("caller", "caller.c")] {
        scopex(&["emit", what, &file("source.c"), "-e", "parallelize i", "-o", &file(name)]).ok();
    }
    let output = |inputs: &[&str]| {
        Run::of(Command::new("cc").current_dir(folder).args(inputs).args(["-ffp-contract=off", "-o", "program"])).ok();
        let run = Run::of(Command::new(file("program")).env("OMP_DISPLAY_ENV", "true"));
        (run.stderr.contains("OPENMP"), run.ok())
    };
    let (_, expected) = output(&["source.c"]);
    assert!(output(&["caller.c", "region.o"]) == (false, expected.clone()));
    assert!(output(&["caller.c", "region.o", "-fopenmp"]) == (true, expected));
}

#[test]
fn only_a_local_scalar_may_be_stored_where_the_source_does_not() {
    let writable = |around: &str, script: &str| -> Vec<bool> {
        let folder = tempfile::tempdir().unwrap();
        let region = "\n#pragma scop\nfor (int i = 0; i < n; i++) x = a[i];\n#pragma endscop\n";
        let source = format!("int x;\nint f(int n, int *restrict a) {{ {} return x; }}", around.replace('@', region));
        std::fs::write(folder.path().join("f.c"), source).unwrap();
        let ir = common::scopex_in(folder.path(), &["emit", "ir", "f.c", "-e", script]).ok();
        ir.lines().filter(|line| line.starts_with("define")).map(|line| line.contains("writable")).collect()
    };
    assert_eq!(writable("int x = 0; @", "parallelize i"), [true, false, false]);
    assert_eq!(writable("@", ""), [false]);
    assert_eq!(writable("int x = 0;\n#pragma omp parallel\n{ @ }", ""), [false]);
}

#[test]
fn partial_sums_of_signed_integers_wrap() {
    let ir = in_lanes(ARRAYS, "q[0] += p[i];", &["add <4 x i32>"]);
    assert_eq!(instructions(&ir).find(|line| line.contains("nsw") && line.contains("i32")), None);
}

#[test]
fn errno_does_not_cost_a_square_root_its_lanes() {
    let region = Region::new(ARRAYS, "for (int i = 0; i < n; i++) a[i] = sqrt(b[i]);");
    let ir = |script| region.run(&["emit", "ir", "-O3", "--cpu", "avx2"], script).ok();
    assert!(ir("").contains("@llvm.sqrt.v4f64") && ir("").contains("@sqrt("));
    assert!(!ir("fastmath on").contains("@sqrt("));
}
