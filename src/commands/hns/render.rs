//! Draws trees in the layout of HNC's plugin.

use std::collections::{BTreeSet, HashMap};

use coppice_api::{Condition, Name};

use super::survey::{Entry, Survey};
use crate::cli::output::{condition_line, printable};

#[derive(Default)]
struct Drawing {
    text: String,
    has_subnamespaces: bool,
    footnotes: HashMap<String, usize>,
}

/// A namespace that is waiting for its line.
struct Branch<'a> {
    name: &'a Name,
    /// What comes before its name, and before those of its descendants.
    lead: String,
    indent: String,
}

pub fn trees(survey: &Survey, roots: &[Name]) -> String {
    let mut drawing = Drawing::default();
    for root in roots {
        drawing.tree(survey, root);
    }
    drawing.finish()
}

impl Drawing {
    fn tree(&mut self, survey: &Survey, root: &Name) {
        let blank = Entry::default();
        let entry_of = |name: &Name| survey.get(name).unwrap_or(&blank);
        let mut seen: BTreeSet<&Name> = BTreeSet::from([root]);
        let mut stack = vec![Branch { name: root, lead: String::new(), indent: String::new() }];
        while let Some(Branch { name, lead, indent }) = stack.pop() {
            let entry = entry_of(name);
            let notes = self.references(&entry.conditions);
            self.text.push_str(&format!("{lead}{}{notes}\n", printable(name)));

            // Each member of a cycle heads a tree of its own.
            let children = (entry.children.iter().rev())
                .filter(|&child| !entry_of(child).is_in_cycle() && seen.insert(child));
            for (from_last, name) in children.enumerate() {
                let (fork, trunk) =
                    if from_last == 0 { ("└── ", "    ") } else { ("├── ", "│   ") };
                let is_subnamespace = entry.subnamespaces.contains(name);
                self.has_subnamespaces |= is_subnamespace;
                stack.push(Branch {
                    name,
                    lead: format!("{indent}{fork}{}", if is_subnamespace { "[s] " } else { "" }),
                    indent: format!("{indent}{trunk}"),
                });
            }
        }
    }

    /// Like ` (1,2)`. Namespaces with the same condition share its number.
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
    use super::*;

    /// Children with a leading `+` are subnamespaces.
    fn entry(name: &str, children: &[&str], reasons: &[&str]) -> (Name, Entry) {
        let condition = |reason: &&str| Condition {
            r#type: "ActivitiesHalted".into(),
            reason: reason.to_string(),
            message: "why\x1b[2J".into(),
            ..Condition::default()
        };
        let entry = Entry {
            children: children.iter().map(|c| c.trim_start_matches('+').into()).collect(),
            subnamespaces: children
                .iter()
                .filter_map(|c| c.strip_prefix('+'))
                .map(Name::from)
                .collect(),
            conditions: reasons.iter().map(condition).collect(),
        };
        (name.into(), entry)
    }

    #[test]
    fn footnotes_are_shared_and_stay_text() {
        let survey = Survey::from_iter([
            entry("team", &["+dev", "prod"], &["A"]),
            entry("dev", &["tools"], &["B", "A"]),
            entry("tools", &[], &["B"]),
            entry("prod", &[], &[]),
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
        assert_eq!(trees(&survey, &survey.roots()), expected);
    }

    #[test]
    fn a_cycle_is_drawn_once_even_before_it_has_its_conditions() {
        let marked = Survey::from_iter([
            entry("a", &["b", "c"], &["InCycle"]),
            entry("b", &["a"], &["InCycle"]),
            entry("c", &[], &[]),
        ]);
        assert!(trees(&marked, &marked.roots()).starts_with("a (1)\n└── c\nb (1)\n\n"));
        let unmarked = Survey::from_iter([entry("a", &["b"], &[]), entry("b", &["a"], &[])]);
        assert_eq!(trees(&unmarked, &["a".into()]), "a\n└── b\n");
    }
}
