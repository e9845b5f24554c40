//! Where a region lies in its function, and what the code around it does with its variables.

pub mod around;
pub mod directives;
pub mod flow;

use std::collections::BTreeSet;
use std::ops::Range;

use self::flow::reads_first;
use super::source::words;
use super::syntax::{
    Expr, ExprKind, Function, FunctionId, Home, Label, LoopForm, Origin, Part, Program, Stmt, StmtKind, VariableId,
    constant,
};
use crate::model::Binary;

/// A run of neighbouring statements.
#[derive(Clone)]
pub struct Site<'a> {
    pub program: &'a Program,
    pub function: &'a Function,
    /// The statements around it, outermost first, each with the position of the body that leads to it.
    pub path: Vec<(&'a Stmt, usize)>,
    pub statements: &'a [Stmt],
    /// The bytes that generated code replaces.
    pub range: Range<usize>,
    /// Those bytes hold nothing else. Otherwise it lies inside a macro, and can only be reviewed.
    pub is_cut: bool,
}

/// A pointer that the function sets once, to a fixed place in another array of the region.
#[derive(Clone)]
pub struct Alias {
    pub pointer: VariableId,
    pub base: VariableId,
    pub offset: i64,
}

/// A site, by positions.
#[derive(Clone)]
pub struct Bookmark {
    function: FunctionId,
    path: Vec<usize>,
    count: usize,
    range: Range<usize>,
    is_cut: bool,
}

impl Bookmark {
    pub fn site<'a>(&self, program: &'a Program) -> Site<'a> {
        let (function, mut path) = (&program.functions[self.function], Vec::new());
        let mut rest = std::slice::from_ref(&function.body);
        for &position in &self.path {
            path.push((&rest[0], position));
            rest = &rest[0].bodies()[position..];
        }
        Site {
            program,
            function,
            path,
            statements: &rest[..self.count],
            range: self.range.clone(),
            is_cut: self.is_cut,
        }
    }
}

impl<'a> Site<'a> {
    pub fn bookmark(&self) -> Bookmark {
        let function = self.program.functions.position(|it| std::ptr::eq(it, self.function)).unwrap_or_default();
        let path = self.path.iter().map(|(_, position)| *position).collect();
        Bookmark { function, path, count: self.statements.len(), range: self.range.clone(), is_cut: self.is_cut }
    }
    /// Some of the statements right below its only one. Their text may not be a stretch by itself.
    pub fn inside(&self, run: Range<usize>) -> Site<'a> {
        let stmt = &self.statements[0];
        let path = [&self.path[..], &[(stmt, run.start)]].concat();
        Site { path, statements: &stmt.bodies()[run], is_cut: false, ..self.clone() }
    }

    /// Some of its statements, if their text can be cut out.
    pub fn part(&self, run: Range<usize>) -> Option<Site<'a>> {
        let (&(stmt, first), path) = self.path.split_last()?;
        around::Around::at(self.program, self.function, path.to_vec(), stmt)
            .site(first + run.start..first + run.end)
            .ok()
    }

    pub fn parts(&self) -> impl Iterator<Item = Part<'a>> + use<'a> {
        self.statements.iter().flat_map(Stmt::all)
    }

    pub fn named(&self) -> BTreeSet<VariableId> {
        self.parts().flat_map(Part::names).copied().collect()
    }

    pub fn declares(&self, variable: VariableId) -> bool {
        let root = self.program.parents(variable).last().unwrap_or(variable);
        let (own, declares) =
            (&self.program.variables[root], |part: Part| part.stmt().and_then(Stmt::declared) == Some(root));
        own.is_temporary() || self.range.contains(&own.at) && (self.is_cut || self.parts().any(declares))
    }

    /// The functions that it calls, directly or not.
    pub fn called(&self) -> BTreeSet<&'a str> {
        let (mut names, mut seen, mut open): (_, _, Vec<Part>) =
            (BTreeSet::new(), BTreeSet::new(), self.parts().collect());
        while let Some(part) = open.pop() {
            names.extend(part.called());
            open.extend(
                part.callee()
                    .filter(|&id| seen.insert(id))
                    .into_iter()
                    .flat_map(|id| self.program.functions[id].parts()),
            );
        }
        names
    }

    /// What its function has beside it.
    pub fn outside(&self) -> impl Iterator<Item = Part<'a>> {
        self.function.parts().filter(|part| !self.is_cut || !self.range.contains(&part.range().start))
    }

    fn named_outside(&self, variable: VariableId) -> bool {
        self.outside().any(|part| part.names().contains(&variable))
    }

    pub fn has_labels(&self) -> bool {
        self.function
            .parts()
            .filter_map(Part::stmt)
            .any(|stmt| matches!(stmt.kind, StmtKind::Labelled(Label::Name(_), _)))
    }

    /// What is declared in scope where it starts.
    pub fn earlier_declarations(&self) -> impl Iterator<Item = &'a Stmt> {
        self.path.iter().flat_map(|&(stmt, position)| {
            let start = stmt.as_loop().and_then(|it| it.start.as_ref());
            start.into_iter().chain(&stmt.bodies()[..position]).filter(|earlier| !earlier.declarations().is_empty())
        })
    }

    /// The region may read the value that a scalar has on entry.
    pub fn reads_first(&self, variable: VariableId) -> bool {
        let is_offset = matches!(self.program.variables[variable].origin, Origin::Offset(_));
        is_offset || reads_first(self.statements.iter().map(Part::Stmt), variable)
    }

    /// Whenever the region starts, the variable still has the value that it was declared or passed with.
    pub fn is_as_declared(&self, variable: VariableId) -> bool {
        let own = &self.program.variables[variable];
        let comes_back = |(stmt, _): &(&Stmt, usize)| stmt.as_loop().is_some_and(|it| !it.body.range.contains(&own.at));
        let is_straight = || self.is_cut && !self.path.iter().any(comes_back) && !self.has_labels();
        let assigned_later = || own.assigned.iter().all(|&at| at >= self.range.start) && is_straight();
        own.is_private() && (own.assigned.is_empty() || assigned_later())
    }

    /// A local array that has no values when the region starts, and that nothing else names.
    pub fn is_scratch_space(&self, variable: VariableId) -> bool {
        let own = &self.program.variables[variable];
        let comes_back = |(stmt, _): &(&Stmt, usize)| stmt.as_loop().is_some_and(|it| !it.body.range.contains(&own.at));
        let is_bare = |stmt: &Stmt| matches!(stmt.kind, StmtKind::Declare { variable: id, initialiser: None, .. } if id == variable);
        own.ty.is_aggregate()
            && self.earlier_declarations().flat_map(Stmt::declarations).any(is_bare)
            && self.is_cut
            && !self.path.iter().any(comes_back)
            && !self.has_labels()
            && !self.named_outside(variable)
    }

    /// An array that only its declaration and the region name, in any branch of an `#if`, and whose address stays there.
    pub fn is_unseen(&self, variable: VariableId) -> bool {
        let (program, own) = (self.program, &self.program.variables[variable]);
        let is_plain =
            !(own.is_pointer || own.is_reference || own.is_exported || own.is_volatile || own.attributes.any);
        if !is_plain || own.is_scalar() || own.text.is_some() || own.at == 0 || !self.is_cut || program.is_header {
            return false;
        }
        let count = |code: &[u8]| words(code).filter(|word| *word == own.name).count();
        let is_inside = |function: &Function, part: &Part| {
            std::ptr::eq(function, self.function) && self.range.contains(&part.range().start)
        };
        let names_it = |function: &Function| {
            function
                .parts()
                .any(|part| part.names().contains(&variable) && part.expr().is_some() && !is_inside(function, &part))
        };
        let sets_pointer =
            |part: Part| part.written().is_some_and(|id| program.variables[id].is_pointer && !self.declares(id));
        // Another function cannot name a local array, unless it defines a macro that does.
        let mut code = program.source().code().to_vec();
        for function in program.functions.iter().filter(|_| own.is_automatic()) {
            let text = function.start.map_or(0..0, |start| start..function.body.range.end);
            let is_apart = text.end <= own.at || self.function.body.range.end <= text.start;
            let defines = |text: &[u8]| words(text).any(|word| word == "define");
            if let Some(text) = code.get_mut(text).filter(|text| is_apart && !defines(text)) {
                text.fill(b' ');
            }
        }
        let namesakes = count(program.source().code()) - count(&code);
        program.files.iter().map(|file| count(file.code())).sum::<usize>()
            == 1 + namesakes + count(&code[self.range.clone()])
            && !program.functions.iter().any(names_it)
            && !self.parts().any(sets_pointer)
    }

    /// The constant that an integer holds whenever the region starts.
    pub fn initial_constant(&self, variable: VariableId) -> Option<i64> {
        if let Origin::Offset(_) = self.program.variables[variable].origin {
            return Some(0);
        }
        let initialiser = self.program.variables[variable].initialiser.as_ref()?;
        constant::value(self.program, initialiser).filter(|_| self.is_as_declared(variable))?.try_into().ok()
    }

    /// Unless this is false, the value that the region leaves in a scalar may be read.
    pub fn is_read_later(&self, variable: VariableId) -> bool {
        match &self.program.variables[variable] {
            super::syntax::Variable { origin: Origin::Offset(pointer), .. } => return self.is_read_later(*pointer),
            own if !own.is_private() => return true,
            _ => {}
        }
        let is_intricate = |stmt: &Stmt| matches!(stmt.kind, StmtKind::Switch { .. } | StmtKind::Unknown(_));
        if self.has_labels() || self.path.iter().any(|(stmt, _)| is_intricate(stmt)) {
            return self.named_outside(variable) || self.reads_first(variable);
        }
        self.path.iter().enumerate().any(|(level, &(stmt, position))| match &stmt.kind {
            StmtKind::Block(all) => {
                let passed = if level + 1 == self.path.len() { self.statements.len() } else { 1 };
                reads_first(all[position + passed..].iter().map(Part::Stmt), variable)
            }
            StmtKind::Loop(it) if it.form == LoopForm::Obscure => stmt.part().mentions(variable),
            StmtKind::Loop(it) => it.repeated().any(|part| reads_first([part], variable)),
            _ => false,
        })
    }

    /// Only the thread that runs the region can reach it.
    pub fn is_unshared(&self, variable: VariableId) -> bool {
        let before = self.function.body.range.start..self.range.start;
        self.program.variables[variable].is_private()
            && !self.program.pragmas.iter().any(|it| before.contains(&it.range.start) && it.text.starts_with("omp"))
    }

    /// The region's declarations that code after it needs. They move in front of it.
    pub fn hoisted(&self) -> Vec<&'a Stmt> {
        let needed = |declaration: &Stmt| declaration.declared().is_some_and(|id| self.named_outside(id));
        self.statements.iter().filter(|stmt| self.is_cut && stmt.declarations().iter().any(needed)).collect()
    }

    /// Inside the region, the variable's name gives the value that it had at `offset`.
    pub fn is_unchanged_since(&self, variable: VariableId, offset: usize) -> bool {
        let own = &self.program.variables[variable];
        let mut earlier = self.earlier_declarations().flat_map(Stmt::declarations).filter_map(Stmt::declared);
        let hidden = earlier.any(|id| id != variable && self.program.variables[id].name == own.name);
        let unchanged = own.is_const || own.is_private() && own.assigned.iter().all(|&at| at < offset);
        own.constant.is_some() || unchanged && !hidden
    }

    /// Pointers that are known to point into another array, so that it would be idle to assume otherwise.
    pub fn aliases(&self) -> Vec<Alias> {
        let (named, variables) = (self.named(), &self.program.variables);
        let alias = |pointer: VariableId| {
            let value_given = |part: Part<'a>| match part {
                Part::Stmt(Stmt { kind: StmtKind::Declare { initialiser, .. }, .. }) => initialiser.as_ref().map(Some),
                Part::Expr(Expr { kind: ExprKind::Assign { how: None, value, .. }, .. }) => Some(Some(&**value)),
                _ => Some(None),
            };
            let sets = self.function.parts().filter(|part| part.written() == Some(pointer));
            let sets: Vec<_> = sets.filter_map(|part| Some((part.range(), value_given(part)?))).collect();
            let [(set, Some(value))] = sets[..] else { return None };
            let (base, offset) = self.fixed_address(value)?;
            let stays =
                !variables[base].assigned.iter().any(|at| (set.start..self.function.body.range.end).contains(at));
            let alike = [pointer, base].map(|id| (variables[id].extents.len(), variables[id].element));
            let always = self.path.iter().any(|(stmt, _)| stmt.bodies().iter().any(|it| it.range.start == set.start));
            let fits = base != pointer && named.contains(&base) && alike[0] == alike[1] && alike[0].0 == 1;
            (set.end <= self.range.start && always && stays && fits).then_some(Alias { pointer, base, offset })
        };
        let pointers = named
            .iter()
            .filter(|&&id| variables[id].is_pointer && variables[id].home != Home::Parameter && self.is_cut);
        let all: Vec<_> = pointers.filter_map(|&id| alias(id)).collect();
        all.iter().filter(|alias| all.iter().all(|other| other.pointer != alias.base)).cloned().collect()
    }

    fn fixed_address(&self, expr: &Expr) -> Option<(VariableId, i64)> {
        let moved = |pointer: &Expr, by: &Expr, sign: i64| {
            let (base, offset) = self.fixed_address(pointer)?;
            Some((base, offset + sign * i64::from(i32::try_from(constant::value(self.program, by)?).ok()?)))
        };
        match &expr.kind {
            ExprKind::Binary(Binary::Add, pointer, by) => moved(pointer, by, 1),
            ExprKind::Binary(Binary::Sub, pointer, by) => moved(pointer, by, -1),
            ExprKind::AddressOf(element) => match &element.kind {
                ExprKind::Subscript { base, index } => moved(base, index, 1),
                _ => None,
            },
            _ => Some((expr.variable()?, 0)),
        }
    }
}
