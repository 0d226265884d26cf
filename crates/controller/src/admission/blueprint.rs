//! The admission rules and the controller's flags, for a client that runs them itself.

use coppice_api::{GroupResource, Name};
use coppice_core::{Settings, admission::Hook};
use serde_json::Value;

use super::{
    QuotaFailurePolicy,
    rules::{HOOKS, Inputs, Policy, Rule, Tuning, path_of},
};
use crate::{ApiError, Cluster, Path, elements, text};

/// The objects that a controller with these flags keeps, in the order in which they judge.
pub fn admission_rules(settings: &Settings, propagated: Vec<GroupResource>) -> Vec<Value> {
    let mut tuning = Tuning::default();
    tuning.set_flags(settings, QuotaFailurePolicy::default());
    tuning.set_kinds(propagated);
    let inputs =
        Inputs { namespace: settings.namespace.clone(), tuning, url: None, ca_bundle: None };
    Rule::all().map(|rule| rule.object(&inputs)).collect()
}

pub fn hook_at(path: &str) -> Option<Hook> {
    HOOKS.into_iter().find(|&hook| path_of(hook) == path)
}

/// The flags of the cluster's controller, as it has recorded them in a policy. `None` without one.
pub async fn deployed_settings(cluster: &Cluster) -> Result<Option<Settings>, ApiError> {
    let rule = Rule::Policy(Policy::Copies);
    let stored = cluster.get(Path::of(&rule.resource(), None).join(rule.name())).await?;
    Ok(stored.and_then(|policy| {
        // The policy exempts the controller's account, and so names its namespace.
        let exemption = text(elements(&policy, "/spec/matchConditions").first()?, "/expression");
        let namespace = Name::from(exemption.split(':').nth(2)?);
        Some(Inputs::recover(&namespace, &[(rule, policy)]).tuning.settings(namespace))
    }))
}
