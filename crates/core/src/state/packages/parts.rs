//! Stores the manifests of a large Package in PackageParts: as gzipped JSON, cut into pieces.
//!
//! A part's name ends in a digest of its data, and the Package lists those names. So a Package is
//! either whole or unusable, and nobody who may only write parts can change it.

use std::io::{self, Read};

use base64::prelude::{BASE64_STANDARD, Engine};
use coppice_api::{
    Name,
    package::{PackageContent, PackageSpec, PartSpec},
};
use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use serde_json::Value;

use super::bundle::{Bundle, MAX_SIZE, PackageError, stored_size};
use crate::{json::text, types::Digest};

/// The most bytes of manifests that a Package holds itself. etcd stores no object above 1.5 MiB.
const MAX_INLINE: usize = 1 << 20;
/// In base64 this is 192 KiB, so that `kubectl apply` can still keep a part in an annotation.
const PART_SIZE: usize = 144 << 10;

/// Moves a spec's objects into parts if they are too large for it, and returns those by name.
pub fn split(spec: &mut PackageSpec) -> Result<Vec<(Name, PartSpec)>, PackageError> {
    if stored_size(&spec.objects) <= MAX_INLINE {
        return Ok(Vec::new());
    }
    let bundle = Bundle::read(spec.clone())?;
    let packed = gzip(&std::mem::take(&mut spec.objects)).map_err(unreadable)?;
    let part = |piece: &[u8]| {
        let mut part = PartSpec::default();
        part.data = BASE64_STANDARD.encode(piece);
        (format!("{}.{}", bundle.release.name(), digest(&part.data)).as_str().into(), part)
    };
    let parts: Vec<(Name, PartSpec)> = packed.chunks(PART_SIZE).map(part).collect();
    let mut content = PackageContent::default();
    content.parts = parts.iter().map(|(name, _)| name.clone()).collect();
    content.definitions = bundle.index();
    spec.content = Some(content);
    Ok(parts)
}

fn gzip(objects: &[Value]) -> io::Result<Vec<u8>> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    io::copy(&mut serde_json::to_vec(objects)?.as_slice(), &mut encoder)?;
    encoder.finish()
}

fn digest(data: &str) -> String {
    Digest::of(&data).in_full()
}

fn unreadable(cause: impl ToString) -> PackageError {
    PackageError::Parts(cause.to_string())
}

/// The parts of a Package that have been read so far.
#[derive(Debug, Default)]
pub struct Assembly {
    packed: Vec<u8>,
    pub(super) parts: usize,
}

impl Assembly {
    /// Adds the next PackagePart.
    pub fn add(&mut self, part: &Value) -> Result<(), PackageError> {
        let [name, data] = ["/metadata/name", "/spec/data"].map(|at| text(part, at));
        if !name.ends_with(&digest(data)) {
            return Err(unreadable(format!("the data of {name} does not match its name")));
        }
        self.parts += 1;
        BASE64_STANDARD.decode_vec(data, &mut self.packed).map_err(unreadable)
    }

    /// Returns the manifests, once every part has been added.
    pub fn objects(&self) -> Result<Vec<Value>, PackageError> {
        let mut json = Vec::new();
        let mut unpacked = GzDecoder::new(self.packed.as_slice()).take(MAX_SIZE as u64 + 1);
        match unpacked.read_to_end(&mut json).map_err(unreadable)? {
            size if size > MAX_SIZE => Err(PackageError::TooLarge(size)),
            _ => serde_json::from_slice(&json).map_err(unreadable),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn part(data: &[u8]) -> Value {
        let data = BASE64_STANDARD.encode(data);
        json!({"metadata": {"name": format!("a.1.0.0.{}", digest(&data))}, "spec": {"data": data}})
    }

    #[test]
    fn a_part_with_other_data_than_its_name_says_is_refused() {
        let mut forged = part(b"one");
        forged["spec"] = part(b"other")["spec"].take();
        let refusal = Assembly::default().add(&forged).unwrap_err().to_string();
        assert!(refusal.contains("does not match its name"), "{refusal}");
    }

    #[test]
    fn parts_unpack_to_no_more_than_the_limit() {
        let mut assembly = Assembly::default();
        assembly.add(&part(&gzip(&[json!("x".repeat(MAX_SIZE))]).unwrap())).unwrap();
        assert!(matches!(assembly.objects(), Err(PackageError::TooLarge(_))));
    }
}
