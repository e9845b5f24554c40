//! Which write each read of an array gets its value from. Storage may change only where that is known.

use crate::base::diag::{Result, bail};
use crate::deps::{AccessId, Pairs, only_leaf};
use crate::model::{Access, AccessKind, Body, Leaf, Scop};
use crate::poly::{Compare, Map, last_writes};

pub struct Flow {
    pub writer: usize,
    pub read: AccessId,
    /// From the instance that writes to the one that reads.
    pub pairs: Map,
}

/// The flows through one array or scalar. No read sees a value from before the region.
pub struct Flows {
    pub all: Vec<Flow>,
    /// The statements that touch it.
    users: Vec<usize>,
}

/// The accesses that some instance makes to `array`.
pub fn touches(scop: &Scop, array: usize) -> Result<Vec<(AccessId, &Access)>> {
    let mut found = Vec::new();
    for (statement, owner) in scop.statements.iter().enumerate() {
        for (access, made) in owner.accesses.iter().enumerate().filter(|(_, made)| made.array == array) {
            if !made.relation.intersect_params(&scop.context).is_empty()? {
                found.push((AccessId { statement, access }, made));
            }
        }
    }
    Ok(found)
}

/// The place of a statement that must be in one piece.
pub fn whole_leaf(leaves: &[Leaf], statement: usize) -> Result<&Leaf> {
    let Some(at) = only_leaf(leaves, statement) else {
        bail!("that needs S{statement} in one piece");
    };
    Ok(&leaves[at])
}

/// The same in the original order.
pub fn original_leaf(scop: &Scop, statement: usize) -> Result<&Leaf> {
    whole_leaf(&scop.original.leaves, statement)
}

impl Flows {
    pub fn of(scop: &Scop, array: usize) -> Result<Flows> {
        let (touches, name) = (touches(scop, array)?, &scop.arrays[array].name);
        for (id, access) in &touches {
            if scop.statements[id.statement].body == Body::Opaque {
                bail!("the body of S{} is not known", id.statement);
            } else if access.affine_subscripts().is_none() {
                bail!("data decides where `{}` is touched", access.text);
            }
        }
        let within = |access: &Access| access.relation.intersect_params(&scop.context);
        let writes: Vec<Map> =
            touches.iter().filter(|(_, it)| it.kind == AccessKind::Write).map(|(_, it)| within(it)).collect();
        if writes.is_empty() {
            bail!("the region does not write {name}");
        }
        let (times, mut all) = (scop.original.flat_maps(), Vec::new());
        // A write that may not happen passes the old value on, as if it read it.
        for &(read, access) in touches.iter().filter(|(_, it)| it.kind == AccessKind::Read || !it.certain) {
            let mut unfed = within(access).domain();
            for pairs in last_writes(&[within(access)], &writes, &times)? {
                let pairs = pairs.align_params(&scop.context);
                unfed = unfed.subtract(&pairs.range());
                if !pairs.is_empty()? {
                    all.push(Flow { writer: scop.statement_of(&pairs.domain())?, read, pairs });
                }
            }
            if !unfed.is_empty()? {
                let (text, statement) = (&access.text, read.statement);
                bail!("`{text}` in S{statement} may see a value from before the region, so {name} is no temporary");
            }
        }
        let mut users: Vec<usize> = touches.iter().map(|(id, _)| id.statement).collect();
        users.dedup();
        Ok(Flows { all, users })
    }

    /// The groups of statements that pass values to each other.
    pub fn webs(&self) -> Vec<Vec<usize>> {
        let mut webs: Vec<Vec<usize>> = self.users.iter().map(|&user| vec![user]).collect();
        for flow in &self.all {
            let ends = [flow.writer, flow.read.statement];
            let joined: Vec<Vec<usize>> = webs.extract_if(.., |web| ends.iter().any(|end| web.contains(end))).collect();
            webs.push(joined.concat());
        }
        webs.iter_mut().for_each(|web| web.sort_unstable());
        webs.sort();
        webs
    }

    pub fn among<'a>(&'a self, statements: &'a [usize]) -> impl Iterator<Item = &'a Flow> {
        self.all.iter().filter(|flow| statements.contains(&flow.writer) && statements.contains(&flow.read.statement))
    }
}

/// How many of the source's loops are around all of `statements`, and are crossed by none of `flows`.
pub fn private_depth<'a>(scop: &Scop, statements: &[usize], flows: impl Iterator<Item = &'a Flow>) -> Result<usize> {
    let first = original_leaf(scop, statements[0])?;
    let mut depth = first.loops.len();
    for &statement in statements {
        depth = depth.min(first.shared_depth(original_leaf(scop, statement)?));
    }
    for flow in flows {
        let (pairs, ends) =
            (Pairs::of(&flow.pairs)?, (original_leaf(scop, flow.writer)?, original_leaf(scop, flow.read.statement)?));
        for level in (0..depth).rev() {
            if pairs.at_distance(ends, level, Compare::Ne)?.is_some() {
                depth = level;
            }
        }
    }
    Ok(depth)
}
