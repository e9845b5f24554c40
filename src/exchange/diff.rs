//! How two regions differ in meaning. Names count only to pair parameters and arrays, and the form of a schedule not at all.

use std::collections::BTreeMap;

use super::bodies::Printer;
use super::import::ARRAY_PREFIX;
use crate::base::diag::Result;
use crate::model::{AccessKind, Body, Schedule, Scop, Statement};
use crate::poly::{Dim, Map, Set};

pub struct Side<'a> {
    pub name: &'a str,
    pub scop: &'a Scop,
    pub schedule: &'a Schedule,
}

/// A statement without the names of its tuple and its iterators.
struct Meaning {
    domain: Set,
    time: Map,
    /// By array, and whether they write.
    accesses: BTreeMap<(String, bool), Map>,
    body: Option<String>,
}

/// `theirs` with the names that `ours` lacks replaced in order, if both sides have as many of those.
fn paired(ours: &[String], theirs: &[String]) -> Vec<String> {
    let lone =
        |own: &[String], other: &[String]| own.iter().filter(|it| !other.contains(it)).cloned().collect::<Vec<_>>();
    let (free, unknown) = (lone(ours, theirs), lone(theirs, ours));
    let renamed = |name: &String| unknown.iter().position(|it| it == name).filter(|_| free.len() == unknown.len());
    theirs.iter().map(|name| renamed(name).map_or(name, |at| &free[at]).clone()).collect()
}

impl Side<'_> {
    fn params(&self) -> Vec<String> {
        self.scop.params.iter().map(|param| param.name.clone()).collect()
    }

    /// Those that the statements touch, in the order in which they first write or else read them.
    /// Formats disagree on whether to list a scalar that is only read.
    fn arrays(&self) -> (Vec<usize>, Vec<String>) {
        let mut ids = Vec::new();
        for kind in [AccessKind::Write, AccessKind::Read] {
            for access in self.scop.accesses().filter(|access| access.kind == kind) {
                let counts = kind == AccessKind::Write || !access.subscripts.is_empty();
                ids.extend((counts && !ids.contains(&access.array)).then_some(access.array));
            }
        }
        let names =
            ids.iter().map(|&id| self.scop.arrays[id].name.trim_start_matches(ARRAY_PREFIX).to_owned()).collect();
        (ids, names)
    }

    /// With these names for its parameters and for the arrays that count.
    fn meanings(&self, params: &[String], arrays: &[String], context: &Set) -> Vec<Meaning> {
        let (mut scop, ids) = (self.scop.clone(), self.arrays().0);
        scop.params.iter_mut().zip(params).for_each(|(param, name)| param.name.clone_from(name));
        ids.iter().zip(arrays).for_each(|(&id, name)| scop.arrays[id].name.clone_from(name));
        let plain = |map: &Map| {
            let named =
                params.iter().enumerate().fold(map.clone(), |map, (at, it)| map.set_dim_name(Dim::Param, at, it));
            named.reset_tuple_id(Dim::In).reset_tuple_id(Dim::Out).intersect_params(context)
        };
        let meaning = |(statement, time): (&Statement, Map)| {
            let mut accesses = BTreeMap::<_, Map>::new();
            for access in statement.accesses.iter().filter(|access| ids.contains(&access.array)) {
                let (key, own) = (
                    (scop.arrays[access.array].name.clone(), access.kind == AccessKind::Write),
                    plain(&access.relation),
                );
                accesses.entry(key).and_modify(|known| *known = known.union(&own)).or_insert(own);
            }
            let iterators = (0..statement.iterators.len()).map(|at| format!("#{at}")).collect();
            let anonymous = Statement { iterators, ..statement.clone() };
            let body = Printer::of(&scop.params, &scop.arrays, &anonymous).body(&statement.body, "");
            let time = plain(&time.intersect_domain(&statement.domain));
            Meaning {
                domain: plain(&statement.domain.identity()).domain(),
                time,
                accesses,
                body: (statement.body != Body::Opaque).then_some(body),
            }
        };
        scop.statements.iter().zip(self.schedule.flat_maps()).map(meaning).collect()
    }

    fn context(&self, params: &[String]) -> Set {
        params
            .iter()
            .enumerate()
            .fold(self.scop.context.clone(), |set, (at, name)| set.set_dim_name(Dim::Param, at, name))
    }
}

/// One sentence for each difference, at the parameter values that both allow.
pub fn differences(a: &Side, b: &Side) -> Result<Vec<String>> {
    let (params, arrays) = (paired(&a.params(), &b.params()), paired(&a.arrays().1, &b.arrays().1));
    let context = a.scop.context.intersect(&b.context(&params));
    if context.is_empty()? {
        return Ok(vec!["they hold for no parameter values in common".to_owned()]);
    }
    let (ours, theirs) = (a.meanings(&a.params(), &a.arrays().1, &context), b.meanings(&params, &arrays, &context));
    let comparison = Comparison { sides: [a, b], context };
    let mut partners: Vec<Option<usize>> = vec![None; ours.len()];
    // Equal statements pair first, at the same position if they can; the rest pair in order.
    for round in 0..3 {
        for own in 0..ours.len() {
            for other in (0..theirs.len()).filter(|&other| round > 0 || other == own) {
                if partners[own].is_none()
                    && !partners.contains(&Some(other))
                    && (round == 2 || comparison.statements([own, other], [&ours[own], &theirs[other]])?.is_empty())
                {
                    partners[own] = Some(other);
                }
            }
        }
    }
    let (mut found, mut comparable) = (Vec::new(), Vec::new());
    let alone = |side: &Side, at: usize| format!("only {} has S{at}: {}", side.name, side.scop.statements[at].text);
    for (own, partner) in partners.iter().enumerate() {
        let Some(other) = *partner else {
            found.push(alone(a, own));
            continue;
        };
        found.extend(comparison.statements([own, other], [&ours[own], &theirs[other]])?);
        comparable
            .extend((ours[own].domain.dim(Dim::Out)? == theirs[other].domain.dim(Dim::Out)?).then_some((own, other)));
    }
    found.extend((0..theirs.len()).filter(|&other| !partners.contains(&Some(other))).map(|other| alone(b, other)));
    for (at, first) in comparable.iter().enumerate() {
        for second in &comparable[at..] {
            let before = ours[first.0].time.lex_lt_map(&ours[second.0].time);
            let after = ours[second.0].time.lex_lt_map(&ours[first.0].time).reverse();
            let swapped = before.intersect(&theirs[second.1].time.lex_lt_map(&theirs[first.1].time).reverse());
            if !swapped.union(&after.intersect(&theirs[first.1].time.lex_lt_map(&theirs[second.1].time))).is_empty()? {
                found.push(match first == second {
                    true => format!("the instances of S{} run in another order", first.0),
                    false => format!("S{} and S{} run in another order", first.0, second.0),
                });
            }
        }
    }
    Ok(found)
}

struct Comparison<'a> {
    sides: [&'a Side<'a>; 2],
    context: Set,
}

impl Comparison<'_> {
    /// Apart from their order.
    fn statements(&self, numbers: [usize; 2], [ours, theirs]: [&Meaning; 2]) -> Result<Vec<String>> {
        let name = if numbers[0] == numbers[1] {
            format!("S{}", numbers[0])
        } else {
            format!("S{}, there S{},", numbers[0], numbers[1])
        };
        let both = |what: String, [own, other]: [String; 2]| {
            format!("{name} {what}\n  {}: {own}\n  {}: {other}", self.sides[0].name, self.sides[1].name)
        };
        if ours.domain.dim(Dim::Out)? != theirs.domain.dim(Dim::Out)? || !ours.domain.is_equal(&theirs.domain)? {
            let text = |it: &Meaning| it.domain.gist_params(&self.context).coalesce().text();
            return Ok(vec![both("has another domain".to_owned(), [text(ours)?, text(theirs)?])]);
        }
        let mut found = Vec::new();
        for key in ours.accesses.keys().chain(theirs.accesses.keys().filter(|key| !ours.accesses.contains_key(key))) {
            let maps = [ours, theirs].map(|it| it.accesses.get(key));
            let is_same = match maps {
                [Some(own), Some(other)] => own.dim(Dim::Out)? == other.dim(Dim::Out)? && own.is_equal(other)?,
                _ => maps.into_iter().flatten().all(|map| map.is_empty() == Ok(true)),
            };
            let text = |map: Option<&Map>| {
                map.map_or(Ok("none".to_owned()), |map| map.gist_domain(&ours.domain).coalesce().text())
            };
            if !is_same {
                let what = format!("{} other elements of {}", if key.1 { "writes" } else { "reads" }, key.0);
                found.push(both(what, [text(maps[0])?, text(maps[1])?]));
            }
        }
        if found.is_empty() && ours.body.as_ref().zip(theirs.body.as_ref()).is_some_and(|(own, other)| own != other) {
            let text = |side: usize| self.sides[side].scop.statements[numbers[side]].text.clone();
            found.push(both("computes something else, or in other types".to_owned(), [text(0), text(1)]));
        }
        Ok(found)
    }
}
