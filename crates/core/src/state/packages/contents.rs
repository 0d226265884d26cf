//! The manifests of the Packages that are in use, which are read piece by piece.

use std::collections::BTreeMap;

use coppice_api::{Name, package::PackageSpec};
use serde_json::Value;

use super::{bundle::Bundle, parts::Assembly, store::PackageObject};
use crate::json::{field, text};

#[derive(Debug)]
pub(crate) enum Content {
    Partial(Assembly),
    Whole(Result<Box<Bundle>, String>),
}

impl Content {
    /// Returns how many parts have been read.
    pub fn progress(&self) -> usize {
        match self {
            Self::Partial(assembly) => assembly.parts,
            Self::Whole(_) => usize::MAX,
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct Contents(BTreeMap<Name, Content>);

impl Contents {
    pub fn get(&self, package: &str) -> Option<&Content> {
        self.0.get(package)
    }

    pub fn retain(&mut self, is_wanted: impl Fn(&Name) -> bool) {
        self.0.retain(|name, _| is_wanted(name));
    }

    /// Adds the Package itself or, if it has parts, the part with this index. Fails if what was read
    /// is of a later Package of the same name, which the watch will soon show.
    pub fn add(
        &mut self,
        package: &PackageObject,
        index: usize,
        json: &Value,
    ) -> Result<(), String> {
        let outline = package.spec.as_ref()?;
        let name = outline.release.name();
        let content = self.0.entry(name).or_insert(Content::Partial(Assembly::default()));
        let Content::Partial(assembly) = content else { return Ok(()) };
        let mut spec = outline.header.clone();
        let objects = match outline.parts().len() {
            0 if *text(json, "/metadata/uid") != *package.preconditions.uid => {
                return Err("it has just been published again".into());
            }
            0 => Ok(field::<PackageSpec>(json, "spec").unwrap_or_default().objects),
            _ if index != assembly.parts => return Ok(()),
            // A part that is wrong may be replaced, so it is read again.
            count => match assembly.add(json).map_err(|error| error.to_string())? {
                () if assembly.parts < count => return Ok(()),
                () => assembly.objects(),
            },
        };
        let bundle = objects.and_then(|objects| {
            spec.objects = objects;
            Bundle::read(spec)
        });
        *content = Content::Whole(match bundle {
            Ok(bundle) if bundle.index() == outline.definitions => Ok(bundle.into()),
            Ok(_) => Err("spec.content.definitions does not list its CRDs".into()),
            Err(error) => Err(error.to_string()),
        });
        Ok(())
    }
}
