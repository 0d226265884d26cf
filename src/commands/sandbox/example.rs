//! The small organisation that a sandbox starts with.

use anyhow::Result;
use coppice_api::{Anchor, Resource, tenant::Tenant};
use coppice_client::Path;
use coppice_sandbox::Progress;
use serde_json::json;

use super::setup::Sandbox;

pub const ROOT: &str = "acme";

pub const SUGGESTIONS: &str = "\
kubectl create rolebinding auditors -n acme --clusterrole view --group auditors
kubectl get rolebindings -n acme-shop-dev --show-labels
coppice why rolebinding/auditors -n acme-shop-dev
kubectl hns create acme-shop-test -n acme-shop
kubectl hns tree acme
kubectl create namespace research-trial --as researcher
coppice tenant list --namespaces --as researcher
";

const TENANT: &str = "research";
const OWNER: &str = "researcher";

/// Pairs of parent and child, with parents first.
const SUBNAMESPACES: [(&str, &str); 4] = [
    (ROOT, "acme-platform"),
    (ROOT, "acme-shop"),
    ("acme-shop", "acme-shop-dev"),
    ("acme-shop", "acme-shop-prod"),
];

pub async fn plant(sandbox: &mut Sandbox) -> Result<()> {
    let _shown = Progress::Shown.begin("Planting an example");
    let root = json!({"metadata": {"name": ROOT}});
    sandbox.cluster.create(Path::of(&Resource::namespaces(), None), &root).await?;
    bind(sandbox, ROOT, "sre", "admin").await?;
    for (parent, child) in SUBNAMESPACES {
        create_subnamespace(sandbox, parent, child).await?;
        if child == "acme-shop" {
            bind(sandbox, child, "shop-developers", "edit").await?;
        }
    }
    create_tenant(sandbox).await?;

    // Wait for the admission policy, which the API server takes up to a second to enforce.
    let copy = Path::of(&role_bindings(), Some("acme-shop")).join("sre");
    let dry_run = json!({"dryRun": ["All"]});
    let protected = sandbox.wait_for("the protection of copies", async |cluster| {
        let deleted = cluster.delete(copy.clone(), &dry_run).await;
        Ok(deleted.is_err_and(|error| error.code() == Some(403)))
    });
    protected.await
}

fn role_bindings() -> Resource {
    Resource::new("rbac.authorization.k8s.io", "v1", "rolebindings", "RoleBinding")
}

async fn bind(sandbox: &Sandbox, namespace: &str, group: &str, role: &str) -> Result<()> {
    let binding = json!({
        "metadata": {"name": group},
        "roleRef": {"kind": "ClusterRole", "name": role},
        "subjects": [{"kind": "Group", "name": group}],
    });
    sandbox.cluster.create(Path::of(&role_bindings(), Some(namespace)), &binding).await?;
    Ok(())
}

async fn create_subnamespace(sandbox: &mut Sandbox, parent: &str, child: &str) -> Result<()> {
    let anchors = Resource::anchors();
    let path = Path::of(&anchors, Some(parent));
    let anchor = json!({"apiVersion": anchors.api_version(), "kind": anchors.kind, "metadata": {"name": child}});
    sandbox.cluster.create(path.clone(), &anchor).await?;
    let ready = sandbox.wait_for(child, async |cluster| {
        let stored = cluster.get(path.clone().join(child)).await?.unwrap_or_default();
        let anchor: Anchor = serde_json::from_value(stored)?;
        Ok(anchor.status.conditions.iter().any(|c| c.r#type == "Ready" && c.status == "True"))
    });
    ready.await
}

async fn create_tenant(sandbox: &mut Sandbox) -> Result<()> {
    let tenants = Resource::tenants();
    let path = Path::of(&tenants, None);
    let tenant = json!({
        "apiVersion": tenants.api_version(),
        "kind": tenants.kind,
        "metadata": {"name": TENANT},
        "spec": {"isolation": "Baseline", "owners": [{"kind": "User", "name": OWNER}], "namespaceOptions": {"quota": 3}},
    });
    sandbox.cluster.create(path.clone(), &tenant).await?;
    let ready = sandbox.wait_for(TENANT, async |cluster| {
        let stored = cluster.get(path.clone().join(TENANT)).await?.unwrap_or_default();
        let tenant: Tenant = serde_json::from_value(stored)?;
        Ok(tenant.status.conditions.iter().any(|c| c.r#type == "Ready" && c.status == "True"))
    });
    ready.await
}
