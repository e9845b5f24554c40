//! From the generated loop nest to code: source text, and LLVM IR.

pub mod llvm;
pub mod source;
