//! Translates the `enforce` blocks and the quotas of `spec.rules`. What cannot be translated is left
//! out at the smallest unit that has a meaning of its own: a matcher, a key or an entry.

use coppice_api::{
    is_qualified_name,
    json::{elements, text},
    keys,
};
use serde_json::{Map, Value, json};

use crate::{
    elements_mut,
    references::{Context, map_strings},
    report::Remarks,
    schema::join,
};

const MATCHERS: [&str; 4] = [
    "workloads.registries",
    "workloads.schedulers",
    "services.externalNames.hostnames",
    "ingress.hostnames",
];
const FILLED: [&str; 2] = ["default", "managed"];

/// The fields of a rule that are carried over, but do not mean quite the same.
#[rustfmt::skip]
const DIFFERENCES: [(&str, &str); 6] = [
    ("namespaceSelector", "the team cannot change a label that a rule selects by"),
    ("audience", "CapsuleUser is everyone but administrators, Coppice and Kubernetes' own components, and Administrator is whoever may update every Tenant"),
    ("enforce.workloads.registries", "an image is also matched in full, as in docker.io/library/nginx:latest"),
    ("enforce.services.loadBalancers", "a deny or an audit matches every range that overlaps its own"),
    ("enforce.ingress", "under allow or deny, a defaultBackend is refused too"),
    ("enforce.metadata", "a valid label key is no pattern, so its dots match only dots; a version in apiGroups is ignored"),
];

struct Translator<'a, 'b> {
    /// Capsule's Tenant.
    original: &'a Value,
    action: String,
    remarks: &'a mut Remarks<'b>,
}

fn pointer(path: &str) -> String {
    format!("/{}", path.replace('.', "/"))
}

pub fn translate(tenant: &mut Value, original: &Value, remarks: &mut Remarks) {
    for (index, rule) in elements_mut(tenant, "/spec/rules").iter_mut().enumerate() {
        for (field, difference) in DIFFERENCES {
            if rule.pointer(&pointer(field)).is_some_and(|it| *it != json!({}) && *it != json!([]))
            {
                remarks.note(&format!("spec.rules[].{field}"), difference);
            }
        }
        if rule.get("namespaceSelector").is_some() && !elements(rule, "/quota").is_empty() {
            let why = "with a namespaceSelector, EACH selected namespace gets the full limit; they do not share it";
            remarks.note(&format!("spec.rules[{index}].quota"), why);
        }
        let action = text(rule, "/enforce/action").to_owned();
        Translator { original, action, remarks }.rule(rule, &format!("spec.rules[{index}]"));
    }
}

impl Translator<'_, '_> {
    fn rule(&mut self, rule: &mut Value, path: &str) {
        if let Some(audience) = rule.get_mut("audience") {
            // Without its audience, the rule would apply to everyone.
            if let Err(why) = self.render(audience, Context::literal(self.original)) {
                self.remarks.unsupported(&join(path, "audience"), why);
                rule.as_object_mut().map(|it| ["audience", "enforce"].map(|key| it.remove(key)));
            }
        }
        let (Some(enforce), path) = (rule.get_mut("enforce"), join(path, "enforce")) else {
            return;
        };
        for field in MATCHERS {
            self.retain(
                enforce.pointer_mut(&pointer(field)),
                &format!("{path}.{field}"),
                Self::matcher,
            );
        }
        let cidrs = "services.loadBalancers.cidrs";
        self.retain(
            enforce.pointer_mut(&pointer(cidrs)),
            &format!("{path}.{cidrs}"),
            |it, cidr, _| it.render(cidr, Context::literal(it.original)),
        );
        self.retain(enforce.get_mut("metadata"), &join(&path, "metadata"), Self::metadata);
        // Coppice refuses the parts that are left with nothing to match.
        if let Some(Value::Array(entries)) = enforce.get_mut("metadata") {
            let has = |entry: &Value, field| entry.get(field).is_some_and(|it| *it != json!({}));
            entries.retain(|it| has(it, "labels") || has(it, "annotations"));
        }
        if elements(enforce, "/ingress/hostnames").is_empty() {
            enforce.as_object_mut().and_then(|it| it.remove("ingress"));
        }
        if self.action == "audit" && enforce.pointer("/workloads/resources").is_some() {
            let why = "under audit, requests and limits are checked and not set";
            self.remarks.note(&format!("{path}.workloads.resources"), why);
        }
    }

    /// Translates each item of a list, and leaves out and reports those that fail.
    fn retain(
        &mut self,
        list: Option<&mut Value>,
        path: &str,
        translate: impl Fn(&mut Self, &mut Value, &str) -> Result<(), String>,
    ) {
        let (Some(Value::Array(items)), mut index) = (list, 0..) else { return };
        items.retain_mut(|item| {
            let path = format!("{path}[{}]", index.next().unwrap_or_default());
            translate(self, item, &path).map_err(|why| self.remarks.unsupported(&path, why)).is_ok()
        });
    }

    fn render(&self, json: &mut Value, context: Context<'_>) -> Result<(), String> {
        let value = |text: &str| match context.render(text)? {
            text if text.contains(['\t', '\n', '\r']) => {
                Err("a rule cannot have a tab or a line break in a value".to_owned())
            }
            text => Ok(text),
        };
        map_strings(json, &value, &|key| Ok(key.into()))
    }

    fn matcher(&mut self, matcher: &mut Value, _: &str) -> Result<(), String> {
        if elements(matcher, "/exact").is_empty() && text(matcher, "/exp").is_empty() {
            return Err("a matcher needs exact or exp".into());
        }
        self.render(matcher, Context::filled(self.original))
    }

    fn metadata(&mut self, entry: &mut Value, path: &str) -> Result<(), String> {
        for field in ["apiGroups", "kinds"] {
            let Some(list) = entry.get_mut(field) else { continue };
            self.render(list, Context::literal(self.original))?;
            for item in elements_mut(list, "") {
                let name = match item.as_str() {
                    Some("") if field == "apiGroups" => "v1",
                    name => name.unwrap_or_default(),
                };
                let name = name.strip_suffix("/*").unwrap_or(name);
                if name != "*" && name.contains('*') {
                    return Err(format!("{field} takes no pattern but \"*\", and has {name:?}"));
                }
                *item = name.into();
            }
        }
        let kinds = elements(entry, "/kinds").to_vec();
        for field in ["labels", "annotations"] {
            let Some(Value::Object(keys)) = entry.get_mut(field) else { continue };
            for (key, mut rule) in std::mem::take(keys) {
                let path = join(&join(path, field), &key);
                match self.key(&key, &mut rule, &kinds, &path) {
                    Ok(key) => keys.extend(key.map(|key| (key, rule))),
                    Err(why) => self.remarks.unsupported(&path, why),
                }
            }
        }
        Ok(())
    }

    /// Translates the rule for one key, and returns the key unless the rule has no effect.
    fn key(
        &mut self,
        key: &str,
        rule: &mut Value,
        kinds: &[Value],
        path: &str,
    ) -> Result<Option<String>, String> {
        let key = Context::literal(self.original).render(key)?;
        if keys::is_reserved(&key) {
            return Err("this key is Coppice's own, or Kubernetes'".into());
        }
        let had_values = !elements(rule, "/values").is_empty();
        self.retain(rule.get_mut("values"), &join(path, "values"), Self::matcher);
        let has_values = !elements(rule, "/values").is_empty();
        if had_values && !has_values {
            return Err("without its values, it would match every value".into());
        }
        let Value::Object(fields) = rule else { return Ok(Some(key)) };
        self.filled_values(fields, kinds, path)?;
        let is_filled = FILLED.iter().any(|it| fields.contains_key(*it));
        let mut is_required = fields.get("required") == Some(&true.into());
        if self.action != "allow" {
            match (has_values || is_filled, is_required) {
                (true, _) => {}
                // Without `required` it would forbid the key that its author wants.
                (false, true) => {
                    self.remarks
                        .note(path, "left out; in Capsule, required counts only under allow");
                    return Ok(None);
                }
                (false, false) => self
                    .remarks
                    .note(path, "without values it matches the key; in Capsule it matches nothing"),
            }
            fields.remove("required");
            is_required = false;
        }
        if (is_filled || is_required) && !is_qualified_name(&key.to_ascii_lowercase()) {
            return Err("required, default and managed need a key that is no pattern".into());
        }
        Ok(Some(key))
    }

    fn filled_values(
        &mut self,
        fields: &mut Map<String, Value>,
        kinds: &[Value],
        path: &str,
    ) -> Result<(), String> {
        for field in FILLED {
            let Some(value) = fields.get_mut(field) else { continue };
            self.render(value, Context::filled(self.original))?;
            if self.action == "audit" {
                self.remarks.unsupported(&join(path, field), "nothing is filled in under audit");
            } else if field == "managed" && kinds.iter().any(|kind| kind != "Namespace") {
                let why =
                    "except on Namespaces, managed is set at admission, and not on stored objects";
                self.remarks.note("spec.rules[].enforce.metadata", why);
            }
        }
        Ok(())
    }
}
