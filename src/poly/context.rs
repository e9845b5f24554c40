//! The thread's isl context: its options, its budget and its errors.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int};
use std::mem::ManuallyDrop;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use crate::base::diag::{Diagnostic, Result, Severity};
use crate::base::limits;

unsafe extern "C" {
    safe fn isl_version() -> *const c_char;
    fn isl_ctx_set_max_operations(ctx: usize, count: std::ffi::c_ulong);
    fn isl_options_set_on_error(ctx: usize, value: c_int) -> c_int;
    fn isl_options_set_ast_build_scale_strides(ctx: usize, value: c_int) -> c_int;
    fn isl_options_set_ast_build_atomic_upper_bound(ctx: usize, value: c_int) -> c_int;
    fn isl_options_set_ast_build_detect_min_max(ctx: usize, value: c_int) -> c_int;
    fn isl_options_set_schedule_maximize_band_depth(ctx: usize, value: c_int) -> c_int;
    fn isl_options_set_schedule_max_coefficient(ctx: usize, value: c_int) -> c_int;
    fn isl_options_set_schedule_max_constant_term(ctx: usize, value: c_int) -> c_int;
}

const ON_ERROR_CONTINUE: c_int = 1;

/// The limit is on processor time, so that a busy machine gives the same answers.
#[derive(Clone, Copy)]
struct Deadline {
    /// It cannot have passed before this moment, which is much cheaper to test.
    earliest: Instant,
    processor: Duration,
}

fn processor_time() -> Duration {
    read_clock(libc::CLOCK_THREAD_CPUTIME_ID)
}

fn read_clock(clock: libc::clockid_t) -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call only writes to `time`.
    unsafe { libc::clock_gettime(clock, &raw mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// Runs `work`, and spends isl's quota for it once this thread's processor time passes `limit`.
/// One call can take minutes for few operations, when its numbers grow to thousands of digits.
fn watched<T>(limit: Duration, work: impl FnOnce() -> T) -> T {
    let (context, mut clock) = (with_context(|context| context.ptr), libc::CLOCK_MONOTONIC);
    // SAFETY: the thread is the running one, and the call only writes to `clock`.
    unsafe { libc::pthread_getcpuclockid(libc::pthread_self(), &raw mut clock) };
    thread::scope(|scope| {
        let (_running, ended) = mpsc::channel::<()>();
        let watch = move || {
            while let Some(left) = limit.checked_sub(read_clock(clock)) {
                if ended.recv_timeout(left + Duration::from_millis(1)) != Err(RecvTimeoutError::Timeout) {
                    return;
                }
            }
            // SAFETY: the context is never freed, and this stores one aligned word that isl only polls,
            // as `isl_ctx_abort` does for the same purpose. isl-rs crashes on that one's error.
            unsafe { isl_ctx_set_max_operations(context, 1) };
        };
        // Without a thread, the quota and the checks between calls still apply.
        let _ = thread::Builder::new().stack_size(1 << 16).spawn_scoped(scope, watch);
        work()
    })
}

thread_local! {
    // Never freed: values in other thread-locals may outlive it.
    static CONTEXT: ManuallyDrop<isl_rs::Context> = ManuallyDrop::new(allocate());
    static DEADLINE: Cell<Option<Deadline>> = const { Cell::new(None) };
}

fn allocate() -> isl_rs::Context {
    let context = isl_rs::Context::alloc();
    // SAFETY: the context was just allocated, and each call only stores an integer in it.
    unsafe {
        isl_options_set_on_error(context.ptr, ON_ERROR_CONTINUE);
        // Loop counters must hold the schedule's own values.
        isl_options_set_ast_build_scale_strides(context.ptr, 0);
        isl_options_set_ast_build_atomic_upper_bound(context.ptr, 1);
        isl_options_set_ast_build_detect_min_max(context.ptr, 1);
        isl_options_set_schedule_maximize_band_depth(context.ptr, 1);
        isl_options_set_schedule_max_coefficient(context.ptr, 20);
        isl_options_set_schedule_max_constant_term(context.ptr, 20);
    }
    context
}

pub(super) fn with_context<T>(work: impl FnOnce(&isl_rs::Context) -> T) -> T {
    CONTEXT.with(|context| work(context))
}

/// isl's version, which also names the integer library that it was built with.
pub fn version() -> String {
    // SAFETY: isl returns a static, terminated string.
    let text = unsafe { CStr::from_ptr(isl_version()) };
    text.to_string_lossy().trim().to_owned()
}

/// Runs one stage under the limits on isl's work. A nested stage shares the outer one's budget.
pub fn budget<T>(stage: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
    budget_of(stage, limits::ISL_SECONDS as f64, work)
}

/// As [`budget`], with both limits scaled down to `seconds`.
pub fn budget_of<T>(stage: &str, seconds: f64, work: impl FnOnce() -> Result<T>) -> Result<T> {
    if in_stage() {
        return work();
    }
    let allowed = Duration::from_secs_f64(seconds);
    DEADLINE.set(Some(Deadline { earliest: Instant::now() + allowed, processor: processor_time() + allowed }));
    with_context(|context| {
        context.reset_operations();
        context.set_max_operations((limits::ISL_OPERATIONS as f64 * seconds / limits::ISL_SECONDS as f64) as u64);
    });
    let result = watched(processor_time() + allowed, work);
    with_context(|context| context.set_max_operations(0));
    DEADLINE.set(None);
    result.map_err(|error| match error.severity {
        Severity::OverBudget => error.context(stage),
        _ => error,
    })
}

pub fn in_stage() -> bool {
    DEADLINE.get().is_some()
}

fn over_budget() -> Diagnostic {
    let message = format!(
        "past the limit on isl's work ({} million operations or {} s a stage)",
        limits::ISL_OPERATIONS / 1_000_000,
        limits::ISL_SECONDS
    );
    Diagnostic::with_severity(Severity::OverBudget, message)
        .note("try fewer statements, fewer tile levels or smaller skews")
}

/// The operation count does not track time, so the clock is read between calls too.
pub(super) fn check_deadline() -> Result<()> {
    match DEADLINE.get() {
        Some(deadline) if Instant::now() > deadline.earliest && processor_time() > deadline.processor => {
            Err(over_budget())
        }
        _ => Ok(()),
    }
}

/// Turns a failed call into an error, and clears isl's error flag so the next call is unaffected.
pub(super) fn failure(reported: &str) -> Diagnostic {
    with_context(|context| {
        let pending = context.last_error();
        context.reset_error();
        // Once the quota is spent every allocation fails, whatever error the call ended on.
        let spent = isl_rs::Val::zero(context).is_err();
        context.reset_error();
        if spent || pending == isl_rs::Error::Quota || reported.starts_with("[Quota]") {
            return over_budget();
        }
        let cause = reported.split_once("] ").map_or(reported, |(_, cause)| cause);
        Diagnostic::new(format!("isl: {cause}"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::poly::Set;

    #[test]
    fn isl_is_built_with_unboxed_small_integers() {
        assert!(version().contains("IMath-32"), "{}", version());
    }

    #[test]
    fn the_watch_stops_isl_without_an_operation_quota_and_leaves_it_usable() {
        let set = || Set::parse("{ [i, j] : 0 <= i < j < 9 }")?.lexmin().is_empty();
        let failure = watched(Duration::ZERO, || std::iter::repeat_with(set).take(100_000).find_map(Result::err));
        assert_eq!(failure.map(|error| error.severity), Some(Severity::OverBudget));
        assert_eq!(budget("next", set), Ok(false));
    }
}
