//! A plain reading of `spec.rules`, which shares no code with the product.

use ipnet::IpNet;
use regex::Regex;

use super::*;

pub fn list(json: &Value) -> &[Value] {
    json.as_array().map_or(&[], Vec::as_slice)
}

fn is_listed(all: &Value, item: &str) -> bool {
    list(all).iter().any(|it| it == item)
}

/// An empty list leaves nothing out.
fn covers(all: &Value, item: &str) -> bool {
    list(all).is_empty() || is_listed(all, item)
}

fn fits(matcher: &Value, spellings: &[&str]) -> bool {
    let exp = matcher["exp"].as_str().map(|it| Regex::new(it).unwrap());
    let found = |it: &&str| {
        is_listed(&matcher["exact"], it) || exp.as_ref().is_some_and(|exp| exp.is_match(it))
    };
    spellings.iter().any(found) != (matcher["negate"] == true)
}

/// The `enforce` blocks of one tenant that cover a namespace and a caller.
pub struct Rules<'a>(pub Vec<&'a Value>);

impl Rules<'_> {
    /// `matches` is `None` for a rule that says nothing of the value's property.
    fn admits(&self, matches: impl Fn(&Value) -> Option<bool>) -> bool {
        let (mut verdict, mut has_allow) = (None, false);
        for rule in self.0.iter().filter(|it| it["action"] != "audit") {
            let Some(is_match) = matches(rule) else { continue };
            has_allow |= rule["action"] == "allow";
            verdict = is_match.then(|| rule["action"] == "allow").or(verdict);
        }
        verdict.unwrap_or(!has_allow)
    }

    /// Whether the entries at `pointer` admit a value.
    fn admits_by(&self, pointer: &str, test: impl Fn(&Value, bool) -> bool) -> bool {
        self.admits(|rule| {
            let entries = rule.pointer(pointer)?.as_array()?;
            Some(entries.iter().any(|it| test(it, rule["action"] == "allow")))
        })
    }

    pub fn admit(&self, kind: &str, object: &Value) -> bool {
        let spec = &object["spec"];
        self.metadata(kind, &object["metadata"]["labels"])
            && match kind {
                "Pod" => self.pod(spec),
                "Service" => self.service(spec),
                "Ingress" => list(&spec["rules"]).iter().all(|it| self.host(it["host"].as_str())),
                _ => true,
            }
    }

    fn pod(&self, spec: &Value) -> bool {
        let containers =
            [("containers", "pod/containers"), ("initContainers", "pod/initcontainers")]
                .map(|(field, target)| {
                    Vec::from_iter(list(&spec[field]).iter().map(|it| (it, target)))
                })
                .concat();
        let has = |side: &str, it: &Value| it["resources"][side].is_object();
        let class = if containers.iter().all(|(it, _)| has("limits", it)) {
            "Guaranteed"
        } else if containers.iter().any(|(it, _)| has("limits", it) || has("requests", it)) {
            "Burstable"
        } else {
            "BestEffort"
        };
        let scheduler = spec["schedulerName"].as_str().unwrap_or("default-scheduler");
        containers.iter().all(|(it, target)| self.image(it, target))
            && self.admits_by("/workloads/qosClasses", |it, _| it == class)
            && self.admits_by("/workloads/schedulers", |it, _| fits(it, &[scheduler]))
    }

    fn image(&self, container: &Value, target: &str) -> bool {
        let image = container["image"].as_str().unwrap();
        let full = if image.contains('/') {
            image.to_owned()
        } else {
            format!("docker.io/library/{image}")
        };
        let full = if image.contains(':') { full } else { full + ":latest" };
        let entry = |rule: &Value| {
            let entries = rule["workloads"]["registries"]
                .as_array()
                .filter(|_| covers(&rule["workloads"]["targets"], target))?;
            Some(entries.iter().find(|it| fits(it, &[image, &full])).cloned())
        };
        let winner =
            self.0.iter().rev().filter(|it| it["action"] != "audit").find_map(|it| entry(it)?);
        self.admits(|rule| Some(entry(rule)?.is_some()))
            && winner.is_none_or(|it| {
                covers(&it["policy"], container["imagePullPolicy"].as_str().unwrap())
            })
    }

    fn service(&self, spec: &Value) -> bool {
        let net = |it: &Value| it.as_str().unwrap().parse::<IpNet>().unwrap();
        let range = |range: Option<IpNet>| {
            self.admits_by("/services/loadBalancers/cidrs", |it, allows| match range {
                Some(range) => net(it).contains(&range) || !allows && range.contains(&net(it)),
                None => !allows,
            })
        };
        let ranges = list(&spec["loadBalancerSourceRanges"]);
        let port = |port: u64| {
            self.admits_by("/services/nodePorts/ports", |it, _| {
                (it["from"].as_u64()..=it["to"].as_u64()).contains(&Some(port))
            })
        };
        let name = |name: &str| {
            self.admits_by("/services/externalNames/hostnames", |it, _| {
                fits(it, &[name.trim_end_matches('.')])
            })
        };
        self.admits_by("/services/types", |it, _| *it == spec["type"])
            && (spec["type"] != "LoadBalancer"
                || ranges.iter().all(|it| range(Some(net(it))))
                    && (!ranges.is_empty() || range(None)))
            && list(&spec["ports"]).iter().filter_map(|it| it["nodePort"].as_u64()).all(port)
            && spec["externalName"].as_str().is_none_or(name)
    }

    fn host(&self, host: Option<&str>) -> bool {
        let entries = |rule: &Value| {
            rule["ingress"]["hostnames"]
                .as_array()
                .filter(|_| covers(&rule["ingress"]["types"], "Ingress"))
                .cloned()
        };
        match host {
            Some(host) => {
                self.admits(|rule| Some(entries(rule)?.iter().any(|it| fits(it, &[host]))))
            }
            None => self.0.iter().all(|it| it["action"] == "audit" || entries(it).is_none()),
        }
    }

    fn metadata(&self, kind: &str, labels: &Value) -> bool {
        let keys = |rule: &Value| {
            let part = &rule["metadata"][0];
            let is_about = (is_listed(&part["kinds"], kind) || is_listed(&part["kinds"], "*"))
                && (kind != "Ingress" || is_listed(&part["apiGroups"], "*"));
            part["labels"].as_object().filter(|_| is_about).cloned().unwrap_or_default()
        };
        let allowing = self.0.iter().filter(|it| it["action"] == "allow");
        let has_required = allowing
            .flat_map(|it| keys(it))
            .all(|(key, it)| it["required"] != true || labels[key].is_string());
        has_required
            && labels.as_object().into_iter().flatten().all(|(key, value)| {
                self.admits(|rule| {
                    let names = |pattern: &str| {
                        pattern
                            .strip_suffix('*')
                            .map_or(pattern == key, |stem| key.starts_with(stem))
                    };
                    let (_, it) = keys(rule)
                        .into_iter()
                        .find(|(pattern, it)| names(pattern) && *it != json!({"required": true}))?;
                    Some(
                        it["values"].is_null()
                            || list(&it["values"])
                                .iter()
                                .any(|it| fits(it, &[value.as_str().unwrap()])),
                    )
                })
            })
    }
}
