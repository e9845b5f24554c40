//! A schedule at fixed sizes: its instances, their coordinates in each space, and what they touch.

use std::cell::OnceCell;
use std::rc::Rc;

use super::shape::{Domain, Shape, at};
use crate::base::diag::Result;
use crate::codegen::Ast;
use crate::explore::State;
use crate::model::{Access, AccessKind, Loop, Schedule, Scop, Subscript};
use crate::poly::{Affine, Atom, Var};
use crate::view::picture::{Cursor, Instance, Space};

pub struct Scene<'a> {
    pub state: &'a State,
    pub scop: &'a Scop,
    pub schedule: &'a Schedule,
    pub sizes: Vec<i64>,
    /// The generated code, if it runs iterations in groups. Only it knows where groups start.
    pub grouped: Option<Rc<Ast>>,
    domains: Vec<OnceCell<Domain>>,
}

/// An instance, with the leaf of the schedule that runs it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Point {
    pub leaf: usize,
    pub iterators: Vec<i64>,
}

#[derive(Clone)]
pub struct Coordinate {
    pub name: String,
    pub value: Affine,
    /// Statements are fused along this coordinate if they agree on this.
    pub loop_id: Option<usize>,
    pub descending: bool,
    /// The size of the largest tiles along it.
    pub tile: Option<i64>,
}

/// For a loop over tiles, what is tiled and the tile's size.
pub fn tiling(level: &Loop) -> Option<(&Affine, i64)> {
    level.value.terms().iter().find_map(|(atom, _)| match atom {
        Atom::Div(tiled, size, _) if tiled.uses(&|var| matches!(var, Var::Iter(_))) => Some((tiled, *size)),
        _ => None,
    })
}

impl Coordinate {
    fn of(level: &Loop) -> Coordinate {
        let (name, descending) = (level.name.clone(), level.descending);
        Coordinate { name, value: level.counter(), loop_id: Some(level.id), descending, tile: None }
    }
}

impl<'a> Scene<'a> {
    pub fn new(state: &'a State, sizes: Vec<i64>) -> Scene<'a> {
        let schedule: &Schedule = state.schedule();
        let mut loops = schedule.leaves.iter().flat_map(|leaf| &leaf.loops);
        let in_groups = loops.any(|level| level.mode.is_lockstep());
        // The AST pane reports a failure; the points can be drawn without their lanes.
        let grouped = in_groups.then(|| state.ast().ok()).flatten();
        let domains = vec![OnceCell::new(); schedule.leaves.len()];
        Scene { state, scop: state.scop(), schedule, sizes, grouped, domains }
    }

    pub fn domain(&self, leaf: usize) -> Result<&Domain> {
        if let Some(known) = self.domains[leaf].get() {
            return Ok(known);
        }
        let domain = Domain::new(&self.schedule.leaves[leaf].domain)?;
        Ok(self.domains[leaf].get_or_init(|| domain))
    }

    pub fn leaves_of(&self, statement: usize) -> impl Iterator<Item = usize> + '_ {
        (0..self.schedule.leaves.len()).filter(move |&leaf| self.statement(leaf) == statement)
    }

    pub fn statement(&self, leaf: usize) -> usize {
        self.schedule.leaves[leaf].statement
    }

    pub fn loops(&self, leaf: usize) -> &'a [Loop] {
        &self.schedule.leaves[leaf].loops
    }

    /// None if the instance does not exist at these sizes.
    pub fn point(&self, instance: &Instance) -> Result<Option<Point>> {
        for leaf in self.leaves_of(instance.statement) {
            if self.domain(leaf)?.contains(&instance.iterators, &self.sizes) {
                return Ok(Some(Point { leaf, iterators: instance.iterators.clone() }));
            }
        }
        Ok(None)
    }

    pub fn instance(&self, point: &Point) -> Instance {
        Instance { statement: self.statement(point.leaf), iterators: point.iterators.clone() }
    }

    pub fn value(&self, expr: &Affine, iterators: &[i64]) -> i64 {
        expr.evaluate(&at(iterators, &self.sizes))
    }

    pub fn coordinates(&self, leaf: usize, space: Space) -> Result<Vec<Coordinate>> {
        let loops = self.loops(leaf);
        let mut coordinates = match (space, loops.iter().rposition(|level| tiling(level).is_some())) {
            (Space::Original, _) => self.source_coordinates(self.statement(leaf)),
            (Space::Tiles, Some(last)) => loops[..=last].iter().map(Coordinate::of).collect(),
            // Tile loops show as borders, as long as the other loops tell the instances apart.
            _ => {
                let points: Vec<_> = loops.iter().filter(|level| tiling(level).is_none()).map(Coordinate::of).collect();
                let values: Vec<Affine> = points.iter().map(|coordinate| coordinate.value.clone()).collect();
                match self.domain(leaf)?.inverse(&values)?.is_some() {
                    true => points,
                    false => loops.iter().map(Coordinate::of).collect(),
                }
            }
        };
        for Coordinate { value, tile, .. } in &mut coordinates {
            let is_along = |(tiled, _): &(&Affine, i64)| *tiled == value || **tiled == -value.clone();
            *tile = loops.iter().filter_map(tiling).filter(is_along).map(|(_, size)| size).max();
        }
        Ok(coordinates)
    }

    fn source_coordinates(&self, statement: usize) -> Vec<Coordinate> {
        let original = self.scop.original.leaves.iter().find(|leaf| leaf.statement == statement);
        let coordinate = |(position, name): (usize, &String)| {
            let value = Affine::from(Var::Iter(position));
            let level = original.and_then(|leaf| leaf.loops.iter().find(|level| level.counter() == value));
            let descending = level.is_some_and(|level| level.descending);
            Coordinate { name: name.clone(), value, loop_id: level.map(|level| level.id), descending, tile: None }
        };
        self.scop.statements[statement].iterators.iter().enumerate().map(coordinate).collect()
    }

    pub fn shape(&self, leaf: usize, coordinates: &[Coordinate]) -> Result<Rc<Shape>> {
        self.domain(leaf)?.shape(coordinates.iter().map(|coordinate| coordinate.value.clone()).collect(), &self.sizes)
    }

    /// The subscripts of an access, with none for one that depends on data; none if the access is not made.
    pub fn element(&self, access: &Access, iterators: &[i64]) -> Option<Vec<Option<i64>>> {
        let subscript = |subscript: &Subscript| match subscript {
            Subscript::Affine(value) => Some(self.value(value, iterators)),
            Subscript::Data(_) => None,
        };
        let made = access.guard.as_ref().is_none_or(|guard| guard.evaluate(&at(iterators, &self.sizes)));
        made.then(|| access.subscripts.iter().map(subscript).collect())
    }

    /// Such as `A[3][?]`.
    pub fn element_text(&self, access: &Access, iterators: &[i64]) -> Option<String> {
        let subscript = |value: Option<i64>| value.map_or("[?]".to_owned(), |value| format!("[{value}]"));
        let subscripts: String = self.element(access, iterators)?.into_iter().map(subscript).collect();
        Some(format!("{}{subscripts}", self.scop.arrays[access.array].name))
    }

    pub fn describe(&self, point: &Point) -> Cursor {
        let number = self.statement(point.leaf);
        let statement = &self.scop.statements[number];
        let touched = |kind: AccessKind| {
            let mut texts: Vec<String> = Vec::new();
            for access in statement.accesses.iter().filter(|access| access.kind == kind) {
                texts.extend(self.element_text(access, &point.iterators).filter(|text| !texts.contains(text)));
            }
            texts
        };
        let values = statement.iterators.iter().zip(&point.iterators).map(|(name, value)| format!("{name}={value}"));
        let counter = |level: &Loop| (level.name.clone(), self.value(&level.counter(), &point.iterators));
        Cursor {
            statement: number,
            iterators: point.iterators.clone(),
            name: format!("S{number}({})", values.collect::<Vec<_>>().join(", ")),
            time: self.loops(point.leaf).iter().map(counter).collect(),
            writes: touched(AccessKind::Write),
            reads: touched(AccessKind::Read),
            links: Vec::new(),
        }
    }
}
