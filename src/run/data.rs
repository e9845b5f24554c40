//! Seeded inputs, and the comparison of outputs.

use super::protocol::{Buffer, Census, Style};
use crate::model::Type;

impl Style {
    /// Those that keep rounding errors small, best first.
    pub const TAME: [Style; 3] = [Style::Dominant, Style::Small, Style::NearOne];

    fn float(self, random: &mut fastrand::Rng, buffer: &Buffer, position: usize) -> f64 {
        let unit = random.f64();
        match (self, buffer.inner.as_slice()) {
            (Style::Signed, _) => (0.125 + 2.0 * unit) * if random.bool() { 1.0 } else { -1.0 },
            (Style::Coarse, _) => f64::from(random.i32(-3..=3)) / 2.0,
            (Style::Dominant, &[row]) if (buffer.first + position as i64) % (row + 1).max(1) == 0 => {
                row as f64 + 1.0 + unit
            }
            (Style::Dominant, _) => 0.125 + 0.75 * unit,
            (Style::Small, _) => (0.125 + 0.25 * unit) / buffer.length as f64,
            (Style::NearOne, _) => 1.0 + (unit - 0.5) / buffer.length.max(1024) as f64,
        }
    }

    fn integer(self, random: &mut fastrand::Rng) -> i64 {
        random.i64(match self {
            Style::Signed => -200..=200,
            Style::Coarse => -3..=3,
            Style::Dominant => 1..=100,
            Style::Small => 1..=7,
            Style::NearOne => 1..=2,
        })
    }
}

pub fn fill(bytes: &mut [u8], buffer: &Buffer, style: Style, seed: u64) {
    let mut random = fastrand::Rng::with_seed(seed.wrapping_mul(1000).wrapping_add(buffer.array as u64));
    let size = buffer.element.bytes() as usize;
    // The tamest indices leave room for an offset.
    let bound = buffer.index_bound.map(|bound| if Style::TAME[1..].contains(&style) { bound / 4 } else { bound });
    let largest = if size < 4 { 1 << (8 * size - 1) } else { i64::from(i32::MAX) };
    for (position, element) in bytes.chunks_exact_mut(size).enumerate() {
        let index = buffer.start.or_else(|| bound.map(|bound| random.i64(0..bound.clamp(1, largest))));
        let fixed = buffer.given.map(f64::from_bits).or(index.map(|index| index as f64));
        let mut float = || fixed.unwrap_or_else(|| style.float(&mut random, buffer, position));
        let bits = match buffer.element {
            Type::Double => float().to_bits(),
            Type::Float => (float() as f32).to_bits().into(),
            Type::Bool => buffer.start.map_or_else(|| random.bool(), |start| start != 0).into(),
            Type::Int { .. } => index.unwrap_or_else(|| style.integer(&mut random)) as u64,
        };
        element.copy_from_slice(&bits.to_le_bytes()[..size]);
    }
}

fn bits(element: &[u8]) -> u64 {
    let mut bytes = [0; 8];
    bytes[..element.len()].copy_from_slice(element);
    u64::from_le_bytes(bytes)
}

fn float(element: &[u8]) -> f64 {
    match *element {
        [a, b, c, d] => f32::from_le_bytes([a, b, c, d]).into(),
        [a, b, c, d, e, f, g, h] => f64::from_le_bytes([a, b, c, d, e, f, g, h]),
        _ => f64::NAN,
    }
}

pub fn count(bytes: &[u8], ty: Type, census: &mut Census) {
    let elements = bytes.chunks_exact(ty.bytes() as usize);
    census.values += elements.len() as u64;
    if ty.is_float() {
        let least_normal = if ty == Type::Float { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE };
        for value in elements.map(float) {
            census.not_finite += u64::from(!value.is_finite());
            census.subnormal += u64::from(value != 0.0 && value.abs() < least_normal);
        }
    }
}

/// The position of the first element that differs. Any NaN equals any other, since C does not fix their bits.
///
/// A tolerance is relative to the element, or to the array's mean magnitude if that is larger:
/// a sum that cancels keeps the error of its terms.
pub fn first_difference(expected: &[u8], found: &[u8], ty: Type, tolerance: Option<f64>) -> Option<usize> {
    if expected == found {
        return None;
    }
    let size = ty.bytes() as usize;
    let magnitudes = expected.chunks_exact(size).map(|element| float(element).abs()).filter(|value| value.is_finite());
    let mean = magnitudes.sum::<f64>() / (expected.len() / size) as f64;
    let close = |a: f64, b: f64| match tolerance {
        _ if a.is_nan() && b.is_nan() => true,
        Some(tolerance) => a.is_finite() && (a - b).abs() <= tolerance * a.abs().max(mean),
        None => false,
    };
    let mut pairs = expected.chunks_exact(size).zip(found.chunks_exact(size));
    pairs.position(|(a, b)| a != b && !(ty.is_float() && close(float(a), float(b))))
}

pub fn show(bytes: &[u8], ty: Type, position: usize) -> String {
    let size = ty.bytes() as usize;
    let element = &bytes[position * size..][..size];
    let unused = 64 - 8 * size;
    match ty {
        Type::Float => format!("{:?}", float(element) as f32),
        Type::Double => format!("{:?}", float(element)),
        _ if ty.is_signed() => ((bits(element) << unused) as i64 >> unused).to_string(),
        _ => bits(element).to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn differ(expected: &[f64], found: &[f64], tolerance: Option<f64>) -> Option<usize> {
        let bytes = |values: &[f64]| values.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<_>>();
        first_difference(&bytes(expected), &bytes(found), Type::Double, tolerance)
    }

    #[test]
    fn without_a_tolerance_every_bit_counts_but_a_nans() {
        assert_eq!(differ(&[f64::NAN, 1.0], &[-f64::NAN, 1.0f64.next_up()], None), Some(1));
        assert_eq!(differ(&[0.0], &[-0.0], None), Some(0));
    }

    #[test]
    fn a_tolerance_excuses_rounding_and_nothing_else() {
        assert_eq!(differ(&[1.0, 1e-20], &[1.0 + 1e-12, -1e-13], Some(1e-9)), None);
        for (expected, found) in [(1.0, 1.001), (1.0, f64::NAN), (f64::NAN, 1.0), (f64::INFINITY, 1.0)] {
            assert_eq!(differ(&[expected], &[found], Some(1e-9)), Some(0), "{expected} {found}");
        }
    }
}
