//! Quota admission by two replicas that lag and crash, while the API server loses some charges.

use coppice_api::{Resource, keys};
use coppice_core::admission::{self, Answer, Decision, Hook, PendingReview, Question, Review};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::{
    edits::{Edit, put},
    seeded,
    server::*,
    world::{Faults, World},
};

const MEMBERS: [&str; 5] = ["r", "a", "b", "c", "d"];
const LIMIT: u64 = 200;

/// The API server's update of one ResourceQuota, which is conditional on the version that it read.
struct Charge {
    id: Id,
    object: Value,
    review: PendingReview,
    replica: usize,
    is_admitted: bool,
}

struct Cluster {
    server: Server,
    replicas: [World; 2],
    /// How many writes admission has sent.
    writes: usize,
    /// In how many round trips.
    round_trips: usize,
}

fn pods(quota: &Value) -> u64 {
    quota["status"]["used"]["pods"].as_str().map_or(0, |it| it.parse().unwrap())
}

fn generated(namespace: &str) -> Id {
    id(RESOURCE_QUOTAS, namespace, keys::GENERATED_QUOTA_NAME)
}

impl Cluster {
    fn new(seed: u64) -> Self {
        let mut replicas = [World::with_example(seed), World::new(!seed)];
        replicas[0].edit(&Edit::SetQuota("r", Some(LIMIT as u8)));
        replicas[0].settle();
        for replica in &mut replicas {
            (replica.referee, replica.has_controllers) = (None, true);
        }
        let server = std::mem::take(&mut replicas[0].server);
        let mut cluster = Self { server, replicas, writes: 0, round_trips: 0 };
        cluster.on(1, World::settle);
        cluster
    }

    fn on<T>(&mut self, replica: usize, act: impl FnOnce(&mut World) -> T) -> T {
        let world = &mut self.replicas[replica];
        std::mem::swap(&mut world.server, &mut self.server);
        let result = act(world);
        std::mem::swap(&mut world.server, &mut self.server);
        result
    }

    fn used(&self) -> u64 {
        MEMBERS.iter().map(|it| pods(&self.server.objects[&generated(it)])).sum()
    }

    fn charge(&self, namespace: &str, count: u64, replica: usize) -> Charge {
        let id = generated(namespace);
        let (old_object, mut object) =
            (self.server.objects[&id].clone(), self.server.objects[&id].clone());
        object["status"]["used"] = json!({"pods": (pods(&old_object) + count).to_string()});
        let resource = Resource::resource_quotas().group_resource();
        let review = Review {
            hook: Hook::Usage,
            resource,
            user: String::new(),
            object: object.clone(),
            old_object,
            dry_run: false,
        };
        Charge { id, object, review: PendingReview::new(review), replica, is_admitted: false }
    }

    /// Takes a charge one step further. Once it has ended, returns whether it was stored.
    fn advance(&mut self, charge: &mut Charge) -> Option<bool> {
        if charge.is_admitted {
            return Some(self.server.update(&charge.id, charge.object.clone()).is_ok());
        }
        match self.replicas[charge.replica].engine.admit(&charge.review) {
            Decision::Allow(_) => charge.is_admitted = true,
            Decision::Deny(_) => return Some(false),
            Decision::Wait(_) => _ = self.on(charge.replica, World::step),
            Decision::Ask(mut topic, question) => {
                self.round_trips += 1;
                for (topic, question) in topic.take_further().into_iter().chain([(topic, question)])
                {
                    let Question::Send(request) = question else { panic!("{question:?}") };
                    self.writes += 1;
                    charge.review.learn(topic, Answer::Sent(self.server.perform(request)));
                }
            }
        }
        None
    }

    /// Sends one charge to a replica that has caught up, and returns whether it was stored.
    fn create(&mut self, namespace: &str, count: u64) -> bool {
        self.on(0, World::settle);
        let mut charge = self.charge(namespace, count, 0);
        (0..10_000).find_map(|_| self.advance(&mut charge)).expect("the review never ends")
    }
}

proptest! {
    #![proptest_config(seeded(12))]

    #[test]
    fn no_race_exceeds_the_limit_and_none_loses_room(seed: u64) {
        let (mut cluster, mut rng) = (Cluster::new(seed), fastrand::Rng::with_seed(seed));
        let mut charges: Vec<Charge> = Vec::new();
        cluster.replicas.iter_mut().for_each(|it| it.faults = Faults { lag: true, ..Faults::default() });
        for _ in 0..3_000 {
            let (namespace, replica) = (rng.choice(MEMBERS).unwrap(), rng.usize(..2));
            match rng.u32(..100) {
                0..25 if charges.len() < 6 => charges.push(cluster.charge(namespace, rng.choice([1, 1, 1, 2, 5, 60]).unwrap(), replica)),
                0..90 if !charges.is_empty() => {
                    let index = rng.usize(..charges.len());
                    let others = charges.iter().filter(|_| rng.bool());
                    let waiting = others.filter_map(|it| admission::Charge::of(&it.review)).collect();
                    charges[index].review.set_waiting(waiting);
                    if rng.u32(..50) == 0 || cluster.advance(&mut charges[index]).is_some() {
                        charges.swap_remove(index);
                    }
                }
                90..92 => Edit::UsePods(namespace, 0).apply(&mut cluster.server),
                92 if rng.u32(..10) == 0 => cluster.on(replica, World::restart),
                _ => cluster.on(replica, World::run_a_while),
            }
            prop_assert!(cluster.used() <= LIMIT, "{} Pods", cluster.used());
        }
        cluster.on(0, World::settle);
        let left = LIMIT - cluster.used();
        prop_assert!(!cluster.create("a", left + 1));
        // A denied batch keeps the part that fits for a moment, which `create` waits out.
        prop_assert!(cluster.create("b", left));
    }
}

#[test]
fn far_from_the_limit_one_write_serves_many_charges() {
    let mut cluster = Cluster::new(0);
    assert!(MEMBERS.iter().cycle().take(50).all(|it| cluster.create(it, 1)));
    assert_eq!(cluster.writes, 1);
    assert!(cluster.create("c", LIMIT - 50) && !cluster.create("d", 1));
}

#[test]
fn near_the_limit_one_write_serves_the_reviews_that_wait_and_fit() {
    let mut cluster = Cluster::new(0);
    cluster.on(0, World::settle);
    let mut charges = ["a", "b", "c", "d"].map(|it| cluster.charge(it, 60, 0));
    let waiting = charges[1..].iter().filter_map(|it| admission::Charge::of(&it.review)).collect();
    charges[0].review.set_waiting(waiting);
    let mut finish = |it: &mut Charge| (0..10_000).find_map(|_| cluster.advance(it)).unwrap();
    assert_eq!([0, 1, 2].map(|it| finish(&mut charges[it])), [true; 3]);
    assert_eq!(cluster.writes, 1);
    assert!(!cluster.create("d", 60));
}

#[test]
fn a_replica_that_lags_does_not_spend_an_allowance_that_another_has_voided() {
    let mut cluster = Cluster::new(0);
    assert!(cluster.create("a", 1));
    cluster.on(1, World::settle);
    assert!(cluster.create("c", LIMIT - 1));
    let mut late = cluster.charge("d", 1, 1);
    assert_eq!((0..10_000).find_map(|_| cluster.advance(&mut late)), Some(false));
}

#[test]
fn a_lowered_limit_holds_despite_the_allowances() {
    let mut cluster = Cluster::new(0);
    assert!(cluster.create("a", 1));
    put(&mut cluster.server, &id(QUOTAS, "r", "q"), json!({"spec": {"hard": {"pods": "2"}}}));
    assert_eq!(["b", "c"].map(|it| cluster.create(it, 1)), [true, false]);
}

#[test]
fn a_lowered_limit_holds_on_a_replica_that_lags() {
    let mut cluster = Cluster::new(0);
    assert!(cluster.create("a", 2));
    cluster.on(1, World::settle);
    put(&mut cluster.server, &id(QUOTAS, "r", "q"), json!({"spec": {"hard": {"pods": "2"}}}));
    cluster.on(0, World::settle);
    let mut late = cluster.charge("d", 1, 1);
    assert_eq!((0..10_000).find_map(|_| cluster.advance(&mut late)), Some(false));
}

#[test]
fn the_allowances_that_a_charge_needs_are_voided_together_and_not_given_again_at_once() {
    let mut cluster = Cluster::new(0);
    assert!(cluster.create("a", 1));
    cluster.on(0, World::settle);
    let mut large = cluster.charge("c", LIMIT - 2, 0);
    (cluster.writes, cluster.round_trips) = (0, 0);
    cluster.advance(&mut large);
    assert_eq!((cluster.writes, cluster.round_trips), (4, 1));

    cluster.on(1, World::settle);
    let mut small = cluster.charge("d", 1, 1);
    assert_eq!((0..10_000).find_map(|_| cluster.advance(&mut small)), Some(true));
    cluster.writes = 0;
    assert_eq!((0..10_000).find_map(|_| cluster.advance(&mut large)), Some(true));
    assert_eq!(cluster.writes, 1);
}
