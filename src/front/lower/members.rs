//! Members of structs.
//!
//! A member of one struct, such as `image->width`, is a variable of its own. An array of structs is an
//! array of its members' type, in which `p[i].y` is an element such as `3*i + 1`.

use std::collections::BTreeSet;

use super::super::site::Site;
use super::super::syntax::{Field, Kind, Node, Program};
use super::address::Address;
use super::{Lowerer, Lowering, Refusal, Symbol, refuse};

const COPY_IT: &str = "copy it into a local variable before the region";

/// The region's statements, in which a member stays a variable only if its struct is always the same one.
pub fn resolve(site: &Site) -> Lowering<Vec<Node>> {
    let program = site.program;

    let others = site.nodes().filter(|node| !matches!(node.kind, Kind::Member(_)));
    let mut varying: BTreeSet<usize> = others.flat_map(|node| &node.children).filter_map(Node::variable).collect();
    varying.extend(site.nodes().filter_map(Node::written));
    let structs: BTreeSet<usize> = site.nodes().filter_map(|node| root(program, node)).collect();
    for size in site.nodes().filter(|node| matches!(node.kind, Kind::Size(..))) {
        if let Some(id) = size.named().find(|id| structs.contains(id)) {
            let message = format!("the region takes a size from `{}` and also uses its members", program.text(id));
            return Err(Refusal::new(size.range.start, message).note("put the size into a constant before the region"));
        }
    }
    Ok(site.statements.iter().map(|statement| resolved(program, &varying, statement)).collect())
}

/// The variable of structs that a node names.
fn root(program: &Program, node: &Node) -> Option<usize> {
    node.variable().filter(|&id| program.variables[id].record.is_some())
}

fn resolved(program: &Program, varying: &BTreeSet<usize>, node: &Node) -> Node {
    if node.variable().is_some_and(|id| program.parents(id).any(|parent| varying.contains(&parent))) {
        return resolved(program, varying, &node.children[0]);
    }
    let children = node.children.iter().map(|child| resolved(program, varying, child)).collect();
    Node { kind: node.kind.clone(), ty: node.ty.clone(), range: node.range.clone(), children }
}

impl Lowerer<'_> {
    /// Where the member `node` of an element of an array of structs starts.
    pub(super) fn member(&mut self, node: &Node, field: &Field, products: bool) -> Lowering<Address> {
        let program = self.program;
        let refusal =
            |cause: &str| Refusal::new(node.range.start, format!("{} {cause}", program.quote(node))).note(COPY_IT);
        let unplaced = || refusal("is in a struct that changes or is no element of an array");
        let (mut outermost, mut offset, mut base) = (field, field.offset, &node.children[0]);
        while let (Kind::Member(outer), false) = (&base.kind, outermost.is_arrow) {
            (outermost, offset, base) = (outer, offset + outer.offset, &base.children[0]);
        }
        let Some(element) = field.element else {
            return Err(refusal("is neither a number nor a row of numbers, and its struct is one of many"));
        };
        let address = match base.kind {
            _ if outermost.is_arrow => self.pointer(base, products)?,
            Kind::Subscript | Kind::Dereference => self.lvalue(base, products)?,
            Kind::Other(_) => return Err(self.unsupported(base)),
            _ => return Err(unplaced()),
        };
        let Symbol::Variable(id) = address.array else { return Err(unplaced()) };
        let (variable, bytes) = (self.variable(id), i64::from(element.bytes()));
        let is_whole = variable.record == Some(outermost.record) && address.rank() == variable.extents.len();
        if !is_whole || self.site.declares(id) || outermost.record % bytes != 0 || offset % bytes != 0 {
            return Err(unplaced());
        }
        let members = outermost.record / bytes;
        match self.out.records.insert(id, element) {
            Some(known) if known != element => refuse!(
                node,
                "the region uses both `{}` and `{}` members of `{}`, and an array of structs can give only one type",
                known.c_name(),
                element.c_name(),
                self.program.text(id)
            ),
            _ => self.note_shape(node, id, members)?,
        }
        Ok(address.member(Symbol::Members(id, element), members, offset / bytes))
    }
}
