//! ScopLib, `diff`, types in OpenScop, isl's files, and Polly's own choice.

mod common;

use std::fs;
use std::path::Path;

use common::{Run, scopex, scopex_in};

/// `x[i] = s * x[i - 1]`, in the layout of PoCC's tools.
const SCOPLIB: &str =
    "SCoP\nC\n0 3\n1\nn\n1\n# Statement 1\n1\n2 4\n1 1 0 -1\n1 -1 1 -1\n1\n3 4\n0 0 0 0\n0 1 0 0\n0 0 0 0
1\n2 4\n2 0 0 0 ## s[0]\n1 1 0 -1\n1 4\n1 1 0 0\n1\ni\nx[i] = s * x[i - 1];\n<arrays>\n2\n1 x\n2 s\n</arrays>\n";

fn with_files(files: &[(&str, &str)], args: &[&str]) -> Run {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    scopex_in(folder.path(), args)
}

fn emit(folder: &Path, what: &str, input: &str, script: &str, file: &str) {
    scopex_in(folder, &["emit", what, input, "-e", script, "-o", file]).ok();
}

#[test]
fn scoplib_means_what_its_matrices_say() {
    for text in [SCOPLIB.to_owned(), format!("\u{feff}{}", SCOPLIB.replace('\n', "\r\n"))] {
        let files = [("f", &*text), ("f.c", "for (int i = 1; i < n; i++) x[i] = s * x[i - 1];")];
        with_files(&files, &["diff", "f", "f.c"]).ok();
        with_files(&files, &["emit", "ast", "f", "-e", "reverse i"]).fails(1);
    }
}

#[test]
fn a_damaged_scoplib_file_is_refused_at_its_line() {
    let lines: Vec<&str> = SCOPLIB.lines().collect();
    for count in 1..lines.len() - 5 {
        let error = with_files(&[("f", &lines[..count].join("\n"))], &["info", "f"]).fails(2);
        assert!(error.starts_with("f:") && error.contains("ends before"), "{count}: {error}");
    }
    for (old, new, message) in [
        ("1 -1 1 -1", "1 -1 1", "f:11:1: error: this row has 3 numbers"),
        ("3 4", "3 5", "f:13:1: error: the scattering of statement 1 has 5 columns"),
        ("2 0 0 0", "0 0 0 0", "f:18:1: error: an access starts with an array's id"),
        ("\ni\n", "\ni j\n", "f:24:1: error: 2 iterators are named"),
    ] {
        let error = with_files(&[("f", &SCOPLIB.replace(old, new))], &["info", "f"]).fails(2);
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn a_region_keeps_its_meaning_through_every_format() {
    let folder = tempfile::tempdir().unwrap();
    for (kernel, script) in [("gemm", "distribute i"), ("seidel-2d", "skew j i 1"), ("dot", ""), ("lu", "")] {
        emit(folder.path(), "scoplib", kernel, script, "a");
        emit(folder.path(), "openscop", "a", "", "b");
        emit(folder.path(), "jscop", "b", "", "c");
        emit(folder.path(), "scoplib", "c", "", "d");
        assert!(scopex_in(folder.path(), &["diff", kernel, "d", "-e", script]).ok().starts_with("The same"));
    }
    emit(folder.path(), "scoplib", "matmul", "tile i j 4", "tiled");
    let ast = scopex_in(folder.path(), &["emit", "ast", "tiled"]).ok();
    assert!(ast.matches("for (").count() == 5 && ast.contains("4*tile2 + 3"), "{ast}");
}

#[test]
fn diff_goes_by_meaning_and_names_what_differs() {
    let first = "for (int i = 0; i < n; i++) for (int j = 0; j <= i; j++) A[i][j] = B[j] + 1;";
    for (second, difference) in [
        ("for (int r = 0; r <= m - 1; ++r) for (int c = 0; c < m; c++) if (c <= r) A[r][c] = B[c] + 1;", ""),
        (&first.replace("j <= i", "j < i"), "S0 has another domain"),
        (&first.replace("B[j]", "B[i]"), "S0 reads other elements of B"),
        (&first.replace("+ 1", "* 2"), "S0 computes something else"),
        (&first.replace("j = 0; j <= i; j++", "j = i; j >= 0; j--"), "the instances of S0 run in another order"),
        (&format!("{first} B[0] = 0;"), "only b.c has S1"),
    ] {
        let run = with_files(&[("a.c", first), ("b.c", second)], &["diff", "a.c", "b.c"]);
        assert!(
            run.status == Some(i32::from(!difference.is_empty())) && run.stdout.contains(difference),
            "{second}: {run:?}"
        );
    }
}

#[test]
fn symbols_give_types_and_sizes() {
    let plain = with_files(&[("f", SCOPLIB)], &["emit", "openscop", "f"]).ok();
    let extent = "<relation>\nWRITE\n3 5 2 0 0 1\n0 -1 0 0 1\n1 0 1 0 0\n1 0 -1 2 0\n</relation>";
    let symbol = |name, ty, extent| {
        format!("Array\n0\n1\n<strings>\n{name}\n</strings>\n<strings>\n{ty}\n</strings>\n<null>\n</null>\n{extent}\n")
    };
    let symbols = format!(
        "<symbols>\n2\n{}{}</symbols>\n</OpenScop>",
        symbol("x", "float *", extent),
        symbol("s", "short", "<null>\n</null>")
    );
    let info = with_files(&[("f", &plain.replace("</OpenScop>", &symbols))], &["info", "f"]).ok();
    assert!(info.contains("float x[2*n + 1]") && info.contains("short s") && !info.contains("double"), "{info}");
}

#[test]
fn our_own_schedules_can_be_imported_again() {
    let folder = tempfile::tempdir().unwrap();
    for (kernel, what, script) in [
        ("gemm", "schedule", "tile i 4; vectorize j 4; reverse i; rename k depth"),
        ("matmul", "schedule", "split j at 7; parallelize i"),
        ("matmul", "jscop", "preload A[i][k] in S0; interchange j k"),
        ("row-norm", "jscop", "distribute i"),
        ("blur", "jscop", "tile S1.y S1.x 8x64; compute across at x_t"),
    ] {
        emit(folder.path(), what, kernel, script, "file");
        let imported = scopex_in(folder.path(), &["emit", "ast", kernel, "--import", "file"]).ok();
        assert!(scopex(&["emit", "ast", kernel, "-e", script]).ok().ends_with(&imported), "{script}: {imported}");
        assert!(scopex_in(folder.path(), &["verify", kernel, "--import", "file"]).ok().starts_with("Equal"));
    }
    let reversed = [("m", "[ni, nj, nk] -> { S0[i, j, k] -> [i, j, -k] }")];
    with_files(&reversed, &["emit", "ast", "matmul", "--import", "m"]).fails(1);
}

#[test]
fn a_map_may_have_a_context_and_options_as_for_isls_code_generator() {
    let text = "[n] -> { a[i] -> [i] : 0 <= i < n and i < 9 }\n[n] -> { : n > 20 }\n{ [i] -> atomic[x] }\n";
    assert!(with_files(&[("f.in", text)], &["emit", "ast", "f.in"]).ok().contains("i <= 8;"));
    assert!(with_files(&[("f.in", &text[..text.len() - 3])], &["info", "f.in"]).fails(2).starts_with("f.in:3:"));
}

#[test]
fn auto_polly_gives_pollys_tiles_as_a_schedule_that_is_saved() {
    assert!(scopex(&["verify", "lu", "-e", "auto polly"]).ok().starts_with("Equal"));
    let script = scopex(&["emit", "script", "gemm", "-e", "auto polly"]).ok();
    assert!(
        script.contains("schedule '") && scopex(&["emit", "ast", "gemm", "-e", &script]).ok().contains("32*k_t"),
        "{script}"
    );
}
