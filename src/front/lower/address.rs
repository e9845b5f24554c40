//! Which element an expression names, through subscripts and pointer arithmetic.

use super::super::polynomial::Polynomial;
use super::super::syntax::{Kind, Node, Ty};
use super::assign::update;
use super::index::Trust;
use super::value::cast;
use super::{Fit, Index, Lowerer, Lowering, Refusal, Symbol, Touch, refuse};
use crate::model::{AccessKind, Binary, Expr, ExprKind, Type};
use crate::poly::Var;

/// An array with its first few subscripts. For a pointer, the last of them can still be moved.
#[derive(Clone, PartialEq)]
pub struct Address {
    pub array: Symbol,
    indices: Vec<Index>,
    /// Products in the subscripts that must be values of these types.
    products: Vec<(Polynomial, Type)>,
}

impl Address {
    pub fn whole(array: Symbol) -> Address {
        Address { array, indices: Vec::new(), products: Vec::new() }
    }

    pub fn element(&self, position: i64) -> Address {
        let mut element = self.clone();
        element.indices.push(Index::Polynomial(Polynomial::constant(position)));
        element
    }

    pub fn is_modest(&self) -> bool {
        self.indices.iter().all(|index| matches!(index, Index::Polynomial(value) if value.is_modest()))
    }

    pub fn rank(&self) -> usize {
        self.indices.len()
    }

    /// The pointer, `by` elements further on.
    pub fn moved(&self, by: &Polynomial) -> Address {
        self.with_last(|last| last.moved(Binary::Add, Index::Polynomial(by.clone())))
    }

    /// How many elements the pointer is past `start`.
    pub fn since(&self, start: &Address) -> Option<Polynomial> {
        let (Index::Polynomial(to), Index::Polynomial(from)) = (self.indices.last()?, start.indices.last()?) else {
            return None;
        };
        Some(to.minus(from)).filter(|by| start.moved(by) == *self)
    }

    /// The member at `position` of a struct that is as large as `count` of them.
    pub fn member(&self, array: Symbol, count: i64, position: i64) -> Address {
        let first = self.with_last(|last| match last {
            Index::Polynomial(value) => Index::Polynomial(value.times(&Polynomial::constant(count))),
            Index::Data(_) => last.combined(Binary::Mul, &Index::Polynomial(Polynomial::constant(count))),
        });
        Address { array, ..first.moved(&Polynomial::constant(position)) }
    }

    fn with_last(&self, change: impl FnOnce(&Index) -> Index) -> Address {
        let mut changed = self.clone();
        if let Some(last) = changed.indices.last_mut() {
            *last = change(last);
        }
        changed
    }

    /// None if a product cannot be tested by the range of the flat subscript that it is part of.
    fn fits(&self) -> Option<Vec<Fit>> {
        let fit = |(product, ty): &(Polynomial, Type)| {
            let [Index::Polynomial(flat)] = self.indices.as_slice() else { return None };
            let offset = flat.minus(product).affine()?;
            (!offset.uses(&|var| matches!(var, Var::Iter(_)))).then_some(Fit { offset, ty: *ty })
        };
        self.products.iter().map(fit).collect()
    }

    pub fn depends_on_data(&self) -> bool {
        self.indices.iter().any(|index| matches!(index, Index::Data(_)))
    }
}

impl Index {
    pub fn expr(&self) -> Expr {
        match self {
            Index::Polynomial(value) => value.expr(),
            Index::Data(value) => value.clone(),
        }
    }

    fn moved(&self, how: Binary, by: Index) -> Index {
        match (self, by) {
            (Index::Polynomial(a), Index::Polynomial(b)) if how == Binary::Add => Index::Polynomial(a.plus(&b)),
            (Index::Polynomial(a), Index::Polynomial(b)) => Index::Polynomial(a.minus(&b)),
            (Index::Polynomial(a), by) if how == Binary::Add && a.as_constant() == Some(0) => by,
            (_, by) => self.combined(how, &by),
        }
    }

    fn combined(&self, how: Binary, other: &Index) -> Index {
        let [a, b] = [self, other].map(|index| Box::new(cast(index.expr(), Type::LONG)));
        Index::Data(Expr::new(Type::LONG, ExprKind::Binary(how, a, b)))
    }
}

impl Lowerer<'_> {
    /// A pointer that the region moves is followed from where it points on entry.
    pub(super) fn start_pointers(&mut self) {
        for &id in self.written.iter().filter(|&&id| self.program.variables[id].is_pointer && !self.site.declares(id)) {
            self.pointers.insert(id, Address::whole(Symbol::Variable(id)).element(0));
        }
        for alias in &self.out.aliases {
            self.pointers.insert(alias.pointer, Address::whole(Symbol::Variable(alias.base)).element(alias.offset));
        }
    }

    /// Adds an access to the present statement, and gives its number.
    pub(super) fn touch(&mut self, address: &Address, kind: AccessKind, node: &Node) -> usize {
        let text = match (&node.kind, address.array) {
            (Kind::Declare(_), array) | (_, array @ Symbol::Predicate(_)) => array.name(self.program),
            _ => self.program.show(node),
        };
        let (array, when, at) = (address.array, self.when.clone(), node.range.start);
        let (indices, fits) = (address.indices.clone(), address.fits().unwrap_or_default());
        self.touches.push(Touch { array, kind, indices, fits, when, text, at });
        self.touches.len() - 1
    }

    /// The element that an lvalue or a declaration names, and its type.
    pub(super) fn place(&mut self, node: &Node) -> Lowering<(Address, Type)> {
        if let Kind::Variable(id) | Kind::Declare(id) = node.kind {
            return self.whole_variable(node, id);
        }
        let before = self.touches.len();
        let mut address = self.lvalue(node, true)?;
        let is_rowless = self.hindsight.rowless.contains(&address.array);
        let is_testable = |address: &Address| address.fits().is_some_and(|fits| fits.is_empty() || !is_rowless);
        if !is_testable(&address) {
            self.touches.truncate(before);
            address = self.lvalue(node, false)?;
        }
        if !is_testable(&address) {
            refuse!(
                node,
                "the pointer in {} is computed with a product that can wrap around",
                self.program.quote(node)
            );
        }
        let id = address.array.variable().unwrap_or(0);
        let element = match address.array {
            Symbol::Members(_, element) => element,
            _ => self.whole_variable(node, id)?.1,
        };
        if node.number() != Some(element) || address.indices.len() != self.variable(id).extents.len() {
            return Err(self.unsupported(node));
        }
        Ok((address, element))
    }

    /// Checks that the variable can be an array of the model, and notes its extents.
    pub(super) fn whole_variable(&mut self, node: &Node, id: usize) -> Lowering<(Address, Type)> {
        let variable = self.variable(id);
        let (name, spelling) = (self.program.text(id), &variable.spelling);
        let Some(element) = variable.element else {
            if spelling.ends_with('*') {
                let message = format!("`{name}` is an array of pointers, whose rows may lie anywhere");
                let advice = "use a two-dimensional array, or one block with subscripts like `i*n + j`";
                return Err(Refusal::new(node.range.start, message).note(advice));
            }
            return Err(self.unsupported(&Node {
                kind: Kind::Empty,
                ty: Ty::Other(spelling.as_str().into()),
                ..node.clone()
            }));
        };
        self.note_shape(node, id, 1)?;
        Ok((Address::whole(Symbol::Variable(id)), element))
    }

    /// A pointer that the region declares, sets or moves only names a place in an array, and has no storage.
    pub(super) fn set_pointer(&mut self, node: &Node, id: usize) -> Lowering<()> {
        let (variable, name) = (self.variable(id), self.program.text(id));

        if self.lasts(id) && self.site.is_read_later(id) {
            let message = format!("the pointer `{name}` changes inside the region, and may be used after it");
            return Err(Refusal::new(node.range.start, message).note("move a copy of it, or use a subscript"));
        }
        let address = match (update(node), node.children.last()) {
            (Some((how, by)), _) => {
                let children = vec![node.children[0].clone(), by];
                self.offset(&Node { children, ..node.clone() }, how, true)?
            }
            (None, Some(value)) => self.pointer(value, true)?,
            (None, None) => {
                self.pointers.remove(&id);
                return Ok(());
            }
        };
        if address.depends_on_data() {
            refuse!(node, "where the pointer `{name}` points depends on data");
        }
        let base = self.variable(address.array.variable().unwrap_or(0));
        let points_to = match address.array {
            Symbol::Members(_, element) => (Some(element), None),
            _ => (base.element, base.record),
        };
        let is_plain = variable.extents.len() == 1 && address.rank() == base.extents.len() && points_to != (None, None);
        if variable.is_volatile
            || !(update(node).is_some() || is_plain && (variable.element, variable.record) == points_to)
        {
            refuse!(node, "a pointer that is set in a region must point to plain elements of an array");
        }
        self.pointers.insert(id, address);
        Ok(())
    }

    /// With `products`, a subscript may hold a product that is taken not to wrap around.
    pub(super) fn lvalue(&mut self, node: &Node, products: bool) -> Lowering<Address> {
        match &node.kind {
            Kind::Member(field) => self.member(node, field, products),
            Kind::Subscript => self.offset(node, Binary::Add, products),
            Kind::Dereference => self.pointer(&node.children[0], products),
            _ => Err(self.unsupported(node)),
        }
    }

    fn offset(&mut self, node: &Node, how: Binary, products: bool) -> Lowering<Address> {
        let base = usize::from(node.children[0].ty != Ty::Address);
        let mut address = self.pointer(&node.children[base], products)?;
        let by = self.subscript(&node.children[1 - base], products.then_some(&mut address.products))?;
        if let Some(last) = address.indices.last_mut() {
            *last = last.moved(how, by);
        }
        Ok(address)
    }

    pub(super) fn pointer(&mut self, node: &Node, products: bool) -> Lowering<Address> {
        self.deeper(node, |this| match node.kind {
            Kind::Variable(id) if this.pointers.contains_key(&id) => Ok(this.pointers[&id].clone()),
            Kind::Variable(id) if this.variable(id).is_pointer && this.written.contains(&id) => {
                let message = format!("where the pointer `{}` points is not known here", this.program.text(id));
                Err(Refusal::new(node.range.start, message).note("it must move by the same amount in every trip"))
            }
            Kind::Variable(id) if this.variable(id).element.is_none() && this.variable(id).record.is_none() => {
                Ok(this.whole_variable(node, id)?.0)
            }
            Kind::Member(_) => this.lvalue(node, products),
            Kind::Variable(id) => Ok(Address::whole(Symbol::Variable(id)).element(0)),
            Kind::Subscript | Kind::Dereference => Ok(this.lvalue(node, products)?.element(0)),
            Kind::Binary(how @ (Binary::Add | Binary::Sub)) => this.offset(node, how, products),
            Kind::AddressOf if node.children[0].variable().is_none() => this.lvalue(&node.children[0], products),
            Kind::Other(_) | Kind::Assign(_) | Kind::Step { .. } => Err(this.unsupported(node)),
            _ => refuse!(node, "it cannot be told which array {} points into", this.program.quote(node)),
        })
    }

    fn subscript(&mut self, node: &Node, products: Option<&mut Vec<(Polynomial, Type)>>) -> Lowering<Index> {
        let mut found = Vec::new();
        let allowed = products.is_some();
        let value = self.settled(Trust::Likely, |this| {
            let start = this.pending.len();
            // Addresses wrap as 64-bit integers do.
            let is_wide = node.integer().is_some_and(|ty| ty.bytes() == 8);
            let value = if is_wide { this.modular(node)?.value } else { this.exact(node)? };
            let is_product = |unwrapped: &mut super::index::Unwrapped| allowed && unwrapped.value.affine().is_none();
            found.extend(this.pending.extract_if(start.., is_product).map(|product| (product.value, product.ty)));
            Ok(value)
        });
        match (value, products) {
            (Ok(value), Some(products)) => {
                products.extend(found.into_iter().filter(|(_, ty)| *ty != Type::LONG));
                Ok(Index::Polynomial(value))
            }
            (Ok(value), None) => Ok(Index::Polynomial(value)),
            (Err(_), _) => Ok(Index::Data(self.value(node)?)),
        }
    }
}
