//! The validation rule that closes a CRD to new objects while its objects are counted or checked.
//!
//! The rule is part of the CRD, so the resourceVersion precondition of the delete or the upgrade
//! that follows also guarantees that the CRD is still closed.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};

use super::schema::{RULES, SCHEMA};
use crate::json::text;

const REMOVAL: &str = "this kind is being removed, since no PackageInstall claims it any longer";
const UPGRADE: &str = "this kind is being upgraded, so try again in a minute; until then it takes \
    no new object, and no change of ";
const ANY_FIELD: &str = "any field";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Fence {
    /// Denies new objects.
    Removal,
    /// Also denies a change of these top-level fields or, if there are none, of any but `metadata`.
    Upgrade(BTreeSet<String>),
}

fn schemas(spec: &mut Value) -> impl Iterator<Item = &mut Map<String, Value>> {
    let versions = spec.get_mut("versions").and_then(Value::as_array_mut).into_iter().flatten();
    versions.filter_map(|version| version.pointer_mut(SCHEMA)?.as_object_mut())
}

impl Fence {
    fn message(&self) -> String {
        match self {
            Self::Removal => REMOVAL.into(),
            Self::Upgrade(fields) if fields.is_empty() => [UPGRADE, ANY_FIELD].concat(),
            Self::Upgrade(fields) => {
                format!("{UPGRADE}{}", Vec::from_iter(fields.clone()).join(", "))
            }
        }
    }

    fn read(rule: &Value) -> Option<Self> {
        let message = text(rule, "/message");
        match message.strip_prefix(UPGRADE) {
            Some(ANY_FIELD) => Some(Self::Upgrade(BTreeSet::new())),
            Some(fields) => Some(Self::Upgrade(fields.split(", ").map(str::to_owned).collect())),
            None => (message == REMOVAL).then_some(Self::Removal),
        }
    }

    /// Returns a fence for an upgrade that changes these fields. Only those that operators really
    /// have are told apart, so that no name from a package reaches CEL.
    pub fn around(fields: BTreeSet<String>) -> Self {
        let are_usual = fields.iter().all(|field| ["spec", "status"].contains(&field.as_str()));
        Self::Upgrade(if are_usual { fields } else { BTreeSet::new() })
    }

    fn expression(&self, schema: &Map<String, Value>) -> String {
        const EXISTS: &str = "oldSelf.hasValue()";
        let Self::Upgrade(fields) = self else { return EXISTS.into() };
        // CEL cannot name a field that has no type.
        let is_typed = |field: &String| {
            schema.get("properties").and_then(|all| all.get(field)?.get("type")).is_some()
        };
        if fields.is_empty() || !fields.iter().all(is_typed) {
            return format!("{EXISTS} && self == oldSelf.value()");
        }
        let unchanged = |field: &String| {
            let [new, old] = ["self", "oldSelf.value()"].map(|object| format!("{object}.{field}"));
            format!(" && has({new}) == has({old}) && (!has({new}) || {new} == {old})")
        };
        EXISTS.to_owned() + &fields.iter().map(unchanged).collect::<String>()
    }

    /// Adds the rule to each version of a CRD's spec.
    pub fn close(&self, spec: &mut Value) {
        for schema in schemas(spec) {
            let rule = json!({"rule": self.expression(schema), "optionalOldSelf": true, "message": self.message()});
            if let Some(rules) = schema.entry(RULES).or_insert(json!([])).as_array_mut() {
                rules.push(rule);
            }
        }
    }

    /// Removes the rule from a CRD's spec, and returns it if every version had it.
    pub(super) fn open(spec: &mut Value) -> Option<Self> {
        let mut found = Vec::new();
        for schema in schemas(spec) {
            let rules = schema.get_mut(RULES).and_then(Value::as_array_mut);
            let ours =
                rules.and_then(|all| all.extract_if(.., |it| Self::read(it).is_some()).last());
            found.push(ours.as_ref().and_then(Self::read));
            schema.retain(|keyword, value| keyword != RULES || *value != json!([]));
        }
        found.into_iter().reduce(|one, other| one.filter(|it| Some(it) == other.as_ref()))?
    }
}
