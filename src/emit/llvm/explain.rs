//! One line of IR, in words.

/// What an instruction does, by opcode.
const OPCODES: &[(&str, &str)] = &[
    ("add", "Adds two integers"),
    ("sub", "Subtracts one integer from another"),
    ("mul", "Multiplies two integers"),
    ("sdiv", "Divides signed integers, rounding toward zero as C does"),
    ("udiv", "Divides as unsigned, which is cheaper and the same when nothing is negative"),
    ("srem", "Takes C's remainder, which has the sign of the dividend"),
    ("urem", "Takes the remainder of a division in which nothing is negative"),
    ("shl", "Shifts left, which multiplies by a power of two"),
    ("ashr", "Shifts right and keeps the sign: floor division by a power of two, also below zero"),
    ("lshr", "Shifts right and fills with zeros: unsigned division by a power of two"),
    ("and", "Keeps the bits that are set in both operands"),
    ("or", "Keeps the bits that are set in either operand"),
    ("xor", "Flips the bits that are set in the second operand; with all of them set, this is \"not\""),
    ("fadd", "Adds two floating-point numbers"),
    ("fsub", "Subtracts one floating-point number from another"),
    ("fmul", "Multiplies two floating-point numbers"),
    ("fdiv", "Divides two floating-point numbers"),
    ("frem", "Takes the remainder of a floating-point division"),
    ("fneg", "Flips the sign of a floating-point number"),
    ("icmp", "Compares two integers or addresses, giving one bit"),
    ("fcmp", "Compares two floating-point numbers, giving one bit"),
    ("select", "Picks the second operand where the first is true, else the third, without a branch"),
    ("phi", "Takes the value that is listed for the block that control came from"),
    ("load", "Reads memory"),
    ("store", "Writes memory"),
    ("getelementptr", "Computes the address of an element, and touches no memory"),
    ("alloca", "Reserves space on the stack until the function returns"),
    ("insertelement", "Puts a scalar into one lane of a vector"),
    ("extractelement", "Takes one lane out of a vector"),
    ("shufflevector", "Rearranges lanes in the order that the last operand lists"),
    ("sext", "Widens an integer and keeps its sign"),
    ("zext", "Widens an integer with zeros"),
    ("trunc", "Narrows an integer by dropping its high bits"),
    ("fpext", "Widens a float to a double, exactly"),
    ("fptrunc", "Rounds a double to a float"),
    ("sitofp", "Converts a signed integer to floating point"),
    ("uitofp", "Converts an unsigned integer to floating point"),
    ("fptosi", "Converts floating point to a signed integer, dropping the fraction"),
    ("fptoui", "Converts floating point to an unsigned integer, dropping the fraction"),
    ("bitcast", "Reads the same bits as another type"),
    ("ptrtoint", "Reads an address as an integer"),
    ("freeze", "Turns a poison value into some fixed one, so that branching on it is defined"),
    ("switch", "Jumps to the block that is listed for the value"),
    ("br", "Jumps to another block"),
    ("call", "Calls a function"),
    ("ret", "Returns to the caller"),
    ("unreachable", "Promises that control never gets here"),
    ("define", "Starts a function"),
    ("declare", "Names a function that is defined elsewhere"),
];

/// What a call does, by the start of its callee's name.
const CALLEES: &[(&str, &str)] = &[
    ("llvm.masked.load", "Reads neighbouring elements in the active lanes only, so the others cannot fault"),
    ("llvm.masked.store", "Writes neighbouring elements in the active lanes only"),
    ("llvm.masked.gather", "Reads each active lane from an address of its own, which is much slower than a wide load"),
    ("llvm.masked.scatter", "Writes each active lane to an address of its own, from the lowest lane up"),
    ("llvm.vector.reduce", "Combines the lanes of a vector into one value"),
    ("llvm.smin", "Takes the smaller of two signed integers, as at the edge of a partial tile"),
    ("llvm.smax", "Takes the larger of two signed integers"),
    ("llvm.fma", "Multiplies and adds with a single rounding"),
    ("llvm.memset", "Fills a block of memory, in place of a loop that LLVM recognised"),
    ("llvm.mem", "Copies a block of memory, in place of a loop that LLVM recognised"),
    ("llvm.", "Applies an operation that LLVM knows, often as one machine instruction"),
    ("scopex_opaque", "Stands for a statement whose body is opaque: the input gives only its accesses"),
    ("GOMP_parallel", "Runs the outlined loop on OpenMP's threads and waits for them"),
    ("omp_get", "Asks OpenMP which thread this is, or how many there are"),
    ("__errno_location", "Finds this thread's errno, so that an error on another thread reaches the caller"),
    ("aligned_alloc", "Allocates a temporary array on the heap, aligned to a cache line"),
    ("free", "Releases a temporary array"),
];

const FLAGS: &[(&str, &str)] = &[
    ("nsw", "nsw promises no signed overflow, so LLVM may reason as with true integers"),
    ("nuw", "nuw promises no unsigned overflow"),
    ("exact", "exact promises that nothing is left over"),
    ("disjoint", "disjoint promises that no bit is set in both, so this is also an addition"),
    ("nneg", "nneg promises that the operand is not negative"),
    ("inbounds", "inbounds promises that the address stays inside its array"),
    ("noalias", "noalias promises that no other argument reaches what is written through this one"),
    ("readonly", "readonly promises no write through the pointer"),
    ("extern_weak", "extern_weak lets the program link without it"),
    ("reassoc", "reassoc lets LLVM regroup it, which changes the rounding"),
    ("contract", "contract lets a multiply and an add fuse, rounding once"),
    ("nnan", "nnan assumes no NaN"),
    ("ninf", "ninf assumes no infinity"),
    ("nsz", "nsz ignores the sign of zero"),
    ("arcp", "arcp lets a division become a multiplication by the reciprocal"),
];

/// Says what the line does and what its flags promise; none for a line that is no label or instruction.
pub fn explain(line: &str) -> Option<String> {
    let line = line.trim();
    if let Some(label) = line.strip_suffix(':') {
        return Some(format!("{}.", block(label)));
    }
    let instruction = line.split_once(" = ").filter(|_| line.starts_with('%')).map_or(line, |(_, rest)| rest);
    let instruction = instruction.trim_start_matches("tail ");
    let words: Vec<&str> = instruction.split([' ', ',', '(']).collect();
    let (_, general) = OPCODES.iter().find(|(opcode, _)| *opcode == words[0])?;
    let mut sentence = particular(&words, instruction).unwrap_or(general).to_owned();
    let lanes = instruction.split_once('<').and_then(|(_, rest)| rest.split_once(" x ")?.0.parse::<u32>().ok());
    match (lanes, words[0]) {
        (Some(lanes), "load" | "store") => sentence += &format!(": {lanes} neighbouring elements at once"),
        (_, "insertelement" | "extractelement" | "shufflevector") | (None, _) => {}
        (Some(lanes), _) => sentence += &format!(" ({lanes} lanes)"),
    }
    for (_, promise) in FLAGS.iter().filter(|(flag, _)| words.contains(flag)) {
        sentence += &format!("; {promise}");
    }
    Some(sentence + ".")
}

fn particular(words: &[&str], instruction: &str) -> Option<&'static str> {
    let callee = words.iter().find_map(|word| word.strip_prefix('@'));
    match words {
        ["br", "i1", ..] => Some("Jumps to the first block if the condition is true, else to the second"),
        ["shufflevector", ..] if instruction.ends_with("zeroinitializer") => {
            Some("Copies lane 0 to every lane: a splat")
        }
        ["shufflevector", ..] if instruction.ends_with("i32 1, i32 0>") => Some("Reverses the order of the lanes"),
        ["select", "i1", _, _, "i1", _, _, "i1", "false"] => {
            Some("Is &&: the second operand counts only if the first is true")
        }
        ["call" | "declare", ..] => {
            CALLEES.iter().find(|(start, _)| callee.is_some_and(|name| name.starts_with(start))).map(|(_, does)| *does)
        }
        _ => None,
    }
}

fn block(label: &str) -> String {
    let parts: Vec<&str> = label.split('.').collect();
    let role = parts[parts.len() - 1].split('_').next().unwrap_or_default();
    let kind = match parts.get(1) {
        Some(&"vec") => "vector loop",
        Some(&"unrolled") => "unrolled loop",
        Some(&"rem") => "remainder loop",
        _ => "loop",
    };
    let name = parts[0];
    match role {
        "entry" => "The block that runs first".to_owned(),
        "cond" => format!("The header of {kind} {name}: it takes the counter and tests it before each trip"),
        "body" => format!("The body of {kind} {name}"),
        "exit" => format!("Where control goes when {kind} {name} is done"),
        "start" => format!("Loads the elements that stay in registers while {kind} {name} runs"),
        _ => "A basic block: straight code that is entered only here and ends in a jump".to_owned(),
    }
}
