//! The objects of an installation, as far as they can be known without a cluster.

use anyhow::Result;
use coppice_api::json::elements;
use coppice_policy::Rule;
use serde_json::Value;

use crate::{Installation, Placement};

/// Returns the same objects that the Helm chart renders, in an order in which they can be applied.
pub fn manifests(installation: &Installation) -> Result<Vec<Value>> {
    manifests_with(installation, &[])
}

/// Works like [`manifests`], for a controller with these flags.
pub fn manifests_with(installation: &Installation, flags: &[String]) -> Result<Vec<Value>> {
    let mut objects = installation.objects(flags)?;
    objects.extend(Rule::all().filter_map(Rule::shell));
    Ok(objects)
}

pub(crate) fn definitions() -> Result<Vec<Value>> {
    Ok(coppice_api::DEFINITIONS.iter().copied().map(parse).collect::<Result<Vec<_>>>()?.concat())
}

/// Returns every object of the installation, except the admission rules.
pub(crate) fn fixed(Installation { namespace, placement }: &Installation) -> Result<Vec<Value>> {
    let mut objects = definitions()?;
    objects.extend(parse(include_str!("../manifests/access.yaml"))?);
    if let Placement::Deployment { image } = placement {
        let mut workload = Value::Array(parse(include_str!("../manifests/deployment.yaml"))?);
        substitute(&mut workload, "$IMAGE", image);
        objects.extend_from_slice(elements(&workload, ""));
    }
    (objects.iter_mut()).for_each(|object| substitute(object, "$NAMESPACE", namespace));
    Ok(objects)
}

fn parse(yaml: &str) -> Result<Vec<Value>> {
    Ok(serde_saphyr::from_str(yaml)?)
}

/// Replaces a variable in parsed strings, so that no value can change a manifest's structure.
fn substitute(json: &mut Value, variable: &str, value: &str) {
    match json {
        Value::String(text) => *text = text.replace(variable, value),
        Value::Array(items) => items.iter_mut().for_each(|v| substitute(v, variable, value)),
        Value::Object(fields) => fields.values_mut().for_each(|v| substitute(v, variable, value)),
        _ => {}
    }
}
