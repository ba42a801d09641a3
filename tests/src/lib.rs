//! Golden and property tests across all dialects.
