//! Decides from a source's own metadata where it may propagate.

use coppice_api::{Metadata, Resource, Selector, SelectorError, keys, parse_bool, platforms};
use serde_json::{Map, Value};

use super::content::Content;
use crate::types::{Settings, conditions::shorten};

/// The deepest nesting at which a manifest can still be parsed again for an update.
const MAX_LEVELS: usize = 127;

/// A source that may propagate: its content, and the settings that decide where it goes.
#[derive(Debug, PartialEq)]
pub(crate) struct Offer {
    pub content: Content,
    pub selector: Selector,
    /// Whether the source propagates in `AllowPropagate` mode too.
    pub opted_in: bool,
    /// Whether the source is a provided object, which propagates in every mode.
    pub is_provided: bool,
    pub overwrite: bool,
    pub enters_nested_tenants: bool,
    /// Why the source is frozen, if it is. A frozen source keeps its copies and gets no new ones.
    pub freeze: Option<Freeze>,
}

impl Offer {
    /// Returns the offer of a provided object, which ignores selectors and finalizers.
    pub fn provided(content: Content) -> Self {
        let selector = Selector::default();
        Self {
            content,
            selector,
            opted_in: true,
            is_provided: true,
            overwrite: false,
            enters_nested_tenants: false,
            freeze: None,
        }
    }
}

#[derive(Debug, PartialEq)]
pub(crate) enum Freeze {
    Finalizer,
    InvalidSelector(String),
    /// Part of the source could not be parsed, so even its existing copies are not updated.
    Unreadable,
    /// The source is an unmodified `default` ServiceAccount. Every namespace has one, so copies
    /// could only collide.
    Redundant,
    /// Rancher created the source. It is not excluded, since a user may rely on existing copies.
    Rancher,
}

/// Why a source never propagates, whatever the mode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exclusion {
    BelongsToItsNamespace,
    /// The source comes from a Tenant's template, which says itself where it goes.
    Template,
    /// The source is being deleted. Its copies are removed even while a finalizer holds it.
    Terminating,
    OpenShift,
    Rancher,
    /// The source has a label that `--nopropagation-label` names.
    Label,
    OptedOut,
}

/// Returns why the source is excluded from propagation, which no selector can override.
pub(super) fn exclusion(
    resource: &Resource,
    settings: &Settings,
    metadata: &Metadata,
    json: &Value,
) -> Option<Exclusion> {
    let belongs_to_its_namespace = match (resource.group.as_str(), resource.plural.as_str()) {
        ("", "secrets") => {
            matches!(
                json.get("type").and_then(Value::as_str),
                Some("kubernetes.io/service-account-token" | "helm.sh/release.v1")
            ) || platforms::is_pull_secret_of_an_account(json)
        }
        ("", "configmaps") => platforms::is_authority(json),
        ("", "serviceaccounts") => platforms::is_openshift_account(json),
        _ => false,
    };
    let has_label = |(key, value): &(String, String)| metadata.labels.get(key) == Some(value);
    let is_applied = [keys::SHARED_PACKAGE, keys::TEMPLATE_OF]
        .iter()
        .any(|it| metadata.labels.contains_key(*it));
    let all = [
        (crate::state::templates::is_marked(resource, metadata), Exclusion::Template),
        (belongs_to_its_namespace || is_applied, Exclusion::BelongsToItsNamespace),
        (metadata.deletion_timestamp.is_some(), Exclusion::Terminating),
        (metadata.annotations.contains_key("openshift.io/description"), Exclusion::OpenShift),
        (settings.no_propagation_labels.iter().any(has_label), Exclusion::Label),
        (platforms::is_of_a_rancher_project(json), Exclusion::Rancher),
    ];
    all.into_iter().find_map(|(applies, exclusion)| applies.then_some(exclusion))
}

/// Reads a source's propagation annotations. Valid selectors apply even if another does not parse.
pub(super) fn offer(
    metadata: &Metadata,
    manifest: &Value,
    content: Content,
) -> Result<Offer, Exclusion> {
    let mut reader = Reader { metadata, error: None };
    if reader.read(keys::NONE, parse_bool) == Some(true) {
        return Err(Exclusion::OptedOut);
    }
    let all = reader.read(keys::ALL, parse_bool) == Some(true);
    let mut selector = reader.read(keys::SELECT, Selector::parse).unwrap_or_default();
    selector.and((reader.read(keys::TREE_SELECT, Selector::parse_tree)).unwrap_or_default());

    let opted_in = all || !selector.selects_everything() || reader.error.is_some();
    let is_ranchers = !opted_in && platforms::is_created_by_rancher(&metadata.labels);
    let freeze = match &reader.error {
        _ if has_unreadable_part(manifest, MAX_LEVELS) => Some(Freeze::Unreadable),
        Some(error) => Some(Freeze::InvalidSelector(error.clone())),
        None if is_ranchers => Some(Freeze::Rancher),
        None if !metadata.finalizers.is_empty() => Some(Freeze::Finalizer),
        None => is_untouched_default_account(metadata, manifest).then_some(Freeze::Redundant),
    };
    let is_true = |key: &str| metadata.annotations.get(key).is_some_and(|value| value == "true");
    Ok(Offer {
        content,
        opted_in,
        is_provided: false,
        selector,
        overwrite: is_true(keys::OVERWRITE),
        enters_nested_tenants: is_true(keys::NESTED_TENANTS),
        freeze,
    })
}

fn has_unreadable_part(json: &Value, levels: usize) -> bool {
    let inside = |part: &Value| has_unreadable_part(part, levels - 1);
    match json {
        Value::Array(_) | Value::Object(_) if levels == 0 => true,
        Value::Array(items) => items.iter().any(inside),
        Value::Object(fields) => {
            fields.get(keys::UNREADABLE) == Some(&Value::Bool(true)) || fields.values().any(inside)
        }
        _ => false,
    }
}

fn is_untouched_default_account(metadata: &Metadata, manifest: &Value) -> bool {
    let is_bare = |fields: &Map<String, Value>| {
        fields.keys().all(|field| ["apiVersion", "kind", "metadata"].contains(&field.as_str()))
    };
    &*metadata.name == "default"
        && manifest.get("kind").is_some_and(|kind| kind == "ServiceAccount")
        && manifest.as_object().is_some_and(is_bare)
        && metadata.labels.is_empty()
        && metadata.annotations.keys().all(|key| key == platforms::PULL_SECRET_REF)
}

/// Reads annotations, and remembers the first that does not parse.
struct Reader<'a> {
    metadata: &'a Metadata,
    error: Option<String>,
}

impl Reader<'_> {
    fn read<T>(&mut self, key: &str, parse: fn(&str) -> Result<T, SelectorError>) -> Option<T> {
        let text = (self.metadata.annotations.get(key)).filter(|text| !text.is_empty())?;
        let note = |error: SelectorError| {
            let message = shorten(&format!("{key} does not parse: {error}"), 400);
            self.error.get_or_insert(message);
        };
        parse(text).map_err(note).ok()
    }
}
