//! Puts calls in line, and binds their parameters, references and structs.

use std::ops::Range;

use super::expressions::is_divisible;
use super::{Frame, Lowering};
use crate::base::limits::NESTING;
use crate::front::normal::jumps::Skipping;
use crate::front::normal::library::{classification, library_name, pure_function};
use crate::front::refusal::{Cause, Refusal, VariableFault};
use crate::front::syntax::*;
use crate::model::Binary;
use crate::poly::Compare;

/// How many expressions may be put in line for one region, and how deeply calls may nest.
const WORK: usize = 6000;
const FRAMES: usize = 12;
/// The largest function that is put in line, in nodes.
const LARGEST: usize = 3000;
/// Up to this many elements, `memcpy` and `memset` are assignments, and above it a loop.
const UNROLLED: i128 = 8;

/// It is the address of a scalar or a struct, which no subscript can move.
pub(super) fn names_an_object(address: &Expr) -> bool {
    matches!(&address.kind, ExprKind::AddressOf(it) if it.variable().is_some() || matches!(it.kind, ExprKind::List(_)))
}

impl Lowering<'_> {
    pub(super) fn variable(&mut self, own: Expr, id: VariableId) -> Expr {
        if let Some(bound) = self.bindings.get(&id) {
            self.is_altered |= self.frames.is_empty();
            return bound.clone();
        }
        let (variable, site) = (&self.program.variables[id], self.site);
        if self.frames.is_empty() {
            return own;
        }
        if let Some(value) = variable.constant {
            return Expr { kind: ExprKind::Int(value), ..own };
        }
        let is_its_own = |at: usize| site.function.start.is_some_and(|start| (start..site.range.end).contains(&at));
        let is_in_scope = match variable.home {
            Home::Global | Home::Extern => {
                let mut locals = site
                    .function
                    .parameters
                    .iter()
                    .copied()
                    .chain(site.function.parts().filter_map(|it| it.stmt()?.declared()));
                variable.at < site.range.start && !locals.any(|it| self.program.variables[it].name == variable.name)
            }
            _ => is_its_own(variable.at) || site.function.parameters.contains(&id),
        };
        if !is_in_scope {
            let cause = Cause::Variable(variable.name.clone(), VariableFault::OutOfScope);
            self.unwritable.get_or_insert(Refusal::new(self.call_at, cause));
        }
        own
    }

    pub(super) fn declare(
        &mut self,
        range: &Range<usize>,
        id: VariableId,
        sizes: &[Expr],
        initialiser: Option<&Expr>,
        out: &mut Vec<Stmt>,
    ) {
        let own = &self.program.variables[id];
        if !own.is_automatic() && !self.frames.is_empty() {
            return;
        }
        let value = initialiser.map(|value| self.value(value, out));
        let is_free = own.is_automatic() && !self.hoisted.contains(&id) && !own.attributes.cleanup && !own.is_volatile;
        match (is_free.then(|| self.alias(id, value.clone(), range.start, out)).flatten(), self.frames.is_empty()) {
            (Some(bound), true) => {
                self.pinned.extend(bound.part().named());
                self.is_altered = true;
                self.bindings.insert(id, bound);
            }
            (None, true) => {
                let sizes = sizes.iter().map(|size| self.value(size, out)).collect();
                out.push(Stmt::invented(range, StmtKind::Declare { variable: id, sizes, initialiser: value }));
            }
            (bound, false) => {
                let bound = bound.unwrap_or_else(|| self.local_copy(id, value, out));
                self.bindings.insert(id, bound);
            }
        }
    }

    /// What stands for a reference, for a pointer that stays on one object, or for a struct.
    fn alias(&mut self, id: VariableId, value: Option<Expr>, at: usize, out: &mut Vec<Stmt>) -> Option<Expr> {
        let own = &self.program.variables[id];
        let stays = own.is_pointer && own.assigned.is_empty() && !own.address_taken;
        match value {
            Some(address) if own.is_reference => {
                let is_chosen = matches!(address.kind, ExprKind::Select { .. });
                let address = if is_chosen { self.stored(&own.name, address, out) } else { address };
                Some(self.fixed_from(address.pointee(&own.ty), at, out))
            }
            Some(address) if stays && names_an_object(&address) => {
                Some(self.fixed_from(address.operands()[0].clone(), at, out).address())
            }
            value if own.ty.record().is_some() && is_divisible(&own.ty) && !own.is_reference => {
                let like = Expr { kind: ExprKind::List(Vec::new()), ty: own.ty.clone(), range: at..at };
                let object = self.object(&own.name, &like);
                // What has no value yet must not seem to have that of the call before.
                let value = value.or((!self.frames.is_empty()).then_some(like));
                value.into_iter().for_each(|value| self.initialise(object.clone(), value, out));
                Some(object)
            }
            _ => None,
        }
    }

    /// A called function's variable as one of the region.
    fn local_copy(&mut self, id: VariableId, value: Option<Expr>, out: &mut Vec<Stmt>) -> Expr {
        let copy = self.program.copy_of(id, self.call_at);
        let value = value.or(copy.number().map(|_| copy.literal(0.0)));
        match (copy.variable(), value) {
            (_, Some(value)) if is_divisible(&copy.ty) => self.initialise(copy.clone(), value, out),
            (Some(variable), value) => {
                let initialiser = value.map(|value| value.converted(&copy.ty));
                out.push(Stmt::invented(&copy.range, StmtKind::Declare { variable, sizes: Vec::new(), initialiser }));
            }
            _ => {}
        }
        copy
    }

    pub(super) fn fixed(&mut self, place: Expr, out: &mut Vec<Stmt>) -> Expr {
        self.fixed_from(place, 0, out)
    }

    /// The place that it names now, whatever the code from `at` on changes.
    fn fixed_from(&mut self, mut place: Expr, at: usize, out: &mut Vec<Stmt>) -> Expr {
        if !place.is_element() && !matches!(place.kind, ExprKind::Member { .. }) {
            return place;
        }
        for operand in place.operands_mut() {
            let stem = operand.root().map_or("at", |id| &self.program.variables[id].name);
            *operand = match operand.clone() {
                whole if whole.ty.is_aggregate() => self.fixed_from(whole, at, out),
                value if self.frames.is_empty() && self.stays_from(&value, at) => value,
                value => self.kept(stem, value, out),
            };
        }
        self.program.simplified(place)
    }

    fn stays_from(&self, value: &Expr, at: usize) -> bool {
        let stays = |expr: &Expr| match &expr.kind {
            _ if expr.ty.is_aggregate() => true,
            ExprKind::Member { field, .. } => field.form == FieldForm::Accessor,
            ExprKind::Variable(id) => {
                let own = &self.program.variables[*id];
                own.is_private() && own.assigned.iter().all(|&assigned| assigned < at)
            }
            _ => !expr.is_element(),
        };
        value.all().filter_map(Part::expr).all(stays)
    }

    fn can_inline(&self, id: FunctionId, count: usize) -> bool {
        let (function, variables) = (&self.program.functions[id], &self.program.variables);
        let is_as_copied = |id: VariableId| {
            let own = &variables[id];
            let is_fixed = !own.ty.is_aggregate() && !own.is_reference && !own.address_taken && own.assigned.is_empty();
            let is_captured = own.is_captured && !function.parameters.contains(&id);
            !is_captured || is_fixed
        };
        let has_captures = match function.captures {
            None | Some(Captures::Themselves) => true,
            Some(Captures::Copies) => function.body.part().named().all(is_as_copied),
            Some(Captures::State) => false,
        };
        // A function with loops is a region of its own, except to a loop that does nothing else.
        let is_innermost =
            matches!(self.site.statements, [only] if only.as_loop().is_some_and(|it| !it.body.has_loop()));
        let is_made_whole = |&object: &VariableId| {
            is_divisible(&variables[object].ty)
                && variables[object].ty.record().is_some_and(|it| !it.has_constructed_members)
        };
        !function.is_opaque
            && !function.is_pattern
            && function.parameters.len() == count
            && has_captures
            && function.constructed.iter().all(is_made_whole)
            && (is_innermost || !function.body.has_loop())
            && self.frames.iter().all(|frame| frame.function != id)
            && (self.work < WORK && self.frames.len() < FRAMES && self.depth < NESTING)
            && function.parts().nth(LARGEST).is_none()
            && !self.is_hopeless
    }

    pub(super) fn call(
        &mut self,
        here: Expr,
        name: &str,
        function: Option<FunctionId>,
        arguments: &[Expr],
        out: &mut Vec<Stmt>,
    ) -> Expr {
        if let Some(id) = function.filter(|&id| self.can_inline(id, arguments.len())) {
            return self.inline(here, id, arguments, out);
        }
        let arguments: Vec<Expr> = arguments.iter().map(|argument| self.value(argument, out)).collect();
        let call =
            Expr { kind: ExprKind::Call { name: name.to_owned(), function, arguments: arguments.clone() }, ..here };
        let is_whole = |it: &Expr| !it.has_effects();
        let builtin = name.strip_prefix("__builtin_").filter(|_| arguments.iter().skip(1).all(is_whole));
        let known =
            builtin.and_then(|builtin| classification(builtin, &call, &arguments)).map(|it| it.converted(&call.ty));
        match known.or_else(|| function.is_none().then(|| self.fill(library_name(name), &arguments, out)).flatten()) {
            Some(value) => value,
            None if function.is_none() => {
                let value = self.of_aggregates(call, out);
                let is_known = self.program.unknown_functions.contains(name) || pure_function(&value).is_some();
                self.is_hopeless |= value.part().called().is_some() && !is_known;
                value
            }
            None => call,
        }
    }

    fn inline(&mut self, here: Expr, id: FunctionId, arguments: &[Expr], out: &mut Vec<Stmt>) -> Expr {
        let (function, at) = (&self.program.functions[id], here.range.start);
        let mut bound = Vec::new();
        for (&parameter, argument) in function.parameters.iter().zip(arguments) {
            let value = Some(self.value(argument, out));
            self.enter(id, at, None);
            let own =
                self.alias(parameter, value.clone(), at, out).unwrap_or_else(|| self.local_copy(parameter, value, out));
            self.frames.pop();
            bound.push((parameter, own));
        }
        self.bindings.extend(bound);
        let like = |ty: &Ty| Expr { kind: ExprKind::List(Vec::new()), ty: ty.clone(), range: at..at };
        let ty = function.constructed.map_or(&function.result, |object| &self.program.variables[object].ty);
        let result = (*ty != Ty::Void).then(|| self.object(&format!("{}_result", function.name), &like(ty)));
        if let (Some(this), Some(object)) = (function.constructed, &result) {
            self.initialise(object.clone(), like(ty), out);
            self.bindings.insert(this, object.clone());
        }
        self.enter(id, at, result.clone());
        function.prologue.iter().for_each(|expr| self.effect(expr, out));
        let body = self.statement(&function.body);
        self.frames.pop();
        let skipping = Skipping { program: self.program, is_jump: &|kind| matches!(kind, StmtKind::Return(_)) };
        out.extend(skipping.among(vec![body]).iter().flat_map(Stmt::flattened).map(opened));
        result
            .map_or(here.int(0), |result| if here.ty.record().is_some() { result } else { result.converted(&here.ty) })
    }

    fn enter(&mut self, function: FunctionId, at: usize, result: Option<Expr>) {
        if self.frames.is_empty() {
            self.call_at = at;
        }
        self.frames.push(Frame { function, result });
    }

    /// `memcpy`, and `memset` to zero or of bytes, as stores of whole elements.
    fn fill(&mut self, name: &str, arguments: &[Expr], out: &mut Vec<Stmt>) -> Option<Expr> {
        let ("memcpy" | "memset", [to, from, size]) = (name, arguments) else { return None };
        let uncast = |pointer: &Expr| match &pointer.kind {
            ExprKind::Cast(inner) if inner.ty.is_address() => Expr::clone(inner),
            _ => pointer.clone(),
        };
        let item = |pointer: &Expr| match pointer.ty.target()? {
            Target { element: Element::Number(ty), lengths, .. } if lengths.len() == 1 => Some(*ty),
            _ => None,
        };
        let (target, source) = (uncast(to), uncast(from));
        let ty = item(&target).filter(|&ty| {
            if name == "memcpy" {
                item(&source) == Some(ty)
            } else {
                source.is_null() || ty.bytes() == 1 && ty != crate::model::Type::Bool
            }
        })?;
        let (bytes, ty) = (size.literal(f64::from(ty.bytes())), Ty::Number(ty));
        let (target, source) = (self.kept("to", target, out), self.kept("from", source, out));
        let store = |index: Expr| {
            let element = |pointer: &Expr| self.program.simplified(pointer.clone().element(index.clone(), &ty));
            element(&target).set_to(if name == "memcpy" { element(&source) } else { source.clone() })
        };
        let (count, rest) = (size.clone().binary(Binary::Div, bytes.clone()), size.clone().binary(Binary::Rem, bytes));
        match (constant::value(self.program, &count), constant::value(self.program, &rest)) {
            (Some(count @ ..=UNROLLED), Some(0)) => out.extend((0..count).map(|at| store(to.int(at as i64)))),
            _ => {
                let (counter, at) = (self.program.temporary("element", &to.long(0)), to.range.start..to.range.start);
                let (cond, body) =
                    (counter.clone().compare(Compare::Lt, count.converted(&Ty::LONG)), store(counter.clone()));
                out.push(Stmt::invented(&at, StmtKind::Assume(rest.compare(Compare::Eq, size.literal(0.0)))));
                out.push(Stmt::counted(&at, &counter, cond, body));
                self.pinned.extend(counter.variable());
            }
        }
        Some(target)
    }
}

/// Without the blocks in its arms, whose variables are all distinct.
fn opened(stmt: &Stmt) -> Stmt {
    let mut stmt = stmt.clone();
    let bodies = match &mut stmt.kind {
        StmtKind::If { arms, .. } => arms.as_mut_slice(),
        StmtKind::Loop(it) => std::slice::from_mut(&mut it.body),
        _ => &mut [],
    };
    for body in bodies {
        *body = Stmt::block(&body.range, body.flattened().into_iter().map(opened).collect());
    }
    stmt
}
