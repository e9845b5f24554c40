//! Declarations and assignments.

use super::Walker;
use super::frozen::Freezing;
use super::index::Trust;
use super::terms::{Address, Integer, cast, computed};
use crate::base::limits::INITIALISED;
use crate::front::refusal::{Cause, NotAffine, Reading, Refusal, VariableFault};
use crate::front::syntax::{self, ExprKind as Source, Extent, Stmt, Ty, VariableId, constant};
use crate::model::{AccessKind, Action, Binary, Expr, ExprKind, Type};

impl Walker<'_> {
    pub(super) fn type_declaration(&self, stmt: &Stmt) -> Reading<Vec<Action>> {
        let is_outermost = |own: &Stmt| !own.declarations().is_empty() && own.range.contains(&stmt.range.start);
        let has_sizes = stmt.part().named().next().is_some() || stmt.all().any(|part| part.called().is_some());
        match self.site.statements.iter().any(is_outermost) || has_sizes {
            true => Err(Refusal::new(stmt.range.start, Cause::LateType)),
            false => Ok(Vec::new()),
        }
    }

    pub(super) fn declaration(
        &mut self,
        stmt: &Stmt,
        id: VariableId,
        sizes: &[syntax::Expr],
        initialiser: Option<&syntax::Expr>,
    ) -> Reading<Vec<Action>> {
        let (variable, hoisted, at) = (self.variable(id), self.out.hoisted.contains(&id), stmt.range.start);
        if let Some(size) = sizes.iter().find(|size| !variable.is_scalar() && size.has_effects()) {
            // An effect there is refused with its own cause.
            self.settled(Trust::Possible, |this| this.affine(size))?;
        }
        if variable.constant.is_some() && !hoisted {
            return Ok(Vec::new());
        }
        let is_listed = initialiser.is_some_and(|value| matches!(value.kind, Source::List(_)));
        let in_macro = self.program.in_macro(at) && self.program.in_macro(stmt.range.end - 1);
        if !variable.is_automatic()
            || variable.is_reference
            || hoisted && (variable.is_pointer || variable.attributes.any || is_listed || in_macro)
        {
            return self.fault(at, id, VariableFault::Outlives);
        }
        self.known.remove(&id);
        self.pointers.remove(&id);
        if let Some(call) = initialiser.filter(|value| value.ty.record().is_some() && value.part().called().is_some()) {
            return Err(self.unsupported(call));
        }
        let storage = (!variable.is_pointer).then(|| self.whole_variable(at, id)).transpose()?;
        let Some(value) = initialiser else { return Ok(Vec::new()) };
        let ty = variable.ty.clone();
        let target = syntax::Expr { kind: Source::Variable(id), ty: ty.clone(), range: at..at };
        match storage {
            Some((array, element)) if !variable.is_scalar() => self.initialise_array(&target, value, &array, element),
            _ => {
                let kind = Source::Assign { how: None, target: Box::new(target), value: Box::new(value.clone()) };
                self.assignment(&syntax::Expr { kind, ty, range: stmt.range.clone() })
            }
        }
    }

    fn initialise_array(
        &mut self,
        target: &syntax::Expr,
        list: &syntax::Expr,
        array: &Address,
        element: Type,
    ) -> Reading<Vec<Action>> {
        let extents = target.variable().map_or(&[][..], |id| &self.variable(id).extents);
        let (values, length) = match (&list.kind, extents) {
            (Source::List(values), &[Extent::Fixed(length @ ..=INITIALISED)])
                if values.iter().all(|it| it.number().is_some()) =>
            {
                (values, length)
            }
            _ => return Err(Refusal::new(list.range.start, Cause::Initialiser)),
        };
        let assign = |position: i64| {
            let value = match values.get(position as usize) {
                Some(value) => self.value(value)?,
                None => Expr::new(Type::INT, ExprKind::Int(0)),
            };
            let target = self.access(&array.element(position), AccessKind::Write, target);
            self.accesses[target].text += &format!("[{position}]");
            Ok(Action::Assign { target, value: cast(value, element) })
        };
        (0..length).map(assign).collect()
    }

    /// The value that an assignment or a step gives to an integer variable.
    pub(super) fn assigned_integer(&mut self, expr: &syntax::Expr) -> Reading<Integer> {
        let ty = expr.written().and_then(|id| self.variable(id).integer()).filter(|&ty| ty != Type::Bool);
        let (Some(ty), operands) = (ty, expr.operands()) else { return Err(self.because(expr, NotAffine::NotInteger)) };
        let Some((how, operand)) = expr.update() else { return self.converted(operands[1], ty) };
        let Some(operand_type) = operand.integer() else { return self.modular(&operand) };
        let common = Ty::Number(constant::common(how, ty, operand_type));
        let [a, b] =
            [operands[0], &operand].map(|it| Box::new(it.with(common.clone(), Source::Convert(Box::new(it.clone())))));
        self.converted(&expr.with(common, Source::Binary(how, a, b)), ty)
    }

    /// `expr` is an assignment or a step.
    pub(super) fn assignment(&mut self, expr: &syntax::Expr) -> Reading<Vec<Action>> {
        let Some(id) = expr.written() else { return self.store(expr) };
        let variable = self.variable(id);
        if variable.is_pointer {
            return self.set_pointer(expr, id).map(|()| Vec::new());
        }
        self.refuse_if_counting(id, expr.range.start)?;
        if self.survey.counters.contains(&id) {
            return self.assign_counter(expr, id).map(|()| Vec::new());
        }
        let follow = |this: &mut Self| this.settled(Trust::Likely, |this| this.assigned_integer(expr));
        let tracked = self.survey.indexing.contains(&id);
        let known = tracked.then(|| self.freezing(self.freezing_if_sure(), follow).ok()).flatten();
        let is_set_once = match variable.is_temporary() {
            true => !self.survey.written_again.contains(&id),
            false => variable.assigned.is_empty() && variable.is_private() && !self.lasts(id),
        };
        let stored = match &known {
            Some(_) if is_set_once || self.findings.unread.contains(&id) => {
                self.substituted.insert(id);
                Vec::new()
            }
            // Its new value does not depend on the old one, which frees the loop.
            Some(known) if self.out.inductions.contains(&id) && expr.update().is_some() => {
                let (address, ty) = self.place(expr.operands()[0])?;
                let target = self.access(&address, AccessKind::Write, expr.operands()[0]);
                vec![Action::Assign { target, value: computed(&known.value, ty) }]
            }
            _ => self.store(expr)?,
        };
        self.changed.insert(id);
        self.known.remove(&id);
        self.known.extend(known.map(|known| (id, known)));
        Ok(stored)
    }

    fn assign_counter(&mut self, expr: &syntax::Expr, id: VariableId) -> Reading<()> {
        let value =
            self.freezing(Freezing::All, |this| this.settled(Trust::Possible, |this| this.assigned_integer(expr)));
        let value =
            value.map_err(|refusal| refusal.within(|cause| Cause::InCounter(self.variable(id).name.clone(), cause)))?;
        self.changed.insert(id);
        self.set_counter(id, value, expr.range.start)
    }

    fn store(&mut self, expr: &syntax::Expr) -> Reading<Vec<Action>> {
        let operands = expr.operands();
        if !matches!(operands[0].ty, Ty::Number(_)) && operands[0].variable().is_none() {
            return Err(self.unsupported(operands[0]));
        }
        let (address, ty) = self.place(operands[0])?;
        let value = match expr.update() {
            None => self.value(operands[1])?,
            Some((how, operand)) => {
                let old = Expr::new(ty, ExprKind::Load(self.access(&address, AccessKind::Read, operands[0])));
                let operand = self.value(&operand)?;
                let common = constant::common(how, ty, operand.ty);
                let operand = if matches!(how, Binary::Shl | Binary::Shr) { operand } else { cast(operand, common) };
                Expr::new(common, ExprKind::Binary(how, Box::new(cast(old, common)), Box::new(operand)))
            }
        };
        let target = self.access(&address, AccessKind::Write, operands[0]);
        Ok(vec![Action::Assign { target, value: cast(value, ty) }])
    }
}
