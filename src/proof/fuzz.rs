//! Seeded mutation of scripts, JSCOP and OpenScop. A damaged text is read, or refused with its place.

use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use fastrand::Rng;

use super::setting;
use crate::base::diag::{Result, Severity};
use crate::base::input::Input;
use crate::base::kernels;
use crate::base::shared::shared_files;
use crate::exchange::described::Source;
use crate::exchange::{self, Opened};
use crate::explore::{Session, What};
use crate::script::{COMMANDS, Command, ScriptFile, parse_script, script_text};

/// Many times the limit on a stage, since the machine may be busy.
const HANG: Duration = Duration::from_secs(600);
const NUMBERS: &str = "0 1 -1 2 7 64 300 1048576 4294967296 9223372036854775807 -9223372036854775808 1e9";
const WORDS: &str =
    "i0 n i S0 [ ] { } ( ) \" ' ; # , . @ x é \0 \u{feff} \r \n null READ DOMAIN <body> floor(i0/0) mod -> and";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Format {
    Script,
    Jscop,
    OpenScop,
}

#[derive(Clone, Copy)]
enum Length {
    Texts(usize),
    Time(Duration),
}

/// An intact text, and the region that it holds or is for.
struct Sample {
    text: String,
    session: Session,
}

#[derive(Debug, Default)]
struct Counts {
    read: usize,
    refused: usize,
}

/// Cuts, repeats, swaps or overwrites a little of `text`, or puts in a piece of `other`.
fn mutated(text: &str, other: &str, rng: &mut Rng) -> String {
    let by_line = rng.u8(..3) == 0;
    let ends = |c: char| if by_line { c == '\n' } else { !c.is_ascii_alphanumeric() };
    let mut pieces: Vec<&str> = text.split_inclusive(ends).chain([""]).collect();
    let (at, second) = (rng.usize(..pieces.len()), rng.usize(..pieces.len()));
    let mut one_of = |all: &'static str| rng.choice(all.split(' ').collect::<Vec<_>>()).unwrap();
    let (word, number) = (one_of(WORDS), one_of(NUMBERS));
    match rng.u8(..12) {
        0 => pieces.truncate(at + 1),
        1 => drop(pieces.remove(at)),
        2 => pieces.insert(at, pieces[at]),
        3 => pieces.swap(at, second),
        4 => pieces.insert(at, word),
        5 => pieces[at] = word,
        6 => pieces.insert(at, rng.choice(other.split_inclusive(ends).collect::<Vec<_>>()).unwrap_or_default()),
        7 => drop(pieces.splice(at..at, std::iter::repeat_n(word, 1 << rng.u8(1..14)))),
        _ => {
            let digits: Vec<_> = text.match_indices(|c: char| c.is_ascii_digit()).collect();
            let Some((at, _)) = rng.choice(digits) else { return format!("{text} {number}") };
            return [&text[..at], number, &text[at + 1..]].concat();
        }
    }
    pieces.concat()
}

fn open(text: &str) -> Result<Opened> {
    exchange::open_bytes(&Input::named("damaged"), "damaged", text.as_bytes())
}

fn samples(format: Format, length: Length) -> Vec<Sample> {
    let kernel = |name: &str| Session::open(&Input::named(name)).unwrap();
    if format == Format::Script {
        let examples = COMMANDS.iter().map(|spec| (spec.example_kernel, spec.example.to_owned()));
        let split =
            "# scopex region: function=matmul loop=1 text=00\n# why\nsplit j at 2*i+nj/2  # 'half'\n\nreverse i\n";
        let scripts = examples.chain([("matmul", split.to_owned())]);
        return scripts.map(|(name, text)| Sample { text, session: kernel(name) }).collect();
    }
    let (what, folder, own) = match format {
        Format::Jscop => (What::Jscop, "jscop", include_str!("../../tests/formats/smooth.jscop")),
        _ => (What::Openscop, "openscop", include_str!("../../tests/formats/steps.scop")),
    };
    let exported = |session: Session| {
        let artefact = session.artefact(&session.state(&[]).unwrap(), what, &Default::default());
        String::from_utf8(artefact.unwrap().bytes).unwrap()
    };
    let mut texts = vec![own.to_owned(), exported(kernel("threshold"))];
    if let Length::Time(_) = length {
        texts.extend(kernels::all().iter().map(|it| exported(kernel(it.name))));
        let public = shared_files(folder).into_iter().map(|path| std::fs::read_to_string(path).unwrap());
        texts.extend(public.filter(|text| text.len() < 6000));
    }
    let sample = |text: String| Sample { session: Session::of(&Input::default(), open(&text).unwrap()).unwrap(), text };
    texts.into_iter().map(sample).collect()
}

/// Panics if a script that is read does not print as it parses.
fn read_script(sample: &Sample, text: &str) -> Result<()> {
    let file = ScriptFile::parse("damaged", text)?;
    let script = file.script();
    for printed in [script_text(&script), file.comments.file(None, &script)] {
        assert_eq!(parse_script("printed", &printed).as_ref(), Ok(&script));
    }
    // Maps and expressions are parsed when they are applied. They may or may not fit the region.
    if script.iter().all(|command| command.imported().is_none()) {
        drop(sample.session.state(&script));
    }
    Ok(())
}

/// Panics if a region that is read is written so that it cannot be read again.
fn read_region(sample: &Sample, text: &str, file: &Path) -> Result<()> {
    std::fs::write(file, text).unwrap();
    // It may or may not fit the intact region.
    drop(sample.session.state(&[Command::Import(file.display().to_string())]));
    std::fs::remove_file(file).unwrap();
    let opened = open(text)?;
    let schedule = opened.start.as_ref().unwrap_or(&opened.scop.original);
    let written = [exchange::write_jscop, exchange::write_openscop].map(|to| to(&opened, &opened.scop, schedule, &[]));
    for text in written.into_iter().flatten().map(|written| written.text) {
        if let Some(error) = open(&text).err().filter(|error| error.severity != Severity::OverBudget) {
            panic!("what was written cannot be read: {error}");
        }
    }
    Ok(())
}

fn mutate_and_read(format: Format, length: Length, announce: &dyn Fn(String)) -> Counts {
    let (samples, folder) = (samples(format, length), tempfile::tempdir().unwrap());
    let (began, mut counts) = (Instant::now(), Counts::default());
    for seed in setting("SCOPEX_SEED").unwrap_or(0).. {
        match length {
            Length::Texts(count) if counts.read + counts.refused >= count => break,
            Length::Time(time) if began.elapsed() > time => break,
            _ => {}
        }
        let mut rng = Rng::with_seed(seed);
        let [sample, other] = [(); 2].map(|()| rng.choice(&samples).unwrap());
        let changes = [1, 1, 2, 4][rng.usize(..4)];
        let text = (0..changes).fold(sample.text.clone(), |text, _| mutated(&text, &other.text, &mut rng));
        announce(format!("seed {seed}:\n{text}"));
        let outcome = match format {
            Format::Script => read_script(sample, &text),
            _ if exchange::is_c(Source { name: "damaged", text: &text }) == Ok(true) => continue,
            // A session remembers what a file of one name gave.
            _ => read_region(sample, &text, &folder.path().join(seed.to_string())),
        };
        match outcome {
            Ok(()) => counts.read += 1,
            Err(error) if error.place.is_some() || error.severity == Severity::OverBudget => counts.refused += 1,
            Err(error) => panic!("an error without a place: {error}"),
        }
    }
    counts
}

/// `SCOPEX_FUZZ_SECONDS` makes it run for that long on more samples, from the seed `SCOPEX_SEED`.
fn fuzz(format: Format, texts: usize) {
    let length = setting("SCOPEX_FUZZ_SECONDS").map_or(Length::Texts(texts), |s| Length::Time(Duration::from_secs(s)));
    let (sender, receiver) = mpsc::channel();
    // The program's main thread has a stack of this size.
    let thread = std::thread::Builder::new().name(format!("{format:?}")).stack_size(8 << 20);
    let reader = thread.spawn(move || mutate_and_read(format, length, &|text| sender.send(text).unwrap())).unwrap();
    let mut latest = String::new();
    loop {
        match receiver.recv_timeout(HANG) {
            Ok(text) => latest = text,
            Err(RecvTimeoutError::Timeout) => panic!("a hang at {latest}"),
            Err(RecvTimeoutError::Disconnected) => break,
        }
    }
    let counts = reader.join().unwrap_or_else(|_| panic!("a fault at {latest}"));
    println!("{format:?}: {counts:?}");
    assert!(counts.read * 20 > counts.refused && counts.refused * 20 > counts.read, "{counts:?}");
}

#[test]
fn scripts() {
    fuzz(Format::Script, 5000);
}

#[test]
fn jscop() {
    fuzz(Format::Jscop, 600);
}

#[test]
fn openscop() {
    fuzz(Format::OpenScop, 600);
}
