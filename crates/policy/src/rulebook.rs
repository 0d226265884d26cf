//! Exposes the admission rules to a client that evaluates them itself, such as `coppice plan`.

use coppice_api::GroupResource;
use coppice_core::{Settings, admission::Hook};
use serde_json::Value;

use crate::{
    config::{Inputs, PolicyConfig, QuotaFailurePolicy},
    rule::Rule,
    webhooks::WEBHOOKS,
};

/// Returns the admission objects that a controller with these flags and kinds maintains, in the
/// order of [`Rule::all`].
pub fn admission_rules(settings: &Settings, propagated: Vec<GroupResource>) -> Vec<Value> {
    let mut config = PolicyConfig::default();
    config.set_flags(settings, QuotaFailurePolicy::default());
    config.set_kinds(propagated);
    let inputs = Inputs::new(settings.namespace.clone(), config);
    Rule::all().map(|rule| rule.object(&inputs)).collect()
}

/// Returns the hook that is served at this URL path, if there is one.
pub fn hook_at(path: &str) -> Option<Hook> {
    WEBHOOKS.iter().find(|spec| spec.path == path).map(|spec| spec.hook)
}
