//! Hierarchical quotas.

mod arithmetic;
mod limits;
mod races;
mod rights;

use crate::harness::*;

const GENERATED: &str = "hrq.hnc.x-k8s.io";

impl Api {
    fn quota(&self, address: &str, hard: Value) {
        self.create(QUOTA, address, json!({"spec": {"hard": hard}}));
    }

    fn used(&self, address: &str, resource: &str) -> String {
        text(&self.get(QUOTA, address)["status"]["used"][resource])
    }

    /// Waits until the API server enforces a generated ResourceQuota with these limits.
    fn wait_for_limits(&self, namespace: &str, hard: Value) {
        eventually(
            || {
                self.get(RESOURCE_QUOTA, &format!("{namespace}/{GENERATED}"))["status"]["hard"]
                    .take()
            },
            hard,
        );
    }

    /// A ConfigMap that counts once, because it does not propagate.
    fn try_spend(&self, address: &str) -> Result<Value, Refusal> {
        self.try_create(
            CONFIG_MAP,
            address,
            json!({"metadata": {"annotations": {"propagate.hnc.x-k8s.io/none": "true"}}}),
        )
    }
}
