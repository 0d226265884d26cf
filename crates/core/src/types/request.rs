//! The requests that the engine asks for, and their outcomes.

use std::{fmt, sync::Arc};

use bytes::Bytes;
use coppice_api::{Name, Resource};
use serde_json::{Value, json};

use super::version::{Preconditions, ResourceVersion};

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
    Delete(Name, Preconditions),
    /// A delete and, if that succeeds, a create.
    Replace(Name, Preconditions, Body),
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
    Written(ResourceVersion),
    Deleted,
    Read(Body),
    /// The revision of a list, then the namespace and revision of each item.
    Listed(ResourceVersion, Vec<(Option<Name>, ResourceVersion)>),
    /// The server's status code and message.
    Refused(u16, String),
    /// No answer came. The request may have been applied, or may yet be.
    Unknown(String),
}

/// The body of one write of one copy.
#[derive(Clone)]
pub(crate) struct CopyBody {
    pub manifest: Bytes,
    /// For an update, the version that it replaces and what it must not drop.
    pub over: Option<(Preconditions, Option<Arc<Value>>)>,
}

impl CopyBody {
    /// Every create of a source's copies sends the very same bytes.
    pub fn into_bytes(self) -> Bytes {
        if self.over.is_none() { self.manifest } else { self.into_json().to_string().into() }
    }

    pub fn into_json(self) -> Value {
        let mut json = serde_json::from_slice(&self.manifest).unwrap_or_default();
        if let Some((preconditions, foreign)) = self.over {
            json_patch::merge(&mut json, &json!({"metadata": preconditions.to_json()}));
            if let Some(foreign) = foreign {
                json_patch::merge(&mut json, &foreign);
            }
        }
        json
    }
}
