//! Turns a dependence into two concrete instances.

use super::access::AccessId;
use super::dependence::{Dependence, DependenceKind, Pairs};
use crate::base::diag::{Result, bail};
use crate::model::{AccessKind, Scop};
use crate::poly::{Dim, Set};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Instance {
    pub statement: usize,
    /// The values of the statement's source iterators.
    pub point: Vec<i64>,
}

/// Two instances that touch one element; the original order runs `source` first.
#[derive(Clone, Debug)]
pub struct Witness {
    pub kind: DependenceKind,
    /// An array of the input, never a copy that expansion made.
    pub array: usize,
    pub source: Instance,
    pub sink: Instance,
    pub element: Vec<i64>,
    /// Parameter values at which both instances exist.
    pub params: Vec<i64>,
    /// All the parameter values at which there is such a pair.
    pub occurs: Set,
    /// Both accesses are sure to happen; otherwise that depends on data.
    pub certain: bool,
}

impl Instance {
    /// `S0[1,2]`
    pub fn notation(&self) -> String {
        let point: Vec<String> = self.point.iter().map(i64::to_string).collect();
        format!("S{}[{}]", self.statement, point.join(","))
    }

    /// `S0(i=1, j=2)`
    pub fn named(&self, scop: &Scop) -> String {
        let iterators = scop.statements[self.statement].iterators.iter().zip(&self.point);
        let point: Vec<String> = iterators.map(|(name, value)| format!("{name}={value}")).collect();
        format!("S{}({})", self.statement, point.join(", "))
    }
}

impl Witness {
    /// The smallest of `pairs`, which belong to `dependence`. `scop` is the input.
    pub fn of(scop: &Scop, dependence: &Dependence, pairs: &Pairs) -> Result<Witness> {
        let count = scop.params.len();
        let mut point = smallest(&pairs.set, count)?;
        let sink = Instance { statement: dependence.sink.statement, point: point.split_off(count + pairs.split) };
        let source = Instance { statement: dependence.source.statement, point: point.split_off(count) };
        // Expansion only ever adds accesses, and those are to the scalar that the others stand for.
        let original = |id: AccessId| scop.statements[id.statement].accesses.get(id.access);
        let array =
            original(dependence.source).or(original(dependence.sink)).map_or(dependence.array, |access| access.array);
        let touched = |id: AccessId, instance: &Instance| {
            let relation = original(id)?.relation.clone();
            let fix = |map: crate::poly::Map, (at, &value)| map.fix_val(Dim::In, at, value);
            Some(instance.point.iter().enumerate().fold(relation, fix).range().fix_params(&point))
        };
        let element = match (touched(dependence.source, &source), touched(dependence.sink, &sink)) {
            (Some(a), Some(b)) => a.intersect(&b).sample()?.unwrap_or_default(),
            _ => Vec::new(),
        };
        let certain =
            [dependence.source, dependence.sink].into_iter().all(|id| original(id).is_none_or(|access| access.certain));
        // An added access stands for its statement's write of the scalar.
        let reads = |id: AccessId| original(id).is_some_and(|access| access.kind == AccessKind::Read);
        let kind =
            if !reads(dependence.source) && !reads(dependence.sink) { DependenceKind::Output } else { dependence.kind };
        Ok(Witness { kind, array, source, sink, element, params: point, occurs: pairs.set.params(), certain })
    }

    /// `A[1][2]`
    pub fn element_text(&self, scop: &Scop) -> String {
        self.element.iter().fold(scop.arrays[self.array].name.clone(), |text, index| format!("{text}[{index}]"))
    }

    /// `a flow dependence on B (with T=1, N=4)`
    pub fn headline(&self, scop: &Scop) -> String {
        let is_long = self.params.len() > 4 && self.params.iter().filter(|value| **value == 0).count() > 1;
        let named = scop.params.iter().zip(&self.params).filter(|(_, value)| !is_long || **value != 0);
        let mut values: Vec<String> = named.map(|(param, value)| format!("{}={value}", param.name)).collect();
        values.extend(is_long.then(|| if values.is_empty() { "all parameters 0" } else { "the others 0" }.to_owned()));
        let values = values.join(", ");
        let article = match (self.certain, self.kind) {
            (false, _) => "a possible",
            (true, DependenceKind::Flow) => "a",
            (true, _) => "an",
        };
        let sizes = if values.is_empty() { values } else { format!(" (with {values})") };
        format!("{article} {} dependence on {}{sizes}", self.kind.name(), scop.arrays[self.array].name)
    }

    /// `S0(i=2) writes B[2] and S1(i=1) must read it afterwards`
    pub fn sentence(&self, scop: &Scop) -> String {
        let (first, second) = match self.kind {
            DependenceKind::Flow => ("write", "read"),
            DependenceKind::Anti => ("read", "overwrite"),
            DependenceKind::Output => ("write", "overwrite"),
        };
        let first = if self.certain { format!("{first}s") } else { format!("may {first}") };
        let (source, sink) = (self.source.named(scop), self.sink.named(scop));
        format!("{source} {first} {} and {sink} must {second} it afterwards", self.element_text(scop))
    }
}

/// The parameters and then the coordinates of a small point of `set`, the same on every run.
fn smallest(set: &Set, params: usize) -> Result<Vec<i64>> {
    let mut set = set.move_dims(Dim::Out, 0, Dim::Param, 0, params);
    let mut point = Vec::new();
    for at in 0..set.dim(Dim::Out)? {
        let natural = set.lower_bound_val(Dim::Out, at, 0);
        let least = if at < params { None } else { set.dim_min_val(at)? };
        let value = match least {
            Some(value) => Some(value),
            None if natural.is_empty()? => set.dim_max_val(at)?,
            None => natural.dim_min_val(at)?,
        };
        let Some(value) = value else { bail!("isl: cannot find an instance of a dependence") };
        set = set.fix_val(Dim::Out, at, value);
        point.push(value);
    }
    Ok(point)
}
