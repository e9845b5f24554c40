//! Property tests: random programs under random scripts.
