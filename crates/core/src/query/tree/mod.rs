//! What a namespace gets from its place in the tree, and what can be wrong with that place.

mod metadata;
mod problems;

pub(crate) use metadata::{Fault, Inherited, annotation_fault, label_fault, metadata};
pub(crate) use problems::{halt, misconfigurations};
