//! Access reviews, which ask the API server what a user may do and store nothing.

use coppice_api::{
    GroupResource, Name, Resource, json::elements, keys, rbac::PolicyRule, review::ReviewStatus,
};
use k8s_openapi::api::{
    authentication::v1::UserInfo,
    authorization::v1::{ResourceAttributes, SubjectAccessReviewSpec},
};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{ApiError, Cluster, Path};

const AUTHORIZATION: &str = "/apis/authorization.k8s.io/v1";

/// The verb and resource that an access review asks about.
#[derive(Clone, Debug)]
pub struct Action(ResourceAttributes);

impl Action {
    /// Returns the action of `verb` on every object of the resource, in every namespace.
    pub fn new(verb: &str, resource: &GroupResource) -> Self {
        Self(ResourceAttributes {
            verb: Some(verb.to_owned()),
            group: Some(resource.group.clone()),
            version: Some("*".to_owned()),
            resource: Some(resource.plural.clone()),
            ..ResourceAttributes::default()
        })
    }

    /// Narrows the action to one namespace. An empty string means all namespaces.
    pub fn in_namespace(self, namespace: &str) -> Self {
        Self(ResourceAttributes { namespace: Some(namespace.to_owned()), ..self.0 })
    }

    /// Narrows the action to one object. An empty name means all objects.
    pub fn named(self, name: &str) -> Self {
        Self(ResourceAttributes { name: Some(name.to_owned()), ..self.0 })
    }

    /// Applies the action to a subresource. An empty string means the resource itself.
    pub fn on_subresource(self, subresource: &str) -> Self {
        Self(ResourceAttributes { subresource: Some(subresource.to_owned()), ..self.0 })
    }
}

impl Cluster {
    /// Whether the API server allows `user` the action. `None` asks about this client's own user.
    pub async fn allows(&self, user: Option<&UserInfo>, action: Action) -> Result<bool, ApiError> {
        let reviews =
            if user.is_some() { "subjectaccessreviews" } else { "selfsubjectaccessreviews" };
        let UserInfo { username, uid, groups, extra } = user.cloned().unwrap_or_default();
        let spec = SubjectAccessReviewSpec {
            user: username,
            uid,
            groups,
            extra,
            resource_attributes: Some(action.0),
            non_resource_attributes: None,
        };
        let path = Path::raw(AUTHORIZATION).join(reviews);
        let review = self.create(path, &json!({"spec": spec})).await?;
        Ok(review.pointer("/status/allowed") == Some(&Value::Bool(true)))
    }

    /// Returns this client's RBAC rules in a namespace, including the cluster-wide ones.
    pub async fn rules_in(&self, namespace: &str) -> Result<Vec<PolicyRule>, ApiError> {
        let path = Path::raw(AUTHORIZATION).join("selfsubjectrulesreviews");
        let review = self.create(path, &json!({"spec": {"namespace": namespace}})).await?;
        let rules = elements(&review, "/status/resourceRules").iter();
        Ok(rules.flat_map(PolicyRule::deserialize).collect())
    }

    /// Asks Coppice in which namespaces this client's user has a RoleBinding, and whether the
    /// namespace `asked` is missing.
    pub async fn review_namespaces(&self, asked: Option<&Name>) -> Result<ReviewStatus, ApiError> {
        let resource = Resource::namespace_reviews();
        let review = json!({
            "apiVersion": resource.api_version(),
            "kind": resource.kind,
            "metadata": {"name": keys::REVIEW_NAME},
            "spec": {"namespace": asked.map_or("", Name::as_str)},
        });
        let review = self.create(Path::of(&resource, None).with("dryRun", "All"), &review).await?;
        let status = review.get("status").and_then(|it| ReviewStatus::deserialize(it).ok());
        status.ok_or_else(|| ApiError::NoAnswer("Coppice's webhook has not answered".into()))
    }
}
