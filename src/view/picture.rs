//! What the Domain pane asks for, and the picture that it gets.

use serde::{Deserialize, Serialize};

pub use crate::cost::{Outcome, Shape};
pub use crate::deps::DependenceKind;

/// A view, and the keys pressed since it was drawn. Only the worker knows where a key leads, so keys
/// pile up here until a picture answers them; a request that is dropped for a newer one loses nothing.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Request {
    /// The room for the drawing, in character cells.
    pub width: u16,
    pub height: u16,
    pub view: View,
    pub moves: Vec<Move>,
    /// How many moves were made in all, these included.
    pub serial: u64,
}

/// Folding answered moves into the view does not make a new question.
impl PartialEq for Request {
    fn eq(&self, other: &Request) -> bool {
        (self.width, self.height, self.serial) == (other.width, other.height, other.serial)
    }
}

/// All that the user has chosen. It holds names and instances, so it outlives a change of schedule.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct View {
    pub space: Space,
    pub memory: bool,
    pub arrows: Arrows,
    pub ranks: bool,
    /// The loops that run down and across; the innermost two if none are chosen.
    pub axes: Option<(String, String)>,
    /// Which of the sliced loops the slice keys change, from the innermost.
    pub slice: usize,
    pub sizes: Vec<(String, i64)>,
    /// The parameter that the size keys change; all of them if none.
    pub parameter: Option<usize>,
    /// Which of the simulated caches the arrays show; if none, the one on which the schedule has most effect.
    pub cache: Option<usize>,
    /// The cache to simulate; if none, several small ones with a single set.
    pub shape: Option<Shape>,
    pub statement: Option<usize>,
    /// None until the user moves: the picture then picks a telling point.
    pub cursor: Option<Instance>,
    /// The statement that gives the axes, and the slices that the cursor's statement lacks.
    pub lead: Option<Instance>,
    /// The first row and column that were drawn.
    pub corner: Option<(i64, i64)>,
    /// The tile sizes for which the cursor was placed.
    pub tiles: Vec<i64>,
    /// The user is reshaping the picture, so the cursor stays where it is whatever the tiles.
    pub is_held: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Space {
    /// The axes are the schedule's loops.
    #[default]
    Scheduled,
    /// The axes are the source's iterators.
    Original,
    /// The axes are the tile loops, and each point is a whole tile.
    Tiles,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Arrows {
    /// The cursor's dependences, and broken ones between any neighbours.
    #[default]
    Cursor,
    All,
    None,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Instance {
    pub statement: usize,
    pub iterators: Vec<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Move {
    /// Only asks again, for a view that has changed in some other way.
    Stay,
    Down(i64),
    Across(i64),
    Slice(i64),
    NextSlice,
    /// Along the order of execution.
    Step(i64),
    /// One step forward, or from the last instance to the first.
    Play,
    First,
    Last,
    NextRowAxis,
    NextColumnAxis,
    NextSpace,
    Memory,
    NextArrows,
    Ranks,
    NextStatement,
    Statement(usize),
    NextParameter,
    Grow(i64),
    Double,
    Halve,
    /// Shows this one of the simulated caches.
    Cache(usize),
    /// Shows the arrays under this cache.
    Shape(Option<Shape>),
    Witness,
    Point {
        leaf: usize,
        row: Option<i64>,
        column: Option<i64>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Picture {
    /// The request's view after its moves.
    pub view: View,
    pub serial: u64,
    /// The last move was a step past the last instance.
    pub at_end: bool,
    pub sizes: Vec<(String, i64)>,
    /// The loops that are held fixed, outermost first.
    pub slices: Vec<Slice>,
    pub cursor: Option<Cursor>,
    pub body: Body,
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Body {
    Plot(Plot),
    Memory(Memory),
    /// Why there is nothing to draw.
    Empty(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Slice {
    pub name: String,
    pub value: i64,
    pub chosen: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cursor {
    pub statement: usize,
    pub iterators: Vec<i64>,
    /// Such as `S0(i=3, j=4)`.
    pub name: String,
    /// The counters of the schedule's loops when it runs.
    pub time: Vec<(String, i64)>,
    pub writes: Vec<String>,
    pub reads: Vec<String>,
    /// Broken ones first.
    pub links: Vec<Link>,
}

/// A dependence between the cursor and the nearest instance at its other end.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Link {
    pub kind: DependenceKind,
    /// The other instance must run first.
    pub incoming: bool,
    pub other: String,
    pub element: String,
    /// How many iterations the sink comes after the source, in each loop that both have in this space.
    pub distance: Vec<i64>,
    pub broken: bool,
    /// The other instance's dot, if it is in the window.
    pub dot: Option<usize>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Plot {
    pub down: Option<Axis>,
    pub across: Option<Axis>,
    pub rows: Vec<Row>,
    /// None for a margin, which holds statements that are outside the loop.
    pub columns: Vec<Option<i64>>,
    pub dots: Vec<Dot>,
    pub cursor: Option<usize>,
    pub arrows: Vec<Arrow>,
    /// The statements that are drawn; the place in this list picks the shape.
    pub statements: Vec<usize>,
    /// How many other statements there are.
    pub hidden: usize,
    pub pitch: Pitch,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Axis {
    pub name: String,
    /// What the loop counts, if that is not its own iterator.
    pub formula: Option<String>,
    pub descending: bool,
    /// The domain goes on after the window.
    pub continues: bool,
}

/// How the plot is laid on character cells.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Pitch {
    /// The width of the row labels.
    pub labels: u16,
    /// The width of a dot, and how many stand side by side in a column.
    pub dot: u16,
    pub slots: u16,
    /// The space between two columns.
    pub gutter: u16,
    /// Lines for each row.
    pub row: u16,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Row {
    pub value: Option<i64>,
    /// Loops that are not fused get rows of their own, named after their first statement.
    pub statement: Option<usize>,
    /// Rows of different nests are in different panels.
    pub panel: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Dot {
    pub row: usize,
    pub column: usize,
    pub slot: usize,
    pub statement: usize,
    pub leaf: usize,
    pub phase: Phase,
    /// Its place in the order of execution among the dots, from 0. Lanes of one vector share a rank.
    pub rank: usize,
    pub tile: Option<Tile>,
    pub vector: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tile {
    pub number: usize,
    /// From 0 to 3, different for neighbouring tiles.
    pub shade: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Phase {
    Done,
    /// The cursor, the other lanes of its vector, and the same point in other parallel iterations.
    Now,
    Later,
}

/// A dependence between two dots.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Arrow {
    pub from: usize,
    pub to: usize,
    pub kind: DependenceKind,
    pub broken: bool,
}

/// The arrays at the cursor's moment, under a cache whose sets drop their least recently used line.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Memory {
    /// That of the chosen cache.
    pub shape: Shape,
    pub arrays: Vec<ArrayWindow>,
    /// As many as fit.
    pub sets: Vec<CacheSet>,
    /// The cursor's accesses, in their order.
    pub uses: Vec<Use>,
    /// The misses of the whole run, for several sizes of cache.
    pub caches: Vec<Misses>,
    /// The cache that `arrays` shows.
    pub chosen: usize,
    /// Accesses and misses up to the cursor, if the simulation reached it.
    pub so_far: Option<(u64, u64)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Misses {
    pub lines: u64,
    pub before: u64,
    pub after: u64,
    /// These three add up to `after`.
    pub compulsory: u64,
    pub capacity: u64,
    pub conflict: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CacheSet {
    pub number: u64,
    /// The array of each line that it holds, the most recently used first.
    pub lines: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Use {
    pub element: String,
    pub set: u64,
    pub outcome: Outcome,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ArrayWindow {
    pub name: String,
    /// The subscripts of the first element shown.
    pub start: Vec<i64>,
    pub rows: Vec<Vec<Element>>,
    pub misses: Misses,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Element {
    Untouched,
    /// It was used, and its line has left the cache.
    Evicted,
    /// Its line is in the cache, but it has not been used yet.
    Fetched,
    Cached,
    /// The cursor uses it now.
    Hit,
    Miss,
}

impl Element {
    pub const LEGEND: [(Element, &'static str); 5] = [
        (Element::Hit, "hit"),
        (Element::Miss, "miss"),
        (Element::Cached, "cached"),
        (Element::Fetched, "fetched"),
        (Element::Evicted, "evicted"),
    ];
}

/// Such as `n=8 m=8`.
pub fn assignments(values: &[(String, i64)]) -> String {
    values.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(" ")
}

impl Link {
    /// Such as `flow A[2][3] from S0(2,3) (1,0)`.
    pub fn text(&self) -> String {
        let end = if self.incoming { "from" } else { "to" };
        let broken = if self.broken { "broken " } else { "" };
        format!("{broken}{} {} {end} {}{}", self.kind.name(), self.element, self.other, self.distance_text())
    }

    /// Without the instance at the other end.
    pub fn short_text(&self) -> String {
        let (kind, end) =
            (if self.broken { "broken" } else { self.kind.name() }, if self.incoming { "in" } else { "out" });
        format!("{kind} {} {end} {}", self.element, self.distance_text().trim_start())
    }

    fn distance_text(&self) -> String {
        let distance: Vec<String> = self.distance.iter().map(i64::to_string).collect();
        if distance.is_empty() { String::new() } else { format!("  d=({})", distance.join(",")) }
    }
}

impl ArrayWindow {
    /// The name, with the first element's subscripts if the window does not start at the array's start.
    pub fn title(&self) -> String {
        let start = self.start.iter().filter(|_| self.start.iter().any(|&index| index != 0));
        start.fold(self.name.clone(), |title, index| format!("{title}[{index}]"))
    }
}

impl Pitch {
    pub fn column(self) -> u16 {
        self.dot * self.slots + self.gutter
    }
}

impl Plot {
    /// Which shape a statement's points have.
    pub fn shape(&self, statement: usize) -> usize {
        self.statements.iter().position(|&drawn| drawn == statement).unwrap_or(0)
    }

    /// The names of the axes, each with the direction in which its loop runs.
    pub fn axes(&self, [down, up, right, left]: [&str; 4]) -> String {
        let name = |axis: &Axis, forward, backward| {
            format!("{}{}", axis.name, if axis.descending { backward } else { forward })
        };
        let names = self.down.iter().map(|axis| name(axis, down, up));
        names.chain(self.across.iter().map(|axis| name(axis, right, left))).collect::<Vec<_>>().join(" ")
    }

    /// Such as `axis j counts i + j`.
    pub fn formulas(&self) -> impl Iterator<Item = String> {
        let formula = |axis: &Axis| Some(format!("axis {} counts {}", axis.name, axis.formula.as_ref()?));
        self.down.iter().chain(&self.across).filter_map(formula)
    }

    /// Pairs of dots that are side by side, or one above the other in the same panel.
    pub fn neighbours(&self) -> Vec<(&Dot, &Dot)> {
        let at: std::collections::HashMap<_, _> =
            self.dots.iter().map(|dot| ((dot.row, dot.column, dot.slot), dot)).collect();
        let mut pairs = Vec::new();
        for dot in &self.dots {
            let next = [(dot.row, dot.column + 1, dot.slot), (dot.row + 1, dot.column, dot.slot)];
            let next = next.iter().filter_map(|place| at.get(place).copied());
            pairs.extend(next.filter(|next| self.rows[next.row].panel == self.rows[dot.row].panel).map(|n| (dot, n)));
        }
        pairs
    }
}

impl Dot {
    pub fn is_across_a_border_from(&self, other: &Dot) -> bool {
        self.tile.zip(other.tile).is_some_and(|(a, b)| a.number != b.number)
    }

    pub fn shares_a_vector_with(&self, other: &Dot) -> bool {
        self.vector && other.vector && self.rank == other.rank
    }
}

impl Picture {
    /// Such as `S0, i=3`.
    pub fn title(&self) -> String {
        let view = match (&self.body, self.view.space) {
            (Body::Memory(_), _) => Some("memory"),
            (_, Space::Original) => Some("source axes"),
            (_, Space::Tiles) => Some("tiles"),
            (_, Space::Scheduled) => None,
        };
        let several = self.slices.len() > 1;
        let slices = self.slices.iter().map(|slice| match slice.chosen && several {
            true => format!("[{}={}]", slice.name, slice.value),
            false => format!("{}={}", slice.name, slice.value),
        });
        let statement = self.cursor.iter().map(|cursor| format!("S{}", cursor.statement));
        statement.chain(slices).chain(view.map(str::to_owned)).collect::<Vec<_>>().join(", ")
    }
}
