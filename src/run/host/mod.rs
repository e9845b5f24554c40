//! Makes the user's own file a library that runs its region in place, in its own function.
//!
//! The model says only where inputs go and how large they are. Signature, qualifiers, macros, types and statements
//! are the file's, so a mistake of the reader's is on one side of a comparison only.

mod edit;
mod stage;

pub use edit::Replacement;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use super::protocol::{AFTER, BEFORE};
use crate::emit::llvm::ENTRY;
use crate::emit::source::{APART, MACROS, RAN, type_text};
use crate::front::Region;
use crate::front::extract::draft::Symbol;
use crate::front::site::Site;
use crate::front::source::{Edit, words};
use crate::front::syntax::{Element, ExprKind, Extent, Home, Origin, Part, Program, Stmt, StmtKind, Ty, VariableId};
use crate::model::{Storage, Type};
use crate::poly::{Affine, Syntax, Var};

const SUPPORT: &str = r#"
static void *scopex_struct(unsigned long bytes) { return (void *)(((unsigned long)__builtin_calloc(1, bytes + 4096) + 4095) & ~4095UL); }
static void scopex_copy(int is_input, int slot, const void *object, unsigned long size) {
  long first = scopex_bytes[2 * slot], end = first + scopex_bytes[2 * slot + 1];
  if (first < 0) first = 0;
  if (end > (long)size) end = size;
  if (first < end && is_input) __builtin_memcpy((char *)object + first, (char *)scopex_slots[slot] + first, end - first);
  if (first < end && !is_input) __builtin_memcpy((char *)scopex_slots[slot] + first, (char *)object + first, end - first);
}
"#;

/// How much of the region's function runs.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach<'a> {
    /// All of it, if nothing beside the region needs inputs of its own. Otherwise as `Region`.
    Function,
    /// The region, after declarations of what it names.
    Region,
    /// The same, with every array taken from the inputs, even a constant table, as a rival's are.
    Isolated,
    /// The same, with these sizes compiled in.
    Sized(&'a [i64]),
}

/// Where a variable's value comes from.
#[derive(Clone, Copy, Default)]
struct Slots {
    /// A parameter's value, as a `long`.
    param: Option<usize>,
    /// The number of its array, and that array's slot.
    array: Option<(usize, usize)>,
}

pub struct Host<'a> {
    region: &'a Region,
    program: &'a Program,
    site: Site<'a>,
    reach: Reach<'a>,
    inputs: BTreeMap<VariableId, Slots>,
    /// The structs that inputs are members of, and the pointers to them.
    holders: BTreeSet<VariableId>,
    is_whole: bool,
    /// The region runs in a new function.
    is_staged: bool,
}

impl<'a> Host<'a> {
    /// Or why the region's own text cannot be run.
    pub fn new(region: &'a Region, reach: Reach<'a>) -> Result<Host<'a>, String> {
        let (program, model) = (&*region.program, &region.model);
        let mut inputs: BTreeMap<VariableId, Slots> = BTreeMap::new();
        for (at, id) in model.draft.params.iter().enumerate().filter_map(|(at, symbol)| Some((at, symbol.origin()?))) {
            inputs.entry(id).or_default().param = Some(at);
        }
        for (at, symbol) in
            model.arrays.iter().enumerate().filter(|(at, _)| model.scop.arrays[*at].storage == Storage::External)
        {
            symbol
                .variable()
                .into_iter()
                .for_each(|id| inputs.entry(id).or_default().array = Some((at, model.scop.params.len() + at)));
        }
        let holders = inputs.keys().flat_map(|&id| program.parents(id)).collect();
        let mut host =
            Host { region, program, site: region.site(), reach, inputs, holders, is_whole: false, is_staged: false };
        let is_invented = |&id: &VariableId| !matches!(program.variables[id].origin, Origin::Source);
        let is_callees = |&id: &VariableId| program.variables[id].member.is_some() && !host.site.named().contains(&id);
        host.is_staged = program.is_cpp || host.needed().iter().any(|id| is_invented(id) || is_callees(id));
        if host.is_staged {
            host.holders = host.needed().into_iter().filter(|id| !host.inputs.contains_key(id)).collect();
        }
        host.is_whole = reach == Reach::Function && !host.is_staged && host.can_run_whole();
        host.obstacle().map_or(Ok(host), Err)
    }

    /// The type of the function's result, if that is an output. Its slot follows those of the arrays.
    pub fn result(&self) -> Option<Type> {
        if let (Ty::Number(ty), true) = (&self.site.function.result, self.is_whole && self.site.function.name != "main")
        {
            Some(*ty)
        } else {
            None
        }
    }

    fn can_run_whole(&self) -> bool {
        let (site, variables) = (&self.site, &self.program.variables);
        let is_harmless = |part: Part| match part {
            Part::Stmt(stmt) => match stmt.kind {
                StmtKind::Return(_) => stmt.range.start > site.range.start,
                StmtKind::Declare { variable, .. } => {
                    variables[variable].is_scalar() && !variables[variable].attributes.cleanup
                }
                StmtKind::Block(_)
                | StmtKind::Declarations(_)
                | StmtKind::DeclareType { .. }
                | StmtKind::Expr(_)
                | StmtKind::Empty => true,
                _ => false,
            },
            Part::Expr(expr) => {
                let is_plain = |id: &VariableId| variables[*id].is_scalar() && variables[*id].home != Home::Extern;
                part.called().is_none()
                    && !expr.is_element()
                    && !matches!(expr.kind, ExprKind::Member { .. })
                    && part.names().iter().all(is_plain)
            }
        };
        let is_passed = |(&id, slots): (&VariableId, &Slots)| {
            let is_set = site.outside().any(|part| part.written() == Some(id));
            let is_computed = variables[id].is_scalar() && variables[id].is_automatic() && slots.param.is_none();
            is_computed || !self.is_declared_anew(self.root(id)) && !is_set && !variables[id].address_taken
        };
        site.outside().all(is_harmless) && self.inputs.iter().all(is_passed)
    }

    fn root(&self, id: VariableId) -> VariableId {
        self.program.parents(id).last().unwrap_or(id)
    }

    /// Whether the harness declares a variable in the function, because it cannot set the file's own from outside.
    fn is_declared_anew(&self, id: VariableId) -> bool {
        let (variable, is_input) = (&self.program.variables[id], self.inputs.contains_key(&id));
        let has_lost_length =
            self.region.model.draft.params.iter().any(|it| matches!(it, Symbol::Extent { array, .. } if *array == id));
        let is_alias = self.region.model.draft.aliases.iter().any(|alias| alias.pointer == id);
        let is_given = is_input || self.holders.contains(&id);
        match variable.home {
            _ if variable.text.is_some()
                || variable.name == crate::front::syntax::THIS
                || matches!(variable.origin, Origin::Offset(_)) =>
            {
                false
            }
            Home::Global if self.is_staged => {
                is_given && variable.is_const && (variable.is_pointer || self.gives_size(id))
            }
            Home::Parameter | Home::Register if self.is_staged => true,
            _ if is_alias
                || has_lost_length
                || variable.is_sized_by_use()
                || is_input && matches!(self.reach, Reach::Sized(_)) =>
            {
                true
            }
            _ if self.site.function.parameters.contains(&id) => false,
            Home::Extern => is_given,
            Home::Global => {
                is_given
                    && variable.is_const
                    && (variable.is_pointer || self.reach == Reach::Isolated || self.gives_size(id))
            }
            _ => true,
        }
    }

    fn gives_size(&self, id: VariableId) -> bool {
        self.inputs.iter().any(|(&input, slots)| slots.param.is_some() && self.root(input) == id)
    }

    /// What a scalar or a pointer is given.
    fn value(&self, id: VariableId) -> Option<String> {
        let (variable, slots) = (&self.program.variables[id], self.inputs.get(&id).copied().unwrap_or_default());
        Some(match (slots.param, slots.array, self.reach) {
            (Some(at), _, Reach::Sized(sizes)) => format!("{}L", sizes[at]),
            (Some(at), ..) => format!("*(long *)scopex_slots[{at}]"),
            (_, Some((_, slot)), _) if variable.is_scalar() => {
                format!("*({} *)scopex_slots[{slot}]", variable.number()?.c_name())
            }
            (_, Some((_, slot)), _) => format!("scopex_slots[{slot}]"),
            _ if self.is_staged
                && (variable.is_pointer || self.holders.contains(&id) && variable.ty.record().is_none()) =>
            {
                self.spare_value(id)
            }
            _ if !self.holders.contains(&id) || self.is_staged => return None,
            _ if variable.is_scalar() => format!("*({} *)scopex_struct{}", self.struct_type(id), id.0),
            _ => format!("(void *)scopex_struct{}", id.0),
        })
    }

    /// An unnamed struct has no spelling, but a global of that type gives it one.
    fn struct_type(&self, id: VariableId) -> String {
        let variable = &self.program.variables[id];
        match variable.spelling.contains('(') && !variable.is_automatic() {
            true => format!("__typeof__({}{})", variable.name, "[0]".repeat(variable.extents.len())),
            false => variable.spelling.clone(),
        }
    }

    /// Whether the harness allocates the struct that a holder is or points to.
    fn is_allocated(&self, id: VariableId) -> bool {
        let variable = &self.program.variables[id];
        variable.is_pointer || variable.member.is_none() && (variable.is_automatic() || self.is_declared_anew(id))
    }

    /// The address of a global or a member, outside the function.
    fn address(&self, id: VariableId) -> String {
        let Some(member) = &self.program.variables[id].member else {
            return format!("(char *)&{}", self.program.text(id));
        };
        match self.is_allocated(member.parent) {
            true => format!("(scopex_struct{} + {})", member.parent.0, member.field.offset),
            false => format!("({} + {})", self.address(member.parent), member.field.offset),
        }
    }

    /// Declares a variable in place of the function's own declaration.
    fn declaration(&self, id: VariableId, measured: &BTreeSet<VariableId>) -> String {
        let (variable, model) = (&self.program.variables[id], &self.region.model);
        let (name, ty) = (
            &variable.name,
            if variable.number().is_some() { type_text(variable).to_owned() } else { self.struct_type(id) },
        );
        if let Some(alias) = model.draft.aliases.iter().find(|alias| alias.pointer == id) {
            return format!("{ty} *{name} = (void *)({} + {});\n", self.program.text(alias.base), alias.offset);
        }
        let size = |var| match (var, self.reach) {
            (Var::Param(at), Reach::Sized(sizes)) => sizes[at].to_string(),
            (Var::Param(at), _) => format!("*(long *)scopex_slots[{at}]"),
            _ => String::new(),
        };
        let length = |(at, extent): (usize, &Extent)| match (
            extent,
            model.draft.shapes.get(&id).and_then(|shape| shape[at].as_ref()),
        ) {
            (Extent::Fixed(length), _) => format!("[{length}]"),
            (Extent::ByUse, _) => {
                let array = self.inputs.get(&id).and_then(|slots| slots.array).map(|(it, _)| &model.scop.arrays[it]);
                let length = array.and_then(|array| array.dims[at].clone()).unwrap_or(1.into());
                format!("[{}]", Affine::greatest([length, 1.into()]).show_operand(Syntax::C, &size))
            }
            (_, Some(length)) => format!("[{}]", length.show_operand(Syntax::C, &size)),
            (_, None) => "[1]".to_owned(),
        };
        let lengths: Vec<String> = variable.extents.iter().enumerate().map(length).collect();
        let value = self.value(id).or(variable.constant.map(|value| format!("{}UL", value as u64)));
        match (value, lengths.split_first()) {
            (None, None) if self.program.is_cpp && variable.ty.record().is_some() => {
                format!("{ty} &{name} = *({ty} *)SCOPEX_BLOCK;\n")
            }
            (value, None) if variable.constant.is_some() => {
                format!("const {ty} {name} = ({ty}){};\n", value.unwrap_or_default())
            }
            (Some(value), None) if variable.number().is_some() => format!("{ty} {name} = ({ty}){value};\n"),
            (value, None) => format!(
                "{ty} {name} = {};\n",
                value.unwrap_or(if self.program.is_cpp { "{}" } else { "{0}" }.to_owned())
            ),
            (None, Some(_)) if !variable.is_pointer => format!("{ty} {name}{};\n", lengths.concat()),
            (Some(value), _) if measured.contains(&id) && !variable.is_pointer => {
                format!(
                    "{ty} (*scopex_whole{0}){1} = (__typeof__(scopex_whole{0})){value};\n#define {name} (*scopex_whole{0})\n",
                    id.0,
                    lengths.concat()
                )
            }
            // An array is an object of its own, which nothing else in the region can be part of.
            (value, Some((_, rows))) => {
                let alone = if variable.is_restrict || !variable.is_pointer { "__restrict" } else { "" };
                let pointee =
                    if variable.number().is_some() || !ty.contains('(') { ty } else { format!("__typeof__({ty})") };
                let (rows, value) = (rows.concat(), value.unwrap_or("0".to_owned()));
                format!("{pointee} (*{alone} {name}){rows} = ({pointee} (*){rows}){value};\n")
            }
        }
    }

    /// What stands in for the function's code before the region: its local types and constants, and the variables
    /// that the region names. Each opens a block, since one may hide another.
    fn declarations(&self) -> (Vec<u8>, usize) {
        let (site, program, variables) = (&self.site, self.program, &self.program.variables);
        let is_size = |part: &Part| part.expr().is_some_and(|expr| matches!(expr.kind, ExprKind::Size(..)));
        let measured = site.parts().filter(is_size).flat_map(Part::names).copied().collect();
        let lambdas =
            site.parts().filter_map(Part::callee).map(|id| &program.functions[id]).filter(|it| it.captures.is_some());
        let captured = lambdas.flat_map(|it| it.body.part().named()).filter(|&id| variables[id].is_captured);
        let named = site.named().into_iter().chain(self.needed()).chain(captured).map(|id| self.root(id));
        let mut wanted: BTreeSet<VariableId> =
            named.filter(|&id| !site.declares(id) && self.is_declared_anew(id)).collect();
        let mut parts: Vec<(usize, Vec<u8>)> = Vec::new();
        for stmt in site.earlier_declarations() {
            let is_constant = |it: &Stmt| it.declared().is_some_and(|id| variables[id].constant.is_some());
            let is_own_text =
                |it: &Stmt| it.part().named().all(|id| variables[id].constant.is_some() && !wanted.contains(&id));
            let types = stmt.declarations().iter().filter(|it| matches!(it.kind, StmtKind::DeclareType { .. }));
            let is_called_lambda = |it: &Stmt| {
                let holds =
                    |id: crate::front::syntax::FunctionId| stmt.range.contains(&program.functions[id].body.range.start);
                it.declared().is_some() && site.parts().filter_map(Part::callee).any(holds)
            };
            if stmt.declarations().iter().all(|it| is_constant(it) && is_own_text(it) || is_called_lambda(it)) {
                wanted.retain(|&id| !stmt.range.contains(&variables[id].at));
                parts.push((stmt.range.start, program.source().bytes[stmt.range.clone()].to_vec()));
            } else if let Some(end) =
                types.clone().filter(|it| it.part().named().next().is_none()).map(|it| it.range.end).max()
            {
                let start = types.map(|it| it.range.start).min().unwrap_or(end);
                parts.push((start, [&program.source().bytes[start..end], b";\n"].concat()));
            }
        }
        let is_alias = |id: VariableId| self.region.model.draft.aliases.iter().any(|alias| alias.pointer == id);
        let place = |id: VariableId| if is_alias(id) { usize::MAX } else { variables[id].at.max(1) };
        parts.extend(wanted.into_iter().map(|id| (place(id), self.declaration(id, &measured).into())));
        parts.sort_by_key(|(at, _)| *at);
        (parts.iter().flat_map(|(_, text)| [b"{ ", &text[..], b"\n"].concat()).collect(), parts.len())
    }

    /// Copies an input that the region may change between its buffer and where it lives.
    fn copy(&self, id: VariableId, is_input: bool, object: &str) -> String {
        let (variable, scop) = (&self.program.variables[id], &self.region.model.scop);
        let is_copied = !variable.is_pointer
            && (!variable.is_scalar() || self.inputs[&id].array.is_some_and(|(it, _)| scop.is_written(it)));
        let Some((array, slot)) = self.inputs[&id].array.filter(|_| is_copied) else { return String::new() };
        let count = |extent: &Extent| if let Extent::Fixed(length) = extent { Some(*length) } else { None };
        let bytes = if let Element::Struct { bytes } = variable.element {
            bytes
        } else {
            scop.arrays[array].element.bytes().into()
        };
        let size = variable.extents.iter().try_fold(bytes, |bytes, extent| Some(bytes * count(extent)?));
        let size = size.map_or_else(
            || if variable.member.is_some() { "1L << 60".to_owned() } else { format!("sizeof {}", variable.name) },
            |size| size.to_string(),
        );
        // The buffer of what is only read may be read-only.
        let test = if is_input || scop.is_written(array) { "" } else { "if (scopex_bytes[-1]) " };
        format!("{test}scopex_copy({}, {slot}, {object}, {size});\n", i32::from(is_input))
    }

    /// Whether a variable ends with its function, or is part of a struct that does.
    fn is_inside(&self, id: VariableId) -> bool {
        let root = self.root(id);
        let is_own = self.program.variables[root].is_automatic() || self.is_declared_anew(root);
        is_own && self.program.pointers_to(id).next().is_none()
    }

    /// Stores the variables that end with the function.
    fn outputs(&self) -> String {
        let mut text = String::new();
        for (&id, slots) in self.inputs.iter().filter(|(id, _)| self.is_inside(**id)) {
            let (variable, name) = (&self.program.variables[id], self.program.text(id));
            match (slots.array.filter(|(array, _)| self.region.model.scop.is_written(*array)), variable.number()) {
                (Some((_, slot)), Some(ty)) if variable.is_scalar() => {
                    text += &format!("*({} *)scopex_slots[{slot}] = {name};\n", ty.c_name())
                }
                (Some(_), _) if variable.member.is_some() || self.site.declares(id) => {
                    text += &self.copy(id, false, name)
                }
                _ => {}
            }
        }
        text
    }

    /// The functions that the harness calls: to set globals and structs, to run the region, and to fetch the results.
    fn entries(&self) -> String {
        let (variables, function) = (&self.program.variables, self.site.function);
        let (mut before, mut after) = (String::new(), String::new());
        for &id in self.holders.iter().filter(|&&id| self.is_allocated(id)) {
            let Element::Struct { bytes } = variables[id].element else { continue };
            // An array at a struct's end may go on past it.
            let is_inside = |member: &VariableId| {
                !variables[*member].is_pointer && self.program.parents(*member).any(|it| it == id)
            };
            let arrays =
                self.inputs.iter().filter(|(member, _)| is_inside(member)).filter_map(|(_, slots)| slots.array);
            let more: String = arrays
                .map(|(_, slot)| {
                    format!(" + __builtin_labs(scopex_bytes[{}]) + scopex_bytes[{}]", 2 * slot, 2 * slot + 1)
                })
                .collect();
            let _ = writeln!(before, "if (!scopex_struct{0}) scopex_struct{0} = scopex_struct({bytes}{more});", id.0);
        }
        for id in self.inputs.keys().chain(&self.holders).copied().collect::<BTreeSet<_>>() {
            let (variable, root) = (&variables[id], self.root(id));
            let is_outside = variable.member.is_some() || !variable.is_automatic() && !self.is_declared_anew(id);
            let is_fixed =
                variables[root].is_const && !self.is_allocated(root) && self.program.pointers_to(id).next().is_none();
            if !is_outside || is_fixed {
                continue;
            }
            let (address, is_input) = (self.address(id), self.inputs.contains_key(&id));
            let ty = if variable.is_pointer {
                Some("void *")
            } else {
                variable.number().filter(|_| variable.is_scalar()).map(Type::c_name)
            };
            match ty.zip(self.value(id)) {
                Some((ty, value)) => {
                    before += &format!(
                        "{{ {ty} scopex_value = {value}; __builtin_memcpy({address}, &scopex_value, sizeof scopex_value); }}\n"
                    )
                }
                None if is_input => before += &self.copy(id, true, &address),
                None => {}
            }
            after.extend((is_input && !self.is_inside(id)).then(|| self.copy(id, false, &address)));
        }
        let argument = |&id: &VariableId| match (self.value(id), variables[id].element) {
            (Some(value), _) => value,
            (None, Element::Struct { bytes }) if variables[id].is_scalar() => {
                format!("*({} *)scopex_struct({bytes})", self.struct_type(id))
            }
            (None, Element::Number(_)) if variables[id].is_scalar() => "1".to_owned(),
            (None, _) => "0".to_owned(),
        };
        let arguments = function.parameters.iter().map(argument).collect::<Vec<_>>().join(", ");
        let slot = self.region.model.scop.params.len() + self.region.model.scop.arrays.len();
        let result = self.result().map_or(String::new(), |ty| format!("*({} *)scopex_slots[{slot}] = ", ty.c_name()));
        let (name, public) = (&function.name, "__attribute__((__visibility__(\"default\")))");
        // The volatile pointer keeps the call a call, and `extern` gives an inline function a body.
        format!(
            "\n#undef {name}\nextern __typeof__({name}) {name};\n\
             {public} void {BEFORE}(void **scopex_given, const long *scopex_ranges) {{\n\
             scopex_slots = scopex_given;\nscopex_bytes = scopex_ranges + 2;\n{APART} = scopex_ranges[0];\n{before}}}\n\
             {public} void {ENTRY}(void **scopex_given) {{\n\
             __typeof__({name}) *volatile scopex_callee = {name};\n{result}scopex_callee({arguments});\n}}\n\
             {public} long {AFTER}(void) {{\n{after}return {RAN};\n}}\n"
        )
    }

    /// The file with the harness. `rewrite` puts generated code in the region's place.
    pub fn file(&self, rewrite: Option<Replacement>) -> Vec<u8> {
        let (program, site, source) = (self.program, &self.site, self.program.source());
        let (body, called) = (&site.function.body.range, site.called());
        let emptied = |range: std::ops::Range<usize>| Edit { text: source.without_code(&range), range };
        // Other functions would only take time to compile, and need other files to link.
        let new = rewrite.iter().flat_map(|it| it.others.iter().chain([&it.region])).flat_map(|it| words(&it.text));
        let is_new: BTreeSet<&str> = new.collect();
        let needed = program.functions_named_by(is_new.into_iter().chain(called));
        let idle = program
            .functions
            .iter()
            .filter(|it| it.start.is_some() && it.name != site.function.name && !needed.contains(&*it.name));
        let bodies = idle.map(|it| &it.body.range).filter(|body| !program.borders_on_macro(body));
        let mut edits: Vec<Edit> = bodies.map(|body| emptied(body.start + 1..body.end - 1)).collect();
        let name = source.name.replace(['"', '\\', '\n', '\r'], "_");
        let macros: String = MACROS.iter().map(|(name, rest)| format!("#define {name}{rest}\n")).collect();
        let structs: String = self.holders.iter().map(|id| format!("static char *scopex_struct{};\n", id.0)).collect();
        let top = format!(
            "static void **scopex_slots;\nstatic const long *scopex_bytes;\nstatic long {APART}, {RAN};\n{structs}{SUPPORT}{macros}#line 1 \"{name}\"\n"
        );
        if self.is_staged {
            // In C++ a function without its body may be no function at all.
            edits.retain(|_| !program.is_cpp);
            return [top.as_bytes(), &self.staged_file(rewrite, edits)].concat();
        }
        let (declarations, blocks) = if self.is_whole { Default::default() } else { self.declarations() };
        let line = |at: usize| format!("\n#line {}\n", source.line(at));
        let range = rewrite.as_ref().map_or(site.range.clone(), |it| it.region.range.clone());
        let (mut before, mut after) = (emptied(body.start + 1..range.start), emptied(range.end..body.end - 1));
        if self.is_whole {
            (before.text, after.text) =
                (source.bytes[before.range.clone()].to_vec(), source.bytes[after.range.clone()].to_vec());
        }
        before.text.extend([&b"\n"[..], &declarations, line(range.start).as_bytes()].concat());
        after.text.splice(..0, format!("\n{}{}{}", self.outputs(), "}".repeat(blocks), line(range.end)).into_bytes());
        edits.extend(
            [before, after]
                .into_iter()
                .chain(rewrite.into_iter().flat_map(|it| it.others.into_iter().chain([it.region]))),
        );
        let start = if source.is_bare() { 0 } else { source.start() };
        [top.as_bytes(), &source.edited(&(start..source.bytes.len()), edits), self.entries().as_bytes()].concat()
    }
}
