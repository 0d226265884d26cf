//! What users do, legal or not: the engine must cope as if admission had never run.

use coppice_api::keys;
use proptest::{option, prelude::*, sample::select};
use serde_json::{Value, json};

use crate::server::*;

/// The last is unmanaged.
pub const NAMES: [&str; 8] = ["r", "a", "b", "c", "d", "e", "f", "kube-system"];
pub const OBJECT_NAMES: [&str; 2] = ["x", "y"];
/// The one grace period that the edits set, as text and in seconds.
pub const GRACE: (&str, i64) = ("1m", 60);
pub const MANAGED_KEY: &str = "env";
type Text = &'static str;

#[derive(Clone, Copy, Debug)]
pub enum Trait {
    Plain,
    Annotated(Text, Text),
    Finalizer,
    Immutable,
}

#[derive(Clone, Debug)]
pub enum Edit {
    CreateNamespace(Text),
    DeleteNamespace(Text),
    Label(Text, Text, Option<Text>),
    Annotate(Text, Text, Option<Text>),
    SetParent(Text, Option<Text>),
    AllowCascade(Text, bool),
    RequestLabel(Text, Text, Text),
    DeleteHierarchy(Text),
    /// Parent, child, and a value for the managed label.
    PutAnchor(Text, Text, Option<Text>),
    DeleteAnchor(Text, Text),
    /// An anchor in this parent for this existing subnamespace, with admission's consent.
    TakeOver(Text, Text),
    /// Kind, namespace and name. Each one has content of its own.
    PutSource(Text, Text, Text, Trait),
    /// A source or a copy.
    DeleteObject(Text, Text, Text),
    Tamper(Text, Text, Text),
    SetModes(Option<Text>, Option<Text>),
    /// A number of Pods, or no quota.
    SetQuota(Text, Option<u8>),
    UsePods(Text, u8),
    DeleteDefinition(Text),
    Install,
}

pub fn edit() -> impl Strategy<Value = Edit> {
    use Edit::*;
    let ns = || prop_oneof![4 => select(&NAMES[..5]), 1 => select(&NAMES[..])];
    let object = || (select(&PROPAGATED[..]), ns(), select(&OBJECT_NAMES[..]));
    let value = || select(&["dev", "prod"][..]);
    let mode = || {
        option::weighted(
            0.9,
            select(&["Propagate", "Propagate", "AllowPropagate", "Remove", "Ignore"][..]),
        )
    };
    let anchor = || prop_oneof![select(&[("r", "a"), ("a", "b"), ("b", "e")][..]), (ns(), ns())];
    let annotations = &[
        (keys::SELECT, "env=prod"),
        (keys::SELECT, "!tier"),
        (keys::SELECT, "env!=prod"),
        (keys::TREE_SELECT, "a"),
        (keys::TREE_SELECT, "!b"),
        (keys::TREE_SELECT, "a,"),
        (keys::NONE, "true"),
        (keys::ALL, "true"),
        (keys::OVERWRITE, "true"),
    ];
    let traits = prop_oneof![
        4 => Just(Trait::Plain),
        5 => select(&annotations[..]).prop_map(|(key, value)| Trait::Annotated(key, value)),
        1 => Just(Trait::Finalizer),
        1 => Just(Trait::Immutable),
    ];
    let label =
        select(&["tier", MANAGED_KEY, "z.tree.hnc.x-k8s.io/depth", keys::INCLUDED_NAMESPACE][..]);
    prop_oneof![
        6 => ns().prop_map(CreateNamespace),
        3 => ns().prop_map(DeleteNamespace),
        5 => (ns(), label, option::of(select(&["1", "prod"][..]))).prop_map(|(n, k, v)| Label(n, k, v)),
        4 => (ns(), option::of(ns())).prop_map(|(n, p)| Annotate(n, keys::SUBNAMESPACE_OF, p)),
        2 => (ns(), option::of(Just("other"))).prop_map(|(n, m)| Annotate(n, keys::EXTERNAL_MANAGER, m)),
        14 => (ns(), option::weighted(0.8, ns())).prop_map(|(n, p)| SetParent(n, p)),
        3 => (ns(), any::<bool>()).prop_map(|(n, allow)| AllowCascade(n, allow)),
        4 => (ns(), select(&[MANAGED_KEY, MANAGED_KEY, "other"][..]), value()).prop_map(|(n, k, v)| RequestLabel(n, k, v)),
        2 => ns().prop_map(DeleteHierarchy),
        8 => (anchor(), option::of(value())).prop_map(|((p, c), v)| PutAnchor(p, c, v)),
        5 => anchor().prop_map(|(p, c)| DeleteAnchor(p, c)),
        3 => (ns(), option::of(select(&["self", "subtree"][..]))).prop_map(|(n, v)| Annotate(n, keys::PROTECT, v)),
        3 => (ns(), option::weighted(0.8, Just(GRACE.0))).prop_map(|(n, v)| Annotate(n, keys::DELETION_GRACE, v)),
        2 => (ns(), ns()).prop_map(|(p, c)| TakeOver(p, c)),
        30 => (object(), traits).prop_map(|((k, n, o), t)| PutSource(k, n, o, t)),
        10 => object().prop_map(|(k, n, o)| DeleteObject(k, n, o)),
        2 => object().prop_map(|(k, n, o)| Tamper(k, n, o)),
        4 => (mode(), mode()).prop_map(|(secrets, policies)| SetModes(secrets, policies)),
        6 => (ns(), option::weighted(0.7, 1..5_u8)).prop_map(|(n, pods)| SetQuota(n, pods)),
        4 => (ns(), 0..5_u8).prop_map(|(n, pods)| UsePods(n, pods)),
        1 => select(&OWN_KINDS[..]).prop_map(DeleteDefinition),
        2 => Just(Install),
    ]
}

impl Edit {
    /// An edit that the server refuses is simply one that did not happen.
    pub fn apply(&self, server: &mut Server) {
        let namespace = |name: &str| id(NAMESPACES, "", name);
        let hierarchy = |name: &str| id(HIERARCHIES, name, keys::HIERARCHY_NAME);
        let unique = format!("v{}", server.log.len());
        match *self {
            Self::CreateNamespace(name) => put(server, &namespace(name), json!({})),
            Self::DeleteNamespace("kube-system") => {}
            Self::DeleteNamespace(name) => _ = server.delete(&namespace(name), None),
            Self::Label(name, key, value) => {
                put(server, &namespace(name), json!({"metadata": {"labels": {key: value}}}));
            }
            Self::Annotate(name, key, value) => {
                put(server, &namespace(name), json!({"metadata": {"annotations": {key: value}}}));
            }
            Self::SetParent(name, parent) => {
                put(server, &hierarchy(name), json!({"spec": {"parent": parent}}))
            }
            Self::AllowCascade(name, allow) => {
                put(server, &hierarchy(name), json!({"spec": {"allowCascadingDeletion": allow}}));
            }
            Self::RequestLabel(name, key, value) => {
                put(
                    server,
                    &hierarchy(name),
                    json!({"spec": {"labels": [{"key": key, "value": value}]}}),
                );
            }
            Self::DeleteHierarchy(name) => _ = server.delete(&hierarchy(name), None),
            Self::PutAnchor(parent, child, value) => {
                let labels = value.map(|value| [json!({"key": MANAGED_KEY, "value": value})]);
                put(server, &id(ANCHORS, parent, child), json!({"spec": {"labels": labels}}));
            }
            Self::DeleteAnchor(parent, child) => {
                _ = server.delete(&id(ANCHORS, parent, child), None)
            }
            Self::TakeOver(parent, child) => {
                let stored = server.objects.get(&namespace(child)).unwrap_or(&Value::Null);
                if let Some(from) = stored["metadata"]["annotations"][keys::SUBNAMESPACE_OF]
                    .as_str()
                    .filter(|&it| it != parent)
                {
                    let consent = json!({keys::REPARENTING: format!("{from}/{parent}")});
                    put(server, &namespace(child), json!({"metadata": {"annotations": consent}}));
                    put(server, &id(ANCHORS, parent, child), json!({}));
                }
            }
            Self::PutSource(plural, namespace, name, with) => {
                put_source(server, &id(plural, namespace, name), &unique, with);
            }
            Self::DeleteObject(plural, namespace, name) => {
                let id = id(plural, namespace, name);
                if server.objects.get(&id).is_some_and(is_terminating) {
                    put(server, &id, json!({"metadata": {"finalizers": null}}));
                }
                let _ = server.delete(&id, None);
            }
            Self::Tamper(plural, namespace, name) => {
                let _ = server.patch(&id(plural, namespace, name), &json!({"data": unique}));
            }
            Self::SetModes(secrets, policies) => {
                let modes = [(SECRETS, secrets), (POLICIES, policies)];
                let entries = modes.iter().filter(|(_, mode)| mode.is_some());
                let entries: Vec<Value> =
                    entries.map(|(r, m)| json!({"resource": r, "mode": m})).collect();
                put(
                    server,
                    &id(CONFIGS, "", keys::CONFIG_NAME),
                    json!({"spec": {"resources": entries}}),
                );
            }
            Self::SetQuota(name, None) => _ = server.delete(&id(QUOTAS, name, "q"), None),
            Self::SetQuota(name, Some(pods)) => {
                put(
                    server,
                    &id(QUOTAS, name, "q"),
                    json!({"spec": {"hard": {"pods": pods.to_string()}}}),
                );
            }
            Self::UsePods(name, pods) => {
                let used = json!({"status": {"used": {"pods": pods.to_string()}}});
                _ = server.patch(&id(RESOURCE_QUOTAS, name, keys::GENERATED_QUOTA_NAME), &used);
            }
            Self::DeleteDefinition(plural) => _ = server.delete(&crd(plural), None),
            Self::Install => {
                OWN_KINDS.iter().for_each(|plural| put(server, &crd(plural), json!({})))
            }
        }
    }
}

pub fn put(server: &mut Server, id: &Id, patch: Value) {
    if server.patch(id, &patch) == Err((404, "not found")) {
        let mut object = json!({});
        json_patch::merge(&mut object, &patch);
        let _ = server.create(id, object);
    }
}

pub fn put_source(server: &mut Server, id: &Id, data: &str, with: Trait) {
    let mut source = json!({"data": data, "metadata": {}});
    match with {
        Trait::Plain => {}
        Trait::Annotated(key, value) => source["metadata"]["annotations"] = json!({key: value}),
        Trait::Finalizer => source["metadata"]["finalizers"] = json!(["example.com/hold"]),
        Trait::Immutable if id.plural == SECRETS => source["immutable"] = json!(true),
        Trait::Immutable if id.plural == BINDINGS => source["roleRef"] = json!(data),
        Trait::Immutable => {}
    }
    match server.objects.get(id) {
        Some(old) if inherited_from(old).is_some() || is_terminating(old) => return,
        Some(old) => {
            let mut update = source.clone();
            for field in ["name", "namespace", "uid", "resourceVersion"] {
                update["metadata"][field] = old["metadata"][field].clone();
            }
            if server.update(id, update).is_ok() {
                return;
            }
            let _ = server.delete(id, None);
        }
        None => {}
    }
    let _ = server.create(id, source);
}
