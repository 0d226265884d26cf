//! What the forecast says of a change to [`TREE`].

use super::*;

/// One line for each thing that follows from the change, apart from the manifests themselves.
fn consequences(forecast: &Forecast) -> Vec<String> {
    let at = |id: &Id| format!("{} {}/{}", id.kind, id.namespace, id.name);
    let derived = forecast.copies.iter().chain(&forecast.provided);
    let access = forecast.access.iter();
    (forecast.namespaces.iter().map(|it| format!("{:?} {}", it.action, it.name)))
        .chain(derived.map(|it| format!("{:?} {} from {}", it.action, at(&it.id), it.from)))
        .chain(access.map(|it| {
            format!("{:?} {} for {} in {}", it.action, it.role.name, it.subject.name, it.namespace)
        }))
        .chain(
            forecast
                .quotas
                .iter()
                .map(|it| format!("Exceed {} {}/{}", at(&it.id), it.used, it.hard)),
        )
        .chain(forecast.refused.iter().map(|it| format!("Refuse {}", at(&it.id))))
        .chain(forecast.broken.iter().map(|it| format!("Break {}: {}", at(&it.id), it.reason)))
        .collect()
}

#[test]
fn each_change_has_its_consequences() {
    let viewer = "roleRef: {kind: ClusterRole, name: view}, subjects: [{kind: User, name: bob}]";
    let three_pods = "spec: {replicas: 3, selector: {matchLabels: {a: b}}, \
        template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: i}]}}}";
    #[rustfmt::skip]
    let rows: [(&[Object<'_>], &[&str]); 8] = [
        (&TREE, &[]),
        (&[("ConfigMap org/shared", "data: {a: c}")], &[
            "Update ConfigMap team/shared from org",
            "Update ConfigMap team-dev/shared from org",
        ]),
        (&[("SubnamespaceAnchor team/team-qa", "")], &[
            "Create team-qa",
            "Create ConfigMap team-qa/shared from org",
            "Create ResourceQuota team-qa/hrq.hnc.x-k8s.io from quota",
        ]),
        (&[("HierarchyConfiguration team/hierarchy", "spec: {parent: other}")], &[
            "Move team",
            "Update team-dev",
            "Delete ConfigMap team/shared from org",
            "Delete ConfigMap team-dev/shared from org",
        ]),
        (&[("RoleBinding team/bob", viewer)], &[
            "Create RoleBinding team-dev/bob from team",
            "Gain view for bob in team",
            "Gain view for bob in team-dev",
        ]),
        (&[("Secret team/a", ""), ("Secret team-dev/b", "")], &["Refuse Secret team-dev/b"]),
        (&[("HierarchicalResourceQuota other/pods", "spec: {hard: {pods: 2}}"), ("Deployment other/web", three_pods)], &[
            "Create ResourceQuota other/hrq.hnc.x-k8s.io from quota",
            "Exceed HierarchicalResourceQuota other/pods 3/2",
        ]),
        (&[("ConfigMap org/held", "metadata: {finalizers: [example.com/hold]}")], &[
            "Break HierarchyConfiguration org/hierarchy: HasFinalizer",
        ]),
    ];
    for (change, expected) in rows {
        assert_eq!(consequences(&forecast(&TREE, change, false)), expected, "{change:?}");
    }
}

#[test]
fn what_the_files_drop_is_deleted_only_with_prune() {
    let kept =
        Vec::from_iter(TREE.into_iter().filter(|(title, _)| *title != "ConfigMap org/shared"));
    assert_eq!(consequences(&forecast(&TREE, &kept, false)), [""; 0]);
    assert_eq!(
        consequences(&forecast(&TREE, &kept, true)),
        ["Delete ConfigMap team/shared from org", "Delete ConfigMap team-dev/shared from org"]
    );
}
