//! The admission objects. `install` creates them and `run` keeps them in step, both from here.
//!
//! Defaults are spelt out, so that what we build equals what the server stores.

use std::collections::{BTreeMap, BTreeSet};

use coppice_api::{GroupResource, Name, Resource, is_dns_label, keys};
use coppice_core::Settings;
use serde_json::{Value, json};

use super::{SERVICE, WebhookUrl};
use crate::{
    ApiError, Cluster, Path,
    cluster::{elements, text},
    controller_user,
};

pub(crate) const HIERARCHY_PATH: &str = "/validate-hnc-x-k8s-io-v1alpha2-hierarchyconfigurations";
pub(crate) const NAMESPACE_PATH: &str = "/mutate-namespace";

const GROUP: &str = "admissionregistration.k8s.io";
const COPIES: &str = "coppice-copies";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rule {
    CopyPolicy,
    CopyBinding,
    Validating,
    Mutating,
}

/// All that varies between installations.
#[derive(Clone, Debug)]
pub(crate) struct Inputs {
    pub namespace: Name,
    pub excluded: BTreeSet<String>,
    pub kinds: Vec<GroupResource>,
    /// `None` for the Service.
    pub url: Option<WebhookUrl>,
    /// In base64. `None` until a controller has a certificate.
    pub ca_bundle: Option<String>,
}

impl Rule {
    pub const ALL: [Self; 4] =
        [Self::CopyPolicy, Self::CopyBinding, Self::Validating, Self::Mutating];

    pub fn resource(self) -> Resource {
        let (plural, kind) = match self {
            Self::CopyPolicy => ("validatingadmissionpolicies", "ValidatingAdmissionPolicy"),
            Self::CopyBinding => {
                ("validatingadmissionpolicybindings", "ValidatingAdmissionPolicyBinding")
            }
            Self::Validating => {
                ("validatingwebhookconfigurations", "ValidatingWebhookConfiguration")
            }
            Self::Mutating => ("mutatingwebhookconfigurations", "MutatingWebhookConfiguration"),
        };
        Resource::new(GROUP, "v1", plural, kind)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::CopyPolicy | Self::CopyBinding => COPIES,
            Self::Validating => "coppice-validating-webhook-configuration",
            Self::Mutating => "coppice-mutating-webhook-configuration",
        }
    }

    pub fn path(self) -> Path {
        Path::of(&self.resource(), None).join(self.name())
    }

    pub fn is_webhook(self) -> bool {
        matches!(self, Self::Validating | Self::Mutating)
    }

    /// The one top-level field that holds the rule, and its value.
    pub fn content(self, inputs: &Inputs) -> (&'static str, Value) {
        match self {
            Self::CopyPolicy => ("spec", copy_policy(inputs)),
            Self::CopyBinding => {
                ("spec", json!({"policyName": COPIES, "validationActions": ["Deny"]}))
            }
            Self::Validating => ("webhooks", json!([hierarchy_webhook(inputs)])),
            Self::Mutating => ("webhooks", json!([namespace_webhook(inputs)])),
        }
    }

    pub fn object(self, inputs: &Inputs) -> Value {
        let (resource, (field, content)) = (self.resource(), self.content(inputs));
        json!({
            "apiVersion": resource.api_version(),
            "kind": resource.kind,
            "metadata": {"name": self.name()},
            field: content,
        })
    }
}

/// A name that no namespace can have excludes nothing, and the server would refuse it in a selector.
pub(crate) fn excluded(settings: &Settings) -> BTreeSet<String> {
    settings.excluded().filter(|name| is_dns_label(name)).map(str::to_owned).collect()
}

/// The rules that a cluster holds.
pub(crate) async fn read_all(cluster: &Cluster) -> Result<Vec<(Rule, Value)>, ApiError> {
    let mut found = Vec::new();
    for rule in Rule::ALL {
        found.extend(cluster.get(rule.path()).await?.map(|object| (rule, object)));
    }
    Ok(found)
}

impl Inputs {
    /// What was last written into the rules, and the defaults where they are missing.
    pub fn recover(namespace: &Name, stored: &[(Rule, Value)]) -> Self {
        let first = |pointer: &str| stored.iter().find_map(|(_, object)| object.pointer(pointer));
        let strings = |json: &Value, pointer: &str| -> Vec<String> {
            let values = elements(json, pointer).iter().filter_map(Value::as_str);
            values.map(str::to_owned).collect()
        };

        let mut excluded = excluded(&Settings::new(namespace.clone()));
        for (_, object) in stored {
            let selectors = ["/spec/matchConstraints", "/webhooks/0"];
            for at in
                selectors.map(|at| format!("{at}/namespaceSelector/matchExpressions/0/values"))
            {
                excluded.extend(strings(object, &at));
            }
        }

        let enforced = ["roles", "rolebindings"].map(|plural| GroupResource {
            group: "rbac.authorization.k8s.io".into(),
            plural: plural.into(),
        });
        let mut kinds = Vec::from(enforced);
        let rules = first("/spec/matchConstraints/resourceRules");
        for rule in rules.map(|rules| elements(rules, "")).unwrap_or_default() {
            let group = text(rule, "/apiGroups/0");
            kinds.extend(
                strings(rule, "/resources")
                    .into_iter()
                    .map(|plural| GroupResource { group: group.to_owned(), plural }),
            );
        }

        let client = |field: &str| first(&format!("/webhooks/0/clientConfig/{field}"))?.as_str();
        Self {
            namespace: namespace.clone(),
            excluded,
            kinds,
            url: client("url").and_then(|url| url.rsplit_once('/')?.0.parse().ok()),
            ca_bundle: client("caBundle").map(str::to_owned),
        }
    }

    fn not_excluded(&self) -> Value {
        json!({"key": keys::NAMESPACE_NAME, "operator": "NotIn", "values": self.excluded})
    }

    fn not_the_controller(&self) -> Value {
        // A JSON string is also a CEL string.
        let user = json!(controller_user(&self.namespace));
        json!({"name": "not-the-controller", "expression": format!("request.userInfo.username != {user}")})
    }

    fn webhook(&self, name: &str, path: &str, particulars: &Value) -> Value {
        let mut webhook = json!({
            "name": format!("{name}.{}", keys::GROUP),
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "matchPolicy": "Equivalent",
            "namespaceSelector": {},
            "objectSelector": {},
        });
        let client = match &self.url {
            Some(url) => json!({"url": format!("{url}{path}")}),
            None => {
                json!({"service": {"namespace": self.namespace, "name": SERVICE, "port": 443, "path": path}})
            }
        };
        json_patch::merge(&mut webhook, &json!({"clientConfig": client}));
        json_patch::merge(&mut webhook, &json!({"clientConfig": {"caBundle": self.ca_bundle}}));
        json_patch::merge(&mut webhook, particulars);
        webhook
    }
}

fn rule(group: &str, resources: impl serde::Serialize, operations: &[&str]) -> Value {
    json!({
        "apiGroups": [group],
        "apiVersions": ["*"],
        "resources": resources,
        "operations": operations,
        "scope": "*",
    })
}

fn hierarchy_webhook(inputs: &Inputs) -> Value {
    let plural = Resource::hierarchies().plural;
    // Finalizers must come off in a halted namespace too, and while Coppice is down.
    let changed = "request.operation == 'CREATE' || object.?spec != oldObject.?spec";
    let particulars = json!({
        "rules": [rule(keys::GROUP, [&plural], &["CREATE", "UPDATE"])],
        "matchConditions": [inputs.not_the_controller(), {"name": "spec-changed", "expression": changed}],
        "failurePolicy": "Fail",
        "timeoutSeconds": 10,
    });
    inputs.webhook(&plural, HIERARCHY_PATH, &particulars)
}

/// Only saves a moment: the controller would add the label anyway.
fn namespace_webhook(inputs: &Inputs) -> Value {
    let unlabelled =
        format!("!object.metadata.?labels[?'{}'].hasValue()", keys::INCLUDED_NAMESPACE);
    let particulars = json!({
        "rules": [rule("", ["namespaces"], &["CREATE", "UPDATE"])],
        "namespaceSelector": {"matchExpressions": [inputs.not_excluded()]},
        "matchConditions": [inputs.not_the_controller(), {"name": "unlabelled", "expression": unlabelled}],
        "failurePolicy": "Ignore",
        "reinvocationPolicy": "Never",
        "timeoutSeconds": 2,
    });
    inputs.webhook("namespacelabel", NAMESPACE_PATH, &particulars)
}

/// A policy and not a webhook, so that copies stay protected while Coppice is down.
///
/// It names each kind. With `*`, a copied Service would get no Endpoints, which inherit its labels.
fn copy_policy(inputs: &Inputs) -> Value {
    let mut by_group: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for kind in &inputs.kinds {
        by_group.entry(&kind.group).or_default().insert(&kind.plural);
    }
    let rules: Vec<Value> = (by_group.iter())
        .map(|(group, plurals)| rule(group, plurals, &["CREATE", "UPDATE", "DELETE"]))
        .collect();

    let label = keys::INHERITED_FROM;
    let source = |object: &str| format!("{object}.metadata.?labels[?'{label}']");
    let fields =
        |object: &str| format!("dyn({object}).filter(f, f != 'metadata' && f != 'status')");
    let same = |field: &str| {
        format!(
            "object.metadata.?{field}.orValue({{}}) == oldObject.metadata.?{field}.orValue({{}})"
        )
    };
    let unchanged = format!(
        "{}.all(f, f in dyn(object)) && {}.all(f, f in dyn(oldObject) && dyn(object)[f] == dyn(oldObject)[f]) && {} && {}",
        fields("oldObject"),
        fields("object"),
        same("labels"),
        same("annotations"),
    );
    let teardown = "has(namespaceObject.metadata.deletionTimestamp) || has(oldObject.metadata.deletionTimestamp) \
        || request.userInfo.username == 'system:serviceaccount:kube-system:generic-garbage-collector'";
    let from = format!("propagated from namespace \"' + {}.orValue('') + '\"", source("oldObject"));
    let only_if = |operation: &str, allowed: &str, message: &str| {
        json!({
            "expression": format!("request.operation != '{operation}' || ({allowed})"),
            "messageExpression": format!("'{message}'"),
            "reason": "Forbidden",
        })
    };

    json!({
        "failurePolicy": "Fail",
        "matchConstraints": {
            "matchPolicy": "Equivalent",
            "resourceRules": rules,
            "objectSelector": {"matchExpressions": [{"key": label, "operator": "Exists"}]},
            "namespaceSelector": {
                "matchLabels": {keys::INCLUDED_NAMESPACE: "true"},
                "matchExpressions": [inputs.not_excluded()],
            },
        },
        "matchConditions": [inputs.not_the_controller()],
        "validations": [
            only_if("CREATE", "false", &format!("cannot create objects with the label {label}")),
            only_if(
                "UPDATE",
                &format!("{} == {}", source("object"), source("oldObject")),
                &format!("cannot modify the label {label}"),
            ),
            only_if("UPDATE", &unchanged, &format!("cannot modify object {from}; change it there")),
            only_if("DELETE", teardown, &format!("cannot delete object {from}; delete it there")),
        ],
    })
}
