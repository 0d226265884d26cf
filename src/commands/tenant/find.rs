//! Finds the Tenants that the caller may read.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use coppice_api::{Name, Resource, rbac::PolicyRule};
use coppice_client::{Cluster, Detail};
use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::Value;

use super::address;
use crate::cli::read::{PARALLEL_READS, if_allowed, list};

pub async fn one(cluster: &Cluster, name: &Name) -> Result<Value> {
    cluster.get(address(name).path()).await?.with_context(|| format!("tenant {name:?} not found"))
}

/// Returns the Tenants that the caller may read, sorted by name. RBAC cannot filter a list, so an
/// owner looks up which Tenants they may get, and gets each.
pub async fn all(cluster: &Cluster) -> Result<Vec<Value>> {
    if let Some(all) = if_allowed(list(cluster, Resource::tenants(), None, Detail::Whole).await)? {
        return Ok(all);
    }
    // A rules review needs a namespace, but any one will return the cluster-wide rules.
    let rules =
        cluster.rules_in("default").await.context("cannot learn which tenants are yours")?;

    let get = async |name: &str| if_allowed(cluster.get(address(name).path()).await);
    let answers = stream::iter(readable(&rules)).map(get).buffered(PARALLEL_READS);
    let answers: Vec<_> = answers.try_collect().await?;
    Ok(answers.into_iter().flatten().flatten().collect())
}

/// Returns the Tenants that the rules allow `get` on by name.
fn readable(rules: &[PolicyRule]) -> BTreeSet<&str> {
    let tenants = Resource::tenants();
    let named = rules.iter().flat_map(|it| it.names_for([&tenants.group, &tenants.plural, "get"]));
    named.filter(|name| coppice_api::is_dns_label(name)).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn only_rules_that_let_a_tenant_be_read_name_one() {
        let rule = |verb: &str, group: &str, resource: &str, names: &[&str]| json!({"verbs": [verb], "apiGroups": [group], "resources": [resource], "resourceNames": names});
        let rules: Vec<PolicyRule> = from_value(json!([
            rule("get", "coppice.dev", "tenants", &["b", "a", ""]),
            rule("*", "*", "*", &["a", "c", ".."]),
            rule("update", "coppice.dev", "tenants", &["verb"]),
            rule("get", "capsule.clastix.io", "tenants", &["group"]),
            rule("get", "coppice.dev", "tenantowners", &["resource"]),
        ]))
        .unwrap();
        assert_eq!(Vec::from_iter(readable(&rules)), ["a", "b", "c"]);
    }
}
