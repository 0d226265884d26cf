//! Exactness under concurrency, across replicas and through crashes.

use std::{sync::Barrier, thread};

use super::*;

/// A root with room for 20 ConfigMaps, and its ten children.
fn siblings(k: &Api, root: &str) -> Vec<String> {
    let names: Vec<String> = (0..10).map(|i| format!("{root}-{i}")).collect();
    k.namespace(root);
    k.quota(&format!("{root}/q"), json!({"configmaps": 20}));
    names.iter().for_each(|name| k.subnamespace(root, name));
    names
}

/// Starts 200 clients at once, and returns how many got what they came for.
fn race(client: impl Fn(usize) -> bool + Sync, meanwhile: impl FnOnce()) -> usize {
    let start = Barrier::new(201);
    thread::scope(|scope| {
        let (client, start) = (&client, &start);
        let clients: Vec<_> =
            (0..200).map(|i| scope.spawn(move || (start.wait(), client(i)).1)).collect();
        start.wait();
        meanwhile();
        clients.into_iter().map(|client| usize::from(client.join().unwrap())).sum()
    })
}

fn stored(k: &Api, namespaces: &[String]) -> usize {
    namespaces.iter().map(|namespace| k.list(CONFIG_MAP, namespace).len()).sum()
}

#[test]
fn two_hundred_clients_get_exactly_twenty() {
    let k = shared();
    let namespaces = siblings(k, "q9");
    let client = |i: usize| {
        let refusal = k.try_spend(&format!("{}/c{i}", namespaces[i % 10])).err();
        refusal.inspect(|refusal| assert_contains(&refusal.message, "exceeded")).is_none()
    };
    assert_eq!(race(client, || ()), 20);
    assert_eq!(stored(k, &namespaces), 20);
    eventually(|| k.used("q9/q", "configmaps"), "20");
    namespaces
        .iter()
        .for_each(|namespace| k.wait_for_limits(namespace, json!({"configmaps": "20"})));
}

#[test]
fn under_fail_a_sigkill_lets_nothing_through_and_under_ignore_the_own_limit_holds() {
    let mut k = exclusive();
    let fail = ["--quota-failure-policy=Fail"];
    k.start(&fail);
    let (api, namespaces) = (Api::clone(&k), siblings(&k, "q10"));
    // A client gives up when the quota is full, and not because nobody answers.
    let client = |i: usize| {
        let mut got = false;
        let decided = || {
            got = api.try_spend(&format!("{}/c{i}", namespaces[i % 10])).is_ok();
            got || api.used("q10/q", "configmaps") == "20"
        };
        eventually(decided, true);
        got
    };
    let crash = || {
        eventually(|| stored(&api, &namespaces[..3]) > 0, true);
        k.start(&fail);
    };
    assert_eq!(race(client, crash), 20);
    assert_eq!(stored(&k, &namespaces), 20);

    k.stop();
    assert_refused(k.try_spend("q10/x"), 500, "failed calling webhook");
    k.start(&[]);
    k.stop();
    eventually(|| k.try_spend("q10/x").is_ok(), true);
    (1..20).for_each(|i| drop(k.try_spend(&format!("q10/x{i}")).unwrap()));
    assert_refused(k.try_spend("q10/last"), 403, "exceeded quota: hrq.hnc.x-k8s.io");
}

#[test]
fn replicas_share_the_room_and_what_is_never_stored_comes_back() {
    let mut k = exclusive();
    let namespaces = siblings(&k, "q11");
    // With no writer, nothing expires while we count.
    k.start(&["--webhooks-only"]);
    let second: Replica = k.replica();
    let replicas = [k.webhooks_at(&k.webhook_url), second.api.clone()];
    let charge = |i: usize| {
        let old = k.get(RESOURCE_QUOTA, &format!("{}/{GENERATED}", namespaces[i]));
        let mut new = old.clone();
        new["status"]["used"]["configmaps"] = json!("5");
        let request =
            json!({"uid": "1", "resource": {}, "userInfo": {}, "object": new, "oldObject": old});
        let path = "/validate-hnc-x-k8s-io-v1alpha2-resourcequotasstatus";
        replicas[i % 2].call("POST", path, &json!({"request": request})).unwrap()["response"]["allowed"]
            == true
    };
    assert_eq!(race(|i| i < 10 && charge(i), || ()), 4);
    drop(second);

    let reservations = |k: &Api| k.get(QUOTA, "q11/q")["status"]["ledger"]["reservations"].take();
    assert_eq!(reservations(&k).as_array().unwrap().len(), 4);
    k.start(&[]);
    eventually(|| reservations(&k), json!([]));
    (0..20).for_each(|i| drop(k.try_spend(&format!("{}/c{i}", namespaces[i % 10])).unwrap()));
    assert_refused(k.try_spend("q11/x"), 403, "exceeded hierarchical quota");
}
