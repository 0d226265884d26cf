//! The admission objects. `install` creates them and `run` keeps them in step, both from here.
//!
//! A rule that needs only the request is a policy: it costs no call, and holds while Coppice is
//! down. Defaults are spelt out, so that what we build equals what the server stores.

mod exclusions;
mod guardrails;
mod packages;
mod policies;
mod tenants;
mod webhooks;

use std::collections::{BTreeMap, BTreeSet};

use coppice_api::{GroupResource, Name, Resource, is_dns_label, keys, platforms};
use coppice_core::{Pattern, Settings};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::WebhookUrl;
use crate::{ApiError, Cluster, Detail, Path, cluster::text, controller_user};
pub(crate) use policies::Policy;
pub(crate) use webhooks::{HOOKS, USAGE_TIMEOUT, name_of, path_of};

/// Holds the [`Tuning`] that a rule was built with, so that `install` can build it again.
pub(crate) const TUNING: &str = "coppice.dev/tuning";
/// Every rule has this label.
pub(crate) const SELECTOR: &str = "app.kubernetes.io/part-of=coppice";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rule {
    Policy(Policy),
    Binding(Policy),
    Validating,
    Mutating,
}

/// What happens to a create that a hierarchical quota counts while no replica answers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum QuotaFailurePolicy {
    /// Only each namespace's own limit holds.
    #[default]
    Ignore,
    Fail,
}

/// All that varies between installations.
#[derive(Clone, Debug)]
pub(crate) struct Inputs {
    pub namespace: Name,
    pub tuning: Tuning,
    /// `None` for the Service.
    pub url: Option<WebhookUrl>,
    /// In base64. `None` until a controller has a certificate.
    pub ca_bundle: Option<String>,
}

/// What the rules take from the controller's flags and from the HNCConfiguration.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Tuning {
    excluded: BTreeSet<String>,
    included: Option<String>,
    unpropagated_labels: BTreeSet<String>,
    unpropagated_annotations: BTreeSet<String>,
    quota_failure_policy: QuotaFailurePolicy,
    /// No rule needs these three. They are here for `coppice plan` to find.
    managed_labels: Vec<String>,
    managed_annotations: Vec<String>,
    no_propagation_labels: Vec<(String, String)>,
    /// The plurals of the propagated kinds, by group.
    kinds: BTreeMap<String, BTreeSet<String>>,
}

impl Tuning {
    /// Takes on the flags, and keeps the kinds.
    pub fn set_flags(&mut self, settings: &Settings, quota_failure_policy: QuotaFailurePolicy) {
        let written = |all: &[Pattern]| all.iter().map(|it| it.as_str().to_owned()).collect();
        *self = Self {
            // Any other name excludes nothing, and the server would refuse it in a selector.
            excluded: settings
                .excluded()
                .filter(|name| is_dns_label(name))
                .map(str::to_owned)
                .collect(),
            included: settings
                .included_namespaces
                .as_ref()
                .map(|pattern| pattern.as_str().to_owned()),
            unpropagated_labels: settings.unpropagated_labels.clone(),
            unpropagated_annotations: settings.unpropagated_annotations.clone(),
            quota_failure_policy,
            managed_labels: written(&settings.managed_labels),
            managed_annotations: written(&settings.managed_annotations),
            no_propagation_labels: settings.no_propagation_labels.clone(),
            kinds: std::mem::take(&mut self.kinds),
        };
    }

    /// The inverse of [`Self::set_flags`].
    pub fn settings(self, namespace: Name) -> Settings {
        let pattern = |text: &String| text.strip_prefix('^')?.strip_suffix('$')?.parse().ok();
        Settings {
            excluded_namespaces: self.excluded.iter().map(|name| name.as_str().into()).collect(),
            included_namespaces: self.included.as_ref().and_then(pattern),
            managed_labels: self.managed_labels.iter().filter_map(pattern).collect(),
            managed_annotations: self.managed_annotations.iter().filter_map(pattern).collect(),
            unpropagated_labels: self.unpropagated_labels,
            unpropagated_annotations: self.unpropagated_annotations,
            no_propagation_labels: self.no_propagation_labels,
            ..Settings::new(namespace)
        }
    }

    pub fn set_kinds(&mut self, kinds: impl IntoIterator<Item = GroupResource>) {
        self.kinds.clear();
        for GroupResource { group, plural } in kinds {
            self.kinds.entry(group).or_default().insert(plural);
        }
    }
}

impl Rule {
    pub fn all() -> impl Iterator<Item = Self> {
        let policies = Policy::ALL
            .into_iter()
            .flat_map(|policy| [Self::Policy(policy), Self::Binding(policy)]);
        // A policy counts on what the mutating webhook corrects, so that comes first.
        [Self::Mutating, Self::Validating].into_iter().chain(policies)
    }

    /// One rule of each kind.
    pub const KINDS: [Self; 4] = [
        Self::Policy(Policy::Copies),
        Self::Binding(Policy::Copies),
        Self::Validating,
        Self::Mutating,
    ];

    pub fn resource(self) -> Resource {
        let (plural, kind) = match self {
            Self::Policy(_) => ("validatingadmissionpolicies", "ValidatingAdmissionPolicy"),
            Self::Binding(_) => {
                ("validatingadmissionpolicybindings", "ValidatingAdmissionPolicyBinding")
            }
            Self::Validating => {
                ("validatingwebhookconfigurations", "ValidatingWebhookConfiguration")
            }
            Self::Mutating => ("mutatingwebhookconfigurations", "MutatingWebhookConfiguration"),
        };
        Resource::new("admissionregistration.k8s.io", "v1", plural, kind)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Policy(policy) | Self::Binding(policy) => policy.name(),
            Self::Validating => "coppice-validating-webhook-configuration",
            Self::Mutating => "coppice-mutating-webhook-configuration",
        }
    }

    pub fn is_webhook(self) -> bool {
        matches!(self, Self::Validating | Self::Mutating)
    }

    /// As a merge patch it replaces the rule in an object, and leaves the rest of the metadata.
    pub fn object(self, inputs: &Inputs) -> Value {
        let (field, content) = match self {
            Self::Policy(policy) => ("spec", policy.spec(inputs)),
            Self::Binding(policy) => ("spec", policy.binding()),
            Self::Validating => ("webhooks", webhooks::validating(inputs)),
            Self::Mutating => ("webhooks", webhooks::mutating(inputs)),
        };
        let mut object = self.identity();
        json_patch::merge(&mut object, &json!({field: content}));
        if self.is_webhook() || self == Self::Policy(Policy::Copies) {
            let tuning = json!(inputs.tuning).to_string();
            json_patch::merge(&mut object, &json!({"metadata": {"annotations": {TUNING: tuning}}}));
        }
        object
    }

    /// What a chart or a GitOps tool holds of the rule: the part that the controller never changes,
    /// so that the two never fight. A policy has none; the controller makes one for each binding.
    pub fn shell(self) -> Option<Value> {
        let mut shell = self.identity();
        match self {
            Self::Policy(_) => return None,
            Self::Binding(policy) => {
                json_patch::merge(&mut shell, &json!({"spec": policy.binding()}))
            }
            Self::Validating | Self::Mutating => {}
        }
        Some(shell)
    }

    fn identity(self) -> Value {
        let (resource, label) = (self.resource(), SELECTOR.split_once('=').unwrap_or_default());
        let mut identity = json!({
            "apiVersion": resource.api_version(),
            "kind": resource.kind,
            "metadata": {"name": self.name(), "labels": {label.0: label.1}},
        });
        if self.is_webhook() {
            let opt_out = json!({platforms::AKS_ENFORCER_OPT_OUT: "true"});
            json_patch::merge(&mut identity, &json!({"metadata": {"annotations": opt_out}}));
        }
        identity
    }

    /// `stored` with the rule as it should be, unless it is so already.
    pub fn corrected(self, stored: &Value, inputs: &Inputs) -> Option<Value> {
        let mut corrected = stored.clone();
        corrected.as_object_mut()?.remove("spec");
        let mut wanted = self.object(inputs);
        // The items of a list do not say what they are.
        wanted
            .as_object_mut()?
            .retain(|field, _| !["apiVersion", "kind"].contains(&field.as_str()));
        json_patch::merge(&mut corrected, &wanted);
        // A write drops the platform's exclusions, since a name that our flags no longer exclude
        // looks just like one. The platform then adds its own again.
        let mut tolerated = corrected.clone();
        exclusions::keep_added(&mut tolerated, stored);
        (tolerated != *stored).then_some(corrected)
    }
}

/// The rules that a cluster holds.
pub(crate) async fn read_all(cluster: &Cluster) -> Result<Vec<(Rule, Value)>, ApiError> {
    let mut found = Vec::new();
    for resource in Rule::KINDS.map(Rule::resource) {
        let each = |object: Value| {
            let is_it = |rule: &Rule| {
                rule.resource() == resource && rule.name() == text(&object, "/metadata/name")
            };
            found.extend(Rule::all().find(is_it).map(|rule| (rule, object.clone())));
        };
        cluster.list(Path::of(&resource, None), Detail::Whole, each).await?;
    }
    Ok(found)
}

/// Whether a controller has completed each [`Rule::shell`].
pub(crate) fn are_filled_in(stored: &[(Rule, Value)]) -> bool {
    stored.iter().all(|(rule, object)| match *rule {
        Rule::Policy(_) => true,
        Rule::Binding(policy) => stored.iter().any(|(other, _)| *other == Rule::Policy(policy)),
        Rule::Validating | Rule::Mutating => object.pointer("/webhooks/0").is_some(),
    })
}

impl Inputs {
    /// What was last written into the rules, or the defaults.
    pub fn recover(namespace: &Name, stored: &[(Rule, Value)]) -> Self {
        let first =
            |pointer: &str| stored.iter().find_map(|(_, object)| object.pointer(pointer)?.as_str());
        let annotation = format!("/metadata/annotations/{}", TUNING.replace('/', "~1"));
        let tuning = first(&annotation).and_then(|json| serde_json::from_str(json).ok());
        let tuning = tuning.unwrap_or_else(|| {
            let mut tuning = Tuning::default();
            tuning.set_flags(&Settings::new(namespace.clone()), QuotaFailurePolicy::default());
            let group = "rbac.authorization.k8s.io";
            tuning.set_kinds(
                ["roles", "rolebindings"]
                    .map(|p| GroupResource { group: group.into(), plural: p.into() }),
            );
            tuning
        });
        Self {
            namespace: namespace.clone(),
            tuning,
            url: first("/webhooks/0/clientConfig/url")
                .and_then(|url| url.rsplit_once('/')?.0.parse().ok()),
            ca_bundle: first("/webhooks/0/clientConfig/caBundle").map(str::to_owned),
        }
    }

    fn not_the_controller(&self) -> Value {
        let user = literal(controller_user(&self.namespace));
        condition("not-the-controller", &format!("request.userInfo.username != {user}"))
    }

    /// CEL for whether the namespace with this name is managed.
    fn manages(&self, name: &str) -> String {
        let Tuning { excluded, included, .. } = &self.tuning;
        let matches =
            included.as_ref().map(|pattern| format!(" && {name}.matches({})", literal(pattern)));
        format!("!({name} in {}){}", literal(excluded), matches.unwrap_or_default())
    }

    fn in_managed_namespaces(&self) -> Value {
        json!({
            "matchLabels": {keys::INCLUDED_NAMESPACE: "true"},
            "matchExpressions": [{"key": keys::NAMESPACE_NAME, "operator": "NotIn", "values": self.tuning.excluded}],
        })
    }

    /// Each kind by name. With `*`, a copied Service would get no Endpoints, which inherit its labels.
    fn propagated_kinds(&self, operations: &[&str]) -> Vec<Value> {
        self.tuning.kinds.iter().map(|(group, plurals)| rule(group, plurals, operations)).collect()
    }
}

/// Users' text as CEL data: JSON's strings and lists are also CEL's.
fn literal(value: impl Serialize) -> String {
    json!(value).to_string()
}

/// CEL for an optional label or annotation of `object` or `oldObject`.
fn key_of(object: &str, field: &str, key: &str) -> String {
    format!("{object}.metadata.?{field}[?'{key}']")
}

fn condition(name: &str, expression: &str) -> Value {
    json!({"name": name, "expression": expression})
}

fn rule(group: &str, resources: impl Serialize, operations: &[&str]) -> Value {
    json!({"apiGroups": [group], "apiVersions": ["*"], "resources": resources, "operations": operations, "scope": "*"})
}

fn rule_for(resource: &Resource, operations: &[&str]) -> Value {
    rule(&resource.group, [&resource.plural], operations)
}

const EVERY_WRITE: [&str; 3] = ["CREATE", "UPDATE", "DELETE"];
/// The subresources can change labels and annotations too.
const NAMESPACES: [&str; 3] = ["namespaces", "namespaces/status", "namespaces/finalize"];
