//! A call of the function that the LLVM back end defines.

use super::checks::Writer;
use super::lines::{Line, code, scoped};
use super::names::Names;
use crate::front::syntax::Home;
use crate::model::Argument;

/// Linkers drop the OpenMP runtime unless something refers to it strongly, and the module does not.
const KEEP_OPENMP: [&str; 3] = [
    "#ifdef _OPENMP",
    "{ extern int omp_get_max_threads(void); volatile int scopex_threads = omp_get_max_threads(); (void)scopex_threads; }",
    "#endif",
];

/// Adds its prototype to `prelude`.
pub fn call(names: &Names, writer: &mut Writer, prelude: &mut String) -> Vec<Line> {
    let (scop, variables) = (names.scop, &names.region.program.variables);
    let (mut types, mut values) = (Vec::new(), Vec::new());
    let (mut copies, mut stores) = (Vec::new(), Vec::new());
    for argument in scop.arguments() {
        let (ty, value) = match argument {
            Argument::Param(at) => ("long", format!("(long){}", scop.params[at].name)),
            Argument::Value(id) => {
                let value =
                    names.variable(id).map_or_else(|| names.arrays[id].clone(), |variable| writer.value(variable));
                (scop.arrays[id].element.c_name(), value)
            }
            Argument::Pointer(id) => {
                let (name, is_scalar) = (&names.arrays[id], scop.arrays[id].dims.is_empty());
                let address = format!("{}{name}", if is_scalar { "&" } else { "" });
                let address = match names.variable(id) {
                    Some(variable) if is_scalar && variables[variable].home == Home::Register => {
                        let copy = names.fresh(&format!("{name}_copy"));
                        copies.push(code(format!("{} {copy} = {name};", scop.arrays[id].element.c_name())));
                        stores.push(code(format!("{name} = {copy};")));
                        format!("&{copy}")
                    }
                    Some(variable) if !variables[variable].is_pointer => writer.addressing(variable, address),
                    _ => address,
                };
                (if scop.is_written(id) { "void *" } else { "const void *" }, address)
            }
        };
        if let Argument::Pointer(id) = argument {
            writer.require_rows(id);
        }
        types.push(ty);
        values.push(value);
    }
    let linkage = if names.region.program.is_cpp { "extern \"C\" " } else { "" };
    *prelude += &format!(
        "{linkage}void {}({});\n",
        scop.symbol,
        if types.is_empty() { "void".to_owned() } else { types.join(", ") }
    );
    let declared = "extern int omp_get_max_threads(void); ";
    let keeps = match names.region.program.is_cpp {
        true => {
            *prelude += "#ifdef _OPENMP\n#include <omp.h>\n#endif\n";
            KEEP_OPENMP[1].replace(declared, "")
        }
        false => KEEP_OPENMP[1].to_owned(),
    };
    let keep = vec![Line::Directive(KEEP_OPENMP[0].into()), code(keeps), Line::Directive(KEEP_OPENMP[2].into())];
    scoped(copies, [keep, vec![code(format!("{}({});", scop.symbol, values.join(", ")))], stores].concat())
}
