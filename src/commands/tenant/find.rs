//! The tenants that a caller can see.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use coppice_api::{Name, Resource, json::elements};
use coppice_client::{Cluster, Detail, Path};
use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};

use super::address;
use crate::cli::read::{PARALLEL_READS, if_allowed, list};

pub async fn one(cluster: &Cluster, name: &Name) -> Result<Value> {
    cluster.get(address(name).path()).await?.with_context(|| format!("tenant {name:?} not found"))
}

/// By name. RBAC cannot narrow a list, so an owner asks which Tenants they may get, and gets each.
pub async fn all(cluster: &Cluster) -> Result<Vec<Value>> {
    if let Some(all) = if_allowed(list(cluster, Resource::tenants(), None, Detail::Whole).await)? {
        return Ok(all);
    }
    let (plural, kind) = ("selfsubjectrulesreviews", "SelfSubjectRulesReview");
    let reviews = Path::of(&Resource::new("authorization.k8s.io", "v1", plural, kind), None);
    // A review must name a namespace, and holds the cluster-wide rules whichever that is.
    let review = cluster.create(reviews, &json!({"spec": {"namespace": "default"}})).await;
    let review = review.context("cannot learn which tenants are yours")?;

    let get = async |name: &str| if_allowed(cluster.get(address(name).path()).await);
    let answers = stream::iter(readable(&review)).map(get).buffered(PARALLEL_READS);
    let answers: Vec<_> = answers.try_collect().await?;
    Ok(answers.into_iter().flatten().flatten().collect())
}

/// The Tenants that a review's rules allow `get` on by name.
fn readable(review: &Value) -> BTreeSet<&str> {
    let tenants = Resource::tenants();
    let needs =
        [("/verbs", "get"), ("/apiGroups", &tenants.group), ("/resources", &tenants.plural)];
    let allows = |rule: &&Value| {
        needs.iter().all(|&(at, need)| elements(rule, at).iter().any(|v| v == need || v == "*"))
    };
    let rules = elements(review, "/status/resourceRules").iter().filter(allows);
    let names = rules.flat_map(|rule| elements(rule, "/resourceNames")).filter_map(Value::as_str);
    names.filter(|name| coppice_api::is_dns_label(name)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_rules_that_let_a_tenant_be_read_name_one() {
        let rule = |verb: &str, group: &str, resource: &str, names: &[&str]| json!({"verbs": [verb], "apiGroups": [group], "resources": [resource], "resourceNames": names});
        let review = json!({"status": {"resourceRules": [
            rule("get", "coppice.dev", "tenants", &["b", "a", ""]),
            rule("*", "*", "*", &["a", "c", ".."]),
            rule("update", "coppice.dev", "tenants", &["verb"]),
            rule("get", "capsule.clastix.io", "tenants", &["group"]),
            rule("get", "coppice.dev", "tenantowners", &["resource"]),
        ]}});
        assert_eq!(Vec::from_iter(readable(&review)), ["a", "b", "c"]);
    }
}
