//! Just enough of an API server: revisions, preconditions, finalizers and an event log.

use std::{collections::BTreeMap, sync::Arc};

use coppice_api::{Name, Resource, keys};
use coppice_core::{ApiKind, Catalog, Outcome, Preconditions, Request, ResourceVersion, Verb};
use serde_json::{Value, json};

pub const NAMESPACES: &str = "namespaces";
pub const CRDS: &str = "customresourcedefinitions";
pub const HIERARCHIES: &str = "hierarchyconfigurations";
pub const ANCHORS: &str = "subnamespaceanchors";
pub const CONFIGS: &str = "hncconfigurations";
pub const BINDINGS: &str = "rolebindings";
pub const SECRETS: &str = "secrets";
pub const POLICIES: &str = "networkpolicies";
pub const QUOTAS: &str = "hierarchicalresourcequotas";
pub const RESOURCE_QUOTAS: &str = "resourcequotas";
pub const TENANTS: &str = "tenants";
pub const TENANT_OWNERS: &str = "tenantowners";
pub const PACKAGES: &str = "packages";
pub const INSTALLS: &str = "packageinstalls";
/// The kind that the packages define.
pub const WIDGETS: &str = "widgets";
/// The kinds of a shared controller, in the order of their creation, and whether they are namespaced.
pub const SHIPPED: [(&str, &str, &str, bool); 5] = [
    ("", NAMESPACES, "Namespace", false),
    ("", "serviceaccounts", "ServiceAccount", true),
    ("rbac.authorization.k8s.io", "clusterrolebindings", "ClusterRoleBinding", false),
    ("apps", "deployments", "Deployment", true),
    (
        "admissionregistration.k8s.io",
        "validatingwebhookconfigurations",
        "ValidatingWebhookConfiguration",
        false,
    ),
];
pub const OWN_KINDS: [&str; 4] = [HIERARCHIES, ANCHORS, CONFIGS, QUOTAS];
pub const PROPAGATED: [&str; 3] = [BINDINGS, SECRETS, POLICIES];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id {
    pub plural: String,
    /// Empty for a cluster-scoped object.
    pub namespace: String,
    pub name: String,
}

pub fn id(plural: &str, namespace: &str, name: &str) -> Id {
    Id { plural: plural.into(), namespace: namespace.into(), name: name.into() }
}

pub fn crd(plural: &str) -> Id {
    id(CRDS, "", &format!("{plural}.{}", keys::GROUP))
}

/// The CRD without which the server does not serve a kind, if it has one.
pub fn definition_of(plural: &str) -> Option<Id> {
    match plural {
        WIDGETS => Some(id(CRDS, "", "widgets.example.com")),
        _ => OWN_KINDS.contains(&plural).then(|| crd(plural)),
    }
}

pub fn revision(object: &Value) -> ResourceVersion {
    object["metadata"]["resourceVersion"].as_str().unwrap().parse().unwrap()
}

pub fn is_terminating(object: &Value) -> bool {
    !object["metadata"]["deletionTimestamp"].is_null()
}

pub fn inherited_from(object: &Value) -> Option<&str> {
    object["metadata"]["labels"][keys::INHERITED_FROM].as_str()
}

pub fn is_provided(object: &Value) -> bool {
    object["metadata"]["labels"][keys::PROVIDER].is_string()
}

fn is_held(object: &Value) -> bool {
    object["metadata"]["finalizers"].as_array().is_some_and(|all| !all.is_empty())
}

/// One revision. `after` is `None` for a removal.
#[derive(Clone, Debug)]
pub struct Change {
    pub id: Id,
    pub revision: ResourceVersion,
    pub before: Option<Value>,
    pub after: Option<Value>,
}

pub type Objects = BTreeMap<Id, Value>;
type Refusal = (u16, &'static str);
/// Sees each object on its way in, and may change or refuse it.
pub type Admission = fn(&Id, &mut Value) -> Result<(), Refusal>;

#[derive(Clone, Default)]
pub struct Server {
    pub now: jiff::Timestamp,
    /// Whether a GET of one object fails, while lists and watches work.
    pub refuses_reads: bool,
    pub objects: Objects,
    pub log: Vec<Change>,
    pub admission: Option<Admission>,
}

impl Server {
    pub fn revision(&self) -> ResourceVersion {
        ResourceVersion(self.log.len() as u64)
    }

    pub fn serves(&self, plural: &str) -> bool {
        definition_of(plural).is_none_or(|crd| self.objects.contains_key(&crd))
    }

    /// Whether the kind's CRD has a validation rule, which only the one that closes it does here.
    pub fn is_closed(&self, plural: &str) -> bool {
        let definition = definition_of(plural).and_then(|crd| self.objects.get(&crd));
        definition.is_some_and(|crd| crd["spec"].to_string().contains("oldSelf"))
    }

    /// The packages' CRDs that Kubernetes has yet to serve.
    pub fn unestablished(&self) -> Vec<Id> {
        let new = self
            .all(CRDS)
            .filter(|(_, it)| it["spec"].is_object() && it["status"]["conditions"].is_null());
        new.map(|(id, _)| id.clone()).collect()
    }

    pub fn establish(&mut self, id: &Id) {
        let conditions = json!([{"type": "Established", "status": "True"}]);
        self.patch(id, &json!({"status": {"conditions": conditions}})).unwrap();
    }

    /// Notes in which version a widget is stored, and a CRD's objects may be.
    fn note_storage(&self, at: &Id, object: &mut Value) {
        let storage = |crd: &Value| {
            Some(crd["spec"]["versions"].as_array()?.iter().find(|it| it["storage"] == true)?["name"].clone())
        };
        if at.plural == WIDGETS {
            object["storedAs"] = storage(&self.objects[&definition_of(WIDGETS).unwrap()]).unwrap();
        } else if let Some(version) = storage(object) {
            let mut all =
                object["status"]["storedVersions"].as_array().cloned().unwrap_or_default();
            all.extend((!all.contains(&version)).then_some(version));
            object["status"]["storedVersions"] = all.into();
        }
    }

    pub fn catalog() -> Catalog {
        let kind = |group: &str, plural: &str| {
            Arc::new(ApiKind {
                resource: Arc::new(Resource::new(group, "v1", plural, plural)),
                singular: String::new(),
                namespaced: true,
                is_stored: true,
                has_status_subresource: false,
            })
        };
        let mut kinds = vec![kind("", SECRETS), kind("networking.k8s.io", POLICIES)];
        for (group, plural, name, namespaced) in SHIPPED {
            let resource = Arc::new(Resource::new(group, "v1", plural, name));
            kinds.push(Arc::new(ApiKind {
                resource,
                namespaced,
                ..ApiKind::clone(&kind(group, plural))
            }));
        }
        Catalog { kinds, unavailable: Vec::new() }
    }

    pub fn all<'a>(&'a self, plural: &'a str) -> impl Iterator<Item = (&'a Id, &'a Value)> {
        self.objects.iter().filter(move |(id, _)| id.plural == plural)
    }

    /// Revisions stand in for time, which only has to sort.
    fn timestamp(&self) -> Value {
        // The fraction keeps the timestamps of one second in order.
        json!(format!("{}.{:09}Z", self.now.strftime("%FT%T"), self.log.len()))
    }

    fn commit(&mut self, id: &Id, mut after: Option<Value>) -> ResourceVersion {
        let revision = ResourceVersion(self.revision().0 + 1);
        let before = match &mut after {
            Some(object) => {
                object["metadata"]["resourceVersion"] = json!(revision.to_string());
                self.objects.insert(id.clone(), object.clone())
            }
            None => self.objects.remove(id),
        };
        self.log.push(Change { id: id.clone(), revision, before, after });
        revision
    }

    pub fn create(&mut self, at: &Id, mut object: Value) -> Result<ResourceVersion, Refusal> {
        let holders = [
            (!at.namespace.is_empty()).then(|| id(NAMESPACES, "", &at.namespace)),
            definition_of(&at.plural),
        ];
        for holder in holders.iter().flatten() {
            if is_terminating(self.objects.get(holder).ok_or((404, "not found"))?) {
                return Err((403, "it is being terminated"));
            }
        }
        if at.plural == WIDGETS && self.is_closed(WIDGETS) {
            return Err((422, "this kind is being removed"));
        }
        self.admission.map_or(Ok(()), |admit| admit(at, &mut object))?;
        if self.objects.contains_key(at) {
            return Err((409, "already exists"));
        }
        let identity = json!({"metadata": {
            "name": at.name,
            "namespace": Name::non_empty(&at.namespace),
            "uid": format!("uid-{}", self.log.len()),
            "generation": 1,
            "creationTimestamp": self.timestamp(),
        }});
        json_patch::merge(&mut object, &identity);
        self.note_storage(at, &mut object);
        Ok(self.commit(at, Some(object)))
    }

    pub fn update(&mut self, id: &Id, mut new: Value) -> Result<ResourceVersion, Refusal> {
        let old = self.objects.get(id).ok_or((404, "not found"))?;
        if ["uid", "resourceVersion"].iter().any(|f| new["metadata"][f] != old["metadata"][f]) {
            return Err((409, "the object has been modified"));
        }
        self.admission.map_or(Ok(()), |admit| admit(id, &mut new))?;
        if old["roleRef"] != new["roleRef"]
            || old["immutable"] == true && old["data"] != new["data"]
        {
            return Err((422, "field is immutable"));
        }
        for field in ["namespace", "generation", "creationTimestamp"] {
            new["metadata"][field] = old["metadata"][field].clone();
        }
        self.note_storage(id, &mut new);
        if new == *old {
            return Ok(revision(old));
        }
        let has_status_subresource =
            [TENANTS, TENANT_OWNERS, PACKAGES, INSTALLS].contains(&&*id.plural);
        if new["spec"] != old["spec"] || new["status"] != old["status"] && !has_status_subresource {
            new["metadata"]["generation"] =
                json!(old["metadata"]["generation"].as_i64().unwrap() + 1);
        }
        if is_terminating(&new) && !is_held(&new) && ![NAMESPACES, CRDS].contains(&&*id.plural) {
            // As on a real server, the answer does not carry the revision of the removal.
            let last = revision(old);
            self.commit(id, None);
            return Ok(last);
        }
        Ok(self.commit(id, Some(new)))
    }

    pub fn patch(&mut self, id: &Id, patch: &Value) -> Result<ResourceVersion, Refusal> {
        let mut object = self.objects.get(id).ok_or((404, "not found"))?.clone();
        json_patch::merge(&mut object, patch);
        self.update(id, object)
    }

    pub fn delete(&mut self, id: &Id, seen: Option<&Preconditions>) -> Result<(), Refusal> {
        let mut object = self.objects.get(id).ok_or((404, "not found"))?.clone();
        if seen
            .is_some_and(|s| object["metadata"]["uid"] != *s.uid || revision(&object) != s.revision)
        {
            return Err((409, "precondition failed"));
        }
        self.admission.map_or(Ok(()), |admit| admit(id, &mut object.clone()))?;
        if !is_held(&object) && ![NAMESPACES, CRDS].contains(&&*id.plural) {
            self.commit(id, None);
        } else if !is_terminating(&object) {
            object["metadata"]["deletionTimestamp"] = self.timestamp();
            self.commit(id, Some(object));
        }
        Ok(())
    }

    /// What Kubernetes would delete next to finish off a terminating namespace or CRD.
    pub fn garbage(&self) -> Vec<Id> {
        let mut garbage = Vec::new();
        let holders = self.all(NAMESPACES).chain(self.all(CRDS));
        for (holder, _) in holders.filter(|(_, object)| is_terminating(object)) {
            let inside = |id: &Id| {
                id.namespace == holder.name || definition_of(&id.plural).as_ref() == Some(holder)
            };
            let contents: Vec<_> = self.objects.iter().filter(|(id, _)| inside(id)).collect();
            garbage.extend(contents.is_empty().then(|| holder.clone()));
            let standing = contents.into_iter().filter(|(_, object)| !is_terminating(object));
            garbage.extend(standing.map(|(id, _)| id.clone()));
        }
        garbage
    }

    /// The ResourceQuotas that Kubernetes has yet to count for.
    pub fn uncounted(&self) -> Vec<Id> {
        let behind = self
            .all(RESOURCE_QUOTAS)
            .filter(|(_, quota)| quota["spec"]["hard"] != quota["status"]["hard"]);
        behind.map(|(id, _)| id.clone()).collect()
    }

    pub fn count(&mut self, id: &Id) {
        self.patch(id, &json!({"status": {"hard": self.objects[id]["spec"]["hard"]}})).unwrap();
    }

    pub fn collect(&mut self, id: &Id) {
        if [NAMESPACES, CRDS].contains(&&*id.plural) {
            self.commit(id, None);
        } else {
            self.delete(id, None).unwrap();
        }
    }

    pub fn perform(&mut self, request: Request) -> Outcome {
        let (plural, namespace) = (&request.resource.plural, request.namespace.unwrap_or_default());
        let at = |name: &str| id(plural, &namespace, name);
        let list = |wanted: &dyn Fn(&Id, &Value) -> bool| {
            let items = (self.all(plural))
                .filter(|(id, object)| {
                    (namespace.is_empty() || id.namespace == *namespace) && wanted(id, object)
                })
                .map(|(id, object)| (Name::non_empty(&id.namespace), revision(object)));
            Outcome::Listed(self.revision(), items.collect())
        };
        let result = match request.verb {
            _ if !self.serves(plural) => Err((404, "the server could not find the resource")),
            Verb::Find(name) => Ok(list(&|id, _| id.name == *name)),
            Verb::Read(_) if self.refuses_reads => Err((500, "storage is corrupt")),
            Verb::Read(name) => (self.objects.get(&at(&name)).ok_or((404, "not found")))
                .map(|found| Outcome::Read(found.clone().into())),
            Verb::List | Verb::ListOne => Ok(list(&|_, _| true)),
            Verb::TryCreate(_) => Ok(Outcome::Written(self.revision())),
            Verb::ListSources => Ok(list(&|_, object| inherited_from(object).is_none())),
            Verb::ListProvided => {
                Ok(list(&|_, object| is_provided(object) && inherited_from(object).is_none()))
            }
            Verb::Create(body) => {
                let object = body.into_json();
                let generated = format!("generated-{}", self.log.len());
                let id = at(object["metadata"]["name"].as_str().unwrap_or(&generated));
                self.create(&id, object).map(Outcome::Written)
            }
            Verb::Update(name, body) => {
                self.update(&at(&name), body.into_json()).map(Outcome::Written)
            }
            Verb::Patch(name, body) | Verb::PatchStatus(name, body) => {
                self.patch(&at(&name), &body.into_json()).map(Outcome::Written)
            }
            Verb::Delete(name, seen) => {
                self.delete(&at(&name), Some(&seen)).map(|()| Outcome::Deleted)
            }
            Verb::Replace(name, seen, body) => (self.delete(&at(&name), Some(&seen)))
                .and_then(|()| self.create(&at(&name), body.into_json()))
                .map(Outcome::Written),
        };
        result.unwrap_or_else(|(code, message)| Outcome::Refused(code, message.into()))
    }
}
