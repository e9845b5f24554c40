//! `assume`: the schedule need hold only for some parameter values. For others, the source's loops run.

use std::rc::Rc;

use super::Step;
use crate::base::diag::{Diagnostic, Result, bail};
use crate::legality::Analysis;
use crate::model::Scop;
use crate::poly::Set;

impl Step {
    pub(super) fn assume(&mut self, text: &str) -> Result<()> {
        let mut scop = Scop::clone(self.plan.scop());
        if let Some(&array) = self.plan.layouts.abandoned.first() {
            bail!(
                "the source's loops may need what an earlier step leaves out of {}: assume first",
                scop.arrays[array].name
            );
        }
        let names = scop.params.iter().map(|param| param.name.as_str()).collect::<Vec<_>>().join(", ");
        let not_understood = || {
            let error = Diagnostic::new(format!("`{text}` is not an affine condition on the parameters"));
            error.note(if names.is_empty() { "the region has none".to_owned() } else { format!("they are {names}") })
        };
        let plain = text.replace("&&", " and ").replace("||", " or ").replace("==", "=");
        if plain.contains(['{', '}', ';', ':']) {
            return Err(not_understood());
        }
        let assumed = Set::parse(&format!("[{names}] -> {{ : {plain} }}")).map_err(|_| not_understood())?;
        let context = scop.context.intersect(&assumed).coalesce();
        if context.is_empty()? {
            bail!("that can never hold");
        }
        scop.tested.push(assumed.condition(&assumed.universe())?);
        scop.assumptions.push(text.to_owned());
        scop.context = context;
        self.notes.push("emitted code tests this, and otherwise runs the source's loops".to_owned());
        self.plan.analysis = Analysis::new(Rc::new(scop));
        Ok(())
    }
}
