//! The types that all other layers share: settings, conditions, streams, versions and requests.

pub(crate) mod conditions;
mod digest;
mod request;
mod settings;
mod stream;
mod time;
mod version;

pub(crate) use digest::{Digest, Fingerprint, serialise};
pub(crate) use request::CopyBody;
pub use request::{Body, Outcome, Request, Ticket, Verb};
pub use settings::{Options, Pattern, Settings};
pub use stream::{KindId, Stream};
pub(crate) use stream::{ObjectId, ObjectKey};
pub(crate) use time::{CREATE_TIMEOUT, Tick, after};
pub use version::{Preconditions, ResourceVersion};

/// A map for hot paths. Its hasher is randomly seeded like the standard one, but is faster.
pub(crate) type IndexMap<K, V> = indexmap::IndexMap<K, V, foldhash::fast::RandomState>;
pub(crate) type HashMap<K, V> = foldhash::HashMap<K, V>;
