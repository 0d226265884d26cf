//! Whether a CRD stays or goes.
//!
//! A new object does not change its CRD's resourceVersion, so no precondition can protect it. So a
//! CRD is first closed to new objects. When every create that was under way has landed it is
//! counted again, and only then deleted, at that very version. The state is the CRD's own, and the
//! delete is the one commit point: until then a claim or an object opens it again.
//!
//! ```text
//! no claim ─▶ no object ─▶ Closing ─▶ grace ─▶ no object ─▶ Doomed
//! ```

use coppice_api::{Name, keys};

use super::{Lookup, Resolver};
use crate::{
    state::packages::Fate,
    types::{Stream, after},
};

impl Resolver<'_> {
    pub fn fate(&mut self, name: &Name) -> Fate {
        let (model, lookup) = (self.model, self.look_up(name));
        let target = self.target(name);
        let (stored, read_at) = match lookup {
            Lookup::Found(stored, _) if !stored.is_ours() => return Fate::Foreign,
            Lookup::Found(stored, _) if stored.is_terminating() => return Fate::Terminating,
            Lookup::Found(..) if model.definition(Stream::Installs).is_none() => {
                return Fate::Frozen;
            }
            _ if target.is_in_doubt => return Fate::Unknown,
            Lookup::Unread | Lookup::Unreadable(_) => return Fate::Unknown,
            Lookup::Absent if target.successor.is_none() => return Fate::Absent,
            Lookup::Found(stored, read_at) if target.claims.is_empty() => (stored, read_at),
            Lookup::Absent | Lookup::Found(..) => return Fate::Claimed,
        };
        if let Some(install) = &target.draining {
            let (namespace, name) = (&install.namespace, &install.name);
            return Fate::Kept(format!("The install {namespace}/{name} is still being deleted"));
        }
        if stored.annotation(keys::RETAIN).is_some() {
            let advice = format!("remove its annotation {} to let it go", keys::RETAIN);
            return Fate::Kept(format!("A package that claimed it says retain; {advice}"));
        }
        if stored.is_restored() {
            return Fate::Kept("It was restored or copied, and has not been claimed since".into());
        }
        let grace = stored.is_closed.then(|| after(read_at, model.settings.crd_removal_grace));
        match self.census(stored, None, grace) {
            Some(Ok(Some(namespace))) => {
                Fate::Kept(format!("It still has objects, such as in namespace {namespace:?}"))
            }
            Some(Err(cause)) => Fate::Kept(format!("Its objects cannot be listed: {cause}")),
            Some(Ok(None)) if stored.is_closed => Fate::Doomed,
            None if !stored.is_closed => Fate::Counting,
            Some(Ok(None)) | None => Fate::Closing,
        }
    }
}
