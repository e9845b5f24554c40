//! Random programs with moving pointers, stepping integers and structs keep their output under legal scripts.
//!
//! `SCOPEX_SEED` and `SCOPEX_PROGRAMS` choose other programs, and more.

mod common;
#[path = "c/compare.rs"]
mod compare;

use compare::Program;
use fastrand::Rng;

fn pick<'a>(rng: &mut Rng, all: &[&'a str]) -> &'a str {
    rng.choice(all).unwrap()
}

fn statement(rng: &mut Rng, counter: &str) -> String {
    let places =
        ["*a", "a[1]", "b[k]", "b[k + 2]", "b[@]", "r->x", "r[@].y", "r[1].x", "s->v[s->at]", "s->v[u]", "s->sum"];
    let stepping = ["*a++", "*--a", "b[k++]", "b[--k]", "r++->y", "s->v[s->at++]", "s->v[u++]"];
    let moves =
        ["a++", "a -= 2", "a += m", "a = a + 3", "k++", "k += 2", "k -= m", "k = k + 1", "u += 3", "r++", "s->at--"];
    let irregular = ["k = @", "k += @", "k = 4", "if (b[@] > 0) k++", "if (@ > 1) k--", "if (*a > 0) a++; else ++a"];
    let text = match rng.u8(..10) {
        0..3 => format!("{} += {} * 0.5 + @", pick(rng, &places), pick(rng, &places)),
        3..6 => format!("{} = {} - @", pick(rng, &stepping), pick(rng, &["c[@]", "c[@] * s->scale", "c[2]"])),
        6 => format!("{} = c[@] + k", pick(rng, &places)),
        7 | 8 => pick(rng, &moves).to_owned(),
        _ => pick(rng, &irregular).to_owned(),
    };
    text.replace('@', counter) + ";\n"
}

fn nest(rng: &mut Rng, counters: &[(&str, &str)]) -> String {
    let [(counter, size), inner @ ..] = counters else { return String::new() };
    let headers = ["@ = 0; @ < #; @++", "@ = 0; @ < #; @++, k++", "@ = 1; @ <= #; @ += 2", "@ = #; @ > 0; @ -= 3, a++"];
    let header = pick(rng, &headers).replace('@', counter).replace('#', size);
    let mut parts: Vec<String> =
        (0..rng.usize(usize::from(inner.is_empty())..3)).map(|_| statement(rng, counter)).collect();
    parts.push(nest(rng, inner));
    rng.shuffle(&mut parts);
    format!("for (int {header}) {{\n{}}}\n", parts.concat())
}

fn program(rng: &mut Rng) -> String {
    let depth = rng.usize(1..=2);
    let region = nest(rng, &[("i", "n"), ("j", "m")][..depth]) + "b[k] += *a + s->v[u];\n";
    let start = pick(rng, &["3", "n - 2"]);
    let harness = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/c/harness.h");
    format!(
        "#include \"{harness}\"
struct pair {{ double x, y; }};
struct state {{ int at; double scale, sum, *v; }};
int kernel(int n, int m, unsigned u, double *a, double *b, const double *c, struct pair *r, struct state *s) {{
int k = {start};
#pragma scop
{region}#pragma endscop
return k + u;
}}
double A[1200], B[1200], C[20], V[1200];
struct pair R[600];
int main(void) {{
  for (int call = 0; call < 4; call++) {{
    FILL(double, A, 1); FILL(double, B, 2); FILL(double, C, 3); FILL(double, V, 4); FILL(double, R, 5);
    struct state s = {{call, 1.5, 2, V + 400}};
    int n = (int[]){{6, 0, 3, 5}}[call], m = (int[]){{5, 2, -1, 4}}[call];
    int k = kernel(n, m, call, A + 600, call == 3 ? A + 601 : B + 600, C, R + 100, &s);
    printf(\"%d %d %a\\n\", k, s.at, s.sum);
    PRINT(double, A); PRINT(double, B); PRINT(double, V); PRINT(double, R);
  }}
}}
"
    )
}

#[test]
fn random_programs_keep_their_output() {
    let setting = |name: &str, default| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    let (first, count): (u64, u64) = (setting("SCOPEX_SEED", 1), setting("SCOPEX_PROGRAMS", 12));
    let (mut opened, mut reordered) = (0, 0);
    for seed in first..first + count {
        let (mut rng, folder) = (Rng::with_seed(seed), tempfile::tempdir().unwrap());
        let (file, text) = (folder.path().join(format!("seed{seed}.c")), program(&mut rng));
        std::fs::write(&file, &text).unwrap();
        let program = Program::new(&file);
        if !program.is_legal("") {
            let message = program.run(&["emit", "c"], "").fails(2);
            let is_expected = message.contains("points is not known") || message.contains("cannot all hold");
            assert!(is_expected, "{message}\n{text}");
            continue;
        }
        let scripts = ["reverse i", "reverse j", "interchange i j", "vectorize i 4", "vectorize j 2", "distribute i"];
        let legal: Vec<_> = scripts.into_iter().filter(|script| program.is_legal(script)).collect();
        let script = rng.choice(&legal).copied().unwrap_or("");
        assert_eq!(program.agrees(script, &[]), [true; 2], "seed {seed}, `{script}`:\n{text}");
        let verified = program.run(&["verify"], script);
        assert_eq!(verified.status, Some(0), "seed {seed}, `{script}`: {verified:?}\n{text}");
        (opened, reordered) = (opened + 1, reordered + u64::from(!script.is_empty()));
    }
    eprintln!("{opened} of {count} opened, and {reordered} were reordered");
    assert!(2 * reordered >= count, "only {reordered} of {count} programs could be reordered");
}
