//! The sizes that a file suggests for its parameters.

use super::build::Model;
use super::draft::Symbol;
use crate::base::diag::Result;
use crate::base::kernels;
use crate::front::site::Site;
use crate::front::source::Source;
use crate::front::syntax::{ExprKind, Part, Program, constant};
use crate::poly::{Dim, Set};

/// A bound above this comes from a type, and not from an array.
const LARGEST_EXTENT: i64 = 1 << 28;
/// For a parameter that nothing gives a size, where the assumptions leave a choice.
const PLAIN: i64 = 100;

/// From the `// sizes:` comment, else a call with constants, else the arrays' extents.
pub fn suggest_sizes(model: &mut Model, site: &Site) -> Result<()> {
    let (stated, passed) = (stated(site.program.source()), passed(site));
    let scop = &mut model.scop;
    let count = scop.params.len();
    let mut open = scop.context.grid(0).intersect_params(&scop.context).move_dims(Dim::Out, 0, Dim::Param, 0, count);
    for (position, (param, symbol)) in scop.params.iter_mut().zip(&model.draft.params).enumerate() {
        let stated = stated.iter().find(|(name, _)| *name == param.name).map(|(_, value)| *value);
        let Some(wanted) = stated.or_else(|| constant_of(site, &passed, *symbol)) else { continue };
        let fixed = open.fix_val(Dim::Out, position, wanted);
        if !fixed.is_empty()? {
            (open, param.default) = (fixed, Some(wanted));
            model.suggested.push(position);
        }
    }
    let free: Vec<usize> = (0..count).filter(|&at| scop.params[at].default.is_none()).collect();
    for &position in &free {
        let value = allowed(&open, position)?;
        scop.params[position].default = value;
        open = value.map_or(open.clone(), |value| open.fix_val(Dim::Out, position, value));
    }
    if let Some(sizes) =
        scop.params.iter().map(|param| param.default).collect::<Option<Vec<_>>>().filter(|_| !free.is_empty())
    {
        let sizes = scop.with_room_for_trips(sizes, free.into_iter());
        scop.params.iter_mut().zip(sizes).for_each(|(param, size)| param.default = Some(size));
    }
    Ok(())
}

/// The greatest value that the arrays allow, or else one that suits the other parameters.
fn allowed(open: &Set, position: usize) -> Result<Option<i64>> {
    let bounded = open.dim_max_val(position)?.filter(|&greatest| greatest <= LARGEST_EXTENT);
    match bounded {
        Some(greatest) => Ok(Some(greatest)),
        None => open.lower_bound_val(Dim::Out, position, PLAIN).dim_min_val(position),
    }
}

/// Each `NAME = NUMBER` in the comment. It may just as well be prose, which says nothing then.
fn stated(source: &Source) -> Vec<(String, i64)> {
    let text = String::from_utf8_lossy(&source.bytes[source.start()..]);
    let spaced = kernels::header(&text, "sizes").map_or(String::new(), |(_, sizes)| sizes.replace('=', " = "));
    let words: Vec<&str> = spaced.split([' ', '\t', ',', ';']).filter(|word| !word.is_empty()).collect();
    let size = |three: &[&str]| Some((three[0].to_owned(), three[2].parse().ok()?)).filter(|_| three[1] == "=");
    words.windows(3).filter_map(size).collect()
}

/// Each call in the file: the function, and those of its arguments that are constants.
pub fn calls(program: &Program) -> impl Iterator<Item = (&str, Vec<Option<i64>>)> {
    let value = |argument| i64::try_from(constant::value(program, argument)?).ok();
    let exprs = program.functions.iter().flat_map(|function| function.parts()).filter_map(Part::expr);
    exprs.filter_map(move |expr| match &expr.kind {
        ExprKind::Call { name, arguments, .. } => Some((name.as_str(), arguments.iter().map(value).collect())),
        _ => None,
    })
}

/// A guess at the work that a call with these constants asks for.
pub fn call_size(values: &[Option<i64>]) -> i64 {
    values.iter().flatten().fold(1, |size: i64, n| size.saturating_mul(*n.max(&0)))
}

/// The constant arguments of the largest call of the region's function.
fn passed(site: &Site) -> Vec<Option<i64>> {
    let own = calls(site.program).filter(|(name, _)| *name == site.function.name).map(|(_, values)| values);
    own.max_by_key(|values| call_size(values)).unwrap_or_default()
}

fn constant_of(site: &Site, passed: &[Option<i64>], symbol: Symbol) -> Option<i64> {
    let (Symbol::Variable(id) | Symbol::Entry(id)) = symbol else { return None };
    match site.function.parameters.iter().position(|&parameter| parameter == id) {
        Some(position) => *passed.get(position)?,
        None => {
            let start = constant::value(site.program, site.program.variables[id].initialiser.as_ref()?)?;
            i64::try_from(start).ok().filter(|&start| start > 0)
        }
    }
}
