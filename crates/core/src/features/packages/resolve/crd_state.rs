//! Decides whether a CRD is kept or deleted.
//!
//! Creating an object does not change its CRD's resourceVersion, so no precondition can protect the
//! object. A CRD is therefore first closed to new objects. Once every create in flight has
//! finished, its objects are counted again, and only then is it deleted, at that resourceVersion.
//! The state is stored on the CRD, and the delete is the only commit point: until then a claim or
//! an object reopens it.
//!
//! ```text
//! no claim ─▶ no object ─▶ Closing ─▶ grace ─▶ no object ─▶ Deletable
//! ```

use coppice_api::{Name, keys};

use super::{Lookup, Resolver};
use crate::{
    state::packages::{CrdState, Hold, Stored},
    types::{Stream, after},
};

impl Resolver<'_> {
    pub fn crd_state(&mut self, name: &Name) -> CrdState {
        let (model, lookup) = (self.model, self.look_up(name));
        let target = self.target(name);
        let (stored, read_at) = match lookup {
            Lookup::Found(stored, _) if !stored.is_ours() => return CrdState::Foreign,
            Lookup::Found(stored, _) if stored.is_terminating() => return CrdState::Terminating,
            Lookup::Found(..) if model.definition(Stream::Installs).is_none() => {
                return CrdState::Frozen;
            }
            _ if target.is_in_doubt => return CrdState::Unknown,
            Lookup::Unread | Lookup::Unreadable(_) => return CrdState::Unknown,
            Lookup::Absent if target.successor.is_none() => return CrdState::Absent,
            Lookup::Found(stored, read_at) if target.claims.is_empty() => (stored, read_at),
            Lookup::Absent | Lookup::Found(..) => return CrdState::Claimed,
        };
        if let Some(install) = &target.draining {
            let (namespace, name) = (&install.namespace, &install.name);
            return CrdState::Kept(format!(
                "The install {namespace}/{name} is still being deleted"
            ));
        }
        if let Some(why) = lasting_reason(stored) {
            return CrdState::Kept(why);
        }
        match &target.hold {
            _ if target.fence.is_some() || target.successor.is_some() => {
                return CrdState::Kept("It is being upgraded".into());
            }
            Some(Hold::Open(why)) => return CrdState::Kept(why.clone()),
            Some(Hold::Closed) => return CrdState::Closing,
            None => {}
        }
        let is_closed = stored.is_closed_for_removal();
        let grace = is_closed.then(|| after(read_at, model.settings.crd_removal_grace));
        match self.find_object(stored, None, Vec::new(), grace) {
            Some(Ok(Some(namespace))) if namespace.is_empty() => {
                CrdState::Kept("It still has objects".into())
            }
            Some(Ok(Some(namespace))) => {
                CrdState::Kept(format!("It still has objects, such as in namespace {namespace:?}"))
            }
            Some(Err(cause)) => CrdState::Kept(format!("Its objects cannot be listed: {cause}")),
            Some(Ok(None)) if is_closed => CrdState::Deletable,
            None if !is_closed => CrdState::Counting,
            Some(Ok(None)) | None => CrdState::Closing,
        }
    }
}

/// Returns why a CRD stays even with no claim and no object.
pub(super) fn lasting_reason(stored: &Stored) -> Option<String> {
    if stored.annotation(keys::RETAIN).is_some() {
        let advice = format!("remove its annotation {} to let it go", keys::RETAIN);
        return Some(format!("A package that claimed it says retain; {advice}"));
    }
    stored.is_restored().then(|| "It was restored or copied, and has not been claimed since".into())
}
