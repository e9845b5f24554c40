//! The estimate for a schedule beside that for the source, and a roofline with each step that has been timed.

use serde::{Deserialize, Serialize};

use super::page::{Part, Study, assignments};
use crate::base::diag::Result;
use crate::base::typography::rounded;
use crate::cost::{Bound, Estimate, hertz};
use crate::explore::Session;
use crate::script::Command;

const COLUMNS: usize = 56;
const ROWS: usize = 13;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Timed {
    pub script: Vec<Command>,
    pub seconds: f64,
    /// The source's time over this one.
    pub speedup: f64,
}

/// On the roofline: operations per byte that reaches L1, and operations per second.
struct Point {
    mark: char,
    name: String,
    intensity: f64,
    rate: f64,
}

pub fn study(session: &Session, script: &[Command], timed: &[Timed]) -> Result<Study> {
    let (state, sizes, processor) = (session.state(script)?, session.sizes(), session.processor());
    let (source, own) = (session.estimate(&*session.state(&[])?, &sizes)?, session.estimate(&state, &sizes)?);
    let at = if sizes.is_empty() { String::new() } else { format!(" at {}", assignments(state.scop(), &sizes)) };
    let mut study = Study::new(format!("Estimated cost{at}"));
    let caches = processor.caches.map(|cache| format!("{}", cache.bytes / 1024.0)).join(", ");
    study.text(format!(
        "The schedule is bound by {}. The model takes {} registers of {} bytes, and caches of {caches} KiB. \
         It ranks schedules; only `bench` says how long one takes.",
        own.bound.words(),
        processor.registers,
        processor.vector_bytes
    ));
    let row = |name: &str, value: &dyn Fn(&Estimate) -> f64| {
        vec![name.to_owned(), rounded(value(&source)), rounded(value(&own))]
    };
    let mut rows = vec![row("operations", &|it| it.operations)];
    for (cache, name) in ["bytes from L2", "bytes from L3", "bytes from memory"].into_iter().enumerate() {
        rows.push(row(name, &|it| it.traffic[cache]));
    }
    rows.extend(
        Bound::ALL
            .iter()
            .enumerate()
            .map(|(at, bound)| row(&format!("cycles of {}", bound.words()), &|it| it.busy[at])),
    );
    rows.push(row("cycles in all, as these overlap", &|it| it.cycles));
    study.table(&["", "source", "schedule"], rows);
    if own.operations == 0.0 {
        return Ok(study);
    }

    let point = |mark, name: String, estimate: &Estimate, seconds: f64| Point {
        mark,
        name,
        intensity: (estimate.operations / estimate.traffic[0].max(1.0)).min(64.0),
        rate: estimate.operations / seconds,
    };
    let mut points = vec![point('*', "this schedule, estimated".to_owned(), &own, own.cycles / hertz())];
    points.extend(timed.first().map(|it| point('s', "the source, timed".to_owned(), &source, it.seconds * it.speedup)));
    for (mark, Timed { script, seconds, .. }) in ('1'..='9').chain('A'..='Z').zip(timed) {
        let Ok(state) = session.state(script) else { continue };
        let name = script.last().map_or("no step, timed".to_owned(), |last| format!("after `{last}`, timed"));
        points.push(point(mark, name, &session.estimate(&state, &sizes)?, *seconds));
    }
    let bytes = state.scop().arrays.iter().map(|array| array.element.bytes()).max().unwrap_or(8);
    let peak = hertz() * processor.peak(bytes.into(), state.fastmath().has("contract"));
    study.heading("Roofline of one core");
    let slopes = processor.caches.map(|cache| hertz() * cache.bandwidth);
    study.parts.push(Part::Lines(roofline(&points, peak, slopes)));
    let legend = |it: &Point| vec![it.mark.to_string(), it.name.clone(), rounded(it.intensity), rounded(it.rate)];
    study.table(&["", "", "operations/byte", "operations/s"], points.iter().map(legend).collect());
    study.text("The roof `-` is the arithmetic's limit. Below it, `/` limits data that comes from L2, `:` from L3 and `.` from memory.");
    Ok(study)
}

/// Both axes are logarithmic.
fn roofline(points: &[Point], peak: f64, slopes: [f64; 3]) -> Vec<String> {
    let (left, right) = (-6.0, 6.0);
    let top = points.iter().map(|it| it.rate).fold(peak, f64::max).log2();
    let bottom = points.iter().map(|it| it.rate).fold(peak / 64.0, f64::min).log2().min(top - 6.0);
    let place = |value: f64, from: f64, to: f64, count: usize| {
        ((value.log2() - from) / (to - from) * (count - 1) as f64).round()
    };
    let mut grid = vec![vec![' '; COLUMNS]; ROWS];
    let mut put = |intensity: f64, rate: f64, mark: char| {
        if let Some(row) = grid.get_mut(place(rate, top, bottom, ROWS) as usize) {
            row[(place(intensity, left, right, COLUMNS) as usize).min(COLUMNS - 1)] = mark;
        }
    };
    for intensity in (0..COLUMNS).map(|column| (left + (right - left) * column as f64 / (COLUMNS - 1) as f64).exp2()) {
        for (slope, mark) in slopes.into_iter().zip(['/', ':', '.']).rev() {
            put(intensity, peak.min(slope * intensity), if slope * intensity < peak { mark } else { '-' });
        }
    }
    points.iter().for_each(|it| put(it.intensity, it.rate, it.mark));
    let line = |(at, row): (usize, Vec<char>)| {
        let rate = (top + (bottom - top) * at as f64 / (ROWS - 1) as f64).exp2();
        let label = if at % 4 == 0 { format!("{}/s", rounded(rate)) } else { String::new() };
        format!("{label:>9} |{}", String::from_iter(row)).trim_end().to_owned()
    };
    let (axis, half) = ("-".repeat(COLUMNS), COLUMNS / 2 - 1);
    let scale = [format!("{:9} +{axis}", ""), format!("{:11}{:<half$}{:<half$}64", "", "1/64", "1 operation per byte")];
    grid.into_iter().enumerate().map(line).chain(scale).collect()
}
