//! The admission rules and the controller's flags, for a client that runs them itself.

use coppice_api::GroupResource;
use coppice_core::{Settings, admission::Hook};
use serde_json::Value;

use crate::{
    config::{Inputs, PolicyConfig, QuotaFailurePolicy},
    rule::Rule,
    webhooks::WEBHOOKS,
};

/// The objects that a controller with these flags keeps, in the order in which they judge.
pub fn admission_rules(settings: &Settings, propagated: Vec<GroupResource>) -> Vec<Value> {
    let mut config = PolicyConfig::default();
    config.set_flags(settings, QuotaFailurePolicy::default());
    config.set_kinds(propagated);
    let inputs = Inputs::new(settings.namespace.clone(), config);
    Rule::all().map(|rule| rule.object(&inputs)).collect()
}

pub fn hook_at(path: &str) -> Option<Hook> {
    WEBHOOKS.iter().find(|spec| spec.path == path).map(|spec| spec.hook)
}
