//! The child process. It keeps the inputs and the expected outputs, and never starts a thread, so it
//! can fork for each run: a crash or a cut-off then costs nothing that was prepared.

use std::error::Error;
use std::ffi::c_void;
use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;
use std::time::Instant;

use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_LAZY};

use super::data;
use super::memory::Guarded;
use super::protocol::{
    AFTER, BEFORE, Difference, Ending, Finished, Job, Outputs, Reply, Request, Role, Rounding, Setup,
};
use crate::emit::llvm::ENTRY;

type Outcome<T> = Result<T, Box<dyn Error>>;

/// What a run may allocate besides its copies of the arrays.
const SPARE_BYTES: usize = 4 << 30;
const MOST_REPEATS: usize = 10_000;

/// Working copies, each with the number of its buffer.
type Copies = Vec<(usize, Guarded)>;

struct Prepared {
    setup: Setup,
    inputs: Vec<Guarded>,
    expected: Vec<Guarded>,
}

/// Answers requests until standard input closes, as it does however the parent ends.
pub fn serve() -> Outcome<()> {
    let folder = tempfile::Builder::new().prefix("scopex-").tempdir()?;
    send(&Reply::Folder(folder.path().to_owned()))?;
    let mut prepared = None;
    for line in io::stdin().lines() {
        let reply = match serde_json::from_str(&line?)? {
            Request::Prepare(setup) => {
                prepared = None;
                Prepared::new(setup).map(|ready| prepared = Some(ready)).map(|()| Reply::Prepared)
            }
            Request::Run(job) => prepared.as_mut().ok_or("no inputs".into()).and_then(|ready| ready.fork(&job)),
        };
        send(&reply.unwrap_or_else(|error| Reply::Failed(error.to_string())))?;
    }
    Ok(())
}

fn send(reply: &Reply) -> Outcome<()> {
    Ok(writeln!(io::stdout(), "{}", serde_json::to_string(reply)?)?)
}

impl Prepared {
    fn new(setup: Setup) -> Outcome<Prepared> {
        let (mut inputs, mut expected) = (Vec::new(), Vec::new());
        for buffer in &setup.buffers {
            let mut input = Guarded::new(buffer, setup.placement, false)?;
            data::fill(input.bytes_mut(), buffer, setup.style, setup.seed);
            inputs.push(input);
            expected.push(Guarded::new(buffer, setup.placement, true)?);
        }
        Ok(Prepared { setup, inputs, expected })
    }

    fn fork(&mut self, job: &Job) -> Outcome<Reply> {
        let (mut reader, mut writer) = io::pipe()?;
        // SAFETY: this process has one thread, so the copy is whole.
        let process = unsafe { libc::fork() };
        if process < 0 {
            return Err(io::Error::last_os_error().into());
        }
        if process == 0 {
            confine(self.setup.buffers.iter().map(|buffer| buffer.bytes()).sum());
            let reply = self.run(job).map(|finished| Reply::Ended(Ending::Finished(finished)));
            let sent =
                serde_json::to_writer(&mut writer, &reply.unwrap_or_else(|error| Reply::Failed(error.to_string())));
            std::process::exit(sent.is_err().into());
        }
        drop(writer);
        if parent_left_first(&reader) {
            // SAFETY: the process is our own fork, and has not been waited for.
            unsafe { libc::kill(process, libc::SIGKILL) };
        }
        let (mut text, mut status) = (String::new(), 0);
        reader.read_to_string(&mut text)?;
        // SAFETY: as above; the call writes one integer.
        unsafe { libc::waitpid(process, &raw mut status, 0) };
        Ok(match libc::WIFSIGNALED(status).then(|| libc::WTERMSIG(status)) {
            Some(libc::SIGPROF | libc::SIGALRM) => Reply::Ended(Ending::OutOfTime),
            Some(signal) => Reply::Ended(Ending::Signal(signal)),
            None => serde_json::from_str(&text)?,
        })
    }

    /// Runs in the fork.
    fn run(&mut self, job: &Job) -> Outcome<Finished> {
        set_timer(libc::ITIMER_REAL, 60.0 + 50.0 * job.limit);
        // SAFETY: these are OpenMP's runtime and a library that scopex has just built around `ENTRY`.
        // Neither is unloaded, since threads may outlive the call.
        let (before, entry, after) = unsafe {
            if let Some(runtime) = &job.library.openmp {
                Library::open(Some(runtime), RTLD_LAZY | RTLD_GLOBAL)?.into_raw();
            }
            let library = std::mem::ManuallyDrop::new(Library::new(&job.library.path)?);
            (
                library
                    .get::<unsafe extern "C" fn(*const *mut c_void, *const i64)>(BEFORE.as_bytes())
                    .ok()
                    .map(|it| *it),
                *library.get::<unsafe extern "C" fn(*const *mut c_void)>(ENTRY.as_bytes())?,
                library.get::<unsafe extern "C" fn() -> i64>(AFTER.as_bytes()).ok().map(|it| *it),
            )
        };
        let (mut copies, slots) = self.arguments()?;
        // The machine may be busy, which CPU time ignores; but for threads it would be their sum.
        let (clock, timer) = match job.library.openmp {
            Some(_) => (libc::CLOCK_MONOTONIC, libc::ITIMER_REAL),
            None => (libc::CLOCK_THREAD_CPUTIME_ID, libc::ITIMER_PROF),
        };
        let (table, begun, mut times, mut fell_back) = (self.table(slots.len()), now(clock), Vec::new(), false);
        while times.is_empty() || (now(clock) - begun < job.duration && times.len() < MOST_REPEATS) {
            copies.iter_mut().for_each(|(at, copy)| copy.bytes_mut().copy_from_slice(self.inputs[*at].bytes()));
            // SAFETY: as for the entry, below.
            before.inspect(|before| unsafe { before(slots.as_ptr(), table.as_ptr()) });
            set_timer(timer, job.limit);
            let (spent, start) = (now(clock), Instant::now());
            // SAFETY: each slot that the code reads points to its argument, and a fault ends only this fork.
            // No Rust code computes while the rounding mode is changed.
            unsafe {
                fesetround(rounding_mode(job.rounding));
                entry(slots.as_ptr());
                fesetround(rounding_mode(Rounding::Nearest));
            }
            // Reading CPU time is slow enough to show in a very short call.
            times.push(start.elapsed().as_secs_f64().min(now(clock) - spent));
            set_timer(timer, 0.0);
            // SAFETY: as for the entry.
            fell_back = after.is_some_and(|after| unsafe { after() } == 0);
        }
        // The first of several calls is the warm-up.
        let warm = times.len().min(2) - 1;
        let times = &mut times[warm..];
        times.sort_by(f64::total_cmp);
        Ok(Finished { fell_back, ..self.examine(&copies, job.outputs, times[(times.len() - 1) / 2]) })
    }

    /// What [`BEFORE`] is told of the buffers.
    fn table(&self, slots: usize) -> Vec<i64> {
        let mut table = vec![0; 2 + 2 * slots];
        table[0] = self.setup.overlap.is_none().into();
        table[1] = self.setup.buffers.iter().all(|buffer| buffer.role != Role::Input).into();
        for buffer in &self.setup.buffers {
            let range = [buffer.first * i64::from(buffer.element.bytes()), buffer.bytes() as i64];
            table[2 + 2 * buffer.slot..][..2].copy_from_slice(&range);
        }
        table
    }

    /// Working copies of the buffers that are written, and the address of each argument.
    fn arguments(&mut self) -> Outcome<(Copies, Vec<*mut c_void>)> {
        let mut slots: Vec<*mut c_void> = self.setup.params.iter_mut().map(|value| (&raw mut *value).cast()).collect();
        let mut copies = Vec::new();
        for (at, (buffer, input)) in self.setup.buffers.iter().zip(&self.inputs).enumerate() {
            input.freeze()?;
            let copy =
                (buffer.role != Role::Input).then(|| Guarded::new(buffer, self.setup.placement, false)).transpose()?;
            let before = buffer.first * i64::from(buffer.element.bytes());
            slots.resize(buffer.slot, std::ptr::null_mut());
            slots.push(copy.as_ref().unwrap_or(input).start().wrapping_offset(-before as isize).cast());
            copies.extend(copy.map(|copy| (at, copy)));
        }
        if let Some(overlap) = self.setup.overlap {
            slots.resize(slots.len().max(overlap.slot + 1), std::ptr::null_mut());
            slots[overlap.slot] = slots[overlap.host_slot].wrapping_byte_offset(overlap.bytes_ahead as isize);
        }
        Ok((copies, slots))
    }

    fn examine(&mut self, copies: &[(usize, Guarded)], outputs: Outputs, seconds: f64) -> Finished {
        let mut finished = Finished { seconds, ..Finished::default() };
        for (at, copy) in copies.iter().filter(|(at, _)| self.setup.buffers[*at].role != Role::Scratch) {
            let (ty, expected, found) = (self.setup.buffers[*at].element, &mut self.expected[*at], copy.bytes());
            match outputs {
                Outputs::Keep => {
                    expected.bytes_mut().copy_from_slice(found);
                    if self.setup.buffers[*at].role == Role::Output {
                        let margin = self.setup.buffers[*at].margin * ty.bytes() as usize;
                        data::count(&found[margin..found.len() - margin], ty, &mut finished.census);
                    }
                }
                Outputs::Compare(tolerance) if finished.difference.is_none() => {
                    let position = data::first_difference(expected.bytes(), found, ty, tolerance);
                    finished.difference = position.map(|position| Difference {
                        buffer: *at,
                        position,
                        expected: data::show(expected.bytes(), ty, position),
                        found: data::show(found, ty, position),
                    });
                }
                _ => {}
            }
        }
        finished
    }
}

/// Caps the fork's memory, and keeps what it runs from the protocol's streams and from leaving a core file.
fn confine(array_bytes: usize) {
    let limit = |bytes: usize| libc::rlimit { rlim_cur: bytes as _, rlim_max: bytes as _ };
    // SAFETY: these calls change only this process's limits, signal actions and descriptors.
    unsafe {
        libc::setrlimit(libc::RLIMIT_DATA, &limit(2 * array_bytes + SPARE_BYTES));
        libc::setrlimit(libc::RLIMIT_CORE, &limit(0));
        for signal in [libc::SIGSEGV, libc::SIGBUS, libc::SIGALRM, libc::SIGPROF] {
            libc::signal(signal, libc::SIG_DFL);
        }
        libc::dup2(libc::STDERR_FILENO, libc::STDOUT_FILENO);
        #[cfg(target_os = "linux")]
        libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
    }
}

/// Waits for the fork's answer or its end. The parent sends nothing meanwhile, unless it closes the pipe.
fn parent_left_first(answer: &io::PipeReader) -> bool {
    let mut watched =
        [answer.as_raw_fd(), libc::STDIN_FILENO].map(|fd| libc::pollfd { fd, events: libc::POLLIN, revents: 0 });
    // SAFETY: the array holds the two entries that the call is told of.
    while unsafe { libc::poll(watched.as_mut_ptr(), 2, -1) } < 0
        && io::Error::last_os_error().kind() == io::ErrorKind::Interrupted
    {}
    watched[1].revents != 0
}

unsafe extern "C" {
    fn fesetround(mode: libc::c_int) -> libc::c_int;
}

/// `FE_TONEAREST`, `FE_DOWNWARD` and `FE_UPWARD`.
fn rounding_mode(rounding: Rounding) -> libc::c_int {
    let modes = if cfg!(target_arch = "aarch64") { [0, 0x80_0000, 0x40_0000] } else { [0, 0x400, 0x800] };
    modes[rounding as usize]
}

fn now(clock: libc::clockid_t) -> f64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call writes one `timespec`.
    unsafe { libc::clock_gettime(clock, &raw mut time) };
    time.tv_sec as f64 + time.tv_nsec as f64 * 1e-9
}

/// The timer's signal ends the process after `seconds`; zero stops it.
fn set_timer(timer: libc::c_int, seconds: f64) {
    let at = |seconds: f64| libc::timeval { tv_sec: seconds as _, tv_usec: (seconds.fract() * 1e6) as _ };
    let setting = libc::itimerval { it_interval: at(0.0), it_value: at(seconds) };
    // SAFETY: the call reads one `itimerval`.
    unsafe { libc::setitimer(timer, &raw const setting, std::ptr::null_mut()) };
}
