//! A C file's functions and variables as plain data, with macros expanded and conversions explicit.

use std::collections::HashSet;
use std::ops::Range;

use crate::model::{Binary, Type, Unary};
use crate::poly::Compare;

#[derive(Default)]
pub struct Program {
    pub variables: Vec<Variable>,
    /// Those defined in the file, and in its own headers.
    pub functions: Vec<Function>,
    /// Where macros are used in the file, in order.
    pub expansions: Vec<Range<usize>>,
    /// What `#if` leaves out.
    pub skipped: Vec<Range<usize>>,
    /// The names that an invented one must not hide.
    pub names: HashSet<String>,
    /// All but the system's.
    pub headers: Vec<std::path::PathBuf>,
}

pub struct Function {
    pub name: String,
    /// Where its definition starts; none in a header.
    pub start: Option<usize>,
    pub parameters: Vec<usize>,
    pub body: Node,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Home {
    Parameter,
    Local,
    Register,
    /// A global, or a `static` local.
    Static,
}

pub struct Variable {
    pub name: String,
    pub home: Home,
    /// Where it is declared.
    pub at: usize,
    /// The type of an element, if it is arithmetic.
    pub element: Option<Type>,
    /// The size of an element in bytes, if it is a struct.
    pub record: Option<i64>,
    pub member: Option<Member>,
    /// The element's type as C spells it.
    pub spelling: String,
    /// One for each subscript that it takes, outermost first.
    pub extents: Vec<Extent>,
    /// A pointer, or a parameter that is written as an array.
    pub is_pointer: bool,
    /// The variable itself is `const`, not what it points to.
    pub is_const: bool,
    pub is_volatile: bool,
    pub is_restrict: bool,
    pub initialiser: Option<Node>,
    /// Where it is assigned, apart from its initialiser.
    pub assigned: Vec<usize>,
    pub address_taken: bool,
    /// The value of an integer that has a constant initialiser and can never change.
    pub constant: Option<i64>,
}

/// What makes a member of one particular struct a variable, under an invented name.
pub struct Member {
    /// The struct, or the pointer to it.
    pub parent: usize,
    pub field: String,
    /// As C has it, such as `image->size.x`.
    pub text: String,
}

#[derive(Clone, PartialEq)]
pub struct Field {
    pub name: String,
    pub is_arrow: bool,
    /// Where it starts, and the size of its struct, in bytes.
    pub offset: i64,
    pub record: i64,
    /// Its type or that of its elements, if it is a number or one row of them.
    pub element: Option<Type>,
}

pub enum Extent {
    Fixed(i64),
    /// Of a variable-length array, with its expression where that can be found.
    Computed(Option<Node>),
    Unknown,
}

/// A statement or an expression.
#[derive(Clone)]
pub struct Node {
    pub kind: Kind,
    pub ty: Ty,
    /// Covers all of any macro that it starts or ends in, but not a statement's final `;`.
    pub range: Range<usize>,
    pub children: Vec<Node>,
}

#[derive(Clone, PartialEq)]
pub enum Ty {
    Number(Type),
    /// A pointer or an array.
    Address,
    Other(Box<str>),
}

#[derive(Clone, PartialEq)]
pub enum Kind {
    Int(i64),
    Float(f64),
    Text,
    /// A constant `sizeof`, with the variables that it names.
    Size(i64, Vec<usize>),
    /// For a [`Member`], its child is the same expression as a `Member` node.
    Variable(usize),
    Member(Box<Field>),
    Cast {
        written: bool,
    },
    Unary(Unary),
    AddressOf,
    Dereference,
    Subscript,
    Binary(Binary),
    Compare(Compare),
    And,
    Or,
    Select,
    Comma,
    Assign(Option<Binary>),
    /// `++` or `--`.
    Step {
        how: Binary,
        postfix: bool,
    },
    Call(String),
    /// The braces of an initialiser.
    List,
    Empty,
    Block,
    Declarations,
    /// Its child, if any, is the initialiser.
    Declare(usize),
    /// A `typedef` or an `enum`.
    DeclareType,
    If,
    /// Start, condition, step and body; one that is left out is `Empty`.
    For,
    While,
    Continue,
    Label,
    /// A loop that is neither of the above, with what to call it.
    OtherLoop(&'static str),
    /// Anything else, with what to call it.
    Other(&'static str),
}

impl Variable {
    pub fn is_scalar(&self) -> bool {
        self.extents.is_empty()
    }

    /// Its type, if it is one integer that nothing outside the program changes.
    pub fn integer(&self) -> Option<Type> {
        self.element.filter(|ty| self.is_scalar() && !ty.is_float() && !self.is_volatile)
    }

    /// The expressions that give its variable lengths.
    pub fn lengths(&self) -> impl Iterator<Item = &Node> {
        self.extents.iter().filter_map(|extent| match extent {
            Extent::Computed(length) => length.as_ref(),
            _ => None,
        })
    }

    /// Only code that names it can read or write it.
    pub fn is_private(&self) -> bool {
        self.home != Home::Static && !self.address_taken
    }
}

impl Node {
    pub fn number(&self) -> Option<Type> {
        match self.ty {
            Ty::Number(ty) => Some(ty),
            _ => None,
        }
    }

    pub fn integer(&self) -> Option<Type> {
        self.number().filter(|ty| !ty.is_float())
    }

    pub fn variable(&self) -> Option<usize> {
        match self.kind {
            Kind::Variable(id) => Some(id),
            _ => None,
        }
    }

    /// The variable that this node itself assigns or declares.
    pub fn written(&self) -> Option<usize> {
        match self.kind {
            Kind::Assign(_) | Kind::Step { .. } => self.children[0].variable(),
            Kind::Declare(id) => Some(id),
            _ => None,
        }
    }

    pub fn is_loop(&self) -> bool {
        matches!(self.kind, Kind::For | Kind::While | Kind::OtherLoop(_))
    }

    /// This node and all below it, in source order.
    pub fn all(&self) -> impl Iterator<Item = &Node> {
        let mut stack = vec![self];
        std::iter::from_fn(move || {
            let node = stack.pop()?;
            stack.extend(node.children.iter().rev());
            Some(node)
        })
    }

    pub fn has_loop(&self) -> bool {
        self.all().any(Node::is_loop)
    }

    pub fn mentions(&self, variable: usize) -> bool {
        self.named().any(|id| id == variable)
    }

    /// The variables that it names, even under `sizeof`, with repeats.
    pub fn named(&self) -> impl Iterator<Item = usize> {
        self.all()
            .flat_map(|node| match &node.kind {
                Kind::Variable(id) => std::slice::from_ref(id),
                Kind::Size(_, named) => named.as_slice(),
                _ => &[],
            })
            .copied()
    }

    /// Without the conversions that C adds.
    pub fn bare(&self) -> &Node {
        match self.kind {
            Kind::Cast { written: false } => self.children[0].bare(),
            _ => self,
        }
    }

    /// The statements of a block, or else this one.
    pub fn statements(&self) -> &[Node] {
        if self.kind == Kind::Block { &self.children } else { std::slice::from_ref(self) }
    }

    /// The operands of commas, or else this expression.
    pub fn comma_parts(&self) -> Vec<&Node> {
        match self.kind {
            Kind::Comma => self.children.iter().flat_map(Node::comma_parts).collect(),
            Kind::Empty => Vec::new(),
            _ => vec![self],
        }
    }

    fn precedence(&self) -> u8 {
        use Binary::*;
        match self.bare().kind {
            Kind::Comma => 0,
            Kind::Assign(_) => 1,
            Kind::Select => 2,
            Kind::Or => 3,
            Kind::And => 4,
            Kind::Binary(BitOr) => 5,
            Kind::Binary(BitXor) => 6,
            Kind::Binary(BitAnd) => 7,
            Kind::Compare(Compare::Eq | Compare::Ne) => 8,
            Kind::Compare(_) => 9,
            Kind::Binary(Shl | Shr) => 10,
            Kind::Binary(Add | Sub) => 11,
            Kind::Binary(Mul | Div | Rem) => 12,
            Kind::Cast { .. } | Kind::Unary(_) | Kind::AddressOf | Kind::Dereference => 13,
            _ => 14,
        }
    }
}

impl Program {
    pub fn function(&self, name: &str) -> Option<&Function> {
        self.functions.iter().find(|function| function.name == name)
    }

    /// A variable as C names it.
    pub fn text(&self, variable: usize) -> &str {
        let variable = &self.variables[variable];
        variable.member.as_ref().map_or(&variable.name, |member| &member.text)
    }

    /// The structs that a member is in and the pointers to them, the nearest first.
    pub fn parents(&self, variable: usize) -> impl Iterator<Item = usize> {
        let parent = |&id: &usize| Some(self.variables[id].member.as_ref()?.parent);
        std::iter::successors(parent(&variable), parent)
    }

    /// `stem`, numbered if the file uses that name.
    pub fn unused(&self, stem: &str) -> String {
        crate::model::numbered(stem).find(|name| !self.names.contains(name)).unwrap_or_default()
    }

    pub fn in_macro(&self, offset: usize) -> bool {
        let before = self.expansions.partition_point(|expansion| expansion.start <= offset);
        self.expansions[..before].last().is_some_and(|expansion| offset < expansion.end)
    }

    /// The node as C on one line, with its macros expanded.
    pub fn show(&self, node: &Node) -> String {
        let node = node.bare();
        let operand = |at: usize, least: u8| match self.show(&node.children[at]) {
            text if node.children[at].precedence() < least => format!("({text})"),
            text => text,
        };
        let own = node.precedence();
        let infix = |symbol: &str| format!("{} {symbol} {}", operand(0, own), operand(1, own + 1));
        match &node.kind {
            Kind::Binary(how) => infix(how.symbol()),
            Kind::Compare(how) => infix(how.symbol()),
            Kind::And => infix("&&"),
            Kind::Or => infix("||"),
            _ => self.show_other(node, &operand),
        }
    }

    // Apart from `show`, whose frame a long sum repeats for each term.
    fn show_other(&self, node: &Node, operand: &dyn Fn(usize, u8) -> String) -> String {
        let own = node.precedence();
        let list = |between: &str| node.children.iter().map(|child| self.show(child)).collect::<Vec<_>>().join(between);
        match &node.kind {
            Kind::Int(value) | Kind::Size(value, _) => value.to_string(),
            Kind::Float(value) if !value.is_finite() => if value.is_nan() { "NAN" } else { "INFINITY" }.to_owned(),
            Kind::Float(value) if node.number() == Some(Type::Float) => format!("{:?}f", *value as f32),
            Kind::Float(value) => format!("{value:?}"),
            Kind::Variable(id) => self.text(*id).to_owned(),
            Kind::Member(field) => {
                format!("{}{}{}", operand(0, own), if field.is_arrow { "->" } else { "." }, field.name)
            }
            Kind::Cast { .. } => format!("({}){}", node.number().map_or("…", Type::c_name), operand(0, own)),
            Kind::Unary(Unary::Neg) => format!("-{}", operand(0, own + 1)),
            Kind::Unary(Unary::BitNot) => format!("~{}", operand(0, own)),
            Kind::Unary(Unary::Not) => format!("!{}", operand(0, own)),
            Kind::AddressOf => format!("&{}", operand(0, own)),
            Kind::Dereference => format!("*{}", operand(0, own)),
            Kind::Subscript => format!("{}[{}]", operand(0, own), operand(1, 0)),
            Kind::Select => format!("{} ? {} : {}", operand(0, own + 1), operand(1, 0), operand(2, own)),
            Kind::Comma => list(", "),
            Kind::Assign(how) => format!("{} {}= {}", operand(0, own), how.map_or("", Binary::symbol), operand(1, own)),
            Kind::Step { how, postfix: true } => format!("{}{}", operand(0, own), how.symbol().repeat(2)),
            Kind::Step { how, .. } => format!("{}{}", how.symbol().repeat(2), operand(0, own)),
            Kind::Call(name) => format!("{name}({})", list(", ")),
            Kind::List => format!("{{{}}}", list(", ")),
            Kind::Block => format!("{{ {}; }}", list("; ")),
            Kind::Declarations => list("; "),
            Kind::Declare(id) if node.children.is_empty() => self.variables[*id].name.clone(),
            Kind::Declare(id) => format!("{} = {}", self.variables[*id].name, operand(0, 1)),
            Kind::If if node.children.len() == 2 => format!("if ({}) {}", operand(0, 0), operand(1, 0)),
            Kind::If => format!("if ({}) {} else {}", operand(0, 0), operand(1, 0), operand(2, 0)),
            Kind::Empty => String::new(),
            _ => "…".to_owned(),
        }
    }

    /// The node in backquotes, cut short enough for a message.
    pub fn quote(&self, node: &Node) -> String {
        const LONGEST: usize = 60;
        let text = self.show(node);
        match text.char_indices().nth(LONGEST) {
            Some((end, _)) => format!("`{}…`", &text[..end]),
            None => format!("`{text}`"),
        }
    }
}
