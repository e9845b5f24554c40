//! Shared handles on isl-rs values, and the macro that forwards operations to them.

use std::ffi::{CStr, c_char};
use std::fmt;
use std::rc::Rc;

use isl_rs::LibISLError;

use super::context::{check_deadline, failure, with_context};
use crate::base::diag::{Diagnostic, Result};

/// A value that can be passed to isl-rs.
pub(super) trait Operand {
    type Raw;
    fn raw(self) -> Result<Self::Raw>;
}

/// A value that can be made of what isl-rs returned.
pub(super) trait Outcome<Raw> {
    fn of(raw: Result<Raw>) -> Self;
}

pub(super) fn checked<T>(result: std::result::Result<T, LibISLError>) -> Result<T> {
    result.map_err(|error| failure(&error.to_string()))
}

/// Copies and frees a string that isl allocated.
///
/// # Safety
/// `text` is null, or a terminated string from `malloc` that nothing else owns.
pub(super) unsafe fn owned_text(text: *mut c_char) -> Result<String> {
    if text.is_null() {
        return Err(failure("cannot print this value"));
    }
    // SAFETY: the caller hands over a terminated string from `malloc`.
    unsafe {
        let copy = CStr::from_ptr(text).to_string_lossy().into_owned();
        libc::free(text.cast());
        Ok(copy)
    }
}

impl Set {
    /// Whether one is a clone of the other: a test for caches, which asks isl nothing.
    pub fn is_same_object(&self, other: &Set) -> bool {
        matches!((&self.0, &other.0), (Ok(a), Ok(b)) if Rc::ptr_eq(a, b))
    }
}

macro_rules! handles {
    ($($name:ident $to_str:ident),*) => {$(
        #[derive(Clone)]
        pub struct $name(std::result::Result<Rc<isl_rs::$name>, Rc<Diagnostic>>);

        impl $name {
            pub(super) fn borrowed(&self) -> Result<&isl_rs::$name> {
                self.0.as_deref().map_err(|error| Diagnostic::clone(error))
            }
        }

        impl Operand for &$name {
            type Raw = isl_rs::$name;
            fn raw(self) -> Result<Self::Raw> {
                check_deadline()?;
                checked(self.borrowed()?.copy())
            }
        }

        impl Outcome<isl_rs::$name> for $name {
            fn of(raw: Result<isl_rs::$name>) -> Self {
                Self(match raw {
                    Ok(value) if value.ptr == 0 => Err(Rc::new(failure("the operation failed"))),
                    Ok(value) => Ok(Rc::new(value)),
                    Err(error) => Err(Rc::new(error)),
                })
            }
        }

        impl Printed for $name {
            fn printed(&self) -> Result<String> {
                unsafe extern "C" {
                    fn $to_str(value: usize) -> *mut c_char;
                }
                let value = self.borrowed()?;
                // SAFETY: the value is live and only read; isl gives the string to the caller.
                unsafe { owned_text($to_str(value.ptr)) }
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(&self.printed().unwrap_or_else(|error| error.message))
            }
        }
    )*};
}

/// isl's own notation. isl-rs's `to_str` leaks its string, so this calls isl.
pub(super) trait Printed {
    fn printed(&self) -> Result<String>;
}

handles!(
    Set isl_set_to_str,
    Map isl_map_to_str,
    PwAff isl_pw_aff_to_str,
    Space isl_space_to_str,
    UnionSet isl_union_set_to_str,
    UnionMap isl_union_map_to_str,
    Val isl_val_to_str
);

impl Operand for i64 {
    type Raw = isl_rs::Val;
    fn raw(self) -> Result<isl_rs::Val> {
        with_context(|context| checked(isl_rs::Val::int_from_si(context, self)))
    }
}

/// A position or count. isl-rs takes some as `u32` and others as `i32`.
impl Operand for usize {
    type Raw = u16;
    fn raw(self) -> Result<u16> {
        u16::try_from(self).map_err(|_| Diagnostic::new("too many dimensions"))
    }
}

impl<'a> Operand for &'a str {
    type Raw = &'a str;
    fn raw(self) -> Result<&'a str> {
        // isl-rs panics on an interior NUL.
        match self.contains('\0') {
            true => Err(Diagnostic::new("a NUL character is not allowed here")),
            false => Ok(self),
        }
    }
}

impl Outcome<bool> for Result<bool> {
    fn of(raw: Result<bool>) -> Self {
        raw
    }
}

impl Outcome<i32> for Result<usize> {
    fn of(raw: Result<i32>) -> Self {
        usize::try_from(raw?).map_err(|_| failure("the operation failed"))
    }
}

/// An integer result; none stands for infinity or "no such value".
impl Outcome<isl_rs::Val> for Result<Option<i64>> {
    fn of(raw: Result<isl_rs::Val>) -> Self {
        let value = Val::of(raw);
        if !checked(value.borrowed()?.is_int())? {
            return Ok(None);
        }
        let text = value.printed()?;
        match text.parse() {
            Ok(number) => Ok(Some(number)),
            Err(_) => Err(Diagnostic::new(format!("{text} does not fit in 64 bits"))),
        }
    }
}

/// Declares methods that forward to the isl-rs methods of the same names.
/// Those in `keep` take one other operand, which isl-rs borrows.
macro_rules! forward {
    ($type:ident { $($name:ident($($arg:ident: $arg_type:ty),*) -> $ret:ty;)* }
     $(keep { $($query:ident($other_type:ty);)* })?) => {
        impl $type {
            $(pub fn $name(&self, $($arg: $arg_type),*) -> $ret {
                use $crate::poly::handle::{Operand, Outcome, checked};
                let call = || checked(self.raw()?.$name($($arg.raw()?.into()),*));
                Outcome::of(call())
            })*
            $($(pub fn $query(&self, other: $other_type) -> $crate::base::diag::Result<bool> {
                use $crate::poly::handle::{Operand, checked};
                checked(self.raw()?.$query(other.borrowed()?))
            })*)?
        }
    };
}
pub(super) use forward;
