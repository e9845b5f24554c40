//! Finds the regions of a file that marks none.

use std::ops::Range;

use crate::front::extract;
use crate::front::normal::library::pure_function;
use crate::front::normal::shape::counts_on_from;
use crate::front::refusal::Refusal;
use crate::front::site::Site;
use crate::front::site::around::Around;
use crate::front::syntax::{ExprKind, Function, LoopForm, Part, Program, Stmt, StmtKind};

/// A guess at the work in some code: each loop multiplies what is inside it.
fn weight(part: Part) -> u64 {
    const TRIPS: u64 = 8;
    let below = || part.children().into_iter().map(weight).fold(0, u64::saturating_add);
    match (part.stmt().and_then(Stmt::as_loop), part.expr().map(|expr| &expr.kind)) {
        (Some(it), _) if it.form == LoopForm::For => weight(it.body.part()).saturating_mul(TRIPS),
        (Some(_), _) => below().saturating_mul(TRIPS),
        (_, Some(ExprKind::Subscript { .. } | ExprKind::Dereference(_) | ExprKind::Step { .. })) => 1,
        (_, Some(ExprKind::Assign { how, .. })) => below().saturating_add(1 + u64::from(how.is_some())),
        _ => below(),
    }
}

fn weight_of(site: &Site) -> u64 {
    site.statements.iter().map(|stmt| weight(stmt.part())).fold(0, u64::saturating_add)
}

/// A loop that is no region, and why.
#[derive(Clone)]
pub struct LeftOut<'a> {
    pub stmt: &'a Stmt,
    pub refusal: Refusal,
}

impl LeftOut<'_> {
    /// A loop with a string in it reads or prints, and is no function's main work.
    pub fn prints(&self) -> bool {
        self.stmt.all().filter_map(Part::expr).any(|expr| matches!(expr.kind, ExprKind::Text))
    }
}

#[derive(Default)]
pub struct Search<'a> {
    /// In source order.
    pub regions: Vec<Site<'a>>,
    /// Loops that are not static control, although one inside them is.
    pub enclosing: Vec<LeftOut<'a>>,
    /// Loops with no region in them, and the cause in their heaviest part.
    pub refused: Vec<LeftOut<'a>>,
}

impl<'a> Search<'a> {
    pub fn of(program: &'a Program, functions: &[&'a Function]) -> Search<'a> {
        let mut search = Search::default();
        functions
            .iter()
            .filter(|it| !it.is_pattern)
            .for_each(|function| search.inside(&Around::body(program, function)));
        search.regions.sort_by_key(|site| site.range.start);
        search
    }

    /// The first of the heaviest regions.
    pub fn best(&self) -> Option<&Site<'a>> {
        self.regions.iter().rev().max_by_key(|site| weight_of(site))
    }

    /// The heaviest loop that holds no region, if it outweighs `site`.
    pub fn heavier_than(&self, site: &Site) -> Option<&LeftOut<'a>> {
        heaviest(&self.refused).filter(|it| !it.prints() && weight(it.stmt.part()) > weight_of(site))
    }

    fn inside(&mut self, around: &Around<'a>) {
        let all = 0..around.stmt.bodies().len();
        let mut runs: Vec<_> =
            if around.stmt.is_block() { vec![all] } else { all.rev().map(|at| at..at + 1).collect() };
        while let Some(run) = runs.pop() {
            runs.extend(self.run(around, run));
        }
    }

    /// Takes the run as a region, or returns the parts to try in its place.
    fn run(&mut self, around: &Around<'a>, run: Range<usize>) -> Vec<Range<usize>> {
        let bodies = around.stmt.bodies();
        let Some(run) = trimmed(bodies, run) else { return Vec::new() };
        if let Some(at) = run.clone().find(|&at| stands_apart(&bodies[at])) {
            return vec![at + 1..run.end, run.start..at];
        }
        let refusal = match around.site(run.clone()).and_then(|site| extract::check(&site).map(|()| site)) {
            Ok(site) => {
                self.regions.push(site);
                return Vec::new();
            }
            Err(refusal) => refusal,
        };
        if run.len() == 1 {
            self.descend(&around.child(run.start), refusal);
            return Vec::new();
        }
        let blamed = run.clone().find(|&position| refusal.at < bodies[position].range.end).unwrap_or(run.end - 1);
        let cut = blamed.max(run.start + 1);
        vec![cut..run.end, run.start..cut]
    }

    fn descend(&mut self, around: &Around<'a>, refusal: Refusal) {
        let (regions, refused, stmt) = (self.regions.len(), self.refused.len(), around.stmt);
        self.inside(around);
        if stmt.as_loop().is_none() {
            return;
        }
        if self.regions.len() > regions {
            self.enclosing.push(LeftOut { stmt, refusal });
        } else {
            let inner = heaviest(&self.refused.split_off(refused)).map(|inner| inner.refusal.clone());
            self.refused.push(LeftOut { stmt, refusal: inner.unwrap_or(refusal) });
        }
    }
}

/// What lies between loops and is more than arithmetic is other work, and no part of theirs.
fn stands_apart(stmt: &Stmt) -> bool {
    let is_more = |part: Part| match part {
        Part::Stmt(stmt) => matches!(stmt.kind, StmtKind::Switch { .. } | StmtKind::Once(_)),
        Part::Expr(expr) => {
            let is_call = part.called().is_some() && pure_function(expr).is_none();
            is_call && expr.number().is_none() || expr.ty.record().is_some() && !expr.is_place()
        }
    };
    !stmt.has_loop() && stmt.all().any(is_more)
}

/// The run without the declarations at its ends; none if it has no loop.
fn trimmed(bodies: &[Stmt], run: Range<usize>) -> Option<Range<usize>> {
    let first_loop = bodies[run.clone()].iter().find(|stmt| stmt.has_loop())?;
    let starts_loop = |stmt: &Stmt| match stmt.kind {
        StmtKind::Declare { variable, initialiser: Some(_), .. } => counts_on_from(first_loop, variable),
        _ => false,
    };
    let counts = |position: &usize| match &bodies[*position].kind {
        StmtKind::Declarations(all) => all.iter().any(starts_loop),
        kind => !matches!(kind, StmtKind::Empty),
    };
    Some(run.clone().find(counts)?..run.clone().rfind(counts)? + 1)
}

pub fn heaviest<'a, 'l>(all: &'l [LeftOut<'a>]) -> Option<&'l LeftOut<'a>> {
    all.iter().min_by_key(|it| (it.prints(), std::cmp::Reverse(weight(it.stmt.part()))))
}
