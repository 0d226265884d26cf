//! A blocking client that shares no code with the product.

use coppice_sandbox::Credentials;
use serde_json::{Value, json};
use ureq::{Agent, http::Request};

/// An API version, a plural and a kind.
#[derive(Clone, Copy, Debug)]
pub struct Kind(pub &'static str, pub &'static str, pub &'static str);

#[rustfmt::skip]
pub mod kinds {
    use super::Kind;

    const HNC: &str = "hnc.x-k8s.io/v1alpha2";
    const RBAC: &str = "rbac.authorization.k8s.io/v1";
    const ADMISSION: &str = "admissionregistration.k8s.io/v1";

    pub const ANCHOR: Kind = Kind(HNC, "subnamespaceanchors", "SubnamespaceAnchor");
    pub const CONFIG: Kind = Kind(HNC, "hncconfigurations", "HNCConfiguration");
    pub const HIERARCHY: Kind = Kind(HNC, "hierarchyconfigurations", "HierarchyConfiguration");
    pub const QUOTA: Kind = Kind(HNC, "hierarchicalresourcequotas", "HierarchicalResourceQuota");
    pub const TENANT: Kind = Kind("coppice.dev/v1alpha1", "tenants", "Tenant");
    pub const TENANT_OWNER: Kind = Kind("coppice.dev/v1alpha1", "tenantowners", "TenantOwner");
    pub const PACKAGE: Kind = Kind("coppice.dev/v1alpha1", "packages", "Package");
    pub const PART: Kind = Kind("coppice.dev/v1alpha1", "packageparts", "PackagePart");
    pub const INSTALL: Kind = Kind("coppice.dev/v1alpha1", "packageinstalls", "PackageInstall");
    pub const CLUSTER_BINDING: Kind = Kind(RBAC, "clusterrolebindings", "ClusterRoleBinding");
    pub const RESOURCE_QUOTA: Kind = Kind("v1", "resourcequotas", "ResourceQuota");
    pub const CLUSTER_ROLE: Kind = Kind(RBAC, "clusterroles", "ClusterRole");
    pub const ROLE: Kind = Kind(RBAC, "roles", "Role");
    pub const BINDING: Kind = Kind(RBAC, "rolebindings", "RoleBinding");
    pub const POLICY: Kind = Kind(ADMISSION, "validatingadmissionpolicies", "ValidatingAdmissionPolicy");
    pub const POLICY_BINDING: Kind = Kind(ADMISSION, "validatingadmissionpolicybindings", "ValidatingAdmissionPolicyBinding");
    pub const VALIDATING: Kind = Kind(ADMISSION, "validatingwebhookconfigurations", "ValidatingWebhookConfiguration");
    pub const MUTATING: Kind = Kind(ADMISSION, "mutatingwebhookconfigurations", "MutatingWebhookConfiguration");
    pub const CRD: Kind = Kind("apiextensions.k8s.io/v1", "customresourcedefinitions", "CustomResourceDefinition");
    pub const DEPLOYMENT: Kind = Kind("apps/v1", "deployments", "Deployment");
    pub const CRON_JOB: Kind = Kind("batch/v1", "cronjobs", "CronJob");
    pub const JOB: Kind = Kind("batch/v1", "jobs", "Job");
    pub const ACCOUNT: Kind = Kind("v1", "serviceaccounts", "ServiceAccount");
    pub const CONFIG_MAP: Kind = Kind("v1", "configmaps", "ConfigMap");
    pub const EVENT: Kind = Kind("v1", "events", "Event");
    pub const NAMESPACE: Kind = Kind("v1", "namespaces", "Namespace");
    pub const NETWORK_POLICY: Kind = Kind("networking.k8s.io/v1", "networkpolicies", "NetworkPolicy");
    pub const POD: Kind = Kind("v1", "pods", "Pod");
    pub const SECRET: Kind = Kind("v1", "secrets", "Secret");
    pub const SERVICE: Kind = Kind("v1", "services", "Service");
}

#[derive(Debug, PartialEq)]
pub struct Refusal {
    pub code: u16,
    pub message: String,
}

#[derive(Clone)]
pub struct Api {
    agent: Agent,
    credentials: Credentials,
    user: Option<String>,
    groups: Vec<String>,
    dry_run: bool,
}

/// Objects are addressed as `namespace/name`, or as `name` if cluster-scoped.
fn split(address: &str) -> (&str, &str) {
    address.split_once('/').unwrap_or(("", address))
}

impl Kind {
    fn collection(self, namespace: &str) -> String {
        let Kind(version, plural, _) = self;
        let root = if version == "v1" { "api" } else { "apis" };
        match namespace {
            "" => format!("/{root}/{version}/{plural}"),
            namespace => format!("/{root}/{version}/namespaces/{namespace}/{plural}"),
        }
    }

    fn path(self, address: &str) -> String {
        let (namespace, name) = split(address);
        let escaped: String = name.bytes().map(|byte| format!("%{byte:02x}")).collect();
        format!("{}/{}", self.collection(namespace), escaped.replace("%2f", "/"))
    }
}

impl Api {
    pub fn new(credentials: &Credentials) -> Self {
        let agent = credentials.agent().unwrap();
        Self {
            agent,
            credentials: credentials.clone(),
            user: None,
            groups: Vec::new(),
            dry_run: false,
        }
    }

    /// As a user who has only the rights that a test gives them.
    pub fn as_user(&self, user: &str) -> Self {
        Self { user: Some(user.into()), ..self.clone() }
    }

    pub fn in_group(&self, group: &str) -> Self {
        Self { groups: vec![group.into()], ..self.clone() }
    }

    /// As the one user whom admission lets store anything.
    pub fn exempt(&self) -> Self {
        self.as_user(super::CONTROLLER)
    }

    pub fn dry_run(&self) -> Self {
        Self { dry_run: true, ..self.clone() }
    }

    pub fn call(&self, method: &str, path: &str, body: &Value) -> Result<Value, Refusal> {
        let content_type =
            if method == "PATCH" { "application/merge-patch+json" } else { "application/json" };
        let query = if self.dry_run && method != "GET" { "?dryRun=All" } else { "" };
        let mut request = Request::builder()
            .method(method)
            .uri(format!("{}{path}{query}", self.credentials.url))
            .header("Authorization", format!("Bearer {}", self.credentials.token))
            .header("Content-Type", content_type);
        if let Some(user) = &self.user {
            request = request.header("Impersonate-User", user);
        }
        for group in &self.groups {
            request = request.header("Impersonate-Group", group);
        }
        let response = match body {
            Value::Null => self.agent.run(request.body(()).unwrap()),
            body => self.agent.run(request.body(body.to_string()).unwrap()),
        };
        let response = response.unwrap();
        let code = response.status().as_u16();
        let body = response.into_body().with_config().read_to_vec().unwrap();
        let json: Value = serde_json::from_slice(&body).unwrap_or_default();
        match code {
            200..300 => Ok(json),
            _ => Err(Refusal { code, message: super::text(&json["message"]) }),
        }
    }

    pub fn try_create(
        &self,
        kind: Kind,
        address: &str,
        mut object: Value,
    ) -> Result<Value, Refusal> {
        let (namespace, name) = split(address);
        object["apiVersion"] = json!(kind.0);
        object["kind"] = json!(kind.2);
        object["metadata"]["name"] = json!(name);
        self.call("POST", &kind.collection(namespace), &object)
    }

    pub fn try_patch(&self, kind: Kind, address: &str, patch: Value) -> Result<Value, Refusal> {
        self.call("PATCH", &kind.path(address), &patch)
    }

    pub fn try_delete(&self, kind: Kind, address: &str) -> Result<Value, Refusal> {
        self.call("DELETE", &kind.path(address), &Value::Null)
    }

    #[track_caller]
    pub fn create(&self, kind: Kind, address: &str, object: Value) -> Value {
        self.try_create(kind, address, object).unwrap()
    }

    #[track_caller]
    pub fn patch(&self, kind: Kind, address: &str, patch: Value) -> Value {
        self.try_patch(kind, address, patch).unwrap()
    }

    #[track_caller]
    pub fn delete(&self, kind: Kind, address: &str) {
        self.try_delete(kind, address).unwrap();
    }

    /// `null` if there is no such object.
    #[track_caller]
    pub fn get(&self, kind: Kind, address: &str) -> Value {
        match self.call("GET", &kind.path(address), &Value::Null) {
            Err(Refusal { code: 404, .. }) => Value::Null,
            result => result.unwrap(),
        }
    }

    #[track_caller]
    pub fn list(&self, kind: Kind, namespace: &str) -> Vec<Value> {
        let mut list = self.call("GET", &kind.collection(namespace), &Value::Null).unwrap();
        serde_json::from_value(list["items"].take()).unwrap()
    }
}
