//! An SVG sheet that grows to hold what is drawn on it. Lengths are in pixels.

use super::escaped;

pub type Position = (f64, f64);

pub const MARGIN: f64 = 18.0;
pub const LINE: f64 = 19.0;
/// The advance of the 13-pixel monospace font, rounded up.
pub const CHARACTER: f64 = 8.0;
pub const RADIUS: f64 = 5.5;

/// After the circle, a point's shapes: the corners of a regular polygon, and its turn in corners.
const POLYGONS: [(u32, f64); 5] = [(4, 0.5), (3, 0.0), (3, 0.5), (5, 0.0), (4, 0.0)];

#[derive(Default)]
pub struct Sheet {
    shapes: String,
    width: f64,
    pub height: f64,
}

pub struct Stroke {
    pub colour: &'static str,
    pub width: f64,
    pub dashes: &'static str,
    pub opacity: f64,
}

fn pair((x, y): Position) -> String {
    format!("{x:.1} {y:.1}")
}

impl Sheet {
    fn add(&mut self, shape: String, (right, bottom): Position) {
        self.shapes += &shape;
        self.shapes.push('\n');
        (self.width, self.height) = (self.width.max(right), self.height.max(bottom));
    }

    /// `anchor` is SVG's `start`, `middle` or `end`.
    pub fn text(&mut self, (x, y): Position, anchor: &str, colour: &str, text: &str) {
        let right = x + text.chars().count() as f64 * if anchor == "start" { CHARACTER } else { CHARACTER / 2.0 };
        let shape = format!(r#"<text x="{x}" y="{y}" text-anchor="{anchor}" fill="{colour}">{}</text>"#, escaped(text));
        self.add(shape, (right, y));
    }

    /// A line of text below everything so far.
    pub fn caption(&mut self, colour: &str, text: &str) {
        self.text((MARGIN, self.height + LINE), "start", colour, text);
    }

    pub fn rectangle(&mut self, (x, y): Position, (width, height): (f64, f64), style: &str) {
        let shape = format!(r#"<rect x="{x}" y="{y}" width="{width}" height="{height}" {style}/>"#);
        self.add(shape, (x + width, y + height));
    }

    pub fn line(&mut self, from: Position, to: Position, style: &str) {
        self.add(format!(r#"<path d="M{}L{}" {style}/>"#, pair(from), pair(to)), (from.0.max(to.0), from.1.max(to.1)));
    }

    pub fn circle(&mut self, (x, y): Position, radius: f64, style: &str) {
        self.add(format!(r#"<circle cx="{x}" cy="{y}" r="{radius}" {style}/>"#), (x + radius, y + radius));
    }

    pub fn point(&mut self, (x, y): Position, shape: usize, colour: &str, filled: bool) {
        let style = format!(r#"fill="{}" stroke="{colour}" stroke-width="1.6""#, if filled { colour } else { "#fff" });
        let Some(&(corners, turn)) = shape.checked_sub(1).and_then(|polygon| POLYGONS.get(polygon)) else {
            return self.circle((x, y), RADIUS, &style);
        };
        let corner = |at: u32| {
            let (sin, cos) = ((f64::from(at) + turn) * std::f64::consts::TAU / f64::from(corners)).sin_cos();
            pair((x + 1.25 * RADIUS * sin, y - 1.25 * RADIUS * cos))
        };
        let corners: Vec<String> = (0..corners).map(corner).collect();
        self.add(format!(r#"<path d="M{}z" {style}/>"#, corners.join("L")), (x + RADIUS, y + RADIUS));
    }

    /// From the edge of one point to the edge of another; a bent one passes beside what is between them.
    pub fn arrow(&mut self, from: Position, to: Position, bent: bool, stroke: Stroke) {
        let length = (to.0 - from.0).hypot(to.1 - from.1).max(1.0);
        let bend = if bent { (length / 4.0).clamp(20.0, 30.0) / length } else { 0.0 };
        let via = ((from.0 + to.0) / 2.0 + (to.1 - from.1) * bend, (from.1 + to.1) / 2.0 - (to.0 - from.0) * bend);
        let inward = |end: Position, by: f64| {
            let share = (RADIUS + by) / (via.0 - end.0).hypot(via.1 - end.1).max(1.0);
            (end.0 + (via.0 - end.0) * share, end.1 + (via.1 - end.1) * share)
        };
        let (start, tip, base) = (inward(from, 2.0), inward(to, 2.5), inward(to, 9.5));
        let wing = |side: f64| pair((base.0 + (base.1 - tip.1) * side, base.1 + (tip.0 - base.0) * side));
        let Stroke { colour, width, dashes, opacity } = stroke;
        let shaft = format!(
            r#"<path d="M{}Q{} {}" fill="none" stroke="{colour}" stroke-width="{width}" stroke-dasharray="{dashes}"/>"#,
            pair(start),
            pair(via),
            pair(base)
        );
        let head = format!(r#"<path d="M{}L{}L{}z" fill="{colour}"/>"#, pair(tip), wing(0.5), wing(-0.5));
        self.add(format!(r#"<g opacity="{opacity}">{shaft}{head}</g>"#), (from.0.max(to.0), from.1.max(to.1)));
    }

    pub fn finish(self, title: &str) -> String {
        let (width, height) = ((self.width + MARGIN).ceil(), (self.height + MARGIN).ceil());
        format!(
            r##"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}"
role="img" font-family="ui-monospace, 'DejaVu Sans Mono', Menlo, Consolas, monospace" font-size="13">
<title>{}</title>
<rect width="100%" height="100%" fill="#fff"/>
{}</svg>
"##,
            escaped(title),
            self.shapes
        )
    }
}
