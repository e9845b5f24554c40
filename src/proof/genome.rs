//! The choices that a random program is made from. proptest draws them, and shrinks them toward the plainest.

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};

/// A piece of a program has choices of its own, so that it stays as it is when another shrinks or goes.
#[derive(Clone, Debug)]
pub struct Genome {
    pub style: [u8; 24],
    pub pieces: Vec<Piece>,
}

/// A statement, and the loops that are closed and opened in front of it.
#[derive(Clone, Debug)]
pub struct Piece {
    pub place: [u8; 2],
    pub loops: [[u8; 24]; 3],
    pub statement: [u8; 96],
}

pub fn genomes(seed: u64) -> impl ValueTree<Value = Genome> {
    let piece = any::<([u8; 2], [[u8; 24]; 3], [u8; 96])>();
    let piece = piece.prop_map(|(place, loops, statement)| Piece { place, loops, statement });
    let genome = (prop::collection::vec(piece, 1..=4), any::<[u8; 24]>());
    let rng = TestRng::from_seed(RngAlgorithm::ChaCha, &seed.to_le_bytes().repeat(4));
    let mut runner = TestRunner::new_with_rng(Config::default(), rng);
    genome.prop_map(|(pieces, style)| Genome { style, pieces }).new_tree(&mut runner).unwrap()
}

/// Reads choices off some bytes. A smaller byte never gives a later option.
#[derive(Default)]
pub struct Choices<'a>(pub &'a [u8]);

impl Choices<'_> {
    pub fn below(&mut self, count: usize) -> usize {
        self.0.split_off_first().map_or(0, |byte| usize::from(*byte) * count / 256)
    }

    pub fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == count - 1
    }

    pub fn of<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())]
    }
}
