//! The format of a backup: a seal with a checksum, and a file of objects that age may encrypt.
//!
//! Both files have fixed names, so nothing in a backup is ever taken for a path.

use std::{
    collections::BTreeMap,
    io::{self, Read, Write},
    str::FromStr,
    sync::Arc,
};

use coppice_api::is_dns_subdomain;
use coppice_api::json::text;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Catalog, HashSet, Kind, Object, Plan, Selection, Snapshot, cluster_api};

/// The name of the file that holds the [`Seal`].
pub const SEAL_FILE: &str = "coppice-backup.json";
const FORMAT: u64 = 1;

/// A backup's format version, size and checksum. It is written last, so it marks a complete backup.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Seal {
    format: u64,
    encrypted: bool,
    size: usize,
    blake3: String,
}

/// The first line of the objects' file. Each further line is an object, as it was served.
#[derive(Serialize, Deserialize)]
struct Head {
    selection: Selection,
    kinds: Vec<Arc<Kind>>,
}

/// The content of a backup, after verification and decryption.
#[derive(Clone)]
pub struct Backup {
    /// What was selected when the backup was made.
    pub selection: Selection,
    /// The saved objects, which stand in for the source cluster during a restore.
    pub snapshot: Snapshot,
}

/// An age public key.
#[derive(Clone)]
pub struct Recipient(Arc<dyn age::Recipient + Send + Sync>);

/// Why a backup cannot be read or written.
#[derive(Debug, thiserror::Error)]
pub enum ArchiveError {
    /// The seal file cannot be parsed.
    #[error("{SEAL_FILE} is not the seal of a backup: {0}")]
    Seal(serde_json::Error),
    /// The backup has a format version that this release does not read.
    #[error("it has format {0}, and this coppice reads format {FORMAT}")]
    Format(Value),
    /// The objects' file does not have the size that the seal records.
    #[error("{file} has {found} bytes in place of {expected}; it has been cut short or edited")]
    Size {
        /// The name of the objects' file.
        file: &'static str,
        /// The file's actual size, in bytes.
        found: usize,
        /// The size that the seal records, in bytes.
        expected: usize,
    },
    /// The named file does not match the seal's checksum.
    #[error("{0} does not match its checksum; it has been edited or damaged")]
    Checksum(&'static str),
    /// The backup is encrypted, and no identity was given.
    #[error("it is encrypted; give its age key with --identity FILE")]
    Encrypted,
    /// The given identities cannot decrypt the backup.
    #[error("it cannot be decrypted: {0}")]
    Decryption(#[from] age::DecryptError),
    /// The backup cannot be encrypted to the given recipients.
    #[error("it cannot be encrypted: {0}")]
    Encryption(#[from] age::EncryptError),
    /// Reading the identities, or reading or writing the age stream, failed.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// An entry is invalid. The fields are its location and the reason.
    #[error("{0}: {1}")]
    Content(String, String),
}

impl FromStr for Recipient {
    type Err = &'static str;

    #[expect(deprecated, reason = "most age keys that people have are X25519")]
    fn from_str(key: &str) -> Result<Self, Self::Err> {
        (key.parse::<age::x25519::Recipient>().map(|key| Self(Arc::new(key))))
            .or_else(|_| key.parse::<age::pq::Recipient>().map(|key| Self(Arc::new(key))))
            .map_err(|_| "not an age public key, which begins with age1")
    }
}

impl Seal {
    /// Parses the content of [`SEAL_FILE`], and rejects other format versions.
    pub fn decode(bytes: &[u8]) -> Result<Self, ArchiveError> {
        let json: Value = serde_json::from_slice(bytes).map_err(ArchiveError::Seal)?;
        match json.get("format") {
            Some(other) if *other != FORMAT => Err(ArchiveError::Format(other.clone())),
            _ => serde_json::from_value(json).map_err(ArchiveError::Seal),
        }
    }

    /// Returns the name of the objects' file, which depends on whether it is encrypted.
    pub fn objects_file(&self) -> &'static str {
        if self.encrypted { "objects.jsonl.age" } else { "objects.jsonl" }
    }

    /// Checks the size of the objects' file, which a caller can do before it reads that.
    pub fn check_size(&self, found: usize) -> Result<(), ArchiveError> {
        let (file, expected) = (self.objects_file(), self.size);
        if found == expected { Ok(()) } else { Err(ArchiveError::Size { file, found, expected }) }
    }

    /// Verifies, decrypts and parses `stored`, the content of the objects' file. `identities` is
    /// the content of an age identity file.
    pub fn open(&self, stored: Vec<u8>, identities: Option<&[u8]>) -> Result<Backup, ArchiveError> {
        let file = self.objects_file();
        self.check_size(stored.len())?;
        if *blake3::hash(&stored).to_hex() != self.blake3 {
            return Err(ArchiveError::Checksum(file));
        }
        let plain = match self.encrypted {
            true => decrypt(&stored, identities.ok_or(ArchiveError::Encrypted)?)?,
            false => stored,
        };
        let mut lines = plain.trim_ascii_end().split(|&byte| byte == b'\n');
        let flaw = |line: usize, why: String| ArchiveError::Content(format!("{file}:{line}"), why);
        let head: Head = serde_json::from_slice(lines.next().unwrap_or_default())
            .map_err(|error| flaw(1, error.to_string()))?;
        let is_sound = |kind: &&Arc<Kind>| {
            let it = &kind.resource;
            [&it.version, &it.plural].iter().all(|part| is_dns_subdomain(part))
                && (it.group.is_empty() || is_dns_subdomain(&it.group))
        };
        let kinds: BTreeMap<(String, &str), &Arc<Kind>> = (head.kinds.iter().filter(is_sound))
            .map(|kind| ((kind.resource.api_version(), &*kind.resource.kind), kind))
            .collect();

        let mut collection = Collection::default();
        for (line, bytes) in (2..).zip(lines) {
            let json: Value =
                serde_json::from_slice(bytes).map_err(|e| flaw(line, e.to_string()))?;
            let key = (text(&json, "/apiVersion").to_owned(), text(&json, "/kind"));
            let kind = kinds.get(&key).map(|&kind| kind.clone());
            let kind =
                kind.ok_or_else(|| flaw(line, "the backup does not describe this kind".into()))?;
            collection.add(kind, json).map_err(|why| flaw(line, why))?;
        }
        Ok(Backup { selection: head.selection.clone(), snapshot: collection.snapshot })
    }
}

/// Returns a backup's seal and the content of its objects' file, encrypted to any `recipients`.
pub fn pack(plan: &Plan, recipients: &[Recipient]) -> Result<(Seal, Vec<u8>), ArchiveError> {
    let objects: Vec<&Object> = plan.worth_saving().collect();
    let kinds: BTreeMap<_, _> = objects.iter().map(|it| (&it.kind.resource, &it.kind)).collect();
    let selection = plan.request.selection.clone();
    let head = json!(Head { selection, kinds: kinds.into_values().cloned().collect() });
    let mut stored = Vec::new();
    for line in [&head].into_iter().chain(objects.iter().map(|object| &object.json)) {
        writeln!(stored, "{line}")?;
    }
    if !recipients.is_empty() {
        let keys = recipients.iter().map(|key| &*key.0 as &dyn age::Recipient);
        let mut writer = age::Encryptor::with_recipients(keys)?.wrap_output(Vec::new())?;
        writer.write_all(&stored)?;
        stored = writer.finish()?;
    }
    let (encrypted, blake3) = (!recipients.is_empty(), blake3::hash(&stored).to_hex().to_string());
    Ok((Seal { format: FORMAT, encrypted, size: stored.len(), blake3 }, stored))
}

fn decrypt(stored: &[u8], identities: &[u8]) -> Result<Vec<u8>, ArchiveError> {
    let identities = age::IdentityFile::from_buffer(identities)?.into_identities()?;
    let keys = identities.iter().map(|key| &**key as &dyn age::Identity);
    let mut plain = Vec::new();
    age::Decryptor::new_buffered(stored)?.decrypt(keys)?.read_to_end(&mut plain)?;
    Ok(plain)
}

impl Backup {
    /// Builds a backup from the objects in a clusterctl backup, each paired with its location.
    pub fn of_clusterctl(
        objects: impl IntoIterator<Item = (String, Value)>,
        target: &Catalog,
    ) -> Result<Self, ArchiveError> {
        let mut collection = Collection::default();
        for (origin, mut json) in objects {
            let flaw = |why: String| ArchiveError::Content(origin.clone(), why);
            let [api_version, kind, uid] =
                ["/apiVersion", "/kind", "/metadata/uid"].map(|at| text(&json, at));
            if uid.is_empty() {
                return Err(flaw(
                    "it has no metadata.uid, so this is no backup of clusterctl's".into(),
                ));
            }
            let kind = (target.find(api_version, kind).cloned()).ok_or_else(|| {
                flaw(format!("the target does not serve {kind} in {api_version}"))
            })?;
            // clusterctl refuses objects that are already paused, so a saved pause is its own.
            let unpaused = match kind.id() {
                cluster_api::CLUSTER => json!({"spec": {"paused": null}}),
                cluster_api::CLASS => {
                    json!({"metadata": {"annotations": {cluster_api::PAUSED: null}}})
                }
                _ => json!({}),
            };
            json_patch::merge(&mut json, &unpaused);
            collection.add(kind, json).map_err(flaw)?;
        }
        Ok(Self {
            selection: Selection::ClusterApi { namespace: None },
            snapshot: collection.snapshot,
        })
    }
}

#[derive(Default)]
struct Collection {
    snapshot: Snapshot,
    identities: HashSet<String>,
}

impl Collection {
    fn add(&mut self, kind: Arc<Kind>, json: Value) -> Result<(), String> {
        let object = Object::new(kind, json)?;
        let identities = [object.uid.to_string(), format!("{:?} again", object.address)];
        if !identities.into_iter().all(|identity| self.identities.insert(identity)) {
            return Err(format!("{} has the name or the UID of an earlier object", object.address));
        }
        self.snapshot.objects.push(object);
        Ok(())
    }
}
