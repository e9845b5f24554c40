//! What a model takes for granted and C does not promise. Emitted code tests all of it.

pub mod macros;
pub mod overlap;
pub mod pointers;

use std::collections::BTreeSet;

use self::macros::BuildFacts;
use self::overlap::Object;
use self::pointers::Followed;
use super::extract::Model;
use super::extract::assume::WIDEST_PARAMETER;
use super::extract::draft::Symbol;
use super::site::Site;
use super::syntax::{Gate, Program, TemplateArgument};
use crate::base::diag::Result;
use crate::base::typography::listed;
use crate::model::Scop;
use crate::poly::{Syntax, Var};

#[derive(Clone)]
pub struct Premises {
    pub objects: Vec<Object>,
    /// Positions in `objects` that must not overlap; the first is written.
    pub pairs: Vec<(usize, usize)>,
    /// An array whose reach cannot be found before the region runs, so that nothing can be tested.
    pub unbounded: Option<usize>,
    pub followed: Vec<Followed>,
    pub build: BuildFacts,
    /// The arguments of the templates that the region's function is an instance of.
    pub instance: Vec<(String, TemplateArgument)>,
}

/// The positions of the parameters whose size must be tested, so that no bound can overflow.
pub fn wide_params(model: &Model) -> impl Iterator<Item = usize> {
    let is_wide = |at: &usize| {
        model.scop.params[*at].ty.bytes() == 8 && !matches!(model.draft.params[*at], Symbol::Extent { .. })
    };
    (0..model.scop.params.len()).filter(is_wide)
}

impl Premises {
    /// Still without what it takes for granted of the build.
    pub fn of(site: &Site, model: &Model) -> Result<Premises> {
        let objects = overlap::objects(site, model);
        let (pairs, followed) = (overlap::pairs(site, &model.scop, &objects), pointers::followed(site.program, model)?);
        let instance = site.function.surroundings.arguments.clone().unwrap_or_default();
        let (build, scop) = (BuildFacts::default(), &model.scop);
        Ok(Premises { objects, pairs: Vec::new(), unbounded: None, followed, build, instance }.with_pairs(pairs, scop))
    }

    /// The same, where only `pairs` must not overlap.
    pub fn with_pairs(&self, pairs: Vec<(usize, usize)>, scop: &Scop) -> Premises {
        let premises = Premises { pairs, ..self.clone() };
        Premises { unbounded: overlap::unbounded(scop, &premises.measured()), ..premises }
    }

    pub fn tested(&self) -> impl Iterator<Item = (usize, &Object)> {
        self.objects.iter().enumerate().filter(|(at, _)| self.pairs.iter().any(|(a, b)| at == a || at == b))
    }

    /// The arrays whose reach must be worked out from their subscripts.
    pub fn measured(&self) -> BTreeSet<usize> {
        self.tested().filter(|(_, object)| object.is_unsized).filter_map(|(_, object)| object.array).collect()
    }

    /// What must not overlap, in sentences.
    pub fn apart(&self) -> Vec<String> {
        let mut all = Vec::new();
        for pairs in self.pairs.chunk_by(|a, b| a.0 == b.0) {
            let mut others = Vec::new();
            for other in pairs.iter().map(|pair| &self.objects[pair.1].group) {
                others.extend((!others.contains(&other)).then_some(other));
            }
            all.push(format!("{} does not overlap {}", self.objects[pairs[0].0].shown, listed(&others, "or")));
        }
        all
    }

    pub fn sentences(&self, program: &Program, model: &Model, is_for_code: bool) -> Vec<String> {
        let scop = &model.scop;
        let name = |var| if let Var::Param(at) = var { scop.params[at].name.clone() } else { String::new() };
        let mut all = self.apart();
        all.extend(self.unbounded.map(|array| {
            let name = &scop.arrays[array].name;
            format!("what `{name}` overlaps cannot be tested in advance, so emitted C runs the source's loops unless `restrict` rules overlap out")
        }));
        all.extend(model.claims.iter().map(|(claim, cond)| format!("{claim}: {}", cond.show(Syntax::Math, &name))));
        let accesses = model.draft.accesses().zip(scop.accesses());
        let fits = accesses.flat_map(|(draft, access)| draft.fits.iter().map(move |fit| (access.array, fit.ty)));
        all.extend(fits.collect::<BTreeSet<_>>().into_iter().map(|(array, ty)| {
            format!("subscripts of `{}` do not wrap around as `{}`", scop.arrays[array].name, ty.c_name())
        }));
        all.extend(self.followed.iter().filter(|it| it.is_settled.as_constant() != Some(true)).map(|it| {
            let cond = it.is_settled.show(Syntax::Math, &name);
            let when =
                if it.is_settled.as_constant().is_some() { "never".to_owned() } else { format!("only if {cond}") };
            let what = match it.gate {
                Gate::Followed(pointer) => format!("`{}` is followed, so its members are", program.shown(pointer)),
                Gate::Computed(value) => format!("`{}` is needed, so it is", program.shown(value)),
            };
            format!("data decides whether {what} read in advance {when}; else the source's loops run")
        }));
        all.extend(model.draft.aliases.iter().map(|alias| {
            format!(
                "`{}` still points to `{}[{}]`",
                program.text(alias.pointer),
                program.text(alias.base),
                alias.offset
            )
        }));
        all.extend(
            wide_params(model)
                .filter(|_| is_for_code)
                .map(|at| format!("the size of `{}` is at most 2^{}", scop.params[at].name, WIDEST_PARAMETER.ilog2())),
        );
        all.extend(self.instance.iter().map(|(name, argument)| match argument {
            TemplateArgument::Type(ty) => format!("the template's `{name}` is `{ty}`"),
            TemplateArgument::Value(value) => format!("the template's `{name}` is {value}"),
        }));
        if !self.build.macros.is_empty() {
            let names: Vec<&str> = self.build.macros.iter().map(String::as_str).collect();
            all.push(format!(
                "the build sets these macros as they are now, or leaves them unset: {}",
                names.join(", ")
            ));
        }
        all
    }
}
