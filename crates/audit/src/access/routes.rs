//! The permissions that lead to another subject's, or to what a Pod can mount.

use std::fmt;

use coppice_api::rbac::PolicyRule;
use serde::Serialize;

use super::Subject;

/// The kinds that are Pods or start them.
const WORKLOADS: [(&str, &str); 8] = [
    ("", "pods"),
    ("", "replicationcontrollers"),
    ("apps", "daemonsets"),
    ("apps", "deployments"),
    ("apps", "replicasets"),
    ("apps", "statefulsets"),
    ("batch", "cronjobs"),
    ("batch", "jobs"),
];

/// A way to act as a ServiceAccount, or with impersonation as any subject.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Route {
    /// Impersonating it.
    Impersonation,
    /// Requesting a token for it, or a Secret with one.
    Token,
    /// Creating or changing a workload in its namespace.
    Pod,
    /// Running a command in a Pod of its namespace.
    Exec,
}

impl Route {
    /// Returns how these rules lead to the ServiceAccount `name`, or to some account if it is `None`.
    pub(super) fn to_account(rules: &[PolicyRule], name: Option<&str>) -> Option<Self> {
        let on_it = |right: [&str; 3]| match name {
            Some(_) => rules.iter().any(|rule| rule.allows(right, name)),
            None => on_some(rules, right),
        };
        let on_all = |right: [&str; 3]| rules.iter().any(|rule| rule.allows(right, None));
        let reads_secrets =
            || ["get", "list", "watch"].iter().any(|verb| on_all(["", "secrets", verb]));
        if on_it(["", "serviceaccounts", "impersonate"]) {
            Some(Self::Impersonation)
        } else if on_it(["", "serviceaccounts/token", "create"])
            || on_all(["", "secrets", "create"]) && reads_secrets()
        {
            Some(Self::Token)
        } else {
            Self::into_a_pod(rules)
        }
    }

    /// Returns how these cluster-wide rules lead to a user or a group.
    pub(super) fn to_person(rules: &[PolicyRule], subject: &Subject) -> Option<Self> {
        let (plural, name) = match subject {
            Subject::User(name) => ("users", name),
            Subject::Group(name) => ("groups", name),
            Subject::ServiceAccount(..) => return None,
        };
        let allows = |rule: &PolicyRule| rule.allows(["", plural, "impersonate"], Some(name));
        rules.iter().any(allows).then_some(Self::Impersonation)
    }

    /// Returns how these rules let someone run code in a Pod.
    pub(super) fn into_a_pod(rules: &[PolicyRule]) -> Option<Self> {
        let writes = |(group, plural): (&str, &str)| {
            rules.iter().any(|rule| rule.allows([group, plural, "create"], None))
                || ["update", "patch"].iter().any(|verb| on_some(rules, [group, plural, verb]))
        };
        let enters = [
            ("pods/exec", "create"),
            ("pods/exec", "get"),
            ("pods/attach", "create"),
            ("pods/ephemeralcontainers", "patch"),
            ("pods/ephemeralcontainers", "update"),
        ];
        (WORKLOADS.into_iter().any(writes).then_some(Self::Pod)).or_else(|| {
            enters
                .iter()
                .any(|(plural, verb)| on_some(rules, ["", plural, verb]))
                .then_some(Self::Exec)
        })
    }
}

/// Whether the rules allow the verb on at least one object.
fn on_some(rules: &[PolicyRule], right: [&str; 3]) -> bool {
    rules.iter().any(|rule| rule.allows(right, rule.resource_names.first().map(String::as_str)))
}

impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Impersonation => "impersonation",
            Self::Token => "a token",
            Self::Pod => "running a Pod",
            Self::Exec => "exec in a Pod",
        })
    }
}
