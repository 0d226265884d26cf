//! Tolerates the namespaces that a platform excludes from every webhook, as GKE Autopilot does.
//!
//! Only an exclusion by name is accepted, because a team can put any label on its namespace.

use coppice_api::{
    json::{elements, text},
    keys,
};
use serde_json::Value;

/// Copies each stored `namespaceSelector` into `wanted`, if it only excludes more names.
pub(crate) fn keep_added(wanted: &mut Value, stored: &Value) {
    let webhooks = wanted.get_mut("webhooks").and_then(Value::as_array_mut);
    for (webhook, stored) in webhooks.into_iter().flatten().zip(elements(stored, "/webhooks")) {
        if let Some(ours) = webhook.get_mut("namespaceSelector")
            && let Some(theirs) = stored.get("namespaceSelector")
            && only_excludes_more(theirs, ours)
        {
            *ours = theirs.clone();
        }
    }
}

fn only_excludes_more(theirs: &Value, ours: &Value) -> bool {
    let [(their_names, their_rest), (our_names, our_rest)] = [theirs, ours].map(split);
    theirs.get("matchLabels") == ours.get("matchLabels")
        && their_rest == our_rest
        && our_names.iter().all(|name| their_names.contains(name))
}

/// Splits a selector into the names that it excludes and its other expressions.
fn split(selector: &Value) -> (Vec<&Value>, Vec<&Value>) {
    let is_by_name = |term: &&Value| {
        text(term, "/key") == keys::NAMESPACE_NAME && text(term, "/operator") == "NotIn"
    };
    let (by_name, rest): (Vec<&Value>, _) =
        elements(selector, "/matchExpressions").iter().partition(is_by_name);
    (by_name.into_iter().flat_map(|term| elements(term, "/values")).collect(), rest)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_further_names_are_accepted() {
        let not_in =
            |key: &str, values: &[&str]| json!({"key": key, "operator": "NotIn", "values": values});
        let names = |values: &[&str]| not_in(keys::NAMESPACE_NAME, values);
        let ours = json!({"matchLabels": {"a": "b"}, "matchExpressions": [names(&["x"])]});
        let only = json!({"key": keys::NAMESPACE_NAME, "operator": "In", "values": ["y"]});
        for (terms, is_accepted) in [
            (json!([names(&["x"]), names(&["gke"])]), true),
            (json!([names(&["gke", "x"])]), true),
            (json!([names(&["gke"])]), false),
            (json!([names(&["x"]), not_in("control-plane", &["true"])]), false),
            (json!([names(&["x"]), only]), false),
        ] {
            let theirs = json!({"matchLabels": {"a": "b"}, "matchExpressions": terms});
            assert_eq!(only_excludes_more(&theirs, &ours), is_accepted, "{terms}");
        }
        let relabelled =
            json!({"matchLabels": {"a": "b", "c": "d"}, "matchExpressions": [names(&["x"])]});
        assert!(!only_excludes_more(&relabelled, &ours));
    }
}
