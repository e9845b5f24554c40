//! Turns a session's states into what the panes show.

use std::path::PathBuf;
use std::sync::Arc;

use crate::base::diag::Result;
use crate::emit::llvm;
use crate::exchange::Origin;
use crate::explore::{Session, State};
use crate::legality;
use crate::legality::Nature;
use crate::model::{Body, Mode, Node, Scop, Site};
use crate::review::{self, LoopReview};
use crate::script::{Command, parse_script};
use crate::view::{
    CodeLine, Facts, Fix, Form, Listing, Loop, LoopFacts, Outcome, Outline, Rating, Region, ReviewedLoop, Row,
    Statement, Target, Verdict, Violation,
};

/// More dependences than these are only counted.
const DEPENDENCES_LISTED: usize = 200;

pub fn region(session: &Session, state: &State) -> Region {
    let opened = session.opened();
    let names = opened.scop.params.iter().map(|param| param.name.clone());
    let (start, last) = (opened.first_line() - 1, opened.scop.statements.last());
    Region {
        lines: start as usize..last.map_or(0, |last| last.span.end_line.max(last.span.line) as usize),
        file: opened.name.clone(),
        id: opened.id.clone(),
        files: session.files(state),
        function: opened.scop.name.clone(),
        path: Some(PathBuf::from(&session.input().name)).filter(|path| path.is_file()),
        is_c: matches!(opened.origin, Origin::C(_)) || opened.name.ends_with(".c"),
        source: opened.text.clone(),
        spans: opened.scop.statements.iter().map(|statement| statement.span).collect(),
        parameters: names.zip(session.sizes()).collect(),
        assumptions: opened.scop.assumptions.clone(),
        notes: opened.notes.clone(),
    }
}

pub fn outcome(session: &Session, script: &[Command]) -> Result<Outcome> {
    let state = match session.state(script) {
        Ok(state) => state,
        Err(error) => {
            let steps: Vec<usize> = (0..script.len().saturating_sub(1)).collect();
            let step = steps.partition_point(|&step| session.state(&script[..=step]).is_ok());
            return Ok(Outcome::Failed { step, error });
        }
    };
    let (scop, judgement) = (state.scop(), state.judgement());
    let violation = |violation: &legality::Violation| Violation {
        lines: {
            let [headline, pair, consequence] = violation.explanation(scop);
            [format!("It {headline}"), pair, consequence]
        },
        statements: [violation.witness.source.statement, violation.witness.sink.statement],
        loop_id: violation.loop_id,
    };
    let mut notes = [state.notes(), &judgement.notes].concat();
    notes.retain(|note| scop.statements.len() > 1 || note != "applied to S0");
    let mut rows = Vec::new();
    add_rows(session, &state, &state.schedule().tree(), 0, &mut rows);
    Ok(Outcome::Applied(Arc::new(Outline {
        rows,
        statements: (0..scop.statements.len()).map(|number| statement(&state, number)).collect::<Result<_>>()?,
        arrays: scop.arrays.iter().filter(|array| !array.dims.is_empty()).map(|array| array.name.clone()).collect(),
        verdict: match &judgement.verdict {
            legality::Verdict::Legal => Verdict::Legal,
            legality::Verdict::Illegal(violations) => Verdict::Illegal(violations.iter().map(violation).collect()),
            legality::Verdict::Unknown(reason) => Verdict::Unknown(reason.clone()),
        },
        needs_fastmath: judgement.needs_fastmath,
        notes,
        changed: super::change::of_last_step(&state),
        script: state.script(),
    })))
}

pub fn verdicts(state: &State) -> Vec<Rating> {
    let rating = |state: &State| match state.judgement().verdict {
        legality::Verdict::Legal => Rating::Good,
        legality::Verdict::Unknown(_) => Rating::Mixed,
        legality::Verdict::Illegal(_) => Rating::Bad,
    };
    let mut ratings: Vec<Rating> = state.ancestry().map(rating).collect();
    ratings.reverse();
    ratings
}

fn statement(state: &State, number: usize) -> Result<Statement> {
    let (scop, own) = (state.scop(), &state.scop().statements[number]);
    let leaves = state.schedule().leaves.iter().filter(|leaf| leaf.statement == number);
    let times = leaves.map(|leaf| {
        let time: Vec<String> = leaf.loops.iter().map(|level| scop.show(number, &level.value)).collect();
        format!("S{number}[{}] -> [{}]", own.iterators.join(", "), time.join(", "))
    });
    let schedule = format!("{{ {} }}", times.collect::<Vec<_>>().join("; "));
    Ok(Statement { text: own.text.clone(), domain: own.domain.text()?, schedule })
}

fn add_rows(session: &Session, state: &State, nodes: &[Node], depth: usize, rows: &mut Vec<Row>) {
    let leaves = &state.schedule().leaves;
    for node in nodes {
        let below = leaves[node.leaves()].iter().map(|leaf| leaf.statement).collect();
        match node {
            Node::Leaf(leaf) => rows.push(Row { depth, head: None, statement: Some(leaves[*leaf].statement), below }),
            Node::Loop { site, body } => {
                let only = if let [Node::Leaf(leaf)] = body[..] { Some(leaves[leaf].statement) } else { None };
                rows.push(Row { depth, head: Some(head(session, state, site)), statement: only, below });
                if only.is_none() {
                    add_rows(session, state, body, depth + 1, rows);
                }
            }
        }
    }
}

fn head(session: &Session, state: &State, site: &Site) -> Loop {
    let (scop, level) = (state.scop(), state.schedule().at(site));
    let mut values: Vec<String> = Vec::new();
    for leaf in &state.schedule().leaves[site.leaves.clone()] {
        let value = scop.show(leaf.statement, &leaf.loops[site.depth].counter());
        values.extend((!values.contains(&value)).then_some(value));
    }
    let mode = (level.mode != Mode::Serial).then(|| level.mode.label());
    let flags = [(level.descending, "down"), (level.separate, "separate"), (level.tail != Default::default(), "tail")]
        .into_iter()
        .filter(|(is_set, _)| *is_set);
    let packed = level.packed.iter().map(|&array| format!("pack {}", scop.arrays[array].name));
    let leaves = &state.schedule().leaves[site.leaves.clone()];
    let starts = leaves.iter().filter_map(|leaf| session.opened().loop_start(leaf.statement, &level.name));
    Loop {
        source_lines: starts.map(|start| start.line).collect(),
        id: level.id,
        runs_together: matches!(level.mode, Mode::Parallel | Mode::Vector(_)),
        name: level.name.clone(),
        value: Some(values.join(" | ")).filter(|value| *value != level.name),
        marks: mode.into_iter().chain(flags.map(|(_, name)| name.to_owned())).chain(packed).collect(),
    }
}

pub fn ast(state: &State) -> Result<Listing> {
    let listing = state.listing()?;
    let lines = (1..).zip(&listing.lines).map(|(number, line)| CodeLine {
        text: line.text.clone(),
        ast_line: Some(number),
        loop_id: line.loop_id,
        statement: line.statement,
        explanation: line.explanation.clone(),
        named: line.named.clone(),
    });
    let notes = state.ast()?.kept_serial.iter().map(|(_, reason)| reason.clone()).collect();
    Ok(Listing { lines: lines.collect(), notes })
}

pub fn options(target: &Target) -> llvm::Options {
    llvm::Options {
        level: if target.form == Form::Emitted { llvm::Level::Emitted } else { llvm::Level::O3 },
        cpu: target.cpu.clone(),
        // The links between panes need it, so it is only ever hidden.
        debug_info: true,
        llvm_vectorizers: target.llvm_vectorizers,
    }
}

pub fn compiled(state: &State, target: &Target) -> Result<Listing> {
    let compile = if target.form == Form::Assembly { llvm::assembly } else { llvm::ir };
    let code = compile(&*state.ast()?, &options(target))?;
    let plain = |text: &str, ast_line| CodeLine { text: text.to_owned(), ast_line, ..CodeLine::default() };
    let lines = match target.debug_info {
        false => code.lines.iter().map(|line| plain(&line.text, line.ast_line)).collect(),
        true => {
            // Each line of the listing starts a line of the whole text, and in the same order.
            let words = |text: &str| {
                text.split([' ', '\t', ',']).take_while(|w| !w.starts_with(['!', '#', ';'])).collect::<String>()
            };
            let mut located = code.lines.iter().filter(|line| line.ast_line.is_some()).peekable();
            let mut origin = |text: &str| located.next_if(|line| words(&line.text) == words(text))?.ast_line;
            code.text.lines().map(|text| plain(text, origin(text))).collect()
        }
    };
    let is_opaque = state.scop().statements.iter().any(|statement| matches!(statement.body, Body::Opaque));
    let label = "The input has no statement bodies: the IR shows the real loads and stores around an opaque call.";
    Ok(Listing { lines, notes: is_opaque.then(|| label.to_owned()).into_iter().collect() })
}

pub fn cycles(state: &State, target: &Target) -> Result<String> {
    let (ast, options) = (state.ast()?, options(target));
    let estimate = llvm::throughput(&ast, &llvm::assembly(&ast, &options)?, &options)?;
    Ok(estimate.map(|estimate| estimate.to_string()).unwrap_or_default())
}

pub fn explanation(line: &str) -> String {
    llvm::explain(line).unwrap_or_else(|| "Move to an instruction of the IR to have it explained.".to_owned())
}

pub fn facts(state: &State) -> Result<Facts> {
    let (scop, schedule, all) = (state.scop(), state.schedule(), state.dependences()?);
    let of_loop = |(facts, site): (&legality::LoopFacts, Site)| LoopFacts {
        rating: match facts.nature {
            Nature::Parallel => Rating::Good,
            Nature::Reduction => Rating::Mixed,
            Nature::Carries => Rating::Bad,
        },
        summary: facts.summary(scop),
        details: loop_details(scop, &schedule.at(&site).name, schedule.is_innermost(&site), facts),
    };
    let mut dependences = Vec::new();
    for dependence in all.iter().take(DEPENDENCES_LISTED) {
        let (kind, array) = (dependence.kind.name(), &scop.arrays[dependence.array].name);
        let line = format!("{kind} on {array}: {}", dependence.relation.text()?);
        dependences.extend((!dependences.contains(&line)).then_some(line));
    }
    dependences
        .extend((all.len() > DEPENDENCES_LISTED).then(|| format!("and {} more", all.len() - DEPENDENCES_LISTED)));
    Ok(Facts { loops: state.facts()?.iter().zip(schedule.sites()).map(of_loop).collect(), dependences })
}

fn loop_details(scop: &Scop, name: &str, is_innermost: bool, facts: &legality::LoopFacts) -> String {
    // Kinds that share an array and a distance are said together.
    let mut groups: Vec<(Vec<&str>, String)> = Vec::new();
    for carried in &facts.carried {
        let (kind, what) =
            (carried.kind.name(), format!("{} at distance {}", scop.arrays[carried.array].name, carried.vector()));
        match groups.iter_mut().find(|(_, known)| *known == what) {
            Some((kinds, _)) => kinds.extend((!kinds.contains(&kind)).then_some(kind)),
            None => groups.push((vec![kind], what)),
        }
    }
    let distances: Vec<String> = groups.iter().map(|(kinds, what)| format!("{} on {what}", kinds.join(", "))).collect();
    let nature = match facts.nature {
        Nature::Parallel => format!("is {}: it carries no dependence", facts.summary(scop)),
        Nature::Reduction => format!("is a {}: {}", facts.summary(scop), distances.join("; ")),
        Nature::Carries => format!("carries {}", distances.join("; ")),
    };
    let band = match facts.band.len() {
        _ if is_innermost => String::new(),
        0 | 1 => " It cannot be tiled together with a loop inside it.".to_owned(),
        _ => format!(" {} can be tiled together.", facts.band.join(", ")),
    };
    format!("Loop {name} {nature}.{band}")
}

pub fn review(session: &Session, script: &[Command]) -> Result<Vec<ReviewedLoop>> {
    review::review(session, script, review::Fixes::Searched)?.loops.into_iter().enumerate().map(reviewed).collect()
}

fn reviewed((loop_id, found): (usize, LoopReview)) -> Result<ReviewedLoop> {
    let fix = |commands: &str, effect: &str| -> Result<Fix> {
        let commands = parse_script("the fix", commands)?;
        Ok(Fix { commands, effect: effect.to_owned() })
    };
    let (rating, verdict) = match found.verdict {
        review::Verdict::Vectorizable if found.vectorized.is_some() => (Rating::Good, "vectorized"),
        review::Verdict::Vectorizable if found.stays_scalar.is_some() => (Rating::Mixed, "stays scalar"),
        review::Verdict::Vectorizable => (Rating::Good, "vectorizable"),
        review::Verdict::Reduction => (Rating::Mixed, "reduction"),
        review::Verdict::Blocked => (Rating::Bad, "blocked"),
        review::Verdict::LeftOut => (Rating::Mixed, "left out"),
    };
    let access = |it: &review::AccessReview| [&it.kind, &it.text, &it.stride, &it.lowering].map(String::clone);
    Ok(ReviewedLoop {
        name: format!("{}{}", " ".repeat(found.depth), found.name),
        loop_id,
        rating,
        verdict: verdict.to_owned(),
        reason: format!("{}: {}", found.headline(), found.reason),
        accesses: found.accesses.iter().map(access).collect(),
        lane_by_lane: found.lane_by_lane.clone(),
        llvm: found.llvm_text(),
        fix: found.fix.as_ref().map(|it| fix(it, found.fix_effect.as_deref().unwrap_or_default())).transpose()?,
        alternative: found.alternative.as_ref().map(|it| fix(&it.commands, &it.effect)).transpose()?,
    })
}
