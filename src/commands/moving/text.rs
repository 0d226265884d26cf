//! Renders a move's plan as text: what blocks it, what to know, and how much there is.

use std::collections::BTreeMap;

use coppice_mover::{Disposition, Entry, Plan, Purpose};

use crate::cli::output::{printable, table};

const FATES: [Disposition; 4] =
    [Disposition::Moved, Disposition::Copied, Disposition::Regenerated, Disposition::Left];
/// The most lines that a list has, unless every object is asked for.
const SHOWN: usize = 20;

pub fn word(fate: Disposition) -> &'static str {
    match fate {
        Disposition::Moved => "moved",
        Disposition::Copied => "copied",
        Disposition::Regenerated => "regenerated",
        Disposition::Left => "left",
    }
}

pub fn text(plan: &Plan, shows_objects: bool) -> String {
    let report = plan.report();
    if report.objects.is_empty() && report.blockers.is_empty() {
        return String::new();
    }
    let most = if shows_objects { usize::MAX } else { SHOWN };
    let lists: [(&str, Vec<&String>); 3] = [
        ("Blocked by", report.blockers.iter().map(|it| &it.message).collect()),
        ("The team will lose", report.lost.iter().collect()),
        ("Note", report.notes.iter().copied().collect()),
    ];
    let mut sections = Vec::new();
    for (heading, items) in lists.iter().filter(|(_, items)| !items.is_empty()) {
        let lines: String =
            items.iter().take(most).map(|it| format!("  {}\n", printable(it))).collect();
        let more = (items.len() > most).then(|| format!("  and {} more\n", items.len() - most));
        sections.push(format!("{heading}:\n{lines}{}", more.unwrap_or_default()));
    }
    if report.objects.is_empty() {
        return sections.join("\n");
    }
    sections.push(counts(&report.objects));

    // What a move leaves in both clusters is little, and easy to overlook.
    let is_shared =
        |it: &Entry<'_>| plan.request.purpose == Purpose::Move && it.fate == Disposition::Copied;
    let listed = report.objects.iter().filter(|it| shows_objects || is_shared(it)).take(most);
    let row = |it: &Entry<'_>| {
        [word(it.fate), it.namespace, it.kind, it.name, it.reason].map(str::to_owned).into()
    };
    let rows: Vec<Vec<String>> = listed.map(row).collect();
    if !rows.is_empty() {
        sections.push(table(&["FATE", "NAMESPACE", "KIND", "NAME", "WHY"], rows));
    }

    let groups = report.objects.chunk_by(|one, other| one.fate == other.fate);
    let totals =
        groups.filter_map(|group| Some(format!("{} {}", group.len(), word(group.first()?.fate))));
    let hint = if shows_objects { "" } else { "; --show-objects lists them" };
    sections.push(format!("Plan: {}{hint}\n", totals.collect::<Vec<_>>().join(", ")));
    sections.join("\n")
}

fn counts(objects: &[Entry<'_>]) -> String {
    let mut by_kind: BTreeMap<&str, Vec<Disposition>> = BTreeMap::new();
    objects.iter().for_each(|it| by_kind.entry(it.kind).or_default().push(it.fate));
    let row = |(kind, fates): (&str, Vec<Disposition>)| {
        let count = |fate: Disposition| match fates.iter().filter(|&&it| it == fate).count() {
            0 => "-".to_owned(),
            count => count.to_string(),
        };
        [kind.to_owned()].into_iter().chain(FATES.map(count)).collect()
    };
    table(&["KIND", "MOVED", "COPIED", "REGENERATED", "LEFT"], by_kind.into_iter().map(row))
}
