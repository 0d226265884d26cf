//! The names, versions and fields of the CRDs.

use std::process::Command;

use super::*;

/// What users can rely on, and the fields that they must give.
#[derive(Default)]
struct Surface {
    offered: BTreeSet<String>,
    /// Each with the path of the object that it is in.
    required: BTreeSet<(String, String)>,
    /// The fields that have an enum. Any other takes every value.
    enumerated: BTreeSet<String>,
}

impl Surface {
    fn of(objects: &[Value]) -> Self {
        let mut surface = Self::default();
        for spec in objects.iter().filter(|it| it["kind"] == CRD.2).map(|it| &it["spec"]) {
            let names = &spec["names"];
            for version in elements(&spec["versions"]).filter(|it| it["served"] == true) {
                let kind = [&spec["group"], &version["name"], &names["kind"]].map(text).join("/");
                let aliases = ["shortNames", "categories"].map(|field| elements(&names[field]));
                let known_as =
                    aliases.into_iter().flatten().chain([&names["plural"], &spec["scope"]]);
                surface.offered.extend(known_as.map(|name| format!("{kind} is {name}")));
                let subresources = entries(&version["subresources"]);
                surface.offered.extend(subresources.map(|(name, _)| format!("{kind}/{name}")));
                surface.add(&version["schema"]["openAPIV3Schema"], &kind);
            }
        }
        surface
    }

    fn add(&mut self, schema: &Value, path: &str) {
        self.offered.insert(path.to_owned());
        let keywords = [
            "type",
            "default",
            "x-kubernetes-int-or-string",
            "x-kubernetes-preserve-unknown-fields",
        ];
        for (keyword, value) in entries(schema).filter(|(it, _)| keywords.contains(&it.as_str())) {
            self.offered.insert(format!("{path} has the {keyword} {value}"));
        }
        self.offered.extend(elements(&schema["enum"]).map(|value| format!("{path} takes {value}")));
        self.enumerated.extend(schema.get("enum").map(|_| path.to_owned()));
        self.required.extend(elements(&schema["required"]).map(|it| (path.to_owned(), text(it))));
        for (name, field) in entries(&schema["properties"]) {
            self.add(field, &format!("{path}.{name}"));
        }
        for inner in [&schema["items"], &schema["additionalProperties"]] {
            if inner.is_object() {
                self.add(inner, &format!("{path}[]"));
            }
        }
    }
}

#[test]
fn every_released_field_is_still_defined_and_none_is_newly_required() {
    let manifests = output(Command::new(COPPICE).args(["install", "--dry-run", "-o", "yaml"]));
    let current = Surface::of(&serde_saphyr::from_multiple(&manifests.success()).unwrap());
    let released = Surface::of(&stored::read(&fixture("installation.yaml")));
    assert!(released.offered.contains("coppice.dev/v1alpha1/Tenant.spec.owners[].name"));

    let added = current.required.difference(&released.required);
    let in_old_objects = added.filter(|(path, _)| released.offered.contains(path));
    let required: Vec<String> = in_old_objects.map(|(path, it)| format!("{path}.{it}")).collect();
    assert_none("newly required", &required);
    let mut lost = lost(released.offered, &current.offered);
    lost.retain(|it| {
        it.split_once(" takes ").is_none_or(|(path, _)| current.enumerated.contains(path))
    });
    assert_none("no longer true", &lost);
}
