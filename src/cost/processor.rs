//! What the estimate knows of the machine.

use std::sync::OnceLock;
use std::time::Instant;

pub const LINE_BYTES: f64 = 64.0;

#[derive(Clone, Debug, PartialEq)]
pub struct Processor {
    pub vector_bytes: f64,
    pub registers: f64,
    /// The nearest first.
    pub caches: [CacheLevel; 3],
    pub cores: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CacheLevel {
    pub bytes: f64,
    pub sets: u64,
    /// Bytes per cycle that reach it from the level behind it.
    pub bandwidth: f64,
}

impl Processor {
    /// With caches of the usual sizes.
    pub fn typical(vector_bits: u32, is_arm: bool) -> Processor {
        let vector_bytes = f64::from(vector_bits / 8);
        let level =
            |kib: u64, ways: u64, bandwidth| CacheLevel { bytes: (kib << 10) as f64, sets: kib * 16 / ways, bandwidth };
        Processor {
            vector_bytes,
            registers: if is_arm || vector_bits == 512 { 32.0 } else { 16.0 },
            caches: [level(32, 8, (0.6 * vector_bytes).max(20.0)), level(512, 8, 9.0), level(16 << 10, 16, 6.0)],
            cores: std::thread::available_parallelism().map_or(1.0, |count| count.get() as f64),
        }
    }

    /// This machine, running code that is made for vectors of this size.
    pub fn host(vector_bits: u32) -> Processor {
        use libc::{
            _SC_LEVEL1_DCACHE_ASSOC as WAYS_1, _SC_LEVEL2_CACHE_ASSOC as WAYS_2, _SC_LEVEL3_CACHE_ASSOC as WAYS_3,
        };
        use libc::{
            _SC_LEVEL1_DCACHE_SIZE as SIZE_1, _SC_LEVEL2_CACHE_SIZE as SIZE_2, _SC_LEVEL3_CACHE_SIZE as SIZE_3,
        };
        let mut processor = Processor::typical(vector_bits, cfg!(target_arch = "aarch64"));
        for (level, names) in processor.caches.iter_mut().zip([[SIZE_1, WAYS_1], [SIZE_2, WAYS_2], [SIZE_3, WAYS_3]]) {
            // SAFETY: sysconf only reads, and answers 0 or -1 for what it does not know.
            if let [bytes @ (1..), ways] = names.map(|name| unsafe { libc::sysconf(name) }) {
                (level.bytes, level.sets) = (bytes as f64, (bytes / 64 / ways.max(8)).max(1) as u64);
            }
        }
        // The last level serves many cores, of which one fills only a part.
        processor.caches[2].bytes = processor.caches[2].bytes.min(f64::from(32 << 20));
        processor
    }

    /// Operations per cycle on elements of this size: two pipes that multiply and add, or three that do either.
    pub fn peak(&self, bytes: f64, fuses: bool) -> f64 {
        self.vector_bytes / bytes * if fuses { 4.0 } else { 3.0 }
    }
}

/// The clock that this core really runs at, from a chain of additions that take one cycle each.
pub fn hertz() -> f64 {
    const ROUNDS: u32 = 400;
    static HERTZ: OnceLock<f64> = OnceLock::new();
    let lap = |_| {
        let (start, mut sum) = (Instant::now(), 0u64);
        for _ in 0..ROUNDS {
            // SAFETY: it touches only the two registers and the flags.
            #[cfg(target_arch = "x86_64")]
            unsafe {
                std::arch::asm!(".rept 1000", "add {0}, {1}", ".endr", inout(reg) sum, in(reg) 3u64, options(nomem, nostack))
            };
            // SAFETY: as above.
            #[cfg(target_arch = "aarch64")]
            unsafe {
                std::arch::asm!(".rept 1000", "add {0}, {0}, {1}", ".endr", inout(reg) sum, in(reg) 3u64, options(nomem, nostack))
            };
        }
        (sum / 3) as f64 / start.elapsed().as_secs_f64()
    };
    *HERTZ.get_or_init(|| (0..20).map(lap).fold(1e9, f64::max))
}
