//! Decides which flags of HNC's manager carry over to Coppice.

use anyhow::{Result, ensure};
use coppice_api::json::{elements, text};
use serde_json::Value;

use crate::strings;

/// The flags that carry over, mostly because they affect the objects in the cluster.
const CARRIED: [&str; 14] = [
    "crd-removal-grace",
    "debug-logs",
    "default-isolation",
    "excluded-namespace",
    "included-namespace-regex",
    "managed-namespace-annotation",
    "managed-namespace-label",
    "max-team-copy-bytes",
    "max-tenant-subjects",
    "nopropagation-label",
    "quota-failure-policy",
    "suppress-object-tags",
    "unpropagated-annotation",
    "unpropagated-label",
];

/// The flags that are dropped, because they configure HNC's process or have no effect in Coppice.
const DROPPED: [&str; 17] = [
    "apiserver-qps-throttle",
    "cert-restart-on-secret-refresh",
    "enable-hrq",
    "enable-internal-cert-management",
    "enable-leader-election",
    "enable-stackdriver",
    "enable-test-log",
    "health-probe-bind-address",
    "hrq-sync-interval",
    "kubeconfig",
    "leader-election-id",
    "max-reconciles",
    "metrics-addr",
    "namespace",
    "no-webhooks",
    "webhook-server-port",
    "webhooks-only",
];

/// The boolean flags, which never take the next word as their value.
const BOOLEAN: [&str; 10] = [
    "cert-restart-on-secret-refresh",
    "debug-logs",
    "enable-hrq",
    "enable-internal-cert-management",
    "enable-leader-election",
    "enable-stackdriver",
    "enable-test-log",
    "no-webhooks",
    "suppress-object-tags",
    "webhooks-only",
];

/// HNC's flags, sorted by what happens to them. Each is one word, `--name` or `--name=value`.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Flags {
    pub carried: Vec<String>,
    pub dropped: Vec<String>,
    /// Unrecognized flags, and words that Go would not have parsed as flags.
    pub unknown: Vec<String>,
}

/// Parses and sorts flags. Like Go's `flag` package, it stops at the first word that is not a flag.
pub(crate) fn sort(words: &[String]) -> Flags {
    let (mut flags, mut words) = (Flags::default(), words.iter().peekable());
    while let Some(word) = words.next_if(|word| word.starts_with('-') && *word != "--") {
        let flag = word.trim_start_matches('-');
        let name = flag.split_once('=').map_or(flag, |(name, _)| name);
        let (list, is_known) = match name {
            _ if CARRIED.contains(&name) => (&mut flags.carried, true),
            _ if DROPPED.contains(&name) => (&mut flags.dropped, true),
            _ => (&mut flags.unknown, false),
        };
        let is_value = |next: &&String| match is_known {
            true => !BOOLEAN.contains(&name),
            false => !next.starts_with('-'),
        };
        list.push(match words.next_if(|next| name == flag && is_value(next)) {
            Some(value) => format!("--{name}={value}"),
            None => format!("--{flag}"),
        });
    }
    flags.unknown.extend(words.cloned());
    flags
}

/// Returns `flags` with those in `set`, which replace any of the same name.
pub(crate) fn overridden(flags: Vec<String>, set: &[String]) -> Vec<String> {
    let names = Vec::from_iter(set.iter().filter_map(|flag| Some(flag.split_once('=')?.0)));
    let (mut kept, mut words) = (Vec::new(), flags.into_iter());
    while let Some(word) = words.next() {
        match word.split_once('=') {
            Some((name, _)) if names.contains(&name) => {}
            None if names.contains(&&*word) => _ = words.next(),
            _ => kept.push(word),
        }
    }
    [&kept, set].concat()
}

/// The flags of a container that runs HNC's manager.
pub(crate) fn of_container(container: &Value) -> Result<Flags> {
    let mut words = strings(container, "/command");
    if !words.is_empty() {
        let program = words.remove(0);
        ensure!(program.ends_with("manager"), "it runs {program:?}, which hides the flags");
    }
    words.extend(strings(container, "/args"));
    for variable in elements(container, "/env") {
        if let Some(value) = variable.get("value").and_then(Value::as_str) {
            let reference = format!("$({})", text(variable, "/name"));
            words.iter_mut().for_each(|word| *word = word.replace(&reference, value));
        }
    }
    let flags = sort(&words);
    for word in flags.carried.iter().chain(&flags.unknown) {
        ensure!(!word.contains("$("), "the value of {word} is not in the Deployment");
    }
    Ok(flags)
}

impl Flags {
    /// Whether a boolean flag of HNC's was on.
    pub fn had(&self, name: &str) -> bool {
        let value = |flag: &String| match flag.strip_prefix("--")?.strip_prefix(name)? {
            "" => Some(true),
            rest => coppice_api::parse_bool(rest.strip_prefix('=')?).ok(),
        };
        self.dropped.iter().rev().find_map(value).unwrap_or(false)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn sorted(line: &str) -> [String; 3] {
        let flags = sort(&line.split(' ').map(String::from).collect::<Vec<_>>());
        [flags.carried, flags.dropped, flags.unknown].map(|list| list.join(" "))
    }

    #[test]
    fn flags_are_read_in_all_of_gos_spellings() {
        assert_eq!(
            sorted(
                "-excluded-namespace a --enable-hrq -namespace hnc -unpropagated-label=b -debug-logs"
            ),
            [
                "--excluded-namespace=a --unpropagated-label=b --debug-logs",
                "--enable-hrq --namespace=hnc",
                ""
            ]
        );
        assert_eq!(
            sorted("--apiserver-qps-throttle -1 --zap-level 2 --odd --nopropagation-label a=b"),
            ["--nopropagation-label=a=b", "--apiserver-qps-throttle=-1", "--zap-level=2 --odd"]
        );
    }

    #[test]
    fn what_hnc_never_read_is_not_carried() {
        assert_eq!(
            sorted("--enable-hrq true --excluded-namespace=a"),
            ["", "--enable-hrq", "true --excluded-namespace=a"]
        );
    }

    #[test]
    fn flags_that_cannot_be_seen_are_an_error() {
        let read = |container: Value| match of_container(&container) {
            Ok(flags) => flags.carried.join(" "),
            Err(error) => error.to_string(),
        };
        let (args, env) = (["--excluded-namespace=$(NS)"], json!([{"name": "NS", "value": "a"}]));
        assert_eq!(read(json!({"args": args, "env": env})), "--excluded-namespace=a");
        assert_eq!(
            read(json!({"args": args})),
            "the value of --excluded-namespace=$(NS) is not in the Deployment"
        );
        assert_eq!(
            read(json!({"command": ["sh", "-c", "/manager"]})),
            "it runs \"sh\", which hides the flags"
        );
    }
}
