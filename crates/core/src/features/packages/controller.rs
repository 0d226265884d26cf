//! The producer of a package's controller, in the namespace that installed it.

use coppice_api::{Name, keys};
use serde_json::{Value, json};

use crate::{
    json::text,
    plan::{DesiredObject, Producer, Since, SyncRequirement},
    query::sources::Sources,
    state::{
        Model,
        forest::{Lineage, Node},
        objects::{KnownKind, Object, Provider},
        packages::{Install, title},
    },
    types::Stream,
};

/// Produces each installed package's own objects, such as its controller's Deployment.
pub(crate) struct PackageControllers;

impl Producer for PackageControllers {
    fn provider(&self) -> Option<Provider> {
        Some(Provider::Package)
    }

    fn names(&self, model: &Model, node: &Node, kind: Stream) -> Vec<Name> {
        let Some(kind) = model.kinds.known_in(kind) else { return Vec::new() };
        let records =
            model.packages.installs_in(&node.name).filter_map(|(_, install)| install.record());
        let objects =
            records.filter_map(|r| model.packages.bundle_of(r)).flat_map(|b| b.objects.keys());
        objects.filter(|(of, _)| *of == kind).map(|(_, name)| name.clone()).collect()
    }

    fn desired(
        &self,
        model: &Model,
        kind: Stream,
        lineage: &Lineage<'_>,
        name: &str,
    ) -> Option<DesiredObject> {
        let kind = model.kinds.known_in(kind)?;
        let (store, namespace) = (&model.packages, &lineage.node.name);
        let (_, watched) = model.kinds.find(kind)?;
        let is_present = watched.objects.get(namespace, name).and_then(Object::provider)
            == Some(Provider::Package);
        let holds = |install: &&Install| {
            install.record().is_some_and(|record| record.objects.contains(&title(kind, name)))
        };
        let holders: Vec<&Install> =
            store.installs_in(namespace).map(|(_, it)| it).filter(holds).collect();
        // An install must not displace a copy that an ancestor propagates under the same name.
        if !is_present && holders.is_empty() || Sources::of(watched).reach(model, lineage, name) {
            return None;
        }
        let mut bundles = holders.iter().filter_map(|install| store.bundle_of(install.record()?));
        let object = bundles.find_map(|bundle| bundle.objects.get(&(kind, name.into())));
        let is_paused = holders.iter().any(|install| install.is_paused());
        let mut needs = SyncRequirement::sources(Stream::Installs, &[lineage.node], Since::Marked);
        needs.extend(SyncRequirement::definition(model, Stream::Installs));
        Some(DesiredObject {
            fields: object.map(|object| render(kind, object, namespace, is_paused)),
            // Leave the object alone if its Package, or the PackageInstall CRD itself, was deleted.
            stays: object.is_none() && !holders.is_empty()
                || model.definition(Stream::Installs).is_none(),
            needs,
            ..DesiredObject::nothing(self)
        })
    }
}

fn render(kind: KnownKind, object: &Value, namespace: &Name, is_paused: bool) -> Value {
    let mut object = object.clone();
    json_patch::merge(
        &mut object,
        &json!({"metadata": {"labels": {keys::MANAGED_BY: keys::COPPICE}}}),
    );
    if kind == KnownKind::Deployment && is_paused {
        json_patch::merge(&mut object, &json!({"spec": {"replicas": 0}}));
    }
    for subject in object.get_mut("subjects").and_then(Value::as_array_mut).into_iter().flatten() {
        if text(subject, "/kind") == "ServiceAccount" && text(subject, "/namespace").is_empty() {
            json_patch::merge(subject, &json!({"namespace": namespace}));
        }
    }
    object
}
