//! The webhooks' rules, which need the tree.

use super::*;

#[test]
fn a_change_of_parent_keeps_the_tree_whole_and_needs_consent() {
    let team = "patch HierarchyConfiguration team/hierarchy";
    let other = "create HierarchyConfiguration other/hierarchy";
    let cluster = [&TREE[..], &[("Namespace taken", ""), ("ConfigMap taken/shared", "")]].concat();
    #[rustfmt::skip]
    check(&cluster, &[
        (ADMIN, team, "spec: {parent: other}", Allowed),
        (ANN, team, "spec: {parent: null}", Denied("not authorized to modify the subtree of org")),
        (ANN, "delete HierarchyConfiguration team/hierarchy", "", Denied("not authorized to modify the subtree of org")),
        (ADMIN, team, "spec: {parent: team-dev}", Denied("would be its own ancestor")),
        (ADMIN, team, "spec: {parent: absent}", Denied(r#"requested parent "absent" does not exist"#)),
        (ADMIN, team, "spec: {parent: kube-system}", Denied("not managed")),
        (ADMIN, "patch HierarchyConfiguration team-dev/hierarchy", "spec: {parent: other}", Denied("is a subnamespace of")),
        (ADMIN, other, "spec: {parent: org}", Allowed),
        (ADMIN, "create HierarchyConfiguration taken/hierarchy", "spec: {parent: org}", Denied(r#"configmaps/shared in "taken""#)),
        (ANN, team, "spec: {labels: [{key: env, value: dev}]}", Allowed),
        (ANN, team, "spec: {labels: [{key: unlisted, value: x}]}", Denied("spec.labels[0]")),
    ]);
}

#[test]
fn a_subnamespace_needs_a_free_name_and_is_not_deleted_by_accident() {
    let cluster = [&TREE[..], &[("SubnamespaceAnchor team-dev/team-leaf", "")]].concat();
    #[rustfmt::skip]
    check(&cluster, &[
        (ANN, "create SubnamespaceAnchor team/team-new", "", Allowed),
        (ANN, "create SubnamespaceAnchor team/other", "", Denied("using an existing namespace")),
        (ANN, "create SubnamespaceAnchor team/a.b", "", Denied("not a valid namespace name")),
        (ANN, "create SubnamespaceAnchor team/kube-system", "", Denied("not managed")),
        (ANN, "delete SubnamespaceAnchor team-dev/team-leaf", "", Allowed),
        (ANN, "delete SubnamespaceAnchor team/team-dev", "", Denied("is not a leaf")),
        (ADMIN, "delete Namespace team-leaf", "", Denied(r#"delete its anchor in "team-dev""#)),
        (ADMIN, "delete Namespace team", "", Denied("contains subnamespaces")),
        (ADMIN, "delete Namespace other", "", Allowed),
    ]);
}

#[test]
fn a_source_has_one_valid_selector_and_overwrites_nothing() {
    let (new, own) = ("create ConfigMap org/new", "create ConfigMap org/own");
    let annotated = |pairs: &str| format!("metadata: {{annotations: {{{pairs}}}}}");
    #[rustfmt::skip]
    check(&[&TREE[..], &[("ConfigMap team-dev/own", "")]].concat(), &[
        (ADMIN, own, "", Denied("would overwrite objects")),
        (ADMIN, own, &annotated("propagate.hnc.x-k8s.io/treeSelect: '!team-dev'"), Allowed),
        (ADMIN, own, &annotated("coppice.dev/overwrite: 'true'"), Allowed),
        (ADMIN, new, &annotated("propagate.hnc.x-k8s.io/select: 'a=b=c'"), Denied("does not parse")),
        (ADMIN, new, &annotated("propagate.hnc.x-k8s.io/typo: 'true'"), Denied("invalid annotation")),
        (ADMIN, new, &annotated("propagate.hnc.x-k8s.io/select: a, propagate.hnc.x-k8s.io/none: 'true'"), Denied("only one of")),
        (ANN, "create ConfigMap team/forged", "metadata: {labels: {hnc.x-k8s.io/inherited-from: org}}", Denied("unless they match a source")),
    ]);
}

#[test]
fn a_kind_propagates_only_if_it_exists_and_overwrites_nothing() {
    let config = "patch HNCConfiguration config";
    let entry = |fields: &str| format!("spec: {{resources: [{{resource: {fields}}}]}}");
    #[rustfmt::skip]
    check(&[&TREE[..], &[("Secret org/key", ""), ("Secret team/key", "")]].concat(), &[
        (ADMIN, config, &entry("limitranges"), Allowed),
        (ADMIN, config, &entry("widgets"), Denied("is not found")),
        (ADMIN, config, &entry("nodes"), Denied("is not namespaced")),
        (ADMIN, config, &entry("roles"), Denied("already has a mode")),
        (ADMIN, config, &entry("secrets"), Denied(r#"secrets/key in "team""#)),
        (ADMIN, config, &entry("secrets, mode: AllowPropagate"), Allowed),
    ]);
}

#[test]
fn a_quota_counts_the_whole_subtree() {
    #[rustfmt::skip]
    check(&[&TREE[..], &[("Secret team/first", "")]].concat(), &[
        (ANN, "create Secret team-dev/second", "", Denied(r#"exceeded hierarchical quota in namespace "team""#)),
        (ADMIN, "create Secret org/second", "", Allowed),
    ]);
}

#[test]
fn an_owner_stays_inside_the_tenant() {
    let (team, full) = (owned("forceTenantPrefix: true"), owned("namespaceOptions: {quota: 1}"));
    let cluster = [
        ("Tenant team", &*team),
        ("Tenant team2", &full),
        ("Tenant rival", "spec: {owners: [{kind: User, name: bob}]}"),
        ("SubnamespaceAnchor team/team-dev", ""),
        ("Namespace outside", ""),
    ];
    let tenant = |name: &str| format!("metadata: {{labels: {{coppice.dev/tenant: {name}}}}}");
    #[rustfmt::skip]
    check(&cluster, &[
        (OWNER, "create Namespace team-web", "", Allowed),
        (OWNER, "create Namespace web", "", Denied("you own several tenants")),
        (OWNER, "create Namespace web", &tenant("team"), Denied(r#"must begin with "team-""#)),
        (OWNER, "create Namespace web", &tenant("rival"), Denied(r#"not an owner of tenant "rival""#)),
        (OWNER, "create Namespace team2-web", "", Denied("its quota of 1 namespaces")),
        (OWNER, "create HierarchyConfiguration outside/hierarchy", "spec: {parent: team}", Denied(r#"moving "outside" into tenant "team" needs"#)),
        (OWNER, "create Tenant mine", &owned(""), Denied("without spec.parent needs the right to update every Tenant")),
        (OWNER, "create Tenant rival-web", "spec: {parent: rival}", Denied(r#"not an owner of tenant "rival""#)),
        (OWNER, "create Tenant team-web", "spec: {parent: team}", Allowed),
        (ADMIN, "create Tenant twin", "spec: {root: team}", Denied("is the root of another Tenant")),
    ]);
}

#[test]
fn a_nested_tenant_holds_only_what_its_author_could_create() {
    let cannot_create =
        Caller { may: |verb, at| verb != "create" && (OWNER.may)(verb, at), ..OWNER };
    let nested = "create Tenant team-web";
    let limits =
        "spec: {parent: team, limitRanges: {items: [{limits: [{type: Pod, max: {cpu: '1'}}]}]}}";
    let policies = "spec: {parent: team, networkPolicies: {items: [{podSelector: {}}]}}";
    #[rustfmt::skip]
    check(&[("Tenant team", &owned(""))], &[
        (cannot_create, nested, limits, Denied("spec.limitRanges needs the right to create limitranges")),
        (cannot_create, nested, policies, Denied("spec.networkPolicies needs the right to create networkpolicies")),
        (OWNER, nested, limits, Allowed),
        (OWNER, nested, policies, Allowed),
        (OWNER, nested, "spec: {parent: team, adoptRoot: true}", Denied("spec.adoptRoot needs the right to update every Tenant")),
    ]);
}
