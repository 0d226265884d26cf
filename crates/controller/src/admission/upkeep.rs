//! Keeps the stored rules in step with the flags, the certificate and the propagated kinds.
//!
//! A rule that has been deleted stays deleted, since that is how an administrator gets past it in
//! an emergency. `coppice install` brings it back.

use std::{sync::Arc, time::Duration};

use coppice_api::GroupResource;
use coppice_core::Settings;
use futures_util::future::join_all;
use tokio::{
    sync::{Notify, watch},
    time::sleep,
};
use tracing::{debug, info, warn};

use super::{
    QuotaFailurePolicy, WebhookUrl,
    certificate::Trust,
    rules::{self, Inputs, Rule},
};
use crate::{ApiError, Cluster, Detail, Path, driver::Status, watch::Changes};

const RETRY: Duration = Duration::from_secs(1);

pub(crate) struct Upkeep {
    pub cluster: Cluster,
    pub settings: Arc<Settings>,
    pub quota_failure_policy: QuotaFailurePolicy,
    /// `None` leaves the webhook configurations to the process that serves them.
    pub endpoint: Option<Endpoint>,
    /// Whether the policies are ours to keep, as they are the writer's.
    pub keeps_policies: bool,
}

pub(crate) struct Endpoint {
    pub url: Option<WebhookUrl>,
    pub trust: Arc<Trust>,
}

impl Upkeep {
    /// Never returns. Sets `in_step` once the rules have been brought in step.
    pub async fn run(self, mut status: watch::Receiver<Status>, in_step: watch::Sender<bool>) {
        let edited = Notify::new();
        let watches = join_all(Rule::KINDS.map(|rule| self.report_edits(rule, &edited)));
        let no_endpoint = watch::Sender::default();
        let mut bundle =
            self.endpoint.as_ref().map_or(&no_endpoint, |e| &e.trust.wanted).subscribe();
        let upkeep = async {
            loop {
                let kinds = status.borrow_and_update().propagated_kinds.clone();
                let (complete, ca_bundle) = (kinds.is_some(), bundle.borrow_and_update().clone());
                let wrote = match self.bring_in_step(kinds, ca_bundle).await {
                    Ok(wrote) => wrote,
                    Err(error) => {
                        if error.code() != Some(409) {
                            warn!(%error, "cannot update the admission rules");
                        }
                        sleep(RETRY).await;
                        continue;
                    }
                };
                // A process with other flags would undo our edit at once, and we its.
                let edited = async {
                    sleep(if wrote { RETRY } else { Duration::ZERO }).await;
                    edited.notified().await;
                };
                in_step.send_modify(|in_step| *in_step |= complete);
                tokio::select! {
                    Ok(()) = status.changed() => {}
                    Ok(()) = bundle.changed() => {}
                    () = edited => {}
                }
            }
        };
        tokio::join!(watches, upkeep);
    }

    /// Returns whether it changed a rule.
    ///
    /// Until the kinds are known the stored ones stay, so a restart never narrows the rules.
    async fn bring_in_step(
        &self,
        kinds: Option<Vec<GroupResource>>,
        ca_bundle: Option<String>,
    ) -> Result<bool, ApiError> {
        let stored = rules::read_all(&self.cluster).await?;
        let mut inputs = Inputs::recover(&self.settings.namespace, &stored);
        inputs.tuning.set_flags(&self.settings, self.quota_failure_policy);
        if let Some(kinds) = kinds {
            inputs.tuning.set_kinds(kinds);
        }
        if let Some(endpoint) = &self.endpoint {
            inputs.url = endpoint.url.clone();
            inputs.ca_bundle = ca_bundle.clone().or(inputs.ca_bundle);
        }

        let mut wrote = false;
        for (rule, object) in stored {
            let ours =
                if rule.is_webhook() { self.endpoint.is_some() } else { self.keeps_policies };
            if let Some(corrected) = rule.corrected(&object, &inputs).filter(|_| ours) {
                self.cluster
                    .update(Path::of(&rule.resource(), None).join(rule.name()), &corrected)
                    .await?;
                info!(rule = rule.name(), "updated an admission rule");
                wrote = true;
            }
        }
        if let Some(endpoint) = &self.endpoint {
            endpoint.trust.published.send_replace(ca_bundle);
        }
        Ok(wrote)
    }

    async fn report_edits(&self, kind: Rule, edited: &Notify) {
        let path = Path::of(&kind.resource(), None).with("labelSelector", rules::SELECTOR);
        // A watch without a resourceVersion would be a streamed list, which not every etcd allows.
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
