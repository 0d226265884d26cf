//! Builds the admission policies and webhook configurations. There is no I/O here.
//!
//! `coppice install` creates them, the controller keeps them up to date, and `coppice plan` runs them.
//! A rule that needs only the request is a policy: it costs no call, and holds while Coppice is
//! down. Defaults are spelt out, so that what is built here equals what the server stores.

mod cel;
mod config;
mod endpoint;
mod exclusions;
mod guardrails;
mod identity;
mod packages;
mod policies;
mod rule;
mod rulebook;
mod tenants;
mod webhooks;

pub use config::{Inputs, PolicyConfig, QuotaFailurePolicy};
pub use endpoint::{WebhookUrl, server_name};
pub use identity::{SERVICE_ACCOUNT, controller_user};
pub use policies::Policy;
pub use rule::{CONFIG_ANNOTATION, Rule, SELECTOR, are_filled_in};
pub use rulebook::{admission_rules, hook_at};
pub use webhooks::{USAGE_TIMEOUT, WEBHOOKS, WebhookSpec};
