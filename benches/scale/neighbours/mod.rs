//! What one team can do to another, and to the controller, with an owner's ordinary rights.

mod bystander;
mod floods;
mod storage;

use anyhow::Result;

use crate::{Effort, report::Sheet, stage::Stage, tree::Shape};

/// The root of the tenant that misbehaves. The stage's own tree is the other team.
const LOUD: &str = "loud";

/// Large Secrets go to `children` namespaces, and the chain has half as many levels again.
pub fn noise(children: usize, effort: Effort) -> Result<Sheet> {
    let mut sheet = Sheet::titled(format!("A loud neighbour, with {children} children"));
    let stage = Stage::running(Shape::Flat(5), effort)?;
    let idle = bystander::when_idle(&stage)?;
    floods::large_secrets(&stage, children, &idle, &mut sheet)?;
    floods::chain(&stage, children * 3 / 2, &idle, &mut sheet)?;
    floods::owners(&stage, &idle, &mut sheet)?;
    Ok(sheet)
}

pub fn hoard(count: usize, effort: Effort) -> Result<Sheet> {
    let mut sheet = Sheet::titled(format!("{count} large objects, and one child"));
    storage::escaped_roles(&mut Stage::running(Shape::Flat(1), effort)?, count, &mut sheet)?;
    storage::long_bindings(&mut Stage::running(Shape::Flat(1), effort)?, count, &mut sheet)?;
    Ok(sheet)
}

pub fn refusals(count: usize, effort: Effort) -> Result<Sheet> {
    let mut sheet = Sheet::titled(format!("A quota refuses {count} large copies"));
    storage::refused_copies(&Stage::running(Shape::Flat(1), effort)?, count, &mut sheet)?;
    Ok(sheet)
}
