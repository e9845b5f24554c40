//! A sheet of shapes that grows to hold what is drawn on it. Lengths are in pixels, and y runs down.

pub type Position = (f64, f64);
/// Six hexadecimal digits.
pub type Colour = &'static str;

pub const MARGIN: f64 = 18.0;
pub const LINE: f64 = 19.0;
/// The advance of the 13-pixel monospace font, rounded up.
pub const CHARACTER: f64 = 8.0;
pub const RADIUS: f64 = 5.5;
/// A caption may be this many characters long even below a narrower picture.
const CAPTION: f64 = 48.0;

/// After the circle, a point's shapes: the corners of a regular polygon, and its turn in corners.
const POLYGONS: [(u32, f64); 5] = [(4, 0.5), (3, 0.0), (3, 0.5), (5, 0.0), (4, 0.0)];

#[derive(Default)]
pub struct Sheet {
    pub shapes: Vec<Shape>,
    pub width: f64,
    pub height: f64,
}

pub struct Shape {
    pub form: Form,
    /// A circle's centre, a text's anchor, or the points of a path. A curve has one control point.
    pub points: Vec<Position>,
    pub fill: Option<Colour>,
    pub stroke: Option<Stroke>,
}

pub enum Form {
    Text(String, Anchor),
    Circle(f64),
    Polygon,
    Line,
    Curve,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Anchor {
    Start,
    Middle,
    End,
}

#[derive(Clone, Copy)]
pub struct Stroke {
    pub colour: Colour,
    pub width: f64,
    /// The length of a dash, and of the gap after it.
    pub dashes: Option<(f64, f64)>,
}

impl Stroke {
    pub fn solid(colour: Colour, width: f64) -> Stroke {
        Stroke { colour, width, dashes: None }
    }
}

impl Sheet {
    fn add(&mut self, form: Form, points: Vec<Position>, fill: Option<Colour>, stroke: Option<Stroke>) {
        let (right, below) = match &form {
            Form::Text(text, Anchor::Start) => (CHARACTER * text.chars().count() as f64, 0.0),
            Form::Text(text, Anchor::Middle) => (CHARACTER / 2.0 * text.chars().count() as f64, 0.0),
            Form::Circle(radius) => (*radius, *radius),
            _ => (0.0, 0.0),
        };
        for (x, y) in &points {
            (self.width, self.height) = (self.width.max(x + right), self.height.max(y + below));
        }
        self.shapes.push(Shape { form, points, fill, stroke });
    }

    pub fn text(&mut self, at: Position, anchor: Anchor, colour: Colour, text: &str) {
        self.add(Form::Text(text.to_owned(), anchor), vec![at], Some(colour), None);
    }

    /// Lines of text below everything so far.
    pub fn caption(&mut self, colour: Colour, text: &str) {
        let (room, mut lines) = (((self.width - MARGIN) / CHARACTER).max(CAPTION) as usize, Vec::<String>::new());
        for word in text.split(' ') {
            match lines.last_mut().filter(|line| line.chars().count() + word.chars().count() < room) {
                Some(line) => *line += &format!(" {word}"),
                None => lines.push(word.to_owned()),
            }
        }
        lines.iter().for_each(|line| self.text((MARGIN, self.height + LINE), Anchor::Start, colour, line));
    }

    pub fn rectangle(&mut self, (x, y): Position, (width, height): (f64, f64), fill: Colour, stroke: Stroke) {
        let corners = vec![(x, y), (x + width, y), (x + width, y + height), (x, y + height)];
        self.add(Form::Polygon, corners, Some(fill), Some(stroke));
    }

    pub fn line(&mut self, from: Position, to: Position, stroke: Stroke) {
        self.add(Form::Line, vec![from, to], None, Some(stroke));
    }

    pub fn point(&mut self, (x, y): Position, shape: usize, colour: Colour) {
        let Some(&(corners, turn)) = shape.checked_sub(1).and_then(|polygon| POLYGONS.get(polygon)) else {
            return self.add(Form::Circle(RADIUS), vec![(x, y)], Some(colour), None);
        };
        let corner = |at: u32| {
            let (sin, cos) = ((f64::from(at) + turn) * std::f64::consts::TAU / f64::from(corners)).sin_cos();
            (x + 1.25 * RADIUS * sin, y - 1.25 * RADIUS * cos)
        };
        self.add(Form::Polygon, (0..corners).map(corner).collect(), Some(colour), None);
    }

    /// From the edge of one point to the edge of another. It passes `bend` to the side of the middle between them.
    pub fn arrow(&mut self, from: Position, to: Position, bend: f64, stroke: Stroke) {
        let share = 2.0 * bend / (to.0 - from.0).hypot(to.1 - from.1).max(1.0);
        let via = ((from.0 + to.0) / 2.0 + (to.1 - from.1) * share, (from.1 + to.1) / 2.0 - (to.0 - from.0) * share);
        let inward = |end: Position, by: f64| {
            let share = (RADIUS + by) / (via.0 - end.0).hypot(via.1 - end.1).max(1.0);
            (end.0 + (via.0 - end.0) * share, end.1 + (via.1 - end.1) * share)
        };
        let (start, tip, base) = (inward(from, 2.0), inward(to, 2.0), inward(to, 8.5));
        let wing = |side: f64| (base.0 + (base.1 - tip.1) * side, base.1 + (tip.0 - base.0) * side);
        self.add(Form::Curve, vec![start, via, base], None, Some(stroke));
        self.add(Form::Polygon, vec![tip, wing(0.45), wing(-0.45)], Some(stroke.colour), None);
    }

    /// Puts another sheet to the right of everything so far.
    pub fn append(&mut self, other: Sheet) {
        let left = if self.shapes.is_empty() { 0.0 } else { self.width + MARGIN };
        for Shape { form, points, fill, stroke } in other.shapes {
            self.add(form, points.into_iter().map(|(x, y)| (x + left, y)).collect(), fill, stroke);
        }
    }
}
