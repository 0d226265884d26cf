//! The events that the engine receives, and the actions that it asks for.

use super::Role;
use crate::{
    state::{Catalog, Observed, Watch},
    types::{Outcome, Request, ResourceVersion, Stream, Ticket},
};

/// An input to the engine. Events must be passed in the order in which they were observed.
#[derive(Debug)]
pub enum Event {
    /// A consistent list of the stream is about to be requested.
    Listing(Stream),
    /// A list has returned all of the stream's objects, at this resourceVersion. Any other is gone.
    Listed(Stream, Vec<Observed>, ResourceVersion),
    /// The watch reported an added or modified object.
    Changed(Stream, Observed),
    /// The watch reported a deleted object.
    Removed(Stream, Observed),
    /// The stream cannot be read, for this reason.
    Interrupted(Stream, String),
    /// An interrupted watch has resumed from its last resourceVersion.
    Resumed(Stream),
    /// The server does not serve the stream's kind.
    Gone(Stream),
    /// [`Action::Discover`] has returned the kinds that the API server serves.
    Discovered(Catalog),
    /// [`Action::Discover`] has failed. The engine retries it with backoff.
    DiscoveryFailed,
    /// The request of an [`Action::Send`] has finished with this outcome.
    Answered(Ticket, Outcome),
    /// This replica has been elected, or is about to stop.
    Appointed(Role),
}

/// I/O that the engine asks its caller to do.
#[derive(Debug)]
pub enum Action {
    /// List and watch until [`Action::Unwatch`], and retry after any error.
    Watch(Watch),
    /// Stop the stream's watch.
    Unwatch(Stream),
    /// Run API discovery, and report it with [`Event::Discovered`] or [`Event::DiscoveryFailed`].
    Discover,
    /// Send the request once, and report the outcome in an [`Event::Answered`] with this ticket.
    Send(Ticket, Request),
}
