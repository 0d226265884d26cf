//! Checks that the CRDs' schemas, the Rust types and docs/api.md agree.

use std::{borrow::Cow, collections::BTreeSet, env, fmt::Write, fs, path::Path};

use schemars::{JsonSchema, Schema, SchemaGenerator, generate::SchemaSettings, json_schema};
use serde_json::Value;

use crate::{
    json::{elements, text},
    package::*,
    tenant::*,
    *,
};

const INTRODUCTION: &str = "# API reference

This page lists every field of Coppice's kinds. It is generated from the descriptions in the CRDs, which
`kubectl explain tenant.spec` shows too. In a path, `[]` stands for each item of a list, and `KEY` for each
entry of a map.
";

impl JsonSchema for Quantity {
    fn schema_name() -> Cow<'static, str> {
        "Quantity".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"x-kubernetes-int-or-string": true})
    }
}

fn definitions() -> Vec<Value> {
    DEFINITIONS
        .iter()
        .flat_map(|yaml| serde_saphyr::from_str::<Vec<Value>>(yaml).unwrap())
        .collect()
}

fn root(definition: &Value) -> &Value {
    &definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
}

/// The schemas of the spec and of the status, as the Rust types of a kind have them.
fn of_types(kind: &str) -> [Value; 2] {
    fn both<Spec: JsonSchema, Status: JsonSchema>() -> [Value; 2] {
        let settings = SchemaSettings::openapi3().with(|it| it.inline_subschemas = true);
        let mut generator = settings.into_generator();
        [generator.root_schema_for::<Spec>(), generator.root_schema_for::<Status>()]
            .map(Value::from)
    }
    match kind {
        "HierarchyConfiguration" => both::<HierarchySpec, HierarchyStatus>(),
        "SubnamespaceAnchor" => both::<AnchorSpec, AnchorStatus>(),
        "HNCConfiguration" => both::<ConfigSpec, ConfigStatus>(),
        "HierarchicalResourceQuota" => both::<QuotaSpec, QuotaStatus>(),
        "Tenant" => {
            let [mut spec, status] = both::<TenantSpec, TenantStatus>();
            json_patch::merge(&mut spec, &both::<options::Additions, ()>()[0]);
            [spec, status]
        }
        "TenantOwner" => both::<Owner, TenantOwnerStatus>(),
        "Package" => both::<PackageSpec, PackageStatus>(),
        "PackagePart" => [both::<PartSpec, ()>().into_iter().next().unwrap(), Value::Null],
        "PackageInstall" => both::<InstallSpec, InstallStatus>(),
        "SelfSubjectNamespaceReview" => both::<review::ReviewSpec, review::ReviewStatus>(),
        other => panic!("{other} has no Rust type"),
    }
}

fn type_of(schema: &Value) -> String {
    if schema["x-kubernetes-int-or-string"] == true {
        return "quantity".into();
    }
    // schemars gives an Option, and an enum whose variants have comments, as alternatives.
    if let Some(first) = ["/oneOf/0", "/anyOf/0"].iter().find_map(|at| schema.pointer(at)) {
        return type_of(first);
    }
    match text(schema, "/type") {
        "array" => format!("list of {}", type_of(&schema["items"])),
        "object" if schema["additionalProperties"].is_object() => {
            format!("map of {}", type_of(&schema["additionalProperties"]))
        }
        // The Rust types hold embedded objects as JSON.
        "" => "object".into(),
        other => other.into(),
    }
}

/// The schema at `path` and every field within it, parents first.
fn fields<'a>(path: &str, schema: &'a Value) -> Vec<(String, &'a Value)> {
    let within = [("items", "[]"), ("additionalProperties", ".KEY")];
    let within = within.iter().find_map(|(field, suffix)| Some((schema.get(field)?, *suffix)));
    let (inner, suffix) = within.unwrap_or((schema, ""));
    let properties = inner["properties"].as_object().into_iter().flatten();
    let nested = properties.flat_map(|(name, it)| fields(&format!("{path}{suffix}.{name}"), it));
    [(path.to_owned(), schema)].into_iter().chain(nested).collect()
}

fn spec_and_status([spec, status]: [&Value; 2]) -> Vec<(String, &Value)> {
    let mut all = [fields("spec", spec), fields("status", status)].concat();
    all.retain(|(_, schema)| !schema.is_null());
    all
}

fn fields_of(definition: &Value) -> Vec<(String, &Value)> {
    spec_and_status(["spec", "status"].map(|part| &root(definition)["properties"][part]))
}

#[test]
fn each_crd_has_the_fields_of_its_rust_types() {
    let mut differences = Vec::new();
    for definition in definitions() {
        let kind = text(&definition, "/spec/names/kind");
        let typed = of_types(kind);
        let [stored, typed] =
            [fields_of(&definition), spec_and_status(typed.each_ref())].map(|all| {
                BTreeSet::from_iter(
                    all.iter().map(|(path, it)| format!("{kind} {path}: {}", type_of(it))),
                )
            });
        differences.extend(stored.difference(&typed).map(|it| format!("only in the CRD: {it}")));
        differences.extend(typed.difference(&stored).map(|it| format!("only in Rust: {it}")));
    }
    // `Ledger` is released and cannot gain a field, so the core reads this one itself.
    differences.retain(|it| !it.contains(" status.ledger.allowances"));
    let on_purpose = [
        // A subject can be pasted from a RoleBinding, and its kind already implies the group.
        "only in the CRD: Tenant spec.additionalRoleBindings[].subjects[].apiGroup: string",
        "only in the CRD: Tenant spec.rules[].permissions.bindings[].subjects[].apiGroup: string",
        // The objects are untyped in Rust, and the CRD only requires a kind.
        "only in the CRD: Package spec.objects[].kind: string",
    ];
    assert_eq!(differences, on_purpose);
}

#[test]
fn every_field_has_a_description() {
    for definition in definitions() {
        for (path, schema) in fields_of(&definition) {
            assert_ne!(
                text(schema, "/description"),
                "",
                "{} {path}",
                definition["metadata"]["name"]
            );
        }
    }
}

#[test]
fn the_api_reference_is_up_to_date() {
    let as_text = |schema: &Value| {
        text(schema, "/description").replace('|', r"\|").replace('<', r"\<").replace('*', r"\*")
    };
    let mut page = INTRODUCTION.to_owned();
    for definition in definitions() {
        let [kind, group, version, scope] = ["names/kind", "group", "versions/0/name", "scope"]
            .map(|at| text(&definition, &format!("/spec/{at}")));
        let scope = if scope == "Cluster" { "cluster-scoped" } else { "namespaced" };
        let about = as_text(root(&definition));
        writeln!(page, "\n## {kind}\n\n`{group}/{version}`, {scope}. {about}\n").unwrap();
        page += "| Field | Type | Description |\n|---|---|---|\n";
        for (path, schema) in fields_of(&definition) {
            let values = Vec::from_iter(
                elements(schema, "/enum").iter().map(|it| format!("`{}`", text(it, ""))),
            );
            let r#type = if values.is_empty() { type_of(schema) } else { values.join(", ") };
            let default = schema.get("default").map(|it| format!(" Default: `{it}`."));
            let (about, default) = (as_text(schema), default.unwrap_or_default());
            writeln!(page, "| `{path}` | {type} | {about}{default} |").unwrap();
        }
    }
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/api.md");
    if env::var_os("COPPICE_WRITE_DOCS").is_some() {
        fs::write(&file, &page).unwrap();
    }
    let is_current = fs::read_to_string(file).is_ok_and(|stored| stored == page);
    assert!(is_current, "run this test with COPPICE_WRITE_DOCS=1 to write docs/api.md again");
}
