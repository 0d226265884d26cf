//! The subjects of RBAC bindings.

use std::{fmt, str::FromStr};

use coppice_api::{
    Name, is_dns_label, is_dns_subdomain,
    tenant::{BindingSubject, SubjectKind},
};
use serde::{Serialize, Serializer};

const ACCOUNT_PREFIX: &str = "system:serviceaccount:";
const ALL_ACCOUNTS: &str = "system:serviceaccounts";
const AUTHENTICATED: &str = "system:authenticated";

/// A user, a group or a service account. A service account is the same subject under its user name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Subject {
    /// A user name that the authenticator reports.
    User(Name),
    /// A group that the authenticator reports.
    Group(Name),
    /// A ServiceAccount, by namespace and name.
    ServiceAccount(Name, Name),
}

/// The text does not name a [`Subject`].
#[derive(Debug, thiserror::Error)]
#[error("expected user:NAME, group:NAME or serviceaccount:NAMESPACE:NAME")]
#[non_exhaustive]
pub struct SubjectError;

impl Subject {
    /// Reads an owner's kind and name, where a service account has its user name.
    pub fn of_owner(kind: &str, name: &str) -> Self {
        match name.strip_prefix(ACCOUNT_PREFIX).and_then(|it| it.split_once(':')) {
            _ if kind == "Group" => Self::Group(name.into()),
            Some((namespace, name)) => Self::ServiceAccount(namespace.into(), name.into()),
            None => Self::User(name.into()),
        }
    }

    /// Reads a binding's subject. A service account without a namespace is in the binding's, `home`.
    pub(crate) fn of_binding(
        BindingSubject { kind, name, namespace }: BindingSubject,
        home: &str,
    ) -> Self {
        match kind {
            SubjectKind::ServiceAccount => Self::ServiceAccount(
                namespace.filter(|it| !it.is_empty()).unwrap_or(home.into()),
                name,
            ),
            SubjectKind::User | SubjectKind::Group => Self::of_owner(&kind.to_string(), &name),
        }
    }

    /// Returns the user name and the groups by which to impersonate the subject, or a member of it.
    pub fn identity(&self) -> (String, Vec<&str>) {
        match self {
            Self::User(name) => (name.to_string(), Vec::new()),
            Self::Group(name) => ("coppice:group-member".into(), vec![name]),
            Self::ServiceAccount(namespace, name) => {
                (format!("{ACCOUNT_PREFIX}{namespace}:{name}"), Vec::new())
            }
        }
    }

    /// Whether a binding for this subject applies to `other`, as far as names can tell.
    pub(crate) fn includes(&self, other: &Self) -> bool {
        match (self, other) {
            _ if self == other => true,
            (Self::Group(group), _) if **group == *AUTHENTICATED => true,
            (_, Self::ServiceAccount(namespace, _)) => {
                self.accounts().is_some_and(|(home, name)| {
                    name.is_none() && home.is_none_or(|it| *it == **namespace)
                })
            }
            _ => false,
        }
    }

    /// Returns the namespace and the name of the service accounts that the subject stands for, where
    /// `None` is all.
    pub(crate) fn accounts(&self) -> Option<(Option<&str>, Option<&str>)> {
        match self {
            Self::ServiceAccount(namespace, name) => Some((Some(namespace), Some(name))),
            Self::Group(group) => match group.strip_prefix(ALL_ACCOUNTS)? {
                "" => Some((None, None)),
                rest => Some((Some(rest.strip_prefix(':')?), None)),
            },
            Self::User(_) => None,
        }
    }

    /// Whether Kubernetes itself defines the subject.
    pub fn is_built_in(&self) -> bool {
        match self {
            Self::User(name) | Self::Group(name) => {
                name.starts_with("system:") || name.starts_with("kubeadm:")
            }
            Self::ServiceAccount(namespace, _) => **namespace == *"kube-system",
        }
    }
}

impl FromStr for Subject {
    type Err = SubjectError;

    fn from_str(text: &str) -> Result<Self, SubjectError> {
        let (kind, name) =
            text.split_once(':').filter(|(_, name)| !name.is_empty()).ok_or(SubjectError)?;
        match &*kind.to_ascii_lowercase() {
            "user" => Ok(Self::of_owner("User", name)),
            "group" => Ok(Self::Group(name.into())),
            "serviceaccount" => (name.split_once(':'))
                .filter(|(namespace, name)| is_dns_label(namespace) && is_dns_subdomain(name))
                .map(|(namespace, name)| Self::ServiceAccount(namespace.into(), name.into()))
                .ok_or(SubjectError),
            _ => Err(SubjectError),
        }
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::User(name) => write!(f, "user:{name}"),
            Self::Group(name) => write!(f, "group:{name}"),
            Self::ServiceAccount(namespace, name) => write!(f, "serviceaccount:{namespace}:{name}"),
        }
    }
}

impl Serialize for Subject {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
