//! The policies that enforce tenants' guardrails. They are the same for any number of tenants:
//! each reads its rules from the Namespace, in the format of [`coppice_core::guardrails`].
//!
//! The controller is not exempt for kinds that it could copy. Otherwise a Service copied from an
//! enclosing tenant would bypass a nested tenant's rules.

mod check;
mod cordon;
mod gateways;
pub(crate) mod hosts;
mod metadata;
mod network;
mod rules;
mod workloads;

use coppice_api::keys;
use coppice_core::guardrails::rules::Effect;
use serde_json::{Value, json};

use crate::config::Inputs;

const CREATE_OR_UPDATE: [&str; 2] = ["CREATE", "UPDATE"];
const IS_NEW: &str = "request.operation == 'CREATE'";

/// One of the policies that enforce guardrails.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Guardrail {
    /// Checks a Pod's registries, pull policies, classes, tolerations, volumes and `nodeSelector`.
    Pods,
    /// Denies bypassing the scheduler in a tenant that limits where its Pods run.
    Placement,
    /// Checks the storage class of a PersistentVolumeClaim.
    Claims,
    /// Checks the class and the hostnames of an Ingress.
    Ingresses,
    /// Checks the class of a Gateway, and the hostnames of Gateways, ListenerSets and routes.
    Gateways,
    /// Checks a Service's type, node ports, external IPs, labels and annotations.
    Services,
    /// Keeps a NetworkPolicy from admitting traffic from outside a `Strict` tenant.
    NetworkPolicies,
    /// Checks a Namespace's forbidden and required labels and annotations.
    Namespaces,
    /// Makes a cordoned tenant read-only for its team.
    Cordon,
    /// Warns of a workload whose Pods the other guardrails will deny. It denies nothing.
    Workloads,
    /// Enforces the rules of `spec.rules` that allow or deny. For Pods, [`Self::Pods`] does.
    Rules,
    /// Warns of what the rules of `spec.rules` audit. It denies nothing.
    Audits,
}

impl Guardrail {
    /// Returns the name of the policy and of its binding.
    pub fn name(self) -> &'static str {
        match self {
            Self::Pods => "coppice-guardrail-pods",
            Self::Placement => "coppice-guardrail-placement",
            Self::Claims => "coppice-guardrail-claims",
            Self::Ingresses => "coppice-guardrail-ingresses",
            Self::Gateways => "coppice-guardrail-gateways",
            Self::Services => "coppice-guardrail-services",
            Self::NetworkPolicies => "coppice-guardrail-network-policies",
            Self::Namespaces => "coppice-guardrail-namespaces",
            Self::Cordon => "coppice-guardrail-cordon",
            Self::Workloads => "coppice-guardrail-workloads",
            Self::Rules => "coppice-guardrail-rules",
            Self::Audits => "coppice-guardrail-audits",
        }
    }

    /// Returns this policy's spec, as a merge patch on the defaults that all policies share.
    pub(super) fn overrides(self, inputs: &Inputs) -> Value {
        match self {
            Self::Pods => workloads::pods(inputs),
            Self::Placement => workloads::placement(),
            Self::Claims => workloads::claims(),
            Self::Ingresses => network::ingresses(),
            Self::Gateways => gateways::gateways(),
            Self::Services => network::services(inputs),
            Self::NetworkPolicies => network::network_policies(inputs),
            Self::Namespaces => metadata::namespaces(inputs),
            Self::Cordon => cordon::cordon(inputs),
            Self::Workloads => workloads::templates(),
            Self::Rules => rules::policy(inputs, Effect::Refuse),
            Self::Audits => rules::policy(inputs, Effect::Warn),
        }
    }
}

fn in_a_tenant() -> Value {
    json!({"matchExpressions": [{"key": keys::TENANT, "operator": "Exists"}]})
}

/// CEL for whether the caller may update every Tenant, and so could lift any guardrail.
fn is_tenant_administrator() -> String {
    format!("authorizer.group('{}').resource('tenants').check('update').allowed()", keys::OWN_GROUP)
}
