//! Checks a JSCOP file field by field.

use std::path::Path;

use serde_json::Value;

use super::json::{self, Node};
use crate::base::diag::Result;
use crate::base::limits;
use crate::exchange::accesses::Declared;
use crate::exchange::described::{ACCESSES, Description, Entry, RANK, Source, TIMES, Variable, within};
use crate::exchange::extras;
use crate::exchange::names::identifier;
use crate::model::{AccessKind, Param, Type};
use crate::poly::{Dim, Map, Set};

/// The file's JSON, and what it says.
pub fn describe(source: Source) -> Result<(Value, Description)> {
    describe_some(source, &|_| true)
}

/// The same without the statements that Polly adds to pack the operands of a matrix product.
pub fn describe_without_copies(source: Source) -> Result<(Value, Description)> {
    describe_some(source, &|statement| !statement["name"].as_str().is_some_and(|name| name.starts_with("CopyStmt_")))
}

fn describe_some(source: Source, is_wanted: &dyn Fn(&Value) -> bool) -> Result<(Value, Description)> {
    let value = json::parse(source)?;
    let root = Node::root(&value, source);
    let statements = root.get("statements", "a JSCOP file")?;
    let items = statements.items("`statements`")?;
    within(items.len(), limits::STATEMENTS, "statements").map_err(|error| statements.locate(error))?;
    let mut reader = Reader::new(root.get("context", "a JSCOP file")?, source.name)?;
    if let Some(arrays) = root.optional("arrays", "a JSCOP file")? {
        arrays.items("`arrays`")?.into_iter().try_for_each(|array| reader.array(array))?;
    }
    items.into_iter().filter(|it| is_wanted(it.value)).try_for_each(|statement| reader.statement(statement))?;
    let mut description = reader.0;
    if description.entries.is_empty() {
        description.incomplete = Some("the file has no statement".to_owned());
    }
    if let Some(recorded) = value.get(extras::KEY) {
        description.attach(serde_json::from_value(recorded.clone()));
    }
    Ok((value, description))
}

fn element_type(name: &str) -> Option<Type> {
    match name {
        "double" => Some(Type::Double),
        "float" => Some(Type::Float),
        "i1" => Some(Type::Bool),
        _ if name == "ptr" || name.ends_with('*') => Some(Type::LONG),
        _ => {
            let bits = name.strip_prefix('i')?.parse().ok().filter(|bits| [8, 16, 32, 64].contains(bits))?;
            Some(Type::Int { bits, signed: true })
        }
    }
}

/// A size as C: Polly writes a parameter as `%n` or `(zext i32 %n to i64)`. A value without a name, such as `%1`, is unknown.
fn size_text(size: &str) -> String {
    let words: Vec<&str> = size.trim_matches(['(', ')']).split(' ').collect();
    match words.as_slice() {
        ["zext" | "sext", _, name, "to", _] | [name]
            if name.strip_prefix('%').is_some_and(|it| it.parse::<u32>().is_err()) =>
        {
            name.trim_start_matches('%').replace(['.', '-'], "_")
        }
        _ => size.to_owned(),
    }
}

/// Polly makes names such as `MemRef_x_pre-phi` of LLVM's, which isl cannot read back. This puts
/// `_` for `-` in the names of tuples and parameters, and leaves every byte in its place.
pub fn readable(text: &str) -> String {
    let in_name = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    let listed = text.split_once('{').map_or("", |(parameters, _)| parameters).split(|c| !in_name(c));
    let tuples = text.split('[').filter_map(|before| before.rsplit(|c| !in_name(c)).next());
    let is_odd = |name: &&str| name.contains('-') && name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
    let odd = listed.chain(tuples.take(text.matches('[').count())).filter(is_odd);
    odd.take(limits::PARAMETERS + 2).fold(text.to_owned(), |text, name| text.replace(name, &name.replace('-', "_")))
}

struct Reader(Description);

impl Reader {
    fn new(node: Node, file: &str) -> Result<Reader> {
        let context = Set::read(&readable(node.text("`context`")?));
        let context = context.map_err(|(error, at)| node.locate_inside(at, error.context("the context")))?;
        let params = || {
            if context.dim(Dim::Out)? > 0 {
                return Err(node.error("the context must be a set of parameters, such as `[n] -> { : n > 0 }`"));
            }
            within(context.dim(Dim::Param)?, limits::PARAMETERS, "parameters")?;
            let name = |at| Ok(context.dim_name(Dim::Param, at)?.unwrap_or_default());
            (0..context.dim(Dim::Param)?).map(name).collect::<Result<Vec<String>>>()
        };
        let names = params().map_err(|error| node.locate(error))?;
        if let Some(at) = (0..names.len()).find(|&at| names[at].is_empty() || names[..at].contains(&names[at])) {
            return Err(node.error(format!("parameter {} of the context needs a name of its own", at + 1)));
        }
        let stem = Path::new(file).file_name().unwrap_or_default().to_string_lossy();
        Ok(Reader(Description {
            function: identifier(
                stem.split("___%").next().and_then(|name| name.split('.').next()).unwrap_or_default(),
                &|_| false,
            ),
            params: names.into_iter().map(|name| Param::new(name, Type::LONG)).collect(),
            context: context.params(),
            variables: Vec::new(),
            entries: Vec::new(),
            extras: None,
            incomplete: None,
            notes: Vec::new(),
        }))
    }

    fn array(&mut self, node: Node) -> Result<()> {
        let name = node.get("name", "an array")?.text("an array's `name`")?.replace('-', "_");
        if self.0.variables.iter().any(|known| known.name == name) {
            return Err(node.error(format!("the array {name} is declared twice")));
        }
        let what = format!("the array {name}");
        let mut sizes = Vec::new();
        for size in node.get("sizes", &what)?.items("`sizes`")? {
            let text = size.text("a size")?;
            if text.parse::<i64>().is_ok_and(|size| size <= 0) {
                return Err(size.error(format!("a size of {name} is {text}; it must be above 0")));
            }
            sizes.push(size_text(text));
        }
        within(sizes.len(), RANK, "dimensions").map_err(|error| node.locate(error))?;
        let ty = node.get("type", &what)?.text("an array's `type`")?;
        let element = element_type(ty);
        if element.is_none() {
            self.0.notes.push(format!("the elements of {name} are of type `{ty}`, and are shown as double"));
        }
        self.0.variables.push(Variable { element, sizes: Some(sizes), ..Variable::undeclared(name) });
        Ok(())
    }

    fn statement(&mut self, node: Node) -> Result<()> {
        let name = node.get("name", "a statement")?.text("a statement's `name`")?;
        if self.0.entries.iter().any(|known| known.name == name) {
            return Err(node.error(format!("two statements are named {name}")));
        }
        let (domain, iterators) = self.domain(node.get("domain", name)?, name)?;
        let schedule_node = node.get("schedule", name)?;
        let (schedule, _) =
            self.map(schedule_node, &format!("the schedule of {name}"), name, iterators.len(), TIMES)?;
        let listed = node.get("accesses", name)?;
        let items = listed.items("`accesses`")?;
        within(items.len(), ACCESSES, "accesses").map_err(|error| listed.locate(error))?;
        let accesses =
            items.into_iter().map(|access| self.access(access, name, iterators.len())).collect::<Result<_>>()?;
        self.0.entries.push(Entry {
            name: name.to_owned(),
            iterators,
            domain,
            schedule: Some(schedule),
            accesses,
            body: None,
            span: node.span(),
            schedule_span: schedule_node.span(),
        });
        Ok(())
    }

    fn domain(&mut self, node: Node, name: &str) -> Result<(Set, Vec<String>)> {
        let what = format!("the domain of {name}");
        let domain = Set::read(&readable(node.text(&what)?))
            .map_err(|(error, at)| node.locate_inside(at, error.context(&what)))?;
        let mut checked = || {
            let depth = domain.dim(Dim::Out)?;
            within(depth, limits::SOURCE_DEPTH, "iterators")?;
            if domain.tuple_name()?.as_deref() != Some(&name.replace('-', "_")) {
                return Err(node.error(format!("{what} must be a set of `{name}[…]`")));
            }
            let iterator = |at| Ok(domain.dim_name(Dim::Out, at)?.unwrap_or_else(|| format!("i{at}")));
            let iterators = (0..depth).map(iterator).collect::<Result<_>>()?;
            Ok((self.aligned(&domain.reset_tuple_id().identity(), &what)?.domain(), iterators))
        };
        checked().map_err(|error| node.locate(error))
    }

    /// A map from the instances of `statement` to at most `outputs` values, and its range's name.
    fn map(
        &mut self,
        node: Node,
        what: &str,
        statement: &str,
        depth: usize,
        outputs: usize,
    ) -> Result<(Map, Option<String>)> {
        let map = Map::read(&readable(node.text(what)?))
            .map_err(|(error, at)| node.locate_inside(at, error.context(what)))?;
        let mut checked = || {
            if map.domain().tuple_name()?.as_deref() != Some(&statement.replace('-', "_")) {
                return Err(node.error(format!("{what} must be a map from `{statement}[…]`")));
            }
            if map.dim(Dim::In)? != depth {
                return Err(
                    node.error(format!("{what} has {} iterators, but the domain has {depth}", map.dim(Dim::In)?))
                );
            }
            within(map.dim(Dim::Out)?, outputs, "dimensions")?;
            let unnamed = map.reset_tuple_id(Dim::In).reset_tuple_id(Dim::Out);
            Ok((self.aligned(&unnamed, what)?, map.range().tuple_name()?))
        };
        checked().map_err(|error| node.locate(error))
    }

    fn aligned(&mut self, map: &Map, what: &str) -> Result<Map> {
        for at in 0..map.dim(Dim::Param)? {
            let name = map.dim_name(Dim::Param, at)?.unwrap_or_default();
            let Some(known) = self.0.params.iter().position(|param| param.name == name) else {
                crate::base::diag::bail!("{what} has the parameter `{name}`, which the context lacks");
            };
            let note = "parameters are listed in different orders: scopex goes by name, but Polly goes by position";
            if known != at && !self.0.notes.iter().any(|other| other == note) {
                self.0.notes.push(note.to_owned());
            }
        }
        map.align_params(&self.0.context).ok()
    }

    fn access(&mut self, node: Node, statement: &str, depth: usize) -> Result<Declared> {
        let what = format!("an access of {statement}");
        let kind = node.get("kind", &what)?;
        let kind = match kind.text("`kind`")? {
            "read" => AccessKind::Read,
            "write" => AccessKind::Write,
            other => return Err(kind.error(format!("`kind` must be \"read\" or \"write\", not \"{other}\""))),
        };
        let text = node.get("relation", &what)?;
        let (relation, name) = self.map(text, &what, statement, depth, RANK)?;
        let name = name.ok_or_else(|| text.error(format!("{what} names no array")))?;
        let variables = &mut self.0.variables;
        let array = variables.iter().position(|known| known.name == name).unwrap_or_else(|| {
            // Polly's stand-ins for phi nodes hold nothing once the region ends.
            variables.push(Variable { live_out: !name.ends_with("__phi"), ..Variable::undeclared(name) });
            variables.len() - 1
        });
        // A statement of several blocks has control flow that the file does not show. Without LLVM's names, any may be one;
        // but Polly stores its scalars when it leaves the statement, whichever way that has taken.
        let is_numbered = statement.strip_prefix("Stmt").is_some_and(|rest| rest.parse::<u32>().is_ok());
        let may = statement.contains("__TO__") || (is_numbered && relation.dim(Dim::Out)? > 0);
        Ok(Declared { array, kind, may, relation })
    }
}
