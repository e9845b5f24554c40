//! The memory that a region uses, and which parts of it C allows to overlap.

use std::collections::BTreeSet;

use crate::front::extract::Model;
use crate::front::extract::draft::Symbol;
use crate::front::site::Site;
use crate::front::syntax::{Extent, Home, Program, VariableId};
use crate::model::{Action, Body, Expr, ExprKind, Scop, Statement, Storage, Subscript};

#[derive(Clone)]
pub struct Object {
    /// An identifier.
    pub name: String,
    /// For people to read: by itself, and where the members of one struct are named together.
    pub shown: String,
    pub group: String,
    pub variable: VariableId,
    /// None for a parameter, or for a pointer's own bytes.
    pub array: Option<usize>,
    /// It is what a pointer points to.
    is_target: bool,
    /// `sizeof` does not tell how far it reaches.
    pub is_unsized: bool,
}

impl Object {
    fn of(program: &Program, variable: VariableId, name: String, array: Option<usize>) -> Object {
        let (own, text) = (&program.variables[variable], program.shown(variable));
        let is_target = own.is_pointer && array.is_some();
        let shown = if own.is_pointer && !is_target { format!("the pointer `{text}`") } else { format!("`{text}`") };
        let holder = program.parents(variable).last().filter(|_| !is_target && (own.is_scalar() || own.is_pointer));
        Object {
            name,
            group: holder.map_or(shown.clone(), |holder| {
                format!("the members of `{}`", program.shown(holder).trim_matches(['(', ')']))
            }),
            shown,
            variable,
            array,
            is_target,
            is_unsized: is_target || !own.is_pointer && matches!(own.extents.first(), Some(Extent::Unknown)),
        }
    }
}

pub fn objects(site: &Site, model: &Model) -> Vec<Object> {
    let (program, scop) = (site.program, &model.scop);
    let external = model.arrays.iter().enumerate().filter(|(id, _)| scop.arrays[*id].storage == Storage::External);
    let symbols = external.map(|(id, symbol)| (symbol, Some(id))).chain(model.draft.params.iter().map(|s| (s, None)));
    let object = |(symbol, array): (&Symbol, _)| {
        let is_in_memory = |id: VariableId| program.variables[id].is_pointer || program.storage(id).is_some();
        let variable = symbol.variable().filter(|&id| !site.declares(id) && is_in_memory(id))?;
        Some(Object::of(program, variable, symbol.name(program), array))
    };
    let mut objects: Vec<Object> = symbols.filter_map(object).collect();
    // Generated code reads pointers and the operands of frozen values once, so a store must not change them.
    let named = model.draft.named.iter().copied().filter(|&id| program.variables[id].member.is_none());
    let members = model.draft.member_uses.iter().flat_map(|used| program.parents(used.member).chain([used.member]));
    for id in named.chain(members).collect::<BTreeSet<VariableId>>() {
        let own = &program.variables[id];
        let is_listed = objects.iter().any(|it| it.variable == id && !it.is_target);
        let is_operand = || {
            let frozen = model.draft.named.iter().filter_map(|&it| program.variables[it].frozen());
            own.number().is_some() && own.is_scalar() && frozen.into_iter().any(|it| it.part().mentions(id))
        };
        if (own.is_pointer || is_operand())
            && !is_listed
            && !own.is_private()
            && !site.declares(id)
            && program.storage(id).is_some()
        {
            let name = format!("{}{}", own.name, if own.is_pointer { "_pointer" } else { "" });
            objects.push(Object::of(program, id, name, None));
        }
    }
    objects
}

/// The arrays and scalars that the subscripts of the `measured` arrays depend on, with the conditions around those.
pub fn subscript_inputs(scop: &Scop, measured: &BTreeSet<usize>) -> BTreeSet<usize> {
    let mut inputs = Inputs { measured, found: BTreeSet::new() };
    loop {
        let known = inputs.found.len();
        for statement in &scop.statements {
            if let Body::Actions(actions) = &statement.body {
                inputs.actions(statement, actions);
            }
        }
        if inputs.found.len() == known {
            return inputs.found;
        }
    }
}

struct Inputs<'a> {
    measured: &'a BTreeSet<usize>,
    found: BTreeSet<usize>,
}

/// Each method says whether its code holds anything that must be computed in advance.
impl Inputs<'_> {
    fn take(&mut self, statement: &Statement, expr: &Expr) -> bool {
        let loads = statement.loads(&Action::If { cond: expr.clone(), then: Vec::new(), otherwise: Vec::new() });
        self.found.extend(loads.into_iter().map(|access| statement.accesses[access].array));
        true
    }

    fn actions(&mut self, statement: &Statement, actions: &[Action]) -> bool {
        let each = |action: &Action| {
            let is_needed = match action {
                Action::Assign { target, .. } => self.found.contains(&statement.accesses[*target].array),
                Action::If { then, otherwise, .. } => {
                    self.actions(statement, then) | self.actions(statement, otherwise)
                }
            };
            let in_target = matches!(action, Action::Assign { target, .. } if self.access(statement, *target));
            (is_needed && self.take(statement, action.expr())) | self.expr(statement, action.expr()) | in_target
        };
        actions.iter().map(each).fold(false, |any, needed| any | needed)
    }

    fn expr(&mut self, statement: &Statement, expr: &Expr) -> bool {
        let operands = expr.operands();
        let needed: Vec<bool> = operands.iter().map(|operand| self.expr(statement, operand)).collect();
        match expr.kind {
            ExprKind::Load(access) => self.access(statement, access),
            ExprKind::Select(..) | ExprKind::And(..) | ExprKind::Or(..) if needed[1..].contains(&true) => {
                self.take(statement, operands[0])
            }
            _ => needed.contains(&true),
        }
    }

    fn access(&mut self, statement: &Statement, position: usize) -> bool {
        let access = &statement.accesses[position];
        let is_measured = self.measured.contains(&access.array) && matches!(access.subscripts[0], Subscript::Data(_));
        let each = |subscript: &Subscript| match subscript {
            Subscript::Data(value) => (is_measured && self.take(statement, value)) | self.expr(statement, value),
            Subscript::Affine(_) => false,
        };
        access.subscripts.iter().map(each).fold(false, |any, needed| any | needed)
    }
}

/// One of the `measured` arrays, if subscripts depend on an array that the region writes.
pub fn unbounded(scop: &Scop, measured: &BTreeSet<usize>) -> Option<usize> {
    let is_unknown = |&id: &usize| {
        !scop.arrays[id].dims.is_empty() && (scop.is_written(id) || scop.arrays[id].storage == Storage::Temporary)
    };
    let mut indirect = scop.accesses().filter(|access| matches!(access.subscripts.first(), Some(Subscript::Data(_))));
    let blamed = indirect.find(|access| measured.contains(&access.array))?;
    subscript_inputs(scop, measured).iter().any(is_unknown).then_some(blamed.array)
}

/// The positions of objects that must be tested to be apart; the first is written.
pub fn pairs(site: &Site, scop: &Scop, objects: &[Object]) -> Vec<(usize, usize)> {
    let written = |at: usize| objects[at].array.filter(|&array| scop.is_written(array));
    // C lets only characters overwrite a pointer, and compilers what is marked so.
    let can_store_to = |written: &Object, array: usize, other: &Object| {
        let is_pointer = site.program.variables[other.variable].is_pointer && !other.is_target;
        !is_pointer
            || scop.arrays[array].element.bytes() == 1
            || site.program.variables[written.variable].attributes.may_alias
    };
    let all = (0..objects.len()).flat_map(|a| (0..objects.len()).map(move |b| (a, b)));
    let once = all.filter(|&(a, b)| a < b || written(b).is_none());
    let stored = once.filter(|&(a, b)| written(a).is_some_and(|array| can_store_to(&objects[a], array, &objects[b])));
    stored
        .filter(|&(a, b)| reaches(site, &objects[a], &objects[b]) || reaches(site, &objects[b], &objects[a]))
        .collect()
}

/// Whether C allows an access to `from`, through the pointer that leads to it, to touch `to`.
fn reaches(site: &Site, from: &Object, to: &Object) -> bool {
    let (program, other) = (site.program, &site.program.variables[to.variable]);
    let root = |id: VariableId| program.parents(id).last().unwrap_or(id);
    let is_anywhere = |it: &Object| !it.is_target && program.variables[it.variable].frozen().is_some();
    let way = |it: &Object| match it.is_target || is_anywhere(it) {
        true => Some(it.variable),
        false => program
            .pointers_to(it.variable)
            .next()
            .or(Some(root(it.variable)).filter(|&id| program.variables[id].is_reference)),
    };
    let as_passed = |id: VariableId| program.variables[id].home == Home::Parameter && site.is_as_declared(id);
    let is_restrict = |id: VariableId| program.variables[id].is_restrict;
    match (way(from), way(to)) {
        (None, _) => false,
        (Some(a), Some(b)) if a == b => is_anywhere(from) != is_anywhere(to),
        (Some(a), Some(b)) => !(as_passed(a) && as_passed(b) && (is_restrict(a) || is_restrict(b))),
        (Some(_), None) if other.is_const || other.is_scalar() && other.is_private() => false,
        (Some(a), None) => !(as_passed(a) && (is_restrict(a) || other.is_automatic() && !other.is_captured)),
    }
}
