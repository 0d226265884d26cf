//! Tells from the API server's message which rule has refused a Pod, and whose rule that is.

use coppice_api::{Metadata, Name, keys, tenant::PodSecurity};
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Rule {
    Guardrail,
    PodSecurity,
    Quota,
    Other,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Refusal {
    pub rule: Rule,
    /// The tenant whose rule it is, if it is a tenant's.
    pub tenant: Option<Name>,
    /// The rule in words, with whose it is.
    pub by: String,
    /// What the API server says.
    pub message: String,
}

/// Returns the text between `before` and the next `after`.
fn between<'a>(text: &'a str, before: &str, after: char) -> Option<&'a str> {
    text.split_once(before)?.1.split(after).next()
}

impl Refusal {
    /// `home` is the Pod's namespace, whose annotations record what its tenants have set.
    pub fn read(message: &str, home: &Metadata) -> Self {
        let denied = message
            .split_once("denied request: ")
            .filter(|it| it.0.contains("'coppice-guardrail-"));
        let forbidden = message.split_once("is forbidden: ").map_or(message, |(_, why)| why);
        let message = denied.map_or(forbidden, |(_, why)| why);
        let hierarchical = between(message, "exceeded hierarchical quota in namespace ", ',');
        let flat = between(message, "exceeded quota: ", ',')
            .or_else(|| between(message, "failed quota: ", ':'));

        if denied.is_some() {
            let tenant = between(message, "tenant \"", '"');
            let by =
                tenant.map_or("a guardrail".into(), |it| format!("a guardrail of tenant {it:?}"));
            Self::new(Rule::Guardrail, tenant, by, message)
        } else if let Some(level) = between(message, "violates PodSecurity \"", ':') {
            let tenant = pod_security_tenant(home, level);
            let whose = tenant.map_or_else(
                || format!("namespace {:?}", home.name),
                |it| format!("tenant {it:?}"),
            );
            Self::new(
                Rule::PodSecurity,
                tenant,
                format!("the Pod Security level {level} of {whose}"),
                message,
            )
        } else if let Some((holder, name)) =
            hierarchical.and_then(|it| it.trim_matches('"').split_once("\": \""))
        {
            Self::of_quota("hierarchical quota", holder, name, message)
        } else if let Some(name) = flat {
            Self::of_quota("ResourceQuota", &home.name, name, message)
        } else {
            Self::new(Rule::Other, None, "the API server".into(), message)
        }
    }

    pub fn of_quota(kind: &str, namespace: &str, name: &str, message: &str) -> Self {
        let tenant = between(name, keys::TENANT_OBJECT_PREFIX, '.')
            .filter(|_| name.starts_with(keys::TENANT_OBJECT_PREFIX));
        let by = match tenant {
            Some(tenant) => format!("the quota of tenant {tenant:?} ({kind} {namespace}/{name})"),
            None if name.starts_with(keys::GENERATED_QUOTA_NAME) => {
                "a hierarchical quota in a namespace above, which you may not read".into()
            }
            None => format!("the {kind} {name:?} of namespace {namespace:?}"),
        };
        Self::new(Rule::Quota, tenant, by, message)
    }

    fn new(rule: Rule, tenant: Option<&str>, by: String, message: &str) -> Self {
        Self { rule, tenant: tenant.map(Name::from), by, message: message.into() }
    }
}

/// Returns the tenant that has set the namespace's level, by pinning the label or by its isolation.
fn pod_security_tenant<'a>(home: &'a Metadata, level: &str) -> Option<&'a str> {
    let rules =
        || home.annotations.iter().filter_map(|(key, it)| Some((keys::guardrail_parts(key)?, it)));
    let pinned = rules().find(|((_, rule), list)| {
        *rule == "fixed-labels" && list.split(',').any(|it| it == PodSecurity::ENFORCE)
    });
    let implied = match home.labels.get(keys::ISOLATION).map(String::as_str) {
        Some("Strict") => "restricted",
        Some("Baseline") => "baseline",
        _ => "",
    };
    let nearest = home.labels.get(keys::TENANT).filter(|_| level == implied);
    pinned.map(|((tenant, _), _)| tenant).or(nearest.map(String::as_str))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::cli::read::typed;

    #[test]
    fn each_rule_is_named_with_its_holder() {
        let labels = json!({keys::TENANT: "shop", keys::ISOLATION: "Baseline"});
        let home: Metadata = typed(&json!({"name": "dev", "labels": labels})).unwrap();
        for (message, expected) in [
            (
                r#"pods "p" is forbidden: ValidatingAdmissionPolicy 'coppice-guardrail-pods' with binding 'b' denied request: tenant "org" does not allow"#,
                r#"a guardrail of tenant "org""#,
            ),
            (
                r#"violates PodSecurity "baseline:latest": x"#,
                r#"the Pod Security level baseline of tenant "shop""#,
            ),
            (
                r#"violates PodSecurity "restricted:latest": x"#,
                r#"the Pod Security level restricted of namespace "dev""#,
            ),
            (
                r#"denied the request: exceeded hierarchical quota in namespace "top": "coppice.tenant.org.0", requested: pods=1"#,
                r#"the quota of tenant "org" (hierarchical quota top/coppice.tenant.org.0)"#,
            ),
            (
                "failed quota: mine: must specify cpu",
                r#"the ResourceQuota "mine" of namespace "dev""#,
            ),
            (r#"ValidatingAdmissionPolicy 'other' denied request: tenant "x""#, "the API server"),
        ] {
            assert_eq!(Refusal::read(message, &home).by, expected);
        }
    }
}
