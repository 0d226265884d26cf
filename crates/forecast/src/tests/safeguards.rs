//! Protection and grace periods: what admission allows, and what the plan forecasts.

use super::*;
use crate::Action;

const PROTECTED: &str = "metadata: {labels: {coppice.dev/protect: subtree}}";
const GRACED: &str = "metadata: {annotations: {coppice.dev/deletion-grace: 24h}}";
const CASCADES: Object<'_> =
    ("HierarchyConfiguration team/hierarchy", "spec: {parent: org, allowCascadingDeletion: true}");

/// [`TREE`], with these objects in place of those of the same name.
fn tree<'a>(changes: &[Object<'a>]) -> Vec<Object<'a>> {
    let kept = TREE.into_iter().filter(|(title, _)| changes.iter().all(|it| it.0 != *title));
    kept.chain(changes.iter().copied()).collect()
}

#[test]
fn what_a_subtrees_protection_covers_is_deleted_by_no_route() {
    let lift = r#"anyone who may update Namespace "org""#;
    #[rustfmt::skip]
    check(&tree(&[("Namespace org", PROTECTED), CASCADES]), &[
        (ADMIN, "delete Namespace org", "", Denied(lift)),
        (ADMIN, "delete Namespace team", "", Denied(r#"is protected by coppice.dev/protect on "org""#)),
        (ADMIN, "delete SubnamespaceAnchor team/team-dev", "", Denied(lift)),
        (ADMIN, "delete Namespace other", "", Allowed),
        (ANN, "patch Namespace team", "metadata: {annotations: {coppice.dev/protected-by: null}}", Denied("removing coppice.dev/protected-by needs")),
        (ANN, "patch Namespace team", "metadata: {annotations: {coppice.dev/allow-deletion: 'true'}}", Denied("needs the right to update every namespace")),
        (ADMIN, "patch Namespace team", "metadata: {annotations: {coppice.dev/allow-deletion: 'true'}}", Allowed),
    ]);
}

#[test]
fn a_namespace_that_protects_itself_stops_a_cascade_and_leaves_its_children_alone() {
    let itself =
        "metadata: {annotations: {coppice.dev/protect: self, hnc.x-k8s.io/subnamespace-of: team}}";
    let cluster =
        [("Namespace team-dev", itself), ("SubnamespaceAnchor team-dev/team-pr", ""), CASCADES];
    #[rustfmt::skip]
    check(&tree(&cluster), &[
        (ADMIN, "delete Namespace team", "", Denied(r#"namespace "team-dev" is protected"#)),
        (ANN, "delete SubnamespaceAnchor team/team-dev", "", Denied(r#"update Namespace "team-dev" can lift"#)),
        (ANN, "delete SubnamespaceAnchor team-dev/team-pr", "", Allowed),
    ]);
}

#[test]
fn only_someone_who_could_lift_a_protection_moves_a_namespace_out_of_it() {
    // Bob may change every tree, and no Namespace.
    const BOB: Caller =
        Caller { name: "bob", may: |_, namespace| ["org", "team", "team-a"].contains(&namespace) };
    let cluster = [
        ("Namespace vault", PROTECTED),
        ("Namespace team-a", ""),
        ("HierarchyConfiguration vault/hierarchy", "spec: {parent: org}"),
        ("HierarchyConfiguration team-a/hierarchy", "spec: {parent: vault}"),
    ];
    let (away, why) =
        ("patch HierarchyConfiguration team-a/hierarchy", "this move would end a protection");
    #[rustfmt::skip]
    check(&tree(&cluster), &[
        (BOB, away, "spec: {parent: team}", Denied(why)),
        (BOB, "delete HierarchyConfiguration team-a/hierarchy", "", Denied(why)),
        (ADMIN, away, "spec: {parent: team}", Allowed),
    ]);
}

#[test]
fn a_tenant_pins_a_safeguard() {
    let pins = |labels: &str| {
        format!("spec: {{namespaceOptions: {{additionalMetadata: {{labels: {{{labels}}}}}}}}}")
    };
    let lift = r#"anyone who may update Tenant "team" can lift that"#;
    #[rustfmt::skip]
    check(&[("Tenant team", &pins("coppice.dev/protect: self")), ("SubnamespaceAnchor team/team-dev", "")], &[
        (ADMIN, "delete Namespace team", "", Denied(lift)),
        (ANN, "delete SubnamespaceAnchor team/team-dev", "", Denied(lift)),
        (ADMIN, "patch Namespace team-dev", "metadata: {labels: {coppice.dev/protect: null}}", Denied("it follows from the tenant")),
        (ADMIN, "patch Tenant team", &pins("coppice.dev/protect: all"), Denied("must be self or subtree")),
        (ADMIN, "patch Tenant team", &pins("coppice.dev/deletion-grace: soon"), Denied("must be a duration")),
        (ADMIN, "patch Tenant team", &pins("coppice.dev/allow-deletion: 'true'"), Denied("is reserved")),
    ]);
}

#[test]
fn a_safeguard_has_a_valid_value_and_only_coppice_sets_what_follows_from_it() {
    let team = "patch Namespace team";
    #[rustfmt::skip]
    check(&TREE, &[
        (ANN, team, "metadata: {labels: {coppice.dev/protect: 'true'}}", Denied("must be self or subtree")),
        (ANN, team, "metadata: {annotations: {coppice.dev/deletion-grace: '24'}}", Denied("must be a duration")),
        (ANN, team, "metadata: {labels: {coppice.dev/deletion-grace: 1d12h, coppice.dev/protect: self}}", Allowed),
        (ADMIN, team, "metadata: {annotations: {coppice.dev/delete-after: '1970-01-01T00:00:00Z'}}", Denied("only Coppice sets")),
        (ADMIN, team, "metadata: {annotations: {coppice.dev/reparenting: org/other}}", Denied("only Coppice sets")),
        // A restore drops the deadline.
        (ADMIN, "create Namespace saved", "metadata: {annotations: {coppice.dev/delete-after: '1970-01-01T00:00:00Z'}}", Allowed),
    ]);
}

#[test]
fn under_a_grace_period_another_parent_needs_the_usual_consent() {
    let cluster = [
        ("Namespace org", GRACED),
        ("Namespace team-b", ""),
        ("SubnamespaceAnchor team-dev/team-pr", ""),
    ];
    let (taken, stolen) =
        ("create SubnamespaceAnchor other/team-dev", "create SubnamespaceAnchor team-b/team-dev");
    #[rustfmt::skip]
    check(&tree(&cluster), &[
        (ANN, stolen, "", Denied("not authorized to modify the subtree of org")),
        (ADMIN, taken, "", Allowed),
        (ADMIN, "create SubnamespaceAnchor team-pr/team-dev", "", Denied("would be its own ancestor")),
        (ADMIN, "create SubnamespaceAnchor other/team", "", Denied("using an existing namespace")),
        (ANN, "delete SubnamespaceAnchor team/team-dev", "", Allowed),
    ]);
    check(&TREE, &[(ADMIN, taken, "", Denied("using an existing namespace"))]);
    let direct = (ADMIN, "delete Namespace team", "", Denied("has coppice.dev/deletion-grace"));
    check(&tree(&[("Namespace org", GRACED), CASCADES]), &[direct]);
}

#[test]
fn the_plan_tells_a_reparenting_that_keeps_the_namespace_from_one_that_empties_it() {
    let outcome = |org: &str, anchors: &[Object<'_>]| {
        let base = tree(&[("Namespace org", org)]);
        let kept = base.iter().filter(|it| it.0 != "SubnamespaceAnchor team/team-dev");
        let plan = forecast(&base, &Vec::from_iter(kept.chain(anchors).copied()), true);
        assert!(!plan.fails(), "{plan:?}");
        let action = plan.namespaces.iter().find(|it| *it.name == *"team-dev").map(|it| it.action);
        (
            action.unwrap(),
            plan.notes.into_iter().find(|it| it.contains("is deleted")).unwrap_or_default(),
        )
    };
    let elsewhere = [("SubnamespaceAnchor other/team-dev", "")];
    assert_eq!(outcome(GRACED, &elsewhere), (Action::Move, String::new()));
    assert_eq!(
        outcome("", &elsewhere),
        (Action::Delete, "namespace team-dev is deleted, and an empty one takes its name".into())
    );
    assert_eq!(
        outcome(GRACED, &[]),
        (
            Action::Delete,
            "namespace team-dev is deleted only once its grace period has ended".into()
        )
    );
}

#[test]
fn the_plan_foresees_what_renaming_a_tenant_deletes() {
    let deleted = |policy: &str| {
        let renamed = format!("spec: {{root: team, adoptRoot: true, deletionPolicy: {policy}}}");
        let base = format!("spec: {{deletionPolicy: {policy}}}");
        let plan = forecast(&[("Tenant team", &base)], &[("Tenant crew", &renamed)], true);
        assert!(!plan.fails(), "{plan:?}");
        plan.namespaces.iter().any(|it| it.action == Action::Delete)
    };
    assert_eq!(["Retain", "Delete"].map(deleted), [false, true]);
}

fn expiring(period: &str) -> String {
    format!("metadata: {{annotations: {{coppice.dev/expire-after: {period}}}}}")
}

#[test]
fn the_plan_counts_only_an_earlier_expiry_as_a_deletion() {
    let deletes = |before: &str, after: &str| {
        let anchor = "SubnamespaceAnchor team/team-dev";
        let plan = forecast(&tree(&[(anchor, before)]), &[(anchor, after)], false);
        assert!(!plan.fails(), "{plan:?}");
        plan.namespaces.iter().any(|it| it.action == Action::Delete)
    };
    let (day, week) = (expiring("24h"), expiring("7d"));
    assert!(deletes("", &day) && deletes(&week, &day));
    assert!(!deletes(&day, &week) && !deletes(&day, ""));
    let new = forecast(&TREE, &[("SubnamespaceAnchor team/team-pr", &day)], false);
    assert!(!new.fails(), "{new:?}");
}

#[test]
fn an_expiry_cascades_but_cuts_no_other_short() {
    let is_kept = |child: &str| {
        let base = tree(&[CASCADES, ("SubnamespaceAnchor team-dev/team-pr", child)]);
        let plan = forecast(&base, &[("SubnamespaceAnchor team/team-dev", &expiring("1s"))], false);
        plan.namespaces.iter().all(|it| *it.name != *"team-pr")
    };
    assert!(is_kept(&expiring("30d")) && !is_kept(""));
}

#[test]
fn an_expiry_that_is_long_past_is_taken_for_a_mistake() {
    let aged = |period: &str| {
        format!(
            "metadata: {{creationTimestamp: '1969-12-01T00:00:00Z', annotations: {{coppice.dev/expire-after: {period}}}}}"
        )
    };
    let patch = "patch SubnamespaceAnchor team/team-dev";
    check(
        &TREE,
        &[
            (ANN, patch, &aged("72h"), Denied("counts from the anchor's creation")),
            (ANN, patch, &aged("60d"), Allowed),
        ],
    );
}
