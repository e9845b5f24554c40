use std::rc::Rc;

use super::*;
use crate::base::input::Input;
use crate::explore::{Session, State};
use crate::script::parse_script;
use crate::tui::keys::binding::lookup;

/// A pane with the worker's part played in this process.
struct Bench {
    session: Session,
    state: Rc<State>,
    pane: Pane,
    area: Rect,
}

impl Bench {
    fn new(kernel: &str, script: &str, (width, height): (u16, u16)) -> Bench {
        let session = Session::open(&Input::named(kernel)).unwrap();
        let script: Vec<_> = parse_script("test", script).unwrap();
        let state = session.state(&script).unwrap();
        let mut bench = Bench { session, state, pane: Pane::default(), area: Rect::new(3, 2, width, height) };
        bench.answer();
        bench
    }

    fn draw(&self) -> Picture {
        crate::picture::draw(&self.session, &self.state, &self.pane.request(self.area)).unwrap()
    }

    fn answer(&mut self) {
        self.pane.receive(self.draw());
    }

    fn press(&mut self, keys: &str) {
        keys.split(' ').for_each(|key| self.pane.act(lookup(KEYS, key).unwrap()));
    }

    fn cursor(&self) -> &str {
        &self.pane.picture.as_ref().unwrap().cursor.as_ref().unwrap().name
    }

    /// Also checks that nothing is drawn outside the pane.
    fn screen(&self, ascii: bool) -> String {
        let mut theme = Theme::default();
        theme.ascii = ascii;
        let mut buffer = Buffer::empty(Rect::new(0, 0, self.area.right() + 2, self.area.bottom() + 2));
        self.pane.render(self.area, &mut buffer, &theme);
        assert!(buffer.area.positions().all(|at| self.area.contains(at) || buffer[at] == Default::default()));
        let line = |y| (self.area.left()..self.area.right()).map(|x| buffer[(x, y)].symbol()).collect::<String>();
        (self.area.top()..self.area.bottom()).map(|y| format!("{}\n", line(y).trim_end())).collect()
    }
}

#[test]
fn screens() {
    let mut screens = String::new();
    for (kernel, script, size, keys, ascii) in [
        ("trisolve", "", (36, 14), "", false),
        ("matmul", "tile i j k 32; interchange j k; vectorize j 4", (90, 16), "", false),
        ("matmul", "tile i j k 32; interchange j k; vectorize j 4", (90, 16), "", true),
        ("wavefront", "skew j i 1; tile i j 4", (90, 18), "m", false),
        ("wavefront", "skew j i 1; interchange i j", (50, 18), "m N", false),
        ("antidiagonal", "interchange i j", (50, 20), "", true),
        ("jacobi-1d", "fuse i; shift S1.i 1", (90, 16), "", false),
        ("matvec", "interchange i j", (100, 17), "M", false),
        ("wavefront", "", (50, 6), "{ { {", false),
    ] {
        let mut bench = Bench::new(kernel, script, size);
        keys.split_terminator(' ').for_each(|key| bench.press(key));
        bench.answer();
        screens +=
            &format!("== {kernel}: {script} [{keys}] {}\n{}\n", bench.pane.title(), bench.screen(ascii).trim_end());
    }
    insta::assert_snapshot!(screens);
}

#[test]
fn keys_that_outrun_the_worker_are_applied_once_each() {
    let mut bench = Bench::new("transpose", "", (40, 16));
    bench.press("g l");
    let (early, asked) = (bench.draw(), bench.pane.request(bench.area));
    bench.pane.receive(early.clone());
    assert!(asked == bench.pane.request(bench.area), "an answer must not raise a new question");
    bench.press("l");
    let late = bench.draw();
    bench.press("j");
    bench.pane.receive(late);
    bench.pane.receive(early);
    bench.answer();
    assert_eq!(bench.cursor(), "S0(i=1, j=2)");
}

#[test]
fn playing_starts_at_the_first_instance_and_stops_at_the_last() {
    let mut bench = Bench::new("transpose", "interchange i j", (40, 16));
    bench.press("{ { p");
    let mut played = Vec::new();
    bench.answer();
    while bench.pane.tick_interval().is_some() {
        played.push(bench.cursor().to_owned());
        bench.pane.tick();
        bench.answer();
    }
    assert_eq!(played, ["S0(i=0, j=0)", "S0(i=1, j=0)", "S0(i=0, j=1)", "S0(i=1, j=1)"]);
}

#[test]
fn a_click_lands_on_the_point_under_it() {
    let mut bench = Bench::new("trisolve", "", (60, 30));
    let screen = bench.screen(false);
    let (y, line) = screen.lines().enumerate().find(|(_, line)| line.trim_start().starts_with('6')).unwrap();
    bench.pane.click(line.chars().position(|c| c == '△').unwrap() as u16, y as u16);
    bench.answer();
    assert_eq!(bench.cursor(), "S2(i=6)");
}

/// After a resize, the old picture is drawn into the new area until the next one comes.
#[test]
fn any_picture_stays_inside_any_area() {
    let mut random = fastrand::Rng::with_seed(2);
    for (kernel, script) in [("gemm", "tile i j k 4; vectorize j 2"), ("jacobi-1d", "fuse i"), ("lu", "reverse j")] {
        let mut bench = Bench::new(kernel, script, (80, 24));
        for _ in 0..120 {
            bench.area = Rect::new(3, 2, random.u16(..100), random.u16(..25));
            bench.screen(false);
            let action = random.choice(KEYS).unwrap().action;
            if action != Action::Move(Move::Double) {
                bench.pane.act(action);
            }
            bench.answer();
            assert!(bench.screen(true).chars().all(|c| c.is_ascii() || c == '…'));
        }
    }
}
