//! What the sandbox's Nodes do without a kubelet.

use super::*;

const DAEMON_SET: Kind = Kind("apps/v1", "daemonsets", "DaemonSet");

#[test]
fn pods_become_ready_have_no_address_and_go_with_their_namespace() {
    let k = cluster();
    k.namespace("wl-nodes");
    ["wl-nodes-a", "wl-nodes-b"].iter().for_each(|name| k.volume(name, "wl-nodes"));
    // The second Pod of a StatefulSet is made only once the first is Ready.
    k.create(STATEFUL_SET, "wl-nodes/db", stateful_set("db", 2, "wl-nodes"));
    let agent = with(deployment("agent", 0), json!({"spec": {"replicas": null}}));
    k.create(DAEMON_SET, "wl-nodes/agent", agent);
    eventually(|| k.pods("wl-nodes"), "agent=Running agent=Running db=Running db=Running");

    assert_eq!(k.names(NODE, ""), ["node-1", "node-2"]);
    assert!(k.list(NODE, "").iter().all(|node| node["status"]["addresses"].is_null()));
    assert!(k.list(POD, "wl-nodes").iter().all(|pod| pod["status"]["podIP"].is_null()));

    k.delete(NAMESPACE, "wl-nodes");
    eventually(|| k.exists(NAMESPACE, "wl-nodes"), false);
    eventually(|| k.get(VOLUME, "wl-nodes-a")["status"]["phase"].take(), "Released");
}
