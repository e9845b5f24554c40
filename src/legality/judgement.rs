//! Judges a schedule against a region's dependences, if need be with scalars expanded.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use super::check::{Cause, Checked, Expansion, as_in_original, check};
use super::violation::Violation;
use crate::base::diag::Result;
use crate::base::typography::listed;
use crate::deps::{self, Accumulator, Dependence};
use crate::model::{Mode, Schedule, Scop};
use crate::poly::budget;
use crate::script::FastMath;
use crate::storage;

/// How many broken dependences are turned into concrete instances.
const VIOLATIONS_SHOWN: usize = 6;

/// A region with what is known of it whatever the schedule. All of it is computed on demand.
pub struct Analysis {
    pub scop: Rc<Scop>,
    dependences: OnceCell<Result<Rc<[Dependence]>>>,
    expansions: RefCell<HashMap<Vec<usize>, Rc<Expansion>>>,
}

#[derive(Clone, Debug)]
pub enum Verdict {
    /// Proved for all sizes.
    Legal,
    /// Never empty.
    Illegal(Vec<Violation>),
    /// Neither proved nor refuted, for this reason.
    Unknown(String),
}

pub struct Judgement {
    pub verdict: Verdict,
    /// What was done to scalars, and which reductions are reordered.
    pub notes: Vec<String>,
    /// How many of those, from the first on, are about scalars.
    scalar_notes: usize,
    /// The region in which a legal schedule keeps every dependence: the input, or it with scalars
    /// fully expanded. It has the input's statements.
    pub expanded: Rc<Scop>,
    /// That region with no more storage than the schedule needs. Code is generated from this.
    pub stored: Rc<Scop>,
    /// By loop id, the temporaries that each lane or thread needs a copy of.
    pub private: HashMap<usize, Vec<usize>>,
    /// By loop id, the reductions of vector loops.
    pub accumulators: HashMap<usize, Vec<Accumulator>>,
    /// The vector and jammed loops that may carry a dependence, with the dependences to keep.
    pub carrying: BTreeSet<usize>,
    pub dependences: Rc<[Dependence]>,
    /// It is illegal, and would be legal under `fastmath on`.
    pub needs_fastmath: bool,
}

/// What to say of a schedule that [`Judgement::needs_fastmath`].
const FASTMATH_ADVICE: &str =
    "only a floating-point reduction is reordered: `fastmath on` allows that, and other results";

impl Judgement {
    pub fn is_legal(&self) -> bool {
        matches!(self.verdict, Verdict::Legal)
    }

    pub fn notes_on_scalars(&self) -> &[String] {
        &self.notes[..self.scalar_notes]
    }

    pub fn violations(&self) -> &[Violation] {
        match &self.verdict {
            Verdict::Illegal(violations) => violations,
            _ => &[],
        }
    }

    fn plain(verdict: Verdict, scop: &Rc<Scop>) -> Judgement {
        Judgement {
            verdict,
            notes: Vec::new(),
            scalar_notes: 0,
            expanded: scop.clone(),
            stored: scop.clone(),
            private: HashMap::new(),
            accumulators: HashMap::new(),
            carrying: BTreeSet::new(),
            dependences: Rc::new([]),
            needs_fastmath: false,
        }
    }
}

impl Analysis {
    pub fn new(scop: Rc<Scop>) -> Rc<Analysis> {
        Rc::new(Analysis { scop, dependences: OnceCell::new(), expansions: RefCell::default() })
    }

    pub fn dependences(&self) -> Result<Rc<[Dependence]>> {
        if let Some(known) = self.dependences.get() {
            return known.clone();
        }
        let found = budget("finding the dependences", || deps::dependences(&self.scop, &|_| true)).map(Rc::from);
        // Inside another stage the budget is partly spent, so a failure there is not final.
        if found.is_ok() || !crate::poly::in_stage() {
            self.dependences.get_or_init(|| found.clone());
        }
        found
    }

    /// The region with every scalar expanded that can be: its dependences are the essential ones.
    pub fn expanded(&self) -> Result<Rc<Expansion>> {
        let is_temporary = |&array: &usize| self.scop.arrays[array].dims.is_empty() && self.scop.is_written(array);
        self.expansion((0..self.scop.arrays.len()).filter(is_temporary).collect())
    }

    fn expansion(&self, scalars: Vec<usize>) -> Result<Rc<Expansion>> {
        if let Some(known) = self.expansions.borrow().get(&scalars) {
            return Ok(known.clone());
        }
        let all = self.dependences()?;
        let (scop, webs) = storage::expand(&self.scop, &scalars)?;
        let changed = |array: usize| webs.iter().any(|web| array == web.scalar || array == web.array);
        let mut dependences: Vec<Dependence> = all.iter().filter(|known| !changed(known.array)).cloned().collect();
        let first_class = all.iter().map(|known| known.class + 1).max().unwrap_or(0);
        for fresh in deps::dependences(&scop, &changed)? {
            dependences.push(Dependence { class: first_class + fresh.class, ..fresh });
        }
        dependences.sort_by_key(|dependence| dependence.kind);
        let expansion = Rc::new(Expansion {
            scop: if webs.is_empty() { self.scop.clone() } else { Rc::new(scop) },
            dependences: dependences.into(),
            webs,
            kept: Default::default(),
        });
        self.expansions.borrow_mut().insert(scalars, expansion.clone());
        Ok(expansion)
    }

    /// What stands against `schedule`, apart from dependences.
    fn obstacle(&self, schedule: &Schedule) -> Option<String> {
        let has_threads = schedule.leaves.iter().flat_map(|leaf| &leaf.loops).any(|level| level.mode == Mode::Parallel);
        let changed =
            self.scop.departure.as_ref().map(|how| format!("the imported accesses change what is computed: {how}"));
        changed.or_else(|| {
            self.scop.serial_only.as_ref().filter(|_| has_threads).map(|why| format!("it starts threads, but {why}"))
        })
    }

    /// Whether `schedule` keeps every dependence, if need be with scalars privatized or expanded.
    pub fn judge(&self, schedule: &Schedule, fastmath: FastMath) -> Judgement {
        if let Some(cause) = self.obstacle(schedule) {
            return Judgement::plain(Verdict::Unknown(cause), &self.scop);
        }
        let pairs =
            || schedule.leaves.iter().enumerate().flat_map(|a| schedule.leaves.iter().enumerate().map(move |b| (a, b)));
        if pairs().all(|((at_a, a), (at_b, b))| as_in_original(&self.scop, (a, b), at_a.cmp(&at_b))) {
            return Judgement::plain(Verdict::Legal, &self.scop);
        }
        let judged =
            self.dependences().and_then(|_| budget("checking the schedule", || self.explained(schedule, fastmath)));
        judged.unwrap_or_else(|error| Judgement::plain(Verdict::Unknown(error.message), &self.scop))
    }

    /// As [`Analysis::judge`], without the cost of explaining.
    pub fn is_legal(&self, schedule: &Schedule, fastmath: FastMath) -> bool {
        self.obstacle(schedule).is_none()
            && self.checked(schedule, fastmath).is_ok_and(|(_, checked)| checked.breaches.is_empty())
    }

    /// Checks against the input, and if scalars are in the way, again with those expanded.
    fn checked(&self, schedule: &Schedule, fastmath: FastMath) -> Result<(Rc<Expansion>, Checked)> {
        let plain = self.expansion(Vec::new())?;
        let checked = check(&plain, schedule, fastmath)?;
        let broken = checked.breaches.iter().map(|breach| breach.dependence.array);
        let scalars: BTreeSet<usize> = broken.filter(|&array| self.scop.arrays[array].dims.is_empty()).collect();
        if scalars.is_empty() {
            return Ok((plain, checked));
        }
        let expanded = self.expansion(scalars.into_iter().collect())?;
        check(&expanded, schedule, fastmath).map(|checked| (expanded, checked))
    }

    fn explained(&self, schedule: &Schedule, fastmath: FastMath) -> Result<Judgement> {
        let (basis, checked) = self.checked(schedule, fastmath)?;
        let Checked { breaches, carrying, accumulators } = checked;
        if !breaches.is_empty() {
            let mut violations: Vec<Violation> = Vec::new();
            let mut seen = BTreeSet::new();
            for breach in breaches
                .iter()
                .filter(|breach| {
                    seen.insert((breach.dependence.class, breach.dependence.array, breach.dependence.statements()))
                })
                .take(VIOLATIONS_SHOWN)
            {
                violations.push(Violation::of(&self.scop, schedule, breach)?);
            }
            let in_lanes = breaches.iter().all(|breach| matches!(breach.cause, Cause::Lockstep(_)));
            let needs_fastmath = in_lanes && fastmath != FastMath::ALL && self.is_legal(schedule, FastMath::ALL);
            let notes = needs_fastmath.then(|| FASTMATH_ADVICE.to_owned()).into_iter().collect();
            return Ok(Judgement {
                needs_fastmath,
                notes,
                ..Judgement::plain(Verdict::Illegal(violations), &self.scop)
            });
        }
        let mut judgement = Judgement {
            expanded: basis.scop.clone(),
            dependences: basis.dependences.clone(),
            carrying,
            accumulators,
            ..Judgement::plain(Verdict::Legal, &basis.scop)
        };
        for web in &basis.webs {
            let loops = storage::contract(Rc::make_mut(&mut judgement.stored), web, schedule)?;
            loops.into_iter().for_each(|id| judgement.private.entry(id).or_default().push(web.array));
        }
        judgement.notes = scalar_notes(&judgement, &basis);
        judgement.scalar_notes = judgement.notes.len();
        judgement.notes.extend(reduction_notes(&judgement, &basis, schedule));
        Ok(judgement)
    }
}

fn scalar_notes(judgement: &Judgement, basis: &Expansion) -> Vec<String> {
    const NAMED: usize = 3;
    let name = |array: usize| &judgement.stored.arrays[array].name;
    let (mut private, mut notes) = (Vec::new(), Vec::new());
    for web in &basis.webs {
        match judgement.stored.arrays[web.array].dims.len() {
            0 => private.push(name(web.scalar).clone()),
            rank => notes.push(format!(
                "{} is expanded into the {rank}-dimensional temporary {}",
                name(web.scalar),
                name(web.array)
            )),
        }
    }
    private.dedup();
    let (count, verb) = (private.len(), if private.len() > 1 { "are" } else { "is" });
    if count > NAMED + 1 {
        private.splice(NAMED.., [format!("{} other scalars", count - NAMED)]);
    }
    let own = (count > 0).then(|| format!("{} {verb} privatized: each iteration has its own", listed(&private, "and")));
    own.into_iter().chain(notes).collect()
}

fn reduction_notes(judgement: &Judgement, basis: &Expansion, schedule: &Schedule) -> Vec<String> {
    let (name, mut notes) = (|array: usize| &judgement.stored.arrays[array].name, Vec::new());
    for (id, site) in schedule.sites().iter().enumerate() {
        let level = schedule.at(site);
        for accumulator in
            judgement.accumulators.get(&id).into_iter().flatten().filter(|_| matches!(level.mode, Mode::Vector(_)))
        {
            let array = name(basis.input_array(accumulator.array));
            if accumulator.operation.is_none() {
                notes.push(format!(
                    "{array} is a record across {}: lanes test together, and take turns to change it",
                    level.name
                ));
                continue;
            }
            let rounding = if judgement.stored.arrays[accumulator.array].element.is_float() {
                ", so it may round differently"
            } else {
                ""
            };
            notes.push(format!(
                "{array} is a reduction across {}: each lane keeps a partial result{rounding}",
                level.name
            ));
        }
    }
    notes.dedup();
    notes
}
