//! Small changes to a good script, and the tidying of the final one.

use super::draft::Draft;
use crate::script::{Command, LoopRef};

/// A tile this small is matched to a jam or a vector, and must not change without them.
const REGISTER_TILE: i64 = 16;

/// The script with one number doubled or halved, or one command left out.
pub fn variations(commands: &[Command]) -> Vec<Vec<Command>> {
    let separated = commands.iter().any(|command| matches!(command, Command::Separate(_)));
    let around = |value: i64| [value * 2, value / 2].into_iter().filter(|value| *value > 1);
    let mut all = Vec::new();
    for (at, command) in commands.iter().enumerate() {
        let mut changed: Vec<Option<Command>> = Vec::new();
        match command {
            Command::Tile { .. } if commands[at..].iter().any(|later| matches!(later, Command::Split(..))) => {}
            Command::Tile { loops, levels } if !separated || levels[0].iter().any(|size| *size > 2 * REGISTER_TILE) => {
                for (which, size) in
                    levels[0].iter().enumerate().flat_map(|(which, size)| around(*size).map(move |size| (which, size)))
                {
                    let mut levels = levels.clone();
                    levels[0][which] = size;
                    changed.push(Some(Command::Tile { loops: loops.clone(), levels }));
                }
            }
            Command::Jam(target, copies) if !separated => {
                changed.extend(around(*copies).map(|copies| Some(Command::Jam(target.clone(), copies))))
            }
            Command::Vectorize(target, Some(width)) if !separated => {
                changed.extend([Some(Command::Vectorize(target.clone(), Some(width * 2))), None]);
            }
            Command::Pack { .. } => changed.push(None),
            _ => {}
        }
        all.extend(
            changed.into_iter().map(|command| [&commands[..at], command.as_slice(), &commands[at + 1..]].concat()),
        );
    }
    all
}

/// The same script as a person would write it: a statement is named only where that matters.
pub fn tidied(start: &Draft, commands: &[Command]) -> Option<Draft> {
    commands.iter().try_fold(start.clone(), |draft, command| {
        let exact = draft.then(command.clone())?;
        let same = |other: &Draft| {
            let (ours, theirs) = (&exact.plan.schedule.leaves, &other.plan.schedule.leaves);
            ours.len() == theirs.len()
                && ours.iter().zip(theirs).all(|(a, b)| (a.statement, &a.loops) == (b.statement, &b.loops))
        };
        Some(draft.then(unqualified(command)).filter(same).unwrap_or(exact))
    })
}

fn unqualified(command: &Command) -> Command {
    let mut command = command.clone();
    let targets: Vec<&mut LoopRef> = match &mut command {
        Command::Interchange(a, b) | Command::Skew(a, b, _) => vec![a, b],
        Command::Tile { loops, .. } => loops.iter_mut().collect(),
        Command::Vectorize(a, _)
        | Command::Jam(a, _)
        | Command::Distribute(a)
        | Command::Fission(a)
        | Command::Separate(a) => vec![a],
        Command::Peel(a, _) | Command::Split(a, _) | Command::Pack { at: a, .. } => vec![a],
        _ => Vec::new(),
    };
    targets.into_iter().for_each(|target| target.statement = None);
    command
}
