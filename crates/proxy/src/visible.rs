//! Learns which namespaces and Tenants a caller may be able to see. The API server has the last word
//! on each.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use coppice_api::{Name, Resource, is_dns_label, rbac::PolicyRule};
use http::StatusCode;
use tokio::time::Instant;

use crate::{
    caller::Caller,
    failure::{Failure, Result},
    query::Query,
};

pub(crate) const INCOMPLETE: &str =
    "Coppice does not answer, so namespaces in which you have only a RoleBinding may be missing";

#[derive(Debug)]
pub(crate) struct Visible {
    /// The namespaces in which a RoleBinding names the caller.
    pub bound: BTreeSet<Name>,
    /// The namespaces that the caller may list by name, as an owner may.
    pub owned: BTreeSet<Name>,
    pub tenants: BTreeSet<Name>,
    /// The resourceVersion of Coppice's answer, if it has ever given one.
    pub version: Option<u64>,
    /// Whether Coppice has answered. If not, `bound` and `version` are from its last answer.
    pub is_complete: bool,
    asked_at: Instant,
}

impl Visible {
    pub fn namespaces(&self) -> impl Iterator<Item = &Name> {
        self.bound.union(&self.owned)
    }

    /// Refuses a guess to a client that has a cache, which would take what is missing for deleted.
    pub fn vouch_for(&self, query: &Query) -> Result<()> {
        let has_cache = query.get("resourceVersion").is_some_and(|version| version != "0");
        if has_cache && self.version.is_none() {
            return Err(Failure::new(StatusCode::SERVICE_UNAVAILABLE, INCOMPLETE));
        }
        Ok(())
    }
}

impl Caller {
    /// Returns an answer that was asked for at most `max_age` before this call.
    pub async fn visible(&self, max_age: Duration) -> Result<Arc<Visible>> {
        let called_at = Instant::now();
        let mut last = self.session.visible.lock().await;
        if let Some(last) = last.as_ref().filter(|it| it.asked_at + max_age > called_at) {
            return Ok(Arc::clone(last));
        }
        let asked_at = Instant::now();
        // A rules review needs a namespace, but any one will return the cluster-wide rules.
        let (rules, review) =
            tokio::join!(self.cluster.rules_in("default"), self.cluster.review_namespaces(None));
        let rules = rules?;
        let [owned, tenants] =
            [Resource::namespaces(), Resource::tenants()].map(|it| listable(&rules, &it));
        let is_complete = review.is_ok();
        let (bound, version) = match (review, last.as_deref()) {
            (Ok(review), _) => {
                (review.namespaces.into_iter().collect(), review.resource_version.parse().ok())
            }
            (Err(_), Some(last)) => (last.bound.clone(), last.version),
            (Err(_), None) if !owned.is_empty() => (BTreeSet::new(), None),
            (Err(error), None) => {
                let message = format!("cannot learn which namespaces are yours: {error}");
                return Err(Failure::new(StatusCode::SERVICE_UNAVAILABLE, message));
            }
        };
        let visible = Visible { bound, owned, tenants, version, is_complete, asked_at };
        Ok(Arc::clone(last.insert(Arc::new(visible))))
    }
}

/// Returns the objects that the rules allow `list` on by name.
fn listable(rules: &[PolicyRule], Resource { group, plural, .. }: &Resource) -> BTreeSet<Name> {
    let names = rules.iter().flat_map(|rule| rule.names_for([group, plural, "list"]));
    names.filter(|name| is_dns_label(name)).map(Name::from).collect()
}
