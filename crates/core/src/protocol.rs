//! What the engine hears, and what it asks for.

use std::{fmt, num::ParseIntError, str::FromStr, sync::Arc};

use bytes::Bytes;
use coppice_api::{Name, Resource};
use serde_json::{Value, json};

use crate::{Catalog, Observed, Role, Watch, propagation::CopyBody};

/// One cluster-wide watch. Each is ordered in itself, and none is ordered against another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Stream {
    Namespaces,
    Hierarchies,
    Anchors,
    Config,
    /// HierarchicalResourceQuotas.
    Quotas,
    ResourceQuotas,
    Tenants,
    TenantOwners,
    Packages,
    /// PackageInstalls.
    Installs,
    /// CustomResourceDefinitions.
    Definitions,
    Objects(KindId),
}

/// A propagated kind. One that comes back gets a new id, so late events of the old watch do nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct KindId(pub(crate) u32);

/// A resourceVersion. Two can be compared only within one stream.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Revision(pub u64);

impl FromStr for Revision {
    type Err = ParseIntError;

    fn from_str(text: &str) -> Result<Self, ParseIntError> {
        text.parse().map(Self)
    }
}

impl fmt::Display for Revision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// One version of one object. Every update and delete is conditional on it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stamp {
    pub uid: Box<str>,
    pub revision: Revision,
}

impl Stamp {
    /// As an object's metadata, or as the preconditions of a delete.
    pub fn preconditions(&self) -> Value {
        json!({"uid": self.uid, "resourceVersion": self.revision.to_string()})
    }
}

/// Something that happened. Events must be handed over in the order in which they were learnt.
#[derive(Debug)]
pub enum Event {
    /// A consistent list of the stream is about to be requested.
    Listing(Stream),
    /// All of the stream's objects. Whatever is not among them is gone.
    Listed(Stream, Vec<Observed>, Revision),
    Changed(Stream, Observed),
    Removed(Stream, Observed),
    /// The stream cannot be read, for this reason.
    Interrupted(Stream, String),
    /// An interrupted stream goes on from where it was.
    Resumed(Stream),
    /// The server does not serve the stream's kind.
    Gone(Stream),
    Discovered(Catalog),
    DiscoveryFailed,
    Answered(Ticket, Outcome),
    /// This replica has been elected, or is about to stop.
    Appointed(Role),
}

#[derive(Debug)]
pub enum Action {
    /// List and watch until told to stop, whatever goes wrong.
    Watch(Watch),
    Unwatch(Stream),
    /// Ask the server which kinds it has.
    Discover,
    /// Send the request once, and answer with the same ticket.
    Send(Ticket, Request),
}

/// Pairs an outcome with its request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Ticket(pub(crate) u64);

#[derive(Clone, Debug)]
pub struct Request {
    pub resource: Arc<Resource>,
    pub namespace: Option<Name>,
    pub verb: Verb,
}

#[derive(Clone, Debug)]
pub enum Verb {
    /// POST. A PUT or an apply would bring a deleted RoleBinding back.
    Create(Body),
    /// PUT.
    Update(Name, Body),
    /// A JSON merge patch.
    Patch(Name, Body),
    /// The same, on the status subresource.
    PatchStatus(Name, Body),
    /// A create that is only checked.
    TryCreate(Body),
    Delete(Name, Stamp),
    /// A delete and, if that succeeds, a create.
    Replace(Name, Stamp, Body),
    /// GET.
    Read(Name),
    /// A consistent list of the object with this name.
    Find(Name),
    /// A consistent list of the objects that are not copies.
    ListSources,
    /// The same, of those that Coppice provides.
    ListProvided,
    /// A consistent list.
    List,
    /// The first item of a consistent list.
    ListOne,
}

/// What a write sends, or a read has found. A copy is put together only when it is sent.
#[derive(Clone)]
pub struct Body(Payload);

#[derive(Clone)]
enum Payload {
    Json(Value),
    Copy(CopyBody),
}

impl Body {
    pub fn into_json(self) -> Value {
        match self.0 {
            Payload::Json(json) => json,
            Payload::Copy(copy) => copy.into_json(),
        }
    }

    pub fn into_bytes(self) -> Bytes {
        match self.0 {
            Payload::Json(json) => json.to_string().into(),
            Payload::Copy(copy) => copy.into_bytes(),
        }
    }
}

impl From<Value> for Body {
    fn from(json: Value) -> Self {
        Self(Payload::Json(json))
    }
}

impl From<CopyBody> for Body {
    fn from(copy: CopyBody) -> Self {
        Self(Payload::Copy(copy))
    }
}

/// Never shows what may be a Secret.
impl fmt::Debug for Body {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Payload::Json(json) if json.get("data").is_none() => write!(f, "{json}"),
            _ => f.write_str("<content>"),
        }
    }
}

#[derive(Clone, Debug)]
pub enum Outcome {
    Written(Revision),
    Deleted,
    Read(Body),
    /// The revision of a list, then the namespace and revision of each item.
    Listed(Revision, Vec<(Option<Name>, Revision)>),
    /// The server's status code and message.
    Refused(u16, String),
    /// No answer came. The request may have been applied, or may yet be.
    Unknown(String),
}
