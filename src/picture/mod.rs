//! The domain picture: the points in the visible window, their order, dependences and memory traffic.
//!
//! Nothing here enumerates a domain. isl answers a few questions about single points, and the
//! window is filled by evaluating affine expressions, so the cost does not grow with the parameters.

mod frame;
mod lanes;
mod links;
mod memory;
mod navigate;
mod order;
mod pairs;
mod plot;
mod scene;
mod shape;
mod sizes;
mod still;
#[cfg(test)]
mod tests;
mod trace;
mod window;

pub use still::{Still, still};

use crate::base::diag::Result;
use crate::explore::{Session, State};
use crate::poly::budget;
use crate::view::picture::{Arrows, Body, Move, Picture, Request, Space};
use navigate::Navigator;

pub fn draw(session: &Session, state: &State, request: &Request) -> Result<Picture> {
    let mut navigator = Navigator::new(session, state, request.view.clone())?;
    for &to in &request.moves {
        let is_relative =
            matches!(to, Move::Down(_) | Move::Across(_) | Move::Slice(_) | Move::Step(_) | Move::Point { .. });
        if is_relative && starts_at_witness(&navigator) {
            navigator = navigator.at_witness()?;
        }
        navigator = navigator.moved(to)?;
    }
    match starts_at_witness(&navigator) {
        // The user has not chosen this place, so it is forgotten once the schedule is mended.
        true => Ok(Picture { view: navigator.view.clone(), ..render(&navigator.at_witness()?, request)? }),
        false => render(&navigator, request),
    }
}

/// Until the user places the cursor, an illegal schedule is drawn at the two instances that the verdict names.
fn starts_at_witness(navigator: &Navigator) -> bool {
    let (view, judgement) = (&navigator.view, navigator.scene.state.judgement());
    let Some(witness) = judgement.violations().first().map(|violation| &violation.witness) else { return false };
    let is_involved = view.statement.is_none_or(|it| [witness.source.statement, witness.sink.statement].contains(&it));
    view.cursor.is_none() && is_involved && !view.memory && view.space != Space::Tiles && view.arrows != Arrows::None
}

fn render(navigator: &Navigator, request: &Request) -> Result<Picture> {
    let Navigator { session, scene, view, place, at_end } = navigator;
    let state = scene.state;
    let names = scene.scop.params.iter().map(|param| param.name.clone());
    let mut picture = Picture {
        view: view.clone(),
        serial: request.serial,
        at_end: *at_end,

        sizes: names.zip(scene.sizes.iter().copied()).collect(),
        slices: Vec::new(),
        cursor: None,
        body: Body::Empty(why_empty(scene)),
        notes: Vec::new(),
    };
    if !budget("drawing", || sizes::allowed(state, &scene.sizes))? {
        picture.notes.push("the source does not allow these sizes".to_owned());
    }
    let Some(place) = place else { return Ok(picture) };
    picture.cursor = Some(scene.describe(&place.cursor));
    let room = (usize::from(request.width), usize::from(request.height));
    if picture.view.memory {
        picture.body = match memory::simulate(session, scene, &place.cursor, room, &mut picture) {
            Ok(memory) => Body::Memory(memory),
            Err(error) => Body::Empty(format!("No memory view: {}.", error.message)),
        };
    } else {
        let ends = links::ends(scene, &place.cursor, &mut picture);
        budget("drawing", || plot::draw(scene, place, &ends, room, &mut picture))?;
    }
    Ok(picture)
}

fn why_empty(scene: &scene::Scene) -> String {
    match (scene.scop.statements.is_empty(), scene.sizes.is_empty()) {
        (true, _) => "The region has no statements.",
        (false, true) => "The domain is empty: no instance runs.",
        (false, false) => "The domain is empty at these sizes.",
    }
    .to_owned()
}
