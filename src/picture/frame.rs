//! Which loops are the axes, and at which values the others are sliced.

use super::scene::{Coordinate, Point, Scene};
use crate::diag::Result;
use crate::view::picture::{Space, View};

/// The cursor, and the instance whose statement gives the picture its axes.
#[derive(Clone)]
pub struct Place {
    pub cursor: Point,
    pub lead: Point,
}

pub struct Frame {
    pub space: Space,
    /// The lead's coordinates, by name, at the cursor.
    pub values: Vec<(String, i64)>,
    pub down: Option<usize>,
    pub across: Option<usize>,
}

/// The positions of the axes among `coordinates`.
pub fn axes(coordinates: &[Coordinate], view: &View) -> (Option<usize>, Option<usize>) {
    let find = |name: &String| coordinates.iter().position(|coordinate| coordinate.name == *name);
    match view.axes.as_ref().and_then(|(down, across)| find(down).zip(find(across))) {
        Some((down, across)) if down != across => (Some(down), Some(across)),
        _ => (coordinates.len().checked_sub(2), coordinates.len().checked_sub(1)),
    }
}

impl Frame {
    pub fn new(scene: &Scene, view: &View, place: &Place) -> Result<Frame> {
        let coordinates = scene.coordinates(place.lead.leaf, view.space)?;
        let own = scene.coordinates(place.cursor.leaf, view.space)?;
        let value = |coordinate: &Coordinate| match own.iter().find(|own| own.name == coordinate.name) {
            Some(own) => scene.value(&own.value, &place.cursor.iterators),
            None => scene.value(&coordinate.value, &place.lead.iterators),
        };
        let values = coordinates.iter().map(|coordinate| (coordinate.name.clone(), value(coordinate))).collect();
        let (down, across) = axes(&coordinates, view);
        Ok(Frame { space: view.space, values, down, across })
    }

    /// The coordinates that are not axes, outermost first.
    pub fn sliced(&self) -> Vec<usize> {
        (0..self.values.len()).filter(|&position| ![self.down, self.across].contains(&Some(position))).collect()
    }

    /// The sliced coordinate that the slice keys change.
    pub fn chosen_slice(&self, view: &View) -> Option<usize> {
        let sliced = self.sliced();
        sliced.iter().rev().nth(view.slice % sliced.len().max(1)).copied()
    }

    /// Where each of another statement's coordinates is in this frame; none if it cannot be drawn in it.
    pub fn positions(&self, coordinates: &[Coordinate]) -> Option<Vec<usize>> {
        let find = |coordinate: &Coordinate| self.values.iter().position(|(name, _)| *name == coordinate.name);
        let positions: Vec<usize> = coordinates.iter().map(find).collect::<Option<_>>()?;
        let on_an_axis = positions.iter().any(|&position| [self.down, self.across].contains(&Some(position)));
        (on_an_axis || self.values.is_empty()).then_some(positions)
    }
}
