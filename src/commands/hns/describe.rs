//! `describe`

use std::{collections::BTreeMap, process::ExitCode};

use anyhow::Result;
use coppice_api::{Anchor, AnchorState, Condition, Hierarchy, Name, Resource, json::text, keys};
use coppice_client::{Cluster, Detail};
use serde::Serialize;
use serde_json::Value;

use crate::cli::{
    flags::parse_namespace,
    output::{ReadArgs, age, condition_line, expiry, printable, table},
    read::{self, anchor_path, hierarchy_path, if_allowed, list},
};

#[derive(clap::Args)]
pub struct Args {
    /// The namespace to show
    #[arg(value_name = "NAMESPACE", value_parser = parse_namespace)]
    subject: Name,

    #[command(flatten)]
    read: ReadArgs,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Description {
    namespace: Name,
    parent: Option<Name>,
    children: Vec<Child>,
    allow_cascading_deletion: bool,
    #[serde(flatten)]
    expiry: Option<Expiry>,
    conditions: Vec<Condition>,
    /// The recent events, or `None` if the caller may not list them.
    events: Option<Vec<Event>>,
}

#[derive(Serialize)]
struct Child {
    name: Name,
    /// The state of the child's anchor, or `None` for a full namespace.
    anchor: Option<AnchorState>,
    #[serde(flatten)]
    expiry: Option<Expiry>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Expiry {
    expires_at: String,
    #[serde(skip)]
    text: String,
}

impl Expiry {
    fn of(Anchor { metadata, status, .. }: &Anchor) -> Option<Self> {
        let deadline = metadata.expires_at()?;
        let blocked = status.conditions.iter().find(|it| it.reason == "ExpiryBlocked");
        let text = blocked.map_or_else(|| expiry(deadline), |it| it.message.clone());
        Some(Self { expires_at: deadline.to_string(), text })
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Event {
    last_seen: String,
    reason: String,
    object: String,
    message: String,
}

pub async fn main(cluster: &Cluster, args: Args) -> Result<ExitCode> {
    let name = args.subject;
    read::namespace(cluster, &name).await?;
    let hierarchy: Option<Hierarchy> = read::get(cluster, hierarchy_path(&name)).await?;
    let Hierarchy { spec, status, .. } = hierarchy.unwrap_or_default();
    let anchors: Vec<Anchor> =
        list(cluster, Resource::anchors(), Some(&name), Detail::Whole).await?;
    let events = if_allowed(list(cluster, Resource::events(), Some(&name), Detail::Whole).await)?;

    let parent = Name::non_empty(&spec.parent);
    // Someone who has only this namespace may not read its anchor.
    let own = match &parent {
        Some(parent) => if_allowed(cluster.get(anchor_path(parent, &name)).await)?.flatten(),
        None => None,
    };
    let own: Option<Anchor> = own.as_ref().map(read::typed).transpose()?;

    let full = status.children.into_iter().map(|name| Child { name, anchor: None, expiry: None });
    let anchored = anchors.iter().map(|it| Child {
        name: it.metadata.name.clone(),
        anchor: Some(it.status.status.unwrap_or(AnchorState::Missing)),
        expiry: Expiry::of(it),
    });
    let children = BTreeMap::from_iter(full.chain(anchored).map(|it| (it.name.clone(), it)));
    let description = Description {
        namespace: name,
        parent,
        children: children.into_values().collect(),
        expiry: own.as_ref().and_then(Expiry::of),
        allow_cascading_deletion: spec.allow_cascading_deletion,
        conditions: status.conditions,
        events: events.as_deref().map(newest),
    };
    args.read.show(&description, || description.text())
}

/// Returns the controller's newest event for each reason and object, oldest first.
fn newest(events: &[Value]) -> Vec<Event> {
    let ours = events.iter().filter(|event| text(event, "/source/component") == keys::GROUP);
    let read = |event: &Value| {
        let [kind, name] = ["/involvedObject/kind", "/involvedObject/name"].map(|f| text(event, f));
        let times = ["/lastTimestamp", "/metadata/creationTimestamp"].map(|f| text(event, f));
        Event {
            last_seen: times.into_iter().find(|time| !time.is_empty()).unwrap_or_default().into(),
            reason: text(event, "/reason").into(),
            object: format!("{}/{name}", kind.to_lowercase()),
            message: text(event, "/message").into(),
        }
    };
    let mut events: Vec<Event> = ours.map(read).collect();
    events.sort_by(|a, b| {
        (&a.reason, &a.object, &b.last_seen).cmp(&(&b.reason, &b.object, &a.last_seen))
    });
    events.dedup_by(|a, b| (&a.reason, &a.object) == (&b.reason, &b.object));
    events.sort_by(|a, b| a.last_seen.cmp(&b.last_seen));
    events
}

impl Description {
    fn text(&self) -> String {
        let name = &self.namespace;
        let mut lines = vec![match &self.parent {
            Some(parent) => format!("Parent: {parent}"),
            None => "No parent".into(),
        }];
        lines.push(if self.children.is_empty() { "No children" } else { "Children:" }.into());
        lines.extend(self.children.iter().map(|Child { name, anchor, expiry }| {
            let expiry = expiry.as_ref().map(|it| format!(": {}", it.text)).unwrap_or_default();
            match anchor {
                None => format!("- {name}"),
                Some(AnchorState::Ok) => format!("- {name} (subnamespace){expiry}"),
                Some(state) => format!("- {name} ({state:?} subnamespace){expiry}"),
            }
        }));
        lines.extend(self.expiry.iter().map(|it| format!("Expiry: {}", it.text)));
        lines.push(format!("Allows Cascading Deletion: {}", self.allow_cascading_deletion));
        lines.push(if self.conditions.is_empty() { "No conditions" } else { "Conditions:" }.into());
        lines.extend(self.conditions.iter().map(|c| format!("- {}", condition_line(c))));
        let body: String = lines.iter().map(|line| format!("  {}\n", printable(line))).collect();

        let row = |e: &Event| {
            vec![age(&e.last_seen), e.reason.clone(), e.object.clone(), e.message.clone()]
        };
        let events = match self.events.as_deref() {
            None => "You may not list the events in this namespace\n".into(),
            Some([]) => "No recent HNC events for objects in this namespace\n".into(),
            Some(events) => {
                let table =
                    table(&["Last Seen", "Reason", "Object", "Message"], events.iter().map(row));
                format!("Events from the objects in namespace {name}\n{table}")
            }
        };
        format!("Hierarchy configuration for namespace {name}\n{body}\n{events}")
    }
}
