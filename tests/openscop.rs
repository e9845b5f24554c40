//! OpenScop through the command line. Round trips of the public files are in `src/formats/tests.rs`.

mod common;

use std::fs;

use common::{Run, scopex, scopex_in, shared};
use serde_json::json;

const STEPS: &str = include_str!("formats/steps.scop");

/// Runs scopex beside a file `f.scop`.
fn with_file(text: &str, args: &[&str]) -> Run {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("f.scop"), text).unwrap();
    scopex_in(folder.path(), args)
}

/// The lines of an extension that are not comments.
fn extension<'a>(text: &'a str, uri: &str) -> Vec<&'a str> {
    let lines = text.lines().skip_while(|line| *line != format!("<{uri}>")).skip(1);
    lines.take_while(|line| !line.starts_with("</")).filter(|line| !line.starts_with('#')).collect()
}

/// The file as another tool passes it on, without what only scopex knows.
fn without_records(text: &str) -> String {
    let (before, rest) = text.split_once("<scopex>").unwrap();
    format!("{before}{}", rest.split_once("</scopex>").unwrap().1)
}

#[test]
fn locals_unions_and_bodies_give_real_code() {
    let ast = with_file(STEPS, &["emit", "ast", "f.scop"]).ok();
    assert!(ast.contains("i += 2") && ast.contains("parallel"), "{ast}");
    let ir = with_file(STEPS, &["emit", "ir", "f.scop"]).ok();
    assert!(ir.contains("fmul") && ir.contains("sqrt") && !ir.contains("opaque"), "{ir}");
    with_file(STEPS, &["info", "f.scop", "-e", "reverse S1.i"]).fails(1);
    with_file(STEPS, &["verify", "f.scop", "-e", "fuse i"]).fails(1);
}

#[test]
fn a_region_without_names_gets_some() {
    let info = with_file(STEPS, &["info", "f.scop", "--scop", "2", "--json"]).json();
    assert_eq!((&info["parameters"], &info["statements"][0]["loops"]), (&json!(["P1"]), &json!(["S0.i1"])));
    assert!(with_file(STEPS, &["info", "f.scop", "--scop", "3"]).fails(2).contains("has 2 regions"));
}

#[test]
fn what_was_not_changed_is_kept() {
    let written = with_file(STEPS, &["emit", "openscop", "f.scop", "-e", "tile S1.i 4"]).ok();
    assert_eq!(extension(&written, "weight"), ["  7  # not known to any tool"]);
    assert_eq!(extension(&written, "extbody"), extension(STEPS, "extbody"));
    assert_eq!((written.matches("<OpenScop>").count(), written.matches("MAY_WRITE").count()), (2, 1));
    let ast = with_file(STEPS, &["emit", "ast", "f.scop", "-e", "tile S1.i 4"]).ok();
    assert_eq!(with_file(&written, &["emit", "ast", "f.scop"]).ok(), ast);
}

#[test]
fn a_tiled_export_keeps_its_order_without_our_records() {
    for (kernel, script) in
        [("gemm", "tile i j k 32"), ("seidel-2d", "skew i t 1; skew j i 1; skew j t 1; tile t i j 8")]
    {
        let written = without_records(&scopex(&["emit", "openscop", kernel, "-e", script]).ok());
        let schedules = |run: Run| {
            let statements = run.json()["statements"].as_array().unwrap().clone();
            statements.iter().map(|statement| statement["schedule"].to_string()).collect::<Vec<_>>()
        };
        let expected = schedules(scopex(&["info", kernel, "-e", script, "--json"]));
        assert_eq!(schedules(with_file(&written, &["info", "f.scop", "--json"])), expected);
        assert_eq!(schedules(with_file(&written, &["info", kernel, "--import", "f.scop", "--json"])), expected);
        assert!(!with_file(&written, &["emit", "ir", "f.scop"]).ok().contains("opaque"));
    }
}

#[test]
fn vector_and_parallel_loops_are_marked() {
    let written = scopex(&["emit", "openscop", "matmul", "-e", "interchange j k; parallelize i; vectorize j 4"]).ok();
    assert_eq!(extension(&written, "scatnames"), ["b0 i b1 k b2 j b3"]);
    assert_eq!(extension(&written, "loop"), ["2", "i", "1", "1", "lbv,ubv,k,j", "1", "j", "1", "1", "(null)", "4"]);
    assert!(with_file(&without_records(&written), &["emit", "ir", "f.scop"]).ok().contains("<4 x double>"));
}

#[test]
fn a_mark_never_claims_more_than_was_checked() {
    let limited = scopex(&["emit", "openscop", "distance-4", "-e", "vectorize i 4"]).ok();
    assert_eq!((extension(&limited, "scatnames"), extension(&limited, "loop")[1]), (vec!["b0 i_v b1 i b2"], "i"));
    let sum = scopex(&["emit", "openscop", "dot", "-e", "fastmath on; vectorize i 4"]);
    assert!(sum.stderr.contains("plain loop"), "{}", sum.stderr);
    assert!(!sum.ok().contains("<loop>"));
    let false_claim = with_file(
        &STEPS.replace("i\n1\n1\n(null)", "b0\n1\n2\n(null)").replace("b0 i b1", "x b0"),
        &["emit", "ast", "f.scop"],
    );
    assert!(false_claim.stderr.contains("stays serial"), "{}", false_claim.stderr);
}

#[test]
fn an_unbounded_region_is_written_back_and_says_why_it_has_no_code() {
    let endless = STEPS.replace("1 -1  0 1 -1\n", "1  1  0 1 -1\n");
    let written = with_file(&endless, &["emit", "openscop", "f.scop"]).ok();
    with_file(&written, &["info", "f.scop"]).ok();
    assert!(with_file(&written, &["emit", "ast", "f.scop"]).fails(2).contains("S0 is unbounded"));
}

#[test]
fn a_body_is_used_only_if_it_makes_the_listed_accesses() {
    let run = with_file(&STEPS.replace("A[i] = s * i;", "A[i + 1] = s * i;"), &["emit", "ir", "f.scop"]);
    assert!(run.stderr.contains("the body of S0 is taken as opaque"), "{}", run.stderr);
    let with_macro = STEPS.replace("A[i] = s * i;", "A[i] = TWICE(s);");
    assert!(with_file(&with_macro, &["emit", "ir", "f.scop"]).stderr.contains("define it with -D"));
    assert!(!with_file(&with_macro, &["emit", "ir", "f.scop", "-D", "TWICE(x)=2*(x)"]).ok().contains("opaque"));
}

#[test]
fn clays_tilings_are_judged_against_clans_original() {
    let Some(folder) = shared("openscop") else { return };
    let judge = |tiled: &str| {
        let tiled = format!("clay-polybench/{tiled}.scop");
        scopex_in(&folder, &["info", "clan-polybench/jacobi-2d.scop", "--import", &tiled, "--json"])
    };
    assert_eq!(judge("jacobi-2d-tiled").json()["legal"], true);
    let illegal = judge("jacobi-2d-tiled-ILLEGAL");
    assert_eq!((illegal.status, &illegal.json()["legal"]), (Some(1), &json!(false)));
    assert!(judge("gemm-tiled").fails(2).contains("iterators"));
}

#[test]
fn a_faulty_file_gets_its_line_and_cause() {
    let faults = [
        ("3 5 1 0 1 1", "3 4 1 0 1 1", 16, "4 columns are not"),
        ("1 -1  0 1 -1", "1 -1  0 1", 18, "has 4 numbers"),
        ("1 -1  0 1 -1", "2 -1  0 1 -1", 18, "starts with 0"),
        ("1 -1  0 1 -1", "1 -l  0 1 -1", 18, "`-l` is not a whole number"),
        ("SCATTERING", "SCATERING", 20, "found `SCATERING`"),
        ("1 5 1 1 0 1\n0 -1 0 0 3", "1 4 1 0 0 1\n0 -1 0 3", 29, "0 iterators, but the DOMAIN"),
        ("1 5 1 1 0 1\n0 -1 0 0 3", "1 4 1 1 0 0\n0 -1 0 3", 30, "0 parameters, but the context has 1"),
        ("0 -1 0 0 3", "0 -1 1 0 3", 30, "array id"),
        ("</body>\n", "", 33, "<body> is not closed"),
        ("N\n</strings>", "N M\n</strings>", 10, "2 parameters are named"),
        ("</strings>\n2", "</strings>\n3", 79, "the number of relations of statement 3"),
    ];
    for (from, to, line, cause) in faults {
        let message = with_file(&STEPS.replacen(from, to, 1), &["info", "f.scop"]).fails(2);
        assert!(message.starts_with(&format!("f.scop:{line}:")) && message.contains(cause), "{message}");
    }
    let truncated = &STEPS[..STEPS.find("0  0 -1  0 1").unwrap()];
    assert!(with_file(truncated, &["info", "f.scop"]).fails(2).contains("the file ends before row 2 of 3"));
    assert!(
        with_file("# old\nSCoP\nC\n", &["info", "f.scop"]).fails(2).contains("f.scop:3:1: error: the file ends before")
    );
}
