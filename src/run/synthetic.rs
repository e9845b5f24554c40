//! Bodies for opaque statements. Each hashes what it reads into what it writes, so that any read which
//! sees another write than it did before shows in the outputs.

use std::rc::Rc;

use crate::codegen::Ast;
use crate::model::{AccessKind, Action, Binary, Body, Expr, ExprKind, Scop, Statement, Type};
use crate::poly::Var;

const HASH: Type = Type::Int { bits: 64, signed: false };
/// An odd number with no pattern in its bits.
const MIXER: i64 = 0x2545_f491_4f6c_dd1d;

pub fn is_opaque(scop: &Scop) -> bool {
    scop.statements.iter().any(|statement| statement.body == Body::Opaque)
}

pub fn with_hash_bodies(ast: &Ast) -> Ast {
    let mut scop = Scop::clone(&ast.scop);
    for id in (0..scop.statements.len()).filter(|&id| ast.scop.statements[id].body == Body::Opaque) {
        let seed = ast.origins.get(id).copied().flatten().unwrap_or(id);
        scop.statements[id].body = Body::Actions(hash_body(&ast.scop, &ast.scop.statements[id], seed));
    }
    Ast { scop: Rc::new(scop), ..ast.clone() }
}

fn binary(op: Binary, left: Expr, right: Expr) -> Expr {
    Expr::new(left.ty, ExprKind::Binary(op, Box::new(left), Box::new(right)))
}

fn cast(ty: Type, value: Expr) -> Expr {
    Expr::new(ty, ExprKind::Cast(Box::new(value)))
}

fn number(value: i64) -> Expr {
    Expr::new(HASH, ExprKind::Int(value))
}

fn mix(hash: Expr, value: Expr) -> Expr {
    binary(Binary::Mul, binary(Binary::BitXor, hash, value), number(MIXER))
}

fn hash_body(scop: &Scop, statement: &Statement, seed: usize) -> Vec<Action> {
    let iterators = (0..statement.iterators.len()).map(|at| Expr::new(HASH, ExprKind::Index(Var::Iter(at).into())));
    let instance = iterators.fold(mix(number(MIXER), number(seed as i64)), mix);
    let (mut hash, mut actions) = (instance.clone(), Vec::new());
    for (at, access) in statement.accesses.iter().enumerate() {
        let ty = scop.arrays[access.array].element;
        if access.kind == AccessKind::Read {
            let mut value = Expr::new(ty, ExprKind::Load(at));
            if ty.is_float() {
                value = cast(Type::LONG, binary(Binary::Mul, value, Expr::new(ty, ExprKind::Float(65536.0))));
            }
            hash = mix(hash, cast(HASH, value));
            continue;
        }
        // The top bits are the best mixed, and 24 of them are exact in a float.
        let kept = if ty == Type::Bool { 1 } else { 24 };
        let value = binary(Binary::Shr, std::mem::replace(&mut hash, instance.clone()), number(64 - kept));
        actions.push(Action::Assign { target: at, value: cast(ty, value) });
    }
    actions
}
