//! Finds which quota a namespace would exceed first, and how much room that quota leaves.

use std::collections::BTreeMap;

use anyhow::Result;
use coppice_api::{Name, Quantity, Quota, Resource, ScopeRequirement, ScopeSelector, keys};
use coppice_client::{Cluster, Detail};
use futures_util::{StreamExt, TryStreamExt, stream};
use serde::Serialize;

use crate::cli::{
    output::{printable, table},
    read::{self, PARALLEL_READS, if_allowed, list},
};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Headroom {
    limits: Vec<Limit>,
    /// Ancestors whose quotas the caller may not read. With any, the headroom is an upper bound.
    unreadable_ancestors: Vec<Name>,
}

/// The tightest limit on one resource in one scope.
#[derive(Serialize)]
struct Limit {
    resource: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    scope: String,
    /// The quota's `namespace/name`, or `None` if it is known only from a generated ResourceQuota.
    quota: Option<String>,
    used: Quantity,
    hard: Quantity,
    headroom: Quantity,
}

impl Headroom {
    /// Returns the namespace's limits, or `None` if no ancestor's quota can apply. `own` holds the
    /// quotas in the namespace itself.
    pub async fn of(cluster: &Cluster, namespace: &Name, own: &[Quota]) -> Result<Option<Self>> {
        let ancestors = ancestors(cluster, namespace).await?;
        let reads = stream::iter(&ancestors).map(async |ancestor| {
            if_allowed(list(cluster, Resource::quotas(), Some(ancestor), Detail::Whole).await)
        });
        let answers: Vec<Option<Vec<Quota>>> = reads.buffered(PARALLEL_READS).try_collect().await?;
        let refused = ancestors.iter().zip(&answers).filter(|(_, answer)| answer.is_none());
        let unreadable_ancestors: Vec<Name> = refused.map(|(name, _)| name.clone()).collect();
        let inherited: Vec<Quota> = answers.into_iter().flatten().flatten().collect();
        if inherited.is_empty() && unreadable_ancestors.is_empty() {
            return Ok(None);
        }

        let mut generated: Vec<Quota> = Vec::new();
        if !unreadable_ancestors.is_empty() {
            let all = list(cluster, Resource::resource_quotas(), Some(namespace), Detail::Whole);
            generated = if_allowed(all.await)?.unwrap_or_default();
            generated.retain(|quota| quota.metadata.name.starts_with(keys::GENERATED_QUOTA_NAME));
        }
        let limits = tightest(own.iter().chain(&inherited), &generated);
        Ok((!limits.is_empty()).then_some(Self { limits, unreadable_ancestors }))
    }

    pub fn text(&self, namespace: &Name) -> String {
        let bound = if self.unreadable_ancestors.is_empty() { "" } else { "at most " };
        let row = |Limit { resource, scope, quota, used, hard, headroom }: &Limit| {
            vec![
                if scope.is_empty() { resource.clone() } else { format!("{resource} ({scope})") },
                quota.clone().unwrap_or_else(|| "<unreadable>".into()),
                if quota.is_some() { used.to_string() } else { format!("{used} here") },
                hard.to_string(),
                format!("{bound}{headroom}"),
            ]
        };
        let headings = ["RESOURCE", "QUOTA", "USED", "HARD", "HEADROOM"];
        let table = table(&headings, self.limits.iter().map(row));
        let mut text = format!("Limits that bind namespace {namespace}:\n{table}");
        if !self.unreadable_ancestors.is_empty() {
            let names: Vec<&str> = self.unreadable_ancestors.iter().map(Name::as_str).collect();
            text += &format!(
                "\nYou may not read the quotas in {}. What other namespaces use of those is not counted here.\n",
                printable(&names.join(", "))
            );
        }
        text
    }
}

/// Returns the ancestors that the namespace's tree labels name, nearest first.
async fn ancestors(cluster: &Cluster, namespace: &Name) -> Result<Vec<Name>> {
    let labels = read::namespace(cluster, namespace).await?.unwrap_or_default().labels;
    let mut found: Vec<(u32, Name)> = (labels.iter())
        .filter_map(|(key, depth)| {
            Some((depth.parse().ok()?, keys::tree_label_ancestor(key)?.into()))
        })
        .filter(|(_, ancestor)| ancestor != namespace)
        .collect();
    found.sort();
    Ok(found.into_iter().map(|(_, ancestor)| ancestor).collect())
}

/// Returns the limit with the least headroom for each resource and scope, which need not be the
/// lowest limit. The first wins a tie.
fn tightest<'a>(quotas: impl Iterator<Item = &'a Quota>, generated: &'a [Quota]) -> Vec<Limit> {
    let address = |quota: &Quota| {
        format!(
            "{}/{}",
            quota.metadata.namespace.as_deref().unwrap_or_default(),
            quota.metadata.name
        )
    };
    let named = quotas.map(|quota| (quota, Some(address(quota))));
    let mut limits: BTreeMap<(String, &String), Limit> = BTreeMap::new();
    for (Quota { spec, status, .. }, quota) in named.chain(generated.iter().map(|q| (q, None))) {
        for (resource, &hard) in &spec.hard {
            let used = status.used.get(resource).copied().unwrap_or_default();
            let headroom = hard.saturating_sub(used).max(Quantity::default());
            let key = (scope(&spec.scope_selector), resource);
            if limits.get(&key).is_none_or(|known| headroom < known.headroom) {
                let (scope, resource, quota) = (key.0.clone(), resource.clone(), quota.clone());
                limits.insert(key, Limit { resource, scope, quota, used, hard, headroom });
            }
        }
    }
    limits.into_values().collect()
}

/// Formats a scope selector, as in `PriorityClass In high,low`.
fn scope(selector: &ScopeSelector) -> String {
    let describe = |term: &ScopeRequirement| {
        let mut values = term.values.clone();
        values.sort();
        format!("{} {} {}", term.scope_name, term.operator, values.join(",")).trim_end().to_owned()
    };
    let mut terms: Vec<String> = selector.match_expressions.iter().map(describe).collect();
    terms.sort();
    terms.join("; ")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn quota(namespace: &str, used: &str, hard: &str) -> Quota {
        let metadata = json!({"namespace": namespace, "name": "q"});
        let (spec, status) = (json!({"hard": {"cpu": hard}}), json!({"used": {"cpu": used}}));
        read::typed(&json!({"metadata": metadata, "spec": spec, "status": status})).unwrap()
    }

    fn binding(quotas: &[Quota], generated: &[Quota]) -> Vec<String> {
        let line = |l: Limit| format!("{} {}", l.quota.unwrap_or_default(), l.headroom);
        tightest(quotas.iter(), generated).into_iter().map(line).collect()
    }

    #[test]
    fn the_least_headroom_binds_and_is_never_negative() {
        let team = quota("team", "1", "4");
        assert_eq!(binding(&[team.clone(), quota("org", "9500m", "10")], &[]), ["org/q 500m"]);
        assert_eq!(binding(&[quota("org", "11", "10")], &[]), ["org/q 0"]);
        let team = [team];
        assert_eq!(binding(&team, &[quota("team", "1", "4")]), ["team/q 3"]);
        assert_eq!(binding(&team, &[quota("team", "1", "2")]), [" 1"]);
    }

    #[test]
    fn the_order_of_a_scopes_values_does_not_matter() {
        let term =
            json!({"scopeName": "PriorityClass", "operator": "In", "values": ["low", "high"]});
        assert_eq!(
            scope(&read::typed(&json!({"matchExpressions": [term]})).unwrap()),
            "PriorityClass In high,low"
        );
    }

    #[test]
    fn scopes_are_kept_apart() {
        let mut scoped = quota("org", "0", "1");
        let selector =
            json!({"matchExpressions": [{"scopeName": "Terminating", "operator": "Exists"}]});
        scoped.spec.scope_selector = read::typed(&selector).unwrap();
        assert_eq!(binding(&[scoped, quota("team", "1", "4")], &[]), ["team/q 3", "org/q 1"]);
    }
}
