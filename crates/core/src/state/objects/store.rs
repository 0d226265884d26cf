//! The objects of one propagated kind, by namespace.

use std::{collections::BTreeMap, sync::Arc};

use coppice_api::Name;
use serde_json::Value;

use super::{
    content::Content,
    eligibility::{Exclusion, Offer},
    holders::Holders,
    per_kind::Seal,
    provided::Provider,
};
use crate::types::{Digest, Fingerprint, IndexMap, Preconditions, ResourceVersion};

#[derive(Debug)]
pub(crate) struct Object {
    pub preconditions: Preconditions,
    pub terminating: bool,
    pub seal: Seal,
    /// Whether it is a Role with rules, or a RoleBinding with subjects.
    pub grants_access: bool,
    pub holders: Option<Box<Holders>>,
    /// Fields that are other controllers' and that an update must not drop.
    pub foreign: Option<Arc<Value>>,
    pub provenance: Provenance,
}

#[derive(Debug)]
pub(crate) enum Provenance {
    /// A user's own object, and its offer if it may be copied.
    Source(Result<Box<Offer>, Exclusion>),
    Copy {
        from: Name,
        digest: Digest,
        /// What we sent to get this. It differs from `digest` if admission changed it on the way.
        stands_for: Digest,
    },
    /// Made from a spec of ours, and for descendants a source like any other.
    Provided { provider: Provider, digest: Digest, stands_for: Digest, offer: Option<Box<Offer>> },
}

impl Object {
    pub fn inherited_from(&self) -> Option<&Name> {
        match &self.provenance {
            Provenance::Copy { from, .. } => Some(from),
            Provenance::Source(_) | Provenance::Provided { .. } => None,
        }
    }

    pub fn provider(&self) -> Option<Provider> {
        match self.provenance {
            Provenance::Provided { provider, .. } => Some(provider),
            Provenance::Source(_) | Provenance::Copy { .. } => None,
        }
    }

    pub fn is_copy(&self) -> bool {
        self.inherited_from().is_some()
    }

    /// Whether it is Coppice's to change and to delete.
    pub fn is_ours(&self) -> bool {
        !matches!(self.provenance, Provenance::Source(_))
    }

    pub fn is_copy_of(&self, content: &Content) -> bool {
        matches!(self.provenance,
            Provenance::Copy { digest, stands_for, .. } | Provenance::Provided { digest, stands_for, .. }
            if [digest, stands_for].contains(&content.digest) || digest == content.claimed)
    }

    pub fn mirrors(&self, source: &Self) -> bool {
        source.offer().is_some_and(|offer| self.is_copy_of(&offer.content))
    }

    pub fn offer(&self) -> Option<&Offer> {
        match &self.provenance {
            Provenance::Source(offer) => offer.as_deref().ok(),
            Provenance::Provided { offer, .. } => offer.as_deref(),
            Provenance::Copy { .. } => None,
        }
    }

    /// Whether it is a user's own object with nothing to report.
    pub fn is_sound_source(&self) -> bool {
        !self.is_ours() && self.offer().is_none_or(|offer| offer.freeze.is_none())
    }

    pub fn drop_content(&mut self) {
        if let Provenance::Source(Ok(offer)) | Provenance::Provided { offer: Some(offer), .. } =
            &mut self.provenance
        {
            offer.content.manifest.take();
        }
    }

    /// Takes the content of a version that was read whole. Returns whether it was ours.
    pub fn load_content(&self, read: &Self) -> bool {
        let (Some(ours), Some(theirs)) = (self.offer(), read.offer()) else { return false };
        // One version can be read in two ways, if its CRD has gained a default.
        let is_ours = self.preconditions == read.preconditions
            || ours.content.digest == theirs.content.digest;
        let manifest = theirs.content.manifest.get().filter(|_| is_ours);
        manifest.map(|manifest| ours.content.manifest.get_or_init(|| manifest.clone())).is_some()
    }

    fn digests(&mut self) -> Option<(Digest, &mut Digest)> {
        match &mut self.provenance {
            Provenance::Copy { digest, stands_for, .. }
            | Provenance::Provided { digest, stands_for, .. } => Some((*digest, stands_for)),
            Provenance::Source(_) => None,
        }
    }

    /// Carries over what an earlier version with the same content stood for. One whose content has
    /// changed while its annotation has not stands for nothing but itself.
    fn succeed(&mut self, earlier: &mut Self) {
        if let (Some((digest, stands_for)), Some((before, sent))) =
            (self.digests(), earlier.digests())
        {
            if digest == before {
                *stands_for = *sent;
            } else if stands_for == sent {
                *stands_for = digest;
            }
        }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Store {
    namespaces: IndexMap<Name, Bucket>,
    fingerprint: Fingerprint,
    pub sources: usize,
    pub copies: usize,
}

#[derive(Debug, Default)]
struct Bucket {
    objects: BTreeMap<Name, Object>,
    /// Of the sources alone.
    fingerprint: Fingerprint,
    sources: usize,
}

impl Store {
    pub fn get(&self, namespace: &str, name: &str) -> Option<&Object> {
        self.namespaces.get(namespace)?.objects.get(name)
    }

    pub fn source(&self, namespace: &str, name: &str) -> Option<&Object> {
        self.get(namespace, name).filter(|object| !object.is_copy())
    }

    /// The names of all that a namespace holds.
    pub fn names(&self, namespace: &str) -> impl Iterator<Item = &Name> {
        (self.namespaces.get(namespace).into_iter()).flat_map(|bucket| bucket.objects.keys())
    }

    pub fn held_in(&self, namespace: &str) -> impl Iterator<Item = &Object> + use<'_> {
        (self.namespaces.get(namespace).into_iter()).flat_map(|bucket| bucket.objects.values())
    }

    pub fn source_names(&self, namespace: &str) -> impl Iterator<Item = &Name> + use<'_> {
        self.sources_in(namespace).map(|(name, _)| name)
    }

    /// The names of what a namespace offers its descendants.
    pub fn offered(&self, namespace: &str) -> impl Iterator<Item = &Name> {
        self.sources_in(namespace).filter_map(|(name, object)| object.offer().map(|_| name))
    }

    fn sources_in(&self, namespace: &str) -> impl Iterator<Item = (&Name, &Object)> + use<'_> {
        let bucket = (self.namespaces.get(namespace)).filter(|bucket| bucket.sources > 0);
        bucket
            .into_iter()
            .flat_map(|bucket| &bucket.objects)
            .filter(|(_, object)| !object.is_copy())
    }

    pub fn all(&self) -> impl Iterator<Item = (&Name, &Name)> {
        (self.namespaces.iter())
            .flat_map(|(namespace, bucket)| bucket.objects.keys().map(move |n| (namespace, n)))
    }

    /// Of the sources in one namespace, or in all.
    pub fn fingerprint(&self, namespace: Option<&Name>) -> Fingerprint {
        let Some(namespace) = namespace else {
            return self.fingerprint;
        };
        (self.namespaces.get(namespace)).map_or_else(Fingerprint::default, |b| b.fingerprint)
    }

    /// Returns whether what descendants should hold may have changed.
    pub fn set(&mut self, namespace: &Name, name: &Name, mut new: Option<Object>) -> bool {
        let bucket = self.namespaces.entry(namespace.clone()).or_default();
        let mut old = bucket.objects.remove(name);
        if let (Some(new), Some(old)) = (&mut new, &mut old) {
            new.succeed(old);
        }
        let reoffered =
            old.as_ref().and_then(Object::offer) != new.as_ref().and_then(Object::offer);
        for (object, change) in [(&old, -1), (&new, 1)] {
            let count = |count: &mut usize| *count = count.saturating_add_signed(change);
            match object {
                Some(copy) if copy.is_copy() => count(&mut self.copies),
                Some(source) => {
                    count(&mut self.sources);
                    count(&mut bucket.sources);
                    self.fingerprint.toggle(source.preconditions.revision);
                    bucket.fingerprint.toggle(source.preconditions.revision);
                }
                None => {}
            }
        }
        bucket.objects.extend(new.map(|new| (name.clone(), new)));
        if bucket.objects.is_empty() {
            self.namespaces.swap_remove(namespace);
        }
        reoffered
    }

    /// Takes this version of a copy as the server's rendering of `sent`, so that we do not fight
    /// a mutating webhook.
    pub fn accept(&mut self, namespace: &str, name: &str, revision: ResourceVersion, sent: Digest) {
        let bucket = self.namespaces.get_mut(namespace);
        if let Some(object) = bucket.and_then(|bucket| bucket.objects.get_mut(name))
            && object.preconditions.revision == revision
            && let Some((_, stands_for)) = object.digests()
        {
            *stands_for = sent;
        }
    }
}
