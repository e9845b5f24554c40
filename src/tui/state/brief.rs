//! IR without its noise: alignment, flags that only license optimisations, and address arithmetic.

use std::collections::{HashMap, HashSet};

/// Fast-math flags stay, since they are there only if the user has asked for them.
const FLAGS: &str = "nsw nuw nusw inbounds exact disjoint nneg samesign noundef noalias nocapture readonly writeonly \
    readnone nonnull tail local_unnamed_addr label";
/// The instructions that do nothing but compute a value, as far as they occur in addresses.
const ARITHMETIC: &str = "add sub mul shl ashr lshr and or sext zext trunc insertelement shufflevector getelementptr";

fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

struct Instruction<'a> {
    result: Option<&'a str>,
    opcode: &'a str,
    operands: &'a str,
}

impl<'a> Instruction<'a> {
    fn of(line: &'a str) -> Instruction<'a> {
        let line = line.trim();
        let (result, rest) = match line.split_once(" = ") {
            Some((result, rest)) if result.starts_with('%') => (Some(result), rest),
            _ => (None, line),
        };
        let (opcode, operands) = rest.split_once(' ').unwrap_or((rest, ""));
        Instruction { result, opcode, operands }
    }

    fn uses(&self) -> impl Iterator<Item = &'a str> {
        self.operands.split([' ', ',', '(', ')']).filter(|word| word.starts_with('%'))
    }

    /// The value that it puts in the first lane of an otherwise empty vector, with its type.
    fn first_lane(&self) -> Option<&'a str> {
        let (value, lane) = self.operands.split_once(" poison, ")?.1.rsplit_once(", ")?;
        (self.opcode == "insertelement" && lane.ends_with(" 0")).then_some(value)
    }

    /// The vector whose first lane it copies to all lanes.
    fn broadcast(&self) -> Option<&'a str> {
        self.uses().next().filter(|_| self.opcode == "shufflevector" && self.operands.ends_with("zeroinitializer"))
    }
}

/// For each line its short form, or none if it is left out.
pub fn of_ir(lines: &[&str]) -> Vec<Option<String>> {
    lines.split_inclusive(|line| *line == "}").flat_map(of_function).collect()
}

fn of_function(lines: &[&str]) -> Vec<Option<String>> {
    let code: Vec<Instruction> = lines.iter().map(|line| Instruction::of(line)).collect();
    let first_lanes: HashMap<&str, &str> = code.iter().filter_map(|it| it.result.zip(it.first_lane())).collect();
    // Only a phi uses a value before the line that defines it.
    let mut needed: HashSet<&str> = code.iter().filter(|it| it.opcode == "phi").flat_map(Instruction::uses).collect();
    let mut brief = vec![None; lines.len()];
    for (at, instruction) in code.iter().enumerate().rev() {
        let is_needed = instruction.result.is_none_or(|result| needed.contains(result));
        let is_address =
            instruction.opcode == "getelementptr" || (is_among(ARITHMETIC, instruction.opcode) && !is_needed);
        if is_address || ["", "declare"].contains(&instruction.opcode) {
            continue;
        }
        brief[at] = Some(match instruction.result.zip(instruction.broadcast().and_then(|it| first_lanes.get(it))) {
            Some((result, value)) => {
                needed.extend(value.split(' '));
                format!("  {result} = splat ({value})")
            }
            None => {
                needed.extend(instruction.uses());
                without_flags(lines[at])
            }
        });
    }
    brief
}

fn without_flags(line: &str) -> String {
    let mut kept: Vec<&str> = Vec::new();
    let mut words = line.split(' ');
    while let Some(word) = words.next() {
        match word {
            "align" => drop(words.next()),
            _ if is_among(FLAGS, word) || word.starts_with('#') => {}
            _ => kept.push(word),
        }
    }
    kept.join(" ").trim_end_matches(',').to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_serves_addresses_alone_is_left_out() {
        let function = "\
body:
  %i = phi i64 [ 0, %entry ], [ %next, %body ]
  %row = mul nsw i64 %i, %n
  %both = add nsw i64 %row, 1
  %at = getelementptr inbounds i64, ptr %index, i64 %both
  %k = load i64, ptr %at, align 8
  %twice = shl i64 %k, 1
  %to = getelementptr inbounds i64, ptr %A, i64 %twice
  %lane0 = insertelement <4 x i64> poison, i64 %both, i32 0
  %all = shufflevector <4 x i64> %lane0, <4 x i64> poison, <4 x i32> zeroinitializer
  store <4 x i64> %all, ptr %to, align 8
  %next = add nuw nsw i64 %i, 1
  br label %body";
        let brief: Vec<String> = of_ir(&function.lines().collect::<Vec<_>>()).into_iter().flatten().collect();
        let expected = "\
body:
  %i = phi i64 [ 0, %entry ], [ %next, %body ]
  %row = mul i64 %i, %n
  %both = add i64 %row, 1
  %k = load i64, ptr %at
  %all = splat (i64 %both)
  store <4 x i64> %all, ptr %to
  %next = add i64 %i, 1
  br %body";
        assert_eq!(brief.join("\n"), expected);
    }
}
