//! The sizes past which scopex refuses. `docs/limits.md` lists them, and a test keeps it in step.

pub const FILE_BYTES: u64 = 16 << 20;
/// A compilation database or a profile.
pub const PROJECT_BYTES: u64 = 1 << 30;
/// Reading one file of a project, or reviewing one of its loops.
pub const STEP_SECONDS: u64 = 120;
pub const STATEMENTS: usize = 256;
/// Loops around one statement in the input.
pub const SOURCE_DEPTH: usize = 12;
/// Loops around one statement after tiling.
pub const SCHEDULE_DEPTH: usize = 36;
/// How deeply statements and expressions of C may nest. Every later stage recurses over them.
pub const NESTING: usize = 400;
/// The length up to which an array's initialiser becomes assignments.
pub const INITIALISED: i64 = 64;
pub const PARAMETERS: usize = 32;
/// Copies of one statement that `unroll` and `jam` make together.
pub const UNROLLED_COPIES: i64 = 256;
pub const VECTOR_WIDTH: i64 = 64;
/// The size of a tile, a skew factor or a shift.
pub const FACTOR: i64 = 1 << 20;
/// A coefficient in a schedule, small enough that generated 64-bit bounds cannot overflow.
pub const COEFFICIENT: i64 = 1 << 24;
/// Parts of a domain that are summed by themselves when its instances are counted.
pub const COUNTED_PIECES: usize = 20_000;
pub const CACHE_BYTES: u64 = 1 << 30;
pub const SIMULATED_ACCESSES: u64 = 100_000_000;
pub const SIMULATED_LINES: u64 = 1 << 23;
/// The steps for one lesson in a file that is graded.
pub const GRADED_STEPS: usize = 200;
/// isl's own count of its work, for one stage.
pub const ISL_OPERATIONS: u64 = 40_000_000;
pub const ISL_SECONDS: u64 = 8;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manual_states_each_limit() {
        let rows = [
            ("Size of a file", format!("{} MiB", FILE_BYTES >> 20)),
            ("Size of a compilation database or a profile", format!("{} MiB", PROJECT_BYTES >> 20)),
            ("Reading one file of a project, or reviewing one loop", format!("{STEP_SECONDS} s, or `--time-limit`")),
            ("Statements, counting the pieces of split ones", STATEMENTS.to_string()),
            ("Loops around a statement in the input", SOURCE_DEPTH.to_string()),
            ("Loops around a statement after tiling", SCHEDULE_DEPTH.to_string()),
            ("Parameters", PARAMETERS.to_string()),
            ("Copies of a statement from `unroll` and `jam` together", UNROLLED_COPIES.to_string()),
            ("Vector width", VECTOR_WIDTH.to_string()),
            ("A tile size, skew factor, shift or peel count", FACTOR.to_string()),
            ("A coefficient of a schedule", COEFFICIENT.to_string()),
            ("Partial sums in counting one statement's instances", COUNTED_PIECES.to_string()),
            ("A simulated cache", format!("{} GiB", CACHE_BYTES >> 30)),
            ("Accesses in one simulated run", format!("{} million", SIMULATED_ACCESSES / 1_000_000)),
            ("Different lines in one simulated run", SIMULATED_LINES.to_string()),
            ("Steps for one lesson in a graded file", GRADED_STEPS.to_string()),
            (
                "isl's work for one stage",
                format!("{} million operations or {ISL_SECONDS} s", ISL_OPERATIONS / 1_000_000),
            ),
        ];
        for (what, limit) in rows {
            assert!(include_str!("../../docs/limits.md").contains(&format!("| {what} | {limit} |")), "{what}: {limit}");
        }
    }
}
