# $NAMESPACE is the controller's namespace.
# A test keeps this equal to what charts/coppice renders.

- apiVersion: v1
  kind: Namespace
  metadata:
    name: "$NAMESPACE"
    labels: {pod-security.kubernetes.io/enforce: restricted}

- apiVersion: v1
  kind: ServiceAccount
  metadata: {name: coppice, namespace: "$NAMESPACE"}

# Any kind can be configured to propagate, and only someone who holds a right may bind it.
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata:
    name: coppice-controller
    # The label lets the controller see it, and make it the owner of the rights that it gives out.
    labels: {coppice.dev/provider: installation}
  rules:
    - {apiGroups: ["*"], resources: ["*"], verbs: ["*"]}

- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata: {name: coppice-controller}
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: coppice-controller}
  subjects:
    - {kind: ServiceAccount, name: coppice, namespace: "$NAMESPACE"}

- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata:
    name: coppice-admin
    labels: {rbac.authorization.k8s.io/aggregate-to-admin: "true"}
  rules:
    - apiGroups: [hnc.x-k8s.io]
      resources: [hierarchyconfigurations, subnamespaceanchors, hierarchicalresourcequotas]
      verbs: ["*"]
    - {apiGroups: [coppice.dev], resources: [packageinstalls], verbs: ["*"]}

- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata:
    name: coppice-edit
    labels: {rbac.authorization.k8s.io/aggregate-to-edit: "true"}
  rules:
    - apiGroups: [hnc.x-k8s.io]
      resources: [subnamespaceanchors, hierarchicalresourcequotas]
      verbs: ["*"]

- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata:
    name: coppice-view
    labels: {rbac.authorization.k8s.io/aggregate-to-view: "true"}
  rules:
    - {apiGroups: [hnc.x-k8s.io], resources: ["*"], verbs: [get, list, watch]}
    - {apiGroups: [coppice.dev], resources: [packageinstalls], verbs: [get, list, watch]}

# A RoleBinding to one of these two reaches only the namespace that it is in.
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata: {name: coppice-namespace-deleter}
  rules:
    - {apiGroups: [""], resources: [namespaces], verbs: [get, delete]}

- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata: {name: coppice-namespace-editor}
  rules:
    - {apiGroups: [""], resources: [namespaces], verbs: [get, update, patch]}

# Everyone may ask which namespaces are theirs, as they may ask Kubernetes what they can do.
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata: {name: coppice-basic-user}
  rules:
    - {apiGroups: [coppice.dev], resources: [selfsubjectnamespacereviews], verbs: [create]}

- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata: {name: coppice-basic-user}
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: coppice-basic-user}
  subjects:
    - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}
