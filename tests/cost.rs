//! The estimate, and the search that it guides.

mod common;

use std::process::{Command, Stdio};
use std::time::Duration;

use common::{Run, SCOPEX, scopex};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

const LARGE: [&str; 6] = ["-p", "ni=2000", "-p", "nj=2000", "-p", "nk=2000"];

/// The schedule's column of one row, and what is said to bound it.
fn estimated(script: &str, row: &str) -> (f64, String) {
    let study =
        scopex(&[&["study", "cost", "matmul", "--cpu", "neon", "--json", "-e", script], &LARGE[..]].concat()).json();
    let rows = study["parts"][1]["table"]["rows"].as_array().unwrap();
    let cell = rows.iter().find(|cells| cells[0].as_str().unwrap().starts_with(row)).unwrap()[2].as_str().unwrap();
    let (number, prefix) = cell.split_once(' ').unwrap_or((cell, " "));
    let value = number.parse::<f64>().unwrap() * 1000_f64.powi(" kMGT".find(prefix).unwrap() as i32);
    (value, study["parts"][0]["text"].as_str().unwrap().to_owned())
}

#[test]
fn each_classic_step_lowers_the_estimate_of_a_matrix_product() {
    let blocked = "tile j k i 256x128x64; tile j i 4x4; jam i 4; vectorize j 4; pack B at k_t";
    let cycles = ["", "interchange j k", blocked].map(|script| estimated(script, "cycles in all").0);
    assert!(cycles[0] > 2.0 * cycles[1] && cycles[1] > 1.5 * cycles[2], "{cycles:?}");
    assert_eq!(estimated(blocked, "operations").0, 16e9);
    assert!(estimated("", "operations").1.contains("bound by traffic"));
    assert!(estimated(blocked, "operations").1.contains("bound by arithmetic"));
}

#[test]
fn the_estimated_traffic_is_near_what_the_cache_simulator_counts() {
    let sizes = ["-p", "ni=200", "-p", "nj=200", "-p", "nk=200"];
    for script in ["interchange j k", "tile i j k 24", "permute k i j"] {
        let run = |command: &[&str]| scopex(&[command, &["matmul", "--json", "-e", script], &sizes].concat()).json();
        let counted = 64.0 * run(&["cache", "--cache", "32768,8,64"])["scheduled"]["misses"].as_f64().unwrap();
        let cell = run(&["study", "cost", "--cpu", "neon"])["parts"][1]["table"]["rows"][1][2].clone();
        let estimated: f64 = cell.as_str().unwrap().strip_suffix(" M").unwrap().parse().unwrap();
        // The estimate also counts what is written back.
        assert!((0.7..2.5).contains(&(estimated * 1e6 / counted)), "{script}: {estimated} MB beside {counted}");
    }
}

#[test]
fn each_timed_step_is_on_the_roofline() {
    let script = "interchange j k; vectorize j 4";
    let text =
        scopex(&["study", "cost", "matmul", "--time", "-e", script, "-p", "ni=40", "-p", "nj=40", "-p", "nk=40"]).ok();
    for line in ["s  the source, timed", "1  after `interchange j k`, timed", "2  after `vectorize j 4`, timed"] {
        assert!(text.contains(line), "{text}");
    }
}

#[test]
fn bench_gives_a_paired_ratio_with_its_interval_and_the_estimate() {
    let bench = scopex(&["bench", "matvec", "-p", "n=50", "-p", "m=60", "--repeats", "7", "--json"]).json();
    let [low, ratio, high] =
        ["low", "ratio", "high"].map(|key| bench["timings"][0]["over_schedule"][key].as_f64().unwrap());
    assert!(0.0 < low && low <= ratio && ratio <= high, "{bench}");
    assert_eq!(bench["estimate"]["operations"], 6000.0);
}

#[test]
fn whatever_tune_finds_gives_the_same_results() {
    let cases: [(&str, &[&str]); 3] = [
        ("blur", &["-p", "h=300", "-p", "w=500"]),
        ("jacobi-2d", &["-p", "n=150"]),
        ("syrk", &["-p", "n=150", "-p", "m=130", "--threads", "2"]),
    ];
    for (kernel, options) in cases {
        let script = scopex(&[&["tune", kernel, "--budget", "6"], options].concat()).ok();
        assert!(scopex(&["verify", kernel, "-e", &script]).ok().starts_with("Equal"), "{script}");
        assert!(options.contains(&"--threads") || !script.contains("parallelize"), "{script}");
    }
}

#[test]
fn an_interrupted_search_gives_its_script() {
    let mut command = Command::new(SCOPEX);
    command.args([
        "tune",
        "matmul",
        "--budget",
        "3000",
        "-e",
        "rename i row",
        "-p",
        "ni=99",
        "-p",
        "nj=99",
        "-p",
        "nk=99",
    ]);
    let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let handles_interrupts = || {
        let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
        let caught = status.lines().find_map(|line| line.strip_prefix("SigCgt:")).unwrap();
        u64::from_str_radix(caught.trim(), 16).unwrap() >> (Signal::SIGTERM as i32 - 1) & 1 == 1
    };
    while !handles_interrupts() {
        std::thread::sleep(Duration::from_millis(50));
    }
    kill(Pid::from_raw(child.id() as i32), Signal::SIGINT).unwrap();
    let output = child.wait_with_output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(stderr.contains("the best script so far"), "{stderr}");
    let script = Run { status: output.status.code(), stdout, stderr }.ok();
    assert!(script.contains("rename i row") && scopex(&["info", "matmul", "-e", &script]).status == Some(0));
}
