//! Draws trees in the layout of HNC's plugin.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use coppice_api::{Condition, Name};
use coppice_core::{NamespaceView, Query};
use jiff::Timestamp;

use crate::cli::output::{condition_line, expiry, printable};

#[derive(Default)]
struct Drawing {
    text: String,
    has_subnamespaces: bool,
    footnotes: HashMap<String, usize>,
}

/// A namespace that has yet to be printed.
struct Branch<'a> {
    name: &'a Name,
    /// The prefix of its own line. `indent` is the prefix of its descendants' lines.
    lead: String,
    indent: String,
    expires_at: Option<Timestamp>,
}

/// `deadlines` has those of the roots, whose anchors are outside the trees.
pub fn trees(forest: &Query, roots: &[Name], deadlines: &BTreeMap<Name, Timestamp>) -> String {
    let mut drawing = Drawing::default();
    for root in roots {
        drawing.tree(forest, root, deadlines.get(root).copied());
    }
    drawing.finish()
}

impl Drawing {
    fn tree(&mut self, forest: &Query, root: &Name, expires_at: Option<Timestamp>) {
        let blank = NamespaceView::default();
        let entry_of = |name: &Name| forest.get(name).unwrap_or(&blank);
        let mut seen: BTreeSet<&Name> = BTreeSet::from([root]);
        let mut stack =
            vec![Branch { name: root, lead: String::new(), indent: String::new(), expires_at }];
        while let Some(Branch { name, lead, indent, expires_at }) = stack.pop() {
            let entry = entry_of(name);
            let notes = self.references(entry.conditions());
            let expiry = expires_at.map(|it| format!(" [{}]", expiry(it))).unwrap_or_default();
            self.text.push_str(&format!("{lead}{}{notes}{expiry}\n", printable(name)));

            // Skip the members of a cycle, since each is printed as the root of its own tree.
            let (subnamespaces, expiries) = (entry.subnamespaces(), entry.expiries());
            let children = (entry.children().into_iter().rev())
                .filter(|&child| !entry_of(child).is_in_cycle() && seen.insert(child));
            for (from_last, name) in children.enumerate() {
                let (fork, trunk) =
                    if from_last == 0 { ("└── ", "    ") } else { ("├── ", "│   ") };
                let is_subnamespace = subnamespaces.contains(name);
                self.has_subnamespaces |= is_subnamespace;
                stack.push(Branch {
                    name,
                    lead: format!("{indent}{fork}{}", if is_subnamespace { "[s] " } else { "" }),
                    indent: format!("{indent}{trunk}"),
                    expires_at: expiries.get(name).copied(),
                });
            }
        }
    }

    /// Returns footnote references such as ` (1,2)`. Identical conditions share a number.
    fn references(&mut self, conditions: &[Condition]) -> String {
        let numbers: Vec<String> = (conditions.iter())
            .map(|condition| {
                let (note, next) = (condition_line(condition), self.footnotes.len() + 1);
                self.footnotes.entry(note).or_insert(next).to_string()
            })
            .collect();
        if numbers.is_empty() { String::new() } else { format!(" ({})", numbers.join(",")) }
    }

    fn finish(mut self) -> String {
        if self.has_subnamespaces {
            self.text.push_str("\n[s] indicates subnamespaces\n");
        }
        let mut footnotes: Vec<(String, usize)> = self.footnotes.into_iter().collect();
        footnotes.sort_by_key(|&(_, number)| number);
        if !footnotes.is_empty() {
            self.text.push_str("\nConditions:\n");
        }
        for (note, number) in footnotes {
            self.text.push_str(&format!("{number}) {note}\n"));
        }
        self.text
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Each entry is a name, its children and its conditions. A leading `+` makes a subnamespace.
    fn query(entries: &[(&str, &[&str], &[&str])]) -> Query {
        let mut query = Query::default();
        for (name, children, reasons) in entries {
            let conditions = Vec::from_iter(reasons.iter().map(
                |reason| json!({"type": "ActivitiesHalted", "reason": reason, "message": "why\x1b[2J"}),
            ));
            let full = Vec::from_iter(children.iter().filter(|child| !child.starts_with('+')));
            let status = json!({"children": full, "conditions": conditions});
            query.add(
                "HierarchyConfiguration",
                &json!({"metadata": {"namespace": name}, "status": status}),
            );
            for child in children.iter().filter_map(|child| child.strip_prefix('+')) {
                let metadata = json!({"namespace": name, "name": child});
                query.add(
                    "SubnamespaceAnchor",
                    &json!({"metadata": metadata, "status": {"status": "Ok"}}),
                );
            }
        }
        query
    }

    #[test]
    fn footnotes_are_shared_and_stay_text() {
        let forest = query(&[
            ("team", &["+dev", "prod"], &["A"]),
            ("dev", &["tools"], &["B", "A"]),
            ("tools", &[], &["B"]),
            ("prod", &[], &[]),
        ]);
        let expected = "\
team (1)
├── [s] dev (2,1)
│   └── tools (2)
└── prod

[s] indicates subnamespaces

Conditions:
1) ActivitiesHalted (A): why\u{fffd}[2J
2) ActivitiesHalted (B): why\u{fffd}[2J
";
        assert_eq!(trees(&forest, &forest.roots(), &BTreeMap::new()), expected);
    }

    #[test]
    fn a_cycle_is_drawn_once_even_before_it_has_its_conditions() {
        let marked = query(&[
            ("a", &["b", "c"], &["InCycle"]),
            ("b", &["a"], &["InCycle"]),
            ("c", &[], &[]),
        ]);
        assert!(
            trees(&marked, &marked.roots(), &BTreeMap::new())
                .starts_with("a (1)\n└── c\nb (1)\n\n")
        );
        let unmarked = query(&[("a", &["b"], &[]), ("b", &["a"], &[])]);
        assert_eq!(trees(&unmarked, &["a".into()], &BTreeMap::new()), "a\n└── b\n");
    }
}
