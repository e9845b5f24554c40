//! Which element an expression names, through subscripts and pointer arithmetic.

use super::super::polynomial::Polynomial;
use super::super::syntax::{Extent, Kind, Node, Ty};
use super::index::Trust;
use super::value::cast;
use super::{Fit, Index, Lowerer, Lowering, Refusal, Symbol, Touch, refuse};
use crate::poly::{Affine, Var};
use crate::scop::{AccessKind, Binary, Expr, ExprKind, Type};

/// An array with its first few subscripts. For a pointer, the last of them can still be moved.
#[derive(Clone)]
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
            (_, by) => {
                let [a, b] = [self, &by].map(|index| Box::new(cast(index.expr(), Type::LONG)));
                Index::Data(Expr::new(Type::LONG, ExprKind::Binary(how, a, b)))
            }
        }
    }
}

impl Lowerer<'_> {
    pub(super) fn start_aliases(&mut self) {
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
        let (_, element) = self.whole_variable(node, id)?;
        if node.number() != Some(element) || address.indices.len() != self.variable(id).extents.len() {
            return Err(self.unsupported(node));
        }
        Ok((address, element))
    }

    /// Checks that the variable can be an array of the model, and notes its extents.
    pub(super) fn whole_variable(&mut self, node: &Node, id: usize) -> Lowering<(Address, Type)> {
        let variable = self.variable(id);
        let (name, spelling) = (&variable.name, &variable.spelling);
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
        if variable.is_volatile {
            refuse!(node, "`{name}` is volatile, so its accesses cannot be reordered");
        }
        if !self.out.shapes.contains_key(&id) {
            let extents = (0..variable.extents.len()).map(|dimension| self.extent(node, id, dimension));
            let extents = extents.collect::<Lowering<_>>()?;
            self.out.shapes.insert(id, extents);
        }
        Ok((Address::whole(Symbol::Variable(id)), element))
    }

    fn extent(&mut self, node: &Node, array: usize, dimension: usize) -> Lowering<Option<Affine>> {
        let (variable, inside) = (self.variable(array), self.site.declares(array));
        match &variable.extents[dimension] {
            Extent::Fixed(length) => Ok(Some((*length).into())),
            Extent::Unknown if dimension == 0 => Ok(None),
            Extent::Computed(_) if dimension == 0 && !inside => Ok(None),
            Extent::Computed(_) => match self.declared_length(array, dimension) {
                Some(length) => Ok(Some(length)),
                None if !inside => self.parameter(Symbol::Extent { array, dimension }, node).map(Some),
                None => refuse!(node, "the size of `{}` is not affine in the parameters", variable.name),
            },
            Extent::Unknown => refuse!(node, "the rows of `{}` have no known length", variable.name),
        }
    }

    /// A variable length, if the variables in its expression still give it.
    fn declared_length(&mut self, array: usize, dimension: usize) -> Option<Affine> {
        let variable = self.variable(array);
        let Extent::Computed(Some(length)) = &variable.extents[dimension] else { return None };
        let fixed = |id: usize| !self.written.contains(&id) || self.variable(id).constant.is_some();
        let unchanged = |id: usize| self.site.declares(array) || self.site.is_unchanged_since(id, length.range.start);
        if !length.named().all(|id| fixed(id) && unchanged(id)) {
            return None;
        }
        // The length was computed outside the loops and conditions that are around this access.
        let around = (std::mem::take(&mut self.scope), std::mem::take(&mut self.when));
        let length = self.settled(Trust::Possible, |this| this.affine(length));
        (self.scope, self.when) = around;
        length.ok()
    }

    /// The number of rows is not needed for an address, so it is kept only if it adds no parameter.
    pub(super) fn find_first_extents(&mut self) {
        let open = self.out.shapes.iter().filter(|(_, extents)| extents.first() == Some(&None));
        for array in open.map(|(&array, _)| array).collect::<Vec<_>>() {
            let (params, assumptions) = (self.out.params.len(), self.out.assumptions.len());
            let length = self.declared_length(array, 0);
            if let (Some(extents), true) = (self.out.shapes.get_mut(&array), self.out.params.len() == params) {
                extents[0] = length.filter(|_| self.out.assumptions.len() == assumptions);
            }
            self.out.params.truncate(params);
            self.out.assumptions.truncate(assumptions);
        }
    }

    /// A pointer that is declared in the region only names a place in an array.
    pub(super) fn declare_pointer(&mut self, node: &Node, id: usize) -> Lowering<()> {
        let variable = self.variable(id);
        let Some(initialiser) = node.children.first() else {
            refuse!(node, "the pointer `{}` must be given its value where it is declared", variable.name);
        };
        let address = self.pointer(initialiser, true)?;
        let base = self.variable(address.array.variable().unwrap_or(0));
        if address.depends_on_data() {
            refuse!(initialiser, "where the pointer `{}` points depends on data", variable.name);
        }
        let plain = variable.extents.len() == 1 && !variable.is_volatile;
        if !plain || address.indices.len() != base.extents.len() || variable.element != base.element {
            refuse!(node, "a pointer that is declared in a region must point to plain elements of an array");
        }
        self.pointers.insert(id, address);
        Ok(())
    }

    /// With `products`, a subscript may hold a product that is taken not to wrap around.
    fn lvalue(&mut self, node: &Node, products: bool) -> Lowering<Address> {
        match node.kind {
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

    fn pointer(&mut self, node: &Node, products: bool) -> Lowering<Address> {
        self.deeper(node, |this| match node.kind {
            Kind::Variable(id) if this.pointers.contains_key(&id) => Ok(this.pointers[&id].clone()),
            Kind::Variable(id) if this.variable(id).element.is_none() => Ok(this.whole_variable(node, id)?.0),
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
