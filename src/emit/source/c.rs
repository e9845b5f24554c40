//! The AST as C that compiles in place of the source's region.

use super::c_expr::Scope;
use crate::base::diag::{Result, bail};
use crate::codegen::{Ast, Call, Cell, For, Node, NodeKind, clauses};
use crate::model::{AccessKind, Action, Array, Body, Reduction, Storage};
use crate::poly::Affine;

pub struct CCode {
    /// The macros that `loops` uses.
    pub prelude: String,
    /// One block.
    pub loops: String,
}

/// What affine expressions need in C: each name, and the rest of its definition.
pub const MACROS: [(&str, &str); 4] = [
    ("SCOPEX_MIN", "(a, b) ((a) < (b) ? (a) : (b))"),
    ("SCOPEX_MAX", "(a, b) ((a) > (b) ? (a) : (b))"),
    ("SCOPEX_FLOORD", "(a, b) ((a) / (b) - ((a) % (b) < 0))"),
    ("SCOPEX_MOD", "(a, b) (((a) % (b) + (b)) % (b))"),
];

pub fn c_code(ast: &Ast) -> Result<CCode> {
    if let Some(at) = ast.scop.statements.iter().position(|statement| statement.body == Body::Opaque) {
        bail!("the body of S{at} is not known, so there is no C for it");
    }
    let mut printer = Printer { scope: Scope::new(&ast.scop), text: String::new(), indent: 0 };
    let arrays = &ast.scop.arrays;
    let used = |id: &usize| ast.scop.accesses().any(|access| access.array == *id);
    let temporaries: Vec<usize> =
        (0..arrays.len()).filter(|&id| arrays[id].storage == Storage::Temporary).filter(used).collect();
    printer.braces("", |printer| {
        printer.with_temporaries(&temporaries, |printer| printer.nodes(&ast.body));
        for counter in &ast.scop.final_counters {
            let array = &arrays[counter.array];
            let store =
                format!("{} = ({}){};", array.name, array.element.c_name(), printer.scope.operand(&counter.value));
            match counter.when.as_constant() {
                Some(true) => printer.line(&store),
                _ => printer.line(&format!("if ({}) {store}", printer.scope.cond(&counter.when))),
            }
        }
    });
    let needed = MACROS.iter().filter(|(name, _)| printer.text.contains(name));
    let prelude =
        needed.map(|(name, definition)| format!("#ifndef {name}\n#define {name}{definition}\n#endif\n")).collect();
    Ok(CCode { prelude, loops: printer.text })
}

struct Printer<'a> {
    scope: Scope<'a>,
    text: String,
    indent: usize,
}

impl Printer<'_> {
    fn line(&mut self, line: &str) {
        self.text += &format!("{}{line}\n", "  ".repeat(self.indent));
    }

    fn braces(&mut self, head: &str, inside: impl FnOnce(&mut Self)) {
        self.line(format!("{head} {{").trim_start());
        self.indent += 1;
        inside(self);
        self.indent -= 1;
        self.line("}");
    }

    /// The source may read what the model only writes, and compilers would warn of that.
    fn unless_read(&self, array: &Array) -> &'static str {
        let scop = self.scope.scop;
        let is_read = scop.accesses().any(|it| it.kind == AccessKind::Read && scop.arrays[it.array].name == array.name);
        if is_read || array.storage == Storage::External { "" } else { " __attribute__((unused))" }
    }

    fn with_temporaries(&mut self, temporaries: &[usize], inside: impl FnOnce(&mut Self)) {
        let arrays = || temporaries.iter().map(|&id| &self.scope.scop.arrays[id]);
        let (scalars, arrays): (Vec<_>, Vec<_>) = arrays().partition(|array| array.dims.is_empty());
        for scalar in scalars {
            self.line(&format!("{} {}{} = 0;", scalar.element.c_name(), scalar.name, self.unless_read(scalar)));
        }
        for array in &arrays {
            let (element, name) = (array.element.c_name(), &array.name);
            let extents = array
                .dims
                .iter()
                .flatten()
                .map(|extent| self.scope.operand(&Affine::greatest([extent.clone(), 1.into()])));
            let bytes = extents.fold(format!("sizeof({element})"), |product, extent| format!("{product} * {extent}"));
            self.line(&format!("{element} *{name} = ({element} *)__builtin_malloc({bytes});"));
            self.line(&format!("if (!{name}) __builtin_abort();"));
        }
        inside(self);
        for array in arrays {
            self.line(&format!("__builtin_free({});", array.name));
        }
    }

    fn nodes(&mut self, nodes: &[Node]) {
        for node in nodes {
            match &node.kind {
                NodeKind::For(plain) => self.for_loop(plain),
                NodeKind::Call(call) => self.call(call),
                NodeKind::If { cond, then, otherwise } => {
                    self.braces(&format!("if ({})", self.scope.cond(cond)), |printer| printer.nodes(then));
                    if !otherwise.is_empty() {
                        self.braces("else", |printer| printer.nodes(otherwise));
                    }
                }
                NodeKind::Vector(vector) => {
                    let registers = self.scope.registers.len();
                    self.scope.width = vector.width;
                    if vector.private.is_empty() {
                        self.nodes(&vector.body);
                    } else {
                        self.braces("", |printer| {
                            for &array in &vector.private {
                                printer.declare(&Cell {
                                    array,
                                    subscripts: Vec::new(),
                                    width: vector.width,
                                    reduction: None,
                                });
                            }
                            printer.nodes(&vector.body);
                        });
                    }
                    self.scope.width = 1;
                    self.scope.registers.truncate(registers);
                }
            }
        }
    }

    fn for_loop(&mut self, plain: &For) {
        let [start, test, advance] = clauses(plain, plain.group, &|expr| self.scope.index(expr));
        let [_, rest_test, rest_advance] = clauses(plain, 1, &|expr| self.scope.index(expr));
        self.scope.counters.push(plain.name.clone());
        if plain.remainder.is_empty() && plain.cells.is_empty() {
            if plain.parallel.is_some() {
                self.text += "#ifdef _OPENMP\n#pragma omp parallel for\n#endif\n";
            }
            self.braces(&format!("for (long {start}; {test}; {advance})"), |printer| {
                printer.with_temporaries(plain.parallel.as_deref().unwrap_or_default(), |printer| {
                    printer.nodes(&plain.body)
                });
            });
        } else {
            self.braces("", |printer| {
                printer.line(&format!("long {start};"));
                let main = |printer: &mut Self| {
                    printer.braces(&format!("for (; {test}; {advance})"), |printer| printer.nodes(&plain.body))
                };
                match plain.cells.is_empty() {
                    true => main(printer),
                    false => printer.braces(&format!("if ({test})"), |printer| printer.with_cells(&plain.cells, main)),
                }
                if !plain.remainder.is_empty() {
                    printer.braces(&format!("for (; {rest_test}; {rest_advance})"), |printer| {
                        printer.nodes(&plain.remainder)
                    });
                }
            });
        }
        self.scope.counters.pop();
    }

    /// Declares the register of a cell, and returns how a lane names it.
    fn declare(&mut self, cell: &Cell) -> String {
        let array = &self.scope.scop.arrays[cell.array];
        let name = format!("scopex_{}_{}", array.name, self.scope.registers.len());
        self.line(&format!("{} {name}[{}]{};", array.element.c_name(), cell.width, self.unless_read(array)));
        let lane = format!("{name}[{}]", if cell.width > 1 { Scope::LANE } else { "0" });
        self.scope.registers.push((cell.clone(), lane.clone()));
        lane
    }

    fn with_cells(&mut self, cells: &[Cell], inside: impl FnOnce(&mut Self)) {
        let (known, serial) = (self.scope.registers.len(), self.scope.serial.len());
        let mut stores = Vec::new();
        for cell in cells {
            let element = self.scope.scop.arrays[cell.array].element;
            // A partial sum of signed integers could overflow where the source's total does not.
            if cell.reduction.is_some() && !element.is_float() {
                self.scope.serial.push(cell.array);
                continue;
            }
            let memory =
                self.scope.element(cell.array, cell.subscripts.iter().map(|value| self.scope.index(value)).collect());
            let lane = self.declare(cell);
            let (initial, last) = match cell.reduction {
                Some(Reduction::Sum) => ("-0.0".to_owned(), format!("{memory} + {lane}")),
                Some(Reduction::Product) => ("1.0".to_owned(), format!("{memory} * {lane}")),
                Some(Reduction::Min) => (memory.clone(), format!("{lane} < {memory} ? {lane} : {memory}")),
                Some(_) => (memory.clone(), format!("{lane} > {memory} ? {lane} : {memory}")),
                None => (memory.clone(), lane.clone()),
            };
            self.line(&format!("{}{lane} = {initial};", each_lane(cell.width)));
            stores.push(format!("{}{memory} = {last};", each_lane(cell.width)));
        }
        inside(self);
        self.scope.registers.truncate(known);
        self.scope.serial.truncate(serial);
        stores.iter().for_each(|store| self.line(store));
    }

    fn call(&mut self, call: &Call) {
        let statement = &self.scope.scop.statements[call.statement];
        let Body::Actions(actions) = &statement.body else { return };
        let lanes = each_lane(self.scope.width);
        match (actions.as_slice(), &call.mask) {
            _ if self.scope.width == 1 => self.actions(actions, call),
            // All loads before all stores is what lets a compiler use vectors without alias checks.
            ([Action::Assign { target, value }], None)
                if statement.accesses[*target].guard.is_none()
                    && !self.scope.serial.contains(&statement.accesses[*target].array) =>
            {
                let (stored, computed) = (self.scope.access(call, *target), self.scope.expr(call, value));
                if stored.starts_with("scopex_") {
                    return self.line(&format!("{lanes}{stored} = {computed};"));
                }
                self.braces("", |printer| {
                    printer.line(&format!("{} scopex_value[{}];", value.ty.c_name(), printer.scope.width));
                    printer.line(&format!("{lanes}scopex_value[{}] = {computed};", Scope::LANE));
                    printer.line(&format!("{lanes}{stored} = scopex_value[{}];", Scope::LANE));
                });
            }
            (_, mask) => {
                let guard = mask.as_ref().map(|mask| format!("if ({})", self.scope.cond(mask))).unwrap_or_default();
                self.braces(format!("{lanes}{guard}").trim_end(), |printer| printer.actions(actions, call));
            }
        }
    }

    fn actions(&mut self, actions: &[Action], call: &Call) {
        for action in actions {
            match action {
                Action::Assign { target, value } => {
                    let guard = &self.scope.scop.statements[call.statement].accesses[*target].guard;
                    let guard = guard.as_ref().map(|guard| format!("if ({}) ", self.scope.cond(&guard.at(&call.args))));
                    self.line(&format!(
                        "{}{};",
                        guard.unwrap_or_default(),
                        self.scope.assignment(call, *target, value)
                    ));
                }
                Action::If { cond, then, otherwise } => {
                    self.braces(&format!("if ({})", self.scope.expr(call, cond)), |printer| {
                        printer.actions(then, call)
                    });
                    if !otherwise.is_empty() {
                        self.braces("else", |printer| printer.actions(otherwise, call));
                    }
                }
            }
        }
    }
}

fn each_lane(width: u32) -> String {
    let lane = Scope::LANE;
    if width > 1 { format!("for (long {lane} = 0; {lane} < {width}; {lane}++) ") } else { String::new() }
}
