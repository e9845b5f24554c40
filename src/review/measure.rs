//! What a fix or a remedy gains, by timing its region as the user's compiler builds it.

use super::Review;
use super::remedy::Offer;
use crate::base::diag::{Result, bail};
use crate::explore::Session;
use crate::run::{BackEnd, Lap, Program, Progress, Setting, Stopwatch, Toolset};
use crate::script::{Command, parse_script};

const ROUNDS: usize = 5;
/// Seconds for one run.
const TIME_LIMIT: f64 = 120.0;
/// A change that is not this much faster is not worth making.
const WORTHWHILE: f64 = 1.03;

/// How many times as fast each program is as the first, by their best runs.
fn speedups(
    watch: &mut Stopwatch,
    programs: &[(&str, Program)],
    progress: &mut dyn FnMut(Progress),
) -> Result<Vec<f64>> {
    let (mut fastest, total) = (vec![f64::INFINITY; programs.len()], ROUNDS * programs.len());
    for (done, (at, (name, program))) in programs.iter().enumerate().cycle().take(total).enumerate() {
        progress(Progress { done, total, doing: format!("timing: {name}") });
        fastest[at] = match watch.time(program, TIME_LIMIT)? {
            Lap::Seconds(seconds) => seconds.min(fastest[at]),
            Lap::CutOff => bail!("{name} ran for more than {TIME_LIMIT} s; give smaller sizes with -p"),
            Lap::Wrong(fault) => bail!("{name} {fault}"),
        };
    }
    Ok(fastest[1..].iter().map(|seconds| fastest[0] / seconds).collect())
}

fn sentence(speedup: f64, sizes: &str) -> String {
    match speedup {
        WORTHWHILE.. => format!("{speedup:.2}x as fast with {sizes}"),
        _ if speedup * WORTHWHILE > 1.0 => format!("no faster ({speedup:.2}x) with {sizes}"),
        _ => format!("slower: it takes {:.2}x as long with {sizes}", 1.0 / speedup),
    }
}

/// Adds the speedup of each fix to `review`, which is that of `script`.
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
    let (mut watch, compiler) = (
        Stopwatch::new(session, &session.sizes(), &Default::default())?,
        Toolset::default().for_build(session.input())?,
    );
    let setting = Setting::new(&compiler, if session.region().is_ok() { BackEnd::C } else { BackEnd::Ir });
    let mut programs = vec![("the region as it stands", watch.scheduled(&*session.state(script)?, &setting)?)];
    for fix in &fixes {
        let state = session.state(&[script, &parse_script("the fix", fix)?].concat())?;
        programs.push((fix, watch.scheduled(&state, &setting)?));
    }
    let (speedups, sizes) = (speedups(&mut watch, &programs, progress)?, watch.described_sizes(&[]));
    for it in &mut review.loops {
        let (Some(at), Some(effect)) = (fixes.iter().position(|fix| Some(fix) == it.fix.as_ref()), &mut it.fix_effect)
        else {
            continue;
        };
        it.fix_speedup = Some(speedups[at]);
        *effect += &format!("; measured: {}", sentence(speedups[at], &sizes));
    }
    review.notes.extend(watch.caveat().map(String::from));
    Ok(())
}

/// Times a remedy on the region that `session` has open. `origins` says where some of its sizes come from.
pub fn measure_remedy(
    session: &Session,
    offer: &mut Offer,
    origins: &[(String, &str)],
    progress: &mut dyn FnMut(Progress),
) -> Result<()> {
    let (mut watch, compiler) = (
        Stopwatch::new(session, &session.sizes(), &Default::default())?,
        Toolset::default().for_build(session.input())?,
    );
    let (setting, remedy) = (Setting::new(&compiler, BackEnd::C), &mut offer.remedy);
    let programs = [
        ("the source", watch.edited(&[], &[], &setting)?),
        ("the remedy", watch.edited(&offer.edits, &remedy.flags, &setting)?),
    ];
    let speedup = speedups(&mut watch, &programs, progress)?[0];
    (remedy.speedup, remedy.recommended) = (Some(speedup), speedup >= WORTHWHILE);
    remedy.measured = Some(sentence(speedup, &watch.described_sizes(origins)));
    Ok(())
}
