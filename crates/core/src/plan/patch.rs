//! Merge patches that are conditional on a resourceVersion.

use std::collections::BTreeMap;

use coppice_api::Condition;
use jiff::Timestamp;
use serde_json::{Map, Value, json};

use crate::types::{Body, Preconditions, conditions};

/// The merge patch that turns one map into another.
pub(crate) fn map_changes<T: PartialEq + serde::Serialize>(
    stored: &BTreeMap<String, T>,
    wanted: BTreeMap<String, T>,
) -> Map<String, Value> {
    let removed = stored.keys().filter(|&key| !wanted.contains_key(key));
    let mut changes: Map<String, Value> = removed.map(|key| (key.clone(), Value::Null)).collect();
    let changed = wanted.into_iter().filter(|(key, value)| stored.get(key) != Some(value));
    changes.extend(changed.map(|(key, value)| (key, json!(value))));
    changes
}

/// A merge patch. It leaves alone the fields that we do not know.
#[derive(Debug, Default)]
pub(crate) struct Patch(Map<String, Value>);

impl Patch {
    pub fn set(&mut self, section: &str, field: &str, value: Value) {
        let section = self.0.entry(section).or_insert_with(|| json!({}));
        if let Some(fields) = section.as_object_mut() {
            fields.insert(field.to_owned(), value);
        }
    }

    /// Sets a list field to `wanted`, or removes it if that is empty. Returns whether it differed.
    pub fn set_list<T: PartialEq + serde::Serialize>(
        &mut self,
        (section, field): (&str, &str),
        stored: &[T],
        wanted: &[T],
    ) -> bool {
        if stored != wanted {
            self.set(section, field, json!((!wanted.is_empty()).then_some(wanted)));
        }
        stored != wanted
    }

    /// Sets `status.conditions` from `ready`, and brings `status.observedGeneration` up to date.
    pub fn set_readiness(
        &mut self,
        ready: Condition,
        generation: i64,
        stored: (i64, &[Condition]),
        now: Timestamp,
    ) {
        self.set_conditions(
            conditions::observed(ready, generation, stored.1, now),
            generation,
            stored,
        );
    }

    /// Sets `status.conditions` and `status.observedGeneration`.
    pub fn set_conditions(
        &mut self,
        wanted: Vec<Condition>,
        generation: i64,
        (observed_generation, stored): (i64, &[Condition]),
    ) {
        self.set_list(("status", "conditions"), stored, &wanted);
        if observed_generation != generation {
            self.set("status", "observedGeneration", json!(generation));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn on(mut self, seen: &Preconditions) -> Option<Body> {
        if self.is_empty() {
            return None;
        }
        json_patch::merge(self.0.entry("metadata").or_insert(Value::Null), &seen.to_json());
        Some(Value::Object(self.0).into())
    }

    /// Returns the result of applying the patch to an empty object.
    pub fn into_object(self) -> Value {
        let mut object = json!({});
        json_patch::merge(&mut object, &Value::Object(self.0));
        object
    }
}
