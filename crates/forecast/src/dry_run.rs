//! The results of server-side dry runs, and whether they still hold after simulated changes.

use coppice_api::{Resource, keys};
use serde_json::Value;

use crate::{
    Id,
    kinds::{DEFINITION, SECRET},
    server::{Refusal, Server},
};

#[derive(Clone)]
pub(crate) enum DryRunResult {
    /// The merge patch from the stored object to the dry run's result.
    Accepted(Value),
    Refused(u16, String),
}

/// Whether the manifests have created or changed the kind's CRD since the dry runs.
pub(crate) fn is_redefined(server: &Server<'_>, resource: &Resource) -> bool {
    let definition = Id::new(DEFINITION, "", &resource.group_resource().to_string());
    let [old, new] =
        [&server.snapshot.objects, &server.objects].map(|it| it.get(&definition)?.get("spec"));
    old != new
}

/// Whether a dry run's rejection can be ignored, because the simulation repeats that check or has
/// since created the object that was not found.
pub(crate) fn is_outdated(server: &Server<'_>, id: &Id, message: &str) -> bool {
    let ours = [keys::GROUP, keys::OWN_GROUP].map(|group| format!("{group}\" denied"));
    let mut rejudged = ours.iter().map(String::as_str).chain(["Policy 'coppice-", " quota: "]);
    let lower = message.to_lowercase();
    let names: Vec<&str> = message.split([' ', '"', '/']).collect();
    let named = server
        .catalog
        .kinds
        .iter()
        .filter(|kind| lower.contains(&kind.resource.kind.to_lowercase()));
    let mut named = named.flat_map(|kind| {
        let namespace = if kind.namespaced { id.namespace.as_str() } else { "" };
        names.iter().map(move |name| Id::of(&kind.resource, namespace, name))
    });
    let has_come =
        |it: Id| server.objects.get(&it).is_some() && server.snapshot.objects.get(&it).is_none();
    rejudged.any(|it| message.contains(it)) || message.contains(" found") && named.any(has_come)
}

/// Removes object content from a rejection. The API server can quote a Secret anywhere in its
/// message, and other objects as a dump or a diff.
pub(crate) fn discreet(id: &Id, code: u16, message: &str) -> Refusal {
    let is_harmless = code == 404
        || message.contains("exceeded quota")
        || message.contains(&format!("{}\" denied", keys::GROUP));
    let more = "see `kubectl apply --dry-run=server`";
    let quotation =
        message.find('{').into_iter().chain(message.find('\n').filter(|_| code == 422)).min();
    Refusal::new(
        code,
        match quotation.and_then(|start| message.get(..start)) {
            _ if id.is(SECRET) && !is_harmless => format!(
                "the server refuses it with status {code}, in words that may quote it; {more}"
            ),
            Some(beginning) => format!("{beginning}...; {more}"),
            None => message.to_owned(),
        },
    )
}
