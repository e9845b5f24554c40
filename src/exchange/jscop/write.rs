//! Writes JSCOP: a new file, or the opened one with only what changed replaced.

use std::rc::Rc;

use serde_json::{Value, json};

use super::read::readable;
use crate::base::diag::{Diagnostic, Result, Severity, bail};
use crate::exchange::extras::{self, Extras, Spelled};
use crate::exchange::order::{Nesting, lost_modes, plan_lanes, same_schedule, standing, strip_mined};
use crate::exchange::{Opened, Origin, Written};
use crate::legality::Analysis;
use crate::model::{Access, AccessKind, Array, Schedule, Scop, Type, statement_name};
use crate::poly::{Affine, Dim, Set};

/// What Polly's own legality check will have against a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Objection {
    /// The file is right, but the check covers sizes at which Polly's code never runs.
    LeavesRows,
    /// The file is right, but the check does not follow values through scalars.
    ReusesScalar,
    /// It breaks a dependence on this array.
    Breaks(String),
}

impl Objection {
    /// Polly imports the file once its check is switched off.
    pub fn is_overruled(&self) -> bool {
        !matches!(self, Objection::Breaks(_))
    }
}

impl std::fmt::Display for Objection {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let cause = match self {
            Objection::LeavesRows => {
                "covers sizes at which subscripts leave their rows, though its code never runs at those"
            }
            Objection::ReusesScalar => {
                "forbids reordering iterations that reuse a scalar, though each read keeps its value"
            }
            Objection::Breaks(array) => {
                let cause = "with its own accesses, the order breaks a dependence on";
                return write!(f, "Polly is likely to reject this file: {cause} {array}");
            }
        };
        write!(
            f,
            "Polly needs -mllvm -disable-polly-legality for this file: its check {cause}. scopex has proved the schedule"
        )
    }
}

fn type_name(ty: Type) -> String {
    if ty.is_float() { ty.c_name().to_owned() } else { format!("i{}", 8 * ty.bytes()) }
}

pub fn text_of(json: &Value) -> String {
    format!("{json:#}\n")
}

fn relation_text(
    spelled: &Spelled,
    access: &Access,
    (number, statement): (usize, &str),
    array: &str,
) -> Result<String> {
    let domain = &spelled.scop.statements[number].domain;
    let whole = access.affine_subscripts().filter(|_| domain.is_subset(&access.relation.domain()).unwrap_or(false));
    let relation = match whole {
        Some(subscripts) => domain.universe().map_to(&subscripts),
        None => access.relation.gist_domain(domain).coalesce(),
    };
    spelled.map(&relation, number, statement).set_tuple_name(Dim::Out, array).text()
}

pub fn write(opened: &Opened, scop: &Scop, schedule: &Schedule, script: &[String]) -> Result<Written> {
    if opened.is_pollys() {
        return rewrite(opened, &opened.scop, scop, schedule);
    }
    let (mut json, lost) = fresh(scop, schedule, script)?;
    if let Origin::Jscop(old) = &opened.origin {
        keep_unknown_keys(old, &mut json);
    }
    Ok(Written { text: text_of(&json), lost, objection: None })
}

fn keep_unknown_keys(old: &Value, new: &mut Value) {
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => {
            for (key, value) in old.iter().filter(|(key, _)| *key != extras::KEY) {
                keep_unknown_keys(value, new.entry(key).or_insert_with(|| value.clone()));
            }
        }
        (Value::Array(old), Value::Array(new)) => {
            old.iter().zip(new).for_each(|(old, new)| keep_unknown_keys(old, new))
        }
        _ => {}
    }
}

/// A file of our own, which records bodies and names too, and what it loses.
fn fresh(scop: &Scop, schedule: &Schedule, script: &[String]) -> Result<(Value, Vec<String>)> {
    let plan = plan_lanes(&Analysis::new(Rc::new(scop.clone())), schedule, &|_, _| true)?;
    let spelled = Spelled::new(scop);
    let arrays = spelled.scop.arrays.iter().filter(|array| !array.dims.is_empty());
    let arrays = arrays
        .map(|array| json!({"name": array.name, "sizes": spelled.sizes(array), "type": type_name(array.element)}));
    let mut statements = Vec::new();
    for (number, (statement, times)) in
        scop.statements.iter().zip(strip_mined(schedule, &plan)?.flat_maps()).enumerate()
    {
        let name = statement_name(number);
        let access = |access: &Access| {
            let kind = if access.kind == AccessKind::Read { "read" } else { "write" };
            let relation = relation_text(&spelled, access, (number, &name), &spelled.scop.arrays[access.array].name)?;
            Ok(json!({"kind": kind, "relation": relation}))
        };
        statements.push(json!({
            "accesses": statement.accesses.iter().map(access).collect::<Result<Vec<_>>>()?,
            "domain": spelled.map(&statement.domain.map_to([]), number, &name).domain().text()?,
            "name": name,
            "schedule": spelled.map(&times, number, &name).text()?,
        }));
    }
    let json = json!({
        "arrays": arrays.collect::<Vec<_>>(),
        "context": spelled.context().text()?,
        "name": scop.name,
        "statements": statements,
        extras::KEY: Extras::of(&spelled, schedule, &plan, script, true)?,
    });
    Ok((json, lost_modes(scop, schedule, &plan, &|_| false)))
}

/// Polly's file with the schedule, accesses and new arrays of `scop`, and what it loses. `before` is the file's region, at
/// the sizes for which the schedule changes its order.
pub fn rewrite(opened: &Opened, before: &Scop, scop: &Scop, schedule: &Schedule) -> Result<Written> {
    let (Origin::Jscop(original), Some(links)) = (&opened.origin, &opened.links) else {
        bail!("{} is not a JSCOP file", opened.name);
    };
    let counts = |scop: &Scop| scop.statements.iter().map(|statement| statement.accesses.len()).collect::<Vec<_>>();
    if counts(scop) != counts(before) {
        let error = Diagnostic::new(
            "this schedule adds statements or accesses, and Polly takes back only those that it exported",
        );
        return Err(error.note("leave out `preload` and `transpose`"));
    }
    let mut json = original.clone();
    let spelled = Spelled::new(scop);
    let array_name = |id: usize| links.arrays.get(id).unwrap_or(&spelled.scop.arrays[id].name);
    for (number, (old, new)) in before.statements.iter().zip(&scop.statements).enumerate() {
        for ((old, new), position) in old.accesses.iter().zip(&new.accesses).zip(&links.accesses[number]) {
            if let Some(position) = position.filter(|_| !old.is_same(new)) {
                let text = relation_text(&spelled, new, (number, &links.statements[number]), array_name(new.array))?;
                json["statements"][number]["accesses"][position]["relation"] = text.into();
            }
        }
    }
    for (id, array) in scop.arrays.iter().enumerate().skip(links.arrays.len()) {
        let declaration = new_array(array, array_name(id), &spelled)?;
        match json["arrays"].as_array_mut() {
            Some(arrays) => arrays.push(declaration),
            None => bail!("the new array {} cannot be declared: this older JSCOP file has no `arrays`", array.name),
        }
    }
    let (mut lost, mut objected) = (Vec::new(), None);
    if !same_schedule(schedule, &before.original)? {
        let analysis = Analysis::new(Rc::new(before.clone()));
        let plan = plan_lanes(&analysis, schedule, &|_, _| true)?;
        lost = lost_modes(scop, schedule, &plan, &|_| false);
        let flat = strip_mined(schedule, &plan)?;
        objected = objection(&analysis, links.wide_context.as_ref(), &flat)?;
        for (number, times) in flat.flat_maps().iter().enumerate() {
            json["statements"][number]["schedule"] =
                spelled.map(times, number, &links.statements[number]).text()?.into();
        }
    }
    if json != *original && respell(&mut json) {
        lost.push("names with a `-` now have a `_`, since Polly cannot read them back as it wrote them".to_owned());
    }
    Ok(Written { text: text_of(&json), lost, objection: objected })
}

/// What Polly's own check will say against `schedule`. It runs before any access is changed.
fn objection(analysis: &Analysis, wide_context: Option<&Set>, schedule: &Schedule) -> Result<Option<Objection>> {
    let widened =
        |context: &Set| Analysis::new(Rc::new(Scop { context: context.clone(), ..Scop::clone(&analysis.scop) }));
    Ok(match standing(analysis, schedule)? {
        Nesting::Legal => match wide_context.map(|context| standing(&widened(context), schedule)) {
            None | Some(Ok(Nesting::Legal)) => None,
            _ => Some(Objection::LeavesRows),
        },
        Nesting::Unknown => None,
        Nesting::ReusesScalars => Some(Objection::ReusesScalar),
        Nesting::Illegal(array) => Some(Objection::Breaks(analysis.scop.arrays[array].name.clone())),
        Nesting::NeedsExpansion => {
            let message = "Polly would reject this schedule: it is legal only with scalars expanded into arrays";
            let error = Diagnostic::with_severity(Severity::Refused, message);
            return Err(error.note("`scopex emit c`, `ir` and `openscop` hold the expanded scalars"));
        }
    })
}

/// Makes the context and the access relations readable for isl. Returns whether any was not.
fn respell(json: &mut Value) -> bool {
    let each = |(key, value): (&String, &mut Value)| match value {
        Value::String(text) if key == "context" || key == "relation" => {
            std::mem::replace(text, readable(text)) != *text
        }
        Value::Array(items) if key == "statements" || key == "accesses" => {
            items.iter_mut().map(respell).filter(|changed| *changed).count() > 0
        }
        _ => false,
    };
    json.as_object_mut().into_iter().flatten().map(each).filter(|changed| *changed).count() > 0
}

/// Polly allocates a new array itself, and only with constant sizes.
fn new_array(array: &Array, name: &str, spelled: &Spelled) -> Result<Value> {
    let constant = |size: &Option<Affine>| size.as_ref()?.as_constant().filter(|size| i32::try_from(*size).is_ok());
    let Some(sizes) = array.dims.iter().map(constant).collect::<Option<Vec<i64>>>().filter(|sizes| !sizes.is_empty())
    else {
        let shape: String = spelled.sizes(array).iter().map(|size| format!("[{size}]")).collect();
        let error = Diagnostic::new(format!(
            "this schedule needs a new array {name}{shape}, and Polly can add only arrays of constant size"
        ));
        return Err(error.note("`scopex emit c` and `scopex emit ir` allocate it at run time"));
    };
    let bytes = sizes.iter().fold(i64::from(array.element.bytes()), |bytes, size| bytes.saturating_mul(*size));
    let sizes: Vec<String> = sizes.iter().map(i64::to_string).collect();
    let mut declaration = json!({"name": name, "sizes": sizes, "type": type_name(array.element)});
    // Otherwise Polly puts it on the stack.
    if bytes > 1 << 16 {
        declaration["allocation"] = "heap".into();
    }
    Ok(declaration)
}
