//! The vectorization review.
