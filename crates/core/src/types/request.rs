//! The requests that the engine asks for, and their outcomes.

use std::{fmt, sync::Arc};

use bytes::Bytes;
use coppice_api::{Name, Resource};
use serde_json::{Value, json};

use super::version::{Preconditions, ResourceVersion};

/// Pairs an outcome with its request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Ticket(pub(crate) u64);

/// An API request that the engine asks its caller to send.
#[derive(Clone, Debug)]
pub struct Request {
    /// The resource type that the request addresses.
    pub resource: Arc<Resource>,
    /// The namespace, or `None` for a cluster-scoped object or a list across all namespaces.
    pub namespace: Option<Name>,
    /// The operation, with its object name and body.
    pub verb: Verb,
}

/// The operation that a [`Request`] performs.
#[derive(Clone, Debug)]
pub enum Verb {
    /// Creates an object with POST. A PUT or an apply could bring back a deleted RoleBinding.
    Create(Body),
    /// Updates the named object with PUT.
    Update(Name, Body),
    /// Applies a JSON merge patch to the named object.
    Patch(Name, Body),
    /// Applies a JSON merge patch to the named object's status subresource.
    PatchStatus(Name, Body),
    /// Validates a create with a server-side dry run.
    TryCreate(Body),
    /// Deletes the named object if the preconditions hold.
    Delete(Name, Preconditions),
    /// Deletes the named object and, if that succeeds, creates it again from the body.
    Replace(Name, Preconditions, Body),
    /// Reads the named object with GET.
    Read(Name),
    /// Lists the one object with this name, as a consistent read.
    Find(Name),
    /// Lists the objects that are not copies, as a consistent read.
    ListSources,
    /// Lists the non-copies that have the `coppice.dev/provider` label, as a consistent read.
    ListProvided,
    /// Lists all objects, as a consistent read.
    List,
    /// Lists at most one object, as a consistent read.
    ListOne,
}

/// The body of a request or a response. The body of a copy is assembled only when it is sent.
#[derive(Clone)]
pub struct Body(Payload);

#[derive(Clone)]
enum Payload {
    Json(Value),
    Copy(CopyBody),
}

impl Body {
    /// Returns the body as a JSON value.
    pub fn into_json(self) -> Value {
        match self.0 {
            Payload::Json(json) => json,
            Payload::Copy(copy) => copy.into_json(),
        }
    }

    /// Returns the body as serialized JSON.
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

/// Hides the content of anything that may be a Secret.
impl fmt::Debug for Body {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Payload::Json(json) if json.get("data").is_none() => write!(f, "{json}"),
            _ => f.write_str("<content>"),
        }
    }
}

/// The result of sending a [`Request`].
#[derive(Clone, Debug)]
pub enum Outcome {
    /// The write succeeded, and the object has this resourceVersion. A dry run reports zero.
    Written(ResourceVersion),
    /// The delete succeeded.
    Deleted,
    /// The object that a GET returned.
    Read(Body),
    /// The list's resourceVersion, then the namespace and resourceVersion of each item.
    Listed(ResourceVersion, Vec<(Option<Name>, ResourceVersion)>),
    /// The API server rejected the request, with this HTTP status code and message.
    Refused(u16, String),
    /// No response came, for this reason. The request may have been applied, or may still be.
    Unknown(String),
}

/// The request body that creates or updates one copy.
#[derive(Clone)]
pub(crate) struct CopyBody {
    pub manifest: Bytes,
    /// For an update, the preconditions and the other controllers' fields to preserve.
    pub over: Option<Box<(Preconditions, Option<Bytes>)>>,
}

impl CopyBody {
    /// Serializes the body. All creates of one source's copies share the same bytes.
    pub fn into_bytes(self) -> Bytes {
        if self.over.is_none() { self.manifest } else { self.into_json().to_string().into() }
    }

    pub fn into_json(self) -> Value {
        let mut json = serde_json::from_slice(&self.manifest).unwrap_or_default();
        if let Some((preconditions, foreign)) = self.over.map(|it| *it) {
            json_patch::merge(&mut json, &json!({"metadata": preconditions.to_json()}));
            if let Some(foreign) = foreign.and_then(|it| serde_json::from_slice(&it).ok()) {
                json_patch::merge(&mut json, &foreign);
            }
        }
        json
    }
}
