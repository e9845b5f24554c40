//! Fully associative caches that drop their least recently used line, all sizes in one pass.

use std::collections::HashMap;
use std::hash::Hash;

/// Stands for the distance of a line's first use, which misses in any cache.
pub const COLD: u32 = u32::MAX;

/// For each access, how many other lines were used since its own was last.
/// It hits in exactly the caches that hold more lines than that.
pub fn reuse_distances<Line: Hash + Eq>(lines: impl ExactSizeIterator<Item = Line>) -> Vec<u32> {
    let mut latest_uses = Marks(vec![0; lines.len() + 1]);
    let mut last_use: HashMap<Line, usize> = HashMap::new();
    let distance = |(now, line): (usize, Line)| {
        let before = last_use.insert(line, now);
        let distance = before.map_or(COLD, |before| {
            latest_uses.add(before, -1);
            (last_use.len() as i32 - 1 - latest_uses.below(before)) as u32
        });
        latest_uses.add(now, 1);
        distance
    };
    lines.enumerate().map(distance).collect()
}

/// A Fenwick tree of counts.
struct Marks(Vec<i32>);

impl Marks {
    fn add(&mut self, position: usize, change: i32) {
        let mut node = position + 1;
        while node < self.0.len() {
            self.0[node] += change;
            node += node & node.wrapping_neg();
        }
    }

    fn below(&self, position: usize) -> i32 {
        let (mut node, mut sum) = (position, 0);
        while node > 0 {
            sum += self.0[node];
            node &= node - 1;
        }
        sum
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn distances_are_positions_in_a_stack_of_recent_lines() {
        let mut random = fastrand::Rng::with_seed(7);
        let lines: Vec<u8> = (0..3000).map(|_| random.u8(..40)).collect();
        let mut stack: Vec<u8> = Vec::new();
        let mut position = |line: &u8| {
            let found = stack.iter().position(|other| other == line);
            stack.retain(|other| other != line);
            stack.insert(0, *line);
            found.map_or(COLD, |position| position as u32)
        };
        assert_eq!(reuse_distances(lines.iter()), lines.iter().map(&mut position).collect::<Vec<_>>());
    }
}
