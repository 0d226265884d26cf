//! The sync barriers that a write must pass before it is sent.

use coppice_api::Name;

use super::key::Key;
use crate::{
    state::{Model, forest::Node, objects::Part},
    types::{ObjectId, ObjectKey, Stream, Tick},
};

/// A requirement that part of the cache has seen every change made before `since`.
#[derive(Clone, Debug)]
pub(crate) struct SyncRequirement {
    pub check: SyncCheck,
    pub since: Since,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Since {
    /// The tick of the last event that requeued the key.
    Marked,
    Tick(Tick),
}

/// An API request whose response shows whether part of the cache has caught up.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum SyncCheck {
    /// Update the controller's marker annotation, and wait for the watch to deliver the change.
    Marker(Stream),
    /// Read one object.
    Object(Stream, ObjectId),
    /// List a kind's sources, the hierarchical quotas or the installs, in one namespace or in all.
    Sources(Stream, Option<Name>),
    /// Read a whole object, to load a part that the model has not kept.
    Content(ObjectKey, Part),
}

impl SyncCheck {
    pub fn stream(&self) -> Stream {
        match self {
            Self::Marker(stream) | Self::Object(stream, _) | Self::Sources(stream, _) => *stream,
            Self::Content(source, _) => Stream::Objects(source.kind),
        }
    }
}

impl SyncRequirement {
    /// Requires that the cached parent links and labels are current, and the tree's CRD too.
    pub fn tree(model: &Model, since: Since) -> impl Iterator<Item = Self> {
        let markers = [Stream::Namespaces, Stream::Hierarchies].map(SyncCheck::Marker);
        let definition = Self::definition(model, Stream::Hierarchies).map(|need| need.check);
        (markers.into_iter().chain(definition)).map(move |check| Self { check, since })
    }

    /// Requires that the cached CRD of one of Coppice's own kinds is current.
    pub fn definition(model: &Model, stream: Stream) -> Option<Self> {
        let id = ObjectId { namespace: None, name: model.definition_name(stream)?.clone() };
        Some(Self { check: SyncCheck::Object(Stream::Definitions, id), since: Since::Marked })
    }

    /// Requires that the cached sources or quotas in these namespaces are current.
    pub fn sources(stream: Stream, namespaces: &[&Node], since: Since) -> Vec<Self> {
        /// Above this many namespaces, one cluster-wide list replaces a list in each.
        const MAX_READS: usize = 16;
        let read =
            |namespace: Option<Name>| Self { check: SyncCheck::Sources(stream, namespace), since };
        if namespaces.len() > MAX_READS {
            return vec![read(None)];
        }
        namespaces.iter().map(|node| read(Some(node.name.clone()))).collect()
    }

    /// Requires a part of an object that the model has dropped.
    pub fn content(object: ObjectKey, part: Part) -> Self {
        Self { check: SyncCheck::Content(object, part), since: Since::Marked }
    }

    /// Requires that the key's cached object is current.
    pub fn object(key: &Key, since: Since) -> Self {
        let check = SyncCheck::Object(key.stream(), key.id());
        Self { check, since }
    }
}
