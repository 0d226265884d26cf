//! What a write requires of the cache before it may be sent.

use coppice_api::Name;

use super::key::Key;
use crate::{
    state::{Model, forest::Node},
    types::{ObjectId, ObjectKey, Stream, Tick},
};

/// A demand to know that the model lacks nothing that happened before some moment.
#[derive(Clone, Debug)]
pub(crate) struct SyncRequirement {
    pub check: SyncCheck,
    pub since: Since,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Since {
    /// The last event that had a bearing on this key.
    Marked,
    Tick(Tick),
}

/// A question to the server whose answer tells whether a part of the model has caught up.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum SyncCheck {
    /// Change our marker in the stream, and see the change arrive.
    Marker(Stream),
    /// Read one object.
    Object(Stream, ObjectId),
    /// Read a kind's sources, the hierarchical quotas or the installs, in one namespace or in all.
    Sources(Stream, Option<Name>),
    /// Read a source whole, for the content that the model has not kept.
    Content(ObjectKey),
}

impl SyncCheck {
    pub fn stream(&self) -> Stream {
        match self {
            Self::Marker(stream) | Self::Object(stream, _) | Self::Sources(stream, _) => *stream,
            Self::Content(source) => Stream::Objects(source.kind),
        }
    }
}

impl SyncRequirement {
    /// The edges and labels of the tree are current, and its CRD is not being deleted.
    pub fn tree(model: &Model, since: Since) -> impl Iterator<Item = Self> {
        let markers = [Stream::Namespaces, Stream::Hierarchies].map(SyncCheck::Marker);
        let definition = Self::definition(model, Stream::Hierarchies).map(|need| need.check);
        (markers.into_iter().chain(definition)).map(move |check| Self { check, since })
    }

    /// The CRD of one of our own kinds is as we last saw it.
    pub fn definition(model: &Model, stream: Stream) -> Option<Self> {
        let id = ObjectId { namespace: None, name: model.definition_name(stream)?.clone() };
        Some(Self { check: SyncCheck::Object(Stream::Definitions, id), since: Since::Marked })
    }

    /// What these namespaces hand down is as we last saw it.
    pub fn sources(stream: Stream, namespaces: &[&Node], since: Since) -> Vec<Self> {
        /// Above this many, one read of the whole kind replaces a read for each.
        const MAX_READS: usize = 16;
        let read =
            |namespace: Option<Name>| Self { check: SyncCheck::Sources(stream, namespace), since };
        if namespaces.len() > MAX_READS {
            return vec![read(None)];
        }
        namespaces.iter().map(|node| read(Some(node.name.clone()))).collect()
    }

    /// The key's object is as we last saw it.
    pub fn object(key: &Key, since: Since) -> Self {
        let check = SyncCheck::Object(key.stream(), key.id());
        Self { check, since }
    }
}
