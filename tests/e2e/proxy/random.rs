//! Random lists and resumed watches, under churn and revocation, against what the caller gets
//! directly. `COPPICE_PROXY_SEED` picks other edits.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use super::*;

const USER: &str = "px-member";
const ALL: [&str; 5] = ["px", "px-a", "px-b", "px0", "pxx"];
const ROUNDS: usize = 12;

/// A client that keeps a cache as client-go's does, and whose connection breaks at any event.
struct Informer<'a> {
    proxy: &'a Proxy,
    cache: BTreeMap<String, String>,
    version: String,
    /// Every version of a Pod that an event has brought.
    seen: BTreeSet<String>,
    relists: usize,
}

fn versions(items: &[Value]) -> BTreeMap<String, String> {
    items.iter().map(|pod| (address(pod), version(pod))).collect()
}

/// Reads all pages. Returns the version and the items.
fn list(proxy: &Proxy, query: &str) -> (String, Vec<Value>) {
    let (mut items, mut token) = (Vec::new(), String::new());
    loop {
        let page = proxy.read(&format!("{PODS}?{query}&continue={token}"));
        items.extend_from_slice(page["items"].as_array().unwrap());
        token = text(&page["metadata"]["continue"]);
        if token.is_empty() {
            return (version(&page), items);
        }
    }
}

/// What the user gets from each namespace by itself, in the API server's order.
fn union(k: &Api, query: &str) -> Vec<Value> {
    let of = |namespace| {
        k.as_user(USER).call("GET", &format!("{NAMESPACES}/{namespace}/pods?{query}"), &Value::Null)
    };
    let mut all = Vec::from_iter(
        ALL.into_iter().flat_map(of).flat_map(|it| it["items"].as_array().unwrap().clone()),
    );
    all.sort_by_key(address);
    all
}

/// Makes one edit, and returns the Pod as the event for it will have it.
fn edit(k: &Api, rng: &mut Rng) -> Option<Value> {
    let at = format!("{}/p{}", rng.choice(ALL).unwrap(), rng.u8(..6));
    let labels = json!({"metadata": {"labels": {"side": rng.choice(["l", "r"]), "n": rng.u64(..).to_string()}}});
    let mut pod = json!({"spec": {"containers": [{"name": "main", "image": "app"}]}});
    json_patch::merge(&mut pod, &labels);
    match rng.u8(..5) {
        0 => k.try_delete(POD, &at).ok().and(None),
        1 | 2 => k.try_patch(POD, &at, labels).ok(),
        _ => k.try_create(POD, &at, pod).ok(),
    }
}

impl Informer<'_> {
    fn relist(&mut self) {
        let (version, items) =
            list(self.proxy, &format!("limit=7&resourceVersion={}", self.version));
        (self.version, self.cache) = (version, versions(&items));
        self.relists += 1;
    }

    /// Watches for up to `most` events, or until `is_done`.
    fn resume(&mut self, k: &Api, most: usize, is_done: impl Fn(&Self) -> bool) {
        let watch = self.proxy.watch(&format!(
            "{PODS}?watch=true&timeoutSeconds=20&resourceVersion={}",
            self.version
        ));
        for _ in 0..most {
            if is_done(self) {
                return;
            }
            let event = watch.event();
            let pod = &event["object"];
            match text(&event["type"]).as_str() {
                "ERROR" => {
                    assert_eq!(pod["code"], 410, "{event}");
                    return self.relist();
                }
                "DELETED" => {
                    assert_ne!(
                        k.get(POD, &address(pod))["metadata"]["uid"],
                        pod["metadata"]["uid"]
                    );
                    self.cache.remove(&address(pod))
                }
                _ => self.cache.insert(address(pod), version(pod)),
            };
            self.version = version(pod);
            self.seen.insert(version(pod));
        }
    }
}

#[test]
fn lists_and_resumed_watches_equal_the_union_of_direct_reads() {
    let seed = std::env::var("COPPICE_PROXY_SEED").map_or(1, |seed| seed.parse().unwrap());
    let (k, mut rng) = (shared(), Rng::with_seed(seed));
    let mut granted = BTreeSet::from(["px", "px-a", "px0"]);
    ALL.iter().for_each(|it| k.namespace(it));
    ALL.iter().for_each(|it| k.pod(&format!("{it}/first")));
    granted.iter().for_each(|it| k.bind(&format!("{it}/{USER}"), "view"));
    k.wait_for_access(USER, &Vec::from_iter(granted.iter().copied()));
    let proxy = Proxy::start(k, &format!("--as={USER}"));
    let (cache, seen) = Default::default();
    let mut informer = Informer { proxy: &proxy, cache, version: "0".into(), seen, relists: 0 };
    informer.relist();

    for round in 0..ROUNDS {
        // The first namespace stays, since a caller without any gets a 403.
        let toggled = rng.choice(&ALL[1..]).filter(|_| round % 3 == 2);
        if let Some(&namespace) = toggled {
            let binding = format!("{namespace}/{USER}");
            if granted.remove(namespace) {
                k.delete(BINDING, &binding);
            } else {
                k.bind(&binding, "view");
                granted.insert(namespace);
            }
            k.wait_for_access(USER, &Vec::from_iter(granted.iter().copied()));
            eventually(
                || k.as_user(USER).may("list", "/pods", namespace),
                granted.contains(namespace),
            );
        }

        let written: Vec<Value> = thread::scope(|scope| {
            let writers = [(); 3].map(|()| {
                let mut rng = rng.fork();
                scope.spawn(move || Vec::from_iter((0..8).filter_map(|_| edit(k, &mut rng))))
            });
            let selector = rng
                .choice(["", "labelSelector=side=l", "fieldSelector=metadata.name!=p1"])
                .unwrap();
            let (at, items) = list(&proxy, &format!("{selector}&limit={}", rng.usize(..6)));
            let exact = format!("{selector}&resourceVersion={at}&resourceVersionMatch=Exact");
            assert_eq!(items, union(k, &exact), "round {round}");
            writers.into_iter().flat_map(|writer| writer.join().unwrap()).collect()
        });

        let (expected, relists) = (versions(&union(k, "")), informer.relists);
        let visible =
            written.iter().filter(|it| granted.contains(&*text(&it["metadata"]["namespace"])));
        // Only a change of access is a reason to list again, or to skip to a Pod's last version.
        let due = BTreeSet::from_iter(visible.map(version).filter(|_| toggled.is_none()));
        let is_done = |it: &Informer| it.cache == expected && due.is_subset(&it.seen);
        while !is_done(&informer) {
            informer.resume(k, rng.usize(1..8), is_done);
            assert!(
                toggled.is_some() || informer.relists == relists,
                "round {round} needed a list"
            );
        }
        if toggled.is_some() {
            informer.relist();
        }
    }
}
