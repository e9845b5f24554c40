//! The review as text, and as Markdown for a code review.

use std::fmt;

use serde::Serialize;

use super::markdown::{code, prose};
use super::{AccessReview, Cause, LoopReview, Review, Verdict};

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl AccessReview {
    /// `constant (8)` where the number is known.
    pub fn stride_text(&self) -> String {
        self.elements.map_or_else(|| self.stride.clone(), |elements| format!("{} ({elements})", self.stride))
    }
}

impl LoopReview {
    pub fn headline(&self) -> String {
        let verdict = match (self.verdict, self.widest) {
            (Verdict::Blocked | Verdict::LeftOut, _) => self.verdict.to_string(),
            _ if self.stays_scalar.is_some() => "legal in lanes, but stays scalar".to_owned(),
            (Verdict::Reduction, _) => "reduction".to_owned(),
            (Verdict::Vectorizable, None) => "vectorizable".to_owned(),
            (Verdict::Vectorizable, Some(width)) => format!("vectorizable up to width {width}"),
        };
        self.vectorized.map_or_else(|| verdict.clone(), |width| format!("{verdict}, and vectorized at width {width}"))
    }

    pub fn llvm_text(&self) -> String {
        let remarks = self.llvm_remarks.iter().map(|remark| remark.trim_start_matches("loop not vectorized: "));
        match remarks.collect::<Vec<_>>().join("; ") {
            _ if self.llvm == "unknown" => "unknown, since the statements' bodies are opaque".to_owned(),
            none if none.is_empty() && !self.innermost => format!("{}; it takes only innermost loops", self.llvm),
            none if none.is_empty() => format!("{}, with no remark", self.llvm),
            remarks if self.llvm == "vectorized" => remarks,
            remarks => format!("{}: {remarks}", self.llvm),
        }
    }

    fn clang_text(&self) -> Option<String> {
        Some(match self.clang_remarks.as_ref()?.join("; ") {
            none if none.is_empty() && !self.innermost => "no remark; it takes only innermost loops".to_owned(),
            none if none.is_empty() => "no remark: the loop was removed, or became a library call".to_owned(),
            remarks => remarks,
        })
    }

    fn place(&self) -> String {
        let line = [self.loop_line, self.line].into_iter().find(|&line| line > 0);
        let line = line.map(|line| format!(", line {line}")).unwrap_or_default();
        format!(
            "{} loop around {}{line}",
            if self.innermost { "innermost" } else { "outer" },
            self.statements.join(", ")
        )
    }

    /// The scripts on offer: a label, the commands and their effect.
    fn offers(&self) -> Vec<(&str, &str, &str)> {
        let fix =
            self.fix.as_deref().zip(self.fix_effect.as_deref()).map(|(commands, effect)| ("Fix", commands, effect));
        let label = if fix.is_some() { "Or" } else { "In part" };
        fix.into_iter()
            .chain(self.alternative.iter().map(|it| (label, it.commands.as_str(), it.effect.as_str())))
            .collect()
    }

    fn lacks_a_fix(&self) -> bool {
        self.is_searched && self.verdict == Verdict::Blocked && self.innermost && self.offers().is_empty()
    }
}

impl fmt::Display for LoopReview {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}: {} ({})", self.name, self.headline(), self.place())?;
        writeln!(f, "  Why:     {}", self.reason)?;
        let width =
            self.accesses.iter().map(|access| access.statement.len() + access.text.len()).max().unwrap_or(0) + 1;
        for (at, access) in self.accesses.iter().enumerate() {
            let (label, text) =
                (if at == 0 { "Strides:" } else { "" }, format!("{} {}", access.statement, access.text));
            writeln!(
                f,
                "  {label:8} {text:width$}  {:5}  {:15}  {}",
                access.kind,
                access.stride_text(),
                access.lowering
            )?;
        }
        if !self.lane_by_lane.is_empty() {
            writeln!(f, "  Calls:   no vector form, so lane by lane: {}", self.lane_by_lane.join(", "))?;
        }
        writeln!(f, "  LLVM:    {}", self.llvm_text())?;
        self.clang_text().iter().try_for_each(|text| writeln!(f, "  clang:   {text}"))?;
        for (label, commands, effect) in self.offers() {
            writeln!(f, "  {:8} {commands}\n  {:8} ({effect})", format!("{label}:"), "")?;
        }
        if self.lacks_a_fix() {
            writeln!(f, "  Fix:     none found")?;
        }
        Ok(())
    }
}

impl Review {
    pub fn heading(&self) -> String {
        let notes = self.region_notes.iter().map(|note| format!("  Note:    {note}\n"));
        format!("Vectorization review of {} in {}\n{}", self.function, self.input, notes.collect::<String>())
    }
}

impl fmt::Display for Review {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.heading())?;
        self.assumptions.iter().try_for_each(|claim| writeln!(f, "  Assumes: {claim}"))?;
        self.loops.iter().try_for_each(|it| write!(f, "\n{it}"))?;
        self.notes.iter().try_for_each(|note| write!(f, "\n{note}\n"))
    }
}

impl Review {
    pub fn markdown(&self) -> String {
        let mut text = format!("## Vectorization review of {} in {}\n\n", code(&self.function), code(&self.input));
        text += "| Loop | Verdict | LLVM -O3 | Fix |\n|---|---|---|---|\n";
        for it in &self.loops {
            let fix = it.fix.as_deref().map(code).unwrap_or_default();
            text += &format!("| `{}` | {} | {} | {fix} |\n", it.name, it.headline(), it.llvm);
        }
        if !self.assumptions.is_empty() {
            text += &format!("\nAssumes: {}.\n", prose(&self.assumptions.join("; ")));
        }
        self.loops.iter().for_each(|it| text += &it.markdown());
        self.notes.iter().fold(text, |text, note| format!("{text}\n{note}\n"))
    }
}

impl LoopReview {
    fn markdown(&self) -> String {
        let mut text = format!("\n### `{}`: {}\n\nThe {}.\n\n", self.name, self.headline(), self.place());
        text += &format!("- **Why:** {}\n- **LLVM:** {}\n", prose(&self.reason), prose(&self.llvm_text()));
        self.clang_text().iter().for_each(|said| text += &format!("- **clang:** {}\n", prose(said)));
        if !self.lane_by_lane.is_empty() {
            text += &format!("- **Lane by lane:** {}\n", self.lane_by_lane.join(", "));
        }
        for (label, commands, effect) in self.offers() {
            text += &format!("- **{label}:** `{commands}` ({})\n", prose(effect));
        }
        if self.lacks_a_fix() {
            text += "- **Fix:** none found\n";
        }
        text += "\n| Statement | Access | Kind | Stride | Lowering |\n|---|---|---|---|---|\n";
        for access in &self.accesses {
            let AccessReview { statement, kind, lowering, .. } = access;
            text +=
                &format!("| {statement} | {} | {kind} | {} | {lowering} |\n", code(&access.text), access.stride_text());
        }
        text
    }
}
