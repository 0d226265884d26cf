//! The events that the engine receives, and the actions that it asks for.

use super::Role;
use crate::{
    state::{Catalog, Observed, Watch},
    types::{Outcome, Request, ResourceVersion, Stream, Ticket},
};

/// Something that happened. Events must be handed over in the order in which they were learnt.
#[derive(Debug)]
pub enum Event {
    /// A consistent list of the stream is about to be requested.
    Listing(Stream),
    /// All of the stream's objects. Whatever is not among them is gone.
    Listed(Stream, Vec<Observed>, ResourceVersion),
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
