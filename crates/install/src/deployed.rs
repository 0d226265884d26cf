//! Reads the flags that a cluster's controller runs with.

use coppice_api::{
    Name,
    json::{elements, text},
};
use coppice_client::{ApiError, Cluster, Path};
use coppice_core::{Options, Settings};
use coppice_policy::{Inputs, Policy, Rule};

/// Reads the controller's flags from the `coppice-copies` policy, where it records them. Returns
/// `None` if that policy does not exist.
pub async fn deployed_settings(cluster: &Cluster) -> Result<Option<Settings>, ApiError> {
    Ok(deployed_config(cluster).await?.map(|(settings, _)| settings))
}

/// Works like [`deployed_settings`], and also returns the options.
pub async fn deployed_config(cluster: &Cluster) -> Result<Option<(Settings, Options)>, ApiError> {
    let rule = Rule::Policy(Policy::Copies);
    let stored = cluster.get(Path::of(&rule.resource(), None).join(rule.name())).await?;
    Ok(stored.and_then(|policy| {
        // The policy exempts the controller's ServiceAccount, whose username contains its
        // namespace.
        let exemption = text(elements(&policy, "/spec/matchConditions").first()?, "/expression");
        let namespace = Name::from(exemption.split(':').nth(2)?);
        let config = Inputs::recover(&namespace, &[(rule, policy)]).config;
        let options = config.options;
        Some((config.settings(namespace), options))
    }))
}
