//! Lays statements out in rows and columns, and picks the part that fits the pane.

use std::rc::Rc;

use super::frame::{Frame, Place};
use super::scene::{Coordinate, Scene};
use super::shape::Shape;
use crate::base::diag::Result;
use crate::view::picture::{Arrows, Pitch, Row, Space, View};

/// More statements than this cannot be told apart, so only those next to the cursor's are drawn.
const MOST_LAYERS: usize = 6;
/// Strides up to this are drawn with their gaps; longer ones would leave the window empty.
const VISIBLE_STRIDE: i64 = 4;
/// The fewest rows or columns for which wide spacing is worth its room.
const ROOMY_ROWS: usize = 5;
const ROOMY_COLUMNS: usize = 8;
/// The room after the last column, to show that the domain goes on.
const ELLIPSIS: usize = 2;

/// A leaf that is drawn.
pub struct Layer {
    pub leaf: usize,
    pub coordinates: Vec<Coordinate>,
    pub shape: Rc<Shape>,
    /// For each coordinate, its position in the frame.
    pub positions: Vec<usize>,
    /// Which of its coordinates are the axes.
    pub down: Option<usize>,
    pub across: Option<usize>,
    /// Layers that share the loop of the rows are in one panel; if they share that of the columns too, in one band.
    pub panel: usize,
    pub band: usize,
    pub slot: usize,
    /// For a layer outside the loop of the columns: whether it comes before it.
    pub margin: Option<bool>,
}

/// The values along one axis.
#[derive(Clone, Copy)]
pub struct Span {
    pub low: i64,
    pub high: i64,
    pub stride: i64,
}

pub struct Window {
    pub layers: Vec<Layer>,
    /// Each with its band.
    pub rows: Vec<(Row, usize)>,
    pub columns: Vec<Option<i64>>,
    pub spans: (Option<Span>, Option<Span>),
    pub pitch: Pitch,
    pub corner: (i64, i64),
}

impl Span {
    fn count(self) -> usize {
        (self.high.abs_diff(self.low) / self.stride as u64) as usize + 1
    }

    /// At most `count` values around `cursor`, from `start` on if that keeps the cursor away from the edge.
    fn visible(self, count: usize, cursor: i64, start: Option<i64>) -> Vec<i64> {
        let count = count.clamp(1, self.count()) as i64;
        let index = |value: i64| (value - self.low).div_euclid(self.stride);
        let (cursor, margin) = (index(cursor), i64::from(count > 3));
        let start = start.map_or(cursor - (count - 1) / 2, index).clamp(cursor + margin - (count - 1), cursor - margin);
        let start = start.clamp(0, self.count() as i64 - count);
        (start..start + count).map(|index| self.low + index * self.stride).collect()
    }

    fn digits(self, cursor: i64) -> usize {
        // Only values near the cursor are labelled.
        let near = [cursor.saturating_sub(100 * self.stride), cursor.saturating_add(100 * self.stride)];
        near.iter().map(|value| value.clamp(&self.low, &self.high).to_string().len()).max().unwrap_or(1)
    }
}

fn gcd(a: i64, b: i64) -> i64 {
    if b == 0 { a.abs() } else { gcd(b, a % b) }
}

fn span<'a>(parts: impl Iterator<Item = (&'a Layer, Option<usize>)>) -> Result<Option<Span>> {
    let mut all: Option<Span> = None;
    for (layer, coordinate) in parts.filter_map(|(layer, coordinate)| Some((layer, coordinate?))) {
        let Some((low, high)) = layer.shape.extent(coordinate)? else { continue };
        let stride = if low == high { 0 } else { layer.shape.stride(coordinate)? };
        all = Some(all.map_or(Span { low, high, stride }, |all| Span {
            low: all.low.min(low),
            high: all.high.max(high),
            stride: gcd(gcd(all.stride, stride), all.low - low),
        }));
    }
    Ok(all.map(|all| Span { stride: if all.stride > VISIBLE_STRIDE { all.stride } else { 1 }, ..all }))
}

/// The leaves that can be drawn in the frame, nearest to the cursor's first.
fn drawable(scene: &Scene, frame: &Frame, place: &Place) -> Result<Vec<Layer>> {
    let mut leaves: Vec<usize> = (0..scene.schedule.leaves.len()).collect();
    leaves.sort_by_key(|&leaf| (leaf != place.cursor.leaf, leaf != place.lead.leaf, leaf.abs_diff(place.cursor.leaf)));
    let mut layers = Vec::new();
    for leaf in leaves.into_iter().take(if frame.space == Space::Tiles { 1 } else { 4 * MOST_LAYERS }) {
        let coordinates = scene.coordinates(leaf, frame.space)?;
        let Some(positions) = frame.positions(&coordinates) else { continue };
        let own = |axis: Option<usize>| positions.iter().position(|&position| Some(position) == axis);
        let (down, across, shape) = (own(frame.down), own(frame.across), scene.shape(leaf, &coordinates)?);
        let margin = (frame.across.is_some() && across.is_none()).then_some(leaf < place.lead.leaf);
        layers.push(Layer { leaf, coordinates, shape, positions, down, across, panel: 0, band: 0, slot: 0, margin });
        if layers.len() == MOST_LAYERS {
            break;
        }
    }
    Ok(layers)
}

/// The place of `key` in `known`, which it joins if it is new.
fn number<T: PartialEq>(known: &mut Vec<T>, key: T) -> usize {
    known.iter().position(|other| *other == key).unwrap_or_else(|| {
        known.push(key);
        known.len() - 1
    })
}

fn arrange(scene: &Scene, layers: &mut [Layer]) {
    layers.sort_by_key(|layer| layer.leaf);
    let id = |layer: &Layer, axis: Option<usize>| axis.map(|axis| layer.coordinates[axis].loop_id);
    let mut panels = Vec::new();
    for layer in layers.iter_mut() {
        let down = id(layer, layer.down);
        layer.panel = number(&mut panels, (down, id(layer, layer.across).filter(|_| down.is_none())));
    }
    for panel in 0..panels.len() {
        let (mut bands, mut slots) = (Vec::new(), std::collections::HashMap::new());
        for layer in layers.iter_mut().filter(|layer| layer.panel == panel) {
            layer.band = match layer.margin {
                None => number(&mut bands, id(layer, layer.across)),
                Some(_) => bands.len().saturating_sub(1),
            };
            layer.slot = number(slots.entry((layer.band, layer.margin)).or_default(), scene.statement(layer.leaf));
        }
    }
}

struct Panel {
    span: Option<Span>,
    /// The first statement of each band.
    bands: Vec<usize>,
}

impl Panel {
    fn rows(&self, values: usize) -> usize {
        self.bands.len() * self.span.map_or(1, |span| span.count().min(values))
    }
}

fn panels(scene: &Scene, layers: &[Layer]) -> Result<Vec<Panel>> {
    let panel = |panel: usize| {
        let own = || layers.iter().filter(move |layer| layer.panel == panel);
        let first = |band| own().filter(|layer| layer.band == band).min_by_key(|layer| layer.margin.is_some());
        let bands = (0..).map_while(first).map(|layer| scene.statement(layer.leaf)).collect();
        Ok(Panel { span: span(own().map(|layer| (layer, layer.down)))?, bands })
    };
    (0..layers.iter().map(|layer| layer.panel + 1).max().unwrap_or(0)).map(panel).collect()
}

/// How many values of the row loop each panel can show in `rows` rows.
fn values_fitting(panels: &[Panel], rows: usize) -> usize {
    (1..=rows)
        .take_while(|&values| panels.iter().map(|panel| panel.rows(values)).sum::<usize>() <= rows)
        .last()
        .unwrap_or(0)
}

/// The layers and their panels. If all cannot get enough lines, only the cursor's panel is kept.
fn stack(scene: &Scene, frame: &Frame, place: &Place, lines: usize) -> Result<(Vec<Layer>, Vec<Panel>)> {
    let mut layers = drawable(scene, frame, place)?;
    arrange(scene, &mut layers);
    let all = panels(scene, &layers)?;
    if values_fitting(&all, lines) >= tallest(&all).min(ROOMY_ROWS) {
        return Ok((layers, all));
    }
    let own = layers.iter().find(|layer| layer.leaf == place.cursor.leaf).map(|layer| layer.panel);
    layers.retain(|layer| Some(layer.panel) == own);
    arrange(scene, &mut layers);
    let kept = panels(scene, &layers)?;
    Ok((layers, kept))
}

fn tallest(panels: &[Panel]) -> usize {
    panels.iter().filter_map(|panel| panel.span).map(Span::count).max().unwrap_or(1)
}

/// The rows, each with its band, and whether a line is left between them for arrows.
/// Seeing the whole domain matters more than that line, unless there are many arrows to draw.
fn rows(panels: &[Panel], lines: usize, cursor: i64, view: &View, many_arrows: bool) -> (Vec<(Row, usize)>, bool) {
    let (spaced, tight) = (values_fitting(panels, lines.div_ceil(2)), values_fitting(panels, lines));
    let bands = panels.iter().map(|panel| panel.bands.len()).max().unwrap_or(1);
    let is_spaced = match many_arrows {
        _ if spaced >= tallest(panels) => true,
        true => spaced >= 2,
        false => tight < tallest(panels) && spaced * bands >= ROOMY_ROWS && !view.ranks,
    };
    let tagged = bands > 1 || panels.len() > 1;
    let mut rows = Vec::new();
    for (number, panel) in panels.iter().enumerate() {
        for value in visible(panel.span, if is_spaced { spaced } else { tight }, cursor, view.corner.map(|at| at.0)) {
            let row = |first: &usize| Row { value, statement: tagged.then_some(*first), panel: number };
            rows.extend(panel.bands.iter().map(row).zip(0..));
        }
    }
    (rows, is_spaced)
}

/// The columns with their margins, and the widest gutter that leaves enough of them.
fn columns(
    layers: &[Layer],
    span: Option<Span>,
    room: (usize, usize),
    cursor: i64,
    view: &View,
) -> (Vec<Option<i64>>, usize) {
    let (width, cell) = room;
    let [before, after] = [true, false].map(|side| usize::from(layers.iter().any(|layer| layer.margin == Some(side))));
    let fitting = |gutter: usize| ((width + gutter) / (cell + gutter)).saturating_sub(before + after);
    let wanted = span.map_or(1, Span::count).min(ROOMY_COLUMNS);
    let gutter = [3, 2].into_iter().find(|&gutter| fitting(gutter) >= wanted).unwrap_or(1);
    let inner = visible(span, fitting(gutter), cursor, view.corner.map(|at| at.1));
    ([vec![None; before], inner, vec![None; after]].concat(), gutter)
}

/// A missing axis has one place, with no value.
fn visible(span: Option<Span>, count: usize, cursor: i64, start: Option<i64>) -> Vec<Option<i64>> {
    span.map_or(vec![None], |span| span.visible(count, cursor, start).into_iter().map(Some).collect())
}

impl Window {
    pub fn new(scene: &Scene, frame: &Frame, place: &Place, view: &View, room: (usize, usize)) -> Result<Window> {
        let lines = room.1.saturating_sub(1);
        let (layers, panels) = stack(scene, frame, place, lines)?;
        let spans = (span(layers.iter().map(|l| (l, l.down)))?, span(layers.iter().map(|l| (l, l.across)))?);
        let [row, column] = [frame.down, frame.across].map(|axis| axis.map_or(0, |axis| frame.values[axis].1));
        let many_arrows = match view.arrows {
            Arrows::Cursor => !scene.state.judgement().violations().is_empty(),
            arrows => arrows == Arrows::All,
        };
        let (rows, is_spaced) = rows(&panels, lines, row, view, many_arrows);

        let digits = |number: usize| number.to_string().len();
        let names = [frame.down, frame.across].into_iter().flatten().map(|axis| frame.values[axis].0.len() + 2);
        let tag = rows.iter().filter_map(|(row, _)| row.statement).max().map_or(0, |last| digits(last) + 2);
        let labels = (tag + spans.0.map_or(0, |span| span.digits(row)) + 2).max(names.sum::<usize>() + 1);
        let slots = layers.iter().map(|layer| layer.slot + 1).max().unwrap_or(1);
        let most_dots = rows.len() * slots * (spans.1.map_or(1, Span::count).min(room.0 / 3) + 2);
        let dot = if view.ranks { digits(most_dots.min(999)) + usize::from(slots > 1) } else { 1 };
        let width = room.0.saturating_sub(labels + ELLIPSIS);
        let (columns, gutter) = columns(&layers, spans.1, (width, dot * slots), column, view);

        let lead = layers.iter().find(|layer| layer.leaf == place.lead.leaf).map_or(0, |layer| layer.panel);
        let top = rows.iter().filter(|(row, _)| row.panel == lead).find_map(|(row, _)| row.value);
        let corner = (top.unwrap_or(0), columns.iter().flatten().next().copied().unwrap_or(0));
        let [labels, dot, slots, gutter] = [labels, dot, slots, gutter].map(|cells| cells as u16);
        let pitch = Pitch { labels, dot, slots, gutter, row: 1 + u16::from(is_spaced) };
        Ok(Window { layers, rows, columns, spans, pitch, corner })
    }
}
