//! Orders the objects of a shared controller. Each stage waits until the one before it is done, so a
//! binding never names a role or an account that someone else made.

use std::{collections::BTreeMap, sync::Arc};

use coppice_api::{Name, Resource, keys, rbac};

use super::{Resolver, found};
use crate::{
    query::{deletion, ownership},
    state::{
        applied::{Applied, Intent, Manifest},
        objects::is_available,
        packages::{Awaited, Bundle, ControllerState, Reply, Stored, Topic},
        temporary::{Purpose, WatchId},
    },
    types::{ObjectId, ObjectKey, ResourceVersion},
};

/// The order in which objects are created. They are deleted in the opposite order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    Namespace,
    Foundation,
    Bindings,
    Workloads,
    /// The objects of the package's own kinds, whose finalizers need the controller.
    OwnKinds,
    /// What makes the API server call the controller.
    Webhooks,
}

impl Stage {
    fn of(manifest: &Manifest, bundle: &Bundle) -> Self {
        match (manifest.group.as_str(), manifest.kind.as_str()) {
            ("", "Namespace") => Self::Namespace,
            (rbac::GROUP, "RoleBinding" | "ClusterRoleBinding") => Self::Bindings,
            _ if manifest.is_a_workload() => Self::Workloads,
            ("admissionregistration.k8s.io" | "apiregistration.k8s.io", _) => Self::Webhooks,
            _ if own_kind(bundle, manifest).is_some() => Self::OwnKinds,
            _ => Self::Foundation,
        }
    }
}

/// What is left of a controller that is being removed.
pub(super) enum Remains {
    Objects(Awaited),
    /// Only a Namespace, for which the CRDs do not wait.
    Namespace(ControllerState),
    Nothing,
}

/// A manifest, with what is known of its object.
struct Located<'a> {
    resource: Arc<Resource>,
    key: ObjectKey,
    /// The stored object, if it has this package's label.
    ours: Option<&'a Applied>,
}

enum Place<'a> {
    Unknown,
    NotServed,
    Unlisted(&'a str),
    Known(Located<'a>),
}

/// A controller's manifests with their places, by stage.
type Stages<'a> = Vec<(Stage, Vec<(&'a Arc<Manifest>, Place<'a>)>)>;

/// Returns the plural and whether it is namespaced, if the package itself defines the kind.
fn own_kind<'a>(bundle: &'a Bundle, manifest: &Manifest) -> Option<(&'a str, bool)> {
    let mut shapes = bundle.definitions.values().map(|it| &it.shape);
    let shape = shapes.find(|it| manifest.is_a(it.text("/group"), it.text("/names/kind")))?;
    Some((shape.text("/names/plural"), shape.is_namespaced()))
}

fn stages(bundle: &Bundle) -> BTreeMap<Stage, Vec<&Arc<Manifest>>> {
    let mut stages: BTreeMap<Stage, Vec<&Arc<Manifest>>> = BTreeMap::new();
    for manifest in &bundle.manifests {
        stages.entry(Stage::of(manifest, bundle)).or_default().push(manifest);
    }
    stages
}

impl<'a> Resolver<'a> {
    fn locate(&mut self, bundle: &Bundle, manifest: &Manifest) -> Place<'a> {
        self.resolution.needs_discovery = true;
        let catalog = &self.model.kinds.catalog;
        let served =
            catalog.kinds.iter().find(|it| manifest.is_a(&it.resource.group, &it.resource.kind));
        let served = served.map(|it| (it.resource.plural.as_str(), it.namespaced));
        let Some((plural, is_namespaced)) = own_kind(bundle, manifest).or(served) else {
            self.resolution.lacks_a_kind = true;
            let is_known =
                !catalog.kinds.is_empty() && !catalog.unavailable.contains(&manifest.group);
            return if is_known { Place::NotServed } else { Place::Unknown };
        };
        let resource =
            Arc::new(Resource::new(&manifest.group, &manifest.version, plural, &manifest.kind));
        let id =
            WatchId { resource: Arc::clone(&resource), purpose: Purpose::Applied(manifest.label) };
        let is_gone = self.model.temporary.find(&id).is_some_and(|(_, it)| it.is_gone());
        match self.watch(id) {
            None => Place::Unknown,
            Some(Err(_)) if is_gone => Place::NotServed,
            Some(Err(cause)) => Place::Unlisted(cause),
            Some(Ok((kind, watch))) => {
                let id = ObjectId {
                    namespace: is_namespaced.then(|| manifest.namespace.clone()),
                    name: manifest.name.clone(),
                };
                let ours = watch.applied.get(&id).filter(|it| it.owner == manifest.owner);
                Place::Known(Located { resource, key: ObjectKey::new(kind, id), ours })
            }
        }
    }

    /// Locates every manifest, so that all their watches start at once and keep running.
    fn locate_all(&mut self, bundle: &'a Bundle) -> Stages<'a> {
        let mut locate = |all: Vec<&'a Arc<Manifest>>| {
            all.into_iter().map(|it| (it, self.locate(bundle, it))).collect()
        };
        stages(bundle).into_iter().map(|(stage, all)| (stage, locate(all))).collect()
    }

    /// Applies a controller's objects, as far as the order allows.
    pub fn apply(&mut self, bundle: &'a Bundle) -> ControllerState {
        let stages = self.locate_all(bundle);
        let owned = |home: &'a Name| Some((home, ownership::is_in_a_team(self.model, home)?));
        if let Some((home, sign)) = bundle.homes().into_iter().find_map(owned) {
            return self.disarm(stages, home, sign);
        }
        for (stage, manifests) in stages {
            let (mut awaited, mut is_known) = (Vec::new(), true);
            for (manifest, place) in manifests {
                let title = manifest.title();
                match place {
                    Place::Unknown => is_known = false,
                    Place::NotServed => {
                        let api_version = [&*manifest.group, &manifest.version].join("/");
                        awaited.push(
                            format!(
                                "{title}, whose kind the cluster does not serve in {api_version}"
                            )
                            .into(),
                        );
                    }
                    Place::Unlisted(cause) => awaited
                        .push(format!("{title}, whose kind cannot be listed: {cause}").into()),
                    Place::Known(located) => {
                        awaited.extend(self.apply_one(stage, manifest, located))
                    }
                }
            }
            match awaited.into_iter().next() {
                _ if !is_known => return ControllerState::Unknown,
                Some(first) => return ControllerState::Applying(first),
                None => {}
            }
        }
        ControllerState::Serving
    }

    fn apply_one(
        &mut self,
        stage: Stage,
        manifest: &Arc<Manifest>,
        Located { key, ours, .. }: Located<'a>,
    ) -> Option<Awaited> {
        let title = manifest.title();
        if let (Stage::Namespace, None, Some(existing)) =
            (stage, ours, self.model.forest.namespace(&manifest.name))
        {
            return existing
                .terminating
                .then(|| format!("{title} to be deleted, and then created again").into());
        }
        if let Some(sign) = ownership::is_in_a_team(self.model, &key.namespace) {
            return Some(format!("{title}, whose namespace {:?} {sign}", key.namespace).into());
        }
        self.resolution.intents.insert(key.clone(), Intent::Apply(Arc::clone(manifest)));
        (!ours.is_some_and(|it| it.is_from(manifest)))
            .then_some(Awaited { what: title, key: Some(key) })
    }

    /// Removes the rights and the webhooks of a controller whose account a team could now use.
    fn disarm(&mut self, stages: Stages<'a>, home: &Name, sign: &str) -> ControllerState {
        let armed = stages
            .into_iter()
            .filter(|(stage, _)| matches!(stage, Stage::Bindings | Stage::Webhooks));
        for (manifest, place) in armed.flat_map(|(_, all)| all) {
            if let Place::Known(Located { key, .. }) = place {
                self.resolution.intents.insert(key, Intent::Delete(manifest.owner.clone()));
            }
        }
        ControllerState::NamespaceOwned(format!(
            "The controller's namespace {home:?} {sign}, so it has lost its rights and webhooks; an administrator must take it out of the team's tree"
        ))
    }

    /// Returns whether each Deployment is available, once all have been read.
    pub fn deployments(&mut self, bundle: &'a Bundle) -> Option<Vec<(Name, bool)>> {
        let state = |manifest: &Arc<Manifest>| match self.locate(bundle, manifest) {
            Place::Known(Located { ours: Some(it), .. }) => {
                Some((manifest.name.clone(), is_available(it.body.as_ref()?)))
            }
            Place::Known(_) => Some((manifest.name.clone(), false)),
            _ => None,
        };
        bundle.manifests.iter().filter(|it| it.is_a("apps", "Deployment")).map(state).collect()
    }

    /// Returns the versions of the objects of a CRD that the release itself ships.
    pub fn shipped(&mut self, bundle: &'a Bundle, stored: &Stored) -> Option<Vec<ResourceVersion>> {
        let (group, kind) = (stored.shape.text("/group"), stored.shape.text("/names/kind"));
        let mut versions = Vec::new();
        for manifest in bundle.manifests.iter().filter(|it| it.is_a(group, kind)) {
            match self.locate(bundle, manifest) {
                Place::Unknown => return None,
                Place::Known(located) => {
                    versions.extend(located.ours.map(|it| it.preconditions.revision))
                }
                Place::NotServed | Place::Unlisted(_) => {}
            }
        }
        Some(versions)
    }

    /// Deletes a version's objects, webhooks first, other than those that `successor` has too.
    pub fn remove(&mut self, bundle: &'a Bundle, successor: Option<&Bundle>) -> Remains {
        let is_kept = |manifest: &Manifest, key: &ObjectKey| {
            let is_same = |it: &Arc<Manifest>| {
                it.is_a(&manifest.group, &manifest.kind)
                    && it.name == key.name
                    && (key.namespace.is_empty() || it.namespace == key.namespace)
            };
            successor.is_some_and(|it| it.manifests.iter().any(is_same))
        };
        for (stage, manifests) in self.locate_all(bundle).into_iter().rev() {
            let mut remains = Vec::new();
            for (manifest, place) in manifests {
                let pending = |what: String| match stage {
                    Stage::Namespace => Remains::Namespace(ControllerState::Unknown),
                    _ => Remains::Objects(what.into()),
                };
                remains.extend(match place {
                    Place::NotServed => None,
                    Place::Unknown | Place::Unlisted(_) => {
                        Some(pending(format!("a list of the kind of {}", manifest.title())))
                    }
                    Place::Known(located) if is_kept(manifest, &located.key) => None,
                    Place::Known(located) if stage == Stage::Namespace => {
                        self.remove_namespace(bundle, manifest, located)
                    }
                    Place::Known(located) => self.delete(manifest, located).map(Remains::Objects),
                });
            }
            if let Some(first) = remains.into_iter().next() {
                return first;
            }
        }
        Remains::Nothing
    }

    /// Deletes an object, and returns `None` once a live read has shown that it is gone.
    fn delete(
        &mut self,
        manifest: &Manifest,
        Located { resource, key, ours }: Located<'a>,
    ) -> Option<Awaited> {
        let what = format!("{} to be deleted", manifest.title());
        if ours.is_some() {
            self.resolution.intents.insert(key.clone(), Intent::Delete(manifest.owner.clone()));
            return Some(Awaited { what, key: Some(key) });
        }
        let topic = Topic::Existence { resource, namespace: key.id().namespace };
        match self.ask(&key.name, topic, None).map(|answer| &answer.reply) {
            Some(Reply::Clear) => None,
            Some(Reply::Exists(_, owner)) if owner.as_ref() != Some(&manifest.owner) => None,
            _ => Some(what.into()),
        }
    }

    /// Deletes a Namespace that Coppice has made, once that would delete nothing of anyone else's.
    fn remove_namespace(
        &mut self,
        bundle: &Bundle,
        manifest: &Manifest,
        located: Located<'a>,
    ) -> Option<Remains> {
        let (model, name) = (self.model, &manifest.name);
        let Some(node) =
            model.forest.node(name).filter(|_| located.ours.is_some_and(|it| !it.terminating))
        else {
            let is_going = located.ours.is_some_and(|it| it.terminating);
            return self
                .delete(manifest, located)
                .filter(|_| !is_going)
                .map(|_| Remains::Namespace(ControllerState::Unknown));
        };
        let sign = ownership::is_used_by_a_team(model, name).unwrap_or(Some("is being read"));
        let mut hosted = model.packages.shared().filter(|(.., it)| it.home() == Some(name));
        let has_guest = hosted.any(|(other, it, _)| {
            *other != bundle.record.package && it.has_finalizer(keys::INSTALL_FINALIZER)
        });
        let why = match deletion::protection(model, node) {
            Some(_) => Some("is protected".to_owned()),
            None if has_guest => Some("another package's controller runs in".to_owned()),
            None if sign.is_some() => sign.map(str::to_owned),
            None => match self.contents(name) {
                Some(found) => found,
                None => return Some(Remains::Namespace(ControllerState::Unknown)),
            },
        };
        let is_abandoned =
            model.packages.package(&bundle.record.package).is_some_and(|it| it.terminating());
        match why {
            None => {
                Some(Remains::Namespace(ControllerState::Removing(self.delete(manifest, located))))
            }
            Some(_) if is_abandoned => None,
            Some(why) => Some(Remains::Namespace(ControllerState::NamespaceRemains(format!(
                "Its controller is gone, but not namespace {name:?}, which {why}; empty or delete it, or keep it by removing its label {}",
                keys::SHARED_PACKAGE
            )))),
        }
    }

    /// Describes something in a namespace that Kubernetes did not put there by itself. The outer
    /// `None` means that a list has not been answered yet.
    fn contents(&mut self, namespace: &Name) -> Option<Option<String>> {
        const INCIDENTAL: [&str; 5] =
            ["Event", "Lease", "Endpoints", "EndpointSlice", "HierarchyConfiguration"];
        let catalog = &self.model.kinds.catalog;
        if let Some(group) = catalog.unavailable.first() {
            self.resolution.lacks_a_kind = true;
            return Some(Some(format!("may hold objects of {group}, whose API is down")));
        }
        let kinds = catalog.kinds.iter().filter(|it| it.namespaced && it.is_stored);
        let mut all = Vec::new();
        for resource in
            kinds.map(|it| &it.resource).filter(|it| !INCIDENTAL.contains(&it.kind.as_str()))
        {
            all.push(self.holds_any(namespace, resource));
        }
        Some(all.into_iter().collect::<Option<Vec<_>>>()?.into_iter().flatten().next())
    }

    fn holds_any(&mut self, namespace: &Name, resource: &Arc<Resource>) -> Option<Option<String>> {
        let seeded = [
            (Resource::service_accounts(), "default"),
            (Resource::config_maps(), "kube-root-ca.crt"),
        ];
        let (resource, namespace, mut except) =
            (Arc::clone(resource), Some(namespace.clone()), Vec::new());
        if let Some((_, name)) = seeded.into_iter().find(|(it, _)| *it == *resource) {
            let topic =
                Topic::Existence { resource: Arc::clone(&resource), namespace: namespace.clone() };
            if let Reply::Exists(revision, _) = self.ask(&name.into(), topic, None)?.reply {
                except.push(revision);
            }
        }
        let kind = Name::from(resource.group_resource().to_string().as_str());
        let topic =
            Topic::FindObject { revision: ResourceVersion::default(), resource, namespace, except };
        match found(self.ask(&kind, topic, None))? {
            Ok(found) => Some(found.map(|_| format!("still holds {kind}"))),
            Err(_) => Some(Some(format!("may hold {kind}"))),
        }
    }
}
