//! The policies that protect the tree and Coppice's own objects.

use super::*;

#[test]
fn copies_are_changed_only_at_their_source() {
    let copy = "patch ConfigMap team/shared";
    #[rustfmt::skip]
    check(&TREE, &[
        (ADMIN, copy, "data: {a: c}", Denied(r#"cannot modify object propagated from namespace "org""#)),
        (ANN, copy, "metadata: {labels: {mine: x}}", Denied("change it there")),
        (ANN, copy, "metadata: {labels: {hnc.x-k8s.io/inherited-from: null}}", Denied("cannot modify the label")),
        (ANN, copy, "metadata: {ownerReferences: [{apiVersion: v1, kind: Pod, name: p, uid: u}]}", Denied("a copy can have no owner")),
        (ANN, copy, "metadata: {finalizers: [example.com/hold]}", Allowed),
        (ANN, "delete ConfigMap team-dev/shared", "", Denied("delete it there")),
        (ADMIN, "patch ConfigMap org/shared", "data: {a: c}", Allowed),
        (ADMIN, "delete ConfigMap org/shared", "", Allowed),
    ]);
}

#[test]
fn a_namespaces_reserved_keys_cannot_be_edited() {
    let team = "patch Namespace team";
    #[rustfmt::skip]
    check(&TREE, &[
        (ANN, team, "metadata: {labels: {mine: x}}", Allowed),
        (ADMIN, team, "metadata: {labels: {other.tree.hnc.x-k8s.io/depth: '1'}}", Denied("cannot set or modify tree label other.")),
        (ADMIN, team, "metadata: {labels: {org.tree.hnc.x-k8s.io/depth: '7'}}", Denied("cannot set or modify tree label org.")),
        (ADMIN, team, "metadata: {labels: {org.tree.hnc.x-k8s.io/depth: null}}", Denied("cannot remove tree label org.")),
        (ADMIN, team, "metadata: {labels: {hnc.x-k8s.io/included-namespace: 'false'}}", Denied("cannot change or remove the label")),
        (ADMIN, "patch Namespace kube-system", "metadata: {labels: {hnc.x-k8s.io/included-namespace: 'true'}}", Denied("not managed by HNC")),
        (ANN, "patch Namespace other", "metadata: {annotations: {hnc.x-k8s.io/managed-by: x}}", Denied("without the right to update HierarchyConfigurations")),
        (ADMIN, "patch Namespace other", "metadata: {annotations: {hnc.x-k8s.io/managed-by: x}}", Allowed),
        (ANN, team, "metadata: {labels: {kubernetes.azure.com/managedby: aks}}", Denied("takes a namespace out of admission webhooks")),
        (ADMIN, team, "metadata: {labels: {kubernetes.azure.com/managedby: aks}}", Allowed),
        (ADMIN, "delete HNCConfiguration config", "", Denied("remove its entries instead")),
    ]);
}

#[test]
fn a_quota_is_changed_only_from_above() {
    let (raise, generated) = ("spec: {hard: {secrets: 9}}", "ResourceQuota team/hrq.hnc.x-k8s.io");
    let inner = ("HierarchicalResourceQuota team-dev/own", "spec: {hard: {pods: 1}}");
    #[rustfmt::skip]
    check(&[&TREE[..], &[inner]].concat(), &[
        (ANN, "patch HierarchicalResourceQuota team/limit", raise, Denied(r#"quotas in the parent namespace "org""#)),
        (ANN, "delete HierarchicalResourceQuota team/limit", "", Denied("cannot delete this quota")),
        (ANN, "patch HierarchicalResourceQuota team/limit", "metadata: {labels: {a: b}}", Allowed),
        (ANN, "patch HierarchicalResourceQuota team-dev/own", raise, Allowed),
        (ADMIN, "patch HierarchicalResourceQuota team/limit", raise, Allowed),
        (ANN, &format!("patch {generated}"), raise, Denied("only rights in every namespace")),
        (ANN, &format!("delete {generated}"), "", Denied("only rights in every namespace")),
        (ANN, "create ResourceQuota team/mine", raise, Allowed),
    ]);
}

#[test]
fn what_comes_from_a_tenant_is_changed_only_in_the_tenant() {
    let spec = owned("preventDeletion: true, networkPolicies: {items: [{podSelector: {}}]}");
    let (root, policy) = ("patch Namespace team", "NetworkPolicy team/coppice.tenant.team.0");
    #[rustfmt::skip]
    check(&[("Tenant team", &spec)], &[
        (OWNER, root, "metadata: {labels: {coppice.dev/tenant: null}}", Denied("it follows from the tenant")),
        (ADMIN, root, "metadata: {labels: {coppice.dev/tenant: other}}", Denied("it follows from the tenant")),
        (OWNER, root, "metadata: {annotations: {team.guardrails.coppice.dev/root: null}}", Denied("cannot change the annotation")),
        (OWNER, &format!("patch {policy}"), "spec: {ingress: [{}]}", Denied("change the Tenant")),
        (OWNER, &format!("delete {policy}"), "", Denied("come from a Tenant")),
        (OWNER, "create LimitRange team/coppice.tenant.team.1", "", Denied("come from a Tenant")),
        (OWNER, "create LimitRange team/coppice.tenant.team.1", "metadata: {labels: {hnc.x-k8s.io/inherited-from: org}}", Denied("come from a Tenant")),
        (OWNER, "create LimitRange team/mine", "metadata: {labels: {coppice.dev/provider: tenant}}", Denied("is for the objects that Coppice makes")),
        (OWNER, "create LimitRange team/mine", "", Allowed),
        (OWNER, "create ResourceQuota team/mine", "spec: {hard: {resourcequotas: 1}}", Denied("could keep the restrictions of a tenant out")),
        (OWNER, "patch Tenant team", "metadata: {finalizers: [example.com/hold]}", Denied("ownerReferences or finalizers of a Tenant")),
        (ADMIN, "delete Tenant team", "", Denied("while spec.preventDeletion is set")),
    ]);
}

#[test]
fn only_coppice_labels_an_object_as_a_packages() {
    let label = "metadata: {labels: {coppice.dev/provider: package}}";
    #[rustfmt::skip]
    check(&TREE, &[
        (ANN, "create ServiceAccount team/operator", label, Denied("come from a PackageInstall")),
        (ADMIN, "create ServiceAccount team/operator", label, Allowed),
    ]);
}
