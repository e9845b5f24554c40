//! Property tests: random programs under random scripts, and damaged files. `docs/correctness.md` has the method.

mod batch;
mod enumerate;
mod fuzz;
mod genome;
mod program;
mod scripts;
mod tests;
mod trace;
mod trial;

/// The number in an environment variable.
fn setting(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|value| value.parse().unwrap_or_else(|_| panic!("{name} is not a number")))
}
