//! The schedule and each step as a matrix.

use super::page::listed;
use super::{Part, Study};
use crate::base::diag::Result;
use crate::explore::Session;
use crate::model::{Leaf, Loop, Schedule, Scop, statement_name};
use crate::poly::{Affine, Var, determinant};
use crate::script::Command;

pub fn study(session: &Session, script: &[Command]) -> Result<Study> {
    let (mut study, last) = (Study::new("The schedule as matrices"), session.state(script)?);
    for (number, command) in (1..).zip(script) {
        let [before, after] = [number - 1, number].map(|length| session.state(&script[..length]));
        let (before, after) = (before?, after?);
        study.heading(format!("Step {number}: {command}"));
        step(&mut study, after.scop(), before.schedule(), after.schedule());
    }
    for (leaf, time) in last.schedule().leaves.iter().zip(last.schedule().flat_times()) {
        whole(&mut study, last.scop(), leaf, &time);
    }
    study.text(
        "Each row times the vector of the columns gives one entry of an instance's time, and times run in \
         lexicographic order. A place is a position in the text. A loop that counts down has a negative row.",
    );
    Ok(study)
}

/// The name of a loop's entry in a vector.
fn entry(level: &Loop) -> String {
    format!("{}{}", if level.descending { "-" } else { "" }, level.name)
}

/// One line for each row, with the cells right-aligned between brackets.
fn bracketed(rows: &[Vec<String>]) -> Vec<String> {
    let width = |at: usize| rows.iter().map(|row| row[at].chars().count()).max().unwrap_or(0);
    let cells = |row: &Vec<String>| (0..row.len()).map(|at| format!("{:>1$}", row[at], width(at))).collect::<Vec<_>>();
    rows.iter().map(|row| format!("[ {} ]", cells(row).join(" "))).collect()
}

/// Blocks of lines side by side, each after its sign.
fn equation(blocks: &[(&str, Vec<String>)]) -> Vec<String> {
    let height = blocks.iter().map(|(_, lines)| lines.len()).max().unwrap_or(0);
    let cell = |row: usize, (sign, lines): &(&str, Vec<String>)| {
        let sign = if row == (height - 1) / 2 { (*sign).to_owned() } else { " ".repeat(sign.len()) };
        let width = lines.first().map_or(0, |line| line.chars().count());
        format!("{sign}{:width$}", lines.get(row).map_or("", String::as_str))
    };
    (0..height)
        .map(|row| blocks.iter().map(|block| cell(row, block)).collect::<String>().trim_end().to_owned())
        .collect()
}

/// The new loops in terms of the old ones.
fn change(scop: &Scop, old: &Leaf, new: &Leaf) -> Vec<Part> {
    let basis: Vec<&Affine> = old.loops.iter().map(|level| &level.value).collect();
    let (mut linear, mut others) = (Vec::new(), Vec::new());
    for level in &new.loops {
        match level.value.combination(&basis) {
            Some(combination) => linear.push((level, combination)),
            None => others.push(format!("{} = {}", level.name, scop.show(new.statement, &level.counter()))),
        }
    }
    let factors: Vec<Vec<i64>> = linear.iter().map(|(_, row)| row.factors.clone()).collect();
    let offsets: Vec<Vec<String>> = linear.iter().map(|(_, row)| vec![scop.show(new.statement, &row.offset)]).collect();
    let mut parts = Vec::new();
    if !basis.is_empty()
        && !linear.is_empty()
        && !linear.iter().map(|(level, _)| &level.value).eq(basis.iter().copied())
    {
        let mut blocks = vec![
            ("", bracketed(&linear.iter().map(|(level, _)| vec![format!("{}'", entry(level))]).collect::<Vec<_>>())),
            (" = ", bracketed(&factors.iter().map(|row| row.iter().map(i64::to_string).collect()).collect::<Vec<_>>())),
            (" ", bracketed(&old.loops.iter().map(|level| vec![entry(level)]).collect::<Vec<_>>())),
        ];
        blocks.extend(offsets.iter().any(|offset| offset[0] != "0").then(|| (" + ", bracketed(&offsets))));
        let mut lines = equation(&blocks);
        lines.extend((factors.len() == basis.len()).then(|| format!("determinant {}", determinant(&factors))));
        parts.push(Part::Lines(lines));
    }
    if !others.is_empty() {
        parts.push(Part::Text(format!("No matrix holds a quotient, and these loops are new: {}.", listed(&others))));
    }
    parts
}

fn step(study: &mut Study, scop: &Scop, before: &Schedule, after: &Schedule) {
    let mut groups: Vec<(Vec<Part>, Vec<String>)> = Vec::new();
    for new in &after.leaves {
        let holds = |old: &&Leaf| old.statement == new.statement && new.domain.is_subset(&old.domain) == Ok(true);
        let parts = before.leaves.iter().find(holds).map(|old| change(scop, old, new)).unwrap_or_default();
        let name = statement_name(new.statement);
        match groups.iter_mut().find(|(known, _)| *known == parts) {
            Some((_, names)) => names.extend((!names.contains(&name)).then_some(name)),
            None if parts.is_empty() => {}
            None => groups.push((parts, vec![name])),
        }
    }
    if groups.is_empty() {
        let moved = before.flat_times() != after.flat_times();
        study.text(format!("The identity: {}.", if moved { "only the places change" } else { "no time changes" }));
    }
    for (parts, names) in groups {
        study.parts.extend((scop.statements.len() > 1).then(|| Part::Text(format!("For {}:", listed(&names)))));
        study.parts.extend(parts);
    }
}

/// A leaf's time in 2d+1 form. What is not linear in the iterators gets a column of its own.
fn whole(study: &mut Study, scop: &Scop, leaf: &Leaf, time: &[Affine]) {
    let (statement, time) = (leaf.statement, &time[..=2 * leaf.loops.len()]);
    let iterators = (0..scop.statements[statement].iterators.len()).map(Var::Iter);
    let mut columns: Vec<Affine> = iterators.chain((0..scop.params.len()).map(Var::Param)).map(Affine::from).collect();
    for (atom, _) in time.iter().flat_map(Affine::terms) {
        let term = Affine::from(atom.clone());
        columns.extend((!columns.contains(&term)).then_some(term));
    }
    let row = |(at, value): (usize, &Affine)| {
        let factor = |column: &Affine| value.terms().iter().find(|(atom, _)| column.as_atom() == Some(atom));
        let numbers = columns.iter().map(|column| factor(column).map_or(0, |term| term.1)).chain([value.constant()]);
        let name = if at % 2 == 0 { "(place)".to_owned() } else { leaf.loops[at / 2].name.clone() };
        std::iter::once(name).chain(numbers.map(|number| number.to_string())).collect()
    };
    let names: Vec<String> = columns.iter().map(|column| scop.show(statement, column)).collect();
    let names: Vec<&str> = ["time"].into_iter().chain(names.iter().map(String::as_str)).chain(["1"]).collect();
    study.heading(format!("The schedule of S{statement}"));
    study.table(&names, time.iter().enumerate().map(row).collect());
}
