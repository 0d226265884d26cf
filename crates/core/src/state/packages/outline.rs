//! What the model keeps of every Package. Its manifests are read only while an install needs them.

use coppice_api::{
    Name, Selector, StringMap, keys,
    package::{PackageSpec, Release, UsedDefinition},
};
use jiff::Timestamp;

use super::{
    bundle::{Bundle, PackageError},
    stored::Stored,
};
use crate::types::Digest;

#[derive(Debug)]
pub(crate) struct Outline {
    pub release: Release,
    pub selector: Selector,
    pub definitions: Vec<UsedDefinition>,
    pub approval: Option<Approval>,
    /// The spec, without its objects.
    pub header: PackageSpec,
}

/// An administrator's decision that the cluster is to have a Package's version.
#[derive(Debug)]
pub(crate) struct Approval {
    pub at: Timestamp,
    /// The CRDs that the Package may replace although it is no later than theirs.
    from: Vec<Digest>,
    /// The CRDs that the Package may replace, whatever that does to their objects.
    over: Vec<Digest>,
}

impl Approval {
    fn read(annotations: &StringMap) -> Option<Self> {
        annotations.get(keys::APPROVED_BY)?;
        let [from, over] = [keys::APPROVED_FROM, keys::APPROVED_OVER].map(|key| {
            let listed = annotations.get(key).into_iter().flat_map(|all| all.split(','));
            listed.filter_map(Digest::parse).collect()
        });
        Some(Self { at: annotations.get(keys::APPROVED_AT)?.parse().ok()?, from, over })
    }

    pub fn goes_back_from(&self, stored: &Stored) -> bool {
        self.from.contains(&stored.identity())
    }

    pub fn accepts_harm_to(&self, stored: &Stored) -> bool {
        self.over.contains(&stored.identity())
    }
}

impl Outline {
    /// Validates the manifests too, unless they are in parts.
    pub fn read(mut spec: PackageSpec, annotations: &StringMap) -> Result<Self, PackageError> {
        let (objects, header) = (std::mem::take(&mut spec.objects), spec.clone());
        let definitions = match &header.content {
            Some(content) => content.definitions.clone(),
            None => {
                spec.objects = objects;
                Bundle::read(spec)?.index()
            }
        };
        Ok(Self {
            release: Release::new(&header.package, &header.version)?,
            selector: header.namespace_selector.compile()?,
            approval: Approval::read(annotations),
            definitions,
            header,
        })
    }

    /// Returns the namespace of the controller, if the package is shared.
    pub fn home(&self) -> Option<&Name> {
        Some(&self.header.shared.as_ref()?.namespace)
    }

    pub fn parts(&self) -> &[Name] {
        self.header.content.as_ref().map_or(&[], |content| &content.parts)
    }

    pub fn defines(&self, definition: &str) -> bool {
        self.definitions.iter().any(|it| *it.name == *definition)
    }
}
