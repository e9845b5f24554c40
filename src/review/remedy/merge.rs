//! Several loops' remedies as one change to their file.

use super::{Offer, Promise};
use crate::base::patch::Edit;

#[derive(Default)]
pub struct Merged<'a> {
    pub edits: Vec<Edit>,
    pub taken: Vec<&'a Offer>,
    /// They touch text that another has changed, and can be found again once that is applied.
    pub left: Vec<&'a Offer>,
}

/// For each loop, the smallest of its remedies that rests on nothing but what is `promised`.
pub fn merge<'a>(loops: impl IntoIterator<Item = &'a [Offer]>, promised: &[Promise]) -> Merged<'a> {
    let mut merged = Merged::default();
    for offer in loops.into_iter().filter_map(|all| all.iter().find(|it| it.remedy.is_allowed(promised))) {
        let clashes = |edit: &Edit| merged.edits.iter().any(|other| other.clashes_with(edit));
        let is_inside = |other: &&Offer| {
            other.span.start < offer.span.end && offer.span.start < other.span.end && other.edits != offer.edits
        };
        if offer.edits.iter().any(clashes) || merged.taken.iter().any(is_inside) {
            merged.left.push(offer);
            continue;
        }
        let new: Vec<Edit> = offer.edits.iter().filter(|edit| !merged.edits.contains(edit)).cloned().collect();
        merged.edits.extend(new);
        merged.taken.push(offer);
    }
    merged
}

impl Merged<'_> {
    /// What whoever applies it must know.
    pub fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        for remedy in self.taken.iter().map(|offer| &offer.remedy) {
            notes.extend(
                (!remedy.flags.is_empty())
                    .then(|| format!("the build needs {} for this to take effect", remedy.flags.join(" "))),
            );
            notes.extend(remedy.condition.clone());
        }
        notes.extend(
            self.left
                .iter()
                .map(|it| format!("left for a second patch, since it changes the same loops: {}", it.remedy.what)),
        );
        let mut seen = std::collections::HashSet::new();
        notes.retain(|note| seen.insert(note.clone()));
        notes
    }
}
