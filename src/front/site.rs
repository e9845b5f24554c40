//! Where a region lies in its function, and what the code around it does with its variables.

use std::collections::BTreeSet;
use std::ops::Range;

use super::constant;
use super::syntax::{Function, Home, Kind, Node, Program};
use crate::model::Binary;

/// A run of neighbouring statements.
#[derive(Clone)]
pub struct Site<'a> {
    pub program: &'a Program,
    pub function: &'a Function,
    /// The statements around it, outermost first, each with the position of the child that leads to it.
    pub path: Vec<(&'a Node, usize)>,
    pub statements: &'a [Node],
    /// The bytes that generated code replaces.
    pub range: Range<usize>,
}

/// A pointer that the function sets once, to a fixed place in another array of the region.
#[derive(Clone)]
pub struct Alias {
    pub pointer: usize,
    pub base: usize,
    pub offset: i64,
}

#[derive(PartialEq)]
enum Use {
    Read,
    Overwritten,
    Neither,
}

/// What `nodes` may do first to a scalar, when they are entered from the top.
fn first_use(nodes: &[Node], variable: usize) -> Use {
    let each = nodes.iter().map(|node| first_use_in(node, variable));
    each.into_iter().find(|found| *found != Use::Neither).unwrap_or(Use::Neither)
}

/// Whether `nodes` may read the value that a scalar has before them.
pub fn reads_first(nodes: &[Node], variable: usize) -> bool {
    first_use(nodes, variable) == Use::Read
}

fn first_use_in(node: &Node, variable: usize) -> Use {
    let read_in = |nodes: &[Node]| match nodes.iter().any(|node| first_use_in(node, variable) == Use::Read) {
        true => Use::Read,
        false => Use::Neither,
    };
    let unless = |first: Use, then: &dyn Fn() -> Use| if first == Use::Neither { then() } else { first };
    match node.kind {
        Kind::Variable(id) if id == variable => Use::Read,
        Kind::Assign(None) if node.written() == Some(variable) => {
            unless(read_in(&node.children[1..]), &|| Use::Overwritten)
        }
        Kind::Declare(id) if id == variable => Use::Overwritten,
        Kind::Block | Kind::Declarations | Kind::Comma | Kind::Assign(None) => {
            let first = first_use(&node.children, variable);
            // A jump may leave the block before the write.
            let jumps = || node.all().any(|inner| matches!(inner.kind, Kind::Continue | Kind::Other("`break`")));
            if first == Use::Overwritten && jumps() { Use::Neither } else { first }
        }
        Kind::For => unless(first_use_in(&node.children[0], variable), &|| read_in(&node.children[1..])),
        // `case` labels enter a block anywhere.
        Kind::Other(_) if node.mentions(variable) => Use::Read,
        _ => read_in(&node.children),
    }
}

impl<'a> Site<'a> {
    pub fn nodes(&self) -> impl Iterator<Item = &'a Node> + use<'a> {
        self.statements.iter().flat_map(Node::all)
    }

    pub fn named(&self) -> BTreeSet<usize> {
        self.statements.iter().flat_map(Node::named).collect()
    }

    pub fn declares(&self, variable: usize) -> bool {
        self.range.contains(&self.program.variables[variable].at)
    }

    fn named_outside(&self, variable: usize) -> bool {
        let outside = |node: &Node| node.children.is_empty() && !self.range.contains(&node.range.start);
        let in_extents = |node: &Node| match node.kind {
            Kind::Declare(id) if !self.declares(id) => {
                self.program.variables[id].lengths().any(|n| n.mentions(variable))
            }
            _ => false,
        };
        self.function.body.all().any(|node| outside(node) && node.mentions(variable) || in_extents(node))
    }

    /// The region may read the value that a scalar has on entry.
    pub fn reads_first(&self, variable: usize) -> bool {
        reads_first(self.statements, variable)
    }

    /// Whenever the region starts, the variable still has the value that it was declared or passed with.
    pub fn is_as_declared(&self, variable: usize) -> bool {
        let own = &self.program.variables[variable];
        let is_outside = |node: &Node| node.children.last().is_none_or(|body| !body.range.contains(&own.at));
        let comes_back = self.path.iter().any(|(node, _)| match node.kind {
            Kind::Block | Kind::If => false,
            Kind::For | Kind::While => is_outside(node),
            _ => true,
        });
        let is_straight = || !comes_back && self.function.body.all().all(|node| node.kind != Kind::Label);
        let assigned_later = || own.assigned.iter().all(|&at| at >= self.range.start) && is_straight();
        own.is_private() && (own.assigned.is_empty() || assigned_later())
    }

    /// The constant that an integer holds whenever the region starts.
    pub fn initial_constant(&self, variable: usize) -> Option<i64> {
        let initialiser = self.program.variables[variable].initialiser.as_ref()?;
        constant::value(self.program, initialiser).filter(|_| self.is_as_declared(variable))?.try_into().ok()
    }

    /// Unless this is false, the value that the region leaves in a scalar may be read.
    pub fn is_read_later(&self, variable: usize) -> bool {
        if !self.program.variables[variable].is_private() {
            return true;
        }
        let sizes_array = |node: &Node| match node.kind {
            Kind::Declare(id) => self.program.variables[id].lengths().any(|length| length.mentions(variable)),
            _ => false,
        };
        let in_switch = self.path.iter().any(|(node, _)| matches!(node.kind, Kind::Other(_)));
        if in_switch || self.function.body.all().any(|node| node.kind == Kind::Label || sizes_array(node)) {
            return self.named_outside(variable) || self.reads_first(variable);
        }
        let reads = |nodes: &[Node]| reads_first(nodes, variable);
        self.path.iter().enumerate().any(|(level, &(node, position))| match node.kind {
            Kind::Block => {
                let passed = if level + 1 == self.path.len() { self.statements.len() } else { 1 };
                reads(&node.children[position + passed..])
            }
            Kind::For => node.children[1..].chunks(1).any(reads),
            _ => node.is_loop() && node.children.chunks(1).any(reads),
        })
    }

    /// The region's declarations that code after it needs. They move in front of it.
    pub fn hoisted(&self) -> Vec<&'a Node> {
        let needed = |node: &Node| node.written().is_some_and(|id| self.named_outside(id));
        let declarations = self.statements.iter().filter(|node| node.kind == Kind::Declarations);
        declarations.filter(|node| node.children.iter().any(needed)).collect()
    }

    /// Declarations of types that are in scope where the region starts.
    pub fn local_types(&self) -> Vec<&'a Node> {
        let earlier = self.path.iter().flat_map(|&(node, position)| &node.children[..position]);
        let declared = earlier.filter(|node| node.kind == Kind::Declarations).flat_map(|node| &node.children);
        declared.filter(|node| node.kind == Kind::DeclareType).collect()
    }

    /// Inside the region, the variable's name gives the value that it had at `offset`.
    pub fn is_unchanged_since(&self, variable: usize, offset: usize) -> bool {
        let own = &self.program.variables[variable];
        let hides = |node: &Node| match node.kind {
            Kind::Declare(id) => id != variable && self.program.variables[id].name == own.name,
            _ => false,
        };
        let mut earlier = self.path.iter().flat_map(|&(node, position)| &node.children[..position]);
        let hidden = earlier.any(|node| node.kind == Kind::Declarations && node.children.iter().any(hides));
        let unchanged = own.is_const || own.is_private() && own.assigned.iter().all(|&at| at < offset);
        own.constant.is_some() || unchanged && !hidden
    }

    /// Pointers that are known to point into another array, so that it would be idle to assume otherwise.
    pub fn aliases(&self) -> Vec<Alias> {
        let named = self.named();
        let variables = &self.program.variables;
        let alias = |pointer: usize| {
            let sets = |node: &&Node| node.written() == Some(pointer) && !node.children.is_empty();
            let [set] = self.function.body.all().filter(sets).collect::<Vec<_>>()[..] else { return None };
            let (base, offset) = self.fixed_address(set.children.last()?)?;
            let stays = !variables[base]
                .assigned
                .iter()
                .any(|&at| (set.range.start..self.function.body.range.end).contains(&at));
            let alike =
                [pointer, base].map(|id| (variables[id].extents.len(), variables[id].element, variables[id].record));
            let plain = matches!(set.kind, Kind::Assign(None) | Kind::Declare(_)) && set.range.end <= self.range.start;
            let always = self
                .path
                .iter()
                .any(|(node, _)| node.children.iter().any(|child| child.range.start == set.range.start));
            let fits = base != pointer && named.contains(&base) && alike[0] == alike[1] && alike[0].0 == 1;
            (plain && always && stays && fits).then_some(Alias { pointer, base, offset })
        };
        let pointers = named.iter().filter(|&&id| variables[id].is_pointer && variables[id].home != Home::Parameter);
        let all: Vec<_> = pointers.filter_map(|&id| alias(id)).collect();
        all.iter().filter(|alias| all.iter().all(|other| other.pointer != alias.base)).cloned().collect()
    }

    fn fixed_address(&self, node: &Node) -> Option<(usize, i64)> {
        let moved = |sum: &Node, sign: i64| {
            let (base, offset) = self.fixed_address(&sum.children[0])?;
            let by = i32::try_from(constant::value(self.program, &sum.children[1])?).ok()?;
            Some((base, offset + sign * i64::from(by)))
        };
        match node.kind {
            Kind::Variable(id) => Some((id, 0)),
            Kind::Binary(Binary::Add) => moved(node, 1),
            Kind::Binary(Binary::Sub) => moved(node, -1),
            Kind::AddressOf if node.children[0].kind == Kind::Subscript => moved(&node.children[0], 1),
            _ => None,
        }
    }
}
