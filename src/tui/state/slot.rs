//! The latest answer to a question.

use std::sync::Arc;

use crate::base::diag::{Diagnostic, Result};
use crate::worker::Reply;

/// An answer stays on screen until the next arrives.
pub struct Slot<T> {
    answer: Option<Result<Arc<T>>>,
    /// The answer is about what is shown now.
    pub fresh: bool,
}

impl<T> Default for Slot<T> {
    fn default() -> Self {
        Slot { answer: None, fresh: false }
    }
}

impl<T> Slot<T> {
    /// True if the answer is a new one.
    pub fn fill(&mut self, answer: Option<&Result<Reply>>, pick: fn(&Reply) -> Option<&Arc<T>>) -> bool {
        let answer = answer.and_then(|answer| answer.as_ref().map(pick).transpose());
        self.fresh = answer.is_some();
        let is_new = match (answer, &self.answer) {
            (None, _) => false,
            (Some(Ok(new)), Some(Ok(old))) => !Arc::ptr_eq(new, old),
            (Some(Err(new)), Some(Err(old))) => new != old,
            _ => true,
        };
        if is_new {
            self.answer = answer.map(|answer| answer.cloned().map_err(Diagnostic::clone));
        }
        is_new
    }

    pub fn latest(&self) -> Option<&T> {
        self.answer.as_ref()?.as_deref().ok()
    }

    pub fn current(&self) -> Option<&T> {
        self.latest().filter(|_| self.fresh)
    }

    pub fn error(&self) -> Option<&Diagnostic> {
        self.answer.as_ref()?.as_ref().err()
    }
}
