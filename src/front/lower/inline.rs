//! Calls of small pure functions, such as `min`, are replaced by what they return.

use super::super::syntax::{Function, Kind, Node};
use super::Lowerer;

/// The largest expression that a call may become, in nodes.
const LARGEST: usize = 4096;

/// What statements that do nothing but test and return give, as one expression.
fn returned(statements: &[Node]) -> Option<Node> {
    let (first, rest) = statements.split_first()?;
    match (&first.kind, first.children.as_slice()) {
        (Kind::Other("`return`"), [value]) => Some(value.clone()),
        (Kind::If, [cond, then, otherwise @ ..]) if statements.len() <= 16 => {
            let then = returned(then.statements())?;
            let otherwise = returned(otherwise.first().map_or(rest, Node::statements))?;
            let ty = then.ty.clone();
            Some(Node {
                kind: Kind::Select,
                ty,
                range: first.range.clone(),
                children: vec![cond.clone(), then, otherwise],
            })
        }
        _ => None,
    }
}

fn substitute(node: &mut Node, function: &Function, call: &Node) {
    match function.parameters.iter().position(|&parameter| node.variable() == Some(parameter)) {
        Some(position) => *node = call.children[position].clone(),
        None => {
            node.range = call.range.clone();
            node.children.iter_mut().for_each(|child| substitute(child, function, call));
        }
    }
}

impl Lowerer<'_> {
    pub(super) fn inlined(&self, call: &Node) -> Option<Node> {
        let Kind::Call(name) = &call.kind else { return None };
        let function = self.program.function(name)?;
        let mut body = returned(&function.body.children)?;
        let passed = |(&id, argument): (&usize, &Node)| {
            let parameter = self.variable(id);
            let is_plain = parameter.is_scalar() && parameter.is_private() && parameter.assigned.is_empty();
            is_plain
                && parameter.element.is_some()
                && parameter.element == argument.number()
                && loses_no_effect(&body, id, argument)
        };
        let is_own = |id: usize| function.parameters.contains(&id) || self.variable(id).constant.is_some();
        let recurs = body.all().any(|node| node.kind == call.kind);
        let fits = function.parameters.len() == call.children.len()
            && function.parameters.iter().zip(&call.children).all(passed);
        if !fits || recurs || !body.named().all(is_own) || body.ty != call.ty {
            return None;
        }
        substitute(&mut body, function, call);
        let is_small = body.all().nth(LARGEST).is_none();
        is_small.then_some(body)
    }
}

/// An argument's side effects are refused where it is used, so one that is not used must have none.
fn loses_no_effect(body: &Node, parameter: usize, argument: &Node) -> bool {
    let acts = |node: &Node| matches!(node.kind, Kind::Assign(_) | Kind::Step { .. } | Kind::Call(_) | Kind::Other(_));
    body.all().any(|node| node.variable() == Some(parameter)) || !argument.all().any(acts)
}
