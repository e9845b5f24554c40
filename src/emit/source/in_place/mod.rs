//! A schedule as the least change to the source: new loop headers and pragmas around text that stays as it is.
//!
//! `outline` finds what changes, and `scalars` checks that the rest means the same afterwards. `nests` has isl make the
//! new loops, `bounds` writes them in the source's words, `pragmas` marks them, and `layout` makes the edits.

mod bounds;
mod header;
mod layout;
mod nests;
mod outline;
mod pragmas;
mod scalars;

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;

use self::header::Header;
use self::layout::Layout;
pub use self::layout::lines_before;
use self::nests::{Nest, NewLoop, Writer};
use self::outline::Stretch;
use self::pragmas::{Mark, Marked};
pub use self::scalars::is_unique;
use self::scalars::{holder, is_scratch};
use super::counters::Known;
use super::{Order, Purpose};
use crate::front::site::Site;
use crate::front::site::around::Around;
use crate::front::source::{Edit, words};
use crate::front::syntax::{Home, Part, Stmt, VariableId};
use crate::model::{Loop, Mode};
use crate::poly::Var;

#[derive(Default)]
pub struct Edited {
    /// Inside the region.
    pub edits: Vec<Edit>,
    /// Of new counters, where the function declares all its own in front.
    pub declarations: Option<Edit>,
    /// The model's statements whose order may have changed.
    pub moved: BTreeSet<usize>,
    /// Those in a loop that goes on threads.
    pub threaded: BTreeSet<usize>,
    /// A new bound computes with a parameter of 64 bits.
    pub needs_room: bool,
}

impl Order<'_> {
    /// None if the schedule changes more than loops, or the text would not mean the same in them.
    pub(super) fn in_place(&self) -> Option<Edited> {
        let (region, schedule, scop) = (self.region, &self.plan.schedule, self.plan.scop());
        let is_plain = |level: &Loop| level.packed.is_empty() && !level.separate;
        let is_as_read = scop.statements.len() == region.model.scop.statements.len()
            && scop.statements.iter().zip(&region.model.scop.statements).all(|(now, was)| {
                now.body == was.body
                    && now
                        .accesses
                        .iter()
                        .zip(&was.accesses)
                        .all(|(a, b)| (a.array, &a.subscripts, &a.guard) == (b.array, &b.subscripts, &b.guard))
            });
        if !is_as_read
            || self.plan.layouts.changed().next().is_some()
            || !self.plan.layouts.abandoned.is_empty()
            || !schedule.leaves.iter().flat_map(|leaf| &leaf.loops).all(is_plain)
        {
            return None;
        }
        let stretches = outline::stretches(region, schedule)?;
        let new: BTreeSet<usize> =
            stretches.iter().flat_map(|it| &it.pieces).flat_map(|it| it.loops).map(|it| it.id).collect();
        let mut edited = Edited::default();
        let mut marks = Vec::new();
        for level in schedule.sites().iter().map(|site| schedule.at(site)).filter(|level| level.mode != Mode::Serial) {
            if !new.contains(&level.id) {
                marks.extend(self.mark_kept(level)?);
            }
            let is_sources = || {
                self.source_loop(level)
                    .is_some_and(|at| region.model.draft.pragmas.iter().any(|it| it.of == at && it.threads.is_some()))
            };
            if level.mode == Mode::Parallel && (new.contains(&level.id) || !is_sources()) {
                edited.threaded.extend(self.statements_in(level));
            }
        }
        let known = (!stretches.is_empty()).then(|| Known::of(region));
        let mut on_top = Vec::new();
        for (stretch, known) in stretches.iter().zip(known.iter().cycle()) {
            if !stretch.keeps_its_meaning(region, &self.judgement.stored) {
                return None;
            }
            let mut writer = Writer::new(region, stretch, known, self.declares_on_top());
            writer.on_top.iter_mut().for_each(|all| all.clone_from(&on_top));
            let nests = writer.nests(schedule)?;
            let inside: Vec<Edit> =
                marks.extract_if(.., |it: &mut Edit| stretch.site.range.contains(&it.range.start)).collect();
            edited.edits.extend(self.lay_out(stretch, &nests, &inside)?);
            edited.moved.extend(stretch.statements.clone());
            edited.needs_room |= writer.needs_room();
            on_top = writer.on_top.unwrap_or_default();
        }
        edited.edits.extend(marks);
        if !on_top.is_empty() {
            edited.declarations = Some(self.declarations(&on_top).filter(|_| edited.threaded.is_empty())?);
        }
        Some(edited)
    }

    /// Whether the function may be C89, in which a `for` declares nothing.
    fn declares_on_top(&self) -> bool {
        let (program, site) = (&*self.region.program, self.region.site());
        let mut starts =
            site.function.parts().filter_map(Part::stmt).filter_map(Stmt::as_loop).flat_map(|it| &it.start);
        let has_threads = program
            .pragmas
            .iter()
            .any(|it| site.function.body.range.contains(&it.range.start) && it.text.starts_with("omp"));
        self.settings.purpose == Purpose::ForTheUser
            && !(program.is_cpp || program.source().is_bare() || has_threads)
            && starts.all(|start| start.declarations().is_empty())
    }

    /// Declares new counters below the last declaration of one of the source's.
    fn declarations(&self, counters: &[(String, String)]) -> Option<Edit> {
        let (site, source, draft) = (self.region.site(), self.region.program.source(), &self.region.model.draft);
        let counts =
            |id: VariableId| draft.statements.iter().flat_map(|it| &it.scope.loops).any(|it| it.variable == id);
        let is_local = |id: VariableId| counts(id) && site.program.variables[id].home != Home::Static;
        let own = site
            .earlier_declarations()
            .filter(|it| it.declarations().iter().filter_map(Stmt::declared).any(is_local))
            .last()?;
        let (at, indent) =
            (source.next_line(own.range.end - 1), String::from_utf8_lossy(source.indent(own.range.start)));
        let line = |all: &[(String, String)]| {
            format!("{indent}{} {};\n", all[0].1, all.iter().map(|it| it.0.as_str()).collect::<Vec<_>>().join(", "))
        };
        let text: String = counters.chunk_by(|a, b| a.1 == b.1).map(line).collect();
        let is_clear = source.code()[own.range.end..at].trim_ascii().is_empty()
            && source.comments_in(&(own.range.end..at)).iter().all(|it| it.end <= at);
        let is_sure = !source
            .directives_in(&(at..site.range.start))
            .iter()
            .any(|it| ["else", "elif", "endif"].contains(&it.word(0)));
        (is_clear && is_sure && at <= site.range.start)
            .then(|| Edit { range: at..at, text: source.with_line_ends(text.as_bytes()) })
    }

    /// Where the source's loop starts that `level` still is.
    fn source_loop(&self, level: &Loop) -> Option<usize> {
        let loops = &self.region.model.draft.statements[*self.statements_in(level).first()?].scope.loops;
        loops
            .iter()
            .enumerate()
            .find(|(depth, _)| level.value.mentions(Var::Iter(*depth)))
            .map(|(_, counter)| counter.at)
    }

    /// The edit for a loop that keeps its text.
    fn mark_kept(&self, level: &Loop) -> Option<Option<Edit>> {
        let (program, draft, at) = (&*self.region.program, &self.region.model.draft, self.source_loop(level)?);
        let loops = Around::body(program, self.region.site().function).loops();
        let site: Site = loops.iter().find(|it| it.range().start == at)?.site().ok()?;
        let (stmt, counter) =
            (&site.statements[0], draft.statements.iter().flat_map(|it| &it.scope.loops).find(|it| it.at == at)?);
        let body = &stmt.bodies()[0];
        let outer =
            stmt.all().filter_map(Part::written).chain(self.scalars_written(level)).map(|id| holder(program, id));
        let outer = outer.filter(|id| !stmt.range.contains(&program.variables[*id].at) && *id != counter.variable);
        let marked = Marked {
            level,
            parts: body.all().collect(),
            written: outer.map(|id| (id, is_scratch(&site, std::slice::from_ref(body), id))).collect(),
            is_canonical: Header::of(program, stmt, counter).is_some_and(|it| it.bound.is_some())
                && !site.is_read_later(counter.variable)
                && !body.all().filter_map(Part::stmt).any(|it| it.leaves_a_loop()),
            own: draft.pragmas.iter().filter(|pragma| pragma.of == at).collect(),
        };
        let threads = marked.own.iter().find(|pragma| pragma.threads.is_some());
        Some(match self.mark(&marked)? {
            Mark::None => None,
            Mark::Lines(lines) => Some(Edit { range: at..at, text: lines_before(program.source(), at, &lines) }),
            Mark::Threads(text) => {
                let range = program.source().directive_at(threads?.range.start)?.range.clone();
                let end = range.start + program.source().code()[range.clone()].trim_ascii_end().len();
                Some(Edit { range: range.start..end, text: format!("#pragma {text}").into() })
            }
        })
    }

    /// The scalars of the function or the file that the loop writes, also through the functions that it calls.
    fn scalars_written(&self, level: &Loop) -> Vec<VariableId> {
        let (model, program) = (&self.region.model, &*self.region.program);
        let accesses = self.statements_in(level).into_iter().flat_map(|at| &model.scop.statements[at].accesses);
        let stores = accesses.filter(|it| it.kind == crate::model::AccessKind::Write && it.subscripts.is_empty());
        let is_shared = |id: &VariableId| !program.variables[holder(program, *id)].is_automatic();
        stores.filter_map(|access| model.arrays[access.array].variable()).filter(is_shared).collect()
    }

    fn lay_out(&self, stretch: &Stretch, nests: &[Nest], inner_edits: &[Edit]) -> Option<Vec<Edit>> {
        let (program, draft) = (&*self.region.program, &self.region.model.draft);
        let (source, start) = (program.source(), stretch.site.statements[0].range.start);
        // Only threads can go over to another loop. Any other directive between the pieces would lose its place.
        let in_piece = |at: usize| stretch.pieces.iter().any(|piece| piece.range.contains(&at));
        let pragmas: Vec<_> = draft
            .pragmas
            .iter()
            .filter(|it| stretch.site.range.contains(&it.range.start) && !in_piece(it.range.start))
            .collect();
        let is_deep = |text: &str| words(text.as_bytes()).any(|word| ["collapse", "ordered", "simd"].contains(&word));
        let directives = source.directives_in(&stretch.site.range);
        let is_movable = pragmas.iter().all(|it| {
            it.of == start
                && it.threads.is_some()
                && !is_deep(&it.text)
                && source.directive_at(it.range.start).is_some()
        });
        let is_bound_to_outer =
            draft.pragmas.iter().any(|it| stretch.outer.iter().any(|outer| outer.at == it.of) && is_deep(&it.text));
        let is_conditional = stretch.pieces.len() > 1 && directives.iter().any(|it| it.word(0) != "pragma");
        if !is_movable
            || is_bound_to_outer
            || is_conditional
            || directives.iter().filter(|it| !in_piece(it.range.start)).count() > pragmas.len()
        {
            return None;
        }
        let (has_threads, reused) = (Cell::new(false), RefCell::new(BTreeSet::new()));
        let lines = |own: &NewLoop| {
            reused.borrow_mut().extend(own.reused);
            let below: Vec<&Nest> = own.body.iter().flat_map(Nest::all).collect();
            let pieces = || below.iter().filter_map(|it| it.piece());
            let written = pieces()
                .flat_map(|piece| piece.parts())
                .filter_map(Part::written)
                .chain(self.scalars_written(own.level));
            let written = written
                .map(|id| holder(program, id))
                .filter(|id| !stretch.site.range.contains(&program.variables[*id].at));
            let written = written.map(|id| (id, pieces().all(|piece| is_scratch(&stretch.site, piece.text, id))));
            let counters = below.iter().filter_map(|it| it.as_loop()?.reused).map(|id| (id, true));
            let takes_threads = own.level.mode == Mode::Parallel && !pragmas.is_empty();
            let marked = Marked {
                level: own.level,
                parts: pieces().flat_map(|piece| piece.parts()).collect(),
                written: written.chain(counters).collect(),
                is_canonical: own.model.bound.is_some(),
                own: if takes_threads { pragmas.clone() } else { Vec::new() },
            };
            // Its clauses would hide from the threads the counter of a loop that is now outside.
            let is_listed = |id: &VariableId| {
                pragmas.iter().flat_map(|it| words(it.text.as_bytes())).any(|word| word == program.variables[*id].name)
            };
            let mut around = nests.iter().flat_map(Nest::all).filter_map(Nest::as_loop).filter(|outer| {
                outer.body.iter().flat_map(Nest::all).filter_map(Nest::as_loop).any(|it| std::ptr::eq(it, own))
            });
            if takes_threads && around.any(|outer| outer.reused.as_ref().is_some_and(is_listed)) {
                return None;
            }
            has_threads.set(has_threads.get() || takes_threads);
            match self.mark(&marked)? {
                Mark::None if takes_threads => {
                    marked.is_canonical.then(|| vec![format!("#pragma {}", pragmas[0].text)])
                }
                Mark::None => Some(Vec::new()),
                Mark::Lines(lines) => Some(lines),
                Mark::Threads(text) => marked.is_canonical.then(|| vec![format!("#pragma {text}")]),
            }
        };
        let edits = Layout { source, stretch, inner_edits, pragmas: &lines }.edits(nests)?;
        let outer_counters = stretch.pieces.iter().flat_map(|piece| &piece.headers).filter(|it| it.declares.is_none());
        let all_used = outer_counters.into_iter().all(|header| reused.borrow().contains(&header.counter.variable));
        (all_used && has_threads.get() != pragmas.is_empty()).then_some(edits)
    }
}
