//! isl's AST builder, which isl-rs does not wrap, read back as plain data.

use std::ffi::{CStr, CString, c_char, c_int, c_void};

use super::affine::{Affine, Compare, Cond, Rounding, Var};
use super::context::{check_deadline, failure, with_context};
use super::handle::{Operand, Outcome, PwAff, Set, UnionSet, checked, owned_text};
use super::ops::Dim;
use crate::base::diag::{Result, bail};

unsafe extern "C" {
    fn isl_ast_build_from_context(set: usize) -> usize;
    fn isl_ast_build_free(build: usize) -> usize;
    fn isl_ast_build_set_iterators(build: usize, names: usize) -> usize;
    fn isl_id_list_alloc(ctx: usize, room: c_int) -> usize;
    fn isl_id_list_add(list: usize, id: usize) -> usize;
    fn isl_ast_build_node_from_schedule(build: usize, schedule: usize) -> usize;
    fn isl_ast_build_expr_from_set(build: usize, set: usize) -> usize;
    fn isl_ast_build_expr_from_pw_aff(build: usize, value: usize) -> usize;
    fn isl_ast_node_get_type(node: usize) -> c_int;
    fn isl_ast_expr_get_type(expr: usize) -> c_int;
    fn isl_ast_expr_op_get_type(expr: usize) -> c_int;
    fn isl_id_alloc(ctx: usize, name: *const c_char, user: *mut c_void) -> usize;
    fn isl_id_get_name(id: usize) -> *const c_char;
    fn isl_printer_to_str(ctx: usize) -> usize;
    fn isl_printer_set_yaml_style(printer: usize, style: c_int) -> usize;
    fn isl_printer_print_schedule(printer: usize, schedule: usize) -> usize;
    fn isl_printer_get_str(printer: usize) -> *mut c_char;
    fn isl_printer_free(printer: usize) -> usize;
}

/// A schedule tree in the form that isl is given it.
#[derive(Debug)]
pub enum Tree {
    /// Statement instances. Each leaf has a tuple name of its own.
    Leaf(Set),
    Sequence(Vec<Tree>),
    /// One loop under a mark, with its value for each leaf below it.
    Loop {
        mark: String,
        values: Vec<PwAff>,
        atomic: bool,
        body: Box<Tree>,
    },
}

/// isl's AST. `Var::Loop(d)` is the counter of the enclosing `For` at depth `d`.
#[derive(Debug)]
pub enum IslNode {
    For { first: Affine, last: Affine, step: i64, body: Vec<IslNode> },
    If { cond: Cond, then: Vec<IslNode>, otherwise: Vec<IslNode> },
    Mark { name: String, body: Vec<IslNode> },
    Call { name: String, args: Vec<Affine> },
}

/// Hands a value's pointer to an isl function that takes it over.
macro_rules! give {
    ($value:expr) => {{
        let mut value = $value;
        value.do_not_free_on_drop();
        value.ptr
    }};
}

fn given(pointer: usize) -> Result<usize> {
    if pointer == 0 { Err(failure("cannot generate code for this schedule")) } else { Ok(pointer) }
}

/// How the loops of a [`Tree`] are grouped into isl's bands.
#[derive(Clone, Copy, PartialEq)]
enum Bands {
    /// Each under its own mark.
    Single,
    /// Perfectly nested loops share a band, which isl generates faster. Its mark lists theirs, one a line.
    Widest,
}

impl Tree {
    fn schedule(&self, bands: Bands) -> Result<isl_rs::Schedule> {
        check_deadline()?;
        match self {
            Tree::Leaf(set) => checked(isl_rs::Schedule::from_domain(UnionSet::gather([set]).raw()?)),
            Tree::Sequence(parts) => match parts.as_slice() {
                [] => checked(isl_rs::Schedule::from_domain(UnionSet::gather([]).raw()?)),
                [only] => only.schedule(bands),
                [first, rest @ ..] => rest
                    .iter()
                    .try_fold(first.schedule(bands)?, |all, part| checked(all.sequence(part.schedule(bands)?))),
            },
            Tree::Loop { .. } => {
                let (mut below, mut marks, mut is_atomic, mut members) = (self, Vec::new(), Vec::new(), None);
                while let Tree::Loop { mark, values, atomic, body } = below
                    && (bands == Bands::Widest || marks.is_empty())
                {
                    below = match &**body {
                        Tree::Sequence(parts) if parts.len() == 1 => &parts[0],
                        body => body,
                    };
                    let part = |value: &PwAff| checked(value.raw()?.to_union_pw_aff());
                    let Some((first, rest)) = values.split_first() else { continue };
                    let values =
                        rest.iter().try_fold(part(first)?, |all, value| checked(all.union_add(part(value)?)))?;
                    let member = checked(isl_rs::MultiUnionPwAff::from_union_pw_aff(values))?;
                    members = Some(match members {
                        Some(outer) => checked(isl_rs::MultiUnionPwAff::flat_range_product(outer, member))?,
                        None => member,
                    });
                    marks.push(mark.as_str());
                    is_atomic.push(*atomic);
                }
                let Some(members) = members else { return below.schedule(bands) };
                let schedule = checked(below.schedule(bands)?.insert_partial_schedule(members))?;
                let mut band = checked(checked(schedule.get_root())?.child(0))?;
                for (member, _) in (0..).zip(is_atomic).filter(|(_, is_atomic)| *is_atomic) {
                    band = checked(band.band_member_set_ast_loop_type(member, isl_rs::ASTLoopType::Atomic))?;
                }
                let name = CString::new(marks.join("\n")).unwrap_or_default();
                // SAFETY: the context is live, and isl copies the terminated name.
                let id = with_context(|c| unsafe { isl_id_alloc(c.ptr, name.as_ptr(), std::ptr::null_mut()) });
                let id = isl_rs::Id { ptr: given(id)?, should_free_on_drop: true };
                checked(checked(band.insert_mark(id))?.get_schedule())
            }
        }
    }

    fn depth(&self) -> usize {
        match self {
            Tree::Leaf(_) => 0,
            Tree::Sequence(parts) => parts.iter().map(Tree::depth).max().unwrap_or(0),
            Tree::Loop { body, .. } => 1 + body.depth(),
        }
    }

    pub fn yaml(&self) -> Result<String> {
        const BLOCK_STYLE: c_int = 0;
        let schedule = self.schedule(Bands::Single)?;
        // SAFETY: each printer call takes and gives the printer, and accepts null after a failure.
        unsafe {
            let printer = with_context(|context| isl_printer_to_str(context.ptr));
            let printer = isl_printer_set_yaml_style(printer, BLOCK_STYLE);
            let printer = isl_printer_print_schedule(printer, schedule.ptr);
            let text = isl_printer_get_str(printer);
            isl_printer_free(printer);
            owned_text(text)
        }
    }

    /// Loops that run each instance once, in this order, for the parameter values in `context`.
    pub fn generate(&self, context: &Set) -> Result<Vec<IslNode>> {
        let schedule = self.schedule(Bands::Widest)?;
        let build = Build::new(context)?.with_counters(self.depth())?;
        // SAFETY: the builder is live, and the call takes the schedule over.
        let node = unsafe { isl_ast_build_node_from_schedule(build.0, give!(schedule)) };
        let node = isl_rs::ASTNode { ptr: given(node)?, should_free_on_drop: true };
        let mut nodes = Vec::new();
        Reader::new(context, context.dim(Dim::Param)?)?.node(&node, &mut nodes)?;
        Ok(nodes)
    }
}

struct Build(usize);

impl Build {
    fn new(context: &Set) -> Result<Build> {
        let context = context.raw()?;
        // SAFETY: the call takes the set over.
        given(unsafe { isl_ast_build_from_context(give!(context)) }).map(Build)
    }

    /// Names the counter of the schedule's loop at depth 2 `#2`. isl's own names would also count the dimensions
    /// that it adds to line up strided statements.
    fn with_counters(mut self, depth: usize) -> Result<Build> {
        let names: Vec<CString> = (0..depth).map(|at| CString::new(format!("#{at}")).unwrap_or_default()).collect();
        // SAFETY: the context and the builder are live. Each call takes its objects over, and accepts null.
        self.0 = with_context(|context| unsafe {
            let id = |name: &CString| isl_id_alloc(context.ptr, name.as_ptr(), std::ptr::null_mut());
            let list =
                names.iter().fold(isl_id_list_alloc(context.ptr, 0), |list, name| isl_id_list_add(list, id(name)));
            isl_ast_build_set_iterators(self.0, list)
        });
        given(self.0).map(|_| self)
    }
}

impl Drop for Build {
    fn drop(&mut self) {
        // SAFETY: this is the only owner of a live builder.
        unsafe { isl_ast_build_free(self.0) };
    }
}

/// The builder writes expressions of parameters only, so dimensions become parameters for it.
fn dims_as_params(set: &Set) -> Result<Set> {
    let (params, dims) = (set.dim(Dim::Param)?, set.dim(Dim::Out)?);
    if dims == 0 {
        return Ok(set.params());
    }
    let named = (0..dims).fold(set.clone(), |set, at| set.set_dim_name(Dim::Out, at, &format!("#{at}")));
    Ok(named.move_dims(Dim::Param, params, Dim::Out, 0, dims).params())
}

fn expression(pointer: usize) -> Result<isl_rs::ASTExpr> {
    Ok(isl_rs::ASTExpr { ptr: given(pointer)?, should_free_on_drop: true })
}

impl Set {
    /// A test for being in this set, for points that are known to be in `context`.
    pub fn condition(&self, context: &Set) -> Result<Cond> {
        if self.intersect(context).is_empty()? {
            return Ok(false.into());
        }
        let known = dims_as_params(context)?;
        let build = Build::new(&known)?;
        let set = dims_as_params(&self.align_params(context))?.raw()?;
        // SAFETY: the builder is live, and the call takes the set over.
        let expr = expression(unsafe { isl_ast_build_expr_from_set(build.0, give!(set)) })?;
        Reader::new(&known, context.dim(Dim::Param)?)?.cond(&expr)
    }
}

impl PwAff {
    /// This function as one expression, which is right wherever the function is defined.
    pub fn expression(&self) -> Result<Affine> {
        let domain = self.domain();
        if domain.is_empty()? {
            return Ok(0.into());
        }
        let (params, dims) = (domain.dim(Dim::Param)?, domain.dim(Dim::Out)?);
        let known = dims_as_params(&domain.universe())?;
        let mut value = self.coalesce();
        if !domain.is_params()? {
            let named = (0..dims).fold(value.to_map(), |map, at| map.set_dim_name(Dim::In, at, &format!("#{at}")));
            value = named.move_dims(Dim::Param, params, Dim::In, 0, dims).range().dim_min(0).coalesce();
        }
        let value = value.raw()?;
        let build = Build::new(&known)?;
        // SAFETY: the builder is live, and the call takes the function over.
        let expr = expression(unsafe { isl_ast_build_expr_from_pw_aff(build.0, give!(value)) })?;
        Reader::new(&known, params)?.affine(&expr)
    }
}

/// isl's `isl_ast_expr_op_type`, in its order.
#[derive(Clone, Copy, PartialEq)]
enum Op {
    And,
    AndThen,
    Or,
    OrElse,
    Max,
    Min,
    Minus,
    Add,
    Sub,
    Mul,
    Div,
    FdivQ,
    PdivQ,
    PdivR,
    ZdivR,
    Cond,
    Select,
    Eq,
    Le,
    Lt,
    Ge,
    Gt,
    Call,
}

const OPS: [Op; 23] = {
    use Op::*;
    [
        And, AndThen, Or, OrElse, Max, Min, Minus, Add, Sub, Mul, Div, FdivQ, PdivQ, PdivR, ZdivR, Cond, Select, Eq,
        Le, Lt, Ge, Gt, Call,
    ]
};

enum Shape {
    Op(Op, Vec<isl_rs::ASTExpr>),
    Name(String),
    Int(i64),
}

fn id_name(id: &isl_rs::Id) -> String {
    // SAFETY: the id is live; its name is null or a terminated string that lives as long.
    unsafe {
        let name = isl_id_get_name(id.ptr);
        if name.is_null() { String::new() } else { CStr::from_ptr(name).to_string_lossy().into_owned() }
    }
}

fn shape(expr: &isl_rs::ASTExpr) -> Result<Shape> {
    // SAFETY: the expression is live and only read.
    Ok(match unsafe { isl_ast_expr_get_type(expr.ptr) } {
        0 => {
            // SAFETY: as above, and the expression is an operation.
            let kind = unsafe { isl_ast_expr_op_get_type(expr.ptr) };
            let Some(&op) = OPS.get(kind as usize) else { bail!("isl: unexpected operation {kind}") };
            let args = (0..checked(expr.op_get_n_arg())?).map(|at| checked(expr.op_get_arg(at)));
            Shape::Op(op, args.collect::<Result<_>>()?)
        }
        1 => Shape::Name(id_name(&checked(expr.get_id())?)),
        _ => {
            let value: Result<Option<i64>> = Outcome::of(checked(expr.get_val()));
            match value? {
                Some(value) => Shape::Int(value),
                None => bail!("isl: a bound is not an integer"),
            }
        }
    })
}

/// How bounds and conditions divide. isl takes a dividend's sign from a guard that it may then drop,
/// because the loops inside run nothing without it. Only a statement's arguments keep the claim.
const IN_CONTROL: Rounding = Rounding::Truncate;

struct Reader {
    /// What each name in scope stands for, innermost last.
    scope: Vec<(String, Affine)>,
    depth: usize,
    /// The mark of each loop of the schedule around the node, whether or not isl has kept that loop.
    marks: Vec<String>,
}

impl Reader {
    /// The parameters of `context` past the first `params` stand for a statement's iterators.
    fn new(context: &Set, params: usize) -> Result<Reader> {
        let entry = |at: usize| {
            let var = if at < params { Var::Param(at) } else { Var::Iter(at - params) };
            Ok((context.dim_name(Dim::Param, at)?.unwrap_or_default(), var.into()))
        };
        let scope = (0..context.dim(Dim::Param)?).map(entry).collect::<Result<_>>()?;
        Ok(Reader { scope, depth: 0, marks: Vec::new() })
    }

    fn affine(&self, expr: &isl_rs::ASTExpr) -> Result<Affine> {
        let (op, args) = match shape(expr)? {
            Shape::Int(value) => return Ok(value.into()),
            Shape::Name(name) => match self.scope.iter().rev().find(|(known, _)| *known == name) {
                Some((_, value)) => return Ok(value.clone()),
                None => bail!("isl: `{name}` is not a parameter of this region"),
            },
            Shape::Op(op, args) => (op, args),
        };
        let arg = |at: usize| self.affine(&args[at]);
        let all = || args.iter().map(|a| self.affine(a)).collect::<Result<Vec<_>>>();
        let divisor = || match arg(1)?.as_constant() {
            Some(value) if value > 0 => Ok(value),
            _ => bail!("isl: a divisor is not a positive constant"),
        };
        let value = match op {
            Op::Max => Affine::greatest(all()?),
            Op::Min => Affine::least(all()?),
            Op::Minus => -arg(0)?,
            Op::Add => arg(0)? + arg(1)?,
            Op::Sub => arg(0)? - arg(1)?,
            Op::Mul => match (arg(0)?, arg(1)?) {
                (a, b) if a.as_constant().is_some() => b * a.constant(),
                (a, b) if b.as_constant().is_some() => a * b.constant(),
                _ => bail!("isl: a product is not affine"),
            },
            Op::Div => arg(0)?.divided(divisor()?, Rounding::Exact),
            Op::FdivQ => arg(0)?.divided(divisor()?, Rounding::Floor),
            Op::PdivQ => arg(0)?.divided(divisor()?, Rounding::NonNegative),
            Op::PdivR => arg(0)?.remainder(divisor()?, Rounding::NonNegative),
            Op::ZdivR => arg(0)?.remainder(divisor()?, Rounding::Truncate),
            Op::Cond | Op::Select => Affine::select(self.cond(&args[0])?, arg(1)?, arg(2)?),
            Op::Call => bail!("isl: a call inside an expression"),
            _ => Affine::select(self.cond(expr)?, 1.into(), 0.into()),
        };
        if value.magnitude() == i64::MAX {
            bail!("a generated bound does not fit in 64 bits");
        }
        Ok(value)
    }

    fn cond(&self, expr: &isl_rs::ASTExpr) -> Result<Cond> {
        if let Shape::Op(op, args) = shape(expr)? {
            let parts = || args.iter().map(|a| self.cond(a)).collect::<Result<Vec<_>>>();
            let compare = |how| Ok(self.affine(&args[0])?.compare(how, self.affine(&args[1])?));
            match op {
                Op::And | Op::AndThen => return Ok(Cond::all(parts()?)),
                Op::Or | Op::OrElse => return Ok(Cond::any(parts()?)),
                Op::Eq => return compare(Compare::Eq),
                Op::Le => return compare(Compare::Le),
                Op::Lt => return compare(Compare::Lt),
                Op::Ge => return compare(Compare::Ge),
                Op::Gt => return compare(Compare::Gt),
                _ => {}
            }
        }
        Ok(self.affine(expr)?.compare(Compare::Ne, 0))
    }

    fn nodes(&mut self, node: &isl_rs::ASTNode) -> Result<Vec<IslNode>> {
        let mut nodes = Vec::new();
        self.node(node, &mut nodes)?;
        Ok(nodes)
    }

    fn node(&mut self, node: &isl_rs::ASTNode, into: &mut Vec<IslNode>) -> Result<()> {
        // SAFETY: the node is live and only read. isl-rs's `get_type` is off by one.
        match unsafe { isl_ast_node_get_type(node.ptr) } {
            1 => self.for_node(node, into)?,
            2 => {
                let cond = self.cond(&checked(node.if_get_cond())?)?.without_claims(IN_CONTROL);
                let then = self.nodes(&checked(node.if_get_then_node())?)?;
                let otherwise = match checked(node.if_has_else_node())? {
                    true => self.nodes(&checked(node.if_get_else_node())?)?,
                    false => Vec::new(),
                };
                into.push(IslNode::If { cond, then, otherwise });
            }
            3 => {
                let children = checked(node.block_get_children())?;
                for at in 0..checked(children.size())? {
                    self.node(&checked(children.get_at(at))?, into)?;
                }
            }
            4 => {
                let outer = self.marks.len();
                self.marks.extend(id_name(&checked(node.mark_get_id())?).split('\n').map(str::to_owned));
                self.node(&checked(node.mark_get_node())?, into)?;
                self.marks.truncate(outer);
            }
            _ => {
                let Shape::Op(Op::Call, args) = shape(&checked(node.user_get_expr())?)? else {
                    bail!("isl: a statement is not a call");
                };
                let name = id_name(&checked(args[0].get_id())?);
                let args = args[1..].iter().map(|arg| self.affine(arg)).collect::<Result<_>>()?;
                into.push(IslNode::Call { name, args });
            }
        }
        Ok(())
    }

    fn for_node(&mut self, node: &isl_rs::ASTNode, into: &mut Vec<IslNode>) -> Result<()> {
        let name = id_name(&checked(checked(node.for_get_iterator())?.get_id())?);
        let first = self.affine(&checked(node.for_get_init())?)?;
        let body = checked(node.for_get_body())?;
        if checked(node.for_is_degenerate())? {
            self.scope.push((name, first));
            self.node(&body, into)?;
            self.scope.pop();
            return Ok(());
        }
        let level = name.strip_prefix('#').and_then(|rest| rest.parse::<usize>().ok());
        let Some(mark) = level.and_then(|level| self.marks.get(level)).cloned() else {
            bail!("isl: the loop `{name}` is not one of the schedule's");
        };
        let counter = Affine::from(Var::Loop(self.depth));
        self.scope.push((name, counter.clone()));
        let last = match self.cond(&checked(node.for_get_cond())?)? {
            Cond::Compare(left, Compare::Le, bound) if left == counter => bound,
            Cond::Compare(left, Compare::Lt, bound) if left == counter => bound - 1,
            _ => bail!("a loop has no upper bound"),
        };
        let step = self.affine(&checked(node.for_get_inc())?)?.constant();
        self.depth += 1;
        let body = self.nodes(&body)?;
        self.depth -= 1;
        self.scope.pop();
        let (first, last) = (first.without_claims(IN_CONTROL), last.without_claims(IN_CONTROL));
        into.push(IslNode::Mark { name: mark, body: vec![IslNode::For { first, last, step, body }] });
        Ok(())
    }
}
