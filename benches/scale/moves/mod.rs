//! Moves between clusters.

mod copy;
mod plan;

pub use copy::copy;
pub use plan::plan;

/// In each group of this many objects, the first owns the others.
const GROUP: usize = 10;
