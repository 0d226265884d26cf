//! Has Coppice's own admission judge what an import would print. Otherwise a Tenant would be
//! refused only after the trees have been applied.

use anyhow::Result;
use coppice_api::{json::text, keys};
use coppice_capsule::{Input, Report};
use coppice_forecast::{Manifest, Refused, Snapshot};
use serde_json::Value;

use crate::commands::{
    plan::{installation, scenario},
    run::parse_settings,
};

/// Reports each Tenant and TenantOwner that a cluster would refuse.
pub fn vet(input: &Input, objects: &[Value], report: &mut Report) -> Result<()> {
    let (settings, options) = parse_settings(&[])?;
    let snapshot = Snapshot::new_cluster(installation(&settings)?).with_options(options);
    let is_ours = |it: &&Value| keys::prefix(text(it, "/apiVersion")) == Some(keys::OWN_GROUP);
    let manifest = |it: &Value| Manifest::new(it.clone(), String::new(), "default".into());
    let manifests = objects.iter().filter(is_ours).map(manifest).collect();
    for Refused { id, message, .. } in scenario(settings, manifests).refusals(&snapshot) {
        let original = input.objects.iter().find(|it| {
            [text(&it.value, "/kind"), text(&it.value, "/metadata/name")] == [&*id.kind, &*id.name]
        });
        let origin = original.and_then(|it| it.origin.as_ref());
        let mut remarks = report.about(format!("{}/{}", id.kind, id.name), origin);
        // The real controller may run with a higher limit.
        match message.contains("the controller's --max-") {
            true => remarks.unsupported("", message),
            false => remarks.invalid("", format!("Coppice would refuse it: {message}")),
        }
    }
    Ok(())
}
