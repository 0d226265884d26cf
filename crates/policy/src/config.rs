//! The per-installation values that the admission objects are built from.

use std::collections::{BTreeMap, BTreeSet};

use coppice_api::{GroupResource, Name, is_dns_label, json::elements, keys};
use coppice_core::{Options, Pattern, Settings};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    cel::{condition, literal, rule},
    endpoint::WebhookUrl,
    identity::controller_user,
    rule::{CONFIG_ANNOTATION, Rule},
};

/// The `failurePolicy` of the webhook that enforces hierarchical quotas.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum QuotaFailurePolicy {
    /// Admits the request while no replica answers, so only each namespace's own limit holds.
    #[default]
    Ignore,
    /// Denies requests that a hierarchical quota counts while no replica answers.
    Fail,
}

/// Everything that the admission objects depend on and that varies between installations.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Inputs {
    /// The namespace of the controller's ServiceAccount and webhook Service.
    pub namespace: Name,
    /// The controller's flags and the propagated kinds.
    pub config: PolicyConfig,
    /// The address of a controller outside the cluster. With `None`, webhooks use the Service.
    pub url: Option<WebhookUrl>,
    /// The webhooks' `caBundle`, in base64. It is `None` until a controller has a certificate.
    pub ca_bundle: Option<String>,
}

/// The settings that the rules take from the controller's flags and the HNCConfiguration.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct PolicyConfig {
    excluded: BTreeSet<String>,
    included: Option<String>,
    pub(crate) unpropagated_labels: BTreeSet<String>,
    pub(crate) unpropagated_annotations: BTreeSet<String>,
    pub(crate) quota_failure_policy: QuotaFailurePolicy,
    /// No rule uses this field or the next two. They are recorded for `coppice plan` to read.
    managed_labels: Vec<String>,
    managed_annotations: Vec<String>,
    no_propagation_labels: Vec<(String, String)>,
    /// The rest of the flags, which are recorded for `coppice plan` too.
    #[serde(skip_serializing_if = "is_default")]
    pub options: Options,
    /// The plurals of the propagated kinds, by group.
    kinds: BTreeMap<String, BTreeSet<String>>,
}

fn is_default(options: &Options) -> bool {
    *options == Options::default()
}

impl PolicyConfig {
    /// Replaces what comes from these settings, and keeps the options and the kinds.
    pub fn set_flags(&mut self, settings: &Settings, quota_failure_policy: QuotaFailurePolicy) {
        let written = |all: &[Pattern]| all.iter().map(|it| it.as_str().to_owned()).collect();
        *self = Self {
            // An invalid name matches no namespace, and the API server rejects it in a selector.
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
            options: self.options,
            kinds: std::mem::take(&mut self.kinds),
        };
    }

    /// Rebuilds the settings that were recorded by [`Self::set_flags`].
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

    /// Replaces the set of propagated kinds.
    pub fn set_kinds(&mut self, kinds: impl IntoIterator<Item = GroupResource>) {
        self.kinds.clear();
        for GroupResource { group, plural } in kinds {
            self.kinds.entry(group).or_default().insert(plural);
        }
    }
}

impl Inputs {
    /// Returns inputs for webhooks that use the Service and have no CA bundle yet.
    pub fn new(namespace: Name, config: PolicyConfig) -> Self {
        Self { namespace, config, url: None, ca_bundle: None }
    }

    /// Reads the inputs back from the stored rules, with defaults for whatever they do not record.
    pub fn recover(namespace: &Name, stored: &[(Rule, Value)]) -> Self {
        let first =
            |pointer: &str| stored.iter().find_map(|(_, object)| object.pointer(pointer)?.as_str());
        let annotation = format!("/metadata/annotations/{}", CONFIG_ANNOTATION.replace('/', "~1"));
        let config = first(&annotation).and_then(|json| serde_json::from_str(json).ok());
        let config = config.unwrap_or_else(|| {
            let mut config = PolicyConfig::default();
            config.set_flags(&Settings::new(namespace.clone()), QuotaFailurePolicy::default());
            let group = "rbac.authorization.k8s.io";
            config.set_kinds(
                ["roles", "rolebindings"]
                    .map(|p| GroupResource { group: group.into(), plural: p.into() }),
            );
            config
        });
        Self {
            namespace: namespace.clone(),
            config,
            url: first("/webhooks/0/clientConfig/url")
                .and_then(|url| url.rsplit_once('/')?.0.parse().ok()),
            ca_bundle: first("/webhooks/0/clientConfig/caBundle").map(str::to_owned),
        }
    }

    pub(crate) fn not_the_controller(&self) -> Value {
        let user = literal(controller_user(&self.namespace));
        condition("not-the-controller", &format!("request.userInfo.username != {user}"))
    }

    /// CEL for whether the namespace with this name is managed.
    pub(crate) fn manages(&self, name: &str) -> String {
        let PolicyConfig { excluded, included, .. } = &self.config;
        let matches =
            included.as_ref().map(|pattern| format!(" && {name}.matches({})", literal(pattern)));
        format!("!({name} in {}){}", literal(excluded), matches.unwrap_or_default())
    }

    pub(crate) fn in_managed_namespaces(&self) -> Value {
        json!({
            "matchLabels": {keys::INCLUDED_NAMESPACE: "true"},
            "matchExpressions": [{"key": keys::NAMESPACE_NAME, "operator": "NotIn", "values": self.config.excluded}],
        })
    }

    /// Limits a policy's spec to the writes of others in managed namespaces.
    ///
    /// The API server parses each policy's selector again for every write in the cluster, so the
    /// excluded names are in a match condition, which only the writes that match pay for.
    pub(crate) fn where_managed(&self, mut spec: Value) -> Value {
        let selector = json!({"matchLabels": {keys::INCLUDED_NAMESPACE: "true"}});
        let excluded = format!("!(request.namespace in {})", literal(&self.config.excluded));
        let mut conditions = vec![self.not_the_controller(), condition("not-excluded", &excluded)];
        conditions.extend_from_slice(elements(&spec, "/matchConditions"));
        let limits = json!({"matchConstraints": {"namespaceSelector": selector}, "matchConditions": conditions});
        json_patch::merge(&mut spec, &limits);
        spec
    }

    /// Returns resource rules that name each propagated kind. With `*`, a copied Service would get
    /// no Endpoints, because they inherit its labels and would look like a copy.
    pub(crate) fn propagated_kinds(&self, operations: &[&str]) -> Vec<Value> {
        self.config.kinds.iter().map(|(group, plurals)| rule(group, plurals, operations)).collect()
    }
}
