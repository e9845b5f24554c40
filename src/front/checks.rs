//! What the model assumes and C does not promise, as sentences and as a run-time test.

use std::collections::BTreeSet;
use std::fmt::Write;

use super::assume::{self, WIDEST_PARAMETER};
use super::constant;
use super::inspect::Inspector;
use super::lower::{Fit, Symbol};
use super::members::pointers_to;
use super::model::Model;
use super::overlap::{self, Object};
use super::site::Site;
use crate::base::diag::Result;
use crate::model::{Scop, Subscript};
use crate::poly::{Affine, Compare, Cond, Dim, Set, Syntax, Var};

pub struct Checks {
    scop: Scop,
    claims: Vec<(String, Cond)>,
    /// Each is a sentence and its test.
    plain: Vec<(String, String)>,
    /// Products in flat subscripts, by statement and access.
    fits: Vec<(usize, usize, Fit)>,
    objects: Vec<Object>,
    /// Positions in `objects` that must not overlap; the first is written.
    pairs: Vec<(usize, usize)>,
    /// C that widens the ranges of pointers to all that their data-dependent subscripts reach.
    inspection: String,
    /// A pointer whose range cannot be found before the region runs.
    unbounded: Option<String>,
}

/// C statements, and then conditions that all hold if the generated code may run.
pub struct Test {
    pub setup: String,
    pub conditions: Vec<String>,
}

pub const MACROS: [(&str, &str); 3] = [
    ("SCOPEX_AT", "(p, i) ((unsigned long)(p) + (unsigned long)(i) * sizeof *(p))"),
    ("SCOPEX_APART", "(a, b) (a##_to <= b##_from || b##_to <= a##_from)"),
    (
        "SCOPEX_COVER",
        "(a, p) do { const unsigned long scopex_at = (unsigned long)(p); \\\n  \
         if (scopex_at < a##_from) a##_from = scopex_at; \\\n  \
         if (scopex_at + sizeof *(p) > a##_to) a##_to = scopex_at + sizeof *(p); } while (0)",
    ),
];

fn listed(names: &[String]) -> String {
    match names.split_last() {
        Some((last, [])) => last.clone(),
        Some((last, others)) => format!("{} or {last}", others.join(", ")),
        None => String::new(),
    }
}

impl Checks {
    pub fn new(site: &Site, model: &Model) -> Checks {
        let (scop, objects) = (&model.scop, overlap::objects(site, model));
        let pairs = overlap::pairs(site, scop, &objects);
        let drafts = model.lowered.drafts.iter().enumerate();
        let touches =
            drafts.flat_map(|(s, draft)| draft.touches.iter().enumerate().map(move |(a, touch)| (s, a, touch)));
        let mut checks = Checks {
            scop: scop.clone(),
            claims: model.claims.clone(),
            plain: plain_tests(site, model),
            fits: touches.flat_map(|(s, a, touch)| touch.fits.iter().map(move |fit| (s, a, fit.clone()))).collect(),
            objects,
            pairs,
            inspection: String::new(),
            unbounded: None,
        };
        let pointers: BTreeSet<_> =
            checks.tested().filter(|o| o.is_unsized).filter_map(|object| object.array).collect();
        match Inspector::new(model, pointers).code() {
            Ok(code) => checks.inspection = code,
            Err(array) => checks.unbounded = Some(scop.arrays[array].name.clone()),
        }
        checks
    }

    fn tested(&self) -> impl Iterator<Item = &Object> {
        let is_tested = |at: usize| self.pairs.iter().any(|&(a, b)| at == a || at == b);
        self.objects.iter().enumerate().filter(move |(at, _)| is_tested(*at)).map(|(_, object)| object)
    }

    fn name(&self, var: Var) -> &str {
        if let Var::Param(at) = var { &self.scop.params[at].name } else { "" }
    }

    fn c(&self, value: &Affine) -> String {
        value.show_operand(Syntax::C, &|var| format!("(long){}", self.name(var)))
    }

    pub fn sentences(&self) -> Vec<String> {
        let overlaps = self.pairs.chunk_by(|a, b| a.0 == b.0).map(|pairs| {
            let mut others: Vec<String> = Vec::new();
            for other in pairs.iter().map(|pair| &self.objects[pair.1].group) {
                others.extend((!others.contains(other)).then(|| other.clone()));
            }
            format!("{} does not overlap {}", self.objects[pairs[0].0].shown, listed(&others))
        });
        let untestable = self.unbounded.iter().map(|name| {
            format!("what `{name}` overlaps cannot be tested in advance, so emitted C runs the source's loops unless `restrict` rules overlap out")
        });
        let claim = |(claim, cond): &(String, Cond)| {
            format!("{claim}: {}", cond.show(Syntax::Math, &|var| self.name(var).into()))
        };
        let fits = self.fits.iter().map(|(statement, access, fit)| {
            let array = &self.scop.arrays[self.scop.statements[*statement].accesses[*access].array];
            format!("subscripts of `{}` do not wrap around as `{}`", array.name, fit.ty.c_name())
        });
        let plain = self.plain.iter().map(|(sentence, _)| sentence.clone());
        let others = self.claims.iter().map(claim).chain(fits.collect::<BTreeSet<_>>()).chain(plain);
        overlaps.chain(untestable).chain(others).collect()
    }

    pub fn test(&self) -> Result<Test> {
        if self.unbounded.is_some() {
            return Ok(Test { setup: String::new(), conditions: vec!["0".to_owned()] });
        }
        let mut conditions: Vec<_> = self.plain.iter().map(|(_, test)| test.clone()).collect();
        let parts = match Cond::all(self.claims.iter().map(|(_, cond)| cond.clone())) {
            Cond::All(parts) => parts,
            single => vec![single],
        };
        for part in parts {
            let text = part.show(Syntax::C, &|var| format!("(long){}", self.name(var)));
            conditions.push(if matches!(part, Cond::Compare(..)) { text } else { format!("({text})") });
        }
        for (statement, access, fit) in &self.fits {
            let tests = self.fit_tests(*statement, *access, fit)?;
            conditions.extend(tests.into_iter().filter(|test| !conditions.contains(test)).collect::<Vec<_>>());
        }
        let mut setup = String::new();
        for object in self.tested() {
            let ((from, to), name) = (self.range(object)?, &object.name);
            let _ = writeln!(setup, "unsigned long scopex_{name}_from = {from}, scopex_{name}_to = {to};");
        }
        if !self.inspection.is_empty() {
            let exact = if conditions.is_empty() { "1".to_owned() } else { conditions.join(" && ") };
            let _ = write!(setup, "if ({exact}) {{\n{}}}\n", self.inspection);
        }
        let name = |at: usize| &self.objects[at].name;
        conditions
            .extend(self.pairs.iter().map(|&(a, b)| format!("SCOPEX_APART(scopex_{}, scopex_{})", name(a), name(b))));
        Ok(Test { setup, conditions })
    }

    /// The least and greatest value along one dimension. Where there is no point, they are arbitrary.
    fn bounds(&self, points: &Set, dimension: usize) -> Result<[Affine; 2]> {
        let points = points.intersect_params(&self.scop.context);
        let after = points.dim(Dim::Out)? - dimension - 1;
        let line = points.project_out(Dim::Out, dimension + 1, after).project_out(Dim::Out, 0, dimension);
        let ends =
            |line: &Set| -> Result<[Affine; 2]> { Ok([line.dim_min(0).expression()?, line.dim_max(0).expression()?]) };
        // Without its strides the set is wider, but its bounds may be much shorter to write.
        let loose = line.remove_divs().coalesce();
        if !loose.is_bounded()? {
            return ends(&line);
        }
        let (loose, exact) = (ends(&loose)?, (!loose.is_equal(&line)?).then(|| ends(&line)).transpose()?);
        Ok(exact.filter(|exact| exact.iter().all(Affine::is_linear)).unwrap_or(loose))
    }

    /// The addresses that an object's accesses lie between, in whole rows.
    fn range(&self, object: &Object) -> Result<(String, String)> {
        let name = &object.name;
        let Some(id) = object.array.filter(|_| object.is_unsized) else {
            return Ok(object.whole.clone());
        };
        let mut rows: Vec<Set> = Vec::new();
        for access in self.scop.accesses().filter(|a| a.array == id && matches!(a.subscripts[0], Subscript::Affine(_)))
        {
            let reached = access.relation.range().project_out(Dim::Out, 1, access.subscripts.len() - 1);
            if !reached.intersect_params(&self.scop.context).is_empty()? {
                rows.push(reached);
            }
        }
        let bounds = rows.iter().map(|rows| self.bounds(rows, 0)).collect::<Result<Vec<_>>>()?;
        if bounds.is_empty() {
            return Ok(("~0UL".to_owned(), "0".to_owned()));
        }
        let array = &self.scop.arrays[id];
        let lengths = array.dims.iter().skip(1).flatten().filter(|_| array.linearised);
        let scale: String = lengths.map(|length| format!(" * (unsigned long){}", self.c(length))).collect();
        let at = |row: Affine| format!("SCOPEX_AT({name}, {}{scale})", self.c(&row));
        let least = Affine::least(bounds.iter().map(|[least, _]| least.clone()));
        Ok((at(least), at(Affine::greatest(bounds.iter().map(|[_, greatest]| greatest.clone() + 1)))))
    }

    /// In `double`, which is exact over the range of 32 bits and cannot overflow beyond it.
    fn fit_tests(&self, statement: usize, access: usize, fit: &Fit) -> Result<Vec<String>> {
        let access = &self.scop.statements[statement].accesses[access];
        let mut flat = [String::new(), String::new()];
        for (dimension, length) in self.scop.arrays[access.array].dims.iter().enumerate() {
            for (text, bound) in flat.iter_mut().zip(self.bounds(&access.relation.range(), dimension)?) {
                *text = match length {
                    Some(length) if dimension > 0 => format!("({text} * {} + {})", self.c(length), self.c(&bound)),
                    _ => format!("(double){}", self.c(&bound)),
                };
            }
        }
        let ((least, greatest), offset) = (constant::range(fit.ty), self.c(&fit.offset));
        Ok(vec![format!("{} - {offset} >= {least}.0", flat[0]), format!("{} - {offset} <= {greatest}.0", flat[1])])
    }
}

fn plain_tests(site: &Site, model: &Model) -> Vec<(String, String)> {
    let name = |id: usize| &site.program.variables[id].name;
    let aliases = model.lowered.aliases.iter().map(|alias| {
        let (pointer, base, offset) = (name(alias.pointer), name(alias.base), alias.offset);
        (format!("`{pointer}` still points to `{base}[{offset}]`"), format!("{pointer} == {base} + {offset}"))
    });
    let params = model.scop.params.iter().zip(&model.lowered.params).enumerate();
    let wide = params.filter(|(_, (param, symbol))| param.ty.bytes() == 8 && !matches!(symbol, Symbol::Extent { .. }));
    let sized = wide.map(|(at, (param, _))| {
        let value = Affine::from(Var::Param(at));
        let cond = match param.ty.is_signed() {
            true => assume::within(&value, -WIDEST_PARAMETER, WIDEST_PARAMETER),
            false => value.compare(Compare::Le, WIDEST_PARAMETER),
        };
        let sentence = format!("the size of `{}` is at most 2^{}", param.name, WIDEST_PARAMETER.ilog2());
        (sentence, cond.show(Syntax::C, &|_| param.name.clone()))
    });
    let followed: BTreeSet<usize> =
        model.lowered.members.iter().flat_map(|&id| pointers_to(site.program, id)).collect();
    let readable = followed.into_iter().map(|id| site.program.text(id)).map(|pointer| {
        (
            format!("`{pointer}` is null or points to a struct, even where the loops would not follow it"),
            pointer.to_owned(),
        )
    });
    readable.chain(aliases).chain(sized).collect()
}
