//! Compares two programs by runs that were made one right after the other, so that a drifting machine cancels out.

use serde::{Deserialize, Serialize};

/// The chance that the true ratio is below the interval, and the same that it is above.
const TAIL: f64 = 0.025;

/// The median of the ratios of the turns, with a 95% interval. With fewer than six turns, the interval is their range.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Paired {
    pub ratio: f64,
    pub low: f64,
    pub high: f64,
}

pub fn median(values: &[f64]) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    f64::midpoint(sorted[(sorted.len() - 1) / 2], sorted[sorted.len() / 2])
}

impl Paired {
    /// Of at least one turn.
    pub fn of(numerators: &[f64], denominators: &[f64]) -> Paired {
        let mut ratios: Vec<f64> = numerators.iter().zip(denominators).map(|(above, below)| above / below).collect();
        ratios.sort_by(f64::total_cmp);
        // Each ratio is below the median as often as a coin shows heads, whatever the noise is like.
        let count = ratios.len();
        let (mut outside, mut log_exactly, mut at_most) = (0, count as f64 * 0.5_f64.ln(), 0.0);
        for heads in 0..count / 2 {
            at_most += log_exactly.exp();
            if at_most <= TAIL {
                outside = heads;
            }
            log_exactly += ((count - heads) as f64 / (heads + 1) as f64).ln();
        }
        Paired { ratio: median(&ratios), low: ratios[outside], high: ratios[count - 1 - outside] }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_interval_has_the_ranks_of_the_sign_test() {
        for (count, low, high) in [(1, 1.0, 1.0), (5, 1.0, 5.0), (9, 2.0, 8.0), (20, 6.0, 15.0), (100, 40.0, 61.0)] {
            let paired = Paired::of(&(1..=count).map(f64::from).collect::<Vec<_>>(), &vec![1.0; count as usize]);
            assert_eq!((paired.low, paired.high), (low, high), "{count}");
        }
    }

    #[test]
    fn a_small_difference_shows_on_a_machine_that_drifts() {
        let slow: Vec<f64> = (0..21).map(|turn| 1.0 + 0.04 * f64::from(turn)).collect();
        let fast: Vec<f64> = slow.iter().zip([1.04, 1.05, 1.06].iter().cycle()).map(|(time, by)| time / by).collect();
        let paired = Paired::of(&slow, &fast);
        assert!(paired.low > 1.039 && paired.high < 1.061, "{paired:?}");
    }
}
