//! Everything that `info` says of a region and its schedule.

use std::fmt;

use serde::Serialize;

use super::{Session, State};
use crate::base::diag::Result;
use crate::deps::DependenceKind;
use crate::legality::{Nature, Verdict, runs_once};
use crate::model::{AccessKind, statement_name};
use crate::poly::budget;
use crate::script::Command;

#[derive(Serialize)]
pub struct Info {
    pub legal: bool,
    /// `legal`, `illegal` or `unknown`.
    verdict: &'static str,
    file: String,
    function: String,
    parameters: Vec<String>,
    arrays: Vec<ArrayInfo>,
    statements: Vec<StatementInfo>,
    loops: Vec<LoopInfo>,
    dependences: Vec<DependenceInfo>,
    violations: Vec<ViolationInfo>,
    /// A legal script that does what the illegal one does.
    repair: Option<String>,
    assumptions: Vec<String>,
    steps: Vec<StepInfo>,
    notes: Vec<String>,
}

#[derive(Serialize)]
struct ArrayInfo {
    name: String,
    r#type: &'static str,
    sizes: Vec<String>,
    written: bool,
}

#[derive(Serialize)]
struct StatementInfo {
    name: String,
    text: String,
    line: u32,
    domain: String,
    schedule: String,
    /// Only when `-p` gives every parameter.
    #[serde(skip_serializing_if = "Option::is_none")]
    instances: Option<u128>,
    loops: Vec<String>,
    reads: Vec<String>,
    writes: Vec<String>,
}

#[derive(Serialize)]
struct LoopInfo {
    r#loop: String,
    name: String,
    depth: usize,
    statements: Vec<String>,
    value: String,
    mode: String,
    /// `parallel`, `reduction`, `carries` or `unknown`. A loop that runs once is not listed: the AST has none for it.
    nature: &'static str,
    summary: String,
    distances: Vec<String>,
    /// The loops, from this one inward, that can be tiled together.
    tilable: Vec<String>,
}

#[derive(Serialize)]
struct DependenceInfo {
    kind: DependenceKind,
    array: String,
    source: String,
    sink: String,
    relation: String,
}

#[derive(Serialize)]
struct ViolationInfo {
    kind: DependenceKind,
    array: String,
    source: String,
    sink: String,
    element: String,
    parameters: serde_json::Map<String, serde_json::Value>,
    explanation: String,
}

#[derive(Serialize)]
struct StepInfo {
    command: String,
    notes: Vec<String>,
}

impl Session {
    /// The parts that run past isl's budget are left out, with a note.
    pub fn info(&self, script: &[Command]) -> Result<Info> {
        let state = self.state(script)?;
        let (scop, judgement) = (state.scop(), state.judgement());
        let mut notes =
            [self.opened().notes.clone(), judgement.notes.clone(), self.opened().no_code.clone().into_iter().collect()]
                .concat();
        let verdict = match &judgement.verdict {
            Verdict::Legal => "legal",
            Verdict::Illegal(_) => "illegal",
            Verdict::Unknown(reason) => {
                notes.push(reason.clone());
                "unknown"
            }
        };
        let dependences = dependences(&state).map_err(|error| notes.push(error.message)).unwrap_or_default();
        let loops = loops(&state, &mut notes);
        let mut statements = statements(&state)?;
        if scop.params.iter().all(|param| self.input().params.iter().any(|(name, _)| *name == param.name)) {
            for (info, statement) in statements.iter_mut().zip(&scop.statements) {
                let instances = crate::cost::count(&statement.domain, &self.sizes());
                info.instances = instances.map_err(|error| notes.push(error.context(&info.name).message)).ok();
            }
        }
        notes.dedup();
        let array = |(id, array): (usize, &crate::model::Array)| ArrayInfo {
            name: array.name.clone(),
            r#type: array.element.c_name(),
            sizes: array
                .dims
                .iter()
                .map(|extent| extent.as_ref().map_or("*".to_owned(), |extent| scop.show(0, extent)))
                .collect(),
            written: scop.is_written(id),
        };
        let step = |length: usize| {
            Ok(StepInfo {
                command: script[length - 1].to_string(),
                notes: self.state(&script[..length])?.notes().to_vec(),
            })
        };
        Ok(Info {
            legal: judgement.is_legal(),
            verdict,
            file: self.opened().name.clone(),
            function: scop.name.clone(),
            parameters: scop.params.iter().map(|param| param.name.clone()).collect(),
            arrays: scop.arrays.iter().enumerate().map(array).collect(),
            statements,
            loops,
            dependences,
            violations: violations(&state),
            repair: self.repair(script)?.map(|script| crate::script::one_line(&script)),
            assumptions: scop.assumptions.clone(),
            steps: (1..=script.len()).map(step).collect::<Result<_>>()?,
            notes,
        })
    }
}

fn statements(state: &State) -> Result<Vec<StatementInfo>> {
    let mut all = Vec::new();
    for (at, (statement, map)) in state.scop().statements.iter().zip(state.schedule().flat_maps()).enumerate() {
        let texts = |kind| {
            statement.accesses.iter().filter(|access| access.kind == kind).map(|access| access.text.clone()).collect()
        };
        let leaf = state.schedule().leaves.iter().find(|leaf| leaf.statement == at);
        all.push(StatementInfo {
            name: statement_name(at),
            text: statement.text.clone(),
            line: statement.span.line,
            domain: statement.domain.text()?,
            schedule: map.text()?,
            instances: None,
            loops: leaf.into_iter().flat_map(|leaf| &leaf.loops).map(|level| format!("S{at}.{}", level.name)).collect(),
            reads: texts(AccessKind::Read),
            writes: texts(AccessKind::Write),
        });
    }
    Ok(all)
}

fn loops(state: &State, notes: &mut Vec<String>) -> Vec<LoopInfo> {
    let (scop, schedule) = (state.scop(), state.schedule());
    let facts = state.facts().map_err(|error| notes.push(error.message)).ok();
    let describe = |(id, site): (usize, &crate::model::Site)| {
        let (level, facts) = (schedule.at(site), facts.as_ref().map(|facts| &facts[id]));
        let leaves = &schedule.leaves[site.leaves.clone()];
        let mut distances: Vec<String> = Vec::new();
        for carried in facts.into_iter().flat_map(|facts| &facts.carried) {
            let text = format!("{} {} {}", carried.kind.name(), scop.arrays[carried.array].name, carried.vector());
            distances.extend((!distances.contains(&text)).then_some(text));
        }
        LoopInfo {
            r#loop: format!("S{}.{}", leaves[0].statement, level.name),
            name: level.name.clone(),
            depth: site.depth,
            statements: leaves.iter().map(|leaf| statement_name(leaf.statement)).collect(),
            value: scop.show(leaves[0].statement, &level.counter()),
            mode: level.mode.label(),
            nature: facts.map_or("unknown", |facts| match facts.nature {
                Nature::Parallel => "parallel",
                Nature::Reduction => "reduction",
                Nature::Carries => "carries",
            }),
            summary: facts.map(|facts| facts.summary(scop)).unwrap_or_default(),
            distances,
            tilable: facts.map(|facts| facts.band.clone()).unwrap_or_default(),
        }
    };
    let sites = schedule.sites();
    let idle = budget("studying the loops", || sites.iter().map(|site| runs_once(schedule, site)).collect());
    let idle: Vec<bool> = idle.map_err(|error| notes.push(error.message)).unwrap_or_default();
    let mut listed = Vec::new();
    for (id, mut info) in sites.iter().enumerate().map(describe).enumerate() {
        let inside = |other: &usize| sites[id].leaves.contains(&sites[*other].leaves.start);
        let gone =
            (id..idle.len()).filter(|&other| idle[other]).filter(inside).map(|other| &schedule.at(&sites[other]).name);
        let gone: Vec<&String> = gone.collect();
        info.tilable.retain(|name| !gone.contains(&name));
        match idle.get(id) {
            Some(true) => notes.push(format!("{} runs once, so the generated code has no loop for it", info.r#loop)),
            _ => listed.push(info),
        }
    }
    listed
}

fn dependences(state: &State) -> Result<Vec<DependenceInfo>> {
    let (scop, all) = (state.scop(), state.dependences()?);
    let describe = |dependence: &crate::deps::Dependence| {
        let end = |id: crate::deps::AccessId| format!("S{} {}", id.statement, id.of(scop).text);
        let domain = |id: crate::deps::AccessId| scop.statements[id.statement].domain.intersect_params(&scop.context);
        let relation = dependence.relation.gist_domain(&domain(dependence.source)).gist_range(&domain(dependence.sink));
        Ok(DependenceInfo {
            kind: dependence.kind,
            array: scop.arrays[dependence.array].name.clone(),
            source: end(dependence.source),
            sink: end(dependence.sink),
            relation: relation.coalesce().text()?,
        })
    };
    budget("printing the dependences", || all.iter().map(describe).collect())
}

fn violations(state: &State) -> Vec<ViolationInfo> {
    let scop = state.scop();
    let describe = |violation: &crate::legality::Violation| {
        let witness = &violation.witness;
        ViolationInfo {
            kind: witness.kind,
            array: scop.arrays[witness.array].name.clone(),
            source: witness.source.notation(),
            sink: witness.sink.notation(),
            element: witness.element_text(scop),
            parameters: scop
                .params
                .iter()
                .zip(&witness.params)
                .map(|(param, value)| (param.name.clone(), (*value).into()))
                .collect(),
            explanation: format!("It {}", violation.explanation(scop).join("\n")),
        }
    };
    state.judgement().violations().iter().map(describe).collect()
}

/// Writes a titled list, unless it is empty.
fn section(f: &mut fmt::Formatter<'_>, title: &str, lines: impl IntoIterator<Item = String>) -> fmt::Result {
    let body: String =
        lines.into_iter().map(|line| format!("  {}\n", line.trim_end().replace('\n', "\n    "))).collect();
    if body.is_empty() { Ok(()) } else { write!(f, "\n{title}\n{body}") }
}

impl fmt::Display for Info {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}: {}({})", self.file, self.function, self.parameters.join(", "))?;
        section(
            f,
            "Arrays",
            self.arrays.iter().map(|array| {
                let sizes: String = array.sizes.iter().map(|size| format!("[{size}]")).collect();
                format!("{} {}{sizes}{}", array.r#type, array.name, if array.written { "  (written)" } else { "" })
            }),
        )?;
        section(
            f,
            "Statements",
            self.statements.iter().map(|statement| {
                let StatementInfo { name, text, domain, schedule, .. } = statement;
                let instances = statement.instances.map(|count| format!("\ninstances {count}")).unwrap_or_default();
                format!("{name}  {text}\ndomain    {domain}\nschedule  {schedule}{instances}")
            }),
        )?;
        section(f, "Steps", self.steps.iter().map(|step| format!("{}: {}", step.command, step.notes.join("; "))))?;
        let head = |l: &LoopInfo| {
            let value = if l.value == l.name { String::new() } else { format!(" = {}", l.value) };
            let mode = if l.mode == "serial" { String::new() } else { format!(" [{}]", l.mode) };
            format!("{}{}{value}{mode}", "  ".repeat(l.depth), l.r#loop)
        };
        let width = self.loops.iter().map(|l| head(l).chars().count()).max().unwrap_or(0);
        section(
            f,
            "Loops",
            self.loops.iter().map(|l| {
                let distances =
                    if l.distances.is_empty() { String::new() } else { format!(": {}", l.distances.join(", ")) };
                let band = if l.tilable.len() > 1 {
                    format!("; can be tiled: {}", l.tilable.join(" "))
                } else {
                    String::new()
                };
                format!("{:width$}  {}{distances}{band}", head(l), l.summary)
            }),
        )?;
        section(
            f,
            "Dependences",
            self.dependences.iter().map(|d| format!("{:6} {} -> {}\n{}", d.kind.name(), d.source, d.sink, d.relation)),
        )?;
        section(f, "Assumptions", self.assumptions.iter().cloned())?;
        section(f, "Notes", self.notes.iter().cloned())?;
        writeln!(
            f,
            "\n{}",
            match self.verdict {
                "legal" => "The schedule is legal for all sizes.",
                "illegal" => "The schedule is illegal.",
                _ => "The schedule is not proved legal.",
            }
        )?;
        self.violations
            .iter()
            .try_for_each(|violation| writeln!(f, "  {}", violation.explanation.replace('\n', "\n    ")))?;
        self.repair.iter().try_for_each(|repair| writeln!(f, "This script is checked to be legal: {repair}"))
    }
}
