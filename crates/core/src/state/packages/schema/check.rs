//! Finds what a new schema would do to one stored object.

use coppice_api::Resource;
use serde_json::{Map, Value};

use super::{
    changes::{agree, widens},
    is_implied, keeps_unknown, keyword, of_field, place, properties,
    rules::Rules,
    source,
    validation::{meets, missing},
};
use crate::{json::text, types::conditions::shorten};

/// An object's further harms are left out, so that a team cannot make the list large.
const MAX_HARMS: usize = 5;

/// The check of a CRD's objects, as they are read at one API version.
#[derive(Debug)]
#[non_exhaustive]
pub struct Check {
    /// Where to read the objects.
    pub resource: Resource,
    /// Pairs of an old and a new schema.
    schemas: Vec<[Value; 2]>,
    rules: Rules,
}

/// What a new schema would do to one object.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Impact {
    /// How the object would become invalid, lose a field or change its meaning. None quotes a value.
    pub harms: Vec<String>,
    /// Whether it has a field whose default changes. The value may not be stored, but only filled
    /// in on each read.
    pub(crate) relies_on_default: bool,
}

impl Impact {
    fn harm(&mut self, what: String) {
        let what = shorten(&what, 240);
        if self.harms.len() < MAX_HARMS && !self.harms.contains(&what) {
            self.harms.push(what);
        }
    }
}

impl Check {
    pub(super) fn new(resource: Resource, schemas: Vec<[Value; 2]>) -> Self {
        Self { resource, schemas, rules: Rules::default() }
    }

    /// Checks one object. What is wrong with it under the old schema already does not count.
    pub fn impact(&self, object: &Value) -> Impact {
        let mut impact = Impact::default();
        for [old, new] in &self.schemas {
            self.visit(object, Some(old), new, "", &mut impact);
        }
        impact
    }

    /// `old` is `None` where the old schema kept any value.
    fn visit(
        &self,
        value: &Value,
        old: Option<&Value>,
        new: &Value,
        path: &str,
        found: &mut Impact,
    ) {
        if value.is_null() {
            if keyword(new, "nullable").is_none() {
                found.harm(format!("would lose the null in {path}"));
            }
            return;
        }
        self.validate(value, old, new, path, found);
        match (value, new.get("items")) {
            (Value::Object(fields), _) => self.visit_fields(fields, old, new, path, found),
            (Value::Array(items), Some(after)) => {
                for (index, item) in items.iter().enumerate() {
                    let before = old.and_then(|it| it.get("items"));
                    self.visit(item, before, after, &format!("{path}[{index}]"), found);
                }
            }
            _ => {}
        }
    }

    fn validate(
        &self,
        value: &Value,
        old: Option<&Value>,
        new: &Value,
        path: &str,
        found: &mut Impact,
    ) {
        let place = place(path);
        let mut judge = |verdict: Option<bool>, what: &str| match verdict {
            Some(true) => {}
            Some(false) => found.harm(format!("would fail {what} of {place}")),
            None => found.harm(format!("cannot be checked against {what} of {place}")),
        };
        let is_tighter = |name: &&String| {
            !["properties", "items", "additionalProperties", "required"].contains(&name.as_str())
                && old.is_none_or(|old| old.get(name) != new.get(name) && !widens(name, old, new))
        };
        for name in new.as_object().into_iter().flat_map(Map::keys).filter(is_tighter) {
            judge(meets(&self.rules, value, new, name), &format!("the {name}"));
        }
        // An exclusive bound may have moved while its flag has not.
        for flag in ["exclusiveMinimum", "exclusiveMaximum"] {
            judge(meets(&self.rules, value, new, flag), &format!("the {flag}"));
        }
        for rule in self.rules.added(old, new) {
            let name =
                Some(text(rule, "/message")).filter(|it| !it.is_empty()).unwrap_or(source(rule));
            judge(
                self.rules.holds(rule, value, new),
                &format!("the rule {:?}", shorten(name, 100)),
            );
        }
        let was_missing =
            |name: &str| old.is_some_and(|old| missing(value, old).any(|it| it == name));
        for name in missing(value, new).filter(|name| value.is_object() && !was_missing(name)) {
            found.harm(format!("lacks the required {path}.{name}"));
        }
    }

    fn visit_fields(
        &self,
        fields: &Map<String, Value>,
        old: Option<&Value>,
        new: &Value,
        path: &str,
        found: &mut Impact,
    ) {
        for (name, value) in fields {
            let (inner, before) = (format!("{path}.{name}"), old.and_then(|it| of_field(it, name)));
            let after = of_field(new, name);
            match after {
                Some(after) if is_implied(new, path, name) => {
                    for (name, after) in properties(after) {
                        let before = before.and_then(|it| of_field(it, name));
                        if let Some(value) = value.get(name) {
                            self.validate(value, before, after, &format!("{inner}.{name}"), found);
                        }
                    }
                }
                Some(after) => self.visit(value, before, after, &inner, found),
                None if keeps_unknown(new) || is_implied(new, path, name) => {}
                None => found.harm(format!("would lose {inner}")),
            }
            let [was, is] = [before, after].map(|it| it?.get("default"));
            found.relies_on_default |= was.is_some() && was != is;
        }
        for (name, after) in properties(new).filter(|(name, _)| !fields.contains_key(*name)) {
            let before = old.and_then(|it| of_field(it, name));
            // A field that is new has had no meaning that its default could change.
            let had_a_meaning = before.is_some() || old.is_none_or(keeps_unknown);
            let stays = |default: &&Value| {
                before.and_then(|it| it.get("default")).is_some_and(|it| agree(it, default, true))
            };
            if had_a_meaning && after.get("default").is_some_and(|it| !stays(&it)) {
                found.harm(format!("would get a default in {path}.{name}"));
            }
        }
    }
}
