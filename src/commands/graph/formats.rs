//! Renders a diagram as Mermaid, DOT or HTML. Node ids are numbers, and users' text is escaped.

use anyhow::Result;

use super::diagram::{Arrow, Bond, Diagram, Node, Topic};
use crate::cli::output::{printable, warn};

/// Mermaid's default limits on the number of edges and of characters.
const MERMAID_LIMITS: (usize, usize) = (500, 50_000);
/// The most lines in a box, and characters in a line. The HTML page has no such limits.
const BOX: (usize, usize) = (12, 72);
const TENANT_COLOURS: [&str; 2] = ["#e3f1e4", "#2f7d3a"];
const PROBLEM_COLOURS: [&str; 2] = ["#fde7e5", "#b3261e"];

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Drawing {
    Mermaid,
    Dot,
    Html,
}

impl Drawing {
    pub fn of(self, diagram: &Diagram) -> Result<String> {
        match self {
            Self::Mermaid => Ok(mermaid(diagram)),
            Self::Dot => Ok(dot(diagram)),
            Self::Html => html(diagram),
        }
    }
}

/// Returns a box's lines. Problems come first, so that a long list of owners cannot hide one.
fn lines(node: &Node) -> impl Iterator<Item = String> {
    let (problems, others): (Vec<_>, Vec<_>) =
        node.facts.iter().partition(|it| it.topic == Topic::Problem);
    let facts = problems.into_iter().chain(others).take(BOX.0).map(|fact| {
        let text =
            if fact.topic == Topic::Owner { &format!("owner {}", fact.text) } else { &fact.text };
        let (width, cut) = (BOX.1, if text.chars().count() > BOX.1 { "..." } else { "" });
        format!("{text:.width$}{cut}")
    });
    let more = (node.facts.len() > BOX.0).then(|| format!("and {} more", node.facts.len() - BOX.0));
    [node.name.clone()].into_iter().chain(facts).chain(more).map(|line| printable(&line))
}

fn colours(node: &Node) -> Option<[&'static str; 2]> {
    let all = [(Topic::Problem, PROBLEM_COLOURS), (Topic::Tenant, TENANT_COLOURS)];
    all.into_iter().find_map(|(topic, colours)| node.has(topic).then_some(colours))
}

fn mermaid(diagram: &Diagram) -> String {
    // Mermaid interprets HTML, Markdown, icons and formulas, so escape all but plain characters.
    let escape = |line: String| -> String {
        let is_plain = |c: char| c.is_alphanumeric() || " -./,()".contains(c);
        line.chars()
            .map(|c| if is_plain(c) { c.into() } else { format!("#{};", u32::from(c)) })
            .collect()
    };
    let mut text = String::from("flowchart LR\n");
    for (index, node) in diagram.nodes.iter().enumerate() {
        text += &format!(
            "  n{index}[\"{}\"]\n",
            lines(node).map(escape).collect::<Vec<_>>().join("<br>")
        );
        text.extend(colours(node).map(|[fill, line]| {
            format!("  style n{index} fill:{fill},stroke:{line},color:#000\n")
        }));
    }
    let arrow = |Arrow { from, to, bond }| {
        format!("  n{from} {} n{to}\n", if bond == Bond::Firm { "-->" } else { "-.->" })
    };
    text.extend(diagram.all_arrows().map(arrow));
    if diagram.all_arrows().count() > MERMAID_LIMITS.0 || text.len() > MERMAID_LIMITS.1 {
        warn("this is more than Mermaid draws by default; draw less, or use -o html");
    }
    text
}

fn dot(diagram: &Diagram) -> String {
    // Graphviz reads entities even in a quoted string.
    let escape =
        |line: String| line.replace('\\', r"\\").replace('"', "\\\"").replace('&', "&amp;") + r"\l";
    let mut text = String::from(
        "digraph coppice {\n  rankdir=LR\n  node [shape=box, style=\"rounded,filled\", fillcolor=white, fontname=Helvetica]\n",
    );
    for (index, node) in diagram.nodes.iter().enumerate() {
        let style =
            colours(node).map(|[fill, line]| format!(", fillcolor=\"{fill}\", color=\"{line}\""));
        text += &format!(
            "  n{index} [label=\"{}\"{}]\n",
            lines(node).map(escape).collect::<String>(),
            style.unwrap_or_default()
        );
    }
    let arrow = |Arrow { from, to, bond }| {
        format!("  n{from} -> n{to}{}\n", if bond == Bond::Firm { "" } else { " [style=dashed]" })
    };
    text.extend(diagram.all_arrows().map(arrow));
    text + "}\n"
}

fn html(diagram: &Diagram) -> Result<String> {
    // Escape `<`, so the data cannot close its element. The script inserts the data only as text.
    let data = serde_json::to_string(diagram)?.replace('<', r"\u003c");
    Ok(format!(
        include_str!("page/page.html"),
        style = include_str!("page/page.css"),
        script = include_str!("page/page.js"),
        data = data
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn diagram(parents: &[Option<usize>], text: &str) -> Diagram {
        let node = |(index, &parent): (usize, &Option<usize>)| Node {
            name: format!("n-{index}"),
            parent,
            facts: Vec::from_iter((index == 0).then(|| Topic::Owner.says(text.into()))),
            ..Node::default()
        };
        Diagram::new(String::new(), parents.iter().enumerate().map(node).collect(), Vec::new())
    }

    #[test]
    fn text_cannot_leave_its_label() {
        let hostile = diagram(&[None], "\"]\n<b>`x`</b> \\N &lt; %%{$$");
        assert_eq!(
            mermaid(&hostile),
            "flowchart LR\n  n0[\"n-0<br>owner #34;#93;#65533;#60;b#62;#96;x#96;#60;/b#62; #92;N #38;lt#59; #37;#37;#123;#36;#36;\"]\n"
        );
        assert!(dot(&hostile).contains(
            "n0 [label=\"n-0\\lowner \\\"]\u{fffd}<b>`x`</b> \\\\N &amp;lt; %%{$$\\l\"]\n"
        ));
    }

    #[test]
    fn a_cycle_is_drawn_whole_and_parents_come_first() {
        let drawn = diagram(&[Some(1), Some(0), Some(3), None], "");
        let order: Vec<_> = drawn.nodes.iter().map(|it| (&*it.name, it.parent)).collect();
        assert_eq!(order, [("n-3", None), ("n-2", Some(0)), ("n-0", None), ("n-1", Some(2))]);
        assert!(mermaid(&drawn).ends_with("  n0 -.-> n1\n  n2 -.-> n3\n  n3 -.-> n2\n"));
    }
}
