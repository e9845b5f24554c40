//! Where a region of the source lies in Polly's export.

use super::Found;
use super::matching::{Fit, Matching, match_statements, statements_at};
use crate::base::diag::Result;
use crate::exchange::bodies::Macros;
use crate::exchange::{Opened, Origin};
use crate::model::Scop;
use crate::poly::budget;

/// One of Polly's SCoPs that has some of the region's statements.
pub struct Part<'a> {
    pub found: Found<'a>,
    pub opened: Opened,
    pub fits: Vec<Fit>,
    pub matching: Matching,
}

/// Those of Polly's SCoPs that hold statements of `source`.
pub fn parts<'a>(source: &Scop, all: Vec<Found<'a>>) -> Result<Vec<Part<'a>>> {
    let mut parts = Vec::new();
    for found in all {
        if found.places.iter().flat_map(|places| places.all()).any(|place| !statements_at(source, place).is_empty()) {
            let opened = budget("reading Polly's export", || {
                let (file, json, description) = found.describe()?;
                Opened::described(&description, file, &Macros::default(), Origin::Jscop(json))
            })?;
            let fits = match_statements(source, &opened.scop, &found.places)?;
            let matching = Matching::of(&fits, source, &opened.scop)?;
            parts.push(Part { found, opened, fits, matching });
        }
    }
    Ok(parts)
}
