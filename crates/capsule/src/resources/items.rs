//! Translates one item of `spec.resources` for one Tenant.

use coppice_api::{
    json::{elements, text},
    keys, rbac,
};
use serde_json::{Map, Value, json};

use super::Surroundings;
use crate::{
    GROUP, NAMESPACE_LABEL,
    gaps::BOOKKEEPING,
    references::{Context, NAMESPACE, TENANT, map_strings},
    report::Remarks,
    selectors::{reword_entry, reword_policies},
};

/// The most entries that `spec.objects` can have.
const MOST_ENTRIES: usize = 64;
/// etcd stores no larger Tenant.
const MOST_BYTES: usize = 3 << 19;
/// These stand for the two names while a generator is parsed, since YAML gives braces a meaning.
const STAND_INS: [&str; 2] = ["coppice0tenant0name", "coppice0namespace0name"];

/// The Tenant that a resource is translated for.
pub struct Target<'a> {
    /// Capsule's Tenant.
    pub tenant: &'a Value,
    /// The namespace of a TenantResource, or `None` for a GlobalTenantResource.
    pub home: Option<&'a str>,
    /// Whether the tenant gets each object once.
    pub is_single: bool,
    /// Whether the resource selects other Tenants too.
    pub is_one_of_many: bool,
    pub surroundings: &'a Surroundings<'a>,
}

impl Target<'_> {
    /// Adds the item's entries to the Tenant's.
    pub fn add(&self, item: &Value, path: &str, entries: &mut Vec<Value>, remarks: &mut Remarks) {
        let shared = match self.shared_fields(item) {
            Ok(shared) => shared,
            Err(why) => return remarks.unsupported(path, why),
        };
        for field in ["namespacedItems", "rawItems", "generators"] {
            for (index, given) in elements(item, &format!("/{field}")).iter().enumerate() {
                let path = format!("{path}.{field}[{index}]");
                let (key, found) = match field {
                    "namespacedItems" => ("copyFrom", self.sources(given, &path, remarks)),
                    "rawItems" => ("manifest", self.raw(given, &path, remarks)),
                    _ => ("manifest", self.generated(text(given, "/template"), &path, remarks)),
                };
                let added = found.and_then(|found| {
                    found.into_iter().try_for_each(|object| {
                        self.check_kind(&object)?;
                        let mut entry = shared.clone();
                        entry.insert(key.into(), object);
                        push(entries, entry.into())
                    })
                });
                added.unwrap_or_else(|why| remarks.unsupported(&path, why));
            }
        }
    }

    fn context(&self) -> Context<'_> {
        let filled = Context::filled(self.tenant);
        Context { namespace: filled.namespace.filter(|_| !self.is_single), ..filled }
    }

    fn substitute(&self, json: &mut Value) -> Result<(), String> {
        let (values, keys) = (self.context(), Context::literal(self.tenant));
        map_strings(json, &|it| values.substitute(it), &|it| keys.substitute(it))
    }

    /// Returns the fields that all of the item's entries have.
    fn shared_fields(&self, item: &Value) -> Result<Map<String, Value>, String> {
        let mut shared = item.get("additionalMetadata").cloned().unwrap_or(json!({}));
        self.substitute(&mut shared)?;
        if self.is_single {
            crate::set(&mut shared, &["scope"], "Tenant".into());
        } else if let Some(mut selector) = item.get("namespaceSelector").cloned() {
            let literal = |it: &str| Context::literal(self.tenant).render(it);
            map_strings(&mut selector, &literal, &literal)?;
            crate::set(&mut shared, &["namespaceSelector"], selector);
            reword_entry(&mut shared, crate::name(self.tenant));
        }
        Ok(shared.as_object().cloned().unwrap_or_default())
    }

    fn raw(&self, item: &Value, path: &str, remarks: &mut Remarks) -> Result<Vec<Value>, String> {
        let mut manifest = item.clone();
        self.substitute(&mut manifest)?;
        if manifest.to_string().replace(TENANT, "").replace(NAMESPACE, "").contains("{{") {
            remarks.note(path, "other text in double braces stays, which Capsule removes");
        }
        Ok(vec![self.tidy(manifest, path, remarks)?])
    }

    fn generated(
        &self,
        template: &str,
        path: &str,
        remarks: &mut Remarks,
    ) -> Result<Vec<Value>, String> {
        let ([name, namespace], context) = (STAND_INS, self.context());
        let context =
            Context { name, namespace: context.namespace.and(Some(namespace)), ..context };
        let manifests = coppice_manifests::parse("the template", &context.render(template)?);
        let restore = |it: &str| Ok(it.replace(name, TENANT).replace(namespace, NAMESPACE));
        let restore_key = |it: &str| Context::literal(self.tenant).substitute(&restore(it)?);
        let translate = |mut manifest: Value| {
            map_strings(&mut manifest, &restore, &restore_key)?;
            self.tidy(manifest, path, remarks)
        };
        let manifests = manifests.map_err(|error| error.to_string())?;
        manifests.into_iter().map(|it| it.object).map(translate).collect()
    }

    fn tidy(
        &self,
        mut manifest: Value,
        path: &str,
        remarks: &mut Remarks,
    ) -> Result<Value, String> {
        let place = ["/metadata/namespace", "/metadata/name"].map(|at| text(&manifest, at));
        if self.is_single && self.is_one_of_many && !place.concat().contains(TENANT) {
            return Err("several tenants cannot share one object".into());
        }
        for field in ["finalizers", "ownerReferences"] {
            if !elements(&manifest, &format!("/metadata/{field}")).is_empty() {
                return Err(format!("an object of spec.objects cannot have {field}"));
            }
        }
        if let Some(Value::Object(metadata)) = manifest.get_mut("metadata") {
            metadata.retain(|key, value| {
                !value.is_null()
                    && (!BOOKKEEPING.contains(&&**key) || key == "namespace" && self.is_single)
            });
        }
        if reword_policies(&mut manifest, path, remarks) {
            remarks.note(
                path,
                format!("in namespace selectors, {NAMESPACE_LABEL} is now {}", keys::TENANT),
            );
        }
        let written = manifest.to_string();
        if written.contains(NAMESPACE_LABEL) {
            remarks
                .note(path, format!("it names {NAMESPACE_LABEL}, which new namespaces do not get"));
        }
        if written.len() > MOST_BYTES {
            Err("it is too large for a Tenant".into())
        } else {
            Ok(manifest)
        }
    }

    /// Checks the kind of a manifest or a source.
    fn check_kind(&self, object: &Value) -> Result<(), String> {
        let (group, kind) =
            (keys::prefix(text(object, "/apiVersion")).unwrap_or_default(), text(object, "/kind"));
        if group == GROUP {
            Err(format!("Capsule's {kind:?} has no effect without Capsule"))
        } else if [("", "Namespace"), ("apiextensions.k8s.io", "CustomResourceDefinition")]
            .contains(&(group, kind))
        {
            Err(format!("spec.objects cannot have a {kind}"))
        } else if self.home.is_some() && (group == rbac::GROUP || keys::is_our_group(group)) {
            // Capsule checks these against the rights of a ServiceAccount, and may have refused them.
            Err(format!(
                "a team's {kind:?} could give it more than it holds; review it, and add it to spec.objects"
            ))
        } else {
            Ok(())
        }
    }
}

fn push(entries: &mut Vec<Value>, entry: Value) -> Result<(), String> {
    match entries.contains(&entry) {
        true => {}
        false if entries.len() < MOST_ENTRIES => entries.push(entry),
        false => return Err(format!("a Tenant can have at most {MOST_ENTRIES} objects")),
    }
    Ok(())
}
