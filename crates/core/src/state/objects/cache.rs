//! The sources' content, up to a fixed size. What has been evicted is read again when it is needed.

use std::fmt;

use bytes::Bytes;
use lru::LruCache;

use crate::types::Digest;

const CAPACITY: usize = 32 << 20;
/// The bytes that an entry takes besides its content.
const OVERHEAD: usize = 128;

pub(crate) struct ContentCache {
    entries: LruCache<Digest, Bytes>,
    size: usize,
}

impl Default for ContentCache {
    fn default() -> Self {
        Self { entries: LruCache::unbounded(), size: 0 }
    }
}

/// Never shows the content, which may be Secrets.
impl fmt::Debug for ContentCache {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes", self.size)
    }
}

impl ContentCache {
    pub fn get(&self, digest: Digest) -> Option<&Bytes> {
        self.entries.peek(&digest)
    }

    /// Makes the entry the last to be evicted.
    pub fn touch(&mut self, digest: Digest) {
        self.entries.promote(&digest);
    }

    pub fn insert(&mut self, digest: Digest, content: Bytes) {
        self.remove(digest);
        self.size += OVERHEAD + content.len();
        self.entries.put(digest, content);
        while self.size > CAPACITY
            && let Some((&oldest, _)) = self.entries.peek_lru()
        {
            self.remove(oldest);
        }
    }

    pub fn remove(&mut self, digest: Digest) {
        self.size -= self.entries.pop(&digest).map_or(0, |content| OVERHEAD + content.len());
    }
}
