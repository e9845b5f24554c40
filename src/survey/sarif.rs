//! A survey in SARIF 2.1.0: a result for each loop that the compiler leaves scalar.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::print::Outcome;
use super::rows::Row;
use crate::base::patch;
use crate::review::{ClangOutcome, Promise, Verdict};

const IN_PATHS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

const RULES: [(&str, &str, &str); 3] = [
    ("scalar-loop", "warning", "The compiler leaves a loop scalar that could run in lanes."),
    ("blocked-loop", "note", "A fact about the program keeps a loop scalar."),
    ("worse-loop", "error", "A loop vectorizes less well than in the baseline."),
];

fn artifact(file: &str) -> Value {
    let uri = utf8_percent_encode(file.trim_start_matches("./"), IN_PATHS);
    if file.starts_with('/') {
        json!({"uri": format!("file://{uri}")})
    } else {
        json!({"uri": uri.to_string(), "uriBaseId": "%SRCROOT%"})
    }
}

/// Brackets would make a link, and braces a placeholder.
fn message(text: &str) -> Value {
    json!({"text": text.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]").replace('{', "{{").replace('}', "}}")})
}

fn result(rule: usize, text: &str, file: &str, function: &str, region: Value) -> Value {
    let place = json!({
        "physicalLocation": {"artifactLocation": artifact(file), "region": region},
        "logicalLocations": [{"fullyQualifiedName": function, "kind": "function"}],
    });
    json!({"ruleId": RULES[rule].0, "ruleIndex": rule, "level": RULES[rule].1, "message": message(text), "locations": [place]})
}

impl Outcome {
    fn fix(&self, row: &Row, promised: &[Promise]) -> Option<Value> {
        let offer = row.remedies.iter().find(|it| it.remedy.is_allowed(promised))?;
        let old = self.contents(row, offer).ok()?;
        let line = |at: usize| 1 + old[..at].iter().filter(|byte| **byte == b'\n').count();
        let replacement = |edit: patch::Edit| {
            let rest = old[..edit.range.end].rsplit(|byte| *byte == b'\n').next().unwrap_or_default();
            let column = 1 + String::from_utf8_lossy(rest).chars().count();
            let region = json!({"startLine": line(edit.range.start), "startColumn": 1, "endLine": line(edit.range.end), "endColumn": column});
            Some(json!({"deletedRegion": region, "insertedContent": {"text": String::from_utf8(edit.text).ok()?}}))
        };
        let new = patch::edited(&old, &(0..old.len()), offer.edits.clone());
        let replacements: Vec<Value> =
            patch::edits_between(&old, &new).into_iter().map(replacement).collect::<Option<_>>()?;
        let change = json!({"artifactLocation": artifact(&row.file), "replacements": replacements});
        Some(json!({"description": message(&offer.remedy.sentence()), "artifactChanges": [change]}))
    }

    pub fn sarif(&self, promised: &[Promise]) -> Value {
        let is_scalar =
            |row: &&Row| row.says().outcome == ClangOutcome::NotVectorized && row.finding.verdict != Verdict::LeftOut;
        let of_row = |row: &Row| {
            let remedies = row.remedies.iter().map(|it| format!(" Remedy: {}.", it.remedy.sentence()));
            let text = format!(
                "{} leaves this loop scalar. It is {}: {}.{}",
                row.compiler,
                row.headline(),
                row.why(),
                remedies.collect::<String>()
            );
            let region = json!({"startLine": row.line, "startColumn": row.column, "endLine": row.end_line});
            let mut result = result(
                usize::from(!row.can_run_in_lanes() && row.remedies.is_empty()),
                &text,
                &row.file,
                &row.function,
                region,
            );
            result["partialFingerprints"] =
                json!({"loop/v1": crate::base::files::digest(format!("{}\n{}", row.function, row.code))});
            self.fix(row, promised).into_iter().for_each(|fix| result["fixes"] = json!([fix]));
            result
        };
        let worse = self
            .regressions
            .iter()
            .flatten()
            .map(|it| result(2, &it.reason, &it.file, &it.function, json!({"startLine": it.line})));
        let rules = RULES.map(|(id, level, text)| json!({"id": id, "shortDescription": {"text": text}, "defaultConfiguration": {"level": level}}));
        let notifications =
            self.failed.iter().map(|it| json!({"level": "warning", "message": message(&it.sentence())}));
        json!({
            "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
            "version": "2.1.0",
            "runs": [{
                "tool": {"driver": {"name": "scopex", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
                "invocations": [{"executionSuccessful": true, "toolExecutionNotifications": notifications.collect::<Vec<_>>()}],
                "columnKind": "unicodeCodePoints",
                "results": self.innermost.iter().filter(is_scalar).map(of_row).chain(worse).collect::<Vec<_>>(),
            }],
        })
    }
}
