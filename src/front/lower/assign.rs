//! Declarations and assignments.

use super::super::constant;
use super::super::syntax::{Extent, Home, Kind, Node, Ty};
use super::address::Address;
use super::index::{Integer, Trust};
use super::value::{cast, computed};
use super::{Lowerer, Lowering, refuse};
use crate::model::{AccessKind, Action, Binary, Expr, ExprKind, Type};

/// What an assignment does, and where it stores if its target has storage.
type Assigned = (Vec<Action>, Option<(Address, Type)>);

/// The element count up to which an array's initialiser becomes assignments.
const INITIALISED: i64 = 64;

impl Lowerer<'_> {
    pub(super) fn type_declaration(&self, node: &Node) -> Lowering<Vec<Action>> {
        let is_own =
            |statement: &Node| statement.kind == Kind::Declarations && statement.range.contains(&node.range.start);
        if self.site.statements.iter().any(is_own) || node.named().next().is_some() {
            refuse!(node, "this type must be declared before the region");
        }
        Ok(Vec::new())
    }

    pub(super) fn declaration(&mut self, node: &Node, id: usize) -> Lowering<Vec<Action>> {
        let (variable, hoisted) = (self.variable(id), self.out.hoisted.contains(&id));
        let initialiser = node.children.first();
        if variable.constant.is_some() && !hoisted {
            return Ok(Vec::new());
        }
        let movable = !variable.is_pointer && initialiser.is_none_or(|init| init.kind != Kind::List);
        if variable.home == Home::Static
            || hoisted
                && (!movable || self.program.in_macro(node.range.end - 1) && self.program.in_macro(node.range.start))
        {
            refuse!(node, "`{}` outlives the region, so it must be declared before it", variable.name);
        }
        if variable.is_pointer {
            return self.set_pointer(node, id).map(|()| Vec::new());
        }
        let (address, element) = self.whole_variable(node, id)?;
        self.known.remove(&id);
        match initialiser {
            None => Ok(Vec::new()),
            Some(list) if !variable.is_scalar() => self.initialise_array(node, list, &address, element),
            Some(_) => Ok(self.assignment(node)?.0),
        }
    }

    fn initialise_array(&mut self, node: &Node, list: &Node, array: &Address, element: Type) -> Lowering<Vec<Action>> {
        let extents = array.array.variable().map_or(&[][..], |id| &self.variable(id).extents);
        let flat = list.kind == Kind::List && list.children.iter().all(|value| value.number().is_some());
        let (&[Extent::Fixed(length @ ..=INITIALISED)], true) = (extents, flat) else {
            refuse!(list, "an array in a region can be initialised only by a plain list of up to {INITIALISED} values");
        };
        let assign = |position: i64| {
            let value = match list.children.get(position as usize) {
                Some(value) => self.value(value)?,
                None => Expr::new(Type::INT, ExprKind::Int(0)),
            };
            let target = self.touch(&array.element(position), AccessKind::Write, node);
            self.touches[target].text += &format!("[{position}]");
            Ok(Action::Assign { target, value: cast(value, element) })
        };
        (0..length).map(assign).collect()
    }

    /// The value that an assignment, a step or a declaration gives to an integer variable.
    pub(super) fn assigned_integer(&mut self, node: &Node) -> Lowering<Integer> {
        let ty = node.written().and_then(|id| self.variable(id).integer()).filter(|&ty| ty != Type::Bool);
        let Some(ty) = ty else { refuse!(node, "it is not a plain integer") };
        let converted = |operand: &Node, to: Type| Node {
            kind: Kind::Cast { written: false },
            ty: Ty::Number(to),
            range: operand.range.clone(),
            children: vec![operand.clone()],
        };
        let Some((how, operand)) = update(node) else {
            return self.converted(&node.children[node.children.len() - 1], ty);
        };
        let Some(operand_type) = operand.integer() else { return self.modular(&operand) };
        let common = constant::common(how, ty, operand_type);
        let children = vec![converted(&node.children[0], common), converted(&operand, common)];
        let range = node.range.clone();
        self.converted(&Node { kind: Kind::Binary(how), ty: Ty::Number(common), range, children }, ty)
    }

    pub(super) fn assignment(&mut self, node: &Node) -> Lowering<Assigned> {
        let Some(id) = node.written() else { return self.store(node) };
        let variable = self.variable(id);
        if variable.is_pointer {
            return self.set_pointer(node, id).map(|()| (Vec::new(), None));
        }
        self.changed.insert(id);
        self.refuse_if_counting(id, node)?;
        if self.counters.contains(&id) {
            return self.assign_counter(node, id).map(|actions| (actions, None));
        }
        let tracked = self.indexing.contains(&id);
        let known = tracked.then(|| self.settled(Trust::Likely, |this| this.assigned_integer(node)).ok()).flatten();
        let only_names = variable.assigned.is_empty() && variable.is_private() && !self.lasts(id);
        let stored = match &known {
            Some(_) if only_names => {
                self.substituted.insert(id);
                (Vec::new(), None)
            }
            // Its new value does not depend on the old one, which frees the loop.
            Some(known) if self.out.inductions.contains(&id) && update(node).is_some() => {
                let (address, ty) = self.place(&node.children[0])?;
                let target = self.touch(&address, AccessKind::Write, &node.children[0]);
                (vec![Action::Assign { target, value: computed(&known.value, ty) }], Some((address, ty)))
            }
            _ => self.store(node)?,
        };
        self.known.remove(&id);
        self.known.extend(known.map(|known| (id, known)));
        Ok(stored)
    }

    fn assign_counter(&mut self, node: &Node, id: usize) -> Lowering<Vec<Action>> {
        // In `i = j = 0`, the inner assignment is done first, and its target then stands for it.
        let (mut actions, mut node) = (Vec::new(), node.clone());
        let last = node.children.len() - 1;
        if let (Kind::Assign(None), Some(_)) = (&node.children[last].kind, node.children[last].written()) {
            actions = self.assignment(&node.children[last])?.0;
            node.children[last] = node.children[last].children[0].clone();
        }
        let subject = format!("the value given to the loop counter `{}` is not affine", self.variable(id).name);
        let value = self.settled(Trust::Possible, |this| this.assigned_integer(&node));
        self.set_counter(id, value.map_err(|refusal| refusal.context(subject))?, &node)?;
        Ok(actions)
    }

    fn store(&mut self, node: &Node) -> Lowering<Assigned> {
        let target = if let Kind::Declare(_) = node.kind { node } else { &node.children[0] };
        let (address, ty) = self.place(target)?;
        let (mut actions, value) = match update(node) {
            None => self.assigned_value(&node.children[node.children.len() - 1])?,
            Some((how, operand)) => {
                let old = Expr::new(ty, ExprKind::Load(self.touch(&address, AccessKind::Read, target)));
                let operand = self.value(&operand)?;
                let common = constant::common(how, ty, operand.ty);
                let operand = if matches!(how, Binary::Shl | Binary::Shr) { operand } else { cast(operand, common) };
                (Vec::new(), Expr::new(common, ExprKind::Binary(how, Box::new(cast(old, common)), Box::new(operand))))
            }
        };
        let target = self.touch(&address, AccessKind::Write, target);
        actions.push(Action::Assign { target, value: cast(value, ty) });
        Ok((actions, Some((address, ty))))
    }

    /// The right side of an assignment. In `a = b = c`, `b` is assigned and then read back.
    fn assigned_value(&mut self, node: &Node) -> Lowering<(Vec<Action>, Expr)> {
        if !matches!(node.bare().kind, Kind::Assign(_)) {
            return Ok((Vec::new(), self.value(node)?));
        }
        let inner = node.bare();
        let (actions, stored) = self.deeper(inner, |this| this.assignment(inner))?;
        let value = match stored {
            None => self.value(&inner.children[0])?,
            Some((address, _)) if address.depends_on_data() => return Err(self.unsupported(inner)),
            Some((address, ty)) => {
                Expr::new(ty, ExprKind::Load(self.touch(&address, AccessKind::Read, &inner.children[0])))
            }
        };
        let ty = node.number().unwrap_or(value.ty);
        Ok((actions, cast(value, ty)))
    }
}

/// The operation and the right operand of `x += e` or `x++`.
pub fn update(node: &Node) -> Option<(Binary, Node)> {
    let one =
        || Node { kind: Kind::Int(1), ty: Ty::Number(Type::INT), range: node.range.clone(), children: Vec::new() };
    match node.kind {
        Kind::Assign(Some(how)) => Some((how, node.children[1].clone())),
        Kind::Step { how, .. } => Some((how, one())),
        _ => None,
    }
}
