//! The `continue` token of a merged list.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use coppice_api::Name;
use serde::{Deserialize, Serialize};

use crate::history::TrailId;

/// Where the next page begins. A forged one gains nothing, since each request is authorized.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Cursor {
    /// The resourceVersion of the snapshot.
    pub version: u64,
    pub part: Name,
    /// The API server's own token, within that part. Any other namespace would take it too, and
    /// skip items.
    pub token: Option<String>,
    /// Where the earlier pages are on record, for a watch that follows the list.
    pub trail: Option<TrailId>,
}

impl Cursor {
    pub fn encode(&self) -> String {
        BASE64_URL_SAFE_NO_PAD.encode(serde_json::to_vec(self).unwrap_or_default())
    }

    pub fn decode(token: &str) -> Option<Self> {
        serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(token).ok()?).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_api_servers_tokens_are_not_mistaken_for_ours() {
        let ours = Cursor { version: 7, part: "a".into(), token: Some("x".into()), trail: None };
        assert_eq!(Cursor::decode(&ours.encode()), Some(ours));
        let theirs = r#"{"v":"meta.k8s.io/v1","rv":1651,"start":"/p2\u0000"}"#;
        assert_eq!(Cursor::decode(&BASE64_URL_SAFE_NO_PAD.encode(theirs)), None);
    }
}
