use std::collections::BTreeSet;
use std::rc::Rc;

use super::trace::Trace;
use super::*;
use crate::base::input::Input;
use crate::script::parse_script;
use crate::view::picture::{Arrows, DependenceKind, Element, Instance, Memory, Move, Phase, Plot, Space, View};

const ROOM: (u16, u16) = (120, 60);

const CASES: [(&str, &str); 14] = [
    ("matmul", "tile i j k 2; interchange j k"),
    ("gemm", "tile i j k 3"),
    ("syrk", "interchange i j; reverse k"),
    ("trisolve", ""),
    ("lu", "tile i j 2"),
    ("jacobi-1d", "fuse i"),
    ("jacobi-1d", "fuse i; shift S1.i 1; skew i t 2; tile t i 3"),
    ("wavefront", "skew j i 1; interchange i j; parallelize i"),
    ("antidiagonal", "interchange i j"),
    ("transpose", "peel j 1; split i at 2"),
    ("transpose", "schedule '{ S0[i,j] -> [j mod 2, 3i, floor(j/2)] }'"),
    ("fission", "distribute i; vectorize S1.i 4"),
    ("prefix-sum", "interchange i j; reverse i; vectorize i 2"),
    ("matvec", "jam i 2"),
];

struct Case {
    session: Session,
    state: Rc<State>,
    view: View,
}

impl Case {
    fn new(input: &str, script: &str) -> Case {
        let session = Session::open(&Input::named(input)).unwrap();
        let script: Vec<_> = parse_script("test", script).unwrap();
        Case { state: session.state(&script).unwrap(), session, view: View::default() }
    }

    fn of_loops(loops: &str, script: &str) -> Case {
        let file = tempfile::Builder::new().suffix(".c").tempfile().unwrap();
        let source =
            format!("void f(long n, double A[n][n], double x[n]) {{\n#pragma scop\n{loops}\n#pragma endscop\n}}\n");
        std::fs::write(&file, source).unwrap();
        Case::new(file.path().to_str().unwrap(), script)
    }

    fn sized(mut self, size: i64) -> Case {
        self.view.sizes = self.state.scop().params.iter().map(|param| (param.name.clone(), size)).collect();
        self
    }

    fn press_in(&mut self, (width, height): (u16, u16), moves: &[Move]) -> Picture {
        let request = Request { width, height, view: self.view.clone(), moves: moves.to_vec(), serial: 0 };
        let picture = draw(&self.session, &self.state, &request).unwrap_or_else(|error| panic!("{error}: {request:?}"));
        self.view = picture.view.clone();
        picture
    }

    fn press(&mut self, moves: &[Move]) -> Picture {
        self.press_in(ROOM, moves)
    }

    fn plot(&mut self, moves: &[Move]) -> Plot {
        match self.press(moves).body {
            Body::Plot(plot) => plot,
            other => panic!("{other:?}"),
        }
    }

    fn memory(&mut self, moves: &[Move]) -> Memory {
        self.view.memory = true;
        match self.press(moves).body {
            Body::Memory(memory) => memory,
            other => panic!("{other:?}"),
        }
    }

    fn walk(&mut self, forward: bool) -> Vec<Instance> {
        let mut navigator = Navigator::new(&self.session, &self.state, self.view.clone()).unwrap();
        navigator = navigator.moved(if forward { Move::First } else { Move::Last }).unwrap();
        let mut visited: Vec<Instance> = Vec::new();
        while visited.last() != navigator.view.cursor.as_ref() {
            visited.extend(navigator.view.cursor.clone());
            navigator = navigator.moved(Move::Step(if forward { 1 } else { -1 })).unwrap();
        }
        visited
    }
}

/// The rows of a plot, with `mark` for each dot and `.` where there is none.
fn rows(plot: &Plot, mark: impl Fn(&crate::view::picture::Dot) -> char) -> Vec<String> {
    let slots = usize::from(plot.pitch.slots);
    let mut rows = vec![vec!['.'; plot.columns.len() * slots]; plot.rows.len()];
    for dot in &plot.dots {
        rows[dot.row][dot.column * slots + dot.slot] = mark(dot);
    }
    rows.into_iter().map(String::from_iter).collect()
}

fn digit(number: usize) -> char {
    char::from_digit(number as u32, 36).unwrap()
}

fn statements(plot: &Plot) -> Vec<String> {
    rows(plot, |dot| digit(dot.statement))
}

#[test]
fn a_triangle_has_its_outer_statements_in_the_margins() {
    let plot = Case::new("trisolve", "").sized(4).plot(&[]);
    assert_eq!(statements(&plot), ["0...2", "01..2", "011.2", "01112"]);
}

#[test]
fn a_skew_shears_the_schedules_axes_and_not_the_sources() {
    let mut case = Case::new("wavefront", "skew j i 1; interchange i j").sized(4);
    assert_eq!(rows(&case.plot(&[]), |dot| digit(dot.rank)), ["0..", "12.", "345", ".67", "..8"]);
    assert_eq!(rows(&case.plot(&[Move::NextSpace]), |dot| digit(dot.rank)), ["013", "246", "578"]);
}

#[test]
fn fused_statements_share_cells_and_others_get_rows() {
    assert_eq!(statements(&Case::new("jacobi-1d", "").sized(4).plot(&[]))[..2], ["00", "11"]);
    assert_eq!(statements(&Case::new("jacobi-1d", "fuse i; shift S1.i 1").sized(4).plot(&[]))[0], "0.01.1");
}

#[test]
fn short_strides_show_their_gaps_and_long_ones_do_not() {
    let strided = |step| Case::of_loops(&format!("for (long i = 1; i < n; i += {step}) x[i] = 0;"), "");
    assert_eq!(statements(&strided(3).sized(9).plot(&[])), ["0..0..0"]);
    let mut sparse = strided(100).sized(250);
    assert_eq!(sparse.plot(&[]).columns, [Some(1), Some(101), Some(201)]);
    assert_eq!(sparse.press(&[Move::First, Move::Across(1)]).cursor.unwrap().name, "S0(i=101)");
}

#[test]
fn empty_and_one_point_domains_are_drawn() {
    assert!(matches!(Case::new("wavefront", "").sized(1).press(&[Move::Step(1)]).body, Body::Empty(_)));
    assert_eq!(statements(&Case::new("wavefront", "").sized(1).plot(&[Move::Grow(1)])), ["0"]);
    assert_eq!(statements(&Case::of_loops("x[0] = 1;", "").plot(&[Move::Down(1), Move::NextRowAxis])), ["0"]);
}

#[test]
fn large_tiles_open_on_a_corner_at_any_size() {
    for mut case in [Case::new("matmul", "tile i j k 256"), Case::new("matmul", "tile i j k 256").sized(1_000_000_000)]
    {
        let plot = case.plot(&[]);
        assert_eq!(plot.dots.iter().map(|dot| dot.tile.unwrap().number).collect::<BTreeSet<_>>().len(), 4);
    }
    assert_eq!(Case::new("convolution", "tile i j 4").plot(&[]).axes(["", "", "", ""]), "i j");
    let last = Case::new("lu", "tile i j 32").sized(1_000_000_000).press(&[Move::Last]).cursor.unwrap();
    assert!(last.name.contains("i=999999999, j=999999999"), "{}", last.name);
}

#[test]
fn whole_tiles_are_points_and_play_one_at_a_time() {
    let mut case = Case::new("syrk", "tile i j 4").sized(10);
    case.view.space = Space::Tiles;
    let phase = |dot: &crate::view::picture::Dot| {
        [(Phase::Done, 'd'), (Phase::Now, 'N')].iter().find(|(p, _)| *p == dot.phase).map_or('l', |p| p.1)
    };
    assert_eq!(rows(&case.plot(&[Move::First, Move::Step(1), Move::Step(1)]), phase), ["d..", "dN.", "lll"]);
}

#[test]
fn lanes_are_those_of_the_generated_code() {
    let plot = Case::new("fission", "distribute i; vectorize S1.i 4").sized(11).plot(&[]);
    assert_eq!(rows(&plot, |dot| if dot.vector { digit(dot.rank) } else { '-' }), ["----------", "aaaabbbb--"]);
}

/// The generated code comes from isl's AST builder, which the picture's stepping does not use.
#[test]
fn stepping_follows_the_generated_code() {
    for (kernel, script) in CASES {
        let mut case = Case::new(kernel, script).sized(5);
        let sizes = vec![5; case.view.sizes.len()];
        let trace = Trace::of(&case.state.ast().unwrap(), &sizes).unwrap();
        let (forward, mut backward) = (case.walk(true), case.walk(false));
        let starts: Vec<usize> =
            forward.iter().map(|at| trace.accesses_of(at.statement, &at.iterators).unwrap().start).collect();
        assert!(starts.is_sorted_by(|a, b| a < b), "{kernel}: {script}");
        assert_eq!(forward.len(), backward.len(), "{kernel}: {script}");
        if !script.contains("vectorize") && !script.contains("jam") {
            let accesses = |at: &Instance| trace.accesses_of(at.statement, &at.iterators).unwrap().len();
            assert_eq!(forward.iter().map(accesses).sum::<usize>(), trace.accesses.len(), "{kernel}: {script}");
            backward.reverse();
            assert_eq!(forward, backward, "{kernel}: {script}");
        }
    }
}

#[test]
fn the_cursor_lists_its_nearest_dependences() {
    let mut case = Case::new("jacobi-1d", "").sized(8);
    case.view.cursor = Some(Instance { statement: 0, iterators: vec![2, 1] });
    let links: Vec<String> = case.press(&[]).cursor.unwrap().links.iter().map(|link| link.text()).collect();
    let flow: Vec<&String> = links.iter().filter(|text| text.starts_with("flow")).collect();
    let expected = [
        "flow A[1] from S1(1,1)  d=(1)",
        "flow A[2] from S1(1,2)  d=(1)",
        "flow B[1] to S1(2,2)  d=(0)",
        "flow B[1] to S1(2,1)  d=(0)",
    ];
    assert_eq!(flow, expected);
}

#[test]
fn arrows_are_red_exactly_where_the_order_is_wrong() {
    let broken = |script: &str| {
        let mut case = Case::new("antidiagonal", script).sized(5);
        case.view.arrows = Arrows::All;
        let arrows = case.plot(&[]).arrows;
        let distinct = |broken| {
            arrows.iter().filter(|a| a.broken == broken).map(|a| (a.from, a.to)).collect::<BTreeSet<_>>().len()
        };
        (distinct(false), distinct(true))
    };
    assert_eq!(broken(""), (9, 0));
    assert_eq!(broken("interchange i j"), (0, 9));
    // Of the rows of 2 by 2 tiles, only arrows that cross into the tile on the left run backward.
    assert_eq!(broken("tile i j 2"), (8, 1));
}

#[test]
fn the_witness_is_shown_as_a_broken_link() {
    let illegal = [
        ("jacobi-1d", "fuse i"),
        ("distance-4", "vectorize i 8"),
        ("wavefront", "parallelize j"),
        ("fission", "reorder S1 S0"),
        ("seidel-2d", "interchange t i"),
    ];
    for (kernel, script) in illegal {
        let picture = Case::new(kernel, script).sized(1).press(&[Move::Witness]);
        let link = &picture.cursor.unwrap().links[0];
        assert!(link.broken && link.kind == DependenceKind::Flow && link.dot.is_some(), "{kernel}: {link:?}");
    }
}

/// With 16 by 16 doubles, A has 64 lines of 32 bytes, and each vector 4.
#[test]
fn an_interchange_cuts_the_misses_to_one_for_each_line() {
    let memory = Case::new("matvec", "interchange i j").memory(&[Move::Cache(1), Move::First]);
    let a = memory.arrays.iter().find(|array| array.name == "A").unwrap();
    assert_eq!((a.misses.lines, a.misses.before, a.misses.after), (16, 256, 64));
    assert_eq!(
        a.rows[0][..5],
        [Element::Miss, Element::Fetched, Element::Fetched, Element::Fetched, Element::Untouched]
    );
    assert_eq!((memory.caches.last().unwrap().before, memory.caches.last().unwrap().after), (72, 72));
}

#[test]
fn any_keys_keep_the_cursor_in_a_window_that_fits() {
    use Move::*;
    let moves = [
        Down(1),
        Down(-8),
        Across(1),
        Across(-1),
        Across(8),
        Slice(1),
        Slice(-1),
        NextSlice,
        Step(1),
        Step(-1),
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
        Statement(1),
        NextParameter,
        Grow(1),
        Grow(-1),
        Halve,
        Cache(9),
        Witness,
        Point { leaf: 1, row: Some(2), column: None },
    ];
    let mut random = fastrand::Rng::with_seed(6);
    for (kernel, script) in CASES {
        let mut case = Case::new(kernel, script);
        for _ in 0..80 {
            let room = (random.u16(..70), random.u16(..24));
            let picture = case.press_in(room, &[random.choice(moves).unwrap()]);
            let Body::Plot(plot) = &picture.body else { continue };
            assert!(plot.cursor.is_some(), "{kernel}: {script}: {picture:?}");
            let width = plot.pitch.labels + plot.columns.len() as u16 * plot.pitch.column() - plot.pitch.gutter;
            let height = 2 + (plot.rows.len() as u16 - 1) * plot.pitch.row;
            assert!(room.0 < 30 || room.1 < 5 || (width <= room.0 && height <= room.1), "{room:?}: {picture:?}");
        }
    }
}

#[test]
fn an_illegal_schedule_is_drawn_broken_without_a_cursor() {
    let mut illegal = 0;
    for kernel in crate::base::kernels::all() {
        let session = Session::open(&Input::named(kernel.name)).unwrap();
        for script in ["reverse t", "reverse i", "reverse j", "reverse k", "parallelize i", "vectorize i 8", "fuse i"] {
            let Ok(state) = session.state(&parse_script("test", script).unwrap()) else { continue };
            let picture = draw(&session, &state, &Request { width: 84, height: 33, ..Request::default() }).unwrap();
            let Body::Plot(plot) = &picture.body else { panic!("{}: {script}", kernel.name) };
            let is_legal = state.judgement().is_legal();
            assert_eq!(plot.arrows.iter().any(|arrow| arrow.broken), !is_legal, "{}: {script}", kernel.name);

            assert_eq!((&picture.view.cursor, &picture.view.axes, picture.view.sizes.len()), (&None, &None, 0));
            illegal += usize::from(!is_legal);
        }
    }
    assert!(illegal > 40, "{illegal}");
}

#[test]
fn the_memory_view_counts_what_the_cache_command_does() {
    for (kernel, script, shape) in [("transpose", "tile i j 8", "512,2,32"), ("matmul", "transpose B", "1024,1,64")] {
        let (mut case, shape) = (Case::new(kernel, script), shape.parse().unwrap());
        let picture = case.press(&[Move::Shape(Some(shape)), Move::Last]);
        let Body::Memory(memory) = &picture.body else { panic!("{:?}", picture.body) };
        let sizes: Vec<i64> = picture.sizes.iter().map(|(_, size)| *size).collect();
        let (counted, shown) = (case.session.misses(&case.state, shape, &sizes).unwrap(), memory.caches[memory.chosen]);
        let (before, after) = (counted.original.total, counted.scheduled.total);
        assert_eq!((memory.shape, shown.before, shown.after), (shape, before.misses, after.misses));
        assert_eq!(
            (shown.compulsory, shown.capacity, shown.conflict),
            (after.compulsory, after.capacity, after.conflict)
        );
        assert!(after.conflict > 0 && memory.sets.len() as u64 == shape.sets());
        assert!(memory.sets.iter().all(|set| set.lines.len() as u64 == shape.ways));
        let last = memory.uses.last().unwrap();
        assert!(last.element.starts_with(&memory.sets[last.set as usize].lines[0]));
    }
}
