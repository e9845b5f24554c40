//! A sentence for each line of the listing.

use super::tree::For;
use crate::model::Statement;
use crate::poly::{Affine, Atom, Rounding, Var};

pub fn bounds(plain: &For, show: &dyn Fn(&Affine) -> String) -> String {
    let (low, high) = if plain.step > 0 { (&plain.first, &plain.last) } else { (&plain.last, &plain.first) };
    let (lows, highs) = (low.operands_of_max(), high.operands_of_min());
    let name = &plain.name;
    let role = |bound: &Affine, others: &[Affine]| {
        let sized = others.iter().any(|other| (bound.clone() - other.clone()).as_constant().is_some());
        let source = match bound.uses(&|var| matches!(var, Var::Loop(_))) {
            true if sized => "the tile's edge",
            true => "the domain's edge, which moves with the outer loops",
            false => "the domain's edge",
        };
        format!("{} ({source})", show(bound))
    };
    let list = |bounds: &[Affine], others: &[Affine]| {
        bounds.iter().map(|bound| role(bound, others)).collect::<Vec<_>>().join(" and ")
    };
    let direction = if plain.step > 0 { "up" } else { "down" };
    let mut text = format!("{name} counts {direction} from {} to {}.", show(&plain.first), show(&plain.last));
    if lows.len() > 1 {
        text += &format!(" The max keeps it at or above {}.", list(&lows, &highs));
    }
    if highs.len() > 1 {
        text += &format!(" The min keeps it at or below {}.", list(&highs, &lows));
    }
    let is_quotient = |bound: &&Affine| bound.terms().iter().any(|(atom, _)| matches!(atom, Atom::Div(..)));
    if let Some(bound) = highs.iter().chain(&lows).find(is_quotient) {
        text += &division(bound, name, if highs.contains(bound) { "down" } else { "up" });
    }
    if plain.group > 1 {
        text += &format!(" Each trip covers {} iterations, and runs only if all of them exist.", plain.group);
    }
    if plain.parallel.is_some() {
        text += " Its iterations are shared among threads.";
    }
    text
}

/// A quotient is what is left of an inequality on a multiple of the counter, whether a tile or the source has it.
fn division(bound: &Affine, name: &str, rounded: &str) -> String {
    let sentence = |(atom, _): &(Atom, i64)| {
        let Atom::Div(_, by, rounding) = atom else { return None };
        let how = match rounding {
            Rounding::Floor => "floord also rounds down below zero, where C's / would not",
            _ => "isl knows the dividend's sign, so C's / is enough",
        };
        Some(format!(
            " An inequality limits {by}*{name}, so its bound is divided by {by} and rounded {rounded}; {how}."
        ))
    };
    bound.terms().iter().find_map(sentence).unwrap_or_default()
}

pub fn remainder(group: u32) -> String {
    format!("Runs the up to {} iterations that do not fill a group of {group}, one at a time.", group - 1)
}

pub fn condition(has_else: bool) -> String {
    match has_else {
        true => "Picks between two versions of the code; each instance runs in exactly one of them.",
        false => "The loops around it also cover points where the code below has no instance; this skips them.",
    }
    .to_owned()
}

pub fn call(statement: &Statement, origin: Option<usize>, width: u32, masked: bool) -> String {
    let Some(origin) = origin else { return format!("Added by pack, transpose or pad: {}.", statement.text) };
    let mut text = format!("Runs S{origin}, `{}`, with these values for its source iterators.", statement.text);
    if width > 1 {
        text += &format!(" first:last gives them for {width} lanes that run together.");
    }
    if masked {
        text += " Lanes that fail the where-condition are masked off.";
    }
    text
}
