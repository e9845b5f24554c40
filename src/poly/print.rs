//! Affine expressions as text.

use super::affine::{Affine, Atom, Cond, Rounding, Var};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    /// For reading: `floor(i/32)`, `min(a, b, c)`.
    Math,
    /// C-like, for the AST pane: `floord(i, 32)`, `min(a, b, c)`.
    Ast,
    /// C that compiles, given the two-operand macros `SCOPEX_MIN`, `SCOPEX_MAX`, `SCOPEX_FLOORD`
    /// and `SCOPEX_MOD`.
    C,
}

pub type Names<'a> = &'a dyn Fn(Var) -> String;

impl Affine {
    pub fn show(&self, syntax: Syntax, names: Names) -> String {
        // Positive terms go first, so that `n - i` does not read `-i + n`.
        let mut terms: Vec<_> = self.terms().iter().collect();
        terms.sort_by_key(|(_, factor)| *factor < 0);
        let mut parts: Vec<(i64, String)> = Vec::new();
        for (atom, factor) in terms {
            let alone = *factor == 1 && self.as_atom().is_some();
            let mut text = atom.show(syntax, names);
            if atom.is_infix(syntax) && !alone && (*factor != 1 || matches!(atom, Atom::Select(..))) {
                text = format!("({text})");
            }
            parts.push(match factor.unsigned_abs() {
                1 => (*factor, text),
                size => (*factor, format!("{size}*{text}")),
            });
        }
        if self.constant() != 0 || parts.is_empty() {
            let leads = self.constant() > 0 && parts.first().is_some_and(|(sign, _)| *sign < 0);
            let constant = (self.constant(), self.constant().unsigned_abs().to_string());
            parts.insert(if leads { 0 } else { parts.len() }, constant);
        }
        let mut text = String::new();
        for (sign, part) in parts {
            text += match (text.is_empty(), sign < 0) {
                (true, false) => "",
                (true, true) => "-",
                (false, false) => " + ",
                (false, true) => " - ",
            };
            text += &part;
        }
        text
    }

    /// As [`Affine::show`], in parentheses unless it is a name, a call or a plain number.
    pub fn show_operand(&self, syntax: Syntax, names: Names) -> String {
        let text = self.show(syntax, names);
        let bare = self.as_constant().is_some_and(|value| value >= 0)
            || self.as_atom().is_some_and(|atom| !atom.is_infix(syntax));
        if bare { text } else { format!("({text})") }
    }

    /// As [`Affine::show`], safe to stand beside a comparison.
    pub fn show_compared(&self, syntax: Syntax, names: Names) -> String {
        match self.as_atom() {
            Some(Atom::Select(..)) => self.show_operand(syntax, names),
            _ => self.show(syntax, names),
        }
    }
}

impl Atom {
    fn is_infix(&self, syntax: Syntax) -> bool {
        match self {
            Atom::Div(_, _, Rounding::Floor) => false,
            Atom::Rem(_, _, Rounding::Floor) => syntax == Syntax::Math,
            Atom::Div(..) | Atom::Rem(..) | Atom::Select(..) => true,
            Atom::Var(_) | Atom::Min(_) | Atom::Max(_) => false,
        }
    }

    fn show(&self, syntax: Syntax, names: Names) -> String {
        let show = |a: &Affine| a.show(syntax, names);
        let operand = |a: &Affine| a.show_operand(syntax, names);
        let extreme = |name: &str, all: &[Affine]| {
            let shown = all.iter().map(show);
            match syntax {
                Syntax::C if all.len() == 2 && all.iter().all(Affine::is_linear) => {
                    format!(
                        "({0} {2} {1} ? {0} : {1})",
                        show(&all[0]),
                        show(&all[1]),
                        if name == "min" { '<' } else { '>' }
                    )
                }
                Syntax::C => {
                    let call = |a, b| format!("SCOPEX_{}({a}, {b})", name.to_uppercase());
                    shown.reduce(call).unwrap_or_default()
                }
                _ => format!("{name}({})", shown.collect::<Vec<_>>().join(", ")),
            }
        };
        match (self, syntax) {
            (Atom::Var(var), _) => names(*var),
            (Atom::Div(a, by, Rounding::Floor), Syntax::Math) => format!("floor({}/{by})", operand(a)),
            (Atom::Div(a, by, Rounding::Floor), Syntax::Ast) => format!("floord({}, {by})", show(a)),
            (Atom::Div(a, by, Rounding::Floor), Syntax::C) => format!("SCOPEX_FLOORD({}, {by})", show(a)),
            (Atom::Rem(a, by, Rounding::Floor), Syntax::Math) => format!("{} mod {by}", operand(a)),
            (Atom::Rem(a, by, Rounding::Floor), Syntax::Ast) => format!("mod({}, {by})", show(a)),
            (Atom::Rem(a, by, Rounding::Floor), Syntax::C) => format!("SCOPEX_MOD({}, {by})", show(a)),
            (Atom::Div(a, by, _), _) => format!("{}/{by}", operand(a)),
            (Atom::Rem(a, by, _), _) => format!("{} % {by}", operand(a)),
            (Atom::Min(all), _) => extreme("min", all),
            (Atom::Max(all), _) => extreme("max", all),
            (Atom::Select(cond, a, b), _) => {
                format!("{} ? {} : {}", cond.show(syntax, names), a.show_compared(syntax, names), show(b))
            }
        }
    }
}

impl Cond {
    pub fn show(&self, syntax: Syntax, names: Names) -> String {
        let joined = |parts: &[Cond], separator: &str| {
            let show = |part: &Cond| match part {
                Cond::Compare(..) => part.show(syntax, names),
                _ => format!("({})", part.show(syntax, names)),
            };
            parts.iter().map(show).collect::<Vec<_>>().join(separator)
        };
        match (self.as_constant(), self) {
            (Some(value), _) => u8::from(value).to_string(),
            (_, Cond::Compare(a, how, b)) => {
                let (a, b) = (a.show_compared(syntax, names), b.show_compared(syntax, names));
                format!("{a} {} {b}", how.symbol())
            }
            (_, Cond::All(parts)) => joined(parts, " && "),
            (_, Cond::Any(parts)) => joined(parts, " || "),
        }
    }
}
