//! Builds the admission policies and webhook configurations. There is no I/O here.
//!
//! `coppice install` creates these objects, the controller reconciles them, and `coppice plan`
//! evaluates them. A rule that needs only the request is a ValidatingAdmissionPolicy, which costs
//! no webhook call and holds while Coppice is down. Defaults are written out, so that an object
//! built here equals the one that the API server stores.

mod cel;
mod config;
mod endpoint;
mod exclusions;
mod guardrails;
mod hostnames;
mod identity;
mod packages;
mod policies;
mod rule;
mod rulebook;
mod safeguards;
mod templates;
mod tenants;
mod webhooks;

pub use config::{Inputs, PolicyConfig, QuotaFailurePolicy};
pub use endpoint::{WebhookUrl, server_name};
pub use identity::{SERVICE_ACCOUNT, controller_user};
pub use policies::Policy;
pub use rule::{CONFIG_ANNOTATION, Rule, SELECTOR, are_filled_in};
pub use rulebook::{admission_rules, hook_at};
pub use webhooks::{USAGE_TIMEOUT, WEBHOOKS, WebhookSpec};
