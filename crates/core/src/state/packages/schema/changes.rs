//! Finds the changes between two specs of a CRD. A change counts unless it is known to only widen
//! the schema, or to say the same in other words.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{
    KEEPS_UNKNOWN, RULES, SCHEMA, is_implied, keeps_unknown, keyword, place, properties,
    rules::Rules,
    shape::{converts, flagged, version},
    source,
};
use crate::{
    json::{elements, text},
    types::conditions::shorten,
};

#[derive(Debug)]
pub(super) struct Change {
    pub text: String,
    /// The old and the new version whose schemas differ, or `None` if no object is affected.
    pub schemas: Option<[String; 2]>,
    /// The top-level field that the change is in, or `None` if it is to the whole object.
    pub field: Option<String>,
}

#[derive(Default)]
pub(super) struct Walk {
    pub changes: Vec<Change>,
    rules: Rules,
    /// The versions whose schemas are being compared.
    versions: [String; 2],
}

impl Walk {
    pub fn specs(&mut self, old: &Value, new: &Value) {
        for (pointer, field) in [("/scope", "spec.scope"), ("/names/kind", "spec.names.kind")] {
            let [before, after] = [old, new].map(|spec| text(spec, pointer));
            if before != after {
                self.outside_schemas(format!("{field} changes from {before:?} to {after:?}"));
            }
        }
        if converts(old) && !converts(new) {
            self.outside_schemas("the conversion webhook is removed".into());
        }
        for before in elements(old, "/versions") {
            if let Some(after) = version(new, text(before, "/name")) {
                self.subresources(before, after);
                self.schemas(before, after);
            }
        }
        // Without a conversion webhook, objects lose the fields that the storage version lacks.
        if let Some((before, after)) = flagged(old, "storage").zip(flagged(new, "storage")).next()
            && before.get("name") != after.get("name")
            && !converts(new)
        {
            self.schemas(before, after);
        }
    }

    fn outside_schemas(&mut self, text: String) {
        self.changes.push(Change { text, schemas: None, field: None });
    }

    fn subresources(&mut self, old: &Value, new: &Value) {
        let both = |pointer: &str| [old, new].map(|v| v.pointer(pointer).filter(|v| !v.is_null()));
        let ([had_status, has_status], [had_scale, has_scale]) =
            (both("/subresources/status"), both("/subresources/scale"));
        let [was_selectable, is_selectable] = [old, new].map(|v| elements(v, "/selectableFields"));
        for (differs, what) in [
            (
                had_status.is_some() != has_status.is_some(),
                "subresources.status is added or removed",
            ),
            (had_scale.is_some() && had_scale != has_scale, "subresources.scale changes"),
            (!includes(is_selectable, was_selectable, true), "selectableFields loses an entry"),
        ] {
            if differs {
                self.outside_schemas(format!("in {}, {what}", text(old, "/name")));
            }
        }
    }

    fn schemas(&mut self, old: &Value, new: &Value) {
        self.versions = [old, new].map(|version| text(version, "/name").to_owned());
        let [old, new] = [old, new].map(|version| version.pointer(SCHEMA).unwrap_or(&Value::Null));
        self.node(old, new, "");
    }

    fn note(&mut self, path: &str, what: String) {
        let text = match &self.versions {
            [from, to] if from == to => format!("in {from}, {what}"),
            [from, to] => format!("as storage moves from {from} to {to}, {what}"),
        };
        let field = path.split(['.', '[']).nth(1).map(str::to_owned);
        let (text, schemas) = (shorten(&text, 400), Some(self.versions.clone()));
        self.changes.push(Change { text, schemas, field });
    }

    /// Compares two schema nodes recursively. The JSON parser has already limited their depth.
    fn node(&mut self, old: &Value, new: &Value, path: &str) {
        for name in keywords(old, new) {
            match (name, keyword(old, name), keyword(new, name)) {
                (_, before, after) if before == after => {}
                ("properties", ..) => self.fields(old, new, path),
                ("required", ..) => {
                    let known = elements(old, "/required");
                    for field in elements(new, "/required").iter().filter(|f| !known.contains(f)) {
                        let path = format!("{path}.{}", text(field, ""));
                        self.note(&path, format!("{path} becomes required"));
                    }
                }
                (RULES, ..) => {
                    for rule in self.rules.added(Some(old), new) {
                        let rule = shorten(source(rule), 120);
                        self.note(path, format!("{} gets the rule {rule}", place(path)));
                    }
                }
                ("items" | "additionalProperties", Some(before), Some(after))
                    if before.is_object() && after.is_object() =>
                {
                    self.node(before, after, &format!("{path}[*]"));
                }
                (_, Some(before), Some(after)) if agree(before, after, is_data(name)) => {}
                _ if widens(name, old, new) => {}
                (_, before, after) => {
                    let [before, after] = [before, after]
                        .map(|value| value.map_or("none".into(), |v| shorten(&v.to_string(), 80)));
                    let place = place(path);
                    self.note(path, format!("{name} of {place} changes from {before} to {after}"));
                }
            }
        }
    }

    fn fields(&mut self, old: &Value, new: &Value, path: &str) {
        let field = |schema: &'_ Value, name: &str| schema.get("properties")?.get(name).map(drop);
        for (name, before) in properties(old) {
            let inner = format!("{path}.{name}");
            match new.get("properties").and_then(|fields| fields.get(name)) {
                Some(after) => self.node(before, after, &inner),
                None if is_implied(new, path, name) => {}
                None => self.note(&inner, format!("{inner} is missing")),
            }
        }
        for (name, after) in properties(new).filter(|(name, _)| field(old, name).is_none()) {
            let inner = format!("{path}.{name}");
            if is_implied(old, path, name) {
                // Of these, a schema can only limit the object's name.
                if properties(after).any(|(_, it)| keywords(it, it).iter().any(is_a_limit)) {
                    self.note(&inner, format!("{inner} gets a schema"));
                }
            } else if keeps_unknown(old) {
                self.note(&inner, format!("{inner} gets a schema, where any value was kept"));
            }
        }
    }
}

fn is_a_limit(keyword: &&str) -> bool {
    !["type", "description"].contains(keyword)
}

fn includes(all: &[Value], some: &[Value], are_data: bool) -> bool {
    some.iter().all(|one| all.iter().any(|other| agree(one, other, are_data)))
}

fn is_data(keyword: &str) -> bool {
    ["default", "enum"].contains(&keyword)
}

/// Whether two values are equal apart from the API server's normalization of numbers and defaults.
pub(super) fn agree(old: &Value, new: &Value, are_data: bool) -> bool {
    match (old, new) {
        (Value::Number(old), Value::Number(new)) => old.as_f64() == new.as_f64(),
        (Value::Array(old), Value::Array(new)) => {
            old.len() == new.len() && old.iter().zip(new).all(|(a, b)| agree(a, b, are_data))
        }
        (Value::Object(_), Value::Object(_)) => {
            keywords(old, new).into_iter().all(|name| {
                match [old, new].map(|it| if are_data { it.get(name) } else { keyword(it, name) }) {
                    [Some(before), Some(after)] => agree(before, after, are_data || is_data(name)),
                    [before, after] => before == after,
                }
            })
        }
        _ => old == new,
    }
}

fn keywords<'a>(old: &'a Value, new: &'a Value) -> BTreeSet<&'a str> {
    let schemas = [old, new].into_iter().filter_map(Value::as_object);
    schemas.flat_map(|schema| schema.keys()).map(String::as_str).collect()
}

/// Whether every value that meets a keyword of the old schema node meets it in the new one.
pub(super) fn widens(name: &str, old: &Value, new: &Value) -> bool {
    const INT_OR_STRING: &str = "x-kubernetes-int-or-string";
    let (before, after) = (keyword(old, name), keyword(new, name));
    let [had, has] = [before, after].map(|value| value.map_or(&[][..], |v| elements(v, "")));
    let [was, is] = [before, after].map(|value| value.map_or("", |v| text(v, "")));
    let bounds = before.and_then(Value::as_f64).zip(after.and_then(Value::as_f64));
    let takes_both = keyword(new, INT_OR_STRING).is_some();
    let only_types = || has.iter().all(|it| keywords(it, it).into_iter().eq(["type"]));
    match name {
        // These affect no object, or only how server-side apply merges one.
        "description" | "title" | "example" | "externalDocs" | "x-kubernetes-map-type" => true,
        "nullable" | KEEPS_UNKNOWN | INT_OR_STRING => before.is_none(),
        "default" | "items" | "additionalProperties" | "x-kubernetes-embedded-resource" => false,
        "type" => match (was, is) {
            ("integer", "number") => true,
            ("integer" | "string", "") if takes_both => true,
            (_, "") => keyword(new, KEEPS_UNKNOWN).is_some(),
            _ => false,
        },
        _ if after.is_none() => true,
        // Generators differ in whether they spell out what int-or-string means.
        "anyOf" if takes_both && has.len() == 2 && only_types() => true,
        _ if before.is_none() => name == "format" && ["int64", "double", "password"].contains(&is),
        "minimum" | "minLength" | "minItems" | "minProperties" => {
            bounds.is_some_and(|(a, b)| b <= a)
        }
        "maximum" | "maxLength" | "maxItems" | "maxProperties" => {
            bounds.is_some_and(|(a, b)| b >= a)
        }
        "multipleOf" => bounds.is_some_and(|(old, new)| old % new == 0.0),
        "enum" | "x-kubernetes-list-map-keys" => includes(has, had, true),
        "anyOf" => includes(has, had, false),
        "allOf" => includes(had, has, false),
        "oneOf" => had.len() == has.len() && includes(has, had, false) && includes(had, has, false),
        "format" => matches!((was, is), ("int32", "int64") | ("float", "double")),
        "pattern" => meaning(was).is_some_and(|it| Some(it) == meaning(is)),
        _ => false,
    }
}

/// Parses a pattern, so that two spellings compare equal. As in Go, `\d` and `\w` are ASCII.
fn meaning(pattern: &str) -> Option<regex_syntax::hir::Hir> {
    regex_syntax::ParserBuilder::new().unicode(false).utf8(false).build().parse(pattern).ok()
}
