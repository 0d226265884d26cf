//! The admission objects of an installation, and how a stored one is corrected.

use coppice_api::{Resource, platforms};
use serde_json::{Value, json};

use crate::{config::Inputs, exclusions, policies::Policy, webhooks};

/// The annotation that records the [`PolicyConfig`](crate::PolicyConfig) that a rule was built
/// from, so that `coppice install` can rebuild the rule.
pub const CONFIG_ANNOTATION: &str = "coppice.dev/tuning";
/// The label selector that matches every [`Rule`].
pub const SELECTOR: &str = "app.kubernetes.io/part-of=coppice";

/// One of the admission objects of an installation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Rule {
    /// A ValidatingAdmissionPolicy.
    Policy(Policy),
    /// The ValidatingAdmissionPolicyBinding that enables a policy.
    Binding(Policy),
    /// The ValidatingWebhookConfiguration.
    Validating,
    /// The MutatingWebhookConfiguration.
    Mutating,
}

impl Rule {
    /// Returns every rule, in the order in which to create them.
    pub fn all() -> impl Iterator<Item = Self> {
        let policies = Policy::ALL
            .into_iter()
            .flat_map(|policy| [Self::Policy(policy), Self::Binding(policy)]);
        // The mutating webhook comes first, because a policy relies on its corrections.
        [Self::Mutating, Self::Validating].into_iter().chain(policies)
    }

    /// One rule of each kind.
    pub const KINDS: [Self; 4] = [
        Self::Policy(Policy::Copies),
        Self::Binding(Policy::Copies),
        Self::Validating,
        Self::Mutating,
    ];

    /// Returns the object's API resource.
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

    /// Returns the object's name. A policy and its binding share one.
    pub fn name(self) -> &'static str {
        match self {
            Self::Policy(policy) | Self::Binding(policy) => policy.name(),
            Self::Validating => "coppice-validating-webhook-configuration",
            Self::Mutating => "coppice-mutating-webhook-configuration",
        }
    }

    /// Whether this is one of the two webhook configurations.
    pub fn is_webhook(self) -> bool {
        matches!(self, Self::Validating | Self::Mutating)
    }

    /// Builds the desired object. Used as a merge patch, it leaves other metadata in place.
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

    /// Returns the part of the object that a chart or GitOps tool manages. The controller never
    /// changes that part, so the two never fight. Returns `None` for a policy, since the controller
    /// creates one for each binding.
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

    /// Whether correcting this rule would leave objects unguarded. An older policy for a tenant's
    /// objects covers their copies too, and stays until the policy for those is bound.
    pub fn must_stay(self, stored: &[(Self, Value)]) -> bool {
        let find = |wanted: Self| stored.iter().find(|(rule, _)| *rule == wanted);
        let selector = "/spec/matchConstraints/objectSelector/matchExpressions";
        self == Self::Policy(Policy::TenantObjects)
            && find(self).is_some_and(|(_, policy)| policy.pointer(selector).is_none())
            && find(Self::Binding(Policy::TenantCopies)).is_none()
    }

    /// Returns `stored` updated to the desired state, or `None` if it is already up to date.
    pub fn corrected(self, stored: &Value, inputs: &Inputs) -> Option<Value> {
        let mut corrected = stored.clone();
        corrected.as_object_mut()?.remove("spec");
        let mut wanted = self.object(inputs);
        // Items from a list response have no `apiVersion` or `kind`, so do not compare those.
        wanted
            .as_object_mut()?
            .retain(|field, _| !["apiVersion", "kind"].contains(&field.as_str()));
        json_patch::merge(&mut corrected, &wanted);
        // Exclusions that the platform added do not count as drift. An update still drops them,
        // since they look just like names that the flags no longer exclude. The platform then adds
        // its own again.
        let mut tolerated = corrected.clone();
        exclusions::keep_added(&mut tolerated, stored);
        (tolerated != *stored).then_some(corrected)
    }
}

/// Whether a controller has completed each [`Rule::shell`] in `stored`: every binding has its
/// policy, and every webhook configuration has webhooks.
pub fn are_filled_in(stored: &[(Rule, Value)]) -> bool {
    stored.iter().all(|(rule, object)| match *rule {
        Rule::Policy(_) => true,
        Rule::Binding(policy) => stored.iter().any(|(other, _)| *other == Rule::Policy(policy)),
        Rule::Validating | Rule::Mutating => object.pointer("/webhooks/0").is_some(),
    })
}
