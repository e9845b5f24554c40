//! The remedies that change a few words of the source, and not the order of its loops.

use std::collections::{BTreeMap, BTreeSet};

use super::{Change, Kind, Promise};
use crate::base::typography::listed;
use crate::emit::source::{indentation, is_unique, lines_before, with_quotes};
use crate::front::Region;
use crate::front::source::{Edit, words};
use crate::front::syntax::{Expr, ExprKind, FieldForm, Home, Origin, Part, VariableId};
use crate::model::{Binary, numbered};

fn quoted<'a>(names: impl IntoIterator<Item = &'a str>, last: &str) -> String {
    listed(&names.into_iter().map(|name| format!("`{name}`")).collect::<Vec<_>>(), last)
}

/// `restrict` on the pointers that the loop stores through, then on all that may overlap those.
pub fn restrict(region: &Region) -> Vec<Change> {
    let (program, premises) = (&*region.program, &region.premises);
    let can_take_it = |id: &VariableId| {
        let own = &program.variables[*id];
        own.is_pointer
            && !own.is_restrict
            && !own.is_reference
            && own.home == Home::Parameter
            && !program.in_macro(own.at)
    };
    let pointers = |ends: &mut dyn Iterator<Item = usize>| -> BTreeSet<VariableId> {
        ends.map(|at| &premises.objects[at])
            .filter(|it| it.array.is_some())
            .map(|it| it.variable)
            .filter(can_take_it)
            .collect()
    };
    let written = pointers(&mut premises.pairs.iter().map(|pair| pair.0));
    let all = pointers(&mut premises.pairs.iter().flat_map(|pair| [pair.0, pair.1]));
    let change = |ids: &BTreeSet<VariableId>| {
        let names = || ids.iter().map(|id| program.text(*id));
        let function = &region.site().function.name;
        Some(Change {
            edits: ids.iter().map(|id| restricted(region, *id)).collect::<Option<_>>()?,
            assumes: vec![Promise::NoOverlap],
            condition: Some(format!(
                "in every call of `{function}`, what is reached through {} must be reached in no other way, unless it is only read",
                quoted(names(), "or")
            )),
            ..Change::new(Kind::Restrict, format!("declare {} restrict", quoted(names(), "and")))
        })
    };
    let tried = [&written].into_iter().chain((all != written).then_some(&all));
    tried.filter(|ids| !ids.is_empty() && !is_passed_twice(region, &written)).filter_map(change).collect()
}

/// Whether a call in the file gives one of the parameters what it gives another.
fn is_passed_twice(region: &Region, written: &BTreeSet<VariableId>) -> bool {
    let function = region.site().function;
    let calls = region.program.functions.iter().flat_map(|it| it.parts()).filter_map(Part::expr);
    calls.into_iter().any(|call| match &call.kind {
        ExprKind::Call { name, arguments, .. } if *name == function.name => {
            let root = |argument: &Expr| argument.root().filter(|_| argument.ty.is_address());
            let stores = function.parameters.iter().zip(arguments).filter(|(id, _)| written.contains(id));
            stores
                .filter_map(|(_, it)| root(it))
                .any(|own| arguments.iter().filter(|it| root(it) == Some(own)).count() > 1)
        }
        _ => false,
    })
}

fn restricted(region: &Region, id: VariableId) -> Option<Edit> {
    let (program, source) = (&*region.program, region.program.source());
    let (own, code) = (&program.variables[id], source.code());
    let head = code.get(own.at..region.site().function.body.range.start)?;
    let name = words(head).find(|word| *word == own.name)?;
    let at = name.as_ptr() as usize - code.as_ptr() as usize;
    let is_old = region
        .flags
        .iter()
        .any(|flag| flag == "-ansi" || flag.starts_with("-std=") && (flag.ends_with("89") || flag.ends_with("90")));
    let is_taken = program.is_header || program.is_cpp || is_old || words(code).any(|word| word == "__restrict");
    let keyword = if is_taken { "__restrict" } else { "restrict" };
    let (at, text) = match source.next_code(at + name.len())? {
        (open, b'[') if code[open + 1] == b']' => (open + 1, keyword.to_owned()),
        (open, b'[') => (open + 1, format!("{keyword} ")),
        _ => (at, format!("{keyword} ")),
    };
    Some(Edit { range: at..at, text: text.into() })
}

/// Locals for the members and globals that the loop only reads, which a compiler must otherwise load in every trip.
pub fn local_copies(region: &Region) -> Option<Change> {
    let (program, site, source) = (&*region.program, region.site(), region.program.source());
    let is_written = |id: VariableId| {
        let in_model =
            region.model.arrays.iter().position(|it| it.variable() == Some(id) && program.variables[id].is_scalar());
        site.parts().any(|part| part.written() == Some(id))
            || in_model.is_some_and(|array| region.model.scop.is_written(array))
    };
    let is_copied = |id: &VariableId| {
        let own = &program.variables[*id];
        let is_read_anyway = program.gates(*id).all(|gate| {
            region.premises.followed.iter().any(|it| it.gate == gate && it.is_valid.as_constant() == Some(true))
        });
        let is_plain = own.member.as_ref().is_none_or(|it| it.field.form != FieldForm::Accessor)
            && !own.written_type.contains(['(', '[']);
        let is_value =
            own.number().is_some() && (own.is_scalar() || own.is_pointer) && own.constant.is_none() && !own.is_volatile;
        let is_in_memory = matches!(own.origin, Origin::Source)
            && !own.is_automatic()
            && program.parents(*id).all(|it| !is_written(it) && !site.declares(it));
        is_value && is_plain && is_in_memory && is_read_anyway && !is_written(*id) && !site.declares(*id)
    };
    let mut mentions: BTreeMap<VariableId, Vec<&Expr>> = BTreeMap::new();
    for expr in site.parts().filter_map(Part::expr) {
        expr.variable().filter(is_copied).into_iter().for_each(|id| mentions.entry(id).or_default().push(expr));
    }
    let is_taken = |id: VariableId| {
        site.parts()
            .filter_map(Part::expr)
            .any(|it| matches!(&it.kind, ExprKind::AddressOf(of) if of.variable() == Some(id)))
    };
    mentions.retain(|id, all| !is_taken(*id) && all.iter().all(|expr| !program.borders_on_macro(&expr.range)));
    mentions.first_key_value()?;

    let mut in_use: BTreeSet<String> = site
        .function
        .parts()
        .flat_map(Part::names)
        .chain(&site.function.parameters)
        .map(|id| program.variables[*id].name.clone())
        .collect();
    in_use.extend(
        site.function.parts().filter_map(|part| Some(program.variables[part.stmt()?.declared()?].name.clone())),
    );
    let (mut lines, mut edits) = (Vec::new(), Vec::new());
    for (id, all) in &mentions {
        let (own, text) = (&program.variables[*id], String::from_utf8_lossy(&source.bytes[all[0].range.clone()]));
        let is_member = own.member.as_ref().filter(|member| text != member.field.name);
        let short = is_member
            .map(|member| member.field.name.clone())
            .filter(|name| !in_use.contains(name) && !program.other_names.contains(name) && !program.is_cpp);
        let stem = if is_member.is_some() { own.name.clone() } else { format!("local_{}", text.trim_matches('_')) };
        let name = short.or_else(|| {
            numbered(&stem).find(|name| {
                *name == own.name && is_member.is_some() || !program.names.contains(name) && !in_use.contains(name)
            })
        })?;
        let ty = &own.written_type;
        lines.push(if own.is_pointer {
            format!("{ty}{}{name} = {text};", if ty.ends_with('*') { "" } else { " " })
        } else {
            format!("const {ty} {name} = {text};")
        });
        let places: BTreeSet<_> = all.iter().map(|expr| (expr.range.start, expr.range.end)).collect();
        edits.extend(places.into_iter().map(|(start, end)| Edit { range: start..end, text: name.clone().into() }));
        in_use.insert(name);
    }
    let start = site.range.start;
    if site.path.last().is_some_and(|(stmt, _)| stmt.is_block()) && !site.has_labels() {
        edits.push(Edit { range: start..start, text: lines_before(source, start, &lines) });
    } else {
        let ([indent, step], quote) = (indentation(&site), source.unindented(&site.range, edits));
        let head: String = lines.iter().map(|line| format!("{indent}{step}{line}\n")).collect();
        let text = with_quotes(format!("{{\n{head}{indent}{step}\0\n{indent}}}").as_bytes(), [quote]);
        edits = vec![Edit { range: site.range.clone(), text: source.with_line_ends(&text) }];
    }
    let shown: Vec<String> = mentions.keys().map(|id| program.shown(*id)).collect();
    let names = |last: &str| quoted(shown.iter().map(String::as_str), last);
    let is_exposed = |at: usize| {
        mentions.contains_key(&region.premises.objects[at].variable) && !region.premises.objects[at].is_unsized
    };
    let may_change = region.premises.pairs.iter().any(|&(a, b)| is_exposed(a) || is_exposed(b));
    Some(Change {
        edits,
        assumes: may_change.then_some(Promise::NoOverlap).into_iter().collect(),
        condition: may_change.then(|| format!("the loop's stores must never change {}", names("or"))),
        ..Change::new(Kind::LocalCopy, format!("read {} once, before the loop", names("and")))
    })
}

/// A second copy of the loop for the case that its strides are 1.
pub fn version(region: &Region) -> Option<Change> {
    let (program, site, source) = (&*region.program, region.site(), region.program.source());
    let moves = |expr: &Expr| expr.part().named().any(|id| site.parts().any(|part| part.written() == Some(id)));
    let stride = |expr: &Expr| {
        let id = expr.bare().variable().filter(|_| !moves(expr))?;
        let own = &program.variables[id];
        (own.integer().is_some() && own.is_private() && own.constant.is_none()).then_some(id)
    };
    let subscripts =
        site.parts().filter_map(Part::expr).filter(|expr| expr.is_element()).flat_map(Expr::all).filter_map(Part::expr);
    let (mut strides, mut edits) = (BTreeSet::new(), Vec::<Edit>::new());
    for expr in subscripts {
        let ExprKind::Binary(Binary::Mul, a, b) = &expr.kind else { continue };
        let Some((id, other)) = [(a, b), (b, a)]
            .into_iter()
            .find_map(|(one, other)| Some((stride(one)?, other.bare())).filter(|_| moves(other)))
        else {
            continue;
        };
        strides.insert(id);
        // Elsewhere the compiler sees for itself what the stride is.
        let is_dropped = other.variable().is_some()
            && other.number() == expr.number()
            && words(&source.code()[expr.range.clone()]).count() == 2;
        let edit = Edit { range: expr.range.clone(), text: source.bytes[other.range.clone()].to_vec() };
        let is_plain = !program.borders_on_macro(&expr.range)
            && !source.code()[expr.range.clone()].iter().any(|byte| b"()".contains(byte));
        edits.extend((is_dropped && is_plain && !edits.contains(&edit)).then_some(edit));
    }
    let steps = site
        .parts()
        .filter_map(Part::expr)
        .filter(|expr| expr.written().is_some() && (expr.ty.is_address() || expr.integer().is_some()));
    strides.extend(
        steps.filter_map(Expr::update).filter(|(how, _)| *how == Binary::Add).filter_map(|(_, by)| stride(&by)),
    );
    let text = source.unindented(&site.range, Vec::new());
    if strides.is_empty()
        || site.parts().any(|part| is_unique(program, part))
        || !crate::emit::source::can_be_indented(&text)
    {
        return None;
    }
    let cond = strides.iter().map(|id| format!("{} == 1", program.text(*id))).collect::<Vec<_>>().join(" && ");
    let [indent, step] = indentation(&site);
    let frame = format!("if ({cond}) {{\n{indent}{step}\0\n{indent}}} else {{\n{indent}{step}\0\n{indent}}}");
    let is_in_block =
        site.path.last().is_some_and(|(stmt, _)| !matches!(stmt.kind, crate::front::syntax::StmtKind::If { .. }));
    let frame = if is_in_block { frame } else { format!("{{ {frame} }}") };
    let text = with_quotes(frame.as_bytes(), [source.unindented(&site.range, edits), text]);
    Some(Change {
        edits: vec![Edit { range: site.range.clone(), text: source.with_line_ends(&text) }],
        has_copy: true,
        ..Change::new(Kind::Version, format!("add a copy of the loop for `{cond}`"))
    })
}
