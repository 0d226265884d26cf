//! Drops the UIDs and SELinux categories that OpenShift has allocated in the source. The target
//! allocates none to a namespace that has some, so two teams could end up sharing them.

use coppice_api::{json::text, platforms::OPENSHIFT_ALLOCATIONS};
use serde_json::{Value, json};

use super::Plan;
use crate::{
    Object,
    graph::NodeId,
    object::{NAMESPACE, POD},
    portable::remove,
};

impl Plan {
    pub(super) fn release_uid_ranges(&mut self) {
        let namespaces = self.graph.directory(&[NAMESPACE]);
        let edit = |(id, object): (NodeId, &Object)| match object.id() {
            NAMESPACE
                if OPENSHIFT_ALLOCATIONS.iter().any(|key| object.annotation(key).is_some()) =>
            {
                let none = Value::from_iter(OPENSHIFT_ALLOCATIONS.map(|key| (key, Value::Null)));
                Some((id, json!({"metadata": {"annotations": none}})))
            }
            POD if object.annotation("openshift.io/scc").is_some() => {
                let home =
                    namespaces.get(&crate::Address::new(NAMESPACE, "", object.namespace()))?;
                Some((id, without_allocations(object, self.graph[*home].object()?)))
            }
            _ => None,
        };
        for (id, patch) in self.carried().filter_map(edit).collect::<Vec<_>>() {
            let at = self.graph[id].address();
            if at.namespace.is_empty() {
                self.note(format!("{at} gets another UID range from OpenShift, so files on its volumes may need another owner"));
            }
            self.edit(id, patch);
        }
    }
}

/// Returns the patch that removes what OpenShift's admission has filled in from the namespace.
fn without_allocations(pod: &Object, namespace: &Object) -> Value {
    let [users, groups, level] =
        OPENSHIFT_ALLOCATIONS.map(|key| namespace.annotation(key).unwrap_or_default());
    let allocated = |context: &Value| -> Vec<&str> {
        // Admission picks the first number of a range such as `1000660000/10000`.
        let starts = |range: &str, field: &str| {
            let first = range.split(['/', '-']).next().and_then(|it| it.parse::<u64>().ok());
            first.is_some() && context.get(field).and_then(Value::as_u64) == first
        };
        let fields = [
            ("runAsUser", starts(users, "runAsUser")),
            ("fsGroup", starts(groups, "fsGroup")),
            (
                "seLinuxOptions",
                !level.is_empty() && text(context, "/seLinuxOptions/level") == level,
            ),
        ];
        fields
            .into_iter()
            .filter_map(|(field, is_allocated)| is_allocated.then_some(field))
            .collect()
    };
    let of = |holder: &Value| allocated(holder.get("securityContext").unwrap_or(&Value::Null));
    let [containers, init] = ["/spec/containers", "/spec/initContainers"].map(|at| {
        let mut containers = pod.elements(at).to_vec();
        containers.iter_mut().for_each(|it| remove(it, "/securityContext", &of(it)));
        (!containers.is_empty()).then_some(containers)
    });
    let own = pod.json.get("spec").map(of).unwrap_or_default();
    let own = Value::from_iter(own.into_iter().map(|field| (field, Value::Null)));
    json!({"spec": {"securityContext": own, "containers": containers, "initContainers": init}})
}
