//! Applies the user's moves to a view.

use super::frame::{Frame, Place, axes, axes_through};
use super::links::instance;
use super::pairs::shared_element;
use super::scene::{Point, Scene};
use super::shape::{extent, fixed};
use super::sizes;
use crate::base::diag::Result;
use crate::explore::{Session, State};
use crate::poly::{Dim, budget};
use crate::view::picture::{Arrows, Instance, Move, Space, View};

/// The cursor starts no further than this from the edge of the domain, so that the edge is in the window.
const INSET: i64 = 4;

pub struct Navigator<'a> {
    pub session: &'a Session,
    pub scene: Scene<'a>,
    pub view: View,
    /// None if no instance runs at these sizes.
    pub place: Option<Place>,
    /// The last step had nowhere to go.
    pub at_end: bool,
}

impl<'a> Navigator<'a> {
    pub fn new(session: &'a Session, state: &'a State, mut view: View) -> Result<Navigator<'a>> {
        let tiles = sizes::tiles(state.schedule());
        if tiles.is_empty() && view.space == Space::Tiles {
            view.space = Space::Scheduled;
        }
        if tiles != view.tiles && !view.is_held {
            // New tile borders may be far from the old cursor.
            view = View { tiles, cursor: None, lead: None, ..view };
        }
        let scene = Scene::new(state, budget("drawing", || sizes::choose(session, state, &view))?);
        let mut navigator = Navigator { session, scene, view, place: None, at_end: false };
        budget("drawing", || navigator.find_place())?;
        Ok(navigator)
    }

    fn find_place(&mut self) -> Result<()> {
        let cursor = match &self.view.cursor {
            Some(cursor) => self.nearest_to(cursor)?,
            None => None,
        };
        if let Some(cursor) = cursor {
            let lead = self.view.lead.as_ref().map(|lead| self.nearest_to(lead)).transpose()?.flatten();
            self.place = Some(Place { lead: lead.unwrap_or(cursor.clone()), cursor: cursor.clone() });
            return self.go(Some(cursor));
        }
        (self.view.cursor, self.view.lead, self.view.corner) = (None, None, None);
        let scene = &self.scene;
        let mut leaves: Vec<usize> = (0..scene.schedule.leaves.len()).collect();
        leaves.sort_by_key(|&leaf| {
            let statement = scene.statement(leaf);
            let depth = scene.scop.statements[statement].iterators.len();
            std::cmp::Reverse((self.view.statement == Some(statement), depth))
        });
        for leaf in leaves {
            if let Some(point) = self.telling_point(leaf)? {
                self.place = Some(Place { cursor: point.clone(), lead: point });
                break;
            }
        }
        Ok(())
    }

    /// The instance itself, or if the sizes or the source have changed, the closest one that exists.
    fn nearest_to(&self, instance: &Instance) -> Result<Option<Point>> {
        if let Some(point) = self.scene.point(instance)? {
            return Ok(Some(point));
        }
        for leaf in self.scene.leaves_of(instance.statement) {
            let coordinates = self.scene.coordinates(leaf, Space::Original)?;
            let shape = self.scene.shape(leaf, &coordinates)?;
            let targets: Vec<_> = (0..coordinates.len()).zip(instance.iterators.iter().copied()).collect();
            if let Some(iterators) = shape.nearest(&shape.points, &targets)? {
                return Ok(Some(Point { leaf, iterators }));
            }
        }
        Ok(None)
    }

    /// A point inside a large slice, at the corner of a tile if there are tiles.
    fn telling_point(&self, leaf: usize) -> Result<Option<Point>> {
        let space = if self.view.space == Space::Tiles { Space::Tiles } else { Space::Scheduled };
        let coordinates = self.scene.coordinates(leaf, space)?;
        let shape = self.scene.shape(leaf, &coordinates)?;
        let (down, across) = axes(&coordinates, &self.view);
        let deepest_slice = sizes::PLAIN.max(2 * self.view.tiles.last().unwrap_or(&0));
        let mut set = shape.points.clone();
        for (position, coordinate) in coordinates.iter().enumerate() {
            let range = if position == 0 { shape.extent(0)? } else { extent(&set, position)? };
            let Some((low, high)) = range else { return Ok(None) };
            let target = if [down, across].contains(&Some(position)) {
                let edge = coordinate.tile.map(|size| low + 1 + (-2 - low).rem_euclid(size));
                edge.filter(|&edge| edge < high).unwrap_or(low + ((high - low) / 2).min(INSET))
            } else {
                low + ((high - low) / 4 * 3 + (high - low) % 4).min(deepest_slice)
            };
            let value = set.lower_bound_val(Dim::Out, position, target).dim_min_val(position)?;
            set = set.fix_val(Dim::Out, position, value.unwrap_or(low));
        }
        Ok(shape.end_of(&set, true)?.map(|iterators| Point { leaf, iterators }))
    }

    /// Moves the cursor, if there is somewhere to go. Its statement takes the lead if it cannot be drawn otherwise.
    fn go(&mut self, to: Option<Point>) -> Result<()> {
        let (Some(cursor), Some(place)) = (to, &self.place) else { return Ok(()) };
        let (scene, space) = (&self.scene, self.view.space);
        let own = scene.coordinates(cursor.leaf, space)?;
        let frame = Frame::new(scene, &self.view, place)?;
        let follows = space != Space::Tiles && own.len() < frame.values.len() && frame.positions(&own).is_some();
        let lead = if follows { place.lead.clone() } else { cursor.clone() };
        (self.view.cursor, self.view.lead) = (Some(scene.instance(&cursor)), Some(scene.instance(&lead)));
        self.place = Some(Place { cursor, lead });
        Ok(())
    }

    pub fn moved(mut self, to: Move) -> Result<Navigator<'a>> {
        self.at_end = false;
        if self.change_view(to)? {
            return Navigator::new(self.session, self.scene.state, self.view);
        }
        if let Some(place) = self.place.clone() {
            budget("drawing", || self.move_cursor(to, &place))?;
        }
        Ok(self)
    }

    /// The same view at the two instances that show why the schedule is illegal.
    pub fn at_witness(&self) -> Result<Navigator<'a>> {
        let again = Navigator::new(self.session, self.scene.state, self.view.clone())?;
        let mut moved = again.moved(Move::Witness)?;
        moved.view.ranks = self.view.ranks;
        Ok(moved)
    }

    /// Applies a move that changes what is drawn; false for one that only moves the cursor.
    fn change_view(&mut self, to: Move) -> Result<bool> {
        let view = &mut self.view;
        match to {
            Move::NextSpace => {
                view.space = match view.space {
                    _ if view.memory => view.space,
                    Space::Scheduled => Space::Original,
                    Space::Original => Space::Tiles,
                    Space::Tiles => Space::Scheduled,
                };
                (view.memory, view.corner) = (false, None);
            }
            Move::Memory => view.memory = !view.memory,
            Move::Ranks => view.ranks = !view.ranks,
            Move::NextArrows => {
                view.arrows = match view.arrows {
                    Arrows::Cursor => Arrows::All,
                    Arrows::All => Arrows::None,
                    Arrows::None => Arrows::Cursor,
                }
            }
            Move::NextSlice => view.slice += 1,
            Move::NextParameter => {
                view.parameter = Some(view.parameter.map_or(0, |at| at + 1)).filter(|&at| at < self.scene.sizes.len());
            }
            Move::Cache(cache) => view.cache = Some(cache),
            Move::Shape(shape) => (view.shape, view.cache, view.memory) = (shape, None, true),
            Move::Grow(by) => self.resize(|size| size + by),
            Move::Double => self.resize(|size| (2 * size).max(1)),
            Move::Halve => self.resize(|size| size / 2),
            Move::Statement(statement) => self.lead_with(statement),
            Move::NextStatement => self.next_statement()?,
            Move::NextRowAxis | Move::NextColumnAxis => self.next_axis(to == Move::NextRowAxis)?,
            Move::Witness => self.show_witness()?,
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn set_sizes(&mut self, sizes: &[i64], wanted: impl Fn(usize) -> bool) {
        for (position, param) in self.scene.scop.params.iter().enumerate().filter(|(position, _)| wanted(*position)) {
            self.view.sizes.retain(|(name, _)| *name != param.name);
            self.view.sizes.push((param.name.clone(), sizes[position]));
        }
    }

    fn resize(&mut self, change: impl Fn(i64) -> i64) {
        let parameter = self.view.parameter;
        let wanted = |position: usize| parameter.is_none_or(|chosen| chosen == position);
        // Sizes stop at zero, unless a single one is chosen: that may be an offset.
        let least = |size: i64| if parameter.is_some() { -sizes::LARGEST } else { size.min(0) };
        let changed = |(position, &size): (usize, &i64)| match wanted(position) {
            true => change(size).clamp(least(size), sizes::LARGEST),
            false => size,
        };
        let sizes: Vec<i64> = self.scene.sizes.iter().enumerate().map(changed).collect();
        self.set_sizes(&sizes, wanted);
    }

    fn lead_with(&mut self, statement: usize) {
        (self.view.statement, self.view.cursor) = (Some(statement), None);
    }

    fn next_statement(&mut self) -> Result<()> {
        let Some(place) = &self.place else { return Ok(()) };
        let (current, statements) = (self.scene.statement(place.cursor.leaf), &self.scene.scop.statements);
        for next in (current + 1..statements.len()).chain(0..current) {
            if !statements[next].domain.fix_params(&self.scene.sizes).is_empty()? {
                self.lead_with(next);
                break;
            }
        }
        Ok(())
    }

    /// Gives an axis the next loop. If the other axis has that one, the two swap.
    fn next_axis(&mut self, rows: bool) -> Result<()> {
        let Some(place) = &self.place else { return Ok(()) };
        let frame = Frame::new(&self.scene, &self.view, place)?;
        let Some((down, across)) = frame.down.zip(frame.across) else { return Ok(()) };
        let (moved, other) = if rows { (down, across) } else { (across, down) };
        let next = (moved + 1) % frame.values.len();
        let other = if next == other { moved } else { other };
        let [down, across] = if rows { [next, other] } else { [other, next] }.map(|at| frame.values[at].0.clone());
        (self.view.axes, self.view.corner) = (Some((down, across)), None);
        Ok(())
    }

    fn show_witness(&mut self) -> Result<()> {
        let judgement = self.scene.state.judgement();
        let Some(witness) = judgement.violations().first().map(|violation| &violation.witness) else { return Ok(()) };
        let (source, sink) = (instance(&witness.source), instance(&witness.sink));
        let scene = &self.scene;
        let exist = scene.point(&source)?.is_some() && scene.point(&sink)?.is_some();
        let shown = exist && shared_element(scene, &source, &sink, witness.kind, witness.array).is_some();
        if !shown {
            self.set_sizes(&witness.params, |_| true);
        }
        self.view.space = if self.view.space == Space::Tiles { Space::Scheduled } else { self.view.space };
        let scene = Scene::new(self.scene.state, if shown { self.scene.sizes.clone() } else { witness.params.clone() });
        if let Some((from, to)) = scene.point(&source)?.zip(scene.point(&sink)?) {
            self.view.axes = axes_through(&scene, &self.view, &from, &to)?.or(self.view.axes.take());
        }
        let view = &mut self.view;
        (view.cursor, view.lead, view.corner) = (Some(sink), None, None);
        (view.memory, view.ranks) = (false, false);
        view.arrows = if view.arrows == Arrows::None { Arrows::Cursor } else { view.arrows };
        Ok(())
    }

    fn move_cursor(&mut self, to: Move, place: &Place) -> Result<()> {
        let frame = Frame::new(&self.scene, &self.view, place)?;
        let found = match to {
            Move::Down(by) => self.shifted(&frame, place, frame.down, by)?,
            Move::Across(by) => self.shifted(&frame, place, frame.across, by)?,
            Move::Slice(by) => self.shifted(&frame, place, frame.chosen_slice(&self.view), by)?,
            Move::First | Move::Last => self.scene.end(to == Move::First)?,
            Move::Step(by) => self.stepped(&place.cursor, by > 0)?,
            Move::Play => self.stepped(&place.cursor, true)?.map_or_else(|| self.scene.end(true), |p| Ok(Some(p)))?,
            Move::Point { leaf, row, column } if leaf < self.scene.schedule.leaves.len() => {
                let mut frame = frame;
                for (axis, value) in [frame.down.zip(row), frame.across.zip(column)].into_iter().flatten() {
                    frame.values[axis].1 = value;
                }
                self.closest(&frame, leaf, None)?
            }
            _ => None,
        };
        self.at_end = found.is_none() && matches!(to, Move::Step(1..));
        self.go(found)
    }

    /// One step in the order of execution; where whole tiles are drawn, one tile.
    fn stepped(&self, from: &Point, forward: bool) -> Result<Option<Point>> {
        let depth = match self.view.space {
            Space::Tiles if !self.view.memory => self.scene.coordinates(from.leaf, Space::Tiles)?.len(),
            _ => usize::MAX,
        };
        self.scene.step(from, depth, forward)
    }

    /// The cursor moved along one of the frame's coordinates. A statement that lacks it hands over to the lead.
    fn shifted(&self, frame: &Frame, place: &Place, along: Option<usize>, by: i64) -> Result<Option<Point>> {
        let Some(along) = along else { return Ok(None) };
        let own = frame.positions(&self.scene.coordinates(place.cursor.leaf, frame.space)?);
        let leaf = if own.is_some_and(|own| own.contains(&along)) { place.cursor.leaf } else { place.lead.leaf };
        let parts = self.scene.leaves_of(self.scene.statement(leaf)).filter(|&part| part != leaf);
        for leaf in std::iter::once(leaf).chain(parts) {
            if let Some(found) = self.closest(frame, leaf, Some((along, by)))? {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    /// The leaf's instance closest to the frame's values, or to them moved along a coordinate.
    fn closest(&self, frame: &Frame, leaf: usize, shift: Option<(usize, i64)>) -> Result<Option<Point>> {
        let coordinates = self.scene.coordinates(leaf, frame.space)?;
        let Some(positions) = frame.positions(&coordinates) else { return Ok(None) };
        let shape = self.scene.shape(leaf, &coordinates)?;
        let mut targets: Vec<(usize, i64)> = positions.iter().map(|&at| frame.values[at].1).enumerate().collect();
        let mut within = shape.points.clone();
        if let Some((along, by)) = shift {
            let Some(own) = positions.iter().position(|&position| position == along) else { return Ok(None) };
            // A move along an axis stays in the slice, and a move across stays in the row too.
            let (sliced, is_across) = (frame.sliced(), Some(along) == frame.across);
            let stays = |at: usize| at != along && !sliced.contains(&along) && (is_across || sliced.contains(&at));
            let (_, from) = targets.remove(own);
            within = fixed(&within, targets.iter().copied().filter(|&(own, _)| stays(positions[own])));
            within = match by > 0 {
                true => within.lower_bound_val(Dim::Out, own, from + 1),
                false => within.upper_bound_val(Dim::Out, own, from - 1),
            };
            targets.insert(0, (own, from + by));
        }
        Ok(shape.nearest(&within, &targets)?.map(|iterators| Point { leaf, iterators }))
    }
}
