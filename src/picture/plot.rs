//! Fills the window with points, and joins them by their dependences.

use std::collections::{HashMap, HashSet};

use super::frame::{Frame, Place};
use super::lanes::groups;
use super::links::End;
use super::order::Time;
use super::pairs::PairCheck;
use super::scene::{Point, Scene, tiling};
use super::shape::{at, fixed};
use super::window::{Layer, Span, Window};
use crate::base::diag::Result;
use crate::poly::Dim;
use crate::view::picture::{Arrow, Arrows, Axis, Body, Dot, Link, Phase, Picture, Plot, Slice, Space, Tile};

/// A dot, with what the pane does not need to know of it.
struct Spot {
    dot: Dot,
    /// None for a whole tile.
    point: Option<Point>,
    time: Time,
    /// The values of the tile loops.
    tile: Vec<i64>,
}

pub fn draw(scene: &Scene, place: &Place, ends: &[End], room: (usize, usize), picture: &mut Picture) -> Result<()> {
    let frame = Frame::new(scene, &picture.view, place)?;
    let window = Window::new(scene, &frame, place, &picture.view, room)?;
    let mut spots = Vec::new();
    for layer in &window.layers {
        fill(scene, &frame, &window, layer, &mut spots)?;
    }
    let cursor = mark_order(scene, &frame, place, &mut spots);
    number_tiles(&mut spots);

    let check = PairCheck::new(scene);
    let links = links(scene, &check, frame.space, &place.cursor, ends, &spots)?;
    let arrows = arrows(&check, picture.view.arrows, &links, cursor, &spots);

    let mut statements: Vec<usize> = window.layers.iter().map(|layer| scene.statement(layer.leaf)).collect();
    statements.sort_unstable();
    statements.dedup();
    let slice = |at: usize| {
        let (name, value) = frame.values[at].clone();
        Slice { name, value, chosen: frame.chosen_slice(&picture.view) == Some(at) }
    };
    picture.slices = frame.sliced().into_iter().map(slice).collect();
    picture.view.corner = Some(window.corner);
    picture.cursor.iter_mut().for_each(|cursor| cursor.links = links.clone());
    let rows: Vec<_> = window.rows.into_iter().map(|(row, _)| row).collect();
    picture.body = Body::Plot(Plot {
        down: axis(scene, &frame, place, frame.down, window.spans.0, rows.iter().filter_map(|row| row.value))?,
        across: axis(scene, &frame, place, frame.across, window.spans.1, window.columns.iter().flatten().copied())?,
        rows,
        columns: window.columns,
        dots: spots.into_iter().map(|spot| spot.dot).collect(),
        cursor,
        arrows,
        hidden: scene.scop.statements.len() - statements.len(),
        statements,
        pitch: window.pitch,
    });
    Ok(())
}

fn axis(
    scene: &Scene,
    frame: &Frame,
    place: &Place,
    position: Option<usize>,
    span: Option<Span>,
    visible: impl Iterator<Item = i64>,
) -> Result<Option<Axis>> {
    let Some(position) = position else { return Ok(None) };
    let coordinate = scene.coordinates(place.lead.leaf, frame.space)?.swap_remove(position);
    let formula = scene.scop.show(scene.statement(place.lead.leaf), &coordinate.value);
    let last = visible.max();
    Ok(Some(Axis {
        formula: (formula != coordinate.name).then_some(formula),
        name: coordinate.name,
        descending: coordinate.descending,
        continues: span.zip(last).is_some_and(|(span, last)| last < span.high),
    }))
}

/// Each cell that the layer could occupy, as its row, its column and the layer's coordinates there.
fn cells(frame: &Frame, window: &Window, layer: &Layer) -> Vec<(usize, usize, Vec<i64>)> {
    let last = window.columns.len() - 1;
    let columns: Vec<usize> = match layer.margin {
        Some(before) => vec![if before { 0 } else { last }],
        None => (0..=last).filter(|&column| window.columns[column].is_some() || frame.across.is_none()).collect(),
    };
    let mut cells = Vec::new();
    for (row, (label, band)) in window.rows.iter().enumerate() {
        for &column in columns.iter().filter(|_| (label.panel, *band) == (layer.panel, layer.band)) {
            let mut place: Vec<i64> = layer.positions.iter().map(|&position| frame.values[position].1).collect();
            for (axis, value) in
                [layer.down.zip(label.value), layer.across.zip(window.columns[column])].into_iter().flatten()
            {
                place[axis] = value;
            }
            cells.push((row, column, place));
        }
    }
    cells
}

fn fill(scene: &Scene, frame: &Frame, window: &Window, layer: &Layer, spots: &mut Vec<Spot>) -> Result<()> {
    let (leaf, slot, statement) = (layer.leaf, layer.slot, scene.statement(layer.leaf));
    let dot = |row, column, vector| Dot {
        row,
        column,
        slot,
        statement,
        leaf,
        phase: Phase::Later,
        rank: 0,
        tile: None,
        vector,
    };
    let cells = cells(frame, window, layer).into_iter();
    if let Some(locate) = layer.shape.locator()?.filter(|_| frame.space != Space::Tiles) {
        let tile_loops: Vec<_> = scene.loops(leaf).iter().filter(|level| tiling(level).is_some()).collect();
        spots.extend(cells.filter_map(|(row, column, place)| {
            let point = Point { leaf, iterators: locate(&place)? };
            let groups = groups(scene, &point);
            let tile = tile_loops.iter().map(|level| scene.value(&level.value, &point.iterators)).collect();
            let dot = dot(row, column, groups.iter().any(|group| group.vector));
            Some(Spot { dot, time: scene.time(&point, &groups), point: Some(point), tile })
        }));
        return Ok(());
    }
    // The coordinates are the schedule's outer loops, and each cell stands for all the instances below them.
    let count = layer.positions.len();
    let sliced = (0..count).filter(|&own| ![layer.down, layer.across].contains(&Some(own)));
    let slice = fixed(&layer.shape.points, sliced.map(|own| (own, frame.values[layer.positions[own]].1)));
    let slice = slice.project_out(Dim::Out, count, slice.dim(Dim::Out)? - count);
    let occupied = slice.condition(&slice.universe())?;
    for (row, column, place) in cells.filter(|(.., place)| occupied.evaluate(&at(place, &[]))) {
        let values =
            place.iter().zip(&layer.coordinates).map(|(&value, of)| if of.descending { -value } else { value });
        let mut time = Time { leaf, values: values.collect() };
        time.values.resize(scene.loops(leaf).len(), 0);
        spots.push(Spot { dot: dot(row, column, false), point: None, time, tile: Vec::new() });
    }
    Ok(())
}

/// Gives each dot its phase and rank, and returns the cursor's.
fn mark_order(scene: &Scene, frame: &Frame, place: &Place, spots: &mut [Spot]) -> Option<usize> {
    let schedule = scene.schedule;
    let mut now = scene.time(&place.cursor, &groups(scene, &place.cursor));
    if spots.iter().any(|spot| spot.point.is_none()) {
        now = scene.serial_time(&place.cursor);
        now.values.iter_mut().skip(frame.values.len()).for_each(|value| *value = 0);
    }
    spots.sort_by(|a, b| a.time.compare(&b.time, schedule));
    let mut rank = 0;
    for at in 0..spots.len() {
        rank += usize::from(at > 0 && spots[at - 1].time.compare(&spots[at].time, schedule).is_ne());
        let spot = &mut spots[at];
        spot.dot.rank = rank;
        spot.dot.phase = match spot.time.compare(&now, schedule).is_lt() {
            _ if spot.time.is_alongside(&now, schedule) => Phase::Now,
            true => Phase::Done,
            false => Phase::Later,
        };
    }
    spots.iter().position(|spot| match &spot.point {
        Some(point) => *point == place.cursor,
        None => spot.time.compare(&now, schedule).is_eq(),
    })
}

/// Tiles are shaded like a chequerboard, by the parity of the tile loops that change within the picture.
fn number_tiles(spots: &mut [Spot]) {
    let Some(first) = spots.iter().map(|spot| spot.tile.clone()).max_by_key(Vec::len) else { return };
    let changes =
        |&level: &usize| spots.iter().any(|spot| spot.tile.get(level).is_some_and(|&value| value != first[level]));
    let levels: Vec<usize> = (0..first.len()).rev().filter(changes).take(2).collect();
    let mut numbers = HashMap::new();
    for spot in spots.iter_mut().filter(|spot| !spot.tile.is_empty()) {
        let parity = |level: &usize| spot.tile.get(*level).map_or(0, |value| value.rem_euclid(2) as usize);
        let shade = levels.iter().rev().fold(0, |shade, level| 2 * shade + parity(level));
        let count = numbers.len();
        spot.dot.tile = Some(Tile { number: *numbers.entry(spot.tile.clone()).or_insert(count), shade });
    }
}

fn links(
    scene: &Scene,
    check: &PairCheck,
    space: Space,
    cursor: &Point,
    ends: &[End],
    spots: &[Spot],
) -> Result<Vec<Link>> {
    let mut links = Vec::new();
    for end in ends {
        let Some(other) = scene.point(&end.other)? else { continue };
        let (source, sink) = if end.incoming { (&other, cursor) } else { (cursor, &other) };
        let (from, to) = (scene.coordinates(source.leaf, space)?, scene.coordinates(sink.leaf, space)?);
        let shared = from.iter().zip(&to).take_while(|(a, b)| a.loop_id == b.loop_id && a.name == b.name);
        let iterators: Vec<String> = other.iterators.iter().map(i64::to_string).collect();
        links.push(Link {
            kind: end.kind,
            incoming: end.incoming,
            other: format!("S{}({})", end.other.statement, iterators.join(",")),
            element: end.element.clone(),
            distance: shared
                .map(|(a, b)| {
                    let ahead = scene.value(&b.value, &sink.iterators) - scene.value(&a.value, &source.iterators);
                    if a.descending { -ahead } else { ahead }
                })
                .collect(),
            broken: check.is_broken(source, sink, end.kind, end.array),
            dot: spots.iter().position(|spot| spot.point.as_ref() == Some(&other)),
        });
    }
    links.sort_by_key(|link| (!link.broken, link.kind, link.dot.is_none()));
    Ok(links)
}

/// One arrow for each pair of dots: the cursor's links, then dependences between other neighbours.
fn arrows(check: &PairCheck, wanted: Arrows, links: &[Link], cursor: Option<usize>, spots: &[Spot]) -> Vec<Arrow> {
    let of_link = |link: &Link| {
        let (from, to) = if link.incoming { (link.dot?, cursor?) } else { (cursor?, link.dot?) };
        Some(Arrow { from, to, kind: link.kind, broken: link.broken })
    };
    let mut arrows: Vec<Arrow> = links.iter().filter_map(of_link).collect();
    if wanted == Arrows::All || (wanted == Arrows::Cursor && check.has_objections()) {
        arrows
            .extend(between_neighbours(check, spots).into_iter().filter(|arrow| arrow.broken || wanted == Arrows::All));
    }
    let mut joined = HashSet::new();
    arrows.retain(|arrow| joined.insert((arrow.from, arrow.to)));
    arrows
}

fn between_neighbours(check: &PairCheck, spots: &[Spot]) -> Vec<Arrow> {
    let mut in_cell: HashMap<(usize, usize), Vec<usize>> = HashMap::new();
    for (index, Spot { dot, .. }) in spots.iter().enumerate() {
        in_cell.entry((dot.row, dot.column)).or_default().push(index);
    }
    let mut arrows = Vec::new();
    for (a, Spot { dot, point, .. }) in spots.iter().enumerate() {
        let (row, column) = (dot.row, dot.column);
        let onward = [(row, column + 1), (row + 1, column.wrapping_sub(1)), (row + 1, column), (row + 1, column + 1)];
        for &b in onward.iter().filter_map(|cell| in_cell.get(cell)).flatten() {
            let judged = point.as_ref().zip(spots[b].point.as_ref()).and_then(|(a, b)| check.between(a, b));
            arrows.extend(judged.map(|(forward, kind, broken)| {
                let (from, to) = if forward { (a, b) } else { (b, a) };
                Arrow { from, to, kind, broken }
            }));
        }
    }
    arrows
}
