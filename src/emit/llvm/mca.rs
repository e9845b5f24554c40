//! llvm-mca's estimate for the hot loop of the assembly.

use std::collections::HashSet;
use std::fmt;
use std::process::Command;

use serde::{Deserialize, Serialize};

use super::target::Cpu;
use super::{Code, Line, Options};
use crate::base::diag::{Diagnostic, Result};
use crate::base::{files, toolchain};
use crate::codegen::{Ast, Node, NodeKind};

const TRIPS: u32 = 100;

/// A static estimate, which takes every load to hit the first-level cache.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Throughput {
    pub cpu: String,
    /// The loop's first and last line, as positions in [`Code::lines`].
    pub lines: (usize, usize),
    pub instructions: usize,
    /// For one trip of the machine loop, which may cover many iterations.
    pub cycles: f64,
}

impl fmt::Display for Throughput {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Throughput { cpu, instructions, cycles, .. } = self;
        write!(f, "llvm-mca, {cpu}: {cycles:.1} cycles for a trip of the hot loop ({instructions} instructions)")
    }
}

/// The estimate for `assembly`, which came from `ast` and `options`; none if it has no loop.
pub fn throughput(ast: &Ast, assembly: &Code, options: &Options) -> Result<Option<Throughput>> {
    let Some((first, last)) = hot_loop(ast, &assembly.lines) else { return Ok(None) };
    let cpu = Cpu::named(options.cpu.as_deref())?;
    let body = &assembly.lines[first..=last];
    let file =
        tempfile::NamedTempFile::new().map_err(|error| Diagnostic::new(format!("no temporary file: {error}")))?;
    files::write(file.path(), body.iter().map(|line| format!("{}\n", line.text)).collect::<String>().as_bytes())?;
    let mut command = Command::new(toolchain::llvm_mca()?);
    command.args([format!("-mtriple={}", cpu.triple), format!("-mcpu={}", cpu.name), format!("-iterations={TRIPS}")]);
    let report = toolchain::output(command.arg(file.path()), toolchain::COMPILE_TIME)?;
    let total = report.lines().find_map(|line| line.strip_prefix("Total Cycles:")?.trim().parse::<f64>().ok());
    let total = total.ok_or_else(|| Diagnostic::new("llvm-mca reported no cycle count"))?;
    let instructions = body.iter().filter(|line| line.text.starts_with(' ')).count();
    Ok(Some(Throughput { cpu: cpu.name, lines: (first, last), instructions, cycles: total / f64::from(TRIPS) }))
}

/// Of the innermost machine loops, the one that does most for the AST's deepest statements outside remainders.
fn hot_loop(ast: &Ast, lines: &[Line]) -> Option<(usize, usize)> {
    let mut calls = Vec::new();
    main_calls(&ast.body, 0, &mut calls);
    let deepest = calls.iter().map(|(depth, _)| *depth).max()?;
    let hot: HashSet<u32> = calls.iter().filter(|(depth, _)| *depth == deepest).map(|(_, line)| *line).collect();
    let loops: Vec<(usize, usize)> =
        (0..lines.len()).filter_map(|first| Some((first, back_edge(lines, first)?))).collect();
    let is_innermost = |&&(first, last): &&(usize, usize)| !loops.iter().any(|&(a, b)| first < a && b <= last);
    let work = |&(first, last): &(usize, usize)| {
        let own = lines[first..=last].iter().filter(|line| line.ast_line.is_some_and(|line| hot.contains(&line)));
        // LLVM leaves a scalar loop after one that it vectorized, and may unroll that further.
        let packed = ["%ymm", "%zmm", "pd ", "ps ", ".2d", ".4s"];
        let widths: Vec<bool> = own.map(|line| packed.iter().any(|sign| line.text.contains(sign))).collect();
        (widths.iter().filter(|&&packed| packed).count(), widths.len())
    };
    loops.iter().filter(is_innermost).copied().max_by_key(work)
}

/// The last jump back to the label at `first`.
fn back_edge(lines: &[Line], first: usize) -> Option<usize> {
    let label = lines[first].text.split_once(':').filter(|(label, _)| label.starts_with(".LBB"))?.0;
    (first + 1..lines.len()).rfind(|&at| lines[at].text.split_whitespace().any(|word| word == label))
}

/// The depth and line of each call that is in no remainder.
fn main_calls(nodes: &[Node], depth: usize, into: &mut Vec<(usize, u32)>) {
    for node in nodes {
        match &node.kind {
            NodeKind::For(nest) => main_calls(&nest.body, depth + 1, into),
            NodeKind::If { then, otherwise, .. } => {
                [then, otherwise].iter().for_each(|arm| main_calls(arm, depth, into))
            }
            NodeKind::Vector(vector) => main_calls(&vector.body, depth, into),
            NodeKind::Call(_) => into.push((depth, node.line)),
        }
    }
}
