//! The declared extents of the arrays that a region touches.

use super::Walker;
use super::index::Trust;
use crate::front::extract::draft::Symbol;
use crate::front::refusal::{Reading, VariableFault};
use crate::front::syntax::{Extent, VariableId};
use crate::poly::Affine;

impl Walker<'_> {
    pub(super) fn note_shape(&mut self, at: usize, id: VariableId) -> Reading<()> {
        let variable = self.variable(id);
        if variable.is_volatile {
            return self.fault(at, id, VariableFault::Volatile);
        }
        if !self.out.shapes.contains_key(&id) {
            let extents = (0..variable.extents.len()).map(|dimension| self.extent(at, id, dimension));
            let extents = extents.collect::<Reading<_>>()?;
            self.out.shapes.insert(id, extents);
        }
        Ok(())
    }

    fn extent(&mut self, at: usize, array: VariableId, dimension: usize) -> Reading<Option<Affine>> {
        let (variable, inside) = (self.variable(array), self.site.declares(array));
        match &variable.extents[dimension] {
            Extent::Fixed(length) => Ok(Some((*length).into())),
            Extent::ByUse => Ok(None),
            Extent::Unknown if dimension == 0 => Ok(None),
            Extent::Computed(_) if dimension == 0 && !inside => Ok(None),
            Extent::Computed(_) => match self.declared_length(array, dimension) {
                Some(length) => Ok(Some(length)),
                None if !inside => self.parameter(Symbol::Extent { array, dimension }, at).map(Some),
                None => self.fault(at, array, VariableFault::Size),
            },
            Extent::Unknown => self.fault(at, array, VariableFault::UnknownRows),
        }
    }

    /// A variable length, if the variables in its expression still give it.
    fn declared_length(&mut self, array: VariableId, dimension: usize) -> Option<Affine> {
        let variable = self.variable(array);
        let Extent::Computed(Some(length)) = &variable.extents[dimension] else { return None };
        let fixed = |id: VariableId| !self.survey.written.contains(&id) || self.variable(id).constant.is_some();
        let unchanged =
            |id: VariableId| self.site.declares(array) || self.site.is_unchanged_since(id, length.range.start);
        if !length.part().named().all(|id| fixed(id) && unchanged(id) && self.variable(id).text.is_none()) {
            return None;
        }
        // The length was computed outside the loops and conditions that are around this access.
        let around = (std::mem::take(&mut self.scope), std::mem::take(&mut self.when));
        let length = self.settled(Trust::Possible, |this| this.affine(length));
        (self.scope, self.when) = around;
        length.ok()
    }

    /// The number of rows is not needed for an address, so it is kept only if it adds no parameter.
    pub(super) fn find_first_extents(&mut self) {
        let open = self
            .out
            .shapes
            .iter()
            .filter(|(id, extents)| extents.first() == Some(&None) && !self.out.records.contains_key(id));
        for array in open.map(|(&array, _)| array).collect::<Vec<_>>() {
            let (params, assumptions) = (self.out.params.len(), self.out.assumptions.len());
            let length = self.declared_length(array, 0);
            if let (Some(extents), true) = (self.out.shapes.get_mut(&array), self.out.params.len() == params) {
                extents[0] = length.filter(|_| self.out.assumptions.len() == assumptions);
            }
            self.out.params.truncate(params);
            self.out.assumptions.truncate(assumptions);
        }
    }
}
