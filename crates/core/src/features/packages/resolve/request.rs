//! Finds the Package that an install asks for, and reads its manifests.

use coppice_api::{Name, keys, package::Release};

use super::Resolver;
use crate::{
    query::tree,
    state::{
        Model, WatchedKind,
        forest::Node,
        packages::{Bundle, Content, Install, InstallId, InstallState, Outline, Reply, Topic},
    },
    types::{ObjectId, Stream, conditions::examples},
};

/// Returns the Package that the install requests, if its namespace may install it.
pub(super) fn asked<'a>(
    model: &'a Model,
    id: &InstallId,
    install: &Install,
) -> Result<(&'a Name, &'a Outline), InstallState> {
    let refuse = |reason: &'static str, message: String| InstallState::Refused(reason, message);
    let spec = (install.spec.as_ref())
        .map_err(|cause| refuse("Unreadable", format!("The spec cannot be read: {cause}")))?;
    if !model.settings.manages(&id.namespace) {
        let message = "Coppice does not manage this namespace; install it in another".to_owned();
        return Err(refuse("NamespaceUnmanaged", message));
    }
    let node = model.forest.node(&id.namespace).filter(|node| node.is_active());
    let node = node
        .filter(|_| model.definition(Stream::Installs).is_some())
        .ok_or(InstallState::Unknown)?;
    let release = Release::new(&spec.package, &spec.version)
        .map_err(|error| refuse("PackageNotFound", error.to_string()))?;
    // A claim outlasts the version that it once asked for, since another serves it.
    let serving = || {
        let held = &install.claimed().and(install.record())?.package;
        let mut holders = model.packages.shared().filter(|(_, it, outline)| {
            *outline.release.package() == spec.package && it.has_finalizer(keys::INSTALL_FINALIZER)
        });
        holders
            .next()
            .map(|(name, package, _)| (name, package))
            .or_else(|| model.packages.named(held))
    };
    let published = model.packages.named(&release.name()).filter(|(_, it)| !it.terminating());
    let Some((name, package)) = published.or_else(serving) else {
        return Err(refuse(
            "PackageNotFound",
            format!("{release} is not published; {}", advice(model, node, &release)),
        ));
    };
    let outline = (package.spec.as_ref()).map_err(|cause| invalid(&release, cause))?;
    check_selector(model, node, outline).map(|()| (name, outline))
}

pub(super) fn check_selector(
    model: &Model,
    node: &Node,
    outline: &Outline,
) -> Result<(), InstallState> {
    let Outline { selector, release, .. } = outline;
    if selector.selects_everything()
        || selector.matches(&tree::metadata(model, &model.forest.lineage(node)).labels)
    {
        return Ok(());
    }
    let message = format!(
        "The namespace selector of {release} leaves this namespace out; ask an administrator"
    );
    Err(InstallState::Refused("NotSelected", message))
}

fn advice(model: &Model, node: &Node, missing: &Release) -> String {
    let live = model.packages.packages().filter(|(_, package)| !package.terminating());
    let mut others: Vec<&Release> = (live.filter_map(|(_, package)| package.spec.as_ref().ok()))
        .filter(|it| {
            it.release.package() == missing.package() && check_selector(model, node, it).is_ok()
        })
        .map(|it| &it.release)
        .collect();
    others.sort();
    match examples(others.iter().rev().map(|r| r.version()), others.len(), ", ") {
        none if none.is_empty() => "ask an administrator to publish it".to_owned(),
        versions => format!("this namespace may install {versions}"),
    }
}

fn invalid(release: &Release, cause: &str) -> InstallState {
    InstallState::Refused("PackageInvalid", format!("{release} cannot be installed: {cause}"))
}

/// Returns how many of a Package's parts do not exist, once that is known.
pub(in crate::features::packages) fn missing_parts(
    model: &Model,
    outline: &Outline,
) -> Option<usize> {
    let kind = WatchedKind::PackagePart;
    let is_missing = |name: &&Name| {
        model.referents.get(kind, &ObjectId { namespace: None, name: Name::clone(name) }).is_none()
    };
    let is_known = outline.parts().is_empty() || model.has_been_listed(kind.stream());
    is_known.then(|| outline.parts().iter().filter(is_missing).count())
}

impl<'a> Resolver<'a> {
    /// Returns a Package's manifests, and keeps them in memory for as long as each pass asks.
    pub fn load(&mut self, name: &Name) -> Result<&'a Bundle, InstallState> {
        let store = &self.model.packages;
        let (Some(package), Some(outline)) = (store.package(name), store.outline(name)) else {
            return Err(InstallState::Refused(
                "PackageNotFound",
                format!("{name} is not published"),
            ));
        };
        self.resolution.in_use.insert(name.clone());
        let (release, content) = (&outline.release, store.content(name));
        if let Some(Content::Whole(bundle)) = content {
            return bundle.as_deref().map_err(|cause| invalid(release, cause));
        }
        let incomplete = |why: &str| {
            let message = format!(
                "{release} is not published in full, as {why}; an administrator must publish it again"
            );
            InstallState::Refused("PackageIncomplete", message)
        };
        if missing_parts(self.model, outline).ok_or(InstallState::Unknown)? > 0 {
            return Err(incomplete("some of its parts are missing"));
        }
        let (uid, index) =
            (package.preconditions.uid.clone(), content.map_or(0, Content::progress));
        match self.ask(name, Topic::Content { uid, index }, None) {
            // One failure may be chance, and would only make the status flap.
            Some(answer)
                if let (Reply::Failed(cause), Some((3.., _))) = (&answer.reply, answer.retry) =>
            {
                Err(incomplete(&format!("a read has failed ({cause})")))
            }
            _ => Err(InstallState::Unknown),
        }
    }
}
