//! An access, by its positions in a region.

use crate::model::{Access, Scop};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AccessId {
    pub statement: usize,
    pub access: usize,
}

impl AccessId {
    pub fn of(self, scop: &Scop) -> &Access {
        &scop.statements[self.statement].accesses[self.access]
    }
}
