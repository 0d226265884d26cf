//! Turns the gathered facts into problems and their remedies.

use coppice_api::{
    json::{elements, text},
    keys,
};
use coppice_operator::CERTIFICATE_SECRET;
use coppice_policy::{Inputs, Rule};
use jiff::SignedDuration;
use serde_json::Value;

use super::{
    Check, Facts, Finding, Leadership,
    watches::{BrokenWatch, Cause},
};
use crate::definitions::is_served;

pub(super) const ISOLATION: &str = "isolation";
pub(super) const TENANT_SPECS: &str = "tenant specs";
const OLDEST_MINOR: u32 = 31;
const EXPIRY_WARNING: SignedDuration = SignedDuration::from_hours(7 * 24);
const REINSTALL: &str = "Run `coppice install` as you did before, or `helm upgrade`";

pub(super) fn all(facts: &Facts) -> Vec<Check> {
    let of_type = |wanted: fn(&str) -> bool| conditions(facts, wanted);
    let mut others = of_type(|t| !["ActivitiesHalted", "NameCollision"].contains(&t));
    others.extend(facts.refused_anchors.iter().map(refused_anchor));
    vec![
        kubernetes(facts),
        check(
            "HNC",
            "not running",
            facts.trouble_with_hnc.as_ref().map(|trouble| {
                finding(trouble, "Mend this first; stop any GitOps tool from starting HNC again")
            }),
        ),
        check("CRDs", format!("all {} are served", facts.definitions.len()), definitions(facts)),
        check("rules", "all are present and in step", rules(facts)),
        check("webhooks", "the API server reaches them", webhooks(facts)),
        certificate(facts),
        leader(facts),
        check("configuration", "every kind is watched", watches(facts).chain(configuration(facts))),
        check("halts", "no namespace is halted", of_type(|t| t == "ActivitiesHalted")),
        check("collisions", "no object is in the way of a copy", of_type(|t| t == "NameCollision")),
        check("conditions", "no namespace or anchor reports anything else", others),
        check("tenants", "no tenant, owner, package or install reports a problem", tenants(facts)),
        check(TENANT_SPECS, "all that the Tenants name exists and can match", tenant_specs(facts)),
        check(ISOLATION, "no tenant is without isolation by default", isolation(facts)),
    ]
}

fn check(
    name: &'static str,
    summary: impl Into<String>,
    findings: impl IntoIterator<Item = Finding>,
) -> Check {
    let findings: Vec<Finding> = findings.into_iter().collect();
    let summary = match findings.len() {
        0 => summary.into(),
        1 => "1 problem".to_owned(),
        count => format!("{count} problems"),
    };
    Check { name, summary, findings }
}

fn finding(problem: impl Into<String>, remedy: impl Into<String>) -> Finding {
    Finding { problem: problem.into(), remedy: remedy.into() }
}

fn see_the_pods(facts: &Facts) -> String {
    format!(
        "Start the controller, or see why it fails: kubectl logs -n {} deploy/coppice",
        facts.namespace
    )
}

fn kubernetes(facts: &Facts) -> Check {
    let version = text(&facts.version, "/gitVersion");
    // Some providers append `+` to the minor version.
    let minor = text(&facts.version, "/minor").trim_end_matches('+').parse::<u32>();
    let too_old = minor.is_ok_and(|minor| minor < OLDEST_MINOR).then(|| {
        finding(
            format!("Kubernetes {version} is too old"),
            format!("Upgrade to 1.{OLDEST_MINOR} or later"),
        )
    });
    check("Kubernetes", version, too_old)
}

fn definitions(facts: &Facts) -> impl Iterator<Item = Finding> {
    facts.definitions.iter().filter_map(|(name, stored)| {
        let Some(stored) = stored else {
            return Some(finding(format!("{name} is missing"), REINSTALL));
        };
        if !text(stored, "/metadata/deletionTimestamp").is_empty() {
            let remedy = "Keep the controller running until it is gone, then install again";
            Some(finding(format!("{name} is being deleted"), remedy))
        } else if !is_served(stored) {
            Some(finding(
                format!("{name} is not served"),
                format!("See kubectl describe crd {name}"),
            ))
        } else {
            None
        }
    })
}

fn rules(facts: &Facts) -> impl Iterator<Item = Finding> {
    let inputs = Inputs::recover(&facts.namespace, &facts.rules);
    Rule::all().filter_map(move |rule| {
        let title = format!("{} {}", rule.resource().kind, rule.name());
        let Some((_, stored)) = facts.rules.iter().find(|(found, _)| *found == rule) else {
            let remedy = match rule {
                Rule::Policy(_) => "The controller makes it once its binding exists",
                _ => REINSTALL,
            };
            return Some(finding(format!("{title} is missing"), remedy));
        };
        let remedy = "The leader corrects it while it runs; if it runs another version, use that version's doctor";
        rule.corrected(stored, &inputs)
            .map(|_| finding(format!("{title} is not as this version writes it"), remedy))
    })
}

fn webhooks(facts: &Facts) -> Option<Finding> {
    let answer = facts.dry_run.as_ref().err().map(ToString::to_string).unwrap_or_default();
    if answer.contains("denied the request") {
        return None;
    }
    Some(if !answer.contains("failed calling webhook") {
        let why = if answer.is_empty() { "none was called" } else { &answer };
        finding(
            format!("They could not be tried: {why}"),
            "Mend the CRDs and the rules, and ask as a cluster administrator",
        )
    } else if answer.contains("x509") {
        finding(answer, "Renew the certificate, or give the controller the ca.crt that signed it")
    } else {
        let remedy = see_the_pods(facts);
        finding(answer, format!("{remedy}. If it runs, let the API server reach its webhook port"))
    })
}

/// Checks the expiry of a certificate that Coppice issued. One that is mounted from files cannot be
/// read from here, but the [`webhooks`] check exercises it.
fn certificate(facts: &Facts) -> Check {
    let Some(bundle) = Inputs::recover(&facts.namespace, &facts.rules).ca_bundle else {
        let problem = "The webhook configurations trust no certificate";
        return check("certificate", "", [finding(problem, see_the_pods(facts))]);
    };
    let in_use = facts.issued.as_ref().filter(|issued| issued.is_trusted_by(&bundle));
    let Some(expiry) = in_use.and_then(|issued| issued.expiry()) else {
        return check("certificate", "not issued by Coppice; see the webhooks check", None);
    };
    let is_due = expiry.duration_since(facts.now) < EXPIRY_WARNING;
    let overdue = is_due.then(|| {
        let problem =
            format!("The certificate in the Secret {CERTIFICATE_SECRET} ends at {expiry}");
        finding(problem, format!("A running controller replaces it. {}", see_the_pods(facts)))
    });
    check("certificate", format!("good until {expiry}"), overdue)
}

fn leader(facts: &Facts) -> Check {
    let elects = |deployment: &Value| {
        let pod = deployment.pointer("/spec/template/spec");
        pod.is_some_and(|pod| pod.to_string().contains(r#"-enable-leader-election""#))
    };
    let problem = match &facts.leadership {
        Leadership::Held(holder) => return check("leader", format!("{holder} writes"), None),
        Leadership::NoLease if !facts.deployment.as_ref().is_some_and(elects) => {
            return check("leader", "there is no election", None);
        }
        Leadership::NoLease => "No replica has ever taken the Lease".to_owned(),
        Leadership::Abandoned(holder) if holder.is_empty() => "Nobody holds the Lease".to_owned(),
        Leadership::Abandoned(holder) => format!("{holder} has stopped renewing the Lease"),
    };
    let remedy = see_the_pods(facts);
    let remedy = format!("{remedy}. If it now runs without an election, delete the Lease");
    check("leader", "", [finding(format!("{problem}, so nothing is written"), remedy)])
}

fn watches(facts: &Facts) -> impl Iterator<Item = Finding> {
    facts.broken_watches.iter().map(|BrokenWatch { resource, cause }| {
        let resource = resource.group_resource();
        match cause {
            Cause::Forbidden(verb) => finding(
                format!("The controller cannot watch {resource}: it may not {verb} them"),
                format!("{REINSTALL}, to restore the ClusterRole {}", keys::CONTROLLER_ROLE),
            ),
            Cause::Unlistable(error) => finding(
                format!("The controller cannot watch {resource}: {error}"),
                format!("Mend that, until `kubectl get {resource} -A` works"),
            ),
        }
    })
}

fn configuration(facts: &Facts) -> Vec<Finding> {
    let Some(config) = &facts.config else {
        return vec![finding(
            "The controller has not made the HNCConfiguration",
            see_the_pods(facts),
        )];
    };
    let found = elements(config, "/status/conditions").iter().filter_map(|condition| {
        let remedy = match text(condition, "/type") {
            "BadConfiguration" => "Correct the entry: kubectl edit hncconfiguration config",
            "OutOfSync" => "Remove the cause that the server gives; Coppice keeps trying",
            // Later checks report the other conditions in more detail.
            _ => return None,
        };
        Some(finding(text(condition, "/message"), remedy))
    });
    found.collect()
}

/// Reports the namespaces' conditions. Each condition's message serves as the remedy.
fn conditions(facts: &Facts, is_wanted: fn(&str) -> bool) -> Vec<Finding> {
    let mut found = Vec::new();
    for record in &facts.troubled {
        for condition in elements(record, "/status/conditions") {
            let [r#type, reason, message] =
                ["/type", "/reason", "/message"].map(|f| text(condition, f));
            // These reasons only repeat another namespace's condition.
            let is_consequence =
                ["AncestorHaltActivities", "BlockedByDescendant"].contains(&reason);
            if is_wanted(r#type) && !is_consequence {
                let namespace = text(record, "/metadata/namespace");
                found
                    .push(finding(format!("Namespace {namespace} has {type} ({reason})"), message));
            }
        }
    }
    found
}

fn refused_anchor(anchor: &Value) -> Finding {
    let [namespace, name, state, message] =
        ["/metadata/namespace", "/metadata/name", "/status/status", "/status/conditions/0/message"]
            .map(|field| text(anchor, field));
    finding(format!("The anchor {name} in {namespace} is in the state {state}"), message)
}

pub(super) fn is_doubtful(tenant: &Value) -> bool {
    lacks_isolation(tenant) || spec_warnings(tenant).next().is_some()
}

fn lacks_isolation(tenant: &Value) -> bool {
    tenant.pointer("/spec/isolation").is_none()
        && ["", "None"].contains(&text(tenant, "/status/isolation"))
}

fn spec_warnings(tenant: &Value) -> impl Iterator<Item = &Value> {
    let types = ["MissingReferences", "IneffectiveSettings", "ObjectsFailed"];
    let is_one = move |it: &&Value| types.contains(&text(it, "/type"));
    elements(tenant, "/status/conditions").iter().filter(is_one)
}

fn isolation(facts: &Facts) -> impl Iterator<Item = Finding> {
    facts.doubtful.iter().filter(|it| lacks_isolation(it)).map(|tenant| {
        let name = text(tenant, "/metadata/name");
        finding(
            format!("Tenant {name} has no spec.isolation, so its owners can take over the nodes"),
            "Set it to Baseline after a `coppice plan`, or to None to accept that",
        )
    })
}

fn tenant_specs(facts: &Facts) -> impl Iterator<Item = Finding> {
    facts.doubtful.iter().flat_map(|tenant| {
        let name = text(tenant, "/metadata/name");
        spec_warnings(tenant).map(move |it| {
            finding(format!("Tenant {name} has {}", text(it, "/type")), text(it, "/message"))
        })
    })
}

fn tenants(facts: &Facts) -> impl Iterator<Item = Finding> {
    facts.unready.iter().filter_map(|object| {
        let [kind, name] = ["/kind", "/metadata/name"].map(|field| text(object, field));
        let condition = unreadiness(object)?;
        let [reason, message] = ["/reason", "/message"].map(|field| text(condition, field));
        let name = match text(object, "/metadata/namespace") {
            "" => name.to_owned(),
            namespace => format!("{namespace}/{name}"),
        };
        Some(finding(format!("{kind} {name} is not ready ({reason})"), message))
    })
}

/// Returns the `Ready` condition if it is false, unless the object is provisioning or terminating.
pub(super) fn unreadiness(object: &Value) -> Option<&Value> {
    let is_unready = |c: &&Value| text(c, "/type") == "Ready" && text(c, "/status") == "False";
    let condition = elements(object, "/status/conditions").iter().find(is_unready);
    condition.filter(|c| !["Provisioning", "Terminating"].contains(&text(c, "/reason")))
}
