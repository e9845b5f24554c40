//! Which loops are the axes, and at which values the others are sliced.

use super::scene::{Coordinate, Point, Scene};
use crate::base::diag::Result;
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

/// The positions of the axes among `coordinates`: those chosen, or the innermost two unless that would hide all tiles.
pub fn axes(coordinates: &[Coordinate], view: &View) -> (Option<usize>, Option<usize>) {
    let find = |name: &String| coordinates.iter().position(|coordinate| coordinate.name == *name);
    match view.axes.as_ref().and_then(|(down, across)| find(down).zip(find(across))) {
        Some((down, across)) if down != across => (Some(down), Some(across)),
        _ => {
            let innermost = (coordinates.len().checked_sub(2), coordinates.len().checked_sub(1));
            let tiled: Vec<usize> = (0..coordinates.len()).filter(|&at| coordinates[at].tile.is_some()).collect();
            match tiled[..] {
                [.., last] if Some(last) >= innermost.0 => innermost,
                [.., down, across] => (Some(down), Some(across)),
                [down] => (Some(down), innermost.1),
                [] => innermost,
            }
        }
    }
}

/// Axes whose slice through `sink` holds `source` too; none if the present ones do, or if none can.
pub fn axes_through(scene: &Scene, view: &View, source: &Point, sink: &Point) -> Result<Option<(String, String)>> {
    let (theirs, own) = (scene.coordinates(source.leaf, view.space)?, scene.coordinates(sink.leaf, view.space)?);
    let differs = |at: &usize| {
        let value = scene.value(&own[*at].value, &sink.iterators);
        theirs.iter().any(|other| other.name == own[*at].name && scene.value(&other.value, &source.iterators) != value)
    };
    let (Some(down), Some(across)) = axes(&own, view) else { return Ok(None) };
    let pair = match (0..own.len()).filter(differs).collect::<Vec<_>>()[..] {
        [only] if only != down && only != across => [only.min(across), only.max(across)],
        [first, second] if [first, second] != [down.min(across), down.max(across)] => [first, second],
        _ => return Ok(None),
    };
    Ok(Some(pair.map(|at| own[at].name.clone()).into()))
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
