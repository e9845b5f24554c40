//! Runs a region's own text in a new function, which first builds the memory that the text reads its inputs from.
//!
//! That serves where calling the region's function cannot: in C++, and where inputs are frozen values such as `m[r]`.

use std::collections::BTreeSet;
use std::fmt::Write;

use super::{Host, Slots};
use crate::emit::llvm::ENTRY;
use crate::emit::source::{APART, RAN};
use crate::front::source::Edit;
use crate::front::syntax::*;
use crate::model::Binary;
use crate::poly::Compare;
use crate::run::protocol::{AFTER, BEFORE};

/// A pointer that is no input gets zeroed memory on both sides of it. A container is given its size through its
/// bytes: a vector keeps its end after its start, and a span or a string its length.
const SUPPORT: &str = r#"
#define SCOPEX_BLOCK ({ static char *scopex_own; scopex_own ? scopex_own : (scopex_own = (char *)scopex_struct(1 << 24) + (1 << 23)); })
#define SCOPEX_SET(place, type, value) { type scopex_value = (type)(value); __builtin_memcpy((void *)&(place), &scopex_value, sizeof scopex_value); }
#define SCOPEX_RESIZE(object, count) { long scopex_count = (count); char **scopex_words = (char **)&(object); \
  scopex_words[1] = scopex_words[0] + scopex_count * sizeof *(object).data(); \
  if ((long)(object).size() != scopex_count) scopex_words[1] = (char *)scopex_count; }
"#;

/// How a frozen value that is not in memory is brought about.
enum Cause<'a> {
    /// It is this pointer, seen as another type.
    Pointer(VariableId),
    Distance {
        to: VariableId,
        from: &'a Expr,
    },
    NullTest {
        pointer: VariableId,
        is_true_for_null: bool,
    },
}

fn cause(frozen: &Expr) -> Option<Cause<'_>> {
    let pointer = |expr: &Expr| expr.variable().filter(|_| expr.ty.is_pointer());
    Some(match &frozen.kind {
        ExprKind::Cast(inner) => Cause::Pointer(pointer(inner)?),
        ExprKind::Binary(Binary::Sub, to, from) if from.ty.is_address() => Cause::Distance { to: pointer(to)?, from },
        ExprKind::Compare(how, a, b) => {
            Cause::NullTest { pointer: pointer(a).filter(|_| b.is_null())?, is_true_for_null: *how == Compare::Eq }
        }
        _ => return None,
    })
}

fn accessor(variable: &Variable) -> Option<&str> {
    let field = match variable.frozen().map(|it| &it.kind) {
        Some(ExprKind::Member { field, .. }) => field,
        _ => &variable.member.as_ref()?.field,
    };
    (field.form == FieldForm::Accessor).then_some(&field.name)
}

impl Host<'_> {
    /// What the region needs to be given: its inputs, and all that leads to those.
    pub(super) fn needed(&self) -> BTreeSet<VariableId> {
        let (mut all, mut open) = (BTreeSet::new(), self.inputs.keys().copied().collect::<Vec<_>>());
        while let Some(id) = open.pop() {
            let own = &self.program.variables[id];
            if all.insert(id) {
                open.extend(own.member.iter().map(|member| member.parent));
                open.extend(own.frozen().into_iter().flat_map(|expr| expr.part().named()));
            }
        }
        all
    }

    /// Why the inputs cannot be put where the text reads them.
    pub(super) fn obstacle(&self) -> Option<String> {
        let (program, variables) = (self.program, &self.program.variables);
        let is_array = |id: VariableId| self.inputs.get(&id).is_some_and(|slots| slots.array.is_some());
        let is_settable = |id: VariableId| !is_array(id) && (!variables[id].is_const || variables[id].is_automatic());
        let is_out_of_reach = |&id: &VariableId| {
            let own = &variables[id];
            let has_two_types = self.region.model.draft.records.get(&id).is_some_and(|types| types.len() > 1);
            let is_given = |frozen: &Expr| match (program.storage(id), cause(frozen)) {
                (Some(_), _) => frozen.root().is_some_and(is_settable),
                (_, Some(Cause::Pointer(other) | Cause::Distance { to: other, .. })) => is_settable(other),
                (_, cause) => cause.is_some(),
            };
            has_two_types || own.ty.target().is_some_and(|it| it.is_iterator) || !own.frozen().is_none_or(is_given)
        };
        let class = self.site.function.surroundings.class.as_deref();
        match self.needed().into_iter().find(is_out_of_reach) {
            _ if program.is_header => Some("it is in a header".to_owned()),
            _ if class.is_some_and(|class| class.contains('(')) => Some("its class has no name".to_owned()),
            found => found.map(|id| format!("no input can be put where it reads `{}`", program.shown(id))),
        }
    }

    /// The value of a pointer or a number that is no input. Subscripts that differ in name also differ in value.
    pub(super) fn spare_value(&self, id: VariableId) -> String {
        let variable = &self.program.variables[id];
        match variable.number().filter(|_| variable.is_scalar()) {
            Some(_) => (1 + 3 * self.holders.iter().filter(|other| **other < id).count()).to_string(),
            None => "SCOPEX_BLOCK".to_owned(),
        }
    }

    /// Puts a variable's value where code reads it, unless its declaration has.
    fn setting(&self, id: VariableId) -> String {
        let (program, own) = (self.program, &self.program.variables[id]);
        let value = self.value(id).unwrap_or_else(|| self.spare_value(id));
        let set_pointer = |id: VariableId, value: &str| self.pointer_setting(id, value);
        match (program.storage(id), own.frozen().and_then(cause), own.number()) {
            _ if own.text.is_none() && (self.is_declared_anew(id) || own.is_const) => String::new(),
            (None, Some(Cause::Pointer(pointer)), _) => set_pointer(pointer, &value),
            (None, Some(Cause::Distance { to, from }), _) => {
                set_pointer(to, &format!("{} + {value}", program.spelled_operand(from)))
            }
            (None, Some(Cause::NullTest { pointer, is_true_for_null }), _) => {
                format!("if ({}({value})) {}", if is_true_for_null { "" } else { "!" }, set_pointer(pointer, "0"))
            }
            (None, ..) => String::new(),
            _ if own.is_pointer => set_pointer(id, &value),
            (Some(object), ..) if accessor(own).is_some() => format!("SCOPEX_RESIZE({object}, {value})\n"),
            (Some(place), _, Some(ty)) if own.is_scalar() => format!("SCOPEX_SET({place}, {}, {value})\n", ty.c_name()),
            (Some(place), ..) if self.inputs.contains_key(&id) => self.copy(id, true, &place),
            _ => String::new(),
        }
    }

    fn pointer_setting(&self, id: VariableId, value: &str) -> String {
        let place = self.program.storage(id).unwrap_or_default();
        let set = format!("SCOPEX_SET({place}, const void *, {value})");
        match accessor(&self.program.variables[id]) {
            Some("data") => {
                format!("{{ long scopex_size = {place}.size(); {set} SCOPEX_RESIZE({place}, scopex_size) }}\n")
            }
            _ => set + "\n",
        }
    }

    /// What comes before the region and after it, to give it its inputs and to fetch its results.
    fn inputs_and_outputs(&self) -> [String; 2] {
        let (program, scop) = (self.program, &self.region.model.scop);
        let is_derived = |id: &VariableId| program.variables[*id].frozen().is_some() && program.storage(*id).is_none();
        let is_cast = |id: &VariableId| program.variables[*id].is_pointer;
        let (late, early): (Vec<_>, Vec<_>) = self.needed().into_iter().partition(|id| is_derived(id) && !is_cast(id));
        let (mut before, mut after) =
            (early.into_iter().chain(late).map(|id| self.setting(id)).collect::<String>(), String::new());
        for (&id, slots) in &self.inputs {
            let (Slots { array: Some((array, slot)), .. }, own, text) =
                (*slots, &program.variables[id], program.text(id))
            else {
                continue;
            };
            let _ = match (&own.origin, own.number().filter(|_| own.is_scalar())) {
                (&Origin::Offset(pointer), _) if self.site.is_read_later(pointer) => {
                    let pointer = program.text(pointer);
                    before += &format!("__typeof__({pointer}) scopex_from{slot} = {pointer};\n");
                    writeln!(after, "*(long *)scopex_slots[{slot}] = {pointer} - scopex_from{slot};")
                }
                (Origin::Offset(_), _) => Ok(()),
                (_, Some(ty)) if scop.is_written(array) => {
                    writeln!(after, "*({} *)scopex_slots[{slot}] = {text};", ty.c_name())
                }
                (_, None) if own.text.is_some() || !self.is_declared_anew(id) => {
                    write!(after, "{}", self.copy(id, false, text))
                }
                _ => Ok(()),
            };
        }
        [before, after]
    }

    /// The file with a function that runs the region. `rewrite` puts generated code in the region's place.
    pub(super) fn staged_file(&self, rewrite: Option<super::Replacement>, mut edits: Vec<Edit>) -> Vec<u8> {
        let (site, source, is_cpp) = (&self.site, self.program.source(), self.program.is_cpp);
        let Surroundings { namespaces, class, arguments } = &site.function.surroundings;
        let region = match rewrite {
            Some(super::Replacement { region, others }) => {
                edits.extend(others);
                region.text
            }
            None => source.bytes[site.range.clone()].to_vec(),
        };
        let mut head: String = namespaces.iter().map(|name| format!("namespace {name} {{\n")).collect();
        head += &class.as_ref().map_or("static ".to_owned(), |class| format!("struct scopex_host : {class} {{ "));
        head += "__attribute__((noinline)) void scopex_run(void) {\n";
        for (name, argument) in arguments.iter().flatten() {
            head += &match argument {
                TemplateArgument::Type(ty) => format!("typedef {ty} {name};\n"),
                TemplateArgument::Value(value) => format!("constexpr auto {name} = {value};\n"),
            };
        }
        let ((declarations, blocks), [before, after]) = (self.declarations(), self.inputs_and_outputs());
        let before = format!("{before}#line {}\n", source.line(site.range.start));
        let call = match class {
            Some(_) => "((scopex_host *)SCOPEX_BLOCK)->scopex_run()",
            None => "scopex_run()",
        };
        let public =
            format!("{}__attribute__((__visibility__(\"default\")))", if is_cpp { "extern \"C\" " } else { "" });
        let tail = format!(
            "\n{after}{}}}{}\n\
             {public} void {BEFORE}(void **scopex_given, const long *scopex_ranges) {{\n\
             scopex_slots = scopex_given;\nscopex_bytes = scopex_ranges + 2;\n{APART} = scopex_ranges[0];\n}}\n\
             {public} void {ENTRY}(void **scopex_given) {{ {call}; }}\n\
             {public} long {AFTER}(void) {{ return {RAN}; }}\n{}\n",
            "}".repeat(blocks),
            if class.is_some() { "};" } else { "" },
            "}".repeat(namespaces.len()),
        );
        // A class is whole only at the end of the file, but C's macros may have changed by then.
        let at = if is_cpp { source.bytes.len() } else { site.function.body.range.end };
        let text =
            [SUPPORT.as_bytes(), head.as_bytes(), &declarations, before.as_bytes(), &region, tail.as_bytes()].concat();
        edits.push(Edit { range: at..at, text });
        source.edited(&(if source.is_bare() { 0 } else { source.start() }..source.bytes.len()), edits)
    }
}
