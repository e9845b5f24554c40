//! Where a program spends its time: the text of `perf report` or `perf script`, or gcov's counts as text or JSON.

use std::collections::{BTreeMap, HashMap};
use std::io::Read;
use std::ops::RangeInclusive;
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::base::diag::{Diagnostic, Result, bail};
use crate::base::{files, limits};

#[derive(Clone, Default)]
pub struct Profile {
    /// By the file's last name, then by its path as the profile has it.
    lines: HashMap<PathBuf, BTreeMap<PathBuf, BTreeMap<u32, f64>>>,
    /// What has no line: by the function's last name, then by its qualified one.
    functions: HashMap<String, BTreeMap<Vec<String>, f64>>,
    total: f64,
    /// Its weights are how often each line ran.
    has_counts: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Heat {
    /// Of the whole profile, from 0 to 1.
    pub share: f64,
    pub share_of: Extent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Extent {
    Loop,
    /// The profile has no lines for it.
    Function,
    /// Nor does it have the function, which may have been put in line in these.
    Callers,
}

#[derive(Deserialize)]
struct Coverage {
    files: Vec<CoveredFile>,
}

#[derive(Deserialize)]
struct CoveredFile {
    file: String,
    lines: Vec<CoveredLine>,
}

#[derive(Deserialize)]
struct CoveredLine {
    line_number: u32,
    count: f64,
}

/// One of `perf script`.
#[derive(Default)]
struct Sample<'a> {
    weight: f64,
    symbol: Option<&'a str>,
    place: Option<(&'a str, u32)>,
    /// The innermost frame is complete, and callers follow.
    is_closed: bool,
}

/// The parts of a function's name, without its type, arguments and what a compiler adds to a copy of it.
pub fn qualified(symbol: &str) -> Vec<String> {
    let symbol = symbol.replace("(anonymous namespace)::", "");
    let (name, operator) =
        symbol.split_once("::operator").map_or((&*symbol, None), |(name, _)| (name, Some("operator")));
    let mut depth = 0;
    let is_outside = |c: &char| {
        depth += i32::from("<[".contains(*c));
        let is_outside = depth == 0;
        depth -= i32::from(">]".contains(*c));
        is_outside
    };
    let name: String = name.chars().filter(is_outside).collect();
    let name = name.split(['(', '.', '@']).next().unwrap_or_default().split_whitespace().last().unwrap_or_default();
    name.split("::").chain(operator).map(String::from).collect()
}

/// `file.c:12`
fn place(text: &str) -> Option<(&str, u32)> {
    let (file, line) = text.split(" (").next()?.trim().rsplit_once(':')?;
    Some((file, line.parse().ok().filter(|line| *line > 0 && file.contains('.') && !file.ends_with(':'))?))
}

/// `55e4ff51518f hot+0x23 (/usr/bin/p)`
fn frame(text: &str) -> Option<&str> {
    let (address, rest) = text.trim().split_once(' ')?;
    let symbol = rest.trim().strip_suffix(')').and_then(|it| it.rsplit_once(" (")).map_or(rest, |(symbol, _)| symbol);
    u64::from_str_radix(address, 16).ok().and(symbol.split("+0x").next())
}

/// gcov's `12`, `12*`, `1.2k` or `#####`.
fn count(text: &str) -> Option<f64> {
    let text = text.trim().trim_end_matches('*');
    let scale = text.chars().last().and_then(|last| "kMGTPE".find(last));
    match scale {
        _ if ["-", "#####", "====="].contains(&text) => Some(0.0),
        Some(power) => text[..text.len() - 1].parse::<f64>().ok().map(|value| value * 1000f64.powi(power as i32 + 1)),
        None => text.parse().ok(),
    }
}

impl Profile {
    /// A folder stands for gcov's files in it.
    pub fn read(paths: &[PathBuf]) -> Result<Profile> {
        let mut profile = Profile::default();
        for path in paths {
            let is_gcovs = |file: &PathBuf| file.to_string_lossy().trim_end_matches(".json.gz").ends_with(".gcov");
            let mut files: Vec<PathBuf> = match path.read_dir() {
                Ok(entries) => entries.flatten().map(|entry| entry.path()).filter(is_gcovs).collect(),
                Err(_) => vec![path.clone()],
            };
            files.sort();
            files.iter().try_for_each(|file| profile.add_file(file))?;
            if profile.total <= 0.0 {
                let error = Diagnostic::new(format!("{} has no samples or counts", path.display()));
                return Err(error.note("give the text of `perf report --stdio` or `perf script`, or what gcov writes"));
            }
        }
        Ok(profile)
    }

    fn add_file(&mut self, path: &Path) -> Result<()> {
        let mut bytes = files::read_within(path, limits::PROJECT_BYTES)?;
        if bytes.starts_with(b"\x1f\x8b") {
            let mut plain = Vec::new();
            let read =
                flate2::read::MultiGzDecoder::new(&bytes[..]).take(limits::PROJECT_BYTES + 1).read_to_end(&mut plain);
            if read.map_err(|error| files::failure("unpack", path, &error))? as u64 > limits::PROJECT_BYTES {
                bail!("{} unpacks to more than the limit of {} MiB", path.display(), limits::PROJECT_BYTES >> 20);
            }
            bytes = plain;
        }
        if bytes.starts_with(b"PERFILE") {
            let error = Diagnostic::new(format!("{} is perf's own data", path.display()));
            return Err(error.note("give the text that `perf report --stdio --sort sym,srcline` prints from it"));
        }
        let text = files::text(&bytes);
        self.has_counts = text.trim_start().starts_with('{') || text.contains(" 0:Source:");
        if text.trim_start().starts_with('{') {
            let read = self.add_gcov_json(&text);
            read.map_err(|error| Diagnostic::new(format!("{} is not gcov's JSON: {error}", path.display())))?;
        } else if text.contains(" 0:Source:") {
            self.add_gcov(&text);
        } else if text.lines().any(|line| line.split_whitespace().next().is_some_and(|word| percent(word).is_some())) {
            self.add_perf_report(&text);
        } else {
            self.add_perf_script(&text);
        }
        Ok(())
    }

    fn add(&mut self, weight: f64, symbol: Option<&str>, place: Option<(&str, u32)>) {
        if !weight.is_normal() || weight < 0.0 {
            return;
        }
        self.total += weight;
        if let Some((file, line)) = place {
            let path: PathBuf = Path::new(file).components().filter(|it| matches!(it, Component::Normal(_))).collect();
            let namesakes = self.lines.entry(path.file_name().unwrap_or_default().into()).or_default();
            *namesakes.entry(path).or_default().entry(line).or_default() += weight;
        } else if let Some(name) = symbol.map(qualified) {
            let namesakes = self.functions.entry(name.last().cloned().unwrap_or_default()).or_default();
            *namesakes.entry(name).or_default() += weight;
        }
    }

    fn add_gcov_json(&mut self, text: &str) -> serde_json::Result<()> {
        for coverage in serde_json::Deserializer::from_str(text).into_iter::<Coverage>() {
            for CoveredFile { file, lines } in coverage?.files {
                lines.iter().for_each(|line| self.add(line.count, None, Some((&file, line.line_number))));
            }
        }
        Ok(())
    }

    fn add_gcov(&mut self, text: &str) {
        let (mut file, mut last) = ("", 0);
        for line in text.lines() {
            let [times, number, rest] = line.splitn(3, ':').collect::<Vec<_>>()[..] else { continue };
            match (count(times), number.trim().parse::<u32>(), rest.strip_prefix("Source:")) {
                (_, Ok(0), Some(source)) => (file, last) = (source, 0),
                // A template's lines come again for each instantiation, after their sums.
                (Some(times), Ok(number), _) if number > last => {
                    last = number;
                    self.add(times, None, Some((file, number)));
                }
                _ => {}
            }
        }
    }

    fn add_perf_report(&mut self, text: &str) {
        // With call graphs, the function's own share follows that with its children.
        let own = usize::from(text.lines().any(|line| line.starts_with('#') && line.contains("Children")));
        for line in text.lines() {
            let shares: Vec<f64> = line.split_whitespace().map_while(percent).collect();
            let symbol = line.split_once("[.] ").and_then(|(_, rest)| rest.split("  ").next());
            let place = line.split_whitespace().rev().find_map(place);
            shares.get(own).into_iter().for_each(|share| self.add(*share, symbol, place));
        }
    }

    fn add_perf_script(&mut self, text: &str) {
        let mut sample = Sample::default();
        for line in text.lines().filter(|line| !line.starts_with('#') && !line.trim().is_empty()) {
            // A sample starts with `COMMAND PID TIME: PERIOD EVENT:`. Its first frame is there, or on the next line.
            if let Some((head, rest)) = line.rsplit_once(": ").or(line.strip_suffix(':').map(|head| (head, ""))) {
                self.add(sample.weight, sample.symbol, sample.place);
                let period = head.split_whitespace().rev().nth(1).and_then(|word| word.parse::<u64>().ok());
                let weight = period.filter(|_| head.contains(": ")).unwrap_or(1) as f64;
                sample = Sample { weight, symbol: frame(rest), ..Sample::default() };
            } else if let Some(symbol) = frame(line) {
                if sample.symbol.is_some() && !line.starts_with('\t') {
                    self.add(sample.weight, sample.symbol, sample.place);
                    sample = Sample::default();
                }
                sample.is_closed = sample.symbol.is_some();
                (sample.weight, sample.symbol) = (sample.weight.max(1.0), sample.symbol.or(Some(symbol)));
            } else if !sample.is_closed {
                sample.place = sample.place.or(place(line));
            }
        }
        self.add(sample.weight, sample.symbol, sample.place);
        if self.lines.is_empty() && self.functions.is_empty() {
            self.total = 0.0;
        }
    }

    /// The weights of a file's lines.
    fn lines_of(&self, file: &str) -> Vec<&BTreeMap<u32, f64>> {
        let file = files::resolved(Path::new(file));
        // The profile may come from another folder or machine, so the paths that agree furthest from the end count.
        let agreement = |path: &Path| path.iter().rev().zip(file.iter().rev()).take_while(|(a, b)| a == b).count();
        let namesakes = || self.lines.get(Path::new(file.file_name().unwrap_or_default())).into_iter().flatten();
        let is_another = |path: &Path| [Path::new("/").join(path), path.to_owned()].iter().any(|it| it.is_file());
        let best = namesakes().map(|(path, _)| agreement(path)).max();
        let own =
            namesakes().filter(|(path, _)| file.ends_with(path) || Some(agreement(path)) == best && !is_another(path));
        own.map(|(_, lines)| lines).collect()
    }

    /// A loop's header runs once more than its body each time that the loop does.
    pub fn trips(&self, file: &str, lines: RangeInclusive<u32>) -> Option<i64> {
        let counts = *self.lines_of(file).first().filter(|_| self.has_counts)?;
        let (header, body) = (counts.get(lines.start())?, counts.range(lines.clone()).nth(1)?.1);
        (header > body).then(|| (body / (header - body)).round() as i64)
    }

    /// What has no line.
    fn in_function(&self, function: &str) -> f64 {
        let name = qualified(function);
        let namesakes = name.last().and_then(|last| self.functions.get(last)).into_iter().flatten();
        let own = namesakes.filter(|(theirs, _)| theirs.ends_with(&name) || name.ends_with(theirs));
        own.fold(0.0, |sum, (_, weight)| sum + weight)
    }

    pub fn heat<'a>(
        &self,
        file: &str,
        function: &str,
        lines: RangeInclusive<u32>,
        callers: &dyn Fn(&str) -> &'a [String],
    ) -> Heat {
        let in_loop = self
            .lines_of(file)
            .into_iter()
            .flat_map(|all| all.range(lines.clone()))
            .fold(0.0, |sum, (_, weight)| sum + weight);
        let (in_function, mut in_callers) = (self.in_function(function), 0.0);
        let mut open: Vec<&String> = callers(function).iter().filter(|_| in_loop + in_function == 0.0).collect();
        let mut seen = std::collections::HashSet::new();
        while let Some(caller) = open.pop() {
            if seen.insert(caller) {
                let own = self.in_function(caller);
                in_callers += own;
                open.extend(callers(caller).iter().filter(|_| own == 0.0));
            }
        }
        let (weight, share_of) = match () {
            () if in_callers > 0.0 => (in_callers, Extent::Callers),
            () if in_function > in_loop => (in_function, Extent::Function),
            () => (in_loop, Extent::Loop),
        };
        Heat { share: weight / self.total, share_of }
    }
}

fn percent(word: &str) -> Option<f64> {
    word.strip_suffix('%')?.replace(',', ".").parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_symbol_loses_its_types_and_suffixes() {
        let names = [
            ("blur.constprop.0", "blur"),
            ("main._omp_fn.1", "main"),
            ("float gfx::Image<std::pair<int, int> >::blur<3>(float const*) const [clone .isra.0]", "gfx Image blur"),
            ("(anonymous namespace)::Fir::operator()(int)", "Fir operator"),
        ];
        names.iter().for_each(|(symbol, parts)| assert_eq!(qualified(symbol).join(" "), *parts));
    }
}
