//! What `scopex bench` reports and refuses. No test depends on how long anything takes.

mod common;
mod region;

use common::scopex;
use region::Region;

const SMALL: [&str; 8] = ["-p", "ni=20", "-p", "nj=30", "-p", "nk=40", "--repeats", "2"];

#[test]
fn the_figures_agree_with_each_other() {
    let result = scopex(&[&["bench", "matmul", "--json"], SMALL.as_slice()].concat()).json();
    let number = |key: &str| result[key].as_f64().unwrap();
    assert!((number("speedup") * number("scheduled_s") / number("original_s") - 1.0).abs() < 1e-9, "{result}");
    assert_eq!((number("flops"), number("repeats")), (2.0 * 20.0 * 30.0 * 40.0, 2.0));
}

#[test]
fn polly_is_timed_in_the_same_run() {
    let result = scopex(&["bench", "dot", "-p", "n=1000", "--against", "polly", "--repeats", "1", "--json"]).json();
    assert!(
        result["timings"][2]["name"] == "Polly" && result["timings"][2]["seconds"].as_f64() > Some(0.0),
        "{result}"
    );
}

#[test]
fn triangular_work_is_counted() {
    let loops = "for (int i = 0; i < n; i++) for (int j = 0; j <= i; j++) a[i][j] *= 2;";
    let region = Region::new("int n, double a[n][n]", loops);
    let flops = region.run(&["bench", "--json", "-p", "n=999", "--repeats", "1"], "").json()["flops"].as_f64().unwrap();
    assert!((flops / 499_500.0 - 1.0).abs() < 0.005, "{flops}");
}

#[test]
fn several_inputs_get_a_geometric_mean() {
    let suite = scopex(&[&["bench", "matmul", "gemm", "--json"], SMALL.as_slice()].concat()).json();
    let product: f64 = suite["inputs"].as_array().unwrap().iter().map(|it| it["speedup"].as_f64().unwrap()).product();
    assert!((suite["speedup"].as_f64().unwrap() / product.sqrt() - 1.0).abs() < 1e-9, "{suite}");
}

#[test]
fn a_rival_must_compute_the_same() {
    let folder = tempfile::tempdir().unwrap();
    let region = Region::new("int n, double a[n]", "for (int i = 0; i < n; i++) a[i] *= 2;");
    let against = |factor: &str| {
        let file = folder.path().join("other.c");
        std::fs::write(&file, format!("void rival(long n, double *a) {{ while (n--) a[n] *= {factor}; }}")).unwrap();
        region.run(&["bench", "--repeats", "1", "--against", file.to_str().unwrap()], "")
    };
    assert!(against("2").ok().contains("other.c"));
    assert!(against("3").fails(1).contains("for a[0], not"));
    assert!(against("+").fails(2).contains("other.c:1:"));
}

#[test]
fn the_tuned_script_is_the_one_beside_the_input() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("mine.c");
    std::fs::write(&file, scopex(&["kernels", "--source", "matmul"]).ok()).unwrap();
    let args = [&["bench", file.to_str().unwrap(), "--tuned", "--json"], SMALL.as_slice()].concat();
    assert!(scopex(&args).fails(2).contains("mine.sched"));
    std::fs::write(file.with_extension("sched"), "fastmath on contract\n").unwrap();
    assert_eq!(scopex(&args).json()["fastmath"], serde_json::json!(["contract"]));
}

#[test]
fn what_cannot_be_timed_is_refused() {
    assert!(scopex(&["bench", "prefix-sum", "-e", "reverse j"]).fails(1).contains("illegal"));
    assert!(scopex(&["bench", "lu", "-p", "n=1000000"]).fails(2).contains("GiB"));
    assert!(scopex(&["bench", "lu", "-p", "n=2000", "--time-limit", "0.01"]).fails(2).contains("time limit"));
}
