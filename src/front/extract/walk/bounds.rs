//! The last value of a counter, from its loop's condition.

use crate::poly::{Affine, Compare, Cond, Rounding, Var};

/// What a loop's condition says about its counter, as the iterator `var`.
pub struct Limit {
    pub var: Var,
    pub first: Affine,
    pub step: i64,
    /// What must hold for there to be any trip.
    pub entry: Vec<Cond>,
    /// What must hold for a test with `!=` to end the loop.
    pub meets: Vec<Cond>,
}

impl Limit {
    /// The last value for which `cond` holds; none if it never stops the loop.
    pub fn last(&mut self, cond: &Cond, alone: bool) -> Result<Option<Affine>, ()> {
        let up = self.step > 0;
        let nearest = |all: Vec<Affine>| if up { Affine::least(all) } else { Affine::greatest(all) };
        let farthest = |all: Vec<Affine>| if up { Affine::greatest(all) } else { Affine::least(all) };
        match cond {
            _ if alone && !cond.uses(&|var| var == self.var) => {
                self.entry.push(cond.clone());
                Ok(None)
            }
            Cond::All(parts) => {
                let all: Vec<_> = parts.iter().map(|part| self.last(part, alone)).collect::<Result<_, _>>()?;
                let bounds: Vec<_> = all.into_iter().flatten().collect();
                Ok((!bounds.is_empty()).then(|| nearest(bounds)))
            }
            Cond::Any(parts) if !parts.is_empty() => {
                let all = parts.iter().map(|part| self.last(part, false)?.ok_or(()));
                Ok(Some(farthest(all.collect::<Result<_, _>>()?)))
            }
            Cond::Any(_) => Err(()),
            Cond::Compare(a, how, b) => self.compared(a, *how, b, alone),
        }
    }

    fn compared(&mut self, a: &Affine, how: Compare, b: &Affine, alone: bool) -> Result<Option<Affine>, ()> {
        let direction = self.step.signum();
        let at_first = |value: &Affine| value.substitute(&|var| (var == self.var).then(|| self.first.clone()));
        let gap = b.clone() + a.clone() * -1;
        let slope = gap.slope(self.var).ok_or(())?;
        // The loop goes on while this is not negative.
        let slack = match how {
            Compare::Le => gap,
            Compare::Lt => gap - 1,
            Compare::Ge => gap * -1,
            Compare::Gt => gap * -1 - 1,
            Compare::Ne if slope.abs() == 1 && alone => {
                let ahead = gap * (-slope * direction);
                let on_stride = at_first(&ahead).remainder(self.step.abs(), Rounding::Floor);
                self.meets.extend([at_first(&ahead).compare(Compare::Ge, 0), on_stride.compare(Compare::Eq, 0)]);
                ahead - 1
            }
            Compare::Ne | Compare::Eq => return Err(()),
        };
        let slope = slack.slope(self.var).ok_or(())?;
        if slope * direction >= 0 {
            self.entry.push(at_first(&slack).compare(Compare::Ge, 0));
            return if alone { Ok(None) } else { Err(()) };
        }
        let rest = slack - Affine::from(self.var) * slope;
        Ok(Some(rest.divided(slope.abs(), Rounding::Floor) * direction))
    }
}
