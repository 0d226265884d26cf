//! Describes what a shared package's controller may do, and which requests it sees.

use std::collections::BTreeSet;

use coppice_api::{
    Name,
    json::{elements, text},
    rbac::RoleBinding,
};
use serde_json::Value;

use crate::cli::output::printable;

pub(super) fn summary(objects: &[Value], home: &Name) -> String {
    let section = |title: &str, lines: Vec<String>| match lines.is_empty() {
        true => format!("{title} nothing\n"),
        false => {
            lines.iter().fold(format!("{title}\n"), |all, it| all + "  " + &printable(it) + "\n")
        }
    };
    format!("The controller runs in namespace {home:?}.\n")
        + &section("It may:", rights(objects, home))
        + &section("Its webhooks intercept:", interceptions(objects))
}

fn words(json: &Value, pointer: &str) -> String {
    Vec::from_iter(elements(json, pointer).iter().map(|it| text(it, ""))).join(", ")
}

/// Lists a rule's resources as kubectl names them.
fn resources(rule: &Value) -> String {
    let name = |resource: &str, group: &str| match resource.split_once('/') {
        _ if group.is_empty() => resource.to_owned(),
        Some((resource, subresource)) => format!("{resource}.{group}/{subresource}"),
        None => format!("{resource}.{group}"),
    };
    let in_group = |group: &Value| {
        Vec::from_iter(
            elements(rule, "/resources").iter().map(|it| name(text(it, ""), text(group, ""))),
        )
    };
    let urls = elements(rule, "/nonResourceURLs").iter().map(|it| text(it, "").to_owned());
    Vec::from_iter(elements(rule, "/apiGroups").iter().flat_map(in_group).chain(urls)).join(", ")
}

/// Returns a line for each rule of each bound role.
pub(super) fn rights(objects: &[Value], home: &Name) -> Vec<String> {
    let namespace_of = |it: &Value| {
        Name::non_empty(text(it, "/metadata/namespace")).unwrap_or_else(|| home.clone())
    };
    let mut lines = Vec::new();
    for binding in objects.iter().filter(|it| text(it, "/kind").ends_with("RoleBinding")) {
        let RoleBinding { role_kind, role, .. } = RoleBinding::read(binding);
        let place = match text(binding, "/kind") {
            "RoleBinding" => format!("in {}", namespace_of(binding)),
            _ => "everywhere".into(),
        };
        let subjects = elements(binding, "/subjects").iter().map(|it| match text(it, "/kind") {
            "ServiceAccount" if text(it, "/namespace") == &**home => text(it, "/name").to_owned(),
            "ServiceAccount" => format!("{}/{}", text(it, "/namespace"), text(it, "/name")),
            kind => format!("{kind} {}", text(it, "/name")),
        });
        let head = format!("as {}, {place}", Vec::from_iter(subjects).join(", "));
        let is_its_role = |it: &&Value| {
            [text(it, "/kind"), text(it, "/metadata/name")] == [role_kind, role]
                && (role_kind != "Role" || namespace_of(it) == namespace_of(binding))
        };
        let found = objects.iter().find(is_its_role);
        for rule in found.into_iter().flat_map(|it| elements(it, "/rules")) {
            let names = Some(words(rule, "/resourceNames"))
                .filter(|it| !it.is_empty())
                .map(|it| format!(" named {it}"));
            lines.push(format!(
                "{head}: {} on {}{}",
                words(rule, "/verbs"),
                resources(rule),
                names.unwrap_or_default()
            ));
        }
        match found.map(|it| it.get("aggregationRule")) {
            None => lines.push(format!("{head}: all that the cluster's {role_kind} {role} allows")),
            Some(Some(_)) => {
                lines.push(format!("{head}: all that the roles which aggregate to {role} allow"))
            }
            Some(None) => {}
        }
    }
    lines
}

/// Returns a line for each kind of request that the API server sends to the controller.
pub(super) fn interceptions(objects: &[Value]) -> Vec<String> {
    let mut lines = Vec::new();
    for object in objects {
        let (kind, name) = (text(object, "/kind"), text(object, "/metadata/name"));
        for webhook in elements(object, "/webhooks") {
            let action = if kind.starts_with("Mutating") { "may change" } else { "may deny" };
            let is_narrowed = |it: &&str| {
                webhook.get(it).is_some_and(|it| !["{}", "[]", "null"].contains(&&*it.to_string()))
            };
            let limits = BTreeSet::from_iter(
                ["namespaceSelector", "objectSelector", "matchConditions"]
                    .into_iter()
                    .filter(is_narrowed),
            );
            let mut notes =
                Vec::from_iter(limits.into_iter().map(|it| format!("limited by its {it}")));
            notes.extend(
                (text(webhook, "/failurePolicy") != "Ignore")
                    .then(|| "denied while it is down".into()),
            );
            let notes =
                if notes.is_empty() { String::new() } else { format!(" ({})", notes.join(", ")) };
            let mut requests = Vec::from_iter(
                elements(webhook, "/rules")
                    .iter()
                    .map(|it| format!("{} of {}", words(it, "/operations"), resources(it))),
            );
            requests
                .extend(requests.is_empty().then(|| "whatever the controller registers".into()));
            lines.extend(
                requests
                    .iter()
                    .map(|it| format!("{} {action} {it}{notes}", text(webhook, "/name"))),
            );
        }
        if text(object, "/spec/conversion/strategy") == "Webhook" {
            lines.push(format!(
                "a conversion webhook sees every {name} that is read or written in another version"
            ));
        }
        if kind == "APIService" {
            lines.push(format!("the APIService {name} gets every request to that API"));
        }
    }
    lines
}
