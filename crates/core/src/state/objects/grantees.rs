//! Whom a RoleBinding names, in eight bytes for each subject.

use coppice_api::{
    Name, Resource,
    rbac::{self, RoleBinding},
    tenant::{BindingSubject, SubjectKind},
};
use serde_json::Value;

/// The hash of one subject.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Grantee([u8; 8]);

/// The subjects of a RoleBinding that is not a copy, sorted. A copy has those of its source.
#[derive(Debug)]
pub(crate) struct Grantees(Box<[Grantee]>);

impl Grantee {
    fn of(kind: &str, name: &str) -> Self {
        let hash = blake3::Hasher::new().update(kind.as_bytes()).update(name.as_bytes()).finalize();
        Self(hash.as_bytes().first_chunk().copied().unwrap_or_default())
    }

    pub fn user(name: &str) -> Self {
        Self::of("user:", name)
    }

    pub fn group(name: &str) -> Self {
        Self::of("group:", name)
    }

    /// A ServiceAccount without a namespace. In a copy, that is the one of the copy's namespace.
    pub fn local_account(name: &str) -> Self {
        Self::of("account:", name)
    }
}

impl Grantees {
    pub fn read(resource: &Resource, json: &Value) -> Option<Box<Self>> {
        let grantee = |BindingSubject { kind, name, namespace }: BindingSubject| match (
            kind,
            namespace.filter(|it: &Name| !it.is_empty()),
        ) {
            (SubjectKind::User, _) => Grantee::user(&name),
            (SubjectKind::Group, _) => Grantee::group(&name),
            (SubjectKind::ServiceAccount, None) => Grantee::local_account(&name),
            (SubjectKind::ServiceAccount, Some(home)) => {
                Grantee::user(&format!("system:serviceaccount:{home}:{name}"))
            }
        };
        let is_binding = resource.group == rbac::GROUP && resource.plural == "rolebindings";
        let mut all: Box<[Grantee]> =
            is_binding.then(|| RoleBinding::read(json))?.subjects().map(grantee).collect();
        all.sort_unstable();
        Some(Box::new(Self(all)))
    }

    pub fn contain(&self, grantee: &Grantee) -> bool {
        self.0.binary_search(grantee).is_ok()
    }
}
