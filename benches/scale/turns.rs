//! Compares two short requests by sending them in turns.

use anyhow::Result;

use crate::{
    Effort,
    client::{Call, Client, time},
    report::median,
};

const CYCLES_PER_ROUND: usize = 10;
const REQUESTS_PER_TURN: usize = 50;

/// Times two callers' requests in turns, and returns the samples of each.
pub fn alternate(effort: Effort, [one, other]: [(&Client, &Call); 2]) -> Result<[Vec<f64>; 2]> {
    let cycles = if effort.timed { CYCLES_PER_ROUND } else { 1 } * usize::from(effort.rounds);
    let (mut ones, mut others) = (Vec::new(), Vec::new());
    for _ in 0..cycles {
        // In this order, neither gains from going first or from a drift in the machine's speed.
        ones.push(turn(effort, one)?);
        others.extend([turn(effort, other)?, turn(effort, other)?]);
        ones.push(turn(effort, one)?);
    }
    Ok([ones, others])
}

pub fn turn(effort: Effort, (caller, call): (&Client, &Call)) -> Result<f64> {
    let times = (0..if effort.timed { REQUESTS_PER_TURN } else { 1 })
        .map(|_| Ok(time([], || caller.send(call))?.0));
    Ok(median(&times.collect::<Result<Vec<f64>>>()?))
}
