//! Reports an owner's `proxySettings`, which are for capsule-proxy.

use coppice_api::json::{elements, text};
use serde_json::Value;

use crate::report::Remarks;

/// What the owner of a tenant loses by having no list of classes.
pub const CLASSES: &str = "left out; `coppice proxy` lists what is in the owner's namespaces, and no \
    classes; `coppice tenant describe` shows the owner which are allowed";

pub fn report(settings: &Value, path: &str, remarks: &mut Remarks) {
    if !settings.is_array() {
        return remarks.invalid(path, "must be a list");
    }
    for (index, setting) in elements(settings, "").iter().enumerate() {
        let (kind, operations) = (text(setting, "/kind"), elements(setting, "/operations"));
        if kind.ends_with("Classes") && operations.iter().all(|it| it == "List") {
            remarks.note("proxySettings", CLASSES);
        } else {
            let why = format!("`coppice proxy` gives no access to {kind:?}; bind a ClusterRole");
            remarks.unsupported(&format!("{path}[{index}]"), why);
        }
    }
}
