//! The sizes that a file suggests for its parameters.

use super::constant;
use super::lower::Symbol;
use super::model::Model;
use super::site::Site;
use super::source::Source;
use super::syntax::Kind;
use crate::base::diag::{Diagnostic, Result};
use crate::base::kernels;
use crate::poly::{Dim, Set};

/// A bound above this comes from a type, and not from an array.
const LARGEST_EXTENT: i64 = 1 << 28;
/// For a parameter that nothing gives a size, where the assumptions leave a choice.
const PLAIN: i64 = 100;

/// From the `// sizes:` comment, else a call with constants, else the arrays' extents.
pub fn suggest(model: &mut Model, site: &Site, source: &Source) -> Result<()> {
    let (stated, passed) = (stated(source)?, passed(site));
    let scop = &mut model.scop;
    let count = scop.params.len();
    let mut open = scop.context.grid(0).intersect_params(&scop.context).move_dims(Dim::Out, 0, Dim::Param, 0, count);
    for (position, (param, symbol)) in scop.params.iter_mut().zip(&model.lowered.params).enumerate() {
        let stated = stated.iter().find(|(name, _)| *name == param.name).map(|(_, value)| *value);
        let Some(wanted) = stated.or_else(|| constant_of(site, &passed, *symbol)) else { continue };
        let fixed = open.fix_val(Dim::Out, position, wanted);
        if !fixed.is_empty()? {
            (open, param.default) = (fixed, Some(wanted));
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
        let sizes = scop.roomier(sizes, free.into_iter());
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

fn stated(source: &Source) -> Result<Vec<(String, i64)>> {
    let text = String::from_utf8_lossy(&source.bytes[source.start()..]);
    let Some((line, sizes)) = kernels::header(&text, "sizes").filter(|(_, sizes)| sizes.contains('=')) else {
        return Ok(Vec::new());
    };
    let size = |pair: &str| {
        let size = pair.split_once('=').and_then(|(name, value)| Some((name.to_owned(), value.parse().ok()?)));
        let message = format!("`{pair}` is not NAME=NUMBER, as a `// sizes:` comment needs");
        size.ok_or_else(|| Diagnostic::new(message).at(&source.name, &text, line, 1))
    };
    sizes.split([' ', '\t', ',']).filter(|pair| !pair.is_empty()).map(size).collect()
}

/// The constant arguments of the largest call of the region's function.
fn passed(site: &Site) -> Vec<Option<i64>> {
    let nodes = site.program.functions.iter().flat_map(|function| function.body.all());
    let calls = nodes.filter(|node| matches!(&node.kind, Kind::Call(name) if *name == site.function.name));
    let value = |argument| i64::try_from(constant::value(site.program, argument)?).ok();
    let arguments = calls.map(|call| call.children.iter().map(value).collect::<Vec<_>>());
    let size =
        |values: &Vec<Option<i64>>| values.iter().flatten().fold(1, |size: i64, n| size.saturating_mul(*n.max(&0)));
    arguments.max_by_key(size).unwrap_or_default()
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
