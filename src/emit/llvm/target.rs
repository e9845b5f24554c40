//! Processors: their names, and optimising and compiling for one.

use std::sync::Once;

use inkwell::OptimizationLevel;
use inkwell::attributes::AttributeLoc;
use inkwell::module::Module;
use inkwell::passes::PassBuilderOptions;
use inkwell::targets::{CodeModel, FileType, InitializationConfig, RelocMode, Target, TargetMachine, TargetTriple};

use crate::base::diag::{Diagnostic, Result};
use crate::base::input::Machine;

// LLVM's C API cannot list processors, and ends the process on some unknown ones.
/// By the bits in a vector that holds both integers and floating point.
const X86: [(u32, &str); 3] = [
    (
        128,
        "x86-64 x86-64-v2 nocona core2 penryn bonnell atom silvermont goldmont goldmont-plus tremont nehalem corei7 \
        westmere sandybridge corei7-avx ivybridge core-avx-i k8 athlon64 opteron amdfam10 barcelona btver1 btver2 bdver1 \
        bdver2 bdver3",
    ),
    (
        256,
        "x86-64-v3 haswell core-avx2 broadwell skylake alderlake raptorlake meteorlake arrowlake arrowlake-s lunarlake \
        gracemont pantherlake sierraforest grandridge clearwaterforest bdver4 znver1 znver2 znver3",
    ),
    (
        512,
        "x86-64-v4 skylake-avx512 skx cascadelake cooperlake cannonlake icelake-client rocketlake icelake-server \
        tigerlake sapphirerapids graniterapids graniterapids-d emeraldrapids knl knm znver4 znver5",
    ),
];
const AARCH64: &str = "generic a64fx ampere1 ampere1a ampere1b apple-a7 apple-a10 apple-a11 apple-a12 apple-a13 \
    apple-a14 apple-a15 apple-a16 apple-a17 apple-m1 apple-m2 apple-m3 apple-m4 carmel cortex-a34 cortex-a35 cortex-a53 \
    cortex-a55 cortex-a57 cortex-a65 cortex-a72 cortex-a73 cortex-a75 cortex-a76 cortex-a77 cortex-a78 cortex-a78c \
    cortex-a510 cortex-a520 cortex-a710 cortex-a715 cortex-a720 cortex-a725 cortex-r82 cortex-x1 cortex-x1c cortex-x2 \
    cortex-x3 cortex-x4 cortex-x925 exynos-m3 exynos-m4 exynos-m5 falkor kryo neoverse-512tvb neoverse-e1 neoverse-n1 \
    neoverse-n2 neoverse-n3 neoverse-v1 neoverse-v2 neoverse-v3 oryon-1 saphira thunderx thunderx2t99 thunderx3t110 tsv110";
const ALIASES: [(&str, &str); 8] = [
    ("generic", if cfg!(target_arch = "aarch64") { "generic" } else { "x86-64" }),
    ("sse2", "x86-64"),
    ("avx2", "x86-64-v3"),
    ("avx512", "x86-64-v4"),
    ("avx-512", "x86-64-v4"),
    ("neon", "generic"),
    ("aarch64", "generic"),
    ("arm64", "generic"),
];

/// The width of the host's widest vector registers.
pub fn host_vector_bits() -> u32 {
    let features = TargetMachine::get_host_cpu_features().to_string();
    let has = |wanted: &str| features.split(',').any(|feature| feature == wanted);
    match () {
        () if has("+avx512f") => 512,
        () if has("+avx") => 256,
        () => 128,
    }
}

/// The processor of this name, with no freedom in arithmetic.
pub fn machine(cpu: &str) -> Result<Machine> {
    let Cpu { triple, vector_bits, .. } = Cpu::named(Some(cpu))?;
    Ok(Machine { triple, vector_bits, fastmath: Vec::new(), math_errno: true })
}

/// The triple of the processor of this name, unless it is the host's.
pub fn foreign_triple(cpu: Option<&str>) -> Result<Option<String>> {
    let triple = cpu.map(|name| Cpu::named(Some(name))).transpose()?.map(|cpu| cpu.triple);
    Ok(triple.filter(|triple| !triple.starts_with(std::env::consts::ARCH)))
}

pub struct Cpu {
    pub triple: String,
    pub name: String,
    features: String,
    vector_bits: u32,
    machine: TargetMachine,
}

impl Cpu {
    /// The processor of this name, or the host.
    pub fn named(name: Option<&str>) -> Result<Cpu> {
        let host = TargetMachine::get_default_triple().as_str().to_string_lossy().into_owned();
        let Some(given) = name.filter(|name| !["native", "host"].contains(name)) else {
            let features = TargetMachine::get_host_cpu_features().to_string();
            return Cpu::new(host, TargetMachine::get_host_cpu_name().to_string(), features, host_vector_bits());
        };
        let lower = given.to_ascii_lowercase();
        let name = ALIASES.iter().find(|(alias, _)| *alias == lower).map_or(lower.as_str(), |(_, name)| name);
        let (architecture, bits, _) = processors().find(|(.., known)| *known == name).ok_or_else(|| unknown(given))?;
        let triple = if host.starts_with(architecture) { host } else { format!("{architecture}-unknown-linux-gnu") };
        Cpu::new(triple, name.to_owned(), String::new(), bits)
    }

    fn new(triple: String, name: String, features: String, vector_bits: u32) -> Result<Cpu> {
        static TARGETS: Once = Once::new();
        TARGETS.call_once(|| {
            Target::initialize_x86(&InitializationConfig::default());
            Target::initialize_aarch64(&InitializationConfig::default());
        });
        let parsed = TargetTriple::create(&triple);
        let (level, model) = (OptimizationLevel::Aggressive, CodeModel::Default);
        let machine = Target::from_triple(&parsed)
            .ok()
            .and_then(|target| target.create_target_machine(&parsed, &name, &features, level, RelocMode::PIC, model))
            .ok_or_else(|| Diagnostic::new(format!("scopex cannot generate code for {triple}")))?;
        machine.set_asm_verbosity(true);
        Ok(Cpu { triple, name, features, vector_bits, machine })
    }

    /// The widest vectors that glibc's maths library takes here, if it takes any.
    pub fn library_bits(&self) -> Option<u32> {
        let bits = if self.features.contains("-avx2") { 128 } else { self.vector_bits };
        (self.is_x86() && self.triple.ends_with("linux-gnu")).then_some(bits)
    }

    pub fn is_x86(&self) -> bool {
        self.triple.starts_with("x86_64")
    }

    pub fn describe(&self, module: &Module) {
        module.set_triple(&self.machine.get_triple());
        module.set_data_layout(&self.machine.get_target_data().get_data_layout());
    }

    /// Names this processor on each function, so that the IR compiles alike elsewhere.
    pub fn select_for(&self, module: &Module) {
        for function in module.get_functions().filter(|function| function.count_basic_blocks() > 0) {
            for (key, value) in [("target-cpu", &self.name), ("target-features", &self.features)] {
                if !value.is_empty() {
                    let attribute = module.get_context().create_string_attribute(key, value);
                    function.add_attribute(AttributeLoc::Function, attribute);
                }
            }
        }
    }

    pub fn optimise(&self, module: &Module, vectorizers: bool) -> Result<()> {
        self.select_for(module);
        // LLVM 19 can simplify an address by the condition around it, and then use it for an equal one outside that.
        // Addresses that a loop does not change leave their conditions first.
        self.run_passes(module, "function(loop-mssa(licm),early-cse),default<O3>", vectorizers)
    }

    pub fn run_passes(&self, module: &Module, passes: &str, vectorizers: bool) -> Result<()> {
        let options = PassBuilderOptions::create();
        options.set_loop_vectorization(vectorizers);
        options.set_loop_interleaving(vectorizers);
        options.set_loop_slp_vectorization(vectorizers);
        module.run_passes(passes, &self.machine, options).map_err(|error| Diagnostic::new(format!("LLVM: {error}")))
    }

    pub fn compile(&self, module: &Module, kind: FileType) -> Result<Vec<u8>> {
        let buffer = self.machine.write_to_memory_buffer(module, kind);
        let buffer = buffer.map_err(|error| Diagnostic::new(format!("LLVM: {error}")))?;
        Ok(buffer.as_slice().to_vec())
    }
}

/// Each with its architecture and the bits in its vectors.
fn processors() -> impl Iterator<Item = (&'static str, u32, &'static str)> {
    let families = X86.into_iter().map(|(bits, names)| ("x86_64", bits, names)).chain([("aarch64", 128, AARCH64)]);
    families.flat_map(|(architecture, bits, names)| names.split(' ').map(move |name| (architecture, bits, name)))
}

fn unknown(name: &str) -> Diagnostic {
    let known = processors().map(|(.., name)| name).chain(ALIASES.map(|(alias, _)| alias));
    let nearest = known.min_by_key(|known| strsim::levenshtein(known, name));
    let error = Diagnostic::new(format!("unknown CPU `{name}`"));
    match nearest.filter(|nearest| strsim::levenshtein(nearest, name) <= 2) {
        Some(nearest) => error.note(format!("did you mean `{nearest}`?")),
        None => error,
    }
    .note("give avx2, avx512, neon, or an x86-64 or AArch64 name of LLVM's, such as znver4, skylake or neoverse-v2")
}
