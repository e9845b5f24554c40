//! Each access's stride along a loop, read from the generated loops as the back end reads it.

use std::collections::BTreeSet;

use super::{AccessReview, Built};
use crate::codegen::{Ast, For, Node, NodeKind, Stride, calls, interleaved_stores, stride};
use crate::emit::llvm;
use crate::model::{Access, AccessKind, Body, Expr, ExprKind, Scop, Subscript, statement_name};
use crate::poly::{Affine, Var};

/// One access of a statement of the input, as the lanes of a loop would make it.
pub struct Moving<'a> {
    pub statement: usize,
    pub access: &'a Access,
    pub stride: Stride,
    masked: bool,
}

/// The generated loops that stand for loop `id`, each with its depth.
fn copies_of(ast: &Ast, id: usize) -> Vec<(usize, &For)> {
    fn collect<'a>(nodes: &'a [Node], id: usize, depth: usize, into: &mut Vec<(usize, &'a For)>) {
        for node in nodes {
            match &node.kind {
                NodeKind::For(nest) if nest.origin == Some(id) => into.push((depth, nest)),
                NodeKind::For(nest) => collect(&nest.body, id, depth + 1, into),
                NodeKind::If { then, otherwise, .. } => {
                    [then, otherwise].iter().for_each(|arm| collect(arm, id, depth, into))
                }
                NodeKind::Vector(vector) => collect(&vector.body, id, depth, into),
                NodeKind::Call(_) => {}
            }
        }
    }
    let mut found = Vec::new();
    collect(&ast.body, id, 0, &mut found);
    found
}

/// The width of the vector code for loop `id`, if there is any.
pub fn width_of(ast: &Ast, id: usize) -> Option<u32> {
    let mut width = None;
    ast.walk(&mut |node| match &node.kind {
        NodeKind::Vector(vector) if vector.origin == Some(id) => width = Some(vector.width),
        _ => {}
    });
    width
}

/// The statements of the input that have vector code.
pub fn vectorized_statements(ast: &Ast) -> BTreeSet<usize> {
    let mut statements = BTreeSet::new();
    ast.walk(&mut |node| {
        if let NodeKind::Vector(vector) = &node.kind {
            statements.extend(calls(&vector.body).iter().filter_map(|call| ast.origins[call.statement]));
        }
    });
    statements
}

/// The accesses in loop `id`, each once, in order.
pub fn along(ast: &Ast, id: usize) -> Vec<Moving<'_>> {
    let mut all: Vec<Moving> = Vec::new();
    for (depth, nest) in copies_of(ast, id) {
        let in_lanes = |var| match var {
            Var::Loop(at) if at == depth => Some(Affine::from(var) + Affine::from(Var::Lane) * nest.step),
            Var::Lane => Some(0.into()),
            _ => None,
        };
        for call in calls(&nest.body) {
            let Some(origin) = ast.origins[call.statement] else { continue };
            let statement = &ast.scop.statements[call.statement];
            let args: Vec<Affine> = call.args.iter().map(|arg| arg.substitute(&in_lanes)).collect();
            let conditional = statement.conditional_accesses();
            for (at, access) in statement.accesses.iter().enumerate() {
                let same = |known: &Moving| {
                    (known.statement, known.access.kind) == (origin, access.kind) && known.access.text == access.text
                };
                if !all.iter().any(same) {
                    let stride = stride(&ast.scop, statement, access, &args, Var::Lane);
                    let is_record = |it: &Subscript| {
                        it.as_sum().terms.iter().all(|(_, term)| matches!(term.kind, ExprKind::Load(at) if statement.accesses[at].subscripts.is_empty())) && !it.as_sum().affine.at(&args).mentions(Var::Lane)
                    };
                    let stride =
                        if call.is_seldom && access.subscripts.iter().all(is_record) { Stride::Zero } else { stride };
                    let masked = call.mask.is_some() || access.guard.is_some() || conditional.contains(&at);
                    all.push(Moving { statement: origin, access, stride, masked });
                }
            }
        }
    }
    all
}

/// The accesses of loop `id`, as they are lowered `in_lanes`, where that has vector code for it.
pub fn review(current: &Built, in_lanes: Option<&Built>, id: usize) -> Vec<AccessReview> {
    let built = in_lanes.filter(|built| width_of(&built.ast, id).is_some()).unwrap_or(current);
    let ast = &built.ast;
    let mut interleaved = Vec::new();
    ast.walk(&mut |node| match &node.kind {
        NodeKind::Vector(vector) if vector.origin == Some(id) => {
            interleaved.extend(interleaved_stores(&ast.scop, vector).concat())
        }
        _ => {}
    });
    let is_interleaved = |moving: &Moving| {
        interleaved
            .iter()
            .any(|(call, at)| std::ptr::eq(&ast.scop.statements[call.statement].accesses[*at], moving.access))
    };
    let describe = |moving: Moving| {
        let (access, is) = (moving.access, |array: usize| array == moving.access.array);
        let accumulates = copies_of(ast, id)
            .iter()
            .flat_map(|(_, nest)| &nest.cells)
            .any(|cell| is(cell.array) && cell.reduction.is_some());
        let private = built.judgement.private.get(&id).is_some_and(|arrays| arrays.iter().copied().any(is));
        let (stride, elements) = match moving.stride {
            Stride::Zero => ("zero", None),
            Stride::Unit => ("unit", None),
            Stride::Reverse => ("reverse", None),
            Stride::Constant(elements) => ("constant", elements),
            Stride::Wrapping | Stride::Unknown => ("unknown", None),
        };
        let lowering = match moving.stride {
            Stride::Zero if accumulates => "vector accumulator",
            Stride::Constant(_) if is_interleaved(&moving) => "shuffle and one wide store with its neighbours",
            Stride::Zero if private => "vector register, a value for each lane",
            _ => llvm::lowering(&moving.stride, access.kind, moving.masked),
        };
        AccessReview {
            statement: statement_name(moving.statement),
            text: access.text.clone(),
            kind: if access.kind == AccessKind::Read { "read" } else { "write" }.to_owned(),
            stride: stride.to_owned(),
            elements,
            lowering: lowering.to_owned(),
        }
    };
    along(ast, id).into_iter().map(describe).collect()
}

/// The functions that these statements call and that have no vector form.
pub fn scalar_functions(scop: &Scop, statements: &[usize]) -> Vec<String> {
    let mut names = BTreeSet::new();
    for &statement in statements {
        let Body::Actions(actions) = &scop.statements[statement].body else {
            names.insert(format!("the opaque body of {}", statement_name(statement)));
            continue;
        };
        let mut note = |expr: &Expr| match &expr.kind {
            ExprKind::Call(name, _) if !crate::model::has_vector_form(name) => names.extend([name.clone()]),
            _ => {}
        };
        actions.iter().for_each(|action| action.walk(&mut |action| action.expr().walk(&mut note)));
    }
    names.into_iter().collect()
}
