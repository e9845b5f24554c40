//! Bounds in the source's own words and types, where that is proved to compute them.

use super::header::{Header, Spelling};
use super::outline::Stretch;
use crate::emit::source::counters::{Known, fits};
use crate::emit::source::expr::Counter;
use crate::front::Region;
use crate::front::extract::draft::Symbol;
use crate::front::premises::wide_params;
use crate::front::syntax::{ExprKind, Origin, Part, VariableId, constant};
use crate::model::Type;
use crate::poly::{Affine, Atom, Compare, Cond, Syntax, Var};

#[derive(Clone)]
pub struct Operand {
    pub text: String,
    pub ty: Type,
}

/// What can be written at one place of the new loops.
pub struct Bounds<'a> {
    pub region: &'a Region,
    pub stretch: &'a Stretch<'a>,
    /// Constant bounds that have a name. They count as further parameters, so that the new loops keep the name.
    pub named: Vec<Spelling<'a>>,
    /// Those of the loops that are kept have no name if the text cannot use them.
    pub counters: Vec<Counter>,
    pub known: Known,
    /// Some bound computes with a parameter of 64 bits, whose size must then be tested.
    pub needs_room: bool,
}

/// The constant bounds of a stretch that are more than a number, each once.
pub fn named_constants<'a>(stretch: &Stretch<'a>) -> Vec<Spelling<'a>> {
    let mut named: Vec<Spelling> = Vec::new();
    for bound in stretch.pieces.iter().flat_map(|piece| &piece.headers).filter_map(|header| header.bound.as_ref()) {
        let is_named = bound.value.as_constant().is_some() && bound.text.parse::<i64>().is_err();
        let is_fixed = !bound.expr.part().named().any(|id| stretch.site.declares(id));
        named.extend((is_named && is_fixed && named.iter().all(|it| it.text != bound.text)).then(|| bound.clone()));
    }
    named
}

fn common_type(types: impl Iterator<Item = Type>) -> Type {
    types.map(constant::promoted).max_by_key(|ty| (ty.bytes(), !ty.is_signed())).unwrap_or(Type::INT)
}

impl<'a> Bounds<'a> {
    fn params(&self) -> usize {
        self.region.model.scop.params.len()
    }

    /// A loop's last value, with the name of its bound as a parameter.
    pub fn last_of(&self, header: &Header) -> Affine {
        let named =
            header.bound.as_ref().and_then(|it| Some((it, self.named.iter().position(|own| own.text == it.text)?)));
        let last = header.counter.last.clone();
        named.map_or(last.clone(), |(bound, at)| last - bound.value.clone() + Var::Param(self.params() + at))
    }

    pub fn constant(&self, var: Var) -> Option<Affine> {
        let Var::Param(at) = var else { return None };
        Some(self.named.get(at.checked_sub(self.params())?)?.value.clone())
    }

    pub fn resolved(&self, value: &Affine) -> Affine {
        value.substitute(&|var| self.constant(var))
    }

    pub fn is_natural(&self, value: &Affine) -> bool {
        self.known.holds(self.resolved(value).compare(Compare::Ge, 0))
    }

    /// Whether the source is sure to read all that the value is computed from.
    fn may_read(&self, value: &Affine) -> bool {
        let (model, premises) = (&self.region.model, &self.region.premises);
        let used =
            (0..self.params()).filter(|&at| value.mentions(Var::Param(at))).flat_map(|at| model.scop.sources(at));
        let mut gates =
            used.filter_map(|at| model.draft.params[at].origin()).flat_map(|id| self.region.program.gates(id));
        gates.all(|gate| premises.followed.iter().any(|it| it.gate == gate && self.known.holds(it.is_valid.clone())))
    }

    /// Whether a name that the source uses at the start of the stretch means the same all through it.
    fn is_steady(&self, id: VariableId) -> bool {
        let (program, site) = (&*self.region.program, self.region.site());
        let root = program.parents(id).last().unwrap_or(id);
        let mut declared = site.parts().filter_map(|part| part.stmt()?.declared());
        !self.stretch.site.parts().any(|part| part.written() == Some(id) || part.written() == Some(root))
            && !declared.any(|other| other != root && program.variables[other].name == program.variables[root].name)
    }

    pub fn kept_counter(&self, id: VariableId) -> Counter {
        let own = &self.region.program.variables[id];
        let is_usable =
            matches!(own.origin, Origin::Source) && own.text.is_none() && own.integer().is_some() && self.is_steady(id);
        Counter {
            name: if is_usable { own.name.clone() } else { String::new() },
            ty: own.number().unwrap_or(Type::LONG),
        }
    }

    /// Whether the source's text of a header's part can stand here.
    pub fn can_say(&self, part: Part, value: &Affine, own: VariableId) -> bool {
        let variables = &self.region.program.variables;
        let is_counting = |id: VariableId| {
            let is_opened = self.stretch.pieces.iter().any(|piece| piece.counts_with(id));
            is_opened && self.counters[self.stretch.outer.len()..].iter().any(|it| it.name == variables[id].name)
        };
        let may_wrap = part.all().filter_map(Part::expr).any(|expr| {
            matches!(expr.kind, ExprKind::Binary(..) | ExprKind::Unary(..))
                && expr.number().is_some_and(|ty| !ty.is_signed())
        });
        part.named().all(|id| id == own || is_counting(id) || self.is_steady(id))
            && self.may_read(value)
            && (!may_wrap || self.is_natural(value))
    }

    fn variable(&self, var: Var) -> Option<Operand> {
        let (program, model) = (&*self.region.program, &self.region.model);
        match var {
            Var::Loop(depth) => {
                let Counter { name, ty } = self.counters.get(depth)?.clone();
                (!name.is_empty()).then_some(Operand { text: name, ty })
            }
            Var::Param(at) if at >= self.params() => {
                let Spelling { text, expr, .. } = &self.named[at - self.params()];
                let is_atom = matches!(expr.kind, ExprKind::Int(_) | ExprKind::Variable(_));
                Some(Operand {
                    text: if is_atom { (*text).to_owned() } else { format!("({text})") },
                    ty: expr.integer()?,
                })
            }
            Var::Param(at) => {
                let Symbol::Variable(id) = model.draft.params[at] else { return None };
                let own = &program.variables[id];
                let is_usable =
                    matches!(own.origin, Origin::Source) && self.is_steady(id) && !self.region.site().declares(id);
                Some(Operand { text: program.text(id).to_owned(), ty: own.integer().filter(|_| is_usable)? })
            }
            Var::Iter(_) | Var::Lane => None,
        }
    }

    /// The variables that `uses` says are used, each with its text.
    fn variables(&mut self, uses: &dyn Fn(Var) -> bool) -> Option<Vec<(Var, Operand)>> {
        let all = (0..self.counters.len()).map(Var::Loop).chain((0..self.params() + self.named.len()).map(Var::Param));
        let used: Vec<(Var, Operand)> =
            all.filter(|var| uses(*var)).map(|var| Some((var, self.variable(var)?))).collect::<Option<_>>()?;
        self.needs_room |= wide_params(&self.region.model).any(|at| uses(Var::Param(at)));
        self.may_read(&used.iter().fold(Affine::default(), |sum, (var, _)| sum + *var)).then_some(used)
    }

    /// `spellings` are the source's own for some values.
    pub fn operand(&mut self, value: &Affine, spellings: &[Spelling]) -> Option<Operand> {
        if let Some(own) = spellings.iter().find(|it| it.value == *value) {
            return Some(Operand { text: own.text.to_owned(), ty: constant::promoted(own.expr.integer()?) });
        }
        let used = self.variables(&|var| value.mentions(var))?;
        let ty = common_type(used.iter().map(|(_, it)| it.ty));
        let is_simple = value.is_linear()
            && value.terms().iter().all(|(_, factor)| factor.abs() == 1)
            && value.magnitude() < 1 << 31;
        let narrow = used.iter().filter(|(_, it)| it.ty.bytes() < 8).count();
        let is_one_step = used.len() + usize::from(value.constant() != 0) <= 2;
        let is_exact = matches!(value.as_atom(), Some(Atom::Var(_)))
            || is_simple && ty == Type::LONG && narrow < 2 && value.terms().iter().any(|(_, factor)| *factor > 0)
            || is_simple && is_one_step && self.known.holds(fits(&self.resolved(value), ty));
        let text = value.show_compared(Syntax::C, &|var| name(&used, var, !is_exact));
        Some(Operand { text, ty: if is_exact { ty } else { Type::LONG } })
    }

    /// The least (with `<`) or the greatest (with `>`) of some values.
    pub fn extreme(&mut self, values: &[Affine], how: Compare, spellings: &[Spelling]) -> Option<Operand> {
        let mut values = values.to_vec();
        values.sort_by_key(|value| !value.uses(&|var| matches!(var, Var::Loop(_))));
        let [a, b] = &values[..] else {
            let whole = if how == Compare::Lt { Affine::least(values) } else { Affine::greatest(values) };
            return self.operand(&whole, spellings);
        };
        let (first, second) = (self.operand(a, spellings)?, self.operand(b, spellings)?);
        let ty = common_type([first.ty, second.ty].into_iter());
        let text = format!("({0} {2} {1} ? {0} : {1})", first.text, second.text, how.symbol());
        (ty.is_signed() || self.is_natural(a) && self.is_natural(b)).then_some(Operand { text, ty })
    }

    pub fn cond(&mut self, cond: &Cond) -> Option<String> {
        let used = self.variables(&|var| cond.uses(&|other| other == var))?;
        let is_simple = |side: &Affine| side.as_constant().is_some() || matches!(side.as_atom(), Some(Atom::Var(_)));
        let is_exact = matches!(cond, Cond::Compare(a, _, b) if is_simple(a) && is_simple(b))
            && used.iter().all(|(_, it)| it.ty.is_signed());
        Some(cond.show(Syntax::C, &|var| name(&used, var, !is_exact)))
    }
}

fn name(used: &[(Var, Operand)], var: Var, as_long: bool) -> String {
    let own = used.iter().find(|(other, _)| *other == var).map(|(_, own)| own);
    own.map_or(String::new(), |it| {
        if as_long && it.ty != Type::LONG { format!("(long){}", it.text) } else { it.text.clone() }
    })
}
