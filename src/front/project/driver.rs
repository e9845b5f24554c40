//! Asks clang's driver what a build's options mean, and which of them it does not know.

use std::collections::HashMap;
use std::process::Command;

use crate::base::diag::{Diagnostic, Result};
use crate::base::input::Machine;
use crate::base::toolchain;

#[derive(Clone)]
pub struct Understood {
    pub accepted: Vec<String>,
    pub rejected: Vec<String>,
    pub machine: Machine,
}

/// A project has few different sets of options, so answers are remembered.
#[derive(Default)]
pub struct Driver(HashMap<Vec<String>, Understood>);

enum Reply {
    Accepts(Machine),
    Rejects(String),
}

impl Driver {
    pub fn understand(&mut self, language: &str, options: &[String]) -> Result<Understood> {
        let key = [&[language.to_owned()], options].concat();
        if !self.0.contains_key(&key) {
            self.0.insert(key.clone(), understand(language, options)?);
        }
        Ok(self.0[&key].clone())
    }
}

fn understand(language: &str, options: &[String]) -> Result<Understood> {
    let (mut accepted, mut rejected) = (options.to_vec(), Vec::new());
    // What the others mean depends on the target.
    accepted.sort_by_key(|option| !option.starts_with("--target="));
    loop {
        let errors = match ask(language, &accepted)? {
            Reply::Accepts(machine) => return Ok(Understood { accepted, rejected, machine }),
            Reply::Rejects(errors) if accepted.is_empty() => {
                return Err(Diagnostic::new("clang does not work").note(errors));
            }
            Reply::Rejects(errors) => errors,
        };
        let before = rejected.len();
        rejected.extend(accepted.extract_if(.., |option| errors.contains(&format!("unknown argument: '{option}'"))));
        if rejected.len() == before {
            let fails = |length: &usize| !matches!(ask(language, &accepted[..*length]), Ok(Reply::Accepts(_)));
            let lengths: Vec<usize> = (1..accepted.len()).collect();
            rejected.push(accepted.remove(lengths.partition_point(|length| !fails(length))));
        }
    }
}

fn ask(language: &str, options: &[String]) -> Result<Reply> {
    let mut clang = Command::new(toolchain::clang()?);
    clang.args(["-v", "-w", "-dM", "-E", "-x", language, "/dev/null"]).args(options);
    let output = toolchain::run(&mut clang, toolchain::COMPILE_TIME)?;
    let [macros, said] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    if !output.status.success() {
        return Ok(Reply::Rejects(said.into_owned()));
    }
    let inner: Vec<&str> = said.lines().filter(|line| line.contains(" -cc1 ")).flat_map(|it| it.split(' ')).collect();
    let has = |wanted: &str| inner.contains(&wanted);
    let value =
        |name: &str| macros.lines().find_map(|it| it.strip_prefix("#define ")?.strip_prefix(name)?.strip_prefix(' '));
    let widest = match value("__ARM_FEATURE_SVE_BITS").and_then(|bits| bits.parse().ok()) {
        Some(bits) => bits,
        None if value("__AVX512F__").is_some() => 512,
        None if value("__AVX__").is_some() => 256,
        None => 128,
    };
    let preferred = inner.iter().find_map(|it| it.strip_prefix("-mprefer-vector-width=")?.parse().ok());
    // Compilers act on `-fassociative-math` only beside two more flags, but it is the user's permission by itself.
    let takes_back = ["-fno-associative-math", "-fno-fast-math", "-fno-unsafe-math-optimizations"];
    let last = options.iter().rfind(|it| *it == "-fassociative-math" || takes_back.contains(&it.as_str()));
    let freedoms = [
        ("reassoc", has("-mreassociate") || last.is_some_and(|it| it == "-fassociative-math")),
        ("contract", has("-ffp-contract=fast")),
        ("nnan", has("-menable-no-nans")),
        ("ninf", has("-menable-no-infs")),
        ("nsz", has("-fno-signed-zeros")),
        ("arcp", has("-freciprocal-math")),
    ];
    Ok(Reply::Accepts(Machine {
        triple: inner.iter().skip_while(|word| **word != "-triple").nth(1).unwrap_or(&"").to_string(),
        vector_bits: preferred.unwrap_or(widest).min(widest),
        fastmath: freedoms.into_iter().filter(|(_, granted)| *granted).map(|(name, _)| name.to_owned()).collect(),
        math_errno: has("-fmath-errno"),
    }))
}
