//! Renders a forecast as text for a terminal, or as Markdown for a pull request.

use std::collections::{BTreeMap, BTreeSet};

use coppice_api::{Name, keys};
use coppice_forecast::{Access, Action, Derived, Forecast, Placement};

use crate::cli::output::printable;

/// The most namespaces that one line names.
const NAMED: usize = 12;
/// The size at which a section is cut, since a GitHub comment holds up to 65,536 characters.
const MARKDOWN_SECTION: usize = 6_500;

struct Section {
    heading: &'static str,
    /// Each line begins with a sign, so it can neither close a code block nor be read as markup.
    lines: Vec<String>,
}

pub fn text(forecast: &Forecast) -> String {
    let section = |Section { heading, lines }| {
        format!(
            "{heading}\n{}\n",
            lines.iter().map(|line| format!("  {line}\n")).collect::<String>()
        )
    };
    sections(forecast).map(section).collect::<String>() + &summary(forecast) + "\n"
}

pub fn markdown(forecast: &Forecast) -> String {
    let section = |Section { heading, lines }| {
        let (mut body, mut shown) = (String::new(), 0);
        for line in &lines {
            if body.len() > MARKDOWN_SECTION {
                break;
            }
            (body, shown) = (format!("{body}{line:.800}\n"), shown + 1);
        }
        if shown < lines.len() {
            body += &format!("# and {} more lines; -o json has all\n", lines.len() - shown);
        }
        format!("\n#### {heading}\n\n```diff\n{body}```\n")
    };
    format!("### Coppice\n\n{}\n", summary(forecast))
        + &sections(forecast).map(section).collect::<String>()
}

fn sign(action: Action) -> char {
    match action {
        Action::Create | Action::Gain => '+',
        Action::Delete | Action::Lose => '-',
        Action::Overwrite => '!',
        Action::Move | Action::Update | Action::Keep => '~',
    }
}

fn sections(forecast: &Forecast) -> impl Iterator<Item = Section> {
    let Forecast {
        objects,
        namespaces,
        copies,
        provided,
        access,
        quotas,
        refused,
        broken,
        notes,
        ..
    } = forecast;
    let changed = objects.iter().filter(|it| it.action != Action::Keep);
    let all: [(&str, Vec<String>); 9] = [
        ("Objects", changed.map(|it| format!("{} {}", sign(it.action), it.id)).collect()),
        ("Namespaces", placements(namespaces)),
        ("Copies", derived(copies, "from")),
        ("Made by Coppice", derived(provided, "for a")),
        ("Access", grants(access)),
        (
            "Quotas exceeded",
            quotas
                .iter()
                .map(|it| {
                    format!(
                        "! {}: {} would be {}, over its limit of {}",
                        it.id, it.resource, it.used, it.hard
                    )
                })
                .collect(),
        ),
        (
            "Broken",
            broken
                .iter()
                .map(|it| format!("! {} ({}): {}", it.id, it.reason, it.message))
                .collect(),
        ),
        (
            "Refused",
            refused
                .iter()
                .map(|it| format!("! {} ({}): {}", it.id, it.origin, it.message))
                .collect(),
        ),
        ("Notes", notes.iter().map(|it| format!("# {it}")).collect()),
    ];
    let clean = |line: &String| printable(&line.replace(['\n', '\t'], " "));
    all.into_iter()
        .filter(|(_, lines)| !lines.is_empty())
        .map(move |(heading, lines)| Section { heading, lines: lines.iter().map(clean).collect() })
}

pub fn names(all: &BTreeSet<&Name>) -> String {
    let shown: Vec<&str> = all.iter().take(NAMED).map(|name| name.as_str()).collect();
    match all.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// Returns one line for each action and description, with the namespaces that share them.
fn grouped<'a>(entries: impl Iterator<Item = (Action, String, &'a Name)>) -> Vec<String> {
    let mut groups: BTreeMap<(Action, String), BTreeSet<&Name>> = BTreeMap::new();
    entries.for_each(|(action, lead, namespace)| {
        _ = groups.entry((action, lead)).or_default().insert(namespace)
    });
    let line = |((action, lead), all): ((Action, String), BTreeSet<&Name>)| {
        format!("{} {lead} {}", sign(action), names(&all)).trim_end().to_owned()
    };
    groups.into_iter().map(line).collect()
}

fn placements(all: &[Placement]) -> Vec<String> {
    grouped(all.iter().map(|it| {
        let lead = match (it.action, &it.former_parent, &it.parent) {
            (Action::Create, _, None) => "new, with no parent:".to_owned(),
            (Action::Create, _, Some(to)) => format!("new under {to}:"),
            (Action::Move, Some(from), Some(to)) => format!("moved from {from} to {to}:"),
            (Action::Move, None, Some(to)) => format!("moved under {to}:"),
            (Action::Move, Some(from), None) => format!("moved out of {from}:"),
            (Action::Delete, ..) => "deleted, with everything in them:".to_owned(),
            _ => "with other labels or annotations:".to_owned(),
        };
        (it.action, lead, &it.name)
    }))
}

fn derived(all: &[Derived], relation: &str) -> Vec<String> {
    grouped(all.iter().map(|Derived { action, id, from }| {
        let place = match action {
            _ if id.namespace.is_empty() => "",
            Action::Overwrite => ", in place of the namespace's own in",
            _ => ", in",
        };
        // Group a tenant's RoleBindings, whose names end in a digest. The Access section has more.
        let is_grant =
            *id.kind == *"RoleBinding" && id.name.starts_with(keys::TENANT_OBJECT_PREFIX);
        let name = id
            .name
            .rsplit_once('.')
            .filter(|_| is_grant)
            .map_or(id.name.to_string(), |(stem, _)| format!("{stem}.*"));
        (*action, format!("{} {name} {relation} {from}{place}", id.kind), &id.namespace)
    }))
}

fn grants(all: &[Access]) -> Vec<String> {
    grouped(all.iter().map(|Access { action, subject, role, namespace }| {
        let verb = match action {
            Action::Gain => "gains",
            Action::Lose => "loses",
            _ => "gets other rights from",
        };
        let place = if namespace.is_empty() { "across the cluster" } else { "in" };
        (
            *action,
            format!("{} {} {verb} {} {} {place}", subject.kind, subject.name, role.kind, role.name),
            namespace,
        )
    }))
}

fn summary(forecast: &Forecast) -> String {
    let objects = |action: Action| forecast.objects.iter().filter(|it| it.action == action).count();
    let counts = [
        (objects(Action::Create), "to create"),
        (objects(Action::Update), "to change"),
        (objects(Action::Delete), "to delete"),
        (objects(Action::Keep), "unchanged"),
        (forecast.refused.len(), "refused"),
        (forecast.broken.len(), "broken"),
        (forecast.quotas.len(), "over quota"),
    ];
    let parts: Vec<String> = counts
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, what)| format!("{count} {what}"))
        .collect();
    match forecast.has_changes() || forecast.fails() {
        true => format!("Plan: {}.", parts.join(", ")),
        false => "No changes.".to_owned(),
    }
}
