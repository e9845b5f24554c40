//! The elements that the generated loops touch, as a list that can be stepped through.

use crate::base::diag::Result;
use crate::codegen::Ast;
use crate::cost::{Address, Event, walk};

/// The simulation stops after this many accesses and loop trips, to stay interactive.
const MOST_STEPS: u64 = 2_000_000;

#[derive(Default)]
pub struct Trace {
    /// Scalars live in registers and are left out.
    pub accesses: Vec<Address>,
    /// For each instance that ran: a hash of it, and the index of its first access.
    instances: Vec<(u64, u32)>,
    pub complete: bool,
    /// Accesses were left out because data decides where they go.
    pub has_gaps: bool,
}

fn fingerprint(statement: Option<usize>, iterators: &[i64]) -> u64 {
    use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
    BuildHasherDefault::<DefaultHasher>::default().hash_one((statement, iterators))
}

impl Trace {
    pub fn of(ast: &Ast, sizes: &[i64]) -> Result<Trace> {
        let mut trace = Trace::default();
        let ended = walk(ast, sizes, MOST_STEPS, |event| match event {
            Event::Instance { statement, iterators } => {
                trace.instances.push((fingerprint(ast.origins[statement], iterators), trace.accesses.len() as u32))
            }
            Event::Access(address) => trace.accesses.push(address),
            Event::Unknown => trace.has_gaps = true,
        })?;
        Ok(Trace { complete: ended.is_continue(), ..trace })
    }

    /// The accesses of one instance of the input, if the trace reaches it.
    pub fn accesses_of(&self, statement: usize, iterators: &[i64]) -> Option<std::ops::Range<usize>> {
        let wanted = fingerprint(Some(statement), iterators);
        let index = self.instances.iter().position(|&(instance, _)| instance == wanted)?;
        let end = self.instances.get(index + 1).map_or(self.accesses.len(), |&(_, next)| next as usize);
        Some(self.instances[index].1 as usize..end)
    }
}
