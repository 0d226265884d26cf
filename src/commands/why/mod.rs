//! `coppice why`

mod copies;
mod look;
mod pods;
mod refusal;

use std::process::ExitCode;

use anyhow::{Context, Result};
use coppice_api::{Name, is_path_segment, json};
use coppice_client::Cluster;
use coppice_core::explain::{Cause, Explanation};
use coppice_core::guardrails::rules;
use coppice_forecast::observe;
use jiff::Timestamp;
use serde::Serialize;

use super::plan::RULEBOOK;
use crate::cli::{
    connection::KubectlArgs,
    flags::parse_namespace,
    kinds,
    output::{ReadArgs, printable},
};
use look::Sight;
use pods::Pods;

#[derive(clap::Args)]
pub struct Args {
    /// Such as secret/registry or deployment/web, with the kind spelt as kubectl takes it
    #[arg(value_name = "KIND/NAME", value_parser = parse_object)]
    object: (String, Name),

    /// [default: that of the kubeconfig's context]
    #[arg(short, long, value_parser = parse_namespace)]
    namespace: Option<Name>,

    #[command(flatten)]
    output: ReadArgs,

    #[command(flatten)]
    connection: KubectlArgs,
}

#[derive(Serialize)]
struct Answer {
    kind: String,
    namespace: Name,
    name: Name,
    #[serde(flatten)]
    explanation: Explanation,
    /// The namespaces that have a copy, if the object is a source.
    #[serde(skip_serializing_if = "Option::is_none")]
    copies: Option<Vec<Name>>,
    /// What becomes of the object's Pods, if it is a workload.
    #[serde(skip_serializing_if = "Option::is_none")]
    pods: Option<Pods>,
    /// The entries of `spec.rules` that could refuse an object of this kind, or its Pods.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    rules: Vec<String>,
    /// The objects that the caller may not read, and that the answer could depend on.
    unseen: Vec<String>,
}

fn parse_object(text: &str) -> Result<(String, Name), &'static str> {
    let parts =
        text.split_once('/').filter(|(kind, name)| !kind.is_empty() && is_path_segment(name));
    parts
        .map(|(kind, name)| (kind.into(), name.into()))
        .ok_or("expected KIND/NAME, such as secret/registry")
}

pub async fn main(args: Args) -> Result<ExitCode> {
    let cluster = Cluster::connect(&args.connection.into()).await?;
    let namespace = args.namespace.unwrap_or_else(|| cluster.default_namespace().into());
    let (resource, name) = (kinds::resolve(&cluster, &args.object.0).await?, args.object.1);
    let Sight { snapshot, settings, inquiry, mut unseen, home } =
        look::around(&cluster, &resource, &namespace, &name).await?;
    let engine = observe(&snapshot, settings, RULEBOOK, Timestamp::now());
    let explanation =
        engine.explain(&inquiry).with_context(|| format!("namespace {namespace:?} not found"))?;
    let mut copies = None;
    if explanation.present == Some(true) && explanation.path.len() <= 1 {
        let found = copies::of(&cluster, &resource, &namespace, &name).await?;
        unseen.extend(found.closed.iter().map(|it| format!("what is copied to {it:?} or below")));
        copies = Some(Vec::from_iter(found.namespaces));
    }
    let object =
        inquiry.objects.iter().find(|it| json::text(it, "/metadata/namespace") == &*namespace);
    let pods = match object {
        Some(object) => Pods::of(&cluster, &resource, object, &home).await?,
        None => None,
    };
    let kinds =
        [(&*resource.group, &*resource.kind)].into_iter().chain(pods.as_ref().map(|_| ("", "Pod")));
    let rules = kinds.flat_map(|kind| rules::describe(&home.annotations, kind)).collect();
    let answer =
        Answer { kind: resource.kind, namespace, name, explanation, copies, pods, rules, unseen };
    args.output.show(&answer, || text(&answer))
}

fn text(
    Answer { kind, namespace, name, explanation, copies, pods, rules, unseen }: &Answer,
) -> String {
    let Explanation { present, path, reasons, remedies, .. } = explanation;
    let mut lines = vec![match present {
        Some(true) => format!("{kind} {name:?} is in namespace {namespace:?}."),
        Some(false) => format!("{kind} {name:?} is not in namespace {namespace:?}."),
        None => format!("You may not see whether {kind} {name:?} is in namespace {namespace:?}."),
    }];
    lines.extend(reasons.iter().map(|reason| format!("  {reason}")));
    if let Some(pods) = pods {
        // Whoever asks about a workload whose Pods have a problem wants to hear of nothing else.
        if pods.have_a_problem() && explanation.cause == Cause::Own {
            lines.truncate(1);
            lines.extend(pods.lines());
            return lines.iter().map(|line| printable(line) + "\n").collect();
        }
        lines.extend(pods.lines());
    }
    let path: Vec<&str> = path.iter().map(Name::as_str).collect();
    let copied_to = match copies.as_deref() {
        Some([]) if unseen.is_empty() => vec!["no namespace"],
        copies => copies.into_iter().flatten().map(Name::as_str).collect(),
    };
    for (label, items, joiner) in [
        ("Path", path, " > "),
        ("Copied to", copied_to, ", "),
        ("To change that", remedies.iter().map(String::as_str).collect(), " "),
        ("You may not read", unseen.iter().map(String::as_str).collect(), "; "),
    ] {
        lines.extend((!items.is_empty()).then(|| format!("{label}: {}", items.join(joiner))));
    }
    lines.extend((!rules.is_empty()).then(|| "Rules that apply to it here:".into()));
    lines.extend(rules.iter().map(|rule| format!("  {rule}")));
    lines.iter().map(|line| printable(line) + "\n").collect()
}
