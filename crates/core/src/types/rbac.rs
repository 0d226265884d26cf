//! The parts of a binding, with the server's defaults, so that what is stored equals what was sent.

use coppice_api::tenant::{BindingSubject, SubjectKind};
use serde_json::{Value, json};

pub(crate) const GROUP: &str = "rbac.authorization.k8s.io";

pub(crate) fn role_ref(kind: &str, name: &str) -> Value {
    json!({"apiGroup": GROUP, "kind": kind, "name": name})
}

pub(crate) fn subject(subject: &BindingSubject) -> Value {
    let mut json = json!(subject);
    let group = (subject.kind != SubjectKind::ServiceAccount).then_some(GROUP);
    json_patch::merge(&mut json, &json!({"apiGroup": group}));
    json
}
