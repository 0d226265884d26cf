//! The engine against a small fake API server, judged by an oracle that starts from scratch.
//!
//! All randomness is seeded. `PROPTEST_CASES` and `PROPTEST_RNG_SEED` try more, or other, cases.
#![cfg(test)]

mod allowances;
mod edits;
mod neighbours;
mod oracle;
mod packages;
mod referee;
mod safeguards;
mod scenarios;
mod server;
mod shared_packages;
mod templates;
mod tenants;
mod watches;
mod world;

use proptest::{
    collection::vec,
    prelude::*,
    test_runner::{Config, RngSeed},
};

use edits::{Edit, edit};
use world::{Faults, World};

fn seeded(cases: u32) -> Config {
    let mut config = Config { failure_persistence: None, ..Config::default() };
    if std::env::var_os("PROPTEST_CASES").is_none() {
        config.cases = cases;
    }
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(1);
    }
    config
}

fn simulate(edits: &[Edit], seed: u64, faults: Faults) {
    let mut world = World::with_example(seed);
    world.faults = faults;
    for edit in edits {
        world.edit(edit);
        world.run_a_while();
    }
    world.settle_and_check();
    world.assert_restart_is_invisible();
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn after_each_edit_the_cluster_is_what_the_oracle_says(edits in vec(edit(), 1..25)) {
        let mut world = World::with_example(0);
        for edit in &edits {
            world.edit(edit);
            world.settle_and_check();
        }
        world.assert_restart_is_invisible();
    }

    #[test]
    fn promises_hold_when_streams_lag(edits in vec(edit(), 1..40), seed: u64) {
        simulate(&edits, seed, Faults { lag: true, ..Faults::default() });
    }

    #[test]
    fn promises_hold_under_every_fault(edits in vec(edit(), 1..40), seed: u64) {
        let faults = Faults { lag: true, relists: true, lost_replies: true, crash_one_in: Some(15) };
        simulate(&edits, seed, faults);
    }

    #[test]
    fn promises_hold_with_a_crash_after_every_write(edits in vec(edit(), 1..15), seed: u64) {
        simulate(&edits, seed, Faults { lag: true, crash_one_in: Some(1), ..Faults::default() });
    }
}
