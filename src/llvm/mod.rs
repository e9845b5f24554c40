//! LLVM IR from the AST. The only user of inkwell.
