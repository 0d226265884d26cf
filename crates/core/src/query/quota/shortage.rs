//! What a quota has refused a write for, and whether it still would.

use coppice_api::{Name, Quantity};

use super::applicable;
use crate::state::{Model, quotas::room};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum QuotaId {
    /// A ResourceQuota, by namespace and name.
    Flat(Name, Name),
    /// A HierarchicalResourceQuota, by namespace and name.
    Hierarchical(Name, Name),
}

/// A resource of which a quota had less left than a write requested.
#[derive(Debug, PartialEq)]
pub(crate) struct Shortage {
    pub quota: QuotaId,
    /// The namespace of the write.
    namespace: Name,
    resource: Name,
    requested: Quantity,
}

impl Shortage {
    /// Reads the message of a refusal in `namespace`, by Kubernetes or by our own webhook.
    pub fn read(namespace: &Name, message: &str) -> Option<Self> {
        let (about, amounts) = message.split_once(", requested: ")?;
        let quota = match about.rsplit_once("exceeded quota: ") {
            Some((_, name)) => QuotaId::Flat(namespace.clone(), name.into()),
            None => {
                let (_, names) = about.rsplit_once("exceeded hierarchical quota in namespace ")?;
                let (holder, name) = names.trim_matches('"').split_once("\": \"")?;
                QuotaId::Hierarchical(holder.into(), name.into())
            }
        };
        let (resource, amount) = amounts.split(',').next()?.split_once('=')?;
        let (namespace, requested) = (namespace.clone(), amount.parse().ok()?);
        Some(Self { quota, namespace, resource: resource.into(), requested })
    }

    /// Whether the model shows that the quota would refuse the write again.
    pub fn persists(&self, model: &Model) -> bool {
        self.room(model).is_some_and(|room| room < self.requested)
    }

    fn room(&self, model: &Model) -> Option<Quantity> {
        match &self.quota {
            QuotaId::Flat(namespace, name) => match model.quotas.generated(namespace, name) {
                Some(quota) => room(&quota.status.hard, &quota.status.used, &self.resource),
                None => {
                    let mut all = model.quotas.plain(namespace, name)?.room.iter();
                    all.find(|(resource, _)| *resource == self.resource).map(|&(_, room)| room)
                }
            },
            QuotaId::Hierarchical(namespace, name) => {
                let mut above = applicable(model, model.forest.node(&self.namespace)?).into_iter();
                let quota = above.find(|it| (it.namespace, it.name) == (namespace, name))?;
                room(&quota.spec.hard, &quota.limit.status.stored.used, &self.resource)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_kinds_of_refusal_are_read() {
        let read = |message| {
            let it = Shortage::read(&"here".into(), message)?;
            Some((it.quota, format!("{}={}", it.resource, it.requested)))
        };
        assert_eq!(
            read(
                r#"secrets "s" is forbidden: exceeded quota: q.1, requested: count/secrets=1,secrets=1, used: x"#
            ),
            Some((QuotaId::Flat("here".into(), "q.1".into()), "count/secrets=1".into()))
        );
        assert_eq!(
            read(
                r#"denied: exceeded hierarchical quota in namespace "top": "q", requested: requests.storage=2Gi, used: x"#
            ),
            Some((QuotaId::Hierarchical("top".into(), "q".into()), "requests.storage=2Gi".into()))
        );
        assert_eq!(read("exceeded hierarchical quota together with other requests"), None);
    }
}
