//! What LLVM's own vectorizer does with the same loops, when none is vectorized for it.

use std::collections::HashMap;

use super::Built;
use crate::base::diag::Result;
use crate::codegen::{NestCache, NodeKind};
use crate::emit::llvm;
use crate::model::{Body, Mode};

pub struct Remarks {
    /// By loop id; none if the bodies are not known.
    said: Option<HashMap<usize, Vec<String>>>,
}

/// LLVM's advice on pragmas and options is long, and the fix takes its place.
pub fn without_advice(remark: &str) -> &str {
    let starts = [". Use #pragma", "; allow reordering", ". Enable ", ". Try compiling"];
    starts.iter().fold(remark, |text, advice| text.split(advice).next().unwrap_or(text))
}

impl Remarks {
    pub fn of(current: &Built, nests: &NestCache, cpu: Option<&str>) -> Result<Remarks> {
        if current.plan.scop().statements.iter().any(|statement| statement.body == Body::Opaque) {
            return Ok(Remarks { said: None });
        }
        let mut plan = current.plan.clone();
        for level in plan.schedule.leaves.iter_mut().flat_map(|leaf| &mut leaf.loops) {
            if let Mode::Vector(_) = level.mode {
                level.mode = Mode::Serial;
            }
        }
        let judgement = plan.analysis.judge(&plan.schedule, plan.fastmath);
        let ast = Built::new(plan, judgement, nests)?.ast;
        let mut loops = HashMap::new();
        // A remark may point at a statement. Inner loops come later, and take their lines over.
        ast.walk(&mut |node| {
            if let NodeKind::For(nest) = &node.kind {
                node.walk(&mut |inner| loops.extend(nest.origin.map(|id| (inner.line, id))));
            }
        });
        let mut said: HashMap<usize, Vec<String>> = HashMap::new();
        for remark in llvm::remarks(&ast, &llvm::Options { cpu: cpu.map(String::from), ..llvm::Options::default() })? {
            let Some(&id) = loops.get(&remark.ast_line) else { continue };
            let text = without_advice(&remark.text);
            let texts = said.entry(id).or_default();
            if text != "loop not vectorized" && !texts.iter().any(|known| known == text) {
                texts.push(text.to_owned());
            }
        }
        Ok(Remarks { said: Some(said) })
    }

    /// The outcome for loop `id`, and LLVM's words.
    pub fn on(&self, id: usize, innermost: bool) -> (&'static str, Vec<String>) {
        let Some(said) = &self.said else { return ("unknown", Vec::new()) };
        let mut texts = said.get(&id).cloned().unwrap_or_default();
        let is_call = |text: &str| text.starts_with("Transformed") || text.starts_with("Formed a call");
        // An outer loop gets one for its copy in which the inner loop has no trips.
        texts.retain(|text| innermost || !is_call(text));
        let any = |start: &str| texts.iter().any(|text| text.starts_with(start));
        let outcome = match () {
            () if any("vectorized loop") => "vectorized",
            () if texts.iter().any(|text| is_call(text)) => "replaced by a library call",
            () if innermost && any("completely unrolled") && !any("loop not vectorized") => "unrolled",
            () => "not vectorized",
        };
        if outcome == "vectorized" {
            texts.retain(|text| text.starts_with("vectorized loop"));
        }
        (outcome, texts)
    }
}
