//! Reconciles the admission policies, their bindings and the webhook configurations with the flags,
//! the certificate and the propagated kinds.
//!
//! A deleted binding or webhook configuration is not recreated, since that is how an administrator
//! bypasses it in an emergency. `coppice install` restores it.

use std::{sync::Arc, time::Duration};

use coppice_api::json::text;
use coppice_client::{ApiError, Changes, Cluster, Detail, Path};
use coppice_core::{Options, Settings};
use coppice_policy::{Inputs, QuotaFailurePolicy, Rule, SELECTOR, WebhookUrl, are_filled_in};
use futures_util::future::join_all;
use serde_json::{Value, json};
use tokio::{
    sync::{Notify, watch},
    time::sleep,
};
use tracing::{debug, info, warn};

use super::certificate::Trust;
use crate::driver::{Shared, Status};

const RETRY: Duration = Duration::from_secs(1);
/// The longest pause between corrections of a rule that something else keeps changing.
const MAX_BACKOFF: Duration = Duration::from_secs(60);

pub(crate) struct PolicyReconciler {
    pub cluster: Cluster,
    pub shared: Arc<Shared>,
    pub settings: Arc<Settings>,
    pub options: Options,
    pub quota_failure_policy: QuotaFailurePolicy,
    /// This process's webhook server. Without one, the webhook configurations are left alone.
    pub endpoint: Option<Endpoint>,
    /// Whether leader election is on. Only the leader then writes rules, since the replicas' flags
    /// differ during a rollout.
    pub is_candidate: bool,
}

pub(crate) struct Endpoint {
    pub url: Option<WebhookUrl>,
    pub trust: Arc<Trust>,
}

impl PolicyReconciler {
    /// Reconciles whenever the engine's status, the CA bundle or a rule changes. Never returns.
    pub async fn run(self) -> anyhow::Result<()> {
        let mut status = self.shared.status.subscribe();
        let edited = Notify::new();
        let watches = join_all(Rule::KINDS.map(|rule| self.report_edits(rule, &edited)));
        let no_endpoint = watch::Sender::default();
        let mut bundle =
            self.endpoint.as_ref().map_or(&no_endpoint, |e| &e.trust.wanted).subscribe();
        let reconciler = async {
            let mut backoff = Duration::ZERO;
            loop {
                let now = status.borrow_and_update().clone();
                let ca_bundle = bundle.borrow_and_update().clone();
                let wrote = match self.bring_in_step(now, ca_bundle).await {
                    Ok(wrote) => wrote,
                    Err(error) => {
                        if error.code() != Some(409) {
                            warn!(%error, "cannot update the admission rules");
                        }
                        sleep(RETRY).await;
                        continue;
                    }
                };
                // Back off, since a platform or a process with other flags may revert each edit.
                backoff =
                    if wrote { (backoff * 2).clamp(RETRY, MAX_BACKOFF) } else { Duration::ZERO };
                if backoff == MAX_BACKOFF {
                    warn!("something else keeps changing the admission rules");
                }
                let edited = &edited;
                let edited = async move {
                    sleep(backoff).await;
                    edited.notified().await;
                };
                tokio::select! {
                    Ok(()) = status.changed() => backoff = Duration::ZERO,
                    Ok(()) = bundle.changed() => backoff = Duration::ZERO,
                    () = edited => {}
                }
            }
        };
        tokio::join!(watches, reconciler).1
    }

    /// Reconciles every rule once, and returns whether it changed any.
    ///
    /// Stored kinds stay until the propagated ones are known, so a restart never narrows a rule.
    async fn bring_in_step(
        &self,
        status: Status,
        ca_bundle: Option<String>,
    ) -> Result<bool, ApiError> {
        let stored = read_all(&self.cluster).await?;
        let mut inputs = Inputs::recover(&self.settings.namespace, &stored);
        inputs.config.set_flags(&self.settings, self.quota_failure_policy);
        inputs.config.options = self.options;
        // If the replica is ready but the kinds are unknown, it cannot watch the HNCConfiguration.
        let has_tried = status.propagated_kinds.is_some() || status.ready;
        if let Some(kinds) = status.propagated_kinds {
            inputs.config.set_kinds(kinds);
        }
        let is_standby = self.is_candidate && !status.is_writer;
        let endpoint = self.endpoint.as_ref().filter(|_| !is_standby);
        if let Some(endpoint) = endpoint {
            inputs.url = endpoint.url.clone();
            inputs.ca_bundle = ca_bundle.or(inputs.ca_bundle);
        }

        let mut wrote = false;
        for rule in Rule::all() {
            let is_ours = if rule.is_webhook() { endpoint.is_some() } else { status.is_writer };
            if is_ours && !rule.must_stay(&stored) && self.correct(rule, &stored, &inputs).await? {
                info!(rule = rule.name(), "updated an admission rule");
                wrote = true;
            }
        }
        if let Some(endpoint) = &self.endpoint {
            endpoint.trust.published.send_replace(inputs.ca_bundle);
        }
        // A standby is ready once the rules are filled in. If they had to match its own flags, a
        // rollout that changes the flags would never finish.
        let in_step = has_tried && (!is_standby || are_filled_in(&stored));
        self.shared.rules_in_step.send_modify(|was| *was |= in_step);
        Ok(wrote)
    }

    /// Updates one rule, or creates a policy that its binding lacks. Returns whether it wrote.
    async fn correct(
        &self,
        rule: Rule,
        stored: &[(Rule, Value)],
        inputs: &Inputs,
    ) -> Result<bool, ApiError> {
        let find = |wanted: Rule| stored.iter().find(|(rule, _)| *rule == wanted).map(|(_, o)| o);
        let path = Path::of(&rule.resource(), None);
        if let Some(corrected) = find(rule).and_then(|object| rule.corrected(object, inputs)) {
            self.cluster.update(path.join(rule.name()), &corrected).await?;
        } else if let (None, Rule::Policy(policy)) = (find(rule), rule)
            && let Some(binding) = find(Rule::Binding(policy))
        {
            // The chart has only the binding, so an owner reference deletes the policy with it.
            let kind = Rule::Binding(policy).resource();
            let owner = json!({
                "apiVersion": kind.api_version(),
                "kind": kind.kind,
                "name": policy.name(),
                "uid": text(binding, "/metadata/uid"),
            });
            let mut object = rule.object(inputs);
            json_patch::merge(&mut object, &json!({"metadata": {"ownerReferences": [owner]}}));
            self.cluster.create(path, &object).await?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    async fn report_edits(&self, kind: Rule, edited: &Notify) {
        let path = Path::of(&kind.resource(), None).with("labelSelector", SELECTOR);
        // List first, since a watch without a resourceVersion would be a streaming list, which not
        // every etcd supports.
        let follow = async || -> Result<(), ApiError> {
            let listed = self.cluster.list(path.clone(), Detail::Metadata, drop).await?;
            edited.notify_one();
            let path = path.clone().with("resourceVersion", &listed);
            let mut changes = Changes::open(&self.cluster, path, Detail::Metadata).await?;
            while changes.next().await?.is_some() {
                edited.notify_one();
            }
            Ok(())
        };
        loop {
            if let Err(error) = follow().await {
                debug!(%path, %error, "cannot watch the admission rules");
            }
            sleep(RETRY).await;
        }
    }
}

/// Lists Coppice's admission policies, bindings and webhook configurations in the cluster.
pub async fn read_all(cluster: &Cluster) -> Result<Vec<(Rule, Value)>, ApiError> {
    let mut found = Vec::new();
    for resource in Rule::KINDS.map(Rule::resource) {
        let each = |object: Value| {
            let is_it = |rule: &Rule| {
                rule.resource() == resource && rule.name() == text(&object, "/metadata/name")
            };
            found.extend(Rule::all().find(is_it).map(|rule| (rule, object.clone())));
        };
        cluster.list(Path::of(&resource, None), Detail::Whole, each).await?;
    }
    Ok(found)
}
