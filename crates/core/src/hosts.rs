//! The kinds that serve hostnames, and how to read their hosts and paths in any version.

use std::collections::BTreeSet;

use coppice_api::{
    GroupResource, LabelSelector, Resource, Selector,
    json::{elements, text},
};
use serde::Deserialize;
use serde_json::Value;

pub(crate) const GATEWAY_API: &str = "gateway.networking.k8s.io";

/// A kind whose objects serve hostnames.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum HostKind {
    /// Kubernetes' Ingress.
    Ingress,
    /// The Gateway API's Gateway.
    Gateway,
    /// The Gateway API's ListenerSet.
    ListenerSet,
    /// The experimental forerunner of ListenerSet.
    XListenerSet,
    /// The Gateway API's HTTPRoute.
    HttpRoute,
    /// The Gateway API's GRPCRoute.
    GrpcRoute,
    /// The Gateway API's TLSRoute.
    TlsRoute,
    /// OpenShift's Route.
    OpenShiftRoute,
}

impl HostKind {
    /// Every such kind.
    pub const ALL: &[Self] = &[
        Self::Ingress,
        Self::Gateway,
        Self::ListenerSet,
        Self::XListenerSet,
        Self::HttpRoute,
        Self::GrpcRoute,
        Self::TlsRoute,
        Self::OpenShiftRoute,
    ];

    /// Returns the kind's resource. A cluster may serve it in another version, or not at all.
    pub fn resource(self) -> Resource {
        let (group, version, plural, kind) = match self {
            Self::Ingress => return Resource::ingresses(),
            Self::Gateway => (GATEWAY_API, "v1", "gateways", "Gateway"),
            Self::ListenerSet => (GATEWAY_API, "v1", "listenersets", "ListenerSet"),
            Self::XListenerSet => {
                ("gateway.networking.x-k8s.io", "v1alpha1", "xlistenersets", "XListenerSet")
            }
            Self::HttpRoute => (GATEWAY_API, "v1", "httproutes", "HTTPRoute"),
            Self::GrpcRoute => (GATEWAY_API, "v1", "grpcroutes", "GRPCRoute"),
            Self::TlsRoute => (GATEWAY_API, "v1", "tlsroutes", "TLSRoute"),
            Self::OpenShiftRoute => ("route.openshift.io", "v1", "routes", "Route"),
        };
        Resource::new(group, version, plural, kind)
    }

    /// Finds the kind of a resource.
    pub fn of(resource: &GroupResource) -> Option<Self> {
        Self::ALL.iter().copied().find(|it| it.resource().group_resource() == *resource)
    }

    /// Whether the kind's objects attach to listeners.
    pub(crate) fn attaches(self) -> bool {
        matches!(self, Self::HttpRoute | Self::GrpcRoute | Self::TlsRoute)
    }

    /// Returns the hosts that an object names. A wildcard under an Ingress's `tls` only describes a
    /// certificate, which tenants often share.
    pub fn hosts(self, object: &Value) -> BTreeSet<String> {
        let mut hosts: BTreeSet<String> = match self {
            Self::Ingress => {
                let routed = elements(object, "/spec/rules").iter().map(|it| text(it, "/host"));
                let secured =
                    elements(object, "/spec/tls").iter().flat_map(|it| texts(it, "/hosts"));
                routed.chain(secured.filter(|it| !it.starts_with('*'))).map(Into::into).collect()
            }
            Self::Gateway | Self::ListenerSet | Self::XListenerSet => {
                listeners(object).map(|it| text(it, "/hostname").into()).collect()
            }
            Self::HttpRoute | Self::GrpcRoute | Self::TlsRoute => {
                texts(object, "/spec/hostnames").map(Into::into).collect()
            }
            Self::OpenShiftRoute => {
                let host = text(object, "/spec/host");
                let is_wildcard = text(object, "/spec/wildcardPolicy") == "Subdomain";
                let domain = host.split_once('.').filter(|_| is_wildcard);
                [domain.map_or(host.into(), |(_, domain)| format!("*.{domain}"))].into()
            }
        };
        hosts.remove("");
        hosts
    }

    /// Returns each host with each path at which an object serves it. Listeners serve none, and an
    /// Ingress's rule may have an empty host.
    pub(crate) fn paths(self, object: &Value) -> BTreeSet<(String, String)> {
        let rules = elements(object, "/spec/rules");
        let paths: BTreeSet<String> = match self {
            Self::Ingress => {
                let of = |rule: &Value| {
                    let paths = elements(rule, "/http/paths").iter();
                    Vec::from_iter(
                        paths.map(|it| (text(rule, "/host").into(), or_root(text(it, "/path")))),
                    )
                };
                return rules.iter().flat_map(of).collect();
            }
            Self::Gateway | Self::ListenerSet | Self::XListenerSet => BTreeSet::new(),
            Self::HttpRoute => plain_matches(rules, &["headers", "queryParams", "method"])
                .map(|it| or_root(text(it, "/path/value")))
                .collect(),
            Self::GrpcRoute => plain_matches(rules, &["headers"]).map(grpc_path).collect(),
            Self::TlsRoute => [or_root("")].into(),
            Self::OpenShiftRoute => [or_root(text(object, "/spec/path"))].into(),
        };
        let hosts = self.hosts(object);
        hosts.iter().flat_map(|host| paths.iter().map(|it| (host.clone(), it.clone()))).collect()
    }
}

/// Returns the host of each listener that takes routes from other namespaces, with the selector of
/// those namespaces.
pub fn allowed_routes(gateway: &Value) -> impl Iterator<Item = (&str, Selector)> {
    listeners(gateway).filter_map(|listener| {
        let namespaces = listener.pointer("/allowedRoutes/namespaces")?;
        let selector = match text(namespaces, "/from") {
            "All" => Selector::default(),
            "Selector" => {
                LabelSelector::deserialize(namespaces.get("selector")?).ok()?.compile().ok()?
            }
            _ => return None,
        };
        Some((text(listener, "/hostname"), selector))
    })
}

/// TCP and UDP have no host, so such a listener's hostname means nothing.
fn listeners(gateway: &Value) -> impl Iterator<Item = &Value> {
    let all = elements(gateway, "/spec/listeners").iter();
    all.filter(|it| !["TCP", "UDP"].contains(&text(it, "/protocol")))
}

/// Returns the matches that take a path's requests to a backend. A redirect, or a match that also
/// has one of the `narrowing` fields, is how routes are meant to share a path.
fn plain_matches<'a>(rules: &'a [Value], narrowing: &'a [&str]) -> impl Iterator<Item = &'a Value> {
    const EVERYTHING: &[Value] = &[Value::Null];
    let is_set = |it: &Value| it.as_array().is_none_or(|list| !list.is_empty());
    (rules.iter().filter(|rule| !elements(rule, "/backendRefs").is_empty()))
        .flat_map(|rule| match elements(rule, "/matches") {
            [] => EVERYTHING,
            matches => matches,
        })
        .filter(move |it| !narrowing.iter().any(|field| it.get(field).is_some_and(is_set)))
}

fn grpc_path(matched: &Value) -> String {
    match (text(matched, "/method/service"), text(matched, "/method/method")) {
        (service, "") => format!("/{service}"),
        (service, method) => format!("/{service}/{method}"),
    }
}

fn or_root(path: &str) -> String {
    if path.is_empty() { "/" } else { path }.into()
}

fn texts<'a>(json: &'a Value, pointer: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    elements(json, pointer).iter().filter_map(Value::as_str)
}
