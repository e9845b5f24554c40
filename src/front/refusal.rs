//! Why some code cannot be modelled. A cause holds quoted code, and is put into words last.

use super::source::Source;
use super::syntax::Construct;
use crate::base::diag::Diagnostic;
use crate::base::limits;
use crate::model::Type;

#[derive(Clone)]
pub struct Refusal {
    pub at: usize,
    pub cause: Box<Cause>,
}

pub type Reading<T> = Result<T, Refusal>;

#[derive(Clone)]
pub enum Cause {
    Unknown(Construct),
    /// A statement that no domain describes, by its keyword.
    Jump(&'static str),
    Control(&'static str),
    SideEffect(String),
    Type(String),
    PointerValue(String),
    Call(String),
    /// The expression is no affine function of counters and parameters.
    NotAffine(String, NotAffine),
    /// That, of a loop's bound or of what a counter is given.
    InBound(String, Box<Cause>),
    InCounter(String, Box<Cause>),
    Wraps(String, Type),
    /// What the model needs can never hold.
    Unmet(String),
    /// It is a template's text, of which the file makes no instance.
    Pattern,
    /// Generated code could not tell this instance of a template from others.
    Instance,
    Loop(LoopFault),
    /// Something about the variable of this name.
    Variable(String, VariableFault),
    UnplacedPointer(String),
    LoadedPointer(String),
    WrappingPointer(String),
    UnplacedMember(String),
    MemberType(String),

    Initialiser,
    LateType,
    TooLarge,
    Limit(usize, &'static str),
    InMacro,
    Directive(String, DirectiveFault),
    /// The function looks at what reordering or speculation would change.
    FloatingEnvironment,
    Errno,
    /// isl failed, or ran out of its budget.
    Failed(Diagnostic),
}

#[derive(Clone, Copy)]
pub enum NotAffine {
    Product,
    TooLarge,
    ArrayData,
    Call,
    NotInteger,
    Volatile,
    UnsetCounter,
    Changing,
    VariableOperand,
    NotLinear,
}

#[derive(Clone)]
pub enum LoopFault {
    NoCondition,
    ExitOnData { keyword: &'static str, exit: String },
    NoCounter { keyword: &'static str, exit: String },
    Unbounded { cond: String, counter: String, upward: bool },
    StepsPast(String),
    LongStep,
    VariableStep(String),
}

#[derive(Clone)]
pub enum VariableFault {
    Volatile,
    Attribute(String),
    Cleanup,
    Rows,
    UnknownRows,
    Size,
    MeasuredStruct,
    Outlives,
    Twice,
    Overrun,
    MovedAndUsed,
    PointsByData,
    PointsAtOther,
    LostPointer,
    ModifiedCounter,
    UnknownStart,
    ProductInCounter,
    EndsByData,
    /// Under OpenMP it keeps its value, and without it does not.
    Privatized,
    /// A function that is put in line uses it.
    OutOfScope,
}

#[derive(Clone, Copy)]
pub enum DirectiveFault {
    Unbalanced,
    Include,
    SharedLoop,
    Collapsed,
    Outside,
    Meaningful,
}

/// A fact about the program that keeps a loop from running in lanes, whatever a reader could understand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Obstacle {
    /// To a function with effects, or whose body is not visible.
    Call,
    /// The number of trips depends on what the loop computes.
    Exit,
    Volatile,
}

/// A loop that has no model.
pub struct Unmodelled {
    /// Without one, the gap is the reader's.
    pub obstacle: Option<Obstacle>,
    pub why: Diagnostic,
}

impl Refusal {
    pub fn new(at: usize, cause: Cause) -> Refusal {
        Refusal { at, cause: Box::new(cause) }
    }

    pub fn within(self, outer: impl FnOnce(Box<Cause>) -> Cause) -> Refusal {
        Refusal::new(self.at, outer(self.cause))
    }

    pub fn placed(self, source: &Source) -> Diagnostic {
        source.place(self.cause.diagnostic(), self.at)
    }
}

const COPY_IT: &str = "copy it, or a pointer to it, into a local variable before the region";

fn plain(message: impl Into<String>) -> Diagnostic {
    Diagnostic::new(message)
}

impl Cause {
    pub fn innermost(&self) -> &Cause {
        if let Cause::InBound(_, inner) | Cause::InCounter(_, inner) = self { inner.innermost() } else { self }
    }
    pub fn diagnostic(&self) -> Diagnostic {
        match self {
            Cause::Unknown(construct) => unknown(construct),
            Cause::Jump(keyword) => plain(format!(
                "`{keyword}` is not static control: it leaves a loop or skips code, which no domain describes"
            )),
            Cause::Control(what) => plain(format!("{what} is not static control")),

            Cause::SideEffect(code) => {
                plain(format!("{code} has a side effect inside an expression")).note("give it a statement of its own")
            }
            Cause::Type(name) => plain(format!("the type `{name}` is not supported"))
                .note("values can be integers of up to 64 bits, `float` or `double`"),
            Cause::PointerValue(code) => plain(format!("{code} uses a pointer as a value")),
            Cause::Call(name) => {
                plain(format!("the call to `{name}` may have side effects, so it is not static control"))
                    .note("a region may call the pure functions of <math.h>, and functions whose bodies are visible")
            }
            Cause::NotAffine(code, why) => plain(not_affine(code, *why)),
            Cause::InBound(cond, cause) => cause.diagnostic().context(format!("the loop bound {cond} is not affine")),
            Cause::InCounter(name, cause) => {
                cause.diagnostic().context(format!("the value given to the loop counter `{name}` is not affine"))
            }
            Cause::Wraps(code, ty) => plain(format!("{code} can wrap around as `{}`", ty.c_name())),
            Cause::Unmet(code) => plain(format!("the loop can be modelled only where {code}, which is never so")),
            Cause::Instance => {
                plain("an argument of this template has no spelling, so no code can be written for just that instance")
            }
            Cause::Pattern => plain("this template has no instance in the file, so its types are not known"),
            Cause::Loop(fault) => plain(of_loop(fault)),
            Cause::Variable(name, fault) => of_variable(name, fault),
            Cause::UnplacedPointer(code) => plain(format!("it cannot be told which array {code} points into")),
            Cause::LoadedPointer(code) => {
                plain(format!("{code} is another pointer in each trip, and may point anywhere"))
            }
            Cause::WrappingPointer(code) => {
                plain(format!("the pointer in {code} is computed with a product that can wrap around"))
            }
            Cause::UnplacedMember(code) => {
                plain(format!("{code} is in a struct that changes or is no element of an array")).note(COPY_IT)
            }
            Cause::MemberType(code) => {
                plain(format!("{code} is neither a number nor a row of numbers, and its struct is one of many"))
                    .note(COPY_IT)
            }
            Cause::Initialiser => plain(format!(
                "an array in a region can be initialised only by a plain list of up to {} values",
                limits::INITIALISED
            )),
            Cause::LateType => plain("this type must be declared before the region"),
            Cause::TooLarge => plain("this expression is too large once its calls are expanded"),
            Cause::Limit(most, what) => plain(format!("the region is past the limit of {most} {what}")),
            Cause::InMacro => plain("a region cannot start or end in the middle of a macro"),
            Cause::Directive(text, fault) => of_directive(text, *fault),
            Cause::FloatingEnvironment => {
                plain("the floating-point environment is in use here, and other loops would raise other exceptions")
            }
            Cause::Errno => plain("the function reads `errno`, which depends on the order of these calls"),
            Cause::Failed(error) => error.clone(),
        }
    }
}

fn unknown(construct: &Construct) -> Diagnostic {
    let member = |what: &str| plain(format!("{what} cannot be used in a region")).note(COPY_IT);
    let what = match construct {
        Construct::TooDeep => {
            return plain(format!("this is nested past the limit of {} levels", limits::NESTING))
                .note("each operator of a long sum counts as a level: split it into several statements");
        }
        Construct::UnionMember => return member("a member of a union"),
        Construct::UnnamedMember => return member("a member of an unnamed inner struct"),
        Construct::BitField => return member("a bit-field"),
        Construct::PackedMember => return member("a member of a packed struct"),
        Construct::Attributed(name) => return member(&format!("a member under the attribute `{name}`")),
        Construct::Assembly => "`asm`",
        Construct::StatementExpression => "a statement inside an expression",
        Construct::CompoundLiteral => "a compound literal",
        Construct::Generic => "`_Generic`",
        Construct::SizeOfVariableArray => "the size of a variable-length array",
        Construct::CastWithSizes => "a cast to a type with sizes in it",
        Construct::IndirectCall => "a call through a pointer",
        Construct::FunctionPointer => "a pointer to a function",
        Construct::ComputedGoto => "`goto`",
        Construct::Failure(what) => &format!("`{what}`, which does not return,"),
        Construct::Allocation => "`new` or `delete`",
        Construct::Closure => "a lambda",
        Construct::Range => "a loop over something other than an array, `std::vector`, `std::array` or `std::span`",
        Construct::Other => "this construct",
    };
    plain(format!("{what} is not static control"))
}

fn not_affine(code: &str, why: NotAffine) -> String {
    let why = match why {
        NotAffine::Call => return format!("it calls `{code}`"),
        NotAffine::Product => "multiplies two variables",
        NotAffine::TooLarge => "is too large",
        NotAffine::ArrayData => "is array data",
        NotAffine::NotInteger => "is not an integer",
        NotAffine::Volatile => "is volatile",
        NotAffine::UnsetCounter => "is a loop counter with no known value here",
        NotAffine::Changing => "is data that changes inside the region",
        NotAffine::VariableOperand => "has a right side that is not constant",
        NotAffine::NotLinear => "is not linear",
    };
    format!("{code} {why}")
}

fn of_loop(fault: &LoopFault) -> String {
    let exits = |keyword, exit, why| format!("this `{keyword}` loop is not static control: its exit, {exit}, {why}");
    match fault {
        LoopFault::NoCondition => "this loop has no condition, so its bound is not known".to_owned(),
        LoopFault::ExitOnData { keyword, exit } => exits(keyword, exit, "depends on array data"),
        LoopFault::NoCounter { keyword, exit } => {
            exits(keyword, exit, "tests no integer counter that steps once at the end of each trip")
        }
        LoopFault::Unbounded { cond, counter, upward } => {
            let side = if *upward { "above" } else { "below" };
            format!("the condition {cond} does not bound the loop counter `{counter}` from {side}")
        }
        LoopFault::StepsPast(cond) => format!("the loop counter can step past the bound in {cond}"),
        LoopFault::LongStep => format!("this step is past the limit of {}", limits::FACTOR),
        LoopFault::VariableStep(step) => format!("the loop's step, {step}, does not add a constant"),
    }
}

fn of_variable(name: &str, fault: &VariableFault) -> Diagnostic {
    use VariableFault::*;
    match fault {
        Volatile => plain(format!("`{name}` is volatile, so its accesses cannot be reordered")),
        Attribute(attribute) => {
            plain(format!("`{name}` is declared with `{attribute}`, which the model cannot follow"))
        }
        Cleanup => plain(format!("`{name}` has a cleanup function, which runs when its block ends")),
        Rows => plain(format!("`{name}` is an array of pointers, whose rows may lie anywhere"))
            .note("use a two-dimensional array, or one block with subscripts like `i*n + j`"),
        UnknownRows => plain(format!("the rows of `{name}` have no known length")),
        Size => plain(format!("the size of `{name}` is not affine in the parameters")),
        MeasuredStruct => plain(format!("the region takes a size from `{name}` and also uses its members"))
            .note("put the size into a constant before the region"),
        Outlives => plain(format!("`{name}` outlives the region, so it must be declared before it")),
        Twice => plain(format!("the region uses two variables named `{name}`: rename one")),
        Overrun => plain(format!("a subscript of `{name}` runs past its end")),
        MovedAndUsed => plain(format!("the pointer `{name}` changes inside the region, and may be used after it"))
            .note("move a copy of it, or use a subscript"),
        PointsByData => plain(format!("where the pointer `{name}` points depends on data")),
        PointsAtOther => {
            plain(format!("`{name}` is set in the region, so it must point to plain elements of an array"))
        }
        LostPointer => plain(format!("where the pointer `{name}` points is not known here"))
            .note("it must move by the same amount in every trip"),
        ModifiedCounter => plain(format!("the loop counter `{name}` is modified in the loop body")),
        UnknownStart => plain(format!("the first value of the loop counter `{name}` is not known"))
            .note("set it in the loop's header"),
        ProductInCounter => plain(format!("this value of `{name}` is not affine: it multiplies two variables")),
        EndsByData => plain(format!("the value that the loop counter `{name}` has after the region depends on data"))
            .note("declare the counter in the loop's header"),
        OutOfScope => plain(format!("the function that is called here uses `{name}`, which the region cannot name")),
        Privatized => {
            plain(format!("this directive gives each thread its own `{name}`, whose value outside the loop is used"))
                .note("declare it inside the loop")
        }
    }
}

fn of_directive(text: &str, fault: DirectiveFault) -> Diagnostic {
    match fault {
        DirectiveFault::Unbalanced => plain("an `#if` must lie wholly inside the region or wholly outside it"),
        DirectiveFault::Include => plain("a region cannot hold an `#include`"),
        DirectiveFault::SharedLoop => {
            plain(format!("`#pragma {text}` shares the loop among threads that start outside the region"))
        }
        DirectiveFault::Collapsed => plain(format!("`#pragma {text}` takes this loop together with the one around it")),
        DirectiveFault::Outside => {
            plain(format!("`#pragma {text}` is for the region's first loop")).note("put it below `#pragma scop`")
        }
        DirectiveFault::Meaningful => plain(format!("`#pragma {text}` would lose its meaning in other loops")),
    }
}
