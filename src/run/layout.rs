//! How much memory each array needs at given sizes, from the access relations.

use std::collections::BTreeSet;

use super::protocol::{Buffer, Overlap, Role};
use crate::base::diag::{Result, bail};
use crate::base::input::Input;
use crate::emit::llvm::Slot;
use crate::model::{Action, Argument, Body, Expr, ExprKind, Scop, Statement, Storage, Subscript, Type};
use crate::poly::{Affine, Compare, Set, Var, budget};

/// The most that the arrays of one run may take.
pub const MEMORY_BYTES: i128 = 4 << 30;
/// Elements around an array that is indexed by data, for an offset added to the index.
const MARGIN: i128 = 256;

pub struct Layout<'a> {
    scop: &'a Scop,
    input: &'a Input,
    /// For each array, the elements that are touched through affine first subscripts.
    touched: Vec<Option<Set>>,
    /// Each array and dimension that has a subscript that is not affine.
    indirect: BTreeSet<(usize, usize)>,
    /// The arrays whose values reach a subscript.
    indices: BTreeSet<usize>,
    /// The arrays whose final contents are no output.
    abandoned: &'a [usize],
}

pub fn value_at(expr: &Affine, sizes: &[i64]) -> i64 {
    expr.evaluate(&|var| if let Var::Param(param) = var { sizes[param] } else { 0 })
}

impl<'a> Layout<'a> {
    pub fn new(scop: &'a Scop, input: &'a Input, abandoned: &'a [usize]) -> Layout<'a> {
        let (mut touched, mut indirect) = (vec![None::<Set>; scop.arrays.len()], BTreeSet::new());
        for access in scop.accesses() {
            let is_data = |dim: &usize| matches!(access.subscripts[*dim], Subscript::Data(_));
            indirect.extend((0..access.subscripts.len()).filter(is_data).map(|dim| (access.array, dim)));
            if let Some(Subscript::Affine(_)) = access.subscripts.first() {
                let elements = access.relation.range();
                let all = &mut touched[access.array];
                *all = Some(all.as_ref().map_or_else(|| elements.clone(), |all| all.union(&elements)));
            }
        }
        Layout { scop, input, touched, indirect, indices: index_arrays(scop), abandoned }
    }

    pub fn buffers(&self, sizes: &[i64]) -> Result<Vec<Buffer>> {
        let external = (0..self.scop.arrays.len()).filter(|&id| self.scop.arrays[id].storage == Storage::External);
        let buffers: Vec<Buffer> = budget("sizing the arrays", || external.map(|id| self.buffer(id, sizes)).collect())?;
        if buffers.iter().map(|buffer| buffer.bytes() as i128).sum::<i128>() > MEMORY_BYTES {
            bail!("at these sizes the arrays need more than the limit of {} GiB", MEMORY_BYTES >> 30);
        }
        Ok(buffers)
    }

    /// Whether the region touches an element before the one that the array's name leads to.
    pub fn reaches_below_start(&self, buffer: &Buffer, sizes: &[i64]) -> Result<bool> {
        let Some(touched) = self.touched[buffer.array].as_ref().filter(|_| buffer.first < 0) else { return Ok(false) };
        let columns = buffer.inner.iter().enumerate();
        let flat = columns.fold(Affine::from(Var::Iter(0)), |row, (at, &length)| row * length + Var::Iter(at + 1));
        Ok(!touched.fix_params(sizes).such_that(&flat.compare(Compare::Lt, 0)).is_empty()?)
    }

    fn extent(&self, array: usize, dim: usize, sizes: &[i64]) -> Option<i64> {
        self.scop.arrays[array].dims.get(dim)?.as_ref().map(|extent| value_at(extent, sizes).max(0))
    }

    /// How far an index goes where nothing is declared.
    fn usual_extent(sizes: &[i64]) -> i64 {
        sizes.iter().copied().fold(16, i64::max)
    }

    fn buffer(&self, id: usize, sizes: &[i64]) -> Result<Buffer> {
        let array = &self.scop.arrays[id];
        let inner: Vec<i64> = (1..array.dims.len()).map(|dim| self.extent(id, dim, sizes).unwrap_or(1)).collect();
        let (first, end) = if array.dims.is_empty() { (0, 1) } else { self.flat_range(id, &inner, sizes)? };
        if first.abs().max(end - first) * i128::from(array.element.bytes()) > MEMORY_BYTES {
            bail!("at these sizes {} needs more than the limit of {} GiB", array.name, MEMORY_BYTES >> 30);
        }
        let extents = self.indirect.iter().map(|&(array, dim)| self.extent(array, dim, sizes));
        let bound = extents.map(|extent| extent.unwrap_or(Self::usual_extent(sizes))).min();
        let entry = self.scop.entry_values.iter().find(|(at, _)| *at == id).map(|(_, value)| value_at(value, sizes));
        let whole = self.input.params.iter().rfind(|(name, _)| *name == array.name).map(|(_, value)| *value);
        let given =
            self.input.values.iter().rfind(|(name, _)| *name == array.name).and_then(|(_, value)| value.parse().ok());

        Ok(Buffer {
            array: id,
            slot: Slot::of(self.scop, Argument::Pointer(id)).0,
            element: array.element,
            align: array.align.max(array.element.bytes()),
            first: first as i64,
            length: (end - first) as usize,
            margin: 0,
            inner,
            role: match (self.scop.is_written(id), array.live_out && !self.abandoned.contains(&id)) {
                (false, _) => Role::Input,
                (true, false) => Role::Scratch,
                (true, true) => Role::Output,
            },
            index_bound: bound.filter(|_| self.indices.contains(&id) && array.element != Type::Bool),
            start: entry.or(whole),
            given: given.map(f64::to_bits),
        })
    }

    /// The flat indices that the buffer covers: whole rows, from the first to the last that is touched.
    fn flat_range(&self, id: usize, inner: &[i64], sizes: &[i64]) -> Result<(i128, i128)> {
        let cap = |value: i128| value.clamp(-4 * MEMORY_BYTES, 4 * MEMORY_BYTES);
        let row = inner.iter().fold(1, |row, &extent| cap(row * i128::from(extent)));
        let declared = self.extent(id, 0, sizes).map(i128::from);
        let mut ranges = Vec::new();
        if let Some(touched) = self.touched[id].as_ref().map(|touched| touched.fix_params(sizes))
            && !touched.is_empty()?
        {
            let (mut low, mut high) = (0, 0);
            for dim in 0..=inner.len() {
                let extent = dim.checked_sub(1).map_or(0, |dim| i128::from(inner[dim]));
                let (least, most) = match (touched.dim_min_val(dim)?, touched.dim_max_val(dim)?) {
                    (Some(least), Some(most)) if dim == 0 => (least.into(), most.into()),
                    (Some(least), Some(most)) => (i128::from(least).min(0), i128::from(most).max(extent - 1)),
                    _ if dim == 0 => (0, declared.unwrap_or(Self::usual_extent(sizes).into())),
                    _ => (0, extent.max(1) - 1),
                };
                (low, high) = (cap(low * extent + least), cap(high * extent + most));
            }
            ranges.push((low, high + 1));
        }
        if self.indirect.contains(&(id, 0)) {
            // An undeclared extent also has to hold a subscript such as `i * i`.
            let usual = i128::from(Self::usual_extent(sizes));
            let rows = declared.unwrap_or((usual * usual).min(usual + (1 << 22) / row.max(1)));
            ranges.push((-MARGIN.max(row), cap(2 * rows * row) + MARGIN.max(row)));
        }
        Ok(ranges.into_iter().reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or((0, 0)))
    }
}

/// Gives each array room at both ends and lets it be written, so that what the model has missed shows as a difference.
pub fn widen(scop: &Scop, buffers: &mut [Buffer]) {
    for buffer in buffers {
        buffer.role = if buffer.role == Role::Input { Role::Watched } else { buffer.role };
        if scop.arrays.get(buffer.array).is_some_and(|array| !array.dims.is_empty()) {
            let room = (2 * buffer.inner.iter().product::<i64>()).clamp(16, 1 << 16);
            buffer.margin = room as usize;
            (buffer.first, buffer.length) = (buffer.first - room, buffer.length + 2 * buffer.margin);
        }
    }
}

/// Makes the array `guest` start `ahead` elements into the array `host`, whose buffer grows to hold both.
pub fn overlap(buffers: &mut Vec<Buffer>, host: usize, guest: usize, ahead: i64) -> Option<Overlap> {
    let guest = buffers.remove(buffers.iter().position(|buffer| buffer.array == guest)?);
    let host = buffers.iter_mut().find(|buffer| buffer.array == host)?;
    let end = (host.first + host.length as i64).max(guest.first + ahead + guest.length as i64);
    host.first = host.first.min(guest.first + ahead);
    (host.length, host.index_bound) = ((end - host.first) as usize, host.index_bound.or(guest.index_bound));
    Some(Overlap { slot: guest.slot, host_slot: host.slot, bytes_ahead: ahead * i64::from(host.element.bytes()) })
}

/// The buffer for the result of the region's function.
pub fn result(scop: &Scop, element: Type) -> Buffer {
    let (array, align) = (scop.arrays.len(), element.bytes());
    let (slot, inner) = (scop.params.len() + array, Vec::new());
    Buffer {
        array,
        slot,
        element,
        align,
        first: 0,
        length: 1,
        margin: 0,
        inner,
        role: Role::Output,
        index_bound: None,
        start: None,
        given: None,
    }
}

fn loaded_arrays(statement: &Statement, expr: &Expr, into: &mut BTreeSet<usize>) {
    match &expr.kind {
        ExprKind::Load(access) => into.extend([statement.accesses[*access].array]),
        // A condition chooses an index, but its operands are not indices.
        ExprKind::Compare(..) => {}
        _ => expr.operands().into_iter().for_each(|operand| loaded_arrays(statement, operand, into)),
    }
}

fn index_arrays(scop: &Scop) -> BTreeSet<usize> {
    let mut indices = BTreeSet::new();
    loop {
        let known = indices.len();
        for statement in &scop.statements {
            for subscript in statement.accesses.iter().flat_map(|access| &access.subscripts) {
                if let Subscript::Data(expr) = subscript {
                    loaded_arrays(statement, expr, &mut indices);
                }
            }
            let Body::Actions(actions) = &statement.body else { continue };
            for action in actions {
                action.walk(&mut |action| match action {
                    Action::Assign { target, value } if indices.contains(&statement.accesses[*target].array) => {
                        loaded_arrays(statement, value, &mut indices);
                    }
                    _ => {}
                });
            }
        }
        if indices.len() == known {
            return indices;
        }
    }
}
