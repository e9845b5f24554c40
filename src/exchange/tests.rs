//! Round trips, run in this process because there are hundreds of them.

use std::fs;

use super::*;
use crate::base::shared::shared_files;
use crate::model::Access;
use crate::model::{Body, Expr, ExprKind};
use crate::poly::{Dim, Map};

const JSCOP: &str = include_str!("../../tests/formats/smooth.jscop");
const OPENSCOP: &str = include_str!("../../tests/formats/steps.scop");

fn opened(name: &str, text: &str) -> Result<Opened> {
    open_bytes(&Input::named(name), name, text.as_bytes())
}

fn current(opened: &Opened) -> &Schedule {
    opened.start.as_ref().unwrap_or(&opened.scop.original)
}

fn both_formats(opened: &Opened) -> Result<[String; 2]> {
    let jscop = write_jscop(opened, &opened.scop, current(opened), &[])?;
    Ok([jscop.text, write_openscop(opened, &opened.scop, current(opened), &[])?.text])
}

/// The floating-point operations and calls of a body, with their types, in order.
fn operations(body: &Body) -> Vec<String> {
    let Body::Actions(actions) = body else { return Vec::new() };
    let mut all = Vec::new();
    let mut visit = |expr: &Expr| match &expr.kind {
        ExprKind::Binary(op, ..) if expr.ty.is_float() => all.push(format!("{op:?} {:?}", expr.ty)),
        ExprKind::Call(name, _) => all.push(name.clone()),
        _ => {}
    };
    actions.iter().for_each(|action| action.walk(&mut |action| action.expr().walk(&mut visit)));
    all
}

/// The same instances in the same order, touching the same elements, with bodies where there were some.
fn assert_same_meaning(a: &Scop, b: &Scop, what: &str) {
    assert_eq!(a.statements.len(), b.statements.len(), "{what}");
    let (times_a, times_b) = (a.original.flat_maps(), b.original.flat_maps());
    let as_a = |map: &Map| {
        let renamed =
            a.params.iter().enumerate().fold(map.clone(), |map, (at, p)| map.set_dim_name(Dim::Param, at, &p.name));
        renamed.intersect_params(&a.context)
    };
    let touched = |scop: &Scop, at: usize, access: &Access| {
        let all = scop.statements[at].accesses.iter().filter(|other| other.kind == access.kind);
        let same = all.filter(|other| other.subscripts.len() == access.subscripts.len());
        same.fold(as_a(&access.relation).none(), |union, other| union.union(&as_a(&other.relation)))
    };
    for (at, (x, y)) in a.statements.iter().zip(&b.statements).enumerate() {
        let timed = |times: &[Map], domain| as_a(&times[at].intersect_domain(domain));
        assert!(timed(&times_a, &x.domain).is_equal(&timed(&times_b, &y.domain)).unwrap(), "{what}: order of S{at}");
        for access in x.accesses.iter().chain(&y.accesses) {
            assert!(touched(a, at, access).is_equal(&touched(b, at, access)).unwrap(), "{what}: {}", access.text);
        }
        assert!(x.body == Body::Opaque || y.body != Body::Opaque, "{what}: body of S{at}");
        assert!(x.body == Body::Opaque || operations(&x.body) == operations(&y.body), "{what}: body of S{at}");
    }
}

fn assert_converts(first: &Opened, what: &str) {
    for text in both_formats(first).unwrap_or_else(|error| panic!("{what}: {error}")) {
        let second = opened("written", &text).unwrap_or_else(|error| panic!("{what}: {error}"));
        assert_same_meaning(&first.scop, &second.scop, what);
    }
}

#[test]
fn every_public_jscop_opens_is_written_back_unchanged_and_converts() {
    for path in shared_files("jscop") {
        let (name, text) = (path.display().to_string(), fs::read_to_string(&path).unwrap());
        let first = opened(&name, &text).unwrap_or_else(|error| panic!("{error}"));
        let json = |text: &str| serde_json::from_str::<serde_json::Value>(text).unwrap();
        assert_eq!(json(&both_formats(&first).unwrap()[0]), json(&text), "{name}");
        assert_converts(&first, &name);
    }
}

#[test]
fn every_public_openscop_region_opens_and_converts() {
    for path in shared_files("openscop") {
        let (name, text) = (path.display().to_string(), fs::read_to_string(&path).unwrap());
        for scop in 1..=text.matches("\n<OpenScop>").count().max(1) {
            let input = Input { scop: Some(scop), ..Input::named(&name) };
            let first = open_bytes(&input, &name, text.as_bytes()).unwrap_or_else(|error| panic!("{error}"));
            let [jscop, back] = both_formats(&first).unwrap_or_else(|error| panic!("{name}: {error}"));
            let second =
                open_bytes(&input, "written", back.as_bytes()).unwrap_or_else(|error| panic!("{name}: {error}"));
            assert_eq!((&first.no_code, first.start.is_some()), (&second.no_code, second.start.is_some()), "{name}");
            assert_same_meaning(&first.scop, &second.scop, &name);
            let converted = opened("converted", &jscop).unwrap_or_else(|error| panic!("{name}: {error}"));
            assert_same_meaning(&first.scop, &converted.scop, &name);
        }
    }
}

#[test]
fn our_own_samples_convert() {
    assert_converts(&opened("smooth.jscop", JSCOP).unwrap(), "smooth.jscop");
    assert_converts(&opened("steps.scop", OPENSCOP).unwrap(), "steps.scop");
}

/// Bodies are written as C and read by our own parser, which must agree with the C reader on them.
#[test]
fn regions_of_c_convert_with_their_bodies() {
    let kernels = kernels::all().into_iter().map(|kernel| kernel.name.to_string());
    let programs = shared_files("c").into_iter().map(|path| path.display().to_string());
    for name in kernels.chain(programs.filter(|name| !name.contains("refuse_"))) {
        let input = Input { scop: Some(1), ..Input::named(&name) };
        let (file, bytes) = load(&input).unwrap();
        assert_converts(&open_bytes(&input, &file, &bytes).unwrap_or_else(|error| panic!("{error}")), &name);
    }
}

#[test]
fn files_as_people_save_them_read_the_same() {
    for (name, text) in [("smooth.jscop", JSCOP), ("steps.scop", OPENSCOP)] {
        let plain = opened(name, text).unwrap();
        let variants = [
            text.replace('\n', "\r\n"),
            format!("\u{feff}{text}"),
            text.replace('\n', " \t\n\n"),
            text.trim_end().replace("\n1 ", "\n\t1\t"),
        ];
        for variant in variants {
            assert_same_meaning(&plain.scop, &opened("no-extension", &variant).unwrap().scop, name);
        }
    }
}
