//! What each fix gains, by timing the whole region with and without it.

use std::collections::HashMap;

use super::Review;
use crate::base::diag::{Result, bail};
use crate::explore::Session;
use crate::run::{Lap, Program, Progress, Stopwatch};
use crate::script::{Command, parse_script};

const ROUNDS: usize = 3;
/// Seconds for one run.
const TIME_LIMIT: f64 = 120.0;

/// Adds the speedup of each fix to `review`, which is that of `script`. LLVM's own vectorizers are on for both.
pub fn measure(
    session: &Session,
    script: &[Command],
    review: &mut Review,
    progress: &mut dyn FnMut(Progress),
) -> Result<()> {
    let mut fixes: Vec<String> = review.loops.iter().filter_map(|it| it.fix.clone()).collect();
    fixes.sort();
    fixes.dedup();
    if fixes.is_empty() {
        return Ok(());
    }
    // The first program is the region as it stands.
    fixes.insert(0, String::new());
    let mut watch = Stopwatch::new(session, &session.sizes())?;
    let mut programs: Vec<Program> = Vec::new();
    for fix in &fixes {
        let added = parse_script("the fix", fix)?;
        let state = session.state(&script.iter().cloned().chain(added).collect::<Vec<_>>())?;
        programs.push(watch.generated(&*state.ast()?, true)?);
    }
    let mut fastest: HashMap<&str, f64> = HashMap::new();
    for (done, (fix, program)) in fixes.iter().zip(&programs).cycle().take(ROUNDS * fixes.len()).enumerate() {
        let name = if fix.is_empty() { "the region as it stands" } else { fix };
        progress(Progress { done, total: ROUNDS * fixes.len(), doing: format!("timing: {name}") });
        let seconds = match watch.time(program, TIME_LIMIT)? {
            Lap::Seconds(seconds) => seconds,
            Lap::CutOff => bail!("`{name}` ran for more than {TIME_LIMIT} s; give smaller sizes with -p"),
            Lap::Wrong(fault) => bail!("`{name}` {fault}"),
        };
        fastest.entry(fix).and_modify(|best| *best = best.min(seconds)).or_insert(seconds);
    }
    for it in &mut review.loops {
        let (Some(fix), Some(effect)) = (&it.fix, &mut it.fix_effect) else { continue };
        let speedup = fastest[""] / fastest[fix.as_str()];
        it.fix_speedup = Some(speedup);
        *effect += &match speedup {
            1.0.. => format!("; measured: the region runs {speedup:.2}x as fast"),
            _ => format!("; measured: the region is slower, and takes {:.2}x as long", 1.0 / speedup),
        };
    }
    review.notes.extend(watch.caveat().map(String::from));
    Ok(())
}
