//! Watches across namespaces.

use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use tungstenite::{ClientRequestBuilder, Message};

use super::*;

#[test]
fn a_watch_follows_namespaces_that_come_and_go() {
    let k = shared();
    let proxy = team(k, "pw", &[]);
    let leases = proxy.follow("/apis/coordination.k8s.io/v1/leases");
    let namespaces = proxy.follow(NAMESPACES);
    k.subnamespace("pw", "pw-new");
    k.create(LEASE, "pw-new/x", json!({"metadata": {"finalizers": ["example.com/hold"]}}));
    assert_eq!([leases.next(), namespaces.next_change()], ["ADDED pw-new/x", "ADDED pw-new"]);

    // The RoleBindings go before the Lease does.
    k.delete(LEASE, "pw-new/x");
    assert_eq!(leases.next(), "MODIFIED pw-new/x");
    k.delete(ANCHOR, "pw/pw-new");
    k.wait_for_access("pw-owner", &["pw"]);
    k.patch(LEASE, "pw-new/x", json!({"metadata": {"finalizers": null}}));
    assert_eq!(
        [&leases, &namespaces].map(Watch::next_change),
        ["DELETED pw-new/x", "DELETED pw-new"]
    );
    k.create(LEASE, "pw/later", json!({}));
    assert_eq!(leases.next(), "ADDED pw/later");
}

#[test]
fn a_revocation_ends_a_watch_and_deletes_nothing() {
    let k = shared();
    for namespace in ["pr-a", "pr-b"] {
        k.namespace(namespace);
        k.bind(&format!("{namespace}/pr-member"), "view");
        k.pod(&format!("{namespace}/x"));
    }
    k.wait_for_access("pr-member", &["pr-a", "pr-b"]);
    let proxy = Proxy::start(k, "--as=pr-member");
    let (before, page) = (version(&proxy.read(PODS)), proxy.read(&format!("{PODS}?limit=1")));
    let (pods, namespaces) = (proxy.follow(PODS), proxy.follow(NAMESPACES));
    k.label(NAMESPACE, "pr-a", "seen", Some("yes"));
    eventually(|| namespaces.event()["object"]["metadata"]["labels"]["seen"].take(), "yes");

    k.delete(BINDING, "pr-b/pr-member");
    assert_eq!([pods.next(), namespaces.next_change()], ["ERROR 410"; 2]);
    for from in [&*before, "1"] {
        assert_eq!(
            proxy.watch(&format!("{PODS}?watch=1&resourceVersion={from}")).next(),
            "ERROR 410"
        );
    }
    let rest =
        proxy.read(&format!("{PODS}?limit=1&continue={}", text(&page["metadata"]["continue"])));
    assert_eq!(addresses(&rest), "");

    // An informer lists again like this.
    let again = proxy.read(&format!("{PODS}?limit=500&resourceVersion={before}"));
    assert_eq!(addresses(&again), "pr-a/x");
    let pods = proxy.watch(&format!("{PODS}?watch=1&resourceVersion={}", version(&again)));
    let namespaces = proxy.follow(NAMESPACES);
    k.pod("pr-a/y");
    k.bind("pr-b/pr-member", "view");
    assert_eq!([pods.next(), namespaces.next_change()], ["ADDED pr-a/y", "ADDED pr-b"]);
}

#[test]
fn a_namespace_that_allows_only_lists_does_not_stop_a_watch() {
    let k = shared();
    ["po-a", "po-b"].iter().for_each(|it| k.namespace(it));
    k.pod("po-b/x");
    k.bind("po-a/po-member", "view");
    let rule = json!({"apiGroups": [""], "resources": ["pods"], "verbs": ["list"]});
    k.create(CLUSTER_ROLE, "po-lister", json!({"rules": [rule]}));
    k.bind("po-b/po-member", "po-lister");
    k.wait_for_access("po-member", &["po-a", "po-b"]);
    let proxy = Proxy::start(k, "--as=po-member");
    let pods = proxy.follow(PODS);
    ["po-b/y", "po-a/y"].iter().for_each(|it| k.pod(it));
    assert_eq!(pods.next(), "ADDED po-a/y");
}

#[test]
fn an_informer_gets_the_state_one_bookmark_and_can_resume() {
    let k = shared();
    let proxy = team(k, "pi", &["pi-a"]);
    ["pi/x", "pi-a/x"].iter().for_each(|it| k.pod(it));
    let path = format!("{PODS}?watch=true&allowWatchBookmarks=true");
    let watch =
        proxy.watch(&format!("{path}&sendInitialEvents=true&resourceVersionMatch=NotOlderThan"));
    let [first, second, end] = [(); 3].map(|()| watch.event());
    assert_eq!([&first, &second].map(describe), ["ADDED pi/x", "ADDED pi-a/x"]);
    assert_eq!(first["object"], k.get(POD, "pi/x"));
    assert_eq!(
        end["object"]["metadata"]["annotations"],
        json!({"k8s.io/initial-events-end": "true"})
    );

    k.pod("pi/y");
    let from = |event: &Value| {
        proxy.watch(&format!("{path}&resourceVersion={}", version(&event["object"])))
    };
    assert_eq!(from(&end).next(), "ADDED pi/y");
    assert_eq!(from(&first).next(), "ERROR 410");

    let rows =
        Watch::open(&proxy.credentials, &format!("{PODS}?watch=true&timeoutSeconds=1"), TABLE);
    let has_columns =
        Vec::from_iter(rows.0.iter().map(|it| it["object"]["columnDefinitions"].is_array()));
    assert_eq!(has_columns, [true, false, false]);
}

#[test]
fn kubectl_and_a_websocket_watch_across_namespaces() {
    let k = shared();
    let proxy = team(k, "pws", &["pws-a"]);
    k.pod("pws/x");
    let mut kubectl = proxy.command(&binaries().kubectl, "get pods -A -w --no-headers");
    let mut kubectl = kubectl.stdout(Stdio::piped()).spawn().unwrap();
    let mut rows = BufReader::new(kubectl.stdout.take().unwrap()).lines();
    let mut row =
        || Vec::from_iter(rows.next().unwrap().unwrap().split_whitespace().take(4)).join(" ");
    assert_eq!(row(), "pws x 0/1 Pending");

    let admin = Proxy::start(k, "");
    let sockets = [&proxy, &admin].map(|proxy| {
        let token = BASE64_URL_SAFE_NO_PAD.encode(&proxy.credentials.token);
        // Without a version, the API server's own watch of a quiet kind can time out on this etcd.
        let url =
            format!("wss://localhost{PODS}?watch=1&resourceVersion=0&labelSelector=app=pws-y");
        let request = ClientRequestBuilder::new(url.parse().unwrap())
            .with_header("Origin", "https://localhost")
            .with_sub_protocol("base64.binary.k8s.io")
            .with_sub_protocol(format!("base64url.bearer.authorization.k8s.io.{token}"));
        tungstenite::client(request, proxy.connect()).unwrap().0
    });
    k.pod("pws-a/pws-y");
    assert_eq!(row(), "pws-a pws-y 0/1 Pending");
    for mut socket in sockets {
        let Message::Text(event) = socket.read().unwrap() else { panic!("not text") };
        assert_eq!(describe(&serde_json::from_str(&event).unwrap()), "ADDED pws-a/pws-y");
    }
    kubectl.kill().unwrap();
    kubectl.wait().unwrap();
}
