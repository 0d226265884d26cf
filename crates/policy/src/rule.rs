//! The admission objects of an installation, and how a stored one is corrected.

use coppice_api::{Resource, platforms};
use serde_json::{Value, json};

use crate::{config::Inputs, exclusions, policies::Policy, webhooks};

/// Holds the [`PolicyConfig`] that a rule was built with, so that `install` can build it again.
pub const CONFIG_ANNOTATION: &str = "coppice.dev/tuning";
/// Every rule has this label.
pub const SELECTOR: &str = "app.kubernetes.io/part-of=coppice";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Rule {
    Policy(Policy),
    Binding(Policy),
    Validating,
    Mutating,
}

impl Rule {
    pub fn all() -> impl Iterator<Item = Self> {
        let policies = Policy::ALL
            .into_iter()
            .flat_map(|policy| [Self::Policy(policy), Self::Binding(policy)]);
        // A policy counts on what the mutating webhook corrects, so that comes first.
        [Self::Mutating, Self::Validating].into_iter().chain(policies)
    }

    /// One rule of each kind.
    pub const KINDS: [Self; 4] = [
        Self::Policy(Policy::Copies),
        Self::Binding(Policy::Copies),
        Self::Validating,
        Self::Mutating,
    ];

    pub fn resource(self) -> Resource {
        let (plural, kind) = match self {
            Self::Policy(_) => ("validatingadmissionpolicies", "ValidatingAdmissionPolicy"),
            Self::Binding(_) => {
                ("validatingadmissionpolicybindings", "ValidatingAdmissionPolicyBinding")
            }
            Self::Validating => {
                ("validatingwebhookconfigurations", "ValidatingWebhookConfiguration")
            }
            Self::Mutating => ("mutatingwebhookconfigurations", "MutatingWebhookConfiguration"),
        };
        Resource::new("admissionregistration.k8s.io", "v1", plural, kind)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Policy(policy) | Self::Binding(policy) => policy.name(),
            Self::Validating => "coppice-validating-webhook-configuration",
            Self::Mutating => "coppice-mutating-webhook-configuration",
        }
    }

    pub fn is_webhook(self) -> bool {
        matches!(self, Self::Validating | Self::Mutating)
    }

    /// As a merge patch it replaces the rule in an object, and leaves the rest of the metadata.
    pub fn object(self, inputs: &Inputs) -> Value {
        let (field, content) = match self {
            Self::Policy(policy) => ("spec", policy.spec(inputs)),
            Self::Binding(policy) => ("spec", policy.binding()),
            Self::Validating => ("webhooks", webhooks::validating(inputs)),
            Self::Mutating => ("webhooks", webhooks::mutating(inputs)),
        };
        let mut object = self.identity();
        json_patch::merge(&mut object, &json!({field: content}));
        if self.is_webhook() || self == Self::Policy(Policy::Copies) {
            let config = json!(inputs.config).to_string();
            json_patch::merge(
                &mut object,
                &json!({"metadata": {"annotations": {CONFIG_ANNOTATION: config}}}),
            );
        }
        object
    }

    /// What a chart or a GitOps tool holds of the rule: the part that the controller never changes,
    /// so that the two never fight. A policy has none; the controller makes one for each binding.
    pub fn shell(self) -> Option<Value> {
        let mut shell = self.identity();
        match self {
            Self::Policy(_) => return None,
            Self::Binding(policy) => {
                json_patch::merge(&mut shell, &json!({"spec": policy.binding()}))
            }
            Self::Validating | Self::Mutating => {}
        }
        Some(shell)
    }

    fn identity(self) -> Value {
        let (resource, label) = (self.resource(), SELECTOR.split_once('=').unwrap_or_default());
        let mut identity = json!({
            "apiVersion": resource.api_version(),
            "kind": resource.kind,
            "metadata": {"name": self.name(), "labels": {label.0: label.1}},
        });
        if self.is_webhook() {
            let opt_out = json!({platforms::AKS_ENFORCER_OPT_OUT: "true"});
            json_patch::merge(&mut identity, &json!({"metadata": {"annotations": opt_out}}));
        }
        identity
    }

    /// `stored` with the rule as it should be, unless it is so already.
    pub fn corrected(self, stored: &Value, inputs: &Inputs) -> Option<Value> {
        let mut corrected = stored.clone();
        corrected.as_object_mut()?.remove("spec");
        let mut wanted = self.object(inputs);
        // The items of a list do not say what they are.
        wanted
            .as_object_mut()?
            .retain(|field, _| !["apiVersion", "kind"].contains(&field.as_str()));
        json_patch::merge(&mut corrected, &wanted);
        // A write drops the platform's exclusions, since a name that our flags no longer exclude
        // looks just like one. The platform then adds its own again.
        let mut tolerated = corrected.clone();
        exclusions::keep_added(&mut tolerated, stored);
        (tolerated != *stored).then_some(corrected)
    }
}

/// Whether a controller has completed each [`Rule::shell`].
pub fn are_filled_in(stored: &[(Rule, Value)]) -> bool {
    stored.iter().all(|(rule, object)| match *rule {
        Rule::Policy(_) => true,
        Rule::Binding(policy) => stored.iter().any(|(other, _)| *other == Rule::Policy(policy)),
        Rule::Validating | Rule::Mutating => object.pointer("/webhooks/0").is_some(),
    })
}
