//! The objects of one propagated kind, by namespace.

use std::collections::BTreeMap;

use bytes::Bytes;
use coppice_api::Name;

use super::{
    cache::ContentCache,
    content::{Content, Foreign},
    eligibility::{Exclusion, Offer},
    grantees::Grantees,
    holders::Holders,
    per_kind::{Payload, Seal},
    provided::Provider,
};
use crate::types::{Digest, Fingerprint, IndexMap, Preconditions, ResourceVersion};

/// The most bytes of subjects, and of other controllers' fields, that the model keeps of an object.
const MAX_KEPT: usize = 2 << 10;
/// A larger manifest is not passed on with its event, so that a queue of events stays small.
const MAX_PASSED_ON: usize = 64 << 10;

#[derive(Debug)]
pub(crate) struct Object {
    pub preconditions: Preconditions,
    pub terminating: bool,
    pub seal: Seal,
    /// What the object would still give its namespace while a finalizer holds it.
    pub payload: Option<Payload>,
    pub holders: Option<Box<Holders>>,
    pub grantees: Option<Box<Grantees>>,
    /// The length of the object's JSON, without what the server adds.
    pub size: u32,
    pub foreign: Option<Box<Foreign>>,
    pub provenance: Provenance,
}

/// A part of an object that the model may have dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Part {
    Manifest,
    Foreign,
    /// A package needs all of a namespace's at once, so these are kept once they are read.
    Subjects,
}

#[derive(Debug)]
pub(crate) enum Provenance {
    /// A user's own object, with its offer or the reason why it never propagates.
    Source(Result<Box<Offer>, Exclusion>),
    Copy {
        from: Name,
        digest: Digest,
        /// The digest of what Coppice sent. It differs from `digest` if admission mutated the copy.
        stands_for: Digest,
    },
    /// An object created for a tenant or a package. With an offer, it is a source for descendants.
    Provided {
        provider: Provider,
        digest: Digest,
        stands_for: Digest,
        offer: Option<Box<Offer>>,
        /// This matters only on a Deployment.
        is_available: bool,
    },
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

    pub fn is_available(&self) -> bool {
        matches!(self.provenance, Provenance::Provided { is_available: true, .. })
    }

    pub fn is_from_a_template(&self) -> bool {
        matches!(self.provenance, Provenance::Source(Err(Exclusion::Template)))
    }

    pub fn is_copy(&self) -> bool {
        self.inherited_from().is_some()
    }

    /// Whether Coppice may change and delete the object.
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

    /// Whether the object is a user's own and is not frozen, so there is nothing to report.
    pub fn is_sound_source(&self) -> bool {
        !self.is_ours() && self.offer().is_none_or(|offer| offer.freeze.is_none())
    }

    pub fn take_manifest(&mut self) -> Option<(Digest, Bytes)> {
        let (Provenance::Source(Ok(offer)) | Provenance::Provided { offer: Some(offer), .. }) =
            &mut self.provenance
        else {
            return None;
        };
        Some((offer.content.digest, offer.content.manifest.take()?))
    }

    /// Drops the parts that a team can make as large as it likes. A write that needs one reads it.
    pub fn drop_large_parts(&mut self) {
        if self.offer().is_some_and(|offer| offer.content.size > MAX_PASSED_ON) {
            self.take_manifest();
        }
        if let Some(foreign) = &mut self.foreign {
            foreign.json.take_if(|json| json.len() > MAX_KEPT);
        }
        if let Some(holders) = &mut self.holders
            && self.size as usize > MAX_KEPT
        {
            holders.subjects.drop_if_over(MAX_KEPT);
        }
    }

    /// Restores a part from a live read of this object. Returns whether `read` matched.
    pub fn load(&mut self, mut read: Self, part: Part, cache: &mut ContentCache) -> bool {
        let is_this_version = self.preconditions == read.preconditions;
        let (ours, theirs) = match part {
            Part::Manifest => (self.offer().map(|it| it.content.digest), read.take_manifest()),
            Part::Foreign => (
                self.foreign.as_ref().map(|it| it.digest),
                read.foreign.and_then(|it| Some((it.digest, it.json?))),
            ),
            Part::Subjects if is_this_version => {
                self.holders = read.holders;
                return true;
            }
            Part::Subjects => return false,
        };
        // One resourceVersion can have two digests, if its CRD has since gained a default.
        let found =
            ours.zip(theirs).filter(|(ours, (theirs, _))| is_this_version || ours == theirs);
        found.map(|(digest, (_, json))| cache.insert(digest, json)).is_some()
    }

    fn digests(&mut self) -> Option<(Digest, &mut Digest)> {
        match &mut self.provenance {
            Provenance::Copy { digest, stands_for, .. }
            | Provenance::Provided { digest, stands_for, .. } => Some((*digest, stands_for)),
            Provenance::Source(_) => None,
        }
    }

    /// Keeps the earlier version's `stands_for` if the content is unchanged. If the content changed
    /// but the digest annotation did not, the annotation is stale and is ignored.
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
    /// The fingerprint of the namespace's sources, without its copies.
    fingerprint: Fingerprint,
    sources: usize,
}

impl Store {
    pub fn get(&self, namespace: &str, name: &str) -> Option<&Object> {
        self.namespaces.get(namespace)?.objects.get(name)
    }

    pub fn get_mut(&mut self, namespace: &str, name: &str) -> Option<&mut Object> {
        self.namespaces.get_mut(namespace)?.objects.get_mut(name)
    }

    pub fn source(&self, namespace: &str, name: &str) -> Option<&Object> {
        self.get(namespace, name).filter(|object| !object.is_copy())
    }

    /// Returns the names of all the objects in a namespace.
    pub fn names(&self, namespace: &str) -> impl Iterator<Item = &Name> {
        (self.namespaces.get(namespace).into_iter()).flat_map(|bucket| bucket.objects.keys())
    }

    pub fn held_in(&self, namespace: &str) -> impl Iterator<Item = (&Name, &Object)> + use<'_> {
        (self.namespaces.get(namespace).into_iter()).flat_map(|bucket| &bucket.objects)
    }

    pub fn source_names(&self, namespace: &str) -> impl Iterator<Item = &Name> + use<'_> {
        self.sources_in(namespace).map(|(name, _)| name)
    }

    /// Returns the names of the sources in a namespace that may propagate.
    pub fn offered(&self, namespace: &str) -> impl Iterator<Item = &Name> {
        self.sources_in(namespace).filter_map(|(name, object)| object.offer().map(|_| name))
    }

    pub fn sources_in(&self, namespace: &str) -> impl Iterator<Item = (&Name, &Object)> + use<'_> {
        let bucket = (self.namespaces.get(namespace)).filter(|bucket| bucket.sources > 0);
        bucket
            .into_iter()
            .flat_map(|bucket| &bucket.objects)
            .filter(|(_, object)| !object.is_copy())
    }

    /// Returns every object that is not a copy, with its namespace and its name.
    pub fn all_sources(&self) -> impl Iterator<Item = (&Name, &Name, &Object)> {
        let buckets = self.namespaces.iter().filter(|(_, bucket)| bucket.sources > 0);
        let all = buckets
            .flat_map(|(home, it)| it.objects.iter().map(move |(name, it)| (home, name, it)));
        all.filter(|(.., object)| !object.is_copy())
    }

    pub fn all(&self) -> impl Iterator<Item = (&Name, &Name)> {
        (self.namespaces.iter())
            .flat_map(|(namespace, bucket)| bucket.objects.keys().map(move |n| (namespace, n)))
    }

    /// Returns the fingerprint of the sources in one namespace, or in all.
    pub fn fingerprint(&self, namespace: Option<&Name>) -> Fingerprint {
        let Some(namespace) = namespace else {
            return self.fingerprint;
        };
        (self.namespaces.get(namespace)).map_or_else(Fingerprint::default, |b| b.fingerprint)
    }

    /// Stores or removes an object, and returns whether descendants' copies may need to change.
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

    /// Records that this version of the object resulted from sending `sent`, so that the controller
    /// does not hot-loop against a mutating webhook.
    pub fn accept(&mut self, namespace: &str, name: &str, revision: ResourceVersion, sent: Digest) {
        if let Some(object) = self.get_mut(namespace, name)
            && object.preconditions.revision == revision
            && let Some((_, stands_for)) = object.digests()
        {
            *stands_for = sent;
        }
    }
}
