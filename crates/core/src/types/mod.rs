//! The vocabulary that every other layer shares: settings, conditions, streams, versions and requests.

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
pub use settings::{Pattern, Settings};
pub use stream::{KindId, Stream};
pub(crate) use stream::{ObjectId, ObjectKey};
pub(crate) use time::{Tick, after};
pub use version::{Preconditions, ResourceVersion};

/// The maps on the hot path. Their hasher is seeded at random, as the standard one is, and faster.
pub(crate) type IndexMap<K, V> = indexmap::IndexMap<K, V, foldhash::fast::RandomState>;
pub(crate) type HashMap<K, V> = foldhash::HashMap<K, V>;
