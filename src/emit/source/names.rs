//! What C calls each parameter and array, and fresh names that nothing in the file uses.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashSet};

use crate::front::Region;
use crate::front::extract::draft::Symbol;
use crate::front::syntax::{Variable, VariableId};
use crate::model::{Array, Scop, Storage, numbered};

/// The size up to which a temporary of constant size lives on the stack.
const STACK_BYTES: i64 = 16 << 10;

pub struct Names<'a> {
    pub region: &'a Region,
    /// The region's own, or one that the schedule has given more storage.
    pub scop: &'a Scop,
    pub arrays: Vec<String>,
    /// What the region's text means by a name that it does not declare. No generated name may hide these.
    outer: BTreeSet<&'a str>,
    given: RefCell<HashSet<String>>,
}

/// A scalar's type, as its declaration has it where that can be written again.
pub fn type_text(variable: &Variable) -> &str {
    let is_plain = |text: &str| !text.contains(['(', '[']);
    match variable.number() {
        _ if variable.is_scalar() && is_plain(&variable.written_type) => &variable.written_type,
        Some(ty) if !is_plain(&variable.spelling) => ty.c_name(),
        _ => &variable.spelling,
    }
}

pub fn is_on_stack(array: &Array) -> bool {
    let mut lengths = array.dims.iter().map(|length| length.as_ref()?.as_constant().filter(|&length| length > 0));
    let bytes = lengths.try_fold(i64::from(array.element.bytes()), |bytes, length| bytes.checked_mul(length?));
    bytes.is_some_and(|bytes| bytes <= STACK_BYTES)
}

impl<'a> Names<'a> {
    pub fn new(region: &'a Region, scop: &'a Scop) -> Names<'a> {
        let (program, site, draft) = (&*region.program, region.site(), &region.model.draft);
        let loops = draft.statements.iter().flat_map(|statement| &statement.scope.loops);
        let counters: BTreeSet<VariableId> = loops.map(|counter| counter.variable).collect();
        let is_outer = |id: &VariableId| (!site.declares(*id) || draft.hoisted.contains(id)) && !counters.contains(id);
        let outer = site
            .named()
            .union(&draft.named)
            .copied()
            .filter(is_outer)
            .map(|id| program.variables[id].name.as_str())
            .collect();
        let invented = scop.params.iter().map(|param| param.name.clone());
        let mut names = Names { region, scop, arrays: Vec::new(), outer, given: RefCell::new(invented.collect()) };
        let external = scop.arrays.iter().filter(|array| array.storage == Storage::External);
        names.given.get_mut().extend(external.map(|array| array.name.clone()));
        for (id, array) in scop.arrays.iter().enumerate() {
            let name = match names.variable(id).map(|id| (id, &program.variables[id])) {
                Some((id, variable)) if variable.text.is_some() && !variable.is_pointer => program.text(id).to_owned(),
                _ if array.storage == Storage::External => array.name.clone(),
                Some((id, variable)) if !site.declares(id) => variable.name.clone(),
                Some((_, own)) if own.name == array.name && !names.hides(&own.name) => array.name.clone(),
                _ => names.fresh(&array.name),
            };
            names.given.get_mut().insert(name.clone());
            names.arrays.push(name);
        }
        names
    }

    /// The source's variable that an array is.
    pub fn variable(&self, array: usize) -> Option<VariableId> {
        if let Symbol::Variable(id) = self.region.model.arrays.get(array)? { Some(*id) } else { None }
    }

    /// Whether declaring `name` around the statements could change what one of them means.
    pub fn hides(&self, name: &str) -> bool {
        self.outer.contains(name)
            || self.region.program.other_names.contains(name)
            || self.given.borrow().contains(name)
    }

    pub fn is_free(&self, name: &str) -> bool {
        !self.region.program.names.contains(name) && !self.given.borrow().contains(name)
    }

    /// `stem`, numbered if the file or the generated code has that name.
    pub fn fresh(&self, stem: &str) -> String {
        let is_loop = |name: &String| self.scop.statements.iter().any(|statement| statement.iterators.contains(name));
        let name = numbered(stem).find(|name| self.is_free(name) && !is_loop(name)).unwrap_or_default();
        self.given.borrow_mut().insert(name.clone());
        name
    }

    /// An element's type.
    pub fn element_type(&self, array: usize) -> &str {
        let (site, own) = (self.region.site(), self.variable(array).map(|id| (id, &self.region.program.variables[id])));
        match own {
            Some((id, variable)) if !site.declares(id) || !self.declares_types() => type_text(variable),
            _ => self.scop.arrays[array].element.c_name(),
        }
    }

    /// The region has types or macros of its own, which its statements' text may need.
    pub fn declares_types(&self) -> bool {
        let site = self.region.site();
        let is_type =
            |stmt: &crate::front::syntax::Stmt| matches!(stmt.kind, crate::front::syntax::StmtKind::DeclareType { .. });
        let mut directives = self.region.program.source().directives_in(&site.range).iter();
        site.parts().filter_map(|part| part.stmt()).any(is_type)
            || directives.any(|it| ["define", "undef"].contains(&it.word(0)))
    }

    /// Whether C gives the array one subscript, whatever its dimensions.
    pub fn is_flat(&self, array: usize) -> bool {
        let array = &self.scop.arrays[array];
        array.linearised || array.storage == Storage::Temporary && !is_on_stack(array)
    }
}
