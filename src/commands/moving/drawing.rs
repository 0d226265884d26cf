//! Draws a move's plan: each object under its owner, with its disposition.

use std::collections::BTreeMap;

use coppice_api::Name;
use coppice_mover::{Link, Plan};

use super::text::word;
use crate::commands::graph::diagram::{Arrow, Bond, Diagram, Node, Topic};

pub fn diagram(plan: &Plan) -> Diagram {
    let entries = plan.report().objects;
    let by_uid: BTreeMap<&Name, usize> =
        entries.iter().enumerate().map(|(index, it)| (it.uid, index)).collect();
    let namespaces = entries.iter().enumerate().filter(|(_, it)| **it.kind == *"Namespace");
    let namespaces: BTreeMap<&Name, usize> =
        namespaces.map(|(index, it)| (it.name, index)).collect();
    // Owners that are not in the plan get nodes after those of the plan's objects.
    let (mut outsiders, mut nodes, mut arrows) = (BTreeMap::new(), Vec::new(), Vec::new());
    for (to, entry) in entries.iter().enumerate() {
        let mut arrow = |link: &Link<'_>| {
            let next = entries.len() + outsiders.len();
            let known = link.uid.and_then(|uid| by_uid.get(uid)).copied();
            let from = known.unwrap_or_else(|| {
                *outsiders.entry(format!("{} {}", link.kind, link.name)).or_insert(next)
            });
            Arrow { from, to, bond: if link.soft { Bond::Loose } else { Bond::Firm } }
        };
        let (home, mut above) = (
            namespaces.get(entry.namespace).copied(),
            Vec::from_iter(entry.owners.iter().map(&mut arrow)),
        );
        // Omit the link to the namespace if an owner already shows where the object is.
        if above.iter().any(|it| it.bond == Bond::Firm) {
            above.retain(|it| it.bond == Bond::Firm || Some(it.from) != home);
        }
        let mut above = above.into_iter();
        let (parent, bond) =
            above.next().map_or((home, Bond::Loose), |it| (Some(it.from), it.bond));
        arrows.extend(above);
        let facts =
            vec![Topic::Disposition.says(format!("{}: {}", word(entry.fate), entry.reason))];
        nodes.push(Node { name: format!("{} {}", entry.kind, entry.name), parent, bond, facts });
    }
    let outsiders: BTreeMap<usize, String> =
        outsiders.into_iter().map(|(name, index)| (index, name)).collect();
    nodes.extend(outsiders.into_values().map(|name| Node {
        name,
        facts: vec![Topic::Problem.says("an owner that is not carried".into())],
        ..Node::default()
    }));
    Diagram::new(format!("A move of {}", plan.request.selection), nodes, arrows)
}
