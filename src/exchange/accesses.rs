//! From a file's access relations to accesses with subscripts, and to the sizes of arrays.

use super::bodies::Reference;
use crate::base::diag::{Result, bail};
use crate::model::{Access, AccessKind, Array, Expr, ExprKind, Scop, Subscript, Type};
use crate::poly::{Affine, Compare, Cond, Dim, Map, Set, Var};

/// An access as a file lists it.
#[derive(Clone)]
pub struct Declared {
    pub array: usize,
    pub kind: AccessKind,
    /// It is not sure to happen.
    pub may: bool,
    pub relation: Map,
}

/// A statement's accesses, each with its position in the file.
#[derive(Default)]
pub struct Linked {
    pub accesses: Vec<Access>,
    pub positions: Vec<Option<usize>>,
    /// Some of the body's subscripts were replaced by the file's relations.
    pub followed: bool,
}

impl Declared {
    pub fn rank(&self) -> usize {
        self.relation.dim(Dim::Out).unwrap_or(0)
    }

    /// This access by the instances of `domain`, to an array of `rank` dimensions.
    pub fn on(&self, domain: &Set, rank: usize) -> Result<Declared> {
        let relation = from_instances(&self.relation, domain)?.add_dims(Dim::Out, rank.saturating_sub(self.rank()));
        Ok(Declared { relation: relation.ok()?, ..*self })
    }

    /// Where the relation gives an instance several elements, the first stands for them.
    pub fn access(&self, domain: &Set) -> Result<Access> {
        let relation = self.relation.intersect_domain(domain);
        let made = relation.domain();
        let guard = if domain.is_subset(&made)? { None } else { Some(made.coalesce().condition(domain)?) };
        let mut subscripts = Vec::new();
        for at in 0..self.rank() {
            // Outside the domain's constraints, a subscript keeps the form that the file gave it.
            let (general, along) = (self.relation.coordinate(at)?, relation.coordinate(at)?);
            subscripts.push(if general.is_single_valued()? {
                Subscript::Affine(expression(&general)?)
            } else if along.is_single_valued()? {
                Subscript::Affine(expression(&along)?)
            } else {
                let first = if along.wrap().is_bounded()? { expression(&along.lexmin())? } else { 0.into() };
                Subscript::Data(Expr::new(Type::LONG, ExprKind::Index(first)))
            });
        }
        let certain = !self.may && subscripts.iter().all(|subscript| matches!(subscript, Subscript::Affine(_)));
        Ok(Access { array: self.array, kind: self.kind, subscripts, relation, certain, guard, text: String::new() })
    }
}

fn expression(function: &Map) -> Result<Affine> {
    let value = match function.pieces()?.as_slice() {
        [(_, only)] => only[0].clone(),
        _ => function.output(0).expression()?,
    };
    if value.magnitude() > 1 << 40 {
        bail!("a subscript has a coefficient above 2^40, which is the limit");
    }
    Ok(value)
}

/// The accesses of a statement without a body: its reads, then its writes.
pub fn unlinked(declared: &[Declared], domain: &Set) -> Result<Linked> {
    let mut positions: Vec<usize> = (0..declared.len()).collect();
    positions.sort_by_key(|&at| declared[at].kind == AccessKind::Write);
    let accesses = positions.iter().map(|&at| declared[at].access(domain)).collect::<Result<_>>()?;
    Ok(Linked { accesses, positions: positions.into_iter().map(Some).collect(), followed: false })
}

/// The accesses of a body, if they are the `declared` ones; reads of a `constant` need not be used.
/// With `follows`, a reference that matches none takes the next unused one of its kind.
pub fn link(
    references: &[Reference],
    declared: &[Declared],
    domain: &Set,
    arrays: &[Array],
    constant: &dyn Fn(usize) -> bool,
    follows: bool,
) -> Result<Linked> {
    let mut linked = Linked::default();
    let mut candidates = Vec::new();
    for reference in references {
        let mut access =
            Access::new(domain, reference.array, reference.kind, reference.subscripts.clone(), String::new());
        let reached = access.relation.intersect_domain(&domain.such_that(&reference.when));
        let needed = if access.certain { reached.clone() } else { reached.none() };
        let mut fitting = Vec::new();
        for (at, other) in declared.iter().enumerate() {
            if (other.array, other.kind) == (access.array, access.kind)
                && needed.is_subset(&other.relation)?
                && other.relation.intersect_domain(domain).is_subset(&access.relation)?
            {
                fitting.push(at);
            }
        }
        let position = fitting.iter().copied().find(|at| !linked.positions.contains(&Some(*at)));
        access.relation = reached;
        access.certain &= !reference.conditional && position.is_none_or(|at| !declared[at].may);
        linked.accesses.push(access);
        linked.positions.push(position);
        candidates.push(fitting);
    }
    for (at, reference) in references.iter().enumerate() {
        if reference.implied || linked.positions[at].is_some() {
            continue;
        }
        let element = |array: usize| arrays[array].element;
        let spare = (0..declared.len()).find(|&other| {
            let alike =
                declared[other].kind == reference.kind && element(declared[other].array) == element(reference.array);
            follows && alike && !linked.positions.contains(&Some(other))
        });
        linked.positions[at] = spare.or(candidates[at].first().copied());
        if let Some(spare) = spare {
            let access = declared[spare].access(domain)?;
            if access.affine_subscripts().is_none() {
                bail!("an access to {} is no longer to one element", arrays[access.array].name);
            }
            linked.accesses[at] = Access { certain: access.certain && linked.accesses[at].certain, ..access };
            linked.followed = true;
        } else if linked.positions[at].is_none() {
            bail!("its use of {} is not among the statement's access relations", arrays[reference.array].name);
        }
    }
    let unused = |(at, access): &(usize, &Declared)| !linked.positions.contains(&Some(*at)) && !constant(access.array);
    if let Some((_, access)) = declared.iter().enumerate().find(unused) {
        bail!("the file lists an access to {} that the body does not make", arrays[access.array].name);
    }
    Ok(linked)
}

/// The part of the context in which subscripts stay in the rows of the `declared` arrays, if that
/// matters: Polly folds some subscripts so that they run on into the next row. Its code tests
/// for this part at run time, although its file and its own dependences are for all parameters.
pub fn within_rows(scop: &Scop, declared: &dyn Fn(usize) -> bool) -> Result<Option<Set>> {
    if scop.accesses().filter_map(Access::affine_subscripts).flatten().all(|value| value.is_linear()) {
        return Ok(None);
    }
    let mut context = scop.context.clone();
    for access in scop.accesses().filter(|access| declared(access.array) && access.affine_subscripts().is_some()) {
        for (at, size) in scop.arrays[access.array].dims.iter().enumerate().skip(1) {
            let (used, subscript) = (access.relation.range(), Affine::from(Var::Iter(at)));
            let beyond = size.iter().map(|size| subscript.clone().compare(Compare::Ge, size.clone()));
            let outside = used.such_that(&Cond::any(beyond.chain([subscript.clone().compare(Compare::Lt, 0)])));
            context = context.subtract(&outside.params()).coalesce();
        }
    }
    let mut runs = false;
    for statement in &scop.statements {
        runs |= !statement.domain.intersect_params(&context).is_empty()?;
    }
    Ok((runs && !scop.context.is_subset(&context)?).then_some(context))
}

/// The elements of `relation` as offsets in `array`, if its rows have a constant length.
pub fn offsets(relation: &Map, array: &Array) -> Option<Map> {
    let mut offset = Affine::from(0);
    for (at, size) in array.dims.iter().enumerate() {
        let row = if at == 0 { 0 } else { size.as_ref()?.as_constant()? };
        offset = offset * row + Affine::from(Var::Iter(at));
    }
    Some(relation.apply_range(&relation.range().grid(array.dims.len()).map_to([&offset])))
}

/// Makes `map` start from the instances of `domain`.
pub fn from_instances(map: &Map, domain: &Set) -> Result<Map> {
    let mut map = map.set_tuple_name(Dim::In, &domain.tuple_name()?.unwrap_or_default());
    for at in 0..domain.dim(Dim::Out)? {
        map = map.set_dim_name(Dim::In, at, &domain.dim_name(Dim::Out, at)?.unwrap_or_default());
    }
    map.ok()
}
