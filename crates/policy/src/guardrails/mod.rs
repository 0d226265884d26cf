//! The policies that enforce tenants' guardrails. They are the same for any number of tenants:
//! each reads its rules from the Namespace, in the format of [`coppice_core::guardrails`].
//!
//! The controller is not exempt where it could write a copy, or a Service in a parent tenant would
//! be a way round the rules of a nested one.

mod check;
mod cordon;
mod metadata;
mod network;
mod workloads;

use coppice_api::keys;
use serde_json::{Value, json};

use crate::config::Inputs;

const CREATE_OR_UPDATE: [&str; 2] = ["CREATE", "UPDATE"];
const IS_NEW: &str = "request.operation == 'CREATE'";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Guardrail {
    Pods,
    Placement,
    Claims,
    Ingresses,
    Services,
    Namespaces,
    Cordon,
}

impl Guardrail {
    pub fn name(self) -> &'static str {
        match self {
            Self::Pods => "coppice-guardrail-pods",
            Self::Placement => "coppice-guardrail-placement",
            Self::Claims => "coppice-guardrail-claims",
            Self::Ingresses => "coppice-guardrail-ingresses",
            Self::Services => "coppice-guardrail-services",
            Self::Namespaces => "coppice-guardrail-namespaces",
            Self::Cordon => "coppice-guardrail-cordon",
        }
    }

    /// A merge patch on what all policies share.
    pub(super) fn particulars(self, inputs: &Inputs) -> Value {
        match self {
            Self::Pods => workloads::pods(),
            Self::Placement => workloads::placement(),
            Self::Claims => workloads::claims(),
            Self::Ingresses => network::ingresses(),
            Self::Services => network::services(inputs),
            Self::Namespaces => metadata::namespaces(inputs),
            Self::Cordon => cordon::cordon(inputs),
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
