//! What the build must leave as it was while the file was read.
//!
//! A build changes a file only through the macros that it sets. Those matter that the region expands, and those that
//! decide an `#if` around anything that the region depends on. All are tested at the top of the file, where only the
//! build and the compiler have defined any.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;

use crate::front::site::Site;
use crate::front::source::{Directive, Source, words};
use crate::front::syntax::{Place, Program, Stmt};
use crate::model::Scop;

#[derive(Clone, Default)]
pub struct BuildFacts {
    /// For an `#if`.
    pub conditions: Vec<String>,
    /// Uses of macros whose values are no integers, each with the tokens that it must expand to.
    pub texts: Vec<(String, String)>,
    /// The macros that these name.
    pub macros: BTreeSet<String>,
}

/// An `#if` with its `#elif`, `#else` and `#endif`.
struct Chain<'a> {
    file: usize,
    source: &'a Source,
    lines: Vec<&'a Directive>,
}

impl Chain<'_> {
    fn range(&self) -> Range<usize> {
        self.lines[0].range.start..self.lines[self.lines.len() - 1].range.end
    }

    /// The position of the branch that was read, or of the `#endif`.
    fn taken(&self) -> usize {
        let is_read = |line: &&Directive| !self.source.is_skipped(self.source.next_line(line.range.end));
        self.lines.iter().position(is_read).unwrap_or(self.lines.len() - 1)
    }

    fn holds(&self, place: &Place) -> bool {
        place.file == self.file && place.range.start < self.range().end && self.range().start < place.range.end
    }

    /// The words of its branches, without those of directives.
    fn code(&self) -> impl Iterator<Item = &str> {
        let directives = self.source.directives_in(&self.range()).windows(2);
        directives.flat_map(|pair| words(&self.source.code()[pair[0].range.end..pair[1].range.start]))
    }

    fn has(&self, names: &[&str]) -> bool {
        self.source.directives_in(&self.range()).iter().any(|directive| names.contains(&directive.word(0)))
    }

    /// It only keeps a header from being read twice.
    fn is_include_guard(&self, relevant: &BTreeSet<&str>) -> bool {
        let [first, second, ..] = self.source.directives.as_slice() else { return false };
        let name = second.word(1);
        self.file > 0
            && first.range == self.lines[0].range
            && second.word(0) == "define"
            && first.words.last().is_some_and(|last| last == name)
            && !relevant.contains(name)
    }
}

fn chains(program: &Program) -> Vec<Chain<'_>> {
    let mut all = Vec::new();
    for (file, source) in program.files.iter().enumerate() {
        let mut open: Vec<Chain> = Vec::new();
        for line in &source.directives {
            match line.word(0) {
                "if" | "ifdef" | "ifndef" => open.push(Chain { file, source, lines: vec![line] }),
                "elif" | "elifdef" | "elifndef" | "else" | "endif" => {
                    open.last_mut().into_iter().for_each(|it| it.lines.push(line))
                }
                _ => {}
            }
            all.extend(open.pop_if(|_| line.word(0) == "endif"));
        }
    }
    // What is inside a branch that was left out stays out as long as that branch does.
    let is_reached = |chain: &Chain| {
        !chain.source.skipped.iter().any(|it| it.start < chain.range().start && chain.range().start < it.end)
    };
    all.retain(is_reached);
    all
}

/// Gathers all the text that a region depends on.
struct Closure<'a> {
    site: &'a Site<'a>,
    defines: Vec<Define<'a>>,
    names: BTreeSet<&'a str>,
    places: HashSet<Place>,
    /// The model has values of one byte.
    has_bytes: bool,
    /// Whether `char` is signed matters.
    has_char: bool,
    facts: BuildFacts,
}

/// A `-D` option.
#[derive(Clone, Copy)]
struct Define<'a> {
    name: &'a str,
    /// The name with any parameters.
    head: &'a str,
    value: &'a str,
}

pub fn facts(site: &Site, scop: &Scop, defines: &[String]) -> BuildFacts {
    let (program, function) = (site.program, site.function);
    let defines = defines.iter().rev().map(|text| {
        let (head, value) = text.split_once('=').unwrap_or((text, "1"));
        Define { name: head.split('(').next().unwrap_or(head), head, value }
    });
    let (names, places, facts) = Default::default();
    let mut types = scop.arrays.iter().map(|it| it.element).chain(scop.params.iter().map(|it| it.ty));
    let has_bytes = types.any(|ty| ty.bytes() == 1);
    let mut closure = Closure { site, defines: defines.collect(), names, places, has_bytes, has_char: false, facts };
    closure.names.extend(function.name.rsplit("::").next());
    closure.read(Place { file: 0, range: site.range.clone() });
    closure.read(Place { file: 0, range: function.start.unwrap_or(0)..function.body.range.start });
    let named: BTreeSet<&str> = site.named().into_iter().map(|id| program.variables[id].name.as_str()).collect();
    let mut waiting = chains(program);
    // A chain that holds the region holds the code that replaces it too.
    waiting.retain(|chain| {
        chain.file > 0 || chain.range().start >= site.range.start || !chain.range().contains(&site.range.start)
    });
    loop {
        let matters = |chain: &mut Chain| {
            let is_in_function = chain.holds(&Place { file: 0, range: function.body.range.clone() });
            let is_empty = chain.code().next().is_none() && !chain.has(&["define", "undef", "include"]);
            let skips_header = chain.taken() > 0 && chain.has(&["include"]) && !closure.facts.conditions.is_empty();
            let touches = closure.places.iter().any(|place| chain.holds(place))
                || is_in_function && chain.code().any(|it| named.contains(it));
            !is_empty && !chain.is_include_guard(&closure.names) && (touches || skips_header)
        };
        let found: Vec<Chain> = waiting.extract_if(.., matters).collect();
        if found.is_empty() {
            break;
        }
        found.iter().for_each(|chain| closure.fix(chain));
    }
    if closure.has_char {
        let is_unsigned = program.other_names.contains("__CHAR_UNSIGNED__");
        closure.require(format!("{}defined(__CHAR_UNSIGNED__)", if is_unsigned { "" } else { "!" }));
    }
    closure.facts
}

impl<'a> Closure<'a> {
    fn require(&mut self, condition: String) {
        let is_name = |word: &&str| *word != "defined" && !word.starts_with(|c: char| c.is_ascii_digit());
        self.facts.macros.extend(words(condition.as_bytes()).filter(is_name).map(String::from));
        self.facts.conditions.extend((!self.facts.conditions.contains(&condition)).then_some(condition));
    }

    /// Takes in some text, and the definition of each name in it.
    fn read(&mut self, first: Place) {
        let program = self.site.program;
        let mut open = vec![first];
        while let Some(place) = open.pop() {
            let source = &program.files[place.file];
            if !self.places.insert(place.clone()) {
                continue;
            }
            // Only that a header is included matters, and not the words of that line.
            let mut files = vec![place.file];
            while let Some(file) = files.pop() {
                files.extend(
                    program.inclusions[file]
                        .iter()
                        .filter(|line| self.places.insert((*line).clone()))
                        .map(|line| line.file),
                );
            }
            if source.is_skipped(place.range.start) {
                continue;
            }
            let code = &source.code()[place.range.clone()];
            let found: Vec<&str> = words(code).collect();
            let only_lists_members = found.first().is_some_and(|it| ["struct", "union", "typedef"].contains(it))
                && code.contains(&b'{')
                && !code.contains(&b'=')
                && !found.contains(&"return");
            let is_plain_char = |at: usize| found[at] == "char" && (at == 0 || !found[at - 1].ends_with("signed"));
            self.has_char |= (self.has_bytes || !only_lists_members) && (0..found.len()).any(is_plain_char)
                || source.bytes[place.range].windows(3).any(|it| it == b"'\\x");
            found.into_iter().for_each(|name| open.extend(self.definitions(name)));
        }
    }

    /// Where a name that is met for the first time is defined.
    fn definitions(&mut self, name: &'a str) -> Vec<Place> {
        let program = self.site.program;
        if !self.names.insert(name) {
            return Vec::new();
        }
        let mut places = program.definitions.get(name).cloned().unwrap_or_default();
        let declares = |stmt: &&Stmt| {
            let declared = |it: &Stmt| it.declared().is_none_or(|id| program.variables[id].name == name);
            stmt.declarations().iter().any(declared)
                && words(&program.source().code()[stmt.range.clone()]).any(|word| word == name)
        };
        places.extend(
            self.site.earlier_declarations().filter(declares).map(|stmt| Place { file: 0, range: stmt.range.clone() }),
        );
        if let Some(&Define { head, value, .. }) = self.defines.iter().find(|define| define.name == name) {
            self.require(format!("defined({name})"));
            match value.trim().parse::<i64>() {
                Ok(number) if head == name => self.require(format!("{name} + 0 == {number}")),
                _ => self.facts.texts.push((head.to_owned(), value.to_owned())),
            }
            words(value.as_bytes()).for_each(|inner| places.extend(self.definitions(inner)));
        }
        places
    }

    /// Requires that a chain takes the same branch.
    fn fix(&mut self, chain: &Chain<'a>) {
        let (program, taken) = (self.site.program, chain.taken());
        for (at, line) in
            chain.lines[..=taken].iter().enumerate().filter(|(_, line)| !["else", "endif"].contains(&line.word(0)))
        {
            let names = || {
                line.words[1..]
                    .iter()
                    .filter(|word| *word != "defined" && !word.starts_with(|c: char| c.is_ascii_digit()))
            };
            let is_defined_here = |name: &String| {
                let is_read =
                    |place: &Place| !chain.holds(place) && !program.files[place.file].is_skipped(place.range.start);
                program.system_macros.contains(name)
                    || program.definitions.get(name).is_some_and(|all| all.iter().any(is_read))
            };
            let (text, is_true) = match line.word(0) {
                "ifdef" | "elifdef" => (format!("defined({})", line.word(1)), at == taken),
                "ifndef" | "elifndef" => (format!("defined({})", line.word(1)), at != taken),
                _ if chain.source.argument(line).replace(' ', "") == format!("defined({})", line.word(2)) => {
                    (format!("defined({})", line.word(2)), at == taken)
                }
                _ => (format!("({})", chain.source.argument(line)), at == taken),
            };
            // A condition on nothing that the files define has the same value at the top.
            let is_repeatable =
                !names().any(is_defined_here) && !chain.source.bytes[line.range.clone()].contains(&b'"');
            if is_repeatable && (names().next().is_some() || text.contains('\'')) {
                self.require(format!("{}{text}", if is_true { "" } else { "!" }));
            }
            for name in names() {
                let is_given = self.defines.iter().any(|define| define.name == name);
                let is_compilers = program.other_names.contains(name) && !program.definitions.contains_key(name);
                if !is_repeatable && !is_given && !is_defined_here(name) {
                    self.require(format!("{}defined({name})", if is_compilers { "" } else { "!" }));
                }
                if !is_repeatable || !is_given {
                    self.definitions(name).into_iter().for_each(|place| self.read(place));
                }
            }
        }
    }
}
