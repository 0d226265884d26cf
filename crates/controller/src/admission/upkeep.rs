//! Keeps the stored rules in step with the flags, the certificate and the propagated kinds.
//!
//! A rule that has been deleted stays deleted, since that is how an administrator gets past it in
//! an emergency. `coppice install` brings it back.

use std::{sync::Arc, time::Duration};

use coppice_api::GroupResource;
use coppice_core::Settings;
use futures_util::future::join_all;
use serde_json::Value;
use tokio::{
    sync::{Notify, watch},
    time::sleep,
};
use tracing::{debug, info, warn};

use super::{
    WebhookUrl,
    rules::{self, Inputs, Rule},
};
use crate::{ApiError, Cluster, Detail, Path, driver::Status, watch::Changes};

const RETRY: Duration = Duration::from_secs(1);

pub(crate) struct Upkeep {
    pub cluster: Cluster,
    pub settings: Arc<Settings>,
    /// `None` leaves the webhook configurations to the process that serves them.
    pub endpoint: Option<Endpoint>,
    /// Whether the policies are ours to keep, as they are the writer's.
    pub keeps_policies: bool,
}

pub(crate) struct Endpoint {
    pub url: Option<WebhookUrl>,
    /// `None` keeps the stored one, which someone else injects.
    pub ca_bundle: Option<String>,
}

impl Upkeep {
    /// Never returns. Sets `in_step` once the rules have been brought in step.
    pub async fn run(self, mut status: watch::Receiver<Status>, in_step: watch::Sender<bool>) {
        let edited = Notify::new();
        let watches = join_all(Rule::ALL.map(|rule| self.report_edits(rule, &edited)));
        let upkeep = async {
            loop {
                let kinds = status.borrow_and_update().propagated_kinds.clone();
                let complete = kinds.is_some();
                match self.bring_in_step(kinds).await {
                    Ok(()) => in_step.send_modify(|in_step| *in_step |= complete),
                    Err(error) => {
                        if error.code() != Some(409) {
                            warn!(%error, "cannot update the admission rules");
                        }
                        sleep(RETRY).await;
                        continue;
                    }
                }
                tokio::select! {
                    Ok(()) = status.changed() => {}
                    () = edited.notified() => {}
                }
            }
        };
        tokio::join!(watches, upkeep);
    }

    /// Until the kinds are known the stored ones stay, so a restart never narrows the policy.
    async fn bring_in_step(&self, kinds: Option<Vec<GroupResource>>) -> Result<(), ApiError> {
        let stored = rules::read_all(&self.cluster).await?;
        let mut inputs = Inputs::recover(&self.settings.namespace, &stored);
        inputs.excluded = rules::excluded(&self.settings);
        inputs.kinds = kinds.unwrap_or(inputs.kinds);
        if let Some(Endpoint { url, ca_bundle }) = &self.endpoint {
            inputs.url = url.clone();
            inputs.ca_bundle = ca_bundle.clone().or(inputs.ca_bundle);
        }

        for (rule, mut object) in stored {
            let ours =
                if rule.is_webhook() { self.endpoint.is_some() } else { self.keeps_policies };
            let (field, content) = rule.content(&inputs);
            if let Value::Object(fields) = &mut object
                && ours
                && fields.get(field) != Some(&content)
            {
                fields.insert(field.to_owned(), content);
                self.cluster.update(rule.path(), &object).await?;
                info!(rule = rule.name(), "updated an admission rule");
            }
        }
        Ok(())
    }

    async fn report_edits(&self, rule: Rule, edited: &Notify) {
        let path = Path::of(&rule.resource(), None).only(rule.name());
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
                debug!(rule = rule.name(), %error, "cannot watch an admission rule");
            }
            sleep(RETRY).await;
        }
    }
}
