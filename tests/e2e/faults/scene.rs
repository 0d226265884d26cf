//! What every fault test starts from, and how it is judged.

use std::{
    collections::BTreeMap,
    env,
    fmt::Debug,
    sync::{LazyLock, Mutex, MutexGuard, PoisonError},
    thread,
};

use coppice_sandbox::Credentials;
use fastrand::Rng;

use super::{
    edits::{Admission, Users},
    oracle,
    world::{self, Fact, KINDS, Slot, WIDGET, World, differing},
};
use crate::harness::{proxy::Proxy, *};

const SEED_VARIABLE: &str = "COPPICE_FAULT_SEED";
/// The name of sources that no random edit changes.
pub const HEIRLOOM: &str = "heirloom";
const FLUSH: &str = "flush";

/// Tests take turns on each of these control planes.
pub enum Plane {
    Ordinary,
    /// It has no watch cache, and etcd keeps only a second or two of history.
    Forgetful,
}

impl Plane {
    fn take_turn(self) -> MutexGuard<'static, Cluster> {
        fn start(flags: &[String]) -> Mutex<Cluster> {
            let cluster = Cluster::bare(flags);
            cluster.install();
            Mutex::new(cluster)
        }
        static ORDINARY: LazyLock<Mutex<Cluster>> = LazyLock::new(|| start(&[]));
        static FORGETFUL: LazyLock<Mutex<Cluster>> = LazyLock::new(|| {
            start(&["--watch-cache=false", "--etcd-compaction-interval=1s"].map(String::from))
        });
        let cluster = match self {
            Self::Ordinary => &ORDINARY,
            Self::Forgetful => &FORGETFUL,
        };
        cluster.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A settled tree, and a controller that reaches the server through `proxy`.
///
/// ```text
/// root ─┬─ full1 ── full2 ── full3
///       ├─ sub ── full4
///       └─ bystander ── bystander-sub      no random edit is made in these two
/// ```
pub struct Scene {
    pub k: MutexGuard<'static, Cluster>,
    pub proxy: Proxy,
    pub users: Users,
    prefix: String,
    kubeconfig: String,
    seed: u64,
    /// How many writes the audit log held once the tree had settled.
    earlier_writes: usize,
}

impl Scene {
    pub fn new(plane: Plane, test: &str) -> Self {
        let seed = env::var(SEED_VARIABLE).map_or(1, |seed| seed.parse().expect(SEED_VARIABLE));
        let rng = Rng::with_seed(test.bytes().fold(seed, |s, b| s.rotate_left(8) ^ u64::from(b)));
        let (k, prefix) = (plane.take_turn(), format!("{test}-"));
        let proxy = Proxy::to(k.plane.admin());
        let kubeconfig = k.plane.supervisor().dir().join("proxied.kubeconfig");
        let token = k.token("coppice-system", "coppice");
        let proxied = Credentials { url: proxy.url.clone(), ..k.plane.admin().with_token(token) };
        proxied.write_kubeconfig(&kubeconfig).unwrap();

        let users = Users::new(Api::clone(&k), &prefix, rng);
        let kubeconfig = format!("--kubeconfig={}", kubeconfig.display());
        let mut scene = Self { k, proxy, users, prefix, kubeconfig, seed, earlier_writes: 0 };
        scene.define_widgets();
        scene.k.start_as_admin(&[&scene.kubeconfig]);
        let kinds = ["configmaps", "secrets"].map(|resource| json!({"resource": resource}));
        let widgets = json!({"group": "faults.example.com", "resource": WIDGET.1});
        scene.k.configure(kinds.into_iter().chain([widgets]).collect());
        scene.k.wait_for_rules();
        scene.plant();
        scene
    }

    fn plant(&mut self) {
        let names =
            ["root", "full1", "full2", "full3", "sub", "full4", "bystander", "bystander-sub"];
        let [root, full1, full2, full3, sub, full4, bystander, below] = names.map(|n| self.name(n));
        let users = &mut self.users;
        users.namespace(&root);
        users.anchor(&root, &sub).unwrap();
        for (child, parent) in [
            (&full1, &root),
            (&full2, &full1),
            (&full3, &full2),
            (&full4, &sub),
            (&bystander, &root),
        ] {
            users.namespace(child);
            users.set_parent(child, Some(parent)).unwrap();
        }
        users.anchor(&bystander, &below).unwrap();
        for kind in KINDS {
            users.put(&Slot::new(kind, &root, HEIRLOOM), None).unwrap();
            users.put(&Slot::new(kind, &bystander, "keepsake"), None).unwrap();
        }
        users.reserved.extend([bystander, below]);
        self.settle();
        self.users.edits(15);
        self.settle();
        self.flush();
        self.earlier_writes = self.k.writes().len();
        self.users.touched.retain(|slot| slot.name == FLUSH);
        (self.users.admission, self.users.accepted) = (Admission::Mostly, 0);
        self.proxy.reset_counts();
        println!("the tree has settled");
    }

    pub fn name(&self, short: &str) -> String {
        format!("{}{short}", self.prefix)
    }

    /// Creates the CRD unless it is there, and waits until it is served.
    pub fn define_widgets(&self) {
        let schema = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
        let spec = json!({
            "group": "faults.example.com",
            "scope": "Namespaced",
            "names": {"plural": WIDGET.1, "kind": WIDGET.2},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}}],
        });
        let _ = self.k.try_create(CRD, "widgets.faults.example.com", json!({"spec": spec}));
        let probe = || self.k.exempt().dry_run().try_create(WIDGET, "default/probe", json!({}));
        eventually(|| probe().err(), None);
    }

    /// Starts a controller in place of any that runs, and does not wait for it.
    pub fn respawn(&mut self, flags: &[&str]) {
        self.k.spawn(&[&[self.kubeconfig.as_str()], flags].concat());
    }

    /// Keeps the users at work until `is_done`.
    #[track_caller]
    pub fn edit_until(&mut self, mut is_done: impl FnMut(&mut Self) -> bool) {
        let step = || {
            self.users.edit();
            is_done(self)
        };
        eventually(step, true);
    }

    /// Waits for the oracle's state, and checks meanwhile that the users have what they made.
    #[track_caller]
    pub fn settle(&mut self) {
        let kinds = self.users.kinds.clone();
        let is_served = |slot: &Slot| kinds.iter().any(|kind| kind.1 == slot.plural);
        let can_be_judged = |fact: &Fact| match fact {
            Fact::Copy(slot) => is_served(slot),
            Fact::ConditionTypes(_) => kinds.len() == KINDS.len(),
            _ => true,
        };
        let World { places, mut objects } = self.users.world.clone();
        objects.retain(|slot, _| is_served(slot));
        let faults = || {
            self.k.controller.as_mut().unwrap().check().unwrap();
            let (mut world, mut found) = world::read(&self.k, &self.prefix, &kinds);
            // A namespace whose anchor is deleted has yet to follow it, and shows among the facts.
            world.objects.retain(|slot, _| places.contains_key(&slot.namespace));
            let lost = [differences(&places, &world.places), differences(&objects, &world.objects)];
            assert_eq!(lost.concat(), [""; 0], "something of a user's was lost or changed");
            let mut expected = oracle::expected(&world);
            expected.retain(|fact, _| can_be_judged(fact));
            found.retain(|fact, _| can_be_judged(fact));
            differences(&expected, &found)
        };
        eventually(faults, [""; 0]);
    }

    /// Work is taken in turns, so once a further change has spread, any stray write has been sent.
    fn flush(&mut self) {
        self.users.admission = Admission::Bypassed;
        self.users.put(&Slot::new(CONFIG_MAP, &self.name("root"), FLUSH), None).unwrap();
        self.settle();
    }

    /// The controller's writes since the tree first settled, like `update secrets a/x`.
    pub fn writes(&self) -> Vec<String> {
        self.k.writes().split_off(self.earlier_writes)
    }

    /// With the fault over: the cluster comes to the oracle's state, nothing of a user's is lost or
    /// changed, and no write was even attempted on an object that the edits did not bear on.
    #[track_caller]
    pub fn finish(mut self) {
        self.settle();
        self.flush();
        let troubles = ["OutOfSync/", "BadConfiguration/"];
        eventually(|| troubles.iter().any(|t| self.k.config_conditions().contains(t)), false);

        let Users { touched, world, accepted, .. } = &self.users;
        let is_stray = |write: &&String| {
            let [verb, plural, namespace, name] = write.split([' ', '/']).collect::<Vec<_>>()[..]
            else {
                return false;
            };
            // A create that is refused before it is read has no name in the log.
            let names = |s: &Slot| {
                (s.plural, &*s.namespace) == (plural, namespace)
                    && (s.name == name || name.is_empty())
            };
            let is_object = KINDS.iter().any(|kind| kind.1 == plural);
            // One whose anchor was deleted may get copies until it is deleted itself.
            world.places.contains_key(namespace)
                && (is_object && !touched.iter().any(names)
                    || (verb, plural) == ("delete", NAMESPACE.1))
        };
        let writes = self.writes();
        assert_eq!(writes.iter().filter(is_stray).collect::<Vec<_>>(), [""; 0], "stray writes");

        let is_untouched =
            |fact: &&Fact| matches!(fact, Fact::Copy(slot) if !touched.contains(slot));
        let untouched = oracle::expected(world).keys().filter(is_untouched).count();
        println!("{accepted} edits, {} writes, {untouched} untouched copies", writes.len());
        assert!(
            *accepted >= 10 && writes.len() >= 10 && untouched >= 4,
            "this run shows too little"
        );
    }
}

impl Drop for Scene {
    fn drop(&mut self) {
        if thread::panicking() {
            let log = self.k.controller.as_ref().map(|process| process.log()).unwrap_or_default();
            let lines: Vec<&str> = log.lines().collect();
            println!("{}", lines.rchunks(40).next().unwrap_or_default().join("\n"));
            println!("this run had {SEED_VARIABLE}={}", self.seed);
        }
        self.k.stop();
    }
}

fn differences<K: Ord + Debug, V: PartialEq + Debug>(
    expected: &BTreeMap<K, V>,
    found: &BTreeMap<K, V>,
) -> Vec<String> {
    let describe = |key| format!("{key:?} is {:?}, not {:?}", found.get(key), expected.get(key));
    differing(expected, found).into_iter().map(describe).collect()
}
