//! Assignments, blocks and conditionals over C's arithmetic.

use super::lex::{Macros, is_name, is_number};
use super::typing::{Value, type_named};
use crate::base::diag::{Result, bail};
use crate::model::{AccessKind, Action, Array, Binary, Expr, ExprKind, Param, Subscript, Type};
use crate::poly::{Affine, Compare, Cond, Var};

const NESTING: usize = 64;
/// `min` and `max` repeat their arguments, so nesting them doubles an expression.
const NODES: usize = 4000;

/// By rising precedence.
const OPERATORS: [&[&str]; 10] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", "<=", ">", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

pub(super) fn precedence(symbol: &str) -> Option<usize> {
    OPERATORS.iter().position(|level| level.contains(&symbol))
}

fn arithmetic(symbol: &str) -> Option<Binary> {
    use Binary::*;
    [Add, Sub, Mul, Div, Rem, Shl, Shr, BitAnd, BitOr, BitXor].into_iter().find(|op| op.symbol() == symbol)
}

fn comparison(symbol: &str) -> Option<Compare> {
    use Compare::*;
    [Eq, Ne, Lt, Le, Gt, Ge].into_iter().find(|how| how.symbol() == symbol)
}

/// What the names in a body stand for.
pub struct Scope<'a> {
    pub iterators: &'a [String],
    pub params: &'a [Param],
    pub arrays: &'a [Array],
    pub macros: &'a Macros,
}

/// One mention of an array or scalar. A body's loads and stores count in the list of these.
#[derive(Clone)]
pub struct Reference {
    pub array: usize,
    pub kind: AccessKind,
    pub subscripts: Vec<Subscript>,
    /// The conditions on iterators under which it is reached.
    pub when: Cond,
    /// Data decides whether it is reached.
    pub conditional: bool,
    /// It reads back the inner target of `a = b = c`, which no file lists as a read.
    pub implied: bool,
}

pub fn read_body(text: &str, scope: &Scope) -> Result<(Vec<Action>, Vec<Reference>)> {
    let mut parser = Parser::new(text, scope)?;
    let mut actions = Vec::new();
    while !parser.peek().is_empty() {
        parser.statement(&mut actions)?;
    }
    Ok((actions, parser.references))
}

/// An expression without data, such as an array's size.
pub fn read_affine(text: &str, iterators: &[String], params: &[Param]) -> Option<Affine> {
    let scope = Scope { iterators, params, arrays: &[], macros: &Macros::default() };
    let mut parser = Parser::new(text, &scope).ok()?;
    parser.expression().ok().filter(|_| parser.peek().is_empty())?.affine
}

/// The names in a body that are not called, in order, with repeats.
pub fn variables_in(text: &str, macros: &Macros) -> Vec<String> {
    let tokens = macros.expand(text, &|_| false).unwrap_or_default();
    let is_variable = |(at, token): &(usize, &String)| {
        let keyword = type_named(&[token]).is_some() || *token == "else";
        is_name(token) && !keyword && tokens.get(at + 1).is_none_or(|next| next != "(")
    };
    tokens.iter().enumerate().filter(is_variable).map(|(_, token)| token.clone()).collect()
}

impl Type {
    /// The inverse of [`Type::c_name`].
    pub fn from_c_name(name: &str) -> Option<Type> {
        type_named(&name.split_whitespace().collect::<Vec<_>>())
    }
}

struct Parser<'a> {
    scope: &'a Scope<'a>,
    tokens: Vec<String>,
    at: usize,
    depth: usize,
    /// The conditions around the current place; none for one on data.
    path: Vec<Option<Cond>>,
    references: Vec<Reference>,
}

type Element = (usize, Vec<Subscript>);

impl<'a> Parser<'a> {
    fn new(text: &str, scope: &'a Scope) -> Result<Self> {
        let taken = |name: &str| scope.iterators.iter().chain(scope.params.iter().map(|p| &p.name)).any(|n| n == name);
        let tokens = scope.macros.expand(text, &taken)?;
        Ok(Parser { scope, tokens, at: 0, depth: 0, path: Vec::new(), references: Vec::new() })
    }

    fn ahead(&self, count: usize) -> &str {
        self.tokens.get(self.at + count).map_or("", String::as_str)
    }

    fn peek(&self) -> &str {
        self.ahead(0)
    }

    fn take(&mut self) -> String {
        let token = self.peek().to_owned();
        self.at += 1;
        token
    }

    fn accept(&mut self, token: &str) -> bool {
        let found = self.peek() == token;
        self.at += usize::from(found);
        found
    }

    fn expect(&mut self, token: &str) -> Result<()> {
        match self.take() {
            found if found == token => Ok(()),
            found if found.is_empty() => bail!("it ends before a `{token}`"),
            found => bail!("expected `{token}`, found `{found}`"),
        }
    }

    /// Parses something that is reached only if `cond` holds.
    fn under<T>(&mut self, cond: Option<Cond>, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.path.push(cond);
        let result = self.nested(parse);
        self.path.pop();
        result
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == NESTING {
            bail!("it is nested more than {NESTING} deep");
        }
        self.depth += 1;
        let result = parse(self);
        self.depth -= 1;
        result
    }

    fn statement(&mut self, actions: &mut Vec<Action>) -> Result<()> {
        if self.accept("{") {
            while !self.accept("}") {
                self.nested(|parser| parser.statement(actions))?;
            }
        } else if self.accept("if") {
            self.expect("(")?;
            let cond = self.expression()?;
            self.expect(")")?;
            let (mut then, mut otherwise) = (Vec::new(), Vec::new());
            self.under(cond.cond(), |parser| parser.statement(&mut then))?;
            if self.accept("else") {
                self.under(cond.cond().map(|cond| cond.negated()), |parser| parser.statement(&mut otherwise))?;
            }
            actions.push(Action::If { cond: cond.expr, then, otherwise });
        } else if !self.accept(";") {
            if !self.at_assignment() {
                bail!("it is not an assignment to an array element or a scalar");
            }
            self.assignment(actions)?;
            if !self.peek().is_empty() {
                self.expect(";")?;
            }
        }
        Ok(())
    }

    fn at_assignment(&self) -> bool {
        let (mut count, mut open) = (1, 0);
        while self.ahead(count) == "[" || (open > 0 && !self.ahead(count).is_empty()) {
            open += i32::from(self.ahead(count) == "[") - i32::from(self.ahead(count) == "]");
            count += 1;
        }
        let steps = |token: &str| token == "++" || token == "--";
        let after = self.ahead(count);
        let assigns = after.strip_suffix('=').is_some_and(|op| op.is_empty() || arithmetic(op).is_some());
        steps(self.peek()) || (is_name(self.peek()) && (assigns || steps(after)))
    }

    /// Returns the element that is assigned to.
    fn assignment(&mut self, actions: &mut Vec<Action>) -> Result<Element> {
        let prefix = ["++", "--"].contains(&self.peek()).then(|| self.take());
        let name = self.take();
        let target = self.element(&name)?;
        let operator = prefix.unwrap_or_else(|| self.take());
        let steps = operator == "++" || operator == "--";
        let op = arithmetic(if steps { &operator[1..] } else { operator.trim_end_matches('=') });
        let old = op.map(|op| (op, self.load(target.clone())));
        let right = if steps {
            Value::index(1.into(), Type::INT)
        } else if self.at_assignment() {
            let inner = self.nested(|parser| parser.assignment(actions))?;
            if old.is_some() || ["++", "--"].contains(&self.tokens[self.at - 1].as_str()) {
                bail!("it uses the value of a side effect");
            }
            let value = self.load(inner);
            self.references.last_mut().into_iter().for_each(|reference| reference.implied = true);
            value
        } else {
            self.expression()?
        };
        let value = match old {
            Some((op, old)) => old.binary(op, right)?,
            None => right,
        };
        let value = value.to(self.scope.arrays[target.0].element).expr;
        actions.push(Action::Assign { target: self.refer(target.clone(), AccessKind::Write), value });
        Ok(target)
    }

    fn element(&mut self, name: &str) -> Result<Element> {
        let Some(array) = self.scope.arrays.iter().position(|array| array.name == name) else {
            bail!("`{name}` is not among the statement's accesses; if it is a macro, define it with -D");
        };
        let mut subscripts = Vec::new();
        while self.accept("[") {
            let value = self.expression()?;
            if value.expr.ty.is_float() {
                bail!("a subscript of `{name}` is not an integer");
            }
            subscripts.push(value.affine.map_or(Subscript::Data(value.expr), Subscript::Affine));
            self.expect("]")?;
        }
        let rank = self.scope.arrays[array].dims.len();
        if subscripts.len() != rank {
            bail!("`{name}` has {} subscripts here, and {rank} in the access relations", subscripts.len());
        }
        Ok((array, subscripts))
    }

    fn refer(&mut self, (array, subscripts): Element, kind: AccessKind) -> usize {
        let when = Cond::all(self.path.iter().flatten().cloned());
        let conditional = self.path.contains(&None);
        self.references.push(Reference { array, kind, subscripts, when, conditional, implied: false });
        self.references.len() - 1
    }

    fn load(&mut self, element: Element) -> Value {
        let ty = self.scope.arrays[element.0].element;
        Expr::new(ty, ExprKind::Load(self.refer(element, AccessKind::Read))).into()
    }

    fn expression(&mut self) -> Result<Value> {
        let cond = self.nested(|parser| parser.binary(0))?;
        if !self.accept("?") {
            return Ok(cond);
        }
        let then = self.under(cond.cond(), Self::expression)?;
        self.expect(":")?;
        let otherwise = self.under(cond.cond().map(|cond| cond.negated()), Self::expression)?;
        Ok(cond.select(then, otherwise))
    }

    /// Operators of precedence `lowest` and above.
    fn binary(&mut self, lowest: usize) -> Result<Value> {
        let mut left = self.unary()?;
        while let Some(level) = precedence(self.peek()).filter(|level| *level >= lowest) {
            let symbol = self.take();
            left = if let Some(op) = arithmetic(&symbol) {
                left.binary(op, self.binary(level + 1)?)?
            } else if let Some(how) = comparison(&symbol) {
                left.compare(how, self.binary(level + 1)?)
            } else {
                let and = symbol == "&&";
                let reached = left.cond().map(|cond| if and { cond } else { cond.negated() });
                left.logical(and, self.under(reached, |parser| parser.binary(level + 1))?)
            };
        }
        Ok(left)
    }

    fn unary(&mut self) -> Result<Value> {
        let token = self.take();
        match token.as_str() {
            "-" | "+" | "!" | "~" => self.nested(Self::unary)?.unary(&token),
            "(" => self.parenthesised(),
            "" => bail!("it ends in the middle of an expression"),
            _ if is_number(&token) => Value::literal(&token),
            _ if is_name(&token) => self.named(&token),
            _ => bail!("unexpected `{token}`"),
        }
    }

    fn parenthesised(&mut self) -> Result<Value> {
        let words: Vec<&str> = (0..5).map(|count| self.ahead(count)).take_while(|word| is_name(word)).collect();
        if let Some(ty) = type_named(&words) {
            self.at += words.len();
            self.expect(")")?;
            return Ok(self.nested(Self::unary)?.to(ty));
        }
        let value = self.expression()?;
        self.expect(")").map(|()| value)
    }

    fn named(&mut self, name: &str) -> Result<Value> {
        if self.accept("(") {
            let mut args = Vec::new();
            while !self.accept(")") {
                if !args.is_empty() {
                    self.expect(",")?;
                }
                args.push(self.expression()?);
            }
            if args.iter().map(Value::size).sum::<usize>() > NODES {
                bail!("it has more than {NODES} operations");
            }
            return Value::call(name, args);
        }
        if let Some(at) = self.scope.iterators.iter().position(|iterator| iterator == name) {
            return Ok(Value::index(Var::Iter(at).into(), Type::INT));
        }
        if let Some(at) = self.scope.params.iter().position(|param| param.name == name) {
            return Ok(Value::index(Var::Param(at).into(), self.scope.params[at].ty));
        }
        match name {
            "INFINITY" => Ok(Expr::new(Type::Float, ExprKind::Float(f64::INFINITY)).into()),
            "NAN" => Ok(Expr::new(Type::Float, ExprKind::Float(f64::NAN)).into()),
            _ => self.element(name).map(|element| self.load(element)),
        }
    }
}
