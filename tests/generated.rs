//! Generated code does nothing that the source does not: no further store, load or allocation, and the same `errno`.

mod common;

use std::process::Command;

use common::{Run, scopex_in};

/// `page` gives memory with the named rights, and `main` runs with little address space.
const PRELUDE: &str = "#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#define OWN_PAGE _Alignas(65536) __attribute__((section(\".guarded\")))
#define PROTECT(variable, rights) if (mprotect((void *)&variable, 65536, rights)) return 9
#define LITTLE_MEMORY setrlimit(RLIMIT_AS, &(struct rlimit){1 << 28, 1 << 28})
";

/// A program whose `kernel` holds one region.
struct Case<'a> {
    globals: &'a str,
    parameters: &'a str,
    region: &'a str,
    main: &'a str,
}

const CASE: Case = Case { globals: "", parameters: "", region: "", main: "" };
const BOTH: &[&str] = &["c", "obj", "ir"];
const LLVM: &[&str] = &["obj", "ir"];

impl Case<'_> {
    /// Under each script, each artefact prints what the source does.
    #[track_caller]
    fn check(&self, artefacts: &[&str], scripts: &[&str]) {
        let (Case { globals, parameters, region, main }, folder) = (self, tempfile::tempdir().unwrap());
        let folder = folder.path();
        let kernel = format!("void kernel({parameters}) {{\n#pragma scop\n{region}\n#pragma endscop\n}}");
        std::fs::write(folder.join("source.c"), format!("{PRELUDE}{globals}\n{kernel}\nint main(void) {{ {main} }}\n"))
            .unwrap();
        let printed = |compiler: &str, files: &[&str]| {
            let flags = ["-w", "-ffp-contract=off", "-fopenmp", "-o", "program", "-lm"];
            Run::of(Command::new(compiler).current_dir(folder).args(files).args(flags)).ok();
            let run = Run::of(Command::new(folder.join("program")).env("OMP_NUM_THREADS", "3"));
            (run.status, run.stdout)
        };
        let expected = printed("gcc", &["source.c"]);
        assert!(expected.0 == Some(0) && !expected.1.is_empty(), "{expected:?}");
        for (script, &what) in scripts.iter().flat_map(|script| artefacts.iter().map(move |what| (script, what))) {
            let emit = |what, file| {
                scopex_in(folder, &["emit", what, "source.c", "-e", script, "-o", file]).ok();
                file
            };
            let clang = if cfg!(feature = "llvm22") { "clang-22" } else { "clang-19" };
            let found = match what {
                "c" => printed("gcc", &[emit("c", "loops.c")]),
                "ir" => printed(clang, &[emit("caller", "caller.c"), emit("ir", "region.ll")]),
                "asm" => printed("gcc", &[emit("caller", "caller.c"), emit("asm", "region.s")]),
                _ => printed("gcc", &[emit("caller", "caller.c"), emit("obj", "region.o")]),
            };
            assert_eq!(found, expected, "`emit {what}` under `{script}`");
        }
    }
}

#[test]
fn a_division_beside_a_remainder_promises_nothing() {
    let region = "for (int i = 0; i < 20; i++) for (int j = 0; j < 64; j++) A[i][j] += 1;
        for (int i = 0; i < 120; i++) for (int j = 0; j < 64; j++) if (j >= i % 3) B[i][j] += 2;";
    let main = "kernel(X, Y); for (int i = 0; i < 512; i++) printf(\"%d \", X[i][5]);";
    Case { globals: "int X[512][64], Y[200][64];", parameters: "int A[64][64], int B[200][64]", region, main }
        .check(&["obj", "asm"], &["schedule '{ S0[i,j] -> [3i,j,0]; S1[i,j] -> [i,j,1] }'"]);
}

#[test]
fn a_scalar_that_the_source_leaves_alone_is_not_touched() {
    let cases = [
        ("if (a[i] < 0) x = 1;", "PROT_NONE", &["", "unroll i 4"][..]),
        ("if (a[i] < 0) x++;", "PROT_NONE", &["", "vectorize i 4"]),
        ("if (a[i] > x) x = a[i];", "PROT_READ", &["", "vectorize i 4"]),
        ("if (a[i] < 0) x = a[i] < x ? a[i] : x;", "PROT_NONE", &["vectorize i 4"]),
        ("a[i] = a[i] < 0 ? x : 2; if (n < 0) x = 0;", "PROT_NONE", &["", "vectorize i 4"]),
    ];
    for (body, rights, scripts) in cases {
        Case {
            globals: "OWN_PAGE int x = 0; OWN_PAGE char after = 1; int data[40];",
            parameters: "int n, int *restrict a",
            region: &format!("for (int i = 0; i < n; i++) {body}"),
            main: &format!("PROTECT(x, {rights}); kernel(39, data); printf(\"%d\", data[3]);"),
        }
        .check(BOTH, scripts);
    }
}

#[test]
fn conditional_reductions_reach_their_totals() {
    Case {
        globals: "int data[40], count = 5, low = 99; unsigned char high; double sum = -0.0, top = -50;",
        parameters: "int n, const int *restrict a",
        region: "for (int i = 0; i < n; i++) {
            if (a[i] & 1) { count++; sum += a[i]; }
            if (a[i] < low) low = a[i];
            if (a[i] < 0) top = fmax(top, a[i]);
        }",
        main: "for (int i = 0; i < 40; i++) data[i] = i * 7 % 23 - 9;
            for (int n = 0; n < 40; n += 9) kernel(n, data), printf(\"%d %d %g %g\\n\", count, low, sum + 1, top);",
    }
    .check(BOTH, &["fastmath on; vectorize i 4", "fastmath on reassoc nnan nsz; vectorize i 4"]);
}

#[test]
fn errno_is_set_if_the_source_sets_it_and_only_then() {
    let bodies = [
        "y[i] = sqrt(x[i]);",
        "y[i] = x[i] >= 0 ? sqrt(x[i]) : 0;",
        "if (x[i] > 0) y[i] = log(x[i]) + sqrtf(x[i]);",
        "y[i] = exp(x[i]);",
    ];
    for body in bodies {
        Case {
            globals: "double x[24], y[24];",
            parameters: "int n",
            region: &format!("for (int i = 0; i < n; i++) {body}"),
            main: "for (int at = 0; at < 24; at += 4) {
                x[at] = -1000, errno = at == 4 ? EINTR : 0, kernel(21), printf(\"%d \", errno), x[at] = 0;
                errno = at, kernel(21), printf(\"%d \", errno);
            }",
        }
        .check(&["c", "obj"], &["", "vectorize i 4", "parallelize i"]);
    }
}

#[test]
fn library_calls_may_take_and_give_integers() {
    Case {
        globals: "double x[9] = {1.5, 2.5, -7, 1e9, 0.1, 3, 4, 5, 6}, y[9]; long z[9];",
        parameters: "int n",
        region: "for (int i = 0; i < n; i++) {
            y[i] = scalbn(x[i], i - 3) + scalbnf(x[i], 2);
            if (x[i] < 5) z[i] = ilogb(x[i]) + ilogbf(x[i]) + llrint(x[i]) + llrintf(x[i]) + llround(x[i]) * llroundf(x[i]);
        }",
        main: "kernel(9); for (int i = 0; i < 9; i++) printf(\"%a %ld \", y[i], z[i]);",
    }
    .check(BOTH, &["", "vectorize i 4"]);
}

#[test]
fn the_last_error_stays_in_errno() {
    let main = "for (int at = 0; at < 8; at++) x[at] = -1, z[7 - at] = 999, kernel(8), printf(\"%d \", errno),
        x[at] = z[7 - at] = 0;";
    let region = "for (int i = 0; i < n; i++) { y[i] = sqrt(x[i]); y[i] += exp(z[i]); }";
    Case { globals: "double x[8], y[8], z[8];", parameters: "int n", region, main }.check(LLVM, &["", "unroll i 2"]);
}

#[test]
fn a_buffer_is_no_larger_than_the_data() {
    Case {
        globals: "double o[2], a[2][2][2][2] = {{{{1, 2}, {3, 4}}}, {{{5, 6}, {7, 8}}}};",
        parameters: "int n, double A[restrict n][n][n][n]",
        region: "for (int i = -1; i < n - 1; i++) for (int j = -1; j < n - 1; j++) for (int k = 0; k < n; k++)
            for (int l = 0; l < n; l++) o[i + 1] += A[i + 1][k][j + 1][l];",
        main: "LITTLE_MEMORY; kernel(2, a); printf(\"%g %g\", o[0], o[1]);",
    }
    .check(
        BOTH,
        &[
            "tile i j k l 65536; pack A at l_t",
            "tile k l 262144; pack A at l_t",
            "tile i 1048576; skew j i 1048576; skew k j 8; skew l k 2; pack A at i_t",
        ],
    );
}

#[test]
fn nothing_is_allocated_where_nothing_runs() {
    let case = Case {
        globals: "double o[2], t;",
        parameters: "int steps, int n, int m, double A[restrict n][m]",
        region: "for (int s = 0; s < steps; s++) for (int i = 0; i < n; i++) for (int j = 0; j < m; j++) {
            t = A[i][j];
            o[s] += t;
        }",
        main: "LITTLE_MEMORY; kernel(0, 2000000, 2000000, 0); printf(\"%g\", o[0]);",
    };
    case.check(
        BOTH,
        &["transpose A", "pack A at s", "distribute j; distribute i", "distribute j; distribute i; distribute s"],
    );
}

#[test]
fn an_expanded_scalar_follows_a_band_and_a_stride() {
    let case = Case {
        globals: "double a[100002], b[100002], t;",
        parameters: "int n, int w",
        main: "LITTLE_MEMORY; a[500] = a[501] = 3; kernel(100000, 2); printf(\"%g %g %g\", b[500], b[501], t);",
        ..CASE
    };
    for loops in [
        "for (int i = 0; i < n; i++) for (int j = i; j < i + w; j++)",
        "for (int i = 0; i < n; i += 500) for (int j = 0; j < n; j += 500)",
    ] {
        Case { region: &format!("{loops} {{ t = a[j] + 1; b[i] += t; }}"), ..case }
            .check(BOTH, &["distribute j; distribute i"]);
    }
}

#[test]
fn only_what_the_source_stores_is_written_back() {
    let case = Case {
        globals: "OWN_PAGE float t[4][4] = {1, 2, 3, 4, 5, 6, 7, 8, 9}; OWN_PAGE char after = 1;",
        parameters: "int n, float top",
        region: "for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) if (t[j][i] > top) t[j][i] = -0.0f;",
        main: "kernel(4, 6); PROTECT(t, PROT_READ); kernel(4, 6); for (int i = 0; i < 16; i++) printf(\"%a \", t[0][i]);",
    };
    let nested = "transpose t; tile i j 2; pack t at i_t; pack t at j_t; vectorize j 2";
    case.check(BOTH, &["tile i 2; pack t at i_t", "transpose t", nested]);
    let region = "for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) if (j - top > t[i][0]) t[i][0] = j - top;";
    Case { region, ..case }.check(BOTH, &["fastmath on; pack t at i; vectorize j 2"]);
}

#[test]
fn a_read_that_only_some_instances_make_is_not_preloaded() {
    let folder = tempfile::tempdir().unwrap();
    let source =
        "void f(int n, double *restrict a, double *b) { for (int i = 0; i < n; i++) a[i] = i ? b[i - 1] : 0; }";
    std::fs::write(folder.path().join("f.c"), source).unwrap();
    let message = scopex_in(folder.path(), &["emit", "ir", "f.c", "-e", "preload b[i-1] in S0"]).fails(2);
    assert!(message.contains("only some instances") || message.contains("depends on data"), "{message}");
}

#[test]
fn objects_have_unwind_tables() {
    let folder = tempfile::tempdir().unwrap();
    scopex_in(folder.path(), &["emit", "obj", "gemm", "--strip-debug", "-o", "gemm.o"]).ok();
    let object = std::fs::read(folder.path().join("gemm.o")).unwrap();
    assert!(object.windows(8).any(|bytes| bytes == b"eh_frame"));
}
