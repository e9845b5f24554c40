//! A safe view of the few libclang calls that the reader needs.
//!
//! clang-sys supplies the types. Its loader searches the disk and takes the newest version, so the
//! library that matches the linked LLVM is loaded here.

use std::ffi::{CStr, CString, c_char, c_int, c_longlong, c_uint, c_ulonglong, c_void};
use std::ops::Range;
use std::ptr::null_mut;
use std::sync::OnceLock;

use clang_sys::*;

use crate::base::diag::{Diagnostic, Result, bail};
use crate::base::toolchain;
use crate::front::syntax::TemplateArgument;

macro_rules! library {
    ($($name:ident($($argument:ty),*) $(-> $result:ty)?;)*) => {
        #[allow(non_snake_case)]
        struct Library {
            $($name: unsafe extern "C" fn($($argument),*) $(-> $result)?,)*
            _loaded: libloading::Library,
        }

        impl Library {
            fn load(path: &std::path::Path) -> std::result::Result<Library, libloading::Error> {
                // SAFETY: libclang's initialisers have no preconditions, each signature is that of
                // its header, and the library stays loaded as long as the pointers are kept.
                unsafe {
                    let loaded = libloading::Library::new(path)?;
                    Ok(Library {
                        $($name: *loaded.get(concat!("clang_", stringify!($name)).as_bytes())?,)*
                        _loaded: loaded,
                    })
                }
            }
        }
    };
}

type Locate = unsafe extern "C" fn(CXSourceLocation, *mut CXFile, *mut c_uint, *mut c_uint, *mut c_uint);

library! {
    createIndex(c_int, c_int) -> CXIndex;
    disposeIndex(CXIndex);
    toggleCrashRecovery(c_uint);
    parseTranslationUnit(CXIndex, *const c_char, *const *const c_char, c_int, *mut CXUnsavedFile, c_uint, c_int)
        -> CXTranslationUnit;
    disposeTranslationUnit(CXTranslationUnit);
    getTranslationUnitCursor(CXTranslationUnit) -> CXCursor;
    getFile(CXTranslationUnit, *const c_char) -> CXFile;
    getFileName(CXFile) -> CXString;
    getFileContents(CXTranslationUnit, CXFile, *mut usize) -> *const c_char;
    getSpellingLocation(CXSourceLocation, *mut CXFile, *mut c_uint, *mut c_uint, *mut c_uint);
    getDiagnosticOption(CXDiagnostic, *mut CXString) -> CXString;
    getTypedefDeclUnderlyingType(CXCursor) -> CXType;
    getCursorResultType(CXCursor) -> CXType;
    getCursorTLSKind(CXCursor) -> CXTLSKind;
    getCursorLinkage(CXCursor) -> CXLinkageKind;
    isAttribute(CXCursorKind) -> c_uint;
    getIncludedFile(CXCursor) -> CXFile;
    getLocationForOffset(CXTranslationUnit, CXFile, c_uint) -> CXSourceLocation;
    getSkippedRanges(CXTranslationUnit, CXFile) -> *mut CXSourceRangeList;
    disposeSourceRangeList(*mut CXSourceRangeList);
    getNumDiagnostics(CXTranslationUnit) -> c_uint;
    getDiagnostic(CXTranslationUnit, c_uint) -> CXDiagnostic;
    getDiagnosticSeverity(CXDiagnostic) -> CXDiagnosticSeverity;
    getDiagnosticSpelling(CXDiagnostic) -> CXString;
    getDiagnosticLocation(CXDiagnostic) -> CXSourceLocation;
    disposeDiagnostic(CXDiagnostic);
    getCString(CXString) -> *const c_char;
    disposeString(CXString);
    getExpansionLocation(CXSourceLocation, *mut CXFile, *mut c_uint, *mut c_uint, *mut c_uint);
    getFileLocation(CXSourceLocation, *mut CXFile, *mut c_uint, *mut c_uint, *mut c_uint);
    Location_isInSystemHeader(CXSourceLocation) -> c_int;
    getRangeStart(CXSourceRange) -> CXSourceLocation;
    getRangeEnd(CXSourceRange) -> CXSourceLocation;
    equalRanges(CXSourceRange, CXSourceRange) -> c_uint;
    visitChildren(CXCursor, CXCursorVisitor, CXClientData) -> c_uint;
    getCursorSpelling(CXCursor) -> CXString;
    getCursorExtent(CXCursor) -> CXSourceRange;
    getCursorLocation(CXCursor) -> CXSourceLocation;
    getCursorType(CXCursor) -> CXType;
    getCursorReferenced(CXCursor) -> CXCursor;
    getCursorDefinition(CXCursor) -> CXCursor;
    getCanonicalCursor(CXCursor) -> CXCursor;
    getCursorSemanticParent(CXCursor) -> CXCursor;
    Cursor_isBitField(CXCursor) -> c_uint;
    Cursor_isAnonymousRecordDecl(CXCursor) -> c_uint;
    Cursor_isMacroFunctionLike(CXCursor) -> c_uint;
    Cursor_getOffsetOfField(CXCursor) -> c_longlong;
    isCursorDefinition(CXCursor) -> c_uint;
    isExpression(CXCursorKind) -> c_uint;
    getCursorBinaryOperatorKind(CXCursor) -> CXBinaryOperatorKind;
    getCursorUnaryOperatorKind(CXCursor) -> CXUnaryOperatorKind;
    Cursor_getStorageClass(CXCursor) -> CX_StorageClass;
    Cursor_hasVarDeclGlobalStorage(CXCursor) -> c_uint;
    Cursor_getVarDeclInitializer(CXCursor) -> CXCursor;
    Cursor_Evaluate(CXCursor) -> CXEvalResult;
    EvalResult_getKind(CXEvalResult) -> CXEvalResultKind;
    EvalResult_isUnsignedInt(CXEvalResult) -> c_uint;
    EvalResult_getAsUnsigned(CXEvalResult) -> c_ulonglong;
    EvalResult_getAsLongLong(CXEvalResult) -> c_longlong;
    EvalResult_getAsDouble(CXEvalResult) -> f64;
    EvalResult_dispose(CXEvalResult);
    getCanonicalType(CXType) -> CXType;
    getUnqualifiedType(CXType) -> CXType;
    getTypeSpelling(CXType) -> CXString;
    getTypeDeclaration(CXType) -> CXCursor;
    getEnumDeclIntegerType(CXCursor) -> CXType;
    getPointeeType(CXType) -> CXType;
    getArrayElementType(CXType) -> CXType;
    getArraySize(CXType) -> c_longlong;
    Type_getSizeOf(CXType) -> c_longlong;
    Type_getAlignOf(CXType) -> c_longlong;
    isConstQualifiedType(CXType) -> c_uint;
    isVolatileQualifiedType(CXType) -> c_uint;
    isRestrictQualifiedType(CXType) -> c_uint;
    getElementType(CXType) -> CXType;
    getNumArgTypes(CXType) -> c_int;
    getArgType(CXType, c_uint) -> CXType;
    Type_getTemplateArgumentAsType(CXType, c_uint) -> CXType;
    Type_visitFields(CXType, CXFieldVisitor, CXClientData) -> CXVisitorResult;
    Cursor_getNumArguments(CXCursor) -> c_int;
    Cursor_getArgument(CXCursor, c_uint) -> CXCursor;
    Cursor_isDynamicCall(CXCursor) -> c_int;
    Cursor_getTemplateArgumentKind(CXCursor, c_uint) -> CXTemplateArgumentKind;
    Cursor_getTemplateArgumentType(CXCursor, c_uint) -> CXType;
    Cursor_getTemplateArgumentValue(CXCursor, c_uint) -> c_longlong;
    getSpecializedCursorTemplate(CXCursor) -> CXCursor;
    getCXXAccessSpecifier(CXCursor) -> CX_CXXAccessSpecifier;
    CXXMethod_isStatic(CXCursor) -> c_uint;
    CXXMethod_isDefaulted(CXCursor) -> c_uint;
    CXXMethod_isVirtual(CXCursor) -> c_uint;
    CXXConstructor_isCopyConstructor(CXCursor) -> c_uint;
    CXXConstructor_isMoveConstructor(CXCursor) -> c_uint;
}

fn library() -> Result<&'static Library> {
    static LIBRARY: OnceLock<Result<Library>> = OnceLock::new();
    let load = || {
        let path = toolchain::libclang()?;
        Library::load(&path).map_err(|error| Diagnostic::new(format!("cannot load {}: {error}", path.display())))
    };
    LIBRARY.get_or_init(load).as_ref().map_err(Diagnostic::clone)
}

/// Calls libclang on values that came from the live translation unit `$unit`.
macro_rules! call {
    ($unit:expr, $name:ident($($argument:expr),*)) => {
        // SAFETY: the arguments came from this unit, which their lifetime keeps alive. libclang
        // answers a null or unsuitable cursor, type or location with a null or invalid value.
        unsafe { ($unit.library.$name)($($argument),*) }
    };
}

/// A parsed file.
pub struct Unit {
    library: &'static Library,
    index: CXIndex,
    raw: CXTranslationUnit,
    file: CXFile,
}

/// One of a unit's files.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct File(CXFile);

/// A byte of a file, outside any macro.
#[derive(Clone, Copy)]
pub struct Location {
    pub file: File,
    pub offset: usize,
}

pub struct Message {
    pub text: String,
    pub is_error: bool,
    /// The warning's option.
    pub option: String,
    /// The word that it points at, even inside a macro.
    pub word: String,
    pub location: Option<Location>,
}

#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    unit: &'a Unit,
    raw: CXCursor,
}

#[derive(Clone, Copy)]
pub struct Type<'a> {
    unit: &'a Unit,
    raw: CXType,
}

pub enum Constant {
    Int(i64),
    Float(f64),
}

fn terminated(text: &str) -> Result<CString> {
    CString::new(text).map_err(|_| Diagnostic::new("a NUL character is not allowed in a name or an option"))
}

impl Unit {
    pub fn parse(path: &str, bytes: &[u8], flags: &[String]) -> Result<Unit> {
        let library = library()?;
        let name = terminated(path)?;
        let flags = flags.iter().map(|flag| terminated(flag)).collect::<Result<Vec<_>>>()?;
        let flags: Vec<_> = flags.iter().map(|flag| flag.as_ptr()).collect();
        let mut file =
            CXUnsavedFile { Filename: name.as_ptr(), Contents: bytes.as_ptr().cast(), Length: bytes.len() as _ };
        let options = CXTranslationUnit_DetailedPreprocessingRecord;
        // SAFETY: the name, flags and contents outlive the call, and libclang copies what it keeps.
        let mut unit = unsafe {
            let index = (library.createIndex)(0, 0);
            // Its signal handlers would replace those that restore the terminal.
            (library.toggleCrashRecovery)(0);
            let (count, flags) = (flags.len() as c_int, flags.as_ptr());
            let raw = (library.parseTranslationUnit)(index, name.as_ptr(), flags, count, &raw mut file, 1, options);
            Unit { library, index, raw, file: null_mut() }
        };
        if unit.raw.is_null() {
            bail!("libclang cannot read {path}");
        }
        unit.file = call!(unit, getFile(unit.raw, name.as_ptr()));
        Ok(unit)
    }

    pub fn root(&self) -> Cursor<'_> {
        Cursor { unit: self, raw: call!(self, getTranslationUnitCursor(self.raw)) }
    }

    pub fn main_file(&self) -> File {
        File(self.file)
    }

    pub fn messages(&self) -> Vec<Message> {
        let message = |at| {
            let diagnostic = call!(self, getDiagnostic(self.raw, at));
            let location = call!(self, getDiagnosticLocation(diagnostic));
            let message = Message {
                text: self.text(call!(self, getDiagnosticSpelling(diagnostic))),
                is_error: call!(self, getDiagnosticSeverity(diagnostic)) >= CXDiagnostic_Error,
                option: self.text(call!(self, getDiagnosticOption(diagnostic, null_mut()))),
                word: self.word(location),
                location: self.location(location),
            };
            call!(self, disposeDiagnostic(diagnostic));
            message
        };
        (0..call!(self, getNumDiagnostics(self.raw))).map(message).collect()
    }

    pub fn name(&self, file: File) -> String {
        self.text(call!(self, getFileName(file.0)))
    }

    pub fn contents(&self, file: File) -> &[u8] {
        let mut length = 0;
        let start = call!(self, getFileContents(self.raw, file.0, &raw mut length));
        // SAFETY: contents that are not null have this length, and live as long as the unit.
        if start.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(start.cast(), length) } }
    }

    pub fn is_system(&self, file: File) -> bool {
        let start = call!(self, getLocationForOffset(self.raw, file.0, 0));
        call!(self, Location_isInSystemHeader(start)) != 0
    }

    /// The stretches of a file that `#if` leaves out.
    pub fn skipped(&self, file: File) -> Vec<Range<usize>> {
        let list = call!(self, getSkippedRanges(self.raw, file.0));
        // SAFETY: libclang always returns a list, which holds `count` ranges until it is disposed of.
        let ranges: Vec<_> = unsafe { (0..(*list).count as usize).map(|at| *(*list).ranges.add(at)).collect() };
        call!(self, disposeSourceRangeList(list));
        ranges.into_iter().filter_map(|range| Some(self.stretch(range)?.1)).collect()
    }

    fn location(&self, location: CXSourceLocation) -> Option<Location> {
        let (file, offset) = self.locate(self.library.getExpansionLocation, location);
        (!file.is_null()).then_some(Location { file: File(file), offset })
    }

    fn stretch(&self, range: CXSourceRange) -> Option<(File, Range<usize>)> {
        let (start, end) = (call!(self, getRangeStart(range)), call!(self, getRangeEnd(range)));
        let (start, end) = (self.location(start)?, self.location(end)?);
        (start.file == end.file).then_some((start.file, start.offset..end.offset.max(start.offset)))
    }

    /// The word that is spelled at a location; empty if a macro pasted it together.
    fn word(&self, location: CXSourceLocation) -> String {
        let (file, offset) = self.locate(self.library.getSpellingLocation, location);
        let rest = if file.is_null() { None } else { self.contents(File(file)).get(offset..) };
        let word = rest.unwrap_or_default().iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_');
        word.map(|&byte| char::from(byte)).collect()
    }

    fn text(&self, string: CXString) -> String {
        let pointer = call!(self, getCString(string));
        // SAFETY: a string that is not null is terminated, and lives until it is disposed of below.
        let text = (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer) }.to_string_lossy().into_owned());
        call!(self, disposeString(string));
        text.unwrap_or_default()
    }

    fn locate(&self, how: Locate, location: CXSourceLocation) -> (CXFile, usize) {
        let (mut file, mut offset) = (null_mut(), 0);
        // SAFETY: the location is of this unit, and each result is either wanted and valid, or null.
        unsafe { how(location, &raw mut file, null_mut(), null_mut(), &raw mut offset) };
        (file, offset as usize)
    }
}

impl Drop for Unit {
    fn drop(&mut self) {
        call!(self, disposeTranslationUnit(self.raw));
        call!(self, disposeIndex(self.index));
    }
}

impl<'a> Cursor<'a> {
    fn with(self, raw: CXCursor) -> Cursor<'a> {
        Cursor { raw, ..self }
    }

    fn valid(self) -> Option<Cursor<'a>> {
        (!(CXCursor_InvalidFile..=CXCursor_InvalidCode).contains(&self.kind())).then_some(self)
    }

    pub fn kind(self) -> CXCursorKind {
        self.raw.kind
    }

    pub fn children(self) -> Vec<Cursor<'a>> {
        self.visit(CXChildVisit_Continue)
    }

    /// Everything below. libclang walks expressions without recursion, so any depth is safe.
    pub fn descendants(self) -> Vec<Cursor<'a>> {
        self.visit(CXChildVisit_Recurse)
    }

    fn visit(self, next: CXChildVisitResult) -> Vec<Cursor<'a>> {
        type Visit = (Vec<CXCursor>, CXChildVisitResult);
        extern "C" fn collect(cursor: CXCursor, _parent: CXCursor, visit: CXClientData) -> CXChildVisitResult {
            // SAFETY: `visit` is the pair below, which nothing else uses during the call.
            let (found, next) = unsafe { &mut *visit.cast::<Visit>() };
            found.push(cursor);
            *next
        }
        let mut visit: Visit = (Vec::new(), next);
        call!(self.unit, visitChildren(self.raw, collect, (&raw mut visit).cast::<c_void>()));
        visit.0.into_iter().map(|raw| self.with(raw)).collect()
    }

    pub fn name(self) -> String {
        self.unit.text(call!(self.unit, getCursorSpelling(self.raw)))
    }

    /// Its file and bytes. If it ends in an argument of a macro, they stop where that macro's name starts.
    pub fn stretch(self) -> Option<(File, Range<usize>)> {
        self.unit.stretch(call!(self.unit, getCursorExtent(self.raw)))
    }

    pub fn ends_in_argument(self) -> bool {
        let (unit, extent) = (self.unit, call!(self.unit, getCursorExtent(self.raw)));
        let last = call!(unit, getRangeEnd(extent));
        // An argument that another macro supplies has its file location where that macro is used.
        let expansion = unit.locate(unit.library.getExpansionLocation, last);
        [unit.library.getFileLocation, unit.library.getSpellingLocation]
            .iter()
            .any(|how| unit.locate(*how, last) != expansion)
    }

    pub fn is_from_macro(self) -> bool {
        let (unit, extent) = (self.unit, call!(self.unit, getCursorExtent(self.raw)));
        let (first, last) = (call!(unit, getRangeStart(extent)), call!(unit, getRangeEnd(extent)));
        let is_moved = |at| {
            unit.locate(unit.library.getSpellingLocation, at) != unit.locate(unit.library.getExpansionLocation, at)
        };
        is_moved(first) || is_moved(last)
    }

    pub fn included(self) -> Option<File> {
        Some(File(call!(self.unit, getIncludedFile(self.raw)))).filter(|file| !file.0.is_null())
    }

    pub fn is_attribute(self) -> bool {
        call!(self.unit, isAttribute(self.kind())) != 0
    }

    /// The word that it is spelled with, such as an attribute's name.
    pub fn word(self) -> String {
        self.unit.word(call!(self.unit, getCursorLocation(self.raw)))
    }

    /// The type that a `typedef` stands for.
    pub fn underlying(self) -> Type<'a> {
        Type { unit: self.unit, raw: call!(self.unit, getTypedefDeclUnderlyingType(self.raw)) }
    }

    pub fn result(self) -> Type<'a> {
        Type { unit: self.unit, raw: call!(self.unit, getCursorResultType(self.raw)) }
    }

    pub fn is_thread_local(self) -> bool {
        call!(self.unit, getCursorTLSKind(self.raw)) != CXTLS_None
    }

    pub fn linkage(self) -> CXLinkageKind {
        call!(self.unit, getCursorLinkage(self.raw))
    }

    pub fn is_extern(self) -> bool {
        call!(self.unit, Cursor_getStorageClass(self.raw)) == CX_SC_Extern
    }

    pub fn same_extent(self, other: Cursor) -> bool {
        let unit = self.unit;
        let extents = [self, other].map(|cursor| call!(unit, getCursorExtent(cursor.raw)));
        call!(unit, equalRanges(extents[0], extents[1])) != 0
    }

    pub fn ty(self) -> Type<'a> {
        Type { unit: self.unit, raw: call!(self.unit, getCursorType(self.raw)) }
    }

    pub fn referenced(self) -> Option<Cursor<'a>> {
        self.with(call!(self.unit, getCursorReferenced(self.raw))).valid()
    }

    pub fn definition(self) -> Option<Cursor<'a>> {
        self.with(call!(self.unit, getCursorDefinition(self.raw))).valid()
    }

    pub fn initialiser(self) -> Option<Cursor<'a>> {
        self.with(call!(self.unit, Cursor_getVarDeclInitializer(self.raw))).valid()
    }

    /// The declaration that this one is inside.
    pub fn parent(self) -> Cursor<'a> {
        self.with(call!(self.unit, getCursorSemanticParent(self.raw)))
    }

    /// Of a macro.
    pub fn takes_arguments(self) -> bool {
        call!(self.unit, Cursor_isMacroFunctionLike(self.raw)) != 0
    }

    /// Of a struct or union whose members count as those of the one around it.
    pub fn is_anonymous(self) -> bool {
        call!(self.unit, Cursor_isAnonymousRecordDecl(self.raw)) != 0
    }

    pub fn is_bit_field(self) -> bool {
        call!(self.unit, Cursor_isBitField(self.raw)) != 0
    }

    /// Of a field, in bytes from the start of its struct.
    pub fn offset(self) -> i64 {
        call!(self.unit, Cursor_getOffsetOfField(self.raw)).div_euclid(8)
    }

    /// The same for all declarations of one thing.
    pub fn identity(self) -> usize {
        call!(self.unit, getCanonicalCursor(self.raw)).data[usize::from(self.is_expression())] as usize
    }

    pub fn is_definition(self) -> bool {
        call!(self.unit, isCursorDefinition(self.raw)) != 0
    }

    pub fn is_expression(self) -> bool {
        call!(self.unit, isExpression(self.kind())) != 0
    }

    pub fn is_static(self) -> bool {
        call!(self.unit, Cursor_hasVarDeclGlobalStorage(self.raw)) == 1
    }

    pub fn is_register(self) -> bool {
        call!(self.unit, Cursor_getStorageClass(self.raw)) == CX_SC_Register
    }

    pub fn binary_operator(self) -> CXBinaryOperatorKind {
        call!(self.unit, getCursorBinaryOperatorKind(self.raw))
    }

    pub fn unary_operator(self) -> CXUnaryOperatorKind {
        call!(self.unit, getCursorUnaryOperatorKind(self.raw))
    }

    /// Of a call. Those of an operator that is a method start with its object.
    pub fn arguments(self) -> Vec<Cursor<'a>> {
        let count = call!(self.unit, Cursor_getNumArguments(self.raw)).max(0) as c_uint;
        (0..count).map(|at| self.with(call!(self.unit, Cursor_getArgument(self.raw, at)))).collect()
    }

    pub fn is_dynamic_call(self) -> bool {
        call!(self.unit, Cursor_isDynamicCall(self.raw)) != 0
    }

    /// The template, or the member of one, that it is an instance of.
    pub fn pattern(self) -> Option<Cursor<'a>> {
        self.with(call!(self.unit, getSpecializedCursorTemplate(self.raw))).valid()
    }

    pub fn template_argument(self, at: usize) -> Option<TemplateArgument> {
        let (unit, at) = (self.unit, at as c_uint);
        let kind = call!(unit, Cursor_getTemplateArgumentKind(self.raw, at));
        let ty = || Type { unit, raw: call!(unit, Cursor_getTemplateArgumentType(self.raw, at)) }.spelling();
        let value = || call!(unit, Cursor_getTemplateArgumentValue(self.raw, at));
        let ty = (kind == CXTemplateArgumentKind_Type).then(ty).filter(|text| !text.contains('('));
        let value = (kind == CXTemplateArgumentKind_Integral).then(value);
        ty.map(TemplateArgument::Type).or(value.map(TemplateArgument::Value))
    }

    pub fn is_public(self) -> bool {
        ![CX_CXXPrivate, CX_CXXProtected].contains(&call!(self.unit, getCXXAccessSpecifier(self.raw)))
    }

    pub fn is_static_method(self) -> bool {
        call!(self.unit, CXXMethod_isStatic(self.raw)) != 0
    }

    /// Of a constructor, destructor or assignment: the compiler writes it.
    pub fn is_defaulted(self) -> bool {
        call!(self.unit, CXXMethod_isDefaulted(self.raw)) != 0
    }

    pub fn is_virtual(self) -> bool {
        call!(self.unit, CXXMethod_isVirtual(self.raw)) != 0
    }

    pub fn is_copying_constructor(self) -> bool {
        call!(self.unit, CXXConstructor_isCopyConstructor(self.raw)) != 0
            || call!(self.unit, CXXConstructor_isMoveConstructor(self.raw)) != 0
    }

    /// The declarations that it is inside, the nearest first.
    pub fn scopes(self) -> impl Iterator<Item = Cursor<'a>> {
        let parent = |it: &Cursor<'a>| it.parent().valid().filter(|it| it.kind() != CXCursor_TranslationUnit);
        std::iter::successors(parent(&self), parent)
    }

    /// Its bytes, and the rest of its file after them.
    pub fn text(self) -> (&'a [u8], &'a [u8]) {
        let split = |(file, range): (File, Range<usize>)| {
            self.unit.contents(file).get(range.start..)?.split_at_checked(range.len())
        };
        self.stretch().and_then(split).unwrap_or_default()
    }

    pub fn is_in_system_header(self) -> bool {
        let location = call!(self.unit, getCursorLocation(self.raw));
        call!(self.unit, Location_isInSystemHeader(location)) != 0
    }

    pub fn evaluate(self) -> Option<Constant> {
        let unit = self.unit;
        let result = Some(call!(unit, Cursor_Evaluate(self.raw))).filter(|result| !result.is_null())?;
        let kind = call!(unit, EvalResult_getKind(result));
        let value = if kind == CXEval_Float {
            Some(Constant::Float(call!(unit, EvalResult_getAsDouble(result))))
        } else if kind != CXEval_Int {
            None
        } else if call!(unit, EvalResult_isUnsignedInt(result)) != 0 {
            Some(Constant::Int(call!(unit, EvalResult_getAsUnsigned(result)) as i64))
        } else {
            Some(Constant::Int(call!(unit, EvalResult_getAsLongLong(result))))
        };
        call!(unit, EvalResult_dispose(result));
        value
    }
}

impl<'a> Type<'a> {
    fn with(self, raw: CXType) -> Type<'a> {
        Type { raw, ..self }
    }

    pub fn kind(self) -> CXTypeKind {
        self.raw.kind
    }

    /// Without typedefs, and for an enumeration its integer type.
    pub fn plain(self) -> Type<'a> {
        let canonical = call!(self.unit, getCanonicalType(self.raw));
        if canonical.kind != CXType_Enum {
            return self.with(canonical);
        }
        let declaration = call!(self.unit, getTypeDeclaration(canonical));
        self.with(call!(self.unit, getEnumDeclIntegerType(declaration))).plain()
    }

    pub fn spelling(self) -> String {
        self.unit.text(call!(self.unit, getTypeSpelling(self.raw)))
    }

    pub fn unqualified(self) -> Type<'a> {
        // libclang dereferences an invalid type here.
        if self.kind() == CXType_Invalid { self } else { self.with(call!(self.unit, getUnqualifiedType(self.raw))) }
    }

    pub fn pointee(self) -> Type<'a> {
        self.with(call!(self.unit, getPointeeType(self.raw)))
    }

    pub fn element(self) -> Type<'a> {
        self.with(call!(self.unit, getArrayElementType(self.raw)))
    }

    pub fn length(self) -> i64 {
        call!(self.unit, getArraySize(self.raw))
    }

    pub fn bytes(self) -> i64 {
        call!(self.unit, Type_getSizeOf(self.raw))
    }

    pub fn alignment(self) -> i64 {
        call!(self.unit, Type_getAlignOf(self.raw))
    }

    pub fn declaration(self) -> Cursor<'a> {
        Cursor { unit: self.unit, raw: call!(self.unit, getTypeDeclaration(self.raw)) }
    }

    pub fn is_const(self) -> bool {
        call!(self.unit, isConstQualifiedType(self.raw)) != 0
    }

    pub fn is_volatile(self) -> bool {
        let canonical = call!(self.unit, getCanonicalType(self.raw));
        call!(self.unit, isVolatileQualifiedType(canonical)) != 0
    }

    /// The same for types that are spelled alike without their typedefs.
    pub fn identity(self) -> usize {
        call!(self.unit, getCanonicalType(self.raw)).data[0] as usize
    }

    pub fn is_reference(self) -> bool {
        [CXType_LValueReference, CXType_RValueReference].contains(&self.plain().kind())
    }

    /// What a reference refers to, or else the type itself.
    pub fn referred(self) -> Type<'a> {
        if self.is_reference() { self.plain().pointee() } else { self }
    }

    /// Of a complex number.
    pub fn part(self) -> Type<'a> {
        self.with(call!(self.unit, getElementType(self.raw)))
    }

    pub fn parameters(self) -> Vec<Type<'a>> {
        let count = call!(self.unit, getNumArgTypes(self.raw)).max(0) as c_uint;
        (0..count).map(|at| self.with(call!(self.unit, getArgType(self.raw, at)))).collect()
    }

    pub fn first_template_argument(self) -> Type<'a> {
        self.with(call!(self.unit, Type_getTemplateArgumentAsType(self.raw, 0))).plain()
    }

    /// Also those of a template's instance, which has no children.
    pub fn fields(self) -> Vec<Cursor<'a>> {
        extern "C" fn collect(field: CXCursor, found: CXClientData) -> CXVisitorResult {
            // SAFETY: `found` is the list below, which nothing else uses during the call.
            unsafe { &mut *found.cast::<Vec<CXCursor>>() }.push(field);
            CXVisit_Continue
        }
        let mut found: Vec<CXCursor> = Vec::new();
        call!(self.unit, Type_visitFields(self.raw, collect, (&raw mut found).cast::<c_void>()));
        found.into_iter().map(|raw| Cursor { unit: self.unit, raw }).collect()
    }

    pub fn is_restrict(self) -> bool {
        call!(self.unit, isRestrictQualifiedType(self.raw)) != 0
    }
}
