//! The remarks of LLVM's own loop passes.

use std::cell::RefCell;
use std::ffi::{CStr, c_void};
use std::sync::Once;

use inkwell::context::Context;
use inkwell::llvm_sys::core::{LLVMContextSetDiagnosticHandler, LLVMDisposeMessage, LLVMGetDiagInfoDescription};
use inkwell::llvm_sys::prelude::LLVMDiagnosticInfoRef;
use inkwell::llvm_sys::support::LLVMParseCommandLineOptions;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Remark {
    pub ast_line: u32,
    pub text: String,
}

/// The C API does not say which pass spoke, so the loop passes are known by their words.
const OF_LOOPS: [&str; 7] = [
    "vectorized loop",
    "loop not vectorized",
    "interleaved loop",
    "the cost-model indicates that vectorization",
    "completely unrolled loop",
    "Transformed loop-strided store",
    "Formed a call to",
];

thread_local! {
    static HEARD: RefCell<Vec<Remark>> = const { RefCell::new(Vec::new()) };
}

/// Switches remarks on for the rest of the process; LLVM has no other way in C.
pub fn enable() {
    static ENABLED: Once = Once::new();
    ENABLED.call_once(|| {
        let args = [
            c"scopex",
            c"-pass-remarks=loop-vectorize|loop-unroll|loop-idiom",
            c"-pass-remarks-missed=loop-vectorize",
            c"-pass-remarks-analysis=loop-vectorize",
        ];
        let args = args.map(CStr::as_ptr);
        // SAFETY: the strings are static and terminated, and the count is theirs.
        unsafe { LLVMParseCommandLineOptions(args.len() as i32, args.as_ptr(), c"".as_ptr()) };
    });
}

/// Keeps the context's diagnostics from stderr, and collects the remarks among them.
pub fn listen(context: &Context) {
    extern "C" fn hear(info: LLVMDiagnosticInfoRef, _: *mut c_void) {
        // SAFETY: the diagnostic is live during this call; its description is ours to free.
        let description = unsafe {
            let text = LLVMGetDiagInfoDescription(info);
            let copy = CStr::from_ptr(text).to_string_lossy().into_owned();
            LLVMDisposeMessage(text);
            copy
        };
        HEARD.with_borrow_mut(|heard| heard.extend(parse(&description)));
    }
    // SAFETY: the context is live, and the handler uses no data of its own.
    unsafe { LLVMContextSetDiagnosticHandler(context.raw(), Some(hear), std::ptr::null_mut()) };
}

/// Reads `NAME.ast:LINE:COLUMN: TEXT`.
fn parse(description: &str) -> Option<Remark> {
    let (line, rest) = description.split_once(".ast:")?.1.split_once(':')?;
    let text = rest.split_once(": ")?.1;
    OF_LOOPS.iter().find(|start| text.starts_with(*start))?;
    Some(Remark { ast_line: line.parse().ok()?, text: text.split_whitespace().collect::<Vec<_>>().join(" ") })
}

/// The remarks since the last call.
pub fn take() -> Vec<Remark> {
    HEARD.take()
}
