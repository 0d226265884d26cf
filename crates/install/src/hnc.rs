//! Finds HNC by what it installs.
//!
//! HNC's chart can change its namespace and name prefix. Only cluster-scoped objects are trusted to
//! reveal them, or any team could pass off its own Deployment as HNC.

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use coppice_api::{
    Resource,
    json::{elements, text},
    keys,
};
use coppice_client::{Cluster, Detail};
use coppice_policy::Rule;
use serde_json::Value;
use tracing::warn;

use crate::{
    key_of, list, name_of, namespace_of, read, record::Record, reference, running_hnc, title,
    writer::holds,
};

const NAMESPACE: &str = "hnc-system";
const BINDING: &str = "-manager-rolebinding";
const WEBHOOKS: [&str; 8] = [
    "hierarchyconfigurations",
    "hncconfigurations",
    "hrq",
    "namespacelabel",
    "namespaces",
    "objects",
    "resourcesquotasstatus",
    "subnamespaceanchors",
];
const DEPLOYMENTS: [&str; 2] = ["-controller-manager", "-controller-manager-ha"];

pub(crate) struct Hnc {
    /// HNC's webhook configurations.
    pub webhooks: Vec<Value>,
    pub deployments: Vec<Value>,
    pub whereabouts: Whereabouts,
    /// Whether one of HNC's webhooks or ClusterRoleBindings names its namespace.
    is_bound: bool,
}

/// Where HNC's Deployments may be, and what they may be called.
#[derive(Debug, Default)]
pub(super) struct Whereabouts {
    pub namespaces: BTreeSet<String>,
    names: BTreeSet<String>,
}

impl Hnc {
    pub async fn find(cluster: &Cluster, record: &Record) -> Result<Self> {
        let mut webhooks = Vec::new();
        for rule in [Rule::Validating, Rule::Mutating] {
            let all = list(cluster, &rule.resource(), None, Detail::Whole).await?;
            webhooks.extend(all.into_iter().filter(|c| name_of(c) != rule.name() && is_hncs(c)));
        }
        // Each tenant has a ClusterRoleBinding, so list metadata and get only the likely ones.
        let mut bindings = Vec::new();
        for binding in list(cluster, &role_bindings(), None, Detail::Metadata).await? {
            if name_of(&binding).ends_with(BINDING) {
                bindings.extend(read(cluster, &binding).await?);
            }
        }
        let is_bound =
            !Whereabouts::from(&webhooks, &bindings, &Record::default()).namespaces.is_empty();
        let mut whereabouts = Whereabouts::from(&webhooks, &bindings, record);
        let is_in_place = !webhooks.is_empty() || record.is_interrupted();
        let certain = if is_in_place { whereabouts.namespaces.clone() } else { BTreeSet::new() };
        whereabouts.add(NAMESPACE, "hnc");
        // Once HNC's namespace is deleted, a team can take its name, so skip teams' namespaces.
        for name in &whereabouts.namespaces - &certain {
            let namespace = read(cluster, &reference(&Resource::namespaces(), "", &name)).await?;
            if namespace.as_ref().is_none_or(is_a_teams) {
                whereabouts.namespaces.remove(&name);
            }
        }

        let mut found = Vec::new();
        for namespace in &whereabouts.namespaces {
            let all =
                list(cluster, &Resource::deployments(), Some(namespace), Detail::Whole).await?;
            found.extend(all.into_iter().filter(|deployment| whereabouts.fit(deployment)));
        }
        Ok(Self { webhooks, deployments: found, whereabouts, is_bound })
    }

    /// Returns the evidence that HNC is installed, if there is any.
    pub fn sign_of_life(&self) -> Option<String> {
        let running = self.deployments.iter().find(|deployment| replicas(deployment) > 0);
        (running.map(|deployment| format!("the {} has replicas", title(deployment))))
            .or_else(|| Some(format!("the {} exists", title(self.webhooks.first()?))))
    }

    /// Like [`Self::sign_of_life`], with advice on how to replace HNC.
    pub fn obstacle(&self) -> Option<String> {
        let sign = self.sign_of_life()?;
        Some(format!("HNC is installed: {sign}; `coppice install --take-over` replaces it"))
    }

    /// Whether HNC has a ClusterRoleBinding or a webhook. A Deployment alone has no permissions,
    /// and anyone can create one.
    pub fn can_act(&self) -> bool {
        self.is_bound || !self.webhooks.is_empty()
    }

    /// Returns a third party's webhook in one of HNC's configurations, and that configuration.
    pub fn foreign_webhook(&self) -> Option<(&str, &Value)> {
        self.webhooks.iter().find_map(|configuration| {
            let is_foreign = |name: &&str| !name.ends_with(keys::GROUP);
            Some((webhook_names(configuration).find(is_foreign)?, configuration))
        })
    }

    /// A Pod in which HNC may still be writing.
    pub async fn remaining_pod(&self, cluster: &Cluster) -> Result<Option<Value>> {
        let pods = Resource::new("", "v1", "pods", "Pod");
        for namespace in &self.whereabouts.namespaces {
            let all = list(cluster, &pods, Some(namespace), Detail::Whole).await?;
            if let Some(pod) = all.into_iter().find(|pod| self.runs_in(pod)) {
                return Ok(Some(pod));
            }
        }
        Ok(None)
    }

    /// Whether this is an unfinished Pod of HNC's. Labels alone cannot tell, since every operator
    /// built with Kubebuilder has the same ones.
    fn runs_in(&self, pod: &Value) -> bool {
        let owner = text(pod, "/metadata/ownerReferences/0/name");
        let selects = |deployment: &Value| {
            let (labels, selector) = ("/metadata/labels", "/spec/selector/matchLabels");
            namespace_of(deployment) == namespace_of(pod)
                && (pod.pointer(labels).zip(deployment.pointer(selector)))
                    .is_some_and(|(labels, selector)| holds(labels, selector))
        };
        let is_hncs = match owner.rsplit_once('-') {
            Some((name, _hash)) => {
                self.whereabouts.names.contains(name)
                    || self.deployments.iter().any(|deployment| name_of(deployment) == name)
            }
            None => self.deployments.iter().any(selects),
        };
        is_hncs && !["Succeeded", "Failed"].contains(&text(pod, "/status/phase"))
    }
}

impl Whereabouts {
    fn from(webhooks: &[Value], bindings: &[Value], record: &Record) -> Self {
        let mut found = Self::default();
        for webhook in
            webhooks.iter().flat_map(|configuration| elements(configuration, "/webhooks"))
        {
            if let Some(service) = webhook.pointer("/clientConfig/service") {
                let prefix = text(service, "/name").strip_suffix("-webhook-service");
                found.add(text(service, "/namespace"), prefix.unwrap_or("hnc"));
            }
        }
        let is_hnc = |prefix: &&str| {
            let name = format!("{prefix}-validating-webhook-configuration");
            prefix.rsplit('-').next() == Some("hnc") || webhooks.iter().any(|c| name_of(c) == name)
        };
        for binding in bindings {
            let prefix = name_of(binding).strip_suffix(BINDING).filter(is_hnc);
            if let Some(prefix) = prefix {
                found.add(text(binding, "/subjects/0/namespace"), prefix);
            }
        }
        for (namespace, replicas) in record.takeover.iter().flat_map(|t| &t.replicas) {
            found.namespaces.insert(namespace.clone());
            found.names.extend(replicas.keys().cloned());
        }
        found
    }

    fn add(&mut self, namespace: &str, prefix: &str) {
        self.namespaces.extend((!namespace.is_empty()).then(|| namespace.to_owned()));
        self.names.extend(DEPLOYMENTS.map(|suffix| format!("{prefix}{suffix}")));
    }

    fn fit(&self, deployment: &Value) -> bool {
        self.names.contains(name_of(deployment))
            || manager(deployment).is_some_and(|c| text(c, "/image").contains("hnc-manager"))
    }
}

fn is_a_teams(namespace: &Value) -> bool {
    key_of(namespace, "annotations", keys::SUBNAMESPACE_OF).is_some()
        || key_of(namespace, "labels", keys::TENANT).is_some()
}

pub(crate) fn role_bindings() -> Resource {
    Resource::new("rbac.authorization.k8s.io", "v1", "clusterrolebindings", "ClusterRoleBinding")
}

fn webhook_names(configuration: &Value) -> impl Iterator<Item = &str> {
    elements(configuration, "/webhooks").iter().map(|webhook| text(webhook, "/name"))
}

fn is_hncs(configuration: &Value) -> bool {
    let is_known =
        |name: &str| WEBHOOKS.iter().any(|hook| name == format!("{hook}.{}", keys::GROUP));
    ["hnc-validating-webhook-configuration", "hnc-mutating-webhook-configuration"]
        .contains(&name_of(configuration))
        || webhook_names(configuration).any(is_known)
}

/// The container that runs HNC's manager.
pub(crate) fn manager(deployment: &Value) -> Option<&Value> {
    let containers = elements(deployment, "/spec/template/spec/containers");
    containers.iter().find(|container| text(container, "/name") == "manager")
}

pub(crate) fn replicas(deployment: &Value) -> u64 {
    deployment.pointer("/spec/replicas").and_then(Value::as_u64).unwrap_or(1)
}

/// Fails if HNC could write the same objects as Coppice. The controller checks this itself, since a
/// GitOps tool renders the chart without a cluster, and the chart's own check then finds nothing.
pub async fn refuse_to_run_beside_hnc(cluster: &Cluster) -> Result<()> {
    match running_hnc(cluster).await {
        Ok(Some(obstacle)) => bail!("{obstacle}"),
        Ok(None) => {}
        // Start anyway, so that a failing list does not block every revocation.
        Err(error) => warn!("cannot tell whether HNC is installed: {error:#}"),
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_chart_is_found_by_its_service_and_its_neighbours_are_not() {
        let service = json!({"namespace": "operators", "name": "trees-webhook-service"});
        let configuration = json!({"webhooks": [{"clientConfig": {"service": service}}]});
        let neighbour = json!({
            "metadata": {"name": "hnc-operator-manager-rolebinding"},
            "subjects": [{"namespace": "elsewhere"}],
        });
        let found = Whereabouts::from(&[configuration], &[neighbour], &Record::default());
        assert_eq!(Vec::from_iter(&found.namespaces), ["operators"]);
        let fits = |name: &str| found.fit(&json!({"metadata": {"name": name}}));
        let names = ["trees-controller-manager-ha", "other-controller-manager"];
        assert_eq!(names.map(fits), [true, false]);
    }
}
