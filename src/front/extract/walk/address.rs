//! Which element an expression names, through subscripts, members and pointer arithmetic.
//!
//! A member of one struct, such as `image->width`, is a variable of its own. An array of structs is an
//! array of its members' type, in which `p[i].y` is an element such as `3*i + 1`.

use super::Walker;
use super::frozen::Freezing;
use super::index::{Trust, Unwrapped};
use super::terms::{Address, computed};
use crate::front::extract::draft::{DraftAccess, Index, Symbol};
use crate::front::extract::polynomial::Polynomial;
use crate::front::refusal::{Cause, Reading, Refusal, VariableFault};
use crate::front::syntax::{Element, Expr, ExprKind, Field, VariableId};
use crate::model::{AccessKind, Binary, Type};

/// What becomes of a product in a subscript, which may wrap around in C.
#[derive(Clone, Copy, PartialEq)]
enum Products {
    /// It is taken not to, and that is tested at run time.
    Assumed,
    /// It is computed as C has it, and so is data.
    Computed,
}

impl Walker<'_> {
    /// A pointer that the region moves is followed from where it points on entry.
    pub(super) fn start_pointers(&mut self) {
        let is_plain =
            |id: VariableId| self.program.variables[id].ty.target().is_some_and(|it| it.is_pointer && !it.is_iterator);
        for &id in self.survey.written.iter().filter(|&&id| is_plain(id) && !self.site.declares(id)) {
            self.pointers.insert(id, Address::whole(Symbol::Variable(id)).element(0));
        }
        for alias in &self.out.aliases {
            self.pointers.insert(alias.pointer, Address::whole(Symbol::Variable(alias.base)).element(alias.offset));
        }
    }

    /// Adds an access to the present statement, and gives its number.
    pub(super) fn access(&mut self, address: &Address, kind: AccessKind, expr: &Expr) -> usize {
        let array = address.array;
        self.note_use(array.variable());
        let is_moved = |id| self.variable(id).is_pointer && self.survey.written.contains(&id);
        self.accesses.push(DraftAccess {
            array,
            kind,
            indices: address.indices.clone(),
            fits: address.fits().unwrap_or_default(),
            when: self.conds(),
            text: if let Symbol::Predicate(_) = array { array.name(self.program) } else { self.program.show(expr) },
            range: expr.range.clone(),
            is_through_moved_pointer: expr.part().named().any(is_moved),
        });
        self.accesses.len() - 1
    }

    /// The element that an lvalue names, and its type.
    pub(super) fn place(&mut self, expr: &Expr) -> Reading<(Address, Type)> {
        let at = expr.range.start;
        if let Some(id) = expr.variable() {
            return self.whole_variable(at, id);
        }
        let before = self.accesses.len();
        let mut address = self.lvalue(expr, Products::Assumed)?;
        if self.findings.flat.contains(&address.array) {
            self.accesses.truncate(before);
            address = self.freezing(Freezing::All, |this| this.lvalue(expr, Products::Assumed))?;
            for index in &mut address.indices {
                if let Index::Polynomial(value) = index {
                    *value = self.without_products(value, at)?;
                }
            }
        }
        let is_rowless = self.findings.rowless.contains(&address.array);
        let is_testable = |address: &Address| address.fits().is_some_and(|fits| fits.is_empty() || !is_rowless);
        if !is_testable(&address) {
            self.accesses.truncate(before);
            address = self.lvalue(expr, Products::Computed)?;
        }
        if !is_testable(&address) {
            return Err(Refusal::new(at, Cause::WrappingPointer(self.program.quote(expr))));
        }
        let (id, element) = match address.array {
            Symbol::Members(id, _, element) => (id, element),
            Symbol::Variable(id) => (id, self.whole_variable(at, id)?.1),
            _ => return Err(self.unsupported(expr)),
        };
        if expr.number() != Some(element) || address.indices.len() != self.variable(id).extents.len() {
            return Err(self.unsupported(expr));
        }
        Ok((address, element))
    }

    /// Checks that the variable can be an array of the model, and notes its extents.
    pub(super) fn whole_variable(&mut self, at: usize, id: VariableId) -> Reading<(Address, Type)> {
        match self.variable(id).element {
            Element::Number(element) => {
                self.note_shape(at, id).map(|()| (Address::whole(Symbol::Variable(id)), element))
            }
            Element::Pointer => self.fault(at, id, VariableFault::Rows),
            Element::Struct { .. } | Element::Other => {
                Err(Refusal::new(at, Cause::Type(self.variable(id).spelling.clone())))
            }
        }
    }

    /// A pointer that the region sets or moves only names a place in an array, and has no storage.
    pub(super) fn set_pointer(&mut self, assignment: &Expr, id: VariableId) -> Reading<()> {
        let (variable, at) = (self.variable(id), assignment.range.start);
        if self.lasts(id) && self.site.is_read_later(id) {
            return self.fault(at, id, VariableFault::MovedAndUsed);
        }
        let address = match (assignment.update(), assignment.operands().as_slice()) {
            (Some((how, by)), [pointer, ..]) => self.offset(pointer, how, &by, Products::Assumed)?,
            (None, [_, value]) => self.pointer(value, Products::Assumed)?,
            _ => return Err(self.unsupported(assignment)),
        };
        let (base, points_to) = match address.array {
            _ if address.depends_on_data() => return self.fault(at, id, VariableFault::PointsByData),
            Symbol::Members(base, _, element) => (self.variable(base), Element::Number(element)),
            array => array
                .variable()
                .map_or((variable, Element::Other), |base| (self.variable(base), self.variable(base).element)),
        };
        let is_plain = variable.extents.len() == 1 && address.rank() == base.extents.len();
        let fits = variable.element == points_to && matches!(points_to, Element::Number(_) | Element::Struct { .. });
        if variable.is_volatile
            || variable.attributes.may_alias && !base.attributes.may_alias
            || !(assignment.update().is_some() || is_plain && fits)
        {
            return self.fault(at, id, VariableFault::PointsAtOther);
        }
        self.pointers.insert(id, address);
        Ok(())
    }

    /// Where a pointer points, if no data decides that.
    pub(super) fn address(&mut self, pointer: &Expr) -> Reading<Address> {
        let before = self.accesses.len();
        let address = self.pointer(pointer, Products::Assumed);
        self.accesses.truncate(before);
        address
    }

    fn lvalue(&mut self, expr: &Expr, products: Products) -> Reading<Address> {
        match &expr.kind {
            ExprKind::Member { base, field, .. } => self.member(expr, base, field, products),
            ExprKind::Subscript { base, index } => self.offset(base, Binary::Add, index, products),
            ExprKind::Dereference(pointer) => self.pointer(pointer, products),
            _ => Err(self.unsupported(expr)),
        }
    }

    fn offset(&mut self, pointer: &Expr, how: Binary, by: &Expr, products: Products) -> Reading<Address> {
        let mut address = self.pointer(pointer, products)?;
        let by = self.subscript(by, (products == Products::Assumed).then_some(&mut address.products))?;
        Ok(address.with_last(|last| last.moved(how, by)))
    }

    fn pointer(&mut self, expr: &Expr, products: Products) -> Reading<Address> {
        let at = expr.range.start;
        self.deeper(at, |this| match (expr.variable(), &expr.kind) {
            (Some(id), _) if this.pointers.contains_key(&id) => Ok(this.pointers[&id].clone()),
            (Some(id), _) if this.variable(id).is_pointer && this.survey.written.contains(&id) => {
                this.fault(at, id, VariableFault::LostPointer)
            }
            (Some(id), _) if matches!(this.variable(id).element, Element::Pointer | Element::Other) => {
                Ok(this.whole_variable(at, id)?.0)
            }
            (Some(id), _) => Ok(Address::whole(Symbol::Variable(id)).element(0)),
            _ if expr.is_place() && expr.ty.is_pointer()
                || matches!(&expr.kind, ExprKind::Member { .. } if expr.ty.is_pointer()) =>
            {
                Err(Refusal::new(at, Cause::LoadedPointer(this.program.quote(expr))))
            }
            (_, ExprKind::Member { .. }) => this.lvalue(expr, products),
            (_, ExprKind::Subscript { .. } | ExprKind::Dereference(_)) => Ok(this.lvalue(expr, products)?.element(0)),
            (_, ExprKind::Binary(how @ (Binary::Add | Binary::Sub), a, b)) => match b.ty.is_address() {
                true => this.offset(b, *how, a, products),
                false => this.offset(a, *how, b, products),
            },
            (_, ExprKind::AddressOf(element)) if element.variable().is_none() => this.lvalue(element, products),
            (_, ExprKind::Unknown(_) | ExprKind::Assign { .. } | ExprKind::Step { .. } | ExprKind::Call { .. }) => {
                Err(this.unsupported(expr))
            }
            _ => Err(Refusal::new(at, Cause::UnplacedPointer(this.program.quote(expr)))),
        })
    }

    fn subscript(&mut self, expr: &Expr, products: Option<&mut Vec<(Polynomial, Type)>>) -> Reading<Index> {
        let mut found = Vec::new();
        let allowed = products.is_some();
        let value = self.settled(Trust::Likely, |this| {
            let start = this.pending.len();
            // Addresses wrap as 64-bit integers do.
            let is_wide = expr.integer().is_some_and(|ty| ty.bytes() == 8);
            let value = this.freezing(this.freezing_if_sure(), |this| {
                if is_wide { Ok(this.modular(expr)?.value) } else { this.exact(expr) }
            })?;
            let is_product = |unwrapped: &mut Unwrapped| allowed && unwrapped.value.affine().is_none();
            found.extend(this.pending.extract_if(start.., is_product).map(|product| (product.value, product.ty)));
            Ok(value)
        });
        let Ok(value) = value else {
            let data = self.freezing(Freezing::Nothing, |this| this.value(expr))?;
            let is_unknown = data.calls().iter().any(|name| self.program.unknown_functions.contains(*name));
            // The stand-in for such a statement takes the first of the elements that it may touch.
            return Ok(Index::Data(if is_unknown { computed(&Polynomial::default(), Type::LONG) } else { data }));
        };
        if let Some(products) = products {
            products.extend(found.into_iter().filter(|(_, ty)| *ty != Type::LONG));
        }
        Ok(Index::Polynomial(value))
    }

    /// Where a member of an element of an array of structs starts.
    fn member(&mut self, whole: &Expr, mut base: &Expr, field: &Field, products: Products) -> Reading<Address> {
        let (program, at) = (self.program, whole.range.start);
        let unplaced = || Refusal::new(at, Cause::UnplacedMember(program.quote(whole)));
        let (mut outermost, mut offset) = (field, field.offset);
        while let (ExprKind::Member { base: next, field: outer, variable: None }, false) =
            (&base.kind, outermost.is_arrow)
        {
            if outermost.is_inherited {
                return Err(unplaced());
            }
            (outermost, offset, base) = (outer, offset + outer.offset, next);
        }
        let element = field.element.ok_or_else(|| Refusal::new(at, Cause::MemberType(program.quote(whole))))?;
        let address = match base.kind {
            _ if outermost.is_arrow => self.pointer(base, products)?,
            ExprKind::Subscript { .. } | ExprKind::Dereference(_) => self.lvalue(base, products)?,
            ExprKind::Unknown(_) => return Err(self.unsupported(base)),
            _ => return Err(unplaced()),
        };
        let Symbol::Variable(id) = address.array else { return Err(unplaced()) };
        let (variable, bytes, struct_bytes) = (self.variable(id), i64::from(element.bytes()), outermost.struct_bytes);
        let is_whole =
            variable.element == Element::Struct { bytes: struct_bytes } && address.rank() == variable.extents.len();
        let is_stored = field.form != crate::front::syntax::FieldForm::Accessor && !field.is_volatile;
        if !is_whole || !is_stored || self.site.declares(id) || struct_bytes % bytes != 0 || offset % bytes != 0 {
            return Err(unplaced());
        }
        let types = self.out.records.entry(id).or_default();
        let others = types.iter().position(|(known, _)| *known == element).unwrap_or(types.len());
        types.extend((others == types.len()).then(|| (element, field.spelling.clone())));
        self.note_shape(at, id)?;
        Ok(address.member(Symbol::Members(id, others, element), struct_bytes / bytes, offset / bytes))
    }
}
