//! Variables that the file does not declare.

use std::collections::HashMap;
use std::ops::Range;

use super::{
    Expr, ExprKind, Field, FieldForm, Home, Member, Origin, Program, Ty, Variable, VariableId, variable::Extent,
};
use crate::front::source::words;
use crate::model::numbered;

/// What has been invented so far, so that each thing is invented once.
#[derive(Default)]
pub struct Invented {
    /// By parent, owner and field.
    members: HashMap<(VariableId, String, String), VariableId>,
    /// By text, and the variables that it names.
    values: HashMap<(String, Vec<VariableId>), VariableId>,
    /// The text that each name stands for.
    names: HashMap<String, String>,
}

/// How code at `holder`, which is a struct or points to one, names a field.
pub fn member_text(holder: &str, field: &Field) -> String {
    let (name, owner) = (&field.name, &field.owner);
    let (address, direct) = match (holder, field.is_arrow) {
        (super::THIS, _) => ("this".to_owned(), "this->".to_owned()),
        (_, true) => (holder.to_owned(), format!("{holder}->")),
        (_, false) => (format!("&{holder}"), format!("{holder}.")),
    };
    let address = if field.is_inherited { format!("({owner} *){address}") } else { address };
    match &field.form {
        FieldForm::Public if field.is_inherited => format!("({address})->{name}"),
        FieldForm::Public => format!("{direct}{name}"),
        FieldForm::Accessor => format!("{direct}{name}()"),
        FieldForm::Private(ty) => format!("(*(__typeof__({ty}) *)((char *){address} + {}))", field.offset),
        FieldForm::ComplexPart => format!("(({} *){address})[{}]", field.spelling, field.offset.signum()),
    }
}

impl Program {
    /// A name for `text` that hides nothing of the file.
    pub fn name_for(&self, stem: &str, text: &str) -> String {
        let names = &mut self.invented.borrow_mut().names;
        let is_free = |name: &String| !self.names.contains(name) && names.get(name).is_none_or(|given| given == text);
        let name = numbered(stem).find(is_free).unwrap_or_default();
        names.insert(name.clone(), text.to_owned());
        name
    }

    /// The field of a struct, or of the one that `base` points to. That of a variable is a variable itself.
    pub fn member(&self, base: Expr, field: &Field, ty: &Ty, range: &Range<usize>) -> Expr {
        let again = |base: Expr, field: &Field| self.member(base, field, ty, range);
        let position =
            base.ty.record().and_then(|it| it.fields.as_ref()?.iter().position(|(own, _)| own.is_same(field)));
        let holder = base.ty.record().map(|it| &it.spelling).or(base.ty.target().map(|it| &it.spelling));
        let is_inherited = !field.owner.is_empty() && holder.is_some_and(|holder| *holder != field.owner);
        let field = Field { is_arrow: base.ty.is_address(), is_inherited, ..field.clone() };
        match (base.kind, position) {
            (ExprKind::AddressOf(inner) | ExprKind::Dereference(inner), _) => again(*inner, &field),
            (ExprKind::Select { cond, then, otherwise }, _) => {
                cond.select(again(*then, &field), again(*otherwise, &field))
            }
            (ExprKind::List(mut parts), Some(position)) if position < parts.len() => parts.swap_remove(position),
            (kind, _) => {
                let base = Expr { kind, ..base };
                let variable = base.variable().map(|parent| self.member_variable(parent, &field, ty));
                let kind = ExprKind::Member { base: Box::new(base), field: Box::new(field), variable };
                Expr { kind, ty: ty.clone(), range: range.clone() }
            }
        }
    }

    fn member_variable(&self, parent: VariableId, field: &Field, ty: &Ty) -> VariableId {
        let key = (parent, field.owner.clone(), field.name.clone());
        if let Some(&id) = self.invented.borrow().members.get(&key) {
            return id;
        }
        let (holder, text) = (&self.variables[parent], member_text(self.text(parent), field));
        let stem = format!("{}_{}", words(holder.name.as_bytes()).collect::<String>(), field.name.trim_matches('_'));
        let mut variable = Variable::of(self.name_for(&stem, &text), ty, holder.at);
        (variable.home, variable.text) = (Home::Member, Some(text));
        variable.member = Some(Member { parent, field: field.clone() });
        variable.is_volatile |= field.is_volatile || holder.is_volatile;
        variable.is_thread_local = holder.is_thread_local;
        variable.attributes.may_alias = field.may_alias || holder.attributes.may_alias;
        variable.attributes.obstacle = holder.attributes.obstacle.clone();
        // By custom, an array of length 0 or 1 goes on past the struct's end.
        if let Some(length @ Extent::Fixed(..=1)) = variable.extents.first_mut() {
            *length = Extent::Unknown;
        }
        let id = self.variables.add(variable);
        self.invented.borrow_mut().members.insert(key, id);
        id
    }

    /// A new variable of the region, in the place of `like` and of its type.
    pub fn temporary(&self, stem: &str, like: &Expr) -> Expr {
        let variable = Variable::of(plain_name(stem), &like.ty, like.range.start);
        let id = self.variables.add(Variable { origin: Origin::Temporary, ..variable });
        Expr { kind: ExprKind::Variable(id), ty: like.ty.clone(), range: like.range.start..like.range.start }
    }

    /// The variable that has the value of `text`, which names `operands`, when the region starts.
    pub fn fixed_value(
        &self,
        stem: &str,
        text: String,
        operands: Vec<VariableId>,
        ty: &Ty,
        origin: Origin,
    ) -> VariableId {
        let key = (text.clone(), operands);
        if let Some(&id) = self.invented.borrow().values.get(&key) {
            return id;
        }
        let mut variable = Variable::of(self.name_for(stem, &text), ty, 0);
        variable.attributes.may_alias = key.1.iter().any(|&id| self.variables[id].attributes.may_alias);
        let (home, text) = match origin {
            Origin::Offset(_) => (Home::Local, None),
            _ => (Home::Member, Some(text)),
        };
        let id = self.variables.add(Variable { home, text, origin, ..variable });
        self.invented.borrow_mut().values.insert(key, id);
        id
    }

    /// `expr` names only what is outside the region.
    pub fn frozen(&self, stem: Option<&str>, expr: &Expr) -> VariableId {
        const WORDS: usize = 4;
        let shown = self.show(expr);
        let own: Vec<&str> = words(shown.as_bytes()).map(|word| word.trim_matches('_')).take(WORDS).collect();
        let own = own.join("_");
        let stem = stem.unwrap_or(own.trim_start_matches(|c: char| !c.is_alphabetic()));
        let (text, operands) = (self.spelled_operand(expr), expr.part().named().collect());
        let stem = if stem.is_empty() { "value" } else { stem };
        self.fixed_value(stem, text, operands, &expr.ty.decayed(), Origin::Frozen(expr.clone()))
    }
    /// An expression whose operands have been replaced, without a `*` or `->` that now stands over a `&`.
    pub fn simplified(&self, expr: Expr) -> Expr {
        match expr.kind {
            ExprKind::Member { base, field, .. } => self.member(*base, &field, &expr.ty, &expr.range),
            ExprKind::Dereference(pointer) => match pointer.pointee(&expr.ty) {
                same @ Expr { kind: ExprKind::Dereference(_), .. } => Expr { range: expr.range, ..same },
                object => object,
            },
            ExprKind::Subscript { base, index } if index.is_null() && matches!(base.kind, ExprKind::AddressOf(_)) => {
                base.pointee(&expr.ty)
            }
            kind => Expr { kind, ..expr },
        }
    }

    /// A variable of the region in the place of one of a function that is put in line.
    pub fn copy_of(&self, id: VariableId, at: usize) -> Expr {
        let mut own = self.variables[id].clone();
        // Its lengths are in terms of that function's variables.
        for extent in own.extents.iter_mut().filter(|extent| matches!(extent, Extent::Computed(_))) {
            *extent = Extent::Computed(None);
        }
        let (ty, name) = (own.ty.clone(), plain_name(&own.name));
        let written_type = own.number().map_or(own.spelling.clone(), |ty| ty.c_name().to_owned());
        let (origin, home) = (Origin::Temporary, Home::Local);
        let copy = Variable { name, origin, home, at, written_type, initialiser: None, address_taken: false, ..own };
        Expr {
            kind: ExprKind::Variable(self.variables.add(Variable { is_captured: false, ..copy })),
            ty,
            range: at..at,
        }
    }
}

/// An identifier that neither the language nor the library has reserved.
fn plain_name(stem: &str) -> String {
    let stem = words(stem.rsplit("::").next().unwrap_or(stem).as_bytes()).collect::<String>();
    let is_plain = |name: &&str| name.starts_with(char::is_alphabetic) && !name.starts_with("operator");
    let name = Some(stem.trim_matches('_')).filter(is_plain).filter(|name| !RESERVED.split(' ').any(|it| it == *name));
    name.unwrap_or("value").to_owned()
}

const RESERVED: &str = "this new delete class float double int long short char bool auto case default if else do for \
    while switch signed unsigned const static true false and or not xor";
