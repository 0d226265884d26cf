//! CEL for the hosts of an Ingress, a Gateway, a ListenerSet or a route, in any version.

use coppice_core::hosts::HostKind;

use crate::cel::literal;

/// The kinds of the Gateway API that have listeners, and those that have `spec.hostnames`.
const WITH_LISTENERS: &str = "['Gateway', 'ListenerSet', 'XListenerSet']";
const WITH_HOSTNAMES: &str = "['HTTPRoute', 'GRPCRoute', 'TLSRoute']";

/// CEL for whether the request is for one of the kinds that [`hosts`] reads. The group counts,
/// since Istio has a Gateway too, and Knative a Route.
pub fn has_hosts() -> String {
    let resources = HostKind::ALL.iter().map(|it| it.resource());
    let kinds = Vec::from_iter(resources.map(|it| format!("{}/{}", it.group, it.kind)));
    format!("(request.kind.group + '/' + request.kind.kind) in {}", literal(kinds))
}

/// CEL for the list of an object's hosts, where [`has_hosts`] holds. An empty host stands for a
/// part of the object that names none, and so may serve any.
pub fn hosts(object: &str) -> String {
    let object = format!("dyn({object})");
    format!(
        "(request.kind.kind == 'Ingress' ? {} : request.kind.kind in {WITH_LISTENERS} ? {} \
         : request.kind.kind in {WITH_HOSTNAMES} ? {} : {})",
        of_ingress(&object),
        of_listeners(&object),
        of_route(&object),
        of_openshift_route(&object),
    )
}

/// A rule without a host and a default backend both serve any name.
pub(super) fn of_ingress(ingress: &str) -> String {
    // CEL cannot flatten lists before Kubernetes 1.33, so join and split. No host contains a space.
    format!(
        "{ingress}.spec.?rules.orValue([]).map(r, r.?host.orValue('')) \
         + (has({ingress}.spec.defaultBackend) ? [''] : []) \
         + {ingress}.spec.?tls.orValue([]).map(tls, tls.?hosts.orValue([]).join(' '))\
         .join(' ').split(' ').filter(host, host != '')"
    )
}

/// TCP and UDP have no host, so such a listener serves none.
fn of_listeners(gateway: &str) -> String {
    format!(
        "{gateway}.?spec.?listeners.orValue([]).map(listener, \
         !(listener.?protocol.orValue('') in ['TCP', 'UDP']), listener.?hostname.orValue(''))"
    )
}

/// A route without hostnames serves all those of its listeners. In a mesh its parents are Services,
/// which have none.
fn of_route(route: &str) -> String {
    let in_a_mesh = all_parents(route, IS_A_SERVICE);
    format!(
        "(size({route}.?spec.?hostnames.orValue([])) > 0 ? {route}.spec.hostnames \
         : {in_a_mesh} ? [] : [''])"
    )
}

/// CEL for whether a route's `parent` is a Service.
pub(super) const IS_A_SERVICE: &str = "parent.?kind.orValue('') == 'Service'";

/// CEL for whether `test` holds of each `parent` that a route attaches to.
pub(super) fn all_parents(route: &str, test: &str) -> String {
    format!(
        "({route}.?spec.?useDefaultGateways.orValue('None') == 'None' \
         && {route}.?spec.?parentRefs.orValue([]).all(parent, {test}))"
    )
}

/// The wildcard policy `Subdomain` makes a wildcard of the host's first label.
fn of_openshift_route(route: &str) -> String {
    format!(
        "[{route}.?spec.?host.orValue('')].map(host, host.contains('.') \
         && {route}.spec.?wildcardPolicy.orValue('') == 'Subdomain' ? '*.' + host.split('.', 2)[1] : host)"
    )
}
