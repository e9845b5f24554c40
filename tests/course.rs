//! What a course asks: tables, counts, matrices, bounds, retold steps and cache misses.

mod common;

use std::collections::HashSet;
use std::fs;

use common::{Run, scopex, scopex_in};
use serde_json::{Value, json};

/// Runs a command, whose `f.c` is a function with these parameters and this body.
fn on_source(parameters: &str, body: &str, args: &[&str]) -> Run {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("f.c"), format!("void f({parameters}) {{\n{body}\n}}\n")).unwrap();
    scopex_in(folder.path(), args)
}

/// The rows of each table, with their cells joined by `|`.
fn tables(run: &Run) -> Vec<Vec<String>> {
    let row = |row: &Value| {
        row.as_array().unwrap().iter().map(|cell| cell.as_str().unwrap().trim()).collect::<Vec<_>>().join("|")
    };
    let rows = |part: &Value| Some(part.get("table")?["rows"].as_array()?.iter().map(row).collect());
    run.json()["parts"].as_array().unwrap().iter().filter_map(rows).collect()
}

#[test]
fn the_table_is_the_textbooks_before_and_after() {
    let body = "for (int i = 1; i < n; i++) for (int j = 2; j < n - 1; j++) A[i][j] = A[i-1][j+1] + A[i][j-2];";
    let run =
        on_source("int n, double A[n][n]", body, &["study", "dependences", "f.c", "--json", "-e", "interchange i j"]);
    assert_eq!(run.status, Some(1));
    assert_eq!(
        tables(&run),
        [
            [
                "d1|flow|S0 A[i][j]|S0 A[i - 1][j + 1]|(1, -1)|(<, >)|1 (i)",
                "d2|flow|S0 A[i][j]|S0 A[i][j - 2]|(0, 2)|(=, <)|2 (j)"
            ],
            [
                "d1|flow|S0 A[i][j]|S0 A[i - 1][j + 1]|(-1, 1)|(>, <)|1 (j)|BROKEN",
                "d2|flow|S0 A[i][j]|S0 A[i][j - 2]|(2, 0)|(<, =)|1 (j)|kept"
            ]
        ]
    );
}

#[test]
fn what_is_out_of_order_in_a_legal_schedule_says_why() {
    let sum = scopex(&["study", "dependences", "dot", "-e", "fastmath on; vectorize i 4"]).ok();
    let body = "double t; for (int i = 0; i < n; i++) { t = a[i]; b[i] = t * t; }";
    let scalar =
        on_source("int n, double a[n], double b[n]", body, &["study", "dependences", "f.c", "-e", "parallelize i"])
            .ok();
    assert!(sum.contains("a reduction") && scalar.contains("privatized"), "{sum}{scalar}");
}

#[test]
fn components_are_found_level_by_level() {
    let found = tables(&scopex(&["study", "graph", "trisolve", "--json"]));
    assert!(found[1].contains(&"S2 -> S1|flow|x|1".to_owned()), "{found:?}");
    assert_eq!(
        found[2],
        [
            "1|{S0}|no cycle: by itself, parallel in i",
            "1|{S1, S2}|a cycle, which i carries",
            "2|{S1}|a cycle, which j carries",
            "2|{S2}|no cycle"
        ]
    );
}

#[test]
fn instances_are_exact_at_any_size_and_only_when_all_sizes_are_given() {
    let instances = |run: Run| {
        run.json()["statements"].as_array().unwrap().iter().map(|s| s["instances"].clone()).collect::<Vec<_>>()
    };
    let n = 1_000_000u64;
    let lu = [n * (n - 1) * (n - 2) / 6, n * (n - 1) / 2, n * (n - 1) * (n + 1) / 6];
    assert_eq!(instances(scopex(&["info", "lu", "--json", "-p", "n=1000000", "-e", "tile i 7"])), lu);
    assert_eq!(instances(scopex(&["info", "lu", "--json", "-p", "n=-5"])), [0, 0, 0]);
    assert_eq!(instances(scopex(&["info", "syrk", "--json", "-p", "n=9"])), [Value::Null]);
    let body = "for (int i = n; i >= 0; i -= 3) for (int j = 2 * i; j < n; j += 2) if ((i + j) % 5 != 0) A[i][j] = 0;";
    let expected =
        (0..=1000).rev().step_by(3).flat_map(|i| (2 * i..1000).step_by(2).filter(move |j| (i + j) % 5 != 0)).count();
    assert_eq!(
        instances(on_source("int n, double A[][2000]", body, &["info", "f.c", "--json", "-p", "n=1000"])),
        [expected]
    );
    assert_eq!(
        tables(&scopex(&["study", "instances", "lu", "--json", "-p", "n=4"]))[0][0],
        "S0|4|n*(n - 1)*(n - 2)/6|n >= 3"
    );
}

#[test]
fn a_count_that_would_take_long_is_refused() {
    let body = "for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) if (100003 * i <= 99991L * j) A[i][j] = 0;";
    let error = on_source("int n, double A[n][n]", body, &["study", "instances", "f.c", "-p", "n=20000"]).fails(2);
    assert!(error.contains("partial sums"), "{error}");
}

#[test]
fn steps_are_shown_as_matrices() {
    let text = scopex(&["study", "matrices", "matmul", "-e", "skew j i 2; permute k i j; reverse i"]).ok();
    for row in ["[ j' ]   [ 2 1 0 ] [ j ]", "[ k' ]   [ 0 0 1 ] [ i ]", "determinant -1"] {
        let squeezed = |text: &str| text.replace(['=', ' '], "");
        assert!(squeezed(&text).contains(&squeezed(row)), "{row}\n{text}");
    }
    let whole = tables(&scopex(&["study", "matrices", "jacobi-1d", "--json", "-e", "skew i t 2; shift S1.i 1"]));
    assert_eq!(whole[1][2..4], ["(place)|0|0|0|0|1", "i|2|1|0|0|1"]);
}

#[test]
fn a_bound_names_the_inequalities_that_it_comes_from() {
    let body = "for (int i = 0; i < n; i++) for (int j = 2 * i; j < n; j++) A[i][j] = 0;";
    let study = |script| on_source("int n, double A[n][n]", body, &["study", "bounds", "f.c", "-e", script]).ok();
    let (source, swapped) = (study(""), study("interchange i j"));
    assert!(source.contains("the sum eliminates j: 2*i < n"), "{source}");
    assert!(swapped.contains("from 2*i <= j, of S0\n      divided by 2"), "{swapped}");
    assert!(!source.contains("tile") && !swapped.contains("tile"));
}

#[test]
fn auto_is_told_as_steps_with_the_dependence_that_calls_for_each() {
    let text = scopex(&["study", "steps", "jacobi-1d", "-e", "auto"]).ok();
    assert!(text.contains("skew i t 2; shift S1.i 1; fuse i"), "{text}");
    assert!(text.contains("Without it, the flow dependence from S0 B[i] to S1 B[i + 1] would run backward"), "{text}");
    let as_polly_tiles = "schedule '{ S0[i,j,k] -> [32*floor(i/32), floor(k/8), i mod 32, k mod 8, j] }'";
    let text = scopex(&["study", "steps", "matmul", "-e", as_polly_tiles]).ok();
    assert!(text.contains("interchange j k; tile i k 32x8"), "{text}");
    let in_pieces = "schedule '{ S0[i,j] -> [0,i,j] : i < 4; S0[i,j] -> [1,j,i] : i >= 4 }'";
    assert!(scopex(&["study", "steps", "transpose", "-e", in_pieces]).ok().contains("in several pieces"));
}

#[test]
fn an_imported_schedule_is_retold() {
    let folder = tempfile::tempdir().unwrap();
    for format in ["jscop", "openscop"] {
        scopex_in(folder.path(), &["emit", format, "seidel-2d", "-e", "skew i t 1; tile t i 8", "-o", "s"]).ok();
        let text = scopex_in(folder.path(), &["study", "steps", "seidel-2d", "--import", "s"]).ok();
        assert!(text.contains("skew i t 1; tile t i 8"), "{format}: {text}");
    }
}

#[test]
fn info_lists_only_loops_that_are_generated() {
    for (kernel, script) in [("jacobi-2d", "auto"), ("heat-3d", "auto"), ("wavefront", "tile i j 1")] {
        let ast = scopex(&["emit", "ast", kernel, "-e", script]).ok();
        for listed in scopex(&["info", kernel, "--json", "-e", script]).json()["loops"].as_array().unwrap() {
            assert!(ast.contains(&format!("for ({} = ", listed["name"].as_str().unwrap())), "{listed}\n{ast}");
        }
    }
}

/// Hits, and compulsory, capacity and conflict misses, by lists of lines in the order of their use.
fn simulated(addresses: &[u64], [bytes, ways, line]: [u64; 3]) -> Value {
    let touch = |held: &mut Vec<u64>, line: u64, room: u64| {
        let hit = held.contains(&line);
        held.retain(|other| *other != line);
        held.insert(0, line);
        held.truncate(room as usize);
        hit
    };
    let (mut sets, mut whole, mut seen, mut counts) =
        (vec![Vec::new(); (bytes / ways / line) as usize], Vec::new(), HashSet::new(), [0; 4]);
    for number in addresses.iter().map(|address| address / line) {
        let set = number as usize % sets.len();
        let found =
            [touch(&mut sets[set], number, ways), seen.insert(number), !touch(&mut whole, number, bytes / line), true];
        counts[found.iter().position(|found| *found).unwrap()] += 1;
    }
    json!([counts[0], counts[1] + counts[2] + counts[3], counts[1], counts[2], counts[3]])
}

#[test]
fn the_cache_counts_as_a_plain_simulation_does() {
    // The arrays are used in another order than they are declared, and one is behind a pointer.
    let parameters = "int n, double s, float C[n][n], double *x, double A[n][n + 1]";
    let body =
        "for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) A[i][j] += s * x[20 * j] + (j > 2 ? C[j][i] : 0);";
    let n = 37u64;
    for shape @ [bytes, ways, line] in [[256, 1, 32], [768, 2, 32], [1536, 3, 16], [512, 8, 64], [12288, 2, 64]] {
        let after = |end: u64| end.next_multiple_of(bytes.max(4096));
        let x = after(4 * n * n);
        let a = after(x + 8 * (20 * (n - 1) + 1));
        let touched = |(i, j): (u64, u64)| {
            let own = a + 8 * (i * (n + 1) + j);
            [own, x + 160 * j].into_iter().chain((j > 2).then_some(4 * (j * n + i))).chain([own])
        };
        let mut points: Vec<(u64, u64)> = (0..n * n).map(|at| (at / n, at % n)).collect();
        let cache = format!("{bytes},{ways},{line}");
        let args = ["cache", "f.c", "--json", "--cache", &cache, "-p", "n=37", "-e", "interchange i j; tile j i 5"];
        let found = on_source(parameters, body, &args).json();
        for order in ["original", "scheduled"] {
            let counts = ["hits", "misses", "compulsory", "capacity", "conflict"].map(|key| found[order][key].clone());
            assert_eq!(
                json!(counts),
                simulated(&points.iter().copied().flat_map(touched).collect::<Vec<_>>(), shape),
                "{order}: {cache}"
            );
            let by_array =
                found[order]["arrays"].as_array().unwrap().iter().map(|array| array["misses"].as_u64().unwrap());
            assert_eq!(found[order]["misses"], by_array.sum::<u64>());
            points.sort_by_key(|&(i, j)| (j / 5, i / 5, j, i));
        }
    }
}

#[test]
fn the_cache_refuses_what_it_cannot_count() {
    for (shape, message) in [
        ("4096,2", "--cache:1:7: error: a cache is three numbers"),
        ("4096,0,64", "--cache:1:6: error: the ways must be"),
        ("4096,2,48", "--cache:1:8: error: a line must be a power of two"),
        ("4000,2,64", "--cache:1:1: error: 4000 bytes are no whole number of sets"),
        ("-1,2,64", "--cache:1:1: error: the size must be"),
        ("32K,8,64", "past the limit of 100 million\n  choose smaller sizes, such as -p ni=128"),
    ] {
        let error = scopex(&["cache", "gemm", "--cache", shape]).fails(2);
        assert!(error.contains(message), "{error}");
    }
    let args = ["cache", "f.c", "--cache", "256,2,32", "-p", "n=9"];
    let error =
        on_source("int n, int p[n], double a[n], double b[n]", "for (int i = 0; i < n; i++) a[i] = b[p[i]];", &args);
    assert!(error.fails(2).contains("data decides which element `b[p[i]]` touches"));
    scopex(&["cache", "antidiagonal", "--cache", "256,2,32", "-p", "n=9", "-p", "m=9", "-e", "interchange i j"])
        .fails(1);
}
