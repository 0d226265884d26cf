//! Finds where manifests name the namespace that they were rendered for, and rewrites those places
//! whose meaning is certain.

use coppice_api::Name;
use serde_json::{Value, json};

use super::portable::home;
use crate::{
    json::{elements, text},
    types::conditions::{quoted, shorten},
};

/// The variable through which a container's arguments get the namespace of its Pod.
const VARIABLE: &str = "COPPICE_NAMESPACE";

/// Something that a package's publisher should know about one object.
#[derive(Debug)]
#[non_exhaustive]
pub struct Remark {
    /// The object's index among the manifests.
    pub index: usize,
    /// A sentence that names the object.
    pub text: String,
}

impl Remark {
    pub(super) fn new(index: usize, object: &Value, what: &str) -> Self {
        let name = quoted(text(object, "/metadata/name"));
        Self { index, text: format!("{} {name} {what}", text(object, "/kind")) }
    }
}

/// Returns the namespace that the manifests were rendered for.
pub fn rendered_for(objects: &[Value]) -> Option<Name> {
    let names = |kind: &'static str| {
        objects
            .iter()
            .filter(move |it| text(it, "/kind") == kind)
            .map(|it| text(it, "/metadata/name"))
    };
    // `helm template` often names it only in a subject or a webhook's Service.
    let subjects = (objects.iter().flat_map(|it| elements(it, "/subjects")))
        .filter(|it| names("ServiceAccount").any(|name| name == text(it, "/name")))
        .map(|it| text(it, "/namespace"));
    let services = (objects.iter().flat_map(|it| elements(it, "/webhooks")))
        .map(|it| text(it, "/clientConfig/service/namespace"));
    let mut all =
        [home(objects)].into_iter().chain(subjects).chain(services).chain(names("Namespace"));
    all.find_map(Name::non_empty)
}

/// A string in a manifest.
struct Site<'a> {
    /// Where it is, such as `.spec.containers[0].args[1]`.
    path: &'a str,
    /// What says what it is: its key, its variable's name, or the flag before it.
    label: &'a str,
    text: &'a mut String,
}

/// Visits the strings of a manifest, apart from a CRD's schemas. The parser has limited its depth.
fn visit(json: &mut Value, path: &str, label: &str, each: &mut dyn FnMut(Site<'_>)) {
    match json {
        Value::String(text) => each(Site { path, label, text }),
        Value::Array(items) => {
            let mut flag = None;
            for (index, item) in items.iter_mut().enumerate() {
                visit(item, &format!("{path}[{index}]"), flag.as_deref().unwrap_or(label), each);
                flag = item
                    .as_str()
                    .filter(|it| it.starts_with('-') && !it.contains('='))
                    .map(str::to_owned);
            }
        }
        Value::Object(fields) => {
            let named =
                fields.get("name").or(fields.get("key")).and_then(Value::as_str).map(str::to_owned);
            for (key, value) in fields.iter_mut().filter(|(key, _)| *key != "openAPIV3Schema") {
                let label =
                    named.as_deref().filter(|_| ["value", "values"].contains(&key.as_str()));
                visit(value, &format!("{path}.{key}"), label.unwrap_or(key), each);
            }
        }
        _ => {}
    }
}

impl Site<'_> {
    /// Splits `--flag=value`, or returns the label and the whole text.
    fn setting(&self) -> (&str, &str) {
        self.text
            .split_once('=')
            .filter(|_| self.text.starts_with('-'))
            .unwrap_or((self.label, self.text))
    }

    /// Returns the text with `to` in place of each `from` that is surely a namespace.
    fn moved(&self, from: &str, to: &str) -> Option<String> {
        let (name, value) = self.setting();
        let is_a_namespace =
            name.to_lowercase().contains("namespace") || name == "kubernetes.io/metadata.name";
        let moved = if value == from && is_a_namespace {
            [self.text.strip_suffix(from)?, to].concat()
        } else if let Some(rest) =
            value.strip_prefix(&format!("{from}/")).filter(|_| name.contains("inject-ca-from"))
        {
            format!("{to}/{rest}")
        } else if let Some(host) =
            value.strip_suffix(&format!(".{from}")).filter(|_| name == "dnsNames")
        {
            format!("{host}.{to}")
        } else {
            let forms = |it: &str| [format!(".{it}.svc"), format!("system:serviceaccount:{it}:")];
            let pairs = forms(from).into_iter().zip(forms(to));
            pairs.fold(self.text.clone(), |text, (old, new)| text.replace(&old, &new))
        };
        (moved != *self.text).then_some(moved)
    }

    /// Whether the text may name the namespace. An operator is often named after its namespace, so
    /// the fields that hold other names do not count.
    fn may_name(&self, namespace: &str) -> bool {
        const OTHER_NAMES: [&str; 7] = [
            ".labels.",
            ".matchLabels.",
            ".selector.",
            ".rules[",
            ".image",
            ".subjects[",
            ".roleRef.",
        ];
        let is_word = |it: char| it.is_alphanumeric() || ['-', '_'].contains(&it);
        let has_it = |line: &str| line.split(|it| !is_word(it)).any(|word| word == namespace);
        let in_context = |line: &str| {
            line.to_lowercase().contains("namespace") && has_it(line)
                || line.contains(&format!(".{namespace}.svc"))
        };
        let (_, value) = self.setting();
        let is_listed = value.split(',').any(|it| it.trim() == namespace);
        let is_qualifier = value.starts_with(&format!("{namespace}/"))
            || value.contains(&format!(".{namespace}:"));
        let is_other = OTHER_NAMES.iter().any(|it| self.path.contains(it))
            || self.path.ends_with(".name")
            || self.path.ends_with("Name")
            || self.path == ".metadata.namespace";
        !is_other && (is_listed || is_qualifier || self.text.lines().any(in_context))
    }

    fn describe(&self) -> String {
        let (name, _) = self.setting();
        let place = if self.path.ends_with(name) {
            self.path.into()
        } else {
            format!("{name} ({})", self.path)
        };
        shorten(&place, 200)
    }
}

fn leftovers(objects: &mut [Value], from: &str, consequence: &str) -> Vec<Remark> {
    let mut remarks = Vec::new();
    for (index, object) in objects.iter_mut().enumerate() {
        let mut places = Vec::new();
        visit(object, "", "", &mut |site| {
            places.extend(site.may_name(from).then(|| site.describe()))
        });
        let remark = |place| {
            Remark::new(
                index,
                object,
                &format!("may name namespace {from:?} in {place}, {consequence}"),
            )
        };
        remarks.extend(places.into_iter().map(remark));
    }
    remarks
}

/// Moves a release from the namespace that it was rendered for to `to`.
pub(super) fn relocate(objects: &mut [Value], to: &Name) -> Vec<Remark> {
    let Some(from) = rendered_for(objects).filter(|from| from != to) else { return Vec::new() };
    for object in objects.iter_mut() {
        if text(object, "/kind") == "Namespace" && text(object, "/metadata/name") == &*from {
            json_patch::merge(object, &json!({"metadata": {"name": to}}));
        }
        visit(object, "", "", &mut |site| {
            if let Some(moved) = site.moved(&from, to) {
                *site.text = moved;
            }
        });
    }
    leftovers(objects, &from, &format!("which stays as it is; render the release for {to:?} if so"))
}

/// Finds the settings that limit a shared controller to its own namespace.
pub(super) fn narrow_watches(objects: &mut [Value], home: &Name) -> Vec<Remark> {
    let mut remarks = Vec::new();
    for (index, object) in objects.iter_mut().enumerate() {
        let mut places = Vec::new();
        visit(object, "", "", &mut |site| {
            let (name, value) = site.setting();
            let is_limit = name.to_lowercase().contains("watch") || name == "--namespaces";
            places.extend((is_limit && *value == **home).then(|| site.describe()));
        });
        let variables = elements(object, "/spec/template/spec/containers")
            .iter()
            .flat_map(|it| elements(it, "/env"));
        let own = variables
            .filter(|it| text(it, "/valueFrom/fieldRef/fieldPath") == "metadata.namespace");
        let names = own.map(|it| text(it, "/name"));
        places.extend(
            names
                .filter(|it| it.contains("WATCH") || *it == "STRIMZI_NAMESPACE")
                .map(|it| shorten(it, 200)),
        );
        let what = |place| {
            format!(
                "is told by {place} to watch only {home:?}, where no team is; render it for the whole cluster"
            )
        };
        remarks.extend(places.into_iter().map(|place| Remark::new(index, object, &what(place))));
    }
    remarks
}

/// Makes the variables and arguments that name the namespace `from` take that of their Pod, so that
/// each team's controller gets its own. Returns those places, and the others that may name it.
pub fn follow_install(objects: &mut [Value], from: &Name) -> Vec<Remark> {
    let mut remarks = Vec::new();
    for (index, object) in objects.iter_mut().enumerate() {
        let mut places = Vec::new();
        for list in ["containers", "initContainers"] {
            let containers = object.pointer_mut(&format!("/spec/template/spec/{list}"));
            for container in containers.and_then(Value::as_array_mut).into_iter().flatten() {
                places.extend(follow_pod(container, from));
            }
        }
        let what = |place| format!("gets the install's namespace in {place}, in place of {from:?}");
        remarks.extend(places.into_iter().map(|place| Remark::new(index, object, &what(place))));
    }
    remarks.extend(leftovers(objects, from, "which is the same for every install"));
    remarks
}

fn follow_pod(container: &mut Value, from: &str) -> Vec<String> {
    let (reference, mut places) = (format!("$({VARIABLE})"), Vec::new());
    for field in ["env", "command", "args"] {
        let Some(settings) = container.get_mut(field) else { continue };
        visit(settings, "", field, &mut |site| {
            if let Some(moved) = site.moved(from, &reference) {
                places.push(shorten(site.setting().0, 200));
                *site.text = moved;
            }
        });
    }
    let own_namespace = json!({"fieldRef": {"fieldPath": "metadata.namespace"}});
    let mut variables = elements(container, "/env").to_vec();
    for variable in variables.iter_mut().filter(|it| text(it, "/value") == reference) {
        json_patch::merge(variable, &json!({"value": null, "valueFrom": own_namespace}));
    }
    if json!([variables, container.get("command"), container.get("args")])
        .to_string()
        .contains(&reference)
    {
        // A variable can refer only to those before it.
        variables.insert(0, json!({"name": VARIABLE, "valueFrom": own_namespace}));
    }
    if !places.is_empty() {
        json_patch::merge(container, &json!({"env": variables}));
    }
    places
}

#[cfg(test)]
mod tests {
    use super::*;

    fn deployment(container: Value) -> Value {
        json!({"kind": "Deployment", "metadata": {"name": "db", "namespace": "db"}, "spec": {"template": {"spec": {"serviceAccountName": "db", "containers": [container]}}}})
    }

    fn texts(remarks: Vec<Remark>) -> Vec<String> {
        remarks.into_iter().map(|it| it.text).collect()
    }

    #[test]
    fn a_teams_controller_gets_its_own_namespace_and_the_publisher_hears_of_the_rest() {
        let env =
            json!([{"name": "WATCH_NAMESPACE", "value": "db"}, {"name": "SCOPE", "value": "db"}]);
        let args = [
            "--namespace",
            "db",
            "--leader-namespace=db",
            "--url=http://api.db.svc:80",
            "--mode=dbx",
        ];
        let config = json!({"kind": "ConfigMap", "metadata": {"name": "c"}, "data": {"a": "x: 1\nnamespaces: [db]", "b": "use db"}});
        let mut objects =
            [deployment(json!({"name": "db", "image": "db/db", "env": env, "args": args})), config];
        let remarks = texts(follow_install(&mut objects, &"db".into()));

        let container = &objects[0]["spec"]["template"]["spec"]["containers"][0];
        let own = json!({"fieldRef": {"fieldPath": "metadata.namespace"}});
        assert_eq!(
            container["env"],
            json!([{"name": VARIABLE, "valueFrom": own}, {"name": "WATCH_NAMESPACE", "valueFrom": own}, env[1]])
        );
        let followed = args.map(|it| it.replace("db", "$(COPPICE_NAMESPACE)"));
        assert_eq!(container["args"], json!([&followed[..4], &[args[4].to_owned()]].concat()));
        assert_eq!(remarks.len(), 6, "{remarks:#?}");
        assert!(
            remarks[0].contains("gets the install's namespace in WATCH_NAMESPACE"),
            "{remarks:#?}"
        );
        assert!(remarks[4].contains("may name namespace \"db\" in SCOPE"), "{remarks:#?}");
        assert!(
            remarks[5].starts_with("ConfigMap \"c\" may name namespace \"db\" in .data.a"),
            "{remarks:#?}"
        );
    }

    #[test]
    fn a_shared_controller_that_watches_its_pods_namespace_draws_a_warning() {
        let own = |name: &str| json!({"name": name, "valueFrom": {"fieldRef": {"fieldPath": "metadata.namespace"}}});
        let mut objects =
            [deployment(json!({"env": [own("POD_NAMESPACE"), own("WATCH_NAMESPACE")]}))];
        let [remark] = &texts(narrow_watches(&mut objects, &"db".into()))[..] else { panic!() };
        assert!(remark.contains("told by WATCH_NAMESPACE to watch only"), "{remark}");
    }

    #[test]
    fn a_release_moves_to_another_namespace_with_all_that_points_at_it() {
        let selector = |name: &str| json!({"matchExpressions": [{"key": "kubernetes.io/metadata.name", "values": [name]}]});
        let release = |it: &str| {
            let mut operator = deployment(json!({"args": [format!("--webhook-namespace={it}")]}));
            operator["metadata"]["namespace"] = json!(it);
            [
                operator,
                json!({"kind": "Namespace", "metadata": {"name": it}}),
                json!({"metadata": {"namespace": "kube-system"}, "subjects": [{"name": "db", "namespace": it}]}),
                json!({"metadata": {"annotations": {"cert-manager.io/inject-ca-from": format!("{it}/db")}},
                    "webhooks": [{"clientConfig": {"service": {"name": "db", "namespace": it}}, "namespaceSelector": selector(it)}]}),
                json!({"spec": {"dnsNames": [format!("db.{it}"), format!("db.{it}.svc.cluster.local")]}}),
                json!({"schema": {"openAPIV3Schema": {"default": {"namespace": "db"}}}}),
            ]
        };
        let mut objects = release("db");
        assert_eq!(texts(relocate(&mut objects, &"ops".into())), [""; 0]);
        assert_eq!(objects, release("ops"));
    }
}
