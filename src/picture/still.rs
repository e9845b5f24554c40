//! A picture that stands still, for a slide or a paper: every dependence is drawn, and the wavefronts.

use std::collections::{BTreeSet, HashMap};

use super::links::ends;
use super::pairs::PairCheck;
use super::scene::{Point, Scene};
use crate::base::diag::Result;
use crate::explore::State;
use crate::model::Schedule;
use crate::poly::{Var, budget};
use crate::view::picture::{Arrow, Body, Dot, Picture, Plot, Space};

#[derive(Default)]
pub struct Still {
    /// The nearest dependences of every dot, where the other end is a dot too.
    pub arrows: Vec<Arrow>,
    /// The dependences that leave the slice, such as `flow on A along t`.
    pub elsewhere: BTreeSet<String>,
    /// The dots of each iteration of the outermost loop that changes in the picture, if that loop is skewed.
    pub fronts: Vec<Vec<usize>>,
    /// What that loop counts, such as `i + j`.
    pub front: Option<String>,
}

/// Adds to a picture of `state`. The wavefronts are those of `schedule`.
pub fn still(state: &State, picture: &Picture, schedule: &Schedule) -> Result<Still> {
    let (Body::Plot(plot), Space::Scheduled | Space::Original) = (&picture.body, picture.view.space) else {
        return Ok(Still::default());
    };
    let scene = Scene::new(state, picture.sizes.iter().map(|(_, size)| *size).collect());
    let points: Vec<Option<Point>> =
        budget("drawing", || plot.dots.iter().map(|dot| point_of(&scene, picture, plot, dot)).collect())?;
    let mut still = Still::default();
    state.dependences()?;
    budget("drawing", || still.add_arrows(&scene, picture, &points))?;
    still.add_fronts(&scene, schedule, &points);
    Ok(still)
}

fn point_of(scene: &Scene, picture: &Picture, plot: &Plot, dot: &Dot) -> Result<Option<Point>> {
    let coordinates = scene.coordinates(dot.leaf, picture.view.space)?;
    let axes = [(&plot.down, plot.rows[dot.row].value), (&plot.across, plot.columns[dot.column])];
    let axes = axes.into_iter().filter_map(|(axis, value)| Some((&axis.as_ref()?.name, value?)));
    let values: HashMap<&String, i64> =
        picture.slices.iter().map(|slice| (&slice.name, slice.value)).chain(axes).collect();
    let place: Option<Vec<i64>> = coordinates.iter().map(|coordinate| values.get(&coordinate.name).copied()).collect();
    let shape = scene.shape(dot.leaf, &coordinates)?;
    let iterators = shape.locator()?.zip(place).and_then(|(locate, place)| locate(&place));
    Ok(iterators.map(|iterators| Point { leaf: dot.leaf, iterators }))
}

impl Still {
    fn add_arrows(&mut self, scene: &Scene, picture: &Picture, points: &[Option<Point>]) -> Result<()> {
        let (check, mut noted) = (PairCheck::new(scene), picture.clone());
        let placed = || points.iter().enumerate().filter_map(|(dot, point)| Some((dot, point.as_ref()?)));
        let dots: HashMap<_, usize> = placed().map(|(dot, point)| (scene.instance(point), dot)).collect();
        for (to, sink) in placed() {
            for end in ends(scene, sink, &mut noted).into_iter().filter(|end| end.incoming) {
                let Some(source) = scene.point(&end.other)? else { continue };
                let broken = check.is_broken(&source, sink, end.kind, end.array);
                if let Some(&from) = dots.get(&end.other) {
                    self.arrows.push(Arrow { from, to, kind: end.kind, broken });
                    continue;
                }
                let theirs = scene.coordinates(source.leaf, picture.view.space)?;
                let value = |name: &String| {
                    theirs.iter().find(|own| own.name == *name).map(|own| scene.value(&own.value, &source.iterators))
                };
                if let Some(slice) =
                    picture.slices.iter().find(|slice| value(&slice.name).is_some_and(|other| other != slice.value))
                {
                    let (broken, array) = (if broken { "broken " } else { "" }, &scene.scop.arrays[end.array].name);
                    self.elsewhere.insert(format!("{broken}{} on {array} along {}", end.kind.name(), slice.name));
                }
            }
        }
        // Of several between two dots, the most telling is drawn.
        self.arrows.sort_by_key(|arrow| (arrow.from, arrow.to, !arrow.broken, arrow.kind));
        self.arrows.dedup_by_key(|arrow| (arrow.from, arrow.to));
        self.elsewhere.extend(noted.notes.into_iter().skip(picture.notes.len()));
        Ok(())
    }

    fn add_fronts(&mut self, scene: &Scene, schedule: &Schedule, points: &[Option<Point>]) {
        for leaf in
            schedule.leaves.iter().filter(|leaf| crate::deps::only_leaf(&schedule.leaves, leaf.statement).is_some())
        {
            let own = points.iter().enumerate().filter_map(|(dot, point)| Some((dot, point.as_ref()?)));
            let own: Vec<(usize, &Point)> =
                own.filter(|(_, point)| scene.statement(point.leaf) == leaf.statement).collect();
            let varies = |value: &crate::poly::Affine| {
                own.iter()
                    .any(|(_, point)| scene.value(value, &point.iterators) != scene.value(value, &own[0].1.iterators))
            };
            let Some(level) = leaf.loops.iter().find(|level| varies(&level.value)) else { continue };
            let mixed = (0..own[0].1.iterators.len())
                .map(Var::Iter)
                .filter(|&var| level.value.mentions(var) && varies(&var.into()));
            if !level.value.is_linear() || mixed.count() < 2 {
                continue;
            }
            let mut fronts: std::collections::BTreeMap<i64, Vec<usize>> = Default::default();
            own.iter().for_each(|(dot, point)| {
                fronts.entry(scene.value(&level.value, &point.iterators)).or_default().push(*dot)
            });
            self.fronts.extend(fronts.into_values().filter(|dots| dots.len() > 1));
            self.front.get_or_insert(scene.scop.show(leaf.statement, &level.counter()));
        }
    }
}
