//! The Capsule fields that Coppice lacks: which values are harmless, and what the others lose.

use serde_json::Value;

use crate::{
    proxy,
    report::{
        Remarks,
        Severity::{self, Note, Unsupported},
    },
};

#[rustfmt::skip]
pub const OWNER: &[Gap] = &[
    Gap(&["spec.aggregate"], Idle::True, Unsupported, "every owner can create namespaces"),
];

/// An unsupported field: its path suffixes, its harmless value, and what to report otherwise.
pub struct Gap(&'static [&'static str], Idle, Severity, &'static str);

/// The value at which a field does nothing.
enum Idle {
    /// False or empty, including every nested field.
    Blank,
    True,
    Always,
    Never,
}

/// The `metadata` fields that describe one stored object, and so are not imported.
pub const BOOKKEEPING: [&str; 12] = [
    "creationTimestamp",
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "finalizers",
    "generateName",
    "generation",
    "managedFields",
    "namespace",
    "ownerReferences",
    "resourceVersion",
    "selfLink",
    "uid",
];

#[rustfmt::skip]
pub const TENANT: &[Gap] = &[
    Gap(&["spec.data"], Idle::Blank, Note, "left out; its values are written where rules and objects refer to them"),
    Gap(&["permissions.promotions"], Idle::Blank, Unsupported, "a label gives a service account no role"),
    Gap(&["].labels", "].annotations"], Idle::Blank, Note, "left out; Capsule does not apply them either"),
    // This field defaults to true, and has no effect without the configuration's
    // `allowServiceAccountPromotion`, which is reported.
    Gap(&["permissions.allowOwnerPromotion"], Idle::Always, Note, ""),
    Gap(&["namespaceOptions.managedMetadataOnly"], Idle::Blank, Unsupported, "other labels and annotations stay on the namespaces"),
    Gap(&["spec.deviceClasses"], Idle::Never, Unsupported, "every device class is allowed"),
];

#[rustfmt::skip]
pub const RESOURCE: &[Gap] = &[
    // Coppice follows changes, waits for a missing source, and reports a generator that reads more.
    Gap(&["spec.resyncPeriod", "].optional", "].missingKey", "].context"], Idle::Always, Note, ""),
    Gap(&["spec.pruningOnDelete"], Idle::True, Note, "Coppice deletes an object when its entry is removed"),
    Gap(&["spec.dependsOn"], Idle::Blank, Note, "the objects are made in no particular order"),
    Gap(&["spec.serviceAccount"], Idle::Blank, Note, "the objects are made with the controller's rights"),
    Gap(&["spec.settings"], Idle::Blank, Unsupported, "Coppice changes no object that it did not make"),
];

#[rustfmt::skip]
pub const CONFIGURATION: &[Gap] = &[
    Gap(&["spec.users", "spec.userNames", "spec.userGroups"], Idle::Blank, Note, "not needed, since being an owner is enough"),
    Gap(&["spec.administrators"], Idle::Blank, Unsupported, "they do not become owners of every tenant"),
    Gap(&["spec.ignoreUserWithGroups"], Idle::Blank, Unsupported, "an owner is one whatever their other groups"),
    Gap(&["spec.allowServiceAccountPromotion"], Idle::Blank, Unsupported, "a label does not make a service account an owner"),
    Gap(&["spec.protectedNamespaceRegex"], Idle::Blank, Unsupported, "owners can take these names"),
    Gap(&["spec.nodeMetadata"], Idle::Blank, Unsupported, "changes to Nodes are not checked"),
    // These fields only qualify `administrators` and `allowServiceAccountPromotion`.
    Gap(&["rbac.administrationClusterRoles", "rbac.promotionClusterRoles"], Idle::Always, Note, ""),
    Gap(
        &["spec.admission", "spec.cacheInvalidation", "spec.enableTLSReconciler", "spec.events", "spec.impersonation", "spec.overrides"],
        Idle::Blank, Note, "only says how Capsule itself runs",
    ),
];

/// Reports what is lost by dropping a field that Coppice's schema lacks.
pub fn report(gaps: &[Gap], path: &str, value: &Value, remarks: &mut Remarks) {
    if path.ends_with("].proxySettings") {
        return proxy::report(value, path, remarks);
    }
    let gap = gaps.iter().find(|Gap(ends, ..)| ends.iter().any(|end| path.ends_with(end)));
    match (gap, value) {
        (None, _) => remarks.unsupported(path, "unknown field"),
        (Some(Gap(_, idle, ..)), _) if idle.covers(value) => {}
        (Some(Gap(_, _, severity, loss)), Value::Array(items)) if *severity == Unsupported => {
            (0..items.len())
                .for_each(|index| remarks.unsupported(&format!("{path}[{index}]"), *loss));
        }
        (Some(Gap(_, _, severity, loss)), _) => remarks.add(*severity, path, *loss),
    }
}

impl Idle {
    fn covers(&self, value: &Value) -> bool {
        match self {
            Self::Blank => is_blank(value),
            Self::True => value == true,
            Self::Always => true,
            Self::Never => false,
        }
    }
}

fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        // A label with an empty value still counts, but an empty `deniedRegex` means unset.
        Value::Object(fields) => fields.iter().all(|(key, field)| match field {
            Value::String(text) => text.is_empty() && key == "deniedRegex",
            _ => is_blank(field),
        }),
        _ => false,
    }
}
