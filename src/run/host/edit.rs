//! An edit of the user's file, as the harness can run it.

use super::Host;
use crate::base::diag::{Diagnostic, Result};
use crate::front::source::Edit;

/// Text in the region's place, and the changes elsewhere that go with it.
pub struct Replacement {
    pub region: Edit,
    pub others: Vec<Edit>,
}

impl From<[Edit; 3]> for Replacement {
    fn from([top, prelude, region]: [Edit; 3]) -> Replacement {
        Replacement { region, others: vec![top, prelude] }
    }
}

impl Host<'_> {
    /// Fails if some of the `edits`, which count from the user's own first byte, would have no part in a run.
    pub fn replacement(&self, edits: &[Edit]) -> Result<Replacement> {
        let (source, function) = (self.program.source(), self.site.function);
        let moved = |edit: &Edit| Edit {
            range: edit.range.start + source.own.start..edit.range.end + source.own.start,
            text: edit.text.clone(),
        };
        let (body, called) = (&function.body.range, self.site.called());
        let is_inside = |edit: &Edit| body.start < edit.range.end && edit.range.start < body.end;
        let (inside, others): (Vec<Edit>, Vec<Edit>) =
            edits.iter().filter_map(|it| moved(it).trimmed(&source.bytes)).partition(is_inside);
        let refusal = |at: usize, what: String| {
            let error = Diagnostic::new(format!("the edit changes {what}, which a run of the region does not come to"));
            Err(source.place(error.note("--function, --scop or --line opens another region"), at))
        };
        let range = inside
            .iter()
            .fold(self.site.range.clone(), |all, it| all.start.min(it.range.start)..all.end.max(it.range.end));
        let margins = [range.start..self.site.range.start, self.site.range.end..range.end];
        let is_code = |at: &usize| !source.code()[*at].is_ascii_whitespace() && source.directive_at(*at).is_none();
        let beside = margins.into_iter().flatten().find(is_code).filter(|_| !self.is_whole);
        if let Some(at) = beside.or((range.start <= body.start || range.end >= body.end).then_some(range.start)) {
            return refusal(at, format!("`{}` outside the region", function.name));
        }
        for edit in &others {
            let mut functions = self
                .program
                .functions
                .iter()
                .filter(|it| it.start.is_some_and(|start| (start..it.body.range.end).contains(&edit.range.start)));
            match functions.next() {
                Some(own) if std::ptr::eq(own, function) && self.is_staged => {
                    return refusal(edit.range.start, format!("the head of `{}`", own.name));
                }
                Some(other)
                    if other.name != function.name
                        && !called.contains(&*other.name)
                        && edit.range.start > other.start.unwrap_or(0) =>
                {
                    return refusal(edit.range.start, format!("`{}`", other.name));
                }
                _ => {}
            }
        }
        let text = [&source.edited(&range, inside)[..], b"\n"].concat();
        Ok(Replacement { region: Edit { range, text }, others })
    }
}
